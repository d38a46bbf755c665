"""The judge is told its rules. Where nobody has told it, it goes by the label or refuses."""

import random

import pytest

import oracle
from alchemy_core import AlchemyError, DataError, Problem, Reward, load, score, score_file, task
from helpers import read_rows, write_rows

pytestmark = pytest.mark.usefixtures("one_process")
ROW = oracle.record("ABCD", ["F1", "F2"])


def columns_of(spec, split=None, **options):
    rows = load(spec, split, **options)[:]
    return ([row[name] for row in rows] for name in ("input", "output", "answer"))


def test_no_modulus_is_assumed():
    spec = {"task": {"name": "expressions", "modulus": 7}, "size": 30}
    prompts, outputs, _ = columns_of(spec)
    with pytest.raises(DataError, match=r"row 1: cannot compute .* give their --spec"):
        score(outputs, [""] * 30, prompts)
    with pytest.raises(DataError, match="give Reward the spec"):
        Reward()(prompts, outputs)
    assert score(outputs, [""] * 30, prompts, spec=spec)["accuracy"] == 1


def test_without_its_spec_the_steps_of_a_task_are_not_judged():
    prompts, outputs, answers = columns_of({"task": {"name": "paths", "walk": "search"}, "size": 30})
    results = score(outputs, answers, prompts)
    assert (results["accuracy"], results["judged_by_label"]) == (1, {"unknown_prompt": 30})
    assert (results["diagnosis"]["diagnosed"], results["guessing"]) == (0, None)


def test_the_named_split_decides_whatever_the_labels_are():
    spec = {"chain": "F1 F2 F3", "size": 20, "splits": {"train": {}, "test": {"template": "bare"}}}
    prompts, labels, answers = columns_of(spec, "test")
    in_trains_form = [oracle.record(prompt.split()[:4], ["F1", "F2", "F3"])["output"] for prompt in prompts]
    for given in (labels, answers):
        with pytest.raises(AlchemyError, match="train and test have different rules; say with --split"):
            score(in_trains_form, given, prompts, spec=spec)
        found = {split: score(in_trains_form, given, prompts, spec=spec, split=split) for split in spec["splits"]}
        assert found["train"]["diagnosis"]["four_way"]["both_right"] == 20
        assert (found["test"]["accuracy"], found["test"]["diagnosis"]["not_in_form"]) == (1, 20)


@pytest.mark.parametrize(
    ("train", "needs_a_split"),
    [
        ({"chain": "F3 F3", "elements": {"length": 2}}, False),
        ({"template": "no_cot"}, False),
        ({"edits": {"mode": "slip", "p": 0.5}}, False),
        ({"task": "paths"}, False),
        ({"edits": {"mode": "skip", "p": 0.5}}, True),
        ({"transformations": {"F1": {"n": 2}}}, True),
        ({"notation": "compact"}, True),
    ],
)
def test_a_split_is_needed_just_where_it_could_change_a_verdict(train, needs_a_split):
    spec = {"size": 5, "splits": {"train": train if "task" in train else {"chain": "F1 F2"} | train}}
    spec["splits"]["test"] = {"chain": "F1 F2"}
    if needs_a_split:
        with pytest.raises(AlchemyError, match="--split"):
            Reward(spec)
    else:
        assert Reward(spec, steps=True)([ROW["input"]], [ROW["output"]]) == [1]


def test_variants_with_different_rules_are_refused():
    spec = {"chain": "F1 F2", "sweep": {"transformations.F1.n": [1, 13]}}
    with pytest.raises(AlchemyError, match=r"--set transformations\.F1\.n="):
        Reward(spec)
    assert Reward(spec, overrides={"transformations.F1.n": 13})([ROW["input"]], [ROW["output"]]) == [1]


@pytest.mark.parametrize("spec", [{"chain": "F1 F2", "size": 30}, {"task": "expressions", "size": 30}])
def test_labels_that_are_off_by_one_row_are_refused(spec):
    prompts, outputs, _ = columns_of(spec)
    with pytest.raises(DataError, match="row 3 contradicts the spec"):
        score(outputs, [*outputs[:2], *outputs[3:], outputs[2]], prompts, spec=spec)


def test_predictions_without_prompts_or_ids_need_by_position(alchemy):
    _, outputs, _ = columns_of({"chain": "F1 F2", "size": 9})
    write_rows("p.jsonl", ({"predict": output} for output in outputs))
    write_rows("gold.jsonl", load({"chain": "F1 F2", "size": 9}))
    assert "--by-position" in alchemy("score p.jsonl --gold gold.jsonl", 2).err
    assert alchemy("score p.jsonl --gold gold.jsonl --by-position --json").json["accuracy"] == 1


def test_the_headline_says_how_few_were_answered(alchemy):
    answered = {"prompt": ROW["input"], "predict": ROW["output"], "label": ROW["output"]}
    write_rows("p.jsonl", [answered] * 10 + [answered | {"predict": None, "error": "503"}] * 90)
    assert "Accuracy 100% of the 10 that were answered; 90 failed" in alchemy("score p.jsonl", 1).unwrapped
    assert alchemy("score p.jsonl --json", 1).json["failed"] == 90


