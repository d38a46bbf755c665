"""The judge's four laws, over random specs of chains, tasks and mixes.

`LAW_SPECS=1000 pytest tests/evaluate/judging/test_laws.py` tries more of them.
"""

import os
import random
import runpy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_clients.exports.lm_eval import export_task
from alchemy_core import Reward, SpecError, score_file
from alchemy_core.evaluate.comparisons.marks import read_marks
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.evaluate.scores.inputs.row_formats import FieldNames
from alchemy_core.evaluate.scores.inputs.sources import ReadOptions
from alchemy_core.evaluate.scores.outputs.output_files import read_judged
from alchemy_core.files.sources.source import open_source
from alchemy_core.records.chains.chain_edits import mistaken
from alchemy_core.records.chains.narration import truthful
from alchemy_core.records.tasks.walks import ShownStep, mistake_at
from alchemy_core.spec import Loader
from alchemy_core.utils.arrays.rng import Rng
from helpers import read_rows, write_rows
from random_specs import any_spec

pytestmark = pytest.mark.usefixtures("one_process")
SEEDS = range(int(os.environ.get("LAW_SPECS", "40")))
for_each_spec = pytest.mark.parametrize("seed", SEEDS)


@dataclass
class ChainRecord:
    """What the writer was given for one record, which owes nothing to the reader."""

    codec: object
    trace: object
    narration: object

    def _words(self, elements):
        return " ".join(self.codec.engine.atoms.words(elements[0]))

    @property
    def answer(self):
        return self._words(self.trace.answer)

    @property
    def is_swapped(self):
        return self.codec.effects(self.trace).swaps

    @property
    def first_wrong_step(self):
        narration, trace = self.narration, self.trace
        left_out = np.flatnonzero(narration.hidden[0]) if narration.hidden is not None else []
        shown = [step for step in self.codec.shown(trace.depth) if step not in left_out]
        pairs = [*((step, narration.elements[step]) for step in shown), (trace.depth, narration.answer)]
        return next((step for step, told in pairs if self._words(told) != self._words(trace.states[step])), None)

    def possible_first_wrong(self, output, step):
        return {step}

    def with_a_mistake(self, turn):
        """The number of the wrong step, whether it is the answer, and the output."""
        trace, narration = self.trace, truthful(self.trace)
        shown = [*(step for step in self.codec.shown(trace.depth) if step < trace.depth), trace.depth]
        step = shown[turn % len(shown)]
        true = trace.states[step]
        wrong = mistaken(self.codec.engine, true, true, np.array([step << 40], np.uint64))
        if step == trace.depth:
            narration = replace(narration, answer=wrong)
        else:
            narration = replace(narration, elements=[*trace.states[:step], wrong, *trace.states[step + 1 :]])
        return step, step == trace.depth, self.codec.table(narration, ["output"])["output"][0].as_py()


@dataclass
class TaskRecord:
    engine: object
    posed: object
    row: dict
    engines: list
    """Those of all tasks of its split."""

    @property
    def answer(self):
        return self.posed.problem.answer

    @property
    def is_swapped(self):
        return self.engine.effects.swaps

    @property
    def first_wrong_step(self):
        if not self.engine.effects.shows_wrong or self.engine.settings.shows != "steps":
            return None
        shown = self.row["reasoning"].split(" <think> ")
        pairs = enumerate(zip(shown, self.posed.problem.steps, strict=False), 1)
        return next((number for number, (told, true) in pairs if told != true), None)

    def possible_first_wrong(self, output, step):
        """A prompt does not say which walk of the spec it is for.

        A wrong first step of one may be the right one of another. Without a trace, each numbers the answer its own way.
        """
        problem = self.posed.problem
        ways = [
            way
            for engine in self.engines
            if engine.task is self.engine.task
            for choice in (engine.rule_choices if engine.task.rules else [])
            if (way := engine.solve_if_possible(problem.text, choice)) and list(way.steps) != list(problem.steps)
        ]
        if self.engine.settings.shows != "steps" and step is not None:
            return {step, *(len(way.steps) + 1 for way in ways)}
        first = output.split(" <think> ")[0].split(" <answer> ")[0]
        may_begin = None if self.engine.effects.hides else 1  # after a gap, any step may come first
        if first not in problem.steps[:1] and any(first in way.steps[:may_begin] for way in ways):
            return {None, *range(2 if may_begin else 1, 100)}
        return {step}

    def with_a_mistake(self, turn):
        problem, shows = self.posed.problem, self.engine.settings.shows
        steps = list(problem.steps)
        place = turn % (len(steps) + 1)
        if shows == "steps" and place < len(steps):
            wrong = mistake_at(self.engine, self.posed, list(map(ShownStep, steps[: place + 1])), Rng(0, turn))
            if wrong:
                steps[place] = wrong
                return place + 1, False, self.engine.write_record(replace(problem, steps=steps))[1]
        other = f"{problem.answer}1" if problem.answer.isdigit() else f"{problem.answer} {problem.answer}"
        other = other.lstrip("0")
        return len(steps) + 1, True, self.engine.write_record(replace(problem, answer=other))[1]


