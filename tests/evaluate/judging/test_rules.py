"""The judge follows the rules that it is given, or says why it cannot."""

import pytest

import alchemy_core
import oracle
from alchemy_core import AlchemyError, Reward, score
from helpers import write_rows

pytestmark = pytest.mark.usefixtures("one_process")
ROW = oracle.record("ABCD", ["F1", "F2"])
DIGITS = {"alphabet": "0-9", "length": 3}
NUMBERED = {"step": "{number}. {applied} gives {after}.", "separator": "\n"}
SKIP = {"mode": "skip", "p": 0.4}
SPECS = {
    "slips beside noise": {
        "chain": "F1 F2 F3",
        "splits": {"train": {"edits": {"mode": "slip", "p": 0.1}}, "test": {"noise": {"mode": "delete", "p": 0.2}}},
    },
    "edits and another amount": {
        "chain": "F1 F2 F3",
        "edits": SKIP,
        "splits": {"train": {}, "test": {"transformations": {"F1": {"n": 7}}}},
    },
    "retries in two templates": {
        "chain": "F1 F2 F3",
        "edits": {"mode": "retry", "p": 0.5},
        "mix": [{"weight": 1, "template": "cot"}, {"weight": 1, "template": "named"}],
    },
    "the answer first": {"chain": "F1 F2", "notation": {"output": "{answer} because {reasoning}"}},
    "a join that is a minus": {
        "elements": DIGITS,
        "chain": "F1 F1 F2",
        "notation": {"join": "-"},
        "arguments": {"F1": {"n": [-1, 1]}},
    },
    "punctuation": {
        "elements": {"alphabet": [">", ",", ";", "="]},
        "transformations": {"F1": {"n": 1}},
        "chain": "F1 F2 F3",
        "template": "bare",
    },
    "step numbers among digits": {
        "elements": DIGITS,
        "chains": {"depth": 11, "of": "F1 F2 F3"},
        "template": NUMBERED,
        "edits": {"mode": "skip", "first": 1, "p": 0},
    },
    "working with gaps": {
        "elements": DIGITS,
        "transformations": {"M": {"primitive": "multiply"}},
        "chain": "M F3 M",
        "template": {"step": "{applied} {working} => {after}"},
        "edits": SKIP,
    },
    "only spaces between steps": {
        "elements": DIGITS,
        "chain": "F1 F2 F3 F1",
        "template": {"step": "{number}. {applied} {after}", "separator": " "},
        "edits": SKIP,
    },
}


def columns_of(spec, split=None):
    rows = list(alchemy_core.load(spec, split, overrides={"size": 50}))
    return ([row[name] for row in rows] for name in ("input", "output", "answer"))


@pytest.mark.parametrize("name", SPECS)
def test_a_specs_own_outputs_are_right(name):
    spec = SPECS[name]
    split = "test" if "splits" in spec else None
    prompts, outputs, answers = columns_of(spec, split)
    results = score(outputs, outputs, prompts, spec=spec, split=split)
    found = results["diagnosis"]
    assert (results["accuracy"], results["read_by"]["notation"]) == (1, 50)
    direct = sum(prompt.endswith("<answer>") for prompt in prompts) if "noise" not in name else 0
    assert (sum(found["errors"].values()), found["four_way"]["both_right"]) == (0, found["diagnosed"] - direct)
    assert set(results["judged_by_label"]) == ({"noise"} if "noise" in name else set())
    for mode in ({}, {"steps": True}, {"free_form": True}):
        for given in ({"answer": answers}, {"output": outputs}):
            assert set(Reward(spec, split=split, **mode)(prompts, outputs, **given)) == {1}


def test_another_splits_answer_earns_nothing():
    spec = SPECS["edits and another amount"]
    prompts, _, answers = columns_of(spec, "test")
    of_train = [oracle.record(prompt.split()[:4], ["F1", "F2", "F3"])["output"] for prompt in prompts]
    assert set(Reward(spec, split="test")(prompts, of_train, answer=answers)) == {0}


def test_a_model_may_follow_any_template_of_a_mix():
    spec = SPECS["retries in two templates"]
    prompts, labels, _ = columns_of(spec)
    plain = [oracle.record(prompt.split()[:4], ["F1", "F2", "F3"])["output"] for prompt in prompts]
    assert score(plain, labels, prompts, spec=spec)["diagnosis"]["four_way"]["both_right"] == 50


