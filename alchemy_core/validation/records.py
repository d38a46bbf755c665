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
from alchemy_core.engine.core import Engine, Trace
from alchemy_core.engine.noise import PROMPT_FIELDS
from alchemy_core.files.read import Block, Fault
from alchemy_core.notations.prompts import parse_prompts
from alchemy_core.spec.schema import MAX_LENGTH
from alchemy_core.wording import quote

SHOWN = 5
# A record is blamed for its first wrong field: those that are computed come before those that are joined.
_ORDER = ("element", "transformation", "reasoning", "answer", "instruction", "input", "output")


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


def check_clean(engines: Sequence[Engine], block: Block) -> Checked:
    """Recompute each record. A second engine, without CoT, takes the records that ask for a bare answer."""
    checked, table = Checked(block), block.table
    engine = engines[0]
    prompts = _joined(table["element"], table["transformation"], columns.scalar(ANSWER))
    parsed = np.zeros(len(table), bool)
    bare = columns.mask(pc.equal(table["instruction"], columns.scalar(ANSWER)))
    for places, trace in parse_prompts(engine, tokenize(prompts)):
        parsed[places] = True
        checked.traces.append((places, trace))
        for which, picked in rows.groups(bare[places].astype(int) * (len(engines) - 1)):
            own = trace.pick(picked)
            fields = [(rows.ALL, len(own), engines[which].fields(own))]
            checked.compare(places[picked], columns.to_table(fields, engine.vocabulary, _ORDER))
    if not parsed.all():
        _blame_prompts(checked, engine, ~parsed)
    checked.noisy = bool(checked.findings.counts) and _looks_noisy(table)
    return checked


def check_noisy(engines: Sequence[Engine], block: Block) -> Checked:
    """What noise leaves to check: the joins, and each step of the trace after the first."""
    checked, table = Checked(block), block.table
    everywhere = np.arange(len(table))
    reasoned = pc.not_equal(table["reasoning"], columns.scalar(""))
    output = pc.if_else(reasoned, _joined(table["reasoning"], columns.scalar(ANSWER), table["answer"]), table["answer"])
    spaced = pc.utf8_trim(_joined(*(table[name] for name in PROMPT_FIELDS)), " ")
    checked.compare(everywhere, pa.table({"input": pc.replace_substring(spaced, "  ", " "), "output": output}))
    engine = engines[0]
    for name, allowed in (
        ("answer", engine.rules.alphabet),
        ("element", (*engine.rules.alphabet, UNKNOWN)),
        ("transformation", (*(f"[{name}]" for name in engine.names), UNKNOWN)),
        ("instruction", (THINK, ANSWER, UNKNOWN)),
    ):
        tokens = tokenize(table[name])
        foreign = (tokens.tally(~tokens.flags(allowed)) > 0) | ((tokens.counts == 0) & (name == "answer"))
        checked.blame("foreign token", name, np.flatnonzero(foreign), "only tokens that belong there")
    # In the published trace, the first step and what follows it are a whole record of their own.
    first, rest = _first_step(table["output"])
    verified = np.zeros(len(table), bool)
    if engine.rules.template.name == "cot":
        for places, trace in parse_prompts(engine, tokenize(first)):
            expected = columns.to_table([(rows.ALL, len(trace), engine.fields(trace))], engine.vocabulary, ["output"])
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


def _blame_prompts(checked: Checked, engine: Engine, unparsed: Mask) -> None:
    names = [f"[{name}]" for name in engine.names]
    for name, kind, known in (
        ("element", "unknown atom", engine.rules.alphabet),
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
