from pathlib import Path

import pytest

import alchemy_core
from lab_helpers import interrupt_after, tiny, weights

torch = pytest.importorskip("torch")

from alchemy_core import lab  # noqa: E402


def refusal(spec, **overrides):
    with pytest.raises(alchemy_core.AlchemyError) as caught:
        lab.experiment(spec, "out", overrides=overrides)
    assert not Path("out").exists()
    return str(caught.value)


def test_finetune_is_the_short_form_of_two_stages():
    other = {"chain": "F3 F3"}
    lab.train(tiny(other=other) | {"finetune": {"split": "other", "steps": 3}}, output="short")
    lab.train(tiny({}, {"split": "other", "steps": 3}, other=other), output="long")
    assert weights("short") == weights("long") != weights("short-base")


def test_a_fine_tuned_run_has_one_row_that_tells_of_its_base_too():
    spec = tiny(other={"chain": "F3 F3"}) | {"finetune": {"split": "other", "steps": 60}}
    (row,) = lab.experiment(spec, "out", overrides={"training.steps": 80}).rows
    assert (row["stage"], row["base_exact_match"], row["learned"]) == (2, 1, True)
    assert row["exact_match"] < 0.5


def test_a_stage_unrolls_its_sweep_in_order_and_each_is_tested():
    spec = tiny({"steps": 80, "sweep": {"elements.length": "2-1"}}, short={"elements": {"length": 1}})
    rows = lab.experiment(spec, "out").rows
    assert [(row["stage.elements.length"], row["total_steps"], row["split"]) for row in rows] == [
        (2, 80, "test"),
        (2, 80, "short"),
        (1, 160, "test"),
        (1, 160, "short"),
    ]
    assert (rows[0]["exact_match"], rows[1]["exact_match"], rows[3]["exact_match"]) == (1, 0, 1)


def test_each_stage_is_audited_against_all_that_came_before():
    spec = tiny({"split": "other"}, {}, other={"chain": "F2 F2"})
    assert [(row["scenario"], row["train_chains"]) for row in lab.experiment(spec, "out").rows] == [
        ("OOD", 1),
        ("ID", 2),
    ]


def test_each_stage_has_a_control_of_its_own():
    done = lab.experiment(tiny({"steps": 80}, {"split": "other", "steps": 1}, other={"chain": "F2 F1"}), "out")
    assert [row["learned"] for row in done.rows] == [True, False]
    (warning,) = done.warnings
    assert warning.startswith("a model did not learn its training records") and warning.endswith("seed 0 in stage 2")


def test_variants_train_their_shared_stages_once():
    done = lab.experiment(tiny({}, {}) | {"sweep": {"stages.1.lr": [0.01, 0.02, 0.03]}}, "out")
    assert (done.trained, len(done.rows)) == (1 + 3, 2 * 3)


def test_appending_a_stage_with_new_symbols_reuses_those_before_it():
    lab.experiment(tiny({}, {"steps": 3}), "out")
    wide = {"elements": {"alphabet": "A-F"}}
    done = lab.experiment(tiny({}, {"steps": 3}, {"split": "wide", "steps": 150}, wide=wide), "out")
    assert (done.trained, done.rows[-1]["learned"]) == (1, True)


def test_appending_a_stage_to_one_model_keeps_the_model_before():
    lab.train(tiny({}), output="m")
    before, steps = weights("m"), []
    lab.train(tiny({}, {"steps": 3}), output="m", progress=lambda count, _: steps.append(count))
    assert [weights(folder) for folder in Path("m-stages").iterdir()] == [before]
    assert steps == [6, 0, 1, 1, 1]


def test_an_interrupt_loses_no_finished_stage():
    spec = tiny({}, {}, {})
    with pytest.raises(KeyboardInterrupt):
        lab.experiment(spec, "out", progress=interrupt_after(15))
    resumed = lab.experiment(spec, "out")
    assert resumed.trained == 1
    assert weights(resumed.outcomes[-1].stage.folder) == weights(
        lab.experiment(spec, "whole").outcomes[-1].stage.folder
    )


def test_stages_on_one_split_do_not_repeat_its_order(monkeypatch):
    seen, imitated = [], lab.Examples.imitated
    monkeypatch.setattr(lab.Examples, "imitated", lambda batch: seen.append(tuple(batch.prompts)) or imitated(batch))
    lab.train(tiny({}, {}, {}), output="m")
    assert len(set(seen)) == len(seen) == 3 * 6


def test_the_advice_after_divergence_names_the_stage():
    with pytest.raises(alchemy_core.AlchemyError, match=r"lower stages\.1\.lr"):
        lab.train(tiny({}, {"lr": 1e39}), output="m")
    assert lab.train(tiny({}, {"lr": 0.01}), output="m")["finished"]


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"split": "tain"}, 'stages.1.split: unknown split "tain"; did you mean "train"?'),
        ({"step": 3}, 'stages.1.step: unknown key; did you mean "steps"?'),
        ({"objective": "ppo"}, 'unknown objective "ppo"; choose from'),
        ({"samples": 4}, "stages.1.samples: has no effect"),
        ({"objective": "grpo", "keep": "vote"}, "stages.1.keep: has no effect"),
        ({"objective": "grpo", "samples": 1}, "give 2 or more"),
        ({"objective": "grpo", "temperature": 0}, "greedy samples are all alike"),
        ({"objective": "grpo", "loss": "all"}, "remove loss"),
        ({"patience": 2}, "patience needs records"),
        ({"sweep": {"element.length": [2]}}, 'did you mean "elements"?'),
        ({"sweep": {"elements.lenght": [2]}}, 'did you mean "length"?'),
        ({"sweep": {"elements.length": [2, 0]}}, "elements.length"),
        ({"sweep": {"elements.length": "many"}}, "a range such as 1-20"),
        ({"sweep": {"elements.length": "1-999999999"}}, "1,000 may run"),
        ({"sweep": {"elements.length": [2, 14, 3]}}, "raise model.context"),
        ({"sweep": {"lr": [0.1, -1]}}, "stages.1.sweep.lr: must be more than 0"),
        ({"sweep": {"split": ["train", "nope"]}}, 'stages.1.sweep.split: unknown split "nope"'),
    ],
)
def test_a_wrong_stage_is_refused_before_any_training(stage, message):
    assert message in refusal(tiny({}, stage))


def test_finetune_and_stages_exclude_each_other():
    assert "either finetune or stages" in refusal(tiny({}) | {"finetune": {"split": "train"}})


def test_a_setting_that_every_stage_hides_is_refused():
    assert "as in stages.0.steps" in refusal(tiny({"steps": 2}, {"epochs": 1}), **{"training.steps": 3})


def test_the_outcomes_of_a_fine_tuning_are_those_of_its_rows():
    done = lab.experiment(tiny(other={"chain": "F3 F3"}) | {"finetune": {"split": "other"}}, "out")
    assert [outcome.row for outcome in done.outcomes] == done.rows


def test_a_chain_that_was_only_practised_is_trained_on_but_cannot_be_replayed():
    other = {"chain": "F3 F3"}
    spec = tiny({}, {"split": "other", "objective": "grpo"}, {"split": "other"}, other=other, test=other)
    before, practised, shown = lab.experiment(spec, "out").rows
    assert [row["scenario"] for row in (before, practised, shown)] == ["CMP", "ID", "ID"]
    assert before["answer_replay_baseline"] == practised["answer_replay_baseline"] < shown["answer_replay_baseline"]
