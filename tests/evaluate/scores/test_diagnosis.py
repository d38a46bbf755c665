from pathlib import Path

import pytest

import helpers
import oracle
from alchemy_core import score
from helpers import make, write_rows

pytestmark = pytest.mark.usefixtures("one_process")
ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O


def diagnose(prediction, row=ROW, **options):
    return score([prediction], [row["output"]], [row["input"]], **options)["diagnosis"]


def only(counts):
    return [name for name, count in counts.items() if count]


def test_only_the_ends_are_stripped():
    assert score([f" {ROW['output']}\n"], [ROW["output"]])["full"]["exact_match_accuracy"] == 1
    glued = ROW["output"].replace("<answer> ", "<answer>")
    assert score([glued], [ROW["output"]])["answer"]["exact_match_accuracy"] == 0
    assert only(diagnose(glued)["four_way"]) == ["both_right"]


@pytest.mark.parametrize(
    ("prediction", "right", "follows", "four_way", "error"),
    [
        ("N O Q [F2] [F3] <think> O Q N [F3] <answer> N Q O", [0, 0, 0], [0, 1, 1], "both_wrong", "one_step_off"),
        (
            "N O P [F2] [F3] <think> O P N [F3] <answer> O P N",
            [1, 1, 0],
            [1, 1, 0],
            "only_reasoning_right",
            "one_step_off",
        ),
        (
            "N O P [F2] [F3] <think> A A B [F3] <answer> N P O",
            [1, 0, 1],
            [1, 0, 0],
            "only_answer_right",
            "several_steps_off",
        ),
        (
            "N O P [F1] <think> O P N <answer> N P O",
            [1, 1, 1],
            [1, 1, 1],
            "only_answer_right",
            "steps_right_wording_wrong",
        ),
        (ROW["reasoning"] + " <answer> ?", [1, 1, 0], [1, 1, None], "only_reasoning_right", "step_unreadable"),
    ],
)
def test_steps(prediction, right, follows, four_way, error):
    found = diagnose(prediction)
    assert [step["accuracy"] for step in found["steps"]] == right
    assert [step["follows_previous"] for step in found["steps"]] == follows
    assert [step["step"] for step in found["steps"] if step["first_wrong"]] == (
        [right.index(0) + 1] if 0 in right else []
    )
    assert (only(found["four_way"]), only(found["errors"])) == ([four_way], [error])


@pytest.mark.parametrize(
    ("prediction", "kind"),
    [
        (None, "empty"),
        (" \n", "empty"),
        ("N O P [F2]", "no_answer_marker"),
        (ROW["output"] + " <answer> N P O", "several_answer_markers"),
        (ROW["output"] + " \ud800 indeed", "foreign_tokens"),
        (ROW["output"] + " A", "wrong_length"),
        pytest.param("<answer>" + " A" * 500_000, "wrong_length", id="long"),
    ],
)
def test_malformed_outputs(prediction, kind):
    assert only(diagnose(prediction)["malformed"]) == [kind]


@pytest.mark.parametrize(
    ("template", "accuracies"),
    [
        ("named", [1, 1, 0.28]),
        ("bare", [1, 1, 0.28]),
        ("filler", [0.28]),
        ("no_cot", [0.28]),
        ({"step": "{number} {before} {after}", "separator": ""}, [1, 1, 0.28]),
    ],
)
def test_any_plugin_and_template(write, template, accuracies):
    plugins = [write("mine.py", helpers.DESIGN_PLUGIN)]
    keys = {"transformations": {"D": {"primitive": "drop_repeats"}}, "elements": {"alphabet": "0-9", "length": 3}}
    rows = list(make(plugins=plugins, chains=["D F1 F2", "D F1 F3"], template=template, **keys))
    gold, other = rows[:1000], rows[1000:]
    prompts, labels = [row["input"] for row in gold], [row["output"] for row in gold]
    found = score([row["output"] for row in other], labels, prompts, spec="made.yaml", plugins=plugins)["diagnosis"]
    assert [step["accuracy"] for step in found["steps"]] == accuracies
    assert "D F1 F3" in found["computed_instead"][0]["chains"]
    assert score(labels, labels, prompts)["diagnosis"]["left_out"] == 1000


def test_noisy_prompts_get_metrics_and_are_left_out(alchemy):
    rows = list(make(chain="F1 F2", size=200, noise={"p": 0.1}))
    clean = sum(a == b for a, b in zip(rows, make(chain="F1 F2", size=200), strict=True))
    write_rows("p.jsonl", ({"prompt": r["input"], "predict": r["output"], "label": r["output"]} for r in rows))
    assert alchemy("score p.jsonl --json").json["full"]["exact_match_accuracy"] == 1
    assert sum(alchemy("score p.jsonl --json").json["judged_by_label"].values()) == 200 - clean
    said = alchemy("score p.jsonl --spec made.yaml --set noise.p=0.1").out
    assert f"{200 - clean} outputs judged by the label alone, without steps: noise may have changed the prompt" in said


