"""Checking one block of records: the invariants between fields, and every step recomputed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER, THINK, UNKNOWN
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.arrays.tokens import tokenize
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.files.read import Block, Fault
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.noise import PROMPT_FIELDS
from alchemy_core.notations.prompts import solve_fields, solve_prompts
from alchemy_core.spec.schema import MAX_LENGTH
from alchemy_core.wording import quote

SHOWN = 5
# A record is blamed for its first wrong field: those that are computed come before those that are joined.
_ORDER = ("element", "transformation", "reasoning", "answer", "instruction", "input", "output")
_TELLING = ("instruction", "reasoning", "output")


@dataclass
class Findings:
    """The faults of some records: all counted by kind, and the first few kept."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: list[Fault] = field(default_factory=list)

    def add(self, kind: str, count: int, examples: Sequence[Fault]) -> None:
        if count:
            self.counts[kind] += count
            self.examples = sorted([*self.examples, *examples], key=lambda fault: fault.line)[:SHOWN]

    def update(self, other: "Findings") -> None:
        for number, (kind, count) in enumerate(other.counts.items()):
            self.add(kind, count, () if number else other.examples)


@dataclass
class Checked:
    """One block: its findings, the traces that its prompts call for, and signs of noise."""

    block: Block
    findings: Findings = field(default_factory=Findings)
    traces: list[tuple[Numbers, Trace]] = field(default_factory=list)
    unchecked: int = 0
    noisy: bool = False

    def __post_init__(self) -> None:
        self.open: Mask = np.ones(len(self.block.table), bool)
        for kind, count in Counter(fault.kind for fault in self.block.faults).items():
            self.findings.add(kind, count, [fault for fault in self.block.faults if fault.kind == kind][:SHOWN])

    def blame(self, kind: str, name: str, places: Numbers, expected: str | pa.ChunkedArray) -> None:
        """Count a fault for each of these rows that has none yet. `expected` describes them, or has their texts."""
        fresh = np.flatnonzero(self.open[places])
        self.open[places] = False
        examples = []
        for position in fresh[:SHOWN].tolist():
            row = int(places[position])
            found = self.block.table[name][row].as_py()
            texts = (
                (expected, quote(found)) if isinstance(expected, str) else _contrast(expected[position].as_py(), found)
            )
            examples.append(Fault(kind, int(self.block.lines[row]), name, *texts))
        self.findings.add(kind, len(fresh), examples)

    def compare(self, places: Numbers, expected: pa.Table) -> None:
        given = self.block.table if len(places) == len(self.open) else columns.take(self.block.table, places)
        for name in _ORDER:
            if name in expected.column_names and not given[name].equals(expected[name]):
                wrong = ~columns.mask(pc.equal(given[name], expected[name]))
                self.blame(f"wrong {name}", name, places[wrong], columns.take(expected[name], wrong))


def check_clean(codecs: Sequence[Codec], block: Block) -> Checked:
    """Recompute each record. It is held to the first codec that writes its output, or else its instruction."""
    checked, table = Checked(block), block.table
    solved = solve_fields(codecs[0], table)
    parsed = np.zeros(len(table), bool)
    for places in solved.undetermined:
        parsed[places] = True
        checked.unchecked += len(places)
    for places, trace in solved.traces:
        parsed[places] = True
        checked.traces.append((places, trace))
        written = [codecs[0].table(truthful(trace), _ORDER)]
        chosen = np.zeros(len(places), np.int64)
        if len(codecs) > 1 and not columns.take(table["output"], places).equals(written[0]["output"]):
            written += [codec.table(truthful(trace), _ORDER) for codec in codecs[1:]]
            fits = [
                sum(columns.mask(pc.equal(columns.take(table[name], places), fields[name])) * 1 for name in _TELLING)
                for fields in written
            ]
            chosen = np.array(fits).argmax(axis=0)
        for which, picked in rows.groups(chosen):
            checked.compare(places[picked], columns.take(written[which], picked))
    if not parsed.all():
        _blame_prompts(checked, codecs[0], ~parsed)
    checked.noisy = bool(checked.findings.counts) and _looks_noisy(table)
    return checked


