"""Ten lines of a user's own task, through every command that takes chains."""

import json
import random
from collections import Counter
from itertools import chain
from pathlib import Path

import pytest

from alchemy_core import (
    DataError,
    PluginError,
    Problem,
    Reward,
    SpecError,
    TaskRules,
    audit,
    check_task,
    load,
    score,
    task,
)
from alchemy_core.plugin.second_process import in_second_process

PLUGIN = '''
from alchemy_core import DataError, Problem, task


@task
def running_total(rng, *, count: int = 4) -> Problem:
    """Add the digits one at a time, modulo 10."""
    digits = [rng.randrange(10) for _ in range(count)]
    totals = [str(sum(digits[: n + 1]) % 10) for n in range(count)]
    return Problem(" ".join(map(str, digits)), steps=totals[:-1], answer=totals[-1], tags={"zeros": digits.count(0)})
'''
SPEC = """
task: {name: running_total, count: 3-5}
splits:
  train: {task: {part: [0.0, 0.9]}, size: 2000}
  test: {task: {part: [0.9, 1.0]}, size: 120}
  deeper: {task: {count: 6-7}, size: 50}
"""


@pytest.fixture
def totals(write):
    write("mine.py", PLUGIN)
    write("totals.yaml", SPEC)
    return {"plugins": ["mine.py"]}


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def save(path, found):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in found))


def test_records_have_the_published_fields_and_parts_share_no_prompt(totals):
    train, test = (list(load("totals.yaml", split, **totals)) for split in ("train", "test"))
    for record in test:
        digits = list(map(int, record["element"].split()))
        steps = " <think> ".join(str(sum(digits[:n]) % 10) for n in range(1, len(digits)))
        assert record == {
            "input": f"{record['element']} [running_total] <think>",
            "output": f"{steps} <answer> {sum(digits) % 10}",
            "element": record["element"],
            "transformation": "[running_total]",
            "instruction": "<think>",
            "reasoning": steps,
            "answer": str(sum(digits) % 10),
        }
    assert {len(record["element"].split()) for record in test} == {3, 4, 5}
    assert not {record["input"] for record in train} & {record["input"] for record in test}


def test_other_templates_have_the_same_problems(totals):
    shown, bare, filler = (
        load("totals.yaml", "test", overrides={"template": name}, **totals)[:] for name in ("cot", "no_cot", "filler")
    )
    assert [(r["input"].replace("<think>", "<answer>"), r["answer"]) for r in shown] == [
        (r["input"], r["output"]) for r in bare
    ]
    assert [r["reasoning"].split() for r in filler] == [["<filler>"] * len(r["reasoning"].split()) for r in shown]


def test_shards_and_workers_write_the_same_bytes_which_validate(totals, alchemy):
    alchemy("run totals.yaml --plugin mine.py -o whole --workers 1")
    alchemy("run totals.yaml --plugin mine.py -o parts --shards 3 --workers 2")
    (whole,) = Path("whole").rglob("train.jsonl")
    assert b"".join(path.read_bytes() for path in sorted(Path("parts").rglob("train-*.jsonl"))) == whole.read_bytes()
    alchemy("validate whole parts --plugin mine.py")
    changed = rows(whole)[::-1]
    changed[5]["answer"] = "x"
    save("train.jsonl", changed)
    for subset in ("", "--subset"):
        (report,) = alchemy(f"validate train.jsonl --spec totals.yaml --plugin mine.py --json {subset}", 1).json[
            "files"
        ]
        assert (report["fault_counts"], report["faults"][0]["line"]) == ({"wrong answer": 1}, 6)


