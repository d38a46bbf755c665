"""The datasets of reasoning-gym as one task."""

import copy
import json
import random
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import lru_cache, partial
from threading import Lock
from typing import Any

import numpy as np

from alchemy_core import ParameterError, Problem, task

REVISION = "0.1.0", "58d3b1f09c6e27a4"  # change it with any edit that changes a record

_ENTRY_COUNT = 2**31
_BLOCK_SIZE = 20
_MADE_WHEN_OPENED = ("acre", "gsm_symbolic", "list_functions")
"""These do work for all their entries when they are opened, so each block of entries is opened by itself."""
_IRREPRODUCIBLE = ("isomorphic_strings", "knight_swap", "polynomial_multiplication", "ransom_note")
_COSINE_SQUARED = r"(-?)(\d+\*)?cos(\([^()]+ [-+] \d+\)\*\*2(?:/\d+)? \+ C)"

_global_generators = Lock()


@task
def reasoning_gym(rng: random.Random, *, dataset: str, **settings: Any) -> Problem:
    """Answer the question, in the form that it asks for."""
    from alchemy_plugins.tasks.gym_verdicts import is_right  # every command imports this file, and few need that

    number = rng.randrange(_ENTRY_COUNT)
    entries, index = _locate_entry(dataset, json.dumps(settings), number)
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
    """Write an integral of sin(u) * cos(u) as sin(u)**2 / 2.

    The order of a set decides whether SymPy gives that, or -cos(u)**2 / 2.
    """
    found = re.fullmatch(_COSINE_SQUARED, integral)
    if not found:
        return integral
    minus, factor, rest = found.groups(default="")
    sign = "" if minus else "-"
    return f"{sign}{factor}sin{rest}"


def _locate_entry(name: str, settings: str, number: int) -> tuple[Any, int]:
    """The opened dataset that has the entry with this number, and the entry's index in it."""
    if name in _MADE_WHEN_OPENED:
        index = number % _BLOCK_SIZE
        return _open(name, settings, seed=number - index, size=_BLOCK_SIZE), index
    if name == "word_ladder":
        ladders = copy.copy(_open_word_ladders(settings))
        ladders.seed = number
        return ladders, 0
    return _open_whole(name, settings), number


@lru_cache(maxsize=64)
def _open_whole(name: str, settings: str) -> Any:
    return _open(name, settings, seed=0, size=_ENTRY_COUNT)


@lru_cache(maxsize=64)
def _open_word_ladders(settings: str) -> Any:
    """Open `word_ladder` with one entry, to be copied for each seed. It refuses a large size, and is slow to open.

    Its graphs are sorted, or the order of a set would pick one of several shortest ladders.
    """
    ladders = _open("word_ladder", settings, seed=0, size=1)
    for graph in ladders.word_graphs.values():
        for word, neighbours in graph.items():
            graph[word] = sorted(neighbours)
    return ladders


def _open(name: str, settings: str, seed: int, size: int) -> Any:
    """Open a dataset of reasoning-gym. `settings` is JSON, so that it can be the key of a cache."""
    try:
        from reasoning_gym.factory import DATASETS, create_dataset
    except ImportError:
        raise ParameterError("this needs the gym extra; in your clone of Alchemy, run: pip install '.[gym]'") from None

    _check_name(name, DATASETS)
    _, settings_class = DATASETS[name]
    values = _read_settings(name, json.loads(settings), settings_class)
    try:
        return create_dataset(name, seed=seed, size=size, **values)
    except (AssertionError, TypeError, ValueError) as error:
        raise ParameterError(f"{name} refuses its settings: {error}") from None


def _check_name(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise ParameterError(f"unknown dataset {name!r}; reasoning-gym has {', '.join(sorted(known))}")
    if name in _IRREPRODUCIBLE:
        raise ParameterError(
            f"the dataset {name} cannot be reproduced: reasoning-gym makes other records from the same seed in each "
            "process, so they could not be validated or scored; choose another dataset"
        )
    if name == "composite":
        raise ParameterError("composite only joins other datasets; list them under the spec's `mix` instead")


def _read_settings(name: str, given: dict[str, Any], settings_class: Any) -> dict[str, Any]:
    """The settings that a spec gives, as the types that the dataset takes."""
    types = {field.name: field.type for field in fields(settings_class) if field.name not in ("seed", "size")}
    unknown = sorted(given.keys() - types.keys())
    if unknown:
        raise ParameterError(f"{name} has no setting {unknown[0]!r}; it has {', '.join(types) or 'none'}")
    return {key: value if types[key] is str else _from_text(value) for key, value in given.items()}


@contextmanager
def _globally_seeded(seed: int) -> Iterator[None]:
    """Seed the global generators of Python and NumPy, which some datasets use. Their states are put back after."""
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


def _from_text(value: Any) -> Any:
    """Read the numbers and booleans in a setting, since a spec's values come as text."""
    if isinstance(value, list):
        return list(map(_from_text, value))
    if isinstance(value, dict):
        return {key: _from_text(item) for key, item in value.items()}
    try:
        return json.loads(value)
    except ValueError:
        return value
