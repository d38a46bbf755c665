"""Records/s of the tuned path's steps: on one thread, on two, and on one with rotary positions, a convolution or Muon.

python step_rates.py BATCH

They take turns.
"""

import json
import sys

import numpy as np

from alchemy_core.lab.models.backends import new_model
from alchemy_core.lab.models.builtin_tokenizers import symbol_tokenizer
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.threads import lend_threads
from alchemy_core.lab.settings.model_settings import ModelSettings
from measure import in_turns

BATCH, VOCABULARY, TOKENS, PROMPT = int(sys.argv[1]), 34, 17, 7


def stepping(threads=1, optimizer="adamw", **model):
    settings = ModelSettings.read(model | {"backend": "tuned"})
    trainer = new_model(settings, symbol_tokenizer(map(str, range(VOCABULARY - 2))), 0).trainer(Optimizer(optimizer))
    tokens = np.random.default_rng(0).integers(2, VOCABULARY, (BATCH, TOKENS + 1))
    weights = np.zeros(tokens.shape)
    weights[:, PROMPT:] = 1 / weights[:, PROMPT:].size

    def step():
        lend_threads(threads)
        trainer.step(tokens, weights, 1e-3)

    return step


if __name__ == "__main__":
    variants = [{}, {"threads": 2}, {"positions": "rotary"}, {"conv": 4}, {"optimizer": "muon"}]
    taken = in_turns(*(stepping(**variant) for variant in variants), turns=15)
    print(json.dumps([BATCH / each for each in taken]))
