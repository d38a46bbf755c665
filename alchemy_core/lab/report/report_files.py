"""The files of a report: writing them, and finding those that are there."""

from collections.abc import Collection
from pathlib import Path

from alchemy_core.evaluate import Chart, characters_without_a_font, draw
from alchemy_core.files import safe_name, write_bytes
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import measurements
from alchemy_core.lab.report.page import report_page
from alchemy_core.lab.report.plots import CAPTIONS, FAMILIES, charts
from alchemy_core.lab.report.tables import report_tables
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.runtime import log
from alchemy_core.utils.wording import quote

# A plot with more could not be read.
MOST_PANELS = 36
MOST_SERIES = 36
MOST_BARS = 200


def write_report(experiment: Experiment, spec_text: str, command: str) -> None:
    """Write the page, the plots and the tables into the experiment's folder."""
    rows = measurements(experiment.stage_outcomes)
    labels = Labels(experiment.stage_outcomes)
    notes = list(experiment.notes)
    files: dict[str, bytes] = {}

    pngs = {}
    characters = set()
    for name, chart in charts(rows, labels).items():
        if _is_too_full(chart):
            notes.append(f"plots/{name} is left out: it has too many variants or splits to be read")
            continue
        drawing = draw(chart)
        files[f"plots/{safe_name(name)}.pdf"] = drawing.pdf
        files[f"plots/{safe_name(name)}.png"] = drawing.png
        pngs[name] = drawing.png
        characters |= chart.characters

    if note := _note_on_missing_fonts(characters):
        notes.append(note)
        log.info(note)

    tables = report_tables(rows, labels)
    for name, table in tables.items():
        files[f"tables/{safe_name(name)}.md"] = table.markdown().encode()
        files[f"tables/{safe_name(name)}.tex"] = table.latex().encode()
    files["report.html"] = report_page(experiment, labels, pngs, tables, notes, spec_text, command).encode()

    for name, data in files.items():
        write_bytes(experiment.folder / name, data)


def existing_files(folder: Path) -> list[Path]:
    """The files of the report that is in a folder, without any that a user has put beside them."""
    stems = [*CAPTIONS, *FAMILIES, "results", "outputs", "baselines"]
    stems += [f"{family}.*" for family in FAMILIES]

    paths = list(folder.glob("report.html"))
    for pattern in ("plots/{}.pdf", "plots/{}.png", "tables/{}.md", "tables/{}.tex"):
        for stem in stems:
            paths += folder.glob(pattern.format(stem))
    return paths


def _is_too_full(chart: Chart) -> bool:
    if len(chart.panels) > MOST_PANELS:
        return True
    if chart.kind != "cells" and len(chart.series) > MOST_SERIES:
        return True
    return chart.kind == "bars" and len(chart.ticks) * len(chart.series) > MOST_BARS


def _note_on_missing_fonts(characters: Collection[str]) -> str | None:
    missing = characters_without_a_font(characters)
    if not missing:
        return None
    return f"no installed font has {quote(missing)}, so the plots show boxes; install one, or give other labels"
