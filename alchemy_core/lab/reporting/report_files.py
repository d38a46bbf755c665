"""The files of a report: making them from a results folder, and finding those that are there."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from alchemy_core.evaluate import Chart, Link, Page, Plot, characters_without_a_font, draw, render_page, why_no_plots
from alchemy_core.files import safe_name, write_bytes
from alchemy_core.lab.reporting.error_table import error_table
from alchemy_core.lab.reporting.figures import measurements
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.page import Exhibits, experiment_page
from alchemy_core.lab.reporting.plots.captions import CAPTIONS, FAMILIES, caption
from alchemy_core.lab.reporting.plots.choice import charts, is_too_full, main_chart, needless_charts
from alchemy_core.lab.reporting.remarks import NOT_STORED, as_sentence, notes_on_folder
from alchemy_core.lab.reporting.stored.folder import read_experiment
from alchemy_core.lab.reporting.stored.results import StoredExperiment
from alchemy_core.lab.reporting.tables import report_tables
from alchemy_core.utils.wording import quote

PAGE = "report.html"
_ORIGINAL_PAGE = "report-original.html"
_ONLY_TABLES = ("results", "outputs", "baselines", "errors")


@dataclass(frozen=True)
class WrittenReport:
    """What `lab.report` has written."""

    path: Path
    """The page."""
    files: Sequence[Path]
    """The page, the plots and the tables."""
    warnings: Sequence[str]
    notes: Sequence[str]


def write_report(folder: Path, tell: Callable[[str], object] = lambda _: None) -> WrittenReport:
    """Write the page, the plots and the tables of a results folder into it. All are made before any is written.

    `tell` is given each note that the folder does not hold already, such as why a plot is missing.
    """
    experiment = read_experiment(folder)
    original = _original_page(experiment)
    stored_notes = experiment.record.get("notes", ())
    notes = [*stored_notes, *notes_on_folder(experiment)]
    if original or (folder / _ORIGINAL_PAGE).is_file():
        notes.append(f"the page that the experiment itself wrote is kept as {_ORIGINAL_PAGE}")

    page, files = describe_report(experiment, notes)
    in_sentences = replace(page, warnings=[*map(as_sentence, page.warnings)], notes=[*map(as_sentence, page.notes)])
    files[PAGE] = render_page(in_sentences).encode()

    if original:
        write_bytes(folder / _ORIGINAL_PAGE, original)
    for name, data in files.items():
        write_bytes(folder / name, data)
    for note in page.notes[len(stored_notes) :]:
        tell(note)
    return WrittenReport(folder / PAGE, [folder / name for name in files], page.warnings, page.notes)


def describe_report(experiment: StoredExperiment, notes: Sequence[str] = ()) -> tuple[Page, dict[str, bytes]]:
    """What the page says, and the files of its plots and tables by their paths in the folder."""
    rows = measurements(experiment)
    labels = Labels(experiment)

    if reason := why_no_plots():
        notes = [*notes, reason]
    all_charts = {} if reason else charts(rows, labels)
    readable = {name: chart for name, chart in all_charts.items() if not is_too_full(chart)}
    notes = [*notes, *_notes_on_plots(all_charts)]
    plots, files = _drawn(readable)

    tables = report_tables(rows, labels)
    errors = error_table(experiment.finals, labels)
    if errors.rows:
        tables["errors"] = errors
    for name, table in tables.items():
        files[f"tables/{safe_name(name)}.md"] = table.markdown().encode()
        files[f"tables/{safe_name(name)}.tex"] = table.latex().encode()

    main = main_chart(readable)
    exhibits = Exhibits(plots, tables, main, needless_charts(readable, main))
    return experiment_page(experiment, labels, exhibits, notes), files


def _notes_on_plots(by_name: Mapping[str, Chart]) -> list[str]:
    notes = []
    characters: set[str] = set()
    for name, chart in by_name.items():
        if is_too_full(chart):
            notes.append(f"plots/{name} is left out: it has too many variants or splits to be read")
        else:
            characters |= chart.characters

    if missing := characters_without_a_font(characters):
        advice = "install one, or give other labels"
        notes.append(f"no installed font has {quote(missing)}, so the plots show boxes; {advice}")
    return notes


def _drawn(by_name: Mapping[str, Chart]) -> tuple[dict[str, Plot], dict[str, bytes]]:
    """Each chart as the page shows it, and the files of all."""
    plots = {}
    files: dict[str, bytes] = {}
    for name, chart in by_name.items():
        drawing = draw(chart)
        stem = f"plots/{safe_name(name)}"
        files |= {f"{stem}.pdf": drawing.pdf, f"{stem}.png": drawing.png}
        plots[name] = Plot(drawing.svg, caption(name), [Link("PDF", f"{stem}.pdf"), Link("PNG", f"{stem}.png")])
    return plots, files


def _original_page(experiment: StoredExperiment) -> bytes | None:
    """The page in a folder without `experiment.json`, unless it is a remade one. Only it has the audit's warnings."""
    folder = experiment.folder
    if "warnings" in experiment.record or (folder / _ORIGINAL_PAGE).exists() or not (folder / PAGE).is_file():
        return None
    page = (folder / PAGE).read_bytes()
    return None if NOT_STORED.encode() in page else page


def existing_files(folder: Path) -> list[Path]:
    """The files of the report that is in a folder, without any that a user has put beside them."""
    stems = [*dict.fromkeys([*CAPTIONS, *FAMILIES]), *_ONLY_TABLES]
    stems += [f"{family}.*" for family in FAMILIES]

    paths = [*folder.glob(PAGE), *folder.glob(_ORIGINAL_PAGE)]
    for pattern in ("plots/{}.pdf", "plots/{}.png", "tables/{}.md", "tables/{}.tex"):
        for stem in stems:
            paths += folder.glob(pattern.format(stem))
    return paths
