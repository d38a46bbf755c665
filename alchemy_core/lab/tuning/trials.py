"""A trial: one model in the race. It trains in rounds, and each round goes on from the one before."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files import write_text
from alchemy_core.lab import store
from alchemy_core.lab.models.device_errors import OutOfMemoryError
from alchemy_core.lab.models.model import DivergedError
from alchemy_core.lab.models.placement import Placement
from alchemy_core.lab.models.threads import lend_threads, use_threads
from alchemy_core.lab.planning.runs import Run, StageData
from alchemy_core.lab.results.outcomes import LEARNED
from alchemy_core.lab.results.training_log import TrainingLog
from alchemy_core.lab.training.jobs import Machine, TrainingJob, training_jobs
from alchemy_core.lab.training.stage_folder import train_stage
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.plain_data import fingerprint

_ROUNDS = "rounds.json"


@dataclass(frozen=True)
class Round:
    """What a model can do at the end of a round, with its learning rate cooled down. A failed round has no figures."""

    steps: int
    seconds: float
    loss: float | None = None
    share: float | None = None
    """The share of its training prompts that it answers rightly."""
    failure: str | None = None

    @property
    def learned(self) -> bool:
        return self.share is not None and self.share >= LEARNED


class Trial:
    """One model, whose folder has its state and its rounds so far. `most_steps` is None where any number will do."""

    def __init__(self, run: Run, machine: Machine, most_steps: int | None, parent_folder: Path) -> None:
        self.run = run
        self.machine = machine
        self.most_steps = most_steps
        self._parent_folder = parent_folder
        self.folder = self.job(1).folder
        self.rounds = _read_rounds(self.folder / _ROUNDS)

    @property
    def placement(self) -> Placement:
        return Placement(self.run.model, self.run.registry, self.machine)

    @property
    def steps(self) -> int:
        return self.rounds[-1].steps if self.rounds else 0

    @property
    def learned(self) -> bool:
        return bool(self.rounds) and self.rounds[-1].learned

    @property
    def can_go_on(self) -> bool:
        if not self.rounds:
            return True
        if self.learned or self.rounds[-1].failure or self.steps == self.most_steps:
            return False
        record = store.read_record(self.folder) or {}
        return record.get("steps_to_learn") is None or not record["finished"]  # or `until` has ended it

    def next_job(self, steps: int) -> TrainingJob:
        """The job for a round up to about so many steps. One that was interrupted cannot be made shorter."""
        record = store.read_record(self.folder) or {}
        steps = max(steps, record.get("most_steps", 0))
        return self.job(min(steps, self.most_steps or steps))

    def job(self, steps: int) -> TrainingJob:
        (data,) = self.run.stages
        data = replace(data, stage=replace(data.stage, steps=steps))
        (job,) = training_jobs(replace(self.run, stages=(data,)), self.machine, self._folder_for)
        return job

    def add(self, finished: Round) -> None:
        self.rounds.append(finished)
        write_text(self.folder / _ROUNDS, json.dumps([asdict(each) for each in self.rounds], indent=1))

    def _folder_for(self, _data: StageData, identity: store.Identity) -> Path:
        """All rounds share one folder, so its name leaves out their steps."""
        training = {**identity["training"], "steps": self.most_steps}
        return self._parent_folder / fingerprint({**identity, "training": training})


def _read_rounds(path: Path) -> list[Round]:
    if not path.exists():
        return []
    try:
        return [Round(**stored) for stored in json.loads(path.read_bytes())]
    except (ValueError, TypeError):
        raise AlchemyError(f"{path} is damaged; remove its folder to run this trial again") from None


class StoppedError(Exception):
    """Raised from `progress`, to stop a round in mid-training. Its state stays, as after Ctrl-C."""


def run_round(job: TrainingJob, progress: Progress, threads: int) -> Round | None:
    """Train a job to its end. It gives None if `progress` stopped it."""
    began = time.monotonic()
    try:
        with use_threads(1):  # as in an experiment, where PyTorch's results must not depend on the cores
            lend_threads(threads)
            gpu = Placement(job.run.model, job.run.registry, job.machine).claim_gpu()
            record = train_stage(job, progress, gpu)
    except StoppedError:
        return None
    except DivergedError:
        return Round(job.data.steps, time.monotonic() - began, failure="diverged")
    except OutOfMemoryError:
        return Round(job.data.steps, time.monotonic() - began, failure="ran out of memory")

    log = TrainingLog.from_json(record)
    return Round(log.last_step, time.monotonic() - began, log.history[-1].loss, log.until_checks[-1].share)
