"""The interval around a share."""

import math

Z_95 = 1.959963984540054
"""The 97.5% point of the normal distribution."""


def wilson_interval(share: float, count: float) -> list[float]:
    """Wilson's 95% interval for a share of `count` trials. It keeps a width at 0% and 100%."""
    pull = Z_95**2 / count
    centre = share + pull / 2
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low = (centre - margin) / (1 + pull) if share > 0 else 0.0
    high = (centre + margin) / (1 + pull) if share < 1 else 1.0
    return [low, high]
