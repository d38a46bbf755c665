"""Scoring predictions block by block, and adding the blocks up by chain, length and depth."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core import parallel
from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.data.loading import load
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files import sources
from alchemy_core.files.atomic import refuse_overwriting, replacing
from alchemy_core.files.read import numbered, read_tables
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.runtime import log
from alchemy_core.scoring import diagnosis
from alchemy_core.scoring import predictions as reader
from alchemy_core.scoring.tally import Tally, score_block
from alchemy_core.spec.load import Loader, Overrides

Results: TypeAlias = dict[str, Any]

EXAMPLES = 3
_MOST_THREADS = 4


def score(
    predictions: Sequence[str | None],
    labels: Sequence[str],
    prompts: Sequence[str] | None = None,
    *,
    spec: StrPath | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    search_depth: int | None = None,
) -> Results:
    """What `alchemy score --json` prints, for texts in memory. The diagnosis needs the prompts."""
    prompts = [""] * len(labels) if prompts is None else prompts
    if isinstance(predictions, str) or not len(predictions) == len(labels) == len(prompts):
        raise DataError("predictions, labels and prompts must be lists of one length")
    tables = reader.from_rows(zip(prompts, predictions, labels, strict=True))
    return score_tables(tables, sources.rulebook_for(Loader(overrides, plugins), spec), search_depth)


def score_file(
    path: StrPath,
    *,
    gold: StrPath | None = None,
    spec: StrPath | None = None,
    split: str | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    search_depth: int | None = None,
    prompt_field: str = "prompt",
    predict_field: str = "predict",
    label_field: str | None = None,
    details: StrPath | None = None,
) -> Results:
    """What `alchemy score --json` prints. `gold` is a record file or a spec."""
    path, plugins, golds = Path(path), list(plugins), [] if gold is None else [Path(gold)]
    if golds and sources.is_spec(golds):
        dataset = load(golds[0], split, overrides=overrides, plugins=plugins)
        if label_field not in (None, "output", "answer"):
            raise AlchemyError("with a spec as gold, --label-field is output or answer")
        labels: Iterator[pa.Table] = (
            t.select(["input", label_field or "output"]) for t in sources.dataset_tables(dataset)
        )
        tables, engines = reader.beside_gold(path, prompt_field, predict_field, labels), dataset.rulebook
    elif split:
        raise AlchemyError("--split picks from the spec that is given with --gold")
    elif golds:
        engines = sources.rulebook_for(Loader(overrides, plugins), spec, golds)
        labels = read_tables(golds[0], reader.shape_of("input", label_field or "output", optional=("input",)))
        tables = reader.beside_gold(path, prompt_field, predict_field, labels)
    else:
        try:
            engines = sources.rulebook_for(Loader(overrides, plugins), spec, [path])
        except SpecError as error:  # the metrics need no plugin; a fault in `spec` itself is raised again here
            engines = sources.rulebook_for(Loader(overrides, plugins), spec)
            log.warning("the diagnosis lacks the rules of these predictions: %s", error)
        tables = reader.from_file(path, prompt_field, predict_field, label_field or "label")
    if label_field == "answer":
        tables = map(reader.without_traces, tables)
    if str(details) == "-":
        raise AlchemyError("--details needs a file, since standard output has the results")
    with ExitStack() as stack:
        file = None
        if details is not None:
            refuse_overwriting(Path(details), [path, *golds, *([Path(spec)] if spec else [])])
            file = stack.enter_context(stack.enter_context(replacing(Path(details))).open("w", encoding="utf-8"))
        return score_tables(tables, engines, search_depth, file)


def score_tables(
    tables: Iterable[pa.Table], rulebook: Rulebook, search_depth: int | None = None, details: TextIO | None = None
) -> Results:
    depth = diagnosis.search_depth(rulebook, search_depth)
    tally = Tally()
    examples: list[dict[str, Any]] = []
    workers = min(parallel.cores(), _MOST_THREADS)
    with parallel.threads(workers) as pool:
        for block in parallel.in_order(
            pool, lambda item: score_block(*item, rulebook, depth), numbered(tables), workers
        ):
            tally.add(block)
            examples += block.details(np.flatnonzero(~block.figures["full", "exact_match"])[: EXAMPLES - len(examples)])
            if details:
                details.writelines(json.dumps(row) + "\n" for row in block.details(np.arange(len(block.table))))
    if not tally.overall.records:
        raise DataError("there are no predictions")
    results = tally.summary()
    results["diagnosis"] |= {"search_depth": depth, "examples": examples}
    return results
