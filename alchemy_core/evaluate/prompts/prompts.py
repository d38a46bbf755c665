"""What a model is shown for a record: its input, and perhaps an explanation and examples, as text or as a chat."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.solutions import Solution
from alchemy_core.evaluate.judging.solver import Reason, Solutions, solve
from alchemy_core.evaluate.judging.task_solutions import TaskSolution
from alchemy_core.evaluate.prompts.chain_explanations import explain_solved, explain_unsolved
from alchemy_core.evaluate.prompts.first_wording import explain_as_first_worded
from alchemy_core.evaluate.prompts.task_explanations import explain_task
from alchemy_core.files import Records, Source, sample, texts
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import Rulebook, read_prompt
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote

Prompt: TypeAlias = str | list[dict[str, str]]
"""Plain text, or chat messages."""


@dataclass
class Prompting:
    """How to turn records into prompts. `examples` are inputs with their outputs."""

    source: Source | None = None
    """That of the records, whose rules explain them."""
    chat: bool = False
    explain: bool = False
    shots: int = 0
    examples: Sequence[tuple[str, str]] = ()
    first_wording: bool = False
    """Whether to explain as a journal of the first version did."""
    _warned: set[str] = field(default_factory=set)

    @property
    def is_plain(self) -> bool:
        """Whether a prompt is just the record's input."""
        return not (self.shots or self.chat or self.explain)

    def prompts(self, records: pa.Table) -> list[Prompt]:
        """Each ends with its record's input, by which predictions are joined and judged."""
        inputs: list[str] = records["input"].to_pylist()
        if "undetermined" not in self._warned and warn_of_undetermined(self._rulebook, records):
            self._warned.add("undetermined")
        if self.is_plain:
            return list(inputs)
        explanations = [""] * len(inputs)
        if self.explain:
            wording = explain_as_first_worded if self.first_wording else explain
            explanations = wording(self._rulebook, records)
        return [self._prompt(*pair) for pair in zip(explanations, inputs, strict=True)]

    def warn_if_unanswerable(self, records: pa.Table) -> None:
        """Before a chat model is asked, and paid, for what only a model that was trained on these records knows."""
        if not self.chat or self.explain or self.shots or "unanswerable" in self._warned:
            return
        self._warned.add("unanswerable")
        text = records["input"][0].as_py()
        found, _ = self._rulebook.read_prompts(columns.strings([text]))
        if "{rules}" not in found[0].codec.spelling.input if found else text.endswith((THINK, ANSWER)):
            log.warning(
                "a prompt such as %s does not state its rules; unless the model was trained on them, add --explain",
                quote(text, 60),
            )

    @cached_property
    def _rulebook(self) -> Rulebook:
        with suppress(*() if self.explain else (SpecError,)):  # a file's plugin is needed only to explain it
            if self.source:
                return self.source.rulebook
        return Rulebook([])

    def _prompt(self, explanation: str, question: str) -> Prompt:
        preamble = f"{explanation}\n\n" if explanation else ""
        examples = [example for example in self.examples if example[0] != question][: self.shots]
        if not self.chat:
            shown = [f"{asked} {answered}" for asked, answered in examples]
            parting = "\n\n" if any("\n" in example for example in shown) else "\n"
            return preamble + parting.join([*shown, question])
        turns = [*(text for example in examples for text in example), question]
        turns[0] = preamble + turns[0]
        return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(turns)]


def explain(rulebook: Rulebook, records: pa.Table) -> list[str]:
    """For each record, its rules and a worked example. That depends on no other record, so its reply can be reused."""
    inputs: list[str] = records["input"].to_pylist()
    explained: dict[int, str] = {}
    solved = _solved(rulebook, records)
    for solution in solved.solutions:
        places = solution.places.tolist()
        explained.update(zip(places, _explanations(solution, [inputs[place] for place in places]), strict=True))
    for place in sorted(set(range(len(inputs))) - explained.keys()):
        asked = read_prompt(inputs[place])
        is_of_a_task = asked is not None and rulebook.tasks.names(asked.name)
        is_open = solved.reasons[place] in (Reason.NOISE, Reason.UNDETERMINED)
        has_likely_rules = is_open or solved.solutions or len(rulebook.codecs) == 1 or not rulebook.is_assumed
        if is_of_a_task or not rulebook.codecs or not has_likely_rules:
            raise DataError(f"cannot explain {quote(inputs[place])}; give the records' --spec")
        explained[place] = explain_unsolved(rulebook.codecs[0], inputs[place])
    return [explained[place] for place in range(len(inputs))]


def _explanations(solution: Solution, inputs: list[str]) -> list[str]:
    if isinstance(solution, TaskSolution):
        return list(map(explain_task, solution.matches, inputs))
    assert isinstance(solution, ChainSolution)
    return list(explain_solved(solution.codec, solution.trace, inputs))


def warn_of_undetermined(rulebook: Rulebook, records: pa.Table) -> bool:
    """Returns whether there was cause to."""
    if not any(definition.examples for codec in rulebook.codecs for definition in codec.rules.definitions.values()):
        return False
    _, is_undetermined = rulebook.read_prompts(columns.whole(records["input"]))
    if count := int(is_undetermined.sum()):
        log.warning(
            f"{count:,} of {len(records):,} prompts leave the answer or a step undetermined, as their examples fit "
            "several functions; show more, or a table"
        )
    return count > 0


def _solved(rulebook: Rulebook, records: pa.Table) -> Solutions:
    return solve(rulebook, columns.whole(records["input"]), columns.whole(records["output"]))


def draw_examples(records: Records, shots: int, seed: int) -> list[tuple[str, str]]:
    """One more than `shots`, to stand in where an example is the very record that is asked."""
    if shots > records.size:
        raise AlchemyError(f"--shots {shots} is more than the {records.size:,} records of {records.name}")
    return list(zip(*texts(records, sample(records, shots + 1, seed, "shots")), strict=True))
