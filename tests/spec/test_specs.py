from pathlib import Path, PureWindowsPath

import jsonschema
import pytest
import yaml

import alchemy_core
import helpers
import oracle
from alchemy_core.spec import spec_files as source
from helpers import make

CLEAN = "elements: {length: 2}\nchain: [F1, F2]\n"


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.strip(),
        CLEAN.replace(" ", "\xa0"),
        "elements: {length: 2}\nchain: F1 F2",
        'elements: {length: 2.0}\nchain: "[F1] [F2]"',
        'elements: {length: "2"}\nchain: ["[F1]", "[F2]"]',
        "---\nelements:\n  length: 2\n  alphabet: A-M N-Z\nchain:\n- F1\n- F2\nsize:\n",
        "splits:\n  a: &base {elements: {length: 2}}\n  train: {<<: *base, chain: 'F1, F2'}\nchain: F3",
    ],
)
def test_as_people_type_them(write, text):
    assert alchemy_core.load(write("s.yaml", text), "train")[27] == oracle.record("BB", ["F1", "F2"])


def test_atoms_stay_as_they_were_typed(write):
    spec = write("s.yaml", "elements: {alphabet: [NO, ON, 010, 1, 1.50, null, ~], length: 1}\nchain: F3")
    assert [row["answer"] for row in alchemy_core.load(spec)] == ["NO", "ON", "010", "1", "1.50", "null", "~"]


def test_greek_ranges_skip_the_hole_in_unicode():
    assert len(make(elements={"alphabet": "\u0391-\u03a9", "length": 1}, chain="F1")) == 24


