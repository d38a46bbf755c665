"""The results of an experiment, as rows and as `results.csv`."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from alchemy_core.files.atomic import write_text
from alchemy_core.lab.runs import read_record
from alchemy_core.lab.tasks import Testing, Training
from alchemy_core.spec.model import Spec

LEARNED = 0.9
"""A run below this exact match on its own training records has not learned them."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """One run on one test split. `first` and `last` differ where the run is fine-tuned."""

    spec: Spec
    first: Training
    last: Training
    fit: Testing
    test: Testing
    audit: dict[str, Any]

    @property
    def swept(self) -> dict[str, str]:
        return {key: _plain(value) for key, value in self.spec.swept.items()}

    def label(self, without: str | None = None) -> str:
        """The variant, for people."""
        return ", ".join(
            f"{key} = {value}".removeprefix("splits.") for key, value in self.swept.items() if key != without
        )

    @cached_property
    def scores(self) -> dict[str, Any]:
        return self.test.scores()

    @cached_property
    def record(self) -> dict[str, Any]:
        return read_record(self.last.path) or {}

    @cached_property
    def row(self) -> dict[str, Any]:
        full, fit = self.scores["full"], self.fit.scores()["full"]["exact_match_accuracy"]
        row: dict[str, Any] = {"variant": self.spec.variant or ""}
        row |= {f"sweep.{key}": value for key, value in self.swept.items()}
        row |= {"split": self.test.dataset.split.name, "seed": self.test.seed, "records": self.scores["num_samples"]}
        for part in ("full", "reasoning", "answer"):
            prefix, own = "" if part == "full" else f"{part}_", self.scores[part]
            row |= {
                f"{prefix}exact_match": own["exact_match_accuracy"],
                f"{prefix}edit_distance": own["avg_edit_distance"],
            }
            row[f"{prefix}replay_baseline"] = self.audit["replay"][part]
        return row | {
            **dict(zip(("exact_match_low", "exact_match_high"), full["exact_match_interval"], strict=True)),
            **{"bleu": full["avg_bleu_score"], "corpus_bleu": full["corpus_bleu"]},
            **{"scenario": self.audit["scenario"], "train_chains": self.audit["train_chains"]},
            **{"train_exact_match": fit, "learned": fit >= LEARNED},
            **{"architecture": self.record["architecture"], "positions": self.record["model"].get("positions", "")},
            **{"parameters": self.record["parameters"], "steps": self.record["history"][-1]["step"]},
            "predictions": self.test.predictions.relative_to(self.last.path.parent.parent).as_posix(),
        }


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_plain(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_plain, value))}]" if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Cell:
    """One variant on one test split, over all seeds."""

    outcomes: list[Outcome]

    @property
    def first(self) -> Outcome:
        return self.outcomes[0]

    @property
    def split(self) -> str:
        return str(self.first.row["split"])

    @property
    def unlearned(self) -> list[int]:
        return [own.row["seed"] for own in self.outcomes if not own.row["learned"]]

    def values(self, column: str) -> list[float]:
        return [own.row[column] for own in self.outcomes]

    def mean(self, column: str) -> float:
        return fmean(self.values(column))


@dataclass(frozen=True)
class Experiment:
    """`trained` and `tested` count the work that this call did, and did not find done."""

    name: str
    folder: Path
    outcomes: list[Outcome]
    trained: int
    tested: int

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [outcome.row for outcome in self.outcomes]

    @property
    def cells(self) -> list[Cell]:
        grouped = defaultdict(list)
        for outcome in self.outcomes:
            grouped[outcome.spec.variant, outcome.row["split"]].append(outcome)
        return [Cell(outcomes) for outcomes in grouped.values()]

    @property
    def warnings(self) -> list[str]:
        lines = {
            f"{own.label() + ', ' if own.swept else ''}seed {own.row['seed']} did not learn its training records "
            f"({own.row['train_exact_match']:.1%} exact), so its other figures mean nothing; train longer": None
            for own in self.outcomes
            if not own.row["learned"]
        }
        if len({row["architecture"] for row in self.rows}) > 1:
            return [*lines, "the runs differ in architecture: LLaMA differs from GPT-2 in more than its positions"]
        return list(lines)


def write_csv(experiment: Experiment) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(experiment.rows[0])
    writer.writerows([_inert(value) for value in row.values()] for row in experiment.rows)
    write_text(experiment.folder / "results.csv", text.getvalue())


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    is_formula = (
        isinstance(value, str) and re.match(r"\s*[=+@-]", value) and not re.fullmatch(r"-?[\d.]+(e-?\d+)?", value)
    )
    return f"'{value}" if is_formula else value