def test_every_route_scores_by_step_and_by_tag(totals, alchemy):
    alchemy("run totals.yaml --plugin mine.py -o data --split test")
    (path,) = Path("data").rglob("test.jsonl")
    gold = rows(path)
    is_long = [len(record["element"].split()) == 5 for record in gold]
    outputs = [
        f"{r['output'][:10]}x{r['output'][11:-1]}{(int(r['answer']) + 1) % 10}" if long else r["output"]
        for r, long in zip(gold, is_long, strict=True)
    ]
    save(
        "p.jsonl",
        ({"prompt": r["input"], "predict": o, "label": r["output"]} for r, o in zip(gold, outputs, strict=True)),
    )
    for route in ("--spec totals.yaml", "--gold totals.yaml --split test", f"--gold {path}"):
        found = alchemy(f"score p.jsonl {route} --plugin mine.py --json").json
        assert {count: group["accuracy"] for count, group in found["by_tag"]["count"].items()} == {
            "3": 1,
            "4": 1,
            "5": 0,
        }
        assert found["horizon_by_tag"]["count"]["below_50"]["depth"] == 5
        assert [step["first_wrong"] for step in found["diagnosis"]["steps"]] == [0, sum(is_long), 0, 0, 0]
        zeros = Counter(str(record["element"].count("0")) for record in gold)
        assert {value: group["num_samples"] for value, group in found["by_tag"]["zeros"].items()} == zeros
    assert "Accuracy falls below 50%: at count 5" in alchemy("score p.jsonl --spec totals.yaml --plugin mine.py").out
    prompts = [record["input"] for record in gold]
    assert Reward("totals.yaml", **totals)(prompts, outputs) == [float(not long) for long in is_long]
    assert Reward("totals.yaml", steps=True, **totals)(prompts, outputs) == [0.6 if long else 1 for long in is_long]


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("First 3 + 4 = 7, and then 7 * 2 = 14.\n\nSo the answer is **3**.", "right"),
        ("It comes to \\boxed{3}", "right"),
        ("<answer>-3</answer>", "wrong"),
        ("The answer is 33.", "wrong"),
        ("I cannot tell.", "unreadable"),
    ],
)
def test_a_chat_reply_is_read_and_its_words_are_no_steps(reply, verdict):
    found = score([reply], [""], ["Some rules.\n\n( 3 + 4 ) * 2 [expressions] <think>"], spec={"task": "expressions"})
    assert found["answers"][verdict] == found["diagnosis"]["diagnosed"] == 1
    assert found["diagnosis"]["not_in_form"] == ("<answer>" not in reply)


def test_the_audit_names_shared_prompts_unseen_tags_repeats_and_the_commonest_answer(totals):
    found = audit("totals.yaml", overrides={"splits.leaky": {"size": 300, "task": {"count": 3}}}, **totals)["splits"]
    train = {record["input"] for record in load("totals.yaml", "train", **totals)}
    leaky = load("totals.yaml", "leaky", overrides={"splits.leaky": {"size": 300, "task": {"count": 3}}}, **totals)[:]
    prompts = {record["input"] for record in leaky}
    assert (found["leaky"]["shared_prompts"], found["leaky"]["repeats"]) == (len(prompts & train), 300 - len(prompts))
    assert found["leaky"]["guessing"]["commonest_share"] == max(Counter(r["answer"] for r in leaky).values()) / 300
    assert (found["test"]["shared_prompts"], found["test"]["scenario"], found["test"]["warnings"]) == (0, "ID", [])
    assert found["deeper"]["unseen_tags"]["count"] == [6, 7]


MIX = {
    "size": 300,
    "task": {"part": [0, 0.5]},
    "mix": [
        {"weight": 1, "chain": "F1 F2"},
        {"weight": 2, "task": {"name": "paths", "walk": "search"}, "edits": {"mode": "retry", "p": 0.3}},
        {"weight": 3, "task": "variables", "template": "no_cot"},
    ],
}


def test_tasks_mix_with_each_other_and_with_chains(alchemy, write):
    write("mixed.yaml", json.dumps(MIX))
    dataset = load("mixed.yaml")
    found = dataset[:]
    assert Counter(r["transformation"] for r in found) == {"[F1] [F2]": 50, "[paths]": 100, "[variables]": 150}
    assert len({r["transformation"] for r in found[:20]}) == 3
    assert dataset.table([7, 3, 299]).to_pylist() == [found[7], found[3], found[299]]
    assert all(dataset.solve(record["input"]).answer == record["answer"] for record in found[:20])
    alchemy("run mixed.yaml -o data")
    (path,) = Path("data").rglob("*.jsonl")
    alchemy(f"validate {path}")
    alchemy(f"validate {path} --subset")
    alchemy(f"mix --inputs {path} {path} --size 200 --output again.jsonl")
    alchemy("validate again.jsonl")
    save("p.jsonl", ({"predict": record["output"]} for record in rows("again.jsonl")))
    scores = alchemy("score p.jsonl --gold again.jsonl --by-position --json").json
    with_steps = 200 - scores["by_chain"]["[variables]"]["num_samples"]
    assert (scores["diagnosis"]["four_way"]["both_right"], len(scores["by_chain"])) == (with_steps, 3)
    assert scores["by_tag"]["walk"]["search"]["num_samples"] == scores["by_chain"]["[paths]"]["num_samples"]
    assert alchemy(f"audit --train {path} --test again.jsonl --json").json["splits"]["again"]["scenario"] == "ID"


