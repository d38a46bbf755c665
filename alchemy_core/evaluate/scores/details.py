"""The results of single outputs, as `--details` writes them."""

from typing import Any, TypeAlias, TypedDict

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.steps import FourWay, Malformed, StepError
from alchemy_core.evaluate.scores.blocks import BlockOutcome, ScoredBlock
from alchemy_core.evaluate.scores.diagnosis import Diagnosis
from alchemy_core.evaluate.scores.metrics import METRICS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers

Details: TypeAlias = dict[str, Any]
"""One line of `--details`."""

_SHOWN_COLUMNS = ("prompt", "predict", "label", "id")


class OutputDiagnosis(TypedDict):
    """The diagnosis of one output. Each list has the numbers of steps."""

    chain: str
    length: int | None
    in_form: bool
    four_way: str | None
    errors: str | None
    malformed: str | None
    first_wrong_step: int | None
    steps_off: list[int]
    steps_not_ready: list[int]
    steps_needless: list[int]
    steps_retried: list[int]
    steps_left_out: list[int]
    computed_instead: list[str]


def all_details(block: BlockOutcome) -> list[Details]:
    """The details of all rows, the failed requests too, in the order of their file."""
    rows = list(block.failures)
    if block.scored:
        rows += details_at(block.scored, np.arange(len(block.scored.table)))
    return sorted(rows, key=lambda row: row["record"])


def details_at(block: ScoredBlock, places: Numbers) -> list[Details]:
    """The details of the rows at these places."""
    if not len(places):
        return []
    shown = block.table.select([name for name in _SHOWN_COLUMNS if name in block.table.column_names])
    by_place = {}
    for place, texts in zip(places.tolist(), columns.take(shown, places).to_pylist(), strict=True):
        if not texts.get("id"):
            texts.pop("id", None)
        by_place[place] = _details_of(block, place, texts)

    for diagnosis in block.diagnoses:
        picked = np.flatnonzero(np.isin(diagnosis.places, places))
        if len(picked):
            for place, found in zip(diagnosis.places[picked], _output_diagnoses(diagnosis, picked), strict=True):
                by_place[place]["diagnosis"] = found
    return list(by_place.values())


def _details_of(block: ScoredBlock, place: int, texts: dict[str, str]) -> Details:
    """The details of one row, still without its diagnosis."""
    judgement = block.judgement
    by_part = {}
    for part, figures in block.figures.items():
        by_part[part] = dict(zip(METRICS, figures.scores[:, place].tolist(), strict=True))

    return {
        "record": int(block.numbers[place]),
        **texts,
        "verdict": judgement.verdict_name(place),
        "read": judgement.read[place].as_py() or None,
        "read_by": ReadBy.name_of(judgement.read_by[place]),
        "true_answer": judgement.answers[place].as_py(),
        "judged_by_label": Reason.name_of(judgement.reasons[place]),
        **by_part,
        "metrics": {name: float(values[place]) for name, values in block.metric_values.items()},
        "baselines": {name: bool(right[place]) for name, right in block.baselines.items()},
        "tags": judgement.tags_of(place, built_in=False),
        "diagnosis": None,
    }


def _output_diagnoses(diagnosis: Diagnosis, picked: Numbers) -> list[OutputDiagnosis]:
    """Some rows of a diagnosis, each by itself."""
    steps = diagnosis.steps
    flags = steps.flags
    numbers = np.array(steps.numbers)
    first_wrong = steps.first_wrong
    is_off = flags.checkable & flags.is_off
    chains = diagnosis.solution.tags["chain"]
    lengths = diagnosis.solution.tags.get("length")
    other_chains = sorted(diagnosis.computed_instead.items(), key=lambda item: item[0])

    diagnoses = []
    for row in picked.tolist():
        first_wrong_steps = numbers[first_wrong[:, row]].tolist()
        found = OutputDiagnosis(
            chain=str(chains.value_of(row)),
            length=int(lengths.values[lengths.which[row]]) if lengths else None,
            in_form=bool(steps.in_form[row]),
            four_way=FourWay.name_of(steps.four_way[row]),
            errors=StepError.name_of(steps.errors[row]),
            malformed=Malformed.name_of(steps.malformed[row]),
            first_wrong_step=first_wrong_steps[0] if first_wrong_steps else None,
            steps_off=numbers[is_off[:, row]].tolist(),
            steps_not_ready=numbers[flags.not_ready[:, row]].tolist(),
            steps_needless=numbers[flags.needless[:, row]].tolist(),
            steps_retried=numbers[flags.retried[:, row]].tolist(),
            steps_left_out=numbers[flags.left_out[:, row]].tolist(),
            computed_instead=[chain.label for chain, is_explained in other_chains if is_explained[row]],
        )
        diagnoses.append(found)
    return diagnoses
