"""All the rules that some records may follow, and finding which each record does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.arrays import columns, rows, tokens
from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.problems import Trace
from alchemy_core.errors import DataError
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.explain import reply_form, rules_in_prompts, rules_text
from alchemy_core.notations.reading.answers import AnswerForm, answer_form
from alchemy_core.notations.reading.fitting import Fit, fit_of, has_noise, nearness, true_answers
from alchemy_core.notations.reading.prompts import solve_prompts
from alchemy_core.notations.reading.tasks import TaskBook
from alchemy_core.spec.model import Edits, Spec
from alchemy_core.spec.splits.narration import pattern_template
from alchemy_core.tasks.drawing import engines_of
from alchemy_core.wording import quote

DOUBTS = {
    "no_prompt": "there is no prompt",
    "unknown_prompt": "no known rules write the prompt; unless it is noisy, give their --spec",
    "other_label": "the label is not what the known rules make of the prompt; give the right --spec",
    "noise": "noise changed the prompt",
    "undetermined": "the prompt's examples fit several functions",
    "several_rules": "the spec's splits answer the prompt differently; pick one with --gold and --split",
}
"""Why the rules of a record may be unknown."""
_NO_PROMPT, _UNKNOWN_PROMPT, _OTHER_LABEL, _NOISE, _UNDETERMINED, _SEVERAL_RULES = range(len(DOUBTS))
_MOST_RULES = 64


@dataclass(frozen=True)
class Recognised:
    """Rows of one depth whose prompts one codec writes, with the truth behind them."""

    codec: Codec
    places: Numbers
    trace: Trace

    def pick(self, picked: Numbers | Mask) -> "Recognised":
        if len(kept := np.arange(len(self.places))[picked]) == len(self.places):
            return self
        return Recognised(self.codec, self.places[kept], self.trace.pick(kept))


class Recognition(NamedTuple):
    groups: list[Recognised]
    """A row is in one of them at most."""
    doubts: Numbers
    """For each row that is in none, a place in `DOUBTS`; for the others, -1."""


class _Claim(NamedTuple):
    """Rows whose prompts a codec writes, and how well their labels agree."""

    found: Recognised
    fits: Numbers


class Tagger(Protocol):
    """The tags that some files give their records. It is false if they give none."""

    def get(self, prompt: str) -> dict[str, Any]: ...


class Rulebook:
    """A codec for each set of rules. Those of one split share an engine, and differ in their template and edits."""

    def __init__(self, codecs: Iterable[Codec], tasks: TaskBook | None = None, taggers: Sequence[Tagger] = ()) -> None:
        self.tasks, self._taggers = tasks or TaskBook(), taggers
        self.codecs: list[Codec] = []
        for codec in sorted(codecs, key=lambda codec: codec.rules.edits is not None):
            if all(codec.rules != known.rules for known in self.codecs):
                self.codecs.append(codec)

    @classmethod
    def of(cls, *specs: Spec, or_no_trace: bool = False) -> "Rulebook":
        """The rules of all splits and their components.

        With `or_no_trace`, each also comes with bare answers, and any other task counts by its defaults.
        """
        codecs: list[Codec] = []
        all_splits = [(spec, split) for spec in specs for split in spec.splits.values()]
        for spec, split in all_splits:
            bare = [replace(split.rules, template=pattern_template(""), edits=None)] if or_no_trace else []
            fresh = [rules for rules in (*split.chain_rules, *bare) if all(rules != known.rules for known in codecs)]
            if fresh:
                engine = Engine(spec, split)
                codecs += [Codec(engine, rules) for rules in fresh]
        return cls(codecs, TaskBook(engines_of(*specs), specs[0].registry if or_no_trace and specs else None))

    def __add__(self, other: "Rulebook") -> "Rulebook":
        return Rulebook([*self.codecs, *other.codecs], self.tasks + other.tasks, [*self._taggers, *other._taggers])

    @property
    def forms(self) -> list[AnswerForm]:
        """The different ways in which these rules give answers."""
        of_tasks = (AnswerForm(tuple(sorted(engine.answer_words))) for engine in self.tasks.engines)
        return list(dict.fromkeys([*map(answer_form, self.codecs), *of_tasks]))

    def column_tags(self, prompts: pa.Array) -> list[dict[str, Any]]:
        """For each prompt, the further columns of its record. Nothing where no file has any."""
        if not (taggers := list(filter(None, self._taggers))):
            return []
        return [next(filter(None, (tagger.get(prompt) for tagger in taggers)), {}) for prompt in prompts.to_pylist()]

    @property
    def edits(self) -> list[Edits]:
        all_rules = [*(codec.rules for codec in self.codecs), *(engine.settings.rules for engine in self.tasks.engines)]
        return [rules.edits for rules in all_rules if rules.edits]

    def recognise(self, prompts: pa.Array, labels: pa.Array, outputs: pa.Array | None = None) -> Recognition:
        """For each row, the rules that write its prompt and agree best with its label, which may be empty.

        A prompt does not say which of a split's templates to follow, so a model's `outputs` choose among them.
        """
        search = _Search(prompts, labels)
        by_split: dict[Engine, list[Codec]] = defaultdict(list)
        for codec in self.codecs:
            by_split[codec.engine].append(codec)
        for codecs in by_split.values():
            search.try_split(codecs)
        groups = _choose(search.candidates(), labels if outputs is None else outputs)
        doubts = search.doubts
        if any(has_noise(engine.spec) for engine in by_split):
            doubts[np.isin(doubts, (_UNKNOWN_PROMPT, _OTHER_LABEL))] = _NOISE
        for found in groups:
            doubts[found.places] = -1
        return Recognition(groups, doubts)

    def explain(self, records: pa.Table) -> list[str]:
        """As `--explain` was first worded, for runs that go on from a journal of that time."""
        found = self.recognise(columns.whole(records["input"]), columns.whole(records["output"])).groups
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


class _Search:
    """Gathers the claims of each split in turn. A row whose label is exactly right is offered to no later one."""

    def __init__(self, prompts: pa.Array, labels: pa.Array) -> None:
        self._prompts, self._labels = prompts, labels
        self._claims: list[list[_Claim]] = []
        self._best = np.zeros(len(prompts), np.int64)
        self.doubts = np.where(~columns.is_empty(prompts), _UNKNOWN_PROMPT, _NO_PROMPT)

    def try_split(self, codecs: Sequence[Codec]) -> None:
        """A record's input is its whole prompt, or else the last lines, after rules or examples."""
        self._claims.append([])
        left = np.flatnonzero((self._best < Fit.EXACT) & (self.doubts != _NO_PROMPT))
        left = self._try_inputs(codecs, left, columns.take(self._prompts, left))
        for count in _line_counts(codecs[0]):
            left = left[columns.numbers(pc.count_substring(columns.take(self._prompts, left), "\n")) >= count]
            texts = columns.take(self._prompts, left).to_pylist()
            endings = ("\n".join(text.strip().rsplit("\n", count)[-count:]) for text in texts)
            left = self._try_inputs(codecs, left, columns.strings(endings))

    def _try_inputs(self, codecs: Sequence[Codec], places: Numbers, inputs: pa.Array) -> Numbers:
        """Returns the places of the inputs that none of these codecs writes."""
        if not len(places):
            return places
        solved, is_left = solve_prompts(codecs[0], inputs), np.ones(len(places), bool)
        for picked in solved.undetermined:
            self.doubts[places[picked]] = _UNDETERMINED
        for picked, trace in solved.traces:
            for codec in codecs:
                if (is_written := _writes(codec, trace, columns.take(inputs, picked))).any():
                    self._claim(Recognised(codec, places[picked], trace).pick(is_written))
                    is_left[picked[is_written]] = False
        return places[is_left]

    def _claim(self, found: Recognised) -> None:
        fits = fit_of(found.codec, found.trace, columns.take(self._labels, found.places))
        self._claims[-1].append(_Claim(found, fits))
        self._best[found.places] = np.maximum(self._best[found.places], fits)
        self.doubts[found.places] = np.maximum(self.doubts[found.places], _OTHER_LABEL)

    def candidates(self) -> list[Recognised]:
        """All claims of the splits that fit a row best, unless those splits give it different answers."""
        candidates = []
        for claims in self._claims:
            is_best = np.zeros(len(self._best), bool)
            for found, fits in claims:
                is_best[found.places] |= (fits == self._best[found.places]) & (fits > Fit.NONE)
            candidates += [found.pick(is_best[found.places]) for found, _ in claims if is_best[found.places].any()]
        if len({found.codec.engine for found in candidates}) < 2:
            return candidates
        answers = [tokens.keys(true_answers(found.codec, found.trace)) for found in candidates]
        any_answer = np.zeros(len(self._best), np.uint64)
        for found, keys in zip(candidates, answers, strict=True):
            any_answer[found.places] = keys
        for found, keys in zip(candidates, answers, strict=True):
            self.doubts[found.places[keys != any_answer[found.places]]] = _SEVERAL_RULES
        is_settled = self.doubts != _SEVERAL_RULES
        return [found.pick(is_settled[found.places]) for found in candidates if is_settled[found.places].any()]


