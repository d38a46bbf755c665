"""The page of `score --report`: accuracy by depth for one model or several, as one HTML file with no scripts."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle
from pathlib import Path

from alchemy_core.evaluate.scores.baselines import best_baseline
from alchemy_core.evaluate.scores.depth_plot import COLOURS, depth_plot
from alchemy_core.evaluate.scores.horizon import HorizonInWords, describe_horizon
from alchemy_core.evaluate.scores.results import Results, Scores
from alchemy_core.files import read_manifest
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2327; background: #fff; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd } a { color: #0b63a5 }
figure { margin: 1.2rem 0 } img { max-width: 100%; display: block }
svg { width: 100%; max-width: 900px; height: auto } svg text { font-size: 14px; fill: #333 }
figcaption, .quiet { color: #5f6b73 } figcaption { font-size: 14px } .key { margin-right: 1.5em }
pre { overflow-x: auto; background: #f5f6f7; padding: .7rem; font-size: 13px }
table { border-collapse: collapse; margin: .6rem 0; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .2rem .55rem; text-align: right }
th { border-bottom: 2px solid #bbb; vertical-align: bottom } td { border-top: 1px solid #e4e4e4; white-space: nowrap }
.warning { color: #8a5300; margin-left: 1.1rem } .flag { color: #b3261e }
details { margin: .4rem 0 } summary { cursor: pointer } details > :not(summary) { margin-left: 1.1rem }
"""
_NOTE = (
    "Points are accuracies, with 95% intervals. A dashed line is the fit of a constant error rate per step, and is "
    "drawn only where it describes the points. The dotted line is the highest baseline at each depth: a score that "
    "needs no model."
)
_NO_DEPTHS = "<p>No prompt was recognised, so depths are unknown. Give the records' <code>--spec</code>.</p>"


def score_page(by_file: Mapping[Path, Results]) -> str:
    """The page for the results of some files, each under the name of its model."""
    names = _model_names(list(by_file))
    return _page(dict(zip(names, by_file.values(), strict=True)))


def _model_names(paths: Sequence[Path]) -> list[str]:
    """The models that wrote these files, as their manifests say; or else, and where two agree, the files' names."""
    models = [_model_of(path) for path in paths]
    names = []
    for path, model in zip(paths, models, strict=True):
        is_unique = model and models.count(model) == 1
        names.append(str(model if is_unique else path))
    return names


def _model_of(path: Path) -> object:
    manifest = read_manifest(path)
    if not manifest or not manifest.made_from:
        return None
    return manifest.made_from.get("model")


def _page(models: Mapping[str, Results]) -> str:
    """The page for the results of each model, by its name."""
    all_depths: set[int] = set()
    for results in models.values():
        all_depths.update(map(int, results["by_depth"]))
    depths = sorted(all_depths)

    if depths:
        plot = depth_plot(list(models.values()), depths[0], depths[-1])
        note = f'<p class="quiet">{_NOTE}</p>'
        parts = [_legend(models), plot, note, _summary_table(models), _depth_table(models, depths)]
    else:
        parts = [_summary_table(models), _NO_DEPTHS]
    return html_page("Accuracy by depth", "\n".join(parts))


def html_page(title: str, body: str) -> str:
    """A whole page around this HTML. An experiment's report has the same."""
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
    titles = f"<title>{escape(title)}: Alchemy report</title>\n<h1>{escape(title)}</h1>"
    return f'<!doctype html>\n<html lang="en">{head}{titles}\n{body}\n</html>\n'


def _legend(models: Mapping[str, Results]) -> str:
    """The colour of each model, and what the dotted line is, if there is one."""
    entries = []
    baselines = set()
    for (name, results), colour in zip(models.items(), cycle(COLOURS)):
        entries.append(f'<span style="color: {colour}">&#9679;</span> {escape(name)}')
        for group in results["by_depth"].values():
            if best := best_baseline(group):
                baselines.add(best.name)

    if baselines:
        names = " or ".join(sorted(baselines))
        entries.append(f"&middot;&middot;&middot;&middot; Best baseline: {escape(names)}")
    spans = [f'<span class="key">{entry}</span>' for entry in entries]
    return f"<p>{' '.join(spans)}</p>"


def _summary_table(models: Mapping[str, Results]) -> str:
    """A column for each model, and a row for each figure."""
    summaries = [_summary(results) for results in models.values()]
    titles: dict[str, str] = {}
    for summary in summaries:
        titles.update(summary)

    rows = []
    for title in titles:
        cells = [summary.get(title, percent(None)) for summary in summaries]
        rows.append((title, *cells))
    return Table(("", *models), rows).html()


def _summary(results: Results) -> dict[str, str]:
    """The figures of one model, by the titles of their rows."""
    horizon = describe_horizon(results["horizon"]) if results["horizon"] else HorizonInWords("-", "-", "-")
    summary = {
        "outputs": f"{results['num_samples']:,}",
        "accuracy": _accuracy(results),
        "below 80%": horizon.below_80,
        "below 50%": horizon.below_50,
        "error rate per step": horizon.step_error,
        "unreadable": f"{results['answers']['unreadable']:,}",
        "cut off": f"{results['answers']['cut_off']:,}",
        "failed or missing, not scored": f"{results['failed'] + results['missing']:,}",
        "of unknown depth": f"{results['diagnosis']['left_out']:,}",
    }
    for name, share in results["baselines"].items():
        summary[f"baseline: {name}"] = percent(share)
    return summary


def _depth_table(models: Mapping[str, Results], depths: Sequence[int]) -> str:
    """A column for each model, and a row for each depth."""
    rows = []
    for depth in map(str, depths):
        cells = [_depth_cell(results["by_depth"].get(depth)) for results in models.values()]
        rows.append((depth, *cells))
    return Table(("depth", *models), rows).html()


def _depth_cell(group: Scores | None) -> str:
    if group is None:
        return "-"
    cell = f"{_accuracy(group)} of {group['num_samples']:,}"
    if cut_off := group["answers"]["cut_off"]:
        cell += f", {cut_off:,} cut off"
    for name, share in group["baselines"].items():
        cell += f"; {name} {percent(share)}"
    return cell


def _accuracy(scores: Scores) -> str:
    """The accuracy with its interval."""
    low, high = scores["accuracy_interval"]
    return f"{percent(scores['accuracy'])} ({percent(low)} to {percent(high)})"
