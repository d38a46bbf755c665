"""What the page of `score --report` says, for one model or several."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from alchemy_core.evaluate.judging.solver import REASONS
from alchemy_core.evaluate.report import score_charts, score_tables
from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing.rendering import draw, why_no_plots
from alchemy_core.evaluate.report.output_sets import OutputSet
from alchemy_core.evaluate.report.page import Block, Fold, Page, PageSection, Plot, ShownTable
from alchemy_core.evaluate.scores.computed_instead import describe_computed_instead
from alchemy_core.evaluate.scores.results import Results, Scores
from alchemy_core.files import read_manifest
from alchemy_core.utils.wording import percent, plural

_Models: TypeAlias = Mapping[str, Results]
_MOST_BARS = 100


class ScoredFile(NamedTuple):
    """A file of predictions, with its results and the file of its judged outputs."""

    path: Path
    results: Results
    judged: Path


def score_page(files: Sequence[ScoredFile], description: str = "") -> Page:
    """The page for some files, each under the name of its model."""
    by_name = dict(zip(_model_names([file.path for file in files]), files, strict=True))
    models = {name: file.results for name, file in by_name.items()}
    depths = {name: results["by_depth"] for name, results in models.items()}

    sections = [PageSection("Results", [ShownTable(score_tables.summary(models))])]
    if _has_several_values(depths):
        main_plot = _plot(score_charts.by_depth(models), "The share of right final answers at each depth.")
        sections.append(PageSection("By depth", [ShownTable(score_tables.by_group(depths, "Depth"))]))
    else:
        main_plot = _plot(score_charts.by_model(models), "The share of right final answers.")
    sections += _sections_by_tag(models)
    sections += [PageSection("Interventions", _interventions(models)), PageSection("Diagnosis", _diagnosis(models))]

    return Page(
        title=next(iter(models)) if len(models) == 1 else f"Scores of {len(models)} models",
        description=description,
        warnings=list(_warnings(models)),
        main_plot=main_plot,
        methods=_methods(models),
        sections=sections,
        notes=[reason] if (reason := why_no_plots()) else [],
        outputs=[OutputSet(file.path, {"model": name}, judged=file.judged) for name, file in by_name.items()],
    )


def _model_names(paths: Sequence[Path]) -> list[str]:
    """The models that wrote these files, as their manifests say; or else, and where two agree, the files' names."""
    models = [_model_of(path) for path in paths]
    taken = [*models, *map(str, paths)]
    names = []
    for path, model in zip(paths, models, strict=True):
        is_unique = model and taken.count(model) == 1
        names.append(str(model if is_unique else path))
    return names


def _model_of(path: Path) -> object:
    manifest = read_manifest(path)
    if not manifest or not manifest.made_from:
        return None
    return manifest.made_from.get("model")


def _plot(chart: Chart, caption: str) -> Plot | None:
    return None if why_no_plots() else Plot(draw(chart).svg, caption)


def _has_several_values(groups: Mapping[str, Mapping[str, Scores]]) -> bool:
    return len(score_tables.values_in(groups)) > 1


def _sections_by_tag(models: _Models) -> Iterator[PageSection]:
    """The accuracy by length, by chain and by each other tag, where they vary."""
    groupings = {
        ("length", "length"): {name: results["by_length"] for name, results in models.items()},
        ("chain", "chain"): {name: results["by_chain"] for name, results in models.items()},
    }
    for name, results in models.items():
        for tag, of_model in results["by_tag"].items():
            groupings.setdefault((f"tag.{tag}", tag), {})[name] = of_model

    for (key, title), groups in groupings.items():
        count = len(score_tables.values_in(groups))
        repeats_depth = key == "chain" and all(len(one["by_chain"]) == len(one["by_depth"]) for one in models.values())
        if not 1 < count <= _MOST_BARS / len(groups) or repeats_depth:
            continue
        plot = _plot(score_charts.by_group(groups, key, title), f"The share of right final answers by {title}.")
        table = ShownTable(score_tables.by_group(groups, title))
        yield PageSection(f"By {title}", [plot, Fold("The table", [table])] if plot else [table])


def _interventions(models: _Models) -> list[Block]:
    if not any(results["intervention"] for results in models.values()):
        return []
    caption = "An intervention changes the model's own trace, and the model goes on. All other figures are from before."
    return [ShownTable(score_tables.interventions(models), caption)]


def _diagnosis(models: _Models) -> list[Block]:
    blocks: list[Block] = []
    table = score_tables.diagnosis(models)
    if table.rows:
        blocks.append(ShownTable(table, "The number of outputs of each kind. An output can be of several."))
    for name, results in models.items():
        for sentence in describe_computed_instead(results["diagnosis"])[:1]:
            blocks.append(_about(name, models, sentence) + ".")
    return blocks


def _warnings(models: _Models) -> Iterator[str]:
    """What makes an accuracy mean less than it seems to."""
    for name, results in models.items():
        if unscored := results["failed"] + results["missing"]:
            yield _about(name, models, f"The figures leave out {plural(unscored, 'failed or missing request')}.")
        if 10 * results["read_by"]["guess"] > results["num_samples"]:
            guessed = f"{results['read_by']['guess']:,} answers were guessed from the reply's ending"
            strictly = f"Without them, the accuracy is {percent(results['strict_accuracy'])}."
            yield _about(name, models, f"{guessed}. {strictly}")
        for reason, count in results["judged_by_label"].items():
            yield _about(name, models, f"{plural(count, 'output')} judged by the label alone: {REASONS[reason]}.")


def _about(name: str, models: _Models, sentence: str) -> str:
    return f"{name}: {sentence}" if len(models) > 1 else sentence


def _methods(models: _Models) -> str:
    sizes = {(results["num_samples"], results["problems"]) for results in models.values()}
    sentences = []
    if len(sizes) == 1:
        ((outputs, problems),) = sizes
        who = "The model" if len(models) == 1 else "Each model"
        sentences.append(f"{who} wrote {plural(outputs, 'output')} for {plural(problems, 'distinct problem')}.")
    sentences += [
        "Accuracy is the share of right final answers; an output that is unreadable or cut off counts as wrong.",
        "Intervals are 95% Wilson intervals over the distinct problems.",
        "A baseline is a score that needs no model.",
    ]
    return " ".join(sentences)
