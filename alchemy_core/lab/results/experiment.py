"""A finished experiment, as a script or a notebook sees it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.lab.models.backends import as_pytorch
from alchemy_core.lab.results.columns import Row, with_numbers
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.selection import chosen
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import listing, plural, quote

_SHOWN_ROWS = 60
_SHOWN_WARNINGS = 5


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `experiment` returns. `trained` and `tested` count the work that this call did, and did not find done."""

    name: str
    folder: Path
    stage_outcomes: list[SplitOutcome]
    """Those of every stage."""
    summary: Sequence[Table]
    """What a terminal or a notebook shows: the results, and any interventions."""
    trained: int
    tested: int
    notes: Sequence[str] = ()
    """What a reader should know that is no fault, such as which splits were not tested."""
    warnings: Sequence[str] = ()
    """What makes some figures mean less than they seem to."""
    cached: int = 0
    """The models and evaluations that an earlier call had left."""

    def __repr__(self) -> str:
        lines = [line for table in self.summary for line in table.head(_SHOWN_ROWS).lines()]
        return "\n".join([self._heading, *lines, *self._remarks])

    def _repr_html_(self) -> str:
        heading, *remarks = (f"<p>{escape(line)}</p>" for line in (self._heading, *self._remarks))
        tables = "".join(table.head(_SHOWN_ROWS).html() for table in self.summary)
        return f'<div class="tex2jax_ignore mathjax_ignore">{heading}{tables}{"".join(remarks)}</div>'

    @property
    def _heading(self) -> str:
        seeds = len({outcome.seed for outcome in self.stage_outcomes})
        return f"Experiment {self.name}, in {self.folder}" + (f": means over {seeds} seeds" if seeds > 1 else "")

    @property
    def _remarks(self) -> list[str]:
        warnings = [f"warning: {warning}" for warning in self.warnings]
        if more := warnings[_SHOWN_WARNINGS:]:
            warnings[_SHOWN_WARNINGS:] = [f"And {plural(len(more), 'more warning')}, in `warnings`."]
        return [*warnings, *self.notes]

    def load(self, variant: str | None = None, seed: int | None = None, stage: int | None = None) -> tuple[Any, Any]:
        """A run's PyTorch model and its `transformers` tokenizer.

        The arguments take the values of the rows' columns. By default it is the first seed, after the last stage.
        """
        outcomes = self.stage_outcomes if variant else self.shown
        if variant is None and outcomes[0].variant != outcomes[-1].variant:
            variant = ""
        choices: dict[str, tuple[object, Callable[[SplitOutcome], object]]] = {
            "variant": (variant, lambda outcome: outcome.variant),
            "seed": (seed, lambda outcome: outcome.seed),
            "stage": (stage, lambda outcome: outcome.stage.number),
        }
        for name, (wanted, value_of) in choices.items():
            known = dict.fromkeys(map(value_of, outcomes))
            if wanted is not None and wanted not in known:
                raise AlchemyError(f"name one {name} of {listing(map(quote, known), 16)}")
            outcomes = [outcome for outcome in outcomes if wanted in (None, value_of(outcome))]
        chosen = next(outcome for outcome in outcomes if stage or outcome.stage.is_last)
        return as_pytorch(chosen.stage.folder, chosen.spec.registry)

    @property
    def outcomes(self) -> list[SplitOutcome]:
        """One for each row. With `finetune` they are those of the fine-tuned models, and each has its `base`."""
        bases = {outcome.base for outcome in self.stage_outcomes}
        return [outcome for outcome in self.stage_outcomes if outcome not in bases]

    @cached_property
    def shown(self) -> list[SplitOutcome]:
        """Those of every stage that tables and plots show: with `select`, only the chosen variants."""
        return chosen(self.stage_outcomes)

    def with_places(self, outcomes: Iterable[SplitOutcome], rows_of: Callable[[SplitOutcome], list[Row]]) -> list[Row]:
        """The lines of a CSV file. Each begins with the columns that say whose it is."""
        variants = {outcome.variant for outcome in self.shown}
        return [
            outcome.place
            | ({"selected": outcome.variant in variants} if lab_settings(outcome.spec).select else {})
            | row
            for outcome in outcomes
            for row in rows_of(outcome)
        ]

    @property
    def rows(self) -> list[Row]:
        """The lines of `results.csv`, ready for `pandas.DataFrame`."""
        rows = self.with_places(self.outcomes, lambda outcome: [outcome.row])
        columns = dict.fromkeys(column for row in rows for column in row)
        return with_numbers([columns | row for row in rows])

    @property
    def selected(self) -> list[Row]:
        """The rows of the variants that `select` chose."""
        return [row for row in self.rows if row.get("selected")]