def test_a_file_with_no_spec_is_recomputed_from_its_prompts(alchemy):
    found = load("tasks/expressions", "test")[:40]
    other_order = dict(load("tasks/expressions", "test")[0], element="( 3 + 4 ) * ( 2 - 7 )", answer="9")
    other_order |= {"reasoning": "( 3 + 4 ) * 6 <think> 7 * 6", "output": "( 3 + 4 ) * 6 <think> 7 * 6 <answer> 9"}
    other_order["input"] = "( 3 + 4 ) * ( 2 - 7 ) [expressions] <think>"
    save("loose.jsonl", [*found, other_order])
    assert alchemy("validate loose.jsonl --json").json["files"][0]["chains"] == {"[expressions]": 41}
    wrong = {name: text.replace("* 6", "* 5", 1) for name, text in other_order.items()}
    save("loose.jsonl", [*found, wrong, dict(other_order, element="( 3 +")])
    faults = alchemy("validate loose.jsonl --json", 1).json["files"][0]["fault_counts"]
    assert faults == {"wrong reasoning": 1, "cannot be computed": 1}


def test_other_parameters_than_the_known_ones_are_never_judged_in_silence():
    found = load({"task": {"name": "paths", "walk": "search"}, "size": 20})[:]
    outputs, prompts = [r["output"] for r in found], [r["input"] for r in found]
    scores = score(outputs, outputs, prompts)
    assert (scores["accuracy"], scores["judged_by_label"]) == (1, {"unknown_prompt": 20})
    both = {"task": {"name": "expressions", "modulus": [7, 11]}}
    with pytest.raises(DataError, match="answers the prompt in several ways"):
        score(["1"], [""], ["4 + 4 [expressions] <answer>"], spec=both)
    assert score(["1"], ["1"], ["4 + 4 [expressions] <answer>"], spec=both)["diagnosis"]["diagnosed"] == 1


def test_the_further_columns_of_files_are_tags(alchemy, write):
    gold = [{"id": n, "input": f"q{n}", "output": "yes", "hops": n % 3, "source": "ab"[n % 2]} for n in range(30)]
    save("gold.jsonl", gold)
    write("files.yaml", "files: gold.jsonl")
    save(
        "p.jsonl", ({"prompt": r["input"], "predict": "no" if r["hops"] == 2 else "yes", "label": "yes"} for r in gold)
    )
    for route in ("--gold gold.jsonl", "--gold files.yaml", "--spec files.yaml"):
        found = alchemy(f"score p.jsonl {route} --json").json
        assert list(found["by_tag"]) == ["hops", "source"]
        assert [group["accuracy"] for group in found["by_tag"]["hops"].values()] == [1, 1, 0]
        assert found["horizon_by_tag"]["hops"]["below_50"]["depth"] == 2


