"""The parameters, alphabets and elements on which primitives and sources of elements are tried."""

import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from alchemy_core.errors import PluginError
from alchemy_core.plugin import ElementSource, Primitive
from alchemy_core.records import Caller
from alchemy_core.spec import Call, check, defaults, read_alphabet
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Rows

_USUAL_ALPHABETS = (tuple(string.ascii_uppercase), ("0", "1"), tuple(string.digits), ("red", "green", "blue"))
_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 13)
_ELEMENTS_OF_EACH_LENGTH = 40


def example_call(primitive: Primitive, parameters: Mapping[str, Any] | None = None) -> Call:
    """A call of a primitive with these parameters, or else with those of its `example`."""
    given = dict(primitive.example if parameters is None else parameters)
    for name in primitive.schema["required"]:
        if name not in given:
            raise PluginError(
                f"{primitive.name} cannot be tried without a value for {name}; give that a default, "
                f'or write @primitive(example={{"{name}": ...}})'
            )

    faults = [": ".join([*map(str, keys), message]) for keys, message in check(given, primitive.schema)]
    if faults:
        raise PluginError(f"{primitive.name}: {'; '.join(faults)}; give parameters with @primitive(example={{...}})")
    return Call(primitive, defaults(primitive.schema) | given)


def alphabets_for(plugin: Primitive | ElementSource, alphabet: Sequence[str] | None = None) -> list[tuple[str, ...]]:
    """The given alphabet, or else those that the plugin names, or else several of different kinds."""
    if alphabet:
        return [_atoms(alphabet)]
    return [_atoms(named) for named in plugin.alphabets or _USUAL_ALPHABETS]


def trial_batches(call: Call, alphabet: Sequence[str] | None) -> Iterator[tuple[Caller, Rows]]:
    """For each alphabet and length: a caller for that alphabet, and a batch of elements."""
    for atoms in _alphabets_for_call(call, alphabet):
        caller = Caller(atoms)
        for length in _LENGTHS:
            yield caller, _elements(len(atoms), length)


def _elements(alphabet_size: int, length: int) -> Rows:
    """Three special elements, and then random ones."""
    counters = np.arange(_ELEMENTS_OF_EACH_LENGTH * length).reshape(-1, length)
    hashes = keyed.hashed(length, counters)
    batch = (hashes % np.uint64(alphabet_size)).astype(np.int64)
    batch[0] = 0
    batch[1] = alphabet_size - 1
    batch[2] = np.arange(length) % alphabet_size
    return batch


def _alphabets_for_call(call: Call, alphabet: Sequence[str] | None) -> list[tuple[str, ...]]:
    """The alphabets that have the atoms which the parameters hold, as `other=["B", "Z"]` does. Failing that, all."""
    alphabets = alphabets_for(call.primitive, alphabet)
    all_atoms = set().union(*alphabets)
    needed = all_atoms.intersection(_strings_in(call.parameters))
    fitting = [atoms for atoms in alphabets if needed.issubset(atoms)]
    return fitting or alphabets


def _strings_in(value: Any) -> Iterator[str]:
    """All strings in a JSON value, but for the keys of mappings."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _strings_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _strings_in(item)


def _atoms(alphabet: Sequence[str]) -> tuple[str, ...]:
    """The atoms of an alphabet. Text that a spec could not give as one, such as `ACGT`, stands for its characters."""
    if not isinstance(alphabet, str):
        return tuple(alphabet)
    try:
        return read_alphabet(alphabet)
    except ValueError:
        return tuple(alphabet)
