"""Refusing a spec that seems to set two splits apart, and yet lets them share problems.

Two splits are set apart by parts that do not overlap, or by `unlike`. A test split is also held out from training by a
part that training lacks, or by a file of elements of its own. Parts that overlap share problems on purpose.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product
from pathlib import Path

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.pools import are_separate, has_like_chains, may_share_chains, select_chains
from alchemy_core.spec import (
    ChainPool,
    Component,
    Elements,
    Keys,
    Level,
    Part,
    Rules,
    Spec,
    TaskSettings,
    apart,
    levels_of,
    may_share,
    stage_specs,
)
from alchemy_core.utils.wording import listing, quote

Fault = tuple[Keys, str]

_NEGLIGIBLE = 1e-3
"""A chance of a shared prompt that is not worth a search."""
_MOST_COMPARED = 200_000


@dataclass(frozen=True, eq=False)
class _Side:
    """A component of a split, as the spec has it or as a stage's sweep changes it."""

    level: Level
    name: str
    """For messages."""
    is_trained: bool
    is_of_stage: bool = False

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.level.spec, self.level.split)

    @property
    def component(self) -> Component:
        assert isinstance(self.level.component, Component)
        return self.level.component

    @property
    def task(self) -> TaskSettings | None:
        return self.level.component if isinstance(self.level.component, TaskSettings) else None

    @property
    def pool(self) -> ChainPool | None:
        chains = None if self.task else self.component.chains
        return chains if isinstance(chains, ChainPool) else None

    @property
    def file(self) -> Path | None:
        """That of its elements."""
        return None if self.task else _file_of(self.component.elements[0])

    @cached_property
    def chains(self) -> list[Chains]:
        return select_chains(self.engine, self.component)

    def has_part(self, keys: Keys) -> bool:
        """Whether this part, which it or its split names, applies to its records."""
        if self.task:
            return keys[0] == "task"
        return keys[0] in ("elements", "definitions") or (keys[0] == "chains" and self.pool is not None)


def refuse_leaks(spec: Spec) -> None:
    """Raise a SpecError for the first two splits of this variant that could share what it sets apart."""
    sides = _sides(spec)
    pairs = list(permutations(sides, 2))
    for stage, changed in stage_specs(spec):
        split = spec.split(stage.split).name
        values = listing(f"{key}={value}" for key, value in stage.shown.items())
        others = [side for side in sides if side.level.split.name != split]
        for level in filter(_makes_records, levels_of(changed)):
            if level.split.name == split:
                staged = _Side(level, f"{split} in {stage.name} ({values})", is_trained=True, is_of_stage=True)
                pairs += [(staged, other) for other in others]
    for other, side in pairs:
        for keys, message in _faults(side, other):
            written = side.level.written_at(keys)
            raise side.engine.error(written, message)


def _sides(spec: Spec) -> list[_Side]:
    sides = []
    for level in filter(_makes_records, levels_of(spec)):
        name = level.split.name
        sides.append(_Side(level, name or f"mix.{level.number}", name in spec.trained_splits))
    return sides


def _makes_records(level: Level) -> bool:
    return not level.split.files and level.component is not None and level.component.weight > 0


def _faults(side: _Side, other: _Side) -> Iterator[Fault]:
    """Those of the keys of `side`, which is never a stage's."""
    if bool(side.task) != bool(other.task):
        return  # a task's prompt names it
    if not side.task:
        yield from _of_pools(side, other)
    if side.level.split.name == other.level.split.name:
        return
    if not side.task:
        yield from _of_unlike(side, other)
        yield from _of_definitions(side, other)
    yield from _of_unreached(side, other)
    if other.is_trained and not side.is_trained:
        yield from _of_held_out(side, other)


def _of_pools(side: _Side, other: _Side) -> Iterator[Fault]:
    """A part cuts an ordering of one pool, so parts of different pools are not apart."""
    if not (side.pool and other.pool and apart(side.pool.part, other.pool.part)):
        return
    if _share_chains(side, other):
        yield (
            ("chains", "part"),
            f"this part and that of {other.name} cut different sets of chains, and share some; "
            f"give both the same depth, of and balance, or add `unlike: {other.level.split.name}`",
        )


def _of_unlike(side: _Side, other: _Side) -> Iterator[Fault]:
    if not side.pool or side.pool.unlike is None or side.pool.unlike != other.level.split.name:
        return
    keys = ("chains", "unlike")
    if other.is_of_stage:
        engine = Engine(other.level.spec, side.level.split)
        if has_like_chains(engine, side.component, side.chains, side.pool.unlike):
            mend = f"give {side.pool.unlike} all the chains of its stages, or keep the stages to other chains"
            yield keys, f"keeps chains that compute the same as those of {other.name}; {mend}"
    if _can_be_compared(side, other):
        return
    has_other_atoms = set(side.engine.rules.alphabet) != set(other.engine.rules.alphabet)
    if _share_chains(side, other) if has_other_atoms else _may_share_problems(side, other):
        yield (
            keys,
            f"keeps chains that {other.name} has too, since they compute something else there; "
            "give both the same alphabet, transformations, arguments and definitions, or list the chains",
        )


def _of_definitions(side: _Side, other: _Side) -> Iterator[Fault]:
    ours = side.engine.rules
    theirs = other.engine.rules
    for name in _separate_definitions(side, other):
        keys = ("definitions", name, "part")
        is_reordered = ours.alphabet != theirs.alphabet and set(ours.alphabet) == set(theirs.alphabet)
        if ours.transformations[name] != theirs.transformations[name] or is_reordered:
            yield (
                keys,
                f"this part and that of {other.name} cut different orderings of functions, and so could share some; "
                f"give both the same {name}, and the same alphabet in the same order",
            )
        if _examples_may_coincide(side, other, name) and (prompt := _shared_prompt(side, other)):
            yield (
                keys,
                f"its examples are so few that they fit functions of {other.name} too, which also has the prompt "
                f"{quote(prompt)}; show more examples or a table, or give both separate `elements.part`s too",
            )


