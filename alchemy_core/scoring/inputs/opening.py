"""Opening predictions with their labels and rules: from the file itself, from gold records, or from a spec."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files.read import Shape, read_objects
from alchemy_core.files.sources import FileSource, Source, is_spec, open_source, rulebook_for
from alchemy_core.notations.reading.rulebook import Rulebook
from alchemy_core.runtime import log
from alchemy_core.scoring.inputs.forms import Fields, has_field
from alchemy_core.scoring.inputs.inspect_logs import is_log, log_rules
from alchemy_core.scoring.inputs.joining import Gold, join, rereadable
from alchemy_core.scoring.inputs.predictions import PredictionsFile
from alchemy_core.scoring.inputs.requests import behind_requests
from alchemy_core.spec.load import Loader, SpecLike


@dataclass(frozen=True)
class Predictions:
    """Tables to score, the rules to read them by, and the gold records that have no prediction."""

    tables: Iterator[pa.Table]
    rulebook: Rulebook
    missing: int = 0
    missing_records: list[int | str] = field(default_factory=list)


def open_predictions(
    path: Path, fields: Fields, loader: Loader, *, gold: SpecLike | None, spec: SpecLike | None, split: str | None
) -> Predictions:
    """With `gold`, `fields.label` names a field of the gold records."""
    if gold is not None and (asked := behind_requests(gold, loader)):
        if spec or split or loader.overrides:
            raise AlchemyError(f"{gold} knows its own records; drop --spec, --split and --set")
        return _beside_gold(path, fields, asked, were_asked=True)
    if gold is not None:
        return _beside_gold(path, fields, _gold_source(gold, loader, spec, split))
    if split:
        raise AlchemyError("--split picks from the spec that is given with --gold")
    try:
        rulebook = log_rules(path, loader) if spec is None and is_log(path) else rulebook_for(loader, spec, [path])
    except SpecError as error:  # the metrics need no plugin; a fault in `spec` itself is raised again here
        rulebook = rulebook_for(loader, spec)
        log.warning("the diagnosis lacks the rules of these predictions: %s", error)
    return Predictions(PredictionsFile(path, fields).tables(), rulebook)


def _gold_source(gold: SpecLike, loader: Loader, spec: SpecLike | None, split: str | None) -> Source:
    if split and not is_spec([gold]):
        raise AlchemyError("--split picks from the spec that is given with --gold")
    return open_source([gold], loader, split=split, spec=spec)


def _beside_gold(path: Path, fields: Fields, source: Source, were_asked: bool = False) -> Predictions:
    label = fields.label or "output"
    if not source.files and label not in ("output", "answer"):
        raise AlchemyError("with a spec as gold, --label-field is output or answer")
    file = PredictionsFile(path, replace(fields, label=None))
    gold = _gold(source, label, None if were_asked else file.fields.id)
    joined = join(file, replace(gold, were_asked=were_asked))
    return Predictions(joined.tables, source.rulebook, joined.missing, joined.missing_records)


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
