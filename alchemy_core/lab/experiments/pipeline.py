"""An experiment from end to end: check, plan, train, test, collect and report, for each variant and seed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from filelock import FileLock

from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files import open_cluster, safe_name, write_bytes
from alchemy_core.lab.experiments.collector import Collector
from alchemy_core.lab.experiments.notes import notes_on_absent_figures, notes_on_results
from alchemy_core.lab.experiments.plan import PendingJobs, VariantPlan, pending_jobs, plan_variant
from alchemy_core.lab.experiments.scheduler import Job, Pool, Scheduler
from alchemy_core.lab.experiments.unused_labels import notes_on_unused_labels
from alchemy_core.lab.models.backends import gpu_count, model_identity, warm_up
from alchemy_core.lab.models.device_errors import release_gpu_memory
from alchemy_core.lab.models.model import DivergedError
from alchemy_core.lab.models.placement import Placement, divide_workers, worker_count
from alchemy_core.lab.planning.idle_sweeps import refuse_idle_sweep
from alchemy_core.lab.planning.overlaps import AuditCache, refuse_shared_validation, with_left_out
from alchemy_core.lab.planning.refusals import checked_run
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.reporting import report_files
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.stored.folder import from_rows
from alchemy_core.lab.reporting.stored.results import StoredExperiment
from alchemy_core.lab.reporting.tables import summary_tables
from alchemy_core.lab.results.advice import Invocation, advice_on, shortfalls_in
from alchemy_core.lab.results.archive import archive_results
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.csv_files import as_csv, csv_rows
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.experiment_record import EXPERIMENT_RECORD, ExperimentRecord, experiment_record
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.provenance import Provenance, provenance_of
from alchemy_core.lab.results.provenance_copies import PROVENANCE
from alchemy_core.lab.results.selection import chosen_outcomes, notes_on_choices, unselected_values
from alchemy_core.lab.results.warnings import warnings_about
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.lab.store import Store
from alchemy_core.lab.testing.probes import refuse_impossible_probes
from alchemy_core.lab.training.jobs import Machine
from alchemy_core.plugin import StrPath
from alchemy_core.runtime import log, worker_processes
from alchemy_core.spec import Loader, Spec, SpecLike
from alchemy_core.utils import parallel
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.wording import listing

_WORKERS_NEED = ("torch", "transformers", "accelerate")
_JOBS_ON_A_CLUSTER = 10_000
"""How many jobs a cluster is given at once. Its own scheduler queues them."""


def run_experiment(
    spec: SpecLike, output: StrPath | None, loader: Loader, workers: int, cluster: str | None, progress: Progress
) -> Experiment:
    """Do what the results folder does not hold yet, and write the results."""
    variants = loader.variants(spec)
    name = variants[0].name
    folder = Path("results", safe_name(name)) if output is None else Path(output)
    if folder.is_file():
        raise AlchemyError(f"{folder} is a file; name a folder")

    audits = AuditCache()
    runs = _checked_runs(variants, loader, audits)
    provenance = provenance_of(spec, loader.overrides, variants, _stage_specs(runs))

    collector = Collector(audits)
    with _connect(cluster, variants, folder) as cluster_pool:
        plans = _plans(variants, runs, folder, cluster_pool)
        placements = _placements(plans)
        if not cluster_pool:
            workers = worker_count(placements.values(), workers)
        pending = pending_jobs(plans, workers)
        meanwhile = partial(_prepare_results, collector, runs)
        diverged = _run_jobs(pending, placements, cluster_pool, workers, progress, meanwhile)

    failed = _diverged_variants(plans, diverged)
    plans = [plan for plan in plans if not plan.has_any(diverged)]
    outcomes: list[SplitOutcome] = []
    for plan in plans:
        outcomes += collector.outcomes(plan)

    experiment = Experiment(name, folder, outcomes, trained=len(pending.training), tested=pending.evaluation_count)
    rows = csv_rows(experiment)
    record = experiment_record(outcomes, provenance)
    stored = from_rows(folder, rows, record)

    shown = chosen_outcomes(outcomes)
    record["warnings"] = [*map(_warning_of_divergence, failed), *warnings_about(shown, _variant_labels(stored))]
    record["notes"] = [
        *notes_on_results(plans, outcomes),
        *notes_on_choices(outcomes, failed),
        *notes_on_unused_labels(outcomes, [*variants, *_variants_without_overrides(spec, loader)]),
        *provenance.notes,
    ]
    with FileLock(folder / ".lock"):  # another experiment may end in this folder at the same time
        archive_notes = _write_results(folder, rows, record, provenance)
        report_files.write_report(folder, log.info)

    invocation = Invocation("experiment", [spec], loader, [("--output", output), ("--cluster", cluster)])
    return replace(
        experiment,
        summary=summary_tables(stored),
        cached=pending.cached,
        notes=[*notes_on_absent_figures(plans), *record["notes"], *archive_notes],
        warnings=record["warnings"],
        advice=advice_on(shortfalls_in(shown), invocation),
    )


def _checked_runs(variants: Sequence[Spec], loader: Loader, audits: AuditCache) -> list[Run]:
    """The run of each variant. All that can be refused is refused here, before anything is written."""
    runs = [checked_run(variant, loader.overrides) for variant in variants]
    _refuse_unlike_validation(variants, runs)
    refuse_idle_sweep(variants, runs)
    for variant, run in zip(variants, runs, strict=True):
        refuse_shared_validation(variant, run, audits)
        if lab_settings(variant).probes:
            refuse_impossible_probes(variant, run)
    return with_left_out(runs, audits)


def _refuse_unlike_validation(variants: Sequence[Spec], runs: Sequence[Run]) -> None:
    """Refuse rivals whose validation records differ: `select` would choose the easiest, and not the best model."""
    first_records: dict[tuple[str, ...], str] = {}
    for spec, run in zip(variants, runs, strict=True):
        settings = lab_settings(spec)
        for split in run.tests:
            if split.name != settings.selects_on:
                continue
            records_of_rivals = first_records.setdefault(unselected_values(spec), split.fingerprint)
            if split.fingerprint != records_of_rivals:
                raise SpecError(
                    f"{spec.source.locate(('select',))}: select: {listing(settings.select)} changes the records of "
                    f"{split.name}, so its values cannot be compared there; sweep it for the training split alone"
                )


def _stage_specs(runs: Sequence[Run]) -> list[Spec]:
    """The specs that give the stages their records. A stage's own sweep makes one for each value."""
    specs = []
    for run in runs:
        specs += [source.spec for source in run.trained_sources]
    return specs


