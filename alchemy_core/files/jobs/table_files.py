"""Saving tables that were made from other records, with a manifest that says how."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.files.atomic import aside, refuse_overwriting
from alchemy_core.files.cards.dates import refuse_dates
from alchemy_core.files.formats import STDIN, STDOUT, format_of
from alchemy_core.files.manifest import Manifest, one_of, publish, read_manifest, rules_of
from alchemy_core.files.sources.source import DatasetSource, Source
from alchemy_core.files.writer import Packed, Written, pack_table, write_file, write_stream
from alchemy_core.records import used_transformations
from alchemy_core.spec import Loader
from alchemy_core.utils.runtime import standard_output


def save(
    tables: Iterable[pa.Table],
    output: Path,
    inputs: Sequence[Path],
    how: Mapping[str, Any],
    source: Source | None = None,
    *,
    on_dates: str | None = None,
) -> list[Written]:
    """Write tables as one file. Its manifest says `how` it was made from `inputs`, or from the split of a `source`.

    A file for `datasets` gives `on_dates`: the advice with which it is refused, if that would change its text.
    """
    refuse_overwriting(output, inputs)
    format: str = format_of(output) or "jsonl"
    records = 0
    fields: dict[str, None] = {}

    def blocks() -> Iterator[Packed]:
        nonlocal records
        for table in tables:
            records += len(table)
            fields.update(dict.fromkeys(table.column_names))
            yield pack_table(table, format)

    if output == STDOUT:
        write_stream(standard_output().buffer, blocks(), format)
        return []
    partial = aside(output)
    try:
        digest = write_file(partial, blocks(), format)
        if on_dates:
            refuse_dates(output, on_dates, content=partial)
        made_from = {"inputs": [path.name for path in inputs], "fields": list(fields), **how}
        manifest = Manifest(records, digest.bytes, digest.blake3, made_from=made_from)
        publish(partial, output, _with_rules(manifest, inputs, source))
    finally:
        partial.unlink(missing_ok=True)
    return [Written(output, records, digest.bytes)]


def _with_rules(manifest: Manifest, inputs: Sequence[Path], source: Source | None) -> Manifest:
    """Records follow the rules of the files that they come from. A file without any has the published ones."""
    if isinstance(source, DatasetSource):
        spec = source.spec
        split = source.dataset.split
        how = {**(manifest.made_from or {}), "transformations": sorted(used_transformations([spec]) or ())}
        return replace(manifest, spec=rules_of(spec.document, split.name), plugins=spec.plugins(split), made_from=how)
    manifests = [None if path == STDIN else read_manifest(path) for path in inputs]
    documents = [rules for found in manifests if found and (rules := found.rules)]
    if not documents:
        return manifest
    if len(documents) < len(inputs):
        published = rules_of(Loader().one(None, need_chains=False).document, None)
        documents += [
            published,
            published | {"template": {"step": "", "separator": ""}},
        ]  # with its trace, or with none
    plugins = {name: origin for found in manifests if found for name, origin in found.plugins.items()}
    return replace(manifest, spec=one_of(documents), plugins=plugins)
