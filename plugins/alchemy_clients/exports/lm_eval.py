"""Tasks for lm-evaluation-harness: one for models that continue text, and one for chat models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Prompting, Reward, judge
from alchemy_core.files import FileSource, Source, read_manifest, save, write_text
from alchemy_core.plugin import ANSWER
from alchemy_core.spec import one_of, rules_of
from alchemy_core.utils.arrays import columns

_NOTE = "# exact_match is that of the answer. `alchemy score` on the logged samples gives all other figures."
_CHAT_NOTE = "# Written by `alchemy export lm-eval`. It reads answers as chat models write them, and needs Alchemy."
# About the smallest pieces into which a subword tokenizer cuts text. A digit and its space are often two tokens.
_SUBWORD = r" ?[A-Z]| ?[a-z]{1,2}| ?[[:punct:]]|(?s:.)"
_BEFORE_THE_ANSWER = f"(?s)^.*{ANSWER}"
_NO_PART_OF_AN_ATOM = r"</answer>|[[:space:][:punct:]]"
_SPARE_TOKENS = 8
_LEAST_CHAT_TOKENS = 1024

_READER = """{note}
from alchemy_core import Reward

RULES = {rules}
REWARD = Reward(**RULES, free_form=True, trust_labels=True)


def process_results(doc, results):
    (earned,) = REWARD([doc["input"]], [results[0]], output=[doc["output"]])
    return {{"accuracy": earned}}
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


@dataclass
class HarnessTask:
    """The two tasks of one export."""

    name: str
    chat_name: str
    longest: Longest
    has_exact_match: bool
    """Whether the text after a label's last marker is the one right answer. If not, Alchemy judges both tasks."""


def export_task(source: Source, folder: Path, name: str, explain: bool, plugins: Sequence[Path] = ()) -> HarnessTask:
    """Write both tasks and a copy of their records. `plugins` are the files that their rules may need."""
    rulebook = source.rulebook
    prompting = Prompting(source, explain=explain)
    name = re.sub(r"\W+", "_", name, flags=re.ASCII)
    has_one_answer = not any(engine.sample[0].accepts for engine in rulebook.tasks.engines)
    task = HarnessTask(name, f"{name}_chat", Longest(), has_one_answer)
    data = (folder / f"{name}.jsonl").resolve()
    if re.search(r"[][*?]", str(data)):
        raise AlchemyError(f"{folder}: `datasets` reads brackets, * and ? in a path as patterns; choose another folder")
    plain, chat, reader = (folder / f"{name}{ending}" for ending in (".yaml", "_chat.yaml", "_chat.py"))
    for path in (plain, chat, reader):
        if path.exists() and not path.read_bytes().startswith((_NOTE.encode(), _CHAT_NOTE.encode())):
            raise AlchemyError(f"{path} is not a task that Alchemy wrote; choose another --name or --output")

    def rows() -> Iterator[pa.Table]:
        for table in source.tables():
            task.longest.include(table["output"])
            task.has_exact_match &= _end_with_answers(table)
            if rulebook.edits:  # which may make a record's own answer wrong
                prompts = columns.whole(table["input"])
                labels = columns.whole(table["output"])
                task.has_exact_match &= bool(judge(rulebook, prompts, labels, labels).right.all())
            yield table.append_column("prompt", pa.array(prompting.prompts(table)))

    save(rows(), data, source.inputs, {"command": "export lm-eval"}, on_dates="choose other atoms")
    rules = _rules(source, data)
    rules["plugins"] = [str(path.resolve()) for path in plugins]
    Reward(**rules, trust_labels=True)  # so that a fault shows here, and not in the harness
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
        "metadata": {"version": 3.0},
    }
    write_text(reader, _READER.format(note=_CHAT_NOTE, rules=ascii(rules)))
    reading = f"process_results: !function {reader.stem}.process_results\n"
    keys = yaml.safe_dump(_plain(task) | shared, sort_keys=False)
    write_text(plain, f"{_NOTE}\n{keys}" if task.has_exact_match else f"{_CHAT_NOTE}\n{keys}{reading}")
    write_text(chat, f"{_CHAT_NOTE}\n{yaml.safe_dump(_chat(task) | shared, sort_keys=False)}{reading}")
    return task


def _end_with_answers(records: pa.Table) -> bool:
    """Whether the part of each label that the harness compares is its answer, however the atoms are joined."""
    compared = pc.replace_substring_regex(records["output"], _BEFORE_THE_ANSWER, "", max_replacements=1)
    compared = pc.replace_substring_regex(compared, _NO_PART_OF_AN_ATOM, "")
    answers = pc.replace_substring_regex(records["answer"], _NO_PART_OF_AN_ATOM, "")
    return bool(pc.all(pc.equal(compared, answers)).as_py())


def _rules(source: Source, copy: Path) -> dict[str, Any]:
    """The arguments that give `Reward` the rules of these records. The `copy` has those of their files' manifests."""
    manifest = read_manifest(copy)
    stored = [manifest.spec] if manifest and manifest.spec else []
    if source.split:
        return {"spec": one_of([*stored, rules_of(source.spec.document, source.split.name)])}
    assert isinstance(source, FileSource) and source.loader
    if source.given is not None:
        variants = source.loader.variants(source.given, need_chains=False)
        return {"spec": one_of([rules_of(variant.document, None) for variant in variants])}
    return {"spec": stored[0] if stored else None, "overrides": source.loader.overrides}


def _plain(task: HarnessTask) -> dict[str, object]:
    metric = _share("accuracy")
    if task.has_exact_match:
        metric = _share("exact_match") | {"regexes_to_ignore": [_BEFORE_THE_ANSWER, r"^\s+", r"\s+$"]}
    return {
        "task": task.name,
        "generation_kwargs": _greedy([task.longest.stop], task.longest.subwords + _SPARE_TOKENS),
        "metric_list": [metric],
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