class Case:
    """One split: its rows, and what is true of each."""

    def __init__(self, spec, split):
        self.spec, self.split = spec, split
        self.dataset = alchemy_core.load(spec, split)
        self.rows = list(self.dataset)
        self.is_open = "noise" in spec["splits"][split] or "examples" in str(spec)
        self.records = [None] * len(self.rows)
        everywhere = np.arange(len(self.rows))
        is_mixed = len(self.dataset.kinds) > 1
        groups = self.dataset._by_kind(everywhere) if is_mixed else [(self.dataset.kinds[0], everywhere, everywhere)]
        engines = [task.engine for task in self.dataset.tasks]
        for kind, places, numbers in groups:
            if kind is not self.dataset.chains:
                for place, posed in zip(places, kind.engine.draws(numbers), strict=True):
                    self.records[place] = TaskRecord(kind.engine, posed, self.rows[place], engines)
                continue
            for group in kind.groups(numbers):
                for row, place in enumerate(places[group.places]):
                    picked = np.array([row])
                    self.records[place] = ChainRecord(
                        group.codec, group.trace.pick(picked), group.narration.pick(picked)
                    )

    def column(self, name):
        return [row[name] for row in self.rows]

    def details(self, outputs, places=None, for_report=False, **options):
        rows = list(zip(self.column("input"), outputs, self.column("output"), strict=True))
        rows = rows if places is None else [rows[place] for place in places]
        write_rows("p.jsonl", (dict(zip(("prompt", "predict", "label"), row, strict=True)) for row in rows))
        judged = Path("judged.gz") if for_report else None
        options = options or {"spec": self.spec}
        score_file("p.jsonl", details="details.jsonl", split=self.split, _judged=judged, **options)
        return read_rows("details.jsonl")

    def rewards(self, outputs, **mode):
        given = {name: self.column(name) for name in ("output", "answer")}
        return Reward(self.spec, split=self.split, **mode)(self.column("input"), outputs, **given)

    def varied_outputs(self, turn):
        outputs = []
        for number, (row, record) in enumerate(zip(self.rows, self.records, strict=True), turn):
            wrong = record.with_a_mistake(-1)[2]
            choices = [
                row["output"],
                wrong,
                record.with_a_mistake(number)[2],
                f"The answer is {record.answer}",
                f"Let me see.\n\n**{record.answer}**",
                f"<think>\\boxed{{{record.answer}}}",
                f"{wrong} {row['output']}",
            ]
            outputs.append(choices[number % len(choices)])
        return outputs


@cache
def cases(seed):
    """The splits of one random spec. A spec that is refused has none; that most are not is a test of its own."""
    spec = any_spec(random.Random(seed))
    try:
        found = [Case(spec, split) for split in spec["splits"]]
        for case in found:
            case.own_details = case.details(case.column("output"))
    except SpecError:
        return []
    return found


def assert_first_wrong(row, record, step):
    assert row["diagnosis"]["first_wrong_step"] in record.possible_first_wrong(row["predict"], step)


def test_most_random_specs_are_accepted():
    assert sum(bool(cases(seed)) for seed in range(12)) >= 8


@for_each_spec
def test_a_records_own_output_is_right(seed):
    for case in cases(seed):
        outputs = case.column("output")
        paid = [case.rewards(outputs, **mode) for mode in ({}, {"free_form": True}, {"steps": True})]
        for row, written, record, *earned in zip(case.own_details, case.rows, case.records, *paid, strict=True):
            print(row)
            assert row["read_by"] == "notation"
            if row["judged_by_label"]:
                assert case.is_open or row["judged_by_label"] == "several_rules"
                assert (row["verdict"], earned) == ("right", [1, 1, 1])
                continue
            is_right = written["answer"] == record.answer
            assert (row["verdict"], earned[:2]) == ("right" if is_right else "wrong", [is_right] * 2)
            if record.is_swapped:
                continue
            found, wrong_step = row["diagnosis"], record.first_wrong_step
            assert (found["in_form"], found["malformed"]) == (True, None)
            assert_first_wrong(row, record, wrong_step)
            if wrong_step is None:
                assert (found["errors"], earned[2]) == (None, 1)
                if written["reasoning"]:
                    assert found["four_way"] == "both_right"
                elif found["four_way"]:  # all steps are skipped, which a prompt in its own notation does not say
                    assert (found["four_way"], "notation" in case.spec) == ("both_right", True)
                    assert found["steps_left_out"]


