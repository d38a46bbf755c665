"""Training and predicting from specs or record files, as `alchemy train` and `alchemy predict` do."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.api.registry import StrPath
from alchemy_core.engine.dataset import Dataset, load, splits_of
from alchemy_core.errors import AlchemyError
from alchemy_core.files.jobs import Progress, Written, no_progress
from alchemy_core.files.rework import save
from alchemy_core.files.sources import is_spec, record_tables, source_engines
from alchemy_core.lab.prompts import Prompting, draw_examples
from alchemy_core.lab.records import FileRecords, Records
from alchemy_core.lab.runs import run_of, run_on_files, settings_of
from alchemy_core.spec.load import Overrides, load_spec

_PREDICTED = 4096


def train(
    *sources: StrPath,
    output: StrPath,
    spec: StrPath | None = None,
    split: str | None = None,
    validation: Sequence[StrPath] = (),
    seed: int | None = None,
    overrides: Overrides = None,
    plugins: Iterable[StrPath] = (),
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Train on a spec, or on record files with the settings of `spec`. Returns the run's record."""
    paths, folder = [Path(source) for source in sources], Path(output)
    from_spec = is_spec(paths)
    if (from_spec and (spec or validation)) or (split and not from_spec):
        raise AlchemyError("--spec and --validation go with record files, and --split with a spec")
    overrides = {**(overrides or {}), **({"training.split": split} if split else {})}
    loaded = load_spec(paths[0] if from_spec else spec, overrides, plugins, need_chains=from_spec)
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


def predict(
    model: StrPath,
    *sources: StrPath,
    output: StrPath,
    spec: StrPath | None = None,
    split: str | None = None,
    shots: int = 0,
    examples: StrPath | None = None,
    chat: bool = False,
    explain: bool = False,
    seed: int = 0,
    overrides: Overrides = None,
    plugins: Iterable[StrPath] = (),
    progress: Progress = no_progress,
) -> list[Written]:
    """Write a model's predictions for a spec's split or for record files."""
    paths, plugins = [Path(source) for source in sources], list(plugins)
    from_spec = is_spec(paths)
    loaded = load_spec(paths[0] if from_spec else spec, overrides, plugins, need_chains=from_spec)
    settings = settings_of(loaded)
    tables = record_tables(paths, split, overrides, plugins)
    dataset = Dataset(loaded, split) if from_spec else None
    pool: Records | None = None
    if examples is not None:
        pool = load(examples, "train", plugins=plugins) if is_spec([Path(examples)]) else FileRecords([Path(examples)])
    elif shots and from_spec:
        pool = Dataset(loaded, settings["training"]["split"])
    if bool(shots) != bool(pool):
        raise AlchemyError("--shots and --examples go together, unless the examples are the spec's training split")
    engines = source_engines(paths, split, spec, overrides, plugins) if explain else None
    prompting = Prompting(shots, draw_examples(pool, shots, seed) if pool else (), chat, engines)

    def predictions() -> Iterator[pa.Table]:
        from alchemy_core.lab.decoding import Predictor
        from alchemy_core.lab.models import load_model

        predictor = Predictor(*load_model(model), settings["decoding"], seed, prompting)
        step = _PREDICTED if predictor.model.num_parameters() < 10**7 else 64  # so that progress shows
        for table in predictor.tables(own.slice(i, step) for own in tables for i in range(0, len(own), step)):
            progress(len(table), dataset.size if dataset else 0)
            yield table

    how: dict[str, Any] = {"command": "predict", "model": str(model), "decoding": settings["decoding"], "seed": seed}
    how |= {"shots": shots, "chat": chat, "explain": explain}
    inputs = [*paths, *([] if examples is None else [Path(examples)])]
    return save(predictions(), Path(output), inputs, how, dataset)
