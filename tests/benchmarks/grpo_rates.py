"""Steps/s of GRPO on the default model, on one core, by the lab or by TRL's trainer. The first steps are not timed.

Both start from one half-trained model, so that their outputs are alike, and nearly every group has a gradient.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import alchemy_core
from alchemy_core import lab
from alchemy_core.lab.models.backends import as_pytorch
from alchemy_core.lab.models.threads import use_threads

SPEC = "experiments/quickstart"
PROMPTS, SAMPLES, LR, UNTIMED = 32, 8, 1e-5, 2
LIMIT = 2 * 10 + 16  # the lab's, for a label of 10 tokens


def ours(start, folder, tick):
    training = {"objective": "grpo", "reward": "steps", "batch_size": PROMPTS, "samples": SAMPLES, "lr": LR}
    overrides = {"model": {"pretrained": str(start)}, "training": training | {"steps": UNTIMED + 100}}
    lab.train(SPEC, output=folder, overrides=overrides, progress=lambda steps, _: steps and tick())


def theirs(start, folder, tick):
    import datasets
    import transformers
    import trl

    class Ticking(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            tick()

    steps = UNTIMED + 15
    records = alchemy_core.load(SPEC, "train")[: steps * PROMPTS]
    rows = datasets.Dataset.from_list([{"prompt": record["input"], "input": record["input"]} for record in records])
    config = trl.GRPOConfig(
        folder,
        max_steps=steps,
        per_device_train_batch_size=PROMPTS * SAMPLES,
        num_generations=SAMPLES,
        max_completion_length=LIMIT,
        learning_rate=LR,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        report_to="none",
        save_strategy="no",
        disable_tqdm=True,
    )
    module, tokenizer = as_pytorch(start, None)
    reward = alchemy_core.Reward(SPEC, steps=True)
    trl.GRPOTrainer(module, reward, config, rows, processing_class=tokenizer, callbacks=[Ticking()]).train()


if __name__ == "__main__":
    ticks = []
    with tempfile.TemporaryDirectory() as name, use_threads(1):
        lab.train(SPEC, output=Path(name, "start"), overrides={"training.steps": 100})
        globals()[sys.argv[1]](Path(name, "start"), Path(name, "tuned"), lambda: ticks.append(time.perf_counter()))
    print(json.dumps([(len(ticks) - UNTIMED) / (ticks[-1] - ticks[UNTIMED - 1])]))
