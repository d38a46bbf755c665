import json
from pathlib import Path

import pytest

from lab_helpers import TINY, weights

pytest.importorskip("torch")

from alchemy_core import lab
from alchemy_core.errors import AlchemyError
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.tuning import race
from alchemy_core.lab.tuning.arena import Clock
from alchemy_core.lab.tuning.search import Search
from alchemy_core.lab.tuning.trials import Round
from alchemy_core.lab.tuning.tuned_spec import write_tuned_spec
from alchemy_core.spec import Loader

STUCK = """\
# This rate is too low to learn anything.
elements: {alphabet: A-D, length: 2}
chain: F2
splits:
  train: {}
  test: {size: 8}
seeds: [3, 4]
model: {layers: 1, width: 16, heads: 2, context: 32}
training:
  lr: 1e-7    # here
  epochs: 2
  batch_size: 8
  check_every: 20
"""


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    monkeypatch.setattr(race, "FIRST_ROUND", 50)


def search_of(spec, **overrides):
    return Search(spec, Loader(overrides), Path("tuning").absolute())


def keys_tried(search):
    return {key for candidate in search.candidates for key in candidate.settings}


def test_the_written_spec_passes_its_control(alchemy):
    Path("stuck.yaml").write_text(STUCK)
    printed = alchemy("tune stuck.yaml --workers 1")
    assert "as written (seed 3): 50 steps, loss" in printed.err
    assert "Next: alchemy experiment stuck-tuned.yaml" in printed.out
    assert Path("stuck.yaml").read_text() == STUCK

    tuned = Path("stuck-tuned.yaml").read_text()
    assert tuned.startswith(STUCK.partition("model")[0])
    assert "    # here\n  batch_size: 8\n" in tuned
    assert "  until: 0.95\n" in tuned
    assert [row["learned"] for row in lab.experiment("stuck-tuned.yaml").rows] == [True, True]

    again = alchemy("tune stuck.yaml --workers 1 --json -o again.yaml")
    assert "loss" not in again.err  # no round is repeated
    assert json.loads(again.out)["learned"]
    assert Path("again.yaml").read_text() == tuned


def test_workers_race_side_by_side():
    Path("stuck.yaml").write_text(STUCK)
    found = lab.tune("stuck.yaml", workers=2)
    assert {trial.case for trial in found.trials if trial.learned} == {"seed 3", "seed 4"}
    assert found.best.settings.items() <= found.settings.items()


def test_if_nothing_learns_it_tells_the_best_and_writes_nothing(alchemy):
    Path("stuck.yaml").write_text(STUCK)
    held = "--set training.lr=1e-7 --set training.steps=5 --set model.width=16 --set model.layers=1"
    printed = alchemy(f"tune stuck.yaml --workers 1 {held}", 1)
    assert "Nothing learned" in printed.out
    assert "The best had 0% of its training prompts right after 5 steps" in printed.out
    assert "No setting can go on" in printed.out
    assert not Path("stuck-tuned.yaml").exists()


def test_a_race_that_ran_out_of_time_goes_on_with_the_same_weights(monkeypatch):
    spec = TINY | {"training": {"check_every": 10}}
    whole = lab.tune(spec)
    whole_folder = whole.folder.rename("whole")

    steps = []
    with monkeypatch.context() as patch:
        patch.setattr(Clock, "report", lambda _: steps.append(1))
        patch.setattr(Clock, "elapsed", property(lambda _: 60 * (len(steps) > 25)))
        stopped = lab.tune(spec, "stopped.yaml", minutes=1)
    assert (stopped.learned, stopped.best, stopped.output) == (False, None, None)
    assert stopped.can_go_on
    (state,) = stopped.folder.glob("*/resume.safetensors")

    assert lab.tune(spec).trials == whole.trials
    assert weights(state.parent) == weights(whole_folder / state.parent.name)


def test_a_variant_that_fails_is_named_and_the_sweep_is_kept():
    sweep = {"training.lr": [1e-7, 0.02], "model.width": [16], "model.layers": [1], "model.conv": [0]}
    spec = TINY | {"training": {}, "sweep": sweep}
    found = lab.tune(spec, overrides={"training.steps": 100, "training.optimizer": "adamw"})
    (warning,) = found.warnings
    assert "lr=1e-07" in warning
    assert "has not learned" in warning
    stages = [lab_settings(variant).stages[0] for variant in Loader().variants(found.output)]
    assert [(stage.lr, stage.steps, stage.until) for stage in stages] == [(1e-7, 100, 0.95), (0.02, 100, 0.95)]


def test_a_setting_that_diverges_loses():
    found = lab.tune(TINY | {"training": {"lr": 1e30, "optimizer": "sgd"}})
    assert found.learned
    assert (found.trials[0].failure, found.trials[0].share, found.trials[0].steps) == ("diverged", None, None)


def test_no_test_split_is_opened():
    spec = TINY | {"splits": {"train": {}, "test": {"files": "absent.jsonl"}}, "training": {"evaluate_every": 5}}
    assert lab.tune(spec).learned


