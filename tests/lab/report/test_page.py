"""What the page of an experiment says, and `alchemy report`."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from alchemy_core import AlchemyError, lab
from alchemy_core.evaluate.report.page import Fold, Plot
from alchemy_core.lab.reporting.report_files import describe_report, write_report
from alchemy_core.lab.reporting.stored.folder import read_experiment
from helpers import ROOT, files
from lab_helpers import read_csv, tables_of
from made_up import made_up

SPEC = {"chain": "F1 F2", "size": 20, "splits": {"train": {}, "test": {}}}
MARKUP = "<script>$x$"
STORED = ROOT / "tests" / "stored"


def described(folder="out"):
    return describe_report(read_experiment(Path(folder)))[0]


def plots_in(blocks):
    """The names of the plots among these blocks."""
    names = []
    for block in blocks:
        if isinstance(block, Fold):
            names += plots_in(block.blocks)
        elif isinstance(block, Plot):
            names.append(Path(block.files[0].path).stem)
    return names


def contents(folder):
    return {Path(name).relative_to(folder).as_posix(): Path(name).read_bytes() for name in files(folder)}


def rewrite(path, change, **dialect):
    rows = [change(row) for row in read_csv(path)]
    with Path(path).open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)


def test_users_text_stays_text(report):
    keys = {"sweep": {"seed": [1]}, "labels": {"seed=1": MARKUP}, "description": f"Is {MARKUP} text?"}
    experiment = made_up(SPEC | keys, seeds=[0])
    page = lab.report("out").path.read_text(encoding="utf-8")
    assert "Is &lt;script&gt;$x$ text?" in page
    assert "&lt;script&gt;$x$" in experiment._repr_html_()
    assert MARKUP not in page + experiment._repr_html_()


def test_the_page_shows_each_plot_once_and_has_the_outputs_of_every_stage(report):
    spec = {"chains": ["F1 F2", "F1 F2 F3"], "size": 20, "splits": SPEC["splits"], "sweep": {"seed": [1]}}
    stages = [{}, {"objective": "grpo"}]
    made_up(spec | {"labels": {"test": "New"}}, seeds=[4, 2], stages=stages, interventions=["slip"], curves=True)
    page = described()

    shown = plots_in([page.main_plot])
    for section in page.sections:
        shown += plots_in(section.blocks)
    assert shown == [
        *("interventions", "accuracy", "by_depth", "stages", "interventions_by_step", "edit_distance"),
        *("curves", "loss", "reward", "kept"),
    ]
    assert [(*outputs.keys.values(), outputs.intervention) for outputs in page.outputs] == [
        ("seed=1", seed, stage, "test", kind) for seed in "42" for stage in "12" for kind in ("", "slip")
    ]
    assert page.outputs[-1].labels == {"variant": "Data seed: 1", "stage": "2: Train (GRPO)", "split": "New"}


def test_the_errors_of_all_seeds_are_one_line(report):
    experiment = made_up(SPEC, seeds=[0, 1], records=10)
    wrong = sum(10 - outcome.scores["answers"]["right"] for outcome in experiment.outcomes)
    lab.report("out")
    _, _, line, *_ = Path("out/tables/errors.md").read_text().splitlines()
    assert 0 < wrong < 20
    assert f"no answer marker ({wrong / 20:.1%})" in line


def test_a_plot_that_could_not_be_read_is_left_out_with_a_note(report, monkeypatch):
    monkeypatch.setattr("alchemy_core.lab.reporting.plots.choice.MOST_BARS", 1)
    made_up(SPEC | {"sweep": {"seed": [0, 1]}}, seeds=[0], records=1)
    assert "plots/accuracy is left out" in described().notes[0]


def test_where_nothing_can_be_drawn_the_page_has_its_tables_and_the_reason(monkeypatch):
    monkeypatch.setattr("alchemy_core.lab.reporting.report_files.why_no_plots", lambda: "too little memory")
    made_up(SPEC, seeds=[0], records=1)
    page = described()
    assert (page.main_plot, page.notes, page.sections[0].title) == (None, ["too little memory"], "Results")


def test_characters_that_no_font_has_get_a_note(report):
    unassigned = "\u0378"
    made_up(SPEC | {"labels": {"accuracy": f"é{unassigned}"}}, seeds=[0], records=1)
    told = []
    assert write_report(Path("out"), told.append).notes == told
    assert "no installed font has" in told[0]


def test_the_tables_alone_give_the_same_figures_and_a_note(report, alchemy):
    made_up(SPEC | {"sweep": {"model.layers": [1, 2]}}, seeds=[0, 1], interventions=["slip"], samples=2, records=4)
    shutil.copytree("out", "shared", ignore=shutil.ignore_patterns("runs", "*.json"))
    assert tables_of("shared") == tables_of("out")

    printed = alchemy("report shared --json").json
    assert "no outputs to browse" in printed["notes"][-1]
    assert set(printed["files"]) == {name for name in files("shared") if not name.endswith(".csv")}
    assert described("shared").outputs == []


def test_a_seed_that_was_deleted_from_the_results_is_left_out_with_a_note(report):
    made_up(SPEC, seeds=[0, 1], records=1)
    results = Path("out/results.csv")
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:-1]))
    (note,) = [note for note in lab.report("out").notes if note.startswith("results.csv lacks")]
    assert "losses.csv" in note
    assert "of one training seed" in described().methods


def test_files_that_a_spreadsheet_saved_again_read_the_same():
    spec = SPEC | {"sweep": {"training.lr": ["1e-2", "1e-3"], "transformations.F1.n": [1]}}
    made_up(spec, seeds=[0], interventions=["slip"], records=4)
    before = tables_of()

    def as_a_spreadsheet(text):
        saved = {"True": "TRUE", "False": "FALSE", "1e-2": "0,01", "1e-3": "0,001", "1.0": "1", "0.5": "50%"}
        return saved.get(text, text.replace(".", ",") if text[:1].isdigit() else text)

    for path in Path("out").glob("*.csv"):
        rewrite(path, lambda row: {key: as_a_spreadsheet(row[key]) for key in reversed(row)}, delimiter=";")
    assert tables_of() == before

    Path("out/experiment.json").unlink()
    assert tables_of()["results"].header[:3] == ["F1 n", "Learning rate", "Split"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"accuracy": "75"}, r'results.csv:2: accuracy: "75" is no share'),
        ({"records": "1,000"}, "records: .* can be read in two ways"),
        ({"accuracy": ""}, "the column accuracy is empty"),
        ({"seed": "0"}, "results.csv:3 has the same variant, seed, stage and split as"),
    ],
)
def test_a_damaged_table_is_named_and_the_report_stays(cells, message):
    made_up(SPEC, seeds=[0, 1], records=1)
    Path("out/report.html").write_text("the page")
    rewrite("out/results.csv", lambda row: row | cells)
    before = contents("out")
    with pytest.raises(AlchemyError, match=message):
        describe_report(read_experiment(Path("out")))
    assert contents("out") == before


def test_a_wrong_folder_gets_a_line_that_says_what_to_give(report, alchemy, write):
    write("results/mine/results.csv", "a,b\n1,2\n")
    write("unfinished/runs/a/run.json", "{}")
    assert "name one of results/mine" in alchemy("report results", 2).err
    assert "give its folder" in alchemy("report results/mine/results.csv", 2).err
    assert "has not finished" in alchemy("report unfinished", 2).err
    assert "no such folder" in alchemy("report absent", 2).err
    assert "has no column variant" in alchemy("report results/mine", 1).err

    made_up(SPEC, seeds=[0], records=1)
    for record, message in (
        ({"version": 2}, "a later release"),
        ({"version": 1, "notes": 1}, "notes: expected a list"),
    ):
        write("out/experiment.json", json.dumps(record))
        assert message in alchemy("report out", 1).err


def test_no_cell_leads_the_page_to_a_file_outside_the_folder(report):
    (outcome,) = made_up(SPEC, seeds=[0], records=1).outcomes
    shutil.copy(outcome.predictions, "private.jsonl")
    for path in ("runs/../../private.jsonl", str(Path("private.jsonl").resolve())):
        rewrite("out/results.csv", lambda row, path=path: row | {"predictions": path})
        assert described().outputs == []


def test_results_with_a_stored_record_give_their_page(report):
    shutil.copytree(STORED / "0.2.0" / "results", "out")
    before = contents("out")

    lab.report("out")

    assert before.items() <= contents("out").items()
    assert {"results", "errors", "interventions"} <= {path.stem for path in Path("out/tables").iterdir()}
    page = described()
    assert len(page.outputs) == 3
    assert "1 layer, width 16, 2 attention heads" in page.methods


@pytest.mark.parametrize(
    ("release", "accuracy", "sets"),
    [("release", "Exact answer", 1), ("5cf64a0", "Accuracy", 2), ("fb0cd18", "Accuracy", 3)],
)
def test_results_of_earlier_releases_give_what_they_hold_and_lose_nothing(report, release, accuracy, sets):
    shutil.copytree(STORED / release / "results", "out")
    Path("out/report.html").write_text("with the audit")
    before = contents("out")
    before["report-original.html"] = before.pop("report.html")

    for _ in range(2):
        written = lab.report("out")
        assert before.items() <= contents("out").items()
    assert written.path.read_text(encoding="utf-8").count("Alchemy 0.1.0 computed these figures") == 1
    assert "The page that the experiment itself wrote is kept" in written.path.read_text("utf-8")
    assert Path("out/plots/loss.pdf").exists()

    table = tables_of()["results"]
    low = read_csv("out/results.csv")[0].get("accuracy_low", "0.6756")
    assert table.rows[0][table.header.index(accuracy) + 1].startswith(f"{float(low):.1%} to ")
    page = described()
    assert len(page.outputs) == sets
    assert "1 layer, width 16, 2 attention heads" in page.methods


def test_it_needs_no_extra_and_runs_no_plugin(write):
    shutil.copytree(STORED / "release" / "results", "out", ignore=shutil.ignore_patterns("run.json"))
    write("out/provenance/plugins/mine.py", "raise SystemExit('a plugin ran')")
    rewrite("out/results.csv", lambda row: row | {"exact_match": ""})  # so that there is one plot to draw
    hide = "import sys; sys.modules.update(dict.fromkeys('torch transformers accelerate filelock numba'.split()))"
    subprocess.run(
        [sys.executable, "-c", f"{hide}; from alchemy_core.cli import main; main()", "report", "out"], check=True
    )
    assert Path("out/plots/accuracy.pdf").read_bytes().startswith(b"%PDF")
