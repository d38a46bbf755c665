"""Learning the outputs that records have."""

from collections.abc import Iterator

import numpy as np

from alchemy_core.files.records import Records
from alchemy_core.lab.batches import Batch, labelled
from alchemy_core.lab.objectives.setting import Setting


def supervised(setting: Setting, steps: range) -> Iterator[Batch]:
    return imitating(setting, setting.lesson.source.records, steps)


def imitating(setting: Setting, records: Records, steps: range) -> Iterator[Batch]:
    """The loss is the mean over the tokens that count."""
    order, training = setting.order(records), setting.lesson.training
    for block in order.blocks(steps):
        for tokens, counted in labelled(setting.model, records, order.indices(block), training, order.batch_size):
            yield Batch(tokens, counted.astype(np.float32) / max(1, int(counted.sum())))
