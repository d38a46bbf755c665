import re

import pytest

import oracle
from helpers import diagnose, make, plugin

DIGITS = {"alphabet": "0-9", "length": 3}
SUMS = {"transformations": {"plus": {"primitive": "add"}}, "arguments": {"plus": {"other": "element"}}}


def one(definition, element):
    elements = {"alphabet": "0-9", "length": len(element), "positions": list(element)}
    return make(transformations={"G": definition}, chain="G", elements=elements, template="worked")[0]["output"]


@pytest.mark.parametrize(
    ("definition", "element", "output"),
    [
        (
            {"primitive": "add", "other": [7, 5]},
            "47",
            "[G] ( 7 + 5 + 0 = 2 carry 1 ; 4 + 7 + 1 = 2 carry 1 ) <answer> 1 2 2",
        ),
        ({"primitive": "multiply", "n": 3}, "09", "[G] ( 9 * 3 + 0 = 7 carry 2 ; 0 * 3 + 2 = 2 carry 0 ) <answer> 2 7"),
        ({"primitive": "bubble_sort"}, "321", "[G] ( 2 1 3 ; 1 2 3 ) <answer> 1 2 3"),
        ({"primitive": "bubble_sort"}, "12", "[G] ( ) <answer> 1 2"),
    ],
)
def test_the_built_ins_show_their_working(definition, element, output):
    assert one(definition, element) == output


def test_sums_are_right():
    for row in make(**SUMS, chain="plus plus", elements=DIGITS, size=300, template="no_cot"):
        _, first, second = (text.split() for text in row["transformation"].split("[plus]"))
        assert row["answer"].split() == oracle.add(oracle.add(row["element"].split(), first), second)


@pytest.mark.parametrize(
    "template",
    [
        "worked",
        {"step": "{working} = {after}", "separator": ";", "last": "{working}"},
        {"step": "{after} because {working}", "separator": "\n", "last": "{applied} ({working})"},
    ],
)
@pytest.mark.parametrize("notation", ["published", "compact"])
def test_working_is_read_as_part_of_its_step(template, notation):
    rows = list(make(**SUMS, chain="plus F3 plus", elements=DIGITS, size=20, template=template, notation=notation))
    gold = diagnose([row["output"] for row in rows], rows)
    assert ([step["accuracy"] for step in gold["steps"]], sum(gold["malformed"].values())) == ([1, 1, 1], 0)
    miscarried = [re.sub(r"carry \d", "carry 7", row["output"], count=1) for row in rows]
    found = diagnose(miscarried, rows)
    assert ([step["accuracy"] for step in found["steps"]], found["errors"]["one_step_off"]) == ([0, 1, 1], 20)


def test_a_record_with_no_working_to_show_has_no_reasoning():
    keys = {"transformations": {"S": {"primitive": "bubble_sort"}}, "elements": {"alphabet": "A-B", "length": 2}}
    rows = make(**keys, chain="S", template={"step": "", "last": "{working}"})[1:3]
    assert [(row["input"], row["output"]) for row in rows] == [
        ("A B [S] <answer>", "A B"),
        ("B A [S] <think>", "A B <answer> A B"),
    ]


def test_a_plugin_yields_its_working_and_wins_over_a_new_built_in(write):
    body = "@primitive\ndef add(e):\n    yield 'first', e[0]\n    yield 'done'\n    return e[:1]"
    keys = {"transformations": {"G": {"primitive": "add"}}, "template": "worked"}
    assert (
        make(plugins=[write("p.py", plugin(body, "add"))], chain="G", **keys)[0]["output"]
        == "[G] ( first A ; done ) <answer> A"
    )


@pytest.mark.parametrize(
    ("template", "alphabet"),
    [
        ("worked", ["(", ")", "*", "-"]),
        ({"step": "{applied} {working} {after}", "last": "{applied} {working}"}, "A-D"),
        ({"step": "{working} ; {after}", "separator": ";", "last": "{working}"}, "A-D"),
    ],
)
@pytest.mark.parametrize("edits", [None, {"mode": "retry", "p": 0.5}])
def test_working_that_ends_in_atoms_is_no_part_of_the_element_after_it(template, alphabet, edits):
    keys = {"transformations": {"S": {"primitive": "bubble_sort"}}, "elements": {"alphabet": alphabet, "length": 4}}
    rows = list(make(**keys, chain="S F3 S F3", size=30, template=template, edits=edits))
    own = diagnose([row["output"] for row in rows], rows)
    assert [step["accuracy"] for step in own["steps"]] == [1, 1, 1, 1]

    # The last step has no working, so any that it shows is wrong, and only that.
    padded = [re.sub(r"( \))? <answer>", r" 7\g<0>", row["output"]) for row in rows]
    assert [step["accuracy"] for step in diagnose(padded, rows)["steps"]] == [1, 1, 1, 0]
