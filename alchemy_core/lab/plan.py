"""From a spec's variants to the stages and tests of an experiment. Whatever is wrong with them is refused here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core import models
from alchemy_core.api.registry import Registry
from alchemy_core.arrays import rows
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files.records import TEXTS, sample
from alchemy_core.files.sources import Source
from alchemy_core.lab.runs import Lesson, Run, run_of
from alchemy_core.lab.store import Identity, Store
from alchemy_core.lab.testing import Test
from alchemy_core.lab.training import StageJob
from alchemy_core.notations.codec import parse_pattern
from alchemy_core.runtime import log
from alchemy_core.spec.inherit import rivals
from alchemy_core.spec.lab import Decoding, settings_of
from alchemy_core.spec.model import Spec
from alchemy_core.spec.model_settings import ModelSettings
from alchemy_core.spec.schema import SPLIT
from alchemy_core.spec.stage_spec import KEYS_OF_FILES, NOT_FOR_FILES
from alchemy_core.wording import figure

MAX_TESTED = 5_000_000
_CONTROL_RECORDS = 500
_MEASURED_RECORDS = 500
_MANY_SYMBOLS = 1000

AskMachine: TypeAlias = Callable[[ModelSettings, Registry], Mapping[str, Any]]
"""`models.model_identity`, wherever the training will be."""
FindFolder: TypeAlias = Callable[[Lesson, Identity], Path]


@dataclass(frozen=True, eq=False)
class PlannedStage:
    """A stage of one variant and seed, with all that is asked of the model that it leaves."""

    job: StageJob
    control: Test | None
    """None where the control of the stage before stands for this one too."""
    tests: Sequence[Test]
    interventions: Sequence[Test]

    @property
    def all_tests(self) -> list[Test]:
        controls = [self.control] if self.control else []
        return [*controls, *self.tests, *self.interventions]


@dataclass(frozen=True, eq=False)
class PlannedVariant:
    spec: Spec
    run: Run
    seeds: Mapping[int, Sequence[PlannedStage]]


def checked_run(spec: Spec, overridden: Iterable[str]) -> Run:
    """The run of a variant, once it is known to be fit for an experiment."""
    run = run_of(spec)
    if not run.tests:
        raise AlchemyError(f"{spec.source.label}: an experiment needs splits: one to train on, and one to test on")
    most = MAX_TESTED // settings_of(spec).decoding.samples
    for test in run.tests:
        if test.split and test.records.size > most:
            message = f"has {figure(test.records.size)} records, but at most {most:,} are predicted"
            raise spec.error(test.split, ("size",), f"{message}; give it a size")
    for source in (*run.tests, *(lesson.source for lesson in run.lessons)):
        source.rulebook  # noqa: B018  (a manifest may need a plugin that is missing)
    if settings_of(spec).interventions:
        _refuse_answers_first(spec, run.tests)
    refuse_hidden_keys(spec, overridden)
    _refuse_sweeping_files(spec)
    refuse_unfit(run, run.tests)
    return run


def _refuse_answers_first(spec: Spec, tests: Sequence[Source]) -> None:
    place = f"{spec.source.locate(('interventions',))}: interventions"
    for test in tests:
        for codec in test.rulebook.codecs if test.shows_reasoning else ():
            if parse_pattern(codec.spelling.output)[0][1] != "reasoning":
                raise SpecError(f"{place}: {test.name} has its answer first, so no change of its trace can reach it")


def _refuse_sweeping_files(spec: Spec) -> None:
    """Variants would have the same records under different names."""
    for dotted in spec.swept:
        keys, splits = dotted.split("."), list(spec.splits.values())
        if keys[0] == "splits" and len(keys) > 2:
            keys, splits = keys[2:], [split for split in splits if split.name == keys[1]]
        if keys[0] in SPLIT and keys[0] not in KEYS_OF_FILES and all(split.files for split in splits):
            raise SpecError(f"{spec.source.locate(('sweep', dotted))}: {dotted}: {NOT_FOR_FILES}")


def refuse_hidden_keys(spec: Spec, overridden: Iterable[str]) -> None:
    """A key of `training` that is set or swept must reach some stage."""
    stages = [{*stage, *stage.get("sweep", ())} for stage in spec.document.get("stages") or ()]
    for dotted in (*overridden, *spec.swept):
        group, _, key = dotted.partition(".")
        if stages and group == "training" and all(keys & {key, *rivals(key)} for keys in stages):
            message = f"has no effect, since each stage has its own; name one, as in stages.0.{key}"
            raise SpecError(f"{spec.source.locate((group, key))}: {dotted}: {message}")


def refuse_unfit(run: Run, tests: Sequence[Source] = ()) -> None:
    """Refuse now what a late stage or a test would refuse after much training."""
    models.check_model(run.model, run.registry)
    sources = list(tests)
    for lesson in run.lessons:
        sources += filter(None, (lesson.source, lesson.validation, *lesson.curves))
        for tracker in lesson.stage.watching.trackers:
            if not find_spec(tracker):
                raise AlchemyError(f"the tracker {tracker} is not installed; run: pip install {tracker}")
    samples = [
        (source.name, source.records.table(sample(source.records, _MEASURED_RECORDS, "measured"), TEXTS))
        for source in dict.fromkeys(sources)
    ]
    if run.model.pretrained:
        return
    symbols, first = run.lessons[-1].symbols, run.lessons[0].source
    if first.files and run.model.tokenizer == "symbols" and len(symbols) > _MANY_SYMBOLS:
        advice = "if spaces do not part their atoms, set model.tokenizer: characters"
        log.warning("the files have %s distinct words, and each becomes one token; %s", f"{len(symbols):,}", advice)
    tokenizer = models.new_tokenizer(run.model.tokenizer, symbols, first.records)
    for name, table in samples:
        counts = rows.lengths(tokenizer.records(table["input"], table["output"])[0])
        if counts.max() > run.model.context:
            error = models.too_long(table["input"][int(counts.argmax())].as_py(), int(counts.max()), run.model.context)
            raise DataError(f"{name}: {error}")


def stage_jobs(run: Run, machine: Mapping[str, Any], find_folder: FindFolder) -> Iterator[StageJob]:
    """A job for each stage. Its key depends on the stages before it alone, so runs that begin alike share jobs."""
    before: StageJob | None = None
    for lesson in run.lessons:
        identity = run.identity(lesson, before.key if before else None, machine)
        folder = find_folder(lesson, identity)
        before = StageJob(
            replace(run, lessons=(), tests=()), lesson, identity, machine, folder, before.folder if before else None
        )
        yield before


def plan_variant(spec: Spec, run: Run, store: Store, ask_machine: AskMachine) -> PlannedVariant:
    settings = settings_of(spec)
    machine = ask_machine(run.model, run.registry)
    once = replace(settings.decoding, samples=1)
    traced = [source for source in run.tests if source.shows_reasoning]
    seeds = {}
    for seed in settings.seeds:
        tests = [Test(source, settings.decoding, seed) for source in run.tests]
        interventions = [
            Test(source, once, seed, intervention=kind) for source in traced for kind in settings.interventions
        ]
        jobs = stage_jobs(
            replace(run, seed=seed), machine, lambda lesson, identity: store.folder_for(identity, lesson.watched)
        )
        seeds[seed] = [PlannedStage(job, _control(job), tests, interventions) for job in jobs]
    return PlannedVariant(spec, run, seeds)


def _control(job: StageJob) -> Test | None:
    """A stage that sees no labels has none to learn, and how much a short fine-tuning learns is the very question."""
    lesson = job.lesson
    if job.parent and (lesson.training.objective != "supervised" or lesson.stage.name == "finetune"):
        return None
    return Test(lesson.source, Decoding(), job.run.seed, _CONTROL_RECORDS, gives_trace=lesson.source.has_random_labels)
