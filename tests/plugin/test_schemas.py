"""The printed schemas, under stock `jsonschema`."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

import oracle
from alchemy_core import load
from alchemy_core.plugin.registry import load_plugins
from alchemy_core.spec.editor_schemas import editor_schema
from alchemy_core.spec.schemas.record_schemas import published_schema, record_schema
from helpers import ROOT

PUBLISHED = ("F1", "F2", "F1F1", "F1F2", "F2F1", "F2F2", "F1F1F1", "F2F2F2")
published = Draft202012Validator(published_schema())


@pytest.fixture(scope="module")
def specs():
    return Draft202012Validator(editor_schema(load_plugins()))


@pytest.mark.parametrize("name", ["spec", "record", "published"])
def test_the_kept_schemas_are_current(alchemy, name):
    printed = alchemy(f"schema {name}").json
    kept = json.loads((ROOT / "docs" / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8"))
    assert printed == kept, "run python tests/generated_docs.py"
    assert printed["$id"] == f"urn:alchemy:schema:{name}:1"
    Draft202012Validator.check_schema(printed)


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_record_passes_and_no_damaged_one_does(name):
    dataset = load(name)
    for index in range(0, len(dataset), 9001):
        published.validate(dataset[index])
    record = dataset[731]
    others = [load(other)[731] for other in PUBLISHED]
    for field, text in record.items():
        damaged = {"", text + "\n", "\n" + text, text + " ", text + " A", text[:-1], text.lower(), "zzz", None, 1}
        if field != "transformation":
            damaged.update(other[field] for other in others if len(other[field]) != len(text))
        for value in damaged - {text}:
            assert not published.is_valid(record | {field: value}), (field, value)
        assert not published.is_valid({key: value for key, value in record.items() if key != field})
    for other in others:
        assert published.is_valid(record | {"transformation": other["transformation"]}) == (other == record)
    assert not published.is_valid(record | {"id": "1"})


def test_other_records_are_not_published_ones():
    assert not published.is_valid(dict.fromkeys(oracle.record("ABCD", ["F1"]), ""))
    assert not published.is_valid(oracle.record("ABC", ["F1"]))
    assert not published.is_valid(oracle.record("ABCD", ["F1", "F2", "F1"]))
    wrong_step = oracle.record("ABCD", ["F1", "F2"]) | {"reasoning": "N O P Q [F1]"}
    assert not published.is_valid(wrong_step)


def test_an_instruction_does_not_end_in_a_line_break():
    record = oracle.record("AB", ["F1"]) | {"instruction": "<answer>\n"}
    assert not Draft202012Validator(record_schema()).is_valid(record)


def test_every_shipped_spec_passes_as_pyyaml_reads_it(specs):
    for path in (ROOT / "specs").rglob("*.yaml"):
        specs.validate(yaml.safe_load(path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "keys",
    [
        "training: {lr: 3e-4, steps: 1e3}",
        "stages: [{lr: 1.5E3}]",
        "edits: {mode: slip, p: 1e-2}",
        "template: {step: '{after}'}",
        "notation: null",
        "transformations: {G: {primitive: add, other: [1, 2]}}",
        "transformations: {F1: {primitive: repeat, times: 3}, F2: {n: 2}, F3: {chain: F1 F2}}",
        "sweep: {template: {short: no_cot, own: {step: '{after}'}}}",
    ],
)
def test_what_alchemy_reads_passes(specs, keys):
    specs.validate(yaml.safe_load(f"chain: F1\n{keys}"))


@pytest.mark.parametrize(
    "keys",
    [
        "transformations: {G: {primitive: rott}}",
        "transformations: {F1: {primitive: rott}}",
        "transformations: {F1: {primitive: repeat, n: 3}}",
        "splits: {a: {transformations: {G: {primitive: rott}}}}",
        "template: nocot",
        "splits: {a: {template: nocot}}",
        "mix: [{weight: 1, template: nocot}]",
        "sweep: {template: [cot, nocot]}",
        "notation: prosa",
        "edits: {mode: slipp, p: 0.1}",
        "task: path",
        "task: {name: path}",
        "elements: {source: bracket}",
        "metrics: [lenght]",
        "baselines: [outermost]",
        "interventions: [slipp]",
        "training: {objective: grp}",
        "stages: [{objective: grpo, reward: answr}]",
        "training: {lr: fast}",
        "training: {lr: -3e-4}",
    ],
)
def test_a_slip_is_refused(specs, keys):
    assert not specs.is_valid(yaml.safe_load(f"chain: F1\n{keys}"))


def test_a_given_plugins_names_are_allowed(alchemy, write, specs):
    primitive = "@primitive\ndef rot(element, *, by: int = 1):\n    return element\n"
    template = "@template\ndef quiet(steps):\n    return ''\n"
    write("mine.py", f"from alchemy_core import primitive, template\n{primitive}{template}")
    transformations = {"F1": {"primitive": "rot", "n": 3}, "G": {"primitive": "rot", "by": 2}}
    spec = {"chain": "F1 G", "template": "quiet", "transformations": transformations}
    Draft202012Validator(alchemy("schema spec --plugin mine.py").json).validate(spec)
    assert not specs.is_valid(spec)
    alchemy("schema published --plugin mine.py", status=2)
