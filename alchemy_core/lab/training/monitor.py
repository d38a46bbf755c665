"""What is recorded while a stage trains: curves, checkpoints and trackers. None of it touches the weights."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from alchemy_core.evaluate import score_tables
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.results.outcomes import CurvePoint
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.testing.edited_labels import has_edited_labels
from alchemy_core.lab.testing.evaluations import Test
from alchemy_core.spec import Decoding

CHECKPOINTS = "checkpoints"
TRACKED = "tracked"
_CURVE_RECORDS = 500


@dataclass(frozen=True)
class Watcher:
    model: Model
    job: StageJob
    trackers: Sequence[Any]

    def after(self, done: int) -> list[CurvePoint]:
        """Keep a checkpoint and measure the curves, where they are due after so many steps."""
        stage = self.job.stage
        if done and _falls_on(done, stage.checkpoint_every) and processes().is_main:
            self.model.save(self.job.folder / CHECKPOINTS / f"step-{done}")
        return self.measure(done) if _falls_on(done, stage.evaluate_every) else []

    def measure(self, done: int) -> list[CurvePoint]:
        points = []
        for source in self.job.lesson.curves:
            test = Test(source, Decoding(), self.job.seed, most=_CURVE_RECORDS)
            tables = list(test.predict(self.model))
            if left_out := self.job.run.left_out.get(source.name):
                tables = list(left_out.rest_of(tables))
            if not tables:
                continue
            scores = score_tables(tables, source.rulebook, search_depth=0)
            figures = {
                "exact_match": scores["full"]["exact_match_accuracy"],
                "answer_exact_match": scores["answer"]["exact_match_accuracy"],
                "accuracy": scores["accuracy"],
            }
            point = CurvePoint(done, source.name, **figures, left_out=left_out.records if left_out else 0)
            if has_edited_labels(source):
                point = point.without_exact_match()
                figures = {"accuracy": point.accuracy}
            points.append(point)
            self.track(done, {f"{source.name}/{name}": share for name, share in figures.items()})
        return points

    def track(self, done: int, figures: Mapping[str, float]) -> None:
        for tracker in self.trackers:
            tracker.log(dict(figures), step=done)


def _falls_on(step: int, every: int | None) -> bool:
    return every is not None and step % every == 0


@contextmanager
def watching(model: Model, job: StageJob) -> Iterator[Watcher]:
    """A watcher with the stage's trackers started. They write below the stage's folder."""
    names = job.stage.trackers if processes().is_main else ()
    with ExitStack() as stack:
        trackers = [_tracker(name, job) for name in names]
        for tracker in trackers:
            tracker.start()
            stack.callback(tracker.finish)
        yield Watcher(model, job, trackers)


def _tracker(name: str, job: StageJob) -> Any:
    from accelerate import PartialState, tracking  # these import torch

    PartialState()  # accelerate's logger needs it
    folder = job.folder / TRACKED
    folder.mkdir(exist_ok=True)
    if name == "tensorboard":
        return tracking.TensorBoardTracker(name, folder)
    config = {key: job.identity[key] for key in ("model", "training", "seed")}
    project = re.sub(r"[^\w.-]", "_", job.run.name.partition("/")[0])
    title = f"{job.run.name}, {job.stage.name}, seed {job.seed}"
    return tracking.WandBTracker(project, name=title, config=config, dir=folder)
