"""The tuned path is held to stock `transformers` and PyTorch's own optimisers, on the checkpoint that it writes.

The convolution, loops, abacus positions and Muon, which those lack, are held to our own PyTorch model.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from alchemy_core import SpecError
from alchemy_core.lab.models.backends import as_pytorch, load_model
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.threads import lend_threads, use_threads
from helpers import ROOT


@st.composite
def cases(draw):
    heads = draw(st.integers(1, 3))
    positions = draw(st.sampled_from(["learned", "rotary"]))
    size = draw(st.integers(3, 11) if positions == "learned" else st.sampled_from([4, 6, 8, 10]))
    sizes = {"layers": draw(st.integers(1, 3)), "heads": heads, "width": heads * size, "positions": positions}
    symbols = [f"s{number}" for number in range(draw(st.integers(1, 40)))]
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, time = draw(st.sampled_from([1, 3, 16, 17, 35])), draw(st.sampled_from([2, 3, 7, 18, 39, 48]))
    tokens = random.integers(0, len(symbols) + 2, (count, time))
    tokens[np.arange(time) >= random.integers(draw(st.sampled_from([1, time])), time + 1, (count, 1))] = -1
    weights = random.normal(size=tokens.shape) * (random.random(tokens.shape) < 0.8) / tokens.size
    weights[:, : draw(st.integers(0, time - 1))] = 0
    return sizes | {"symbols": symbols, "backend": "tuned"}, tokens, weights


def with_noise(model):
    """Biases and gains start as 0 and 1, which would hide mistakes."""
    random = np.random.default_rng(1)
    model.set_weights({name: array + random.normal(0, 0.1, array.shape) for name, array in model.weights().items()})
    return model


def with_stock_twin(model):
    with_noise(model).save(Path("twin"))
    return model, transformers.AutoModelForCausalLM.from_pretrained("twin")


def stock_log_probs(stock, tokens, temperature=1.0):
    ids = torch.tensor(tokens)
    logits = stock(ids.clamp(min=0)).logits[:, :-1] / temperature
    picked = logits.log_softmax(-1).gather(2, ids[:, 1:, None].clamp(min=0))[..., 0]
    return torch.nn.functional.pad(picked * (ids[:, 1:] >= 0), (1, 0))


@settings(max_examples=40)
@given(cases(), st.sampled_from([1.0, 0.7]))
def test_the_loss_and_every_gradient_are_pytorchs(make, case, temperature):
    sizes, tokens, weights = case
    model, stock = with_stock_twin(make(**sizes))
    log_probs = stock_log_probs(stock, tokens, temperature)
    loss = -(log_probs * torch.tensor(weights)).sum()
    loss.backward()
    np.testing.assert_allclose(model.log_probs(tokens, temperature), log_probs.detach(), atol=1e-4)

    trainer = model.trainer(Optimizer("sgd", weight_decay=0, clip=1e9))
    assert trainer.step(tokens, weights, 0.1, temperature) == pytest.approx(loss.item(), abs=1e-5)
    gradients = trainer.moments()["momentum_buffer"]  # after one step, it is the gradient
    largest = max(weight.grad.abs().max().item() for weight in stock.parameters())
    for name, weight in stock.named_parameters():
        np.testing.assert_allclose(gradients[name], weight.grad, atol=1e-4 * largest + 1e-9, err_msg=name)


@settings(max_examples=15)
@given(cases())
def test_logits_from_the_cache_are_pytorchs(make, case):
    sizes, tokens, _ = case
    model, stock = with_stock_twin(make(**sizes))
    tokens = tokens.clip(0)
    with torch.no_grad():
        wanted = stock(torch.tensor(tokens)).logits.numpy()
    np.testing.assert_allclose(cached_logits(model, tokens), wanted[:, :-1], atol=1e-4)


def cached_logits(model, tokens):
    seen = np.full((len(tokens), tokens.shape[1] - 1, model.tokenizer.size), np.nan)

    def follow_the_tokens(logits, places, position):
        seen[places, position - 1] = logits
        return tokens[places, position]

    model.generate(tokens[:, :1], np.full(len(tokens), tokens.shape[1] - 1), np.array([], int), follow_the_tokens)
    return seen


@settings(max_examples=12)
@given(cases(), st.sampled_from(["adamw", "sgd"]), st.sampled_from([0.01, 100]))
def test_optimiser_steps_are_pytorchs(make, case, name, clip):
    sizes, tokens, weights = case
    model, stock = with_stock_twin(make(**sizes))
    groups = [
        {
            "params": [weight for weight in stock.parameters() if (weight.dim() > 1) == decays],
            "weight_decay": 0.5 * decays,
        }
        for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, 0.01) if name == "adamw" else torch.optim.SGD(groups, 0.01, momentum=0.9)
    trainer = model.trainer(Optimizer(name, 0.5, clip))
    telling = {key: torch.ones_like(weight, dtype=bool) for key, weight in stock.named_parameters()}
    for _ in range(3):
        trainer.step(tokens, weights, 0.01)
        optimizer.zero_grad()
        (-stock_log_probs(stock, tokens) * torch.tensor(weights)).sum().backward()
        for key, weight in stock.named_parameters():  # Adam makes a whole step of a gradient that is only rounding
            telling[key] &= weight.grad.abs() > 1e-5
        torch.nn.utils.clip_grad_norm_(stock.parameters(), clip)
        optimizer.step()
    for key, weight in stock.named_parameters():
        np.testing.assert_allclose(model.weights()[key][telling[key]], weight.detach()[telling[key]], atol=2e-4)


def on_both_paths(make, **sizes):
    model = make(**sizes)
    reference = make(**sizes | {"backend": "pytorch"})
    reference.set_weights(with_noise(model).weights())
    return model, reference


@settings(max_examples=25)
@given(cases(), st.sampled_from([2, 4, 9]))
def test_a_convolution_has_the_gradients_and_cached_logits_of_our_pytorch_model(make, case, conv):
    sizes, tokens, weights = case
    assert_alike(*on_both_paths(make, conv=conv, **sizes), tokens, weights)


@settings(max_examples=20)
@given(cases(), st.sampled_from([1, 3, "1-4"]), st.sampled_from([0, 3]), st.booleans())
def test_loops_and_abacus_have_the_gradients_and_cached_logits_of_our_pytorch_model(make, case, loops, conv, abacus):
    sizes, tokens, weights = case
    if abacus:
        sizes = sizes | {"positions": "abacus", "atoms": sizes["symbols"][1:] or ["s0"]}
    model, reference = on_both_paths(make, loops=loops, conv=conv, **sizes)
    np.testing.assert_allclose(model.residuals(tokens), reference.residuals(tokens), atol=1e-3)
    assert_alike(model, reference, tokens, weights)


def assert_alike(model, reference, tokens, weights):
    """The tolerance is for the narrowest models, whose norms of three numbers magnify rounding."""
    np.testing.assert_allclose(model.log_probs(tokens), reference.log_probs(tokens), atol=5e-4)
    wanted = reference.module(torch.tensor(tokens[:, :-1].clip(0))).detach()
    np.testing.assert_allclose(cached_logits(model, tokens.clip(0)), wanted, atol=5e-4)

    trainers = [each.trainer(Optimizer("sgd", weight_decay=0, clip=1e9)) for each in (model, reference)]
    for trainer in trainers:
        trainer.step(tokens, weights, 0.1)
    found, wanted = (trainer.moments()["momentum_buffer"] for trainer in trainers)
    largest = max(np.abs(gradient).max() for gradient in wanted.values())
    for name, gradient in wanted.items():
        np.testing.assert_allclose(found[name], gradient, atol=5e-4 * largest + 1e-9, err_msg=name)


@settings(max_examples=12)
@given(cases(), st.sampled_from([0.01, 100]))
def test_steps_of_muon_are_those_of_our_pytorch_trainer(make, case, clip):
    sizes, tokens, weights = case
    model, reference = on_both_paths(make, conv=3, **sizes)
    trainers = [each.trainer(Optimizer("muon", 0.5, clip)) for each in (model, reference)]
    for _ in range(3):
        for trainer in trainers:
            trainer.step(tokens, weights, 0.01)
        for name, wanted in reference.arrays().items():
            squares = trainers[1].moments()["exp_avg_sq"][name]
            is_muons = wanted.ndim == 2 and (".att" in name or ".mlp." in name)
            telling = is_muons | (squares > 1e-13)  # Adam makes a whole step of a gradient that is only rounding
            np.testing.assert_allclose(model.arrays()[name][telling], wanted[telling], atol=5e-5, err_msg=name)
        reference.set_weights(model.weights())


@pytest.mark.parametrize("size", [1e-14, 1e-16])
def test_muon_follows_a_momentum_that_has_faded(make, batch, size):
    tokens, weights = batch
    name = "transformer.h.0.mlp.c_fc.weight"
    moves = []
    for model in on_both_paths(make, backend="tuned"):
        trainer = model.trainer(Optimizer("muon", weight_decay=0))
        trainer.step(tokens, weights, 0.0)
        moments = trainer.moments()
        moments["exp_avg"][name] = np.random.default_rng(0).normal(0, size, (16, 64)).astype(np.float32)
        trainer.set_moments(moments)
        before = model.weights()[name]
        trainer.step(tokens, 0 * weights, 1e-10 / size)
        moves.append(model.weights()[name] - before)
    assert np.abs(moves[1]).max() > 0.1
    np.testing.assert_allclose(*moves, atol=1e-5)


@pytest.fixture
def eager_threads(monkeypatch):
    """Threads are used for any batch, and the first group is the last to finish. Gives the threads that had a group."""
    from alchemy_models.tuned import passes

    seen, real = set(), passes._pass

    def slow_at_first(gradient, room, batch, group, *rest):
        seen.add(threading.get_ident())
        time.sleep(0.02 if np.shares_memory(group, group.base[:1]) else 0.001)
        real(gradient, room, batch, group, *rest)

    monkeypatch.setattr(passes, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(passes, "_pass", slow_at_first)
    return seen


@pytest.mark.parametrize(
    ("keys", "optimizer"),
    [
        ({}, "adamw"),
        ({"positions": "rotary", "conv": 4}, "muon"),
        ({"positions": "abacus", "atoms": "A-F", "loops": "1-3"}, "adamw"),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(make, eager_threads, keys, optimizer):
    random, results = np.random.default_rng(0), []
    tokens = random.integers(2, 10, (3, 100, 40))
    tokens[np.arange(40) >= random.integers(1, 41, (3, 100, 1))] = -1
    weights = random.normal(size=tokens.shape)
    for count in (1, 2, 5):
        model = make(backend="tuned", **keys)
        trainer = model.trainer(Optimizer(optimizer))
        eager_threads.clear()
        with use_threads(count):
            losses = [trainer.step(*step, 0.01) for step in zip(tokens, weights, strict=True)]
            arrays = [model.log_probs(tokens[0]), *model.weights().values()]
        results.append((losses, [array.tobytes() for array in arrays]))
        assert (len(eager_threads) > 1) == (count > 1)
    assert results[0] == results[1] == results[2]


def test_an_interrupted_step_leaves_nothing_behind(make, batch, monkeypatch):
    from alchemy_models.tuned import passes

    tokens, weights = (np.tile(part, (5, 1)) for part in batch)
    whole, cut = (make(backend="tuned").trainer(Optimizer()) for _ in range(2))
    real, calls = passes._pass, itertools.count()

    def interrupted(*arguments):
        real(*arguments)
        if next(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(passes, "_WORTH_A_THREAD", 1)
    monkeypatch.setattr(passes, "_pass", interrupted)
    with use_threads(3):
        with pytest.raises(KeyboardInterrupt):
            cut.step(tokens, weights, 0.01)
        losses = [[trainer.step(tokens, weights, 0.01) for _ in range(2)] for trainer in (whole, cut)]
    assert losses[0] == losses[1]


@pytest.mark.parametrize(("variable", "count"), [("3", 3), ("3,1", 3), ("0", 7), ("many", 7), ("", 7)])
def test_threads_follow_the_usual_variable_or_the_cores(monkeypatch, variable, count):
    from alchemy_core.lab.models import threads

    monkeypatch.setattr(threads, "cores", lambda: 7)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    with use_threads(1):
        lend_threads(4)
        assert (threads.thread_count(), torch.get_num_threads()) == (4, 1)
    assert threads.thread_count() == count


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({}, "tuned"),
        ({"positions": "none"}, "tuned"),
        ({"positions": "rotary"}, "tuned"),
        ({"conv": 4}, "tuned"),
        ({"positions": "rotary", "dropout": 0.1}, "pytorch"),
        ({"architecture": "gpt_neox"}, "pytorch"),
        ({"width": 272, "layers": 1, "backend": "tuned"}, "tuned"),
        ({"width": 272, "layers": 1}, "pytorch"),
        ({"dropout": 0.1}, "pytorch"),
        ({"config": {"activation_function": "relu"}}, "pytorch"),
        ({"backend": "pytorch"}, "pytorch"),
    ],
)
def test_it_is_chosen_where_it_applies(make, monkeypatch, settings, chosen):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    make(**settings).save(Path("m"))
    loaded = load_model("m", backend=settings.get("backend", "auto"))
    assert make(**settings).compute.backend == loaded.compute.backend == chosen


def test_it_cannot_be_forced_where_it_does_not_apply(make):
    with pytest.raises(SpecError, match="without dropout"):
        make(backend="tuned", dropout=0.1)


def test_both_paths_start_from_the_same_weights_with_the_spread_of_gpt2(make):
    tuned, stock = (make(backend=backend, width=64, init=0.1).weights() for backend in ("tuned", "pytorch"))
    assert all((tuned[name] == stock[name]).all() for name in stock)
    spreads = [tuned[f"transformer.h.0.mlp.{part}.weight"].std() for part in ("c_fc", "c_proj")]
    assert spreads == pytest.approx([0.1, 0.05], rel=0.02)


def test_rotary_differs_from_no_positions_in_the_turns_alone(make, backend, batch):
    tokens, _ = batch
    rotary, none = (make(backend=backend, positions=positions) for positions in ("rotary", "none"))
    assert (rotary.architecture, rotary.parameters) == ("gpt_neox", none.parameters - 48 * 16)
    assert not np.allclose(rotary.log_probs(tokens), none.log_probs(tokens), atol=1e-3)

    rotary.save(Path("m"))
    stock, tokenizer = as_pytorch("m")
    assert [tokenizer.encode("A B H")] == rotary.tokenizer.encode(["A B H"]).tolist()
    unturned = stock(torch.tensor(tokens.clip(0)), position_ids=torch.zeros(tokens.shape, dtype=int)).logits
    wanted = unturned[:, 2].log_softmax(-1)[np.arange(len(tokens)), tokens[:, 3]]
    np.testing.assert_allclose(none.log_probs(tokens)[:, 3], wanted.detach(), atol=1e-5)
    assert json.loads(Path("m/config.json").read_text())["rotary_pct"] == 1
    assert load_model("m", backend="tuned").compute.backend == "tuned"


@pytest.mark.parametrize(
    "change",
    [
        {"use_parallel_residual": True},
        {"hidden_act": "relu"},
        {"layer_norm_eps": 0.1},
        {"rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "partial_rotary_factor": 1.0}},
        {"rope_scaling": {"rope_type": "linear", "factor": 2.0}},
    ],
)
def test_another_kind_of_neox_is_left_to_pytorch(make, change):
    make(positions="rotary").save(Path("m"))
    config = Path("m/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert load_model("m").compute.backend == "pytorch"


SHOWS_PROGRESS = "import logging; logging.basicConfig(); logging.getLogger('alchemy').setLevel('INFO')\n"
WORKER = """
import sys
from pathlib import Path
import numpy as np
from alchemy_core.lab.models.model import Optimizer
from alchemy_core.lab.models.backends import load_model, new_model
from alchemy_core.lab.models.training_state import restore_state, save_state
from alchemy_core.lab.models.builtin_tokenizers import symbol_tokenizer
from alchemy_core.evaluate.predictions.asker import Questions
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.spec.settings.evaluation import Decoding
from alchemy_core.lab.settings.model_settings import ModelSettings

