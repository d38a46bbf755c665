"""All the rules that some records may follow, and finding which each record does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.narration import truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.errors import DataError
from alchemy_core.notations.codec import Codec, parse_pattern
from alchemy_core.notations.explain import reply_form, rules_in_prompts, rules_text
from alchemy_core.notations.prompts import solve_prompts
from alchemy_core.spec.model import Chain, Spec
from alchemy_core.spec.splits.narration import pattern_template
from alchemy_core.wording import quote


@dataclass(frozen=True)
class Recognised:
    """Rows of one depth whose prompts one codec writes, with the truth behind them."""

    codec: Codec
    places: Numbers
    trace: Trace

    @property
    def lengths(self) -> Numbers:
        """Of the input elements."""
        return rows.lengths(self.trace.problems.elements)

    @property
    def opening(self) -> str:
        """The notation's text before the answer."""
        return next(text for text, name in parse_pattern(self.codec.spelling.output) if name == "answer")

    def chains(self) -> tuple[list[Chain], Numbers]:
        """The different chains, and for each row which of them it has."""
        return self.codec.engine.distinct_chains(self.trace.problems.chains)

    def answers(self) -> pa.Array:
        """The true answers, in the published spelling."""
        return columns.to_column(len(self.trace), [(rows.ALL, (self.codec.published.element(self.trace.answer),))])

    def pick(self, picked: Numbers) -> "Recognised":
        return (
            self
            if len(picked) == len(self.places)
            else Recognised(self.codec, self.places[picked], self.trace.pick(picked))
        )


class Rulebook:
    """A codec for each set of rules. Those without edits are tried first, since a label can confirm them."""

    def __init__(self, codecs: Iterable[Codec]) -> None:
        self.codecs: list[Codec] = []
        for codec in sorted(codecs, key=lambda codec: codec.rules.edits is not None):
            if all(codec.rules != known.rules for known in self.codecs):
                self.codecs.append(codec)

    @classmethod
    def of(cls, *specs: Spec, or_no_trace: bool = False) -> "Rulebook":
        """The rules of all splits and their components. With `or_no_trace`, each also comes with bare answers."""
        codecs: list[Codec] = []
        all_splits = [(spec, split) for spec in specs for split in spec.splits.values()]
        for spec, split in all_splits:
            bare = [replace(split.rules, template=pattern_template(""), edits=None)] if or_no_trace else []
            fresh = [rules for rules in (*split.all_rules, *bare) if all(rules != known.rules for known in codecs)]
            if fresh:
                engine = Engine(spec, split)
                codecs += [Codec(engine, rules) for rules in fresh]
        return cls(codecs)

    def __add__(self, other: "Rulebook") -> "Rulebook":
        return Rulebook([*self.codecs, *other.codecs])

    @property
    def alphabets(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(codec.rules.alphabet for codec in self.codecs))

    def recognise(self, prompts: pa.Array, labels: pa.Array | None = None) -> list[Recognised]:
        """For each row, the first rules that write its prompt and its label. A noisy prompt fits none."""
        found = []
        left = np.arange(len(prompts))
        for codec in self.codecs:
            if not len(left):
                break
            is_left = np.ones(len(left), bool)
            for group in recognise(
                codec, columns.take(prompts, left), None if labels is None else columns.take(labels, left)
            ):
                found.append(replace(group, places=left[group.places]))
                is_left[group.places] = False
            left = left[is_left]
        return found

    def explain(self, records: pa.Table) -> list[str]:
        """For each record, its rules and the form of the reply in plain language; nothing if its prompt has them."""
        found = self.recognise(columns.whole(records["input"]), columns.whole(records["output"]))
        if not found and len(self.codecs) > 1:
            raise DataError(f"cannot explain {quote(records['input'][0].as_py())}; give the records' --spec")
        # A noisy prompt fits no rules, and is told of those that its neighbours follow.
        usual = found[0].codec if found else self.codecs[0]
        texts = [_explained(usual, rules_text(usual.speller, usual.rules.transformations, None))] * len(records)
        for group in found:
            piece = rules_in_prompts(group.codec.speller, group.trace.problems)
            explained = [_explained(group.codec, text) for text in piece.vocabulary.tokens]
            for place, number in zip(group.places.tolist(), piece.rows[:, 0].tolist(), strict=True):
                texts[place] = explained[number]
        return texts


def recognise(codec: Codec, prompts: pa.Array, labels: pa.Array | None) -> Iterator[Recognised]:
    """The rows that this codec writes. Under edits a label is not the truth, so there only the prompt counts."""
    for places, trace in solve_prompts(codec, prompts).traces:
        given = columns.take(prompts, places)
        if codec.rules.edits:
            fits = _asks(codec, trace, given, thinks=True) | _asks(codec, trace, given, thinks=False)
        else:
            written = codec.table(truthful(trace), ("input",) if labels is None else ("input", "output"))
            fits = same_tokens(written["input"], given)
            if labels is not None:
                fits &= same_tokens(written["output"], columns.take(labels, places))
        if fits.any():
            yield Recognised(codec, places, trace).pick(np.flatnonzero(fits))


def _asks(codec: Codec, trace: Trace, prompts: pa.Array, *, thinks: bool) -> Mask:
    return same_tokens(
        columns.to_column(len(trace), [(rows.ALL, codec.prompt(trace.problems, thinks=thinks))]), prompts
    )


def _explained(codec: Codec, rules: str) -> str:
    return "" if "{rules}" in codec.spelling.input else f"{rules}\n{reply_form(codec.speller, codec.layout(3))}"
