"""Scoring predictions: the calls that users and the other commands make."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.judging.answers.extractor import compile_extract
from alchemy_core.evaluate.judging.baseline_plugins import NO_BASELINES, Baselines
from alchemy_core.evaluate.judging.chain_solutions import searchable
from alchemy_core.evaluate.scores.bleu import Floats
from alchemy_core.evaluate.scores.blocks import ScoredBlock, Scorer
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile, from_lists
from alchemy_core.evaluate.scores.inputs.row_formats import Fields
from alchemy_core.evaluate.scores.inputs.sources import open_predictions, refuse_traces
from alchemy_core.evaluate.scores.results import Results
from alchemy_core.evaluate.scores.tally import Tally
from alchemy_core.files import is_spec, refuse_overwriting, replacing, rulebook_for
from alchemy_core.plugin import Metric, Plugins, StrPath
from alchemy_core.records import Rulebook
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import plural

_QUICK_SEARCH = 300
_MOST_SEARCHED = 20_000


def score(
    predictions: Sequence[str | None],
    labels: Sequence[str],
    prompts: Sequence[str] | None = None,
    *,
    spec: SpecLike | None = None,
    split: str | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    search_depth: int | None = None,
    extract: str | None = None,
    metrics: Sequence[str] = (),
    baselines: Sequence[str] = (),
) -> Results:
    """What `alchemy score --json` prints, for texts in memory. The diagnosis needs the prompts.

    >>> score(["**Answer:** OPQN"], ["N O P Q [F2] <answer> O P Q N"])["accuracy"]
    1.0
    """
    prompts = [""] * len(labels) if prompts is None else prompts
    if isinstance(predictions, str) or not len(predictions) == len(labels) == len(prompts):
        raise DataError("predictions, labels and prompts must be lists of one length")
    tables = from_lists(prompts, predictions, labels)
    loader = Loader(overrides, plugins)
    measured, answering = _plugins(metrics, baselines, loader, spec)
    rulebook = rulebook_for(loader, spec, split=split)
    return score_tables(tables, rulebook, search_depth, extract=extract, metrics=measured, baselines=answering)


def score_file(
    path: StrPath,
    *,
    gold: SpecLike | None = None,
    spec: SpecLike | None = None,
    split: str | None = None,
    overrides: Overrides = None,
    plugins: Plugins = (),
    search_depth: int | None = None,
    prompt_field: str = "prompt",
    predict_field: str = "predict",
    label_field: str | None = None,
    id_field: str | None = None,
    by_position: bool = False,
    extract: str | None = None,
    details: StrPath | None = None,
    metrics: Sequence[str] = (),
    baselines: Sequence[str] = (),
) -> Results:
    """What `alchemy score --json` prints.

    `gold` is a record file or a spec, which the predictions join by `id_field` or by prompt, or if you say so,
    `by_position`. `split` picks from the spec that is given as `gold` or `spec`.
    Fields may be dotted paths. `extract` is a regular expression whose last match holds the answer, and `details` a
    file for each output's results. `metrics` and `baselines` name plugins, beside those that the spec names.
    """
    if str(details) == "-":
        raise AlchemyError("--details needs a file, since standard output has the results")
    fields = Fields(prompt_field, predict_field, label_field or ("label" if gold is None else None), id_field)
    loader = Loader(overrides, plugins)
    naming = gold if gold is not None and is_spec([gold]) else spec
    measured, answering = _plugins(metrics, baselines, loader, naming)
    opened = open_predictions(Path(path), fields, loader, gold=gold, spec=spec, split=split, by_position=by_position)
    tables = map(refuse_traces, opened.tables) if label_field == "answer" else opened.tables
    with ExitStack() as stack:
        file = None
        if details is not None:
            inputs = [Path(named) for named in (path, gold, spec) if isinstance(named, str | Path)]
            refuse_overwriting(Path(details), inputs)
            file = stack.enter_context(stack.enter_context(replacing(Path(details))).open("w", encoding="utf-8"))
        results = score_tables(
            tables, opened.rulebook, search_depth, file, extract=extract, metrics=measured, baselines=answering
        )
    results["missing"], results["missing_records"] = opened.missing, opened.missing_records
    return results


def _plugins(
    metrics: Sequence[str], baselines: Sequence[str], loader: Loader, spec: SpecLike | None
) -> tuple[list[Metric], Baselines]:
    """The metrics and the baselines of the spec, and then these."""
    evaluations = [variant.evaluation for variant in loader.variants(spec, need_chains=False)]
    metrics = _names(*(given.metrics for given in evaluations), metrics)
    baselines = _names(*(given.baselines for given in evaluations), baselines)
    return list(map(loader.registry.metric, metrics)), Baselines.named(baselines, loader.registry)


def _names(*lists: Sequence[str]) -> list[str]:
    """Each once. One name may stand in place of a list."""
    found: list[str] = []
    for names in lists:
        found += [names] if isinstance(names, str) else names
    return list(dict.fromkeys(found))


def score_saved(
    path: Path, rulebook: Rulebook, metrics: Sequence[Metric] = (), baselines: Baselines = NO_BASELINES
) -> Results:
    """The results of a file that has its own labels, under rules that are at hand."""
    return score_tables(PredictionsFile(path).tables(), rulebook, metrics=metrics, baselines=baselines)


def score_tables(
    tables: Iterable[pa.Table],
    rulebook: Rulebook,
    search_depth: int | None = None,
    details: TextIO | None = None,
    *,
    extract: str | None = None,
    metrics: Sequence[Metric] = (),
    baselines: Baselines = NO_BASELINES,
) -> Results:
    """The results of tables as `scoring.inputs.predictions` describes them."""
    scorer = Scorer(rulebook, _search_depth(rulebook, search_depth), compile_extract(extract), metrics, baselines)
    tally = Tally()
    for block in scorer.blocks(tables):
        tally.add(block)
        if details:
            details.writelines(json.dumps(row) + "\n" for row in block.details())
    results = tally.results(scorer.search_depth)
    if rulebook.is_assumed and results["unlabelled"]:
        outputs = plural(results["unlabelled"], "output")
        log.info(f"judged {outputs} without a label by the published F1, F2 and F3; for other rules, give --spec")
    results["labels_are_edited"] = rulebook.always_edits
    return results


def _search_depth(rulebook: Rulebook, wanted: int | None) -> int:
    """The depth asked for, or else 3, or less where there are many transformations."""
    most = max((len(searchable(codec, rulebook.transformations)) for codec in rulebook.codecs), default=1)
    if wanted is None:
        return next((depth for depth in (3, 2) if most**depth <= _QUICK_SEARCH), 1)
    if wanted > 64 or most**wanted > _MOST_SEARCHED:
        raise AlchemyError(f"--search-depth {wanted} is over {_MOST_SEARCHED:,} chains of {most} transformations")
    return wanted


def judge_file(
    path: Path,
    fields: Fields,
    loader: Loader,
    *,
    gold: SpecLike | None,
    spec: SpecLike | None,
    split: str | None,
    extract: str | None,
    by_position: bool = False,
    metrics: Sequence[Metric] = (),
    measure: Callable[[ScoredBlock], Floats] | None = None,
) -> Iterator[pa.Table]:
    """For each output that is scored: prompt, label, the true answer, right, exact, depth (0 if unknown), measured."""
    opened = open_predictions(path, fields, loader, gold=gold, spec=spec, split=split, by_position=by_position)
    tables = map(refuse_traces, opened.tables) if fields.label == "answer" else opened.tables
    for block in Scorer(opened.rulebook, 0, compile_extract(extract), metrics).blocks(tables):
        if scored := block.scored:
            values, which = scored.judgement.tags.get("depth", ([], np.full(len(scored.table), -1)))
            depths = np.array([*values, 0])[which]
            names = [name for name in ("prompt", "label", "id", "sample") if name in scored.table.column_names]
            texts = {name: scored.table[name] for name in names}
            marks = {"right": scored.judgement.right, "exact": scored.figures["full"].scores[0] == 1, "depth": depths}
            measured = measure(scored) if measure else np.full(len(depths), np.nan)
            yield pa.table({**texts, "answer": scored.judgement.answers, **marks, "measured": measured})
