"""`select`: choosing swept values by the validation split, so that no test split has a say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from alchemy_core.lab.results.columns import number_in
from alchemy_core.lab.results.outcomes import SplitOutcome, plain
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import listing

Seeds = list[SplitOutcome]
"""One variant's last models, on the validation split."""


def other_values(spec: Spec) -> tuple[str, ...]:
    """Variants that agree in these compete."""
    return tuple(f"{key} = {plain(value)}" for key, value in spec.swept.items() if key not in lab_settings(spec).select)


def deciding(outcomes: Iterable[SplitOutcome]) -> list[SplitOutcome]:
    """All that the choice may look at."""
    return [outcome for outcome in outcomes if outcome.stage.is_last and outcome.split == outcome.spec.roles.selects_on]


def chosen(outcomes: Sequence[SplitOutcome]) -> list[SplitOutcome]:
    """All but those of the variants that lost, in the order of the other keys' values."""
    if not (contests := _contests(outcomes)):
        return list(outcomes)
    places = {best[0].variant: place for place, (best, *_) in enumerate(contests.values())}
    kept = (outcome for outcome in outcomes if outcome.variant in places)
    return sorted(kept, key=lambda outcome: places[outcome.variant])


def notes_on_choices(outcomes: Sequence[SplitOutcome], diverged: Sequence[Spec] = ()) -> list[str]:
    """Each doubt once, with the variants that it holds for. Those that `diverged` were tried too."""
    doubts = defaultdict(list)
    contests = _contests(outcomes)
    for others, ranked in contests.items():
        lost = [spec for spec in diverged if other_values(spec) == others]
        for doubt in _doubts(ranked, lost):
            doubts[doubt].append(" and ".join(others))
    return [
        doubt + (f" (for {listing(where)})" if len(where) < len(contests) else "") for doubt, where in doubts.items()
    ]


def _contests(outcomes: Iterable[SplitOutcome]) -> dict[tuple[str, ...], list[Seeds]]:
    """The best of each first. Where accuracy and loss both tie, the order of the sweep stays."""
    contests: dict[tuple[str, ...], dict[str, Seeds]] = defaultdict(lambda: defaultdict(list))
    for outcome in deciding(outcomes):
        contests[other_values(outcome.spec)][outcome.variant].append(outcome)
    return {others: sorted(variants.values(), key=_rank) for others, variants in contests.items()}


def _rank(seeds: Seeds) -> tuple[float, float]:
    """The rounding keeps equal counts of right answers equal, however the seeds share them."""
    losses = [outcome.stage.kept.validation_loss for outcome in seeds]
    accuracy = round(fmean(outcome.scores["accuracy"] for outcome in seeds), 12)
    return -accuracy, fmean(float("inf") if loss is None else loss for loss in losses)


def _doubts(ranked: Sequence[Seeds], diverged: Sequence[Spec]) -> Iterator[str]:
    best = ranked[0][0]
    keys = lab_settings(ranked[0][0].spec).select
    accuracy, loss = _rank(ranked[0])
    if len(ranked) > 1 and accuracy == (second := _rank(ranked[1]))[0]:
        rule = "the lowest validation loss" if loss < second[1] else "the first of them"
        yield f"several values of {listing(keys)} tie for the best accuracy on {best.split}, so {rule} won"
        return
    for key in keys:
        tried = [number_in(seeds[0].swept[key]) for seeds in ranked]
        tried += [number_in(plain(spec.swept[key])) for spec in diverged]
        if None not in tried:
            numbers = sorted({number or 0 for number in tried})
            if len(numbers) > 1 and tried[0] and tried[0] in (numbers[0], numbers[-1]):
                end = "lowest" if tried[0] == numbers[0] else "highest"
                yield f"the best {key} is the {end} that was tried, so a better one may lie beyond it"
