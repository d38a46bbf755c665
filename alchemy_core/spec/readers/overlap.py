"""The promise of `elements.part`: parts that do not overlap never share an element.

These checks need only the settings. Those that need the chains and elements themselves are in `records/`.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.levels import Level, levels_of
from alchemy_core.spec.places import Fault
from alchemy_core.spec.settings.splits import Elements, Split, TaskSettings, apart
from alchemy_core.spec.settings.variants import Spec

_ELEMENTS_PART = ("elements", "part")


def may_share(first: Elements, second: Elements) -> bool:
    """Whether an element could be in both."""
    if first.positions == second.positions:
        return not apart(first.part, second.part)

    custom = first.custom or second.custom
    if custom:
        length = len(first.positions or second.positions)
        return not custom.lengths or length in custom.lengths
    if len(first.positions) != len(second.positions):
        return False
    pairs = zip(first.positions, second.positions, strict=True)
    return all(set(ours) & set(theirs) for ours, theirs in pairs)


def overlap_faults(splits: Sequence[Split]) -> Iterator[Fault]:
    """A fault for each two splits whose parts look apart, and are not.

    A part cuts an ordering of the elements, so it holds only between splits that order the same ones.
    """
    for first, second in combinations(splits, 2):
        pairs = product(first.all_elements, second.all_elements)
        if not any(apart(ours.part, theirs.part) and may_share(ours, theirs) for ours, theirs in pairs):
            continue

        if first.origins or second.origins:
            what = "all elements and of a file or a source"
            mend = "a file or a source"
        else:
            what = "different but overlapping atoms"
            mend = "the same atoms, or atoms that share no element"
        reason = f"this split and {first.name} have separate parts of {what}, so they could share elements"
        yield ("splits", str(second.name), *_ELEMENTS_PART), f"{reason}; give both {mend}"


def refuse_ignored_parts(spec: Spec) -> None:
    """Refuse a part that cannot choose the records: any part of record files, and `elements.part` of a task."""
    faults = SpecFaults(spec.source)
    levels = levels_of(spec)
    for level in levels:
        faults.scope = level.scope
        faults.extend(_faults_of_files(level, levels) if level.split.files else _faults_of_task(level))
    faults.raise_all()


def _faults_of_files(level: Level, levels: Sequence[Level]) -> Iterator[Fault]:
    """The part of a task or a definition may say how files were drawn, but it cannot cut one file in two."""
    for (keys, part), other in product(level.parts.items(), levels):
        shares_a_file = not set(level.split.files).isdisjoint(other.split.files)
        if apart(part, other.parts.get(keys)) and (keys == _ELEMENTS_PART or shares_a_file):
            dotted = ".".join(map(str, keys))
            mend = f"write a file for each part, and set `{dotted}: null` beside `files`"
            yield level.written_at(keys), f"does not reach record files, which are read as they are; {mend}"


def _faults_of_task(level: Level) -> Iterator[Fault]:
    settings = level.component
    if not isinstance(settings, TaskSettings) or settings.part or _ELEMENTS_PART not in level.parts:
        return

    part = level.keys["elements"]["part"]
    if level.split.components:
        mend = f"give the task `task.part: {part}` too"
    else:
        mend = f"write `task.part: {part}` in its place, or set `elements.part: null` for the task"
    reason = f"does not reach the task {settings.task.name}, whose splits would share problems"
    yield level.written_at(_ELEMENTS_PART), f"{reason}; {mend}"
