"""The methods paragraph. It says only what the folder holds, and of the settings only what all variants have alike."""

from collections import Counter
from collections.abc import Iterator, Sequence

from alchemy_core.lab.reporting.dimensions import grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.methods.data import Run, data_sentences
from alchemy_core.lab.reporting.methods.phrases import Phrases, agreed, counted, joined, named, number, with_clause
from alchemy_core.lab.reporting.methods.training import model_sentences, training_sentences
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment

_MOST_VALUES = 8


def methods_paragraph(experiment: StoredExperiment, labels: Labels) -> str:
    """The data, the model, its training, the sweep, the decoding and the intervals, in plain sentences."""
    finals = experiment.finals
    runs = _runs(experiment.shown)
    sentences = [
        *data_sentences(runs, finals, labels),
        *model_sentences(finals),
        *training_sentences(runs),
        *_sweep_sentences(experiment, labels),
        *_decoding_sentences(finals),
        _seed_sentence(finals),
    ]
    return " ".join(sentences)


def _runs(results: Sequence[Result]) -> list[Run]:
    runs: list[Run] = []
    for of_variant in grouped(results, lambda result: result.variant).values():
        by_stage = {result.stage.number: result for result in of_variant}
        runs.append([by_stage[number] for number in sorted(by_stage)])
    return runs


def _sweep_sentences(experiment: StoredExperiment, labels: Labels) -> Iterator[str]:
    if labels.keys:
        varied = [_key_with_values(key, experiment.shown, labels) for key in labels.keys]
        yield f"The variants differ in {joined(varied)}."
    if labels.selected:
        tried = [_key_with_values(key, experiment.results, labels) for key in labels.selected]
        split = named(experiment.record.get("selects_on"))
        each = "For each variant, the" if labels.keys else "The"
        yield f"{each} value of {joined(tried)} was chosen by the mean accuracy on the split {split}."


def _key_with_values(key: str, results: Sequence[Result], labels: Labels) -> str:
    """As in `“Layers” (1; 2; 4)`. Labels may have commas of their own."""
    values = list(dict.fromkeys(labels.value(result, key) for result in results))
    listed = "; ".join(values) if len(values) <= _MOST_VALUES else counted(len(values), "value")
    return f"{named(labels.key(key))} ({listed})"


def _decoding_sentences(finals: Sequence[Result]) -> Iterator[str]:
    phrases = agreed(map(_decoding_phrases, finals))
    manner = phrases.pop("manner", "decoded")
    if manner != "decoded" or phrases:
        yield f"Outputs were {manner}{with_clause(phrases.values())}."


def _decoding_phrases(result: Result) -> Phrases:
    decoding = result.variant.decoding
    if not decoding:
        return {}

    phrases = {"manner": "sampled" if decoding.get("temperature") else "decoded greedily"}
    if decoding.get("temperature"):
        phrases["temperature"] = f"temperature {number(decoding['temperature'])}"
    if decoding.get("top_k"):
        phrases["top_k"] = f"top-k {decoding['top_k']}"
    if decoding.get("top_p", 1) != 1:
        phrases["top_p"] = f"top-p {number(decoding['top_p'])}"
    if decoding.get("samples", 1) != 1:
        phrases["samples"] = f"{counted(decoding['samples'], 'sample')} for each record"
    if decoding.get("max_new_tokens"):
        phrases["max_new_tokens"] = f"at most {counted(decoding['max_new_tokens'], 'new token')}"

    loops = decoding.get("loops") or result.variant.model.get("loops")
    if loops:
        most = str(loops).rpartition("-")[2]
        phrases["loops"] = f"{counted(most, 'loop')} of the layers"
    return phrases


def _seed_sentence(finals: Sequence[Result]) -> str:
    models = {(result.variant, result.seed) for result in finals}
    counts = set(Counter(variant for variant, _ in models).values())
    counts_problems = all(result.row.text("problems") for result in finals)
    wilson = f"Wilson's interval over the test's {'distinct problems' if counts_problems else 'records'}"
    if counts == {1}:
        return f"Each figure is of one training seed, and its 95% interval is {wilson}."

    seeds = counted(min(counts), "training seed") if len(counts) == 1 else "the training seeds"
    return f"Figures are means over {seeds}. Their 95% intervals combine {wilson} with Student's over the seeds."
