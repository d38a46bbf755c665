"""The kinds of answer, each with its one way to read a text and to compare it with the truth.

Chains have atoms of a known alphabet. The answer of a task or a label shows its kind by its own shape, so no other row
has a say in it.
"""

import re
import string
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.markup import as_plain_formula, undressed, unwrapped, with_slashes
from alchemy_core.evaluate.judging.answers.phrases import ASIDE, LAST_AND
from alchemy_core.records import AnswerForm

_NUMERAL = r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})++|[1-9]\d*+|0)(?:\.\d++)?|\.\d++)"
"""With leading zeros, digits are a string, such as one of bits, and no number."""
_NOT_UNITS = (
    "hundred|thousand|[a-z]{1,8}illion|dozen|half|halve|third|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)th"
    "|point(?= )|below|plus|minus|squared|cubed|factorial|pi|[xyz]{2,3}|ab|or|and|not"
)
_NUMBER = re.compile(_NUMERAL)
_QUANTITY = re.compile(
    rf"[\u20ac\u00a3]?(?P<numeral>{_NUMERAL})(?:/(?P<divisor>[1-9]\d{{0,20}}))?"
    rf"(?:\s*+\\?[pb]?mod(?:ulo)?\s*+\d++|\s*+(?:\\?%|\u00b0|\^\\circ)|(?:\s++(?!(?:{_NOT_UNITS})s?\b)[a-z/]{{2,}}){{1,4}})?",
    re.IGNORECASE,
)
_NOT_ONE_NUMBER = re.compile(r"\d[(){}\[\]]++\d|\d!\s*+\Z")
"""A product such as `2(4)`, or a factorial."""
_OTHER_DIGITS = re.compile(r"[-+]?\d[-+*/^:.,\d ]*+")
_WORD = r"-?\w(?:[\w'\u2019&-]|\.(?=\w))*+"
_WORDS = re.compile(rf"{_WORD}(?:(?:, ?+| ){_WORD})*+")
_BETWEEN_WORDS = re.compile(r"(?:->|[\s,;|\u2192]|(?<=\D\s)-(?=\s)|(?<=[^\W\d])-(?=[^\W\d]))++")
_FORMULA = re.compile(r"[a-z]-\d|\d-\d*+[a-z]|\b[a-z]-[a-z]\b")
"""Here a hyphen is a minus."""
_CHOICE = re.compile(r"\([A-Z]\)")
_CHOSEN = re.compile(r"(?:(?i:option|choice) )?(?:\(([A-Za-z])\)|([A-Z])(?:\)|[.:]?\Z))")
_RULED_OUT = re.compile(r",? (?:or|and|is (?:not|wrong|incorrect)|isn't|cannot|can't|does not|doesn't)\b")
_AROUND_A_CHOICE = re.compile(r"\\(?:text\w{0,3}|math\w{2,3})\b|\\[()]|[*_`$\"{}]")
_TOKEN = re.compile(r"\w+|\S")
_CLASSES = (string.ascii_uppercase, string.ascii_lowercase, string.digits, "()[]{}<>")


class Kind(Protocol):
    """Each method that reads gives an answer in one spelling, or None if the text is no answer of this kind."""

    @property
    def has_lines(self) -> bool:
        """Whether an answer takes several."""

    def exact(self, text: str) -> str | None:
        """Read a text that is spelled as a record would spell it."""

    def read(self, text: str) -> str | None:
        """Read a text that is an answer and nothing else, in any spelling."""

    def read_declared(self, text: str) -> str | None:
        """Read what is given as the answer. It may have foreign parts, which make it wrong."""

    def is_prose(self, text: str) -> bool:
        """Whether a text that could be read may as well be English."""

    def same(self, answer: str, truth: str) -> bool: ...


class NumberKind:
    """One number, compared by its value. A unit or a modulus may follow it."""

    has_lines = False

    def exact(self, text: str) -> str | None:
        return _value(text) if _NUMBER.fullmatch(text) else None

    def read(self, text: str) -> str | None:
        text = re.sub(r"(?<=\d)\\,(?=\d{3}\b)", ",", text).replace("\u2212", "-")
        if _NOT_ONE_NUMBER.search(with_slashes(text)):
            return None
        bare = undressed(text).rstrip(".!").rstrip()
        if quantity := _QUANTITY.fullmatch(bare):
            return _value(quantity["numeral"], quantity["divisor"])
        return " ".join(bare.split()) if _OTHER_DIGITS.fullmatch(bare) else None

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return False

    def same(self, answer: str, truth: str) -> bool:
        return answer == _value(truth)


def _value(numeral: str, divisor: str | None = None) -> str:
    """The shortest spelling of a number. A fraction that has no decimal one stays a fraction."""
    digits = numeral.replace(",", "").lstrip("+")
    if divisor:
        if len(digits) > 20 or Decimal(digits) / int(divisor) * int(divisor) != Decimal(digits):
            return f"{digits}/{divisor}"
        digits = f"{Decimal(digits) / int(divisor):f}"
    if "." in digits:
        digits = re.sub(r"^(-?)\.", r"\g<1>0.", digits).rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


