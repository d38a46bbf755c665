"""Warnings about an experiment: what makes some of its figures mean less than they seem to."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from alchemy_core.api.objectives import Teacher
from alchemy_core.lab.results.outcomes import Check, SplitOutcome

_CONTROLS = {
    "exact_match": "exact",
    "answer_given_trace": "right, given their traces",
    "accuracy": "of their answers right",
}


def warnings_about(outcomes: Sequence[SplitOutcome]) -> list[str]:
    lines = list(dict.fromkeys(_about_runs(outcomes)))
    architectures = {outcome.stage.architecture for outcome in outcomes}
    if "llama" in architectures and architectures & {"gpt2", "gpt_neox"}:
        lines.append("the runs differ in architecture: LLaMA differs from GPT-2 in more than its positions")
    if mixed := [f"{name} {' and '.join(found)}" for name, found in versions_of(outcomes).items() if len(found) > 1]:
        advice = "for figures from one set of versions, choose another --output"
        lines.append(f"the runs were trained with different versions ({'; '.join(mixed)}); {advice}")
    return lines


def _about_runs(outcomes: Iterable[SplitOutcome]) -> Iterator[str]:
    flagged = set()
    for outcome in outcomes:
        stage, control = outcome.stage, outcome.stage.control
        names = [f"{key.removeprefix('splits.')} = {value}" for key, value in outcome.swept.items()]
        names.append(f"seed {outcome.seed}")
        if outcome.spec.document.get("stages"):
            names.append(f"stage {stage.number}")
        run = ", ".join(names)
        if not control.learned and (outcome.variant, id(control)) not in flagged:
            flagged.add((outcome.variant, id(control)))  # later stages may have the same one
            share = f"{control.share:.1%} {_CONTROLS[control.kind]}"
            meaning = "its other figures mean nothing; train longer"
            if control.kind == "answer_given_trace":  # it may still have learned the task, and only not the edits
                meaning = "its failures may only show too little training"
            yield f"{run} did not learn its training records ({share}), so {meaning}"
        if problem := fruitless(stage.learns_from, stage.history):
            yield f"{run} {problem}"


def fruitless(learns_from: Teacher, history: Sequence[Check]) -> str | None:
    """What to say of a stage in which the model's own outputs taught it nothing, by its figure `kept`."""
    if learns_from == "records" or any(check.figures.get("kept", 1) for check in history):
        return None
    if learns_from == "labels":
        return "kept none of its outputs, so it changed nothing; draw more samples, or begin with easier records"
    if any(check.figures.get("reward", 1) for check in history):
        return "gave all samples of each prompt the same reward, so it learned nothing; raise the temperature"
    return "never earned a reward, so it learned nothing; draw more samples, reward the steps, or use easier records"


def versions_of(outcomes: Iterable[SplitOutcome]) -> dict[str, list[str]]:
    """For each library, the versions that trained these runs. They are in no key, so an upgrade can mix them."""
    versions = defaultdict(set)
    for outcome in outcomes:
        for name, version in outcome.stage.versions.items():
            versions[name].add(version)
    return {name: sorted(found) for name, found in versions.items()}
