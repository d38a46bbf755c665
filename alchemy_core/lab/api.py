"""Training and predicting from specs or record files, as `alchemy train` and `alchemy predict` do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.data.loading import splits_of
from alchemy_core.errors import AlchemyError
from alchemy_core.files.sources import is_spec
from alchemy_core.lab.runs import run_of, run_on_files
from alchemy_core.parallel import Progress, no_progress
from alchemy_core.spec.lab import settings_of
from alchemy_core.spec.load import Loader, Overrides


def train(
    *sources: StrPath,
    output: StrPath,
    spec: StrPath | None = None,
    split: str | None = None,
    validation: Sequence[StrPath] = (),
    seed: int | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Train on a spec, or on record files with the settings of `spec`. Returns the run's record."""
    paths, folder = [Path(source) for source in sources], Path(output)
    from_spec = is_spec(paths)
    if (from_spec and (spec or validation)) or (split and not from_spec):
        raise AlchemyError("--spec and --validation go with record files, and --split with a spec")
    overrides = {**(overrides or {}), **({"training.split": split} if split else {})}
    loaded = Loader(overrides, plugins).one(paths[0] if from_spec else spec, need_chains=from_spec)
    seed = settings_of(loaded)["seeds"][0] if seed is None else seed
    if from_spec:
        run = run_of(loaded, splits_of(loaded), seed)
    else:
        run = run_on_files(loaded, paths, [Path(path) for path in validation], seed)

    from alchemy_core.lab.checkpoint import train_run  # torch is slow to import, so the spec is checked first

    parent = Path(f"{folder.resolve()}-base") if run.parent else None
    if run.parent and parent:
        train_run(run.parent, parent)
    return train_run(run, folder, parent, progress)
