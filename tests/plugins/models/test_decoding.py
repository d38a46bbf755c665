from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.decoding import Sampling, continue_tokens
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import to_lists

DRAWS = keyed.hashed(0, np.arange(20_000))


def shares(sampling, logits):
    picked = sampling.pick(np.tile(np.float32(logits), (len(DRAWS), 1)), DRAWS)
    return np.bincount(picked, minlength=len(logits)) / len(DRAWS)


@pytest.mark.parametrize(
    ("sampling", "odds"),
    [
        (Sampling(1), [1, 4, 2, 3]),
        (Sampling(0.5), [1, 16, 4, 9]),
        (Sampling(1e-320), [0, 1, 0, 0]),
        (Sampling(1, top_k=2), [0, 4, 0, 3]),
        (Sampling(1, top_k=9), [1, 4, 2, 3]),
        (Sampling(1, top_p=0.75), [0, 4, 2, 3]),
        (Sampling(1, top_p=0.01), [0, 1, 0, 0]),
        (Sampling(1, top_k=3, top_p=0.75), [0, 4, 0, 3]),
    ],
)
def test_tokens_are_drawn_with_their_odds(sampling, odds):
    found = shares(sampling, np.log([1, 4, 2, 3]))
    assert found == pytest.approx(np.divide(odds, sum(odds)), abs=0.01)
    assert ((found > 0) == (np.array(odds) > 0)).all()


@given(st.integers(0, 2**32), st.integers(1, 8), st.floats(0.05, 0.99))
def test_the_filters_keep_what_those_of_transformers_keep(seed, top_k, top_p):
    logits = np.random.default_rng(seed).uniform(-1, 1, 8).astype(np.float32)
    scores = transformers.TopKLogitsWarper(top_k)(None, torch.tensor(logits)[None])
    kept = transformers.TopPLogitsWarper(top_p)(None, scores)[0].isfinite().tolist()
    evenly = np.arange(200, dtype=np.uint64) * np.uint64(2**64 // 200)
    picked = Sampling(1, top_k, top_p).pick(np.tile(logits, (200, 1)), evenly)
    assert set(picked) == set(np.flatnonzero(kept))


def test_greedy_tokens_are_those_of_stock_generate(make, backend, batch):
    model = make(backend=backend, init=1.0)
    model.save(Path("m"))
    stock = transformers.AutoModelForCausalLM.from_pretrained("m")
    wanted = [
        stock.generate(torch.tensor([row]), max_new_tokens=6)[0, len(row) :].tolist() for row in to_lists(batch[0])
    ]
    assert to_lists(continue_tokens(model, batch[0], 6).tokens) == wanted


def test_a_sample_depends_neither_on_its_neighbours_nor_on_the_path(make, batch):
    prefixes, streams = batch[0].repeat(50, axis=0), DRAWS[: 50 * len(batch[0])]
    together = to_lists(continue_tokens(make(backend="tuned"), prefixes, 9, Sampling(2), streams).tokens)
    assert len(set(map(tuple, together))) > 500
    for backend in ("tuned", "pytorch"):
        apart = continue_tokens(make(backend=backend), prefixes[::-97], 9, Sampling(2), streams[::-97])
        assert to_lists(apart.tokens) == together[::-97]


def test_a_row_ends_at_a_stop_or_is_cut_off_at_its_limit_or_the_context(make, backend, batch):
    prefixes, limits = batch[0].repeat(4, axis=0), np.tile([0, 1, 4, 99], 19)
    new = continue_tokens(make(backend=backend, context=12), prefixes, limits, Sampling(5), DRAWS[:76], stops=[5])
    for prefix, row, limit, cut_off in zip(to_lists(prefixes), to_lists(new.tokens), limits, new.cut_off, strict=True):
        assert not {0, 5} & set(row[:-1])
        assert cut_off == (not {0, 5} & set(row))
        room = min(limit, 12 - len(prefix))
        assert len(row) == room if cut_off else len(row) <= room
    assert 0 < new.cut_off.sum() < 76


def test_an_empty_prefix_is_continued_like_an_end_token(make, backend):
    model = make(backend=backend)
    empty, ended = (continue_tokens(model, np.array(row, int), 5, Sampling(3), DRAWS[:1]) for row in ([[]], [[0]]))
    assert empty.tokens.tolist() == ended.tokens.tolist()


def test_no_prefixes_give_no_rows(make, backend):
    assert continue_tokens(make(backend=backend), np.empty((0, 0), int), 5).tokens.shape == (0, 0)


def test_a_models_own_penalties_are_left_out_and_kept(make, batch):
    model = make(backend="pytorch")
    plain = continue_tokens(model, batch[0], 6).tokens
    model.save(Path("m"))
    Path("m/generation_config.json").write_text('{"repetition_penalty": 9.0, "eos_token_id": 0}')
    penalised = load_model("m", backend="pytorch")
    assert (continue_tokens(penalised, batch[0], 6).tokens == plain).all()
    penalised.save(Path("again"))
    assert "repetition_penalty" in Path("again/generation_config.json").read_text()
