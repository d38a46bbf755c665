"""The job that trains one stage: what decides its weights, and the folder that holds them."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.lab import store
from alchemy_core.lab.models.checkpoints import fingerprint_pretrained
from alchemy_core.lab.models.placement import Placement
from alchemy_core.lab.models.training_state import has_state
from alchemy_core.lab.planning.runs import Run, StageData
from alchemy_core.lab.settings.objective_keys import stage_metrics
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.lab.store import Identity
from alchemy_core.plugin import Registry

Machine: TypeAlias = Mapping[str, Any]
"""What `model_identity` says: the back end, the device and the precision, where they change the weights."""
FindFolder: TypeAlias = Callable[[StageData, Identity], Path]


@dataclass(frozen=True, eq=False)
class TrainingJob:
    """One stage to train, with one seed, in one folder. It holds nothing of other stages, so it is cheap to send."""

    run: Run
    """Its run, without the stages and tests."""
    data: StageData
    identity: Identity
    """All that decides the weights."""
    machine: Machine
    """The part of the identity that tells where it is to be trained."""
    folder: Path
    parent: Path | None
    """The folder of the stage before."""
    label_folders: tuple[Path, ...]
    """The folders of the earlier stages whose labels it mixes in."""
    shorter_run: Path | None = None
    """Another folder, in which this stage had fewer steps and did not meet `until`."""

    @property
    def stage(self) -> Stage:
        return self.data.stage

    @property
    def seed(self) -> int:
        return self.run.seed

    @property
    def placement(self) -> Placement:
        return Placement(self.run.model, self.run.registry, self.machine)

    @property
    def key(self) -> str:
        """The hash of its identity. If a stored stage stands for this one, it is that stage's key."""
        record = store.read_record(self.folder)
        if record and not self._differences(record):
            return str(record["key"])
        return store.key_of(self.identity, self.data.watched)

    @property
    def holds_shorter_run(self) -> bool:
        """Whether its own folder has this stage with fewer steps, which did not meet `until`."""
        record = store.read_record(self.folder)
        return bool(record and store.is_shorter_run(record, self.identity, self.data))

    def refuse_other_contents(self) -> None:
        """Refuse a folder that holds anything else. Only a run that has left nothing of value may be replaced."""
        folder = self.folder
        if folder.is_file():
            raise AlchemyError(f"{folder} is a file; name a folder")

        record = store.read_record(folder)
        if not record:
            if any(folder.glob("[!.]*")):
                raise AlchemyError(f"{folder} holds other files; choose another --output")
            return

        if not (record["finished"] or has_state(folder)) or self.holds_shorter_run:
            return
        if differences := self._differences(record):
            advice = "remove it, or choose another --output"
            raise AlchemyError(f"{folder} holds another run (it differs in {', '.join(differences)}); {advice}")

    def _differences(self, record: store.RunRecord) -> list[str]:
        return store.differences(self.folder, record, self.identity, self.data)


def training_jobs(
    run: Run, machine: Machine, find_folder: FindFolder, stored: store.Store | None = None
) -> list[TrainingJob]:
    """A job for each stage. Its key depends on the stages before it alone, so runs that begin alike share jobs.

    A stage with `until` may go on from a shorter run among those that are `stored`.
    """
    bare_run = replace(run, stages=(), tests=())
    jobs: list[TrainingJob] = []
    for data in run.stages:
        parent = jobs[-1] if jobs else None
        identity = _identity(run, data, parent, machine)

        label_folders = []
        if data.stage.rehearse and data.stage.rehearse.labels:
            label_folders = [job.folder for job in jobs if job.stage.learns_from == "labels"]

        job = TrainingJob(
            run=bare_run,
            data=data,
            identity=identity,
            machine=machine,
            folder=find_folder(data, identity),
            parent=parent.folder if parent else None,
            label_folders=tuple(label_folders),
            shorter_run=stored.shorter_run(data, identity) if stored else None,
        )
        jobs.append(job)
    return jobs


def _identity(run: Run, data: StageData, parent: TrainingJob | None, machine: Machine) -> Identity:
    """All that decides the weights after one stage."""
    model = run.model
    stage = data.stage
    plugins = _plugin_origins(stage, run.registry)
    needs_rules = stage.learns_from != "records" or bool(plugins or stage.until)  # to judge outputs
    has_vocabulary = not model.pretrained and model.tokenizer != "bpe"

    identity = {
        "model": model.stored(),
        "training": stage.stored(),
        "seed": run.seed,
        "records": data.source.fingerprint if needs_rules else data.source.records.fingerprint,
        "validation": data.validation.records.fingerprint if data.validation else None,
        "symbols": list(data.symbols) if has_vocabulary else None,
        "starts_from": _starting_point(run, parent),
    }
    if plugins:
        identity["plugins"] = plugins
    return {**identity, **machine}


def _starting_point(run: Run, parent: TrainingJob | None) -> str | list[str]:
    """The key of the stage before, or the hashes of a pretrained model. It is empty for a new model."""
    if parent:
        return parent.key
    if run.model.pretrained:
        return fingerprint_pretrained(run.model.pretrained)
    return []


def _plugin_origins(stage: Stage, registry: Registry) -> dict[str, dict[str, Any]]:
    """Where a stage's objective and its metrics come from, but for built-ins that are as they always were."""
    objective = registry.objectives[stage.objective]

    origins = {}
    for plugin in (objective, *stage_metrics(stage, registry).values()):
        origin = registry.origins[plugin]
        if origin.digest or not registry.is_built_in(plugin):
            origins[plugin.title] = asdict(origin)
    return origins
