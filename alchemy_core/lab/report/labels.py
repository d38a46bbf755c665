"""The words that a report has for a spec's names: those that its `labels` give, or else our own."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from alchemy_core.lab.planning.swept_values import as_written, number_in
from alchemy_core.lab.report import default_labels
from alchemy_core.lab.report.measurements import LOGGED
from alchemy_core.lab.results.columns import METRIC, grouped_by, groups_in, metric_columns
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import quote, suggest

_UNITS = {"by_depth": "steps", "by_length": "atoms"}
_HEADINGS = ("Split", "Seed", "Stage", "Records", "Accuracy", "Baseline")


class Labels:
    """The words for one experiment's figures, splits, swept keys, swept values and stages."""

    def __init__(self, outcomes: Sequence[SplitOutcome]) -> None:
        settings = lab_settings(outcomes[0].spec)
        swept_keys = list(outcomes[0].swept)
        self.selected = settings.select
        """The swept keys that `select` chooses."""
        self.keys = [key for key in swept_keys if key not in self.selected]
        """The swept keys that tell the chosen variants apart."""

        self._outcomes = outcomes
        self._given = settings.labels
        self._given_by_words = {_words(name): text for name, text in self._given.items()}

        self._groupings: set[str] = set()
        for outcome in outcomes:
            self._groupings |= {grouping for grouping, groups in groups_in(outcome.scores).items() if groups}

        variants = {outcome.variant: outcome.spec for outcome in outcomes}
        self._swept_values: dict[str, list[object]] = {}
        for key in swept_keys:
            self._swept_values[key] = [spec.swept[key] for spec in variants.values()]
        self._chain_counts = {key: self._count_chains(key) for key in swept_keys}

        self._splits = _made_distinct({outcome.split: self._split_label(outcome.split) for outcome in outcomes})
        self._keys = _made_distinct({key: default_labels.key_label(key) for key in swept_keys})
        self._values = {key: _made_distinct(self._value_labels(key)) for key in swept_keys}

    def figure(self, column: str) -> str:
        return self._given.get(column) or default_labels.figure_label(column)

    def grouping(self, grouping: str) -> str:
        """The depth, the length or a tag. Where a tag has the name of something else, each says which it is."""
        name = grouped_by(grouping)
        text = default_labels.as_heading(name)
        if given := self._given.get(grouping):
            return given

        is_tag = grouping not in _UNITS
        if not is_tag and f"by_tag.{name}" in self._groupings:
            return f"{text} ({_UNITS[grouping]})"
        if is_tag and (f"by_{name}" in self._groupings or text in _HEADINGS):
            text += " (tag)"
        return self._given.get(name) or text

    def split(self, name: str) -> str:
        return self._splits[name]

    def key(self, key: str) -> str:
        """A swept key, of the spec or of a stage."""
        if self._chain_counts.get(key):
            return "Training chains"
        return self._given.get(key) or self._keys.get(key) or default_labels.key_label(key)

    def value(self, outcome: SplitOutcome, key: str) -> str:
        """An outcome's value of a swept key."""
        return self._values[key][outcome.swept[key]]

    def number(self, outcome: SplitOutcome, key: str) -> float | None:
        """Where a swept value lies on an axis, if it is a number."""
        return number_in(self._default_value_label(outcome, key))

    def setting(self, outcome: SplitOutcome, key: str) -> str:
        """A swept value with its key, unless the spec has given it words of its own."""
        value = self.value(outcome, key)
        if self._given_for_value(key, outcome.swept[key]):
            return value
        return f"{self.key(key)}: {value}"

    def variant(self, outcome: SplitOutcome) -> str:
        return "; ".join(self.setting(outcome, key) for key in (*self.keys, *self.selected))

    def stage(self, outcome: SplitOutcome) -> str:
        """An outcome's stage: by its given label, by its swept values, or by its split and objective."""
        stage = outcome.stage
        if given := self._given_for_value("stage", str(stage.number)):
            return given
        if stage.swept:
            return ", ".join(self._given_for_value(key, value) or value for key, value in stage.swept.items())

        split = self._split_label(stage.split)
        if stage.objective == Stage.objective:  # the default
            return split
        return f"{split} ({default_labels.value_label(stage.objective)})"

    def notes_on_unused(self, variants: Sequence[Spec] = ()) -> list[str]:
        """A note for each label that names nothing, either here or in these variants, which need have no results."""
        names = [*default_labels.FIGURES, *self._groupings]
        for spec in variants:
            names += _names_in_spec(spec)
        for outcome in self._outcomes:
            names += _names_in_outcome(outcome)
        known = dict.fromkeys(names)
        known_settings = {_words(name) for name in known if "=" in name}

        unused = [name for name in self._given if name not in known and _words(name) not in known_settings]
        return [f"labels: {quote(name)} names nothing in this report; {suggest(name, known)}" for name in unused]

    def _split_label(self, name: str) -> str:
        return self._given.get(name, default_labels.split_label(name))

    def _given_for_value(self, key: str, value: str) -> str | None:
        return self._given_by_words.get(_words(f"{key}={value}"))

    def _value_labels(self, key: str) -> dict[str, str]:
        """The label of each value of a swept key."""
        labels = {}
        by_value = {outcome.swept[key]: outcome for outcome in self._outcomes}
        for value, outcome in by_value.items():
            default = self._default_value_label(outcome, key) + self._distinct_problems(key, value)
            labels[value] = self._given_for_value(key, value) or default
        return labels

    def _default_value_label(self, outcome: SplitOutcome, key: str) -> str:
        if chain_counts := self._chain_counts[key]:
            return str(chain_counts[outcome.swept[key]])
        value = default_labels.without_shared_entries(outcome.spec.swept[key], self._swept_values[key])
        return default_labels.value_label(value)

    def _distinct_problems(self, key: str, value: str) -> str:
        """What follows a swept number of training records: their distinct problems, where those are fewer."""
        is_size = key == "size" or key.endswith(".size")
        if not (is_size and value.isdecimal()):
            return ""

        size = int(value)
        stages = [outcome.stage for outcome in self._outcomes if outcome.swept[key] == value]
        sized_stages = [stage for stage in stages if key in ("size", f"splits.{stage.split}.size")]
        counts = {stage.problems for stage in sized_stages if stage.problems and stage.records == size}
        if not counts or min(counts) == size:
            return ""
        if len(counts) == 1:
            return f" ({min(counts):,} distinct)"
        return f" ({min(counts):,} to {max(counts):,} distinct)"

    def _count_chains(self, key: str) -> dict[str, int]:
        """For a swept part of a pool of chains, the number of training chains at each value, which says more.

        It is empty for any other key, and where the values do not each have a number of their own.
        """
        if "chains.part" not in key or key in self._given or not isinstance(self._swept_values[key][0], list):
            return {}

        finals = [outcome for outcome in self._outcomes if outcome.stage.is_last]
        pairs = {(outcome.swept[key], outcome.audit["train_chains"]) for outcome in finals}
        counts = {value: count for value, count in pairs if count}
        is_one_to_one = len(pairs) == len(counts) == len(set(counts.values()))
        return counts if is_one_to_one else {}


