"""A key that would have no effect is refused, unless some split, stage, component or variant uses it."""

import re
from pathlib import Path

import pytest

import alchemy_core
from alchemy_core import SpecError, load
from alchemy_core.records.loading import datasets_of
from alchemy_core.spec.loader import Loader
from alchemy_core.spec.spec_files import SHIPPED, shipped_specs
from helpers import write_rows

TASK = "task: {name: expressions, operators: 2}\nsize: 4"
ONE_STEP = "task: {name: expressions, operators: 1}\nsize: 4"
SLIPS = "edits: {mode: slip, p: 0.5}"
TABLE = "transformations: {T: {primitive: substitute}}"
SMALL = "elements: {length: 1}"

# The first line has the idle key.
IDLE = [
    ("splits: {a: {arguments: {F2: {n: 1-3}}}}\nchain: F1", "splits.a.arguments.F2.n", "no chain has F2"),
    (f"sweep: {{transformations.F1.n: [1, 2]}}\n{TASK}", "transformations.F1.n", "draws its own problems"),
    ("seed: 1\nchain: F1", "seed", "give a size"),
    ("sweep: {seed: [0, 1]}\nchain: F1", "seed", "give a size"),
    ("mix: [{weight: 1, chain: F1}, {weight: 0.01, chain: F2}]\nsize: 9", "mix.1.weight", "rounds to none"),
    (f"mix: [{{weight: 1, chain: F1}}, {{weight: 0.01}}]\n{TASK}", "mix.1.weight", "rounds to none"),
    (f"elements: {{length: 6}}\n{TASK}", "elements.length", "draws its own problems"),
    (f"elements: {{alphabet: 0-9}}\n{TASK}", "elements.alphabet", "draws its own problems"),
    (f"elements: {{source: distinct}}\n{TASK}", "elements.source.name", "draws its own problems"),
    ("elements: {part: [0, 0.5]}\ntask: {name: paths, part: [0, 0.5]}\nsize: 4", "elements.part", "`task.part`"),
    (f"stages: [{{sweep: {{elements.length: 5-6}}}}]\n{TASK}", "stages.0.sweep.elements.length", "draws its own"),
    ("splits: {a: {files: a.jsonl, elements: {length: 2}}, b: {chain: F1}}", "splits.a.elements.length", "as they are"),
    (f"definitions: {{T: {{}}}}\n{TABLE}\nchains: {{depth: 2, of: F1}}", "definitions.T", "no chain has T"),
    (f"definitions: {{T: {{show: table, examples: 3}}}}\n{TABLE}\nchain: T", "definitions.T.examples", "whole table"),
    ("chains: {depth: 1-2, balance: depth}", "chains.balance", "give a size"),
    (f"{SLIPS}\nchain: F1", "edits", "no record shows"),
    (f"{SLIPS}\nchain: F1 F2\nsweep: {{template: [no_cot, filler]}}", "edits", "no record shows"),
    (f"{SLIPS}\n{TASK}\ntemplate: filler", "edits", "shows no step"),
    (f"{SLIPS}\n{ONE_STEP}", "edits", "no record has a step"),
    (f"mix: [{{weight: 1, chain: F1, {SLIPS}}}, {{weight: 1, chain: F1 F2}}]\nsize: 4", "mix.0.edits", "no record"),
    ("template: filler\nchain: F1", "template", "no record has a step"),
    (f"template: filler\n{ONE_STEP}", "template", "no record has a step"),
    ("notation: {input: '{element} {chain}', think: Go}\nchain: F1 F2", "notation.think", "no {instruction}"),
    ("training: {objective: grpo, loss: all}\nchain: F1", "training.loss", "learns from rewards"),
    ("interventions: [slip]\nchain: F1 F2\ntemplate: no_cot", "interventions", "no record has a trace"),
]

