"""Atoms, chains and step patterns, in the ways that people type them. A fault is a ValueError."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from alchemy_core.api.templates import ANSWER, MARKERS, THINK, Step, Template
from alchemy_core.spec.model import Chain
from alchemy_core.spec.schema import MAX_ATOMS, MAX_DEPTH
from alchemy_core.wording import quote, suggest

MAX_SYMBOL = 100
_PLACEHOLDERS = ("number", "applied", "remaining", "before", "after", "filler", "think", "answer")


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


def read_alphabet(value: str | Sequence[str], names: Collection[str]) -> tuple[str, ...]:
    atoms = read_atoms(value)
    if len(atoms) == 1 and len(atoms[0]) > 1:
        raise ValueError(f"this is the single atom {quote(atoms[0])}; write a range (A-Z) or a list ([A, B, C])")
    if clash := sorted({f"[{name}]" for name in names}.intersection(atoms)):
        raise ValueError(f"the atom {quote(clash[0])} is spelled like a transformation")
    return atoms


def _expand(word: str) -> list[str]:
    if match := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", word):
        first, last = match.groups()
        numbers = range(int(first), int(last) + 1)[: MAX_ATOMS + 1]
        atoms = [str(number).zfill(len(first)) for number in numbers]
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


def check_symbol(text: str, kind: str) -> None:
    if not text or " " in text or not text.isprintable():
        raise ValueError(f"the {kind} {quote(text)} must be one word, with no spaces or control characters")
    if len(text) > MAX_SYMBOL:
        raise ValueError(f"the {kind} {quote(text, 20)} has more than {MAX_SYMBOL} characters")
    if any(marker in text for marker in MARKERS):
        raise ValueError(f"the {kind} {quote(text)} is spelled like a marker ({' '.join(MARKERS)})")


def chain_words(value: str | Sequence[str]) -> Chain:
    """The names in `[F1, F2]`, `F1 F2` or `"[F1] [F2]"`."""
    return tuple(re.findall(r"[^\s,\[\]]+", value if isinstance(value, str) else " ".join(value)))


def read_chain(value: str | Sequence[str], known: Collection[str]) -> Chain:
    chain = chain_words(value)
    if not 1 <= len(chain) <= MAX_DEPTH:
        raise ValueError(f"a chain needs from 1 to {MAX_DEPTH} transformations, found {len(chain):,}")
    for name in chain:
        if name not in known:
            parts = re.findall("|".join(map(re.escape, sorted(known, key=len, reverse=True))), name)
            mend = f"did you mean [{', '.join(parts)}]?" if "".join(parts) == name else suggest(name, known)
            raise ValueError(f"unknown transformation {quote(name)}; {mend} (Define yours under transformations)")
    return chain


def chain_label(chain: Chain) -> str:
    """`F1F2` where every name is a letter and digits, and otherwise `swap sort`."""
    return ("" if all(re.fullmatch(r"[A-Za-z]\d+", name) for name in chain) else " ").join(chain)


def read_template(patterns: Mapping[str, str]) -> Template:
    """A template from the `step`, `separator` and `last` patterns of a spec."""
    for key, pattern in patterns.items():
        allowed = ("think", "answer") if key == "separator" else _PLACEHOLDERS
        for _, name, form, conversion in string.Formatter().parse(pattern):
            if name is not None and (name not in allowed or form or conversion):
                raise ValueError(f"unknown placeholder {{{name}}} in {key}; {suggest(name, allowed)}")
    markers = {"think": THINK, "answer": ANSWER}

    def spell(steps: Sequence[Step]) -> str:
        texts = [patterns["step"].format(**vars(step), **markers) for step in steps[:-1]]
        if last := patterns.get("last"):
            texts.append(last.format(**vars(steps[-1]), **markers))
        return f" {patterns.get('separator', THINK).format(**markers)} ".join(texts)

    return Template("of the spec", spell)
