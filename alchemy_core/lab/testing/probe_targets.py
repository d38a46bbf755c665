"""What probes are to read from a prompt: its true steps, or its tags."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import pyarrow as pa

from alchemy_core.errors import DataError, SpecError
from alchemy_core.evaluate import USER_TAG, judge
from alchemy_core.files import DatasetSource, Source
from alchemy_core.lab.settings.reader import lab_settings
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import quote, suggest

STEPS = "steps"
"""The target that stands for all true steps and the answer. Any other is `tags.NAME`."""
MOST_FITTED = 2000

_MOST_STEPS = 20
_MOST_WORDS = 32
_ANSWER = "answer"

StepWords: TypeAlias = dict[str, list[str]]
"""The true words of one problem's steps, answer and tags, by their names. A tag's value is one word."""
SolvedPrompts: TypeAlias = dict[str, StepWords]


def probed_targets(spec: Spec) -> tuple[str, ...]:
    """What a spec's `probes` name. A tag may be written with `tags.` or without."""
    names = lab_settings(spec).probes
    targets = [name if name == STEPS else USER_TAG + name.removeprefix(USER_TAG) for name in names]
    return tuple(sorted(set(targets)))


def probed_names(targets: Sequence[str]) -> list[str]:
    """All that gets a probe of its own, as the column `step` names it."""
    tags = [target for target in targets if target != STEPS]
    if STEPS not in targets:
        return tags
    return [*map(str, range(1, _MOST_STEPS + 1)), _ANSWER, *tags]


def has_true_steps(source: Source) -> bool:
    """Whether a split can be probed. Files have no rules to solve by, and noise changes the problem."""
    if not isinstance(source, DatasetSource):
        return False
    noise = source.split.noise if source.split else None
    return not (noise and noise.p)


@lru_cache(maxsize=32)
def solved_sample(source: Source, count: int, purpose: str, targets: tuple[str, ...]) -> SolvedPrompts:
    """The true steps of a sample of the prompts, and their tags if any is among the targets."""
    assert isinstance(source, DatasetSource)
    table = source.sampled(count, "probes", purpose)
    all_tags = [{}] * len(table) if targets == (STEPS,) else _tags(source, table)

    solved = {}
    for prompt, tags in zip(table["input"].to_pylist(), all_tags, strict=True):
        try:
            problem = source.dataset.solve(prompt)
        except DataError:  # the prompt does not tell its steps, as with too few examples of a function
            continue
        steps = {str(number): step for number, step in enumerate(problem.steps[:_MOST_STEPS], 1)}
        steps[_ANSWER] = problem.answer
        solved[prompt] = {step: text.split()[:_MOST_WORDS] for step, text in steps.items()}
        solved[prompt] |= {name: [value] for name, value in tags.items()}
    return solved


def _tags(source: Source, table: pa.Table) -> list[dict[str, str]]:
    """For each record, the tags by which results are broken down. A value is never empty, which would be padding."""
    prompts = columns.whole(table["input"])
    labels = columns.whole(table["output"])
    judgement = judge(source.rulebook, prompts, labels, labels)

    all_tags = []
    for row in range(len(table)):
        tags = judgement.tags_of(row, built_in=True) | judgement.tags_of(row, built_in=False)
        all_tags.append({USER_TAG + name: repr(value) for name, value in tags.items()})
    return all_tags


def refuse_unknown_tags(spec: Spec, trained: Sequence[Source]) -> None:
    """Refuse to probe a tag that varies in no stage's records."""
    wanted = [target for target in probed_targets(spec) if target != STEPS]
    if not wanted:
        return

    most_values: dict[str, int] = defaultdict(int)
    for source in dict.fromkeys(trained):
        all_tags = _tags(source, source.sampled(MOST_FITTED, "probes", "fitted"))
        for name in set().union(*all_tags):
            values = {tags[name] for tags in all_tags if name in tags}
            most_values[name] = max(most_values[name], len(values))

    place = f"{spec.source.locate(('probes',))}: probes"
    for target in wanted:
        name = target.removeprefix(USER_TAG)
        if target not in most_values:
            known = [STEPS, *sorted(tag.removeprefix(USER_TAG) for tag in most_values)]
            raise SpecError(f"{place}: the training records have no tag {quote(name)}; {suggest(name, known)}")
        if most_values[target] < 2:
            raise SpecError(f"{place}: the tag {quote(name)} has one value in training, so a probe has nothing to read")