@pytest.mark.parametrize(
    ("prompt", "label", "spec", "reason"),
    [
        ("", ROW["output"], None, "no_prompt"),
        ("A B [G] <answer>", "B A", None, "unknown_prompt"),
        (ROW["input"], "B C D E [F2] <answer> C D E B", None, "other_label"),
        ("A B D [F1] [F2] <think>", ROW["output"], {"chain": "F1 F2", "noise": {"mode": "delete", "p": 0.1}}, "noise"),
    ],
)
def test_it_says_why_a_label_had_to_do(prompt, label, spec, reason):
    results = score([label], [label], [prompt], spec=spec)
    assert (results["accuracy"], results["judged_by_label"], results["diagnosis"]["diagnosed"]) == (1, {reason: 1}, 0)


def test_empty_labels_are_judged_by_their_prompts(alchemy):
    write_rows("p.jsonl", ({"prompt": ROW["input"], "predict": text, "label": ""} for text in (ROW["output"], "A")))
    results = alchemy("score p.jsonl --json").json
    assert (results["accuracy"], results["judged_by_label"], results["unlabelled"]) == (0.5, {}, 2)
    assert "exact match" not in alchemy("score p.jsonl").out


def test_a_system_sentence_before_a_prose_prompt_changes_no_verdict():
    spec = {"chain": "F1 F2", "notation": "prose"}
    prompts, outputs, _ = columns_of(spec)
    prompts = [f"You are careful.\n\n{prompt}" for prompt in prompts]
    assert score(outputs, outputs, prompts, spec=spec)["diagnosis"]["diagnosed"] == 50
    assert set(Reward(spec, steps=True)(prompts, outputs)) == {1}


def test_examples_that_leave_the_steps_open_reward_the_answer():
    spec = {
        "transformations": {"T": {"primitive": "substitute"}},
        "definitions": {"T": {"examples": 2}},
        "chain": "T F2",
    }
    prompts, outputs, answers = columns_of(spec)
    assert "undetermined" in score(outputs, outputs, prompts, spec=spec)["judged_by_label"]
    assert set(Reward(spec, steps=True)(prompts, outputs, answer=answers)) == {1}
    with pytest.raises(AlchemyError, match="examples fit several functions; pass the answer column"):
        Reward(spec)(prompts, outputs)


def test_a_notation_whose_text_could_be_an_atom_is_refused():
    spec = {
        "elements": {"alphabet": ["+", "=>", "-"]},
        "chain": "F2 F3",
        "notation": {"output": "{reasoning} ={answer}"},
    }
    with pytest.raises(AlchemyError, match="put spaces around it"):
        prompts, outputs, _ = columns_of(spec)
        score(outputs, outputs, prompts, spec=spec)


def diagnosis_of(output, row, spec):
    return score([output], [row["output"]], [row["input"]], spec=spec)["diagnosis"]


def test_a_steps_number_tells_where_a_trace_with_gaps_is_wrong():
    spec = {"elements": DIGITS, "transformations": {"F1": {"n": 1}}, "chain": "F1 F1 F1 F1", "template": NUMBERED}
    row = {"input": "5 6 8 [F1] [F1] [F1] [F1] <think>", "output": "9 0 2"}
    for edits in ({}, {"edits": SKIP}):
        steps = diagnosis_of("3. [F1] gives 8 9 0. <answer> 9 0 2", row, spec | edits)["steps"]
        assert [step["step"] for step in steps if step["first_wrong"]] == [3]


@pytest.mark.parametrize("opening", ["{}\n", "Start: {}\n"])
def test_a_first_line_may_repeat_the_input(opening):
    row = alchemy_core.load("tasks/horizon")[-1]
    found = diagnosis_of(opening.format(row["element"]) + row["output"], row, "tasks/horizon")
    assert (found["four_way"]["both_right"], sum(found["errors"].values())) == (1, 0)


def test_working_in_a_models_own_words_is_not_judged():
    row = alchemy_core.load("tasks/addition", "train")[0]
    reply = f"The units: 7 + 5 = 12, so I write 2 and carry 1.\nThen the tens.\n<answer>{row['answer']}</answer>"
    results = score([reply], [row["output"]], [row["input"]], spec="tasks/addition")
    assert (results["accuracy"], results["diagnosis"]["not_in_form"], results["diagnosis"]["steps"]) == (1, 1, [])


@pytest.mark.parametrize(
    ("reply", "is_in_form"),
    [
        ("Rotating, then shifting. **Answer:** O P Q N", False),
        ("Both steps give O P Q N <answer>O P Q N</answer>", False),
        ("Sure. N O P Q [F2] <answer> O P Q N", False),
        ("A A A A <answer> O P Q N", True),
    ],
)
def test_steps_are_judged_only_in_the_templates_form(reply, is_in_form):
    found = diagnosis_of(reply, ROW, None)
    assert (bool(found["steps"]), found["not_in_form"]) == (is_in_form, not is_in_form)
