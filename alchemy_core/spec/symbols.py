"""Reading atoms, chains, ranges and parts, in the ways that people type them. A fault is a ValueError."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, TypeAlias

from alchemy_core.plugin import MARKERS
from alchemy_core.spec.keys.coercion import RANGE
from alchemy_core.spec.keys.declarations import Syntax
from alchemy_core.utils.wording import quote, suggest

Part: TypeAlias = tuple[Fraction, Fraction]
"""The start and the end of a share of something, between 0 and 1."""

MAX_SIZE = 10**15
MAX_SYMBOL = 100
MAX_ATOMS = 100_000
MAX_LENGTH = 4096
MAX_DEPTH = 4096


def read_atoms(value: str | Sequence[str]) -> tuple[str, ...]:
    """Read a list of atoms, or text that holds atoms and ranges: `A-Z`, `0-99`, `A-F 0-9`, `red green`."""
    atoms = _atoms_in_text(value) if isinstance(value, str) else _atoms_in_list(value)
    if not atoms:
        raise ValueError("needs at least one atom")
    for atom in atoms:
        check_symbol(atom, "atom")
    for atom, count in Counter(atoms).items():
        if count > 1:
            raise ValueError(f"the atom {quote(atom)} is given twice")
    return tuple(atoms)


def read_alphabet(value: str | Sequence[str]) -> tuple[str, ...]:
    """Read the atoms of an alphabet. One long word, such as `ACGT`, is taken for a slip."""
    atoms = read_atoms(value)
    if len(atoms) == 1 and len(atoms[0]) > 1:
        raise ValueError(f"this is the single atom {quote(atoms[0])}; write a range (A-Z) or a list ([A, B, C])")
    return atoms


def in_order(atoms: Collection[str], alphabet: Sequence[str]) -> tuple[str, ...]:
    """Some atoms of the alphabet, in its order."""
    wanted = set(atoms)
    foreign = wanted.difference(alphabet)
    if alphabet and foreign:  # the alphabet is empty only if it is at fault itself
        raise ValueError(f"the atom {quote(min(foreign))} is not in the alphabet")
    return tuple(atom for atom in alphabet if atom in wanted)


def _atoms_in_list(items: Sequence[str]) -> list[str]:
    if items and all(re.fullmatch(r"\w-\w", item) for item in items):
        raise ValueError(f"a list holds single atoms; write ranges without brackets: {' '.join(items)}")
    return list(items)


def _atoms_in_text(text: str) -> list[str]:
    atoms: list[str] = []
    for word in text.replace(",", " ").split():
        atoms += _atoms_in_word(word)
        if len(atoms) > MAX_ATOMS:
            raise ValueError(f"at most {MAX_ATOMS:,} atoms are allowed")
    return atoms


def _atoms_in_word(word: str) -> list[str]:
    """A word is a range of numbers or of characters, several ranges of characters (`A-Za-z`), or one atom."""
    ends = word.split("-")
    is_short = len(ends) == 2 and max(map(len, ends)) <= 9  # with a sign, or more digits, it is one atom
    numbers = read_range(word) if is_short else None
    if numbers:
        if numbers.step < 0:
            raise ValueError(f"the range {word} runs backwards")
        return [str(number).zfill(len(ends[0])) for number in numbers[: MAX_ATOMS + 1]]

    if re.fullmatch(r".-.", word):
        return _characters_in_range(word)
    if re.fullmatch(r"(.-.){2,}", word):
        atoms = []
        for start in range(0, len(word), 3):
            atoms += _atoms_in_word(word[start : start + 3])
        return atoms
    if re.fullmatch(".[\u2013\u2014].", word):
        raise ValueError(f"write the range {word} with a plain hyphen")
    return [word]


def _characters_in_range(word: str) -> list[str]:
    characters = map(chr, range(ord(word[0]), ord(word[-1]) + 1))
    # Unicode has holes: there is no capital between Rho and Sigma.
    atoms = [character for character in characters if unicodedata.category(character) != "Cn"]
    if not atoms:
        raise ValueError(f"the range {word} runs backwards")
    return atoms


def is_name(text: str) -> bool:
    """Whether text may name a split or a swept value."""
    return bool(text.strip()) and text.isprintable() and len(text) <= MAX_SYMBOL


def check_symbol(text: str, kind: str) -> None:
    """Refuse text that cannot be one word of a record. `kind` is what the message calls it."""
    if not text or " " in text or not text.isprintable():
        raise ValueError(f"the {kind} {quote(text)} must be one word, with no spaces or control characters")
    if len(text) > MAX_SYMBOL:
        raise ValueError(f"the {kind} {quote(text, 20)} has more than {MAX_SYMBOL} characters")
    if any(marker in text for marker in MARKERS):
        raise ValueError(f"the {kind} {quote(text)} is spelled like a marker ({' '.join(MARKERS)})")


def chain_words(value: str | Sequence[str]) -> tuple[str, ...]:
    """The names in `[F1, F2]`, `F1 F2` or `"[F1] [F2]"`."""
    text = value if isinstance(value, str) else " ".join(value)
    return tuple(re.findall(r"[^\s,\[\]]+", text))


def read_chain(value: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """Read a chain of known transformations."""
    chain = read_names(value, known)
    if len(chain) > MAX_DEPTH:
        raise ValueError(f"a chain needs from 1 to {MAX_DEPTH:,} transformations, found {len(chain):,}")
    return chain


def read_names(value: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    """Read the names of known transformations."""
    names = chain_words(value)
    if not names:
        raise ValueError("needs at least one transformation")
    for name in names:
        if name not in known:
            mend = _mend_for_name(name, known)
            raise ValueError(f"unknown transformation {quote(name)}; {mend} (Define yours under transformations)")
    return names


def _mend_for_name(name: str, known: Collection[str]) -> str:
    """`F1F2` is surely two names."""
    longest_first = sorted(known, key=len, reverse=True)
    parts = re.findall("|".join(map(re.escape, longest_first)), name)
    if "".join(parts) == name:
        return f"did you mean [{', '.join(parts)}]?"
    return suggest(name, known)


def chain_label(chain: Sequence[str]) -> str:
    """`F1F2` where every name is a letter and digits, and otherwise `swap sort`. No two chains share a label."""
    if len(chain) == 1 and re.fullmatch(r"([A-Za-z]\d+){2,}", chain[0]):
        return f"[{chain[0]}]"  # one transformation that is named like a chain
    if all(re.fullmatch(r"[A-Za-z]\d+", name) for name in chain):
        return "".join(chain)
    return " ".join(chain)


def read_range(text: str) -> range | None:
    """Read `2-8`, `-3-3` or `8-0`, with both ends. None for anything else."""
    match = re.fullmatch(r"\s*(-?[0-9]{1,18})\s*-\s*(-?[0-9]{1,18})\s*", text)
    if not match:
        return None
    first, last = map(int, match.groups())
    step = 1 if first <= last else -1
    return range(first, last + step, step)


def _read_rising_range(text: str) -> range | None:
    span = read_range(text)
    if span and span.step < 0:
        raise ValueError(f"the range {text} is empty; did you mean {span[-1]}-{span[0]}?")
    return span


def numbers_in(word: Any) -> list[Any]:
    """A range as its numbers, though not far beyond the most that any key takes. Anything else stays as it is."""
    span = _read_rising_range(word) if isinstance(word, str) else None
    if span is None:
        return [word]
    return [str(number) for number in span[: MAX_ATOMS + 1]]


def _read_counts(given: int | str | Sequence[int | str], most: int) -> tuple[int, ...]:
    """Read lengths or depths, and sort them: `4`, `2-8` or `[1-3, 8]`."""
    items = [given] if isinstance(given, int | str) else given
    found: list[int] = []
    for item in items:
        span = range(item, item + 1) if isinstance(item, int) else _read_rising_range(item)
        if not span or span[0] < 1 or span[-1] > most:
            raise ValueError(f"a range must lie within 1-{most}, found {item}")
        found += span
        if len(set(found)) < len(found):
            raise ValueError(f"has a value twice: {quote(given)}")
    return tuple(sorted(found))


def _read_part(given: Sequence[float]) -> Part:
    start, end = (Fraction(str(bound)) for bound in given)
    if start >= end:
        raise ValueError("must run from a smaller number to a larger one")
    return start, end


def counts(most: int) -> Syntax:
    """The syntax of lengths or depths up to `most`: a number, a range, or a list of those."""
    one = {"type": ["integer", "string"], "minimum": 1, "maximum": most, "pattern": RANGE}
    schema = one | {"type": ["integer", "string", "array"], "items": one, "minItems": 1, "uniqueItems": True}
    return Syntax(schema, partial(_read_counts, most=most))


def list_of(syntax: Syntax, description: str) -> Syntax:
    """The syntax of a list whose items have this syntax and description."""
    schema = {"type": ["array"], "items": syntax.described(description), "minItems": 1}
    return Syntax(schema, lambda items: tuple(map(syntax.read, items)))


_ATOM = {"type": ["string", "number", "boolean", "null"]}
_SHARE = {"type": ["number"], "minimum": 0, "maximum": 1}

ATOMS = Syntax({"type": ["string", "array"], "items": _ATOM, "minItems": 1, "maxItems": MAX_ATOMS}, read_atoms)
NAMES = Syntax({"type": ["string", "array"], "items": {"type": ["string", "integer"]}, "minItems": 1}, chain_words)
PART = Syntax({"type": ["array"], "items": _SHARE, "minItems": 2, "maxItems": 2}, _read_part)
