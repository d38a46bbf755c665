"""Refusing a spec that seems to set two splits apart, and yet lets them share problems.

Two splits are set apart by parts that do not overlap, or by `unlike`. A test split is also held out from training by a
part that training lacks, or by a file of elements of its own. Parts that overlap share problems on purpose.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from alchemy_core.records.chains.engine import Engine, dotted
from alchemy_core.records.refusals.sides import LeakSide
from alchemy_core.records.sampling.pools import has_like_chains
from alchemy_core.spec import Keys, Level, Part, Spec, apart, levels_of, stage_specs
from alchemy_core.utils.wording import listing, quote


class _Leak(NamedTuple):
    """A key that fails to set two splits apart, with the reason and the mend."""

    keys: Keys
    message: str


def refuse_leaks(spec: Spec) -> None:
    """Raise a SpecError for the first two splits of this variant that could share what it sets apart."""
    sides = []
    for level in _levels_with_records(spec):
        name = level.split.name
        sides.append(LeakSide(level, name or f"mix.{level.number}", is_trained=name in spec.trained_splits))

    pairs = [(side, other) for other, side in permutations(sides, 2)]
    for staged in _staged_sides(spec):
        pairs += [(side, staged) for side in sides if side.split.name != staged.split.name]

    for side, other in pairs:
        leak = next(_leaks(side, other), None)
        if leak:
            raise side.engine.error(side.level.written_at(leak.keys), leak.message)


def _staged_sides(spec: Spec) -> Iterator[LeakSide]:
    """The components that stages train on, as their sweeps change them."""
    for stage, staged_spec in stage_specs(spec):
        split_name = spec.split(stage.split).name
        values = listing(f"{key}={value}" for key, value in stage.shown.items())
        for level in _levels_with_records(staged_spec):
            if level.split.name == split_name:
                yield LeakSide(level, f"{split_name} in {stage.name} ({values})", is_trained=True, is_of_stage=True)


def _levels_with_records(spec: Spec) -> Iterator[Level]:
    for level in levels_of(spec):
        if not level.split.files and level.component is not None and level.component.weight > 0:
            yield level


def _leaks(side: LeakSide, other: LeakSide) -> Iterator[_Leak]:
    """The keys of `side` that fail to set it apart from the other. Only the other may be a stage's."""
    if bool(side.task) != bool(other.task):
        return  # a task's prompt names it

    if not side.task:
        yield from _parts_of_different_pools(side, other)
    if side.split.name == other.split.name:
        return

    if not side.task:
        yield from _chains_that_unlike_keeps(side, other)
        yield from _functions_of_separate_parts(side, other)
    yield from _records_out_of_reach(side, other)
    if other.is_trained and not side.is_trained:
        yield from _nothing_held_out(side, other)


def _parts_of_different_pools(side: LeakSide, other: LeakSide) -> Iterator[_Leak]:
    """A part cuts an ordering of one pool, so parts of different pools may share chains."""
    seem_separate = side.pool and other.pool and apart(side.pool.part, other.pool.part)
    if seem_separate and side.may_share_chains(other):
        yield _Leak(
            ("chains", "part"),
            f"this part and that of {other.label} cut different sets of chains, and share some; "
            f"give both the same depth, of and balance, or add `unlike: {other.split.name}`",
        )


def _chains_that_unlike_keeps(side: LeakSide, other: LeakSide) -> Iterator[_Leak]:
    """`unlike` does not know the chains that a stage adds, and keeps those that compute something else there."""
    if not side.is_unlike(other):
        return
    keys = ("chains", "unlike")
    split_name = str(other.split.name)

    if other.is_of_stage:
        engine_in_stage = Engine(other.level.spec, side.split)
        if has_like_chains(engine_in_stage, side.component, side.chains, split_name):
            mend = f"give {split_name} all the chains of its stages, or keep the stages to other chains"
            yield _Leak(keys, f"keeps chains that compute the same as those of {other.label}; {mend}")
    if side.computes_like(other):
        return

    has_other_atoms = set(side.split.rules.alphabet) != set(other.split.rules.alphabet)
    shares = side.may_share_chains(other) if has_other_atoms else side.may_share_problems(other)
    if shares:
        yield _Leak(
            keys,
            f"keeps chains that {other.label} has too, since they compute something else there; "
            "give both the same alphabet, transformations, arguments and definitions, or list the chains",
        )


