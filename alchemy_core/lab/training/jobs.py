"""The jobs that train a run's stages."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.lab.planning.runs import Lesson, Run
from alchemy_core.lab.store import Identity, StageJob

FindFolder: TypeAlias = Callable[[Lesson, Identity], Path]


def stage_jobs(run: Run, machine: Mapping[str, Any], find_folder: FindFolder) -> Iterator[StageJob]:
    """A job for each stage. Its key depends on the stages before it alone, so runs that begin alike share jobs."""
    before: StageJob | None = None
    labelled_in: list[Path] = []
    for lesson in run.lessons:
        identity = run.identity(lesson, before.key if before else None, machine)
        folder = find_folder(lesson, identity)
        before = StageJob(
            replace(run, lessons=(), tests=()), lesson, identity, machine, folder, before.folder if before else None
        )
        if lesson.stage.rehearse and lesson.stage.rehearse.labels:
            before = replace(before, labelled_in=tuple(labelled_in))
        if lesson.stage.learns_from == "labels":
            labelled_in.append(folder)
        yield before
