"""Notes on an experiment: why a split lacks some results, and what else a reader should know that is no fault."""

from collections.abc import Iterator, Sequence

from alchemy_core.lab.experiments.plan import VariantPlan
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.selection import chosen_outcomes
from alchemy_core.lab.results.training_log import lacking_figures
from alchemy_core.lab.testing.edited_labels import has_edited_labels
from alchemy_core.lab.testing.probe_targets import STEPS, probed_targets
from alchemy_core.spec import PERTURB


def notes_on_results(plans: Sequence[VariantPlan], outcomes: Sequence[SplitOutcome]) -> list[str]:
    """Each note once, however many variants it holds for."""
    notes: list[str] = []
    for plan in plans:
        notes += _notes_on_splits(plan)
    notes += _notes_on_curves(outcomes)
    notes += _notes_on_curve_figures(outcomes)
    notes += _notes_on_probes(outcomes)
    notes += _notes_on_architectures(chosen_outcomes(outcomes))
    return list(dict.fromkeys(notes))


def notes_on_absent_figures(plans: Sequence[VariantPlan]) -> list[str]:
    """Why a split lacks some columns. These notes are for the terminal; a report just leaves the figures out."""
    notes: list[str] = []
    for plan in plans:
        notes += _notes_on_tests(plan)
    return list(dict.fromkeys(notes))


def _notes_on_tests(plan: VariantPlan) -> Iterator[str]:
    tests = plan.run.tests
    for test in tests:
        if has_edited_labels(test):
            yield f"{test.name} has no exact match, edit distance or BLEU, since edits change its labels"

    kinds = plan.spec.evaluation.interventions
    for test in tests:
        if set(kinds) - {PERTURB} and not test.shows_reasoning:
            exception = f" but {PERTURB}" if PERTURB in kinds else ""
            yield f"{test.name} shows no trace, so it has no interventions{exception}"


def _notes_on_splits(plan: VariantPlan) -> Iterator[str]:
    tested = [test.name for test in plan.run.tests]
    for name in plan.spec.validation_splits:
        consequence = "so its figures are optimistic" if name in tested else "and is too large to get results"
        yield f"the split {name} was used for choosing, {consequence}"


def _notes_on_curves(outcomes: Sequence[SplitOutcome]) -> Iterator[str]:
    """Name the curves that count other records. A stored curve keeps those that counted during its training."""
    advice = "to measure it again, choose another --output"
    for outcome in outcomes:
        points = [point for point in outcome.stage.curve if point.split == outcome.split]
        if any(point.left_out != outcome.left_out for point in points):
            yield f"a stored curve of {outcome.split} counts other records than the results do; {advice}"


def _notes_on_curve_figures(outcomes: Sequence[SplitOutcome]) -> Iterator[str]:
    for outcome in outcomes:
        if lacking := lacking_figures(outcome.stage.curve, outcome.spec.evaluation.metrics):
            yield lacking


def _notes_on_probes(outcomes: Sequence[SplitOutcome]) -> Iterator[str]:
    reason = "they need records of a spec, without noise, that they were not fitted on"
    for outcome in outcomes:
        targets = probed_targets(outcome.spec)
        if not (targets and outcome.stage.is_last):
            continue
        if not outcome.probes:
            yield f"{outcome.split} has no probes: {reason}"
            continue

        probed = {STEPS, *(row["step"] for row in outcome.probes)}
        for tag in targets:
            if tag not in probed:
                yield f"{outcome.split} has no probe of {tag}: it lacks the tag, or the last stage has too few with it"


def _notes_on_architectures(outcomes: Sequence[SplitOutcome]) -> Iterator[str]:
    architectures = {outcome.stage.architecture.removeprefix("alchemy_") for outcome in outcomes}
    if "llama" in architectures and architectures & {"gpt2", "gpt_neox"}:
        yield "the runs differ in architecture: LLaMA differs from GPT-2 in more than its positions"