@dataclass(frozen=True)
class WordsKind:
    """Atoms of an alphabet that nobody has listed: words or numbers, in a row."""

    is_single: bool
    has_commas: bool
    ignores_case: bool
    has_lines = False

    def exact(self, text: str) -> str | None:
        is_spelled_alike = _WORDS.fullmatch(text) and (self.has_commas or "," not in text)
        return self.read(text) if is_spelled_alike else None

    def read(self, text: str) -> str | None:
        answer = self.read_declared(text)
        return None if answer and self.is_single and " " in answer else answer

    def read_declared(self, text: str) -> str | None:
        bare = undressed(ASIDE.sub("", text)).rstrip(".!")
        if "," in bare:
            bare = LAST_AND.sub(", ", bare)
        words = _BETWEEN_WORDS.sub(" ", bare).strip()
        if not _WORDS.fullmatch(words):
            return None
        if self.is_single and re.fullmatch(r"[^\W\d](?: [^\W\d])*+", words):  # it is spelled out
            words = words.replace(" ", "")
        return words.casefold() if self.ignores_case else words

    def is_prose(self, text: str) -> bool:
        return _is_sentence(text)

    def same(self, answer: str, truth: str) -> bool:
        wanted = self.read_declared(truth) or truth
        may_touch = not any(map(str.isdigit, wanted))
        return answer == wanted or (may_touch and answer == wanted.replace(" ", ""))


@dataclass(frozen=True)
class TextKind:
    """Any text. White space matters only where it parts two words, and where both texts have several lines."""

    has_lines: bool
    has_brackets: bool = True

    def exact(self, text: str) -> str | None:
        is_bare = "</answer>" not in text and (self.has_lines or "\n" not in text)
        return (unwrapped(text) or None) if is_bare else None

    def read(self, text: str) -> str | None:
        return unwrapped(text if self.has_brackets else ASIDE.sub("", text)) or None

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return _is_sentence(text)

    def same(self, answer: str, truth: str) -> bool:
        given = _lines(answer)
        wanted = _lines(unwrapped(truth))
        if len(given) > 1 and len(wanted) > 1:
            return given == wanted
        return " ".join(given) == " ".join(wanted)


class ChoiceKind:
    """The letter of an option, as in `(B)`. The option's text may follow it."""

    has_lines = False

    def exact(self, text: str) -> str | None:
        return text if _CHOICE.fullmatch(text) else None

    def read(self, text: str) -> str | None:
        bare = _AROUND_A_CHOICE.sub("", text).strip()
        found = _CHOSEN.match(bare)
        if not found or _CHOICE.search(bare, found.end()) or _RULED_OUT.match(bare, found.end()):
            return None
        return f"({(found[1] or found[2]).upper()})"

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return False

    def same(self, answer: str, truth: str) -> bool:
        return answer == truth


def _lines(text: str) -> list[str]:
    lines = (" ".join(_TOKEN.findall(line)) for line in as_plain_formula(text).splitlines())
    return list(filter(None, lines))


def _is_sentence(text: str) -> bool:
    return text.endswith((".", "!", ":")) and bool(re.search(r"[a-z] [a-z]", text, re.IGNORECASE))


NUMBER = NumberKind()
CHOICE = ChoiceKind()


def kind_of_label(answer: str) -> Kind:
    """Single characters are atoms, as in `O P Q N`. Their alphabet is all letters, or all digits."""
    atoms = answer.split(" ")
    if all(len(atom) == 1 for atom in atoms) and not _NUMBER.fullmatch(answer):
        return _symbols(atoms)
    return kind_of_answer(answer, answer)


def kind_of_answer(answer: str, context: str) -> Kind:
    """Case matters if the context has two words that differ only in it, or the answer has a word such as `aBcD`."""
    if _NUMBER.fullmatch(answer):
        return NUMBER
    if _CHOICE.fullmatch(answer):
        return CHOICE
    if not _WORDS.fullmatch(answer) or _FORMULA.search(answer):
        return TextKind(has_lines="\n" in answer, has_brackets="(" in answer)
    words = {*context.replace(",", " ").split(), *answer.replace(",", " ").split()}
    ignores_case = len({word.casefold() for word in words}) == len(words) and not re.search("[a-z][A-Z]", answer)
    return WordsKind(is_single=not _BETWEEN_WORDS.search(answer), has_commas="," in answer, ignores_case=ignores_case)


def _symbols(atoms: list[str]) -> Kind:
    alphabet = set(atoms)
    for characters in _CLASSES:
        if not alphabet.isdisjoint(characters):
            alphabet.update(characters)
    return atoms_kind(AnswerForm(tuple(sorted(alphabet))))
