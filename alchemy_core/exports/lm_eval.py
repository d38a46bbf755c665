"""Tasks for lm-evaluation-harness: one in plain YAML, which needs no Alchemy to run, and one for chat models."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.errors import AlchemyError
from alchemy_core.exports.dates import warn_of_dates
from alchemy_core.files.atomic import write_text
from alchemy_core.files.save import save
from alchemy_core.files.sources import Source
from alchemy_core.judging.judge import judge
from alchemy_core.prompting.prompts import Prompting
from alchemy_core.runtime import log

_NOTE = "# exact_match is that of the answer. `alchemy score` on the logged samples gives all other figures."
_CHAT_NOTE = "# Written by `alchemy export lm-eval`. It reads answers as chat models write them, and needs Alchemy."
# About the smallest pieces into which a subword tokenizer cuts text. A digit and its space are often two tokens.
_SUBWORD = r" ?[A-Z]| ?[a-z]{1,2}| ?[[:punct:]]|(?s:.)"
_SPARE_TOKENS = 8
_LEAST_CHAT_TOKENS = 1024

_READER = """{note}
from alchemy_core import is_right

FORMS = {forms}


def process_results(doc, results):
    return {{"accuracy": float(is_right(results[0], doc.get("truth") or doc["output"], FORMS))}}
"""


@dataclass
class Longest:
    """The most that any output needs."""

    subwords: int = 0
    words: int = 0
    bytes: int = 0
    line_breaks: int = 0
    """In a row."""

    def include(self, outputs: pa.ChunkedArray) -> None:
        def most(counts: pa.ChunkedArray) -> int:
            return int(pc.max(counts).as_py())

        self.subwords = max(self.subwords, most(pc.count_substring_regex(outputs.cast(pa.binary()), _SUBWORD)))
        self.words = max(self.words, most(pc.count_substring_regex(outputs, r"\S+|\n")))
        self.bytes = max(self.bytes, most(pc.binary_length(outputs)))
        while pc.any(pc.match_substring(outputs, self.stop)).as_py():
            self.line_breaks += 1

    @property
    def stop(self) -> str:
        """The fewest line breaks that no output holds."""
        return "\n" * (self.line_breaks + 1)


@dataclass(frozen=True)
class HarnessTask:
    name: str
    chat_name: str
    longest: Longest


def export_task(source: Source, folder: Path, name: str, explain: bool) -> HarnessTask:
    """Write both tasks and a copy of their records."""
    rulebook, prompting = source.rulebook, Prompting(source, explain=explain)
    name = re.sub(r"\W+", "_", name, flags=re.ASCII)
    task = HarnessTask(name, f"{name}_chat", Longest())
    data = (folder / f"{name}.jsonl").resolve()
    if re.search(r"[][*?]", str(data)):
        raise AlchemyError(f"{folder}: `datasets` reads brackets, * and ? in a path as patterns; choose another folder")
    plain, chat, reader = (folder / f"{name}{ending}" for ending in (".yaml", "_chat.yaml", "_chat.py"))
    for path, note in ((plain, _NOTE), (chat, _CHAT_NOTE), (reader, _CHAT_NOTE)):
        if path.exists() and not path.read_bytes().startswith(note.encode()):
            raise AlchemyError(f"{path} is not a task that Alchemy wrote; choose another --name or --output")

    def rows() -> Iterator[pa.Table]:
        for table in source.tables():
            task.longest.include(table["output"])
            table = table.append_column("prompt", pa.array(prompting.prompts(table)))
            if rulebook.edits:  # which may make a record's own answer wrong
                prompts, labels = columns.whole(table["input"]), columns.whole(table["output"])
                table = table.append_column("truth", judge(rulebook, prompts, labels, labels).answers)
            yield table

    save(rows(), data, source.inputs, {"command": "export lm-eval"})
    if any(engine.sample[0].accepts for engine in rulebook.tasks.engines):
        log.warning("lm-eval accepts one answer for a problem, and these have several; score its logged samples")
    warn_of_dates(data, "choose other atoms")
    shared = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}},
        "test_split": "test",
        # Only if it is told that they are the same does the harness keep a record out of its examples.
        "fewshot_split": "test",
        "fewshot_delimiter": "\n" + task.longest.stop,
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "output",
        "metadata": {"version": 2.0},
    }
    write_text(plain, f"{_NOTE}\n{yaml.safe_dump(_plain(task) | shared, sort_keys=False)}")
    write_text(reader, _READER.format(note=_CHAT_NOTE, forms=ascii(list(map(asdict, rulebook.forms)))))
    reading = f"process_results: !function {reader.stem}.process_results\n"
    write_text(chat, f"{_CHAT_NOTE}\n{yaml.safe_dump(_chat(task) | shared, sort_keys=False)}{reading}")
    return task


def _plain(task: HarnessTask) -> dict[str, object]:
    all_but_the_answer = [f"(?s)^.*{ANSWER}", r"^\s+", r"\s+$"]
    return {
        "task": task.name,
        "generation_kwargs": _greedy([task.longest.stop], task.longest.subwords + _SPARE_TOKENS),
        "metric_list": [_share("exact_match") | {"regexes_to_ignore": all_but_the_answer}],
    }


def _chat(task: HarnessTask) -> dict[str, object]:
    return {
        "task": task.chat_name,
        "generation_kwargs": _greedy([], max(_LEAST_CHAT_TOKENS, 4 * task.longest.subwords)),
        "metric_list": [_share("accuracy")],
    }


def _greedy(until: list[str], tokens: int) -> dict[str, object]:
    # A model's default penalty would steer it away from right outputs, which repeat the prompt's tokens.
    return {"until": until, "do_sample": False, "repetition_penalty": 1.0, "max_gen_toks": tokens}


def _share(metric: str) -> dict[str, object]:
    return {"metric": metric, "aggregation": "mean", "higher_is_better": True}
