"""The report as one HTML page that holds all that it shows."""

import base64
from collections.abc import Mapping, Sequence
from statistics import fmean
from urllib.parse import quote

import jinja2

from alchemy_core.evaluate import StepSummary, document, sentences
from alchemy_core.files import file_name
from alchemy_core.lab.report.dimensions import grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.plots import caption
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.warnings import versions_of
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

_MOST_WARNINGS = 5


def page(
    experiment: Experiment,
    labels: Labels,
    plots: Mapping[str, bytes],
    tables: Mapping[str, Table],
    notes: Sequence[str],
    spec_text: str,
    command: str,
) -> str:
    """`plots` are PNGs, by name."""
    finals = [outcome for outcome in experiment.shown if outcome.stage.is_last]
    images = {name: (base64.b64encode(png).decode(), _width_of(png)) for name, png in plots.items()}
    if all(outcome.row["answer_exact_match"] in (outcome.row["accuracy"], None) for outcome in finals):
        images.pop("answer_exact_match", None)  # it would repeat the first
    over_seeds = grouped(finals, lambda outcome: (outcome.variant, outcome.split)).values()
    exact = [fmean(map(_flawless, seeds)) for seeds in over_seeds]

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters.update(percent=percent, sentences=sentences, link=lambda name: quote(file_name(name)))
    body = environment.get_template("report.html").render(
        experiment=experiment,
        seeds=list(dict.fromkeys(outcome.seed for outcome in finals)),
        stage=finals[0].stage,
        versions=versions_of(experiment.stage_outcomes),
        most_warnings=_MOST_WARNINGS,
        notes=notes,
        images=images,
        captions={name: caption(name) for name in images},
        tables=tables,
        groupings=[name for name in tables if name.startswith("by_")],
        models=_models(finals, labels),
        audits=_audits([seeds[0] for seeds in over_seeds]),
        inexact=[(seeds, share) for seeds, share in zip(over_seeds, exact, strict=True) if share < 1],
        flawless=_flawless,
        grouping_label=labels.grouping,
        steps_table=_steps,
        variant_label=labels.variant,
        split_label=labels.split,
        spec=spec_text,
        command=command,
    )
    return document(experiment.name, body)


def _flawless(outcome: SplitOutcome) -> float:
    """The share of outputs that need no diagnosis."""
    scores = outcome.scores
    return scores["accuracy"] if outcome.has_edited_labels else scores["full"]["exact_match_accuracy"]


def _models(outcomes: Sequence[SplitOutcome], labels: Labels) -> Table:
    naming = ["Variant", "Its name, for alchemy compare"] if outcomes[0].swept else []
    rows = []
    for outcome, *_ in grouped(outcomes, lambda outcome: outcome.variant).values():
        stage = outcome.stage
        names = [labels.variant(outcome), outcome.variant] if naming else []
        counts = (stage.parameters, stage.steps_before + stage.steps, stage.records, stage.problems)
        rows.append([*names, stage.architecture, *(f"{count:,}" if count else "-" for count in counts)])
    records = "Records" if all(outcome.stage.number == 1 for outcome in outcomes) else "Records of the last stage"
    return Table([*naming, "Model", "Parameters", "Steps", records, "Distinct problems"], rows, len(naming) + 1)


def _steps(steps: Sequence[StepSummary]) -> Table:
    rows = [
        (str(step["step"]), percent(step["accuracy"]), f"{step['first_wrong']:,}", percent(step["follows_previous"]))
        for step in steps
    ]
    return Table(("Step", "Right", "First wrong here", "Follows from the step before"), rows)


def _audits(outcomes: Sequence[SplitOutcome]) -> list[tuple[list[SplitOutcome], tuple[str, ...]]]:
    """The audit's warnings about each split, once for all the variants that get the same."""
    alike = grouped(outcomes, lambda outcome: (outcome.split, tuple(outcome.audit["warnings"])))
    return [(warned, warnings) for (_, warnings), warned in alike.items() if warnings]


def _width_of(png: bytes) -> int:
    """In pixels, from the header."""
    return int.from_bytes(png[16:20])