def check_noisy(codecs: Sequence[Codec], block: Block) -> Checked:
    """What noise leaves to check: the joins, and each step of the trace after the first."""
    checked, table = Checked(block), block.table
    everywhere = np.arange(len(table))
    reasoned = pc.not_equal(table["reasoning"], columns.scalar(""))
    output = pc.if_else(reasoned, _joined(table["reasoning"], columns.scalar(ANSWER), table["answer"]), table["answer"])
    spaced = pc.utf8_trim(_joined(*(table[name] for name in PROMPT_FIELDS)), " ")
    checked.compare(everywhere, pa.table({"input": pc.replace_substring(spaced, "  ", " "), "output": output}))
    codec = codecs[0]
    for name, allowed in (
        ("answer", codec.rules.alphabet),
        ("element", (*codec.rules.alphabet, UNKNOWN)),
        ("transformation", codec.published.words.tokens),
        ("instruction", (THINK, ANSWER, UNKNOWN)),
    ):
        tokens = tokenize(table[name])
        foreign = (tokens.tally(~tokens.flags(allowed)) > 0) | ((tokens.counts == 0) & (name == "answer"))
        checked.blame("foreign token", name, np.flatnonzero(foreign), "only tokens that belong there")
    # In the published trace, the first step and what follows it are a whole record of their own.
    first, rest = _first_step(table["output"])
    verified = np.zeros(len(table), bool)
    if codec.rules.template.name == "cot":
        for places, trace in solve_prompts(codec, first).traces:
            expected = codec.table(truthful(trace), ["output"])
            right = columns.mask(pc.equal(expected["output"], columns.take(rest, places)))
            verified[places] = True
            checked.blame("wrong step", "output", places[~right], "steps that follow from the first")
        readable = verified | (tokenize(first).counts > MAX_LENGTH) | ~columns.mask(reasoned)
        checked.blame("wrong step", "reasoning", np.flatnonzero(~readable), "an element and the steps still to come")
    checked.unchecked = int((~verified).sum())
    return checked


def _first_step(outputs: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    parts = pc.extract_regex(columns.whole(outputs), f"(?s)^(?P<first>(?:.*? (?:{THINK}|{ANSWER}))?) ?(?P<rest>.*)$")
    return parts.field("first"), parts.field("rest")


def _joined(*texts: pa.ChunkedArray | pa.Scalar) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*texts, columns.scalar(" "))


def _blame_prompts(checked: Checked, codec: Codec, unparsed: Mask) -> None:
    names = codec.published.tokens
    for name, kind, known in (
        ("element", "unknown atom", codec.rules.alphabet),
        ("transformation", "unknown transformation", names),
    ):
        tokens = tokenize(checked.block.table[name])
        foreign = unparsed & ((tokens.tally(~tokens.flags(known)) > 0) | (tokens.counts == 0))
        shown = " ".join(known) if len(known) <= 10 else f"{' '.join(known[:3])} ... {known[-1]}"
        checked.blame(kind, name, np.flatnonzero(foreign), f"one or more of {shown}")
    refused = "an element that the chain accepts, within the limits on length and depth"
    checked.blame("cannot be computed", "element", np.flatnonzero(unparsed), refused)


def _looks_noisy(table: pa.Table) -> bool:
    """Noise leaves <unk>, or drops tokens so that the element is shorter than the answer."""
    if pc.any(pc.match_substring(table["input"], UNKNOWN)).as_py():
        return True
    element, transformation, instruction, answer = (tokenize(table[n]).counts for n in (*PROMPT_FIELDS, "answer"))
    shrunk = (element < answer) | (transformation == 0) | (instruction == 0)
    return bool(shrunk.sum() > 1)


def _contrast(expected: str, found: str) -> tuple[str, str]:
    """Both texts in quotes, from shortly before they differ."""
    differ = next((i for i, pair in enumerate(zip(expected, found, strict=False)) if pair[0] != pair[1]), len(found))
    start = 0 if differ < 120 else differ - 40
    return ("..." * bool(start) + quote(expected[start:]), "..." * bool(start) + quote(found[start:]))
