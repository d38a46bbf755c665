"""The judge's three laws, over random specs. `LAW_SPECS=3000 pytest tests/judging/test_laws.py` tries more of them."""

import os
import random
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
from hypothesis import given, note, settings
from hypothesis import strategies as st

import alchemy_core
from alchemy_core import Reward, SpecError, score_file
from alchemy_core.engine.narration import mistaken, truthful
from alchemy_core.exports.lm_eval import export_task
from alchemy_core.files.sources import open_source
from alchemy_core.scoring.inputs.forms import Fields
from alchemy_core.scoring.score import judge_file
from alchemy_core.spec.load import Loader
from helpers import read_rows, write_rows
from random_specs import random_spec

SOME_SPECS = settings(max_examples=int(os.environ.get("LAW_SPECS", "20")))
specs = st.randoms(use_true_random=True).map(random_spec)


class Case:
    """One split: its records, and for each its true answer and the steps that an edit made wrong."""

    def __init__(self, spec, split):
        self.spec, self.split = spec, split
        self.dataset = alchemy_core.load(spec, split)
        self.rows = list(self.dataset)
        self.is_noisy = "noise" in spec["splits"][split]
        self.is_open = self.is_noisy or "examples" in str(spec)
        self.records = [None] * len(self.rows)
        for group in self.dataset.chains.groups(range(len(self.rows))):
            for row, place in enumerate(np.arange(len(self.rows))[group.places]):
                picked = np.array([row])
                self.records[place] = group.codec, group.trace.pick(picked), group.narration.pick(picked)

    def column(self, name):
        return [row[name] for row in self.rows]

    def details(self, outputs, **options):
        rows = zip(self.column("input"), outputs, self.column("output"), strict=True)
        write_rows("p.jsonl", (dict(zip(("prompt", "predict", "label"), row, strict=True)) for row in rows))
        score_file("p.jsonl", details="details.jsonl", **(options or {"spec": self.spec}))
        return read_rows("details.jsonl")

    def rewards(self, outputs, columns=("output", "answer"), **mode):
        given = {name: self.column(name) for name in columns}
        return Reward(self.spec, **mode)(self.column("input"), outputs, **given)


def cases(spec):
    """A spec that is refused has none; that most are not is a test of its own."""
    try:
        found = [Case(spec, split) for split in spec["splits"]]
        found[0].details(found[0].column("output"))
    except SpecError:
        return []
    return found


def spelled(codec, narration):
    return codec.table(narration, ["output"])["output"][0].as_py()


def words(codec, elements):
    return codec.engine.atoms.words(elements[0])


def first_wrong_step(codec, trace, narration):
    """By what the writer was given, which owes nothing to the reader."""
    left_out = np.flatnonzero(narration.hidden[0]) if narration.hidden is not None else []
    shown = [step for step in codec.shown(trace.depth) if step not in left_out]
    pairs = [*((step, narration.elements[step]) for step in shown), (trace.depth, narration.answer)]
    return next((step for step, told in pairs if words(codec, told) != words(codec, trace.states[step])), None)


def with_a_mistake(codec, trace, step):
    narration = truthful(trace)
    wrong = mistaken(codec.engine, trace.states[step], trace.states[step], np.array([step << 40], np.uint64))
    if step == trace.depth:
        return replace(narration, answer=wrong)
    return replace(narration, elements=[wrong if number == step else told for number, told in enumerate(trace.states)])


def test_most_random_specs_are_accepted():
    assert sum(bool(cases(random_spec(random.Random(seed)))) for seed in range(12)) >= 9


@SOME_SPECS
@given(specs)
def test_a_records_own_output_is_right(spec):
    for case in cases(spec):
        outputs = case.column("output")
        paid = [case.rewards(outputs, **mode) for mode in ({}, {"free_form": True}, {"steps": True})]
        for row, record, *earned in zip(case.details(outputs), case.records, *paid, strict=True):
            codec, trace, narration = record
            note(row)
            is_swapped = bool(codec.rules.edits) and codec.effects(trace).swaps
            is_right = words(codec, narration.answer) == words(codec, trace.answer)
            assert row["read_by"] == "notation"
            if row["judged_by_label"]:
                assert case.is_open or row["judged_by_label"] == "several_rules"
                assert (row["verdict"], earned) == ("right", [1, 1, 1])
                continue
            assert (row["verdict"], earned[:2]) == ("right" if is_right else "wrong", [is_right] * 2)
            if not is_swapped:
                found, wrong_step = row["diagnosis"], first_wrong_step(*record)
                assert (found["in_form"], found["malformed"], found["first_wrong_step"]) == (True, None, wrong_step)
                if wrong_step is None:
                    assert (found["errors"], found["four_way"], earned[2]) == (None, "both_right", 1)


@SOME_SPECS
@given(specs, st.integers(0, 10))
def test_one_wrong_step_is_first_wrong_at_that_step(spec, turn):
    for case in cases(spec):
        steps, outputs = [], []
        for codec, trace, _ in case.records:
            shown = [*(step for step in codec.shown(trace.depth) if step < trace.depth), trace.depth]
            steps.append(shown[(turn + len(steps)) % len(shown)])
            outputs.append(spelled(codec, with_a_mistake(codec, trace, steps[-1])))
        details = case.details(outputs, gold=spec, split=case.split)
        for row, step, (_, trace, _) in zip(details, steps, case.records, strict=True):
            note(row)
            if not row["judged_by_label"]:
                assert row["diagnosis"]["first_wrong_step"] == step
                assert row["verdict"] == ("wrong" if step == trace.depth else "right")


@SOME_SPECS
@given(specs, st.integers(0, 5))
def test_every_route_gives_one_verdict(spec, turn):
    for case in cases(spec):
        outputs = []
        for codec, trace, narration in case.records:
            answer, wrong = " ".join(words(codec, trace.answer)), with_a_mistake(codec, trace, trace.depth)
            choices = [
                spelled(codec, narration),
                spelled(codec, wrong),
                f"The answer is {answer}",
                f"Let me see.\n\n**{answer}**",
                f"<think>\\boxed{{{answer}}}",
                f"{spelled(codec, wrong)} {spelled(codec, narration)}",
            ]
            outputs.append(choices[(turn + len(outputs)) % len(choices)])
        details = case.details(outputs)
        right = [row["verdict"] == "right" for row in details]
        routes = {
            "gold": case.details(outputs, gold=spec, split=case.split),
            "reward": case.rewards(outputs, free_form=True),
        }
        routes["gold"] = [row["verdict"] == "right" for row in routes["gold"]]
        routes["export"] = exported_verdicts(case, outputs)
        (compared,) = judge_file(Path("p.jsonl"), Fields(), Loader(), gold=None, spec=spec, split=None, extract=None)
        routes["compare"] = compared["right"].to_pylist()
        assert routes == dict.fromkeys(routes, right)
        assert case.rewards(outputs) == [row["verdict"] == "right" and row["read_by"] == "notation" for row in details]


def exported_verdicts(case, outputs):
    export_task(open_source([case.spec], Loader(), split=case.split), Path("task"), "t", explain=False)
    process_results = runpy.run_path("task/t_chat.py")["process_results"]
    return [
        process_results(doc, [text])["accuracy"] for doc, text in zip(read_rows("task/t.jsonl"), outputs, strict=True)
    ]
