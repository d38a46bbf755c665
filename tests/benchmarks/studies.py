"""Run the shipped experiments, and write the figures and plots of docs/results.md into docs/results/."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
SPECS, PUBLISHED = ROOT / "specs" / "experiments", ROOT / "docs" / "results"
PLOT_SCALE, PLOT_COLOURS = 0.6, 64
PLACE = "seed stage split"
ACCURACY = "accuracy baseline baseline_accuracy"


@dataclass(frozen=True)
class Study:
    """What the page takes from an experiment: a plot of its report, and columns of its CSV files."""

    plot: str = "accuracy"
    columns: str = ACCURACY
    """Of `results.csv`. The swept keys, the place and the control are always kept."""
    table: str | None = None
    """A second CSV file of the experiment, which becomes `NAME-TABLE.csv`."""
    table_columns: str = ""


PARTS = "exact_match reasoning_exact_match answer_exact_match"
BY_LENGTH = {"table": "by_length", "table_columns": "length accuracy"}
FOLLOWING = "intervention step counted resumed follows_edit keeps_original"
PERTURBED = "intervention step counted changes_answer changes_anyway"
PROBED = "layer step accuracy untrained_accuracy shuffled_accuracy"
STUDIES = {
    "task": Study("exact_match", f"{PARTS} edit_distance corpus_bleu"),
    "fourth_chain": Study("edit_distance", f"{PARTS} edit_distance corpus_bleu"),
    "dropout": Study("edit_distance", f"{PARTS} edit_distance"),
    "finetuning": Study("exact_match", "exact_match base_exact_match selected"),
    "elements": Study("exact_match", "exact_match"),
    "length": Study("exact_match", "exact_match edit_distance corpus_bleu"),
    "depth": Study("exact_match", "exact_match"),
    "format": Study("exact_match", "exact_match"),
    "size": Study("exact_match", "exact_match parameters"),
    "temperature": Study("exact_match", "exact_match"),
    "pretrained": Study("exact_match", f"{PARTS} corpus_bleu replay_baseline answer_replay_baseline"),
    "composition": Study(),
    "variety": Study(),
    "state": Study(),
    "expressions": Study(),
    "lookahead": Study(columns=f"{ACCURACY} metrics.first_move"),
    "planning": Study("by_tag.steps"),
    "loops": Study("by_depth", table="by_depth", table_columns="depth accuracy"),
    "errors": Study(),
    "dependence": Study("interventions", table="interventions", table_columns=FOLLOWING),
    "removal": Study("probes", table="probes", table_columns=PROBED),
    "hiding": Study(
        "metrics.steps_found",
        f"{ACCURACY} metrics.steps_right metrics.steps_found",
        table="interventions",
        table_columns=PERTURBED,
    ),
    "reinforcement": Study("stages"),
    "amplify": Study(columns=f"{ACCURACY} metrics.steps_right"),
    "positions": Study(columns=f"{ACCURACY} exact_match"),
    "abacus": Study("by_length", **BY_LENGTH),
    "growth": Study("by_length", **BY_LENGTH),
    "tables": Study(),
}
UNPUBLISHED = ["paper", "quickstart"]


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(path, rows, columns):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([rounded(row[column]) for column in columns] for row in rows)


def rounded(cell):
    try:
        return f"{float(cell):.4g}" if "." in cell else cell
    except ValueError:
        return cell


def extract(source, target, columns):
    rows = read(source)
    swept = [column for column in rows[0] if column.startswith(("sweep.", "stage."))]
    write(target, rows, [*swept, *PLACE.split(), *columns.split()])


def shrink(source, target):
    with Image.open(source) as plot:
        size = round(plot.width * PLOT_SCALE), round(plot.height * PLOT_SCALE)
        smaller = plot.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        smaller.quantize(PLOT_COLOURS, Image.Quantize.FASTOCTREE).save(target, optimize=True)


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def note_minutes(name, minutes):
    path = PUBLISHED / "minutes.csv"
    rows = {row["study"]: row for row in read(path)} if path.exists() else {}
    rows[name] = {"study": name, "cpu_minutes": f"{minutes:.1f}"}
    write(path, [rows[study] for study in sorted(rows)], ["study", "cpu_minutes"])


def experiment(spec, folder, workers):
    command = [sys.executable, "-m", "alchemy_core", "experiment", spec, "--output", folder]
    if workers:
        command += ["--workers", workers]
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"failed: {spec}")


def publish(name, folder):
    study = STUDIES[name]
    extract(folder / "results.csv", PUBLISHED / f"{name}.csv", f"{study.columns} train_exact_match learned")
    if study.table:
        extract(folder / f"{study.table}.csv", PUBLISHED / f"{name}-{study.table}.csv", study.table_columns)
    shrink(folder / "plots" / f"{study.plot}.png", PUBLISHED / f"{name}.png")


def run(name, folder, workers):
    is_fresh = not folder.exists()
    before = children_cpu_seconds()
    experiment(f"experiments/{name}", folder, workers)
    if is_fresh:
        note_minutes(name, (children_cpu_seconds() - before) / 60)
    publish(name, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(STUDIES)}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs and reports here, and reuse them")
    parser.add_argument("--workers", metavar="N", help="default: the cores")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in STUDIES]:
        parser.error(f"unknown study: {', '.join(unknown)}")
    PUBLISHED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.names or STUDIES:
            run(name, Path(options.keep or scratch, name), options.workers)


if __name__ == "__main__":
    main()
