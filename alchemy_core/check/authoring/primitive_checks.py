"""Trying primitives on generated elements, to see that they keep the rules that records depend on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from alchemy_core.check.authoring.trial_inputs import example_call, trial_batches
from alchemy_core.errors import ParameterError, PluginError
from alchemy_core.plugin import NotAtoms, Primitive, Registry, describe_difference, in_second_process
from alchemy_core.records import Caller
from alchemy_core.spec import Call
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.wording import listing, quote

_NEIGHBOURS = 8
"""How many other elements share a batch with the one that is tried."""
_NEIGHBOURS_BEFORE = 5
_REPEATS = 20
_ALPHABET_HINT = 'To have it tried on other atoms, name them as in @primitive(alphabets="A C G T")'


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
    for caller, batch in trial_batches(call, alphabet):
        checker = _ElementChecker(caller, call)
        accepted: list[int] = []
        for row, element in enumerate(batch):
            try:
                checker.check(element, neighbours=batch[accepted[-_NEIGHBOURS:]])
                accepted.append(row)
            except ParameterError as error:
                refusal = error
        tried += len(accepted)

    if not tried:
        raise PluginError(f"{primitive.name} refused every length and alphabet: {refusal}. {_ALPHABET_HINT}")
    return tried


def primitive_faults(registry: Registry, names: Sequence[str], alphabet: str | None) -> dict[str, str]:
    """The fault of each primitive that fails `check_primitive`, or gives other answers in a second process."""
    faults = {}
    for name in names:
        try:
            check_primitive(registry.primitives[name], alphabet=alphabet)
        except PluginError as error:
            faults[name] = str(error)

    passed = [name for name in names if name not in faults]
    if passed:
        faults |= _differences_between_processes(registry, passed, alphabet)

    origins = {name: registry.origins[registry.primitives[name]] for name in faults}
    return {name: f"{origins[name].plugin}: {fault}" for name, fault in faults.items()}


class _Answer(NamedTuple):
    primitive: str
    element: str
    result: str | None
    """None where the primitive refuses."""


def _differences_between_processes(registry: Registry, names: list[str], alphabet: str | None) -> dict[str, str]:
    answers_here = _all_answers(registry, names, alphabet)
    answers_there = in_second_process(_all_answers, registry, names, alphabet)
    faults = {}
    for here, there in zip(answers_here, answers_there, strict=True):
        if here.result != there.result and here.primitive not in faults:
            given = f"the element {quote(here.element)}"
            faults[here.primitive] = describe_difference(here.primitive, given, here.result, there.result)
    return faults


def _all_answers(registry: Registry, names: list[str], alphabet: str | None) -> list[_Answer]:
    answers = []
    for name in names:
        call = example_call(registry.primitives[name])
        for caller, batch in trial_batches(call, alphabet):
            for element, result in zip(batch, _results(caller, call, batch), strict=True):
                answers.append(_Answer(name, caller.spell(element), result))
    return answers


def _results(caller: Caller, call: Call, batch: Rows) -> Sequence[str | None]:
    try:
        return [caller.spell(result) for result in caller.apply(call, batch)]
    except ParameterError:
        return [None] * len(batch)


class _Fault(Exception):
    """A rule that a primitive broke. The message continues a sentence that begins with its name."""


class _ChangedInput(Exception):
    """Raised in place of the result of a primitive that wrote to its input."""


class _ElementChecker:
    """Tries one call on single elements of one alphabet. A ParameterError, by which it refuses one, passes through."""

    def __init__(self, caller: Caller, call: Call) -> None:
        self._caller = caller
        self._call = call
        self._guarded_call = replace(call, primitive=_guarding_input(call.primitive))

    def check(self, element: Rows, neighbours: Rows) -> None:
        """If the element shows a fault, raise a PluginError with that of the smallest element that has one."""
        try:
            self._try(element, neighbours)
        except _Fault as fault:
            smallest = self._shrink(element, neighbours, fault)
            raise PluginError(f"{self._call.primitive.name} {smallest}") from None

    def _shrink(self, element: Rows, neighbours: Rows, fault: _Fault) -> _Fault:
        """Lower the atoms of a failing element for as long as it still fails, and return the last fault."""
        candidates = _with_one_atom_lower(element)
        candidate = next(candidates, None)
        while candidate is not None:
            try:
                self._try(candidate, neighbours)
            except ParameterError:
                pass
            except _Fault as smaller_fault:
                fault = smaller_fault
                candidates = _with_one_atom_lower(candidate)
            candidate = next(candidates, None)
        return fault

    def _try(self, element: Rows, neighbours: Rows) -> None:
        """It must give one result: twice alone, and among its neighbours. It must leave its input as it is."""
        alone = element[None]
        first = self._result(alone)
        self._require_same_again(element, first)

        place = min(_NEIGHBOURS_BEFORE, len(neighbours))
        among_others = self._result(np.vstack([neighbours[:place], alone, neighbours[place:]]), place)
        if among_others != first:
            for _ in range(_REPEATS):  # two random results may have met by chance
                self._require_same_again(element, first)
            raise _Fault(
                f"depends on its batch: the element {self._quote(element)} gave {quote(first)} alone, "
                f"and {quote(among_others)} among others"
            )

        try:
            self._caller.apply(self._guarded_call, alone.copy())
        except _ChangedInput:
            raise _Fault(f"changes its input: the element {self._quote(element)}; work on a copy") from None

    def _require_same_again(self, element: Rows, first: str) -> None:
        again = self._result(element[None])
        if again != first:
            raise _Fault(
                f"is not deterministic: the element {self._quote(element)} gave {quote(first)}, and then {quote(again)}"
            )

    def _result(self, batch: Rows, row: int = 0) -> str:
        """The text of the result for one row of a batch."""
        try:
            results = self._caller.apply(self._call, batch)
        except ParameterError:
            raise
        except (Exception, SystemExit) as error:
            raise _Fault(self._describe_error(error, batch)) from None
        return self._caller.spell(results[row])

    def _describe_error(self, error: BaseException, batch: Rows) -> str:
        explanation = self._caller.explain_apply(self._call, batch, error)
        if isinstance(error, NotAtoms):
            return explanation
        if isinstance(error, ValueError) and "read-only" in str(error):
            return f"changes its input, and so {explanation}"
        return (
            f"{explanation}\n  The alphabet was {listing(self._caller.alphabet, 10)}. "
            f"To refuse an alphabet or an element, raise ParameterError.\n  {_ALPHABET_HINT}"
        )

    def _quote(self, element: Rows) -> str:
        return quote(self._caller.spell(element))


def _with_one_atom_lower(element: Rows) -> Iterator[Rows]:
    """All elements that differ from this in one atom, which is earlier in the alphabet."""
    for position, atom in enumerate(element.tolist()):
        for lower in range(atom):
            smaller = element.copy()
            smaller[position] = lower
            yield smaller


def _guarding_input(primitive: Primitive) -> Primitive:
    """The same primitive, which raises `_ChangedInput` if it writes to its input."""

    def guarded(given: Any, *arguments: Any, **parameters: Any) -> Any:
        before = given.copy()
        result = primitive.function(given, *arguments, **parameters)
        if not np.array_equal(before, given):
            raise _ChangedInput
        return result

    return replace(primitive, function=guarded)
