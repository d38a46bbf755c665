import math

import pytest

from lab_helpers import TINY

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402
from alchemy_core.lab.models.backends import load_model  # noqa: E402
from alchemy_core.lab.models.model import Optimizer  # noqa: E402


def rates(monkeypatch, **training):
    """The learning rate of each step, as the trainer gets it."""
    seen = []
    lab.train(TINY, output="first", overrides={"training.steps": 1})
    trainer = type(load_model("first").trainer(Optimizer()))
    step = trainer.step
    monkeypatch.setattr(trainer, "step", lambda *args: seen.append(args[3]) or step(*args))
    lab.train(TINY, output="m", overrides={"training": {"lr": 0.01, **training}})
    return [rate / 0.01 for rate in seen]


@pytest.mark.parametrize(
    ("training", "shares"),
    [
        ({"schedule": "constant", "warmup": 0.5}, [0.25, 0.5, 0.75, 1, 1, 1, 1, 1]),
        ({"schedule": "constant", "warmup": 1}, [1 / 8, 2 / 8, 3 / 8, 4 / 8, 5 / 8, 6 / 8, 7 / 8, 1]),
        ({"schedule": "linear", "warmup": 0}, [1, 7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8, 1 / 8]),
        ({"schedule": "linear", "warmup": 0.3}, [1 / 3, 2 / 3, 1, 1, 0.8, 0.6, 0.4, 0.2]),
        ({"warmup": 0.5}, [0.25, 0.5, 0.75, 1, 1, 0.5 + math.sqrt(2) / 4, 0.5, 0.5 - math.sqrt(2) / 4]),
    ],
)
def test_the_rate_warms_up_and_follows_its_schedule(monkeypatch, training, shares):
    assert rates(monkeypatch, steps=8, **training) == pytest.approx(shares)


def moved(**training):
    """The weights before and after one plain step of SGD at a rate of 1."""
    lab.train(TINY, output="before")
    step = {"steps": 1, "optimizer": "sgd", "lr": 1, "weight_decay": 0, **training}
    lab.train(TINY | {"model": {"pretrained": "before"}, "training": step}, output="after")
    return (load_model(folder).weights() for folder in ("before", "after"))


def test_the_gradient_is_clipped():
    before, after = moved(clip=0.01)
    assert math.sqrt(sum(((after[name] - before[name]) ** 2).sum() for name in before)) == pytest.approx(0.01, rel=1e-2)


def test_only_matrices_decay():
    before, after = moved(clip=1e-9, weight_decay=0.25)
    for name, array in before.items():
        assert after[name] == pytest.approx(array * (0.75 if array.ndim > 1 else 1), abs=1e-6), name