def test_numbers_and_booleans_mean_what_was_meant(alchemy, write):
    body = "@primitive\ndef mine(e, a, *, flip: bool = True, p: float = 0):"
    body += "\n    return e[::-1] if flip else e[:1] * round(p * 1000)"
    write("p.py", helpers.plugin(body))
    write("s.yaml", "transformations: {G: {primitive: mine, p: 3e-3}}\nchain: G\nelements: {length: 2}")
    shown = alchemy("preview s.yaml --plugin p.py --set transformations.G.flip=false --json").json
    assert len(shown["datasets"][0]["examples"][0]["answer"].split()) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\nchain: [F1] [F2]", "s.yaml:2: write a chain as [F1, F2]"),
        ("chain: F1\nelements:\n\tlength: 2", "s.yaml:3: YAML does not allow a tab"),
        ("chain: F1\nelemnts: {}", 's.yaml:2: elemnts: unknown key; did you mean "elements"?'),
        ("chain: F1\nlength: 3", "it belongs under elements"),
        ("chain: F1\nelements: {length:3}", "put a space after the colon"),
        ("chain: F1\nchain: F2", 's.yaml:2: "chain" is given twice, first on line 1'),
        ("chain: [f1]", 'did you mean "F1"?'),
        ("chain: F1F2", "did you mean [F1, F2]?"),
        ("chain: F1\ntemplate: nocot", 'did you mean "no_cot"?'),
        ("chain: F1\ntransformations: {F1: {primitive: rott}}", 'did you mean "rot"?'),
        ("chain: F1\ntransformations:\n  F1:\n    n: x", "s.yaml:4: transformations.F1.n: expected a whole number"),
        ("chain: G\ntransformations: {G: {chain: H}, H: {chain: G}}", "defined through itself"),
        (
            "chain: G\ntransformations:\n  G: {primitive: permute, order: [1, 0]}",
            "s.yaml:3: transformations.G: at length 4",
        ),
        ("chain: F1\nchains: [F2]", "give either"),
        ("chain: F1\nnoise: {p: .nan}", "expected a number"),
        ("chain: F1\nnoise: {p: 1.5}", "at most 1"),
        ("chain: F1\nnoise: {mode: delete}", "needs p"),
        ("chain: F1\nelements: {length: 0}", "at least 1"),
        ("chain: F1\nelements: {length: 4.5}", "whole number"),
        ("chain: F1\nelements: {length: 5000}", "at most 4,096"),
        ("chain: " + "F1 " * 4097, "from 1 to 4,096"),
        ("```yaml\nchain: F1\n```", "s.yaml:1: remove the lines of backticks"),
        ("chain: F1\nelements: {alphabet: [A-F, 0-9]}", "write ranges without brackets: A-F 0-9"),
        ("chain: F1\nsplits: {a: {size: 5}}\nsweep: {size: [1, 2]}", "s.yaml:3: size: has no effect"),
        ("size: 5\nmix: [{weight: 1, chain: F1}]\nsweep: {chains: [[F1], [F3]]}", "as in mix.0.chains"),
        ("mix: [{weight: 1, chain: F1}, {weight: 1, chain: F2}]", "a mix needs a size"),
        ("chain: []", "must not be empty"),
        ("version: 1", "no chain is given"),
        ("version: 2\nchain: F1", "version"),
        ("chain: F1\nelements: {alphabet: [A, A]}", "given twice"),
        ("chain: F1\nelements: {alphabet: [A, B C]}", "one word"),
        ("chain: F1\nelements: {alphabet: [A, <think>]}", "like a marker"),
        ("chain: F1\nelements: {alphabet: [A, '[F2]']}", "like a transformation"),
        ("chain: F1\nelements: {alphabet: ACGT}", "single atom"),
        ("chain: F1\nelements: {alphabet: [A-Z]}", "single atom"),
        ("chain: F1\nelements: {atoms: a-c}", "not in the alphabet"),
        ("chain: F1\nelements: {part: [0.5, 0.2]}", "smaller number"),
        ("chain: F1\nelements: {length: 2}\nsize: 677", "s.yaml:3: size: asks for 677 distinct records, but only 676"),
        ("chain: F1\nelements: {length: 12}", "95,428,956,661,682,176 records need"),
        ("chain: F1\nmodel: {architecture: llama, positions: none}", "only rotary"),
        ("chain: F1\nmodel: {positions: rotary, width: 12}", "multiple of 8"),
        ("chain: F1\nmodel: {positions: rotary, config: {n_inner: 8}}", "gpt_neox"),
        (
            "chain: F1\nsweep: {elements.lenght: [1, 2]}",
            's.yaml:2: elements.lenght: unknown key; did you mean "length"?',
        ),
        ("chain: F1\nsweep: {size: [1, 1]}", "a value twice"),
        ("chain: F1\nsweep: {size: {a: 1, b: 1}}", "a value twice"),
        ("chain: F1\nsweep: {size: {}}", "or a mapping of names to values"),
        ("chain: F1\nsweep: {size: {' ': 1}}", "a value's name is from 1 to 100"),
        ("chain: F1\nsweep:\n  size:\n    few: 1\n    none: 0", "s.yaml:5: size: must be at least 1"),
        ("chain: F1\nsweep: {elements: {length: [2, 3]}}", "to sweep the key, write elements.length"),
        ("chain: F1\nsweep: {size: many}", "s.yaml:2: sweep.size: expected a list of values, or a range"),
        ("chain: F1\nsweep: {size: 1-999999999999}", "999,999,999,999 variants"),
        ("chain: F1\nsweep: {size: 1-999999999999, seed: none}", "sweep.seed: expected a list"),
        ("chain: !!python/object/apply:os.getcwd []", "plain data"),
        ("", "empty"),
        ("- F1", "a mapping"),
        ("chain: F1".encode("utf-16"), "not UTF-8"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        pytest.param("#" * 1_000_001, "at most 1,000,000 bytes", id="large"),
        pytest.param("chain: " + "[" * 5000, "nested", id="deep"),
        ("chain: &a [*a]", "nested"),
        pytest.param(
            "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]\n" for i in range(20)),
            "aliases",
            id="aliases",
        ),
    ],
)
def test_refusals_name_the_cause(alchemy, write, text, message):
    write("s.yaml", text)
    assert message in alchemy("run s.yaml", status=2).err
    assert helpers.files() == ["s.yaml"]


