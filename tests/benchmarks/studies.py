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
PLOT_WIDTH, PLOT_COLOURS = 1100, 64
PLACE = "seed stage split"
ACCURACY = "accuracy baseline baseline_accuracy"


@dataclass(frozen=True)
class Study:
    """What the page takes from an experiment: a plot of its report, and columns of its CSV files."""

    plot: str | None = "accuracy"
    columns: str = ACCURACY
    """Of `results.csv`. The swept keys, the place and the control are always kept."""
    table: str | None = None
    """A second CSV file of the experiment, which becomes `NAME-TABLE.csv`."""
    table_columns: str = ""


PARTS = "exact_match reasoning_exact_match answer_exact_match"
FOLLOWING = "intervention step counted resumed follows_edit keeps_original"
PROBED = "layer step accuracy untrained_accuracy shuffled_accuracy"
STUDIES = {
    "quickstart": Study(None, "exact_match"),
    "task": Study(None, f"{PARTS} edit_distance corpus_bleu"),
    "fourth_chain": Study(None, f"{PARTS} edit_distance corpus_bleu"),
    "elements": Study(None, "exact_match"),
    "length": Study(None, "exact_match edit_distance corpus_bleu"),
    "depth": Study(None, "exact_match"),
    "format": Study("exact_match", "exact_match"),
    "finetuning": Study(None, "exact_match base_exact_match selected"),
    "size": Study(None, "exact_match parameters"),
    "temperature": Study(None, "exact_match"),
    "pretrained": Study(None, f"{PARTS} corpus_bleu replay_baseline answer_replay_baseline"),
    "composition": Study(),
    "state": Study(None),
    "tables": Study(None),
    "positions": Study("accuracy", f"{ACCURACY} exact_match"),
    "errors": Study(),
    "dependence": Study(None, table="interventions", table_columns=FOLLOWING),
    "removal": Study("probes", table="probes", table_columns=PROBED),
    "reinforcement": Study(None, f"{ACCURACY} pass_at_8"),
    "growth": Study(None, table="by_length", table_columns="length accuracy"),
    "expressions": Study("by_tag.operators", table="by_tag", table_columns="tag value accuracy"),
    "lookahead": Study(),
    "planning": Study(None, f"{ACCURACY} exact_match"),
}
UNPUBLISHED = ["dropout", "paper", "variety"]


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
        plot.thumbnail((PLOT_WIDTH, plot.height), Image.Resampling.LANCZOS)
        plot.convert("RGB").quantize(PLOT_COLOURS, Image.Quantize.FASTOCTREE).save(target, optimize=True)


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


def run(name, folder, workers):
    study, is_fresh = STUDIES[name], not folder.exists()
    before = children_cpu_seconds()
    experiment(f"experiments/{name}", folder, workers)
    if is_fresh:
        note_minutes(name, (children_cpu_seconds() - before) / 60)
    extract(folder / "results.csv", PUBLISHED / f"{name}.csv", f"{study.columns} train_exact_match")
    if study.table:
        extract(folder / f"{study.table}.csv", PUBLISHED / f"{name}-{study.table}.csv", study.table_columns)
    if study.plot:
        shrink(folder / "plots" / f"{study.plot}.png", PUBLISHED / f"{name}.png")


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
