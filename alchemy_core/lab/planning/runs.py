"""A run: a model and its stages, each with its records. It holds all that decides the weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from alchemy_core.errors import SpecError
from alchemy_core.files import Source, split_sources, symbols_of
from alchemy_core.lab.models.checkpoints import fingerprint_pretrained
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.record_counts import MOST_READ, census, has_open_vocabulary
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.plugin import BUILT_IN, Registry, title
from alchemy_core.spec import Spec, Spelling, stage_spec

MAX_TESTED = 5_000_000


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
    number: int = 0
    """How many stages come before it."""
    rehearsed: tuple[Source, ...] = ()
    """Those of the earlier stages whose true records it mixes in."""
    problems: int | None = None
    """The distinct ones among its records. None where they are too many to count."""
    rare_symbols: frozenset[str] = frozenset()
    """Those of `symbols` that only reading all records has found."""

    @property
    def steps(self) -> int:
        return self.stage.steps_on(self.source.records.size)

    @property
    def watched(self) -> list[str]:
        """What must be recorded along the way. A finished stage that has at least this need not be trained again."""
        stage = self.stage
        watched = [f"{test.name} ({test.fingerprint}) every {stage.evaluate_every}" for test in self.curves]
        if stage.checkpoint_every:
            watched.append(f"a checkpoint every {stage.checkpoint_every}")
        return sorted([*watched, *stage.trackers])


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    model: ModelSettings
    registry: Registry
    seed: int
    lessons: tuple[Lesson, ...]
    tests: tuple[Source, ...] = ()
    """The splits that get results: the test splits, and then those of validation."""
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    """By the name of a test that has any."""

    def identity(self, lesson: Lesson, parent_key: str | None, machine: Mapping[str, Any]) -> dict[str, Any]:
        """All that decides the weights after one stage. `machine` is what `model_identity` says."""
        source = lesson.source
        model = self.model
        stage = lesson.stage
        plugins = self._plugins(lesson.stage)
        needs_rules = stage.learns_from != "records" or bool(plugins)  # for rewards
        has_vocabulary = not model.pretrained and model.tokenizer != "bpe"
        pretrained = fingerprint_pretrained(model.pretrained) if model.pretrained and not parent_key else []
        return {
            "model": model.stored(),
            "training": stage.stored(),
            "seed": self.seed,
            "records": source.fingerprint if needs_rules else source.records.fingerprint,
            "validation": lesson.validation.records.fingerprint if lesson.validation else None,
            "symbols": list(lesson.symbols) if has_vocabulary else None,
            "starts_from": parent_key or pretrained,
            **({"plugins": plugins} if plugins else {}),
            **machine,
        }

    def _plugins(self, stage: Stage) -> dict[str, dict[str, Any]]:
        """Its objective and its reward, but for built-ins that are as they always were."""
        registry = self.registry
        offers = filter(
            None, (registry.objectives[stage.objective], registry.metrics.get(stage.keys.get("reward", "")))
        )
        origins = {title(offer): registry.origins[offer] for offer in offers}
        return {name: asdict(origin) for name, origin in origins.items() if origin.plugin != BUILT_IN or origin.digest}


def run_of(spec: Spec) -> Run:
    """The run that one variant asks for, with its first seed."""
    settings = lab_settings(spec)
    sources = dict(zip(spec.splits, split_sources(spec, list(spec.splits)), strict=True))
    tests = tuple(sources[name] for name in spec.test_splits)
    # What only later stages train on joins the vocabulary then, so that appending a stage changes no earlier one.
    later = {stage.split for stage in settings.stages[1:] if not stage.is_finetune}
    later -= {settings.stages[0].split}
    first = [source for split, source in sources.items() if split not in later]
    model = _fitted(settings.model, sources.values())
    symbols = _symbols(first)
    words = _words(first, model)

    lessons: list[Lesson] = []
    for stage in settings.stages:
        source = sources[spec.split(stage.split).name]
        if stage.split_overrides:
            (source,) = split_sources(stage_spec(spec, stage.trained_split), [stage.split])
        validation = sources[spec.split(stage.validation).name] if stage.validation else None
        symbols |= _symbols(filter(None, (source, validation)))
        words |= _words(filter(None, (source, validation)), model)
        visit = sum(lesson.stage.split == stage.split for lesson in lessons)
        shown = (lesson.source for lesson in lessons if lesson.stage.learns_from == "records")
        rehearsed = tuple(shown) if stage.rehearse and stage.rehearse.records else ()
        lesson = _lesson(stage, source, validation, tests, symbols | words)
        rare = frozenset(words - symbols)
        lessons.append(replace(lesson, visit=visit, number=len(lessons), rehearsed=rehearsed, rare_symbols=rare))
    name = "/".join(filter(None, (spec.name, spec.variant)))
    for split in spec.validation_splits:
        # One that is too large to predict can still pick the weights, since that takes a sample.
        if sources[split].records.size * spec.evaluation.decoding.samples <= MAX_TESTED or split == settings.selects_on:
            tests += (sources[split],)
    return Run(name, model, spec.registry, settings.seeds[0], tuple(lessons), tests)


def run_on_files(source: Source, validation: Source | None) -> Run:
    """The run on record files, with the settings of the spec that was given beside them."""
    spec = source.spec
    settings = lab_settings(spec)
    stage = settings.stages[-1]
    if stage.name != "training":
        key = stage.origin[0]
        raise SpecError(f"{key} names a split, which files lack; add --set {key}=null, and tune with --model")
    if stage.validation and not validation:
        raise SpecError("training.validation names a split, which files lack; give held-out files with --validation")
    rules = next(iter(spec.splits.values())).rules
    symbols = {*rules.alphabet, *map(Spelling().token, rules.transformations)}
    symbols |= _symbols(filter(None, (source, validation)))
    lesson = _lesson(stage, source, validation, (validation,) if validation else (), symbols)
    return Run(spec.name, _fitted(settings.model, [source]), spec.registry, settings.seeds[0], (lesson,))


def _lesson(
    stage: Stage, source: Source, validation: Source | None, tests: Sequence[Source], symbols: set[str]
) -> Lesson:
    if stage.patience and not validation:
        raise SpecError(f"{stage.name}: patience needs records to validate on; name a split as validation, beside it")
    if stage.evaluate_every and not tests:
        raise SpecError(f"{stage.name}: evaluate_every needs a test split, or with record files --validation")
    curves = tuple(tests) if stage.evaluate_every else ()
    return Lesson(stage, source, validation, curves, tuple(sorted(symbols)), problems=census(source).problems)


def _symbols(sources: Iterable[Source]) -> set[str]:
    return set(symbols_of(source.records for source in sources))


def _words(sources: Iterable[Source], model: ModelSettings) -> set[str]:
    """Those of all records that code writes, where each word needs a token. `symbols` has only a sample's."""
    words: set[str] = set()
    if model.pretrained or model.tokenizer != "symbols":
        return words
    for source in filter(has_open_vocabulary, sources):
        found = census(source)
        if found.may_lack_words:
            raise SpecError(
                f"{source.name} has too many different words to find them all, and each needs a token; set "
                f"model.tokenizer: characters, or give it a size of at most {MOST_READ:,}"
            )
        words |= found.words
    return words


def _fitted(model: ModelSettings, sources: Iterable[Source]) -> ModelSettings:
    if model.pretrained and Path(model.pretrained).is_dir():  # workers have a working folder of their own
        return replace(model, pretrained=str(Path(model.pretrained).resolve()))
    if model.tokenizer == "symbols" and not all(source.spaced for source in sources):  # as only a manifest can tell
        return replace(model, tokenizer="characters")
    return model