USED = {
    "a default that each split replaces": "size: 5\nchain: F1\nsplits: {a: {size: 2}, b: {size: 3}}",
    "a default that each stage replaces": "training: {lr: 0.1}\nchain: F1\nstages: [{lr: 0.2}, {sweep: {lr: [0.3]}}]",
    "a transformation that no chain has": "arguments: {F2: {n: 1-3}}\nchain: F1",
    "a transformation beside a task": f"transformations: {{F1: {{n: 2}}}}\n{TASK}",
    "a split's seed": "splits: {a: {seed: 1, elements: {part: [0, 0.5]}}}\nchain: F1",
    "by one variant": f"chain: F1 F2\n{SLIPS}\nsweep: {{template: [cot, no_cot]}}",
    "by one split": f"{SLIPS}\nsplits: {{train: {{chain: F1 F2}}, test: {{chain: F1}}}}",
    "by one component": f"{SMALL}\n{TASK}\nmix: [{{weight: 1}}, {{weight: 1, chain: F1}}]",
    "by one stage": f"chains: {{depth: 1}}\n{SLIPS}\nstages: [{{sweep: {{chains.depth: 1-2}}}}]",
    "by a task with transformations": f"{SMALL}\ntask: trees\nsize: 4",
    "by the parts": "seed: 1\nchain: F1\nsplits: {a: {seed: 2, size: 3, elements: {part: [0, 0.5]}}}",
    "as the rules of files": f"{SLIPS}\nsplits: {{a: {{files: a.jsonl}}, b: {{chain: F1}}}}",
    "a definition that splits add to": f"{TABLE}\ndefinitions: {{T: {{}}}}\nchain: T\n"
    "splits: {a: {definitions: {T: {examples: 2}}}}",
    "defaults and nulls": "seed: 0\ntemplate: cot\nedits: null\nchain: F1\nsplits: {a: {template: no_cot}}",
    "switched off": "size: 4\nnoise: {p: 0}\nmix: [{weight: 1, chain: F1}, {weight: 0, chain: F2}]",
    "the defaults of a pool": "chains: {depth: 3, of: F1 F2}\nsplits: {a: {chains: {depth: 1}}}",
    "a value that a sweep replaces": "chain: F1\nsweep: {chain: [F2, F3]}",
}


@pytest.mark.parametrize(("text", "key", "reason"), IDLE)
def test_an_idle_key_is_refused_with_its_line_and_reason(write, alchemy, text, key, reason):
    write("s.yaml", text)
    printed = alchemy("preview s.yaml", status=2).err
    assert re.search(rf"s.yaml:1: {re.escape(key)}: has no effect, since .*{re.escape(reason)}", printed), printed


@pytest.mark.parametrize("text", USED.values(), ids=USED)
def test_a_key_that_something_uses_is_accepted(write, alchemy, text):
    write("s.yaml", text)
    assert alchemy("preview s.yaml --json").json["datasets"]


def test_all_idle_keys_are_named_at_once():
    with pytest.raises(SpecError) as refusal:
        load({"chain": "F1", "template": "filler", "edits": {"mode": "slip", "p": 1}})
    assert [line.split(": ")[1] for line in str(refusal.value).splitlines()] == ["template", "edits"]


def test_an_override_is_a_variant_and_must_itself_have_an_effect(write, alchemy):
    write("s.yaml", f"chain: F1 F2\n{SLIPS}\nsplits: {{train: {{}}}}\nsize: 9")
    assert len(load("s.yaml", overrides={"template": "no_cot", "splits.train.size": 3})) == 3
    assert "--set: seed: has no effect" in alchemy("run F1F2 --set seed=1", status=2).err
    write("s.yaml", f"chain: F1\n{SLIPS}")
    assert "s.yaml:2: edits: has no effect" in alchemy("run s.yaml --set size=3", status=2).err
    assert not Path("data").exists()


def test_a_spec_with_an_idle_key_still_gives_the_rules_for_existing_records(write):
    (written,) = alchemy_core.run({"chain": "F1", "size": 4})
    write("s.yaml", f"chain: F1\nsize: 4\n{SLIPS}")
    assert [report.valid for report in alchemy_core.validate(written.path, spec="s.yaml")] == [True]
    write_rows("p.jsonl", [{"prompt": "A [F1] <answer>", "predict": "N", "label": "N"}])
    assert alchemy_core.score_file("p.jsonl", spec="s.yaml")["accuracy"] == 1


def test_every_shipped_spec_is_accepted():
    for name in shipped_specs():
        first = Loader().variants(name)[0]  # whichever is asked for, all variants and splits are checked
        assert datasets_of([first], [list(first.splits)[-1]])


def test_a_shipped_spec_does_not_stand_in_for_the_users_own(write, alchemy, monkeypatch):
    own = write("specs/F1.yaml", (SHIPPED / "F1.yaml").read_bytes()).absolute()
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert alchemy("preview specs/F1.yaml").err.startswith("there is no specs/F1.yaml here")
    own.write_text("chain: F2")
    assert f"did you mean {own}? For the shipped spec, write F1" in alchemy("preview specs/F1.yaml", status=2).err


def test_the_resolved_spec_of_a_variant_gives_its_records_again(write):
    write("s.yaml", f"chain: F1 F2\n{SLIPS}\nsize: 3\nsplits: {{a: {{}}}}\nsweep: {{template: [cot, no_cot]}}")
    dataset = load("s.yaml", overrides={"template": "no_cot"})
    assert load(dataset.spec.document)[:] == dataset[:]
