"""What an experiment's page says, and in which order."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from alchemy_core.evaluate import Block, Fold, Link, Page, PageSection, Plot, ShownTable, Verbatim
from alchemy_core.files import safe_name
from alchemy_core.lab.reporting.dimensions import grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.methods.paragraph import methods_paragraph
from alchemy_core.lab.reporting.outputs import output_sets
from alchemy_core.lab.reporting.pivot import ABSENT, filled_headings
from alchemy_core.lab.reporting.plots.choice import groupings
from alchemy_core.lab.reporting.remarks import audit_warnings, warnings_of
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import plural

_MOST_OPEN_WARNINGS = 5
_ONE_SEED = "With one seed, an interval holds for this model alone, and another seed may fall far outside it."
_OF_RESULTS = "The baseline is the highest score that needs no model. A score at that level shows no generalisation."
_OF_OUTPUTS = "Each baseline is for the column on its left."
_OF_BASELINES = {
    "replay": "Replay applies the training chain that fits best.",
    "shortcut": "The shortcut looks the answer up in training, by the token at one place of the prompt.",
}


@dataclass(frozen=True)
class Exhibits:
    """An experiment's plots and tables, by the names of their files."""

    plots: Mapping[str, Plot]
    tables: Mapping[str, Table]
    main: str | None
    """The plot with which the page opens."""
    needless: Collection[str]
    """The plots that would add nothing to the page."""

    def shown_plots(self, *names: str) -> list[Block]:
        """Those of these plots that a section shows."""
        wanted = [name for name in names if name != self.main and name not in self.needless]
        return [self.plots[name] for name in wanted if name in self.plots]

    def family(self, prefix: str) -> list[str]:
        """The names of the plots that begin so."""
        return [name for name in self.plots if name.startswith(prefix)]

    def shown_table(self, name: str, caption: str = "", *links: Link) -> list[Block]:
        """The table with its files, or nothing if there is none of this name."""
        if name not in self.tables:
            return []
        stem = f"tables/{safe_name(name)}"
        files = [Link("LaTeX", f"{stem}.tex"), Link("Markdown", f"{stem}.md"), *links]
        return [ShownTable(self.tables[name], caption, files)]

    def on_baselines(self, name: str, caption: str) -> str:
        """The caption if this table has a column of baselines, and else nothing."""
        return caption if "Baseline" in self.tables[name].header else ""

    def topic(self, name: str, *further_plots: str) -> list[Block]:
        """Some plots and their table. The table is folded away if a plot stands above it."""
        plots = self.shown_plots(name, *further_plots)
        table = self.shown_table(name)
        return [*plots, Fold("The table", table)] if plots and table else plots + table


def experiment_page(experiment: StoredExperiment, labels: Labels, exhibits: Exhibits, notes: Sequence[str]) -> Page:
    """The answer first, and then the details."""
    record = experiment.record
    sections = [
        PageSection("Results", _results(experiment, exhibits)),
        *_by_group(labels, exhibits),
        PageSection("Stages", exhibits.topic("stages")),
        PageSection("Interventions", exhibits.topic("interventions", "interventions_by_step")),
        PageSection("Perturbations", exhibits.topic("perturbations", "perturbations_by_position")),
        PageSection("Probes", exhibits.topic("probes")),
        PageSection("Several samples for each record", exhibits.topic("pass_at_k")),
        PageSection("Metrics", exhibits.topic("metrics", *exhibits.family("metrics."))),
        PageSection("Errors", _errors(experiment, exhibits)),
        PageSection("Choosing on validation", exhibits.topic("selection")),
        PageSection("Training", _training(experiment, labels, exhibits)),
        PageSection("Audit", _audit(experiment, labels)),
        PageSection("Spec", _spec(experiment)),
    ]
    return Page(
        title=record.get("name") or experiment.folder.resolve().name,
        description=record.get("description", ""),
        warnings=warnings_of(experiment, labels),
        main_plot=exhibits.plots[exhibits.main] if exhibits.main else None,
        methods=methods_paragraph(experiment, labels),
        sections=[section for section in sections if section.blocks],
        notes=notes,
        outputs=output_sets(experiment, labels),
    )


def _results(experiment: StoredExperiment, exhibits: Exhibits) -> list[Block]:
    caption = exhibits.on_baselines("results", _OF_RESULTS)
    if len({result.seed for result in experiment.finals}) == 1:
        caption = f"{_ONE_SEED} {caption}".rstrip()
    blocks = exhibits.shown_table("results", caption, Link("CSV", "results.csv")) + exhibits.shown_plots("accuracy")

    if baselines := exhibits.tables.get("baselines"):
        explained = [text for name, text in _OF_BASELINES.items() if name in baselines.header]
        blocks.append(Fold("All baselines", exhibits.shown_table("baselines", " ".join(explained))))
    return blocks


