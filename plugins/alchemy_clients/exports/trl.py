"""Rows for TRL's trainers."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from alchemy_core.evaluate import Prompting


def trl_tables(tables: Iterable[pa.Table], prompting: Prompting) -> Iterator[pa.Table]:
    """Rows of `prompt` and `completion`, as text or as chat messages, with the columns that `Reward` reads."""
    for table in tables:
        outputs = table["output"].to_pylist()
        completions: list[Any]
        if prompting.chat:
            completions = [[{"role": "assistant", "content": output}] for output in outputs]
        else:
            completions = [f" {output}" for output in outputs]  # TRL puts nothing between prompt and completion
        for_reward = {name: table[name] for name in ("input", "output", "answer")}
        yield pa.table({"prompt": prompting.prompts(table), "completion": completions, **for_reward})
