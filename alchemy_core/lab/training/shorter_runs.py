"""Going on from a run that had fewer steps and did not meet `until`."""

import shutil
from pathlib import Path

from alchemy_core.files import replacing
from alchemy_core.lab.store import BEFORE_COOLING
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.lab.training.monitor import CHECKPOINTS, TRACKED

_STATE_FILES = "resume.*"


def undo_cooling(folder: Path) -> None:
    """Make the state from before the cooling the one to resume from. A run that was stopped sooner has only that."""
    shutil.rmtree(folder / TESTS, ignore_errors=True)
    for path in (folder / BEFORE_COOLING).glob(_STATE_FILES):
        path.replace(folder / path.name)
    shutil.rmtree(folder / BEFORE_COOLING, ignore_errors=True)


def copy_before_cooling(shorter_run: Path, folder: Path) -> None:
    """Fill a new folder as if it had been interrupted before the shorter run cooled down. That run stays as it is."""
    for name in (CHECKPOINTS, TRACKED):
        if (shorter_run / name).is_dir():
            shutil.copytree(shorter_run / name, folder / name, dirs_exist_ok=True)

    before_cooling = list((shorter_run / BEFORE_COOLING).glob(_STATE_FILES))
    for path in before_cooling or shorter_run.glob(_STATE_FILES):
        with replacing(folder / path.name) as partial:
            shutil.copyfile(path, partial)
