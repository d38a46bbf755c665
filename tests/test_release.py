"""What users may hold from the release 3f2cfa4 keeps working. Every file in `stored/release` was made by it."""

import hashlib
import inspect
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import alchemy_core
from helpers import ROOT, commands, files, read_rows, write_rows

STORED = ROOT / "tests" / "stored" / "release"
CHECKSUMS = json.loads((STORED / "checksums.json").read_text())
SURFACE = json.loads((STORED / "surface.json").read_text())


@pytest.fixture
def stored():
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.fixture
def lab():
    pytest.importorskip("torch")
    return import_module("alchemy_core.lab")


@pytest.mark.parametrize("name", CHECKSUMS)
def test_specs_write_the_same_bytes(name):
    Path("s.yaml").write_text(json.dumps(CHECKSUMS[name]["spec"], ensure_ascii=False), encoding="utf-8")
    written = alchemy_core.run("s.yaml", plugins=[STORED / "plugin.py"] if name == "a plugin" else [])
    digests = {file.path.as_posix(): hashlib.sha256(file.path.read_bytes()).hexdigest() for file in written}
    assert digests == CHECKSUMS[name]["sha256"]


@pytest.mark.parametrize("folder", ["shards", "gzip", "parquet", "plugged"])
def test_datasets_are_held_to_their_manifests(stored, folder):
    reports = [report.as_dict() for report in alchemy_core.validate(folder, plugins=["plugin.py"])]
    assert {(report["valid"], report["checked_against"], *report["notes"]) for report in reports} == {
        (True, "its manifest")
    }


def test_files_made_from_files_are_valid(stored):
    assert [report.valid for report in alchemy_core.validate("derived")] == [True] * 3


def test_shards_count_as_done(stored):
    written = alchemy_core.run("data.yaml", output="shards", shards=3)
    assert [file.skipped for file in written] == [True] * 6


def test_predictions_are_diagnosed_by_their_manifest(stored):
    results = alchemy_core.score_file("derived/predictions.jsonl")
    assert (results["full"]["exact_match_accuracy"], results["diagnosis"]["diagnosed"]) == (1, 8)


def test_a_checkpoint_predicts_as_it_did(stored, lab):
    lab.predict("checkpoint", "lab.yaml", split="test", output="again.jsonl")
    assert read_rows("again.jsonl") == read_rows("derived/predictions.jsonl")


def test_an_interrupted_run_resumes(stored, lab):
    first_check = json.loads(Path("checkpoint/run.json").read_text())["history"][0]
    history = lab.train("lab.yaml", output="interrupted")["history"]
    assert (history[0], history[-1]["step"]) == (first_check, 300)
    assert history[-1]["loss"] < 0.05


def test_a_results_folder_loses_nothing(stored, lab):
    before = set(files("results"))
    (row,) = lab.experiment("lab.yaml", "results").rows
    assert before <= set(files("results"))
    assert (row["exact_match"], row["learned"]) == (1, True)
    assert set(Path(STORED, "results/results.csv").read_text().splitlines()[0].split(",")) <= set(row)


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_flags_remain(command):
    flags = {flag for parameter in commands()[tuple(command.split())].params for flag in parameter.opts}
    assert set(SURFACE["flags"][command]) <= flags


@pytest.mark.parametrize("name", SURFACE["names"])
def test_public_names_take_their_arguments(name):
    module, _, attribute = name.rpartition(".")
    if module.endswith("lab"):
        pytest.importorskip("torch")
    assert attribute in import_module(module).__all__
    value, released = getattr(import_module(module), attribute), SURFACE["names"][name]
    if released is None:
        return
    parameters = inspect.signature(value).parameters.values()
    present = [[parameter.name, parameter.kind.name] for parameter in parameters]
    positional = [parameter for parameter in released if parameter[1] != "KEYWORD_ONLY"]
    assert present[: len(positional)] == positional
    assert all(parameter in present for parameter in released)
    added = [parameter for parameter in parameters if [parameter.name, parameter.kind.name] not in released]
    assert all(parameter.default is not parameter.empty for parameter in added)


def test_spec_keys_remain(alchemy):
    def keys(schema, prefix=""):
        for name, inner in schema.get("properties", {}).items():
            yield prefix + name
            yield from keys(inner, f"{prefix}{name}.")
        if isinstance(schema.get("items"), dict):
            yield from keys(schema["items"], prefix)

    assert set(SURFACE["spec keys"]["all"]) <= set(keys(alchemy("schema spec").json))


def has_key(value, path):
    """Whether a dotted path leads somewhere. Lists are looked into, and * is any key."""
    if not path:
        return True
    if isinstance(value, list):
        return any(has_key(item, path) for item in value)
    items = value.items() if isinstance(value, dict) else ()
    return any(has_key(item, path[1:]) for key, item in items if path[0] in (key, "*"))


@pytest.mark.parametrize("with_lab", [False, True])
def test_json_keys_remain(alchemy, with_lab):
    if with_lab:
        pytest.importorskip("torch")
    for name in ("data.yaml", "lab.yaml"):
        shutil.copy(STORED / name, name)
    wrong = {"prompt": "A B [F1] [F1] <think>", "predict": "N O [F1] <answer> O N", "label": "N O [F1] <answer> A B"}
    write_rows("p.jsonl", [wrong])
    for line, keys in SURFACE["json keys"].items():
        if ("lab.yaml" in line) == with_lab:
            printed = alchemy(f"{line} --json", status=None).json
            assert [key for key in keys if not has_key(printed, key.split("."))] == [], line
