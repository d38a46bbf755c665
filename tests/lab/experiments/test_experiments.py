import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from helpers import ROOT, read_rows, write_rows
from lab_helpers import TINY, read_csv, tiny, weights

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402
from alchemy_core.lab.models.backends import load_model  # noqa: E402

STORED = ROOT / "tests" / "stored" / "release"


def work(spec=TINY, **overrides):
    done = lab.experiment(spec, "out", overrides=overrides)
    return done.trained, done.tested


def test_users_names_stay_text_in_the_results(alchemy, write, report):
    write("s.yaml", json.dumps(TINY | {"splits": {"train": {}, "=<b>$x$": {"size": 8}}}))
    printed = alchemy("experiment s.yaml -o out --workers 1").out
    (row,) = read_csv("out/results.csv")
    assert (row["split"], row["learned"]) == ("'=<b>$x$", "False")
    assert len(read_rows(Path("out", row["predictions"]))) == 8
    assert "<b>$x$" not in Path("out/report.html").read_text(encoding="utf-8")
    assert "did not learn" in printed


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, (0, 0)),
        ({"labels": {"test": "Held out"}}, (0, 0)),
        ({"decoding.temperature": 1}, (0, 1)),
        ({"splits.test.size": 9}, (0, 1)),
        ({"transformations.F1.n": 2}, (1, 2)),
        ({"training.lr": 0.01}, (1, 2)),
        ({"model.backend": "pytorch"}, (1, 2)),
    ],
)
def test_only_what_a_change_decides_is_done_again(change, expected):
    assert work() == (1, 2)
    assert work(**change) == expected


def test_another_device_or_precision_trains_again(monkeypatch):
    for hardware in ({}, {"device": "a GPU", "precision": "bf16"}, {"device": "a GPU", "precision": "fp32"}):
        for module in ("experiments.pipeline", "training.stage_folder", "models.placement"):
            monkeypatch.setattr(
                f"alchemy_core.lab.{module}.model_identity", lambda *_, hardware=hardware: hardware, raising=False
            )
        assert work() == (1, 2)


