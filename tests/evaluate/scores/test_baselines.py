"""Baselines that users write."""

from pathlib import Path

import pytest

import alchemy_core
from alchemy_core import DataError, PluginError, Problem, SpecError, baseline, task
from helpers import read_rows, write_rows

pytestmark = pytest.mark.usefixtures("one_process")
SUMS = """
from alchemy_core import Problem, baseline, task

@task
def sums(rng, *, count: int = 2):
    digits = [rng.randrange(3) for _ in range(count)]
    return Problem(" + ".join(map(str, digits)), steps=["0"] * (count - 1), answer=str(sum(digits)))

@baseline
def first(problem):
    return problem.split()[0]
"""
SPEC = "task: {name: sums, count: 2-3}\nsize: 60\n"


def problems_seen(prompts, labels, **options):
    @baseline
    def spy(problem):
        with Path("seen.txt").open("a") as file:
            print(problem, file=file)
        return "?"

    plugins = [spy, *options.pop("plugins", ())]
    scores = alchemy_core.score(labels, labels, prompts, baselines="spy", plugins=plugins, **options)
    assert scores["baselines"] == {"spy": 0}
    return Path("seen.txt").read_text().splitlines()


@pytest.fixture
def records(write):
    write("sums.py", SUMS)
    made = list(alchemy_core.load(write("sums.yaml", SPEC), plugins="sums.py"))
    write_rows("p.jsonl", [{"prompt": one["input"], "predict": "<answer> 9", "label": one["output"]} for one in made])
    return made


def share_of_first(records):
    return sum(record["input"][0] == record["answer"] for record in records) / len(records)


def test_a_baseline_is_reported_in_all_by_group_and_by_row(alchemy, records):
    command = "score p.jsonl --spec sums.yaml --plugin sums.py --baseline first"
    results = alchemy(f"{command} --details d.jsonl --report r.html --json").json
    assert results["baselines"] == {"first": share_of_first(records)} != {"first": 0}
    for count in (2, 3):
        expected = {"first": share_of_first([record for record in records if record["input"].count("+") == count - 1])}
        assert results["by_depth"][str(count)]["baselines"] == expected
        assert results["by_tag"]["count"][str(count)]["baselines"] == expected
    rights = [row["baselines"]["first"] for row in read_rows("d.jsonl")]
    assert rights == [record["input"][0] == record["answer"] for record in records]
    assert f"Baselines: first {share_of_first(records):.1%}\n" in alchemy(command).out
    assert "Baseline: first" in Path("r.html").read_text()


def test_the_spec_names_baselines_and_its_records_do_not_depend_on_them(alchemy, write, records):
    write("named.yaml", f"{SPEC}baselines: [first]")
    assert alchemy("score p.jsonl --spec named.yaml --plugin sums.py --json").json["baselines"].keys() == {"first"}
    assert alchemy("score p.jsonl --spec sums.yaml --plugin sums.py --json").json["baselines"] == {}
    named, plain = (alchemy_core.load(name, plugins="sums.py") for name in ("named.yaml", "sums.yaml"))
    assert named.fingerprint == plain.fingerprint


def test_the_page_names_the_highest_baseline(alchemy, write, records):
    write(
        "all.py", "from alchemy_core import baseline\n@baseline\ndef adding(p):\n    return str(sum(map(int, p[::4])))"
    )
    alchemy("score p.jsonl --spec sums.yaml --plugin sums.py --plugin all.py --baseline adding --report r.html")
    assert "Best baseline: adding<" in Path("r.html").read_text()


@pytest.mark.parametrize("before", ["", "Some rules.\n\n1 + 1 [sums] <think> 0 <answer> 2\n"])
def test_a_task_gives_its_text_alone(records, before):
    prompt, label = before + records[0]["input"], records[0]["output"]
    assert problems_seen([prompt], [label], spec="sums.yaml", plugins=["sums.py"]) == [records[0]["element"]]


def test_without_rules_the_prompt_loses_only_its_ending(records):
    prompts = ["1 + 2 [sums] <think>", "1 2 [G] <answer>", "How many?"]
    assert problems_seen(prompts, ["3"] * 3, plugins=["sums.py"]) == ["1 + 2", "1 2 [G]", "How many?"]


