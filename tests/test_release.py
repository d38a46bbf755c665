"""What users may hold from a release keeps working.

Every file in `stored/release` was made by 3f2cfa4, and every file in `stored/5cf64a0` by that release.
"""

import hashlib
import inspect
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import alchemy_core
from helpers import ROOT, commands, files, read_rows, write_rows

FIRST, SECOND = RELEASES = [ROOT / "tests" / "stored" / name for name in ("release", "5cf64a0")]


def pinned(release, name):
    return json.loads((release / f"{name}.json").read_text())


def cases(name, part=None):
    """Each entry of a pinned file, in each release that has one."""
    return [
        pytest.param(release, key, value, id=f"{release.name}: {key}")
        for release in RELEASES
        if (release / f"{name}.json").exists()
        for key, value in (pinned(release, name)[part] if part else pinned(release, name)).items()
    ]


@pytest.fixture
def stored():
    shutil.copytree(FIRST, ".", dirs_exist_ok=True)


@pytest.fixture
def stored_second():
    shutil.copytree(SECOND, ".", dirs_exist_ok=True)


@pytest.fixture
def lab():
    pytest.importorskip("torch")
    return import_module("alchemy_core.lab")


@pytest.mark.parametrize(("release", "name", "case"), cases("checksums"))
def test_specs_write_the_same_bytes(release, name, case):
    Path("s.yaml").write_text(json.dumps(case["spec"], ensure_ascii=False), encoding="utf-8")
    plugins = [shutil.copy(release / "plugin.py", "plugin.py")] if name == "a plugin" else []
    written = alchemy_core.run("s.yaml", plugins=plugins)
    digests = {file.path.as_posix(): hashlib.sha256(file.path.read_bytes()).hexdigest() for file in written}
    assert digests == case["sha256"]


@pytest.mark.parametrize("folder", ["shards", "gzip", "parquet", "plugged"])
def test_datasets_are_held_to_their_manifests(stored, folder):
    reports = [report.as_dict() for report in alchemy_core.validate(folder, plugins=["plugin.py"])]
    assert {(report["valid"], report["checked_against"], *report["notes"]) for report in reports} == {
        (True, "its manifest")
    }


def test_files_made_from_files_are_valid(stored):
    assert [report.valid for report in alchemy_core.validate("derived")] == [True] * 2
    (predictions,) = alchemy_core.validate("derived/predictions.jsonl")
    assert predictions.unchecked.startswith("it is as `alchemy predict` wrote it")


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
    assert set(Path(FIRST, "results/results.csv").read_text().splitlines()[0].split(",")) <= set(row)


@pytest.mark.parametrize(("spec", "folder"), [("data", "shards"), ("plugged", "plugged")])
def test_shards_of_the_second_release_resume_and_validate(stored_second, spec, folder):
    lost = Path(folder, spec, "train-00001-of-00002.jsonl")
    content = lost.read_bytes()
    lost.unlink()
    written = alchemy_core.run(f"{spec}.yaml", output=folder, shards=2, plugins=["plugin.py"])
    assert [file.path for file in written if not file.skipped] == [lost]
    assert lost.read_bytes() == content
    reports = [report.as_dict() for report in alchemy_core.validate(folder, plugins=["plugin.py"])]
    assert {(report["valid"], report["checked_against"], *report["notes"]) for report in reports} == {
        (True, "its manifest")
    }


def test_stages_of_the_second_release_are_not_trained_again(stored_second, lab):
    before = {path: Path(path).read_bytes() for path in files("results") if path.endswith((".jsonl", ".safetensors"))}
    assert lab.experiment("lab.yaml", "results").trained == 0
    assert before == {path: Path(path).read_bytes() for path in before}
    for path in SECOND.glob("results/*.csv"):
        then, now = (file.read_text().splitlines() for file in (path, Path("results", path.name)))
        assert set(then[0].split(",")) <= set(now[0].split(","))
        assert len(then) == len(now)


def test_a_reply_journal_opens_and_loses_no_reply(stored_second, alchemy, server):
    pytest.importorskip("openai")
    from alchemy_clients.endpoints.journal import journal_beside

    lines = read_rows("asked/.p.jsonl.replies")
    alchemy(f"predict m F1F2 --chat --explain --limit 3 -o asked/p.jsonl --endpoint {server.url}")
    with journal_beside(Path("asked/p.jsonl")) as journal:
        assert [journal.get(line["request"]).predict for line in lines] == [line["reply"]["predict"] for line in lines]


@pytest.mark.parametrize(("release", "command", "released"), cases("surface", "flags"))
def test_flags_remain(release, command, released):
    flags = {flag for parameter in commands()[tuple(command.split())].params for flag in parameter.opts}
    removed = {"--plugin"} if command in ("noise", "mix") else set()  # they ignored it
    assert set(released) - removed <= flags


@pytest.mark.parametrize(("release", "name", "released"), cases("surface", "names"))
def test_public_names_take_their_arguments(release, name, released):
    module, _, attribute = name.rpartition(".")
    if module.endswith("lab"):
        pytest.importorskip("torch")
    assert attribute in import_module(module).__all__
    value = getattr(import_module(module), attribute)
    if released is None:
        return
    parameters = inspect.signature(value).parameters.values()
    present = [[parameter.name, parameter.kind.name] for parameter in parameters]
    positional = [parameter for parameter in released if parameter[1] != "KEYWORD_ONLY"]
    assert present[: len(positional)] == positional
    assert all(parameter in present for parameter in released)
    added = [parameter for parameter in parameters if [parameter.name, parameter.kind.name] not in released]
    assert all(parameter.default is not parameter.empty for parameter in added)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_spec_keys_remain(alchemy, release):
    def keys(schema, prefix=""):
        for name, inner in schema.get("properties", {}).items():
            yield prefix + name
            yield from keys(inner, f"{prefix}{name}.")
        if isinstance(schema.get("items"), dict):
            yield from keys(schema["items"], prefix)

    assert set(pinned(release, "surface")["spec keys"]["all"]) <= set(keys(alchemy("schema spec").json))


def has_key(value, path):
    """Whether a dotted path leads somewhere. Lists are looked into, and * is any key."""
    if not path:
        return True
    if isinstance(value, list):
        return any(has_key(item, path) for item in value)
    items = value.items() if isinstance(value, dict) else ()
    return any(has_key(item, path[1:]) for key, item in items if path[0] in (key, "*"))


@pytest.mark.parametrize("with_lab", [False, True])
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_json_keys_remain(alchemy, release, with_lab):
    if with_lab:
        pytest.importorskip("torch")
    if release == SECOND:
        shutil.copytree(SECOND, ".", dirs_exist_ok=True)
    for name in ("data.yaml", "lab.yaml"):
        shutil.copy(release / name, name)
    wrong = {"prompt": "A B [F1] [F1] <think>", "predict": "N O [F1] <answer> O N", "label": "N O [F1] <answer> A B"}
    write_rows("p.jsonl", [wrong])
    for line, keys in pinned(release, "surface")["json keys"].items():
        if ("lab.yaml" in line) == with_lab:
            if line == "validate data n.jsonl":  # without its manifest the noise is a fault, which has keys to check
                Path(".n.jsonl.manifest").unlink()
            printed = alchemy(f"{line} --json", status=None).json
            if printed.get("intervention"):  # each trace of the stored model was resumed, so no share has an interval
                assert printed["intervention"]["resumed"] > printed["intervention"]["counted"] == 0
                keys = [key for key in keys if not key.endswith("intervals.*")]
            assert [key for key in keys if not has_key(printed, key.split("."))] == [], line
