"""The engine, which is the only code that knows what a chain computes."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Literal

import numpy as np

from alchemy_core.errors import AlchemyError, ParameterError, PluginError, SpecError
from alchemy_core.records.chains.batches import DrawnValues, Inputs, Outcome, gather_outcomes, join_working
from alchemy_core.records.chains.caller import Caller
from alchemy_core.records.chains.problems import Problems, Trace, Working, pick_working
from alchemy_core.spec import Call, Chain, Keys, Spec, Split
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Picked, Rows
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
    """Applies the transformations of one split to batches of elements.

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
        self._options = {}
        for name, arguments in self.rules.arguments.items():
            for argument in arguments:
                self._options[name, argument.name] = list(argument.choices.values()) if argument.choices else None

    def error(self, keys: Keys, message: str) -> SpecError:
        """An error at the line that gives this split these keys."""
        return error_at(self.spec, self.split, keys, message)

    def encode_chains(self, chains: Iterable[Chain]) -> Rows:
        """Chains of names as rows of numbers."""
        names: list[str] = []
        depths = []
        for chain in chains:
            names += chain
            depths.append(len(chain))
        return rows.from_flat(self.names.lookup(names), np.array(depths, np.int64))

    def distinct_chains(self, chains: Rows) -> tuple[list[Chain], Numbers]:
        """The different chains among these, and for each record which of them it has."""
        if rows.is_constant(chains):
            return [self.names.words(chains[0])], np.zeros(len(chains), np.int64)

        _, first, which = np.unique(self.names.keys(chains), return_index=True, return_inverse=True)
        return [self.names.words(chain) for chain in chains[first]], which

    def keys(self, problems: Problems) -> Hashes:
        """A hash of each whole problem, as far as its prompt shows it."""
        keys = keyed.hashed(self.atoms.keys(problems.elements), self.names.keys(problems.chains))
        if problems.arguments is not None:
            keys = keyed.hashed(keys, rows.keys(problems.arguments))

        for name in self.rules.definitions:
            if name in problems.examples:
                shown = [problems.examples[name], self.answer_examples(name, problems)]
            else:
                shown = [problems.functions[name]]
            for part in shown:
                keys = keyed.hashed(keys, rows.keys(part) * self.uses(name, problems))
        return keys

    def uses(self, name: str, problems: Problems) -> Mask:
        """Which chains hold this transformation."""
        is_used: Mask = (problems.chains == self.names.numbers[name]).any(axis=1)
        return is_used

    def adopt(self, elements: Rows, owner: "Engine") -> Rows:
        """Another engine's elements in this one's numbers. One with an atom unknown here becomes empty."""
        if owner.rules.alphabet == self.rules.alphabet:
            return elements

        translation = np.append(self.atoms.lookup(owner.rules.alphabet), PAD)  # padding takes the last entry
        adopted: Rows = translation.take(elements)
        has_unknown_atom = (adopted < PAD).any(axis=1)
        adopted[has_unknown_atom] = PAD
        return adopted

    def traces(self, problems: Problems, *, lenient: bool = False) -> Iterator[tuple[Picked, Trace]]:
        """Solve the problems. Gives a trace for each depth, with the places of its records."""
        # With the deepest chains first, each step is one pass over the records that are still going.
        depths = rows.lengths(problems.chains)
        places_by_depth = dict(reversed(list(rows.groups(depths))))
        if len(places_by_depth) > 1:
            problems = problems.pick(np.concatenate(list(places_by_depth.values())))

        spans = {}
        start = 0
        for depth, places in places_by_depth.items():
            spans[depth] = slice(start, start + len(depths[places]))
            start = spans[depth].stop

        states, working = self._run_steps(problems, spans, lenient)

        for depth, span in spans.items():
            states_of_group = [state[span] for state in states[: depth + 1]]
            working_of_group = pick_working(working[: depth + 1], span)
            yield places_by_depth[depth], Trace(problems.pick(span, depth), states_of_group, working_of_group)

    def answers(self, problems: Problems, *, lenient: bool = False) -> Rows:
        """The last element of each problem's trace."""
        traces = self.traces(problems, lenient=lenient)
        return rows.gather(len(problems), [(picked, trace.answer) for picked, trace in traces])

    def step(self, problems: Problems, number: int, elements: Rows, *, lenient: bool = False) -> Outcome:
        """Apply step `number`, counted from 1, of the first problems' chains to these elements."""
        count = len(elements)
        transformations = problems.chains[:count, number - 1]
        is_shared = transformations.strides == (0,)
        transformations = transformations[:1] if is_shared else transformations.copy()

        parts = []
        for transformation, picked in rows.groups(transformations):
            name = self.names.tokens[transformation]
            chosen = rows.pick(elements, picked)
            if name in self.rules.definitions:
                functions = rows.pick(problems.functions[name][:count], picked)
                outcome = self.apply_defined(name, functions, chosen, lenient=lenient)
            elif name in self.rules.arguments:
                assert problems.arguments is not None
                cells = rows.pick(problems.arguments[:count, number - 1], picked)
                outcome = self.apply(name, Inputs(chosen, self._drawn_values(name, cells)), lenient=lenient)
            else:
                outcome = self.apply(name, Inputs(chosen), lenient=lenient)
            parts.append((picked, outcome))
        return gather_outcomes(count, parts)

    def try_transformation(self, name: str, elements: Rows) -> Rows:
        """Apply a transformation for which nothing is drawn. An element that it refuses becomes empty."""
        return self.apply(name, Inputs(elements), lenient=True).elements

    def apply(self, name: str, inputs: Inputs, *, lenient: bool = False) -> Outcome:
        """Apply one transformation, which may be a chain of several primitives, to all inputs."""
        working: Working = None
        for call in self.rules.transformations[name]:
            outcome = self._call_by_length(name, call, inputs, lenient)
            inputs = Inputs(outcome.elements)
            working = join_working(working, outcome.working)
        return Outcome(inputs.elements, working)

    def form_of(self, name: str) -> Literal["atoms", "positions", "seed"]:
        """What `Problems.functions` holds for a definition: a table of atoms, an order of positions, or a seed."""
        (call,) = self.rules.transformations[name]
        if call.primitive.shuffles:
            return call.primitive.shuffles
        return "seed" if self.rules.definitions[name].examples else "atoms"

    def apply_defined(self, name: str, functions: Rows, elements: Rows, *, lenient: bool = False) -> Outcome:
        """Apply a transformation with a definition, by which each element has a function of its own."""
        form = self.form_of(name)
        if form == "seed":
            seeds = DrawnValues(functions[:, 0], SEEDS)
            return self.apply(name, Inputs(elements, {"seed": seeds}), lenient=lenient)
        if form == "atoms":
            return Outcome(rows.look_up(functions, elements))

        fits = rows.lengths(functions) == rows.lengths(elements)
        if not (lenient or fits.all()):
            message = "orders the input's positions, but a step before it changed the length"
            raise self.error(("definitions", name), message)
        orders = np.where(fits[:, None], functions, PAD)
        return Outcome(rows.look_up(elements, orders))

    def answer_examples(self, name: str, problems: Problems) -> Rows:
        """What each record's function makes of its examples, as (records, example, length)."""
        count, examples, length = problems.examples[name].shape
        functions = problems.functions[name].repeat(examples, axis=0)
        inputs = problems.examples[name].reshape(-1, length)
        answers = self.apply_defined(name, functions, inputs).elements
        return answers.reshape(count, examples, -1)

    def _run_steps(
        self, problems: Problems, spans: dict[int, slice], lenient: bool
    ) -> tuple[list[Rows], list[Working]]:
        """The elements and the working of each step. `spans` has the records of each depth, deepest first."""
        states = [problems.elements]
        working: list[Working] = [None]

        takes_turns = problems.chains.shape[1] >= _MANY_STEPS and problems.elements.size <= _FEW_ATOMS
        with _TURN if takes_turns else nullcontext():
            for depth, span in reversed(spans.items()):
                for number in range(len(states), depth + 1):
                    still_going = states[-1][: span.stop]
                    outcome = self.step(problems, number, still_going, lenient=lenient)
                    states.append(outcome.elements)
                    working.append(outcome.working)
        return states, working

    def _drawn_values(self, name: str, cells: Rows) -> dict[str, DrawnValues]:
        """The arguments of a transformation by their names, from their cells: (records, argument, cell)."""
        drawn = {}
        for place, argument in enumerate(self.rules.arguments[name]):
            numbers = cells[:, place, 0] if argument.choices else cells[:, place]
            drawn[argument.name] = DrawnValues(numbers, self._options[name, argument.name])
        return drawn

    def _call_by_length(self, name: str, call: Call, inputs: Inputs, lenient: bool) -> Outcome:
        """Call a primitive once for each length, so that it never sees padding."""
        if rows.is_even(inputs.elements):
            return self._call(name, call, inputs, lenient)

        parts = []
        for length, picked in rows.groups(rows.lengths(inputs.elements)):
            parts.append((picked, self._call(name, call, inputs.pick(picked, length), lenient)))
        return gather_outcomes(len(inputs), parts)

    def _call(self, name: str, call: Call, inputs: Inputs, lenient: bool) -> Outcome:
        if not inputs.elements.size:
            return Outcome(inputs.elements)

        try:
            return self._caller(call, inputs)
        except (Exception, SystemExit) as error:
            if not lenient:
                raise self._failure(name, call, inputs, error) from None
            refuses_all = isinstance(error, ParameterError) and not inputs.drawn

        if len(inputs) == 1 or refuses_all:
            return Outcome(inputs.elements[:, :0])
        halves = [(picked, self._call(name, call, half, lenient)) for picked, half in inputs.halves()]
        return gather_outcomes(len(inputs), halves)

    def _failure(self, name: str, call: Call, inputs: Inputs, error: BaseException) -> AlchemyError:
        """The error to show for a primitive that failed: the spec's for a wrong parameter, and else the plugin's."""
        primitive = call.primitive
        if isinstance(error, ParameterError):
            key = "arguments" if name in self.rules.arguments else "transformations"
            return self.error((key, name), f"{error} (primitive {primitive.name})")

        explanation = self._caller.explain(call, inputs, error)
        if primitive.alphabets:
            explanation += f"\n  It is for the alphabet {' or '.join(map(quote, primitive.alphabets))}"
        if not (isinstance(error, PluginError) or self.split.origins):
            explanation += "\n  If it is for some inputs only, give those with elements.file or elements.source"

        plugin = self.spec.registry.origins[primitive].plugin
        return PluginError(f"{name}: the primitive {primitive.name} of {plugin} {explanation}")


def error_at(spec: Spec, split: Split, keys: Keys, message: str) -> SpecError:
    """An error at the line that gives a split these keys. Its message begins with them."""
    return spec.error(split, keys, f"{dotted(keys)}: {message}")


def dotted(keys: Keys) -> str:
    """Keys as `--set` spells them: `elements.length`."""
    return ".".join(map(str, keys))
