"""The two things that an experiment asks of a worker: to train a run, and to test a model on a split."""

import json
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alchemy_core.data.dataset import Dataset
from alchemy_core.files.atomic import write_text
from alchemy_core.files.records import TEXTS, sample
from alchemy_core.files.save import save
from alchemy_core.files.sources import dataset_tables
from alchemy_core.lab.runs import Run, read_record
from alchemy_core.scoring.predictions import from_file
from alchemy_core.scoring.score import score_tables
from alchemy_core.spec.load import fingerprint

# torch has one random state for a process, and a cluster's workers may have several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Training:
    run: Run
    path: Path
    parent: Path | None

    def is_done(self) -> bool:
        record = read_record(self.path)
        return bool(record and record["finished"] and (self.path / "config.json").exists())

    def carry_out(self) -> None:
        from alchemy_core.lab.checkpoint import train_run  # only workers import torch

        train_run(self.run, self.path, self.parent)


@dataclass(frozen=True, eq=False)
class Testing:
    model: Path
    dataset: Dataset
    decoding: Mapping[str, Any]
    seed: int
    most: int | None = None
    """Test a sample of this many records only."""

    @property
    def path(self) -> Path:
        return self.model / "tests" / f"{fingerprint(self.dataset.fingerprint, self.decoding, self.most)}.json"

    @property
    def predictions(self) -> Path:
        return self.path.with_suffix(".jsonl")

    def is_done(self) -> bool:
        return self.path.exists()

    def scores(self) -> dict[str, Any]:
        scores: dict[str, Any] = json.loads(self.path.read_bytes())
        return scores

    def carry_out(self) -> None:
        from alchemy_core.models.stock import load_model
        from alchemy_core.prediction.local import Predictor

        dataset = self.dataset
        records = [dataset.table(sample(dataset, self.most, "fit"), TEXTS)] if self.most else dataset_tables(dataset)
        predictor = Predictor(*load_model(self.model), self.decoding, self.seed)
        how = {"command": "experiment", "split": dataset.split.name}
        save(predictor.tables(records), self.predictions, [], how, dataset)
        write_text(
            self.path,
            json.dumps(score_tables(from_file(self.predictions, "prompt", "predict", "label"), dataset.rulebook)),
        )


def carry_out(task: Training | Testing) -> None:
    """One thread for each task: runs side by side are faster, and no result then depends on the cores."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    with _ONE_AT_A_TIME:
        import torch

        torch.set_num_threads(1)
        task.carry_out()
