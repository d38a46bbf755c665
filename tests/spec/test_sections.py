"""Top-level keys that plugins add to specs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core import PluginError, SpecError
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Loader

BUDGET = {
    "type": "object",
    "properties": {"hours": {"type": "number", "minimum": 0}, "chain": {"type": "string"}, "task": {"type": "string"}},
    "additionalProperties": False,
}


def write(name, text):
    Path(name).write_text(text)
    return name


def plugin(returned):
    hook = f"@hookimpl\ndef alchemy_spec_sections():\n    return {returned}\n"
    return write("mine.py", f"from alchemy_core import SpecSection, hookimpl\n\n{hook}")


def section(key="budget", schema=BUDGET, read=None):
    return plugin(f"[SpecSection({key!r}, {schema!r}, {read})]")


def test_a_section_is_typed_swept_and_overridden():
    write("s.yaml", "chain: F1\nbudget: {hours: 1, chain: 010, task: x}\nsweep: {budget.hours: [2, 3e-1]}")
    variants = Loader({"budget.task": "y"}, section()).variants("s.yaml")
    assert [variant.sections["budget"] for variant in variants] == [
        {"hours": 2, "chain": "010", "task": "y"},
        {"hours": 0.3, "chain": "010", "task": "y"},
    ]


def test_a_file_may_have_both_a_section_and_decorated_functions():
    twice = "from alchemy_core import primitive\n@primitive\ndef twice(element):\n    return element * 2\n"
    write("mine.py", Path(section()).read_text() + twice)
    spec = {"transformations": {"T": {"primitive": "twice"}}, "chain": "T", "elements": {"length": 1}, "budget": {}}
    dataset = alchemy_core.load(spec, plugins="mine.py")
    assert (dataset[0]["answer"], dataset.spec.sections) == ("A A", {"budget": {}})


def test_a_spec_without_the_key_has_no_value():
    assert alchemy_core.load({"chain": "F1"}, plugins=section()).spec.sections == {}


def test_its_faults_are_reported_with_the_others():
    write("s.yaml", "chain: F9\nbudget:\n  hours: -1\n  minutes: 2\nbudgt: 1\nhours: 3")
    with pytest.raises(SpecError) as caught:
        alchemy_core.load("s.yaml", plugins=section())
    lines = str(caught.value).splitlines()
    assert [line.split(": ")[:2] for line in lines] == [
        ["s.yaml:1", "chain"],
        ["s.yaml:3", "budget.hours"],
        ["s.yaml:4", "budget.minutes"],
        ["s.yaml:5", "budgt"],
        ["s.yaml:6", "hours"],
    ]
    assert 'did you mean "budget"' in lines[3]
    assert "it belongs under budget" in lines[4]


def test_read_may_refuse_a_value():
    mine = section("ticket", {"type": "string"}, "int")
    assert alchemy_core.load({"chain": "F1", "ticket": "07"}, plugins=mine).spec.sections == {"ticket": 7}
    with pytest.raises(SpecError, match=r"s.yaml:2: ticket: invalid literal"):
        alchemy_core.load(write("s.yaml", "chain: F1\nticket: x"), plugins=mine)


@pytest.mark.parametrize(
    ("schema", "value", "read"),
    [
        ({}, {"a": [1]}, {"a": ["1"]}),
        ({"type": "array", "items": True}, [1], ["1"]),
        ({"type": "object", "additionalProperties": True}, {"a": 1}, {"a": "1"}),
        ({"enum": [1, 2]}, 2, 2),
        ({"anyOf": [{"type": "integer"}, {"type": "array", "items": {"type": "boolean"}}]}, [True], [True]),
        ({"$ref": "#/$defs/count", "$defs": {"count": {"type": "integer"}}}, 3, 3),
    ],
)
def test_a_schema_may_use_any_keyword(schema, value, read):
    dataset = alchemy_core.load({"chain": "F1", "mine": value}, plugins=section("mine", schema))
    assert dataset.spec.sections["mine"] == read


def test_records_and_manifests_do_without_the_plugin(alchemy):
    write("s.yaml", "chain: F1\nsize: 5\nbudget: {hours: 1}")
    alchemy(f"run s.yaml --plugin {section()}")
    assert "budget" not in Path("data/.s.jsonl.manifest").read_text()
    assert alchemy("validate data/s.jsonl --json").out.count("its manifest") == 1


def test_the_printed_schema_has_it(alchemy):
    keys = alchemy(f"schema spec --plugin {section()}").json["properties"]
    assert keys["budget"]["properties"].keys() == BUDGET["properties"].keys()
    assert "lr" in keys["training"]["properties"]


@pytest.mark.parametrize("key", ["labels", "select", "model", "metrics"])
def test_a_users_key_wins_over_ours(key):
    spec = Loader(plugins=section(key, {"type": "string"})).one({"chain": "F1", key: "mine", "seeds": [4]})
    assert spec.sections[key] == "mine"
    assert lab_settings(spec).seeds == (4,)
    assert "mine" not in json.dumps(spec.document)
    assert spec.evaluation.metrics == lab_settings(spec).select == ()


def test_a_key_of_two_plugins_is_refused_where_it_is_used(alchemy):
    write("other.py", Path(section()).read_text())
    write("s.yaml", "chain: F1\nbudget: {hours: 1}")
    both = "--plugin mine.py --plugin other.py"
    clash = 'two sections are named "budget", in other.py and in mine.py; rename one'
    assert f"s.yaml:2: budget: {clash}" in alchemy(f"preview s.yaml {both}", status=2).err
    assert clash in alchemy(f"plugins check {both}", status=1).out
    alchemy(f"preview F1 {both}")
    alchemy(f"schema spec {both}")


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("[SpecSection('noise', {})]", "specs use the key noise for their records"),
        ("[SpecSection('a.b', {})]", "a name without dots"),
        ("[SpecSection('mine', {'type': 'text'})]", "the section mine has an invalid schema"),
        ("[SpecSection('mine', int)]", "the section mine needs a JSON Schema"),
        ("{'mine': {}}", "must return a list of SpecSection"),
        ("1 / 0", "alchemy_spec_sections raised ZeroDivisionError"),
        ("[SpecSection('mine', {}, lambda value: value.nothing)]", "reading the section mine raised AttributeError"),
    ],
)
def test_a_faulty_section_is_refused(returned, message):
    with pytest.raises(PluginError, match=message):
        alchemy_core.load({"chain": "F1", "mine": 1}, plugins=plugin(returned))


def test_labels_may_name_what_are_rival_keys_elsewhere():
    spec = Loader().one({"chain": "F1", "labels": {"chain": "Chain", "task": "Task"}})
    assert lab_settings(spec).labels == {"chain": "Chain", "task": "Task"}


def test_a_spec_without_the_labs_keys_imports_none_of_their_readers():
    code = "import sys, alchemy_core; alchemy_core.load('F1F2'); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {name for name in imported if name.startswith("alchemy_core.lab.settings.")} == {
        "alchemy_core.lab.settings.section"
    }


def test_a_description_changes_no_file_of_a_dataset(alchemy):
    def written(description):
        write("s.yaml", f"chain: F1\nsize: 5\n{description}")
        alchemy("run s.yaml")
        return {path: path.read_bytes() for path in Path("data").iterdir()}

    assert written("") == written("description: 010") == written("description: Does it <b>help</b>?")
    assert alchemy_core.load("s.yaml").spec.description == "Does it <b>help</b>?"


def test_a_description_is_one_for_all_variants_unless_a_plugin_has_the_key():
    for sweep in ({"description": ["a", "b"]}, {"recipe": {"a": {"description": "a"}}}):
        with pytest.raises(SpecError, match="one description for all its variants"):
            Loader().variants({"chain": "F1", "sweep": sweep})

    loader = Loader(plugins=section("description", {"type": "integer"}))
    first, _ = loader.variants({"chain": "F1", "sweep": {"description": [1, 2]}})
    assert (first.description, first.sections) == ("", {"description": 1})
