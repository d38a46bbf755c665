"""What a model is shown for a record: its input, and perhaps an explanation, examples and a chat template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.files.records import Records, sample, texts
from alchemy_core.notations.rulebook import Rulebook


@dataclass(frozen=True)
class Prompting:
    shots: int = 0
    examples: Sequence[tuple[str, str]] = ()
    chat: bool = False
    explain: Rulebook | None = None

    def prompts(self, table: pa.Table, tokenizer: Any) -> list[str]:
        inputs: list[str] = table["input"].to_pylist()
        if not (self.shots or self.chat or self.explain):
            return inputs
        if self.chat and not tokenizer.chat_template:
            raise AlchemyError("this model has no chat template; drop --chat")
        preambles = [f"{text}\n\n" for text in self.explain.explain(table)] if self.explain else [""] * len(inputs)
        return [self._prompt(*pair, tokenizer) for pair in zip(preambles, inputs, strict=True)]

    def _prompt(self, preamble: str, own: str, tokenizer: Any) -> str:
        examples = [example for example in self.examples if example[0] != own][: self.shots]  # never its own answer
        if not self.chat:
            return preamble + "".join(f"{asked} {answered}\n" for asked, answered in examples) + own
        turns = [*(text for example in examples for text in example), own]
        turns[0] = preamble + turns[0]
        messages = [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(turns)]
        return str(tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))


def draw_examples(records: Records, shots: int, seed: int) -> list[tuple[str, str]]:
    """One more than `shots`, to stand in where an example is the very record that is asked."""
    if shots > records.size:
        raise AlchemyError(f"--shots {shots} is more than the {records.size:,} records of {records.name}")
    return list(zip(*texts(records, sample(records, shots + 1, seed, "shots")), strict=True))
