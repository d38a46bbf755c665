"""Rows for TRL's trainers."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from alchemy_core.notations.reading.rulebook import Rulebook


def prompts_of(table: pa.Table, explain: Rulebook | None) -> list[str]:
    """Each record's input, after its rules in plain language if a rulebook is given."""
    inputs: list[str] = table["input"].to_pylist()
    if not explain:
        return inputs
    return [f"{rules}\n\n{prompt}" for rules, prompt in zip(explain.explain(table), inputs, strict=True)]


def trl_tables(tables: Iterable[pa.Table], *, chat: bool, explain: Rulebook | None) -> Iterator[pa.Table]:
    """`prompt` and `completion`, as text or chat messages, and the columns that `Reward` reads."""
    for table in tables:
        prompts: list[Any] = prompts_of(table, explain)
        outputs = table["output"].to_pylist()
        completions: list[Any] = [f" {output}" for output in outputs]  # TRL joins the two with no separator
        if chat:
            prompts = [[{"role": "user", "content": prompt}] for prompt in prompts]
            completions = [[{"role": "assistant", "content": output}] for output in outputs]
        kept = {name: table[name] for name in ("input", "output", "answer")}
        yield pa.table({"prompt": prompts, "completion": completions, **kept})
