"""What a model is shown for a record: its input, and perhaps an explanation and examples, as text or as a chat."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TypeAlias

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.solver import Reason, Solutions, solve
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.prompts.chain_explanations import explain_solved, explain_unsolved
from alchemy_core.evaluate.prompts.task_explanations import explain_task
from alchemy_core.files import Records, Source, sample_table
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import Rulebook, read_task_prompt
from alchemy_core.runtime import log
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import quote

Prompt: TypeAlias = str | list[dict[str, str]]
"""Plain text, or chat messages."""


@dataclass
class Prompting:
    """How to turn records into prompts. It gives each of its warnings once."""

    source: Source | None = None
    """That of the records, whose rules explain them."""
    chat: bool = False
    explain: bool = False
    shots: int = 0
    examples: Sequence[tuple[str, str]] = ()
    """Inputs with their outputs, of which `shots` go before each prompt."""
    _has_warned_of_undetermined: bool = field(default=False, init=False)
    _has_checked_for_rules: bool = field(default=False, init=False)

    @property
    def is_plain(self) -> bool:
        """Whether a prompt is just the record's input."""
        return not (self.shots or self.chat or self.explain)

    def prompts(self, records: pa.Table) -> list[Prompt]:
        """A prompt for each record. Each ends with its record's input, by which predictions are joined and judged."""
        self.warn_if_undetermined(records)
        inputs: list[str] = records["input"].to_pylist()
        if self.is_plain:
            return list(inputs)

        explanations = explain(self._rulebook, records) if self.explain else [""] * len(inputs)
        return [self._prompt(explanation, text) for explanation, text in zip(explanations, inputs, strict=True)]

    def warn_if_undetermined(self, records: pa.Table) -> None:
        """Warn of prompts that define a transformation by examples which several functions fit."""
        if self._has_warned_of_undetermined or not _defines_by_examples(self._rulebook):
            return
        _, is_undetermined = self._rulebook.read_prompts(columns.whole(records["input"]))
        count = int(is_undetermined.sum())
        if count:
            self._has_warned_of_undetermined = True
            log.warning(
                f"{count:,} of {len(records):,} prompts leave the answer or a step undetermined, as their examples fit "
                "several functions; show more, or a table"
            )

    def warn_if_unanswerable(self, records: pa.Table) -> None:
        """Warn before a chat model is asked, and paid, for what only a model trained on these records knows."""
        if not self.chat or self.explain or self.shots or self._has_checked_for_rules:
            return
        self._has_checked_for_rules = True
        text = records["input"][0].as_py()
        if self._lacks_rules(text):
            log.warning(
                "a prompt such as %s does not state its rules; unless the model was trained on them, add --explain",
                quote(text, 60),
            )

    def _lacks_rules(self, text: str) -> bool:
        chains, _ = self._rulebook.read_prompts(columns.strings([text]))
        if chains:
            return "{rules}" not in chains[0].codec.spelling.input
        return text.endswith((THINK, ANSWER))

    @cached_property
    def _rulebook(self) -> Rulebook:
        if self.source is None:
            return Rulebook([])
        try:
            return self.source.rulebook
        except SpecError:
            if self.explain:
                raise
            return Rulebook([])  # a file's plugin is needed only to explain it

    def _prompt(self, explanation: str, question: str) -> Prompt:
        preamble = f"{explanation}\n\n" if explanation else ""
        other_examples = [example for example in self.examples if example[0] != question]
        examples = other_examples[: self.shots]
        if self.chat:
            return _as_messages(preamble, examples, question)

        solved = [f"{asked} {answered}" for asked, answered in examples]
        separator = "\n\n" if any("\n" in example for example in solved) else "\n"
        return preamble + separator.join([*solved, question])


def _as_messages(preamble: str, examples: Sequence[tuple[str, str]], question: str) -> list[dict[str, str]]:
    messages = []
    for asked, answered in examples:
        messages.append({"role": "user", "content": asked})
        messages.append({"role": "assistant", "content": answered})
    messages.append({"role": "user", "content": question})
    messages[0]["content"] = preamble + messages[0]["content"]
    return messages


def _defines_by_examples(rulebook: Rulebook) -> bool:
    definitions = chain.from_iterable(codec.rules.definitions.values() for codec in rulebook.codecs)
    return any(definition.examples for definition in definitions)


def explain(rulebook: Rulebook, records: pa.Table) -> list[str]:
    """For each record, its rules and a worked example. They depend on no other record, so its reply can be reused."""
    inputs: list[str] = records["input"].to_pylist()
    solved = solve(rulebook, columns.whole(records["input"]), columns.whole(records["output"]))

    by_place: dict[int, str] = {}
    for solution in solved.solutions:
        places = solution.places.tolist()
        explanations = _explain_solution(solution, [inputs[place] for place in places])
        by_place.update(zip(places, explanations, strict=True))

    for place, text in enumerate(inputs):
        if place not in by_place:
            if not _follows_the_chains(rulebook, solved, place, text):
                raise DataError(f"cannot explain {quote(text)}; give the records' --spec")
            by_place[place] = explain_unsolved(rulebook.codecs[0], text)
    return [by_place[place] for place in range(len(inputs))]


def _explain_solution(solution: Solution, inputs: list[str]) -> list[str]:
    if isinstance(solution, TaskSolution):
        return list(map(explain_task, solution.matches, inputs))
    assert isinstance(solution, ChainSolution)
    return list(explain_solved(solution.codec, solution.trace, inputs))


def _follows_the_chains(rulebook: Rulebook, solved: Solutions, place: int, text: str) -> bool:
    """Whether a prompt that could not be solved may still be explained by the rules of the rulebook's chains."""
    task_prompt = read_task_prompt(text)
    is_of_a_task = task_prompt is not None and rulebook.tasks.has_task(task_prompt.name)
    if is_of_a_task or not rulebook.codecs:
        return False
    if solved.reasons[place] in (Reason.NOISE, Reason.UNDETERMINED):
        return True
    return bool(solved.solutions) or len(rulebook.codecs) == 1 or not rulebook.is_assumed


def draw_examples(records: Records, shots: int, seed: int) -> list[tuple[str, str]]:
    """Draw one example more than `shots`, to stand in where an example is the very record that is asked."""
    if shots > records.size:
        raise AlchemyError(f"--shots {shots} is more than the {records.size:,} records of {records.name}")
    table = sample_table(records, shots + 1, seed, "shots")
    return list(zip(table["input"].to_pylist(), table["output"].to_pylist(), strict=True))
