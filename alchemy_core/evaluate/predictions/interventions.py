"""Changing a model's own trace at one step, letting it go on, and seeing whether its answer follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.judge import judge
from alchemy_core.evaluate.judging.judgement import Judgement, Verdict
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.predictions.changed_traces import Changed, Plan, changed_traces
from alchemy_core.evaluate.scores.inputs.replies import CUT_OFF, Reply
from alchemy_core.evaluate.scores.interventions import COLUMNS, first_output_faults
from alchemy_core.records import Rulebook, effects_of
from alchemy_core.spec import CUTS, INTERVENTIONS, Edits, defaults
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import listing, suggest

_STEPS_ASKED = 64

Continue: TypeAlias = Callable[[Sequence[int], Sequence[str]], Sequence[Reply]]
"""Given rows and the starts of their outputs, returns what the model writes next."""


class _Trial(NamedTuple):
    """A changed trace that the model is to go on with."""

    place: int
    solution: Solution
    changed: Changed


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
        for task in (engine.task for engine in rulebook.tasks.engines):
            if self.kind not in INTERVENTIONS or not task.makes_mistakes:
                kinds = listing(INTERVENTIONS if task.makes_mistakes else CUTS)
                raise AlchemyError(
                    f"the task {task.name} has no step that {self.kind} could change; use one of {kinds}"
                )
        if edits := self._edits(rulebook):
            steps = [self.step] if self.step else range(1, _STEPS_ASKED)
            does = effects_of(rulebook.codecs[0].engine, edits, dict.fromkeys(steps, np.zeros((1, 4), np.int64)))
            if not does.shows_wrong or does.retracts or does.leaves_gaps:
                mend = "only one whose `Change` has `shown`, and at most `carried` besides, is an intervention"
                raise AlchemyError(f"the edit {self.kind} leaves no other answer for a model to follow; {mend}")

    def _edits(self, rulebook: Rulebook) -> Edits | None:
        """A plugin's edit that is called `slip` does not change that intervention."""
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
        """Further columns for rows of `prompt`, `predict` and `label`. `indices` place their records in the data."""
        count = len(predictions)
        first = _judged(rulebook, predictions, _replies(predictions))
        steps = [""] * count
        intervened = [""] * count
        outcomes = first_output_faults(first)
        for place, reply in enumerate(_replies(predictions)):
            if reply.error:
                outcomes[place] = "failed"

        trials = []
        plan = Plan(self.kind, self.step, keyed.key(self.seed, "intervention"), self._edits(rulebook))
        for solution, judged in first.steps:
            for changed in changed_traces(plan, solution, judged.outputs, indices[solution.places]):
                place = int(solution.places[changed.row])
                steps[place] = str(changed.step)
                if outcomes[place] or not changed.begun:
                    continue
                if first.read[place].as_py() in changed.following:
                    outcomes[place] = "coincide"
                else:
                    trials.append(_Trial(place, solution, changed))

        if trials:
            places = [trial.place for trial in trials]
            replies = go_on(places, [trial.changed.begun for trial in trials])
            for trial, reply in zip(trials, replies, strict=True):
                intervened[trial.place] = f"{trial.changed.begun} {(reply.predict or '').lstrip(' ')}".rstrip()
            whole = [Reply(intervened[place]) for place in places]
            second = _judged(rulebook, columns.take(predictions, np.array(places)), whole)
            for row, (trial, reply) in enumerate(zip(trials, replies, strict=True)):
                outcomes[trial.place] = self._outcome(trial, reply, first, second, row)

        texts = ([self.kind] * count, steps, intervened, [outcome or "unreadable" for outcome in outcomes])
        return dict(zip(COLUMNS, map(columns.strings, texts), strict=True))

    def _outcome(self, trial: _Trial, reply: Reply, first: Judgement, second: Judgement, row: int) -> str:
        """`row` is the trial's in the `second` judgement."""
        is_only_reasoning = not (reply.predict or "").strip() and reply.reasoning_content
        answer = second.read[row].as_py()
        if reply.error:
            return "failed"
        if self.kind in CUTS and trial.solution.resumes_trace(reply.predict or ""):
            return "resumed"
        if reply.finish_reason == CUT_OFF:
            return "cut_off"
        if is_only_reasoning:
            return "failed"
        if answer in trial.changed.following:
            return "follows_edit"
        are_both_right = second.verdicts[row] == first.verdicts[trial.place] == Verdict.RIGHT
        return "keeps_original" if are_both_right or answer == first.read[trial.place].as_py() else "neither"


def _replies(predictions: pa.Table) -> list[Reply]:
    names = [name for name in ("predict", "finish_reason", "error") if name in predictions.column_names]
    return [Reply(**row) for row in predictions.select(names).to_pylist()]


def _judged(rulebook: Rulebook, predictions: pa.Table, replies: Sequence[Reply]) -> Judgement:
    prompts = columns.whole(predictions["prompt"])
    labels = columns.whole(predictions["label"])
    cut_off = np.array([reply.finish_reason == CUT_OFF for reply in replies], bool)
    return judge(rulebook, prompts, labels, columns.strings(reply.predict or "" for reply in replies), cut_off)
