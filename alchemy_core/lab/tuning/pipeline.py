"""A tuning from end to end: plan the search, run the race, and write the spec."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from alchemy_core.errors import AlchemyError
from alchemy_core.files import refuse_overwriting, safe_name
from alchemy_core.lab.models.backends import warm_up
from alchemy_core.lab.models.placement import worker_count
from alchemy_core.lab.tuning.arena import Arena, Clock
from alchemy_core.lab.tuning.outcome import TrialResult, Tuning
from alchemy_core.lab.tuning.race import Race, work_done
from alchemy_core.lab.tuning.search import Candidate, Case, Search
from alchemy_core.lab.tuning.trials import Trial
from alchemy_core.lab.tuning.tuned_spec import write_tuned_spec
from alchemy_core.plugin import StrPath
from alchemy_core.runtime import log, worker_processes
from alchemy_core.spec import SUFFIXES, Loader, SpecLike, find_spec
from alchemy_core.utils.parallel import Progress, cores
from alchemy_core.utils.wording import listing, percent, plural


def run_tuning(
    spec: SpecLike, output: StrPath | None, loader: Loader, minutes: float, workers: int, progress: Progress
) -> Tuning:
    """Go on with the race for so many minutes, or until it is won. Only a winner is written."""
    if not 0 < minutes < math.inf:
        raise AlchemyError(f"minutes must be a number above 0, not {minutes:g}")
    clock = Clock(60 * minutes, progress)
    name = "spec" if isinstance(spec, Mapping) else safe_name(find_spec(spec).stem)
    path = _checked_output(spec, Path(output or f"{name}-tuned.yaml"))
    folder = Path("results", f"{name}-tuning")

    search = Search(spec, loader, folder.resolve())
    with _open_arena(search, workers, clock) as arena:
        log.info("racing %s, for up to %g min", plural(len(search.candidates), "setting"), minutes)
        Race(search, arena).run()

    results = {}
    for candidate in search.candidates:
        for case, trial in _trials(search, candidate).items():
            if trial.rounds:
                results[trial] = _result(candidate, case, trial)

    best: TrialResult | None
    winner = _winner(search)
    if winner:
        learned = [trial for trial in _trials(search, winner).values() if trial.learned]
        best = results[learned[0]]
        settings = winner.settings | search.length_settings(max(trial.steps for trial in learned))
        write_tuned_spec(spec, loader, search.variants, settings, path)
    else:
        best = _nearest(list(results.values()))
        settings = best.settings if best else {}

    return Tuning(
        learned=winner is not None,
        output=path if winner else None,
        settings=settings,
        best=best,
        trials=list(results.values()),
        can_go_on=clock.left <= 0,
        folder=folder,
        seconds=round(clock.elapsed, 1),
        notes=search.notes(),
        warnings=_warnings(_trials(search, winner)) if winner else [],
    )


def _checked_output(spec: SpecLike, path: Path) -> Path:
    if path.is_dir() or path.suffix not in SUFFIXES:
        raise AlchemyError(f"{path}: the output is a spec; name a file such as tuned.yaml")
    if not isinstance(spec, Mapping):
        refuse_overwriting(path, [find_spec(spec)])
    for parent in path.parents:
        if parent.is_file():
            raise AlchemyError(f"{parent} is a file, so it cannot hold {path.name}")
    return path


@contextmanager
def _open_arena(search: Search, wanted: int, clock: Clock) -> Iterator[Arena]:
    """An arena with as many workers as can be used. Cores beyond those become their threads."""
    trials = [search.trial(candidate, search.cases[0]) for candidate in search.candidates]
    workers = worker_count([trial.placement for trial in trials], wanted)
    workers = min(workers, max(len(trials), len(search.cases)))

    threads = max(1, min(wanted, cores()) // workers)
    if workers == 1:
        yield Arena(None, workers, threads, clock)
        return

    warm_up(trials[0].run.model, trials[0].run.registry)
    with worker_processes(workers) as pool:
        yield Arena(pool, workers, threads, clock)


def _trials(search: Search, candidate: Candidate) -> dict[Case, Trial]:
    return {case: search.trial(candidate, case) for case in search.cases}


def _winner(search: Search) -> Candidate | None:
    """The candidate under which the most cases learned, and of those the quickest."""
    merits = {}
    for candidate in search.candidates:
        learned = [trial for trial in _trials(search, candidate).values() if trial.learned]
        if learned:
            merits[candidate] = (len(learned), -sum(map(work_done, learned)))
    return max(merits, key=merits.__getitem__, default=None)


def _nearest(results: list[TrialResult]) -> TrialResult | None:
    """The trial with the most right answers, and of those the one with the lowest loss."""
    measured = [result for result in results if not result.failure]
    return max(measured, key=lambda result: (result.share or 0, -(result.loss or 0)), default=None)


def _result(candidate: Candidate, case: Case, trial: Trial) -> TrialResult:
    last = trial.rounds[-1]
    steps = None if last.failure else last.steps
    return TrialResult(candidate.settings, case.name, steps, last.loss, last.share, last.learned, last.failure)


def _warnings(trials: Mapping[Case, Trial]) -> list[str]:
    """The cases that the winner did not learn, or had no time to try."""
    warnings = []
    for case, trial in trials.items():
        if trial.rounds and not trial.learned:
            last = trial.rounds[-1]
            outcome = last.failure or f"has {percent(last.share)} right after {plural(last.steps, 'step')}"
            warnings.append(f"with these settings, {case.name} has not learned: it {outcome}")

    untried = [f"({case.name})" for case, trial in trials.items() if not trial.rounds]
    if untried:
        warnings.append(f"no time was left to try {listing(untried)}; the same command goes on with them")
    return warnings
