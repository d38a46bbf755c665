"""Trying primitives on generated elements, to see that they keep the contract that records depend on."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from alchemy_core.errors import ParameterError, PluginError
from alchemy_core.plugin import ElementSource, NotAtoms, Primitive, Registry, difference, in_second_process
from alchemy_core.records import Caller, Inputs
from alchemy_core.spec import Call, check, defaults, read_alphabet
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.wording import listing, quote

LETTERS = tuple(string.ascii_uppercase)
ALPHABETS = (LETTERS, ("0", "1"), tuple(string.digits), ("red", "green", "blue"))
_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 13)
_ELEMENTS = 40
_REPEATS = 20
_NAME_ALPHABET = 'To have it tried on other atoms, name them as in @primitive(alphabets="A C G T")'


def check_primitive(
    primitive: Primitive, parameters: Mapping[str, Any] | None = None, alphabet: Sequence[str] | None = None
) -> int:
    """Raise a PluginError with the smallest failing element, or return how many elements were tried.

    Parameters default to the primitive's example. The alphabet is a list of atoms, or text such as `0-9` or `ACGT`;
    it defaults to the primitive's own `alphabets`, or else to several of different kinds.
    """
    call = example_call(primitive, parameters)
    tried = 0
    refusal = None
    for caller, batch in _trials(_alphabets_of(call, alphabet)):
        accepted: list[int] = []
        for row in range(len(batch)):
            try:
                _check_element(caller, call, batch[row], batch[accepted[-8:]])
                accepted.append(row)
            except ParameterError as error:
                refusal = error
        tried += len(accepted)
    if not tried:
        raise PluginError(f"{primitive.name} refused every length and alphabet: {refusal}. {_NAME_ALPHABET}")
    return tried


def alphabets_for(offer: Primitive | ElementSource, alphabet: Sequence[str] | None = None) -> list[tuple[str, ...]]:
    return [_atoms(given) for given in ([alphabet] if alphabet else offer.alphabets or ALPHABETS)]


def _alphabets_of(call: Call, alphabet: Sequence[str] | None) -> list[tuple[str, ...]]:
    """Parameters that hold atoms, as `other=["B", "Z"]` does, are tried only with an alphabet that has them."""
    alphabets = alphabets_for(call.primitive, alphabet)
    named = set(_texts(call.parameters)) & set().union(*alphabets)
    return [atoms for atoms in alphabets if named <= set(atoms)] or alphabets


def _texts(value: Any) -> Iterator[str]:
    """All strings among some JSON values."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _atoms(alphabet: Sequence[str]) -> tuple[str, ...]:
    """Text that is no alphabet as specs write one, such as `ACGT`, stands for its characters."""
    with suppress(ValueError):
        return read_alphabet(alphabet) if isinstance(alphabet, str) else tuple(alphabet)
    return tuple(alphabet)


def primitive_faults(registry: Registry, names: Sequence[str], alphabet: str | None) -> dict[str, str]:
    """Those of `check_primitive`, and answers that differ in a second process."""
    faults: dict[str, str] = {}
    for name in names:
        try:
            check_primitive(registry.primitives[name], alphabet=alphabet)
        except PluginError as error:
            faults[name] = str(error)
    if sound := [name for name in names if name not in faults]:
        asked = registry, sound, alphabet
        pairs = zip(_answers(*asked), in_second_process(_answers, *asked), strict=True)
        for (name, element, here), (_, _, there) in pairs:
            if here != there:
                faults.setdefault(name, difference(name, f"the element {quote(element)}", here, there))
    return {name: f"{registry.origins[registry.primitives[name]].plugin}: {fault}" for name, fault in faults.items()}


def example_call(primitive: Primitive, parameters: Mapping[str, Any] | None = None) -> Call:
    given = dict(primitive.example if parameters is None else parameters)
    if missing := [name for name in primitive.schema["required"] if name not in given]:
        raise PluginError(
            f"{primitive.name} cannot be tried without a value for {missing[0]}; give that a default, "
            f'or write @primitive(example={{"{missing[0]}": ...}})'
        )
    if faults := [": ".join([*map(str, keys), message]) for keys, message in check(given, primitive.schema)]:
        raise PluginError(f"{primitive.name}: {'; '.join(faults)}; give parameters with @primitive(example={{...}})")
    return Call(primitive, defaults(primitive.schema) | given)


