"""A run: a model and its stages, each with its records. It holds all that decides the weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alchemy_core import models
from alchemy_core.api.registry import Registry
from alchemy_core.errors import SpecError
from alchemy_core.files.records import symbols_of
from alchemy_core.files.sources import Source, split_sources
from alchemy_core.spec.lab import held_out_splits, settings_of
from alchemy_core.spec.model import Spec, Spelling
from alchemy_core.spec.model_settings import ModelSettings
from alchemy_core.spec.stage_spec import stage_spec
from alchemy_core.spec.stages import Stage, Training


@dataclass(frozen=True, eq=False)
class Lesson:
    """A stage, with the records that it needs."""

    stage: Stage
    source: Source
    validation: Source | None
    curves: tuple[Source, ...]
    """The splits whose accuracy is followed during training."""
    symbols: tuple[str, ...]
    """The model's vocabulary from this stage on."""
    visit: int = 0
    """How many stages before it had the same split. Each goes through it in an order of its own."""

    @property
    def training(self) -> Training:
        return self.stage.training

    @property
    def steps(self) -> int:
        return self.training.steps_on(self.source.records.size)

    @property
    def watched(self) -> list[str]:
        """What must be recorded along the way. A finished stage that has at least this need not be trained again."""
        watching = self.stage.watching
        watched = [f"{test.name} ({test.fingerprint}) every {watching.evaluate_every}" for test in self.curves]
        if watching.checkpoint_every:
            watched.append(f"a checkpoint every {watching.checkpoint_every}")
        return sorted([*watched, *watching.trackers])


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    model: ModelSettings
    registry: Registry
    seed: int
    lessons: tuple[Lesson, ...]
    tests: tuple[Source, ...] = ()

    def identity(self, lesson: Lesson, parent_key: str | None, machine: Mapping[str, Any]) -> dict[str, Any]:
        """All that decides the weights after one stage. `machine` is what `models.model_identity` says."""
        source, model = lesson.source, self.model
        is_supervised = lesson.training.objective == "supervised"
        has_vocabulary = not model.pretrained and model.tokenizer != "bpe"
        pretrained = models.fingerprint_pretrained(model.pretrained) if model.pretrained and not parent_key else []
        return {
            "model": model.stored(),
            "training": lesson.training.stored(),
            "seed": self.seed,
            "records": source.records.fingerprint if is_supervised else source.fingerprint,  # rewards need the rules
            "validation": lesson.validation.records.fingerprint if lesson.validation else None,
            "symbols": list(lesson.symbols) if has_vocabulary else None,
            "starts_from": parent_key or pretrained,
            **machine,
        }


def run_of(spec: Spec) -> Run:
    """The run that one variant asks for, with its first seed."""
    settings = settings_of(spec)
    sources = dict(zip(spec.splits, split_sources(spec, list(spec.splits)), strict=True))
    tests = tuple(sources[name] for name in held_out_splits(spec))
    # What only later stages train on joins the vocabulary then, so that appending a stage changes no earlier one.
    later = {stage.training.split for stage in settings.stages[1:] if stage.keys[0] == "stages"}
    later -= {settings.stages[0].training.split}
    symbols = _symbols(source for split, source in sources.items() if split not in later)

    lessons: list[Lesson] = []
    for stage in settings.stages:
        training = stage.training
        source = sources[spec.split(training.split).name]
        if stage.split_overrides:
            (source,) = split_sources(stage_spec(spec, stage), [training.split])
        validation = sources[spec.split(training.validation).name] if training.validation else None
        symbols |= _symbols(filter(None, (source, validation)))
        visit = sum(lesson.training.split == training.split for lesson in lessons)
        lessons.append(_lesson(stage, source, validation, tests, symbols, visit))
    name = "/".join(filter(None, (spec.name, spec.variant)))
    model = _fitted(settings.model, sources.values())
    return Run(name, model, spec.registry, settings.seeds[0], tuple(lessons), tests)


def run_on_files(source: Source, validation: Source | None) -> Run:
    """The run on record files, with the settings of the spec that was given beside them."""
    spec = source.spec
    settings = settings_of(spec)
    stage = settings.stages[-1]
    if stage.name != "training":
        key = stage.keys[0]
        raise SpecError(f"{key} names a split, which files lack; add --set {key}=null, and tune with --model")
    if stage.training.validation and not validation:
        raise SpecError("training.validation names a split, which files lack; give held-out files with --validation")
    rules = next(iter(spec.splits.values())).rules
    symbols = {*rules.alphabet, *map(Spelling().token, rules.transformations)}
    symbols |= _symbols(filter(None, (source, validation)))
    lesson = _lesson(stage, source, validation, (validation,) if validation else (), symbols, 0)
    return Run(spec.name, _fitted(settings.model, [source]), spec.registry, settings.seeds[0], (lesson,))


def _lesson(
    stage: Stage, source: Source, validation: Source | None, tests: Sequence[Source], symbols: set[str], visit: int
) -> Lesson:
    if stage.training.patience and not validation:
        raise SpecError(f"{stage.name}: patience needs records to validate on; name a split as validation, beside it")
    if stage.watching.evaluate_every and not tests:
        raise SpecError(f"{stage.name}: evaluate_every needs a test split, or with record files --validation")
    curves = tuple(tests) if stage.watching.evaluate_every else ()
    return Lesson(stage, source, validation, curves, tuple(sorted(symbols)), visit)


def _symbols(sources: Iterable[Source]) -> set[str]:
    return set(symbols_of(source.records for source in sources))


def _fitted(model: ModelSettings, sources: Iterable[Source]) -> ModelSettings:
    if model.pretrained and Path(model.pretrained).is_dir():  # workers have a working folder of their own
        return replace(model, pretrained=str(Path(model.pretrained).resolve()))
    if model.tokenizer == "symbols" and not all(source.spaced for source in sources):  # as only a manifest can tell
        return replace(model, tokenizer="characters")
    return model
