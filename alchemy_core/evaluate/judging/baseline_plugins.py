"""Asking plugins' baselines for answers, and judging answers that no model gave."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError, PluginError
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.judge import Judgement
from alchemy_core.evaluate.judging.outputs import Truth, read_outputs
from alchemy_core.evaluate.judging.solver import Reason, reason_text
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.judging.truths import Solution
from alchemy_core.plugin import ANSWER, THINK, BaselinePlugin, Registry, definition_line, describe_failure, source_file
from alchemy_core.records import read_prompt, truthful
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import quote

_ONE_AT_A_TIME = threading.RLock()
"""Blocks are scored side by side, and a plugin may not be made for that."""


@dataclass(frozen=True)
class Baselines:
    """The plugins that answer each problem, beside the model."""

    plugins: Sequence[BaselinePlugin] = ()
    tasks: Collection[str] = ()
    """The names that are cut from a prompt whose rules are unknown."""

    @classmethod
    def named(cls, names: Iterable[str], registry: Registry) -> "Baselines":
        return cls([registry.baseline(name) for name in dict.fromkeys(names)], frozenset(registry.tasks))

    def judge(self, prompts: pa.Array, judgement: Judgement) -> dict[str, Mask]:
        """For each baseline, the rows that it answers rightly."""
        if not self.plugins:
            return {}
        problems = self._problems(prompts, judgement)
        reasons = dict(zip(problems, judgement.reasons.tolist(), strict=True))
        right = {}
        for plugin in self.plugins:
            with _ONE_AT_A_TIME:
                answers = {problem: ask(plugin, problem, reason) for problem, reason in reasons.items()}
            right[plugin.name] = are_right(judgement.truths, as_outputs(map(answers.__getitem__, problems)))
        return right

    def _problems(self, prompts: pa.Array, judgement: Judgement) -> list[str]:
        if (judgement.reasons == Reason.NO_PROMPT).any():
            raise DataError(
                f"the baseline {self.plugins[0].name} needs each row's prompt, and some rows have none; "
                "give the prompts, with --prompt-field or --gold"
            )
        unsolved = np.flatnonzero(judgement.reasons != Reason.NONE)
        parts = [(unsolved, map(self._without_ending, columns.take(prompts, unsolved).to_pylist()))]
        solved = [(solution.places, _problems_of(solution)) for solution in judgement.solved.solutions]
        merged = columns.merged(len(prompts), [(places, columns.strings(texts)) for places, texts in (*parts, *solved)])
        return list(merged.to_pylist())

    def _without_ending(self, prompt: str) -> str:
        asked = read_prompt(prompt)
        if asked and asked.name in self.tasks:
            return asked.before
        return prompt.strip().removesuffix(THINK).removesuffix(ANSWER).rstrip()


NO_BASELINES = Baselines()


def _problems_of(solution: Solution) -> list[str]:
    """What a baseline is given. A chain has the published spelling, whatever its notation."""
    if isinstance(solution, TaskSolution):
        return [match.posed.problem.text for match in solution.matches]
    assert isinstance(solution, ChainSolution)
    records = solution.codec.table(truthful(solution.trace), ["element", "transformation"]).to_pylist()
    return [f"{record['element']} {record['transformation']}" for record in records]


def ask(plugin: BaselinePlugin, problem: str, reason: int = Reason.NONE) -> str:
    """The baseline's answer. `reason` says why the problem's rules are unknown, if they are."""
    try:
        answer = plugin.function(problem)
        if isinstance(answer, str) and answer.strip():
            return answer
        mend = 'return the answer as text, or "?" where it has none'
        fault = f"returned {answer!r:.60}; {mend}{definition_line(plugin)}"
    except Exception as error:
        fault = f"raised {describe_failure(error, source_file(plugin))}"
    lines = [f"the baseline {plugin.name} {fault}", f"problem: {quote(problem)}"]
    if reason != Reason.NONE:
        lines.append(f"this text was cut from the prompt, as {reason_text(reason)}")
    raise PluginError("\n  ".join(lines))


def as_outputs(answers: Iterable[str]) -> pa.Array:
    """Outputs that declare these answers, which the judge reads under any notation."""
    return columns.strings(f"{ANSWER} {answer}" for answer in answers)


def are_right(truths: Iterable[Truth], outputs: pa.Array) -> Mask:
    right = np.zeros(len(outputs), bool)
    for truth in truths:
        right[truth.places] = read_outputs(truth, columns.take(outputs, truth.places)).right
    return right
