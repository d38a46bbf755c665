"""The race: which trial trains next, and when a candidate has won.

All trials pass through the same rounds, each of twice the steps, and are ranked by their losses at the same round. The
better its rank, the more time a trial gets. A loser is set aside early, but not for ever: learning often comes as a
sudden drop after a plateau, so it gets another round once the leaders have used many times as much.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

from alchemy_core.lab.tuning.arena import Arena
from alchemy_core.lab.tuning.ladder import described, step_cost
from alchemy_core.lab.tuning.search import Candidate, Case, Search
from alchemy_core.lab.tuning.trials import Trial
from alchemy_core.runtime import log
from alchemy_core.utils.wording import decimal, percent, plural

FIRST_ROUND = 500
_RANK_POWER = 1.5
"""A trial of rank r gets the leader's time, divided by r to this power."""
_TIE = 0.01
"""Losses that differ by less than this share count as equal."""
_MOST_LAG = 3
_FIRST_PATIENCE = 2
"""At first, a winner may take this many times as long on another case as on those that it has learned."""
_USABLE_TIME = 0.85
"""A last round is planned to end within this share of the time that is left."""
_LEAST_GROWTH = 1.25
"""A shorter round would mostly repeat the cooling. One that does not end in time is left for the next call."""


class Race:
    """Finds the candidate under which the most cases learn."""

    def __init__(self, search: Search, arena: Arena) -> None:
        self._search = search
        self._arena = arena
        self._names: dict[Trial, str] = {}

    def run(self) -> None:
        """Race on one case, and check the winner on the others. Where it fails, race on that case."""
        raced: list[Case] = []
        patience = _FIRST_PATIENCE
        winner = self._first_winner()
        while winner and self._arena.clock.left > 0:
            failed = self._check(winner, patience)
            unraced = [case for case in failed if case not in raced]
            if unraced:
                raced.append(unraced[0])
                winner = self._race_on(unraced[0])
            elif any(trial.can_go_on for trial in failed.values()):
                patience *= 2
            else:
                return

    def _first_winner(self) -> Candidate | None:
        """Race on one variant after the other. One may be unable to learn, so each leaves half the time to the rest."""
        by_variant: dict[int, Case] = {}
        for case in self._search.cases:
            by_variant.setdefault(case.variant, case)

        *earlier, last = by_variant.values()
        for case in earlier:
            if winner := self._race_on(case, kept_seconds=self._arena.clock.left / 2):
                return winner
        return self._race_on(last)

    def _race_on(self, case: Case, kept_seconds: float = 0) -> Candidate | None:
        """The first candidate that learns this case. No round begins once only `kept_seconds` are left."""
        candidates = {self._trial(candidate, case): candidate for candidate in self._search.candidates}
        trials = list(candidates)
        if not any(trial.learned for trial in trials):
            with self._arena.rounds(partial(self._next_in_race, trials, kept_seconds)) as rounds:
                for trial in rounds:
                    self._tell(trial)
                    if trial.learned:
                        break

        winners = [trial for trial in trials if trial.learned]
        return candidates[min(winners, key=work_done)] if winners else None

    def _check(self, winner: Candidate, patience: int) -> dict[Case, Trial]:
        """Train the winner on the other cases. Returns those that it did not learn."""
        trials = {case: self._trial(winner, case) for case in self._search.cases}
        with self._arena.rounds(partial(_next_to_check, list(trials.values()), patience)) as rounds:
            for trial in rounds:
                self._tell(trial)
        return {case: trial for case, trial in trials.items() if not trial.learned}

    def _next_in_race(
        self, trials: Sequence[Trial], kept_seconds: float, is_free: Callable[[Trial], bool]
    ) -> tuple[Trial, int] | None:
        waiting = [trial for trial in trials if trial.can_go_on and is_free(trial)]
        if not waiting or self._arena.clock.left < kept_seconds:
            return None
        trial = min(waiting, key=partial(price_of_next_round, trials))
        steps = min(_next_steps(trial), self._reachable_steps(trial))
        return trial, math.ceil(max(steps, _LEAST_GROWTH * trial.steps))

    def _reachable_steps(self, trial: Trial) -> float:
        """The steps that a trial can reach in the time that is left, so that its last round gets its figures."""
        if not trial.rounds:
            return math.inf
        steps_a_second = trial.steps / sum(finished.seconds for finished in trial.rounds)
        return trial.steps + steps_a_second * self._arena.clock.left * _USABLE_TIME

    def _trial(self, candidate: Candidate, case: Case) -> Trial:
        trial = self._search.trial(candidate, case)
        self._names[trial] = described(candidate.settings)
        if len(self._search.cases) > 1:
            self._names[trial] += f" ({case.name})"
        return trial

    def _tell(self, trial: Trial) -> None:
        minutes, seconds = divmod(int(self._arena.clock.elapsed), 60)
        latest = trial.rounds[-1]
        figures = f"{plural(latest.steps, 'step')}, loss {decimal(latest.loss or 0)}, {percent(latest.share)} right"
        log.info("%d:%02d  %s: %s", minutes, seconds, self._names[trial], latest.failure or figures)


def price_of_next_round(trials: Sequence[Trial], trial: Trial) -> float:
    """The steps that a trial will have after its next round, weighed by its size, rank and lag.

    The lowest goes next. The size counts by its square root only, since a larger model tends to need fewer steps.
    """
    cost = _next_steps(trial) * math.sqrt(step_cost(trial.run.model))
    if not trial.rounds:
        return cost * (1 + trials.index(trial))
    return float(cost * _rank(trials, trial) ** _RANK_POWER * _lag(trials, trial))


def _lag(trials: Sequence[Trial], trial: Trial) -> float:
    """A trial's loss as a multiple of the lowest, up to a limit. So one that has left the plateau gets more time."""
    own_loss = trial.rounds[-1].loss or 0
    losses = [other.rounds[-1].loss for other in trials if other.rounds and other.can_go_on]
    lowest = min(filter(None, losses), default=0)
    return min(own_loss / lowest, _MOST_LAG) if lowest else 1


def _rank(trials: Sequence[Trial], trial: Trial) -> float:
    """1, and 1 more for each trial that was clearly better after the same round.

    On a plateau, the losses differ by noise alone. A trial that ties then adds a half, if it is higher on the ladder.
    """
    number = len(trial.rounds) - 1
    own_loss = trial.rounds[number].loss or 0
    own_place = trials.index(trial)

    rank = 1.0
    for place, other in enumerate(trials):
        loss = other.rounds[number].loss if len(other.rounds) > number else None
        if loss is None:
            continue
        if math.isclose(loss, own_loss, rel_tol=_TIE):
            rank += 0.5 if place < own_place else 0
        elif loss < own_loss:
            rank += 1
    return rank


def work_done(trial: Trial) -> float:
    return trial.steps * step_cost(trial.run.model)


def _next_steps(trial: Trial) -> int:
    return 2 * trial.steps or FIRST_ROUND


def _next_to_check(
    trials: Sequence[Trial], patience: int, is_free: Callable[[Trial], bool]
) -> tuple[Trial, int] | None:
    """The next of a winner's trials that has neither learned, nor had `patience` times the steps of those that have."""
    steps = patience * max(trial.steps for trial in trials if trial.learned)
    for trial in trials:
        if trial.can_go_on and trial.steps < steps and is_free(trial):
            return trial, _next_steps(trial)
    return None
