"""The plots of what a model does with its trace and holds in its layers: interventions and probes."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.evaluate import Chart
from alchemy_core.lab.reporting import dimensions
from alchemy_core.lab.reporting.dimensions import by_place, grouped, texts
from alchemy_core.lab.reporting.figures import PROBES
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import Measurement, final_rows, rows_of, without_validation
from alchemy_core.lab.reporting.plots.chart import make_chart
from alchemy_core.lab.reporting.plots.layout import arrange_chart, fixed, spans_an_axis, varying
from alchemy_core.lab.reporting.plots.scores import by_variant
from alchemy_core.lab.results.columns import RESPONSES

_FEWEST_PERTURBED = 10


def inside_charts(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart | None]:
    """The charts by name. One that has nothing to show is None."""
    finals = final_rows(rows)
    responses = rows_of(finals, *RESPONSES)
    changes = rows_of(finals, "changes_answer")
    return {
        "interventions": _interventions([row for row in responses if row.at == 0], labels),
        "interventions_by_step": _interventions_by_step([row for row in responses if row.at > 0], labels),
        "perturbations": by_variant([row for row in changes if row.at == 0], labels),
        "perturbations_by_position": _perturbations_by_position([row for row in changes if row.at > 0], labels),
        "probes": _probes(rows_of(finals, *PROBES), labels),
    }


def _interventions(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The share of each response, over all steps."""
    if not rows:
        return None

    keys = varying(dimensions.by_keys(labels), rows)
    whose = fixed(dimensions.by_keys(labels), rows)
    split = dimensions.by_split(labels)
    kind = dimensions.by_intervention(labels)
    response = dimensions.by_figure(labels)
    if keys:
        return make_chart("bars", rows, "Share of answers", axis=keys, colours=[response], panels=[*whose, split, kind])
    return make_chart("bars", rows, "Share of answers", axis=[split], colours=[response], panels=[*whose, kind])


def _interventions_by_step(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    if not spans_an_axis(rows):
        return None

    axis = by_place("Step of the intervention")
    others = [dimensions.by_split(labels), dimensions.by_intervention(labels), dimensions.by_figure(labels)]
    return arrange_chart("lines", rows, "Share of answers", axis=axis, keys=dimensions.by_keys(labels), others=others)


def _perturbations_by_position(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """A position is shown only where every seed has enough outputs, so that each mean is over the same models."""
    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)

    shown = []
    for of_line in grouped(rows, lambda row: texts([*keys, split], row)).values():
        seeds = {row.result.seed for row in of_line}
        enough = [row for row in of_line if row.size and row.size.records >= _FEWEST_PERTURBED]
        for at_position in grouped(enough, lambda row: row.at).values():
            if len(at_position) == len(seeds):
                shown += at_position
    if not spans_an_axis(shown):
        return None

    axis = by_place("Position in the trace")
    return arrange_chart("lines", shown, labels.figure("changes_answer"), axis=axis, keys=keys, others=[split])


def _probes(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """Heat maps by step and layer: for each variant and split, the probes beside their controls."""
    if not rows:
        return None

    rows = without_validation(rows)
    split = dimensions.by_split(labels)
    panel_rows = varying([*dimensions.by_keys(labels), split], rows) or [split]
    panels = [*fixed(dimensions.by_keys(labels), rows), *panel_rows, dimensions.by_figure(labels)]
    layer = by_place("Layer")
    probed = dimensions.by_probed(labels)
    chart = make_chart("cells", rows, "Probe accuracy", axis=[probed], colours=[layer], panels=panels)

    if any(point.estimate.unlearned for point in chart.points):
        title = f"{chart.title}\nA model did not learn its training records"
        return replace(chart, title=title.lstrip())
    return chart
