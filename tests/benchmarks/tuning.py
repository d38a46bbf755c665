"""Try learning rates for each recipe of a study, on other seeds and records than it reports, into tuning.csv."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from studies import PUBLISHED, SPECS, experiment, read, write

TEST_PART, VALIDATION_PART = "[0.9, 1.0]", "[0.8, 0.9]"
COLUMNS = ["study", "variant", "lr", "seed", "split", "accuracy", "train_exact_match"]


@dataclass(frozen=True)
class Tuning:
    split: str = "test"
    """The split that chooses. It has the validation part in place of the test part."""
    rates: tuple[float, ...] = (1e-3, 3e-3, 8e-3, 2e-2)
    skipped: str | None = None
    """A recipe that takes the rate of another, or the settings that `tune` found."""


MUON_RATES = (2e-3, 6e-3, 1.2e-2)
TUNED = {
    "composition": Tuning("unseen", (3e-3, 8e-3, 2e-2), skipped="longer"),
    "state": Tuning("unseen", (3e-3, 8e-3, 2e-2), skipped="tuned"),
    "tables": Tuning("unseen", (1e-3, 2e-3, 3e-3, 8e-3)),
    "positions": Tuning("trained", (2e-3, 4e-3, 8e-3)),
    "removal": Tuning(rates=(1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 4e-3, 8e-3), skipped="tuned"),
    "pretrained": Tuning("seen", (3e-4, 1e-3)),
    "errors": Tuning(rates=MUON_RATES),
    "expressions": Tuning(rates=MUON_RATES, skipped="tuned"),
    "lookahead": Tuning(rates=MUON_RATES, skipped="tuned"),
    "planning": Tuning("deeper", MUON_RATES),
    "abacus": Tuning(rates=MUON_RATES),
    "loops": Tuning(rates=(2e-3, 6e-3, 8e-3)),
    "reinforcement": Tuning(),
    "amplify": Tuning(rates=(1e-3, 3e-3, 8e-3)),
    "hiding": Tuning(rates=(1e-3, 3e-3, 8e-3)),
    "growth": Tuning(rates=(3e-3, 8e-3, 2e-2)),
}


def trial(name, seeds, rates):
    """The study's spec on the validation part, with a sweep of rates."""
    spec = yaml.safe_load((SPECS / f"{name}.yaml").read_text(encoding="utf-8").replace(TEST_PART, VALIDATION_PART))
    sweep = spec.setdefault("sweep", {})
    recipes = sweep.get("recipe", {})
    recipes.pop(TUNED[name].skipped, None)
    for recipe in recipes.values():
        recipe.pop("training.lr", None)
    sweep["training.lr"] = list(rates)
    for needless in ("labels", "probes", "interventions"):
        spec.pop(needless, None)
    return spec | {"seeds": seeds}


def tune(name, folder, seeds, rates, workers):
    folder.mkdir(parents=True, exist_ok=True)
    spec = folder / f"{name}.yaml"
    spec.write_text(yaml.safe_dump(trial(name, seeds, rates), sort_keys=False), encoding="utf-8")
    experiment(spec, folder / name, workers)
    path = PUBLISHED / "tuning.csv"
    rows = [row for row in read(path) if row["study"] != name] if path.exists() else []
    last = {}
    for row in read(folder / name / "results.csv"):
        lr = row.pop("sweep.training.lr")
        variant = " ".join(value for column, value in row.items() if column.startswith("sweep."))
        if row["split"] == TUNED[name].split:
            last[variant, lr, row["seed"]] = row | {"study": name, "variant": variant, "lr": lr}
    write(path, sorted([*rows, *last.values()], key=lambda row: row["study"]), COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TUNED)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100])
    parser.add_argument("--rates", type=float, nargs="+", help="default: the study's")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs here, and reuse them")
    parser.add_argument("--workers", metavar="N", help="default: the cores")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rates = options.rates or TUNED[options.name].rates
        tune(options.name, Path(options.keep or scratch), options.seeds, rates, options.workers)


if __name__ == "__main__":
    main()
