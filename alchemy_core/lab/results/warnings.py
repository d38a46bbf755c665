"""Warnings about an experiment: what makes some of its figures mean less than they seem to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from alchemy_core.lab.results.outcomes import SplitOutcome, TrainedStage
from alchemy_core.lab.results.training_log import Check
from alchemy_core.plugin import LearnsFrom
from alchemy_core.utils.wording import listing, percent, quote

_CONTROL_WORDS = {"exact_match": "exactly right", "accuracy": "of their answers right"}
_MOST_NAMED = 3


def warnings_about(outcomes: Sequence[SplitOutcome], variant_label: Callable[[SplitOutcome], str]) -> list[str]:
    """One warning for each problem, however many variants and seeds have it."""
    warnings = []
    model_folders = {outcome.stage.folder for outcome in outcomes}
    problems = _failed_controls(outcomes) | _stages_without_signal(outcomes)
    for problem, affected in problems.items():
        if len(model_folders) == 1:
            warnings.append(f"the model {problem}")
        else:
            warnings.append(f"a model {problem}. This holds for {_name_runs(affected, outcomes, variant_label)}")

    versions = library_versions(outcomes)
    mixed = [f"{library} {' and '.join(used)}" for library, used in versions.items() if len(used) > 1]
    if mixed:
        advice = "for figures from one set of versions, choose another --output"
        warnings.append(f"the runs were trained with different versions ({'; '.join(mixed)}); {advice}")
    return warnings


def why_nothing_was_learned(learns_from: LearnsFrom, history: Sequence[Check]) -> str | None:
    """What to say of a stage in which the model's own outputs taught it nothing. Its figure `kept` tells."""
    if learns_from == "records":
        return None
    if any(check.figures.get("kept", 1) for check in history):
        return None
    if learns_from == "labels":
        return "kept none of its outputs, so it changed nothing; draw more samples, or begin with easier records"
    if any(check.figures.get("reward", 1) for check in history):
        return "gave all samples of each prompt the same reward, so it learned nothing; raise the temperature"
    return "never earned a reward, so it learned nothing; draw more samples, reward the steps, or use easier records"


def library_versions(outcomes: Iterable[SplitOutcome]) -> dict[str, list[str]]:
    """For each library, the versions that trained these runs. They are in no key, so an upgrade can mix them."""
    versions = defaultdict(set)
    for outcome in outcomes:
        for library, version in outcome.stage.versions.items():
            versions[library].add(version)
    return {library: sorted(used) for library, used in versions.items()}


def first_with_failed_control(outcomes: Iterable[SplitOutcome]) -> list[SplitOutcome]:
    """An outcome of each model that did not learn its training records."""
    first_with_control: dict[tuple[str, int], SplitOutcome] = {}
    for outcome in outcomes:
        control = outcome.stage.control
        if not control.learned:  # later stages may have the very same control
            first_with_control.setdefault((outcome.variant, id(control)), outcome)
    return list(first_with_control.values())


def _failed_controls(outcomes: Iterable[SplitOutcome]) -> dict[str, list[SplitOutcome]]:
    """The outcomes of models that did not learn their training records, by what to say of them."""
    by_kind = defaultdict(list)
    for outcome in first_with_failed_control(outcomes):
        by_kind[outcome.stage.control.kind, _how_it_ended(outcome.stage)].append(outcome)

    problems = {}
    for (kind, ending), affected in by_kind.items():
        shares = [outcome.stage.control.share for outcome in affected]
        lowest = percent(min(shares))
        highest = percent(max(shares))
        span = lowest if lowest == highest else f"{lowest} to {highest}"
        score = f"{span} {_CONTROL_WORDS[kind]}"
        problems[f"did not learn its training records ({score}), so its scores say little; {ending}"] = affected
    return problems


def _how_it_ended(stage: TrainedStage) -> str:
    if stage.steps_to_learn is not None:
        return "it stopped when it met `until`"
    if stage.learns_from != "records":
        return "it was shown no true outputs"
    return stage.loss_trend.value


def _stages_without_signal(outcomes: Iterable[SplitOutcome]) -> dict[str, list[SplitOutcome]]:
    """The outcomes of stages that taught their model nothing, by what to say of them."""
    problems = defaultdict(list)
    for outcome in outcomes:
        if problem := why_nothing_was_learned(outcome.stage.learns_from, outcome.stage.history):
            problems[problem].append(outcome)
    return dict(problems)


def _name_runs(
    affected: Sequence[SplitOutcome], outcomes: Sequence[SplitOutcome], variant_label: Callable[[SplitOutcome], str]
) -> str:
    """Name the affected runs among all outcomes, as in `seeds 0, 2 in stage 2 of "Layers: 1"`."""
    by_variant = defaultdict(list)
    for outcome in affected:
        by_variant[variant_label(outcome)].append(outcome)

    variants_by_runs = defaultdict(list)
    for variant, of_variant in by_variant.items():
        variants_by_runs[_name_seeds_and_stages(of_variant)].append(variant)

    variant_count = len(set(map(variant_label, outcomes)))
    if len(variants_by_runs) == 1 and len(by_variant) == variant_count:
        (runs,) = variants_by_runs
        return runs if variant_count == 1 else f"{runs} of every variant"

    phrases = []
    for runs, variants in variants_by_runs.items():
        phrases.append(f"{runs} of {listing(map(quote, variants), _MOST_NAMED)}")
    if len(phrases) > _MOST_NAMED:
        phrases = [*phrases[:_MOST_NAMED], "and others"]
    return "; ".join(phrases)


def _name_seeds_and_stages(outcomes: Sequence[SplitOutcome]) -> str:
    seeds = _numbered("seed", {outcome.seed for outcome in outcomes})
    if not outcomes[0].spec.document.get("stages"):
        return seeds

    stages = _numbered("stage", {outcome.stage.number for outcome in outcomes})
    return f"{seeds} in {stages}"


def _numbered(noun: str, numbers: set[int]) -> str:
    """As in `seed 0` or `seeds 0, 2`."""
    if len(numbers) > 1:
        noun += "s"
    return f"{noun} {listing(sorted(numbers), 10)}"
