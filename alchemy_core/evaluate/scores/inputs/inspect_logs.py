"""The logs of Inspect, for runs of our task. Its own package reads them."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.files import NumberedRow, split_sources
from alchemy_core.records import Rulebook
from alchemy_core.spec import Loader, restore
from alchemy_core.utils.runtime import require_extra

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
    """Each sample as a row of `predict`. Those that a stopped run never reached have failed."""
    found = _read(path, resolve_attachments=True)
    epochs = found.eval.config.epochs or 1
    rows = {(sample.id, sample.epoch): _row(sample) for sample in found.samples or ()}
    absent = f"not in the log, whose status is {found.status}; `inspect eval-retry` finishes a run"
    for key in product(found.eval.dataset.sample_ids or (), range(1, epochs + 1)):
        rows.setdefault(key, {"prompt": "", "label": "", "predict": None, "error": absent})
    for number, ((identifier, epoch), row) in enumerate(rows.items(), 1):
        row["id"] = identifier
        if epochs > 1:
            row["sample"] = epoch
        yield number, row


def _row(sample: Any) -> dict[str, Any]:
    reply = reply_of(sample.output)
    if sample.error and not sample.output.choices:
        reply = Reply.failure(sample.error.message)
    row = {"prompt": sample.metadata.get("input"), "label": sample.target}
    return row | {"predict": reply.predict, "finish_reason": reply.finish_reason, "error": reply.error}


def reply_of(output: Any) -> Reply:
    """A `ModelOutput` as `predict` would have taken it. Inspect turns some failed requests into outputs."""
    if not output.choices:
        return Reply.failure(output.error or "no output")
    has_written = output.usage is not None and output.usage.output_tokens > 0
    if output.stop_reason == "model_length" and not has_written:  # its text is the server's refusal of a long prompt
        return Reply.failure(output.completion or "the prompt is too long")
    if output.stop_reason == "unknown":  # its word for `aborted`, `error` and all others that it has no name for
        return Reply.failure("the reply ended for a reason that Inspect calls unknown")
    return Reply(output.completion.strip(), output.stop_reason).as_it_ended()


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
