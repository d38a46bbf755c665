"""The model and its records as an objective sees them, and what is asked of the batches that it yields."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alchemy_core.errors import AlchemyError, DataError, PluginError
from alchemy_core.files import TEXTS, FileRecords, Records, replacing
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.training.batches import FETCHED, Encoded, Supply, mixed
from alchemy_core.lab.training.examples import Attempts, Examples
from alchemy_core.plugin import WeightedTokens, definition_line, describe_failure, source_file
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.wording import plural

LABELS = "labels.jsonl"
"""In the stage's folder: `input`, the `output` that was kept for it, and whether its answer is `right`."""
_LOGGED_ANYWAY = ("step", "loss", "validation_loss")


@dataclass(frozen=True)
class KeptLabels:
    """Of the outputs for `asked` prompts, `count` were kept, and `right` of those have the right answer."""

    path: Path
    asked: int
    count: int
    right: int


class Learner:
    """The model in training, as an objective gets it.

    steps: the numbers of the steps that are left, from 0. After an interruption they begin later.
    total_steps, seed: those of the stage.
    batches(labels=None): the `Examples` of each step that is left, from the split or from these labels.
    label(choose, samples, temperature): let the model, as the stage finds it, attempt as many of the split's prompts as
        the stage can use. `choose(attempts)` flags the outputs to keep. Returns their `asked`, `count` and `right`.
    log_probs(tokens, temperature=1, initial=False): the log-probability of each token, given those before it; with
        `initial`, under the model that the stage began with.
    """

    def __init__(self, model: Model, job: StageJob, steps: range, initial: Callable[[], Model]) -> None:
        self.steps = steps
        self.total_steps = job.lesson.steps
        self.seed = job.seed
        self._model = model
        self._job = job
        self._initial = cache(initial)
        visit = job.lesson.visit
        self._key = keyed.key(job.seed, "order", visit) if visit else keyed.key(job.seed, "order")
        self._may_label = job.stage.learns_from == "labels"

    def batches(self, labels: KeptLabels | None = None) -> Iterator[Examples]:
        job = self._job
        source = self._job.lesson.source
        stage = self._job.stage
        self._may_label = False
        if labels and not labels.count:
            return
        own = Supply(FileRecords([labels.path]) if labels else source.records, self._key, stage.own_share)
        rehearsed = self._rehearsed()
        size = stage.batch_size if rehearsed else min(stage.batch_size, own.records.size)
        stride = max(1, FETCHED // size)
        for start in self.steps[::stride]:
            drawn = np.arange(start * size, min(start + stride, self.steps.stop) * size)
            if rehearsed:
                table = mixed([*rehearsed, own], drawn)
            else:
                table = own.records.table(own.indices(drawn), TEXTS) if labels else source.labelled(own.indices(drawn))
            block = Encoded(self._model, stage, table)
            for batch in block.cut(size):
                yield Examples(job, block, batch, start * size + batch.start, not (labels or rehearsed))

    def _rehearsed(self) -> list[Supply]:
        """The stages of one kind have equal parts of its share."""
        job = self._job
        rehearse = self._job.stage.rehearse
        if rehearse is None:
            return []
        paths = [folder / LABELS for folder in job.labelled_in]
        if lost := [path for path in paths if not path.is_file()]:
            raise DataError(f"{lost[0]} is missing, and is to be rehearsed; remove its folder to train it again")
        labels = [FileRecords([path]) for path in paths if path.stat().st_size]
        parts: list[tuple[Records, float]] = [(records, rehearse.labels / len(labels)) for records in labels]
        parts += [(source.records, rehearse.records / len(job.lesson.rehearsed)) for source in job.lesson.rehearsed]
        return [
            Supply(records, keyed.key(self.seed, "rehearsal", job.lesson.number, place), share)
            for place, (records, share) in enumerate(parts)
        ]

    def label(self, choose: Callable[[Attempts], ArrayLike], samples: int = 1, temperature: float = 0.0) -> KeptLabels:
        if not self._may_label:
            raise ValueError('an objective labels once, before its batches, and only with learns_from="labels"')
        self._may_label = False
        job = self._job
        stage = self._job.stage
        everyone = processes()
        path = job.folder / LABELS
        size = job.lesson.source.records.size
        asked = min(size, math.ceil(self.total_steps * stage.batch_size * stage.own_share))
        if (
            self.steps.start == 0 and everyone.is_main
        ):  # a resumed stage has a later model, and reads the first's labels
            with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(row) + "\n" for row in self._labels(asked, choose, samples, temperature))
        everyone.wait()
        with path.open("rb") as lines:
            tally = Counter(json.loads(line)["right"] for line in lines)
        return KeptLabels(path, asked, tally.total(), tally[True])

    def _labels(
        self, asked: int, choose: Callable[[Attempts], ArrayLike], samples: int, temperature: float
    ) -> Iterator[dict[str, str | bool]]:
        job = self._job
        source = self._job.lesson.source
        stride = max(1, FETCHED // max(1, samples))
        for first in range(0, asked, stride):
            indices = keyed.permuted(np.arange(first, min(first + stride, asked)), source.records.size, self._key)
            block = Encoded(self._model, job.stage, source.labelled(indices))
            examples = Examples(job, block, slice(0, len(indices)), first, True)
            attempts = examples.attempts(samples, temperature)
            prompts = examples.prompts
            right = attempts.rewards("answer") == 1
            for row, sample in np.argwhere(attempts.one_for_each(choose(attempts), "chosen outputs")).tolist():
                yield {"input": prompts[row], "output": attempts.texts[row][sample], "right": bool(right[row, sample])}

    def log_probs(self, tokens: Rows, temperature: float = 1.0, *, initial: bool = False) -> NDArray[np.float32]:
        return (self._initial() if initial else self._model).log_probs(tokens, temperature)


def batches_of(model: Model, job: StageJob, steps: range, initial: Callable[[], Model]) -> Iterator[WeightedTokens]:
    """The objective's batch for each of these steps, or none at all where it kept no label."""
    objective = job.run.registry.objectives[job.stage.objective]
    count = 0
    keys = objective.parameters.convert(job.stage.keys)
    try:
        for _, batch in zip(steps, objective(Learner(model, job, steps, initial), **keys), strict=False):
            if problem := _fault_of(batch, model):
                raise PluginError(f"the objective {objective.name} yielded {problem}{definition_line(objective)}")
            count += 1
            yield batch
    except (AlchemyError, OSError):
        raise
    except Exception as error:
        failure = describe_failure(error, source_file(objective))
        raise PluginError(f"the objective {objective.name} raised {failure}") from error
    if count < len(steps) and (count or steps.start or objective.learns_from != "labels"):
        problem = f"ended after {plural(count, 'step')} of {len(steps):,}; yield a batch for each of learner.batches()"
        raise PluginError(f"the objective {objective.name} {problem}{definition_line(objective)}")


def _fault_of(batch: object, model: Model) -> str | None:
    if not isinstance(batch, WeightedTokens):
        return f"a {type(batch).__name__}, and not WeightedTokens"
    tokens = batch.tokens
    weights = batch.weights
    if not (isinstance(tokens, np.ndarray) and isinstance(weights, np.ndarray) and tokens.dtype == np.int64):
        return "tokens that are no NumPy array of int64, or weights that are no NumPy array"
    if tokens.ndim != 2 or not tokens.size or weights.shape != tokens.shape:
        return f"tokens of the shape {tokens.shape} and weights of {weights.shape}; both must be (rows, tokens)"
    if tokens.shape[1] > model.context:
        return f"rows of {tokens.shape[1]:,} tokens, but the model's context is {model.context:,}"
    is_padding = tokens == PAD
    if tokens.min() < PAD or tokens.max() >= model.tokenizer.size or (is_padding[:, :-1] > is_padding[:, 1:]).any():
        return f"tokens outside 0 to {model.tokenizer.size - 1:,}; -1 may only pad the end of a row"
    if not (np.isfinite(weights).all() and 0 < batch.temperature < math.inf):
        return "weights that are not finite, or a temperature that is not above 0"
    for name, value in batch.figures.items():
        if name in _LOGGED_ANYWAY or not name.isidentifier():
            return f"a figure named {name!r}; use letters, digits and _, and none of {', '.join(_LOGGED_ANYWAY)}"
        if not (isinstance(value, int | float | np.number) and math.isfinite(value)):
            return f"the figure {name} as {value!r:.60}, and not as a finite number"
    return None
