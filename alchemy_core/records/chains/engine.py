"""The engine proper: the only code that knows what a chain computes."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from alchemy_core.errors import ParameterError, PluginError, SpecError
from alchemy_core.records.chains.caller import LINE_BREAK, Caller, Drawn, Inputs, Outcome, gather_outcomes
from alchemy_core.records.chains.problems import Problems, Trace, Working, pick_working
from alchemy_core.spec import Call, Chain, Keys, Spec, Split
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Picked, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary
from alchemy_core.utils.wording import quote

SEEDS = range(1024)
"""The members of a family that does not say what it shuffles."""

# Many steps over few atoms are mostly Python. Threads that took them side by side would only pass the GIL back and
# forth, so they take turns, and the others write their records meanwhile.
_MANY_STEPS = 16
_FEW_ATOMS = 1 << 16
_TURN = threading.RLock()


class Engine:
    """The transformations of one split at work.

    Where a method is `lenient`, an element that a primitive refuses becomes empty, and stays so.
    """

    def __init__(self, spec: Spec, split: Split) -> None:
        self.spec = spec
        self.split = split
        self.rules = split.rules
        self.atoms = Vocabulary(self.rules.alphabet)
        self.names = Vocabulary(self.rules.transformations)
        self.draws = bool(self.rules.arguments or self.rules.definitions)
        """Whether a problem has more than its element and its chain."""
        self._caller = Caller(self.rules.alphabet)
        self._options = {
            (name, argument.name): list(argument.choices.values()) if argument.choices else None
            for name, arguments in self.rules.arguments.items()
            for argument in arguments
        }

    def error(self, keys: Keys, message: str) -> SpecError:
        """An error at the line that gives this split these keys."""
        return self.spec.error(self.split, keys, f"{'.'.join(map(str, keys))}: {message}")

    def encode_chains(self, chains: Iterable[Chain]) -> Rows:
        chains = list(chains)
        numbers = self.names.lookup(name for chain in chains for name in chain)
        return rows.from_flat(numbers, np.array([len(chain) for chain in chains], np.int64))

    def distinct_chains(self, chains: Rows) -> tuple[list[Chain], Numbers]:
        """The different chains among these, and for each record which of them it has."""
        if rows.is_constant(chains):
            return [self.names.words(chains[0])], np.zeros(len(chains), np.int64)
        _, first, which = np.unique(self.names.keys(chains), return_index=True, return_inverse=True)
        return [self.names.words(chain) for chain in chains[first]], which

    def keys(self, problems: Problems) -> Hashes:
        """A hash of each whole problem, under these rules."""
        keys = keyed.hashed(self.atoms.keys(problems.elements), self.names.keys(problems.chains))
        if problems.arguments is not None:
            keys = keyed.hashed(keys, rows.keys(problems.arguments))
        for name in self.rules.definitions:
            shown = problems.examples.get(name)
            parts = [problems.functions[name]] if shown is None else [shown, self.answer_examples(name, problems)]
            for part in parts:
                keys = keyed.hashed(keys, rows.keys(part) * self.uses(name, problems))
        return keys

    def uses(self, name: str, problems: Problems) -> rows.Mask:
        """Which chains hold this transformation."""
        used: rows.Mask = (problems.chains == self.names.numbers[name]).any(axis=1)
        return used

    def adopt(self, elements: Rows, owner: "Engine") -> Rows:
        """Another engine's elements in this one's numbers. One with an atom unknown here becomes empty."""
        if owner.rules.alphabet == self.rules.alphabet:
            return elements
        adopted: Rows = np.append(self.atoms.lookup(owner.rules.alphabet), PAD).take(elements)
        adopted[(adopted < PAD).any(axis=1)] = PAD
        return adopted

    def traces(self, problems: Problems, *, lenient: bool = False) -> Iterator[tuple[Picked, Trace]]:
        """Solve the problems, and group them by depth."""
        depths = rows.lengths(problems.chains)
        groups = list(rows.groups(depths))[::-1]
        if len(groups) > 1:
            problems = problems.pick(np.concatenate([places for _, places in groups]))
        ends = accumulate((len(depths[places]) for _, places in groups), initial=0)
        spans = [slice(start, stop) for start, stop in pairwise(ends)]
        # With the deepest chains first, each step is one pass over the records that are still going.
        states = [problems.elements]
        working: list[Working] = [None]
        takes_turns = problems.chains.shape[1] >= _MANY_STEPS and problems.elements.size <= _FEW_ATOMS
        with _TURN if takes_turns else nullcontext():
            for (depth, _), span in zip(groups[::-1], spans[::-1], strict=True):
                for number in range(len(states), depth + 1):
                    outcome = self.step(problems, number, states[-1][: span.stop], lenient=lenient)
                    states.append(outcome.elements)
                    working.append(outcome.working)
        for (depth, places), span in zip(groups, spans, strict=True):
            picked_states = [state[span] for state in states[: depth + 1]]
            yield places, Trace(problems.pick(span, depth), picked_states, pick_working(working[: depth + 1], span))

    def answers(self, problems: Problems, *, lenient: bool = False) -> Rows:
        traces = self.traces(problems, lenient=lenient)
        return rows.gather(len(problems), [(picked, trace.answer) for picked, trace in traces])

    def step(self, problems: Problems, number: int, elements: Rows, *, lenient: bool = False) -> Outcome:
        """Apply step `number`, counted from 1, of the first problems' chains to these elements."""
        transformations = problems.chains[: len(elements), number - 1]
        is_shared = transformations.strides == (0,)
        parts = []
        for which, picked in rows.groups(transformations[:1] if is_shared else transformations.copy()):
            name = self.names.tokens[which]
            chosen = rows.pick(elements, picked)
            if name in self.rules.definitions:
                functions = rows.pick(problems.functions[name][: len(elements)], picked)
                parts.append((picked, self.apply_defined(name, functions, chosen, lenient=lenient)))
                continue
            drawn = {}
            for place, argument in enumerate(self.rules.arguments.get(name, ())):
                assert problems.arguments is not None
                cells = rows.pick(problems.arguments[: len(elements), number - 1, place], picked)
                drawn[argument.name] = Drawn(
                    cells[:, 0] if argument.choices else cells, self._options[name, argument.name]
                )
            parts.append((picked, self.apply(name, Inputs(chosen, drawn), lenient=lenient)))
        return gather_outcomes(len(elements), parts)

    def apply(self, name: str, inputs: Inputs, *, lenient: bool = False) -> Outcome:
        """Apply one transformation to all inputs."""
        working: Working = None
        for call in self.rules.transformations[name]:
            if rows.is_even(inputs.elements):
                outcome = self._call(name, call, inputs, lenient)
            else:
                groups = rows.groups(rows.lengths(inputs.elements))
                parts = [(at, self._call(name, call, inputs.pick(at, length), lenient)) for length, at in groups]
                outcome = gather_outcomes(len(inputs), parts)
            inputs = Inputs(outcome.elements)
            working = _joined(working, outcome.working)
        return Outcome(inputs.elements, working)

    def form_of(self, name: str) -> Literal["atoms", "positions", "seed"]:
        """What `Problems.functions` holds for a definition: a table of atoms, an order of positions, or a seed."""
        (call,) = self.rules.transformations[name]
        return call.primitive.shuffles or ("seed" if self.rules.definitions[name].examples else "atoms")

    def apply_defined(self, name: str, functions: Rows, elements: Rows, *, lenient: bool = False) -> Outcome:
        """Apply to each element its own function."""
        if self.form_of(name) == "seed":
            return self.apply(name, Inputs(elements, {"seed": Drawn(functions[:, 0], SEEDS)}), lenient=lenient)
        if self.form_of(name) == "atoms":
            return Outcome(rows.look_up(functions, elements))
        fits = rows.lengths(functions) == rows.lengths(elements)
        if not (lenient or fits.all()):
            raise self.error(
                ("definitions", name), "orders the input's positions, but a step before it changed the length"
            )
        return Outcome(rows.look_up(elements, np.where(fits[:, None], functions, PAD)))

    def answer_examples(self, name: str, problems: Problems) -> Rows:
        """(records, example, length): what each record's function makes of its examples."""
        count, examples, length = problems.examples[name].shape
        functions = problems.functions[name].repeat(examples, axis=0)
        answers = self.apply_defined(name, functions, problems.examples[name].reshape(-1, length)).elements
        return answers.reshape(count, examples, -1)

    def _call(self, name: str, call: Call, inputs: Inputs, lenient: bool) -> Outcome:
        if not inputs.elements.size:
            return Outcome(inputs.elements)
        try:
            return self._caller(call, inputs)
        except (Exception, SystemExit) as error:
            refuses_all = isinstance(error, ParameterError) and not inputs.drawn
            if lenient and (len(inputs) == 1 or refuses_all):
                return Outcome(inputs.elements[:, :0])
            if lenient:
                halves = [(picked, self._call(name, call, half, lenient)) for picked, half in inputs.halves()]
                return gather_outcomes(len(inputs), halves)
            if isinstance(error, ParameterError):
                key = "arguments" if name in self.rules.arguments else "transformations"
                raise self.error((key, name), f"{error} (primitive {call.primitive.name})") from None
            plugin = self.spec.registry.origins[call.primitive].plugin
            explanation = self._caller.explain(call, inputs, error)
            if call.primitive.alphabets:
                explanation += f"\n  It is for the alphabet {' or '.join(map(quote, call.primitive.alphabets))}"
            if not (isinstance(error, PluginError) or self.split.origins):
                explanation += "\n  If it is for some inputs only, give those with elements.file or elements.source"
            raise PluginError(f"{name}: the primitive {call.primitive.name} of {plugin} {explanation}") from None


def _joined(first: Working, second: Working) -> Working:
    """The working of a named chain is that of its primitives in turn."""
    if first is None or second is None:
        return second if first is None else first
    return np.array([LINE_BREAK.join(filter(None, texts)) for texts in zip(first, second, strict=True)], object)
