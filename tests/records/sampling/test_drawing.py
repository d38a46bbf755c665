"""Arguments and definitions, held to an oracle that reads nothing but the record."""

import itertools
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
import oracle
from alchemy_core import SpecError
from alchemy_core.evaluate.prompts.prompts import explain
from alchemy_core.records.chains.families import find_undetermined
from helpers import diagnose, joined, make, plugin

DRAWN = {
    "transformations": {
        "R": {"primitive": "rot"},
        "V": {"primitive": "vigenere"},
        "T": {"primitive": "substitute"},
        "P": {"primitive": "permute"},
    },
    "arguments": {"R": {"n": "-2-11"}, "V": {"key": "element"}},
    "definitions": {"T": {}, "P": {"show": "table"}},
}
ROT = {"transformations": {"R": {"primitive": "rot"}}, "arguments": {"R": {"n": "1-9"}}}
TABLE = {"transformations": {"T": {"primitive": "substitute"}}, "chain": "T"}
FAMILY = """
@primitive
def mine(e, a, *, seed: int):
    return [a[(a.index(x) + seed * (%s)) %% len(a)] for i, x in enumerate(e)]
"""


def drawn(names):
    """The keys of these transformations alone, since drawing for others would have no effect."""
    return {key: {name: value for name, value in given.items() if name in names} for key, given in DRAWN.items()}


def definitions(rows):
    return {row["transformation"].partition("<def>")[2] for row in rows}


