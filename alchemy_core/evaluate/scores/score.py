"""Scoring predictions: the calls that users and the other commands make."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.judging.answers.extractor import compile_extract
from alchemy_core.evaluate.judging.baseline_plugins import NO_BASELINES, Baselines
from alchemy_core.evaluate.judging.chain_search import searchable
from alchemy_core.evaluate.scores.blocks import Scorer
from alchemy_core.evaluate.scores.details import all_details
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile, from_lists
from alchemy_core.evaluate.scores.inputs.row_formats import FieldNames
from alchemy_core.evaluate.scores.inputs.sources import ReadOptions, open_predictions
from alchemy_core.evaluate.scores.outputs.keeper import OutputKeeper
from alchemy_core.evaluate.scores.outputs.output_files import write_judged
from alchemy_core.evaluate.scores.results import Results
from alchemy_core.evaluate.scores.tally import Tally
from alchemy_core.files import is_spec, refuse_overwriting, replacing, rulebook_for
from alchemy_core.plugin import Metric, Plugins, StrPath
from alchemy_core.records import Rulebook
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.wording import plural

_QUICK_SEARCH = 300
"""How many chains of the greatest depth are searched unless the user asks for more."""
_MOST_SEARCHED = 20_000
_DEEPEST_SEARCH = 64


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
    if prompts is None:
        prompts = [""] * len(labels)
    if isinstance(predictions, str) or not len(predictions) == len(labels) == len(prompts):
        raise DataError("predictions, labels and prompts must be lists of one length")

    loader = Loader(overrides, plugins)
    metric_plugins, baseline_plugins = _find_plugins(metrics, baselines, loader, spec)
    rulebook = rulebook_for(loader, spec, split=split)
    tables = from_lists(prompts, predictions, labels)
    return score_tables(
        tables, rulebook, search_depth, extract=extract, metrics=metric_plugins, baselines=baseline_plugins
    )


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
    _judged: Path | None = None,
) -> Results:
    """What `alchemy score --json` prints.

    `gold` is a record file or a spec with the labels. Predictions are matched to its records by `id_field`, by prompt,
    or with `by_position` by their order. `split` picks from the spec that is given as `gold` or `spec`.

    Fields may be dotted paths. `extract` is a regular expression whose last match holds the answer, and `details` a
    file for each output's results. `metrics` and `baselines` name plugins, beside those that the spec names.
    """
    if str(details) == "-":
        raise AlchemyError("--details needs a file, since standard output has the results")
    fields = FieldNames.from_options(prompt_field, predict_field, label_field, id_field, has_gold=gold is not None)
    loader = Loader(overrides, plugins)
    gold_is_a_spec = gold is not None and is_spec([gold])
    metric_plugins, baseline_plugins = _find_plugins(metrics, baselines, loader, gold if gold_is_a_spec else spec)

    options = ReadOptions(fields, loader, gold=gold, spec=spec, split=split, by_position=by_position)
    opened = open_predictions(Path(path), options)
    with _details_file(details, inputs=(path, gold, spec)) as file:
        results = score_tables(
            opened.tables,
            opened.rulebook,
            search_depth,
            file,
            extract=extract,
            metrics=metric_plugins,
            baselines=baseline_plugins,
            judged=_judged,
        )
    results["missing"] = opened.missing.count
    results["missing_records"] = list(opened.missing.first_ids)
    return results


def score_saved(
    path: Path,
    rulebook: Rulebook,
    metrics: Sequence[Metric] = (),
    baselines: Baselines = NO_BASELINES,
    judged: Path | None = None,
) -> Results:
    """The results of a file that has its own labels, under rules that are at hand."""
    return score_tables(PredictionsFile(path).tables(), rulebook, metrics=metrics, baselines=baselines, judged=judged)


def score_tables(
    tables: Iterable[pa.Table],
    rulebook: Rulebook,
    search_depth: int | None = None,
    details: TextIO | None = None,
    *,
    extract: str | None = None,
    metrics: Sequence[Metric] = (),
    baselines: Baselines = NO_BASELINES,
    judged: Path | None = None,
) -> Results:
    """The results of tables with the columns that `inputs/prediction_files.py` describes.

    `judged` is a file for the outputs, as a report shows them.
    """
    search_depth = _search_depth(rulebook, search_depth)
    scorer = Scorer(rulebook, search_depth, compile_extract(extract), metrics, baselines)
    tally = Tally()
    keeper = OutputKeeper()
    for block in scorer.blocks(tables):
        tally.add(block)
        if judged:
            keeper.add(block)
        if details:
            details.writelines(json.dumps(row) + "\n" for row in all_details(block))

    results = tally.results(search_depth, labels_are_edited=rulebook.always_edits)
    if judged:
        write_judged(judged, keeper.in_order(), keeper.count)
    if rulebook.is_assumed and results["unlabelled"]:
        outputs = plural(results["unlabelled"], "output")
        log.info(f"judged {outputs} without a label by the published F1, F2 and F3; for other rules, give --spec")
    return results


@contextmanager
def _details_file(path: StrPath | None, inputs: Iterable[SpecLike | None]) -> Iterator[TextIO | None]:
    """The file of `--details`, if one is wanted. It gets its name only when it is complete."""
    if path is None:
        yield None
        return
    input_files = [Path(given) for given in inputs if isinstance(given, str | Path)]
    refuse_overwriting(Path(path), input_files)
    with replacing(Path(path)) as hidden, hidden.open("w", encoding="utf-8") as file:
        yield file


def _find_plugins(
    metrics: Sequence[str], baselines: Sequence[str], loader: Loader, spec: SpecLike | None
) -> tuple[list[Metric], Baselines]:
    """The metrics and the baselines that the spec names, and then these. Each comes once."""
    metric_names: list[str] = []
    baseline_names: list[str] = []
    for variant in loader.variants(spec, need_chains=False):
        metric_names += _as_list(variant.evaluation.metrics)
        baseline_names += _as_list(variant.evaluation.baselines)
    metric_names += _as_list(metrics)
    baseline_names += _as_list(baselines)

    metric_plugins = [loader.registry.metric(name) for name in dict.fromkeys(metric_names)]
    return metric_plugins, Baselines.named(baseline_names, loader.registry)


def _as_list(names: Sequence[str]) -> list[str]:
    """One name may stand in place of a list."""
    return [names] if isinstance(names, str) else list(names)


def _search_depth(rulebook: Rulebook, wanted: int | None) -> int:
    """How deep to search for what was computed instead: as asked, or else 3, or less among many transformations."""
    counts = [len(searchable(codec, rulebook.transformations)) for codec in rulebook.codecs]
    most = max(counts, default=1)
    if wanted is None:
        affordable = [depth for depth in (2, 3) if most**depth <= _QUICK_SEARCH]
        return max(affordable, default=1)
    if wanted > _DEEPEST_SEARCH or most**wanted > _MOST_SEARCHED:
        raise AlchemyError(f"--search-depth {wanted} is over {_MOST_SEARCHED:,} chains of {most} transformations")
    return wanted
