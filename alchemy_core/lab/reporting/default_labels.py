"""Our own words for figures, splits, swept keys and swept values, where a spec's `labels` give none."""

import re
from collections.abc import Iterator, Mapping, Sequence

from alchemy_core.lab.planning.swept_values import as_written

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
    "perturb": "One token replaced",
    "changes_answer": "Answer changes",
    "no_answer": "No answer",
    "changes_anyway": "Changes with no perturbation",
    "train_accuracy": "Training prompts",
    "probe": "Trained model",
    "untrained": "Untrained model",
    "shuffled": "Shuffled labels",
    "selection": "Validation accuracy",
    "loss": "Training loss",
    "validation_loss": "Validation loss",
    "steps_to_learn": "Steps to learn",
    "reward": "Mean reward",
    "kept": "Prompts used for learning",
}
ERRORS = {
    "steps_right_wording_wrong": "right steps in other words",
    "step_unreadable": "unreadable answer",
    "only_reasoning_right": "right steps with a wrong answer",
    "only_answer_right": "wrong steps with a right answer",
    "not_in_form": "not in the template's form",
    "wrong_length": "answer of the wrong length",
    "not_diagnosed": "not diagnosed, for noise or unknown rules",
}
"""The kinds of error whose names do not say enough."""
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
    "until": "share to reach",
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
_ACRONYMS = ("id", "cmp", "pood", "ood")
_OBVIOUS_SECTIONS = ("model", "training", "decoding", "elements", "transformations", "arguments", "definitions")
"""A key below one of these is clear without it."""
_LIST_ITEMS = {"mix": "component", "stages": "stage"}


def as_heading(name: str) -> str:
    """`edit_distance` becomes `Edit distance`."""
    return _capitalised(name.replace("_", " "))


def figure_label(column: str) -> str:
    """`metrics.atoms_right` becomes `Atoms right`."""
    if column in FIGURES:
        return FIGURES[column]
    return as_heading(column.split(".", 1)[-1])


def split_label(name: str) -> str:
    """`test_ood` becomes `Test OOD`."""
    words = [word.upper() if word in _ACRONYMS else word for word in name.split("_")]
    return _capitalised(" ".join(words))


def key_label(key: str) -> str:
    """`splits.train.mix.1.weight` becomes `Weight of component 2 (train)`."""
    names = key.split(".")

    where = ""
    if names[0] == "splits" and len(names) > 2:
        where = f" ({names[1]})"
        names = names[2:]
    elif names[0] == "finetune" and len(names) > 1:
        where = " (fine-tuning)"
        names = names[1:]

    of_item = ""
    if names[0] in _LIST_ITEMS and len(names) > 1 and names[1].isdecimal():
        item = f"{_LIST_ITEMS[names[0]]} {int(names[1]) + 1}"
        if len(names) == 2:
            return _capitalised(item + where)
        of_item = f" of {item}"
        names = names[2:]

    if ".".join(names) not in _KEYS and names[0] in _OBVIOUS_SECTIONS and len(names) > 1:
        names = names[1:]
    text = _KEYS.get(".".join(names)) or " ".join(names).replace("_", " ")
    return _capitalised(text + of_item + where)


def value_label(value: object) -> str:
    """`no_cot` becomes `no CoT`, and `{lr: 0.1}` becomes `learning rate: 0.1`."""
    if isinstance(value, dict) and value:
        return ", ".join(_entry_labels(value))
    if isinstance(value, list) and value:
        return ", ".join(map(as_written, value))
    text = as_written(value)
    return _VALUES.get(text, text)


def without_shared_entries(value: object, all_values: Sequence[object]) -> object:
    """A swept mapping, without the entries that all values of its key share, unless none would be left."""
    mappings = [other for other in all_values if isinstance(other, dict)]
    if not isinstance(value, dict) or len(mappings) < len(all_values):
        return value

    differing = {}
    for key, item in value.items():
        if any(other.get(key) != item for other in mappings):
            differing[key] = item
    return differing or value


def _entry_labels(mapping: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    """`{sweep: {edits.first: [7]}, lr: 0.1}` has `steps left out: 7` and `learning rate: 0.1`."""
    for key, item in mapping.items():
        name = f"{prefix}{key}"
        if isinstance(item, dict) and item:
            inner_prefix = prefix if key == "sweep" else f"{name}."
            yield from _entry_labels(item, inner_prefix)
        else:
            words = _KEYS.get(name) or re.sub("[._]", " ", name)
            yield f"{words}: {value_label(item)}"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
