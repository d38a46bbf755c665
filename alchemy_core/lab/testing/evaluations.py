"""Testing a trained model on a split. Predictions and scores are kept in the model's folder."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate import Baselines, Intervention, prediction_tables, score_saved
from alchemy_core.files import TEXTS, Shape, Source, digest_of, read_manifest, read_objects, sample, save, write_text
from alchemy_core.lab.models.backends import load_model
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.plugin import Registry
from alchemy_core.spec import INTERVENTIONS, Decoding, fingerprint

TESTS = "tests"
_BLOCK = 8192
_SCORING = 7
"""Raise this when scores gain or change a figure: stored ones are then made again from their predictions."""


class Trial(Protocol):
    """Something that is asked of a trained model, and kept in its folder: a test, or probes."""

    @property
    def key(self) -> str: ...

    def stored_scores(self, folder: Path) -> dict[str, Any] | None: ...

    def carry_out(self, folder: Path, load: Callable[[], Model]) -> None: ...


@dataclass(frozen=True, eq=False)
class Test:
    """Some records, and how a model is asked for their outputs."""

    source: Source
    decoding: Decoding
    seed: int
    most: int | None = None
    """Ask for a sample of this many records only."""
    intervention: str | None = None
    left_out: LeftOut | None = None
    """These are asked too, so that the predictions serve whatever is left out. A second file has the others."""
    metrics: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """The origin of each, by name. They change the scores, and not the predictions."""
    baselines: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """The same."""

    @cached_property
    def key(self) -> str:
        """The model's folder stands for the model, the seed and the device."""
        manner = [self.intervention] if self.intervention else []
        if self.intervention and self.intervention not in INTERVENTIONS:
            registry = self.source.spec.registry
            manner.append(repr(registry.origins[registry.edits[self.intervention]]))
        return fingerprint(self.source.fingerprint, self.decoding.stored(), self.most, *manner)

    @property
    def scoring(self) -> list[object]:
        return [_SCORING, self.metrics, self.baselines]

    def predictions_path(self, folder: Path) -> Path:
        """Of the records that count."""
        if self.left_out:
            return folder / TESTS / f"{self.key}-without-{self.left_out.key}.jsonl"
        return self._path_of_all(folder)

    def _path_of_all(self, folder: Path) -> Path:
        return folder / TESTS / f"{self.key}.jsonl"

    def stored_scores(self, folder: Path) -> dict[str, Any] | None:
        """None unless the predictions are there, and were scored as they would be today."""
        path = self.predictions_path(folder)
        with suppress(OSError, ValueError):
            scores = json.loads(path.with_suffix(".json").read_bytes())
            if isinstance(scores, dict) and scores.pop("scoring", None) == self.scoring and _is_whole(path):
                return scores
        return None

    def carry_out(self, folder: Path, load: Callable[[], Model]) -> None:
        path = self.predictions_path(folder)
        source = self.source
        whole = self._path_of_all(folder)
        how = {"command": "experiment", "split": source.name}
        if not _is_whole(whole):
            save(self.predict(load()), whole, source.files, how, source)
        if self.left_out:
            save(self.left_out.rest_of(_tables_in(whole)), path, source.files, how, source)
        registry = source.spec.registry
        metrics = list(map(registry.metric, self.metrics))
        scores = score_saved(path, source.rulebook, metrics, Baselines.named(self.baselines, registry))
        write_text(path.with_suffix(".json"), json.dumps({**scores, "scoring": self.scoring}))

    def predict(self, model: Model) -> Iterator[pa.Table]:
        """The rows of the predictions file."""
        source = self.source
        decoding = self.decoding
        if self.most:
            tables = iter([source.records.table(sample(source.records, self.most, "fit"), TEXTS)])
        else:
            tables = source.tables(Shape(TEXTS))
        asker = LocalAsker(model, decoding, self.seed)
        change = (Intervention(self.intervention, seed=self.seed), source.rulebook) if self.intervention else None
        return prediction_tables(asker, tables, samples=decoding.samples, intervention=change)


@dataclass(frozen=True, eq=False)
class TestJob:
    """Several tests of one model, which is loaded once, and only if some predictions are missing."""

    folder: Path
    tests: Sequence[Trial]
    registry: Registry
    backend: str

    def carry_out(self, gpu: int = 0) -> None:
        load = cache(partial(load_model, self.folder, self.registry, self.backend, gpu))
        for test in self.tests:
            test.carry_out(self.folder, load)


def _tables_in(path: Path) -> Iterator[pa.Table]:
    """The rows of a predictions file, with all their fields."""
    rows = (row for _, row in read_objects(path))
    while block := list(islice(rows, _BLOCK)):
        yield pa.Table.from_pylist(block)


def _is_whole(path: Path) -> bool:
    try:
        manifest = read_manifest(path)
    except DataError:
        return False
    return bool(manifest and path.is_file() and manifest.digest == digest_of(path))
