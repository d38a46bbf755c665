"""Answers that are one number, which is compared by its value: `2125`, `2,125.00`, `2125 feet`."""

import re
from decimal import Decimal

from alchemy_core.evaluate.judging.answers.markup import with_slashes, without_markup

NUMERAL = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})++|[1-9]\d*+|0)(?:\.\d++)?|\.\d++)")
"""A number in digits. With leading zeros they are a string, such as one of bits, and no number."""

_NOT_UNITS = (
    "hundred|thousand|[a-z]{1,8}illion|dozen|half|halve|third|(?:four|fif|six|seven|eigh|nin|ten|hundred|thousand)th"
    "|point(?= )|below|plus|minus|squared|cubed|factorial|pi|[xyz]{2,3}|ab|or|and|not"
)
_CURRENCY = r"[\u20ac\u00a3]"
_DIVISOR = r"/(?P<divisor>[1-9]\d{0,20})"
_MODULUS = r"\s*+\\?[pb]?mod(?:ulo)?\s*+\d++"
_PERCENT_OR_DEGREES = r"\s*+(?:\\?%|\u00b0|\^\\circ)"
_UNIT = rf"(?:\s++(?!(?:{_NOT_UNITS})s?\b)[a-z/]{{2,}}){{1,4}}"
_QUANTITY = re.compile(
    rf"{_CURRENCY}?(?P<numeral>{NUMERAL.pattern})(?:{_DIVISOR})?(?:{_MODULUS}|{_PERCENT_OR_DEGREES}|{_UNIT})?",
    re.IGNORECASE,
)
_PRODUCT_OR_FACTORIAL = re.compile(r"\d[(){}\[\]]++\d|\d!\s*+\Z")
_OTHER_DIGITS = re.compile(r"[-+]?\d[-+*/^:.,\d ]*+")
"""Digits that are no one number, such as `6 2`. They are read, as a wrong answer."""
_THIN_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)\\,(?=\d{3}\b)")
_MOST_DIVIDED_DIGITS = 20


class NumberKind:
    """The `AnswerKind` of one number. A unit or a modulus may follow it."""

    has_lines = False
    connectives = frozenset[str]()

    def exact(self, text: str) -> str | None:
        return _shortest_spelling(text) if NUMERAL.fullmatch(text) else None

    def read(self, text: str) -> str | None:
        text = _THIN_SPACE_IN_THOUSANDS.sub(",", text).replace("\u2212", "-")
        if _PRODUCT_OR_FACTORIAL.search(with_slashes(text)):
            return None

        bare = without_markup(text).rstrip(".!").rstrip()
        if quantity := _QUANTITY.fullmatch(bare):
            return _shortest_spelling(quantity["numeral"], quantity["divisor"])
        if _OTHER_DIGITS.fullmatch(bare):
            return " ".join(bare.split())
        return None

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return False

    def same(self, answer: str, truth: str) -> bool:
        return answer == _shortest_spelling(truth)


def _shortest_spelling(numeral: str, divisor: str | None = None) -> str:
    """One spelling for each value. A fraction that has no decimal one stays a fraction."""
    digits = numeral.replace(",", "").lstrip("+")
    if divisor:
        if not _divides_exactly(digits, int(divisor)):
            return f"{digits}/{divisor}"
        digits = f"{Decimal(digits) / int(divisor):f}"

    if "." in digits:
        with_leading_zero = re.sub(r"^(-?)\.", r"\g<1>0.", digits)
        digits = with_leading_zero.rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


def _divides_exactly(digits: str, divisor: int) -> bool:
    if len(digits) > _MOST_DIVIDED_DIGITS:
        return False
    return Decimal(digits) / divisor * divisor == Decimal(digits)
