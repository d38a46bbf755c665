from types import SimpleNamespace

import numpy as np
import pytest

import alchemy_core
from lab_helpers import TINY

pytestmark = pytest.mark.clients

trl = pytest.importorskip("trl")

from alchemy_core import lab  # noqa: E402
from alchemy_core.lab.models.backends import as_pytorch, load_model  # noqa: E402
from alchemy_core.lab.models.model import Optimizer  # noqa: E402
from alchemy_core.utils.arrays.rows import PAD  # noqa: E402
from alchemy_plugins.objectives import grpo  # noqa: E402

SAMPLES, TEMPERATURE = 4, 1.3


@pytest.mark.parametrize("backend", ["tuned", "pytorch"])
def test_one_step_has_the_loss_and_the_gradient_of_trl(backend):
    import datasets

    lab.train(TINY, output="start", overrides={"training.steps": 30})
    rows = [{"prompt": record["input"], "input": record["input"]} for record in alchemy_core.load(TINY, "train")]
    by_steps, earned, batches = alchemy_core.Reward(TINY, steps=True), [], []

    def reward(prompts, completions, input, **_):
        earned.extend(by_steps(prompts, completions, input=input))
        return earned

    class Recording(trl.GRPOTrainer):
        def _generate_and_score_completions(self, inputs):
            batches.append(super()._generate_and_score_completions(inputs))
            return batches[-1]

    sampling = {"num_generations": SAMPLES, "temperature": TEMPERATURE, "max_completion_length": 10}
    plain_step = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0, "bf16": False}
    quiet = {"use_cpu": True, "report_to": "none", "save_strategy": "no"}
    config = trl.GRPOConfig("trl", per_device_train_batch_size=8 * SAMPLES, **sampling, **plain_step, **quiet)
    module, tokenizer = as_pytorch("start", None)
    theirs = Recording(module, reward, config, datasets.Dataset.from_list(rows), processing_class=tokenizer)
    their_loss = theirs.train().training_loss

    (drawn,) = batches
    prompts, outputs = (np.where(drawn[f"{name}_mask"], drawn[f"{name}_ids"], PAD) for name in ("prompt", "completion"))
    attempts = lab.Attempts([], np.zeros((8, SAMPLES), bool), TEMPERATURE, prompts, outputs, lambda _: np.array(earned))
    (batch,) = grpo(SimpleNamespace(batches=lambda: [SimpleNamespace(attempts=lambda *_: attempts)]))
    ours = load_model("start", backend=backend)
    before = ours.weights()
    ours.trainer(Optimizer("sgd", weight_decay=0, clip=1e9)).step(batch.tokens, batch.weights, 1.0, batch.temperature)

    # TRL reports the loss at a ratio of 1, which is minus the sum of our weights.
    assert their_loss == pytest.approx(-batch.weights.sum(), abs=1e-5)
    assert abs(their_loss) > 1e-3
    for name, after in ours.weights().items():
        assert after == pytest.approx(module.state_dict()[name].numpy(), abs=2e-5), name
    assert max(np.abs(after - before[name]).max() for name, after in ours.weights().items()) > 1e-2
