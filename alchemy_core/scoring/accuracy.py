"""Whether final answers are right: the true answer of each record against the one that its output states."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_letters, digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.errors import AlchemyError
from alchemy_core.scoring.answers import AnswerReader, alphabet_like, reader_for
from alchemy_core.scoring.bleu import Floats
from alchemy_core.scoring.mentions import Atoms
from alchemy_core.scoring.metrics import Parts

VERDICTS = ("right", "wrong", "unreadable", "cut_off")


@dataclass(frozen=True)
class Spelling:
    """How answers are written: their alphabet, and the text between their atoms."""

    alphabet: Atoms
    join: str = " "

    @property
    def reader(self) -> AnswerReader:
        return reader_for(self.alphabet, join=self.join)


@dataclass(frozen=True)
class Truth:
    """The true answers of some rows of a block, with spaces between their atoms."""

    places: Numbers
    answers: pa.Array
    spelling: Spelling


@dataclass(frozen=True)
class Judged:
    """For each row of a block: the true answer, and the one that was read, if any."""

    answers: pa.Array
    read: pa.Array
    verdicts: Numbers
    """Places in `VERDICTS`."""
    guessing: Floats
    """The chance of a uniform guess of the right length."""

    @property
    def right(self) -> Mask:
        return np.asarray(self.verdicts == VERDICTS.index("right"))


def compile_extract(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise AlchemyError(f"--extract is not a regular expression: {error}") from None


def judge(
    predicted: Parts,
    wanted: Parts,
    ran_out: Mask,
    known: Sequence[Truth],
    spellings: Sequence[Spelling],
    extract: re.Pattern[str] | None = None,
) -> Judged:
    """Rows that are not among the `known` take their answers from their labels, in one of `spellings` if it fits."""
    count = len(ran_out)
    is_known = np.zeros(count, bool)
    for truth in known:
        is_known[truth.places] = True
    truths = [*known, *_from_labels(wanted, np.flatnonzero(~is_known), spellings)]
    reads, guessing = [], np.zeros(count)
    for truth in truths:
        reader, parts = truth.spelling.reader, _picked(predicted, truth.places)
        if extract is None:
            reads.append(reader.read_all(parts, ran_out[truth.places]))
        else:
            reads.append(columns.strings(_extracted(text, extract, reader) for text in parts["full"].to_pylist()))
        lengths = columns.numbers(pc.count_substring(truth.answers, " ")) + 1
        guessing[truth.places] = float(len(truth.spelling.alphabet)) ** -lengths
    order = np.empty(count, np.int64)
    order[np.concatenate([truth.places for truth in truths])] = np.arange(count)
    answers = columns.take(pa.concat_arrays([truth.answers for truth in truths]), order)
    read = columns.take(pa.concat_arrays(reads), order)
    is_read = columns.numbers(pc.binary_length(read)) > 0
    right = is_read & columns.mask(pc.equal(read, answers))
    verdicts = np.select([right, is_read & ~ran_out, ~ran_out, ran_out], range(len(VERDICTS)))
    return Judged(answers, read, verdicts, guessing)


def _picked(parts: Parts, places: Numbers) -> Parts:
    is_all = len(places) == len(parts["full"]) and (np.diff(places) > 0).all()
    return parts if is_all else {name: columns.take(texts, places) for name, texts in parts.items()}


def _extracted(text: str, extract: re.Pattern[str], reader: AnswerReader) -> str:
    """The last match: its first group that matched, or else all of it."""
    matches = [match for match in extract.finditer(text) if match[0]]
    if not matches:
        return ""
    found = next((group for group in matches[-1].groups() if group is not None), matches[-1][0])
    return " ".join(reader.read(f"{ANSWER}{found}</answer>") or ())


def _from_labels(labels: Parts, places: Numbers, spellings: Sequence[Spelling]) -> Iterator[Truth]:
    for spelling in spellings:
        if not len(places):
            return
        parts = _picked(labels, places)
        answers = spelling.reader.read_all(parts, np.zeros(len(places), bool))
        fits = _are_spelled(answers, parts, spelling)
        if fits.any():
            yield Truth(places[fits], columns.take(answers, fits), spelling)
        places = places[~fits]
    if len(places):
        elements = [_last_element(label) for label in columns.take(labels["full"], places).to_pylist()]
        if all(len(atoms) == 1 and atoms[0].isalnum() for atoms in elements):  # `OPQN`
            elements = [tuple(atoms[0]) for atoms in elements]
        alphabet = alphabet_like(tuple({atom for atoms in elements for atom in atoms})) or tuple(ascii_letters)
        yield Truth(places, columns.strings(map(" ".join, elements)), Spelling(alphabet))


def _are_spelled(answers: pa.Array, labels: Parts, spelling: Spelling) -> Mask:
    """Whether each label ends with the answer that was read, atom for atom, with nothing forgiven."""
    known = set(spelling.alphabet)

    def is_spelled(answer: str, label: str) -> bool:
        atoms = answer.split()
        _, found, rest = label.rpartition(spelling.join.join(atoms) or "\0")
        return bool(found) and known.issuperset(atoms) and not re.search(r"\w", rest.replace("</answer>", ""))

    return np.fromiter(map(is_spelled, answers.to_pylist(), labels["full"].to_pylist()), bool, len(answers))


def _last_element(label: str) -> Atoms:
    """The answer of a label whose rules are unknown."""
    _, marker, last = label.rpartition(ANSWER)
    last = last.partition("</answer>")[0].strip()
    if re.fullmatch(r"\w++(?:(?:, ?|-|\|)\w++)++", last):
        return tuple(re.findall(r"\w+", last))
    if not marker and re.search(r"[:=>{\n]|\bis\b", last):
        return reader_for(tuple(ascii_letters + digits)).read(last) or tuple(last.split())
    return tuple(last.split())