@settings(max_examples=25)
@given(
    alphabet=st.sampled_from([list("ABCDE"), list("0123456789"), ["1", "11", "é", '"', "red"]]),
    length=st.sampled_from([3, "3-5"]),
    names=st.lists(st.sampled_from(["R", "V", "T", "P", "F3"]), min_size=1, unique=True),
    part=st.sampled_from([[0, 1], [0.2, 0.7]]),
    size=st.integers(2, 24),
)
def test_records_follow_from_their_own_fields(alphabet, length, names, part, size):
    mix = [
        {"weight": 2, "chains": {"depth": "1-3", "of": names}},
        {"weight": 1, "chains": {"depth": 45, "of": "R T P"}},
    ]
    elements = {"alphabet": alphabet, "length": length, "part": part}
    dataset = make(**drawn([*names, "R", "T", "P"]), elements=elements, mix=mix, size=size)
    rows = list(dataset)
    assert len({row["input"] for row in rows}) == size
    for row in rows:
        assert row["input"] == f"{row['element']} {row['transformation']} {row['instruction']}"
        assert row["output"] == oracle.cot_output(oracle.solve(row, alphabet))
    assert dataset[size // 2] == rows[size // 2]
    found = diagnose([row["output"] for row in rows], rows)
    assert (found["diagnosed"], found["not_in_form"], sum(found["errors"].values())) == (size, 0, 0)


def test_the_designs_example():
    rows = make(**ROT, chain="R R", elements={"length": 3, "positions": list("ABC")}, size=81)
    assert {"input": "A B C [R] 3 [R] 7 <think>", "output": "D E F [R] 7 <answer> K L M"}.items() <= next(
        row for row in rows if row["transformation"] == "[R] 3 [R] 7"
    ).items()


def test_every_combination_can_be_drawn_once():
    rows = make(**ROT, chain="R R", elements={"alphabet": "A-C", "length": 1}, size=243)
    assert len({row["input"] for row in rows}) == 243
    with pytest.raises(SpecError, match="only 243"):
        make(**ROT, chain="R R", elements={"alphabet": "A-C", "length": 1}, size=244)


@pytest.mark.parametrize("size", [None, 17_576, 60_000])
def test_arguments_are_drawn_evenly_and_apart(size):
    dataset = make(**ROT, chain="R R", elements={"length": 3}, size=size)
    counts = Counter(dataset.table(range(17_576))["transformation"].to_pylist())
    assert len(counts) == 81
    assert all(160 < count < 280 for count in counts.values())  # 217 are expected


def test_a_split_holds_values_out():
    splits = {"train": {}, "test": {"arguments": {"R": {"n": [10, "12-13"]}}}, "fixed": {"arguments": None}}
    found = [
        {row["transformation"] for row in make(name, **ROT, chain="R", size=200, splits=splits)} for name in splits
    ]
    assert found == [{f"[R] {n}" for n in range(1, 10)}, {"[R] 10", "[R] 12", "[R] 13"}, {"[R]"}]


@pytest.mark.parametrize(
    "body",
    [
        "@primitive\ndef mine(e, a, *, side: Literal['left', 'right'], other: list[str], twice: bool = False):\n"
        "    return (other + e if side == 'left' else e + other) * (1 + twice)",
        "@primitive(vectorized=True)\ndef mine(b, *, side: str, other: PerRow[list[str]], twice: bool = False):\n"
        "    return np.tile(np.hstack([other, b] if side == 'left' else [b, other]), 1 + twice)",
    ],
)
def test_a_plugins_parameters_become_arguments(write, body):
    arguments = {"G": {"twice": [True, False], "side": ["left", "right"], "other": "element"}}
    keys = {"transformations": {"G": {"primitive": "mine"}}, "arguments": arguments, "elements": {"length": [1, 3]}}
    for row in make(plugins=[write("p.py", plugin(body))], chain="G", size=40, **keys):
        _, side, *other, twice = row["transformation"].split()
        element = row["element"].split()
        assert row["answer"].split() == (other + element if side == "left" else element + other) * (
            1 + (twice == "true")
        )


@pytest.mark.parametrize("arguments", [{"G": {"n": "0-25"}}, None])
def test_a_vectorized_primitive_gets_a_value_for_each_row(write, arguments):
    body = "@primitive(vectorized=True)\ndef mine(b, a, *, n: PerRow[int] = 4):\n    return (b + n[:, None]) % len(a)"
    keys = {"transformations": {"G": {"primitive": "mine"}}, "arguments": arguments}
    for row in make(plugins=[write("p.py", plugin(body))], chain="G", size=50, **keys):
        assert row["answer"].split() == oracle.rot(int(row["transformation"][4:] or 4))(row["element"].split())


@pytest.mark.parametrize(("primitive", "functions"), [("substitute", 24), ("permute", 6), ("mine", 4)])
def test_parts_of_a_family_share_no_function(write, primitive, functions):
    splits = {
        "a": {"definitions": {"T": {"part": [0, 0.5]}}},
        "b": {"definitions": {"T": {"part": [0.5, 1]}}, "seed": 1},
    }
    keys = {"transformations": {"T": {"primitive": primitive}}, "elements": {"alphabet": "A-D", "length": 3}}
    plugins = [write("p.py", plugin(FAMILY % "1"))]
    first, second = (definitions(make(name, plugins, chain="T", size=128, splits=splits, **keys)) for name in splits)
    assert (len(first), len(second), first & second) == (functions // 2, functions // 2, set())


def test_count_fixes_the_variety_and_is_nested():
    sets = [definitions(make(**TABLE, definitions={"T": {"count": count}}, size=400)) for count in (1, 4, 32, None)]
    assert [len(found) for found in sets] == [1, 4, 32, 400]
    assert sets[0] < sets[1] < sets[2]


def test_a_count_that_too_few_records_cannot_reach_is_mentioned(alchemy):
    make(**TABLE, definitions={"T": {"count": 256}}, elements={"alphabet": "A-F", "length": 3})
    assert "216 records may not hold so many" in alchemy("preview made.yaml").err
    assert alchemy("preview made.yaml --set size=5000").err == ""


def test_fresh_tables_are_even_permutations():
    dataset = make(**TABLE, definitions={"T": {}}, size=13_000, elements={"length": 1})
    tables = [re.findall(r"> ([A-Z])", text) for text in dataset.table(range(13_000))["transformation"].to_pylist()]
    assert all(sorted(table) == oracle.LETTERS for table in tables[:100])
    assert all(400 < count < 600 for column in zip(*tables, strict=True) for count in Counter(column).values())


@pytest.mark.parametrize("primitive", ["substitute", "permute", "mine"])
def test_examples_leave_undetermined_what_brute_force_finds(write, primitive):
    keys = {"transformations": {"T": {"primitive": primitive}}, "elements": {"alphabet": "A-D", "length": 3}}
    plugins = [write("p.py", plugin(FAMILY % "i + 1 if x < 'C' else 0"))]
    dataset = make(None, plugins, chain="T", definitions={"T": {"examples": 1}}, size=150, **keys)
    family = {
        "substitute": [lambda e, t=t: [t["ABCD".index(x)] for x in e] for t in itertools.permutations("ABCD")],
        "permute": [lambda e, order=order: [e[i] for i in order] for order in itertools.permutations(range(3))],
        "mine": [
            lambda e, s=s: ["ABCD"[("ABCD".index(x) + s * (i + 1) * (x < "C")) % 4] for i, x in enumerate(e)]
            for s in range(4)
        ],
    }[primitive]
    rows, expected = list(dataset), []
    for row in rows:
        given, result = (side.split() for side in row["transformation"].partition("<def> [T]")[2].split(">"))
        answers = {" ".join(function(row["element"].split())) for function in family if function(given) == result}
        assert row["answer"] in answers
        expected.append(len(answers) > 1)
    assert find_undetermined(dataset.chains.engine, dataset.chains.problems(range(150))).tolist() == expected
    found = diagnose([row["output"] for row in rows], rows, plugins=plugins)
    assert 0 < found["left_out"] == sum(expected) == 150 - found["diagnosed"]
    assert found["wrong_answers"] == 0


def test_noise_hits_arguments_and_definitions_and_spares_the_output():
    keys = {**DRAWN, "chains": {"depth": [1, 2]}, "size": 80, "elements": {"alphabet": "A-E"}}
    for clean, noisy in zip(make(**keys), make(**keys, noise={"mode": "insert", "p": 0.3}), strict=True):
        assert (noisy["input"].replace("<unk> ", ""), noisy["output"]) == (clean["input"], clean["output"])


def test_shards_of_a_sweep_join_to_the_same_bytes_and_validate(alchemy):
    keys = {**DRAWN, "chains": {"depth": "1-6", "balance": "depth"}, "size": 90, "elements": {"alphabet": "A-E"}}
    make(**keys)
    sweep = "--set 'sweep={definitions.T.count: [2, 9]}'"
    alchemy(f"run made.yaml {sweep} -o whole")
    alchemy(f"run made.yaml {sweep} -o cut --shards 4")
    assert joined("cut/made/*.jsonl") == joined("whole/made/*.jsonl")
    assert all(report.valid for report in alchemy_core.validate("whole", "cut"))


def test_the_diagnosis_finds_the_first_wrong_step_among_arguments_that_look_like_atoms():
    rows = list(make(**drawn("RVT"), chain="R V T", elements={"alphabet": "0-9"}, size=30, template="named"))
    slipped = [
        re.sub(r"(\[V\] \d \d \d \d) (\d)", lambda m: f"{m[1]} {(int(m[2]) + 1) % 10}", row["output"]) for row in rows
    ]
    assert [step["first_wrong"] for step in diagnose(slipped, rows)["steps"]] == [0, 30, 0]


def test_the_explanation_states_arguments_definitions_and_seeded_tables():
    transformations = drawn("RT")["transformations"] | {"S": {"primitive": "substitute", "seed": 1}}
    dataset = make(
        **drawn("RT") | {"transformations": transformations}, chain="R T S", size=1, elements={"alphabet": "A-C"}
    )
    (text,) = explain(dataset.rulebook, dataset.table(range(1)))
    assert "[R], followed by a value for n:" in text
    assert "n = 13" not in text
    assert "by the table after <def> [T]" in text
    table = dict(re.findall(r"(\w) by (\w)\b", text))
    before = dataset[0]["reasoning"].split(" <think> ")[1].split()[:4]
    assert [table[atom] for atom in before] == dataset[0]["answer"].split()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"arguments": {"F1": {"n": "9-1"}}}, "made.yaml:1: arguments.F1.n: the range 9-1 is empty"),
        ({"arguments": {"F1": {"m": "1-9"}}}, "rot has no such parameter; choose from n"),
        ({"arguments": {"f1": {"n": "1-9"}}}, 'did you mean "F1"'),
        ({"arguments": {"F1": {"n": ["a"]}}}, "expected a whole number"),
        ({"arguments": {"F1": {"n": []}}}, "needs from 1"),
        ({"arguments": {"F1": {"n": [1, 1]}}}, "a value twice"),
        ({"arguments": {"F1": {"n": "element"}}}, "needs a parameter that is a list"),
        ({"arguments": {"F1": {"n": 1}}, "transformations": {"G": {"chain": "F1 F2"}}}, "no prompt would show"),
        ({"definitions": {"F1": {}}}, "rot is no family"),
        (TABLE | {"definitions": {"T": {"count": 7}}, "elements": {"alphabet": "A-C"}}, "has 6; lower count"),
        (TABLE | {"definitions": {"T": {}}, "elements": {"alphabet": ["A", ">"]}}, 'written with ">"'),
        ({"transformations": {"T": {"primitive": "substitute", "seed": 1}}, "definitions": {"T": {}}}, "remove seed"),
        (
            {"transformations": {"P": {"primitive": "permute"}, "E": {"primitive": "echo"}}}
            | {"definitions": {"P": {}}, "chain": "E P"},
            "changed the length",
        ),
    ],
)
def test_bad_values_are_refused_with_the_mend(keys, message):
    with pytest.raises(SpecError, match=message):
        make(**{"chain": "F1"} | keys)


