"""An experiment's report: `report.html`, and its plots and tables as files for a paper."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from alchemy_core.files.atomic import replacing
from alchemy_core.lab.report.chart import Chart, distinct
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.page import page
from alchemy_core.lab.report.result_plots import result_charts
from alchemy_core.lab.report.tables import tables
from alchemy_core.lab.report.training_plots import training_charts
from alchemy_core.lab.results import Experiment
from alchemy_core.runtime import log
from alchemy_core.wording import quote

MOST_PANELS, MOST_SERIES, MOST_BARS = 36, 36, 200
"""A plot with more could not be read."""

_NAMES = (
    *("accuracy", "exact_match", "answer_exact_match", "edit_distance", "loss", "reward", "kept", "curves"),
    *("stages", "by_depth", "by_length", "pass_at_k", "interventions", "interventions_by_step"),
)


def write_report(experiment: Experiment, spec_text: str, overrides: Mapping[str, Any]) -> None:
    from alchemy_core.lab.report.drawing import render  # matplotlib is slow to import, and tables need none
    from alchemy_core.lab.report.ticks import family_with

    labels = Labels(experiment)
    notes = list(experiment.notes)
    for warning in labels.unused():
        log.warning(warning)

    files: dict[str, bytes] = {}
    plots = []
    for chart in (*result_charts(experiment, labels), *training_charts(experiment, labels)):
        if _is_too_full(chart):
            notes.append(f"plots/{chart.name} is left out: it has too many variants or splits to be read")
            continue
        rendered = render(chart)
        plots.append((chart, rendered["png"]))
        files |= {f"plots/{chart.name}.{suffix}": data for suffix, data in rendered.items()}
    characters = distinct(character for chart, _ in plots for character in chart.characters)
    if boxed := "".join(character for character in characters if not family_with(character)):
        notes.append(
            f"no installed font has {quote(boxed)}, so the plots show boxes; install one, or give other labels"
        )
        log.warning(notes[-1])
    tabled = tables(experiment, labels)
    for name, table in tabled.items():
        files[f"tables/{name}.md"] = table.markdown().encode()
        files[f"tables/{name}.tex"] = table.latex().encode()
    files["report.html"] = page(experiment, labels, plots, tabled, notes, spec_text, overrides).encode()

    _remove_outdated(experiment.folder, files)
    for name, data in files.items():
        with replacing(experiment.folder / name) as partial:
            partial.write_bytes(data)


def _is_too_full(chart: Chart) -> bool:
    bars = len(chart.ticks) * len(chart.series) if chart.kind == "bars" else 0
    return len(chart.panels) > MOST_PANELS or len(chart.series) > MOST_SERIES or bars > MOST_BARS


def _remove_outdated(folder: Path, current: Iterable[str]) -> None:
    """A plot or table of an earlier spec must not pass for one of these results. Users' own files stay."""
    patterns = ("plots/{}.pdf", "plots/{}.png", "tables/{}.md", "tables/{}.tex")
    for name in {pattern.format(stem) for pattern in patterns for stem in _NAMES} - set(current):
        (folder / name).unlink(missing_ok=True)