def _connect(cluster: str | None, variants: Sequence[Spec], folder: Path) -> AbstractContextManager[Executor | None]:
    if cluster:
        return open_cluster(cluster, variants, folder, _WORKERS_NEED)
    return nullcontext()


def _plans(variants: Sequence[Spec], runs: Sequence[Run], folder: Path, cluster: Executor | None) -> list[VariantPlan]:
    store = Store(folder.resolve() / "runs")
    return [plan_variant(spec, run, store, _machine(run, cluster)) for spec, run in zip(variants, runs, strict=True)]


def _machine(run: Run, cluster: Executor | None) -> Machine:
    """Where a run will train. A cluster's workers may have GPUs where this machine has none."""
    if cluster:
        return cluster.submit(model_identity, run.model, run.registry).result()
    return model_identity(run.model, run.registry)


def _placements(plans: Sequence[VariantPlan]) -> dict[Path, Placement]:
    """Where the model of each stage is computed, by its folder."""
    placements = {}
    for plan in plans:
        for job in plan.jobs:
            placements[job.folder] = Placement(job.run.model, job.run.registry, job.machine)
    return placements


def _run_jobs(
    pending: PendingJobs,
    placements: Mapping[Path, Placement],
    cluster: Executor | None,
    workers: int,
    progress: Progress,
    meanwhile: Callable[[], None],
) -> dict[Path, str]:
    """Run the jobs on a cluster, in worker processes, or here. Returns the stages that diverged."""
    jobs: list[Job] = [*pending.training, *pending.evaluation]
    if not jobs:
        return {}

    cores = 0 if cluster else min(workers, parallel.cores())
    scheduler = Scheduler(jobs, placements, progress, cores)
    useful_workers = min(workers, max(len(pending.training), len(pending.evaluation)))
    if cluster:
        scheduler.run_on([Pool(cluster, _JOBS_ON_A_CLUSTER)], meanwhile)
    elif useful_workers > 1:
        for job in pending.training:
            warm_up(job.run.model, job.run.registry)
        with _local_pools([placements[job.folder] for job in jobs], useful_workers) as pools:
            scheduler.run_on(pools, meanwhile)
    else:
        scheduler.run_here(meanwhile)
    return scheduler.diverged


