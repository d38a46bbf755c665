"""Changing a model's own trace at one step, letting it go on, and seeing whether its answer follows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.api.edits import Change
from alchemy_core.api.templates import FILLER
from alchemy_core.arrays import columns, keyed, render, rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rng import Rng
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.narration import call_edit, drafted, effects_of
from alchemy_core.errors import AlchemyError
from alchemy_core.judging.chat import Answer
from alchemy_core.judging.reading import read_answer
from alchemy_core.judging.tasks import solve_tasks, task_form
from alchemy_core.notations.reading.answers import Atoms, answer_form, resumes_trace
from alchemy_core.notations.reading.outputs import Reading, read_outputs
from alchemy_core.notations.reading.rulebook import Recognised, Rulebook
from alchemy_core.notations.reading.tasks import Match
from alchemy_core.notations.tasks import SEPARATOR, cut_trace, goes_on, read_steps, reasoning_of, write_step
from alchemy_core.scoring.interventions import COLUMNS
from alchemy_core.spec.checking import defaults
from alchemy_core.spec.lab import CUTS, INTERVENTIONS
from alchemy_core.spec.model import Edits
from alchemy_core.tasks.following import UNREADABLE, ShownStep, mistake_at
from alchemy_core.wording import listing, suggest

_STEPS_ASKED = 64

Continue: TypeAlias = Callable[[Sequence[int], Sequence[str]], Sequence[str | None]]
"""Given rows and the starts of their outputs, returns what the model writes next; None where a request failed."""


class _Trial(NamedTuple):
    """One changed trace, with the answers that it could lead to."""

    row: int
    begun: str
    original: Atoms
    following: set[Atoms]
    read: Callable[[str], Answer | None]
    resumes: Callable[[str], bool]
    """Whether this text goes on with a trace."""


@dataclass(frozen=True)
class Intervention:
    """`slip` makes the step's element wrong. `truncate` cuts the trace off before that element and forces the answer,
    and `filler` does so with filler in place of what was cut. Any other kind names an edit, whose element is shown in
    place of the model's. Without `step`, each record draws one that it shows.
    """

    kind: str
    step: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.step is not None and self.step < 1:
            raise AlchemyError("--step counts from 1")

    def check(self, rulebook: Rulebook) -> None:
        """Refuse, before any model is asked, an edit that has no meaning here."""
        for task in (engine.task for engine in rulebook.tasks.engines if self.kind not in CUTS):
            if self.kind not in INTERVENTIONS or not task.makes_mistakes:
                kinds = listing(INTERVENTIONS if task.makes_mistakes else CUTS)
                raise AlchemyError(
                    f"the task {task.name} has no step that {self.kind} could change; use one of {kinds}"
                )
        for engine in (codec.engine for codec in rulebook.codecs[:1] if self.kind not in INTERVENTIONS):
            steps = [self.step] if self.step else range(1, _STEPS_ASKED)
            does = effects_of(engine, self._edits(engine), dict.fromkeys(steps, np.zeros((1, 4), np.int64)))
            if not does.shows_wrong or does.retracts or does.hides or does.swaps:
                mend = "only one whose `Change` has `shown`, and at most `carried` besides, is an intervention"
                raise AlchemyError(f"the edit {self.kind} leaves no other answer for a model to follow; {mend}")

    def _edits(self, engine: Engine) -> Edits:
        known = engine.spec.registry.edits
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
        outputs = predictions["predict"].to_pylist()
        steps, intervened = [""] * len(outputs), [""] * len(outputs)
        outcomes = ["failed" if output is None else "unreadable" for output in outputs]
        trials: list[_Trial] = []
        prompts, labels = columns.whole(predictions["prompt"]), columns.whole(predictions["label"])
        written, key = columns.strings(text or "" for text in outputs), keyed.key(self.seed, "intervention")
        groups, doubts = rulebook.recognise(prompts, labels, written)
        for solution in solve_tasks(rulebook.tasks, prompts, labels, written, doubts):
            for row, match in zip(solution.places.tolist(), solution.matches, strict=True):
                rng, shown = Rng(key, int(indices[row])), len(match.posed.problem.steps)
                if match.engine.settings.shows == "steps" and (self.step or 1) <= shown:
                    steps[row] = str(step := self.step or rng.randint(1, shown))
                    trials += self._task_trial(match, row, outputs[row] or "", step, rng)
        for found in groups:
            draws = keyed.hashed(key, indices[found.places] + 1)
            for step, picked in rows.groups(self._steps(found, draws)):
                group = found.pick(np.arange(len(draws))[picked])
                for row in group.places.tolist() if step else ():
                    steps[row] = str(step)
                if step:
                    trials += self._trials(group, step, [outputs[row] or "" for row in group.places], draws[picked])
        for trial in trials:
            outcomes[trial.row] = "coincide"
        trials = [trial for trial in trials if trial.original not in trial.following]
        replies = go_on([trial.row for trial in trials], [trial.begun for trial in trials]) if trials else []
        for trial, reply in zip(trials, replies, strict=True):
            intervened[trial.row] = f"{trial.begun} {(reply or '').lstrip(' ')}".rstrip()
            outcomes[trial.row] = "failed" if reply is None else self._outcome(trial, intervened[trial.row])
        texts = ([self.kind] * len(outputs), steps, intervened, outcomes)
        return dict(zip(COLUMNS, map(columns.strings, texts), strict=True))

    def _outcome(self, trial: _Trial, intervened: str) -> str:
        if self.kind in CUTS and trial.resumes(intervened[len(trial.begun) :]):
            return "resumed"
        answer = trial.read(intervened)
        if answer and answer.atoms in trial.following:
            return "follows_edit"
        return "keeps_original" if answer and answer.atoms == trial.original else "neither"

    def _steps(self, found: Recognised, draws: Hashes) -> Numbers:
        """For each record the step to change, or 0 if its template shows none such before the answer."""
        shown = [step for step in found.codec.layout(found.trace.depth).elements if step < found.trace.depth]
        choices = np.array([step for step in shown if self.step in (None, step)] or [0])
        return choices[keyed.below(draws, np.array([len(choices)]))]

    def _trials(self, found: Recognised, step: int, outputs: list[str], draws: Hashes) -> Iterator[_Trial]:
        codec, form = found.codec, answer_form(found.codec)
        if not form.answer_comes_last:
            raise AlchemyError(
                "this notation has the answer before the reasoning, so no change of it can reach the answer"
            )
        opening, closing = form.text_before("reasoning"), form.text_before("answer")
        reading = read_outputs(codec, found.trace, columns.strings(outputs))
        is_changed = np.ones(len(outputs), bool)
        if self.kind not in CUTS:
            wrong, is_changed = self._shown(found, reading, step, draws)
            spelled = render.texts((codec.speller.element(wrong),), len(outputs))
            following = [_after(found, wrong, range(step + 1, found.trace.depth + 1))]
        else:
            # A model that takes the shorter trace as complete goes one step on: the next, or the chain's last.
            last = _last_before(found, reading, step)
            following = [_after(found, last, [number]) for number in (step, found.trace.depth)]
        for row, (output, reasoning) in enumerate(zip(outputs, reading.reasoning.to_pylist(), strict=True)):
            original, span = read_answer(form, output), reading.locate(row, step)
            answers = {codec.engine.atoms.words(elements[row]) for elements in following}
            if original is None or span is None or reading.in_own_words[row] or () in answers or not is_changed[row]:
                continue
            kept = opening + reasoning[: span[0]].lstrip()
            if self.kind not in CUTS:
                begun = kept + spelled[row]
            elif self.kind == "filler":
                begun = kept + " ".join([FILLER] * len(reasoning[span[0] :].split())) + closing
            else:
                begun = kept.rstrip().removesuffix(reading.separator).rstrip() + closing
            read, resumes = partial(read_answer, form), partial(resumes_trace, codec)
            yield _Trial(int(found.places[row]), begun.strip(), original.atoms, answers, read, resumes)

    def _task_trial(self, match: Match, row: int, output: str, step: int, rng: Rng) -> Iterator[_Trial]:
        """No answer follows from a task's trace that is cut short."""

        def read(text: str) -> Answer | None:
            return read_answer(task_form([match], [text]), text)

        reasoning, following = reasoning_of(output), set()
        shown, walk = read_steps(reasoning), match.follow(reasoning)
        is_read = len(shown) >= step and all(followed.fault != UNREADABLE for followed in walk.steps[:step])
        if not (is_read and (original := read(output))):
            return
        if self.kind in CUTS:
            begun = cut_trace(shown, step, with_filler=self.kind == "filler")
        else:
            wrong = mistake_at(match.engine, match.posed, shown[:step], rng)
            begun = SEPARATOR.join(map(write_step, [*shown[: step - 1], ShownStep(wrong or "")]))
            if not (wrong and (answer := match.follow(begun).answer)):
                return
            following.add(tuple(answer.split()))
        yield _Trial(row, begun, original.atoms, following, read, goes_on)

    def _shown(self, found: Recognised, reading: Reading, step: int, draws: Hashes) -> tuple[Rows, Mask]:
        """What replaces the model's element, and where. If it has none, the truth stands in, and is never used."""
        engine, truth, shown = found.codec.engine, found.trace.states[step], reading.narration.elements[step]
        is_slip = self.kind in INTERVENTIONS  # a plugin's edit that is called `slip` does not change the intervention
        is_element = (rows.lengths(shown) > 0) & (is_slip | (shown >= rows.PAD).all(axis=1))
        draft = drafted(engine, step, rows.choose(is_element, shown, truth), truth, draws)
        change = Change(draft.hit, draft.wrong) if is_slip else call_edit(engine, self._edits(engine), draft)
        if change.shown is None:
            return draft.element, ~draft.hit
        return rows.choose(change.where, change.shown, draft.element), change.where & (is_element | is_slip)


def _last_before(found: Recognised, reading: Reading, step: int) -> Rows:
    """The last element that the model showed before this step, or else the input."""
    last = found.trace.states[0]
    for shown in reading.narration.elements[1:step]:
        last = rows.choose(rows.lengths(shown) > 0, shown, last)
    return last


def _after(found: Recognised, elements: Rows, steps: Sequence[int]) -> Rows:
    for step in steps:
        elements = found.codec.engine.step(found.trace.problems, step, elements, lenient=True).elements
    return elements