def _choose(candidates: list[Recognised], outputs: pa.Array) -> list[Recognised]:
    """Of several candidates for a row, the first that its output is nearest to."""
    counts, nearest = np.zeros(len(outputs), np.int64), np.full(len(outputs), -np.inf)
    chosen = np.zeros(len(outputs), np.int64)
    for found in candidates:
        counts[found.places] += 1
    for number, found in enumerate(candidates):
        chosen[found.places[counts[found.places] == 1]] = number
        if (is_contested := counts[found.places] > 1).any():
            rival = found.pick(is_contested)
            near = nearness(rival.codec, rival.trace, columns.take(outputs, rival.places))
            chosen[rival.places[near > nearest[rival.places]]] = number
            nearest[rival.places] = np.maximum(nearest[rival.places], near)
    picks = ((found, chosen[found.places] == number) for number, found in enumerate(candidates))
    return [found.pick(is_chosen) for found, is_chosen in picks if is_chosen.any()]


def _writes(codec: Codec, trace: Trace, inputs: pa.Array) -> Mask:
    """A prompt asks for a trace just if its record has one."""
    layout = codec.layout(trace.depth)
    may_think = codec.rules.template.per_record or bool(layout.parts)
    may_not = not layout.parts or "working" in layout.kinds or codec.has_gaps(trace)
    is_written = np.zeros(len(trace), bool)
    for thinks, is_possible in ((True, may_think), (False, may_not)):
        if is_possible and not is_written.all():
            written = columns.to_column(len(trace), [(rows.ALL, codec.prompt(trace.problems, thinks=thinks))])
            is_written |= tokens.same_tokens(written, inputs)
    return is_written


def _line_counts(codec: Codec) -> range:
    """How many lines an input may have. Its rules have one for each transformation that it uses."""
    fewest = 1 + codec.spelling.input.strip().count("\n")
    rules = len(codec.rules.transformations) * codec.spelling.input.count("{rules}")
    return range(fewest, fewest + min(rules, _MOST_RULES) + 1)


def _explained(codec: Codec, rules: str) -> str:
    return "" if "{rules}" in codec.spelling.input else f"{rules}\n{reply_form(codec.speller, codec.layout(3))}"
