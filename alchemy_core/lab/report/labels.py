"""Plain words for a spec's names: those that its `labels` give, or else our own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from alchemy_core.lab.report.measurements import LOGGED
from alchemy_core.lab.results.columns import METRIC, groups_in, metric_columns, number_in, tag_of
from alchemy_core.lab.results.outcomes import SplitOutcome, plain
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import quote, suggest

FIGURES = {
    "accuracy": "Accuracy",
    "exact_match": "Exact match",
    "reasoning_exact_match": "Exact reasoning",
    "answer_exact_match": "Exact answer",
    "edit_distance": "Edit distance",
    "corpus_bleu": "Corpus BLEU",
    "majority_accuracy": "Majority vote",
    "follows_edit": "Follows the intervention",
    "keeps_original": "Keeps the original",
    "neither": "Neither",
    "left_out": "Left out",
    "slip": "Planted mistake",
    "truncate": "Truncated trace",
    "filler": "Filler for the trace",
    "probe": "Trained model",
    "untrained": "Untrained model",
    "shuffled": "Shuffled labels",
    "selection": "Validation accuracy",
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "reward": "Mean reward",
    "kept": "Prompts used for learning",
}
_KEYS = {
    "size": "records",
    "seed": "data seed",
    "elements.length": "length",
    "chains.depth": "depth",
    "chains.count": "number of chains",
    "noise.p": "noise rate",
    "edits.p": "edit rate",
    "edits.mode": "edit",
    "edits.first": "steps left out",
    "model.layers": "layers",
    "model.heads": "attention heads",
    "model.pretrained": "pretrained model",
    "training.steps": "training steps",
    "lr": "learning rate",
    "clip": "gradient clipping",
    "top_k": "top-k",
    "top_p": "top-p",
}
_VALUES = {
    "cot": "CoT",
    "no_cot": "no CoT",
    "grpo": "GRPO",
    "self_label": "self-labelling",
    "gpt2": "GPT-2",
    "llama": "LLaMA",
    "null": "none",
}
_UNITS = {"by_depth": "steps", "by_length": "atoms"}
_HEADINGS = ("Split", "Seed", "Stage", "Records", "Accuracy", "Baseline")
_GOES_WITHOUT_SAYING = ("model", "training", "decoding", "elements", "transformations", "arguments", "definitions")


class Labels:
    """The words for one experiment's figures, splits, swept keys, swept values and stages."""

    def __init__(self, outcomes: Sequence[SplitOutcome]) -> None:
        self._outcomes = outcomes
        self._given = lab_settings(outcomes[0].spec).labels
        self._by_words: dict[tuple[str, ...], str] = {_words(name): text for name, text in self._given.items()}
        swept = outcomes[0].swept
        self.selected = lab_settings(outcomes[0].spec).select
        self.keys = [key for key in swept if key not in self.selected]
        """The swept keys that tell the chosen variants apart."""
        variants = {outcome.variant: outcome.spec for outcome in self._outcomes}.values()
        self._swept = {key: [spec.swept[key] for spec in variants] for key in swept}
        self._chain_counts = {key: counts for key in swept if (counts := self._counted_chains(key))}
        self._groupings = {name for outcome in outcomes for name, found in groups_in(outcome.scores).items() if found}
        splits = {outcome.split for outcome in self._outcomes}
        self._splits = _apart({name: self._given.get(name, _split_label(name)) for name in splits})
        self._keys = _apart({key: _key_label(key) for key in swept})
        self._values = {key: _apart(self._value_labels(key)) for key in swept}

    def figure(self, column: str) -> str:
        return self._given.get(column) or FIGURES.get(column) or _sentence(column.split(".", 1)[-1].replace("_", " "))

    def grouping(self, grouping: str) -> str:
        """The depth, the length or a tag. Where a tag has the name of something else, each says which it is."""
        name = tag_of(grouping)
        text = _sentence(name.replace("_", " "))
        if grouping in _UNITS and f"by_tag.{name}" in self._groupings:
            return self._given.get(grouping) or f"{text} ({_UNITS[grouping]})"
        if grouping not in _UNITS and (f"by_{name}" in self._groupings or text in _HEADINGS):
            text += " (tag)"
        return self._given.get(grouping) or self._given.get(name) or text

    def split(self, name: str) -> str:
        return self._splits[name]

    def key(self, key: str) -> str:
        if key in self._chain_counts:
            return "Training chains"
        return self._given.get(key) or self._keys.get(key) or _key_label(key)

    def value(self, outcome: SplitOutcome, key: str) -> str:
        return self._values[key][outcome.swept[key]]

    def number(self, outcome: SplitOutcome, key: str) -> float | None:
        """Where a swept value lies on an axis, if it is a number."""
        return number_in(self._default_value(outcome, key))

    def setting(self, outcome: SplitOutcome, key: str) -> str:
        """A swept value with its key, unless the spec has given it words of its own."""
        value = self.value(outcome, key)
        return value if self._value_given(key, outcome.swept[key]) else f"{self.key(key)}: {value}"

    def variant(self, outcome: SplitOutcome) -> str:
        return "; ".join(self.setting(outcome, key) for key in (*self.keys, *self.selected))

    def stage(self, outcome: SplitOutcome) -> str:
        stage = outcome.stage
        if given := self._value_given("stage", str(stage.number)):
            return given
        if stage.swept:
            return ", ".join(self._value_given(key, value) or value for key, value in stage.swept.items())
        split = self._given.get(stage.split, _split_label(stage.split))
        return split if stage.objective == Stage.objective else f"{split} ({_value_label(stage.objective)})"

    def unused(self, variants: Sequence[Spec] = ()) -> list[str]:
        """A note for each label that names nothing, either here or in these variants, which need have no results."""
        known = [*FIGURES, *self._groupings]
        for spec in variants:
            known += _names_in(spec)
        for outcome in self._outcomes:
            known += [
                outcome.split,
                outcome.stage.split,
                f"stage={outcome.stage.number}",
                *metric_columns(outcome.scores),
            ]
            known += [LOGGED + name for name in outcome.stage.history[-1].figures]
            known += map(tag_of, groups_in(outcome.scores))
            for key, value in (*outcome.swept.items(), *outcome.stage.swept.items()):
                known += [key, f"{key}={value}"]
        known = list(dict.fromkeys(known))
        settings = {_words(name) for name in known if "=" in name}
        unknown = [name for name in self._given if name not in known and _words(name) not in settings]
        return [f"labels: {quote(name)} names nothing in this report; {suggest(name, known)}" for name in unknown]

    def _value_given(self, key: str, value: str) -> str | None:
        return self._by_words.get(_words(f"{key}={value}"))

    def _value_labels(self, key: str) -> dict[str, str]:
        with_value = {outcome.swept[key]: outcome for outcome in self._outcomes}
        return {
            value: self._value_given(key, value) or self._default_value(outcome, key) + self._distinct(key, value)
            for value, outcome in with_value.items()
        }

    def _distinct(self, key: str, value: str) -> str:
        """Beside a swept number of training records, their distinct problems, where those are fewer."""
        if key.rpartition(".")[2] != "size" or not value.isdecimal():
            return ""
        stages = [outcome.stage for outcome in self._outcomes if outcome.swept[key] == value]
        sized = [stage for stage in stages if key in ("size", f"splits.{stage.split}.size")]
        counts = sorted({stage.problems for stage in sized if stage.problems and stage.records == int(value)})
        if not counts or counts[0] == int(value):
            return ""
        span = " to ".join(f"{count:,}" for count in dict.fromkeys((counts[0], counts[-1])))
        return f" ({span} distinct)"

    def _default_value(self, outcome: SplitOutcome, key: str) -> str:
        if key in self._chain_counts:
            return str(self._chain_counts[key][outcome.swept[key]])
        return _value_label(_what_differs(outcome.spec.swept[key], self._swept[key]))

    def _counted_chains(self, key: str) -> dict[str, int]:
        """A part of a pool of chains says more as their number, where each value has a number of its own."""
        if "chains.part" not in key or key in self._given or not isinstance(self._swept[key][0], list):
            return {}
        pairs = {
            (outcome.swept[key], outcome.audit["train_chains"]) for outcome in self._outcomes if outcome.stage.is_last
        }
        counts = {value: count for value, count in pairs if count}
        return counts if len(pairs) == len(set(counts.values())) == len(counts) else {}


