import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import alchemy_core
from alchemy_core import PluginError, SpecError, WeightedTokens, objective
from helpers import ROOT
from lab_helpers import TINY, interrupt_after, tiny, weights

pytest.importorskip("torch")

from alchemy_core import lab

MANUAL = (ROOT / "docs/reference/objectives.md").read_text(encoding="utf-8")
PLAIN = re.search(r"# plain\.py\n(.*?)```", MANUAL, re.S)[1]
HALF_TRAINED = {"steps": 30}


def history(stage, output="m", **options):
    return lab.train(tiny(HALF_TRAINED, stage), output=output, **options)["history"]


def test_the_objective_of_the_docs_raises_the_reward_and_its_penalty_holds_it_back(write):
    stage = {"objective": "plain_grpo", "steps": 60, "lr": 0.003, "check_every": 10}
    free, held = (history(stage | {"beta": beta}, f"m{beta}", plugins=write("p.py", PLAIN)) for beta in (0, 5))
    assert free[0]["reward"] + 0.2 < free[-1]["reward"]
    assert 0 < 5 * held[-1]["kl"] < free[-1]["kl"]
    assert len(PLAIN.splitlines()) < 30


def test_it_resumes_to_the_same_weights_and_is_trained_again_after_an_edit(write):
    stage, plugin = {"objective": "plain_grpo"}, write("p.py", PLAIN)
    whole = history(stage, "whole", plugins=plugin)
    with pytest.raises(KeyboardInterrupt):
        history(stage, "cut", plugins=plugin, progress=interrupt_after(30 + 3))
    assert (history(stage, "cut", plugins=plugin), weights("cut")) == (whole, weights("whole"))
    with pytest.raises(alchemy_core.AlchemyError, match="differs in plugins"):
        history(stage, "whole", plugins=write("p.py", PLAIN.replace("+ beta", "- beta")))


def test_its_keys_are_swept_and_its_figures_plotted(write, report):
    spec = tiny({}, {"objective": "plain_grpo", "reward": "words", "sweep": {"beta": [0.5, 1]}})
    done = lab.experiment(spec, "out", plugins=write("p.py", PLAIN))
    assert [(row["objective"], row["stage.beta"]) for row in done.rows[1:]] == [("plain_grpo", 0.5), ("plain_grpo", 1)]
    assert json.loads((done.outcomes[1].stage.folder / "run.json").read_text())["training"]["beta"] == 0.5
    assert "plots/training.kl.pdf" in Path("out/report.html").read_text()


def test_grpo_follows_a_metric_and_its_edits(write):
    short = "from alchemy_core import metric\n@metric\ndef short(row):\n    return -len(row.output.split())\n"
    stage = {"objective": "grpo", "reward": "short", "steps": 40, "lr": 0.01, "check_every": 5}
    checks = history(stage, plugins=write("short.py", short))
    assert checks[0]["reward"] + 2 < checks[-1]["reward"] <= 0
    with pytest.raises(alchemy_core.AlchemyError, match="differs in plugins"):
        history(stage, plugins=write("short.py", short.replace("-len", "len")))


def test_a_users_objective_takes_a_built_ins_name_and_not_its_runs():
    @objective
    def supervised(learner):
        for step, examples in zip(learner.steps, learner.batches(), strict=True):
            yield examples.imitated(**({"odd": step} if step % 2 else {}))

    built_in, own = lab.train(TINY, output="a"), lab.train(TINY, output="b", plugins=supervised)
    assert (weights("a"), [check["odd"] for check in own["history"]]) == (weights("b"), [1, 3, 5])
    assert built_in["key"] != own["key"]


def test_a_second_attempt_draws_anew():
    @objective(learns_from="rewards")
    def twice(learner):
        for examples in learner.batches():
            first, second = examples.attempts(2, 1.0), examples.attempts(2, 1.0)
            yield first.weighted(first.lengths * 0, same=first.texts == second.texts, prompts=len(examples.prompts))

    assert history({"objective": "twice"}, plugins=twice)[0] | {"loss": 0} == {
        "step": 2,
        "loss": 0,
        "same": 0,
        "prompts": 16,
    }


def plain(tokens, weights=None, **others):
    tokens = np.array(tokens)
    return lambda examples: WeightedTokens(tokens, np.ones(tokens.shape) if weights is None else weights, **others)


@pytest.mark.parametrize(
    ("learns_from", "batch_of", "message"),
    [
        ("records", lambda examples: 1 / 0, "raised ZeroDivisionError"),
        ("records", lambda examples: examples, "yielded a Examples"),
        ("records", plain([[1.0, 2.0]]), "int64"),
        ("records", plain([[1, 2]], np.ones(2)), r"both must be \(rows, tokens\)"),
        ("records", plain([[1, 2000]]), "tokens outside 0 to"),
        ("records", plain([[1, -1, 2]]), "only pad the end"),
        ("records", plain([[1] * 33]), "context is 32"),
        ("records", plain([[1, 2]], np.array([[0, np.nan]])), "not finite"),
        ("records", lambda examples: examples.imitated(loss=1), "figure named 'loss'"),
        ("records", lambda examples: examples.imitated(mine=np.nan), "figure mine as nan"),
        ("rewards", lambda examples: examples.imitated(), 'needs learns_from="records"'),
        ("rewards", lambda examples: examples.attempts(16, 1).weighted(np.ones(16)), r"\(prompts, samples\) is"),
        ("rewards", lambda examples: examples.attempts().rewards("words"), "not the stage's `reward`"),
    ],
)
def test_a_faulty_batch_names_the_objective_and_its_line(learns_from, batch_of, message):
    @objective(learns_from=learns_from)
    def faulty(learner):
        yield from map(batch_of, learner.batches())

    with pytest.raises(PluginError, match=r"(?s)the objective faulty .*test_own_objectives.py:\d+") as raised:
        lab.train(TINY, output="m", overrides={"training.objective": "faulty"}, plugins=faulty)
    raised.match(message)


