"""What a model is shown for a record: its input, and perhaps an explanation and examples, as text or as a chat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.files.records import Records, sample, texts
from alchemy_core.notations.reading.rulebook import Rulebook

Prompt: TypeAlias = str | list[dict[str, str]]
"""Plain text, or chat messages."""


@dataclass(frozen=True)
class Prompting:
    """How to turn records into prompts. `examples` are inputs with their outputs."""

    shots: int = 0
    examples: Sequence[tuple[str, str]] = ()
    chat: bool = False
    explain: Rulebook | None = None

    @property
    def is_plain(self) -> bool:
        """Whether a prompt is just the record's input."""
        return not (self.shots or self.chat or self.explain)

    def prompts(self, records: pa.Table) -> list[Prompt]:
        inputs: list[str] = records["input"].to_pylist()
        if self.is_plain:
            return list(inputs)
        explanations = self.explain.explain(records) if self.explain else [""] * len(inputs)
        return [self._prompt(*pair) for pair in zip(explanations, inputs, strict=True)]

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


def draw_examples(records: Records, shots: int, seed: int) -> list[tuple[str, str]]:
    """One more than `shots`, to stand in where an example is the very record that is asked."""
    if shots > records.size:
        raise AlchemyError(f"--shots {shots} is more than the {records.size:,} records of {records.name}")
    return list(zip(*texts(records, sample(records, shots + 1, seed, "shots")), strict=True))
