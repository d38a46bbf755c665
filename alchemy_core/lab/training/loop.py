"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from alchemy_core.files import TEXTS, Records, sample
from alchemy_core.lab.models.model import DivergedError, Model, Optimizer
from alchemy_core.lab.models.training_state import restore_state, save_state
from alchemy_core.lab.results.outcomes import Check, CurvePoint
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.training.batches import Encoded
from alchemy_core.lab.training.learner import batches_of
from alchemy_core.lab.training.monitor import Watcher
from alchemy_core.utils.parallel import Progress

_VALIDATED = 2048
_SAVING_SHARE = 0.02
"""The most of the time that goes into saving the state."""


@dataclass(frozen=True)
class Log:
    """What a stage has recorded so far. It is saved with the state, and ends up in `run.json`."""

    history: list[Check]
    curve: list[CurvePoint]

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Log":
        history = [Check.of(check) for check in stored.get("history", ())]
        return cls(history, [CurvePoint(**point) for point in stored.get("curve", ())])

    def stored(self) -> dict[str, Any]:
        return {"history": [check.stored() for check in self.history], "curve": list(map(asdict, self.curve))}


def fit(model: Model, job: StageJob, watcher: Watcher, progress: Progress, initial: Callable[[], Model]) -> Log:
    """Train the model in place, from the state in the stage's folder if there is one. `initial` makes it anew."""
    lesson = job.lesson
    stage = job.stage
    steps = job.lesson.steps
    trainer = model.trainer(Optimizer(stage.optimizer, stage.weight_decay, stage.clip), job.seed)

    resumed = restore_state(trainer, job.folder)
    log = Log.of(resumed.notes) if resumed else Log([], watcher.after(0))
    best = resumed.best if resumed else None
    start = log.history[-1].step if log.history else 0
    progress(start, steps)

    logged: dict[str, list[float]] = defaultdict(list)
    next_save = 0.0
    remaining = range(0) if _out_of_patience(log.history, stage) else range(start, steps)
    for step, batch in enumerate(batches_of(model, job, remaining, initial), start):
        loss = trainer.step(batch.tokens, batch.weights, learning_rate(stage, step, steps), batch.temperature)
        done = step + 1
        _refuse_diverged(loss)
        for name, value in {"loss": loss, **batch.figures}.items():
            logged[name].append(float(value))
        log.curve.extend(watcher.after(done))
        progress(1, steps)
        if done % stage.check_every and done < steps:
            continue

        means = {name: sum(values) / len(values) for name, values in logged.items()}
        logged.clear()
        if lesson.validation:
            means["validation_loss"] = _loss_on(model, lesson.validation.records, stage, _VALIDATED)
        log.history.append(Check.of({"step": done, **means}))
        watcher.track(done, means)
        if lesson.validation and _checks_since_best(log.history) == 0:
            best = model.weights()
        if _out_of_patience(log.history, stage):
            break
        if done < steps and (began := time.monotonic()) >= next_save:
            save_state(trainer, job.folder, log.stored(), best)
            next_save = began + (time.monotonic() - began) / _SAVING_SHARE

    if log.history and log.curve and log.curve[-1].step < log.history[-1].step:
        log.curve.extend(watcher.measure(log.history[-1].step))
    if best is not None:
        model.set_weights(best)
    _loss_on(model, lesson.source.records, stage, 1)  # no later step would show that the last one diverged
    if not log.history:  # no label was kept
        log.history.append(Check(0, loss=0.0, figures={"kept": 0.0}))
    return log


def learning_rate(stage: Stage, step: int, steps: int) -> float:
    """It rises to its peak over the steps of warm-up, and then follows the schedule. `step` counts from 0."""
    warmup = math.ceil(stage.warmup * steps)
    if step < warmup:
        return stage.lr * (step + 1) / warmup
    done = (step - warmup) / (steps - warmup)
    shares = {"cosine": (1 + math.cos(math.pi * done)) / 2, "linear": 1 - done, "constant": 1}
    return stage.lr * shares[stage.schedule]


def _loss_on(model: Model, records: Records, stage: Stage, most: int) -> float:
    """The mean loss on the labels of a sample of these records."""
    total = count = 0.0
    encoded = Encoded(model, stage, records.table(sample(records, most, "validation"), TEXTS))
    for tokens, counted in map(encoded.labelled, encoded.cut(stage.batch_size)):
        total -= float(model.log_probs(tokens)[counted].sum(dtype=np.float64))
        count += np.count_nonzero(counted)
    _refuse_diverged(total)
    return total / count


def _refuse_diverged(loss: float) -> None:
    if not math.isfinite(loss):
        raise DivergedError("the loss is not finite")


def _checks_since_best(history: Sequence[Check]) -> int:
    losses = [check.validation_loss for check in history if check.validation_loss is not None]
    return len(losses) - 1 - losses.index(min(losses))


def _out_of_patience(history: Sequence[Check], stage: Stage) -> bool:
    return bool(history and stage.patience and _checks_since_best(history) >= stage.patience)
