"""What an objective works with, and how the two that learn from the model's own outputs draw them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from alchemy_core import models
from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import PAD, Numbers, Rows
from alchemy_core.files.records import Records
from alchemy_core.lab.batches import Order
from alchemy_core.lab.runs import Lesson


@dataclass(frozen=True)
class Setting:
    """A model at one stage of its run, and the folder in which that stage is kept."""

    model: models.Model
    lesson: Lesson
    seed: int
    folder: Path

    def order(self, records: Records) -> Order:
        return Order.of(records, self.lesson.training, self.seed, self.lesson.visit)

    def draw(self, tokens: Rows, prompt_lengths: Numbers, first: int) -> tuple[Rows, models.Continuations]:
        """The prompts of these records, each `samples` times in a row, and what the model writes after them.

        `first` is how many prompts the stage has drawn before, so that no two outputs share their randomness.
        """
        training = self.lesson.training
        samples = training.samples or 1
        width = prompt_lengths.max()
        prompts = np.where(np.arange(width) < prompt_lengths[:, None], tokens[:, :width], PAD).repeat(samples, axis=0)
        label_lengths = rows.lengths(tokens) - prompt_lengths - 1
        limits = (2 * label_lengths + 16).repeat(samples)
        key = keyed.key(self.seed, "samples", self.lesson.visit)
        streams = keyed.hashed(key, first * samples + np.arange(len(prompts)))
        sampling = models.Sampling(training.temperature or 0.0)
        return prompts, models.continue_tokens(self.model, prompts, limits, sampling, streams)
