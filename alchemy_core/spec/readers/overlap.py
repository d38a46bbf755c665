"""The promise of `elements.part`: parts that do not overlap never share an element.

`data/leaks.py` has the checks that need the chains and elements themselves.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.levels import Level, levels_of
from alchemy_core.spec.model import Elements, Part, Spec, Split, TaskSettings
from alchemy_core.spec.places import Keys

_PART = ("elements", "part")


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
            what = "different but overlapping atoms"
            mend = "the same atoms, or atoms that share no element"
            if any(elements.own for elements in (*spaces[first], *spaces[second])):
                what = "all elements and of a file or a source"
                mend = "a file or a source"
            yield (
                ("splits", str(second), "elements", "part"),
                f"this split and {first} have separate parts of {what}, so they could share elements; give both {mend}",
            )


def refuse_ignored_parts(spec: Spec) -> None:
    """Refuse a part that cannot choose the records: any part of record files, and `elements.part` of a task."""
    faults = SpecFaults(spec.source)
    levels = levels_of(spec)
    for level in levels:
        faults.scope = level.scope
        if level.split.files:
            faults.extend(_faults_of_files(level, levels))
        elif isinstance(level.component, TaskSettings) and _PART in level.parts and not level.component.part:
            message = f"does not reach the task {level.component.task.name}, whose splits would share problems"
            faults.add(level.written_at(_PART), f"{message}; {_mend_for_task(level)}")
    faults.raise_all()


def _faults_of_files(level: Level, levels: Sequence[Level]) -> Iterator[tuple[Keys, str]]:
    """The part of a task or a definition may say how files were drawn, but it cannot cut one file in two."""
    for (keys, part), other in product(level.parts.items(), levels):
        is_same_file = not set(level.split.files).isdisjoint(other.split.files)
        if apart(part, other.parts.get(keys)) and (keys == _PART or is_same_file):
            mend = f"write a file for each part, and set `{'.'.join(map(str, keys))}: null` beside `files`"
            yield level.written_at(keys), f"does not reach record files, which are read as they are; {mend}"


def _mend_for_task(level: Level) -> str:
    part = level.keys["elements"]["part"]
    if level.split.components:
        return f"give the task `task.part: {part}` too"
    return f"write `task.part: {part}` in its place, or set `elements.part: null` for the task"
