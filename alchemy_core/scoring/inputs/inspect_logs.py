"""The logs of Inspect, for runs of our task. Its own package reads them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.shapes import NumberedRow
from alchemy_core.files.sources import split_sources
from alchemy_core.notations.reading.rulebook import Rulebook
from alchemy_core.runtime import log, require_extra
from alchemy_core.spec.load import Loader, restore

RULES = "alchemy"
"""The key of a task's metadata that has its resolved spec and its split."""


def is_log(path: Path) -> bool:
    if path.suffix not in (".eval", ".json") or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix == ".eval" or bool(re.match(rb'\{\s*"version": ?\d+,\s*"status":', file.read(100)))


def rules_in(stored: Mapping[str, Any], label: str, loader: Loader) -> Rulebook:
    (source,) = split_sources(restore(stored["spec"], label, loader.registry), [stored["split"]])
    return source.rulebook


def log_rules(path: Path, loader: Loader) -> Rulebook:
    return rules_in(_read(path, header_only=True).eval.metadata[RULES], f"the spec in {path}", loader)


def log_rows(path: Path) -> Iterator[NumberedRow]:
    """Each sample as a row of `predict`."""
    found = _read(path, resolve_attachments=True)
    if found.status != "success":
        log.warning(f"{path}: the run has the status {found.status}, so it may lack samples; see `inspect eval-retry`")
    for number, sample in enumerate(found.samples or (), 1):
        row = {"prompt": sample.metadata.get("input"), "label": sample.target, "id": sample.id}
        if sample.output.choices:
            row |= {"predict": sample.output.completion.strip(), "finish_reason": sample.output.stop_reason}
        else:
            row |= {"predict": None, "error": sample.error.message if sample.error else "no output"}
        yield number, row | ({"sample": sample.epoch} if (found.eval.config.epochs or 1) > 1 else {})


def _read(path: Path, **options: bool) -> Any:
    require_extra("inspect", "inspect_ai")
    from inspect_ai.log import read_eval_log

    try:
        found = read_eval_log(path.resolve(), format="eval" if path.suffix == ".eval" else "json", **options)
    except Exception as error:  # of its zip, JSON and model libraries
        raise DataError(f"{path}: not a whole log of Inspect: {error!s:.200}") from None
    if RULES not in (found.eval.metadata or {}):
        raise DataError(f"{path}: this is a log of {found.eval.task}, and not of the task alchemy_core/spec")
    return found
