"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from alchemy_core.files import Source
from alchemy_core.lab.models.model import DivergedError, Model, Optimizer
from alchemy_core.lab.models.training_state import restore_state, save_state
from alchemy_core.lab.results.training_log import Check, TrainingLog, kept_check
from alchemy_core.lab.settings.schedule import Schedule
from alchemy_core.lab.store import BEFORE_COOLING
from alchemy_core.lab.training.batches import TokenizedRecords
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.lab.training.learner import Learner
from alchemy_core.lab.training.monitor import Monitor
from alchemy_core.lab.training.objective_batches import objective_batches
from alchemy_core.lab.training.prompt_check import PromptCheck
from alchemy_core.plugin import WeightedTokens
from alchemy_core.utils.parallel import Progress

_VALIDATED_RECORDS = 2048
_SAVING_SHARE = 0.02
"""The largest share of the time that goes into saving the state."""


class TrainingLoop:
    """Trains a model in place for one stage. It resumes from the state in the stage's folder, if there is one."""

    def __init__(self, model: Model, job: TrainingJob, monitor: Monitor) -> None:
        self._model = model
        self._job = job
        self._monitor = monitor
        self._stage = job.stage
        self._steps = job.data.steps

        optimizer = Optimizer(job.stage.optimizer, job.stage.weight_decay, job.stage.clip)
        self._trainer = model.trainer(optimizer, job.seed)
        self._trainer.is_on_policy = job.stage.learns_from == "rewards"

        resumed = restore_state(self._trainer, job.folder)
        if resumed:
            self._log = TrainingLog.from_json(resumed.notes)
        else:
            self._log = TrainingLog(history=[], curve=monitor.after_step(0))
        self._best_weights = resumed.best if resumed else None

        self._since_check: dict[str, list[float]] = defaultdict(list)
        self._next_save = 0.0

    def run(self, progress: Progress, make_initial_model: Callable[[], Model]) -> TrainingLog:
        """Take the steps that are left. An objective may ask for the model that the stage began with."""
        start = self._log.last_step
        progress(start, self._steps)

        self._monitor.remove_checkpoints_after(start)
        self._keep_state_before_cooling()

        remaining = range(0) if self._is_over() else range(start, self._steps)
        learner = Learner(self._model, self._job, remaining, make_initial_model)
        for step, batch in enumerate(objective_batches(learner, self._model, self._job), start):
            self._take_step(step, batch)
            progress(1, self._steps)

            done = step + 1
            if done % self._stage.check_every == 0 or done == self._schedule.end:
                self._check(done)
                self._check_if_learned(done)
                self._keep_state_before_cooling()
                if self._is_over():
                    break
                self._save_if_due()

        self._finish()
        return self._log

    @property
    def _schedule(self) -> Schedule:
        return Schedule(self._stage, self._steps, self._log.steps_to_learn)

    @cached_property
    def _prompt_check(self) -> PromptCheck:
        return PromptCheck(self._model, self._job)

    def _take_step(self, step: int, batch: WeightedTokens) -> None:
        rate = self._schedule.rate(step)
        loss = self._trainer.step(batch.tokens, batch.weights, rate, batch.temperature)
        _refuse_diverged(loss)

        self._since_check["loss"].append(float(loss))
        for name, value in batch.figures.items():
            self._since_check[name].append(float(value))
        self._log.curve.extend(self._monitor.after_step(step + 1))

    def _check(self, done: int) -> None:
        """Log the means since the check before, validate, and remember the weights if they are the best so far."""
        means = {name: sum(values) / len(values) for name, values in self._since_check.items()}
        self._since_check.clear()

        validation = self._job.data.validation
        if validation:
            means["validation_loss"] = self._mean_loss(validation, _VALIDATED_RECORDS)
        self._log.history.append(Check.from_json({"step": done, **means}))
        self._monitor.track(done, means)

        if validation and self._log.checks_since_best == 0:
            self._best_weights = self._model.weights()

    def _check_if_learned(self, done: int) -> None:
        """See whether the model meets `until`, if that is due. The cooling then begins."""
        until = self._stage.until
        if not (until and self._schedule.asks_prompts_at(done)):
            return

        check = self._prompt_check.measure_if_near(done, until)
        self._log.until_checks.append(check)
        self._monitor.track(done, {"until_share": check.share})
        if check.share >= until:
            self._log.steps_to_learn = done

    def _keep_state_before_cooling(self) -> None:
        """If the model is about to run out of steps, keep the state from which a run with more of them goes on."""
        is_due = 0 < self._log.last_step == self._schedule.last_shared_check
        if self._stage.until and self._log.steps_to_learn is None and is_due:
            save_state(self._trainer, self._job.folder / BEFORE_COOLING, self._log.to_json(), self._best_weights)

    def _is_over(self) -> bool:
        return self._log.last_step == self._schedule.end or self._is_out_of_patience()

    def _is_out_of_patience(self) -> bool:
        patience = self._stage.patience
        if not (patience and self._log.history):
            return False
        return self._log.checks_since_best >= patience

    def _save_if_due(self) -> None:
        if self._stage.until and not self._schedule.last_shared_check:
            return  # with no state from before the cooling, a longer run would take this one for it

        began = time.monotonic()
        if began >= self._next_save:
            save_state(self._trainer, self._job.folder, self._log.to_json(), self._best_weights)
            duration = time.monotonic() - began
            self._next_save = began + duration / _SAVING_SHARE

    def _finish(self) -> None:
        """End the curves at the last step, and leave the model with the weights to keep."""
        log = self._log
        if log.curve and log.curve[-1].step < log.last_step:
            log.curve.extend(self._monitor.measure_curves(log.last_step))

        if self._best_weights is not None:
            self._model.set_weights(self._best_weights)
        self._mean_loss(self._job.data.source, 1)  # no later step would show that the last one diverged

        if not log.history:  # no label was kept, so no step was taken
            log.history.append(Check(0, loss=0.0, figures={"kept": 0.0}))
        if self._stage.until:
            log.until_checks.append(self._prompt_check.measure(kept_check(log.history).step))

    def _mean_loss(self, source: Source, sample_size: int) -> float:
        """The mean loss on the labels of a sample of these records."""
        table = source.sampled(sample_size, "validation")
        records = TokenizedRecords(self._model, self._stage, table)

        total = 0.0
        count = 0
        for batch in records.batches(self._stage.batch_size):
            tokens, has_loss = records.with_loss_mask(batch)
            total -= float(self._model.log_probs(tokens)[has_loss].sum(dtype=np.float64))
            count += int(np.count_nonzero(has_loss))
        _refuse_diverged(total)
        return total / count


def _refuse_diverged(loss: float) -> None:
    if not math.isfinite(loss):
        raise DivergedError("the loss is not finite")
