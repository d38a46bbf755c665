"""The model and its records, as an objective sees them."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alchemy_core.errors import DataError
from alchemy_core.files import TEXT_FIELDS, FileRecords, Records, replacing
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.planning.record_counts import keep_task_records
from alchemy_core.lab.training.batches import BLOCK_RECORDS, RecordStream, TokenizedRecords, interleave
from alchemy_core.lab.training.examples import Attempts, Examples
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Rows

LABELS = "labels.jsonl"
"""A file in the stage's folder. Each row has an `input`, the `output` that was kept, and whether it is `right`."""


@dataclass(frozen=True)
class KeptLabels:
    """The labels that a model wrote. Of `asked` prompts, `count` got one, and `right` of those are right."""

    path: Path
    asked: int
    count: int
    right: int


class Learner:
    """The model in training, as an objective gets it.

    steps: the numbers of the steps that are left, from 0. After an interruption they begin later.
    total_steps, seed: those of the stage. With `until`, no step may depend on how many there are, so the first fails.
    batches(labels=None): the `Examples` of each step that is left, from the split or from these labels.
    label(choose, samples, temperature): let the model, as the stage finds it, attempt as many of the split's prompts as
        the stage can use. `choose(attempts)` flags the outputs to keep. Returns their `asked`, `count` and `right`.
    log_probs(tokens, temperature=1, initial=False): the log-probability of each token, given those before it; with
        `initial`, under the model that the stage began with.
    """

    def __init__(self, model: Model, job: TrainingJob, steps: range, make_initial_model: Callable[[], Model]) -> None:
        self.steps = steps
        self.seed = job.seed
        self._model = model
        self._job = job
        self._initial_model = cache(make_initial_model)
        self._may_label = job.stage.learns_from == "labels"

        if job.data.visit:
            self._order_key = keyed.key(job.seed, "order", job.data.visit)
        else:
            self._order_key = keyed.key(job.seed, "order")

    @property
    def total_steps(self) -> int:
        if self._job.stage.until:
            raise ValueError("total_steps is not known with `until`; give this stage `until: null`")
        return self._job.data.steps

    def batches(self, labels: KeptLabels | None = None) -> Iterator[Examples]:
        self._may_label = False
        if labels and not labels.count:
            return

        stage = self._job.stage
        source = self._job.data.source
        keep_task_records(source)  # a worker has a source of its own
        records = FileRecords([labels.path]) if labels else source.records
        stream = RecordStream(records, self._order_key, stage.unrehearsed_share)
        rehearsed = self._rehearsed_streams()
        is_the_split = not (labels or rehearsed)

        batch_size = stage.batch_size if rehearsed else min(stage.batch_size, records.size)
        steps_in_block = max(1, BLOCK_RECORDS // batch_size)
        for first_step in self.steps[::steps_in_block]:
            end_step = min(first_step + steps_in_block, self.steps.stop)
            first_draw = first_step * batch_size
            draws = np.arange(first_draw, end_step * batch_size)
            if rehearsed:
                table = interleave([*rehearsed, stream], draws)
            elif labels:
                table = records.table(stream.indices(draws), TEXT_FIELDS)
            else:
                table = source.labelled(stream.indices(draws))

            block = TokenizedRecords(self._model, stage, table)
            for batch in block.batches(batch_size):
                yield Examples(self._job, block, batch, first_draw + batch.start, is_the_split)

    def label(self, choose: Callable[[Attempts], ArrayLike], samples: int = 1, temperature: float = 0.0) -> KeptLabels:
        if not self._may_label:
            raise ValueError('an objective labels once, before its batches, and only with learns_from="labels"')
        self._may_label = False

        stage = self._job.stage
        usable = math.ceil(self.total_steps * stage.batch_size * stage.unrehearsed_share)
        asked = min(usable, self._job.data.source.records.size)

        # A resumed stage has a later model, so it reads the labels that were written at its first start.
        path = self._job.folder / LABELS
        if self.steps.start == 0 and processes().is_main:
            with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
                for row in self._label_rows(asked, choose, samples, temperature):
                    file.write(json.dumps(row) + "\n")
        processes().wait()

        with path.open("rb") as lines:
            is_right = [json.loads(line)["right"] for line in lines]
        return KeptLabels(path, asked, count=len(is_right), right=sum(is_right))

    def log_probs(self, tokens: Rows, temperature: float = 1.0, *, initial: bool = False) -> NDArray[np.float32]:
        model = self._initial_model() if initial else self._model
        return model.log_probs(tokens, temperature)

    def _rehearsed_streams(self) -> list[RecordStream]:
        """The labels and the records of earlier stages. The stages of each kind have equal parts of its share."""
        rehearse = self._job.stage.rehearse
        if rehearse is None:
            return []

        kinds: list[tuple[list[Records], float]] = [
            (self._earlier_labels(), rehearse.labels),
            ([source.records for source in self._job.data.rehearsed], rehearse.records),
        ]
        streams: list[RecordStream] = []
        for stages, share in kinds:
            for records in stages:
                key = keyed.key(self.seed, "rehearsal", self._job.data.index, len(streams))
                streams.append(RecordStream(records, key, share / len(stages)))
        return streams

    def _earlier_labels(self) -> list[Records]:
        """The labels of each earlier stage that is rehearsed, if it kept any."""
        labels: list[Records] = []
        for folder in self._job.label_folders:
            path = folder / LABELS
            if not path.is_file():
                raise DataError(f"{path} is missing, and is to be rehearsed; remove its folder to train it again")
            if path.stat().st_size:
                labels.append(FileRecords([path]))
        return labels

    def _label_rows(
        self, asked: int, choose: Callable[[Attempts], ArrayLike], samples: int, temperature: float
    ) -> Iterator[dict[str, str | bool]]:
        """Let the model attempt so many prompts, and yield a row of `labels.jsonl` for each output that is chosen."""
        source = self._job.data.source
        prompts_in_block = max(1, BLOCK_RECORDS // max(1, samples))
        for first_draw in range(0, asked, prompts_in_block):
            draws = np.arange(first_draw, min(first_draw + prompts_in_block, asked))
            indices = keyed.permuted(draws, source.records.size, self._order_key)
            block = TokenizedRecords(self._model, self._job.stage, source.labelled(indices))
            examples = Examples(self._job, block, slice(0, len(draws)), first_draw, _is_the_split=True)

            attempts = examples.attempts(samples, temperature)
            is_right = attempts.rewards("answer") == 1
            is_chosen = attempts.one_for_each(choose(attempts), "chosen outputs")
            prompts = examples.prompts
            for row, sample in np.argwhere(is_chosen).tolist():
                output = attempts.texts[row][sample]
                yield {"input": prompts[row], "output": output, "right": bool(is_right[row, sample])}
