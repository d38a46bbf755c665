"""The engine proper: the only code that knows what a chain computes and how its trace is spelled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from alchemy_core.api.templates import FILLER, MARKERS
from alchemy_core.arrays import rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import PAD, Numbers, Picked, Rows
from alchemy_core.arrays.vocabulary import Field, Vocabulary
from alchemy_core.engine.calling import Caller
from alchemy_core.engine.layout import Layout, Slot, compile_layout
from alchemy_core.errors import ParameterError, PluginError
from alchemy_core.spec.model import Call, Chain, Spec, Split


@dataclass(frozen=True)
class Trace:
    """Records of one depth: their chains, and their elements before the first step and after each."""

    chains: Rows
    states: list[Rows]

    def __len__(self) -> int:
        return len(self.chains)

    @property
    def depth(self) -> int:
        return len(self.states) - 1

    def pick(self, picked: Picked) -> "Trace":
        return Trace(rows.pick(self.chains, picked), [rows.pick(state, picked) for state in self.states])


class Engine:
    """The rules of one split at work. Its vocabulary numbers the atoms, then transformations, then markers."""

    def __init__(self, spec: Spec, split: Split) -> None:
        self.spec, self.split, self.rules = spec, split, split.rules
        self.atoms = len(self.rules.alphabet)
        self.names = tuple(self.rules.transformations)
        self.vocabulary = Vocabulary([*self.rules.alphabet, *(f"[{name}]" for name in self.names), *MARKERS])
        self._caller = Caller(self.rules.alphabet)
        self._layouts: dict[int, Layout] = {}

    def encode_chains(self, chains: Iterable[Chain]) -> Rows:
        chains = list(chains)
        numbers = self.vocabulary.lookup(f"[{name}]" for chain in chains for name in chain)
        return rows.from_flat(numbers, np.array([len(chain) for chain in chains], np.int64))

    def decode_chain(self, chain: Numbers) -> Chain:
        return tuple(token[1:-1] for token in self.vocabulary.words(chain))

    def distinct_chains(self, chains: Rows) -> tuple[list[Chain], Numbers]:
        """The different chains among these, and for each record which of them it has."""
        if rows.is_constant(chains):
            return [self.decode_chain(chains[0])], np.zeros(len(chains), np.int64)
        _, first, which = np.unique(self.keys(chains), return_index=True, return_inverse=True)
        return [self.decode_chain(chain) for chain in chains[first]], which

    def keys(self, tokens: Rows) -> Hashes:
        return self.vocabulary.keys((tokens,), len(tokens))

    def adopt(self, elements: Rows, owner: "Engine") -> Rows:
        """Another engine's elements in this one's numbers. One with an atom unknown here becomes empty."""
        if owner.rules.alphabet == self.rules.alphabet:
            return elements
        adopted: Rows = np.append(self.vocabulary.lookup(owner.rules.alphabet), PAD).take(elements)
        adopted[((adopted < PAD) | (adopted >= self.atoms)).any(axis=1)] = PAD
        return adopted

    def traces(self, elements: Rows, chains: Rows, *, lenient: bool = False) -> Iterator[tuple[Picked, Trace]]:
        """Apply each record's chain to its element, and group the records by depth."""
        for picked, steps in rows.by_length(chains):
            states = [rows.pick(elements, picked)]
            for step in steps.T:
                states.append(self.step(step, states[-1], lenient=lenient))
            yield picked, Trace(steps, states)

    def answers(self, elements: Rows, chains: Rows, *, lenient: bool = False) -> Rows:
        traces = self.traces(elements, chains, lenient=lenient)
        return rows.gather(len(elements), [(picked, trace.states[-1]) for picked, trace in traces])

    def step(self, transformations: Numbers, elements: Rows, *, lenient: bool = False) -> Rows:
        """Apply one transformation to each element. If `lenient`, an element that is refused becomes empty."""
        parts = []
        for number, picked in rows.groups(transformations[:1] if transformations.strides == (0,) else transformations):
            name = self.names[number - self.atoms]
            state = rows.pick(elements, picked)
            for call in self.rules.transformations[name]:
                results = [(same, self._call(name, call, batch, lenient)) for same, batch in rows.by_length(state)]
                state = rows.gather(len(state), results)
            parts.append((picked, state))
        return rows.gather(len(elements), parts)

    def _call(self, name: str, call: Call, batch: Rows, lenient: bool) -> Rows:
        if not batch.size:
            return batch
        try:
            return self._caller(call, batch)
        except (Exception, SystemExit) as error:
            if lenient and (len(batch) == 1 or isinstance(error, ParameterError)):
                return batch[:, :0]
            if lenient:
                halves = np.array_split(np.arange(len(batch)), 2)
                return rows.gather(len(batch), [(half, self._call(name, call, batch[half], True)) for half in halves])
            if isinstance(error, ParameterError):
                message = f"transformations.{name}: {error} (primitive {call.primitive.name})"
                raise self.spec.error(self.split, ("transformations", name), message) from None
            plugin = self.spec.registry.origins[call.primitive].plugin
            explanation = self._caller.explain(call, batch, error)
            raise PluginError(f"[{name}]: the primitive {call.primitive.name} of {plugin} {explanation}") from None

    def layout(self, depth: int) -> Layout:
        if depth not in self._layouts:
            template = self.rules.template
            try:
                self._layouts[depth] = compile_layout(template, depth)
            except ValueError as error:
                origin = self.spec.registry.origins.get(template)
                message = f"the template {template.name}{f' of {origin.plugin}' if origin else ''} {error}"
                raise self.spec.error(self.split, ("template",), message) from None
        return self._layouts[depth]

    def shown(self, depth: int) -> list[int]:
        """The steps whose elements the output shows."""
        slots = (piece for piece in self.layout(depth)["output"] if isinstance(piece, Slot))
        return sorted({slot.start for slot in slots if slot.kind == "element" and slot.start})

    def fields(self, trace: Trace) -> dict[str, Field]:
        """The seven fields of these records."""
        shared = self.vocabulary.words(trace.chains[0]) if rows.is_constant(trace.chains) else None
        filled: dict[str | Slot, str | Rows] = {}

        def fill(piece: str | Slot) -> str | Rows:
            if isinstance(piece, str):
                return piece
            if piece.kind == "element":
                return trace.states[piece.start]
            if piece.kind == "filler":
                return np.where(trace.states[piece.start] == PAD, PAD, self.vocabulary.numbers[FILLER])
            steps = slice(piece.start, piece.stop)
            return trace.chains[:, steps] if shared is None else " ".join(shared[steps])

        return {
            name: tuple(filled[piece] if piece in filled else filled.setdefault(piece, fill(piece)) for piece in pieces)
            for name, pieces in self.layout(trace.depth).items()
        }
