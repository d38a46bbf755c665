"""The report as one HTML page that holds all that it shows, and the table that a notebook shows."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from alchemy_core.lab.doubts import versions_of
from alchemy_core.lab.report.chart import Chart, distinct, grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.tables import Table, results_table
from alchemy_core.lab.results import LEARNED, Experiment, Outcome
from alchemy_core.scoring.findings import sentences
from alchemy_core.wording import percent, plural

_MOST_NOTEBOOK_ROWS = 60
_MOST_WARNINGS = 5


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(percent=percent, plural=plural, sentences=sentences)
    environment.globals.update(most_warnings=_MOST_WARNINGS)
    return environment


def notebook_table(experiment: Experiment) -> str:
    """The results as HTML, in the notebook's own style."""
    table = results_table(experiment)
    shown = Table(table.header, table.rows[:_MOST_NOTEBOOK_ROWS], table.left)
    template = _environment().get_template("notebook.html")
    return template.render(experiment=experiment, table=shown, hidden=len(table.rows) - len(shown.rows))


def page(
    experiment: Experiment,
    labels: Labels,
    plots: Sequence[tuple[Chart, bytes]],
    tables: Mapping[str, Table],
    notes: Sequence[str],
    spec_text: str,
    overrides: Mapping[str, Any],
) -> str:
    """`plots` are the charts, each with its PNG."""
    finals = [outcome for outcome in experiment.stage_outcomes if outcome.stage.is_last]
    images = {chart.name: (chart, base64.b64encode(png).decode(), _width_of(png)) for chart, png in plots}
    if all(outcome.scores["accuracy"] == outcome.row["answer_exact_match"] for outcome in finals):
        images.pop("answer_exact_match", None)  # it would repeat the first
    template = _environment().get_template("report.html")
    return template.render(
        experiment=experiment,
        seeds=distinct(outcome.seed for outcome in finals),
        stage=finals[0].stage,
        versions=versions_of(experiment.stage_outcomes),
        images=images,
        tables=tables,
        notes=notes,
        learned=LEARNED,
        variants=[outcomes[0] for outcomes in grouped(finals, lambda outcome: outcome.variant).values()],
        audits=_audits(experiment),
        cells=experiment.final_cells,
        variant_label=lambda outcome: "; ".join(labels.setting(outcome, key) for key in labels.keys),
        split_label=labels.split,
        spec=spec_text,
        overrides=overrides,
    )


def _audits(experiment: Experiment) -> list[tuple[list[Outcome], tuple[str, ...]]]:
    """The audit's warnings about each split, once for all the variants that get the same."""
    warned = [cell.first for cell in experiment.final_cells if cell.first.audit["warnings"]]
    alike = grouped(warned, lambda outcome: (outcome.split, tuple(outcome.audit["warnings"])))
    return [(outcomes, warnings) for (_, warnings), outcomes in alike.items()]


def _width_of(png: bytes) -> int:
    """In pixels, from the header."""
    return int.from_bytes(png[16:20])
