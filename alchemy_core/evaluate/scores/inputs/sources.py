"""Opening predictions with their labels and rules: from the file itself, from gold records, or from a spec."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.scores.inputs.batch_requests import behind_requests
from alchemy_core.evaluate.scores.inputs.gold import read_gold
from alchemy_core.evaluate.scores.inputs.joins import NONE_MISSING, MissingRecords, join
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile
from alchemy_core.evaluate.scores.inputs.row_formats import FieldNames
from alchemy_core.files import (
    Source,
    dataset_stem,
    is_spec,
    manifests_with_rules,
    open_files,
    open_source,
    rulebook_for,
    split_sources,
)
from alchemy_core.plugin import ANSWER
from alchemy_core.records import Rulebook
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, SpecLike, restore
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import listing


@dataclass(frozen=True)
class ReadOptions:
    """How to read predictions, and where their labels and rules are. These are options of `score` and `compare`."""

    fields: FieldNames
    """With `gold`, its `label` names a field of the gold records."""
    loader: Loader
    gold: SpecLike | None = None
    spec: SpecLike | None = None
    split: str | None = None
    by_position: bool = False

    @property
    def names_rules(self) -> bool:
        """Whether `--spec` or `--split` is given."""
        return self.spec is not None or self.split is not None


@dataclass(frozen=True)
class OpenedPredictions:
    """Tables to score, the rules to read them by, and the gold records that have no prediction."""

    tables: Iterator[pa.Table]
    rulebook: Rulebook
    missing: MissingRecords = NONE_MISSING


@dataclass(frozen=True)
class _GoldSource:
    """What `--gold` names."""

    source: Source
    rulebook: Rulebook
    were_asked: bool = False


def open_predictions(path: Path, options: ReadOptions) -> OpenedPredictions:
    """Open a file of predictions, with labels for all rows."""
    if options.gold is None:
        opened = _with_own_labels(path, options)
    else:
        opened = _with_gold_labels(path, options, _open_gold(options.gold, options))

    if options.fields.label == "answer":
        return replace(opened, tables=map(_refuse_traces, opened.tables))
    return opened


def _read_log(path: Path, loader: Loader) -> Mapping[str, Any]:
    """What a plugin makes of another tool's log. Empty for any other file."""
    return loader.registry.manager.hook.alchemy_read_log(path=path) or {}


def _with_own_labels(path: Path, options: ReadOptions) -> OpenedPredictions:
    if options.by_position:
        raise AlchemyError("--by-position says how to match predictions with the records of --gold")
    tool_log = _read_log(path, options.loader)
    tables = PredictionsFile(path, options.fields, tool_log.get("rows")).tables()

    if "spec" in tool_log and not options.names_rules:
        spec = restore(tool_log["spec"], f"the spec in {path}", options.loader.registry)
        (source,) = split_sources(spec, [tool_log["split"]])
        return OpenedPredictions(tables, source.rulebook)
    return OpenedPredictions(tables, _rules_of(path, options))


def _rules_of(path: Path, options: ReadOptions) -> Rulebook:
    """The rules that the user names, or else those of the file's manifest.

    Without the plugins that the manifest names, the labels will do, unless a task or an edit may overrule them.
    """
    for _, manifest in manifests_with_rules([path]):
        needs_rules = any(name.startswith(("task ", "edit ")) for name in manifest.plugins)
        absent = options.loader.registry.missing_plugins(manifest.plugins)
        if absent and options.spec is None and not needs_rules:
            log.info(f"{path}: to judge the steps too, give the {listing(absent)} with --plugin")
            return Rulebook()
    return rulebook_for(options.loader, options.spec, [path], options.split)


def _open_gold(gold: SpecLike, options: ReadOptions) -> _GoldSource:
    """Open a file of batch requests, a spec, or a file of records."""
    loader = options.loader
    if asked := behind_requests(gold, loader):
        if options.spec or options.split or loader.overrides:
            raise AlchemyError(f"{gold} knows its own records; drop --spec, --split and --set")
        return _GoldSource(asked, asked.rulebook, were_asked=True)

    if is_spec([gold]):
        source = open_source([gold], loader, split=options.split, spec=options.spec)
        return _GoldSource(source, source.rulebook)

    records = open_files([gold], loader, options.spec)
    if not options.names_rules:
        return _GoldSource(records, records.rulebook)

    # A file that is named like one of the spec's splits is taken for that split.
    stem = dataset_stem(records.files[0].name)
    split_of_file = stem if stem in records.spec.splits else None
    named_rules = rulebook_for(records.loader or loader, options.spec, split=options.split or split_of_file)
    return _GoldSource(records, replace(named_rules, taggers=records.rulebook.taggers))


def _with_gold_labels(path: Path, options: ReadOptions, opened: _GoldSource) -> OpenedPredictions:
    label_field = options.fields.label or "output"
    if not opened.source.files and label_field not in ("output", "answer"):
        raise AlchemyError("with a spec as gold, --label-field is output or answer")

    tool_log = _read_log(path, options.loader)
    file = PredictionsFile(path, replace(options.fields, label=None), tool_log.get("rows"))
    if opened.were_asked:
        gold = replace(read_gold(opened.source, label_field, id_field=None), were_asked=True)
        joined = join(file, gold)
    else:
        gold = read_gold(opened.source, label_field, file.fields.id)
        joined = join(file, gold, by_position=options.by_position)
    return OpenedPredictions(joined.tables, opened.rulebook, joined.missing)


def _refuse_traces(table: pa.Table) -> pa.Table:
    """Refuse outputs with a trace beside labels that are bare answers, which a right output would not match.

    An answer between tags is a chat model's, which only `accuracy` is meant for.
    """

    def holds(column: str, text: str) -> Mask:
        return columns.mask(pc.match_substring(table[column], text))

    has_trace = holds("predict", ANSWER) & ~holds("label", ANSWER)
    if has_trace.any() and not holds("predict", "</answer>").any():
        raise DataError(f"the predictions hold {ANSWER}, so take whole outputs as labels; answers are scored too")
    return table
