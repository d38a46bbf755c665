import pickle
from pathlib import Path

import numpy as np
import pytest

import alchemy_core
import oracle
from alchemy_core import PluginError, Reward, SpecError, metric
from helpers import make, read_rows, write_rows

pytestmark = pytest.mark.usefixtures("one_process")
ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O
CARRIED = "N O P [F2] [F3] <think> O P A [F3] <answer> A P O"
OUTPUTS = [ROW["output"], CARRIED, "**Answer:** NPO", ""]
MINE = """
from alchemy_core import metric

@metric
def brevity(row):
    return row.right / len(row.output.split())
"""


def scored(*metrics, outputs=OUTPUTS, prompt=ROW["input"]):
    count, names = len(outputs), [one.name for one in metrics]
    return alchemy_core.score(outputs, [ROW["output"]] * count, [prompt] * count, plugins=metrics, metrics=names)


def predictions(outputs):
    return write_rows(
        "p.jsonl", [{"prompt": ROW["input"], "predict": text, "label": ROW["output"]} for text in outputs]
    )


def test_a_row_has_the_texts_the_verdict_the_steps_and_the_tags():
    @metric
    def spy(row):
        with Path("seen").open("a") as file:
            print([row.prompt, row.label, row.truth, row.tags], file=file)
            print([row.output, row.answer, row.right, [tuple(map(int, step)) for step in row.steps]], file=file)
        return 0

    scored(spy)
    lines = list(map(eval, Path("seen").read_text().splitlines()))
    assert lines[::2] == [[ROW["input"], ROW["output"], "N P O", {"chain": "F1F2F3", "length": 3, "depth": 3}]] * 4
    assert lines[1] == [ROW["output"], "N P O", True, [(1, 1, 1, 1, 0), (2, 1, 1, 1, 0), (3, 1, 1, 1, 0)]]
    assert lines[3] == [CARRIED, "A P O", False, [(1, 1, 1, 1, 0), (2, 1, 0, 0, 0), (3, 1, 0, 1, 0)]]
    assert (lines[5][1:3], lines[7][1:3]) == (["N P O", True], ["", False])


def test_means_are_those_of_the_details_in_every_group(alchemy, small_blocks):
    records = list(make(chains={"depth": "1-3"}, elements={"length": "2-4"}, size=2000))
    rows = [
        {"prompt": row["input"], "predict": row["output"] + " A" * (number % 3), "label": row["output"]}
        for number, row in enumerate(records)
    ]
    write_rows("p.jsonl", rows)
    results = alchemy(
        "score p.jsonl --spec made.yaml --metric words --metric atoms_right --details d.jsonl --json"
    ).json
    details = read_rows("d.jsonl")
    assert [row["metrics"]["words"] for row in details] == [len(row["predict"].split()) for row in rows]
    for length, group in results["by_length"].items():
        values = [row["metrics"] for row in details if row["diagnosis"]["length"] == int(length)]
        assert group["metrics"] == {name: pytest.approx(np.mean([one[name] for one in values])) for name in values[0]}
    assert results["metrics"]["words"] == pytest.approx(np.mean([len(row["predict"].split()) for row in rows]))
    assert results["accuracy"] < results["metrics"]["atoms_right"] < 1


@pytest.mark.parametrize("options", ["--metric brevity", "--spec s.yaml", "--gold s.yaml", "--set metrics=[brevity]"])
def test_the_flag_and_the_spec_name_metrics(alchemy, write, options):
    write("mine.py", MINE)
    write("s.yaml", "chain: F1 F2 F3\nelements: {length: 3}\nmetrics: [brevity]")
    predictions([ROW["output"], CARRIED])
    assert "Metrics (means): brevity 0.03571\n" in alchemy(f"score p.jsonl --plugin mine.py {options}").out


def test_a_failing_metric_names_its_line_and_the_row_and_writes_nothing(alchemy, write):
    write("mine.py", MINE)
    predictions(OUTPUTS)
    error = alchemy("score p.jsonl --plugin mine.py --metric brevity --details d.jsonl", status=2).err
    assert all(text in error for text in ("ZeroDivisionError", "mine.py:5: return row.right", 'output: ""'))
    assert not Path("d.jsonl").exists()


@pytest.mark.parametrize("value", [float("nan"), float("inf"), None, "1", [1], 1j])
def test_only_a_finite_number_will_do(value):
    with pytest.raises(PluginError, match=r"(?s)odd returned .* not a finite number.*test_own_metrics.py:\d+"):
        scored(metric(lambda row: value, name="odd"))


@pytest.mark.parametrize("value", [True, np.True_, np.float32(1), np.int8(1)])
def test_any_kind_of_number_will_do(value):
    assert scored(metric(lambda row: value, name="one"))["metrics"] == {"one": 1}


