"""Let `alchemy tune` try each way of training that fails its control in a study, and write failing.csv."""

import argparse
import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from alchemy_core import lab
from alchemy_core.spec.loader import Loader
from studies import PUBLISHED, read, write

COLUMNS = ["arm", "minutes", "settings_tried", "learned", "best_settings", "best_steps", "best_share"]


@dataclass(frozen=True)
class Arm:
    """One variant of a study."""

    study: str
    picked: dict
    """A value for each swept key."""
    held: dict = field(default_factory=dict)
    """Settings that the question depends on, which `tune` must leave alone."""


ARMS = {
    "lookahead forward": Arm("lookahead", {"recipe": "forward"}),
    "expressions direct": Arm("expressions", {"recipe": "direct"}),
    "errors direct": Arm("errors", {"recipe": "direct", "decoding.temperature": 0}),
    "errors swapped": Arm("errors", {"recipe": "swapped", "decoding.temperature": 0}),
    "loops shallow": Arm("loops", {"recipe": "shallow"}, held={"model.layers": 1}),
    "amplify untraced": Arm("amplify", {"recipe": "longer", "splits.train.mix.0.weight": 0}),
    "state direct 4": Arm("state", {"recipe": "direct", "chains": "4"}),
    "state direct 12": Arm("state", {"recipe": "direct", "chains": "12"}),
    "removal direct": Arm("removal", {"recipe": "direct"}),
}


def plain_spec(arm):
    """The arm as a spec without a sweep, so that `tune` may change its rate too, and on a seed that no study reports.

    Its defaults are written out. So a wider model keeps the `model.init` of the study's width.
    """
    variant = Loader(arm.picked).one(f"experiments/{arm.study}")
    spec = {key: value for key, value in variant.document.items() if key != "labels"}
    return spec | {"seeds": [100]}


def tune(name, folder, minutes):
    arm, spec = ARMS[name], folder / f"{name.replace(' ', '_')}.yaml"
    spec.write_text(yaml.safe_dump(plain_spec(arm), sort_keys=False), encoding="utf-8")
    found = lab.tune(spec, minutes=minutes, overrides=arm.held, workers=os.cpu_count())

    path = PUBLISHED / "failing.csv"
    rows = {row["arm"]: row for row in read(path)} if path.exists() else {}
    rows[name] = {
        "arm": name,
        "minutes": f"{found.seconds / 60:.1f}",
        "settings_tried": str(len(found.trials)),
        "learned": str(found.learned),
        "best_settings": json.dumps(found.best.settings),
        "best_steps": str(found.best.steps),
        "best_share": str(found.best.share),
    }
    write(path, [rows[arm] for arm in ARMS if arm in rows], COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ARM", help=f"default: all of {', '.join(ARMS)}")
    parser.add_argument("--minutes", type=float, default=3)
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in ARMS]:
        parser.error(f"unknown arm: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in options.names or ARMS:
            tune(name, Path(scratch), options.minutes)


if __name__ == "__main__":
    main()
