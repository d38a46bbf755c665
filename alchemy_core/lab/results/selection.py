"""The key `select`: choosing swept values by the validation split, so that no test split has a say."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from alchemy_core.lab.planning.swept_values import as_written, number_in
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import listing


@dataclass(frozen=True)
class _Candidate:
    """A variant that may be chosen, with its last model of each seed on the validation split."""

    outcomes: list[SplitOutcome]

    @property
    def spec(self) -> Spec:
        return self.outcomes[0].spec

    @property
    def accuracy(self) -> float:
        """The mean accuracy. It is rounded so that equal counts of right answers tie, however the seeds share them."""
        return round(fmean(outcome.scores["accuracy"] for outcome in self.outcomes), 12)

    @property
    def loss(self) -> float:
        """The mean validation loss, which is infinite where it was not measured."""
        losses = [outcome.stage.kept.validation_loss for outcome in self.outcomes]
        return fmean(math.inf if loss is None else loss for loss in losses)


def unselected_values(spec: Spec) -> tuple[str, ...]:
    """A variant's values of the swept keys that `select` does not name. Variants that agree in these compete."""
    selected_keys = lab_settings(spec).select
    return tuple(f"{key} = {as_written(value)}" for key, value in spec.swept.items() if key not in selected_keys)


def deciding_outcomes(outcomes: Iterable[SplitOutcome]) -> list[SplitOutcome]:
    """The outcomes that the choice may look at: those of the last stage, on the validation split."""
    finals = [outcome for outcome in outcomes if outcome.stage.is_last]
    return [outcome for outcome in finals if outcome.split == outcome.spec.roles.selects_on]


def chosen_outcomes(outcomes: Sequence[SplitOutcome]) -> list[SplitOutcome]:
    """The outcomes without those of the variants that lost, in the order of the other keys' values."""
    rankings = _rankings(outcomes)
    if not rankings:
        return list(outcomes)

    winners = [ranking[0].outcomes[0].variant for ranking in rankings.values()]
    places = {variant: place for place, variant in enumerate(winners)}
    chosen = [outcome for outcome in outcomes if outcome.variant in places]
    return sorted(chosen, key=lambda outcome: places[outcome.variant])


def notes_on_choices(outcomes: Sequence[SplitOutcome], diverged: Sequence[Spec] = ()) -> list[str]:
    """Notes on ties, and on winners at the end of their range. The variants that `diverged` count as tried."""
    rankings = _rankings(outcomes)
    holds_for = defaultdict(list)
    for values, ranking in rankings.items():
        diverged_rivals = [spec for spec in diverged if unselected_values(spec) == values]
        for note in _notes_on_ranking(ranking, diverged_rivals):
            holds_for[note].append(" and ".join(values))

    notes = []
    for note, variants in holds_for.items():
        if len(variants) < len(rankings):
            notes.append(f"{note} (for {listing(variants)})")
        else:
            notes.append(note)
    return notes


def _rankings(outcomes: Iterable[SplitOutcome]) -> dict[tuple[str, ...], list[_Candidate]]:
    """The candidates that compete, best first, by their `unselected_values`. A full tie keeps the sweep's order."""
    by_variant = defaultdict(list)
    for outcome in deciding_outcomes(outcomes):
        by_variant[outcome.variant].append(outcome)

    rankings = defaultdict(list)
    for candidate in map(_Candidate, by_variant.values()):
        rankings[unselected_values(candidate.spec)].append(candidate)
    for ranking in rankings.values():
        ranking.sort(key=lambda candidate: (-candidate.accuracy, candidate.loss))
    return rankings


def _notes_on_ranking(ranking: Sequence[_Candidate], diverged: Sequence[Spec]) -> Iterator[str]:
    best = ranking[0]
    settings = lab_settings(best.spec)
    if len(ranking) > 1 and best.accuracy == ranking[1].accuracy:
        winner = "the lowest validation loss" if best.loss < ranking[1].loss else "the first of them"
        keys = listing(settings.select)
        yield f"several values of {keys} tie for the best accuracy on {settings.selects_on}, so {winner} won"
        return

    tried = [candidate.spec for candidate in ranking] + list(diverged)
    for key in settings.select:
        if end := _end_of_range([spec.swept[key] for spec in tried]):
            yield f"the best {key} is the {end} that was tried, so a better one may lie beyond it"


def _end_of_range(values: Sequence[object]) -> str | None:
    """Whether the first value is the `lowest` or the `highest` of several numbers. Nothing lies beyond 0."""
    numbers = []
    for value in values:
        number = number_in(as_written(value))
        if number is None:
            return None
        numbers.append(number)

    first = numbers[0]
    if first == 0 or len(set(numbers)) == 1:
        return None
    if first == min(numbers):
        return "lowest"
    if first == max(numbers):
        return "highest"
    return None
