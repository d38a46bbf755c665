"""Putting users' text into the Markdown of a card, so that it stays text."""

import re

_SPECIAL = re.compile(r"[<>&|*`\[\]\\$~:\n]|\b_|_\b")


def escape(text: str) -> str:
    """Spell what Markdown or HTML would act on as character references."""
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", text)


def code_block(language: str, code: str) -> str:
    """A fenced block, whose fence is longer than any run of backticks in the code."""
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{code}{fence}"