def _of_unreached(side: _Side, other: _Side) -> Iterator[Fault]:
    """What sets two splits apart may not reach all their records."""
    separating = [keys for keys, part in side.level.parts.items() if apart(part, other.level.parts.get(keys))]
    pool = side.level.split_keys.get("chains")
    if not side.pool and isinstance(pool, dict) and pool.get("unlike") == other.level.split.name:
        separating.append(("chains", "unlike"))
    for keys in separating:
        if not _may_share_problems(side, other):
            return
        if side.task:
            missed = f"the task {side.task.task.name}"
            mend = "task.part"
        elif keys[0] == "definitions":
            missed = f"chains without {keys[1]}"
            mend = "elements.part"
        elif keys[0] == "task":
            missed = "chains"
            mend = "elements.part"
        else:
            missed = "a list of chains"
            mend = "elements.part"
        yield (
            keys,
            f"does not reach {missed}, so this split could share problems with {other.name}; "
            f"give both separate `{mend}`s too",
        )


def _of_held_out(side: _Side, trained: _Side) -> Iterator[Fault]:
    for keys, part in side.level.parts.items():
        if keys not in trained.level.parts and side.has_part(keys) and _may_share_problems(side, trained):
            yield keys, f"holds nothing out, since {trained.name} has no such part; {_mend(keys, part, trained)}"
    has_own_file = side.file and trained.file and not side.file.samefile(trained.file)
    if has_own_file and ("elements", "part") not in side.level.parts and _may_share_problems(side, trained):
        yield (
            ("elements", "file"),
            f"has elements that the file of {trained.name} has too; take them out of one, or give the splits separate "
            "`elements.part`s. To share them on purpose, give both the part [0, 1]",
        )


def _mend(keys: Keys, part: Part, trained: _Side) -> str:
    if keys[0] == "chains" and not trained.pool:
        return f"write `unlike: {trained.level.split.name}` in its place"
    start, end = map(float, part)
    rest = [0, start] if start >= 1 - end else [end, 1]
    return f"give that split `{'.'.join(map(str, keys))}: {rest}`, or [0, 1] to share problems on purpose"


def _may_share_problems(side: _Side, other: _Side) -> bool:
    """Whether both could ask the same, in whichever template and notation."""
    if side.task and other.task:
        return side.task.task is other.task.task and not apart(side.task.part, other.task.part)
    pairs = product(side.component.elements, other.component.elements)
    if not any(_may_share_elements(side, ours, other, theirs) for ours, theirs in pairs):
        return False
    return _share_chains(side, other, without=_separate_definitions(side, other))


def _may_share_elements(side: _Side, ours: Elements, other: _Side, theirs: Elements) -> bool:
    if not may_share(ours, theirs):
        return False
    our_file = _file_of(ours)
    their_file = _file_of(theirs)
    if not (our_file and their_file):
        return True
    known = FileSpace(other.engine, theirs, their_file).keys
    return bool(np.isin(FileSpace(side.engine, ours, our_file).keys, known).any())


def _file_of(elements: Elements) -> Path | None:
    return elements.own.origin if elements.own and isinstance(elements.own.origin, Path) else None


def _share_chains(side: _Side, other: _Side, without: Sequence[str] = ()) -> bool:
    """By name, which is all that a prompt shows of a chain."""
    if are_separate(side.engine, side.component, other.engine, other.component):
        return False
    if _is_sifted_against(side, other) or _is_sifted_against(other, side):
        return False
    return may_share_chains(side.engine, side.chains, other.engine, other.chains, without)


def _is_sifted_against(side: _Side, other: _Side) -> bool:
    """Whether `unlike` has surely dropped the chains of the other, so that they need not be listed again."""
    if not side.pool or side.pool.unlike is None or other.is_of_stage:
        return False
    return side.pool.unlike == other.level.split.name and _can_be_compared(side, other)


def _can_be_compared(side: _Side, other: _Side) -> bool:
    """Whether a chain computes the same in both, which `unlike` relies on."""
    return _computation(side.engine.rules) == _computation(other.engine.rules)


def _computation(rules: Rules) -> tuple[object, ...]:
    return rules.alphabet, rules.transformations, rules.arguments, rules.definitions


def _separate_definitions(side: _Side, other: _Side) -> list[str]:
    ours = side.engine.rules.definitions
    theirs = other.engine.rules.definitions
    return [name for name in ours if name in theirs and apart(ours[name].part, theirs[name].part)]


def _examples_may_coincide(side: _Side, other: _Side, name: str) -> bool:
    """Different functions can give the same examples, but only for the same example inputs, which are random."""
    examples = side.engine.rules.definitions[name].examples
    if not examples or examples != other.engine.rules.definitions[name].examples:
        return False
    shortest = min(len(elements.positions) or 1 for elements in side.component.elements)
    pairs = (side.level.split.size or _MOST_COMPARED) * (other.level.split.size or _MOST_COMPARED)
    return bool(pairs / _NEGLIGIBLE > len(side.engine.rules.alphabet) ** min(shortest * examples, 256))


def _shared_prompt(side: _Side, other: _Side) -> str | None:
    return min(_prompts(side) & _prompts(other), default=None)


def _prompts(side: _Side) -> set[str]:
    dataset = Dataset(side.level.spec, side.level.split.name)
    blocks = dataset.blocks(range(min(dataset.size, _MOST_COMPARED)))
    return {prompt for block in blocks for prompt in dataset.table(block, ["input"])["input"].to_pylist()}
