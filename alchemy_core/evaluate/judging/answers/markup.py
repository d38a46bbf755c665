"""Taking the Markdown, LaTeX, quotes and brackets off an answer."""

import re
from collections.abc import Iterable

_COMMANDS = (
    r"\\(?:text\w{0,3}|math\w{2,3}|operatorname|boxed|left|right|displaystyle)\b|\\[()\[\]$!]|```(?:[a-z]*\n)?"
    r"|</?(?:answer|final_answer|b|i|u|em|strong|code|pre|p|br)\b ?/?>|<\|\w+\|>|</s>"
)
_SPACE = re.compile(r"\\[,;: ]|\\q?quad\b|&nbsp;")
_ARROW = re.compile(r"\\(?:to|(?:long)?[rR]ightarrow)\b")
_QUOTES = "`\"'\u2018\u2019\u201c\u201d{}()[]$~"
_WRAPPED = re.compile(
    r"```[a-z]*\n(.*)```|\*\*([^*]+)\*\*|\$\$(.*)\$\$|\$([^$]*)\$|\\\((.*)\\\)|\\\[(.*)\\\]|`++([^`]*)`++"
    r"|\"([^\"]*)\"|\u201c(.*)\u201d|\\text\w{0,3}\{([^{}]*)\}",
    re.DOTALL,
)
_FULL_STOP = re.compile(r"(?<=[\w)\]}*`\"$])\.\Z")
_FRACTION = re.compile(r"\\[dt]?frac\{(-?\w{1,40})\}\{(\w{1,40})\}")
_MIXED_NUMBER = re.compile(r"(?<![\w.^_])(\d{1,20}) ?\\[dt]?frac\{(\d{1,20})\}\{(\d{1,20})\}")
_NEEDLESS_BRACES = re.compile(r"(?<=[\^_])\{(\w|\\[a-z]{1,20})\}")
_BRACKET_SIZES = re.compile(r"\\(?:left|right)(?![a-z])")
_MOST_LAYERS = 4


class MarkupRemover:
    """Removes all markup from a text, but for the characters that the given atoms are made of."""

    def __init__(self, atoms: Iterable[str] = ()) -> None:
        in_atoms = set("".join(atoms))
        quote = _any_of(_QUOTES, unless=in_atoms)
        star = _any_of("*_", unless=in_atoms)

        # Stars are emphasis only if they touch a word on one side, so `3*4` is not `34`.
        opening_stars = rf"(?<![^\W_]){star}{{1,4}}+(?=\S)"
        closing_stars = rf"(?<=\S){star}{{1,4}}+(?![^\W_])"
        self._markup = re.compile(f"{_COMMANDS}|{opening_stars}|{closing_stars}|{quote}")

    def __call__(self, text: str) -> str:
        text = with_slashes(text)
        text = _SPACE.sub(" ", text)
        text = _ARROW.sub("->", text)
        return self._markup.sub("", text).strip()


def _any_of(characters: str, unless: set[str]) -> str:
    """A regular expression for one of these characters. It matches nothing if none is left."""
    left = "".join(character for character in characters if character not in unless)
    return f"[{re.escape(left)}]" if left else "(?!)"


without_markup = MarkupRemover()


def unwrapped(text: str) -> str:
    """The text without a full stop, and without the markup around the whole of it. Markup inside it stays."""
    text = _FULL_STOP.sub("", text.strip())
    for _ in range(_MOST_LAYERS):
        wrapped = _WRAPPED.fullmatch(text)
        if not wrapped:
            break
        inside = wrapped[wrapped.lastindex or 0]
        text = _FULL_STOP.sub("", inside.strip())
    return text


def with_slashes(text: str) -> str:
    r"""Spell fractions with a slash: `\frac{1}{2}` becomes `1/2`, and `1\frac{1}{2}` becomes `3/2`."""
    if "frac" not in text:
        return text
    text = _MIXED_NUMBER.sub(_as_one_fraction, text)
    return _FRACTION.sub(r"\1/\2", text)


def _as_one_fraction(mixed: re.Match[str]) -> str:
    whole, numerator, denominator = map(int, mixed.groups())
    return f"{whole * denominator + numerator}/{denominator}"


def as_plain_formula(text: str) -> str:
    r"""One spelling for formulas that LaTeX sets alike: `\left(x^{2}\right)` becomes `(x^2)`."""
    text = _BRACKET_SIZES.sub("", with_slashes(text))
    return _NEEDLESS_BRACES.sub(r"\1", text)
