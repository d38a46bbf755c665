"""Atoms, chains, ranges and parts, in the ways that people type them. A fault is a ValueError."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from alchemy_core.plugin import MARKERS
from alchemy_core.spec.coercion import RANGE
from alchemy_core.spec.declarations import Syntax
from alchemy_core.utils.wording import quote, suggest

MAX_SYMBOL = 100
MAX_ATOMS = 100_000
MAX_LENGTH = 4096
MAX_DEPTH = 4096


def read_atoms(value: str | Sequence[str]) -> tuple[str, ...]:
    """A list of atoms, or text that holds atoms and ranges: `A-Z`, `0-99`, `A-F 0-9`, `red green`."""
    if isinstance(value, str):
        atoms: list[str] = []
        for word in value.replace(",", " ").split():
            atoms += _expand(word)
            if len(atoms) > MAX_ATOMS:
                raise ValueError(f"at most {MAX_ATOMS:,} atoms are allowed")
    else:
        atoms = list(value)
        if atoms and all(re.fullmatch(r"\w-\w", atom) for atom in atoms):
            raise ValueError(f"a list holds single atoms; write ranges without brackets: {' '.join(atoms)}")
    if not atoms:
        raise ValueError("needs at least one atom")
    for atom in atoms:
        check_symbol(atom, "atom")
    if repeated := [atom for atom, count in Counter(atoms).items() if count > 1]:
        raise ValueError(f"the atom {quote(repeated[0])} is given twice")
    return tuple(atoms)


def read_alphabet(value: str | Sequence[str]) -> tuple[str, ...]:
    atoms = read_atoms(value)
    if len(atoms) == 1 and len(atoms[0]) > 1:
        raise ValueError(f"this is the single atom {quote(atoms[0])}; write a range (A-Z) or a list ([A, B, C])")
    return atoms


def in_order(atoms: Collection[str], alphabet: Sequence[str]) -> tuple[str, ...]:
    """Some atoms of the alphabet, in its order."""
    wanted = set(atoms)
    if alphabet and (foreign := sorted(wanted.difference(alphabet))):
        raise ValueError(f"the atom {quote(foreign[0])} is not in the alphabet")
    return tuple(atom for atom in alphabet if atom in wanted)


def _expand(word: str) -> list[str]:
    ends = word.split("-")
    # With a sign, or more digits, it is one atom.
    if len(ends) == 2 and max(map(len, ends)) <= 9 and (numbers := read_range(word)):
        atoms = [str(number).zfill(len(ends[0])) for number in numbers[: MAX_ATOMS + 1] if numbers.step > 0]
    elif re.fullmatch(r".-.", word):
        letters = map(chr, range(ord(word[0]), ord(word[2]) + 1))
        # Unicode has holes: there is no capital between Rho and Sigma.
        atoms = [letter for letter in letters if unicodedata.category(letter) != "Cn"]
    elif re.fullmatch(r"(.-.){2,}", word):
        return [atom for start in range(0, len(word), 3) for atom in _expand(word[start : start + 3])]
    elif re.fullmatch(".[\u2013\u2014].", word):
        raise ValueError(f"write the range {word} with a plain hyphen")
    else:
        return [word]
    if not atoms:
        raise ValueError(f"the range {word} runs backwards")
    return atoms


def is_name(text: str) -> bool:
    """Whether text may name a split or a swept value."""
    return bool(text.strip()) and text.isprintable() and len(text) <= MAX_SYMBOL


def check_symbol(text: str, kind: str) -> None:
    if not text or " " in text or not text.isprintable():
        raise ValueError(f"the {kind} {quote(text)} must be one word, with no spaces or control characters")
    if len(text) > MAX_SYMBOL:
        raise ValueError(f"the {kind} {quote(text, 20)} has more than {MAX_SYMBOL} characters")
    if any(marker in text for marker in MARKERS):
        raise ValueError(f"the {kind} {quote(text)} is spelled like a marker ({' '.join(MARKERS)})")


def chain_words(value: str | Sequence[str]) -> tuple[str, ...]:
    """The names in `[F1, F2]`, `F1 F2` or `"[F1] [F2]"`."""
    return tuple(re.findall(r"[^\s,\[\]]+", value if isinstance(value, str) else " ".join(value)))


def read_chain(value: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    chain = read_names(value, known)
    if len(chain) > MAX_DEPTH:
        raise ValueError(f"a chain needs from 1 to {MAX_DEPTH:,} transformations, found {len(chain):,}")
    return chain


def read_names(value: str | Sequence[str], known: Collection[str]) -> tuple[str, ...]:
    names = chain_words(value)
    if not names:
        raise ValueError("needs at least one transformation")
    for name in names:
        if name not in known:
            parts = re.findall("|".join(map(re.escape, sorted(known, key=len, reverse=True))), name)
            mend = f"did you mean [{', '.join(parts)}]?" if "".join(parts) == name else suggest(name, known)
            raise ValueError(f"unknown transformation {quote(name)}; {mend} (Define yours under transformations)")
    return names


def chain_label(chain: Sequence[str]) -> str:
    """`F1F2` where every name is a letter and digits, and otherwise `swap sort`. No two chains share a label."""
    if len(chain) == 1 and re.fullmatch(r"([A-Za-z]\d+){2,}", chain[0]):
        return f"[{chain[0]}]"  # one transformation that is named like a chain
    return ("" if all(re.fullmatch(r"[A-Za-z]\d+", name) for name in chain) else " ").join(chain)


def read_range(text: str) -> range | None:
    """`2-8`, `-3-3` or `8-0`, with both ends; None for anything else."""
    if not (match := re.fullmatch(r"\s*(-?[0-9]{1,18})\s*-\s*(-?[0-9]{1,18})\s*", text)):
        return None
    first, last = map(int, match.groups())
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


def rising_range(text: str) -> range | None:
    span = read_range(text)
    if span and span.step < 0:
        raise ValueError(f"the range {text} is empty; did you mean {span[-1]}-{span[0]}?")
    return span


def numbers_in(word: Any) -> list[Any]:
    """A range as its numbers, though not far beyond the most that any key takes. Anything else stays."""
    span = rising_range(word) if isinstance(word, str) else None
    return [word] if span is None else [str(number) for number in span[: MAX_ATOMS + 1]]


def _read_counts(given: int | str | Sequence[int | str], most: int) -> tuple[int, ...]:
    """Lengths or depths, in order: `4`, `2-8` or `[1-3, 8]`."""
    counts: list[int] = []
    for item in [given] if isinstance(given, int | str) else given:
        span = range(item, item + 1) if isinstance(item, int) else rising_range(item)
        if not span or span[0] < 1 or span[-1] > most:
            raise ValueError(f"a range must lie within 1-{most}, found {item}")
        counts += span
        if len(set(counts)) < len(counts):
            raise ValueError(f"has a value twice: {quote(given)}")
    return tuple(sorted(counts))


def _read_part(given: Sequence[float]) -> tuple[Fraction, Fraction]:
    start, end = (Fraction(str(bound)) for bound in given)
    if start >= end:
        raise ValueError("must run from a smaller number to a larger one")
    return start, end


def counts(most: int) -> Syntax:
    one = {"type": ["integer", "string"], "minimum": 1, "maximum": most, "pattern": RANGE}
    schema = one | {"type": ["integer", "string", "array"], "items": one, "minItems": 1, "uniqueItems": True}
    return Syntax(schema, partial(_read_counts, most=most))


def list_of(syntax: Syntax, description: str) -> Syntax:
    schema = {"type": ["array"], "items": syntax.described(description), "minItems": 1}
    return Syntax(schema, lambda items: tuple(map(syntax.read, items)))


_ATOM = {"type": ["string", "number", "boolean", "null"]}
_SHARE = {"type": ["number"], "minimum": 0, "maximum": 1}

ATOMS = Syntax({"type": ["string", "array"], "items": _ATOM, "minItems": 1, "maxItems": MAX_ATOMS}, read_atoms)
NAMES = Syntax({"type": ["string", "array"], "items": {"type": ["string", "integer"]}, "minItems": 1}, chain_words)
PART = Syntax({"type": ["array"], "items": _SHARE, "minItems": 2, "maxItems": 2}, _read_part)
