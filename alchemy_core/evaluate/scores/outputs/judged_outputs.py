"""All that a report shows of one output."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.steps import FourWay, Malformed, StepError, Steps
from alchemy_core.evaluate.judging.tags import TAGS, UNTAGGED, USER_TAG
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
    numbers = block.numbers[places].tolist()
    verdicts = list(map(Verdict.name_of, judgement.verdicts[places].tolist()))
    read_by = list(map(ReadBy.name_of, judgement.read_by[places].tolist()))
    reasons = list(map(Reason.name_of, judgement.reasons[places].tolist()))
    tags = _tags(judgement, places)

    for index, row in enumerate(rows):
        output = JudgedOutput(
            record=numbers[index],
            prompt=row["prompt"],
            problem=shown_problem(row["prompt"], problems[index]),
            bare_problem=problems[index],
            output=texts[index],
            true_output=row["label"],
            verdict=verdicts[index] or "",
            read=read[index],
            read_by=read_by[index] or "",
            true_answer=true_answers[index],
            tags=tags[index],
        )
        if row.get("id"):
            output["id"] = row["id"]
        if reason := reasons[index]:
            output["judged_by_label"] = reason
            if verdicts[index] == "wrong" and read_by[index] == "notation":
                _add_alignment(output, Alignment(row["label"], (), first_other_word(texts[index], row["label"])))
        yield output


def _tags(judgement: Judgement, places: Numbers) -> list[dict[str, str]]:
    """The tags of some rows, by the keys that filter them: `depth`, `length`, `chain` and `tag.NAME`."""
    all_tags: list[dict[str, str]] = [{} for _ in places]
    for name, tag in judgement.tags.items():
        key = name if name in TAGS else f"tag.{name.removeprefix(USER_TAG)}"
        values = list(map(str, tag.values))
        for tags, which in zip(all_tags, tag.which[places].tolist(), strict=True):
            if which != UNTAGGED:
                tags[key] = values[which]
    return all_tags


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
    is_garbled = (~steps.in_form & ~steps.has_foreign_words).tolist()
    errors = _errors(steps)
    for row, (output, alignment) in enumerate(zip(outputs, alignments, strict=True)):
        if is_garbled[row]:
            difference = first_other_word(output["output"], alignment.true_output)
            _add_alignment(output, alignment._replace(first_wrong=difference))
        else:
            _add_alignment(output, alignment)
        output["errors"] = errors[row]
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


def _errors(steps: Steps) -> list[list[str]]:
    """The kinds of error of each output, by their names in the diagnosis."""
    kinds = {"not_in_form": ~steps.in_form}
    kinds |= {name: steps.errors == code for code, name in enumerate(StepError.names())}
    kinds |= {name: steps.malformed == code for code, name in enumerate(Malformed.names())}
    kinds |= {code.name.lower(): steps.four_way == code for code in _TELLING_FOUR_WAYS}
    kinds["not_ready"] = np.asarray(steps.flags.not_ready.any(axis=0))
    kinds["needless"] = np.asarray(steps.flags.needless.any(axis=0))

    # A chat model's reply is malformed in every way, which says nothing.
    in_own_words = steps.has_foreign_words & ~steps.outputs.is_exact
    kinds = {name: has_it & ~in_own_words for name, has_it in kinds.items()}
    kinds["in_own_words"] = in_own_words

    errors: list[list[str]] = [[] for _ in in_own_words]
    for name, has_it in kinds.items():
        for row in np.flatnonzero(has_it).tolist():
            errors[row].append(name)
    return errors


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
