"""The promise of `elements.part`: parts that do not overlap never share an element."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from alchemy_core.spec.model import Elements, Part, Split
from alchemy_core.spec.source import Keys


def apart(first: Part | None, second: Part | None) -> bool:
    return first is not None and second is not None and (first[1] <= second[0] or second[1] <= first[0])


def may_share(first: Elements, second: Elements) -> bool:
    """Whether an element could be in both."""
    if first.positions == second.positions:
        return not apart(first.part, second.part)
    if own := first.own or second.own:
        return not own.lengths or len(first.positions or second.positions) in own.lengths
    if len(first.positions) != len(second.positions):
        return False
    return all(set(ours) & set(theirs) for ours, theirs in zip(first.positions, second.positions, strict=True))


def overlap_faults(splits: Sequence[Split]) -> Iterator[tuple[Keys, str]]:
    """Parts cut an ordering of the elements, so they hold only between splits that order the same ones."""
    spaces = {
        split.name: [elements for component in split.components for elements in component.elements] for split in splits
    }
    for first, second in combinations(spaces, 2):
        if any(apart(a.part, b.part) and may_share(a, b) for a, b in product(spaces[first], spaces[second])):
            what, mend = "different but overlapping atoms", "the same atoms, or atoms that share no element"
            if any(elements.own for elements in (*spaces[first], *spaces[second])):
                what, mend = "all elements and of a file or a source", "a file or a source"
            yield (
                ("splits", str(second), "elements", "part"),
                f"this split and {first} have separate parts of {what}, so they could share elements; give both {mend}",
            )
