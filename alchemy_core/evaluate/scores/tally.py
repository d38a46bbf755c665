"""Adding scored blocks up to the results of a whole file."""

from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.tags import TAGS, USER_TAG
from alchemy_core.evaluate.scores.blocks import BlockOutcome, ScoredBlock
from alchemy_core.evaluate.scores.examples import ExampleKeeper
from alchemy_core.evaluate.scores.groups import GroupTally
from alchemy_core.evaluate.scores.horizon import horizon_of_groups
from alchemy_core.evaluate.scores.interventions import InterventionTally
from alchemy_core.evaluate.scores.metrics import PARTS
from alchemy_core.evaluate.scores.results import MOST_NAMED, Horizon, Results, Scores
from alchemy_core.evaluate.scores.samples import SampleTally
from alchemy_core.evaluate.scores.totals import Totals
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.wording import plural

_MOST_DIGITS = 18
"""Of an id that is shown as a number."""


class Tally:
    """The totals of all blocks so far."""

    def __init__(self) -> None:
        self._overall = Totals()
        self._groups = GroupTally()
        self._samples = SampleTally()
        self._interventions = InterventionTally()
        self._examples = ExampleKeeper()
        self._reasons = Reason.no_counts()
        self._unlabelled = 0
        self._bleu_applies = dict.fromkeys(PARTS, True)
        self._failed = 0
        self._first_failures: list[dict[str, Any]] = []

    def add(self, block: BlockOutcome) -> None:
        self._failed += len(block.failures)
        room = MOST_NAMED - len(self._first_failures)
        self._first_failures += block.failures[:room]
        if block.scored:
            self._add_scored(block.scored)

    def _add_scored(self, block: ScoredBlock) -> None:
        self._overall.add(Totals.from_rows(block, rows.ALL))
        for diagnosis in block.diagnoses:
            diagnosed = Totals.from_diagnosed(block, diagnosis, rows.ALL)
            self._overall.diagnosis.add(diagnosed.diagnosis)
            self._groups.add_built_in_tags(block, diagnosis, diagnosed)
        self._groups.add_user_tags(block)

        self._examples.add(block)
        self._reasons += Reason.counts(block.judgement.reasons)
        self._unlabelled += int(columns.is_empty(block.table["label"]).sum())
        for part, figures in block.figures.items():
            self._bleu_applies[part] &= figures.suit_bleu()

        if "sample" in block.table.column_names:
            self._samples.add(block)
        if "outcome" in block.table.column_names:
            self._interventions.add(block.table, block.judgement)

    def results(self, search_depth: int, labels_are_edited: bool) -> Results:
        """All figures. Only the caller can know of missing predictions, so there are none."""
        self._refuse_if_empty()
        sampled = self._samples.accuracies()
        overall = self._overall.scores(sampled.overall)
        overall["diagnosis"]["search_depth"] = search_depth
        overall["diagnosis"]["examples"] = self._examples.inexact

        by_tag = self._groups.scores(sampled.by_tag)
        by_user_tag = {name.removeprefix(USER_TAG): groups for name, groups in by_tag.items() if name not in TAGS}
        reasons = Reason.by_name(self._reasons)
        return {
            **overall,
            "bleu_applies": self._bleu_applies,
            "failed": self._failed,
            "failed_records": [_name_of(failure) for failure in self._first_failures],
            "missing": 0,
            "missing_records": [],
            "horizon": horizon_of_groups(by_tag["depth"]),
            "intervention": self._interventions.summary(overall["trials"]),
            "answer_examples": self._examples.not_right(),
            "reading_examples": self._examples.doubtful,
            "judged_by_label": {name: count for name, count in reasons.items() if count},
            "unlabelled": self._unlabelled,
            "labels_are_edited": labels_are_edited,
            "by_chain": by_tag["chain"],
            "by_length": by_tag["length"],
            "by_depth": by_tag["depth"],
            "by_tag": by_user_tag,
            "horizon_by_tag": _horizons(by_user_tag),
        }

    def _refuse_if_empty(self) -> None:
        if self._overall.verdicts.any():
            return
        if not self._failed:
            raise DataError("there are no predictions")
        first_error = self._first_failures[0]["error"]
        raise DataError(f"all {plural(self._failed, 'request')} failed, the first with {first_error}")


def _horizons(by_tag: dict[str, dict[str, Scores]]) -> dict[str, Horizon]:
    """The horizon of each tag that has one."""
    horizons = {}
    for name, groups in by_tag.items():
        if horizon := horizon_of_groups(groups):
            horizons[name] = horizon
    return horizons


def _name_of(failure: dict[str, Any]) -> int | str:
    """A failed request's id, or else its row. It is a number if it is spelled like one."""
    name = str(failure.get("id") or failure["record"])
    is_a_number = name.isdecimal() and len(name) <= _MOST_DIGITS and name == str(int(name))
    return int(name) if is_a_number else name
