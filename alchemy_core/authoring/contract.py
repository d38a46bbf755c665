"""Trying primitives and templates on generated elements, to see that they keep the contract that records depend on."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.registry import Registry, load_plugins
from alchemy_core.api.second_process import difference, in_second_process
from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import Rows
from alchemy_core.data.loading import datasets_of
from alchemy_core.engine.calling import Caller, Inputs
from alchemy_core.errors import AlchemyError, ParameterError, PluginError
from alchemy_core.spec.checking import check, defaults
from alchemy_core.spec.load import restore
from alchemy_core.spec.model import Call
from alchemy_core.wording import listing, quote

LETTERS = tuple(string.ascii_uppercase)
ALPHABETS = (LETTERS, ("0", "1"), tuple(string.digits), ("red", "green", "blue"))
_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 13)
_ELEMENTS = 40
_REPEATS = 20


def check_primitive(
    primitive: Primitive, parameters: Mapping[str, Any] | None = None, alphabet: Sequence[str] | None = None
) -> int:
    """Raise a PluginError with the smallest failing element, or return how many elements were tried.

    Parameters default to the primitive's example, and the alphabet to several of different kinds.
    """
    call = example_call(primitive, parameters)
    tried, refusal = 0, None
    for caller, batch in _trials([tuple(alphabet)] if alphabet else ALPHABETS):
        try:
            for row in range(len(batch)):
                _check_element(caller, call, batch, row)
        except ParameterError as error:
            refusal = error
        else:
            tried += len(batch)
    if not tried:
        raise PluginError(f"{primitive.name} refused every length and alphabet: {refusal}")
    return tried


def check_plugins(names: Iterable[str] = (), plugins: Plugins = ()) -> dict[str, str | None]:
    """The fault, or None, of each named primitive and template, or else of all and of each failed import."""
    registry, names = load_plugins(plugins), list(names)
    if unknown := [name for name in names if name not in registry.primitives and name not in registry.templates]:
        raise PluginError(registry.unknown("primitive", unknown[0]))
    faults: dict[str, str | None] = {} if names else {label: f"{label} does not import" for label in registry.broken}
    faults |= _primitive_faults(
        registry, [name for name in names or registry.primitives if name in registry.primitives]
    )
    for name in names or registry.templates:
        if name in registry.templates:
            faults[name] = faults.get(name) or _template_fault(registry, name)
    return faults


def _primitive_faults(registry: Registry, names: list[str]) -> dict[str, str | None]:
    faults: dict[str, str] = {}
    for name in names:
        try:
            check_primitive(registry.primitives[name])
        except PluginError as error:
            faults[name] = str(error)
    if sound := [name for name in names if name not in faults]:
        pairs = zip(_answers(registry, sound), in_second_process(_answers, registry, sound), strict=True)
        for (name, element, here), (_, _, there) in pairs:
            if here != there:
                faults.setdefault(name, difference(name, f"the element {quote(element)}", here, there))
    named = {name: f"{registry.origins[registry.primitives[name]].plugin}: {fault}" for name, fault in faults.items()}
    return {name: named.get(name) for name in names}


def _template_fault(registry: Registry, name: str) -> str | None:
    """Opening a dataset tries its template on some records of each depth and length."""
    chains = {"depth": [1, 2, 3, 5], "balance": "depth"}
    document = {"template": name, "chains": chains, "elements": {"length": [1, 4]}, "size": 128}
    try:
        datasets_of([restore(document, "check", registry)])
    except AlchemyError as error:
        return str(error).removeprefix("check: ")
    return None


def example_call(primitive: Primitive, parameters: Mapping[str, Any] | None = None) -> Call:
    given = dict(primitive.example if parameters is None else parameters)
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


def _answers(registry: Registry, names: list[str]) -> list[tuple[str, str, str | None]]:
    """Each primitive's name, with each element and its answer, or None where it refuses."""
    found = []
    for name in names:
        call = example_call(registry.primitives[name])
        for caller, batch in _trials(ALPHABETS):
            answers: list[str | None] = [None] * len(batch)
            with suppress(ParameterError):
                answers = [caller.spell(answer) for answer in caller.apply(call, batch)]
            found += [(name, caller.spell(element), answer) for element, answer in zip(batch, answers, strict=True)]
    return found


def _check_element(caller: Caller, call: Call, batch: Rows, row: int) -> None:
    element = batch[row]
    fault = _fault(caller, call, element, batch)
    if fault is None:
        return
    while smaller := next(
        ((trial, found) for trial in _smaller(element) if (found := _fault(caller, call, trial, batch))), None
    ):
        element, fault = smaller
    raise PluginError(f"{call.primitive.name} {fault}")


def _smaller(element: Rows) -> Iterator[Rows]:
    for position, atom in enumerate(element.tolist()):
        for lower in range(atom):
            yield np.concatenate([element[:position], [lower], element[position + 1 :]])


def _fault(caller: Caller, call: Call, element: Rows, others: Rows) -> str | None:
    alone, shown = element[None], quote(caller.spell(element))
    watched = replace(call, primitive=replace(call.primitive, function=_watching(call.primitive)))
    attempt = alone
    try:
        first, second = caller.apply(call, alone), caller.apply(call, alone)
        attempt = np.vstack([others[:5], alone, others[5:8]])
        among = caller.apply(call, attempt)[5:6]
        if rows.equal(first, second)[0] and not rows.equal(first, among)[0]:  # or two random answers met by chance
            repeats = (caller.apply(call, alone) for _ in range(_REPEATS))
            second = next((answer for answer in repeats if not rows.equal(first, answer)[0]), second)
    except ParameterError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, ValueError) and "read-only" in str(error):
            return f"changes its input, and so {caller.explain(call, Inputs(attempt), error)}"
        return (
            f"{caller.explain(call, Inputs(attempt), error)}\n  The alphabet was {listing(caller.alphabet, 10)}. "
            "To refuse an alphabet or a length, raise ParameterError"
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