def _trials(alphabets: Iterable[tuple[str, ...]]) -> Iterator[tuple[Caller, Rows]]:
    for atoms in alphabets:
        caller = Caller(atoms)
        for length in _LENGTHS:
            counters = np.arange(_ELEMENTS * length).reshape(_ELEMENTS, length)
            batch = (keyed.hashed(length, counters) % np.uint64(len(atoms))).astype(np.int64)
            batch[0], batch[1], batch[2] = 0, len(atoms) - 1, np.arange(length) % len(atoms)
            yield caller, batch


def _answers(registry: Registry, names: list[str], alphabet: str | None) -> list[tuple[str, str, str | None]]:
    """Each primitive's name, with each element and its answer, or None where it refuses."""
    found = []
    for name in names:
        call = example_call(registry.primitives[name])
        for caller, batch in _trials(_alphabets_of(call, alphabet)):
            answers: list[str | None] = [None] * len(batch)
            with suppress(ParameterError):
                answers = [caller.spell(answer) for answer in caller.apply(call, batch)]
            found += [(name, caller.spell(element), answer) for element, answer in zip(batch, answers, strict=True)]
    return found


def _check_element(caller: Caller, call: Call, element: Rows, others: Rows) -> None:
    fault = _fault(caller, call, element, others)
    if fault is None:
        return
    trials = _smaller(element)
    while (trial := next(trials, None)) is not None:
        with suppress(ParameterError):
            if found := _fault(caller, call, trial, others):
                trials = _smaller(trial)
                fault = found
    raise PluginError(f"{call.primitive.name} {fault}")


def _smaller(element: Rows) -> Iterator[Rows]:
    for position, atom in enumerate(element.tolist()):
        for lower in range(atom):
            yield np.concatenate([element[:position], [lower], element[position + 1 :]])


def _fault(caller: Caller, call: Call, element: Rows, others: Rows) -> str | None:
    alone = element[None]
    shown = quote(caller.spell(element))
    watched = replace(call, primitive=replace(call.primitive, function=_watching(call.primitive)))
    attempt = alone
    try:
        first = caller.apply(call, alone)
        second = caller.apply(call, alone)
        attempt = np.vstack([others[:5], alone, others[5:8]])
        among = caller.apply(call, attempt)[[len(others[:5])]]
        if rows.equal(first, second)[0] and not rows.equal(first, among)[0]:  # or two random answers met by chance
            repeats = (caller.apply(call, alone) for _ in range(_REPEATS))
            second = next((answer for answer in repeats if not rows.equal(first, answer)[0]), second)
    except ParameterError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, NotAtoms):
            return caller.explain(call, Inputs(attempt), error)
        if isinstance(error, ValueError) and "read-only" in str(error):
            return f"changes its input, and so {caller.explain(call, Inputs(attempt), error)}"
        return (
            f"{caller.explain(call, Inputs(attempt), error)}\n  The alphabet was {listing(caller.alphabet, 10)}. "
            f"To refuse an alphabet or an element, raise ParameterError.\n  {_NAME_ALPHABET}"
        )
    answers = [quote(caller.spell(answer[0])) for answer in (first, second, among)]
    if not rows.equal(first, second)[0]:
        return f"is not deterministic: the element {shown} gave {answers[0]}, and then {answers[1]}"
    if not rows.equal(first, among)[0]:
        return f"depends on its batch: the element {shown} gave {answers[0]} alone, and {answers[2]} among others"
    try:
        caller.apply(watched, alone.copy())
    except _Touched:
        return f"changes its input: the element {shown}; work on a copy"
    return None


class _Touched(Exception):
    pass


def _watching(primitive: Primitive) -> Callable[..., Any]:
    def watch(given: Any, *arguments: Any, **parameters: Any) -> Any:
        before = given.copy()
        result = primitive.function(given, *arguments, **parameters)
        if not np.array_equal(before, given):
            raise _Touched
        return result

    return watch
