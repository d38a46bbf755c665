"""Saving tables that were made from other records, such as predictions, with a manifest that says how."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.files.atomic import partial_path, refuse_overwriting
from alchemy_core.files.cards.dates import refuse_dates
from alchemy_core.files.formats import STDIN, STDOUT, Format, format_of
from alchemy_core.files.manifest import Manifest, publish, read_manifest
from alchemy_core.files.sources.source import DatasetSource, Source
from alchemy_core.files.writer import EncodedBlock, Written, encode_table, write_file, write_stream
from alchemy_core.records import used_transformations
from alchemy_core.runtime import standard_output
from alchemy_core.spec import Loader, one_of, rules_of


def save_tables(
    tables: Iterable[pa.Table],
    output: Path,
    inputs: Sequence[Path],
    how: Mapping[str, Any],
    source: Source | None = None,
    *,
    on_dates: str | None = None,
) -> list[Written]:
    """Write tables as one file. Its manifest says `how` it was made from `inputs`, or from the split of a `source`.

    For a file that `datasets` is to load, give `on_dates`: the advice with which the file is refused if `datasets`
    would take some of its text for dates.
    """
    refuse_overwriting(output, inputs)
    format = format_of(output) or Format.JSONL
    records = 0
    fields: dict[str, None] = {}

    def counted_blocks() -> Iterator[EncodedBlock]:
        nonlocal records
        for table in tables:
            records += len(table)
            fields.update(dict.fromkeys(table.column_names))
            yield encode_table(table, format)

    if output == STDOUT:
        write_stream(standard_output().buffer, counted_blocks(), format)
        return []

    partial = partial_path(output)
    try:
        digest = write_file(partial, counted_blocks(), format)
        if on_dates:
            refuse_dates(output, on_dates, content=partial)

        made_from = {"inputs": [path.name for path in inputs], "fields": list(fields), **how}
        manifest = Manifest(records, digest.bytes, digest.blake3, made_from=made_from)
        if isinstance(source, DatasetSource):
            manifest = _with_rules_of_split(manifest, source)
        else:
            manifest = _with_rules_of_files(manifest, inputs)
        publish(partial, output, manifest)
    finally:
        partial.unlink(missing_ok=True)
    return [Written(output, records, digest.bytes)]


def _with_rules_of_split(manifest: Manifest, source: DatasetSource) -> Manifest:
    spec = source.spec
    split = source.dataset.split
    made_from = dict(manifest.made_from or {})
    made_from["transformations"] = sorted(used_transformations([spec]) or ())
    return replace(manifest, spec=rules_of(spec.document, split.name), plugins=spec.plugins(split), made_from=made_from)


def _with_rules_of_files(manifest: Manifest, inputs: Sequence[Path]) -> Manifest:
    """Add the rules of the files that the records come from. A file without any has the published ones."""
    documents = []
    plugins: dict[str, Any] = {}
    for path in inputs:
        stored = None if path == STDIN else read_manifest(path)
        if stored is None:
            continue
        plugins |= stored.plugins
        if rules := stored.rules:
            documents.append(rules)

    if not documents:
        return manifest
    if len(documents) < len(inputs):
        documents += _published_rules()
    return replace(manifest, spec=one_of(documents), plugins=plugins)


def _published_rules() -> list[dict[str, Any]]:
    """The rules of the published data, with its trace and without one."""
    defaults = Loader().one(None, need_chains=False)
    with_trace = rules_of(defaults.document, None)
    without_trace = with_trace | {"template": {"step": "", "separator": ""}}
    return [with_trace, without_trace]
