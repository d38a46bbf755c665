"""A results folder is enough to run its experiment again, and a rerun loses nothing."""

import html
import json
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_core.spec.overrides import parse_overrides
from helpers import ROOT, files
from lab_helpers import TINY, read_csv, tiny

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.lab.results import provenance, provenance_copies

PLUGIN = """
from alchemy_core import primitive
from tools.order import turned

@primitive
def turn(element):
    "Reverse it."
    return turned(element)
"""


def command(folder="out"):
    return shlex.split(Path(folder, "provenance/command.sh").read_text(encoding="utf-8"), comments=True)[1:]


def test_a_colleague_gets_the_same_results_from_the_folder_alone(alchemy, write, monkeypatch):
    write("mine/code/my plugin.py", f"{PLUGIN}\nALCHEMY_FILES = ['tables/*.txt']")
    write("mine/code/tables/one.txt", "without this, the plugin is refused")
    write("mine/code/tools/order.py", "def turned(element): return element[::-1]")
    alchemy_core.run(TINY, output="mine/study/data")
    alchemy_core.run(TINY | {"chain": "F3"}, output="mine/other")
    splits = {"train": {}, "near": {"files": "data/spec/test.jsonl"}, "far": {"files": "absent.jsonl"}}
    sweep = {"model": {"thin": TINY["model"], "wide": TINY["model"] | {"width": 32}}, "training.lr": [0.1, 0.2]}
    keys = {"transformations": {"T": {"primitive": "turn"}}, "chain": "F1 T", "splits": splits, "sweep": sweep}
    write("mine/study/my study.yaml", json.dumps(TINY | keys))
    overrides = {"seeds": [3], "model.heads": 1, "training.lr": 0.01, "labels.near": "it's $HOME, `x` # é"}
    overrides["splits.far.files"] = ["../other/spec/test.jsonl"]
    lab.experiment("mine/study/my study.yaml", "mine/out", overrides=overrides, plugins="mine/code/my plugin.py")
    results = Path("mine/out/results.csv").read_bytes()
    shutil.copytree("mine/out/provenance", "theirs/provenance")
    shutil.rmtree("mine")
    monkeypatch.chdir("theirs")
    first = alchemy([*command("."), "--workers", "1", "--json"]).json
    assert (first["trained"], Path("results.csv").read_bytes()) == (2, results)
    second = alchemy([*command("."), "--workers", "1", "--json"]).json
    assert (second["trained"], second["notes"], Path("earlier").exists()) == (0, [], False)


@pytest.mark.parametrize("overrides", [{}, {"elements.file": "other.txt"}])
def test_a_file_of_elements_goes_along(alchemy, write, monkeypatch, overrides):
    write("study/words.txt", "A B\nC D\n"), write("other.txt", "A A\nB C\nD D\n")
    spec = TINY | {"elements": {"alphabet": "A-D", "file": "words.txt"}, "splits": {"train": {}, "test": {}}}
    (row,) = lab.experiment(write("study/s.yaml", json.dumps(spec)), "out", overrides=overrides).rows
    shutil.rmtree("study"), Path("other.txt").unlink()
    monkeypatch.chdir("out")
    again = alchemy([*command("."), "--workers", "1", "--json"]).json
    assert (again["trained"], again["results"], again["notes"]) == (0, [row], [])


def test_a_rerun_is_not_refused_for_a_key_that_the_overrides_left_idle(alchemy, monkeypatch):
    spec = tiny(train={"edits": {"mode": "slip", "p": 0.5}})
    lab.experiment(spec, "out", overrides={"template": "no_cot"})
    monkeypatch.chdir("out")
    assert alchemy([*command("."), "--workers", "1", "--json"]).json["trained"] == 0


def test_the_spec_has_the_overrides_and_each_variant_is_resolved():
    done = lab.experiment(TINY | {"sweep": {"training.lr": [0.1, 0.2]}}, "out", overrides={"seeds": [4]})
    assert lab.experiment("out/provenance/spec.yaml", "again").rows == done.rows
    variant = json.loads(Path("out/provenance/resolved.json").read_text())["variants"]["lr=0.2"]
    assert (variant["seeds"], variant["training"]["lr"], variant["training"]["batch_size"]) == ([4], 0.2, 32)


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\xa0"), max_size=8) | st.sampled_from(
    ["[F1] [F2]", "a, b", "- x", "null", "a: b", "", "#", "*a", "<<", "=", "---"]
)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.recursive(TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3)))
def test_any_value_comes_back_from_its_setting(value):
    assert parse_overrides([provenance.set_argument("key", value)]) == {"key": value}


