"""The report as one HTML page that holds all that it shows."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from alchemy_core.evaluate import StepSummary, describe_computed_instead, html_page
from alchemy_core.files import safe_name
from alchemy_core.lab.report.dimensions import grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.plots import caption
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.warnings import library_versions
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

_MOST_WARNINGS = 5


class _Image(NamedTuple):
    base64: str
    width: int
    """In pixels."""


def report_page(
    experiment: Experiment,
    labels: Labels,
    pngs: Mapping[str, bytes],
    tables: Mapping[str, Table],
    notes: Sequence[str],
    spec_text: str,
    command: str,
) -> str:
    """Fill in the template `report.html`. The plots' PNGs and the tables are given by name."""
    finals = experiment.final_outcomes
    images = {name: _embedded(png) for name, png in pngs.items()}
    if all(outcome.row["answer_exact_match"] in (outcome.row["accuracy"], None) for outcome in finals):
        images.pop("answer_exact_match", None)  # it would repeat the plot of the accuracy

    seed_groups = list(grouped(finals, lambda outcome: (outcome.variant, outcome.split)).values())
    body = _template().render(
        experiment=experiment,
        seeds=list(dict.fromkeys(outcome.seed for outcome in finals)),
        hardware=list(dict.fromkeys(f"{outcome.stage.device}, {outcome.stage.precision}" for outcome in finals)),
        versions=library_versions(experiment.stage_outcomes),
        most_warnings=_MOST_WARNINGS,
        notes=notes,
        images=images,
        captions={name: caption(name) for name in images},
        tables=tables,
        groupings=[name for name in tables if name.startswith("by_")],
        models=_models_table(finals, labels),
        audits=_audit_warnings([seeds[0] for seeds in seed_groups]),
        inexact=_groups_to_diagnose(seed_groups),
        flawless=_flawless_share,
        grouping_label=labels.grouping,
        steps_table=_steps_table,
        variant_label=labels.variant,
        split_label=labels.split,
        spec=spec_text,
        command=command,
    )
    return html_page(experiment.name, body)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["sentences"] = describe_computed_instead
    environment.filters["link"] = lambda name: quote(safe_name(name))
    return environment.get_template("report.html")


def _embedded(png: bytes) -> _Image:
    width = int.from_bytes(png[16:20])  # from the header
    return _Image(base64.b64encode(png).decode(), width)


def _flawless_share(outcome: SplitOutcome) -> float:
    """The share of outputs that need no diagnosis."""
    if outcome.has_edited_labels:
        return outcome.scores["accuracy"]
    return outcome.scores["full"]["exact_match_accuracy"]


def _groups_to_diagnose(seed_groups: Sequence[list[SplitOutcome]]) -> list[tuple[list[SplitOutcome], float]]:
    """The seeds of each variant and split that has a flaw, with their mean share of flawless outputs."""
    groups = []
    for seeds in seed_groups:
        share = fmean(map(_flawless_share, seeds))
        if share < 1:
            groups.append((seeds, share))
    return groups


def _models_table(finals: Sequence[SplitOutcome], labels: Labels) -> Table:
    """A row for each variant, with the size of its model and of its training."""
    name_headings = ["Variant", "Its name, for alchemy compare"] if finals[0].swept else []
    has_one_stage = all(outcome.stage.number == 1 for outcome in finals)
    records_heading = "Records" if has_one_stage else "Records of the last stage"
    header = [*name_headings, "Model", "Parameters", "Steps", records_heading, "Distinct problems"]

    rows = []
    for of_variant in grouped(finals, lambda outcome: outcome.variant).values():
        outcome = of_variant[0]
        stage = outcome.stage
        row = [labels.variant(outcome), outcome.variant] if name_headings else []
        row += [stage.architecture, f"{stage.parameters:,}", _range_of_steps(of_variant)]
        for count in (stage.records, stage.problems):
            row.append(f"{count:,}" if count else "-")
        rows.append(row)
    return Table(header, rows, left=len(name_headings) + 1)


def _range_of_steps(seeds: Sequence[SplitOutcome]) -> str:
    """The steps of a variant. With `until` or `patience`, they differ between its seeds."""
    steps = [outcome.stage.total_steps for outcome in seeds]
    if min(steps) < max(steps):
        return f"{min(steps):,} to {max(steps):,}"
    return f"{steps[0]:,}" if steps[0] else "-"


def _steps_table(steps: Sequence[StepSummary]) -> Table:
    rows = [
        (str(step["step"]), percent(step["accuracy"]), f"{step['first_wrong']:,}", percent(step["follows_previous"]))
        for step in steps
    ]
    return Table(("Step", "Right", "First wrong here", "Follows from the step before"), rows)


def _audit_warnings(outcomes: Sequence[SplitOutcome]) -> list[tuple[list[SplitOutcome], Sequence[str]]]:
    """The audit's warnings about each split, once for all the variants that get the same."""
    warned = [outcome for outcome in outcomes if outcome.audit["warnings"]]
    alike = grouped(warned, lambda outcome: (outcome.split, *outcome.audit["warnings"]))
    return [(variants, variants[0].audit["warnings"]) for variants in alike.values()]