@contextmanager
def _local_pools(of_jobs: Sequence[Placement], workers: int) -> Iterator[list[Pool]]:
    """Worker processes for these jobs. Those of GPUs are kept apart, since each holds memory on its GPU."""
    gpu_jobs = sum(placement.needs_gpu for placement in of_jobs)
    gpus = 0
    if gpu_jobs:
        gpus = gpu_count()
        release_gpu_memory()  # that of the models which were tried while the spec was checked
    divided = divide_workers(workers, gpus, gpu_jobs, len(of_jobs) - gpu_jobs)

    with ExitStack() as stack:
        pools = []
        for size, has_gpus in ((divided.on_gpus, True), (divided.on_cores, False)):
            if size:
                executor = stack.enter_context(worker_processes(size))
                pools.append(Pool(executor, size, has_gpus))
        yield pools


def _prepare_results(collector: Collector, runs: Sequence[Run]) -> None:
    """Do the slow parts of the results that need no model, while the workers train."""
    for run in runs:
        collector.prepare(run)


def _diverged_variants(plans: Sequence[VariantPlan], diverged: Mapping[Path, str]) -> list[Spec]:
    """The variants with a stage that diverged. That is an error, unless `select` has another value to choose."""
    failed = []
    still_in_the_running = set()
    for plan in plans:
        if plan.has_any(diverged):
            failed.append(plan.spec)
        else:
            still_in_the_running.add(unselected_values(plan.spec))

    for spec in failed:
        has_a_rival = lab_settings(spec).select and unselected_values(spec) in still_in_the_running
        if not has_a_rival:
            raise DivergedError("\n".join(diverged.values()))
    return failed


def _warning_of_divergence(spec: Spec) -> str:
    return f"{spec.variant} diverged with some seed, so it has no results and was not chosen"


def _variants_without_overrides(spec: SpecLike, loader: Loader) -> list[Spec]:
    """The variants that the spec has without the overrides, which its labels were written for."""
    if not loader.overrides:
        return []
    try:
        return loader.replacing({}).variants(spec)
    except AlchemyError:  # it may need them
        return []


def _variant_labels(stored: StoredExperiment) -> Callable[[SplitOutcome], str]:
    """A function that calls an outcome's variant what the report calls it."""
    labels = Labels(stored)
    by_name = {result.variant.name: labels.variant(result) for result in stored.results}
    return lambda outcome: by_name[outcome.variant]


def _write_results(
    folder: Path, rows: Mapping[str, Sequence[Row]], record: ExperimentRecord, provenance: Provenance
) -> list[str]:
    """Write the provenance, the CSV files and the record. Returns a note if earlier ones were archived."""
    files = {name: as_csv(of_file).encode() for name, of_file in rows.items()}
    files[EXPERIMENT_RECORD] = json.dumps(record, indent=1, ensure_ascii=False).encode()

    old_files = [folder / name for name in files if (folder / name).is_file()]
    old_outputs = old_files + report_files.existing_files(folder)
    archive_note = archive_results(folder, old_outputs, provenance, files["results.csv"])

    for name, data in provenance.files.items():
        write_bytes(folder / PROVENANCE / name, data)
    for name, data in files.items():
        if data:
            write_bytes(folder / name, data)
    return [archive_note] if archive_note else []
