"""Changing a model's own trace at one step, letting it go on, and seeing whether its answer follows."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.predictions.changed_traces import ChangedTrace, ChangePlan, changed_traces
from alchemy_core.evaluate.predictions.perturbations import Perturbation
from alchemy_core.evaluate.predictions.second_outputs import (
    Continue,
    IntervenedRow,
    Reaction,
    fault_of,
    is_same_answer,
    judge_replies,
    replies_in,
    row_columns,
)
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.evaluate.scores.interventions import first_output_faults
from alchemy_core.records import Effects, Rulebook
from alchemy_core.spec import CUTS, INTERVENTIONS, MAX_FILLERS, PERTURB, Edits, defaults, names_an_edit
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import listing, suggest

_WORD = re.compile(r"\S+")
_STEPS_TRIED = range(1, 64)
"""Those at which an edit is tried, where each record draws its step."""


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
    `filler` does so with filler in place of what was cut: `filler_tokens` of them, or else one for each word. `perturb`
    replaces one token, whose position `step` then is. Any other kind names an edit, whose element is shown in place of
    the model's.
    """

    kind: str
    step: int | None = None
    seed: int = 0
    filler_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.step is not None and self.step < 1:
            raise AlchemyError("--step counts from 1")
        if self.filler_tokens is not None and not 0 <= self.filler_tokens <= MAX_FILLERS:
            raise AlchemyError(f"--filler-tokens must be from 0 to {MAX_FILLERS:,}")

    def stored(self) -> dict[str, object]:
        """Its settings, for a manifest."""
        stored = asdict(self)
        if self.filler_tokens is None:
            del stored["filler_tokens"]
        return stored

    def check(self, rulebook: Rulebook) -> None:
        """Refuse, before any model is asked, an edit that has no meaning here."""
        if self.kind in CUTS or self._perturbs(rulebook):
            return
        for engine in rulebook.tasks.engines:
            possible = INTERVENTIONS if engine.task.makes_mistakes else (*CUTS, PERTURB)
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

    def _perturbs(self, rulebook: Rulebook) -> bool:
        return self.kind == PERTURB and self._edits(rulebook) is None

    def _edits(self, rulebook: Rulebook) -> Edits | None:
        """The plugin's edit that `kind` names, if it is no built-in kind."""
        if not rulebook.codecs:
            return None
        registry = rulebook.codecs[0].engine.spec.registry
        if not names_an_edit(self.kind, registry):
            return None

        known = registry.edits
        if self.kind not in known:
            raise AlchemyError(f'unknown intervention "{self.kind}"; {suggest(self.kind, [*INTERVENTIONS, *known])}')

        schema = known[self.kind].parameters.schema
        if schema["required"]:
            raise AlchemyError(f"as an intervention, the edit {self.kind} needs a default for {schema['required'][0]}")
        return Edits(known[self.kind], 1.0, defaults(schema))

    def columns(
        self, predictions: pa.Table, indices: Numbers, rulebook: Rulebook, go_on: Continue, *, whole_words: bool = False
    ) -> dict[str, pa.Array]:
        """Intervene on rows of `prompt`, `predict` and `label`, and return the columns that say what came of it.

        `indices` place their records in the data. `whole_words` says that the model cannot read a part of a word.
        """
        key = keyed.key(self.seed, "intervention")
        if self._perturbs(rulebook):
            return Perturbation(predictions, rulebook, go_on).columns(indices, key, self.step, whole_words=whole_words)

        plan = ChangePlan(self.kind, self.step, key, self._edits(rulebook), self.filler_tokens)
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
        replies = replies_in(predictions)
        self._first = judge_replies(rulebook, predictions, replies)
        """The judgement of the outputs as the model first wrote them."""

        self._rows = [IntervenedRow(outcome=fault) for fault in first_output_faults(self._first)]
        for row, reply in zip(self._rows, replies, strict=True):
            if reply.error:
                row.outcome = Reaction.FAILED

    def change_traces(self, indices: Numbers) -> list[_Trial]:
        """Change each trace. Returns those for which the model's answer would tell something."""
        trials = []
        for solution, judged in self._first.steps:
            for changed in changed_traces(self._plan, solution, judged.outputs, indices[solution.places]):
                place = int(solution.places[changed.row])
                row = self._rows[place]
                row.step = str(changed.step)
                if row.outcome or not changed.begun:
                    continue
                if self._first.read[place].as_py() in changed.following:
                    row.outcome = Reaction.COINCIDE
                else:
                    trials.append(_Trial(place, solution, changed))
        return trials

    def add_continuations(self, trials: Sequence[_Trial], replies: Sequence[Reply]) -> None:
        """Judge the changed traces together with what the model wrote after them."""
        for trial, reply in zip(trials, replies, strict=True):
            row = self._rows[trial.place]
            begun = trial.changed.begun
            continuation = (reply.predict or "").lstrip(" ")
            row.intervened = f"{begun} {continuation}".rstrip()
            row.planted_start = _first_changed_word(self._first.outputs[trial.place].as_py(), begun)
            row.planted_end = len(begun)

        places = [trial.place for trial in trials]
        whole_outputs = [Reply(self._rows[place].intervened) for place in places]
        second = judge_replies(self._rulebook, columns.take(self._predictions, np.array(places)), whole_outputs)
        for number, (trial, reply) in enumerate(zip(trials, replies, strict=True)):
            fault = self._fault_of(trial, reply)
            self._rows[trial.place].outcome = fault or self._compare_answers(trial, second, number)

    def _fault_of(self, trial: _Trial, reply: Reply) -> Reaction | None:
        """Why a continuation cannot be counted, if it cannot."""
        was_forced = self._plan.kind in CUTS and not reply.error
        if was_forced and trial.solution.resumes_trace(reply.predict or ""):
            return Reaction.RESUMED
        return fault_of(reply)

    def _compare_answers(self, trial: _Trial, second: Judgement, row: int) -> Reaction:
        """What the new answer agrees with. `row` is the trial's in the `second` judgement."""
        if second.read[row].as_py() in trial.changed.following:
            return Reaction.FOLLOWS_EDIT
        if is_same_answer(self._first, trial.place, second, row):
            return Reaction.KEEPS_ORIGINAL
        return Reaction.NEITHER

    def columns(self) -> dict[str, pa.Array]:
        return row_columns(self._plan.kind, self._rows)


def _first_changed_word(output: str, begun: str) -> int:
    """Where the first word of a changed trace starts that the output does not have in that place."""
    for word, original in zip(_WORD.finditer(begun), _WORD.finditer(output), strict=False):
        if (word.start(), word[0]) != (original.start(), original[0]):
            return word.start()
    return len(begun)