def test_a_sweep_may_name_its_values_and_set_picks_one_by_its_name():
    def written(values, folder, **overrides):
        spec = {"chain": "F1", "size": 5, "sweep": {"elements": values}}
        files = alchemy_core.run(spec, output=folder, overrides=overrides)
        return {file.path.name: file.path.read_bytes() for file in files}

    values = {"short": {"length": 2}, "long": {"length": 6}}
    named = written(values, "named")
    assert list(named) == ["elements=short.jsonl", "elements=long.jsonl"]
    assert list(named.values()) == list(written(list(values.values()), "listed").values())
    assert written(values, "picked", elements="long") == {"elements=long.jsonl": named["elements=long.jsonl"]}
    assert Path("odd/spec", *written({"../a": {}}, "odd")).is_file()


RECIPES = {"steps": {"elements.length": 2}, "direct": {"template": "no_cot", "elements.length": 3}}


def test_a_recipe_sets_its_keys_together_and_set_wins_over_it():
    def first(**overrides):
        spec = {"chain": "F1 F2", "sweep": {"recipe": RECIPES}}
        return alchemy_core.load(spec, overrides=overrides)[0]["input"]

    assert first(recipe="steps") == "A A [F1] [F2] <think>"
    assert first(recipe="direct") == "A A A [F1] [F2] <answer>"
    assert first(recipe="direct", **{"elements.length": 1}) == "A [F1] [F2] <answer>"
    assert first(recipe="direct", elements={"length": 1}) == "A [F1] [F2] <answer>"


def test_recipes_combine_with_other_swept_keys():
    files = alchemy_core.run({"chain": "F1", "sweep": {"recipe": RECIPES, "size": [1, 2]}})
    assert [file.path.stem for file in files] == [f"recipe={name},size={size}" for name in RECIPES for size in (1, 2)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sweep: {recipe: [{size: 1}]}", "give each recipe a name and its keys"),
        ("sweep: {recipe: {a: 1}}", "give each recipe a name and its keys"),
        ("sweep: {recipe: {a: {sise: 1}}}", "size"),
        ("sweep: {recipe: {a: {elements.length: 1}}, elements: [{length: 2}]}", "the sweep sets elements too"),
        ("sweep: {recipe: {a: {size: 1}}}\nsplits: {test: {size: 2}}", "size: has no effect"),
    ],
)
def test_a_recipe_that_would_not_apply_is_refused(alchemy, write, keys, message):
    write("s.yaml", f"chain: F1\n{keys}\n")
    assert message in alchemy("run s.yaml", status=2).err


def test_a_sweep_takes_a_range_for_its_list():
    def written(values, folder):
        spec = {"chain": "F1", "size": 5, "sweep": {"elements.length": values}}
        return {file.path.name: file.path.read_bytes() for file in alchemy_core.run(spec, output=folder)}

    ranged = written("2-4", "ranged")
    assert list(ranged) == ["length=2.jsonl", "length=3.jsonl", "length=4.jsonl"]
    assert ranged == written([2, 3, 4], "listed")


def test_all_errors_come_at_once(alchemy, write):
    write("s.yaml", "chain: [F1, F9]\nelements: {length: 0}\ntemplat: cot\ntransformations: {F2: {m: 1}}")
    lines = alchemy("validate s.yaml", status=2).out.splitlines()
    assert [line.split(":")[1] for line in lines] == ["1", "2", "3", "4"]


def test_one_bad_spec_stops_all(alchemy, write):
    write("bad.yaml", "chain: F9")
    alchemy("run F1 bad.yaml", status=2)
    assert helpers.files() == ["bad.yaml"]


def test_set_says_where_the_fault_is(alchemy):
    assert "--set: elements.length: must be at least 1" in alchemy("run F1 --set elements.length=0", status=2).err
    assert 'did you mean "train"' in alchemy("run shifts/depth --set splits.trian.size=5", status=2).err
    assert "[F2] [F3]" in alchemy(["preview", "F1", "--set", "chain=[F2] [F3]"]).out
    assert "[F2] [F3]" in alchemy(["preview", "F1", "--set", "chains=[F2 F3]"]).out


