import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import Reward, SpecError, notation
from helpers import diagnose, make

ONE = {"chain": "F1 F2 F3", "elements": {"length": 2, "positions": ["A", "B"]}}
TAGGED = {
    "join": "",
    "input": "Apply {chain} to {element}.",
    "output": "<think>{reasoning}</think><answer>{answer}</answer>",
}
NOTATIONS = [
    "compact",
    "prose",
    TAGGED,
    {
        "join": ", ",
        "transformation": "{name}!",
        "input": "{{{element}}}\n{chain}",
        "output": "{reasoning}\nSo: {answer}",
    },
    {"join": "-", "output": "{answer}, because {reasoning}."},
]
DRAWN = {
    "transformations": {"T": {"primitive": "substitute"}, "V": {"primitive": "vigenere"}},
    "arguments": {"F1": {"n": "8-12"}, "V": {"key": "element"}},
    "definitions": {"T": {}},
}


@pytest.mark.parametrize(
    ("spelling", "prompt", "output"),
    [
        ("published", "A B [F1] [F2] [F3] <think>", "N O [F2] [F3] <think> O N [F3] <answer> N O"),
        ("compact", "AB [F1] [F2] [F3] <think>", "NO [F2] [F3] <think> ON [F3] <answer> NO"),
        (TAGGED, "Apply [F1] [F2] [F3] to AB.", "<think>NO [F2] [F3] <think> ON [F3]</think><answer>NO</answer>"),
    ],
)
def test_a_notation_spells_input_output_and_reasoning_alone(spelling, prompt, output):
    (row,) = make(**ONE, notation=spelling)
    assert (row["input"], row["output"]) == (prompt, output)
    assert (row["element"], row["transformation"], row["answer"]) == ("A B", "[F1] [F2] [F3]", "N O")


def test_prose_has_the_rules_of_its_own_chain_and_the_form_of_the_answer():
    first, second = make(chains=["F1 F3", "F2"], elements=ONE["elements"], notation="prose")
    assert all(text in first["input"] for text in ("A B C D E", "[F1]: Move", "n = 13", "[F3]: Reverse", "</answer>"))
    assert "[F2]" not in first["input"]
    assert (first["output"], second["output"]) == ("N O [F3]\n<answer>O N</answer>", "<answer>B A</answer>")


@settings(max_examples=30)
@given(
    st.sampled_from(NOTATIONS),
    st.sampled_from(["cot", "named", "no_cot", {"step": "{applied}: ({after})", "separator": "then"}]),
    st.sampled_from(["A-F", "0-9"]),
    st.sampled_from([{}, DRAWN]),
)
def test_notations_hold_the_same_problems_and_are_read_back(spelling, template, alphabet, drawn):
    keys = {"chains": {"depth": "1-3", "balance": "depth"}, "elements": {"alphabet": alphabet, "length": "2-3"}}
    keys |= {"size": 12, "template": template, **drawn}
    published, rows = list(make(**keys)), list(make(**keys, notation=spelling))
    for name in ("element", "transformation", "instruction", "answer"):
        assert [row[name] for row in rows] == [row[name] for row in published]
    found = diagnose([row["output"] for row in rows], rows)
    with_reasoning = sum(bool(row["reasoning"]) for row in rows)
    assert (found["four_way"]["both_right"], sum(found["malformed"].values())) == (with_reasoning, 0)
    assert {step["accuracy"] for step in found["steps"]} == {1}


@pytest.mark.parametrize("spelling", NOTATIONS)
def test_a_slip_is_found_in_any_notation(spelling):
    keys = {"chain": "F1 F2 F3", "size": 20, "notation": spelling}
    slipped = [row["output"] for row in make(**keys, edits={"mode": "slip", "p": 1})]
    rows = list(make(**keys))
    assert [step["accuracy"] for step in diagnose(slipped, rows)["steps"]] == [0, 0, 1]
    assert Reward("made.yaml", steps=True)([row["input"] for row in rows], slipped) == pytest.approx([1 / 3] * 20)


def test_files_in_a_notation_validate(alchemy):
    make(**DRAWN, chains={"depth": 2}, size=50, notation="prose")
    alchemy("run made.yaml")
    alchemy("validate data")


def test_a_notation_is_a_plugin():
    @notation
    def snug(alphabet):
        return {"join": "" if max(map(len, alphabet)) == 1 else "|"}

    spec = {"chain": "F3", "notation": "snug", "elements": {"alphabet": "8-11", "length": 2}}
    assert alchemy_core.load(spec, plugins=[snug])[2]["input"] == "8|10 [F3] <answer>"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"notation": "compact", "elements": {"alphabet": [1, 11]}}, '"11" could be read as "1"'),
        ({"notation": {"join": "-"}, "elements": {"alphabet": ["a", "-a"]}}, "could not be told"),
        ({"notation": {"output": "{reasoning} {answer}"}}, "nothing would tell"),
        ({"notation": {"input": "{element}"}}, "must hold {chain} once"),
        ({"notation": {"input": "{element} {chain} {answr}"}}, "unknown placeholder"),
        ({"notation": "prse"}, 'did you mean "prose"'),
        ({"notation": "compact", "noise": {"p": 0.1}}, "no other notation"),
    ],
)
def test_ambiguous_notations_are_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        make(chain="F1 F2", **keys)


@pytest.mark.parametrize(
    ("spelling", "ending"),
    [
        ({"output": "{answer}\n{reasoning}", "separator": "\n"}, ""),
        ({"output": "{reasoning}\n{answer}"}, "\n"),
        ({"output": "{reasoning} = {answer}\n"}, ""),
        ({"think": ""}, ""),
        ({"think": "Think:\n"}, ""),
        ({"think": "", "input": "{instruction} {element} {chain}"}, ""),
    ],
)
def test_line_breaks_and_empty_instructions_are_read_back(spelling, ending):
    (row,) = make(**ONE, notation=spelling)
    assert Reward("made.yaml", steps=True)(prompts=[row["input"]], completions=[row["output"] + ending]) == [1]


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ({"join": "\t"}, "no line break, tab"),
        ({"output": "{reasoning} 1 {answer}"}, "tell the reasoning from the answer"),
        ({"output": "{reasoning} so {answer}."}, 'also in the atom "0.5"'),
        ({"input": "{chain} {element}"}, "tell the chain's arguments"),
    ],
)
def test_a_notation_that_clashes_with_the_atoms_is_refused(spelling, message):
    with pytest.raises(SpecError, match=message):
        make(chain="F1", elements={"alphabet": "0 0.5 1"}, arguments={"F1": {"n": "1-2"}}, notation=spelling)
