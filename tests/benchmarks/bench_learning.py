"""Seconds until learned, on three tasks that the default model finds hard. As a script, it writes their specs here."""

import json
import subprocess
import sys
import time
from pathlib import Path

import yaml

from measure import options, row

SPECS = yaml.safe_load("""
paths:
  task: {name: paths, arms: 2, length: 3, names: 10, walk: backward}
  splits:
    train: {task: {part: [0.0, 0.8]}, size: 60000}
    test: {task: {part: [0.9, 1.0]}, size: 400}
  model: {layers: 2}
  training: {lr: 4.0e-3, weight_decay: 0.3, loss: all}
variables:
  task: {name: variables, steps: 3, distractors: 2, operations: [+], modulus: 5, names: 8}
  splits:
    train: {task: {steps: 1-3, distractors: 0-2, part: [0.0, 0.8]}, size: 60000}
    test: {task: {part: [0.9, 1.0]}, size: 400}
  model: {layers: 3}
  training: {lr: 3.0e-3}
expressions:
  task: {name: expressions, operators: 2-4, operations: [+, "-", "*"], modulus: 7}
  splits:
    train: {task: {part: [0.0, 0.8]}, size: 60000}
    test: {task: {part: [0.9, 1.0]}, size: 600}
  training: {lr: 8.0e-3}
""")
"""Each `training` was chosen for stock GPT-2, and only the baseline gets it."""
UNTIL_LEARNED = ["--seed", "1", "--set", "training.until=0.95", "--set", "training.steps=10000000"]
"""The seed is not the one that tuning chose on."""
STOCK = ["--set", "model.backend=pytorch", "--set", "model.config={use_cache: true}"]
"""With any `config`, gpt2 is the class of `transformers`. This one is its default."""


def write_specs(name):
    """A spec for tuning, with no keys of training, and one for the baseline, with its own."""
    stock = SPECS[name]
    untuned = {key: value for key, value in stock.items() if key != "training"}
    paths = Path(f"{name}.yaml"), Path(f"{name}-stock.yaml")
    for path, spec in zip(paths, (untuned, stock), strict=True):
        path.write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    return paths


def alchemy(*words, minutes=None):
    """The seconds that a command takes, and the JSON that it prints. That is None if it was stopped."""
    command = [sys.executable, "-m", "alchemy_core", *map(str, words), "--json"]
    began = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=minutes and 60 * minutes)
    except subprocess.TimeoutExpired:
        return 60 * minutes, None
    if not done.stdout:
        sys.exit(f"failed: {' '.join(command)}\n{done.stderr}")
    return time.perf_counter() - began, json.loads(done.stdout)


def train(spec, folder, minutes, *settings):
    """The seconds until a model has learned and is saved, whether it got there, and both as a cell."""
    seconds, record = alchemy("train", spec, "--output", folder, *UNTIL_LEARNED, *settings, minutes=minutes)
    if record is None:
        return seconds, False, f"not within {seconds:.0f} s"
    last = record["until_checks"][-1]
    return seconds, last["share"] >= 0.9, f"{seconds:.1f} s, {last['step']:,} steps, {last['share']:.1%}"


def ratio(seconds, learned, baseline_seconds, baseline_learned):
    if not learned:
        return "-"
    bound = "" if baseline_learned else "over "
    return f"{bound}{baseline_seconds / seconds:.1f} times as quick"


def learning():
    """Each command runs once. The baseline is stopped after `--baseline-minutes`."""
    alchemy("train", "F1F2", "--output", "compiled", "--set", "training.steps=2")  # compiles the kernels
    for name in SPECS:
        spec, stock_spec = write_specs(name)
        search_seconds, tuning = alchemy("tune", spec, "--minutes", 3)
        *baseline, baseline_cell = train(stock_spec, f"{name}-stock", options.baseline_minutes, *STOCK)

        found = ", ".join(f"{key}: {value}" for key, value in tuning["settings"].items())
        cell = f"{search_seconds:.1f} s, {'learned' if tuning['learned'] else 'nothing learned'} ({found})"
        row(f"`tune` on {name}", cell, baseline_cell, ratio(search_seconds, tuning["learned"], *baseline), "180 s")
        if tuning["learned"]:
            *ours, cell = train(tuning["output"], f"{name}-tuned", 10)
            title = f"seconds until learned, {name}, against stock GPT-2 with AdamW"
            row(title, cell, baseline_cell, ratio(*ours, *baseline), "at least 30")


SECTIONS = [learning]

if __name__ == "__main__":
    for task_name in SPECS:
        print(*write_specs(task_name))
