"""What the lab's tests share."""

import csv
from pathlib import Path

from alchemy_core.lab.reporting.figures import measurements
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.plots.choice import charts
from alchemy_core.lab.reporting.stored.folder import read_experiment
from alchemy_core.lab.reporting.tables import report_tables

TINY = {
    "elements": {"alphabet": "A-D", "length": 2},
    "transformations": {"F1": {"n": 1}},
    "chain": "F1 F3",
    "splits": {"train": {}, "test": {"size": 8}},
    "model": {"layers": 1, "width": 16, "heads": 2, "context": 32},
    "training": {"steps": 6, "check_every": 2, "lr": 0.02},
}


def tiny(*stages, **splits):
    """The tiny spec with these stages, and further splits."""
    training = dict(TINY["training"])
    for key in ("steps", "lr"):
        if stages and all(key in stage for stage in stages):
            del training[key]  # it would have no effect
    return TINY | {"training": training, "stages": list(stages) or None, "splits": TINY["splits"] | splits}


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


def read_csv(path):
    with Path(path).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def interrupt_after(steps):
    """A `progress` that presses Ctrl-C."""
    done = []

    def progress(count, total):
        done.append(count)
        if sum(done) >= steps:
            raise KeyboardInterrupt

    return progress


def stored(folder="out"):
    """The experiment in a results folder, and its labels."""
    experiment = read_experiment(Path(folder))
    return experiment, Labels(experiment)


def charts_of(folder="out"):
    experiment, labels = stored(folder)
    return charts(measurements(experiment), labels)


def tables_of(folder="out"):
    experiment, labels = stored(folder)
    return report_tables(measurements(experiment), labels)
