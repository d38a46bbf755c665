"""A run: one model and its stages, each with its records. It holds all that decides the weights."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from alchemy_core.errors import SpecError
from alchemy_core.files import Source, split_sources
from alchemy_core.lab.planning.abacus import with_atoms
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.record_counts import count_records
from alchemy_core.lab.planning.vocabulary import ModelVocabulary
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.plugin import Registry
from alchemy_core.spec import Spec, Spelling, stage_spec

MAX_TESTED = 5_000_000
"""The most outputs that a model is asked for on one split."""


@dataclass(frozen=True, eq=False)
class StageData:
    """A stage of the spec, with the records and the vocabulary that it needs. It is the same for every seed."""

    stage: Stage
    source: Source
    """The records to train on."""
    validation: Source | None
    curves: tuple[Source, ...]
    """The splits whose accuracy is followed during training."""
    symbols: tuple[str, ...]
    """The model's vocabulary from this stage on."""
    problems: int | None
    """The number of distinct problems among its records, or None where they are too many to count."""
    index: int
    """How many stages come before it."""
    visit: int
    """How many stages before it had the same split. Each goes through the split in an order of its own."""
    rehearsed: tuple[Source, ...]
    """The records of earlier stages that it mixes in."""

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

    @property
    def measured(self) -> list[Source]:
        """The splits that are measured during training, for validation or for a curve."""
        if self.validation:
            return [self.validation, *self.curves]
        return list(self.curves)


@dataclass(frozen=True, eq=False)
class Run:
    """One model with one seed: the stages that train it, and the splits that test it."""

    name: str
    model: ModelSettings
    registry: Registry
    seed: int
    stages: tuple[StageData, ...]
    tests: tuple[Source, ...] = ()
    """The splits that get results: the test splits, and then those of validation."""
    left_out: Mapping[str, LeftOut] = field(default_factory=dict)
    """The records that count in no figure, by the name of each test that has any."""

    @property
    def trained_sources(self) -> list[Source]:
        """For each stage, the records that it trains on."""
        return [data.source for data in self.stages]

    @property
    def labelled_sources(self) -> list[Source]:
        """For each stage, the latest records so far whose labels the model was shown."""
        sources = [self.stages[0].source]
        for data in self.stages[1:]:
            shows_labels = data.stage.learns_from == "records"
            sources.append(data.source if shows_labels else sources[-1])
        return sources


def run_of(spec: Spec) -> Run:
    """The run that one variant asks for, with its first seed."""
    settings = lab_settings(spec)
    sources = dict(zip(spec.splits, split_sources(spec, list(spec.splits)), strict=True))
    tests = [sources[name] for name in spec.test_splits]
    model = _adjusted_model(settings.model, sources.values())

    # What only later stages train on joins the vocabulary then, so that appending a stage changes no earlier one.
    later_splits = _only_trained_later(settings.stages)
    vocabulary = ModelVocabulary(reads_all_words=model.tokenizer == "symbols" and not model.pretrained)
    vocabulary.add(source for split, source in sources.items() if split not in later_splits)

    stages: list[StageData] = []
    for stage in settings.stages:
        source = sources[spec.split(stage.split).name]
        if stage.split_overrides:
            (source,) = split_sources(stage_spec(spec, stage.trained_split), [stage.split])
        validation = sources[spec.split(stage.validation).name] if stage.validation else None
        vocabulary.add([source, validation])
        stages.append(_stage_data(stage, source, validation, tests, vocabulary, earlier=stages))

    for split in spec.validation_splits:
        # One that is too large to predict can still pick the weights, since that takes a sample.
        outputs = sources[split].records.size * spec.evaluation.decoding.samples
        if outputs <= MAX_TESTED or split == settings.selects_on:
            tests.append(sources[split])

    model = with_atoms(model, [*sources.values(), *(data.source for data in stages)], stages[-1].symbols)
    name = f"{spec.name}/{spec.variant}" if spec.variant else spec.name
    return Run(name, model, spec.registry, settings.seeds[0], tuple(stages), tuple(tests))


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
    vocabulary = ModelVocabulary(symbols={*rules.alphabet, *map(Spelling().token, rules.transformations)})
    vocabulary.add([source, validation])

    tests = [validation] if validation else []
    data = _stage_data(stage, source, validation, tests, vocabulary, earlier=[])
    model = with_atoms(_adjusted_model(settings.model, [source]), [source], data.symbols)
    return Run(spec.name, model, spec.registry, settings.seeds[0], (data,))


def _only_trained_later(stages: Sequence[Stage]) -> set[str]:
    """The splits that later stages train on, and the first does not. That of `finetune` is not among them."""
    first, *later = stages
    return {stage.split for stage in later if not stage.is_finetune} - {first.split}


def _stage_data(
    stage: Stage,
    source: Source,
    validation: Source | None,
    tests: Sequence[Source],
    vocabulary: ModelVocabulary,
    earlier: Sequence[StageData],
) -> StageData:
    if stage.patience and not validation:
        raise SpecError(f"{stage.name}: patience needs records to validate on; name a split as validation, beside it")
    if stage.evaluate_every and not tests:
        raise SpecError(f"{stage.name}: evaluate_every needs a test split, or with record files --validation")

    rehearsed = []
    if stage.rehearse and stage.rehearse.records:
        rehearsed = [data.source for data in earlier if data.stage.learns_from == "records"]

    return StageData(
        stage=stage,
        source=source,
        validation=validation,
        curves=tuple(tests) if stage.evaluate_every else (),
        symbols=tuple(sorted(vocabulary.symbols)),
        problems=count_records(source).problems,
        index=len(earlier),
        visit=sum(data.stage.split == stage.split for data in earlier),
        rehearsed=tuple(rehearsed),
    )


def _adjusted_model(model: ModelSettings, sources: Iterable[Source]) -> ModelSettings:
    """The model's settings, with the full path of a pretrained folder, and a tokenizer that suits these records."""
    if model.pretrained and Path(model.pretrained).is_dir():  # workers have a working folder of their own
        return replace(model, pretrained=str(Path(model.pretrained).resolve()))
    if model.tokenizer == "symbols" and not all(source.spaced for source in sources):  # as only a manifest can tell
        return replace(model, tokenizer="characters")
    return model
