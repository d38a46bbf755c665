"""A run: all that decides a trained model, and the key under which it is kept."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alchemy_core.data.dataset import Dataset
from alchemy_core.errors import AlchemyError, SpecError
from alchemy_core.files.records import FileRecords, Records, symbols_of
from alchemy_core.files.write import digest_of
from alchemy_core.spec.lab import settings_of
from alchemy_core.spec.load import fingerprint
from alchemy_core.spec.model import Spec
from alchemy_core.version import __version__

RECORD = "run.json"
FORMAT = 1


@dataclass(frozen=True, eq=False)
class Run:
    model: Mapping[str, Any]
    training: Mapping[str, Any]
    seed: int
    records: Records
    validation: Records | None
    symbols: Sequence[str]
    parent: "Run | None" = None
    """The run whose model this one fine-tunes."""

    def __post_init__(self) -> None:
        if self.training["patience"] and not self.validation:
            raise SpecError("patience needs records to validate on; name a split as validation, beside it")

    @cached_property
    def identity(self) -> dict[str, Any]:
        pretrained = self.model.get("pretrained")
        weights = (
            sorted(Path(pretrained).glob("*.safetensors")) + sorted(Path(pretrained).glob("*.bin"))
            if pretrained
            else []
        )
        return {
            "model": dict(self.model),
            "training": dict(self.training),
            "seed": self.seed,
            "records": self.records.fingerprint,
            "validation": self.validation and self.validation.fingerprint,
            "symbols": list(self.symbols) if self.model.get("tokenizer") == "symbols" else None,
            "starts_from": self.parent.key if self.parent else [digest_of(path).blake3 for path in weights],
            "versions": {"alchemy": __version__, **{name: version(name) for name in ("torch", "transformers")}},
        }

    @property
    def key(self) -> str:
        return fingerprint(self.identity)


def run_of(spec: Spec, datasets: Mapping[str | None, Dataset], seed: int) -> Run:
    """The last stage of training that a spec asks for; its `parent` is the stage before."""
    settings = settings_of(spec)

    def stage(name: str) -> dict[str, Any]:
        own = settings[name]
        validation = datasets[spec.split(own["validation"]).name] if own["validation"] else None
        return {"training": own, "records": datasets[spec.split(own["split"]).name], "validation": validation}

    model = dict(settings["model"])
    if model["pretrained"] and Path(model["pretrained"]).is_dir():
        model["pretrained"] = str(Path(model["pretrained"]).resolve())  # workers have their own working folder
    run = Run(model, seed=seed, symbols=symbols_of(datasets.values()), **stage("training"))
    return replace(run, parent=run, **stage("finetune")) if settings["finetune"] else run


def run_on_files(spec: Spec, paths: Sequence[Path], validation: Sequence[Path], seed: int) -> Run:
    settings = settings_of(spec)
    if settings["finetune"]:
        raise SpecError("finetune names a split, which files lack; add --set finetune=null, and tune with --model")
    if settings["training"]["validation"] and not validation:
        raise SpecError("training.validation names a split, which files lack; give held-out files with --validation")
    records = FileRecords(paths)
    held_out = FileRecords(validation) if validation else None
    rules = next(iter(spec.splits.values())).rules
    known = {*rules.alphabet, *(f"[{name}]" for name in rules.transformations)}
    symbols = sorted({*known, *records.symbols, *(held_out.symbols if held_out else ())})
    return Run(settings["model"], settings["training"], seed, records, held_out, symbols)


def read_record(folder: Path) -> dict[str, Any] | None:
    if not (folder / RECORD).exists():
        return None
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        record["key"], record["finished"]
    except (ValueError, LookupError, TypeError):
        raise AlchemyError(f"{folder / RECORD} is damaged; remove the folder to train again") from None
    return record
