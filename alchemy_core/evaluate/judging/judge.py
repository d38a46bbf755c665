"""The one function that judges outputs. Scores, rewards, interventions and exported tasks all take its verdicts."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.answer_keys import AnswerKey, answer_key
from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.judging.labels import labelled
from alchemy_core.evaluate.judging.outputs import read_outputs
from alchemy_core.evaluate.judging.solver import Reason, solve
from alchemy_core.records import AnswerForm, Rulebook
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.wording import quote


class NoTruthError(DataError):
    """A row has neither known rules nor a label."""

    def __init__(self, message: str, place: int = 0, reason: Reason = Reason.NONE) -> None:
        super().__init__(message)
        self.place = place
        self.reason = reason


def judge(
    rulebook: Rulebook,
    prompts: pa.Array,
    labels: pa.Array,
    outputs: pa.Array,
    cut_off: Mask | None = None,
    extract: re.Pattern[str] | None = None,
    numbers: Numbers | None = None,
) -> Judgement:
    """Judge outputs. The truth is computed from a prompt where the rules write it, and is otherwise that of its label.

    A label is a whole output, a bare answer, or empty. `cut_off` flags the outputs that ran out of tokens. A row with
    neither truth is refused, and so is a label that contradicts named rules; `numbers` name the rows in those errors.
    """
    key = answer_key(rulebook, prompts, labels)
    _refuse_doubtful_rows(rulebook, key, prompts, labels, numbers)

    count = len(outputs)
    if cut_off is None:
        cut_off = np.zeros(count, bool)
    answers = []
    read_by = np.zeros(count, np.int64)
    right = np.zeros(count, bool)
    for truth in key.truths:
        places = truth.places
        found = read_outputs(truth, columns.take(outputs, places), cut_off[places], extract)
        answers.append((places, found.read))
        read_by[places] = found.read_by
        right[places] = found.right

    verdicts = np.where(read_by == ReadBy.NOTHING, Verdict.UNREADABLE, Verdict.WRONG)
    verdicts[cut_off] = Verdict.CUT_OFF
    verdicts[right] = Verdict.RIGHT
    return Judgement(
        outputs=outputs,
        key=key,
        read=columns.merged(count, answers),
        read_by=read_by,
        verdicts=verdicts,
        column_tags=partial(rulebook.column_tags, prompts),
    )


def is_right(output: str, label: str, forms: Sequence[Mapping[str, Any]] = ()) -> bool:
    """Whether the final answer of an output is that of a label, as `alchemy score` judges it without rules.

    `forms` are the alphabets and notations that the label may have. Without them, its answer shows its own kind.

    >>> is_right("**Answer:** OPQN", "N O P Q [F2] <answer> O P Q N")
    True
    """
    known_forms = []
    for form in forms:
        fields = {**form, "alphabet": tuple(form["alphabet"])}
        known_forms.append(AnswerForm(**fields))

    (truth,) = labelled(known_forms, columns.strings([label]), np.arange(1), knows_alphabet=True)
    return bool(read_outputs(truth, columns.strings([output])).right[0])


def _refuse_doubtful_rows(
    rulebook: Rulebook, key: AnswerKey, prompts: pa.Array, labels: pa.Array, numbers: Numbers | None
) -> None:
    """Raise an error for the first row that has no truth, or whose label contradicts the rules that the user named."""
    has_no_truth = columns.is_empty(key.answers)
    contradicts = (key.solved.reasons == Reason.OTHER_LABEL) & rulebook.is_named
    faulty = np.flatnonzero(has_no_truth | contradicts)
    if not len(faulty):
        return

    place = int(faulty[0])
    number = place + 1 if numbers is None else numbers[place]
    prompt = prompts[place].as_py()
    if contradicts[place]:
        raise DataError(f"row {number:,} {_contradiction(rulebook, prompt, labels[place].as_py())}")

    reason = Reason(key.solved.reasons[place])
    asked = f" for the prompt {quote(prompt)}" if prompt else ""
    message = f"row {number:,}: cannot compute the answer{asked}, and no label gives it: {reason.in_words}"
    raise NoTruthError(message, place, reason)


def _contradiction(rulebook: Rulebook, prompt: str, label: str) -> str:
    """Say how a label contradicts the rules."""
    message = f"contradicts the spec: it has the label {quote(label)} for the prompt {quote(prompt)}"
    without_label = solve(rulebook, columns.strings([prompt]), columns.strings([""])).solutions
    if without_label:
        true_answer = without_label[0].answers[0].as_py()
        message += f", whose answer is {quote(true_answer)}"
    advice = "check that the labels are in the prompts' order, and that the spec and split are theirs, with any noise"
    return f"{message}; {advice}"