def test_a_family_that_no_table_can_show_is_refused(write):
    keys = {"transformations": {"T": {"primitive": "mine"}}, "definitions": {"T": {"show": "table"}}}
    with pytest.raises(SpecError, match="show: examples"):
        make(plugins=[write("p.py", plugin(FAMILY % "i"))], chain="T", **keys)


def test_a_split_that_names_examples_shows_them_under_an_inherited_table():
    keys = {"transformations": {"T": {"primitive": "substitute"}}, "definitions": {"T": {"show": "table"}}}
    dataset = make("few", **keys, chain="T", splits={"all": {}, "few": {"definitions": {"T": {"examples": 2}}}})
    assert dataset[0]["transformation"].count(" > ") == 2


def test_two_open_tables_that_could_undo_each_other_leave_the_answer_undetermined():
    keys = {"transformations": {name: {"primitive": "substitute"} for name in "TU"}, "chain": "T U", "size": 40}
    dataset = make(
        **keys, elements={"alphabet": "A-C", "length": 1}, definitions={name: {"examples": 1} for name in "TU"}
    )
    expected = []
    for row in dataset:
        (t_in, t_out), (u_in, _) = re.findall(r"(\w) > (\w)", row["transformation"])
        expected.append((row["element"], t_out) != (t_in, u_in))
    assert find_undetermined(dataset.chains.engine, dataset.chains.problems(range(40))).tolist() == expected


def test_parts_of_a_family_of_tables_share_none_across_lengths():
    @alchemy_core.primitive(vectorized=True)
    def erase(batch, *, seed: int = 0):
        return batch * (batch != seed % 100)

    def tables(length, part):
        keys = {"transformations": {"T": {"primitive": "erase"}}, "definitions": {"T": {"part": part}}}
        dataset = make(plugins=[erase], chain="T", elements={"alphabet": "0-99", "length": length}, size=99, **keys)
        return {row["transformation"] for row in dataset}

    assert not tables(1, [0, 0.5]) & tables(9, [0.5, 1])
