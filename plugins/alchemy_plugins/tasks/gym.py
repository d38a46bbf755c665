"""The datasets of reasoning-gym as one task, judged by their own scorers."""

import json
from dataclasses import fields
from functools import lru_cache
from random import Random
from typing import Any

from alchemy_core import ParameterError, Problem, task

REVISION = "0.1.0", "58d3b1f09c6e27a4"  # change it with any edit that changes a record

_ENTRIES = 2**31


@task
def reasoning_gym(rng: Random, *, dataset: str, **settings: Any) -> Problem:
    """Answer the question, in the form that it asks for."""
    entries = _opened(dataset, json.dumps(settings))
    entry = entries[rng.randrange(_ENTRIES)]
    if entry["answer"] is None:
        raise ParameterError(f"{dataset} gives no answer of its own, so no record could have an output")
    return Problem(
        entry["question"], answer=entry["answer"], accepts=lambda answer: entries.score_answer(answer, entry) >= 1
    )


@lru_cache(maxsize=64)
def _opened(name: str, settings: str) -> Any:
    try:
        from reasoning_gym.factory import DATASETS, create_dataset
    except ImportError:
        raise ParameterError("reasoning-gym is not installed; run `pip install 'alchemy-core[gym]'`") from None
    if name not in DATASETS:
        raise ParameterError(f"unknown dataset {name!r}; reasoning-gym has {', '.join(sorted(DATASETS))}")
    known = {field.name: field.type for field in fields(DATASETS[name][1]) if field.name not in ("seed", "size")}
    given = json.loads(settings)
    if unknown := sorted(given.keys() - known.keys()):
        raise ParameterError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(known) or 'none'}")
    typed = {key: value if known[key] is str else _typed(value) for key, value in given.items()}
    try:
        return create_dataset(name, seed=0, size=_ENTRIES, **typed)
    except (AssertionError, TypeError, ValueError) as error:
        raise ParameterError(f"{name} refuses its settings: {error}") from None


def _typed(value: Any) -> Any:
    """A spec's values come as text."""
    if isinstance(value, list):
        return list(map(_typed, value))
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    try:
        return json.loads(value)
    except ValueError:
        return value
