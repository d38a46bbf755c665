import pickle

import pytest

import alchemy_core
import oracle
from alchemy_core import AlchemyError, Reward

ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O


def test_rewards():
    slip = ROW["output"].replace("O P N", "O P A")
    completions = [ROW["output"], slip, ROW["output"] + " A", "<answer> A <answer> N P O", "", "N O P <answer> A"]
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
