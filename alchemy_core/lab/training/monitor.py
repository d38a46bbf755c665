"""What is recorded while a stage trains: curves, checkpoints and trackers. None of it touches the weights."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from alchemy_core.evaluate import judge, score_tables
from alchemy_core.files import Source
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.results.training_log import CurvePoint, metric_keys
from alchemy_core.lab.testing.edited_labels import has_edited_labels
from alchemy_core.lab.testing.split_tests import SplitTest
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import columns

CHECKPOINTS = "checkpoints"
TRACKED = "tracked"
_CURVE_RECORDS = 500


@dataclass(frozen=True)
class Monitor:
    """Follows a model through one stage. Its methods take the number of steps that are done."""

    model: Model
    job: TrainingJob
    trackers: Sequence[Any]

    def after_step(self, done: int) -> list[CurvePoint]:
        """Keep a checkpoint and measure the curves, if they are due."""
        stage = self.job.stage
        if done > 0 and _is_due(done, stage.checkpoint_every) and processes().is_main:
            self.model.save(self.job.folder / CHECKPOINTS / f"step-{done}")
        if _is_due(done, stage.evaluate_every):
            return self.measure_curves(done)
        return []

    def remove_checkpoints_after(self, done: int) -> None:
        """Remove those of steps that are taken again, or not at all: they may be from a cooling that is undone."""
        if not processes().is_main:
            return
        for path in (self.job.folder / CHECKPOINTS).glob("step-*"):
            step = path.name.removeprefix("step-")
            if step.isdecimal() and int(step) > done:
                shutil.rmtree(path)

    def measure_curves(self, done: int) -> list[CurvePoint]:
        """A point for each split that is followed. The trackers get them too."""
        train_accuracy = self._train_accuracy()
        self.track(done, {"train_accuracy": train_accuracy})

        points = []
        for source in self.job.data.curves:
            if point := self._measure(source, done):
                points.append(replace(point, train_accuracy=train_accuracy))
                self.track(done, _tracked_figures(point))
        return points

    def track(self, done: int, figures: Mapping[str, float]) -> None:
        for tracker in self.trackers:
            tracker.log(dict(figures), step=done)

    def _predict(self, source: Source) -> list[pa.Table]:
        test = SplitTest(source, Decoding(), self.job.seed, sample_size=_CURVE_RECORDS)
        return list(test.predict(self.model))

    def _train_accuracy(self) -> float:
        """The share of right answers on the sample of training prompts that the control has too."""
        source = self.job.data.source
        table = pa.concat_tables(self._predict(source))
        prompts, labels, outputs = (columns.whole(table[name]) for name in ("prompt", "label", "predict"))
        return float(judge(source.rulebook, prompts, labels, outputs).right.mean())

    def _measure(self, source: Source, done: int) -> CurvePoint | None:
        """Score a sample of a split. There is no point if all of the sample is left out."""
        predictions = self._predict(source)
        left_out = self.job.run.left_out.get(source.name)
        if left_out:
            predictions = list(left_out.kept_rows(predictions))
        if not predictions:
            return None

        keys = metric_keys(source.spec)
        metrics = [source.spec.registry.metric(name) for name in keys]
        scores = score_tables(predictions, source.rulebook, search_depth=0, metrics=metrics)
        point = CurvePoint(
            step=done,
            split=source.name,
            exact_match=scores["full"]["exact_match_accuracy"],
            answer_exact_match=scores["answer"]["exact_match_accuracy"],
            accuracy=scores["accuracy"],
            left_out=left_out.records if left_out else 0,
            metrics=scores["metrics"],
            metric_keys=keys,
        )
        return point.without_exact_match() if has_edited_labels(source) else point


@contextmanager
def open_monitor(model: Model, job: TrainingJob) -> Iterator[Monitor]:
    """A monitor with the stage's trackers started. They write below the stage's folder."""
    names = job.stage.trackers if processes().is_main else ()
    with ExitStack() as stack:
        trackers = [_new_tracker(name, job) for name in names]
        for tracker in trackers:
            tracker.start()
            stack.callback(tracker.finish)
        yield Monitor(model, job, trackers)


def _is_due(step: int, every: int | None) -> bool:
    return every is not None and step % every == 0


def _tracked_figures(point: CurvePoint) -> dict[str, float]:
    shares = {
        "exact_match": point.exact_match,
        "answer_exact_match": point.answer_exact_match,
        "accuracy": point.accuracy,
        **{f"metrics.{name}": mean for name, mean in point.metrics.items()},
    }
    return {f"{point.split}/{name}": share for name, share in shares.items() if share is not None}


def _new_tracker(name: str, job: TrainingJob) -> Any:
    from accelerate import PartialState, tracking  # these import torch

    PartialState()  # accelerate's logger needs it
    folder = job.folder / TRACKED
    folder.mkdir(exist_ok=True)
    if name == "tensorboard":
        return tracking.TensorBoardTracker(name, folder)

    spec_name, _, _ = job.run.name.partition("/")
    project = re.sub(r"[^\w.-]", "_", spec_name)
    title = f"{job.run.name}, {job.stage.name}, seed {job.seed}"
    config = {key: job.identity[key] for key in ("model", "training", "seed")}
    return tracking.WandBTracker(project, name=title, config=config, dir=folder)
