"""A step of GRPO, and a whole experiment."""

import shutil

from measure import ALCHEMY, against_command, medians, printed, row, timed


def grpo():
    (rate,), (baseline,) = medians(*(lambda name=name: printed("grpo_rates.py", name) for name in ("ours", "theirs")))
    steps = [f"{1000 / steps_a_second:.0f} ms" for steps_a_second in (rate, baseline)]
    row(
        "a GRPO step, 32 prompts by 8 samples, against TRL",
        *steps,
        f"{rate / baseline:.1f} times the rate",
        "at least 5",
    )


def experiment():
    """The baseline takes several minutes a repeat."""
    command = f"{ALCHEMY} experiment experiments/task --output results"
    timed(f"{command} --set training.steps=2 --set seeds=[0]")  # compiles the kernels, if this is their first use
    against_command(
        "`experiment experiments/task`, against the PyTorch path",
        command,
        f"{command} --set model.backend=pytorch",
        "at most 0.33 of the time",
        before=lambda: shutil.rmtree("results", ignore_errors=True),
    )


SECTIONS = [grpo, experiment]
