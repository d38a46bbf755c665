"""The sentences about the model and about each stage of its training."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import PurePath
from typing import Any

from alchemy_core.lab.reporting.default_labels import key_label
from alchemy_core.lab.reporting.methods.data import Run, trained_phrases, unlike
from alchemy_core.lab.reporting.methods.phrases import Phrases, agreed, counted, joined, named, number, with_clause
from alchemy_core.lab.reporting.methods.splits import records_of
from alchemy_core.lab.reporting.stored.results import Result

_MOST_PHASES = 4
_MOST_SWEPT = 8
_ARCHITECTURES = {"gpt2": "a GPT-2-style transformer", "llama": "a LLaMA-style transformer"}
_POSITIONS = {"none": "no position encoding", "abacus": "abacus positions (a token's place in its run of atoms)"}
_TOKENIZERS = {"characters": "a token for each character", "bpe": "a BPE tokenizer"}
_OPTIMIZERS = {"adamw": "AdamW", "muon": "Muon", "sgd": "SGD"}
_OBJECTIVES = {
    "supervised": "supervised training",
    "self_label": "training on the model's own labels",
    "grpo": "reinforcement learning by GRPO",
}
_PLAIN_SETTINGS = {
    "optimizer": "{}",
    "batch_size": "a batch size of {}",
    "lr": "a peak learning rate of {}",
    "schedule": "a {} schedule",
    "weight_decay": "weight decay {}",
}
_NOT_DETAILS = ("objective", "length")


def model_sentences(finals: Sequence[Result]) -> Iterator[str]:
    phrases = agreed(map(_model_phrases, finals))
    kind = phrases.pop("kind", None)
    if kind:
        yield f"Each model is {kind}{with_clause(phrases.values())}."
    elif phrases:
        yield f"Each model has {joined(phrases.values())}."


def _model_phrases(result: Result) -> Phrases:
    model = result.variant.model
    phrases = {}
    if pretrained := model.get("pretrained"):
        path = PurePath(pretrained)
        phrases["kind"] = f"a copy of the pretrained model {named(path.name if path.is_absolute() else pretrained)}"
    elif architecture := model.get("architecture"):
        phrases["kind"] = _ARCHITECTURES.get(architecture) or f"of the architecture {named(architecture)}"
        phrases |= _shape_phrases(model)

    if parameters := result.row.count("parameters"):
        phrases["parameters"] = counted(parameters, "parameter")
    return phrases


def _shape_phrases(model: Mapping[str, Any]) -> Phrases:
    """Sizes are left out where `config` may have replaced them, and heads where there may be no attention."""
    phrases = {}
    if not model.get("config"):
        phrases["layers"] = counted(model.get("layers"), "layer")
        phrases["width"] = f"width {model.get('width')}"
        if model["architecture"] in _ARCHITECTURES:
            phrases["heads"] = counted(model.get("heads"), "attention head")

    if loops := model.get("loops"):
        drawn = ", drawn for each batch" if "-" in str(loops) else ""
        phrases["loops"] = f"looped layers ({str(loops).replace('-', ' to ')} passes in training{drawn})"
    if positions := model.get("positions"):
        phrases["positions"] = _POSITIONS.get(positions) or f"{positions} positions"
    if model.get("conv"):
        phrases["conv"] = f"a causal convolution over {model['conv']} tokens before each attention"
    if model.get("dropout"):
        phrases["dropout"] = f"dropout {number(model['dropout'])}"
    if model.get("tokenizer") in _TOKENIZERS:
        phrases["tokenizer"] = _TOKENIZERS[model["tokenizer"]]
    return phrases


def training_sentences(runs: Sequence[Run]) -> Iterator[str]:
    """A sentence for each phase of training. A later one says only what is not as in the first."""
    phases_of_runs = [_phases(run) for run in runs]
    counts = set(map(len, phases_of_runs))
    phases = list(zip(*phases_of_runs, strict=False))[:_MOST_PHASES]

    first: Phrases = {}
    for place, phase in enumerate(phases):
        stages = list(chain(*phase))
        phrases = agreed(_stage_phrases(result.stage.settings) for result in stages)
        repeats = agreed(map(_repeats, phase)).get("repeats", "")
        if place == 0:
            first = phrases
            yield from _first_phase(phrases, repeats, is_only=counts == {1})
        else:
            yield _later_phase(phrases, repeats, first, stages, trained_phrases([run[0] for run in runs]))

    if max(counts) > len(phases):
        yield "Further stages followed." if min(counts) > len(phases) else "In some variants, further stages followed."


def _phases(run: Run) -> list[list[Result]]:
    """The stages of a run. Those that one stage's own sweep has made stay together."""

    def phase_of(result: Result) -> object:
        stage = result.stage
        return (stage.split, stage.objective, *stage.swept) if stage.swept else stage.number

    return [list(stages) for _, stages in groupby(run, phase_of)]


