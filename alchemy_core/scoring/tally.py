"""Scoring one block of predictions, and adding blocks up: in all, and by chain, length and depth."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Numbers, Picked
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.scoring import metrics
from alchemy_core.scoring.diagnosis import Diagnosis, diagnose
from alchemy_core.scoring.findings import Findings, record_diagnoses
from alchemy_core.scoring.metrics import METRICS, PARTS, Figures
from alchemy_core.spec.symbols import chain_label

MAX_CHAIN_STEPS = 50_000
"""Past so many steps in all the distinct chains, there are no results by chain."""


@dataclass
class Totals:
    """The sums over some records."""

    records: int = 0
    metrics: Counter[Any] = field(default_factory=Counter)
    findings: Findings = field(default_factory=Findings)

    def add(self, other: "Totals") -> None:
        self.records += other.records
        self.metrics.update(other.metrics)
        self.findings.add(other.findings)

    def summary(self) -> dict[str, Any]:
        parts = {part: metrics.summarise(self.metrics, part, self.records) for part in PARTS}
        return {"num_samples": self.records, **parts, "diagnosis": self.findings.summary(self.records)}


@dataclass(frozen=True)
class ScoredBlock:
    table: pa.Table
    first: int
    """The index of its first record."""
    figures: Figures
    diagnoses: list[Diagnosis]

    def totals(self, diagnosis: Diagnosis, picked: Picked) -> Totals:
        """Of some records of one diagnosis."""
        places = diagnosis.found.places[picked]
        return Totals(len(places), self.metric_sums(places), Findings.of(diagnosis, picked, self.first))

    def metric_sums(self, places: Picked) -> Counter[Any]:
        return Counter({name: values[places].sum().item() for name, values in self.figures.items()})

    def details(self, places: Numbers) -> list[dict[str, Any]]:
        """The results of single records."""
        records = {}
        for place, row in zip(places.tolist(), columns.take(self.table, places).to_pylist(), strict=True):
            parts = {part: {name: float(self.figures[part, name][place]) for name in METRICS} for part in PARTS}
            records[place] = {"record": self.first + place + 1, **row, **parts, "diagnosis": None}
        for diagnosis in self.diagnoses:
            if len(picked := np.flatnonzero(np.isin(diagnosis.found.places, places))):
                for row, found in zip(picked, record_diagnoses(diagnosis, picked), strict=True):
                    records[diagnosis.found.places[row]]["diagnosis"] = found
        return list(records.values())


def score_block(table: pa.Table, first: int, rulebook: Rulebook, search_depth: int) -> ScoredBlock:
    predicted, wanted = (metrics.split_parts(table[name]) for name in ("predict", "label"))
    diagnoses = [
        diagnose(found, columns.take(predicted["full"], found.places), search_depth)
        for found in rulebook.recognise(columns.whole(table["prompt"]), wanted["full"])
    ]
    return ScoredBlock(table, first, metrics.measure(predicted, wanted), diagnoses)


class Tally:
    """The totals of all blocks so far. Only records with a diagnosis have a chain, a length and a depth."""

    def __init__(self) -> None:
        self.overall = Totals()
        self.by_chain: dict[str, Totals] = defaultdict(Totals)
        self.by_length: dict[int, Totals] = defaultdict(Totals)
        self.by_depth: dict[int, Totals] = defaultdict(Totals)
        self._chain_steps = 0

    def add(self, block: ScoredBlock) -> None:
        self.overall.add(Totals(len(block.table), block.metric_sums(rows.ALL)))
        for diagnosis in block.diagnoses:
            whole = block.totals(diagnosis, rows.ALL)
            self.overall.findings.add(whole.findings)
            self.by_depth[diagnosis.found.trace.depth].add(whole)
            for length, picked in rows.groups(diagnosis.found.lengths):
                self.by_length[length].add(whole if picked is rows.ALL else block.totals(diagnosis, picked))
            if self._chain_steps <= MAX_CHAIN_STEPS:
                self._add_chains(block, diagnosis, whole)

    def _add_chains(self, block: ScoredBlock, diagnosis: Diagnosis, whole: Totals) -> None:
        chains, which = diagnosis.found.chains()
        labels = list(map(chain_label, chains))
        self._chain_steps += diagnosis.found.trace.depth * len(set(labels) - self.by_chain.keys())
        if self._chain_steps > MAX_CHAIN_STEPS:
            self.by_chain.clear()
            return
        for number, picked in rows.groups(which):
            self.by_chain[labels[number]].add(whole if picked is rows.ALL else block.totals(diagnosis, picked))

    def summary(self) -> dict[str, Any]:
        groups: dict[str, dict[Any, Totals]] = {
            "by_chain": self.by_chain,
            "by_length": self.by_length,
            "by_depth": self.by_depth,
        }
        return self.overall.summary() | {
            name: {str(key): totals[key].summary() for key in sorted(totals)} for name, totals in groups.items()
        }
