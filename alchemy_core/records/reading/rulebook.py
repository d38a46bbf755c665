"""The rulebook: all rules by which some records are read, and the chains that their prompts ask about."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.reading.answer_forms import AnswerForm
from alchemy_core.records.reading.chain_prompts import solve_prompts
from alchemy_core.records.reading.named_rules import compute_alike
from alchemy_core.records.reading.task_book import TaskBook
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import Edits, Spec, Split, pattern_template
from alchemy_core.utils.arrays import columns, rows, tokens
from alchemy_core.utils.arrays.rows import Mask, Numbers

_MOST_LINES_OF_RULES = 64


class WrittenPrompts(NamedTuple):
    """Rows of one depth whose prompts a codec writes, with the truth behind them."""

    codec: Codec
    places: Numbers
    trace: Trace
    thinks: Mask
    """Which of the prompts ask for a trace."""


class Tagger(Protocol):
    """Gives the tags that some files have for their records. It is false if they have none."""

    def get(self, prompt: str) -> dict[str, Any]: ...


@dataclass
class Rulebook:
    """The rules of some records: their tasks, and a codec for each way in which their chains are written."""

    codecs: Sequence[Codec] = ()
    """There are several where a mix has several templates. Those without edits come first."""
    tasks: TaskBook = field(default_factory=TaskBook)
    taggers: Sequence[Tagger] = ()
    has_noise: bool = False
    is_named: bool = False
    """The user has named these rules, so a label that contradicts them is an error."""
    is_assumed: bool = False
    """They are the published rules, for want of any others."""
    transformations: frozenset[str] | None = None
    """The transformations that the spec's chains use, where that is known."""

    def __post_init__(self) -> None:
        distinct: list[Codec] = []
        for codec in sorted(self.codecs, key=lambda codec: codec.rules.edits is not None):
            if all(codec.rules != known.rules for known in distinct):
                distinct.append(codec)
        self.codecs = distinct

    @classmethod
    def from_specs(cls, *specs: Spec, or_no_trace: bool = False) -> "Rulebook":
        """The rules of all splits and their components. With `or_no_trace`, each also comes with bare answers."""
        codecs: list[Codec] = []
        has_noise = False
        for spec in specs:
            for split in spec.splits.values():
                codecs += _further_codecs(spec, split, codecs, or_no_trace)
                has_noise |= bool(split.noise)
        return cls(codecs, TaskBook(TaskEngine.all_in(*specs)), has_noise=has_noise)

    @property
    def forms(self) -> list[AnswerForm]:
        """The different ways in which its chains give answers."""
        return list(dict.fromkeys(map(AnswerForm.of_codec, self.codecs)))

    @property
    def edits(self) -> list[Edits]:
        """The edit of each codec and task that has one."""
        all_rules = [codec.rules for codec in self.codecs]
        all_rules += [engine.settings.rules for engine in self.tasks.engines]
        return [rules.edits for rules in all_rules if rules.edits]

    @property
    def always_edits(self) -> bool:
        """Whether chance may have changed the label of any record, so that no model can match the labels."""
        random_edits = [edits for edits in self.edits if edits.p > 0]
        return bool(random_edits) and len(random_edits) == len(self.codecs) + len(self.tasks.engines)

    def column_tags(self, prompts: pa.Array) -> list[dict[str, Any]]:
        """For each prompt, the further columns of its record. The list is empty where no file has any."""
        taggers = [tagger for tagger in self.taggers if tagger]
        if not taggers:
            return []
        return [_first_tags(taggers, prompt) for prompt in prompts.to_pylist()]

    def read_prompts(self, prompts: pa.Array) -> tuple[list[WrittenPrompts], Mask]:
        """The chains that these prompts ask about, and which prompts have examples that fit several functions.

        A record's input is its whole prompt, or else the last lines, after rules or examples.
        """
        written: list[WrittenPrompts] = []
        is_undetermined = np.zeros(len(prompts), bool)
        for codecs in _group_by_computation(self.codecs):
            is_unread = ~columns.is_empty(prompts)
            for places, inputs in _possible_inputs(codecs[0], prompts, is_unread):
                solved = solve_prompts(codecs[0], inputs)
                for picked in solved.undetermined:
                    is_undetermined[places[picked]] = True

                for picked, trace in solved.traces:
                    for group in _written_by(codecs, places[picked], trace, columns.take(inputs, picked)):
                        written.append(group)
                        is_unread[group.places] = False
        return written, is_undetermined


