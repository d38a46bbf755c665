"""What is decided for hardware that is described to the code, and the paths of a GPU as far as a CPU can take them."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from alchemy_core import lab
from alchemy_core.lab.models import decoding
from alchemy_core.lab.models.backends import load_model, model_identity
from alchemy_core.lab.models.decoding import Sampling, continue_tokens, decoding_precision
from alchemy_core.lab.models.device_errors import OutOfMemoryError
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_models import gpus
from alchemy_models.gpus import CPU, Device
from alchemy_models.pytorch.batches import rows_to_decode, rows_to_score
from lab_helpers import TINY

GIB = 2**30


def run_out_of_memory(*_, **__):
    torch.empty(2**60, dtype=torch.uint8)


def identity(**settings):
    return model_identity(ModelSettings.read(settings))


@pytest.fixture
def cuda(monkeypatch):
    """Tell PyTorch of GPUs, each as its name and its compute capability."""

    def describe(*cards):
        found = [SimpleNamespace(name=name, major=major, total_memory=16 * GIB) for name, major in cards]
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(gpus, "_is_recent_mac", lambda: False)
        monkeypatch.setattr(gpus, "_may_have_cuda", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(found))
        monkeypatch.setattr(torch.cuda, "get_device_properties", found.__getitem__)

    return describe


@pytest.fixture
def cpu_as_gpu(monkeypatch):
    """The CPU, under a GPU's name and with its precision."""
    monkeypatch.setattr(gpus, "visible_gpus", lambda: [Device("cpu", "a GPU", "bf16", GIB)])


def test_only_gpus_like_the_first_are_used_and_emulated_bf16_is_not(cuda):
    cuda(("A100", 8), ("V100", 7), ("A100", 8))
    assert [(gpu.address, gpu.precision) for gpu in gpus.usable_gpus()] == [("cuda:0", "bf16"), ("cuda:2", "bf16")]
    assert gpus.device_of(1).address == "cuda:2"
    cuda(("V100", 7))
    assert identity(backend="pytorch") == {"device": "V100", "precision": "fp32"}


def test_a_driver_that_is_too_old_leaves_the_cpu(cuda, monkeypatch):
    cuda(("A100", 8))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (gpus.device_of(), identity(backend="pytorch")) == (CPU, {})