@pytest.mark.parametrize("count", [0, 3])
def test_an_objective_that_ends_early_leaves_no_finished_run(count):
    @objective
    def brief(learner):
        return (examples.imitated() for examples in list(learner.batches())[:count])

    with pytest.raises(PluginError, match=f"ended after {count} steps of 6"):
        lab.train(TINY, output="m", overrides={"training.objective": "brief"}, plugins=brief)
    assert not json.loads(Path("m/run.json").read_text())["finished"]


KEYED = """
from alchemy_core import objective

@objective
def needy(learner, *, margin: float, samples: str = "few", size: int = 1): ...

@objective
def greedy(learner, *, lr: float = 1.0): ...
"""


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("{objective: needy}", "stages.0.objective: 'margin' is a required"),
        ("{objective: needy, margin: wide}", "stages.0.margin: expected a number"),
        ("{objective: needy, margin: 1, margn: 2}", 'did you mean "margin"'),
        ("{objective: needy, sweep: {margin: [1, x]}}", "stages.0.sweep.margin: expected a number"),
        ("{objective: grpo, samples: few}", "stages.0.samples: expected a whole number"),
        ("{objective: grpo, samples: 5000}", "stages.0.samples: must be from 1 to 4,096"),
        ("{objective: grpo, reward: step}", 'stages.0.reward: unknown metric "step"; did you mean "steps"'),
        ("{margin: 1}", "has no effect; it goes with the objective needy"),
        ("{objective: greedy}", "greedy must rename"),
    ],
)
def test_keys_are_checked_against_the_stages_own_objective(write, stage, message):
    with pytest.raises(SpecError, match=f"s.yaml:2: .*{message}"):
        alchemy_core.load(write("s.yaml", f"chain: F1\nstages: [{stage}]"), plugins=write("k.py", KEYED))


def test_a_loaded_objective_changes_no_spec_that_does_not_name_it(write):
    spec = tiny({"objective": "grpo", "samples": 2, "sweep": {"size": [4]}})
    keys = [lab.train(spec, output=f"m{len(given)}", plugins=given)["key"] for given in ([], [write("k.py", KEYED)])]
    assert keys[0] == keys[1]


def test_records_need_no_objective_that_their_spec_named(alchemy, write):
    write("s.yaml", "chain: F1\nsize: 9\ntraining: {objective: plain_grpo, beta: 1}")
    alchemy(f"run s.yaml --plugin {write('p.py', PLAIN)}")
    assert alchemy("validate data/s.jsonl --json").out.count("its manifest") == 1


def test_reading_a_spec_with_an_objective_imports_only_the_labs_settings():
    code = (
        "import sys, alchemy_core as a; a.load({'chain': 'F1', 'training': {'objective': 'grpo'}}); print(*sys.modules)"
    )
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"alchemy_plugins.objectives", "torch", "alchemy_core.lab.store"} & set(imported) == {
        "alchemy_plugins.objectives"
    }


@pytest.mark.parametrize("reward", ["steps", "atoms_right"])
def test_grpo_runs_where_examples_leave_the_steps_unknown(reward, caplog):
    alchemy_core.evaluate.judging.reward._say_once.cache_clear()
    caplog.set_level("INFO", "alchemy")
    spec = tiny({"steps": 4}, {"objective": "grpo", "reward": reward, "steps": 4}) | {
        "transformations": {"T": {"primitive": "substitute"}},
        "definitions": {"T": {"show": "examples", "examples": 1}},
        "chain": "T T",
        "size": 64,
        "model": TINY["model"] | {"context": 64},
    }
    assert [row["steps"] for row in lab.experiment(spec, "out").rows] == [4, 4]
    assert ("examples fit several functions, the steps are unknown" in caplog.text) == (reward == "steps")


def test_an_objective_keeps_its_parameter_called_until(write):
    source = """
        from alchemy_core import objective

        @objective
        def phased(learner, *, until: str = "never"):
            assert until == "late"
            for examples in learner.batches():
                yield examples.imitated()
    """
    plugin = write("p.py", source)
    stage = {"objective": "phased", "until": "late"}
    assert lab.train(tiny(stage | {"steps": 3}), output="m", plugins=plugin)["history"][-1]["step"] == 3
    with pytest.raises(alchemy_core.AlchemyError, match="number of steps"):
        lab.train(tiny(stage | {"steps": 4}), output="m", plugins=plugin)

    assert lab.train(tiny({"until": "0.9"}), output="ours", plugins=plugin)["training"]["until"] == 0.9
    with pytest.raises(SpecError, match="until"):
        lab.train(tiny({"until": "late"}), output="refused", plugins=plugin)
