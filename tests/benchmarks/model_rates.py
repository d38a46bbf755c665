"""Records/s of training and greedy prediction on one core: by the tuned path, and by stock `transformers`.

python model_rates.py WIDTH TOKENS

Both get the same model and tokens, and take turns. As in the default task, the first 7 of 17 tokens are the prompt.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import torch
import transformers

from alchemy_core.lab.models.backends import new_model
from alchemy_core.lab.models.builtin_tokenizers import symbol_tokenizer
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_models.tuned import kernels, lanes
from alchemy_models.tuned.weights import Affine
from measure import in_turns

BATCH, PREDICTED, VOCABULARY = 32, 512, 34
WIDTH, TOKENS = map(int, sys.argv[1:])
PROMPT = TOKENS * 7 // 17


def training(model, stock, tokens):
    weights = np.zeros(tokens.shape)
    weights[:, PROMPT:] = 1 / weights[:, PROMPT:].size
    trainer = model.trainer(Optimizer())
    ids, labels = torch.tensor(tokens[:, :-1]), torch.tensor(np.where(weights, tokens, -100)[:, 1:])
    optimizer = torch.optim.AdamW(stock.train().parameters(), 1e-3, fused=True)

    def stock_step():
        logits = stock(input_ids=ids, use_cache=False).logits
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten()).backward()
        torch.nn.utils.clip_grad_norm_(stock.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    return in_turns(lambda: trainer.step(tokens, weights, 1e-3), stock_step, turns=9)


def prediction(model, stock, prompts):
    ids, count = torch.tensor(prompts), TOKENS - PROMPT
    assert continue_tokens(model, prompts, count).cut_off.all(), "both must write every token"

    @torch.inference_mode()
    def stock_generate():
        stock.eval().generate(input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=count)

    return in_turns(lambda: continue_tokens(model, prompts, count), stock_generate, turns=3)


def step_operations(layers):
    """Of a step's matrix products, without attention, and without the positions that the last layer leaves out."""
    with_loss = TOKENS + 1 - PROMPT
    everywhere, where_needed = (12 * (layers - 1) + 3) * WIDTH**2, 9 * WIDTH**2 + WIDTH * VOCABULARY
    return 6 * BATCH * (TOKENS * everywhere + with_loss * where_needed)


def product_limit():
    """Operations a second of the quickest matrix product here: NumPy's, PyTorch's, or ours within the cache."""
    square = np.ones((512, 512), np.float32)
    tensor, x, out = torch.tensor(square), lanes.table(24, 96), lanes.table(24, 96)
    layer = Affine(np.ones((96, 96), np.float32), np.ones(96, np.float32), lanes.table(0, 0))
    works = (lambda: square @ square, lambda: tensor @ tensor, lambda: kernels.linear(out, x, layer, out))
    counts = (2 * 512**3, 2 * 512**3, 2 * 24 * lanes.LANES * 96**2)
    return max(count / taken for count, taken in zip(counts, in_turns(*works, turns=3), strict=True))


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    settings = ModelSettings.read({"width": WIDTH, "backend": "tuned"})
    model = new_model(settings, symbol_tokenizer(map(str, range(VOCABULARY - 2))), 0)
    tokens = np.random.default_rng(0).integers(2, VOCABULARY, (PREDICTED, TOKENS + 1))
    # A model that has never seen the end token writes up to its limit.
    trainer = model.trainer(Optimizer())
    for _ in range(20):
        trainer.step(tokens[:BATCH], np.ones((BATCH, TOKENS + 1)), 3e-3)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        stock = transformers.AutoModelForCausalLM.from_pretrained(folder)
        predicting = prediction(model, stock, tokens[:, :PROMPT])
        stepping = training(model, stock, tokens[:BATCH])
    share = step_operations(settings.layers) / stepping[0] / product_limit()
    print(json.dumps([*(BATCH / taken for taken in stepping), *(PREDICTED / taken for taken in predicting), share]))
