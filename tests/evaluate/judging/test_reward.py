import pickle

import pytest

import alchemy_core
import oracle
from alchemy_core import AlchemyError, Reward
from helpers import make

pytestmark = pytest.mark.usefixtures("one_process")
ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O


def test_rewards():
    slip = ROW["output"].replace("O P N", "O P A")
    early = "N O P [F2] [F3] <answer> A"
    completions = [ROW["output"], slip, ROW["output"] + " A", "<answer> A <answer> N P O", "", early]
    prompts, answers = [ROW["input"]] * 6, [ROW["answer"]] * 6
    assert Reward()(prompts, completions) == Reward()(prompts, completions, answer=answers) == [1, 1, 0, 0, 0, 0]
    steps = pickle.loads(pickle.dumps(Reward(steps=True)))
    assert steps(prompts=prompts, completions=completions, trainer_state=None) == pytest.approx(
        [1, 2 / 3, 2 / 3, 0, 0, 1 / 3]
    )
    chat = [[{"role": "user", "content": f"Rules.\n\n{ROW['input']}"}]]
    assert Reward()(chat, [[{"role": "assistant", "content": ROW["output"]}]]) == [1]
    with pytest.raises(alchemy_core.DataError, match="cannot compute"):
        Reward()(["1 2 [G] <answer>"], ["2 1"])


def test_the_step_reward_does_not_go_against_the_answer_column():
    assert Reward(steps=True)([ROW["input"]], [ROW["output"]], answer=[ROW["answer"]]) == [1]
    with pytest.raises(AlchemyError, match="give Reward the spec"):
        Reward(steps=True)([ROW["input"]], [ROW["output"]], answer=["A B C"])


def gold_rewards(rows, columns, **options):
    given = {name: [row[name] for row in rows] for name in columns}
    return set(Reward("made.yaml", **options)([row["input"] for row in rows], [row["output"] for row in rows], **given))


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("columns", [[], ["answer"], ["output"], ["input", "output", "answer"]])
def test_the_named_splits_rules_count(columns, steps):
    rows = make("other", chain="F1 F2", size=9, splits={"train": {}, "other": {"transformations": {"F1": {"n": 5}}}})
    assert gold_rewards(list(rows), columns, steps=steps, split="other") == {1}


def test_splits_that_answer_differently_are_refused_unless_the_labels_are_trusted():
    rows = make("other", chain="F1 F2", size=9, splits={"train": {}, "other": {"transformations": {"F1": {"n": 5}}}})
    with pytest.raises(AlchemyError, match="split="):
        gold_rewards(list(rows), ["output"])
    assert gold_rewards(list(rows), ["output"], trust_labels=True) == {1}
    with pytest.raises(AlchemyError, match="pass the answer column"):
        gold_rewards(list(rows), [], trust_labels=True)


@pytest.mark.parametrize("noise", [None, {"p": 0.5}])
def test_gold_earns_its_reward_where_the_answer_marker_separates_steps(noise):
    rows = make(chain="F1 F2 F3", size=9, noise=noise, template={"step": "{after}", "separator": "{answer}"})
    assert gold_rewards(list(rows), ["answer"]) == {1}


def test_chat_content_parts_are_joined():
    parts = [{"type": "text", "text": ROW["output"][:9]}, {"type": "text", "text": ROW["output"][9:]}]
    assert Reward()([ROW["input"]], [[{"role": "assistant", "content": parts}]]) == [1]


def parsed_by_trl(text):
    """As `parse_response` of transformers gives it, by TRL's template for Qwen3."""
    parsing = pytest.importorskip("transformers.utils.chat_parsing")
    template = pytest.importorskip("trl.chat_template_utils").qwen3_template
    return [parsing.parse_response(text, template, prefix="<|im_start|>assistant\n")]


def test_a_trace_that_trl_took_for_a_models_reasoning_is_put_together_again():
    thought = "<think>N O P [F2] [F3] <answer> N P O</think>I give up."
    completions = list(map(parsed_by_trl, [ROW["output"], ROW["output"] + " A", thought]))
    assert completions[0][0]["reasoning_content"] == "O P N [F3] <answer> N P O"
    assert Reward()([ROW["input"]] * 3, completions) == [1, 0, 0]
    assert Reward(steps=True)([ROW["input"]], completions[:1]) == [1]


def test_so_is_one_whose_notation_has_a_reasoning_block():
    spec = {"chain": "F1 F2", "notation": {"output": "<think>{reasoning}</think><answer>{answer}</answer>"}}
    record = alchemy_core.load(spec)[0]
    assert Reward(spec, steps=True)([record["input"]], [parsed_by_trl(record["output"])]) == [1]


def test_the_reward_goes_by_the_truth_where_the_label_carries_an_error():
    clean = list(make(chain="F1 F2", size=9))
    edited = list(make(chain="F1 F2", size=9, edits={"mode": "carry", "p": 1}))
    assert gold_rewards(edited, ["answer", "output"]) == {0}
    assert gold_rewards(clean, []) == {1}


def test_a_gap_costs_its_step():
    assert Reward(steps=True)([ROW["input"]], ["O P N [F3] <answer> N P O"]) == pytest.approx([2 / 3])


def test_free_form_reads_a_chat_models_answer():
    replies = ["So the result is **n, p, o**.", "It is not N P O. Final answer: N P A"]
    assert Reward(free_form=True)([ROW["input"]] * 2, replies) == [1, 0]
    assert Reward()([ROW["input"]] * 2, replies) == [0, 0]


@pytest.mark.parametrize(("mode", "earned"), [("retry", 0.5), ("skip", 1)])
def test_a_gap_is_free_only_where_the_data_has_gaps(mode, earned):
    reward = Reward({"chain": "F1 F2", "edits": {"mode": mode, "p": 0.5}}, steps=True)
    assert reward(prompts=["A B C [F1] [F2] <think>"], completions=["<answer> O P N"]) == [earned]
