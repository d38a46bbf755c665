"""Scoring one block of predictions."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, keyed, rows
from alchemy_core.arrays.rows import Numbers
from alchemy_core.engine.core import Engine
from alchemy_core.notations.prompts import recognise
from alchemy_core.scoring import diagnosis, metrics
from alchemy_core.scoring.metrics import METRICS, PARTS, Figures
from alchemy_core.spec.model import Chain
from alchemy_core.spec.symbols import chain_label

Group: TypeAlias = tuple[Chain, int] | None
"""A chain and a length, or None for the records that could not be diagnosed."""


@dataclass
class Scored:
    """One block: the figures of each record, and their sums by group."""

    table: pa.Table
    first: int
    engines: list[Engine]
    depth: int
    sums: dict[Group, Counter[Any]] = field(init=False)

    def __post_init__(self) -> None:
        count = len(self.table)
        predicted, wanted = (metrics.split_parts(self.table[name]) for name in ("predict", "label"))
        self.figures: Figures = metrics.measure(predicted, wanted) | {("records",): np.ones(count, bool)}
        self.instead: dict[Chain, list[Numbers]] = defaultdict(list)
        numbers: dict[Group, int] = {None: 0}
        self.which = np.zeros(count, np.int64)
        for found in recognise(self.engines, columns.whole(self.table["prompt"]), wanted["full"]):
            figures, instead = diagnosis.diagnose(found, predicted, wanted, self.depth)
            for name, flags in figures.items():
                self.figures.setdefault(name, np.zeros(count, bool))[found.places] = flags
            for chain, places in instead.items():
                self.instead[chain].append(found.places[places])
            chains, which = found.engine.distinct_chains(found.trace.chains)
            for length, picked in rows.groups(rows.lengths(found.trace.states[0])):
                groups = np.array([numbers.setdefault((chain, length), len(numbers)) for chain in chains])
                self.which[found.places[picked]] = groups[which[picked]]
        self.groups = list(numbers)
        self.sums = defaultdict(Counter)
        for name, values in self.figures.items():
            self._add(name, self.which, values)
        for chain, parts in self.instead.items():
            places = np.concatenate(parts)
            self._add(("instead", chain), self.which[places], None)
            self._add(("which", chain), self.which[places], keyed.hashed(0, self.first + places + 1) >> np.uint64(32))

    def _add(self, name: tuple[Any, ...], which: Numbers, values: Any) -> None:
        totals = np.bincount(which, values)
        for number in np.flatnonzero(totals).tolist():
            total: Any = float(totals[number])
            self.sums[self.groups[number]][name] += int(total) if total.is_integer() else total

    def records(self, places: Numbers) -> list[dict[str, Any]]:
        """The results of single records."""
        if not len(places):
            return []
        records = [
            {"record": self.first + place + 1, **row, **{part: {} for part in PARTS}}
            for place, row in zip(places.tolist(), columns.take(self.table, places).to_pylist(), strict=True)
        ]
        for record, number in zip(records, self.which[places].tolist(), strict=True):
            group = self.groups[number]
            record["diagnosis"] = group and {
                **{"chain": chain_label(group[0]), "length": group[1], "four_way": None, "errors": None},
                **{"malformed": None, "first_wrong_step": None, "steps_off": [], "computed_instead": []},
            }
        for name, values in self.figures.items():
            if name[0] in PARTS and name[-1] in METRICS:
                for record, value in zip(records, values[places].astype(float).tolist(), strict=True):
                    record[name[0]][name[1]] = value
            elif name[0] in ("four_way", "errors", "malformed") or name[-1] == "first_wrong":
                for row in np.flatnonzero(values[places]).tolist():
                    records[row]["diagnosis"]["first_wrong_step" if name[0] == "step" else name[0]] = name[1]
            elif name[-1] == "checkable":
                for row in np.flatnonzero((values & ~self.figures["step", name[1], "follows"])[places]).tolist():
                    records[row]["diagnosis"]["steps_off"].append(name[1])
        for chain in sorted(self.instead, key=lambda chain: (len(chain), chain)):
            for row in np.flatnonzero(np.isin(places, np.concatenate(self.instead[chain]))).tolist():
                records[row]["diagnosis"]["computed_instead"].append(diagnosis.label_of(chain))
        return records
