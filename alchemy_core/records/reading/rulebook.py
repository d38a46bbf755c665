"""The rules by which some records are read, and the chains that their prompts ask about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.reading.answers import AnswerForm, answer_form
from alchemy_core.records.reading.named_rules import compute_alike
from alchemy_core.records.reading.prompts import solve_prompts
from alchemy_core.records.reading.task_book import TaskBook
from alchemy_core.records.tasks.task_engine import engines_of
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import Edits, Spec, pattern_template
from alchemy_core.utils.arrays import columns, rows, tokens
from alchemy_core.utils.arrays.rows import Mask, Numbers

_MOST_RULES = 64


class WrittenPrompts(NamedTuple):
    """Rows of one depth whose prompts a codec writes, with the truth behind them."""

    codec: Codec
    places: Numbers
    trace: Trace
    thinks: Mask
    """The prompt asks for a trace."""


class Tagger(Protocol):
    """The tags that some files give their records. It is false if they give none."""

    def get(self, prompt: str) -> dict[str, Any]: ...


@dataclass
class Rulebook:
    """A codec for each way in which the records are written, as by the templates of a mix, and the tasks."""

    codecs: Sequence[Codec] = ()
    tasks: TaskBook = field(default_factory=TaskBook)
    taggers: Sequence[Tagger] = ()
    has_noise: bool = False
    is_named: bool = False
    """The user has named these rules, so a label that contradicts them is an error."""
    is_assumed: bool = False
    """They are the published ones, for want of any others."""
    transformations: frozenset[str] | None = None
    """Those that the spec's chains use, where that is known."""

    def __post_init__(self) -> None:
        distinct: list[Codec] = []
        for codec in sorted(self.codecs, key=lambda codec: codec.rules.edits is not None):
            if all(codec.rules != known.rules for known in distinct):
                distinct.append(codec)
        self.codecs = distinct

    @classmethod
    def of(cls, *specs: Spec, or_no_trace: bool = False) -> "Rulebook":
        """The rules of all splits and their components. With `or_no_trace`, each also comes with bare answers."""
        codecs: list[Codec] = []
        splits = [(spec, split) for spec in specs for split in spec.splits.values()]
        for spec, split in splits:
            wanted = split.chain_rules
            if or_no_trace:
                wanted.append(replace(split.rules, template=pattern_template(""), edits=None))
            fresh = [rules for rules in wanted if all(rules != known.rules for known in codecs)]
            if fresh:
                engine = Engine(spec, split)
                codecs += [Codec(engine, rules) for rules in fresh]
        has_noise = any(split.noise for _, split in splits)
        return cls(codecs, TaskBook(engines_of(*specs)), has_noise=has_noise)

    @property
    def forms(self) -> list[AnswerForm]:
        """The different ways in which its chains give answers."""
        return list(dict.fromkeys(map(answer_form, self.codecs)))

    @property
    def edits(self) -> list[Edits]:
        all_rules = [codec.rules for codec in self.codecs] + [engine.settings.rules for engine in self.tasks.engines]
        return [rules.edits for rules in all_rules if rules.edits]

    @property
    def always_edits(self) -> bool:
        """Whether chance may have changed the label of any record, so that no model can match the labels."""
        random_edits = [edits for edits in self.edits if edits.p > 0]
        return 0 < len(random_edits) == len(self.codecs) + len(self.tasks.engines)

    def column_tags(self, prompts: pa.Array) -> list[dict[str, Any]]:
        """For each prompt, the further columns of its record. Nothing where no file has any."""
        taggers = list(filter(None, self.taggers))
        if not taggers:
            return []
        return [next(filter(None, (tagger.get(prompt) for tagger in taggers)), {}) for prompt in prompts.to_pylist()]

    def read_prompts(self, prompts: pa.Array) -> tuple[list[WrittenPrompts], Mask]:
        """The chains that these prompts ask about, and which prompts have examples that fit several functions.

        A record's input is its whole prompt, or else the last lines, after rules or examples.
        """
        written: list[WrittenPrompts] = []
        is_undetermined = np.zeros(len(prompts), bool)
        for codecs in _computing_alike(self.codecs):
            is_left = ~columns.is_empty(prompts)
            for places, inputs in _possible_inputs(codecs[0], prompts, is_left):
                solved = solve_prompts(codecs[0], inputs)
                for picked in solved.undetermined:
                    is_undetermined[places[picked]] = True
                for picked, trace in solved.traces:
                    for found in _written_by(codecs, places[picked], trace, columns.take(inputs, picked)):
                        written.append(found)
                        is_left[found.places] = False
        return written, is_undetermined


def _computing_alike(codecs: Iterable[Codec]) -> list[list[Codec]]:
    """One group, unless a file was mixed from files with different rules."""
    groups: list[list[Codec]] = []
    for codec in codecs:
        group = next((group for group in groups if compute_alike(group[0].rules, codec.rules)), None)
        if group is None:
            groups.append([codec])
        else:
            group.append(codec)
    return groups


def _possible_inputs(codec: Codec, prompts: pa.Array, is_left: Mask) -> Iterator[tuple[Numbers, pa.Array]]:
    """The whole prompts, and then the last lines of those that are still left."""
    if is_left.any():
        yield np.flatnonzero(is_left), columns.take(prompts, is_left)
    if not is_left.any():
        return
    breaks = columns.numbers(pc.count_substring(prompts, "\n"))
    fewest = 1 + codec.spelling.input.strip().count("\n")
    # The rules in an input have a line for each transformation that it uses.
    rules = len(codec.rules.transformations) * codec.spelling.input.count("{rules}")
    for count in range(fewest, fewest + min(rules, _MOST_RULES) + 1):
        places = np.flatnonzero(is_left & (breaks >= count))
        if len(places):
            texts = columns.take(prompts, places).to_pylist()
            yield places, columns.strings("\n".join(text.strip().rsplit("\n", count)[-count:]) for text in texts)


def _written_by(codecs: Sequence[Codec], places: Numbers, trace: Trace, inputs: pa.Array) -> Iterator[WrittenPrompts]:
    """A prompt asks for a trace just if its record has one."""

    def is_written(thinks: bool) -> Mask:
        prompts = columns.to_column(len(trace), [(rows.ALL, codecs[0].prompt(trace.problems, thinks=thinks))])
        return tokens.same_tokens(prompts, inputs)

    spelling = codecs[0].spelling
    with_trace = is_written(True)
    is_told_apart = with_trace.all() and spelling.is_published
    without_trace = ~with_trace if is_told_apart else is_written(False)
    for codec in codecs:
        layout = codec.layout(trace.depth)
        may_think = codec.rules.template.per_record or bool(layout.parts)
        may_not = not layout.parts or "working" in layout.kinds or codec.has_gaps(trace)
        thinks = with_trace & may_think
        picked = np.flatnonzero(thinks | (without_trace & may_not))
        if len(picked) == len(places):
            yield WrittenPrompts(codec, places, trace, thinks)
        elif len(picked):
            yield WrittenPrompts(codec, places[picked], trace.pick(picked), thinks[picked])
