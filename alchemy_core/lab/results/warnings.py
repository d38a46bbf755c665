"""Warnings about an experiment: what makes some of its figures mean less than they seem to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from alchemy_core.lab.results.outcomes import Check, SplitOutcome
from alchemy_core.plugin import Teacher
from alchemy_core.utils.wording import listing, percent, quote

_CONTROLS = {"exact_match": "exactly right", "accuracy": "of their answers right"}


def warnings_about(outcomes: Sequence[SplitOutcome], variant_label: Callable[[SplitOutcome], str]) -> list[str]:
    """One for each problem, however many variants and seeds have it."""
    lines = []
    is_alone = len({outcome.stage.folder for outcome in outcomes}) == 1
    for problem, affected in _problems(outcomes):
        if is_alone:
            lines.append(f"the model {problem}")
        else:
            lines.append(f"a model {problem}. This holds for {_runs(affected, outcomes, variant_label)}")
    if mixed := [f"{name} {' and '.join(found)}" for name, found in versions_of(outcomes).items() if len(found) > 1]:
        advice = "for figures from one set of versions, choose another --output"
        lines.append(f"the runs were trained with different versions ({'; '.join(mixed)}); {advice}")
    return lines


def notes_on_architectures(outcomes: Iterable[SplitOutcome]) -> list[str]:
    architectures = {outcome.stage.architecture for outcome in outcomes}
    if "llama" in architectures and architectures & {"gpt2", "gpt_neox"}:
        return ["the runs differ in architecture: LLaMA differs from GPT-2 in more than its positions"]
    return []


def _problems(outcomes: Iterable[SplitOutcome]) -> Iterator[tuple[str, list[SplitOutcome]]]:
    unlearned: dict[str, dict[tuple[str, int], SplitOutcome]] = defaultdict(dict)
    untaught = defaultdict(list)
    for outcome in outcomes:
        stage = outcome.stage
        control = outcome.stage.control
        if not control.learned:  # later stages may have the same control
            unlearned[control.kind].setdefault((outcome.variant, id(control)), outcome)
        if problem := fruitless(stage.learns_from, stage.history):
            untaught[problem].append(outcome)
    for kind, found in unlearned.items():
        shares = [outcome.stage.control.share for outcome in found.values()]
        span = " to ".join(dict.fromkeys(map(percent, (min(shares), max(shares)))))
        yield (
            f"did not learn its training records ({span} {_CONTROLS[kind]}), so its scores say little; train longer",
            [*found.values()],
        )
    yield from untaught.items()


def _runs(
    affected: Sequence[SplitOutcome], outcomes: Sequence[SplitOutcome], label: Callable[[SplitOutcome], str]
) -> str:
    """As in `seeds 0, 2 in stage 2 of "Layers: 1"`."""
    variants: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(map(label, affected)):
        own = [outcome for outcome in affected if label(outcome) == name]
        runs = _numbered("seed", {outcome.seed for outcome in own})
        if own[0].spec.document.get("stages"):
            runs += f" in {_numbered('stage', {outcome.stage.number for outcome in own})}"
        variants[runs].append(name)
    everywhere = len(set(map(label, outcomes)))
    if len(variants[runs]) == everywhere:
        return runs + " of every variant" * (everywhere > 1)
    places = [f"{runs} of {listing(map(quote, names), 3)}" for runs, names in variants.items()]
    return "; ".join(places[:3]) + "; and others" * (len(places) > 3)


def _numbered(noun: str, numbers: set[int]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(sorted(numbers), 10)}"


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
