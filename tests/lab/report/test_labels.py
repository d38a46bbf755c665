import pytest

from alchemy_core.lab.experiments.unused_labels import notes_on_unused_labels
from lab_helpers import stored
from made_up import made_up

MIX = [{"weight": 1, "chain": "F1"}, {"weight": 1, "chain": "F2"}]
SPEC = {"chain": "F1", "size": 20, "splits": {"train": {"mix": MIX}, "test_ood": {}}}


def labelled(**keys):
    made_up(SPEC | keys, seeds=[0], records=1)
    experiment, labels = stored()
    return labels, experiment.results


def unused(**keys):
    return notes_on_unused_labels(made_up(SPEC | keys, seeds=[0], records=1).outcomes)


@pytest.mark.parametrize(
    ("key", "label"),
    [
        ("splits.train.mix.1.weight", "Weight of component 2 (train)"),
        ("training.lr", "Learning rate"),
        ("training.weight_decay", "Weight decay"),
        ("transformations.F1.n", "F1 n"),
    ],
)
def test_keys_get_plain_words(key, label):
    assert labelled(sweep={key: [1]})[0].key(key) == label


def test_splits_get_plain_words_unless_two_would_share_them():
    labels, _ = labelled(splits={"train": {}, "test_ood": {}, "a": {}, "A": {}})
    assert [labels.split(name) for name in ("test_ood", "a", "A")] == ["Test OOD", "A (a)", "A (A)"]


@pytest.mark.parametrize("name", ["model.positions=none", "model={positions: none}", "model = positions: none"])
def test_a_spec_labels_a_value_however_it_is_typed(name):
    keys = {"sweep": {"model": [{"positions": "learned"}, {"positions": "none"}]}, "labels": {name: "NoPE"}}
    labels, outcomes = labelled(**keys)
    assert [labels.value(outcome, "model") for outcome in outcomes] == ["positions: learned", "NoPE"]
    assert unused(**keys) == []


def test_two_values_with_one_label_stay_apart():
    labels, outcomes = labelled(sweep={"seed": [1, 2]}, labels={"seed=1": "Data", "seed=2": "Data"})
    assert [labels.value(outcome, "seed") for outcome in outcomes] == ["Data (1)", "Data (2)"]


def test_a_label_that_names_nothing_gets_a_suggestion():
    (warning,) = unused(labels={"test_odd": "New", "accuracy": "Right"})
    assert 'did you mean "test_ood"' in warning


def test_a_swept_stage_goes_by_its_number_and_by_what_differs():
    values = [{"split": "train", "objective": objective} for objective in ("grpo", "self_label")]
    labels, outcomes = labelled(stages=[{}, {}], sweep={"stages.1": values})
    assert labels.setting(outcomes[0], "stages.1") == "Stage 2: objective: GRPO"


def test_a_stages_own_sweep_is_named_in_words():
    values = [{"sweep": {"edits.first": [0, 1]}}, {"sweep": {"edits.first": [1]}, "lr": 0.1}]
    keys = {"splits": {"train": {"edits": {"mode": "skip", "first": 0}}, "test": {}}, "chain": "F1 F2 F1"}
    labels, outcomes = labelled(stages=[{}], sweep={"stages.0": values}, **keys)
    assert labels.variant(outcomes[-1]) == "Stage 1: steps left out: 1, learning rate: 0.1"
