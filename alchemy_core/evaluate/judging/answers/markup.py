"""Taking the Markdown, LaTeX, quotes and brackets off an answer."""

import re
from collections.abc import Iterable

_MARKUP = (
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
_SIZES = re.compile(r"\\(?:left|right)(?![a-z])")
_MOST_LAYERS = 4


class Undresser:
    """Removes all markup, but for the marks that the given atoms are made of."""

    def __init__(self, atoms: Iterable[str] = ()) -> None:
        kept = set("".join(atoms))

        def any_of(marks: str) -> str:
            free = "".join(mark for mark in marks if mark not in kept)
            return f"[{re.escape(free)}]" if free else "(?!)"

        # Stars dress a word that they touch on one side only, so `3*4` is not `34`.
        star = any_of("*_")
        stars = rf"(?<![^\W_]){star}{{1,4}}+(?=\S)|(?<=\S){star}{{1,4}}+(?![^\W_])"
        self._dress = re.compile(f"{_MARKUP}|{stars}|{any_of(_QUOTES)}")

    def __call__(self, text: str) -> str:
        spaced = _ARROW.sub("->", _SPACE.sub(" ", with_slashes(text)))
        return self._dress.sub("", spaced).strip()


undressed = Undresser()


def unwrapped(text: str) -> str:
    """Without a full stop, and without the markup around the whole of it. What is inside stays."""
    text = _FULL_STOP.sub("", text.strip())
    for _ in range(_MOST_LAYERS):
        if not (wrapped := _WRAPPED.fullmatch(text)):
            break
        text = _FULL_STOP.sub("", wrapped[wrapped.lastindex or 0].strip())
    return text


def with_slashes(text: str) -> str:
    r"""`\frac{1}{2}` becomes `1/2`, and `1\frac{1}{2}` becomes `3/2`."""
    if "frac" not in text:
        return text
    return _FRACTION.sub(r"\1/\2", _MIXED_NUMBER.sub(_as_one_fraction, text))


def _as_one_fraction(mixed: re.Match[str]) -> str:
    whole, above, below = map(int, mixed.groups())
    return f"{whole * below + above}/{below}"


def as_plain_formula(text: str) -> str:
    r"""One spelling of what LaTeX sets alike: `\left(x^{2}\right)` becomes `(x^2)`."""
    return _NEEDLESS_BRACES.sub(r"\1", _SIZES.sub("", with_slashes(text)))
