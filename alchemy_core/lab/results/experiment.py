"""A finished experiment, as a script or a notebook sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.lab.models.backends import as_pytorch
from alchemy_core.lab.planning.swept_values import number_in
from alchemy_core.lab.results.advice import Advice
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.selection import chosen_outcomes
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import listing, plural, quote

_SHOWN_ROWS = 60
_SHOWN_WARNINGS = 5


@dataclass(frozen=True, repr=False)
class Experiment:
    """The results that `lab.experiment` returns."""

    name: str
    folder: Path
    stage_outcomes: list[SplitOutcome]
    """The outcomes of every variant, seed, stage and test split."""
    trained: int
    """How many models this call trained."""
    tested: int
    """How many evaluations this call ran."""
    summary: Sequence[Table] = ()
    """What a terminal or a notebook shows: the results, and any interventions."""
    notes: Sequence[str] = ()
    """What a reader should know that is no fault, such as which splits were not tested."""
    warnings: Sequence[str] = ()
    """What makes some figures mean less than they seem to."""
    cached: int = 0
    """How many models and evaluations an earlier call had left."""
    advice: Sequence[Advice] = ()
    """What to try next, if a model did not learn its training records."""

    @property
    def outcomes(self) -> list[SplitOutcome]:
        """The outcome of each row. With `finetune` they are those of the fine-tuned models, and each has its `base`."""
        bases = {outcome.base for outcome in self.stage_outcomes}
        return [outcome for outcome in self.stage_outcomes if outcome not in bases]

    @cached_property
    def shown(self) -> list[SplitOutcome]:
        """The outcomes that tables and plots show: every stage, but with `select` only of the chosen variants."""
        return chosen_outcomes(self.stage_outcomes)

    @property
    def final_outcomes(self) -> list[SplitOutcome]:
        """The shown outcomes after each variant's last stage."""
        return [outcome for outcome in self.shown if outcome.stage.is_last]

    @property
    def rows(self) -> list[Row]:
        """The lines of `results.csv`, ready for `pandas.DataFrame`: each has all columns, and numbers are numbers."""
        csv_rows = self.csv_rows
        empty_row = dict.fromkeys(all_columns(csv_rows))
        rows = [empty_row | row for row in csv_rows]
        for column in empty_row:
            if column.startswith(("sweep.", "stage.")):
                _convert_to_numbers(rows, column)
        return rows

    @property
    def selected(self) -> list[Row]:
        """The rows of the variants that `select` chose."""
        return [row for row in self.rows if row.get("selected")]

    @property
    def csv_rows(self) -> list[Row]:
        """The lines of `results.csv`, with swept values as they were written."""
        hardware = {(outcome.stage.device, outcome.stage.precision) for outcome in self.outcomes}
        rows = []
        for outcome in self.outcomes:
            row = self.key_columns(outcome) | outcome.row
            if len(hardware) > 1:
                row |= {"device": outcome.stage.device, "precision": outcome.stage.precision}
            rows.append(row)
        return rows

    def key_columns(self, outcome: SplitOutcome) -> Row:
        """The columns that say whose a row is, and with `select` whether that variant was chosen."""
        row = outcome.key_columns
        if lab_settings(outcome.spec).select:
            row["selected"] = outcome.variant in self._shown_variants
        return row

    @cached_property
    def _shown_variants(self) -> set[str]:
        return {outcome.variant for outcome in self.shown}

    def load(self, variant: str | None = None, seed: int | None = None, stage: int | None = None) -> tuple[Any, Any]:
        """A run's PyTorch model and its `transformers` tokenizer.

        The arguments take the values of the rows' columns. By default it is the first seed, after the last stage.
        """
        outcomes = self.stage_outcomes if variant else self.shown
        if variant is None and len(self._shown_variants) > 1:
            variant = ""  # no variant has this name, so the error lists them

        outcomes = _matching(outcomes, "variant", variant, lambda outcome: outcome.variant)
        outcomes = _matching(outcomes, "seed", seed, lambda outcome: outcome.seed)
        outcomes = _matching(outcomes, "stage", stage, lambda outcome: outcome.stage.number)
        if stage is None:
            outcomes = [outcome for outcome in outcomes if outcome.stage.is_last]

        first = outcomes[0]
        return as_pytorch(first.stage.folder, first.spec.registry)

    def __repr__(self) -> str:
        lines = [self._heading]
        for table in self.summary:
            lines += table.head(_SHOWN_ROWS).lines()
        return "\n".join(lines + self._remarks)

    def _repr_html_(self) -> str:
        parts = [f"<p>{escape(self._heading)}</p>"]
        parts += [table.head(_SHOWN_ROWS).html() for table in self.summary]
        parts += [f"<p>{escape(remark)}</p>" for remark in self._remarks]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    @property
    def _heading(self) -> str:
        heading = f"Experiment {self.name}, in {self.folder}"
        seeds = {outcome.seed for outcome in self.stage_outcomes}
        if len(seeds) > 1:
            heading += f": means over {len(seeds)} seeds"
        return heading

    @property
    def _remarks(self) -> list[str]:
        """The first few warnings, the advice, and all notes."""
        remarks = [f"warning: {warning}" for warning in self.warnings[:_SHOWN_WARNINGS]]
        if more := self.warnings[_SHOWN_WARNINGS:]:
            remarks.append(f"And {plural(len(more), 'more warning')}, in `warnings`.")
        remarks += [f"{advice['text']} {advice['command'] or ''}".rstrip() for advice in self.advice]
        return [*remarks, *self.notes]


def all_columns(rows: Sequence[Row]) -> list[str]:
    """The columns that any of these rows has, in the order in which they first appear."""
    merged: Row = {}
    for row in rows:
        merged |= row
    return list(merged)


def _convert_to_numbers(rows: Sequence[Row], column: str) -> None:
    """Turn a column of swept values from text into numbers, if it holds only numbers and null."""
    numbers = {}
    for row in rows:
        text = row[column]
        if isinstance(text, str) and text != "null":
            numbers[text] = number_in(text)

    if None not in numbers.values():
        for row in rows:
            row[column] = numbers.get(str(row[column]))


def _matching(
    outcomes: list[SplitOutcome], name: str, wanted: object, value_of: Callable[[SplitOutcome], object]
) -> list[SplitOutcome]:
    """The outcomes that have the wanted value, or all of them if that is None."""
    if wanted is None:
        return outcomes

    known = dict.fromkeys(map(value_of, outcomes))
    if wanted not in known:
        raise AlchemyError(f"name one {name} of {listing(map(quote, known), 16)}")
    return [outcome for outcome in outcomes if value_of(outcome) == wanted]