def test_an_export_for_training_is_no_models_outputs(alchemy):
    alchemy("export trl F1F2 --set size=5 --output rows.jsonl")
    assert "--predict-field" in alchemy("score rows.jsonl", 2).err


def test_a_record_without_reasoning_is_in_no_cell_of_the_four_way_table():
    found = score(["A A A A"], ["N O P Q"], ["A B C D [F1] <answer>"])["diagnosis"]
    assert (sum(found["four_way"].values()), found["wrong_answers"]) == (0, 1)


TABLES = {
    "elements": {"alphabet": "A-E", "length": 1},
    "transformations": {name: {"primitive": "substitute", "seed": seed} for seed, name in enumerate("abc", 1)},
    "chains": {"depth": 5, "of": "a b c"},
    "template": "no_cot",
}


def test_wrong_answers_are_explained_only_by_the_specs_own_transformations():
    prompts, labels, _ = columns_of(TABLES)
    of_b = {row["element"]: row["answer"] for row in load({**TABLES, "chains": ["b"]})}
    ties = score([of_b[prompt[0]] for prompt in prompts], labels, prompts, spec=TABLES)["diagnosis"]["computed_instead"]
    assert (ties[0]["chains"][0], ties[0]["share"]) == ("b", 1)
    assert "F" not in str(ties)


def test_nothing_explains_random_answers():
    prompts, labels, _ = columns_of(TABLES)
    outputs = random.Random(0).choices("ABCDE", k=len(labels))
    assert score(outputs, labels, prompts, spec=TABLES)["diagnosis"]["computed_instead"] == []


@pytest.mark.parametrize(
    ("settings", "chance"),
    [
        ({"name": "expressions", "operators": 200}, 1 / 11),
        ({"name": "variables", "modulus": 5}, 1 / 5),
        ({"name": "paths", "arms": 2}, 1 / 2),
        ({"name": "trees", "of": ["F1", "F2"]}, 26**-4),
    ],
)
def test_a_task_says_what_guessing_gets(settings, chance):
    spec = {"task": settings, "size": 3}
    prompts, outputs, _ = columns_of(spec)
    assert score(outputs, outputs, prompts, spec=spec)["guessing"] == pytest.approx(chance)


@task
def counting(rng, *, count: int = 2):
    first = rng.randrange(100)
    return Problem(f"{first} + {count}", steps=[first + step for step in range(1, count)], answer=first + count)


def test_guessing_is_null_where_a_task_does_not_say():
    spec = {"task": {"name": "counting", "count": "2-4"}, "size": 30}
    prompts, outputs, _ = columns_of(spec, plugins=[counting])
    results = score(outputs, outputs, prompts, spec=spec, plugins=[counting])
    assert (results["accuracy"], results["guessing"], results["horizon"]["step_error"]) == (1, None, None)


STAR = "n h , u n , e i , p e , s p , s u ; s i ? [paths] <think>"


def diagnosis_of(output, spec):
    write_rows("p.jsonl", [{"prompt": STAR, "predict": output, "label": "s p e i"}])
    score_file("p.jsonl", spec={**spec, "size": 5}, details="details.jsonl")
    return read_rows("details.jsonl")[0]["diagnosis"]


def test_of_two_walks_an_output_is_held_to_the_one_that_it_follows_longer():
    spec = {"task": {"name": "paths", "walk": ["backward", "search"]}}
    assert diagnosis_of("s <think> p <think> n <think> i <answer> s p e i", spec)["first_wrong_step"] == 3
    assert diagnosis_of("i <think> n <think> p <think> s <answer> s p e i", spec)["first_wrong_step"] == 2


def test_an_output_with_as_many_steps_as_the_record_has_skipped_none():
    spec = {"task": {"name": "paths"}, "edits": {"mode": "skip", "p": 0.3}}
    assert diagnosis_of("s <think> e <think> p <think> s <answer> s p e i", spec)["first_wrong_step"] == 1


def test_steps_past_the_goal_are_read():
    found = diagnosis_of("i <think> e <think> p <think> s <think> p <think> s <answer> s p e i", {"task": "paths"})
    assert (found["in_form"], found["first_wrong_step"]) == (True, 5)


def test_bare_labels_do_not_hide_the_steps(alchemy):
    write_rows("p.jsonl", [{"prompt": ROW["input"], "predict": ROW["output"], "label": ROW["answer"]}])
    assert "1 both right" in alchemy("score p.jsonl").out


def test_score_says_when_nothing_confirms_the_published_rules(alchemy):
    write_rows("p.jsonl", [{"prompt": ROW["input"], "predict": ROW["output"], "label": ""}])
    assert "without a label by the published F1, F2 and F3" in alchemy("score p.jsonl").err
    assert "published" not in alchemy("score p.jsonl --spec F1F2").err
