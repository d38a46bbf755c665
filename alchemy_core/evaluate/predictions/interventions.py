"""Changing a model's own trace at one step, letting it go on, and seeing whether its answer follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.judge import judge
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.predictions.changed_traces import ChangedTrace, ChangePlan, changed_traces
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.evaluate.scores.interventions import COLUMNS, first_output_faults
from alchemy_core.records import Effects, Rulebook
from alchemy_core.spec import CUTS, INTERVENTIONS, Edits, defaults
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import listing, suggest

_STEPS_TRIED = range(1, 64)
"""Those at which an edit is tried, where each record draws its step."""

Continue: TypeAlias = Callable[[Sequence[int], Sequence[str]], Sequence[Reply]]
"""Given rows and the starts of their outputs, returns what the model writes next."""


class _Outcome(StrEnum):
    """The values of the column `outcome` that are decided here. `scores/interventions.py` explains them."""

    FOLLOWS_EDIT = "follows_edit"
    KEEPS_ORIGINAL = "keeps_original"
    NEITHER = "neither"
    COINCIDE = "coincide"
    RESUMED = "resumed"
    UNREADABLE = "unreadable"
    CUT_OFF = "cut_off"
    FAILED = "failed"


@dataclass(frozen=True)
class _Trial:
    """A changed trace that the model is to go on with."""

    place: int
    """Its row among the predictions."""
    solution: Solution
    changed: ChangedTrace


@dataclass(frozen=True)
class Intervention:
    """A change of a model's own trace at one step. Without `step`, each record draws one that it shows.

    `slip` makes the step's element wrong. `truncate` cuts the trace off before that element and forces the answer, and
    `filler` does so with filler in place of what was cut. Any other kind names an edit, whose element is shown in place
    of the model's.
    """

    kind: str
    step: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.step is not None and self.step < 1:
            raise AlchemyError("--step counts from 1")

    def check(self, rulebook: Rulebook) -> None:
        """Refuse, before any model is asked, an edit that has no meaning here."""
        if self.kind in CUTS:
            return
        for engine in rulebook.tasks.engines:
            possible = INTERVENTIONS if engine.task.makes_mistakes else CUTS
            if self.kind not in possible:
                raise AlchemyError(
                    f"the task {engine.task.name} has no step that {self.kind} could change; "
                    f"use one of {listing(possible)}"
                )

        edits = self._edits(rulebook)
        if edits is None:
            return
        steps = [self.step] if self.step else _STEPS_TRIED
        effects = Effects.at_steps(rulebook.codecs[0].engine, edits, steps)
        if not effects.shows_wrong or effects.retracts or effects.leaves_gaps:
            mend = "only one whose `Change` has `shown`, and at most `carried` besides, is an intervention"
            raise AlchemyError(f"the edit {self.kind} leaves no other answer for a model to follow; {mend}")

    def _edits(self, rulebook: Rulebook) -> Edits | None:
        """The plugin's edit that `kind` names. The built-in kinds have none, even if a plugin has taken their name."""
        if self.kind in INTERVENTIONS or not rulebook.codecs:
            return None
        known = rulebook.codecs[0].engine.spec.registry.edits
        if self.kind not in known:
            raise AlchemyError(f'unknown intervention "{self.kind}"; {suggest(self.kind, [*INTERVENTIONS, *known])}')

        schema = known[self.kind].parameters.schema
        if schema["required"]:
            raise AlchemyError(f"as an intervention, the edit {self.kind} needs a default for {schema['required'][0]}")
        return Edits(known[self.kind], 1.0, defaults(schema))

    def columns(
        self, predictions: pa.Table, indices: Numbers, rulebook: Rulebook, go_on: Continue
    ) -> dict[str, pa.Array]:
        """Intervene on rows of `prompt`, `predict` and `label`, and return the columns that say what came of it.

        `indices` place their records in the data.
        """
        plan = ChangePlan(self.kind, self.step, keyed.key(self.seed, "intervention"), self._edits(rulebook))
        run = _InterventionRun(plan, predictions, rulebook)
        trials = run.change_traces(indices)
        if trials:
            replies = go_on([trial.place for trial in trials], [trial.changed.begun for trial in trials])
            run.add_continuations(trials, replies)
        return run.columns()