@pytest.mark.parametrize(
    ("file", "key", "value"), [("config", "n_head", 4), ("tokenizer_config", "padding_side", "left")]
)
def test_the_config_and_tokenizer_of_a_pretrained_folder_count(file, key, value):
    lab.train(TINY, output="base")
    spec = TINY | {"model": {"pretrained": "base"}}
    assert [work(spec), work(spec)] == [(1, 2), (0, 0)]
    path = Path(f"base/{file}.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    assert work(spec) == (1, 2)


def predictions_written():
    return {path: path.stat().st_mtime_ns for path in Path("out/runs").rglob("*.jsonl")}


def test_stored_runs_outlive_an_upgrade_and_keep_their_predictions():
    shutil.copytree(STORED / "results", "out")
    (record,) = Path("out/runs").glob("*/run.json")
    record.write_text(record.read_text().replace('"torch": "', '"torch": "0.'))
    written = predictions_written()
    assert [work(STORED / "lab.yaml"), work(STORED / "lab.yaml")] == [(0, 2), (0, 0)]
    assert written.items() <= predictions_written().items()


def test_outdated_scores_are_made_again_without_predicting(monkeypatch):
    work()
    written = predictions_written()
    monkeypatch.setattr("alchemy_core.lab.testing.split_tests._SCORES_VERSION", -1)
    assert [work(), work()] == [(0, 2), (0, 0)]
    assert predictions_written() == written


def test_a_stored_run_of_a_gpu_does_not_stand_for_one_of_the_cpu():
    shutil.copytree(STORED / "results", "out")
    (record,) = Path("out/runs").glob("*/run.json")
    record.write_text(record.read_text().replace('"device": "cpu"', '"device": "another GPU"'))
    assert work(STORED / "lab.yaml")[0] == 1


@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
def test_an_emptied_test_file_is_made_again(suffix):
    before = lab.experiment(TINY, "out")
    before.outcomes[0].predictions.with_suffix(suffix).write_text("")
    after = lab.experiment(TINY, "out")
    assert (after.tested, after.rows) == (1, before.rows)


def test_deleted_weights_take_their_tests_with_them():
    folder = lab.experiment(TINY, "out").outcomes[0].stage.folder
    (folder / "model.safetensors").unlink()
    assert work() == (1, 2)


def test_a_test_split_past_the_context_is_refused_before_training():
    with pytest.raises(alchemy_core.AlchemyError, match=r"long: the record .* needs 45 tokens"):
        lab.experiment(tiny(long={"elements": {"length": 13}, "size": 4}), "out")
    assert not Path("out").exists()


def test_a_diverged_run_does_not_stop_the_others():
    with pytest.raises(alchemy_core.AlchemyError, match=r"lr=1e39.*lower training.lr"):
        lab.experiment(TINY | {"sweep": {"training.lr": ["1e39", 0.02]}}, "out")
    assert work() == (0, 0)


def test_progress_counts_steps_and_tests():
    seen = []
    lab.experiment(TINY, "out", overrides={"seeds": [0, 1]}, progress=lambda *counts: seen.append(counts))
    assert {total for _, total in seen} == {sum(count for count, _ in seen)} == {2 * (6 + 2)}
    assert seen.count((1, 16)) == 12


OBJECTIVE = """
from alchemy_core import objective

@objective
def scaled(learner, *, factor: float = 1.0):
    for examples in learner.batches():
        yield examples.imitated(factor=factor)
"""


def test_workers_give_what_one_process_does(write):
    """They need the files, the plugins and the labels of earlier stages. Starting them is slow, so one test has all."""
    file = {"files": str(write_rows("f.jsonl", alchemy_core.load(TINY, "train"))), "size": 9}
    stages = [
        {},
        {"split": "file", "objective": "scaled", "sweep": {"factor": [0.5]}},
        {"objective": "self_label"},
        {"objective": "self_label", "rehearse": {"records": 0.25, "labels": 0.25}},
    ]
    spec = tiny(*stages, file=file) | {"seeds": [0, 1]}
    plugin = write("p.py", OBJECTIVE)
    seen = []
    two = lab.experiment(spec, "two", plugins=plugin, workers=2, progress=lambda count, _: seen.append(count))
    one = lab.experiment(spec, "one", plugins=plugin)
    assert two.rows == one.rows
    assert weights(two.outcomes[-1].stage.folder) == weights(one.outcomes[-1].stage.folder)
    assert two.outcomes[1].stage.history[-1].figures == {"factor": 0.5}
    assert sum(seen) == 2 * (4 * 6 + 4 + 2)  # for each seed: the steps, the tests and the controls


def test_results_by_depth_and_length_add_up():
    spec = tiny(test={"chains": ["F1", "F1 F3"], "elements": {"length": [1, 2]}})
    (row,) = lab.experiment(spec, "out", overrides={"training.steps": 60}).rows
    for name in ("depth", "length"):
        groups = read_csv(f"out/by_{name}.csv")
        assert [group[name] for group in groups] == ["1", "2"]
        right = sum(int(group["records"]) * float(group["exact_match"]) for group in groups)
        assert right == pytest.approx(row["records"] * row["exact_match"])
        assert right > 0


def test_each_stage_knows_the_lengths_that_were_trained_on_and_which_had_labels():
    stages = [
        {"sweep": {"elements.length": [1, 3]}},
        {"objective": "self_label", "sweep": {"elements.length": ["3-4"]}},
    ]
    outcomes = lab.experiment(tiny(*stages), "out").outcomes
    assert [outcome.stage.trained_on["by_length"] for outcome in outcomes] == [
        {"1": True},
        {"1": True, "3": True},
        {"1": True, "3": True, "4": False},
    ]


def test_the_tuned_path_imports_neither_torch_nor_transformers(write, monkeypatch):
    """Modules of these names that fail stand in for them, in the command and in its workers."""
    for name in ("torch", "transformers", "pandas"):
        write(f"absent/{name}.py", f"raise SystemExit('{name} was imported')")
    stages = tiny({}, {"objective": "grpo"}, {"objective": "self_label"})
    write("s.yaml", json.dumps(stages | {"seeds": [0, 1]}))
    script = """
        from alchemy_core import lab
        from alchemy_core.lab.reporting import report_files

        if __name__ == "__main__":
            report_files.write_report = lambda *_: None
            print(lab.experiment("s.yaml", overrides={"training.evaluate_every": 3}, workers=2).trained)
    """
    monkeypatch.setenv("PYTHONPATH", "absent")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert subprocess.check_output([sys.executable, write("go.py", script)], text=True) == "6\n"


def test_a_notebook_shows_the_table():
    done = lab.experiment(TINY | {"sweep": {"training.lr": [0.01, 0.02]}}, "out")
    rows = [line.split()[:2] for line in repr(done).splitlines() if line.startswith("0.0")]
    assert rows == [["0.01", "test"], ["0.02", "test"]]
    assert done._repr_html_().count("<tr") == 3


def test_the_rows_make_a_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(lab.experiment(tiny({}, {"sweep": {"lr": [0.01]}}), "out").rows)
    assert list(frame.columns) == list(read_csv("out/results.csv")[0])
    assert frame["stage.lr"].isna().tolist() == [True, False]


def test_any_run_gives_its_model_and_tokenizer():
    done = lab.experiment(tiny({}, {}) | {"seeds": [0, 1], "sweep": {"training.lr": [0.01, 0.02]}}, "out")
    for options, place in (({}, 5), ({"seed": 1}, 7), ({"seed": 1, "stage": 1}, 6)):
        model, tokenizer = done.load("lr=0.02", **options)
        stored = load_model(done.outcomes[place].stage.folder).weights()["transformer.wte.weight"]
        assert (model.transformer.wte.weight.detach().numpy() == stored).all()
    assert tokenizer.decode(tokenizer("A B [F1]")["input_ids"]) == "A B [F1]"
    with pytest.raises(alchemy_core.AlchemyError, match=r'name one variant of "lr=0.01", "lr=0.02"'):
        done.load()


def test_runs_from_before_and_after_an_upgrade_get_a_warning():
    path = lab.experiment(TINY, "out").outcomes[0].stage.folder / "run.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"versions": record["versions"] | {"numpy": "1.0"}}))
    alone, mixed = (lab.experiment(TINY, "out", overrides={"seeds": seeds}).warnings for seeds in ([0], [0, 1]))
    assert ["versions (numpy 1.0 and " in warnings[-1] for warnings in (alone, mixed)] == [False, True]


@pytest.mark.parametrize(
    ("split", "message"),
    [({"elements": {"alphabet": "X-Z"}}, "no token"), ({"elements": {"length": 20}}, "context is 32")],
)
def test_a_test_that_a_pretrained_model_cannot_take_is_refused_before_training(split, message):
    lab.train(TINY, output="base")
    spec = TINY | {"model": {"pretrained": "base"}, "splits": {"train": {}, "odd": split | {"size": 2}}}
    with pytest.raises(alchemy_core.AlchemyError, match=f"odd: .*{message}"):
        lab.experiment(spec, "out")
    assert not Path("out").exists()
