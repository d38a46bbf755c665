"""Why a prediction is wrong: at which step, by what kind of error, and what it computed instead."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.engine.core import Engine
from alchemy_core.errors import AlchemyError
from alchemy_core.notations.prompts import Recognised
from alchemy_core.scoring.metrics import Figures, Sums
from alchemy_core.scoring.reading import MALFORMED, read_outputs
from alchemy_core.spec.model import Chain
from alchemy_core.spec.symbols import chain_label
from alchemy_core.wording import listing, percent

FOUR_WAY = ("both_right", "only_reasoning_right", "only_answer_right", "both_wrong")
ERRORS = ("one_step_off", "several_steps_off", "steps_right_wording_wrong", "step_unreadable")
MAX_SEARCHED = 20_000
_QUICK_SEARCH = 300


def search_depth(engines: list[Engine], wanted: int | None) -> int:
    """The depth asked for, or else 3, or less where there are many transformations."""
    most = max(len(engine.names) for engine in engines)
    if wanted is None:
        return next((depth for depth in (3, 2) if most**depth <= _QUICK_SEARCH), 1)
    if wanted > 64 or most**wanted > MAX_SEARCHED:
        raise AlchemyError(f"--search-depth {wanted} is over {MAX_SEARCHED:,} chains of {most} transformations")
    return wanted


def diagnose(
    found: Recognised, predicted: Mapping[str, pa.Array], wanted: Mapping[str, pa.Array], depth: int
) -> tuple[Figures, dict[Chain, Numbers]]:
    """Figures for the rows of `found`, and for each chain that gives some of their wrong answers, which."""
    engine, trace = found.engine, found.trace
    reading = read_outputs(engine, trace, columns.take(predicted["full"], found.places))
    reasoning = same_tokens(*(columns.take(own["reasoning"], found.places) for own in (predicted, wanted)))
    answer = rows.equal(reading.states[trace.depth], trace.states[-1])
    figures: Figures = {("diagnosed",): np.ones(len(trace), bool)}
    cases = (reasoning & answer, reasoning & ~answer, ~reasoning & answer, ~reasoning & ~answer)
    figures |= {("four_way", name): case for name, case in zip(FOUR_WAY, cases, strict=True)}
    figures |= {("malformed", kind): flags for kind, flags in reading.malformed.items()}

    all_right, readable, off = np.ones(len(trace), bool), np.ones(len(trace), bool), np.zeros(len(trace), int)
    previous, state = 0, trace.states[0]
    for step, own in reading.states.items():
        right = rows.equal(own, trace.states[step])
        checkable = (rows.lengths(own) > 0) & (rows.lengths(state) > 0)
        follows = checkable & rows.equal(own, engine.answers(state, trace.chains[:, previous:step], lenient=True))
        for name, flags in (
            ("shown", figures["diagnosed",]),
            ("right", right),
            ("first_wrong", all_right & ~right),
            ("checkable", checkable),
            ("follows", follows),
        ):
            figures["step", step, name] = flags
        all_right, readable, off = all_right & right, readable & checkable, off + ~follows
        previous, state = step, own
    cases = (readable & (off == 1), readable & (off > 1), readable & (off == 0) & ~cases[0], ~readable)
    figures |= {("errors", name): case for name, case in zip(ERRORS, cases, strict=True)}

    wrong = np.flatnonzero(~answer & (rows.lengths(state) > 0))
    hits = _search(engine, trace.states[0][wrong], state[wrong], (), depth) if len(wrong) else ()
    return figures, {chain: wrong[flags] for chain, flags in hits}


def _search(engine: Engine, elements: Rows, answers: Rows, chain: Chain, depth: int) -> Iterator[tuple[Chain, Mask]]:
    if (flags := rows.equal(elements, answers)).any():
        yield chain, flags
    if len(chain) < depth:
        for number, name in enumerate(engine.names, engine.atoms):
            after = engine.step(np.broadcast_to(number, len(elements)), elements, lenient=True)
            yield from _search(engine, after, answers, (*chain, name), depth)


def label_of(chain: Chain) -> str:
    return chain_label(chain) or "(no change)"


def summarise(sums: Sums, count: int) -> dict[str, Any]:
    def counts(group: str, names: tuple[str, ...]) -> dict[str, int]:
        return {name: int(sums[group, name]) for name in names}

    four_way = counts("four_way", FOUR_WAY)
    wrong = four_way["only_reasoning_right"] + four_way["both_wrong"]
    steps = []
    for step in sorted({key[1] for key in sums if key[0] == "step" and sums["step", key[1], "shown"]}):
        shown, right, first_wrong, checkable, follows = (
            int(sums["step", step, name]) for name in ("shown", "right", "first_wrong", "checkable", "follows")
        )
        steps.append(
            {
                **{"step": step, "records": shown, "accuracy": right / shown, "first_wrong": first_wrong},
                "follows_previous": follows / checkable if checkable else None,
            }
        )
    # Chains tie when they explain the very same records, which equal counts and hash sums show.
    ties = defaultdict(list)
    for key in sums:
        if key[0] == "instead":
            ties[int(sums[key]), sums["which", key[1]]].append(key[1])
    ranked = sorted(
        ((hits, sorted(chains, key=lambda chain: (len(chain), chain))) for (hits, _), chains in ties.items()),
        key=lambda tie: (-tie[0], len(tie[1][0]), tie[1][0]),
    )
    shown_ties = [tie for rank, tie in enumerate(ranked) if rank < 3 or tie[0] == ranked[0][0]]
    return {
        "diagnosed": int(sums["diagnosed",]),
        "left_out": count - int(sums["diagnosed",]),
        "steps": steps,
        "four_way": four_way,
        "errors": counts("errors", ERRORS),
        "malformed": counts("malformed", MALFORMED),
        "wrong_answers": wrong,
        "computed_instead": [
            {"chains": [label_of(chain) for chain in chains], "records": hits, "share": hits / wrong}
            for hits, chains in shown_ties
        ],
    }


def sentences(diagnosis: Mapping[str, Any]) -> list[str]:
    """What the model computed instead, in words, where a chain explains more than chance would."""
    lines = []
    for tie in diagnosis["computed_instead"]:
        first, *others = tie["chains"]
        if tie["share"] >= 0.05:
            share = percent(tie["share"])
            lines.append(
                f"{share} of the wrong answers equal chain {first}" + f" (or {listing(others, 12)})" * bool(others)
            )
    return lines
