"""An experiment's report: `report.html`, and its plots and tables as files for a paper."""

from pathlib import Path

from alchemy_core.files import file_name, write_bytes
from alchemy_core.lab.report.chart import Chart
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import measurements
from alchemy_core.lab.report.page import page
from alchemy_core.lab.report.plots import CAPTIONS, FAMILIES, charts
from alchemy_core.lab.report.tables import tables
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote

MOST_PANELS = 36
MOST_SERIES = 36
MOST_BARS = 200
"""A plot with more could not be read."""


def write_report(experiment: Experiment, spec_text: str, command: str) -> None:
    from alchemy_core.lab.report.drawing import render  # matplotlib is slow to import, and tables need none
    from alchemy_core.lab.report.text import family_with

    rows = measurements(experiment.stage_outcomes)
    labels = Labels(experiment.stage_outcomes)
    notes = list(experiment.notes)

    files: dict[str, bytes] = {}
    images = {}
    characters = set()
    for name, chart in charts(rows, labels).items():
        if _is_too_full(chart):
            notes.append(f"plots/{name} is left out: it has too many variants or splits to be read")
            continue
        rendered = render(chart)
        files |= {f"plots/{file_name(name)}.{suffix}": data for suffix, data in rendered.items()}
        images[name] = rendered["png"]
        characters |= chart.characters
    if boxed := "".join(character for character in sorted(characters) if not family_with(character)):
        notes.append(
            f"no installed font has {quote(boxed)}, so the plots show boxes; install one, or give other labels"
        )
        log.info(notes[-1])
    tabled = tables(rows, labels)
    for name, table in tabled.items():
        files[f"tables/{file_name(name)}.md"] = table.markdown().encode()
        files[f"tables/{file_name(name)}.tex"] = table.latex().encode()
    files["report.html"] = page(experiment, labels, images, tabled, notes, spec_text, command).encode()

    for name, data in files.items():
        write_bytes(experiment.folder / name, data)


def _is_too_full(chart: Chart) -> bool:
    bars = len(chart.ticks) * len(chart.series) if chart.kind == "bars" else 0
    series = 0 if chart.kind == "cells" else len(chart.series)
    return len(chart.panels) > MOST_PANELS or series > MOST_SERIES or bars > MOST_BARS


def files_in(folder: Path) -> list[Path]:
    """Those of a report that is there, without any that a user has put beside them."""
    patterns = ("plots/{}.pdf", "plots/{}.png", "tables/{}.md", "tables/{}.tex")
    stems = (*CAPTIONS, *FAMILIES, *(f"{family}.*" for family in FAMILIES), "results", "outputs", "baselines")
    names = ("report.html", *(pattern.format(stem) for pattern in patterns for stem in stems))
    return [path for name in names for path in folder.glob(name)]