@pytest.mark.parametrize(
    ("machine", "macos", "environment", "address"),
    [
        ("arm64", "14.5", {}, "mps"),
        ("arm64", "13.6", {}, "cpu"),
        ("x86_64", "15.0", {}, "cpu"),
        ("arm64", "26.0", {"CUDA_VISIBLE_DEVICES": "-1"}, "cpu"),
        ("arm64", "26.0", {"CUDA_VISIBLE_DEVICES": ""}, "cpu"),
        ("arm64", "26.0", {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1"}, "cpu"),
    ],
)
def test_which_macs_use_their_gpu(monkeypatch, machine, macos, environment, address):
    monkeypatch.setattr(gpus, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(gpus, "platform", SimpleNamespace(machine=lambda: machine, mac_ver=lambda: (macos,)))
    monkeypatch.setattr(gpus, "_may_have_cuda", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.mps, "recommended_max_memory", lambda: GIB)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert (gpus.device_of().address, gpus.device_of().precision) == (address, "fp32")


@pytest.mark.parametrize(
    ("settings", "backend", "device"),
    [
        ({"width": 64}, "tuned", "cpu"),
        ({"width": 72}, "pytorch", "a GPU"),
        ({"width": 72, "backend": "tuned"}, "tuned", "cpu"),
        ({"backend": "pytorch"}, "pytorch", "a GPU"),
        ({"dropout": 0.1}, "pytorch", "a GPU"),
    ],
)
def test_beside_a_gpu_a_key_names_the_device_that_computes(cpu_as_gpu, make, settings, backend, device):
    model = make(**settings)
    model.save(Path("m"))
    assert (model.compute.backend, model.compute.device) == (backend, device)
    assert identity(**settings).get("device", "cpu") == device

    named = settings.get("backend", "auto")
    assert load_model("m", backend=named).compute == model.compute
    assert identity(pretrained="m", backend=named).get("device", "cpu") == device


def test_a_narrow_model_beside_a_gpu_imports_no_torch(cuda, make, monkeypatch):
    cuda(("A100", 8))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert (identity(), make().compute.backend) == ({}, "tuned")


def test_a_gpus_memory_decides_the_batch():
    sizes = {"parameters": 1_500_000_000, "width": 1536, "vocabulary": 152_000, "length": 300}
    devices = [CPU, *(Device("cuda:0", "a GPU", "bf16", size * GIB) for size in (8, 24, 80, 200))]
    assert [rows_to_decode(device, **sizes) for device in devices] == [6, 1, 36, 169, 441]
    assert [rows_to_score(device, **sizes) for device in devices] == [1, 1, 11, 50, 135]


def test_only_a_large_model_on_a_gpu_decodes_in_bf16():
    cases = [("bf16", "a GPU", 10**7), ("bf16", "a GPU", 10**6), ("fp32", "a GPU", 10**9), ("bf16", "cpu", 10**9)]
    assert [decoding_precision(*case) for case in cases] == ["bf16", "fp32", "fp32", "fp32"]


@pytest.mark.parametrize("settings", [{}, {"positions": "rotary"}, {"architecture": "llama"}])
def test_decoding_in_bf16_computes_so(cpu_as_gpu, make, batch, monkeypatch, settings):
    model = make(backend="pytorch", **settings)
    exact = continue_tokens(model, batch[0], 3).tokens

    types = set()
    for part in model.module.modules():
        part.register_forward_hook(lambda _, __, output: types.add(getattr(output, "dtype", None)))
    monkeypatch.setattr(decoding, "LARGE_MODEL", 1)
    rounded = continue_tokens(model, batch[0], 3).tokens
    assert torch.bfloat16 in types
    assert (rounded[:, 0] == exact[:, 0]).mean() > 0.8


def test_predictions_of_another_precision_are_not_reused_and_say_theirs(cpu_as_gpu, monkeypatch):
    monkeypatch.setattr("alchemy_core.lab.reporting.report_files.write_report", lambda *_: None)
    spec = TINY | {"model": TINY["model"] | {"backend": "pytorch"}}
    lab.experiment(spec, "out")
    monkeypatch.setattr(decoding, "LARGE_MODEL", 1)
    done = lab.experiment(spec, "out")
    assert (done.trained, done.tested, lab.experiment(spec, "out").tested) == (0, 2, 0)
    assert done.rows[0]["predictions"].endswith("-bf16.jsonl")

    lab.predict(done.outcomes[0].stage.folder, TINY, output="p.jsonl", split="test", backend="pytorch")
    (manifest,) = Path().glob("*p.*manifest*")
    assert json.loads(manifest.read_text())["made_from"].items() >= {("device", "a GPU"), ("precision", "bf16")}


def test_a_batch_that_does_not_fit_is_halved_and_gives_the_same(make, batch, monkeypatch):
    model = make(backend="pytorch")
    prompts = batch[0][:, :4]
    streams = np.arange(len(prompts), dtype=np.uint64)

    def compute():
        sampled = continue_tokens(model, prompts, 5, Sampling(2), streams).tokens
        return sampled, model.log_probs(prompts), model.residuals(prompts)

    whole = compute()
    refused = []

    def fit_five_rows(_, arguments):
        if len(arguments[0]) > 5:
            refused.append(len(arguments[0]))
            run_out_of_memory()

    embedding = next(part for part in model.module.modules() if isinstance(part, torch.nn.Embedding))
    embedding.register_forward_pre_hook(fit_five_rows)
    for halved, wanted in zip(compute(), whole, strict=True):
        np.testing.assert_allclose(halved, wanted, atol=1e-5)
    assert refused == [19, 10, 19, 10]  # a size that failed is not tried again

    embedding.register_forward_pre_hook(run_out_of_memory)
    with pytest.raises(OutOfMemoryError, match=r"while decoding.*\nLower decoding.max_new_tokens"):
        continue_tokens(model, prompts, 5)


def test_a_model_that_does_not_fit_is_not_called_broken(make, monkeypatch):
    make().save(Path("m"))
    monkeypatch.setattr("alchemy_models.pytorch.torch_model.enter_device", run_out_of_memory)
    with pytest.raises(OutOfMemoryError, match=r"^this machine ran out of memory while loading m; it was asked for"):
        load_model("m", backend="pytorch")
    with pytest.raises(OutOfMemoryError, match=r"while making the model.*\nLower model.width"):
        make(architecture="llama")
