"""What tests share with training and with validation. It is refused, left out of the figures, or named beside them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from alchemy_core.check import Audited, compare_stages, prompts_of
from alchemy_core.files import Source
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.runs import Run
from alchemy_core.spec import ChainPool, Part, Spec, Split, apart
from alchemy_core.utils.arrays.keysets import KeySet
from alchemy_core.utils.wording import plural


class SharedAudits:
    """Each test split against all that was trained on up to each stage. Variants with the same data share theirs."""

    def __init__(self) -> None:
        self._made: dict[tuple[tuple[str, ...], ...], list[list[Audited]]] = {}

    def of(self, run: Run) -> list[list[Audited]]:
        """By stage and test."""
        return self.between([lesson.source for lesson in run.lessons], run.tests)

    def of_labelled(self, run: Run) -> list[list[Audited]]:
        """The same, without the later stages that learn from the model's own outputs."""
        return self.between(labelled_sources(run), run.tests)

    def between(self, trained: Sequence[Source], tests: Sequence[Source]) -> list[list[Audited]]:
        key = tuple(tuple(source.fingerprint for source in sources) for sources in (trained, tests))
        if key not in self._made:
            self._made[key] = compare_stages(trained, tests)
        return self._made[key]


def labelled_sources(run: Run) -> list[Source]:
    """For each stage, the last source so far whose labels were shown."""
    shown = [run.lessons[0].source]
    for lesson in run.lessons[1:]:
        shown.append(lesson.source if lesson.stage.learns_from == "records" else shown[-1])
    return shown


def refuse_shared_validation(spec: Spec, run: Run, audits: SharedAudits) -> None:
    """What is chosen on part of a test does better on that test than it would on others."""
    tests = [test for test in run.tests if test.name in spec.test_splits]
    choosing = [*run.tests, *filter(None, (lesson.validation for lesson in run.lessons))]
    validations = {source.name: source for source in choosing if source.name in spec.validation_splits}
    if not tests:
        return
    for name, validation in validations.items():
        (found,) = audits.between([validation], tests)
        for test, (audit, _) in zip(tests, found, strict=True):
            if shared := audit["shared_prompts"]:
                chosen = "select chooses a variant" if name == spec.roles.selects_on else "training chooses its weights"
                raise spec.error(
                    spec.split(test.name),
                    (),
                    f"shares {plural(shared, 'prompt')} with {name}, on which {chosen}, so its score would be too "
                    "high; give the two different parts, such as [0.8, 0.9] and [0.9, 1], or different files",
                )


def leaving_out(runs: Sequence[Run], audits: SharedAudits) -> list[Run]:
    """These runs, with their `left_out`.

    A problem that one run's traces show is left out for all runs and stages. Otherwise a variant with traces would be
    tested on harder problems than one without.
    """
    shown: dict[str, KeySet] = defaultdict(KeySet)
    for run in runs:
        trained = [source for source in labelled_sources(run) if source.shows_reasoning]
        for place, test in enumerate(run.tests):
            if any(_are_set_apart(source, test) for source in trained):
                shown[test.name].add(audits.of_labelled(run)[-1][place].in_traces)

    tests = {test.fingerprint: test for run in runs for test in run.tests if len(shown[test.name].sorted())}
    left_out = {key: _left_out(test, shown[test.name]) for key, test in tests.items()}
    changed = []
    for run in runs:
        own = {test.name: left_out[test.fingerprint] for test in run.tests if test.fingerprint in left_out}
        changed.append(replace(run, left_out={name: found for name, found in own.items() if found.records}))
    return changed


def _left_out(test: Source, problems: KeySet) -> LeftOut:
    left_out = LeftOut.of(prompts_of(test, problems.sorted()))
    if left_out.records == test.records.size:
        assert test.split
        raise test.spec.error(
            test.split,
            (),
            "is set apart from training, but training's traces show and solve every one of its problems; test on "
            "problems with as many steps as training's have, or train on fewer records",
        )
    return left_out


def _are_set_apart(trained: Source, test: Source) -> bool:
    """Whether the spec means the test to be unseen: by parts that do not overlap, or by `unlike`."""
    if not (trained.split and test.split) or trained.files or test.files:
        return False
    if test.name in _unlike(trained.split) or trained.name in _unlike(test.split):
        return True
    pairs = product(_parts(trained.split), _parts(test.split))
    return any(kind == other_kind and apart(part, other) for (kind, part), (other_kind, other) in pairs)


def _parts(split: Split) -> set[tuple[str, Part | None]]:
    """Each with what it is a part of."""
    parts = {(f"task {task.task.name}", task.part) for task in split.tasks}
    parts |= {("chains", pool.part) for pool in _pools(split)}
    parts |= {(f"definition {name}", definition.part) for name, definition in split.rules.definitions.items()}
    for component in split.components:
        parts |= {("elements", elements.part) for elements in component.elements}
    return parts


def _unlike(split: Split) -> set[str | None]:
    return {pool.unlike for pool in _pools(split)}


def _pools(split: Split) -> Iterator[ChainPool]:
    return (component.chains for component in split.components if isinstance(component.chains, ChainPool))
