"""All that a report shows of one output."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.judgement import Verdict
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.steps import FourWay, Malformed, StepError, Steps
from alchemy_core.evaluate.judging.tags import TAGS, USER_TAG
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.diagnosis import Diagnosis
from alchemy_core.evaluate.scores.interventions import intervened_rows
from alchemy_core.evaluate.scores.outputs.alignment import AlignedStep, Alignment, Span, first_other_word
from alchemy_core.evaluate.scores.outputs.chain_alignment import align_chains
from alchemy_core.evaluate.scores.outputs.problems import bare_problems, shown_problem
from alchemy_core.evaluate.scores.outputs.task_alignment import align_tasks
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers

_TELLING_FOUR_WAYS = (FourWay.ONLY_ANSWER_RIGHT, FourWay.ONLY_REASONING_RIGHT)


class JudgedOutput(TypedDict, total=False):
    """One output, with what the judge found. A key that does not apply is absent."""

    record: int
    """Its row in the file of predictions, from 1."""
    id: str
    prompt: str
    problem: str
    """The prompt without instructions."""
    bare_problem: str
    """The problem in the published spelling, by which the outputs of other variants are paired with this one."""
    output: str
    """As the judge saw it, without white space around it."""
    true_output: str
    verdict: str
    read: str
    read_by: str
    true_answer: str
    judged_by_label: str
    failure: str
    """Why a request failed."""
    tags: dict[str, str]
    errors: list[str]
    computed_instead: list[str]
    steps: Sequence[AlignedStep]
    first_wrong_step: int
    mark: Span
    """The first wrong token or, where the steps cannot be told, the first that differs."""
    true_mark: Span
    intervention: str
    intervened: str
    intervened_step: str
    planted: Span
    """What was put into `intervened`. The model wrote all that follows. Files of 0.1.0 do not say this."""
    planted_mark: Span
    """The first word of `intervened` that the first output does not have there."""
    replaced_mark: Span
    outcome: str


def failed_output(failure: Mapping[str, Any]) -> JudgedOutput:
    """A request that failed, from its line of `--details`."""
    prompt = failure["prompt"]
    output = JudgedOutput(
        record=failure["record"], prompt=prompt, problem=prompt, verdict="failed", failure=failure["error"]
    )
    if failure.get("id"):
        output["id"] = failure["id"]
    return output


def judged_outputs(block: ScoredBlock, places: Numbers) -> list[JudgedOutput]:
    """The outputs at these places of a block, which are in order."""
    by_place = dict(zip(places.tolist(), _with_verdicts(block, places), strict=True))
    for diagnosis in block.diagnoses:
        picked = np.flatnonzero(np.isin(diagnosis.places, places))
        if len(picked):
            _add_steps([by_place[place] for place in diagnosis.places[picked].tolist()], diagnosis, picked)
    if "outcome" in block.table.column_names:
        _add_interventions(by_place, block)
    return list(by_place.values())


def _with_verdicts(block: ScoredBlock, places: Numbers) -> Iterator[JudgedOutput]:
    """The outputs with all but their steps. Until those are known, the label stands for the true output."""
    judgement = block.judgement
    rows = columns.take(block.table, places).to_pylist()
    texts = columns.take(judgement.outputs, places).to_pylist()
    read = columns.take(judgement.read, places).to_pylist()
    true_answers = columns.take(judgement.answers, places).to_pylist()
    problems = bare_problems(judgement, places)
    reasons = judgement.reasons

    for index, place in enumerate(places.tolist()):
        row = rows[index]
        output = JudgedOutput(
            record=int(block.numbers[place]),
            prompt=row["prompt"],
            problem=shown_problem(row["prompt"], problems[index]),
            bare_problem=problems[index],
            output=texts[index],
            true_output=row["label"],
            verdict=judgement.verdict_name(place),
            read=read[index],
            read_by=ReadBy.name_of(judgement.read_by[place]) or "",
            true_answer=true_answers[index],
            tags=_tags(block, place),
        )
        if row.get("id"):
            output["id"] = row["id"]
        if reason := Reason.name_of(reasons[place]):
            output["judged_by_label"] = reason
            if judgement.verdicts[place] == Verdict.WRONG and judgement.read_by[place] == ReadBy.NOTATION:
                _add_alignment(output, Alignment(row["label"], (), first_other_word(texts[index], row["label"])))
        yield output


def _tags(block: ScoredBlock, place: int) -> dict[str, str]:
    """The tags of a row, by the keys that filter them: `depth`, `length`, `chain` and `tag.NAME`."""
    tags = {}
    for name, tag in block.judgement.tags.items():
        value = tag.value_of(place)
        if value is not None:
            key = name if name in TAGS else f"tag.{name.removeprefix(USER_TAG)}"
            tags[key] = str(value)
    return tags


def _add_steps(outputs: Sequence[JudgedOutput], diagnosis: Diagnosis, picked: Numbers) -> None:
    """Add the diagnosis to the outputs of some of its rows."""
    solution = diagnosis.solution.pick(picked)
    steps = diagnosis.steps.pick(picked)
    if isinstance(solution, TaskSolution):
        alignments = align_tasks(solution, steps)
    else:
        assert isinstance(solution, ChainSolution)
        alignments = align_chains(solution, steps)

    first_wrong_steps = (np.array(steps.numbers) @ steps.first_wrong).tolist()
    for row, (output, alignment) in enumerate(zip(outputs, alignments, strict=True)):
        if steps.in_form[row] or steps.has_foreign_words[row]:
            _add_alignment(output, alignment)
        else:
            difference = first_other_word(output["output"], alignment.true_output)
            _add_alignment(output, alignment._replace(first_wrong=difference))
        output["errors"] = _errors(steps, row)
        if first_wrong_steps[row]:
            output["first_wrong_step"] = first_wrong_steps[row]

    for chain, is_explained in sorted(diagnosis.computed_instead.items(), key=lambda item: item[0]):
        for row in np.flatnonzero(is_explained[picked]).tolist():
            outputs[row].setdefault("computed_instead", []).append(chain.label)


def _add_alignment(output: JudgedOutput, alignment: Alignment) -> None:
    output["true_output"] = alignment.true_output
    if alignment.steps:
        output["steps"] = alignment.steps
    if difference := alignment.first_wrong:
        output["mark"] = difference.written
        if difference.true:
            output["true_mark"] = difference.true


def _errors(steps: Steps, row: int) -> list[str]:
    """The kinds of error of one output, by their names in the diagnosis."""
    if steps.has_foreign_words[row] and not steps.outputs.is_exact[row]:
        return ["in_own_words"]  # as a chat model writes, which is malformed in every way

    names = [
        None if steps.in_form[row] else "not_in_form",
        StepError.name_of(steps.errors[row]),
        Malformed.name_of(steps.malformed[row]),
    ]
    if steps.four_way[row] in _TELLING_FOUR_WAYS:
        names.append(FourWay.name_of(steps.four_way[row]))
    if steps.flags.not_ready[:, row].any():
        names.append("not_ready")
    if steps.flags.needless[:, row].any():
        names.append("needless")
    return [name for name in names if name]


def _add_interventions(by_place: Mapping[int, JudgedOutput], block: ScoredBlock) -> None:
    judged = intervened_rows(block.table, block.judgement)
    rows = block.table.to_pylist()
    for place, output in by_place.items():
        if not judged.kinds[place]:
            continue
        row = rows[place]
        output["intervention"] = judged.kinds[place]
        output["intervened"] = row["intervened"]
        output["intervened_step"] = judged.steps[place]
        output["outcome"] = judged.outcomes[place]

        start = row.get("planted_start", "")
        end = row.get("planted_end", "")
        if start.isdecimal() and end.isdecimal():
            output["planted"] = (int(start), int(end))
        if row["intervened"] and (difference := first_other_word(row["intervened"], output["output"])):
            output["planted_mark"] = difference.written
            if difference.true:
                output["replaced_mark"] = difference.true
