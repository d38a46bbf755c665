"""Testing a trained model on a split: its predictions, and their scores."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from alchemy_core.evaluate import Baselines, Intervention, judged_path, prediction_tables, score_saved
from alchemy_core.files import Source, is_intact, read_objects, save_tables, write_text
from alchemy_core.lab.models.decoding import decoding_precision
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.store import read_record
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.spec import Decoding, names_an_edit
from alchemy_core.utils.plain_data import fingerprint

_BLOCK = 8192
_SCORES_VERSION = 7
"""Raise this when scores gain or change a figure: stored ones are then made again from their predictions."""

Origins: TypeAlias = Mapping[str, Mapping[str, str | None]]
"""Where each of some plugins comes from, by its name."""


@dataclass(frozen=True, eq=False)
class SplitTest:
    """Some records, and how a model is asked for their outputs."""

    source: Source
    decoding: Decoding
    seed: int
    sample_size: int | None = None
    """Ask for a sample of this many records only."""
    intervention: str | None = None
    filler_tokens: int | None = None
    left_out: LeftOut | None = None
    """The records that do not count. They are asked too, so that the predictions serve whatever is left out."""
    metrics: Origins = field(default_factory=dict)
    baselines: Origins = field(default_factory=dict)
    """These and the metrics change the scores, and not the predictions."""

    @cached_property
    def key(self) -> str:
        """A hash of what decides the predictions. The model's folder stands for the model, the seed and the device."""
        parts = [self.source.fingerprint, self.decoding.stored(), self.sample_size]
        if self.intervention:
            parts.append(self.intervention)
            registry = self.source.spec.registry
            if names_an_edit(self.intervention, registry):
                edit = registry.edits[self.intervention]
                parts.append(repr(registry.origins[edit]))
        if self.filler_tokens is not None:
            parts.append(self.filler_tokens)
        return fingerprint(*parts)

    def predictions_path(self, folder: Path) -> Path:
        """The file with the predictions for the records that count."""
        if self.left_out:
            return folder / TESTS / f"{self._file_stem(folder)}-without-{self.left_out.key}.jsonl"
        return self._all_predictions_path(folder)

    def stored_scores(self, folder: Path) -> dict[str, Any] | None:
        """The scores, if the predictions are there and were scored as they would be today."""
        path = self.predictions_path(folder)
        try:
            scores = json.loads(path.with_suffix(".json").read_bytes())
            is_current = isinstance(scores, dict) and scores.pop("scoring", None) == self._scoring
            has_outputs = bool(self.sample_size) or judged_path(path).is_file()
            return scores if is_current and has_outputs and is_intact(path) else None
        except (OSError, ValueError):
            return None

    def run(self, folder: Path, load: Callable[[], Model]) -> None:
        """Predict unless that is done, and score."""
        source = self.source
        made_by = {"command": "experiment", "split": source.name}
        all_predictions = self._all_predictions_path(folder)
        if not is_intact(all_predictions):
            save_tables(self.predict(load()), all_predictions, source.files, made_by, source)

        counted = self.predictions_path(folder)
        if self.left_out:
            save_tables(self.left_out.kept_rows(_read_tables(all_predictions)), counted, source.files, made_by, source)

        registry = source.spec.registry
        metrics = [registry.metric(name) for name in self.metrics]
        baselines = Baselines.named(self.baselines, registry)
        judged = None if self.sample_size else judged_path(counted)  # a sample is the control, which no report shows
        scores = score_saved(counted, source.rulebook, metrics, baselines, judged)
        write_text(counted.with_suffix(".json"), json.dumps({**scores, "scoring": self._scoring}))

    def predict(self, model: Model) -> Iterator[pa.Table]:
        """The rows of the predictions file, in blocks."""
        intervention = None
        if self.intervention:
            change = Intervention(self.intervention, seed=self.seed, filler_tokens=self.filler_tokens)
            intervention = (change, self.source.rulebook)

        asker = LocalAsker(model, self.decoding, self.seed)
        return prediction_tables(asker, self._records(), samples=self.decoding.samples, intervention=intervention)

    def _records(self) -> Iterator[pa.Table]:
        if self.sample_size:
            return iter([self.source.sampled(self.sample_size, "fit")])
        return self.source.text_tables()

    @property
    def _scoring(self) -> list[object]:
        """All that decides the scores, given the predictions. It is stored with them."""
        return [_SCORES_VERSION, self.metrics, self.baselines]

    def _all_predictions_path(self, folder: Path) -> Path:
        return folder / TESTS / f"{self._file_stem(folder)}.jsonl"

    def _file_stem(self, folder: Path) -> str:
        """The key, with the precision of decoding unless it is fp32, so that no file stands for one of another."""
        record = read_record(folder)
        if not (record and record["finished"]):
            return self.key
        precision = decoding_precision(record["precision"], record["device"], record["parameters"])
        return self.key if precision == "fp32" else f"{self.key}-{precision}"


def _read_tables(path: Path) -> Iterator[pa.Table]:
    """The rows of a predictions file, with all their fields."""
    rows = (row for _, row in read_objects(path))
    while block := list(islice(rows, _BLOCK)):
        yield pa.Table.from_pylist(block)
