"""A task for lm-evaluation-harness. It is plain YAML, so the harness needs no Alchemy to run it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from alchemy_core.api.templates import ANSWER
from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.save import save
from alchemy_core.notations.rulebook import Rulebook

_NOTE = "# exact_match is that of the answer. `alchemy score` on the logged samples gives all other figures."


def export_task(
    tables: Iterable[pa.Table], folder: Path, name: str, inputs: Sequence[Path], explain: Rulebook | None
) -> str:
    """Write the task and a copy of its records, and return the task's name."""
    task = re.sub(r"\W+", "_", name, flags=re.ASCII)
    data = (folder / f"{task}.jsonl").resolve()
    if re.search(r"[][*?]", str(data)):
        raise AlchemyError(f"{folder}: `datasets` reads brackets, * and ? in a path as patterns; choose another folder")
    target = folder / f"{task}.yaml"
    if target.exists() and not target.read_bytes().startswith(_NOTE.encode()):
        raise AlchemyError(f"{target} is not a task that Alchemy wrote; choose another --name or --output")
    longest = 0

    def rows() -> Iterator[pa.Table]:
        nonlocal longest
        for table in tables:
            longest = max(longest, pc.max(pc.binary_length(table["output"])).as_py())
            if explain:
                table = table.append_column("explanation", pa.array(text + "\n\n" for text in explain.explain(table)))
            yield table

    save(rows(), data, inputs, {"command": "export lm-eval"})
    config = {
        "task": task,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{explanation}}{{input}}" if explain else "input",
        "doc_to_target": "output",
        # No tokenizer needs more tokens than there are bytes.
        "generation_kwargs": {"until": ["\n"], "do_sample": False, "max_gen_toks": longest + 8},
        "metric_list": [
            {
                "metric": "exact_match",
                "aggregation": "mean",
                "higher_is_better": True,
                "regexes_to_ignore": [f"(?s)^.*{ANSWER}", r"^\s+", r"\s+$"],
            }
        ],
        "metadata": {"version": 1.0},
    }
    write_text(target, f"{_NOTE}\n{yaml.safe_dump(config, sort_keys=False)}")
    return task
