import hashlib
import itertools
import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import alchemy_core
import helpers
import oracle
from helpers import REFERENCE, make, read_rows

PUBLISHED = [line.split() for line in (REFERENCE / "published.sha256").read_text().splitlines()]


def sha256(path):
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@pytest.mark.parametrize(("digest", "name"), PUBLISHED)
def test_published_files(alchemy, digest, name):
    alchemy(["run", str(helpers.ROOT / "specs" / name.replace(".jsonl", ".yaml"))])
    assert sha256(f"data/{name}") == digest
    Path("data", name).unlink()


@pytest.mark.parametrize("case", read_rows(REFERENCE / "generate-cases.jsonl"), ids=lambda case: " ".join(case["args"]))
def test_the_originals_command_lines(alchemy, case):
    (file,) = alchemy(["generate", *case["args"], "--output", "deep/out", "--json"]).json["files"]
    assert (file["records"], file["bytes"], sha256("deep/out")) == (case["records"], case["bytes"], case["sha256"])


atoms = st.one_of(
    st.sampled_from(["NO", "010", '"', "\\", "[/x]", "[f1]", ":a:", "<b>", "=1+1", "../", "λ", "😀", "null"]),
    st.text("abcXYZ01", min_size=1, max_size=5),
)


@given(
    alphabet=st.lists(atoms, min_size=2, max_size=5, unique=True),
    length=st.integers(1, 4),
    amounts=st.tuples(st.integers(-40, 40), st.integers(-(10**30), 10**30), st.integers(-9, 9)),
    chains=st.lists(
        st.lists(st.sampled_from(["F1", "G", "F2", "F3", "uniq"]), min_size=1, max_size=5).map(tuple),
        min_size=1,
        max_size=3,
        unique=True,
    ),
    cot=st.booleans(),
)
def test_engine_equals_the_oracle(alphabet, length, amounts, chains, cot):
    transformations = {
        "F1": {"n": amounts[0]},
        "G": {"primitive": "rot", "n": amounts[1]},
        "F2": {"n": amounts[2]},
        "uniq": {"primitive": "dedupe"},
    }
    functions = oracle.PUBLISHED | {
        "F1": oracle.rot(amounts[0], alphabet),
        "G": oracle.rot(amounts[1], alphabet),
        "F2": oracle.shift(amounts[2]),
        "uniq": lambda element: list(dict.fromkeys(element)),
    }
    dataset = make(
        elements={"alphabet": alphabet, "length": length},
        transformations=transformations,
        chains=chains,
        template="cot" if cot else "no_cot",
    )
    elements = list(itertools.product(alphabet, repeat=length))
    expected = [oracle.record(element, chain, functions, cot) for chain in chains for element in elements]
    assert dataset.jsonl(range(len(dataset))).tobytes().decode() == "".join(json.dumps(row) + "\n" for row in expected)
    backwards = range(len(dataset))[::-3]
    assert dataset.table(backwards).to_pylist() == [expected[index] for index in backwards]


def test_loading_by_index_slice_and_iteration():
    dataset = alchemy_core.load("F1F2")
    assert len(dataset) == 456_976
    assert dataset[731] == oracle.record("ABCD", ["F1", "F2"])
    assert next(iter(dataset)) == dataset[0] == dataset[:2][0] == dataset[-456_976]
    assert pickle.loads(pickle.dumps(dataset))[-1]["element"] == "Z Z Z Z"
    assert dataset[5:5] == helpers.files() == []
    with pytest.raises(IndexError):
        dataset[456_976]


def test_more_records_than_an_integer_counts(alchemy):
    dataset = alchemy_core.load("F1F2", overrides={"elements.length": 64})
    assert dataset.size == 26**64
    assert dataset[26**63 + 2] == oracle.record("B" + "A" * 62 + "C", ["F1", "F2"])
    assert dataset[-1]["element"] == " ".join("Z" * 64)
    assert "3.6e90 records" in alchemy("preview F1F2 --set elements.length=64").out


def test_the_stated_limits_are_within_reach(alchemy):
    chain = ["F1", "F2"] * 128
    row = make(elements={"length": 1024}, chain=chain, size=2)[1]
    assert row == oracle.record(row["element"].split(), chain)
    alchemy("run made.yaml")
    alchemy("validate data")
    assert "e1448 records" in alchemy("preview made.yaml --set size=null").out


def test_a_thousand_atoms():
    dataset = make(elements={"alphabet": "0-999", "length": 2}, chain="F1")
    assert (len(dataset), dataset[9_990]["element"], dataset[9_990]["answer"]) == (10**6, "9 990", "22 3")


def test_preview_tells_the_count_and_the_size(alchemy):
    (shown,) = alchemy("preview F1F1F1 -n 2 --json").json["datasets"]
    assert (shown["records"], shown["bytes"], len(shown["examples"])) == (456_976, 124_754_448, 2)
    assert helpers.files() == []


def test_records_that_are_kept_in_memory_equal_those_that_are_drawn():
    spec = {"task": {"name": "variables", "steps": "2-4"}, "edits": {"mode": "carry", "p": 0.5}, "size": 50}
    (drawn,), (kept,) = (alchemy_core.load(spec).tasks for _ in range(2))
    kept.keep_in_memory()
    for numbers in ([7, 3, 7], [], list(range(50)), [49, 0]):
        assert kept.described(numbers) == drawn.described(numbers)
        assert kept.table(numbers, ["input", "output"]) == drawn.table(numbers, ["input", "output"])