def test_setting_a_key_of_a_split_that_is_then_replaced_is_refused(alchemy):
    line = ["preview", "shifts/depth", "--set", "splits.train.size=5", "--set", "splits={other: {chain: F1}}"]
    assert "splits.train.size: has no effect" in alchemy(line, status=2).err


def test_the_printed_schemas_accept_what_we_ship(alchemy):
    schema = alchemy("schema spec").json
    jsonschema.Draft202012Validator.check_schema(schema)
    assert all("description" in key for key in schema["properties"].values())
    validator = jsonschema.Draft202012Validator(schema)
    for path in (helpers.ROOT / "specs").rglob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text().replace("e-", ".0e-")))


@pytest.mark.parametrize(
    "spec",
    [
        {"chain": "F1", "transformations": {"G": {"primitive": "rot", "n": "x"}}},
        {"chain": "F1", "transformations": {"G": {"primitive": "rot", "m": 1}}},
        {"chain": "F1", "transformations": {"F1": {"n": "banana"}}},
        {"chain": "F1", "splits": {"a": {"transformations": {"F1": {"n": "banana"}}}}},
        {"chains": {"depth": "one"}},
        {"size": 5},
        {"splits": {"a": {"chain": "F1"}, "b": None}},
    ],
)
def test_the_printed_spec_schema_catches_what_it_can(alchemy, spec):
    assert not jsonschema.Draft202012Validator(alchemy("schema spec").json).is_valid(spec)


@pytest.mark.parametrize(("instruction", "valid"), [("<think>", True), ("<unk> <answer>", True), ("go", False)])
def test_the_printed_record_schema_wants_a_marker(alchemy, instruction, valid):
    record = oracle.record("AB", ["F1"]) | {"instruction": instruction}
    assert jsonschema.Draft202012Validator(alchemy("schema record").json).is_valid(record) == valid


def test_all_shipped_specs_are_valid(alchemy):
    assert len(alchemy(["validate", str(helpers.ROOT / "specs"), "--json"]).json["files"]) > 20


@pytest.mark.parametrize(
    ("text", "mend"), [("chain: [F1 F2, F2 F1]", "chains?"), ("chain: F1\ntransformations: {f1: {n: 3}}", "F1?")]
)
def test_a_slip_of_one_letter(alchemy, write, text, mend):
    write("s.yaml", text)
    assert f"did you mean {mend}" in alchemy("preview s.yaml", status=2).err


def test_generate_takes_several_transformations_in_one_argument(alchemy):
    lines = alchemy('generate --transformations "[F1] [F2]" "[F3]" --element-length 1 --output -').out.splitlines()
    assert '"transformation": "[F1] [F2] [F3]"' in lines[0]


def test_a_shipped_spec_is_found_by_a_windows_path(monkeypatch):
    class WindowsName(PureWindowsPath):
        is_dir = exists = lambda self: False

    monkeypatch.setattr(source, "Path", WindowsName)
    assert source.find_spec("shifts\\depth").name == "depth.yaml"


def test_a_record_too_long_for_a_line_is_refused_before_anything_is_written(alchemy, write):
    atoms = [letter * 100 for letter in "AB"]
    write("s.yaml", f"elements: {{alphabet: {atoms}, length: 4096}}\nchain: {'F2 ' * 90}\nsize: 1\ntemplate: bare")
    assert "a line may have 64.0 MB" in alchemy("run s.yaml", status=2).err


def test_a_shipped_spec_is_validated_by_its_name(alchemy):
    verdict, advice = alchemy("validate shifts/length").out.splitlines()
    assert verdict.endswith("a valid spec of 56,000 records; no data was checked against it")
    assert advice.endswith("alchemy validate PATH --spec shifts/length")

    alchemy("run shifts/length --split test_id")
    assert "2,000 records checked" in alchemy("validate data --spec shifts/length").out
    assert "To check data" not in alchemy("validate shifts/length data").out