def _functions_of_separate_parts(side: LeakSide, other: LeakSide) -> Iterator[_Leak]:
    """Separate parts of a definition may cut different orderings, or be shown by examples that fit both."""
    ours = side.split.rules
    theirs = other.split.rules
    is_reordered = ours.alphabet != theirs.alphabet and set(ours.alphabet) == set(theirs.alphabet)

    for name in side.separate_definitions(other):
        keys = ("definitions", name, "part")
        if is_reordered or ours.transformations[name] != theirs.transformations[name]:
            yield _Leak(
                keys,
                f"this part and that of {other.label} cut different orderings of functions, and so could share some; "
                f"give both the same {name}, and the same alphabet in the same order",
            )

        prompt = side.shared_prompt(other) if side.examples_may_coincide(other, name) else None
        if prompt:
            yield _Leak(
                keys,
                f"its examples are so few that they fit functions of {other.label} too, which also has the prompt "
                f"{quote(prompt)}; show more examples or a table, or give both separate `elements.part`s too",
            )


def _records_out_of_reach(side: LeakSide, other: LeakSide) -> Iterator[_Leak]:
    """What sets two splits apart may not reach all their records."""
    separating = [keys for keys, part in side.level.parts.items() if apart(part, other.level.parts.get(keys))]
    pool_of_split = side.level.split_keys.get("chains")
    if not side.pool and isinstance(pool_of_split, dict) and pool_of_split.get("unlike") == other.split.name:
        separating.append(("chains", "unlike"))

    if separating and side.may_share_problems(other):
        keys = separating[0]
        mend = "task.part" if side.task else "elements.part"
        yield _Leak(
            keys,
            f"does not reach {_what_is_missed(side, keys)}, so this split could share problems with {other.label}; "
            f"give both separate `{mend}`s too",
        )


def _what_is_missed(side: LeakSide, keys: Keys) -> str:
    if side.task:
        return f"the task {side.task.task.name}"
    if keys[0] == "definitions":
        return f"chains without {keys[1]}"
    if keys[0] == "task":
        return "chains"
    return "a list of chains"


def _nothing_held_out(side: LeakSide, trained: LeakSide) -> Iterator[_Leak]:
    """A part that training lacks holds nothing out, and nor does a file that repeats elements of training's."""
    for keys, part in side.level.parts.items():
        if keys not in trained.level.parts and side.is_cut_by(keys) and side.may_share_problems(trained):
            mend = _how_to_hold_out(keys, part, trained)
            yield _Leak(keys, f"holds nothing out, since {trained.label} has no such part; {mend}")

    if not (side.element_file and trained.element_file) or side.element_file.samefile(trained.element_file):
        return
    if ("elements", "part") not in side.level.parts and side.may_share_problems(trained):
        yield _Leak(
            ("elements", "file"),
            f"has elements that the file of {trained.label} has too; take them out of one, or give the splits separate "
            "`elements.part`s. To share them on purpose, give both the part [0, 1]",
        )


def _how_to_hold_out(keys: Keys, part: Part, trained: LeakSide) -> str:
    if keys[0] == "chains" and not trained.pool:
        return f"write `unlike: {trained.split.name}` in its place"

    start, end = map(float, part)
    larger_rest = [0, start] if start >= 1 - end else [end, 1]
    return f"give that split `{dotted(keys)}: {larger_rest}`, or [0, 1] to share problems on purpose"
