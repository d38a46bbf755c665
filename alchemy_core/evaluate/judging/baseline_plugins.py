"""Asking plugins' baselines for their answers, and judging these."""

import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError, PluginError
from alchemy_core.evaluate.judging.answer_keys import as_outputs
from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.plugin import ANSWER, THINK, BaselinePlugin, Registry
from alchemy_core.records import read_task_prompt
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import quote

_ONE_AT_A_TIME = threading.RLock()
"""Blocks are scored side by side, and a plugin may not be made for that."""


@dataclass(frozen=True)
class Baselines:
    """The plugins that answer each problem, beside the model."""

    plugins: Sequence[BaselinePlugin] = ()
    task_names: Collection[str] = ()
    """The names that are cut from a prompt whose rules are unknown."""

    @classmethod
    def named(cls, names: Iterable[str], registry: Registry) -> "Baselines":
        """The registry's baselines of these names."""
        plugins = [registry.baseline(name) for name in dict.fromkeys(names)]
        return cls(plugins, frozenset(registry.tasks))

    def judge(self, prompts: pa.Array, judgement: Judgement) -> dict[str, Mask]:
        """For each baseline, the rows that it answers rightly. It is asked each distinct problem once."""
        if not self.plugins:
            return {}
        problems = self._problem_texts(prompts, judgement)
        reasons = dict(zip(problems, judgement.reasons.tolist(), strict=True))

        right = {}
        for plugin in self.plugins:
            with _ONE_AT_A_TIME:
                answers = {problem: ask_baseline(plugin, problem, reason) for problem, reason in reasons.items()}
            outputs = as_outputs(answers[problem] for problem in problems)
            right[plugin.name] = judgement.key.are_right(outputs)
        return right

    def _problem_texts(self, prompts: pa.Array, judgement: Judgement) -> list[str]:
        """For each row, the text that a baseline is given."""
        if (judgement.reasons == Reason.NO_PROMPT).any():
            raise DataError(
                f"the baseline {self.plugins[0].name} needs each row's prompt, and some rows have none; "
                "give the prompts, with --prompt-field or --gold"
            )

        unsolved = np.flatnonzero(~judgement.is_solved)
        unsolved_prompts = columns.take(prompts, unsolved).to_pylist()
        parts = [(unsolved, columns.strings(map(self._without_ending, unsolved_prompts)))]
        for solution in judgement.key.solved.solutions:
            parts.append((solution.places, columns.strings(solution.problem_texts())))
        return list(columns.merged(len(prompts), parts).to_pylist())

    def _without_ending(self, prompt: str) -> str:
        """A prompt without its final marker, and without the name of a loaded task before that."""
        asked = read_task_prompt(prompt)
        if asked and asked.name in self.task_names:
            return asked.before
        return prompt.strip().removesuffix(THINK).removesuffix(ANSWER).rstrip()


NO_BASELINES = Baselines()


def ask_baseline(plugin: BaselinePlugin, problem: str, reason: int = Reason.NONE) -> str:
    """A baseline's answer to one problem. `reason` says why the problem's rules are unknown, if they are."""
    try:
        answer = plugin.function(problem)
        if isinstance(answer, str) and answer.strip():
            return answer
        advice = 'return the answer as text, or "?" where it has none'
        fault = f"returned {answer!r:.60}; {advice}{plugin.definition_line}"
    except Exception as error:
        fault = f"raised {plugin.describe_failure(error)}"

    lines = [f"the baseline {plugin.name} {fault}", f"problem: {quote(problem)}"]
    if reason != Reason.NONE:
        lines.append(f"this text was cut from the prompt, as {Reason(reason).in_words}")
    raise PluginError("\n  ".join(lines))