def test_unknown_steps_are_none_and_the_error_says_why():
    with pytest.raises(PluginError, match="no steps and no tags, as no known rules"):
        scored(metric(lambda row: all(step.right for step in row.steps), name="sound"), prompt="1 2 [G] <think>")


@pytest.mark.parametrize(
    ("function", "name", "message"),
    [
        (lambda row: 1, None, "no name"),
        (lambda row: 1, "steps", "has a meaning"),
        (lambda a, b: 1, "two", r"two\(row\)"),
    ],
)
def test_a_metric_that_could_not_be_used_is_refused_where_it_is_written(function, name, message):
    with pytest.raises(PluginError, match=message):
        metric(function, name=name)


def test_an_unknown_metric_gets_a_suggestion(write):
    with pytest.raises(SpecError, match=r's.yaml:2: metrics: unknown metric "word"; did you mean "words"'):
        alchemy_core.load(write("s.yaml", "chain: F1\nmetrics: [word]"))
    with pytest.raises(PluginError, match='did you mean "words"'):
        Reward(metric="word")


def test_records_need_no_metric_that_their_spec_named(alchemy, write):
    write("mine.py", MINE)
    write("s.yaml", "chain: F1\nsize: 9\nmetrics: [brevity]")
    alchemy("run s.yaml --plugin mine.py")
    assert alchemy("validate data/s.jsonl --json").out.count("its manifest") == 1


@pytest.mark.parametrize("free_form", [False, True])
def test_a_metric_is_a_reward_and_sees_the_answers_that_would_be_paid(free_form):
    right = metric(lambda row: row.right, name="right")
    reward = pickle.loads(pickle.dumps(Reward(metric="right", free_form=free_form, plugins=[right])))
    prompts = [ROW["input"]] * 4
    assert reward(prompts, OUTPUTS) == Reward(free_form=free_form)(prompts, OUTPUTS) == [1, 0, free_form, 0]
    assert Reward(metric="atoms_right", free_form=free_form)(prompts, OUTPUTS) == [1, 2 / 3, free_form, 0]
    assert reward.__name__ == "right_reward"


TWO_SHIFTS = {"chain": "F2 F2 F2", "elements": {"length": 3}, "template": "bare"}
HASHES = {"join": "", "output": "{reasoning} #### {answer}"}


@pytest.mark.parametrize(
    ("notation", "output", "right", "found"),
    [
        ("published", "B C A <think> C A B <answer> A B C", 1, 1),
        ("published", "B C A <think> C A A <answer> A B C", 0.5, 0.5),
        ("published", "so B  C A, and then (C A B) <answer> A B C", 0, 1),
        ("published", "C A B <think> B C A <answer> A B C", 0, 0.5),
        ("published", "B C AA <think> <filler> <answer> C A B", 0, 0),
        ("published", "B C A <think> C A B", 1, 1),
        ("published", "", 0, 0),
        (HASHES, "BCA <think> CAB #### ABC", 1, 1),
        (HASHES, "BCA or so #### CAB", 0, 0.5),
    ],
)
def test_one_monitor_reads_the_form_and_the_other_searches_the_reasoning(notation, output, right, found):
    spec = TWO_SHIFTS | {"notation": notation}
    prompt = f"{'ABC' if notation == HASHES else 'A B C'} [F2] [F2] [F2] <think>"
    assert Reward(spec, metric="steps_right")([prompt], [output]) == [right]
    assert Reward(spec, metric="steps_found")([prompt], [output]) == [found]


@pytest.mark.parametrize("name", ["steps_right", "steps_found"])
def test_a_monitor_sees_the_steps_of_tasks_and_chains_in_one_file_and_needs_their_rules(name):
    mix = [{"weight": 1, "task": "expressions"}, {"weight": 1, "chains": {"depth": "1-3"}}]
    spec = {"mix": mix, "size": 40}
    records = list(alchemy_core.load(spec))
    prompts = [record["input"] for record in records]
    monitor = Reward(spec, metric=name)
    assert monitor(prompts, [record["output"] for record in records]) == [bool(r["reasoning"]) for r in records]
    assert not any(monitor(prompts, [f"<answer> {record['answer']}" for record in records]))

    with pytest.raises(PluginError, match="the true steps are unknown"):
        alchemy_core.score(["4"], ["4"], ["What is 2 + 2?"], metrics=[name])


def test_the_steps_of_a_row_give_the_step_reward():
    share = metric(lambda row: np.mean([step.right for step in row.steps]), name="share")
    prompts = [ROW["input"]] * 4
    assert Reward(metric="share", plugins=[share])(prompts, OUTPUTS) == Reward(steps=True)(prompts, OUTPUTS)