def test_a_rerun_with_other_settings_keeps_the_earlier_results_and_says_what_changed(write, report):
    first = lab.experiment(tiny(test={"chains": ["F1", "F1 F3"]}), "out")
    mine = write("out/plots/mine.pdf", "mine")
    before = {name[4:]: Path(name).read_bytes() for name in files("out") if not name.startswith(("out/runs", "out/."))}
    second = lab.experiment(TINY, "out", overrides={"seeds": [1, 2]})
    assert "out/earlier/1 (changed: " in second.notes[-1]
    assert "seeds from unset to [1, 2]" in second.notes[-1]
    del before["plots/mine.pdf"]
    assert {name: Path("out/earlier/1", name).read_bytes() for name in before} == before
    assert Path("out/earlier/1", first.rows[0]["predictions"]).is_file()
    assert (Path("out/plots/by_depth.pdf").exists(), mine.exists()) == (False, True)
    shown = Path("out/report.html").read_text(encoding="utf-8").rpartition("</pre>")[0].rpartition(">")[2]
    assert shlex.split(html.unescape(shown))[1:] == command()
    assert command()[-2:] == ["--set", "seeds=[1, 2]"]


def test_an_edited_plugin_and_an_edited_table_count_as_changes(write):
    spec = TINY | {"transformations": {"F1": {"primitive": "turn"}}}
    write("tools/order.py", "def turned(element): return element[::-1]")
    lab.experiment(spec, "out", plugins=write("mine.py", PLUGIN))
    write("tools/order.py", "def turned(element): return element[1:] + element[:1]")
    assert "earlier/1 (changed: order.py, mine.py)" in lab.experiment(spec, "out", plugins="mine.py").notes[-1]
    assert "[::-1]" in Path("out/earlier/1/provenance/plugins/tools/order.py").read_text()
    write("out/results.csv", "my remarks")
    assert "earlier/2 (the settings are the same" in lab.experiment(spec, "out", plugins="mine.py").notes[-1]
    lab.experiment(TINY, "out")
    assert [Path(name).name for name in files("out/provenance")] == ["command.sh", "resolved.json", "spec.yaml"]


@pytest.mark.parametrize("damage", [None, "", "[]", '{"spec": 1}'])
def test_results_without_a_record_of_their_settings_are_kept_too(write, damage):
    stored = ROOT / "tests" / "stored" / "release"
    shutil.copytree(stored / "results", "out")
    if damage is not None:
        write("out/provenance/resolved.json", damage)
    assert "not recorded" in lab.experiment(stored / "lab.yaml", "out").notes[-1]
    assert read_csv("out/earlier/1/results.csv") == read_csv(stored / "results/results.csv")


def test_what_is_not_copied_is_named_and_still_found(monkeypatch):
    lab.train(TINY, output="train")
    (file,) = alchemy_core.run(TINY, split="test")
    monkeypatch.setattr(provenance_copies, "_MOST_COPIED", 10)
    spec = tiny({"split": "train"}, test={"files": str(file.path)}) | {"model": {"pretrained": "train"}}
    done = lab.experiment(spec, "out")
    assert [note.split()[3] for note in done.notes] == [f"{file.path.absolute()},", "the"]
    monkeypatch.chdir("out")
    assert lab.experiment("provenance/spec.yaml", ".").trained == 0


def test_a_plugin_that_is_an_object_is_said_to_be_missing():
    @alchemy_core.primitive
    def turn(element):
        """Reverse it."""
        return element[::-1]

    assert "given as objects" in lab.experiment(TINY, "out", plugins=turn).notes[0]


def test_a_run_says_what_its_data_was_and_which_step_it_kept():
    spec = tiny({"sweep": {"elements.length": [3]}, "validation": "dev", "steps": 100}, dev={"chain": "F3 F3 F3"})
    record = lab.train(spec, output="m")
    data = record["data"]
    again = alchemy_core.load(data["spec"], data["split"])
    assert (again.fingerprint, len(again), again[0]["input"]) == (record["records"], 64, data["example"]["input"])
    assert record["validation_data"]["split"] == "dev"
    assert record["kept_step"] == min(record["history"], key=lambda check: check["validation_loss"])["step"] < 100
    (file,) = alchemy_core.run(TINY, split="train")
    assert list(lab.train(file.path, output="f", spec=TINY)["data"]["files"]) == [str(file.path.absolute())]
