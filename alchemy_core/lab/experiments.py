"""An experiment: audit, train, fine-tune, predict, score and report, for each variant and seed."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alchemy_core import parallel
from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.auditing.audit import audit_datasets
from alchemy_core.data.loading import splits_of
from alchemy_core.errors import AlchemyError
from alchemy_core.files.names import file_name
from alchemy_core.jobs.cluster import open_cluster
from alchemy_core.lab.csv_files import write_csv_files
from alchemy_core.lab.results import Check, Control, Experiment, Outcome, TrainedStage
from alchemy_core.lab.runs import Run, read_record, run_of
from alchemy_core.lab.tasks import Testing, Training, carry_out
from alchemy_core.parallel import Progress, no_progress
from alchemy_core.spec.checking import defaults
from alchemy_core.spec.lab import settings_of
from alchemy_core.spec.lab_schema import LAB
from alchemy_core.spec.load import Loader, Overrides
from alchemy_core.spec.model import Spec
from alchemy_core.spec.source import find_spec
from alchemy_core.wording import figure

MAX_TESTED = 5_000_000
_FIT_RECORDS = 500
_WORKERS_NEED = ("torch", "transformers", "accelerate", "matplotlib", "jinja2")


@dataclass(frozen=True)
class _Planned:
    spec: Spec
    first: Training
    last: Training
    fit: Testing
    test: Testing
    audit: dict[str, Any]

    def outcome(self) -> Outcome:
        record = read_record(self.last.path) or {}
        stage = TrainedStage(
            self.last.path,
            2 if self.last.parent else 1,
            True,
            record["training"]["split"],
            "supervised",
            {},
            0,
            [Check(**check) for check in record["history"]],
            [],
            Control(self.fit.scores()["full"]["exact_match_accuracy"]),
            record["architecture"],
            record["model"].get("positions", ""),
            record["parameters"],
            record["device"],
            record["precision"],
            record["versions"],
        )
        test = self.test
        return Outcome(
            self.spec, test.seed, stage, str(test.dataset.split.name), test.predictions, test.scores(), self.audit
        )


def experiment(
    spec: StrPath,
    output: StrPath | None = None,
    *,
    overrides: Overrides = None,
    plugins: Plugins = (),
    workers: int = 1,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Experiment:
    """Do what `alchemy experiment` does. Runs and tests that `output` already holds are not repeated."""
    variants = Loader(overrides, plugins).variants(spec)
    folder = Path("results", file_name(variants[0].name)) if output is None else Path(output)
    if folder.is_file():
        raise AlchemyError(f"{folder} is a file; name a folder")
    audits: dict[tuple[str, ...], Any] = {}
    outcomes = [own for variant in variants for own in _plan(variant, folder.resolve() / "runs", audits)]
    stages: list[Sequence[Training | Testing]] = [
        [own.first for own in outcomes],
        [own.last for own in outcomes if own.last.parent],
        [test for own in outcomes for test in (own.fit, own.test)],
    ]
    stages = [list({task.path: task for task in tasks if not task.is_done()}.values()) for tasks in stages]
    if total := sum(map(len, stages)):
        with ExitStack() as stack:
            busiest = min(workers, max(len(stages[0]), len(stages[1]), -(-len(stages[2]) // 8)))
            pool = stack.enter_context(
                open_cluster(cluster, variants, folder, _WORKERS_NEED) if cluster else parallel.processes(busiest)
            )
            progress(0, total)
            for tasks in stages:
                for _ in parallel.as_done(pool, carry_out, tasks):
                    progress(1, total)

    from alchemy_core.lab.report import write_report  # matplotlib is slow to import

    done = Experiment(
        variants[0].name,
        folder,
        [plan.outcome() for plan in outcomes],
        trained=len(stages[0]) + len(stages[1]),
        tested=len(stages[2]),
    )
    write_csv_files(done)
    write_report(done, find_spec(spec).read_text("utf-8-sig"), overrides or {})
    return done


def _plan(spec: Spec, runs: Path, audits: dict[tuple[str, ...], Any]) -> list[_Planned]:
    settings = settings_of(spec)
    stages = [stage for stage in (settings["training"], settings["finetune"]) if stage]
    used = {spec.split(name).name for stage in stages for name in (stage["split"], stage["validation"]) if name}
    datasets = splits_of(spec)
    tests = [dataset for name, dataset in datasets.items() if name not in used]
    if not tests:
        raise AlchemyError(f"{spec.source.label}: an experiment needs splits: one to train on, and one to test on")
    if large := [test for test in tests if test.size > MAX_TESTED]:
        message = f"has {figure(large[0].size)} records, but at most {MAX_TESTED:,} are predicted; give it a size"
        raise spec.error(large[0].split, ("size",), message)
    trained = [datasets[spec.split(stage["split"]).name] for stage in stages]
    keys = [tuple(dataset.fingerprint for dataset in (*trained, test)) for test in tests]
    if fresh := {key: test for key, test in zip(keys, tests, strict=True) if key not in audits}:
        audits.update(zip(fresh, audit_datasets(trained, list(fresh.values())), strict=True))

    def training(run: Run) -> Training:
        return Training(run, runs / run.key, runs / run.parent.key if run.parent else None)

    outcomes = []
    for seed in settings["seeds"]:
        run = run_of(spec, datasets, seed)
        first, last = training(run.parent or run), training(run)
        fit = Testing(first.path, trained[0], defaults(LAB["decoding"]), seed, _FIT_RECORDS)
        for key, test in zip(keys, tests, strict=True):
            outcomes.append(
                _Planned(spec, first, last, fit, Testing(last.path, test, settings["decoding"], seed), audits[key])
            )
    return outcomes