def _further_codecs(spec: Spec, split: Split, known: Sequence[Codec], or_no_trace: bool) -> list[Codec]:
    """The codecs for those rules of a split that no known codec has."""
    wanted = list(split.chain_rules)
    if or_no_trace:
        wanted.append(replace(split.rules, template=pattern_template(""), edits=None))

    known_rules = [codec.rules for codec in known]
    new_rules = [rules for rules in wanted if rules not in known_rules]
    if not new_rules:
        return []
    engine = Engine(spec, split)
    return [Codec(engine, rules) for rules in new_rules]


def _first_tags(taggers: Sequence[Tagger], prompt: str) -> dict[str, Any]:
    for tagger in taggers:
        tags = tagger.get(prompt)
        if tags:
            return tags
    return {}


def _group_by_computation(codecs: Iterable[Codec]) -> list[list[Codec]]:
    """Codecs that differ only in their templates and edits. There is one group, unless files were mixed."""
    groups: list[list[Codec]] = []
    for codec in codecs:
        for group in groups:
            if compute_alike(group[0].rules, codec.rules):
                group.append(codec)
                break
        else:
            groups.append([codec])
    return groups


def _possible_inputs(codec: Codec, prompts: pa.Array, is_unread: Mask) -> Iterator[tuple[Numbers, pa.Array]]:
    """Texts that may be records' inputs, with their places: the whole prompts, and then more and more last lines.

    The caller clears `is_unread` as it reads them, and those prompts are not offered again.
    """
    if is_unread.any():
        yield np.flatnonzero(is_unread), columns.take(prompts, is_unread)
    if not is_unread.any():
        return

    # The rules in an input have a line for each transformation that it uses.
    pattern = codec.spelling.input
    fewest_lines = 1 + pattern.strip().count("\n")
    lines_of_rules = len(codec.rules.transformations) * pattern.count("{rules}")
    most_lines = fewest_lines + min(lines_of_rules, _MOST_LINES_OF_RULES)

    line_breaks = columns.numbers(pc.count_substring(prompts, "\n"))
    for count in range(fewest_lines, most_lines + 1):
        places = np.flatnonzero(is_unread & (line_breaks >= count))
        if len(places):
            texts = columns.take(prompts, places).to_pylist()
            yield places, columns.strings(_last_lines(text, count) for text in texts)


def _last_lines(text: str, count: int) -> str:
    return "\n".join(text.strip().rsplit("\n", count)[-count:])


def _written_by(codecs: Sequence[Codec], places: Numbers, trace: Trace, inputs: pa.Array) -> Iterator[WrittenPrompts]:
    """For each codec, the inputs that it writes for these problems. A prompt asks for a trace just if it has one."""

    def is_written(*, thinks: bool) -> Mask:
        prompts = codecs[0].prompt(trace.problems, thinks=thinks)
        return tokens.same_tokens(columns.to_column(len(trace), [(rows.ALL, prompts)]), inputs)

    asks_for_trace = is_written(thinks=True)
    if asks_for_trace.all() and codecs[0].spelling.is_published:  # another notation may spell both alike
        asks_for_none = ~asks_for_trace
    else:
        asks_for_none = is_written(thinks=False)

    for codec in codecs:
        layout = codec.layout(trace.depth)
        may_lack_reasoning = not layout.parts or "working" in layout.kinds or codec.effects(trace).leaves_gaps
        thinks = asks_for_trace & codec.may_show_reasoning(trace.depth)
        picked = np.flatnonzero(thinks | (asks_for_none & may_lack_reasoning))

        if len(picked) == len(places):
            yield WrittenPrompts(codec, places, trace, thinks)
        elif len(picked):
            yield WrittenPrompts(codec, places[picked], trace.pick(picked), thinks[picked])
