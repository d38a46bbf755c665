"""What is recorded while a stage trains: curves, checkpoints and trackers. None of it touches the weights."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from alchemy_core import models
from alchemy_core.lab.objectives import Setting
from alchemy_core.lab.results.outcomes import CurvePoint
from alchemy_core.lab.testing import Test
from alchemy_core.scoring.score import score_tables
from alchemy_core.spec.lab import Decoding

CHECKPOINTS = "checkpoints"
TRACKED = "tracked"
_CURVE_RECORDS = 500


@dataclass(frozen=True)
class Watcher:
    setting: Setting
    trackers: Sequence[Any]

    def after(self, done: int) -> list[CurvePoint]:
        """Keep a checkpoint and measure the curves, where they are due after so many steps."""
        setting = self.setting
        watching = setting.lesson.stage.watching
        if done and _falls_on(done, watching.checkpoint_every) and models.processes().is_main:
            setting.model.save(setting.folder / CHECKPOINTS / f"step-{done}")
        return self.measure(done) if _falls_on(done, watching.evaluate_every) else []

    def measure(self, done: int) -> list[CurvePoint]:
        setting, points = self.setting, []
        for source in setting.lesson.curves:
            test = Test(source, Decoding(), setting.seed, most=_CURVE_RECORDS)
            scores = score_tables(test.predict(setting.model), source.rulebook, search_depth=0)
            figures = {
                "exact_match": scores["full"]["exact_match_accuracy"],
                "answer_exact_match": scores["answer"]["exact_match_accuracy"],
                "accuracy": scores["accuracy"],
            }
            points.append(CurvePoint(done, source.name, **figures))
            self.track(done, {f"{source.name}/{name}": share for name, share in figures.items()})
        return points

    def track(self, done: int, figures: Mapping[str, float]) -> None:
        for tracker in self.trackers:
            tracker.log(dict(figures), step=done)


def _falls_on(step: int, every: int | None) -> bool:
    return every is not None and step % every == 0


@contextmanager
def watching(setting: Setting, run_name: str, record: Mapping[str, Any]) -> Iterator[Watcher]:
    """A watcher with the stage's trackers started. They write below the stage's folder."""
    names = setting.lesson.stage.watching.trackers if models.processes().is_main else ()
    with ExitStack() as stack:
        trackers = [_tracker(name, setting, run_name, record) for name in names]
        for tracker in trackers:
            tracker.start()
            stack.callback(tracker.finish)
        yield Watcher(setting, trackers)


def _tracker(name: str, setting: Setting, run_name: str, record: Mapping[str, Any]) -> Any:
    from accelerate import PartialState, tracking  # these import torch

    PartialState()  # accelerate's logger needs it
    folder = setting.folder / TRACKED
    folder.mkdir(exist_ok=True)
    if name == "tensorboard":
        return tracking.TensorBoardTracker(name, folder)
    config = {key: record[key] for key in ("model", "training", "seed")}
    project = re.sub(r"[^\w.-]", "_", run_name.partition("/")[0])
    title = f"{run_name}, {setting.lesson.stage.name}, seed {setting.seed}"
    return tracking.WandBTracker(project, name=title, config=config, dir=folder)
