import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from alchemy_core import AlchemyError
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.decoding import continue_tokens
from alchemy_core.lab.models.model import DivergedError, Optimizer
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.models.threads import use_threads
from alchemy_core.lab.models.training_state import restore_state, save_state
from helpers import ROOT

POSITIONS = "transformer.wpe.weight"


def changes(model, optimizer, tokens, weights, lr):
    before = model.weights()
    model.trainer(optimizer).step(tokens, weights, lr)
    return before, {name: array - before[name] for name, array in model.weights().items()}


def same(first, second):
    return all((first.weights()[name] == array).all() for name, array in second.weights().items())


def test_the_loss_is_the_weighted_sum_of_log_probabilities(make, backend, batch):
    model, (tokens, weights) = make(backend=backend), batch
    wanted = -(model.log_probs(tokens) * weights).sum()
    assert model.trainer(Optimizer()).step(tokens, weights, 0.01) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_sign_of_a_weight_says_whether_a_token_becomes_likelier(make, backend, batch, sign):
    model, (tokens, _) = make(backend=backend), batch
    before = model.log_probs(tokens).sum()
    model.trainer(Optimizer()).step(tokens, np.full(tokens.shape, sign), 1e-3)
    assert np.sign(model.log_probs(tokens).sum() - before) == sign


def test_the_gradient_is_clipped_to_its_norm(make, backend, batch):
    _, moved = changes(make(backend=backend), Optimizer("sgd", 0, clip=0.25), *batch, lr=2)
    assert np.sqrt(sum((array**2).sum() for array in moved.values())) == pytest.approx(0.5, rel=1e-4)


@pytest.mark.parametrize("name", ["adamw", "sgd"])
def test_only_matrices_decay(make, backend, batch, name):
    tokens, weights = batch
    before, moved = changes(make(backend=backend), Optimizer(name, weight_decay=0.5), tokens, 0 * weights, lr=0.1)
    for key, array in before.items():
        np.testing.assert_allclose(moved[key], -0.05 * array * (array.ndim > 1), atol=1e-7)


@pytest.mark.parametrize("config", [{}, {"activation_function": "relu"}])
def test_absent_positions_stay_absent(make, batch, config):
    for backend in ["pytorch"] if config else ["tuned", "pytorch"]:
        model = make(backend=backend, positions="none", config=config)
        _, moved = changes(model, Optimizer(), *batch, lr=0.1)
        assert not model.weights()[POSITIONS].any()
        assert [name for name, array in moved.items() if not array.any()] == [POSITIONS]


@pytest.mark.parametrize("name", ["adamw", "sgd"])
@pytest.mark.parametrize("settings", [{"backend": "tuned"}, {"dropout": 0.2}, {"positions": "none"}])
def test_resuming_is_exact_and_decoding_on_the_way_changes_nothing(make, batch, name, settings):
    whole, cut, resumed = make(**settings), make(**settings), make(seed=1, **settings)
    straight, first, second = (model.trainer(Optimizer(name), 7) for model in (whole, cut, resumed))
    for trainer in (straight, straight, straight, straight, first, first):
        trainer.step(*batch, 0.01)
    save_state(first, Path("m"), {"history": [1]}, best=whole.weights())
    found = restore_state(second, Path("m"))
    for _ in range(2):
        continue_tokens(resumed, batch[0], 3)
        resumed.log_probs(batch[0])
        second.step(*batch, 0.01)
    assert same(whole, resumed)
    assert found.notes == {"history": [1]}
    assert (found.best[POSITIONS] == whole.weights()[POSITIONS]).all()


@pytest.mark.parametrize("positions", ["learned", "rotary"])
def test_either_path_goes_on_from_the_others_state(make, backend, batch, positions):
    other = {"tuned": "pytorch", "pytorch": "tuned"}[backend]
    first, second = (make(backend=name, positions=positions).trainer(Optimizer()) for name in (backend, other))
    first.step(*batch, 0.01)
    save_state(first, Path("m"), {})
    restore_state(second, Path("m"))
    losses = [[trainer.step(*batch, 0.01) for _ in range(3)] for trainer in (first, second)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def released_trainer(backend):
    shutil.copytree(ROOT / "tests/stored/release/interrupted", "m")
    return load_model(ROOT / "tests/stored/release/checkpoint", backend=backend).trainer(Optimizer())


def test_the_moments_of_an_older_state_reach_their_weights(backend):
    import torch

    trainer = released_trainer(backend)
    assert restore_state(trainer, Path("m")).notes["history"][-1]["step"] == trainer.steps == 100
    saved = torch.load("m/resume.pt")["optimizer"]["state"]
    squares = trainer.moments()["exp_avg_sq"]
    assert (squares[POSITIONS] == saved[1]["exp_avg_sq"].numpy()).all()
    assert (squares["transformer.ln_f.bias"] == saved[max(saved)]["exp_avg_sq"].numpy()).all()


@pytest.mark.parametrize("name", ["resume.pt", "resume.safetensors"])
@pytest.mark.parametrize("kept", [0, 100, -100])
def test_a_cut_state_is_named(name, kept):
    trainer, path = released_trainer("tuned"), Path("m", name)
    if not path.exists():
        save_state(trainer, Path("m"), {})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(AlchemyError, match=f"{name} is damaged"):
        restore_state(trainer, Path("m"))


def test_weights_that_are_not_finite_are_never_saved(make, backend, batch):
    model = make(backend=backend)
    trainer = model.trainer(Optimizer())
    trainer.step(*batch, 1e39)
    for act in (
        lambda: model.save(Path("m")),
        lambda: save_state(trainer, Path("m"), {}),
        lambda: continue_tokens(model, batch[0], 2),
    ):
        with pytest.raises(DivergedError):
            act()
    assert not Path("m").exists()


def test_a_schedulers_variable_alone_starts_no_other_process(make, batch, monkeypatch):
    monkeypatch.setenv("PMI_SIZE", "2")
    processes.cache_clear()
    model = make(backend="pytorch")
    model.trainer(Optimizer()).step(*batch, 0.01)
    assert model.compute.processes == 1


@pytest.mark.parametrize("what", ["checkpoint", "state"])
def test_a_write_that_fails_names_its_path(make, backend, what):
    resource = pytest.importorskip("resource")
    model, before = make(backend=backend), resource.getrlimit(resource.RLIMIT_FSIZE)
    trainer = model.trainer(Optimizer())
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, before[1]))
    try:
        with pytest.raises((OSError, AlchemyError)) as failure:
            model.save(Path("here")) if what == "checkpoint" else save_state(trainer, Path("here"), {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert re.search(r"^here: .*too large|too large: 'here(/resume.safetensors)?'", str(failure.value))
    assert not any(Path("here").iterdir())


def test_the_number_of_threads_comes_back():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with use_threads(1):
        inside = torch.get_num_threads()
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (inside, after) == (1, 2)


@pytest.mark.clients
@pytest.mark.parametrize("keys", ["", "--set model.conv=4 --set model.positions=rotary --set training.optimizer=muon"])
def test_torchrun_trains_as_one_process_does(alchemy, spec, keys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    environment = {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    command = [sys.executable, *f"{launch} -m alchemy_core train s.yaml -o two {keys}".split()]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=200)
    two = json.loads(Path("two/run.json").read_text())
    one = alchemy(f"train s.yaml -o one --json {keys}").json
    assert two["processes"] == 2
    assert two["history"][-1]["loss"] == pytest.approx(one["history"][-1]["loss"], abs=0.02)