def test_keys_that_are_swept_or_set_are_left_alone():
    recipes = {"short": {"training.lr": 0.01}, "long": {"training.steps": 9}}
    search = search_of(TINY | {"sweep": {"recipe": recipes, "model.layers": [1, 2]}}, **{"model.conv": 2})
    assert keys_tried(search) == {"training.optimizer", "model.width", "model.positions"}
    assert search.length_settings(100) == {}
    assert search.trial(search.candidates[0], search.cases[0]).most_steps == 6


def test_variants_with_traces_go_first_and_those_that_train_alike_count_once():
    search = search_of(TINY | {"sweep": {"template": ["no_cot", "cot"], "decoding.temperature": [0, 1]}})
    assert [case.name for case in search.cases] == [
        "template=cot,temperature=0, seed 0",
        "template=no_cot,temperature=0, seed 0",
    ]


def test_of_the_rivals_of_select_only_the_middle_one_must_learn():
    splits = {"train": {}, "validation": {"chain": "F1"}, "test": {"size": 8}}
    search = search_of(TINY | {"splits": splits, "sweep": {"training.lr": [1, 2, 3]}, "select": "training.lr"})
    assert [case.name for case in search.cases] == ["lr=2, seed 0"]


def test_a_rung_that_does_not_fit_is_skipped():
    search = search_of(TINY | {"model": {"width": 6, "heads": 2}}, **{"model.width": 6})
    assert "model.positions" not in keys_tried(search)


def test_other_models_only_get_other_rates():
    assert keys_tried(search_of(TINY | {"model": TINY["model"] | {"config": {"n_inner": 8}}})) == {"training.lr"}
    lab.train(TINY, output="base")
    search = search_of(TINY | {"model": {"pretrained": "base"}})
    assert keys_tried(search) == {"training.lr"}
    assert "pretrained" in search.notes()[0]


@pytest.mark.parametrize(
    "later",
    [
        {"stages": [{}, {"split": "more"}]},
        {"finetune": {"split": "more"}},
        {"finetune": {"split": "more", "lr": 0.5}, "training": {"epochs": 2}},
    ],
)
def test_later_stages_keep_their_settings(later):
    spec = TINY | {"splits": TINY["splits"] | {"more": {"chain": "F1"}}} | later
    search = search_of(spec)
    settings = search.candidates[1].settings | search.length_settings(300)
    write_tuned_spec(spec, Loader(), search.variants, settings, Path("tuned.yaml"))

    first, second = lab_settings(Loader().one("tuned.yaml")).stages
    assert (first.optimizer, first.until, first.steps) == ("muon", 0.95, 20_000)
    assert second == lab_settings(Loader().one(spec)).stages[1]


def test_relative_paths_lead_to_the_same_files():
    for name in ("specs/words.txt", "more.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("A B\nC D\n")
    Path("specs/a.yaml").write_text("chain: F2\nsplits:\n  train: {elements: {file: words.txt}}\n  test: {}\n")
    loader = Loader({"splits.test.elements.file": "more.txt"})
    write_tuned_spec("specs/a.yaml", loader, loader.variants("specs/a.yaml"), {}, Path("out/deep/b.yaml"))

    splits = Loader().one("out/deep/b.yaml").splits.values()
    read = [origin.resolve() for split in splits for origin in split.origins]
    assert read == [Path("specs/words.txt").resolve(), Path("more.txt").resolve()]


@pytest.mark.parametrize(("leaders_loss", "rounds_in_a_row"), [(0.899, 1), (0.8, 2), (0.3, 4)])
def test_a_loser_waits_the_longer_the_further_it_is_behind(leaders_loss, rounds_in_a_row):
    search = search_of(TINY)
    leader, loser = (search.trial(search.candidates[place], search.cases[0]) for place in (0, 1))
    loser.rounds.append(Round(50, 1, loss=0.9, share=0))
    leader.rounds.append(Round(50, 1, leaders_loss, share=0))
    while race.price_of_next_round([leader, loser], leader) < race.price_of_next_round([leader, loser], loser):
        leader.rounds.append(Round(2 * leader.steps, 1, leaders_loss, share=0))
    assert len(leader.rounds) == 1 + rounds_in_a_row


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "stuck.yaml"}, "also an input"),
        ({"output": "folder"}, "the output is a spec"),
        ({"output": "stuck.yaml/a.yaml"}, "is a file"),
        ({"minutes": 0}, "above 0"),
        ({"minutes": float("nan")}, "above 0"),
        ({"workers": 0}, "at least 1"),
        ({"overrides": {"model.context": 4}}, "raise model.context"),
        ({"overrides": {"training.objective": "grpo"}}, "sees no true records"),
    ],
)
def test_what_cannot_work_is_refused_before_training(options, message):
    Path("stuck.yaml").write_text(STUCK)
    with pytest.raises(AlchemyError, match=message):
        lab.tune("stuck.yaml", **options)
    assert not Path("results").exists()
