"""Writing a model's predictions for a spec or for record files, as `alchemy predict` does."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.data.dataset import Dataset
from alchemy_core.data.loading import load
from alchemy_core.errors import AlchemyError
from alchemy_core.files.records import FileRecords, Records
from alchemy_core.files.save import save
from alchemy_core.files.sources import is_spec, open_source
from alchemy_core.files.write import Written
from alchemy_core.parallel import Progress, no_progress
from alchemy_core.prediction.prompts import Prompting, draw_examples
from alchemy_core.spec.lab import settings_of
from alchemy_core.spec.load import Loader, Overrides

_PREDICTED = 4096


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
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> list[Written]:
    """Write a model's predictions for a spec's split or for record files."""
    loader = Loader(overrides, plugins)
    source = open_source(sources, loader, split=split, spec=spec)
    settings, dataset, tables = settings_of(source.spec), source.dataset, source.tables()
    pool: Records | None = None
    if examples is not None:
        pool = load(examples, "train", plugins=plugins) if is_spec([Path(examples)]) else FileRecords([Path(examples)])
    elif shots and dataset:
        pool = Dataset(source.spec, settings["training"]["split"])
    if bool(shots) != bool(pool):
        raise AlchemyError("--shots and --examples go together, unless the examples are the spec's training split")
    prompting = Prompting(
        shots, draw_examples(pool, shots, seed) if pool else (), chat, source.rulebook if explain else None
    )

    def predictions() -> Iterator[pa.Table]:
        from alchemy_core.models.stock import load_model
        from alchemy_core.prediction.local import Predictor

        predictor = Predictor(*load_model(model), settings["decoding"], seed, prompting)
        step = _PREDICTED if predictor.model.num_parameters() < 10**7 else 64  # so that progress shows
        for table in predictor.tables(own.slice(i, step) for own in tables for i in range(0, len(own), step)):
            progress(len(table), dataset.size if dataset else 0)
            yield table

    how: dict[str, Any] = {"command": "predict", "model": str(model), "decoding": settings["decoding"], "seed": seed}
    how |= {"shots": shots, "chat": chat, "explain": explain}
    inputs = [*source.inputs, *([] if examples is None else [Path(examples)])]
    return save(predictions(), Path(output), inputs, how, dataset)
