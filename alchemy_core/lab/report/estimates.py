"""A figure over the seeds, from the rows of the long table."""

from collections.abc import Sequence

from alchemy_core.evaluate import Estimate
from alchemy_core.lab.report.measurements import LOGGED, Measurement
from alchemy_core.lab.results.columns import METRIC


def estimate_of_seeds(rows: Sequence[Measurement]) -> Estimate:
    """Join one row of each seed."""
    return Estimate(
        values={row.outcome.seed: row.value for row in rows},
        size=min((row.size for row in rows if row.size), default=None),  # an interval goes by the fewest records
        baseline=rows[0].baseline,  # all seeds have the same test
        unlearned=frozenset(row.outcome.seed for row in rows if not row.outcome.stage.control.learned),
        is_bounded=not rows[0].figure.startswith((METRIC, LOGGED, "reward", "steps_to_learn")),
        lower_bounds=frozenset(row.outcome.seed for row in rows if row.is_lower_bound),
        is_count=rows[0].figure == "steps_to_learn",
    )
