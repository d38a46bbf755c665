"""Sharing a count out in whole numbers."""

from collections.abc import Sequence
from fractions import Fraction


def apportion(total: int, weights: Sequence[Fraction | int]) -> list[int]:
    """Whole shares that add up to `total` exactly; the largest remainders round up."""
    whole = sum(weights)
    divided = [divmod(total * weight, whole) for weight in weights]
    shares = [int(share) for share, _ in divided]
    remainders = [remainder for _, remainder in divided]

    largest_first = sorted(range(len(shares)), key=lambda place: -remainders[place])
    for place in largest_first[: total - sum(shares)]:
        shares[place] += 1
    return shares


def equal_shares(total: int, capacities: Sequence[int], turn: int = 0) -> list[int]:
    """Shares that are as equal as their capacities allow. Another `turn` gives the remainder to other places."""
    count = len(capacities)
    places = sorted(range(count), key=capacities.__getitem__)
    if min(capacities) > total // count:  # none is too small, so their order is free
        first = turn % count
        places = places[first:] + places[:first]

    shares = [0] * count
    for done, place in enumerate(places):
        shares[place] = min(capacities[place], total // (count - done))
        total -= shares[place]
    return shares