def _repeats(phase: Sequence[Result]) -> Phrases:
    """The values that a stage's own sweep takes, as in `one stage for each value of length (3, 4 and 5)`."""
    keys = list(phase[0].stage.swept)
    if not keys:
        return {}
    if len(keys) > 1 or len(phase) > _MOST_SWEPT:
        values = counted(len(phase), "value")
    else:
        values = joined(result.stage.swept[keys[0]] for result in phase)
    names = joined(key_label(key).lower() for key in keys)
    return {"repeats": f", in one stage for each setting of {names} ({values})"}


def _first_phase(phrases: Phrases, repeats: str, *, is_only: bool) -> Iterator[str]:
    details = [phrase for aspect, phrase in phrases.items() if aspect not in _NOT_DETAILS]
    if not (details or "length" in phrases):
        return
    subject = "Training"
    if phrases.get("objective", _OBJECTIVES["supervised"]) != _OBJECTIVES["supervised"]:
        subject = phrases["objective"][0].upper() + phrases["objective"][1:]
    if not is_only:
        subject += " first"
    length = f" {phrases['length']}" if "length" in phrases else ""
    yield f"{subject} ran{length}{repeats}{',' if length and details else ''}{with_clause(details)}."


def _later_phase(phrases: Phrases, repeats: str, first: Phrases, stages: Sequence[Result], first_data: Phrases) -> str:
    new_data = unlike(trained_phrases(stages), first_data)
    splits = {result.stage.split for result in stages}

    sentence = f"Then came {phrases.get('objective', 'further training')}"
    if "length" in phrases:
        sentence += f" {phrases['length']}"
    if len(splits) == 1 and all(splits):
        described = f" ({records_of(new_data)})" if new_data else ""
        sentence += f" on the split {named(*splits)}{described}"

    details = [phrase for aspect, phrase in unlike(phrases, first).items() if aspect not in _NOT_DETAILS]
    return f"{sentence}{repeats}{',' if details else ''}{with_clause(details)}."


def _stage_phrases(settings: Mapping[str, Any]) -> Phrases:
    if not settings:
        return {}
    objective = settings.get("objective", "supervised")
    phrases = {"objective": _OBJECTIVES.get(objective) or f"training with the objective {named(objective)}"}
    phrases["length"] = _length(settings)
    for key, pattern in _PLAIN_SETTINGS.items():
        if (value := settings.get(key)) is not None:
            phrases[key] = pattern.format(_OPTIMIZERS.get(str(value)) or number(value))

    if settings.get("loss") == "all":
        phrases["loss"] = "the loss on the prompt too"
    if isinstance(settings.get("reward"), str):
        phrases["reward"] = f"the reward {named(settings['reward'])}"
    if settings.get("rehearse"):
        phrases["rehearse"] = f"{sum(settings['rehearse'].values()):.0%} of each batch from earlier stages"
    if settings.get("validation"):
        phrases["validation"] = f"the weights chosen by their loss on the split {named(settings['validation'])}"
    return phrases


def _length(settings: Mapping[str, Any]) -> str:
    """How long a stage trains, as in `for 1,000 steps`."""
    most = counted(settings["steps"], "step") if settings.get("steps") else counted(settings.get("epochs"), "epoch")
    if settings.get("until"):
        share = number(round(100 * settings["until"], 6))
        return f"until {share}% of training prompts were answered rightly (for at most {most})"
    return f"for at most {most}" if settings.get("patience") else f"for {most}"
