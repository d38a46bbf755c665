"""An experiment: audit, train, predict, score and report, for each variant and seed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from filelock import FileLock

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files import file_name, open_cluster, write_bytes
from alchemy_core.lab import report
from alchemy_core.lab.experiments.collector import (
    TrainedRanges,
    notes_on,
    notes_on_curves,
    notes_on_probes,
    outcomes_of,
)
from alchemy_core.lab.experiments.plan import AskMachine, PlannedVariant, plan_variant
from alchemy_core.lab.experiments.scheduler import Schedule
from alchemy_core.lab.models.backends import gpu_count, model_identity, warm_up
from alchemy_core.lab.models.model import DivergedError
from alchemy_core.lab.planning.idle_sweeps import refuse_idle_sweep
from alchemy_core.lab.planning.overlaps import SharedAudits, leaving_out, refuse_shared_validation
from alchemy_core.lab.planning.refusals import checked_run
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.tables import summary
from alchemy_core.lab.results.archive import set_aside
from alchemy_core.lab.results.csv_files import csv_files
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.provenance import FOLDER, Provenance, provenance_of
from alchemy_core.lab.results.selection import chosen, notes_on_choices, other_values
from alchemy_core.lab.results.warnings import notes_on_architectures, warnings_about
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.store import StageJob, Store, is_finished
from alchemy_core.lab.testing.evaluations import TestJob, Trial
from alchemy_core.lab.testing.probes import refuse_unprobed
from alchemy_core.lab.testing.shortcuts import Shortcuts
from alchemy_core.plugin import Registry, StrPath
from alchemy_core.spec import Loader, Spec, SpecLike
from alchemy_core.utils import parallel
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.wording import listing

_WORKERS_NEED = ("torch", "transformers", "accelerate", "matplotlib", "jinja2")
_ON_A_CLUSTER = 10_000
"""How many jobs a cluster is given at once. Its own scheduler queues them."""


def run_experiment(
    spec: SpecLike, output: StrPath | None, loader: Loader, workers: int, cluster: str | None, progress: Progress
) -> Experiment:
    variants = loader.variants(spec)
    folder = Path("results", file_name(variants[0].name)) if output is None else Path(output)
    if folder.is_file():
        raise AlchemyError(f"{folder} is a file; name a folder")
    runs = [checked_run(variant, loader.overrides) for variant in variants]
    _refuse_unlike_validation(variants, runs)
    refuse_idle_sweep(variants, runs)
    audits = SharedAudits()
    ranges = TrainedRanges()
    shortcuts = Shortcuts()
    for variant, run in zip(variants, runs, strict=True):
        refuse_shared_validation(variant, run, audits)
        if lab_settings(variant).probes:
            refuse_unprobed(variant, run)
    runs = leaving_out(runs, audits)
    stage_specs = [lesson.source.spec for run in runs for lesson in run.lessons]
    provenance = provenance_of(spec, loader.overrides, variants, stage_specs)

    with ExitStack() as stack:
        pool: Executor | None = None
        ask_machine: AskMachine = model_identity
        if cluster:
            pool = stack.enter_context(open_cluster(cluster, variants, folder, _WORKERS_NEED))
            ask_machine = partial(_ask_a_worker, pool)
        store = Store(folder.resolve() / "runs")
        planned = [plan_variant(variant, run, store, ask_machine) for variant, run in zip(variants, runs, strict=True)]
        training, testing, total = _undone(planned, workers)

        def prepare_report() -> None:
            import_module("alchemy_core.lab.report.drawing")
            for run in runs:
                audits.of(run)
                audits.of_labelled(run)
                ranges.of(run)
                shortcuts.of(run)

        cores = 0 if cluster else min(workers, parallel.cores())
        workers = _ON_A_CLUSTER if cluster else min(workers, max(len(training), len(testing)))
        if not cluster and workers > 1:
            for job in training:
                warm_up(job.run.model, job.run.registry)
            pool = stack.enter_context(parallel.processes(workers))
        schedule = Schedule(training, testing, progress, cores)
        if training or testing:
            gpus = 0 if cluster else gpu_count()
            schedule.carry_out(pool, workers, gpus, prepare_report)

    planned, lost = _without_diverged(planned, schedule.diverged)
    outcomes = [outcome for variant in planned for outcome in outcomes_of(variant, audits, ranges, shortcuts)]
    tested = sum(len(job.tests) for job in testing)
    labels = Labels(outcomes)
    notes = [
        *notes_on(planned),
        *notes_on_curves(outcomes),
        *notes_on_probes(outcomes),
        *notes_on_architectures(chosen(outcomes)),
        *notes_on_choices(outcomes, lost),
        *labels.unused([*variants, *_as_written(spec, loader)]),
        *provenance.notes,
    ]
    warnings = [
        f"{variant.variant} diverged with some seed, so it has no results and was not chosen" for variant in lost
    ]
    warnings += warnings_about(chosen(outcomes), labels.variant)
    trained = len(training)
    cached = total - len(training) - tested
    done = Experiment(variants[0].name, folder, outcomes, summary(outcomes), trained, tested, notes, warnings, cached)
    with FileLock(folder / ".lock"):  # another experiment may end in this folder at the same time
        return _written(done, provenance)


def _as_written(spec: SpecLike, loader: Loader) -> list[Spec]:
    """The variants that the spec has without the overrides, which its labels were written for."""
    if loader.overrides:
        with suppress(AlchemyError):  # it may need them
            return loader.replacing({}).variants(spec)
    return []


def _without_diverged(
    planned: Sequence[PlannedVariant], diverged: Mapping[Path, str]
) -> tuple[list[PlannedVariant], list[Spec]]:
    """A variant that diverged is an error, unless `select` has another value to choose. Also gives those that did."""
    sound = [variant for variant in planned if not any(job.folder in diverged for job in variant.jobs)]
    lost = [variant.spec for variant in planned if variant not in sound]
    contests = {other_values(v.spec) for v in sound}
    if any(not lab_settings(spec).select or other_values(spec) not in contests for spec in lost):
        raise DivergedError("\n".join(diverged.values()))
    return sound, lost


def _written(done: Experiment, provenance: Provenance) -> Experiment:
    folder = done.folder
    tables = csv_files(done)
    outputs = [path for name in tables if (path := folder / name).is_file()] + report.files_in(folder)
    moved = set_aside(folder, outputs, provenance, tables["results.csv"])
    for name, data in provenance.files.items():
        write_bytes(folder / FOLDER / name, data)
    for name, data in tables.items():
        if data:
            write_bytes(folder / name, data)
    report.write_report(done, provenance.spec_text, provenance.command)
    return replace(done, notes=[*done.notes, *moved])


def _refuse_unlike_validation(variants: Sequence[Spec], runs: Sequence[Run]) -> None:
    """Or `select` would choose the easiest records, and not the best model."""
    first: dict[tuple[str, ...], str] = {}
    for spec, run in zip(variants, runs, strict=True):
        for split in (test for test in run.tests if test.name == spec.roles.selects_on):
            if first.setdefault(other_values(spec), split.fingerprint) != split.fingerprint:
                selected = listing(lab_settings(spec).select)
                raise SpecError(
                    f"{spec.source.locate(('select',))}: select: {selected} changes the records of "
                    f"{split.name}, so its values cannot be compared there; sweep it for the training split alone"
                )


def _undone(planned: Sequence[PlannedVariant], workers: int) -> tuple[list[StageJob], list[TestJob], int]:
    """The jobs that are left, each once, and the number of all stages and tests."""
    jobs = {job.folder: job for variant in planned for job in variant.jobs}
    training = {folder: job for folder, job in jobs.items() if not is_finished(folder)}
    for job in training.values():
        job.refuse_other_contents()
    wanted: dict[Path, dict[str, Trial]] = defaultdict(dict)
    for variant in planned:
        for job in variant.jobs:
            wanted[job.folder].update((test.key, test) for test in variant.all_tests(job))
    missing = {
        folder: [test for test in tests.values() if folder in training or test.stored_scores(folder) is None]
        for folder, tests in wanted.items()
    }
    # A model is loaded once for all its tests, unless that would leave workers idle.
    shares = max(1, workers // max(1, sum(map(bool, missing.values()))))
    testing = [
        TestJob(folder, tests[share::shares], jobs[folder].run.registry, jobs[folder].run.model.backend)
        for folder, tests in missing.items()
        for share in range(min(shares, len(tests)))
    ]
    return list(training.values()), testing, len(jobs) + sum(map(len, wanted.values()))


def _ask_a_worker(pool: Executor, model: ModelSettings, registry: Registry) -> Mapping[str, object]:
    """A cluster's workers may have GPUs where this machine has none."""
    return pool.submit(model_identity, model, registry).result()
