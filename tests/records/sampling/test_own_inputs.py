"""Elements from a file, and from a source."""

import gzip
import json
import pickle
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

import alchemy_core
import helpers
from alchemy_core import PluginError, SpecError, load
from alchemy_core.files.jobs import run as jobs
from alchemy_core.records.sampling import element_file
from helpers import make

WORDS = ["c a t", "h o r s e", "o x", "e m u"]
BRACKETS = {"alphabet": ["(", ")"], "source": {"name": "brackets", "pairs": "2-6"}}
HALVES = {"train": {"elements": {"part": [0, 0.7]}}, "test": {"elements": {"part": [0.7, 1]}}}
DEPTH = '''
@primitive
def innermost(element):
    """Keep the first pair that holds nothing."""
    assert element.count("(") == element.count(")") and element[0] == "("
    return element[element.index(")") - 1 :][:2]
@primitive
def unwrap(element):
    """Drop the first and the last atom, but leave one pair."""
    assert element.count("(") == element.count(")") and element[0] == "("
    return element[1:-1] or element
'''


def inputs(dataset):
    return [record["element"] for record in dataset]


def of_file(name="words.txt", alphabet="a-z", **keys):
    return make(elements={"alphabet": alphabet, "file": name, **keys.pop("elements", {})}, chain="F3", **keys)


@pytest.fixture
def words(write):
    rng = random.Random(0)
    found = list(dict.fromkeys(" ".join(rng.choices("abcdef", k=rng.randint(2, 7))) for _ in range(900)))
    write("words.txt", "\n".join(found))
    return found


@pytest.fixture
def plugin(write):
    return lambda body: write("p.py", f"import random, itertools\nfrom alchemy_core import *\n{body}")


@pytest.mark.parametrize(
    "saved",
    [
        b"cat\nhorse\nox\nemu\n",
        b"c a t\nh o r s e\no\tx \n  emu",
        b"\xef\xbb\xbfcat\r\n\r\nhorse\r\nox\r\ncat\r\nemu\r\n \r\n",
        b"cat\rhorse\rox\remu",
        "cat\r\nhorse\r\nox\r\nemu".encode("utf-16"),
    ],
)
def test_a_file_is_read_as_people_save_it(write, saved):
    write("words.txt", saved)
    write("words.txt.gz", gzip.compress(saved))
    assert inputs(of_file()) == inputs(of_file("words.txt.gz")) == WORDS
    assert of_file()[1]["answer"] == "e s r o h"