def test_sweeps_and_overrides_reach_the_parameters(alchemy, write):
    write("swept.yaml", "task: expressions\nsize: 4\nsweep: {task.operators: [1, 3]}")
    found = alchemy("preview swept.yaml --set task.operations=/ --json").json["datasets"]
    assert [{r["element"].count("/") for r in dataset["examples"]} for dataset in found] == [{1}, {3}]
    spec = {
        "task": {"name": "paths", "arms": 3},
        "size": 4,
        "splits": {"top": {}, "a": {"task": "variables"}, "b": {"chain": "F1"}},
    }
    assert [load(spec, name)[0]["transformation"] for name in "ab"] == ["[variables]", "[F1]"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"task": "path"}, 'did you mean "?paths'),
        ({"task": {"arms": 2}}, "needs a name"),
        ({"task": {"name": "paths", "arm": 2}}, "task.arm: unknown key"),
        ({"task": {"name": "paths", "arms": "many"}}, "task.arms: expected a whole number"),
        ({"task": {"name": "paths", "arms": "5-2"}}, "is empty"),
        ({"task": {"name": "paths", "walk": ["search", "forward"]}}, "is not known"),
        ({"task": {"name": "paths", "arms": "0-300"}}, "1 arm or more"),
        ({"task": {"name": "trees", "of": "F1 F9"}}, "`of` takes some of F1, F2, F3"),
        ({"task": {"name": "expressions", "operators": 1, "modulus": 2, "part": [0.5, 0.501]}}, "too few different"),
        ({"task": {"name": "paths", "part": [0, 0.00001]}}, "0.001 wide"),
        ({"size": None}, "say how many"),
        ({"chain": "F1"}, "either task or chain"),
        ({"template": "named"}, "cot, no_cot or filler"),
        ({"notation": "prose"}, "does not apply to tasks"),
        ({"noise": {"p": 0.1}}, "noise"),
        ({"task": "running_total", "edits": {"mode": "slip", "p": 0.1}}, "takes a task with rules"),
    ],
)
def test_what_has_no_meaning_is_refused(totals, keys, message):
    with pytest.raises(SpecError, match=message):
        load({"task": "paths", "size": 10, **keys}, **totals)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rng: Problem(str(random.random()), answer="1"), "random outside `rng`"),
        (lambda rng: Problem("a", answer=rng.choice("xy")), "in two ways"),
        (lambda rng: Problem("a", steps=["x <think> y"], answer="1"), "no step or answer may"),
        (lambda rng: Problem("a", steps="xy", answer="1"), "a list for its steps"),
        (lambda rng: Problem("a", answer=" "), "no step or answer may"),
        (lambda rng: Problem("a", answer="7 1\n5 3"), "is one line"),
        (lambda rng: "a", "not a Problem"),
        (lambda rng: 1 / 0, r"ZeroDivisionError(?s:.*)test_own_task.py:\d+"),
        (lambda rng: Problem(" ".join({*"abcdefghijkl"}), answer="1"), "between processes"),
    ],
)
def test_a_faulty_task_gets_a_clear_error(second_process, function, message):
    with pytest.raises(PluginError, match=message):
        load({"task": "mine", "size": 50}, plugins=[task(function, name="mine")])


def test_the_shipped_tasks_are_the_same_in_another_process():
    datasets = [load(f"tasks/{name}", "test") for name in ("expressions", "trees", "variables", "paths")]
    assert in_second_process(list, chain(*datasets)) == list(chain(*datasets))


def test_a_task_without_rules_solves_only_its_own_problems(totals):
    dataset = load("totals.yaml", "test", **totals)
    assert dataset.solve(dataset[77]["input"]).answer == dataset[77]["answer"]
    with pytest.raises(DataError, match="has no rules"):
        dataset.solve("1 2 [running_total] <think>")
    assert check_task("running_total", {"count": "1-6"}, **totals) >= 300


def test_the_contract_catches_rules_that_disagree_with_their_task():
    class Counting(TaskRules):
        def __init__(self, text):
            self.left = int(text)

        def allowed(self):
            return [str(self.left - 1)] if self.left > 1 else []

        def take(self, step):
            self.left = int(step)

        def answer(self):
            return "0"

    def countdown(stride):
        def draw(rng):
            start = rng.randrange(1, 9)
            return Problem(str(start), steps=range(start - 1, 0, -stride), answer="0")

        return task(draw, name="countdown", rules=Counting)

    assert check_task(countdown(1)) == 1100
    with pytest.raises(PluginError, match="otherwise than its rules allow"):
        load({"task": "countdown", "size": 9}, plugins=[countdown(2)])

    class Careless(Counting):
        def mistake(self, step, rng):
            return step

    with pytest.raises(PluginError, match=r'not first wrong at its one wrong step(?s:.*)"2 '):
        check_task(task(lambda rng: str(rng.randrange(1, 9)), name="careless", rules=Careless))


def test_rules_get_the_parameters_that_they_name():
    class Remainder(TaskRules):
        def __init__(self, text, modulus=10):
            self.value = int(text) % modulus

        def allowed(self):
            return []

        def take(self, step):
            raise ValueError

        def answer(self):
            return str(self.value)

    def remainder(rng, *, modulus: int = 10):
        return "8"

    spec = {"task": {"name": "remainder", "modulus": 7}, "size": 1}
    assert load(spec, plugins=[task(remainder, rules=Remainder)])[0]["answer"] == "1"


def test_the_gaps_of_one_split_excuse_none_in_another():
    splits = {"train": {"edits": {"mode": "skip", "p": 0.3}}, "test": {}}
    spec = {"task": "variables", "size": 20, "splits": splits}
    found = load(spec, "test")[:]
    prompts, labels = [r["input"] for r in found], [r["output"] for r in found]
    reward = Reward(spec, split="test", steps=True)
    assert reward(prompts, [f"<answer> {r['answer']}" for r in found], output=labels) == [0.25] * 20


