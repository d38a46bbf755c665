"""Requests for a batch API, in OpenAI's format."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Prompting, describe_records
from alchemy_core.files import Source, Written, format_of, save_tables
from alchemy_core.runtime import log
from alchemy_core.spec import Spec
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.wording import byte_size

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000

_RENAMED_KEYS = {"max_new_tokens": "max_tokens", "samples": "n"}
"""The keys of `decoding` that a request has under another name."""


def export_batch(source: Source, output: Path, model: str, explain: bool) -> list[Written]:
    """Write one chat request for each record. Its `custom_id` is the record's number, counted from 1."""
    if format_of(output) == "parquet":
        raise AlchemyError(f"{output}: a batch is JSONL; end its name in .jsonl")

    how = {"command": "export batch", "model": model, "explain": explain, "records": describe_records(source, output)}
    prompting = Prompting(source, chat=True, explain=explain)
    shared = {"model": model, **_decoding_fields(source.spec)}
    written = save_tables(_requests(source.tables(), shared, prompting), output, source.inputs, how)

    if any(file.records > MOST_REQUESTS or file.bytes > MOST_BYTES for file in written):
        limits = f"{MOST_REQUESTS:,} requests and {byte_size(MOST_BYTES)}"
        log.info("OpenAI takes at most %s in a batch; set a size, or send the lines in several parts", limits)
    return written


def _decoding_fields(spec: Spec) -> dict[str, Any]:
    """The keys of `decoding` that the spec gives, and no others, since some models refuse even a default value."""
    spec.evaluation.decoding.refuse_model_settings("a batch API")
    stored = spec.evaluation.decoding.stored()
    values = {key: stored.get(key) for key in spec.written.get("decoding") or ()}
    return {_RENAMED_KEYS.get(key, key): value for key, value in values.items() if value is not None}


def _requests(tables: Iterable[pa.Table], shared: dict[str, Any], prompting: Prompting) -> Iterator[pa.Table]:
    """A table of requests for each table of records. `shared` has the fields that are in every body."""
    for table, first in with_offsets(tables):
        prompting.warn_if_unanswerable(table)
        requests = []
        for number, messages in enumerate(prompting.prompts(table), first + 1):
            body = {**shared, "messages": messages}
            requests.append({"custom_id": str(number), "method": "POST", "url": "/v1/chat/completions", "body": body})
        yield pa.Table.from_pylist(requests)
