"""Reading the logs of Inspect, for runs of our task. Inspect's own package parses them.

Every command that loads plugins imports this module, so whatever is slow to import waits until a log is read.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alchemy_core.errors import DataError
from alchemy_core.plugin import hookimpl
from alchemy_core.runtime import require_extra

if TYPE_CHECKING:
    from alchemy_core.evaluate import Reply
    from alchemy_core.records import Rulebook
    from alchemy_core.spec import Loader

RULES = "alchemy"
"""The key of a task's metadata that has its resolved spec and its split."""

_START_OF_A_JSON_LOG = rb'\{\s*"version": ?\d+,\s*"status":'


@hookimpl
def alchemy_read_log(path: Path) -> Mapping[str, Any] | None:
    if not _is_log(path):
        return None
    log = _read(path)
    rules = log.eval.metadata[RULES]
    return {"rows": list(_rows(log)), "spec": rules["spec"], "split": rules["split"]}


def rules_in(stored: Mapping[str, Any], label: str, loader: Loader) -> Rulebook:
    """The rules that a task keeps under `RULES`. `label` names them in errors."""
    from alchemy_core.files import split_sources
    from alchemy_core.spec import restore

    spec = restore(stored["spec"], label, loader.registry)
    (source,) = split_sources(spec, [stored["split"]])
    return source.rulebook


def reply_of(output: Any, error: str | None = None) -> Reply:
    """A `ModelOutput` as `predict` would have taken it. `error` is that of its sample.

    Inspect turns some failed requests into outputs.
    """
    from alchemy_core.evaluate import Reply

    if not output.choices:
        return Reply.failure(error or output.error or "no output")
    has_written = output.usage is not None and output.usage.output_tokens > 0
    if output.stop_reason == "model_length" and not has_written:  # its text is the server's refusal of a long prompt
        return Reply.failure(output.completion or "the prompt is too long")
    if output.stop_reason == "unknown":  # its word for `aborted`, `error` and all others that it has no name for
        return Reply.failure("the reply ended for a reason that Inspect calls unknown")
    return Reply(output.completion.strip(), output.stop_reason).as_it_ended()


def _is_log(path: Path) -> bool:
    if path.suffix not in (".eval", ".json") or not path.is_file():
        return False
    if path.suffix == ".eval":
        return True
    with path.open("rb") as file:
        return bool(re.match(_START_OF_A_JSON_LOG, file.read(100)))


def _read(path: Path) -> Any:
    """The `EvalLog` in a file."""
    require_extra("inspect", "inspect_ai")
    from inspect_ai.log import read_eval_log

    log_format = "eval" if path.suffix == ".eval" else "json"
    try:
        log = read_eval_log(path.resolve(), format=log_format, resolve_attachments=True)
    except Exception as error:  # of its zip, JSON and model libraries
        raise DataError(f"{path}: not a whole log of Inspect: {error!s:.200}") from None
    if RULES not in (log.eval.metadata or {}):
        raise DataError(f"{path}: this is a log of {log.eval.task}, and not of the task alchemy_core/spec")
    return log


def _rows(log: Any) -> Iterator[dict[str, Any]]:
    """Each sample as a row of `predict`. Those that a stopped run never reached have failed."""
    epochs = log.eval.config.epochs or 1
    rows = {(sample.id, sample.epoch): _row(sample) for sample in log.samples or ()}

    not_reached = f"not in the log, whose status is {log.status}; `inspect eval-retry` finishes a run"
    for planned in product(log.eval.dataset.sample_ids or (), range(1, epochs + 1)):
        rows.setdefault(planned, {"prompt": "", "label": "", "predict": None, "error": not_reached})

    for (identifier, epoch), row in rows.items():
        row["id"] = identifier
        if epochs > 1:
            row["sample"] = epoch
        yield row


def _row(sample: Any) -> dict[str, Any]:
    reply = reply_of(sample.output, sample.error.message if sample.error else None)
    return {
        "prompt": sample.metadata.get("input"),
        "label": sample.target,
        "predict": reply.predict,
        "finish_reason": reply.finish_reason,
        "error": reply.error,
    }