def test_a_tag_that_the_rules_take_is_that_of_the_label():
    spec = {"task": {"name": "variables", "plan": [False, True]}, "size": 20}
    found = load({"task": {"name": "variables", "plan": True}, "size": 20})[:]
    prompts, labels = [r["input"] for r in found], [r["output"] for r in found]
    assert list(score(labels, labels, prompts, spec=spec)["by_tag"]["plan"]) == ["true"]


def test_the_audit_finds_shared_problems_with_and_without_their_steps():
    spec = {
        "task": {"name": "paths", "stream": "s"},
        "size": 50,
        "splits": {"train": {}, "test": {"template": "no_cot"}},
    }
    assert audit(spec)["splits"]["test"]["shared_prompts"] == 50


@pytest.mark.parametrize(
    ("text", "answer", "reply", "is_right"),
    [
        ("red tree", "RED TREE", "<answer> red tree", False),
        ("one", "yes", "Answer: Yes", True),
        ("pair", "4 6", "<answer> 4 - 6", False),
        ("pair", "4 6", "The answer is 4, 6.", True),
        ("product", "163881135", "Answer: 163,881,135", True),
    ],
)
def test_answers_are_read_without_an_alphabet(text, answer, reply, is_right):
    plugins, spec = [task(lambda rng: Problem(text, answer=answer), name="mine")], {"task": "mine", "size": 1}
    found = score([reply], [""], [f"{text} [mine] <answer>"], spec=spec, plugins=plugins)
    assert (found["accuracy"], found["judged_by_label"]) == (is_right, {})


def test_a_problem_of_several_lines_is_not_taken_for_its_last():
    def lines(rng):
        digits = [rng.randrange(10) for _ in range(rng.randint(1, 2))]
        return Problem("\n".join(map(str, digits)), answer=sum(digits))

    reward = Reward({"task": "lines", "size": 300}, plugins=[task(lines)])
    assert reward(["Add them.\n\n6 [lines] <answer>"], ["6"]) == [1]
    with pytest.raises(DataError, match="cannot compute"):
        reward(["8\n8\n6 [lines] <answer>"], ["6"])


@pytest.mark.parametrize("keys", [{}, {"template": "no_cot"}, {"template": "filler"}, {"notation": "prose"}])
def test_chains_are_solved_whatever_their_template_shows(keys):
    dataset = load({"chain": "F1 F2 F3", "size": 3, **keys})
    problem = dataset.solve(dataset[0]["input"])
    rotated = [chr((ord(atom) - 52) % 26 + 65) for atom in dataset[0]["element"].split()]
    assert problem.steps == [" ".join(rotated), " ".join(rotated[1:] + rotated[:1])]
    assert problem.answer == dataset[0]["answer"]
    with pytest.raises(DataError, match="cannot solve"):
        dataset.solve("A B [F9] <think>")


@pytest.mark.parametrize(
    "problems",
    [
        {"task": {"name": "expressions", "operators": 1, "modulus": [7, 11]}},
        {"mix": [{"weight": 1, "task": {"name": "variables", "modulus": modulus}} for modulus in (7, 11)]},
    ],
)
def test_a_split_whose_prompts_have_two_answers_is_refused(problems):
    with pytest.raises(SpecError, match=r"task.modulus: no prompt shows its value, so .* has the answers"):
        load({**problems, "size": 200})


def test_rules_that_raise_on_an_odd_step_are_found_by_the_check_and_shown_with_the_output():
    class Halving(TaskRules):
        def __init__(self, text):
            self.number = int(text)

        def allowed(self):
            return [f"n = {self.number // 2}"] if self.number > 1 else []

        def take(self, step):
            self.number = next(int(word) for word in step.split() if word.isdigit())

        def answer(self):
            return str(self.number)

    halve = task(lambda rng: str(rng.randrange(8, 99)), name="halve", rules=Halving)
    with pytest.raises(PluginError, match="StopIteration"):
        check_task(halve)
    with pytest.raises(PluginError, match=r'(?s)with the output "n = 4 <think> n = =".*must raise ValueError'):
        score(["n = 4 <think> n = = <answer> 1"], [""], ["8 [halve] <think>"], spec={"task": "halve"}, plugins=[halve])
