"""Opening predictions with their labels and rules: from the file itself, from gold records, or from a spec."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.scores.inputs.batch_requests import behind_requests
from alchemy_core.evaluate.scores.inputs.gold import Gold, join, rereadable
from alchemy_core.evaluate.scores.inputs.inspect_logs import is_log, log_rules
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile
from alchemy_core.evaluate.scores.inputs.row_formats import Fields, has_field
from alchemy_core.files import (
    FileSource,
    Shape,
    Source,
    dataset_stem,
    is_spec,
    manifests_with_rules,
    open_files,
    open_source,
    read_objects,
    rulebook_for,
)
from alchemy_core.plugin import ANSWER
from alchemy_core.records import Rulebook
from alchemy_core.spec import Loader, SpecLike
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import listing


@dataclass(frozen=True)
class Predictions:
    """Tables to score, the rules to read them by, and the gold records that have no prediction."""

    tables: Iterator[pa.Table]
    rulebook: Rulebook
    missing: int = 0
    missing_records: list[int | str] = field(default_factory=list)


def open_predictions(
    path: Path,
    fields: Fields,
    loader: Loader,
    *,
    gold: SpecLike | None,
    spec: SpecLike | None,
    split: str | None,
    by_position: bool = False,
) -> Predictions:
    """With `gold`, `fields.label` names a field of the gold records."""
    if gold is None:
        if by_position:
            raise AlchemyError("--by-position says how to match predictions with the records of --gold")
        return Predictions(PredictionsFile(path, fields).tables(), _own_rules(path, loader, spec, split))
    if asked := behind_requests(gold, loader):
        if spec or split or loader.overrides:
            raise AlchemyError(f"{gold} knows its own records; drop --spec, --split and --set")
        return _beside_gold(path, fields, asked, asked.rulebook, were_asked=True)
    if is_spec([gold]):
        source = open_source([gold], loader, split=split, spec=spec)
        return _beside_gold(path, fields, source, source.rulebook, by_position=by_position)
    source = open_files([gold], loader, spec)
    if spec is None and split is None:
        return _beside_gold(path, fields, source, source.rulebook, by_position=by_position)
    stem = dataset_stem(source.files[0].name)
    named = rulebook_for(source.loader or loader, spec, split=split or (stem if stem in source.spec.splits else None))
    return _beside_gold(path, fields, source, replace(named, taggers=source.rulebook.taggers), by_position=by_position)


def _own_rules(path: Path, loader: Loader, spec: SpecLike | None, split: str | None) -> Rulebook:
    """Without the plugins that a manifest names, its labels will do, unless a task or an edit may overrule them."""
    if spec is None and split is None and is_log(path):
        return log_rules(path, loader)
    for _, manifest in manifests_with_rules([path]):
        needs_rules = any(name.startswith(("task ", "edit ")) for name in manifest.plugins)
        absent = loader.registry.lacks(manifest.plugins)
        if absent and spec is None and not needs_rules:
            log.info(f"{path}: to judge the steps too, give the {listing(absent)} with --plugin")
            return Rulebook()
    return rulebook_for(loader, spec, [path], split)


def _beside_gold(
    path: Path,
    fields: Fields,
    source: Source,
    rulebook: Rulebook,
    *,
    were_asked: bool = False,
    by_position: bool = False,
) -> Predictions:
    label = fields.label or "output"
    if not source.files and label not in ("output", "answer"):
        raise AlchemyError("with a spec as gold, --label-field is output or answer")
    file = PredictionsFile(path, replace(fields, label=None))
    gold = _gold(source, label, None if were_asked else file.fields.id)
    joined = join(file, replace(gold, were_asked=were_asked), by_position=by_position)
    return Predictions(joined.tables, rulebook, joined.missing, joined.missing_records)


def _gold(source: Source, label: str, id_field: str | None) -> Gold:
    def tables() -> Iterator[pa.Table]:
        for table in source.tables(Shape(("input", label), optional=("input",))):
            yield table.select(["input", label]).rename_columns(["prompt", "label"])

    if not isinstance(source, FileSource):
        return Gold(tables)
    path = source.files[0]
    if id_field and path.is_file() and (with_ids := _gold_with_ids(source, label, id_field)):
        return with_ids
    return Gold(rereadable(tables, path))


def _gold_with_ids(source: FileSource, label: str, id_field: str) -> Gold | None:
    """Gold files whose rows have the predictions' id field, or `id`. The ids of a batch are always our numbers."""
    with closing(read_objects(source.files[0])) as rows:
        _, first = next(rows)
    names = [id_field] if id_field == "custom_id" else [id_field, "id"]
    if not (name := next((name for name in names if has_field(first, name)), None)):
        return None
    if source.sample:
        raise AlchemyError("a size cannot sample gold records that have their own ids")
    fields = Fields(prompt="input" if has_field(first, "input") else None, predict=label, label=None, id=name)

    def tables() -> Iterator[pa.Table]:
        for path in source.files:
            for table in PredictionsFile(path, fields).tables():
                yield table.select(["prompt", "predict", "id"]).rename_columns(["prompt", "label", "id"])

    return Gold(tables, has_ids=True)


def refuse_traces(table: pa.Table) -> pa.Table:
    """Against a bare answer as its label, a right output with a trace would count as wrong.

    An answer between tags is a chat model's, which only `accuracy` is meant for.
    """
    predicted, wanted = (columns.mask(pc.match_substring(table[name], ANSWER)) for name in ("predict", "label"))
    if (predicted & ~wanted).any() and not columns.mask(pc.match_substring(table["predict"], "</answer>")).any():
        raise DataError(f"the predictions hold {ANSWER}, so take whole outputs as labels; answers are scored too")
    return table
