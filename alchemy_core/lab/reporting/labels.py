"""The words that a report has for a spec's names: those that its `labels` give, or else our own."""

import re
from collections import Counter
from collections.abc import Mapping

from alchemy_core.lab.planning.swept_values import number_in
from alchemy_core.lab.reporting import default_labels
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment
from alchemy_core.lab.results.columns import grouped_by
from alchemy_core.lab.settings.stages import Stage

_UNITS = {"by_depth": "steps", "by_length": "atoms"}
_HEADINGS = ("Split", "Seed", "Stage", "Records", "Accuracy", "Baseline")


class Labels:
    """The words for one experiment's figures, splits, swept keys, swept values and stages."""

    def __init__(self, experiment: StoredExperiment) -> None:
        results = experiment.results
        swept_keys = list(results[0].swept)
        self.selected = experiment.selected_keys
        """The swept keys that `select` chooses."""
        self.keys = [key for key in swept_keys if key not in self.selected]
        """The swept keys that tell the chosen variants apart."""

        self._results = results
        self._given: Mapping[str, str] = experiment.record.get("labels", {})
        self._given_by_words = {words_of(name): text for name, text in self._given.items()}

        self._groupings: set[str] = set()
        for result in results:
            self._groupings.update(result.groups)

        variants = {result.variant.name: result.variant for result in results}
        self._swept_values: dict[str, list[object]] = {}
        for key in swept_keys:
            self._swept_values[key] = [variant.swept[key] for variant in variants.values()]
        self._chain_counts = {key: self._count_chains(key) for key in swept_keys}

        self._splits = _made_distinct({result.split: self._split_label(result.split) for result in results})
        self._keys = _made_distinct({key: default_labels.key_label(key) for key in swept_keys})
        self._values = {key: _made_distinct(self._value_labels(key)) for key in swept_keys}

    def figure(self, column: str) -> str:
        return self._given.get(column) or default_labels.figure_label(column)

    def probed(self, step: str) -> str:
        """What a probe reads: the number of a step, `answer`, or a tag, which is stored as `tags.NAME`."""
        _, _, tag = step.partition(".")
        return (self._given.get(tag) or f"{tag} (tag)") if tag else step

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
        return self._splits.get(name) or self._split_label(name)

    def key(self, key: str) -> str:
        """A swept key, of the spec or of a stage."""
        if self._chain_counts.get(key):
            return "Training chains"
        return self._given.get(key) or self._keys.get(key) or default_labels.key_label(key)

    def value(self, result: Result, key: str) -> str:
        """A result's value of a swept key."""
        return self._values[key][result.swept[key]]

    def value_count(self, key: str) -> int:
        """How many values of a swept key have results."""
        return len(self._values[key])

    def number(self, result: Result, key: str) -> float | None:
        """Where a swept value lies on an axis, if it is a number."""
        return number_in(self._default_value_label(result, key))

    def setting(self, result: Result, key: str) -> str:
        """A swept value with its key, unless the spec has given it words of its own."""
        value = self.value(result, key)
        if self._given_for_value(key, result.swept[key]):
            return value
        return f"{self.key(key)}: {value}"

    def variant(self, result: Result) -> str:
        return "; ".join(self.setting(result, key) for key in (*self.keys, *self.selected))

    def stage(self, result: Result) -> str:
        """A result's stage: by its given label, by its swept values, or by its split and objective."""
        stage = result.stage
        if given := self._given_for_value("stage", str(stage.number)):
            return given
        if stage.swept:
            return ", ".join(self._given_for_value(key, value) or value for key, value in stage.swept.items())

        split = self._split_label(stage.split)
        if stage.objective == Stage.objective:  # the default
            return split
        return f"{split} ({default_labels.value_label(stage.objective)})"

    def numbered_stage(self, result: Result) -> str:
        name = self.stage(result)
        return f"{result.stage.number}: {name}" if name else str(result.stage.number)

    def _split_label(self, name: str) -> str:
        return self._given.get(name, default_labels.split_label(name))

    def _given_for_value(self, key: str, value: str) -> str | None:
        return self._given_by_words.get(words_of(f"{key}={value}"))

    def _value_labels(self, key: str) -> dict[str, str]:
        """The label of each value of a swept key."""
        labels = {}
        by_value = {result.swept[key]: result for result in self._results}
        for value, result in by_value.items():
            default = self._default_value_label(result, key) + self._distinct_problems(key, value)
            labels[value] = self._given_for_value(key, value) or default
        return labels

    def _default_value_label(self, result: Result, key: str) -> str:
        if chain_counts := self._chain_counts[key]:
            return str(chain_counts[result.swept[key]])
        value = default_labels.without_shared_entries(result.variant.swept[key], self._swept_values[key])
        return default_labels.value_label(value)

    def _distinct_problems(self, key: str, value: str) -> str:
        """What follows a swept number of training records: their distinct problems, where those are fewer."""
        is_size = key == "size" or key.endswith(".size")
        if not (is_size and value.isdecimal()):
            return ""

        size = int(value)
        stages = [result.stage for result in self._results if result.swept[key] == value]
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

        finals = [result for result in self._results if result.stage.is_last]
        pairs = {(result.swept[key], result.row.count("train_chains")) for result in finals}
        counts = {value: count for value, count in pairs if count}
        is_one_to_one = len(pairs) == len(counts) == len(set(counts.values()))
        return counts if is_one_to_one else {}


def words_of(setting: str) -> tuple[str, ...]:
    """A setting without its punctuation, so that `model.positions=none` matches `model={positions: none}`."""
    return tuple(re.findall(r"[^\s.=:\[\]{},]+|,", setting))


def _made_distinct(labels: dict[str, str]) -> dict[str, str]:
    """Add its name to each label that several names have, or their results would be drawn as one."""
    uses = Counter(labels.values())
    return {name: text if uses[text] == 1 else f"{text} ({name})" for name, text in labels.items()}