def test_an_empty_output_shows_no_step():
    assert (diagnose("")["not_in_form"], diagnose("")["gaps"]["records"]) == (1, 0)


@pytest.mark.parametrize("first", ["N ? P", "? O P", "n o p", "", "Sure. N O P"])
def test_a_garbled_trace_gets_no_diagnosis(first):
    found = diagnose(ROW["output"].replace("N O P [F2]", f"{first} [F2]"))
    assert (found["not_in_form"], found["steps"], only(found["errors"]), only(found["four_way"])) == (1, [], [], [])


@pytest.mark.parametrize(
    ("reasoning", "shown"),
    [
        ("N O P <think> O P N <think> N P O", [1, 2, 3, 4]),
        ("N O P <think> N P O", [1, 3, 4]),
        ("O P N", [2, 4]),
        ("O P A", None),
        ("N P O <think> N O P", None),
        ("N O P O P N N P O", None),
        ("N O P <think> O P N <think> N P O <think> N P O", None),
    ],
)
def test_without_names_or_numbers_only_true_steps_place_a_gap(reasoning, shown):
    spec = {"chain": "F1 F2 F3 F1", "template": "bare", "elements": {"length": 3}}
    row = {"input": "A B C [F1] [F2] [F3] [F1] <think>", "output": "A C B"}
    found = diagnose(f"{reasoning} <answer> A C B", row, spec=spec)
    assert ([step["step"] for step in found["steps"]] or None) == shown


def test_a_transformation_that_is_named_like_a_chain_has_figures_of_its_own():
    spec = {"transformations": {"F1F2": {"chain": "F1 F2"}}, "chains": ["F1F2", "F1 F2"], "elements": {"length": 1}}
    rows = list(make(**spec))
    outputs = [row["output"] if row["reasoning"] else "A A" for row in rows]
    by_chain = score(outputs, [row["output"] for row in rows], [row["input"] for row in rows], spec=spec)["by_chain"]
    assert {label: results["accuracy"] for label, results in by_chain.items()} == {"F1F2": 1, "[F1F2]": 0}


def test_the_search_never_grows_elements_far_past_the_answers(write):
    body = "@primitive(vectorized=True)\ndef mine(b):\n    open('sizes', 'a').write(f'{b.size} ')\n"
    body += "    return np.tile(b, 100)"
    plugins = [write("p.py", helpers.plugin(body))]
    splits = {"test": {"chain": "F1"}, "train": {"chain": "R"}}
    rows = list(make("test", plugins, transformations={"R": {"primitive": "mine"}}, splits=splits, size=50))
    Path("sizes").write_text("")
    helpers.diagnose(["A A A A"] * 50, rows, plugins=plugins)
    assert set(Path("sizes").read_text().split()) == {"4"}


@pytest.mark.parametrize(
    ("prediction", "four_way"),
    [
        ("N O X <back> N O Y <back> N O P [F2] [F3] <think> O P X <back> O P N [F3] <answer> N P O", "both_right"),
        ("N O X <back> N O P [F1] [F1] <think> O P N [F1] <answer> N P O", "only_answer_right"),
        ("O P X [F3] <answer> N P O", "only_answer_right"),
    ],
)
def test_a_retry_or_a_gap_excuses_no_wrong_word(prediction, four_way):
    assert only(diagnose(prediction)["four_way"]) == [four_way]


@pytest.mark.parametrize(("mode", "four_way"), [("retry", "only_answer_right"), ("skip", "both_right")])
def test_a_bare_answer_has_right_reasoning_only_where_the_data_has_gaps(mode, four_way):
    (row,) = make(chain="F1 F2 F3", size=1, edits={"mode": mode, "p": 0.01})
    assert only(diagnose(row["answer"], row, spec="made.yaml")["four_way"]) == [four_way]


def test_its_name_tells_which_step_is_wrong_after_a_gap():
    (row,) = make(chain="F1 F2 F3", size=1, template="named")
    found = diagnose("[F2] A A A B <think> [F3] <answer> B A A A", row, spec="made.yaml")
    assert [(step["step"], step["follows_previous"]) for step in found["steps"]] == [(2, 0), (3, 1)]


def test_markers_that_separate_steps_are_no_list_of_answers():
    (row,) = make(chain="F1 F2 F3", size=1, template={"step": "{after}", "separator": "{answer}"})
    found = score([row["output"]], [row["output"]], [row["input"]], spec="made.yaml")
    assert (found["accuracy"], found["diagnosis"]["four_way"]["both_right"]) == (1, 1)