def test_longer_atoms_need_spaces_only_where_one_starts_another(write):
    write("words.txt", "red blue\nbluered\nred")
    assert inputs(of_file(alphabet=["red", "blue"])) == ["red blue", "blue red", "red"]
    write("words.txt", "1 12\n12\n112")
    with pytest.raises(SpecError, match=r'words.txt:3: "112".*need spaces'):
        of_file(alphabet="1-12")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"cat\n\n" + b"ox\n" * 3000 + b"it's\n", 'words.txt:3003: "\'" in "it\'s" is not an atom'),
        (b"Cat", 'the alphabet has "c"'),
        (b"cat\ncaf\xe9", "words.txt:2: this is not UTF-8"),
        (b"\n \n", "is empty"),
        (b"a" * 4097, "words.txt:1: has 4,097 atoms"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"a\n" * 5001, "5,000 lines at most"),
        (None, "No such file"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_the_cause(write, monkeypatch, saved, message):
    monkeypatch.setattr(element_file, "MAX_LINES", 5000)
    if saved:
        write("words.txt", saved)
    with pytest.raises(SpecError, match=message):
        of_file()


def test_a_size_samples_the_file_and_a_length_filters_it(words):
    sample = inputs(of_file(size=300))
    assert len(set(sample) & set(words)) == 300
    assert inputs(of_file(elements={"length": "2-3"})) == [word for word in words if len(word) <= 5]
    assert of_file().chains.shares()[1] == Counter(len(word.split()) for word in words)
    with pytest.raises(SpecError, match=f"only {len(words)} exist"):
        of_file(size=1000)
    with pytest.raises(SpecError, match="has the length asked for"):
        of_file(elements={"length": 9})


def test_parts_go_by_content_across_files_and_sources(words, write):
    train, test = (inputs(of_file(split=name, splits=HALVES)) for name in HALVES)
    assert sorted(train + test) == sorted(words) and 0.6 < len(train) / len(words) < 0.8
    write("other.txt", "\n".join(words[::-2]))
    assert set(inputs(of_file("other.txt", split="test", splits=HALVES))) == set(test) & set(words[::-2])
    elements = {"alphabet": "a-f", "source": "distinct", "length": 2}
    drawn = set(inputs(make("test", elements=elements, chain="F3", size=300, splits=HALVES)))
    assert drawn & set(test) and not drawn & set(train)


def test_a_part_of_a_file_and_one_of_all_elements_are_refused(words):
    splits = HALVES | {"test": {"elements": {"part": [0.7, 1], "file": "words.txt"}}}
    with pytest.raises(SpecError, match="give both a file or a source"):
        make("test", elements={"alphabet": "a-z"}, chain="F3", splits=splits)


def test_a_mix_has_a_file_a_source_and_all_elements(words):
    mix = [{"weight": 1, "elements": given} for given in ({"file": "words.txt"}, {"source": "brackets"}, {})]
    mix[1]["elements"]["atoms"], mix[2]["elements"]["atoms"] = ["(", ")"], "x-z"
    dataset = make(elements={"alphabet": "a-z ( )"}, chain="F3", size=90, mix=mix)
    found = inputs(dataset)
    kinds = Counter("file" if word in words else len(word.split()) for word in found)
    assert kinds == {"file": 30, 8: 30, 4: 30}
    assert len({len(word) for word in found if word in words}) > 3
    assert inputs(pickle.loads(pickle.dumps(dataset))) == found


def test_a_file_is_relative_to_the_spec_unless_it_is_set(write, alchemy):
    write("specs/words.txt", "AB")
    write("words.txt", "CD")
    write("specs/s.yaml", "elements: {file: words.txt}\nchain: F3")
    assert "A B" in alchemy("preview specs/s.yaml").out
    assert "C D" in alchemy("preview specs/s.yaml --set elements.file=words.txt").out


def test_shards_go_by_a_files_content_and_not_its_place(words, write):
    spec = write("a/s.yaml", "elements: {alphabet: a-z, file: words.txt}\nchain: F3")
    shutil.copy("words.txt", "a")
    alchemy_core.run(spec, shards=2)
    shutil.move("a", "b")
    assert all(file.skipped for file in alchemy_core.run("b/s.yaml", shards=2))
    before = load("b/s.yaml").fingerprint
    for line in range(0, 40, 7):
        write("b/words.txt", "\n".join([*words[:line], "z z", *words[line + 1 :]]))
        assert load("b/s.yaml").fingerprint != before


def test_records_validate_with_their_file_and_without(words, alchemy):
    of_file(size=200)
    alchemy("run made.yaml")
    alchemy("validate data --spec made.yaml")
    assert "gone" not in alchemy("validate data").out
    for change in (lambda path: path.write_text("\n".join(words[5:])), Path.unlink):
        change(Path("words.txt"))
        assert "is gone or gives other records" in alchemy("validate data").unwrapped
    rows = helpers.read_rows("data/made.jsonl")
    helpers.write_rows("data/made.jsonl", rows[1:])
    alchemy("validate data", status=1)


@pytest.mark.parametrize("source", [{"file": "words.txt"}, {"source": "distinct", "length": "2-5"}], ids=str)
@pytest.mark.parametrize(
    "keys",
    [
        {"arguments": {"F1": {"n": "1-5"}}, "size": 2000},
        {"transformations": {"F1": {"primitive": "add"}}, "arguments": {"F1": {"other": "element"}}},
        {"transformations": {"F1": {"primitive": "permute"}}, "definitions": {"F1": {}}},
        {"edits": {"mode": "carry", "p": 0.3}},
        {"noise": {"p": 0.1}},
        {"notation": "prose"},
    ],
    ids=lambda keys: list(keys)[-1],
)
def test_own_inputs_go_with_other_keys(words, alchemy, source, keys):
    records = list(make(**{"elements": {"alphabet": "a-f", **source}, "chain": "F1 F3", "size": 80} | keys))
    alchemy("run made.yaml")
    alchemy("validate data")
    if "edits" not in keys:
        outputs, prompts = ([record[name] for record in records] for name in ("output", "input"))
        assert alchemy_core.score(outputs, outputs, prompts, spec="made.yaml")["accuracy"] == 1


def test_brackets_are_balanced_and_equally_likely(caplog):
    caplog.set_level("INFO", "alchemy")
    counts = Counter(inputs(make(elements=BRACKETS | {"source": "brackets"}, chain="F3", size=7000)))
    assert len(counts) == 14 and all(400 < count < 600 for count in counts.values())
    assert "repeat a problem" in caplog.text
    for text in inputs(make(elements=BRACKETS | {"alphabet": "( ) [ ]"}, chain="F3", size=200)):
        while text != (text := text.replace(" ", "").replace("()", "").replace("[]", "")):
            pass
        assert not text


def test_a_source_writes_the_same_bytes_however_it_is_run(monkeypatch, second_process):
    monkeypatch.setattr(jobs, "_PROCESS_RECORDS", 1)
    dataset = make("test", elements=BRACKETS, chain="F3 F2", size=2500, splits=HALVES)
    alchemy_core.run("made.yaml", split="test", shards=3, workers=2)
    assert [json.loads(line) for line in helpers.joined("data/made/*.jsonl").splitlines()] == list(dataset)
    assert dataset[2400] == list(dataset)[2400]
    assert inputs(dataset[:3]) == ["( ( ) )", "( ( ) )", "( ( ) ( ) )"]  # stored data relies on these


def test_a_split_adjusts_a_source_or_names_another():
    splits = {
        "usual": {},
        "deep": {"elements": {"source": {"pairs": 7}}},
        "other": {"elements": {"source": "distinct", "length": 2}},
    }
    for name, length in (("deep", 14), ("other", 2)):
        assert make(name, elements=BRACKETS, chain="F3", size=9, splits=splits).chains.shares()[1] == {length: 9}
    make(elements=BRACKETS | {"source": "brackets"}, chain="F3", size=9)
    assert load("made.yaml", overrides={"elements.source.pairs": 1})[0]["element"] == "( )"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": None}, "give a size"),
        ({"elements.source": "bracket"}, 'did you mean "brackets"'),
        ({"elements.source.pair": 2}, 'did you mean "pairs"'),
        ({"elements.source.pairs": "many"}, "expected a whole number"),
        ({"elements.alphabet": "A-C"}, "even number of atoms"),
        ({"elements.length": 5}, "only 0 has the length asked for"),
        ({"elements.source.pairs": 1, "elements.part": [0.5, 0.501]}, "only 0 falls in this part"),
    ],
)
def test_a_source_that_cannot_fill_its_split_is_refused(changes, message):
    with pytest.raises(SpecError, match=message):
        load({"elements": BRACKETS, "chain": "F3", "size": 5}, overrides=changes)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return [1]", "atoms are strings"),
        ("return ['?']", "elements.alphabet"),
        ("return 'AB'", "not a list of atoms"),
        ("return []", "returned 0 atoms"),
        ("return iter(lambda: 'A', None)", "more than 4,096 atoms"),
        ("return [1 / 0]", r"ZeroDivisionError.*\n.*p.py:5"),
        ("return random.choices(alphabet, k=3)", "draw from rng alone"),
        ("return list(set(rng.choices(alphabet, k=9)))", "differs between processes"),
    ],
)
def test_a_faulty_source_is_blamed(plugin, second_process, body, message):
    path = plugin(f"@elements\ndef mine(rng, alphabet):\n    {body}")
    with pytest.raises(PluginError, match=message):
        make(plugins=path, elements={"source": "mine"}, chain="F3", size=50)


def test_a_primitive_with_a_domain_is_told_of_own_inputs_and_audited_on_them(plugin):
    named = {"I": {"primitive": "innermost"}, "U": {"primitive": "unwrap"}}
    with pytest.raises(PluginError, match=r"elements\.source"):
        make(plugins=plugin(DEPTH), elements={"alphabet": "( )"}, transformations=named, chain="I")
    splits = {"train": {"chains": ["I"]}, "test": {"chains": ["U", "I I"]}}
    elements = BRACKETS | {"source": {"name": "brackets", "pairs": 20}}
    make("test", "p.py", elements=elements, transformations=named, size=40, splits=splits)
    found = json.dumps(alchemy_core.audit("made.yaml", plugins="p.py"))
    assert '"chain": "I I", "equals": ["I"]' in found and '"chain": "U", "equals"' not in found


def test_an_experiment_trains_on_a_file(words, write):
    pytest.importorskip("torch")
    from alchemy_core import lab

    of_file(split="test", splits=HALVES, size=40, model={"layers": 1}, training={"steps": 2}, seeds=[0])
    assert lab.experiment("made.yaml", output="runs").rows
