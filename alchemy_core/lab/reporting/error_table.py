"""The table of errors: for each variant and split, how its outputs went wrong, over all seeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from alchemy_core.lab.reporting.default_labels import ERRORS, as_heading
from alchemy_core.lab.reporting.dimensions import grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.pivot import ABSENT, filled_headings
from alchemy_core.lab.reporting.stored.results import Result
from alchemy_core.lab.results.error_counts import COMPUTED_INSTEAD, FIRST_WRONG_STEP, KIND, TOTAL
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import percent

_MOST_NAMED = 3
_LEAST_EXPLAINED = 0.05
_LONGEST_CHAIN = 40


class _Counts:
    """The lines of `errors.csv` for some seeds, added up."""

    def __init__(self, seeds: Sequence[Result]) -> None:
        self._groups: dict[str, Counter[str]] = defaultdict(Counter)
        for result in seeds:
            for line in result.errors:
                self._groups[line.text("group")][line.text("name")] += line.needed_count("outputs")
        self.outputs = self._groups[TOTAL]["outputs"]

    def kinds(self) -> str:
        """The commonest kinds of error, with their shares of all outputs."""
        kinds = self._groups[KIND].most_common(_MOST_NAMED)
        return self._with_shares([(ERRORS.get(kind) or as_heading(kind).lower(), count) for kind, count in kinds])

    def first_wrong_steps(self) -> str:
        steps = self._groups[FIRST_WRONG_STEP].most_common(_MOST_NAMED)
        return self._with_shares([(f"step {step}", count) for step, count in steps])

    def computed_instead(self) -> str:
        """The chain that explains the most wrong answers, if that is a fair share of them."""
        chains = self._groups[COMPUTED_INSTEAD]
        most = max(chains.values(), default=0)
        share = most / max(1, self._groups[TOTAL]["diagnosed_wrong_answers"])
        if share < _LEAST_EXPLAINED:
            return ABSENT

        first, *alike = [chain for chain, count in chains.items() if count == most]
        if len(first) > _LONGEST_CHAIN:
            first = f"{first[:_LONGEST_CHAIN]}..."
        others = f" or {len(alike):,} more" if alike else ""
        return f"{first}{others} ({percent(share)})"

    def _with_shares(self, counts: Sequence[tuple[str, int]]) -> str:
        return "; ".join(f"{name} ({percent(count / self.outputs)})" for name, count in counts) or ABSENT


def error_table(finals: Sequence[Result], labels: Labels) -> Table:
    """A line for each variant and split that has any error. A column that would be empty is left out."""
    lines = []
    for seeds in grouped(finals, lambda result: (result.variant, result.split)).values():
        counts = _Counts(seeds)
        if not counts.outputs:
            continue
        cells = {
            "Commonest errors": counts.kinds(),
            "First wrong at": counts.first_wrong_steps(),
            "Computed instead": counts.computed_instead(),
        }
        if set(cells.values()) != {ABSENT}:
            lines.append((seeds[0], cells))
    if not lines:
        return Table([], [])

    headings = filled_headings([cells for _, cells in lines])
    rows = []
    for result, cells in lines:
        names = [labels.value(result, key) for key in labels.keys]
        rows.append([*names, labels.split(result.split), *map(cells.__getitem__, headings)])

    notes = ["Errors are shares of all outputs of all seeds, and an output may have several."]
    if "Computed instead" in headings:
        notes.append("Computed instead: the chain whose result the most wrong answers equal, with their share.")
    header = [*map(labels.key, labels.keys), "Split", *headings]
    return Table(header, rows, left=len(header), notes=notes)
