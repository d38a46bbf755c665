"""A figure over the seeds, from the rows of the long table."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from alchemy_core.evaluate import Baseline, Estimate
from alchemy_core.lab.reporting.figures import METRIC_CURVE
from alchemy_core.lab.reporting.measurements import Measurement
from alchemy_core.lab.results.columns import LOGGED, METRIC


def estimate_of_seeds(rows: Sequence[Measurement]) -> Estimate:
    """Join one row of each seed."""
    return Estimate(
        values={row.result.seed: row.value for row in rows},
        size=min((row.size for row in rows if row.size), default=None),  # an interval goes by the fewest records
        baseline=_baseline(rows),
        unlearned=frozenset(row.result.seed for row in rows if not row.result.stage.learned),
        is_bounded=not rows[0].figure.startswith((METRIC, METRIC_CURVE, LOGGED, "reward", "steps_to_learn")),
        lower_bounds=frozenset(row.result.seed for row in rows if row.is_lower_bound),
        is_count=rows[0].figure == "steps_to_learn",
    )


def _baseline(rows: Sequence[Measurement]) -> Baseline | None:
    """All seeds have the same test, and so the same baseline. Only the control of `perturb` is each model's own."""
    first = rows[0].baseline
    if first and rows[0].figure == "changes_answer":
        return replace(first, share=fmean(row.baseline.share for row in rows if row.baseline))
    return first