def _by_group(labels: Labels, exhibits: Exhibits) -> list[PageSection]:
    """A section for the depth, the length and each tag, unless it has the figures of another."""
    sections = []
    for name in groupings(exhibits.tables):
        if name not in exhibits.needless:
            label = labels.grouping(name)
            sections.append(PageSection(f"By {label[:1].lower()}{label[1:]}", exhibits.topic(name)))
    return sections


def _errors(experiment: StoredExperiment, exhibits: Exhibits) -> list[Block]:
    """The kinds of error, and how whole outputs compare with their labels, if that tells more than the accuracy."""
    blocks = exhibits.shown_table("errors")
    if any(map(_has_more_than_accuracy, experiment.finals)):
        table = exhibits.shown_table("outputs", exhibits.on_baselines("outputs", _OF_OUTPUTS))
        plots = exhibits.shown_plots("exact_match", "answer_exact_match", "edit_distance")
        blocks.append(Fold("Whole outputs against their labels", table + plots))
    return blocks


def _has_more_than_accuracy(result: Result) -> bool:
    """Whether a right answer does not make the whole output right, or a wrong output may be nearly right."""
    row = result.row
    exact_match = row.share("exact_match")
    if exact_match is None:
        return False
    return exact_match != row.share("accuracy") or (exact_match < 1 and not row.flag("one_word_answers"))


def _training(experiment: StoredExperiment, labels: Labels, exhibits: Exhibits) -> list[Block]:
    by_step = ["curves", *exhibits.family("curves."), "loss", "reward", "kept", *exhibits.family("training.")]
    return [
        *exhibits.shown_plots("steps_to_learn"),
        *exhibits.shown_table("steps_to_learn"),
        *exhibits.shown_plots(*by_step),
        ShownTable(_models_table(experiment.finals, labels)),
    ]


def _models_table(finals: Sequence[Result], labels: Labels) -> Table:
    """A row for each variant, with the size of its model and of its training. Empty columns are left out."""
    has_one_stage = all(result.stage.number == 1 for result in finals)
    records_heading = "Records" if has_one_stage else "Records of the last stage"

    lines = []
    for of_variant in grouped(finals, lambda result: result.variant).values():
        result = of_variant[0]
        cells = {
            "Variant": labels.variant(result) or ABSENT,
            "Its name, for alchemy compare": result.variant.name or ABSENT,
            "Model": result.row.text("architecture") or ABSENT,
            "Parameters": _count(result.row.count("parameters")),
            "Steps": _range_of_steps(of_variant),
            records_heading: _count(result.stage.records),
            "Distinct problems": _count(result.stage.problems),
        }
        lines.append(cells)

    header = filled_headings(lines)
    rows = [list(map(cells.__getitem__, header)) for cells in lines]
    return Table(header, rows, left=3 if finals[0].variant.name else 1)


def _count(count: int | None) -> str:
    return f"{count:,}" if count else ABSENT


def _range_of_steps(seeds: Sequence[Result]) -> str:
    """The steps of a variant. With `until` or `patience`, they differ between its seeds."""
    steps = [result.stage.total_steps for result in seeds]
    if min(steps) < max(steps):
        return f"{min(steps):,} to {max(steps):,}"
    return _count(steps[0])


def _audit(experiment: StoredExperiment, labels: Labels) -> list[Block]:
    warnings = audit_warnings(experiment, labels)
    blocks: list[Block] = [*warnings[:_MOST_OPEN_WARNINGS]]
    if more := warnings[_MOST_OPEN_WARNINGS:]:
        blocks.append(Fold(plural(len(more), "more warning"), more))
    return blocks


def _spec(experiment: StoredExperiment) -> list[Block]:
    record = experiment.record
    blocks: list[Block] = []
    if record.get("spec"):
        blocks.append(Verbatim(record["spec"]))
    if record.get("command") and (experiment.folder / "provenance").is_dir():
        blocks.append("This command, with any overrides, reproduces these results when it is run in their folder:")
        blocks.append(Verbatim(record["command"]))

    libraries = [f"{name} {' and '.join(versions)}" for name, versions in record.get("libraries", {}).items()]
    if libraries and record.get("hardware"):
        blocks.append(f"Trained on {' and '.join(record['hardware'])}, with {', '.join(libraries)}.")
    return blocks