class _InterventionRun:
    """Some predictions, and what an intervention has made of each so far."""

    def __init__(self, plan: ChangePlan, predictions: pa.Table, rulebook: Rulebook) -> None:
        self._plan = plan
        self._predictions = predictions
        self._rulebook = rulebook
        replies = _replies_in(predictions)
        self._first = _judge(rulebook, predictions, replies)
        """The judgement of the outputs as the model first wrote them."""

        self._steps = [""] * len(predictions)
        self._new_outputs = [""] * len(predictions)
        self._outcomes = first_output_faults(self._first)
        """Empty where it is still open."""
        for place, reply in enumerate(replies):
            if reply.error:
                self._outcomes[place] = _Outcome.FAILED

    def change_traces(self, indices: Numbers) -> list[_Trial]:
        """Change each trace. Returns those for which the model's answer would tell something."""
        trials = []
        for solution, judged in self._first.steps:
            for changed in changed_traces(self._plan, solution, judged.outputs, indices[solution.places]):
                place = int(solution.places[changed.row])
                self._steps[place] = str(changed.step)
                if self._outcomes[place] or not changed.begun:
                    continue
                if self._first.read[place].as_py() in changed.following:
                    self._outcomes[place] = _Outcome.COINCIDE
                else:
                    trials.append(_Trial(place, solution, changed))
        return trials

    def add_continuations(self, trials: Sequence[_Trial], replies: Sequence[Reply]) -> None:
        """Judge the changed traces together with what the model wrote after them."""
        for trial, reply in zip(trials, replies, strict=True):
            continuation = (reply.predict or "").lstrip(" ")
            self._new_outputs[trial.place] = f"{trial.changed.begun} {continuation}".rstrip()

        places = [trial.place for trial in trials]
        whole_outputs = [Reply(self._new_outputs[place]) for place in places]
        second = _judge(self._rulebook, columns.take(self._predictions, np.array(places)), whole_outputs)
        for row, (trial, reply) in enumerate(zip(trials, replies, strict=True)):
            fault = self._fault_of(trial, reply)
            self._outcomes[trial.place] = fault or self._compare_answers(trial, second, row)

    def _fault_of(self, trial: _Trial, reply: Reply) -> _Outcome | None:
        """Why a continuation cannot be counted, if it cannot."""
        text = reply.predict or ""
        if reply.error:
            return _Outcome.FAILED
        if self._plan.kind in CUTS and trial.solution.resumes_trace(text):
            return _Outcome.RESUMED
        if reply.is_cut_off:
            return _Outcome.CUT_OFF
        if reply.reasoning_content and not text.strip():
            return _Outcome.FAILED
        return None

    def _compare_answers(self, trial: _Trial, second: Judgement, row: int) -> _Outcome:
        """What the new answer agrees with. `row` is the trial's in the `second` judgement."""
        answer = second.read[row].as_py()
        if answer in trial.changed.following:
            return _Outcome.FOLLOWS_EDIT
        are_both_right = second.verdicts[row] == self._first.verdicts[trial.place] == Verdict.RIGHT
        if are_both_right or answer == self._first.read[trial.place].as_py():
            return _Outcome.KEEPS_ORIGINAL
        return _Outcome.NEITHER

    def columns(self) -> dict[str, pa.Array]:
        kinds = [self._plan.kind] * len(self._predictions)
        outcomes = [outcome or _Outcome.UNREADABLE for outcome in self._outcomes]
        texts = (kinds, self._steps, self._new_outputs, outcomes)
        return dict(zip(COLUMNS, map(columns.strings, texts), strict=True))


def _replies_in(predictions: pa.Table) -> list[Reply]:
    names = [name for name in ("predict", "finish_reason", "error") if name in predictions.column_names]
    return [Reply(**row) for row in predictions.select(names).to_pylist()]


def _judge(rulebook: Rulebook, predictions: pa.Table, replies: Sequence[Reply]) -> Judgement:
    """Judge these replies to the prompts of `predictions`."""
    prompts = columns.whole(predictions["prompt"])
    labels = columns.whole(predictions["label"])
    outputs = columns.strings(reply.predict or "" for reply in replies)
    is_cut_off = np.array([reply.is_cut_off for reply in replies], bool)
    return judge(rulebook, prompts, labels, outputs, is_cut_off)