@for_each_spec
def test_one_wrong_step_is_first_wrong_at_that_step(seed):
    for case in cases(seed):
        mistakes = [record.with_a_mistake(number) for number, record in enumerate(case.records, seed)]
        details = case.details([output for _, _, output in mistakes], for_report=True, gold=case.spec)
        for row, shown, record, mistake in zip(details, reported(details), case.records, mistakes, strict=True):
            print(row, shown)
            step, is_the_answer, _ = mistake
            if not row["judged_by_label"]:
                assert_first_wrong(row, record, step)
                assert row["verdict"] == ("wrong" if is_the_answer else "right")
                if record.possible_first_wrong(row["predict"], step) == {step}:
                    assert_mistake_is_marked(shown, is_of_a_chain=isinstance(record, ChainRecord))


def reported(details):
    """The outputs as a report has them, which must agree with `--details` and leave out no text."""
    outputs = sorted(read_judged(Path("judged.gz"), len(details), 10**9), key=lambda output: output["record"])
    for output, row in zip(outputs, details, strict=True):
        assert (output["verdict"], output["output"]) == (row["verdict"], row["predict"].strip())
        assert output.get("first_wrong_step") == (row["diagnosis"] or {}).get("first_wrong_step")
        if "steps" in output:
            _, _, true_ends, ends = map(list, zip(*output["steps"], strict=True))
            assert (ends, true_ends) == (sorted(ends), sorted(true_ends))
            assert (ends[-1], true_ends[-1]) == (len(output["output"]), len(output["true_output"]))
    return outputs


def assert_mistake_is_marked(shown, is_of_a_chain):
    start, stop = shown["mark"]
    if is_of_a_chain:  # a task's output may have taken another of the ways that its rules allow
        true_start, true_stop = shown["true_mark"]
        assert shown["output"][start:stop] != shown["true_output"][true_start:true_stop]
        has_gaps = any(state == "left_out" for _, state, _, _ in shown["steps"])
        assert has_gaps or shown["output"][:start] == shown["true_output"][:true_start]
    marked_step = next(number for number, _, _, end in shown["steps"] if stop <= end)
    assert marked_step == shown["first_wrong_step"]


@for_each_spec
def test_every_route_gives_one_verdict(seed):
    for case in cases(seed):
        outputs = case.varied_outputs(seed)
        details = case.details(outputs)
        right = [row["verdict"] == "right" for row in details]
        compared = read_marks(Path("p.jsonl"), ReadOptions(FieldNames(), Loader(), spec=case.spec, split=case.split))
        routes = {
            "compare": compared.right.tolist(),
            "gold": [row["verdict"] == "right" for row in case.details(outputs, gold=case.spec)],
            "reward": case.rewards(outputs, free_form=True),
            "export": exported_verdicts(case, outputs),
        }
        assert routes == dict.fromkeys(routes, right)
        assert case.rewards(outputs) == [row["verdict"] == "right" and row["read_by"] == "notation" for row in details]
        if all(form.answer_comes_last for form in case.dataset.rulebook.forms):
            for row, outcome in zip(details, intervened_outcomes(case, outputs), strict=True):
                print(row)
                assert (outcome == "unknown_rules") == bool(row["judged_by_label"])
                assert (outcome == "not_in_form") == bool(row["diagnosis"] and not row["diagnosis"]["in_form"])


def exported_verdicts(case, outputs):
    export_task(open_source([case.spec], Loader(), split=case.split), Path("task"), "t", explain=False)
    process_results = runpy.run_path("task/t_chat.py")["process_results"]
    docs = read_rows("task/t.jsonl")
    return [process_results(doc, [text])["accuracy"] for doc, text in zip(docs, outputs, strict=True)]


def intervened_outcomes(case, outputs):
    table = pa.table({"prompt": case.column("input"), "predict": outputs, "label": case.column("output")})
    added = Intervention("truncate").columns(
        table, np.arange(len(outputs)), case.dataset.rulebook, lambda places, begun: [Reply("")] * len(places)
    )
    return added["outcome"].to_pylist()


PIECES = [
    "<answer>",
    "</answer>",
    "<think>",
    "</think>",
    "<back>",
    "\\boxed{",
    "}",
    "\n",
    "The answer is",
    "-",
    "9**9**9",
]


@settings(max_examples=len(SEEDS))
@given(st.randoms(use_true_random=True), st.lists(st.text(), min_size=2, max_size=2))
def test_a_verdict_is_the_same_alone_and_among_any_others(rng, texts):
    for case in cases(rng.choice(SEEDS)):
        outputs = case.varied_outputs(rng.randrange(7))
        for place in range(0, len(outputs), 2):
            words = outputs[place].split(" ")
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(words) + 1)
                words[at : at + rng.randint(0, 2)] = rng.choices([*words, *PIECES, *texts], k=rng.randint(0, 2))
            outputs[place] = " ".join(words)
        outputs[: len(texts)] = texts
        together = case.details(outputs, for_report=True)
        shown = reported(together)
        for place in rng.sample(range(len(outputs)), 3):
            (alone,) = case.details(outputs, [place], for_report=True)
            assert {**reported([alone])[0], "record": 0} == {**shown[place], "record": 0}
            assert {**alone, "record": 0} == {**together[place], "record": 0}
