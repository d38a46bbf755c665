"""The methods paragraph says what the settings are, and nothing that holds for only some variants."""

import pytest

from alchemy_core.lab.reporting.methods.paragraph import methods_paragraph
from lab_helpers import stored
from made_up import made_up

SPLITS = {"train": {"elements": {"part": [0, 0.9]}, "size": 5000}, "test": {"elements": {"part": [0.9, 1]}, "size": 3}}
SPEC = {"chain": "F1 F2", "splits": SPLITS}


def methods(keys, seeds=(0,), **options):
    made_up(SPEC | keys, seeds=seeds, records=3, **options)
    return methods_paragraph(*stored()).replace("“", '"').replace("”", '"')


def test_a_plain_experiment_is_told_whole():
    assert methods({}, seeds=(0, 1)) == (
        "Models were trained on 5,000 records of the chain F1 F2 with inputs of 4 atoms, the alphabet A-Z and any "
        "steps written out before the answer. They were tested on 3 records with held-out inputs. "
        'Of the transformations, F1 is "rot" (n = 13) and F2 is "shift" (n = 1). An audit found no test prompt in '
        "training. Each model is a GPT-2-style transformer with 4 layers, width 32, 4 attention heads, learned "
        "positions and 60,000 parameters. Training ran for 1,000 steps, with AdamW, a batch size of 32, a peak "
        "learning rate of 0.008, a cosine schedule and weight decay 0.01. Outputs were decoded greedily. Figures are "
        "means over 2 training seeds. Their 95% intervals combine Wilson's interval over the test's distinct problems "
        "with Student's over the seeds."
    )


@pytest.mark.parametrize(
    ("sweep", "absent"),
    [
        ({"model.layers": [4, 2]}, ["4 layers"]),
        ({"transformations.F1.n": [13, 1]}, ["F1 is"]),
        ({"splits.test.elements.part": [[0.9, 1], [0, 0.9]]}, ["held-out"]),
        ({"decoding.temperature": [0, 1]}, ["greedily", "sampled"]),
        (
            {"recipe": {"a": {"training.lr": 0.1}, "b": {"template": "no_cot"}}},
            ["learning rate of", "before the answer"],
        ),
    ],
)
def test_what_differs_between_variants_is_not_claimed(sweep, absent):
    text = methods({"sweep": sweep})
    assert [phrase for phrase in absent if phrase in text] == []
    assert "The variants differ in" in text and "4 attention heads" in text


def test_later_stages_say_what_changes_and_a_stages_own_sweep_is_not_taken_for_its_split():
    keys = {"stages": [{"sweep": {"elements.length": [2, 3]}, "until": 0.9}, {"objective": "grpo", "lr": 1e-4}]}
    stages = [{"swept": {"elements.length": "2"}}, {"swept": {"elements.length": "3"}}, {"objective": "grpo"}]
    trained, _, rest = methods(keys, stages=stages).partition(" They were tested")
    assert "atoms" not in trained
    assert "90% of training prompts were answered rightly (for at most 1,000 steps), in one stage for each" in rest
    assert "Then came reinforcement learning by GRPO for 1,000 steps" in rest
    assert (rest.count("AdamW"), rest.count("rate of 0.0001")) == (1, 1)


def test_loops_and_abacus_positions_are_told():
    model = {"layers": 1, "loops": "2-8", "positions": "abacus"}
    text = methods({"model": model})
    assert "looped layers (2 to 8 passes in training, drawn for each batch), abacus positions" in text
    assert "decoded greedily with 8 loops of the layers" in text
    assert "loops of the layers" not in methods({"model": model, "sweep": {"decoding.loops": [8, 16]}})