def _names_in_spec(spec: Spec) -> Iterator[str]:
    """The names in a spec that a label may have."""
    yield from (name for name in spec.splits if name)
    yield from (METRIC + name for name in spec.evaluation.metrics)

    settings = list(spec.swept.items())
    for number, stage in enumerate(lab_settings(spec).stages, 1):
        settings += [("stage", number), *stage.shown.items()]
    for key, value in settings:
        yield key
        yield f"{key}={as_written(value)}"


def _names_in_outcome(outcome: SplitOutcome) -> Iterator[str]:
    """The names in an outcome that a label may have."""
    stage = outcome.stage
    yield outcome.split
    yield stage.split
    yield f"stage={stage.number}"
    yield from metric_columns(outcome.scores)
    yield from (LOGGED + name for name in stage.history[-1].figures)
    yield from map(grouped_by, groups_in(outcome.scores))
    for key, value in (*outcome.swept.items(), *stage.swept.items()):
        yield key
        yield f"{key}={value}"


def _words(setting: str) -> tuple[str, ...]:
    """A setting without its punctuation, so that `model.positions=none` matches `model={positions: none}`."""
    return tuple(re.findall(r"[^\s.=:\[\]{},]+|,", setting))


def _made_distinct(labels: dict[str, str]) -> dict[str, str]:
    """Add its name to each label that several names have, or their results would be drawn as one."""
    uses = Counter(labels.values())
    return {name: text if uses[text] == 1 else f"{text} ({name})" for name, text in labels.items()}
