"""Tasks for lm-evaluation-harness: one for models that continue text, and one for chat models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import yaml

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Prompting, Reward, judge
from alchemy_core.files import Source, save_tables, write_text
from alchemy_core.plugin import ANSWER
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
class LongestOutput:
    """The most that any of the records' outputs needs, by each measure."""

    subwords: int = 0
    words: int = 0
    bytes: int = 0
    line_breaks: int = 0
    """In a row."""

    def include(self, outputs: pa.ChunkedArray) -> None:
        """Raise each measure to what these outputs need."""
        self.subwords = max(self.subwords, _most(pc.count_substring_regex(outputs.cast(pa.binary()), _SUBWORD)))
        self.words = max(self.words, _most(pc.count_substring_regex(outputs, r"\S+|\n")))
        self.bytes = max(self.bytes, _most(pc.binary_length(outputs)))
        while pc.any(pc.match_substring(outputs, self.stop)).as_py():
            self.line_breaks += 1

    @property
    def stop(self) -> str:
        """The fewest line breaks that no output holds."""
        return "\n" * (self.line_breaks + 1)


def _most(counts: pa.ChunkedArray) -> int:
    return int(pc.max(counts).as_py())


@dataclass
class HarnessTask:
    """The two tasks of one export."""

    name: str
    chat_name: str
    longest: LongestOutput
    has_exact_match: bool
    """Whether the text after a label's last marker is the one right answer. If not, Alchemy judges both tasks."""


@dataclass(frozen=True)
class _TaskFiles:
    """The files of one export."""

    records: Path
    plain_task: Path
    chat_task: Path
    reader: Path
    """The Python file by which the harness asks Alchemy for a verdict."""


def export_task(source: Source, folder: Path, name: str, explain: bool, plugins: Sequence[Path] = ()) -> HarnessTask:
    """Write both tasks and a copy of their records. `plugins` are the files that their rules may need."""
    name = re.sub(r"\W+", "_", name, flags=re.ASCII)
    accepts_others = any(engine.sample[0].accepts for engine in source.rulebook.tasks.engines)
    task = HarnessTask(name, f"{name}_chat", LongestOutput(), has_exact_match=not accepts_others)
    files = _files_for(folder, name)

    rows = _measured_rows(source, Prompting(source, explain=explain), task)
    save_tables(rows, files.records, source.inputs, {"command": "export lm-eval"}, on_dates="choose other atoms")

    rules = source.rule_arguments(files.records)
    rules["plugins"] = [str(path.resolve()) for path in plugins]
    Reward(**rules, trust_labels=True)  # so that a fault shows here, and not in the harness
    write_text(files.reader, _READER.format(note=_CHAT_NOTE, rules=ascii(rules)))

    _write_task(files.plain_task, _plain_keys(task), task, files, uses_reader=not task.has_exact_match)
    _write_task(files.chat_task, _chat_keys(task), task, files, uses_reader=True)
    return task


def _files_for(folder: Path, name: str) -> _TaskFiles:
    """Name the files, and refuse a place that `datasets` would misread or that holds a file of the user's."""
    files = _TaskFiles(
        records=(folder / f"{name}.jsonl").resolve(),
        plain_task=folder / f"{name}.yaml",
        chat_task=folder / f"{name}_chat.yaml",
        reader=folder / f"{name}_chat.py",
    )
    if re.search(r"[][*?]", str(files.records)):
        raise AlchemyError(f"{folder}: `datasets` reads brackets, * and ? in a path as patterns; choose another folder")
    for path in (files.plain_task, files.chat_task, files.reader):
        if path.exists() and not path.read_bytes().startswith((_NOTE.encode(), _CHAT_NOTE.encode())):
            raise AlchemyError(f"{path} is not a task that Alchemy wrote; choose another --name or --output")
    return files


def _measured_rows(source: Source, prompting: Prompting, task: HarnessTask) -> Iterator[pa.Table]:
    """Yield the records with their prompts. On the way, `task` learns their lengths and whether equal text decides."""
    for table in source.tables():
        task.longest.include(table["output"])
        task.has_exact_match &= _labels_end_with_answers(table)
        if source.rulebook.edits:  # which may make a record's own answer wrong
            prompts = columns.whole(table["input"])
            labels = columns.whole(table["output"])
            task.has_exact_match &= bool(judge(source.rulebook, prompts, labels, labels).right.all())
        yield table.append_column("prompt", pa.array(prompting.prompts(table)))


def _labels_end_with_answers(records: pa.Table) -> bool:
    """Whether the part of each label that the harness compares is its answer, however the atoms are joined."""
    compared = pc.replace_substring_regex(records["output"], _BEFORE_THE_ANSWER, "", max_replacements=1)
    compared = pc.replace_substring_regex(compared, _NO_PART_OF_AN_ATOM, "")
    answers = pc.replace_substring_regex(records["answer"], _NO_PART_OF_AN_ATOM, "")
    return bool(pc.all(pc.equal(compared, answers)).as_py())


def _write_task(
    path: Path, keys: dict[str, object], task: HarnessTask, files: _TaskFiles, *, uses_reader: bool
) -> None:
    """Write one task's YAML, with its own `keys` and those that both tasks have."""
    shared = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(files.records)}},
        "test_split": "test",
        # Only if it is told that they are the same does the harness keep a record out of its examples.
        "fewshot_split": "test",
        "fewshot_delimiter": "\n" + task.longest.stop,
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "output",
        "metadata": {"version": 3.0},
    }
    text = yaml.safe_dump(keys | shared, sort_keys=False)
    if uses_reader:
        write_text(path, f"{_CHAT_NOTE}\n{text}process_results: !function {files.reader.stem}.process_results\n")
    else:
        write_text(path, f"{_NOTE}\n{text}")


def _plain_keys(task: HarnessTask) -> dict[str, object]:
    if task.has_exact_match:
        metric = _mean_of("exact_match") | {"regexes_to_ignore": [_BEFORE_THE_ANSWER, r"^\s+", r"\s+$"]}
    else:
        metric = _mean_of("accuracy")
    decoding = _greedy([task.longest.stop], task.longest.subwords + _SPARE_TOKENS)
    return {"task": task.name, "generation_kwargs": decoding, "metric_list": [metric]}


def _chat_keys(task: HarnessTask) -> dict[str, object]:
    decoding = _greedy([], max(_LEAST_CHAT_TOKENS, 4 * task.longest.subwords))
    return {"task": task.chat_name, "generation_kwargs": decoding, "metric_list": [_mean_of("accuracy")]}


def _greedy(until: list[str], tokens: int) -> dict[str, object]:
    # A model's default penalty would steer it away from right outputs, which repeat the prompt's tokens.
    return {"until": until, "do_sample": False, "repetition_penalty": 1.0, "max_gen_toks": tokens}


def _mean_of(metric: str) -> dict[str, object]:
    return {"metric": metric, "aggregation": "mean", "higher_is_better": True}