def _names_in(spec: Spec) -> Iterator[str]:
    """Those that a label may have."""
    yield from filter(None, spec.splits)
    yield from (METRIC + name for name in spec.evaluation.metrics)
    settings = list(spec.swept.items())
    for number, stage in enumerate(lab_settings(spec).stages, 1):
        settings += [("stage", number), *stage.shown.items()]
    for key, value in settings:
        yield key
        yield f"{key}={plain(value)}"


def _words(setting: str) -> tuple[str, ...]:
    """So that `model.positions=none` names the value `{positions: none}` of the key `model`."""
    return tuple(re.findall(r"[^\s.=:\[\]{},]+|,", setting))


def _apart(labels: dict[str, str]) -> dict[str, str]:
    """Labels that are the same get their names too, or their results would be drawn as one."""
    uses = Counter(labels.values())
    return {name: text if uses[text] == 1 else f"{text} ({name})" for name, text in labels.items()}


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _split_label(name: str) -> str:
    """`test_ood` becomes `Test OOD`."""
    words = [word.upper() if word in ("id", "cmp", "pood", "ood") else word for word in name.split("_")]
    return _sentence(" ".join(words))


def _key_label(key: str) -> str:
    """`splits.train.mix.1.weight` becomes `Weight of component 2 (train)`."""
    names = key.split(".")
    where = owner = ""
    if names[0] == "splits" and len(names) > 2:
        where = f" ({names[1]})"
        names = names[2:]
    elif names[0] == "finetune" and len(names) > 1:
        where = " (fine-tuning)"
        names = names[1:]
    if names[0] in ("mix", "stages") and len(names) > 1 and names[1].isdecimal():
        item = f"{'component' if names[0] == 'mix' else 'stage'} {int(names[1]) + 1}"
        if len(names) == 2:
            return _sentence(item + where)
        owner = f" of {item}"
        names = names[2:]
    if ".".join(names) not in _KEYS and names[0] in _GOES_WITHOUT_SAYING and len(names) > 1:
        names = names[1:]
    text = _KEYS.get(".".join(names)) or " ".join(names).replace("_", " ")
    return _sentence(text + owner + where)


def _what_differs(value: object, all_values: Sequence[object]) -> object:
    """A swept mapping, without the entries that all values of its key share, unless none is left."""
    others = [other for other in all_values if isinstance(other, dict)]
    if not isinstance(value, dict) or len(others) < len(all_values):
        return value
    return {key: item for key, item in value.items() if any(other.get(key) != item for other in others)} or value


def _entries(mapping: Mapping[str, object], path: str = "") -> Iterator[str]:
    """`{sweep: {edits.first: [7]}, lr: 0.1}` has `steps left out: 7` and `learning rate: 0.1`."""
    for key, item in mapping.items():
        name = f"{path}{key}"
        if isinstance(item, dict) and item:
            yield from _entries(item, path if key == "sweep" else f"{name}.")
        else:
            yield f"{_KEYS.get(name) or re.sub('[._]', ' ', name)}: {_value_label(item)}"


def _value_label(value: object) -> str:
    if isinstance(value, dict) and value:
        return ", ".join(_entries(value))
    if isinstance(value, list) and value:
        return ", ".join(map(plain, value))
    return _VALUES.get(plain(value), plain(value))
