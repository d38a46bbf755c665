"""Sharing a count out in whole numbers."""

from collections.abc import Sequence
from fractions import Fraction


def apportion(total: int, weights: Sequence[Fraction | int]) -> list[int]:
    """Whole shares that add up to `total` exactly; the largest remainders round up."""
    whole = sum(weights)
    exact = [divmod(total * weight, whole) for weight in weights]
    shares = [int(share) for share, _ in exact]
    for place in sorted(range(len(exact)), key=lambda place: -exact[place][1])[: total - sum(shares)]:
        shares[place] += 1
    return shares


def level(total: int, capacities: Sequence[int], turn: int = 0) -> list[int]:
    """Shares that are as equal as their capacities allow. Another `turn` gives the remainder to other places."""
    places = sorted(range(len(capacities)), key=capacities.__getitem__)
    shares = [0] * len(capacities)
    if min(capacities) > total // len(capacities):
        places = places[turn % len(places) :] + places[: turn % len(places)]
    for done, place in enumerate(places):
        shares[place] = min(capacities[place], total // (len(capacities) - done))
        total -= shares[place]
    return shares
