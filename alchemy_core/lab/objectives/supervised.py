"""Learning the outputs that records have."""

from collections.abc import Iterator

import numpy as np

from alchemy_core import models
from alchemy_core.files.records import Records
from alchemy_core.lab.batches import Order, WeightedTokens, labelled
from alchemy_core.lab.store import StageJob


def supervised(model: models.Model, job: StageJob, steps: range) -> Iterator[WeightedTokens]:
    return imitating(model, job, job.lesson.source.records, steps)


def imitating(model: models.Model, job: StageJob, records: Records, steps: range) -> Iterator[WeightedTokens]:
    """The loss is the mean over the tokens that count."""
    order = Order.of(records, job)
    for block in order.blocks(steps):
        for tokens, counted in labelled(model, records, order.indices(block), job.stage, order.batch_size):
            yield WeightedTokens(tokens, counted.astype(np.float32) / max(1, int(counted.sum())))