@pytest.mark.parametrize("notation", [{}, {"join": "", "input": "Do {chain} to {element} {instruction}"}])
def test_a_chain_has_the_published_spelling_and_any_spelling_of_the_answer_is_right(notation):
    spec = {"elements": {"alphabet": "A-B", "length": 2}, "chain": "F3", "notation": notation}
    prompts, labels = zip(*((record["input"], record["output"]) for record in alchemy_core.load(spec)), strict=True)
    assert problems_seen(prompts, labels, spec=spec) == ["A A [F3]", "A B [F3]", "B A [F3]", "B B [F3]"]
    copy = baseline(lambda problem: problem[:3].replace(" ", ",").lower(), name="copy")
    scores = alchemy_core.score(labels, labels, prompts, spec=spec, plugins=copy, baselines=["copy"])
    assert scores["baselines"] == {"copy": 0.5}


def test_a_tasks_own_judge_decides():
    @task
    def multiple(rng):
        number = rng.randrange(2, 5)
        return Problem(str(number), answer=str(number), accepts=lambda text: int(text) % number == 0)

    spec, plugins = {"task": "multiple", "size": 30}, [multiple, baseline(lambda problem: "8", name="eight")]
    made = list(alchemy_core.load(spec, plugins=plugins))
    prompts, labels = ([record[name] for record in made] for name in ("input", "output"))
    scores = alchemy_core.score(labels, labels, prompts, spec=spec, plugins=plugins, baselines=["eight"])
    assert 0 < scores["baselines"]["eight"] == sum(label != "3" for label in labels) / 30


@pytest.mark.parametrize(
    ("body", "fault"),
    [("1 / 0", "raised ZeroDivisionError"), ("None", "returned None"), ("3", "returned 3"), ("' '", "returned ' '")],
)
def test_a_failing_baseline_names_its_line_and_the_problem(alchemy, write, records, body, fault):
    write("bad.py", f"from alchemy_core import baseline\n@baseline\ndef bad(problem):\n    return {body}")
    command = "score p.jsonl --spec sums.yaml --plugin sums.py --plugin bad.py --baseline bad --details d.jsonl"
    error = alchemy(command, status=2).err
    assert f"the baseline bad {fault}" in error and "bad.py:" in error
    assert f'problem: "{records[0]["element"]}"' in error
    assert not Path("d.jsonl").exists()


def test_a_record_counts_once_however_many_samples_it_has(records):
    rows = [{"prompt": "1 + 0", "label": "1", "sample": sample} for sample in range(3)]
    rows.append({"prompt": "1 + 1", "label": "2", "sample": 0})
    write_rows("p.jsonl", [row | {"predict": "1"} for row in rows])
    scores = alchemy_core.score_file("p.jsonl", plugins="sums.py", baselines=["first"])
    assert scores["baselines"]["first"] == scores["accuracy"] == 0.5


def test_a_baseline_needs_prompts(records):
    with pytest.raises(DataError, match="needs each row's prompt"):
        alchemy_core.score(["1"], ["1"], plugins="sums.py", baselines=["first"])


def test_an_unknown_baseline_gets_a_suggestion(write, records):
    with pytest.raises(SpecError, match=r'baselines: unknown baseline "frist"; did you mean "first"'):
        alchemy_core.load(write("s.yaml", f"{SPEC}baselines: [frist]"), plugins="sums.py")


@pytest.mark.parametrize(
    ("function", "name", "message"),
    [(str.upper, "shortcut", "already"), (str.upper, "a b", "no name"), (lambda a, b: a, "two", r"two\(problem\)")],
)
def test_a_baseline_that_could_not_be_used_is_refused_where_it_is_written(function, name, message):
    with pytest.raises(PluginError, match=message):
        baseline(function, name=name)


def test_the_catalogue_tries_a_baseline_on_the_task_beside_it(alchemy, records):
    (entry,) = alchemy("plugins list --plugin sums.py --json").json["baselines"]
    problem, answer = entry["example"].split(" -> ")
    assert (problem.count("+"), answer) == (1, problem[0])