model = new_model(ModelSettings.read({"layers": 2, "backend": "tuned"}), symbol_tokenizer("ABCD"), 0)
tokens, _ = model.tokenizer.records(["A B", "B"] * 9, ["C D", "A"] * 9)
trainer = model.trainer(Optimizer())
for _ in range(40):
    trainer.step(tokens, np.ones(tokens.shape), 0.003)
folder = Path(sys.argv[1])
save_state(trainer, folder, {})
restore_state(trainer, folder)
model.save(folder)
asker = LocalAsker(load_model(folder, backend="tuned"), Decoding())
replies = asker.ask(Questions(["A B", "B"], ["C D", "A"], np.arange(2)), 1, lambda *_: None)
print([reply.predict for reply in replies], {"torch", "transformers"} & set(sys.modules))
"""


def worker(folder, **environment):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        [sys.executable, "-c", SHOWS_PROGRESS + WORKER, folder], env=os.environ | environment, **options
    )


def test_a_worker_imports_neither_torch_nor_transformers():
    out, err = worker("m").communicate()
    assert out == "['C D', 'A'] set()\n", err


def start_a_small_kernel(**environment):
    code = "from alchemy_models.tuned import lanes, tuned_trainer; print(tuned_trainer.squared_length(lanes.zeros(3)))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"} | environment
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", SHOWS_PROGRESS + code], env=environment, **options)


def test_of_two_processes_only_one_compiles():
    results = [process.communicate(timeout=200) for process in [start_a_small_kernel(), start_a_small_kernel()]]
    assert sorted((out, "compiling" in err) for out, err in results) == [("0.0\n", False), ("0.0\n", True)]


def emptied(data):
    return b""


def cut_short(data):
    return data[:300]


def with_zeros(data):
    """As a crash leaves a block. These lie inside the machine code, so the file still unpickles."""
    return data[:400] + bytes(1000) + data[1400:]


def test_a_damaged_file_in_the_cache_is_compiled_again(monkeypatch):
    import numba

    from alchemy_models.tuned import compiler

    def doubled(number: int) -> int:
        return 2 * number

    def compiles():
        """Whether a new kernel of this function is compiled, and not found in the cache."""
        with numba.core.event.install_recorder("numba:compile") as events:
            assert compiler.kernel(doubled)(21) == 42
        return bool(events.buffer)

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(Path("cache").resolve()))
    assert compiles()
    for pattern, damage in (("*.nbi", emptied), ("*.nbc", cut_short), ("*.nbc", with_zeros)):
        (file,) = Path("cache").rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert compiles()
    assert not compiles()


def test_numba_switched_off_is_named():
    _, err = start_a_small_kernel(NUMBA_DISABLE_JIT="1").communicate(timeout=200)
    assert "unset NUMBA_DISABLE_JIT" in err.splitlines()[-1]


@pytest.mark.clients
@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache is found by XDG_CACHE_HOME")
def test_kernels_are_cached_for_any_processor_though_the_package_cannot_be_written_to():
    shutil.copytree(ROOT / "plugins/alchemy_models", "alchemy_models", ignore=shutil.ignore_patterns("__pycache__"))
    Path("alchemy_models/tuned/__pycache__").touch()  # unlike a mode, this also stops root
    environment = {"XDG_CACHE_HOME": str(Path("cache").resolve()), "NUMBA_CACHE_DIR": "", "NUMBA_CPU_NAME": "generic"}
    at_once = [process.communicate() for process in [worker(folder, **environment) for folder in "ab"]]
    later = worker("c", **environment).communicate()
    assert [out for out, _ in (*at_once, later)] == ["['C D', 'A'] set()\n"] * 3
    assert any("compiling" in err for _, err in at_once)
    assert later[1] == ""
    assert any(Path("cache").rglob("*.nbc"))
