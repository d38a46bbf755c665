"""Self-labelling: the model, as the stage finds it, writes outputs for the split's inputs, and then learns them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from alchemy_core import models
from alchemy_core.arrays import columns, keyed
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.files.atomic import replacing
from alchemy_core.files.records import FileRecords
from alchemy_core.judging.reward import rewards
from alchemy_core.lab.batches import FETCHED, Order, WeightedTokens, encoded, sampled
from alchemy_core.lab.objectives.supervised import imitating
from alchemy_core.lab.store import StageJob

LABELS = "labels.jsonl"
"""In the stage's folder: `input`, the `output` that was kept for it, and whether its answer is `right`."""


def self_label(model: models.Model, job: StageJob, steps: range) -> Iterator[WeightedTokens]:
    """Yields nothing where no output was kept."""
    lesson, path = job.lesson, job.folder / LABELS
    order = Order.of(lesson.source.records, job)
    asked = min(order.size, lesson.steps * order.batch_size)
    processes = models.processes()
    if steps.start == 0 and processes.is_main:  # a resumed stage has a later model, and reads the labels of the first
        indices = keyed.permuted(np.arange(asked), order.size, order.key)
        with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row) + "\n" for row in _labels(model, job, indices))
    processes.wait()
    with path.open("rb") as lines:
        tally = Counter(json.loads(line)["right"] for line in lines)
    if tally:
        figures = {"kept": tally.total() / asked, "reward": tally[True] / tally.total()}
        yield from (replace(batch, figures=figures) for batch in imitating(model, job, FileRecords([path]), steps))


def _labels(model: models.Model, job: StageJob, indices: Numbers) -> Iterator[dict[str, str | bool]]:
    source, stage = job.lesson.source, job.stage
    samples = stage.samples or 1
    stride = max(1, FETCHED // samples)
    for first in range(0, len(indices), stride):
        block = indices[first : first + stride]
        _, outputs = sampled(model, job, *encoded(model, source.records, block), first)
        asked = columns.take(source.labelled(block), np.arange(len(block)).repeat(samples))
        texts = outputs.texts(model.tokenizer)
        right = rewards(source.rulebook, asked, texts, "answer") == 1
        usable = ~outputs.cut_off & np.array([bool(text) for text in texts])
        if stage.keep == "right":
            usable &= right
        elif stage.keep == "vote":
            usable &= in_majority(texts, samples)
        inputs = asked["input"].to_pylist()
        for row in _first_of_each(usable, samples):
            yield {"input": inputs[row], "output": texts[row], "right": bool(right[row])}


def in_majority(votes: Sequence[str], samples: int) -> Mask:
    """Which votes are shared by more than half of their group of `samples`."""
    groups = (votes[start : start + samples] for start in range(0, len(votes), samples))
    counted = ((group, Counter(group)) for group in groups)
    return np.array([2 * counts[vote] > samples for group, counts in counted for vote in group])


def _first_of_each(usable: Mask, samples: int) -> Numbers:
    """The first usable row of each group that has one."""
    groups = usable.reshape(-1, samples)
    first: Numbers = np.arange(len(groups)) * samples + groups.argmax(axis=1)
    return first[groups.any(axis=1)]
