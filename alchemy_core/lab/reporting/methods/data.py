"""The sentences about the records: what was trained on, what was tested, and what the two share."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

from alchemy_core.lab.reporting.dimensions import grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.methods.phrases import Phrases, agreed, counted, joined, named, number
from alchemy_core.lab.reporting.methods.splits import (
    held_out,
    lacking,
    records_of,
    split_phrases,
    transformation_phrases,
)
from alchemy_core.lab.reporting.stored.results import Result
from alchemy_core.utils.plain_data import is_within

Run: TypeAlias = Sequence[Result]
"""A result for each stage of one variant, in order."""

_MOST_DESCRIBED = 4
_MOST_NAMED = 8
_PROBLEMS = ("chain", "chains", "task", "files", "mix")


def trained_keys(result: Result) -> dict[str, Any]:
    """The keys of the split that a stage trained on, without any that the stage's own sweep changes."""
    changed = {key.partition(".")[0] for key in result.stage.swept}
    keys = dict(result.variant.splits.get(result.stage.split, {}))
    if changed.intersection(_PROBLEMS):
        return {}
    return {key: value for key, value in keys.items() if key not in changed}


def trained_phrases(results: Sequence[Result]) -> Phrases:
    """What holds for the training records of all these stages."""
    of_each = []
    for result in results:
        phrases = split_phrases(trained_keys(result))
        if result.stage.records:
            phrases["size"] = number(result.stage.records)
        of_each.append(phrases)
    return agreed(of_each)


def data_sentences(runs: Sequence[Run], finals: Sequence[Result], labels: Labels) -> Iterator[str]:
    trained = trained_phrases([run[0] for run in runs])
    if trained:
        first = " first" if any(len(run) > 1 for run in runs) else ""
        yield f"Models were{first} trained on {records_of(trained)}."

    tests = [result for result in finals if not result.is_validation]
    if tests:
        yield from _test_sentences(runs, tests, trained, labels)
        yield from _transformation_sentences(runs, tests)
        yield from _overlap_sentences(tests)


def _test_sentences(runs: Sequence[Run], tests: Sequence[Result], trained: Phrases, labels: Labels) -> Iterator[str]:
    """Each test is described by what it does not have alike with the training records."""
    run_of = {run[0].variant: run for run in runs}
    described = {}
    for split, results in grouped(tests, lambda result: result.split).items():
        phrases = agreed(_test_phrases(result, run_of[result.variant]) for result in results)
        described[named(labels.split(split))] = unlike(phrases, trained)

    subject = "They" if trained else "Models"
    shared = agreed(described.values())
    if len(described) == 1:
        if shared:
            yield f"{subject} were tested on {records_of(shared)}."
        return

    each_of = f", each of {records_of(shared)}" if shared else ""
    yield f"{subject} were tested on {counted(len(described), 'split')}{each_of}{_each_split(described, shared)}."


def _each_split(described: Mapping[str, Phrases], shared: Phrases) -> str:
    """What sets each of a few splits apart. Of more, only the names are given, and of many not even those."""
    if len(described) > _MOST_NAMED:
        return ""
    if len(described) > _MOST_DESCRIBED:
        return f": {joined(described)}"

    texts = []
    for name, phrases in described.items():
        own = {aspect: phrase for aspect, phrase in phrases.items() if aspect not in shared}
        texts.append(f"{name} ({records_of(own)})" if own else name)
    return f": {joined(texts)}"


def _test_phrases(result: Result, run: Run) -> Phrases:
    keys = result.variant.splits.get(result.split, {})
    phrases = split_phrases(keys) | lacking(keys, trained_keys(run[0]))
    phrases["size"] = number(result.row.needed_count("records") + (result.row.count("left_out") or 0))
    return held_out(keys, [_keys_with_parts(stage) for stage in run]) | phrases


def _keys_with_parts(result: Result) -> Mapping[str, Any]:
    """The keys of a stage's split, unless its sweep may change a part. One of lengths or depths does not."""
    keeps_parts = all(key.endswith((".length", ".depth")) for key in result.stage.swept)
    return result.variant.splits.get(result.stage.split, {}) if keeps_parts else trained_keys(result)


def unlike(phrases: Phrases, trained: Phrases) -> Phrases:
    """The phrases that the first training, or its records, do not have. A size is always kept."""
    return {aspect: phrase for aspect, phrase in phrases.items() if aspect == "size" or trained.get(aspect) != phrase}


def _transformation_sentences(runs: Sequence[Run], tests: Sequence[Result]) -> Iterator[str]:
    """What the transformations are, if they are few and each name means one thing throughout."""
    stages = list(chain(*runs))
    if any(is_within(key, "transformations") for result in stages for key in result.stage.swept):
        return
    splits = [result.variant.splits.get(result.split, {}) for result in tests]
    splits += map(trained_keys, stages)

    meanings: dict[str, set[str]] = {}
    for keys in splits:
        for name, phrase in transformation_phrases(keys).items():
            meanings.setdefault(name, set()).add(phrase)
    certain = [min(phrases) for phrases in meanings.values() if len(phrases) == 1]
    if certain and len(meanings) <= _MOST_DESCRIBED:
        yield f"Of the transformations, {joined(sorted(certain))}."


def _overlap_sentences(tests: Sequence[Result]) -> Iterator[str]:
    shared = {result.row.count("shared_prompts") for result in tests}
    if shared == {0}:
        yield "An audit found no test prompt in training."
    elif None not in shared:
        yield "Some test prompts also occur in training, and count in the scores."
    if any(result.row.count("left_out") for result in tests):
        yield "Test records whose problems are solved within training traces were not counted."
