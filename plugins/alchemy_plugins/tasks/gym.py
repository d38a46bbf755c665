"""The datasets of reasoning-gym as one task."""

import copy
import json
import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import lru_cache, partial
from threading import Lock
from typing import Any

import numpy as np

from alchemy_core import ParameterError, Problem, task
from alchemy_plugins.tasks.gym_verdicts import is_right

REVISION = "0.1.0", "58d3b1f09c6e27a4"  # change it with any edit that changes a record

_ENTRIES = 2**31
_BLOCK = 20
_MADE_WHEN_OPENED = ("acre", "gsm_symbolic", "list_functions")
"""These do work for all their entries when they are opened, so each block of entries is opened by itself."""
_IRREPRODUCIBLE = ("isomorphic_strings", "knight_swap", "polynomial_multiplication", "ransom_note")
_COSINE_SQUARED = re.compile(r"(-?)(\d+\*)?cos(\([^()]+ [-+] \d+\)\*\*2(?:/\d+)? \+ C)")

_global_generators = Lock()


@task
def reasoning_gym(rng: random.Random, *, dataset: str, **settings: Any) -> Problem:
    """Answer the question, in the form that it asks for."""
    number = rng.randrange(_ENTRIES)
    entries, index = _place(dataset, json.dumps(settings), number)
    try:
        with _globally_seeded(number):
            entry = entries[index]
    except Exception as error:
        raise ParameterError(
            f"reasoning-gym fails to make an entry of {dataset} ({type(error).__name__}: {error}); "
            "choose other settings, or another dataset"
        ) from None
    if dataset == "intermediate_integration":
        entry["answer"] = _with_sine(entry["answer"])
    if entry["answer"] is None:
        raise ParameterError(f"{dataset} gives no answer of its own, so no record could have an output")
    return Problem(entry["question"], answer=entry["answer"], accepts=partial(is_right, dataset, entries, entry))


def _with_sine(integral: str) -> str:
    """For sin(u) * cos(u), the order of a set decides whether SymPy gives sin(u)**2 / 2 or -cos(u)**2 / 2."""
    found = _COSINE_SQUARED.fullmatch(integral)
    if not found:
        return integral
    minus, factor, rest = found.groups(default="")
    sign = "" if minus else "-"
    return f"{sign}{factor}sin{rest}"


def _place(name: str, settings: str, number: int) -> tuple[Any, int]:
    """The opened dataset that has the entry with this number, and the entry's index in it."""
    if name in _MADE_WHEN_OPENED:
        index = number % _BLOCK
        return _open(name, settings, seed=number - index, size=_BLOCK), index
    if name == "word_ladder":
        ladders = copy.copy(_word_ladders(settings))
        ladders.seed = number
        return ladders, 0
    return _whole(name, settings), number


@lru_cache(maxsize=64)
def _whole(name: str, settings: str) -> Any:
    return _open(name, settings, seed=0, size=_ENTRIES)


@lru_cache(maxsize=64)
def _word_ladders(settings: str) -> Any:
    """It refuses a large size, and is slow to open. Of several shortest ladders, the order of a set would pick one."""
    ladders = _open("word_ladder", settings, seed=0, size=1)
    for graph in ladders.word_graphs.values():
        for word, neighbours in graph.items():
            graph[word] = sorted(neighbours)
    return ladders


def _open(name: str, settings: str, seed: int, size: int) -> Any:
    try:
        from reasoning_gym.factory import DATASETS, create_dataset
    except ImportError:
        raise ParameterError("this needs the gym extra; in your clone of Alchemy, run: pip install '.[gym]'") from None
    if name not in DATASETS:
        raise ParameterError(f"unknown dataset {name!r}; reasoning-gym has {', '.join(sorted(DATASETS))}")
    if name in _IRREPRODUCIBLE:
        raise ParameterError(
            f"the dataset {name} cannot be reproduced: reasoning-gym makes other records from the same seed in each "
            "process, so they could not be validated or scored; choose another dataset"
        )
    if name == "composite":
        raise ParameterError("composite only joins other datasets; list them under the spec's `mix` instead")
    known = {field.name: field.type for field in fields(DATASETS[name][1]) if field.name not in ("seed", "size")}
    given = json.loads(settings)
    if unknown := sorted(given.keys() - known.keys()):
        raise ParameterError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(known) or 'none'}")
    typed = {key: value if known[key] is str else _typed(value) for key, value in given.items()}
    try:
        return create_dataset(name, seed=seed, size=size, **typed)
    except (AssertionError, TypeError, ValueError) as error:
        raise ParameterError(f"{name} refuses its settings: {error}") from None


@contextmanager
def _globally_seeded(seed: int) -> Iterator[None]:
    """Some datasets draw from the global generators of Python and NumPy, or seed them. The caller's states are kept."""
    with _global_generators:
        python_state = random.getstate()
        numpy_state = np.random.get_state()
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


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
