"""What tests share with training and with validation. It is refused, left out of the figures, or named beside them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.check import Audited, compare_stages, prompts_of
from alchemy_core.files import Source
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.runs import Run
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays.keysets import KeySet
from alchemy_core.utils.wording import plural


class AuditCache:
    """Audits of each test against all that was trained on up to each stage. Variants with the same data share them.

    Each method returns a list for each stage, with an audit for each test.
    """

    def __init__(self) -> None:
        self._audits: dict[tuple[tuple[str, ...], ...], list[list[Audited]]] = {}

    def against_all_stages(self, run: Run) -> list[list[Audited]]:
        return self.between(run.trained_sources, run.tests)

    def against_labelled_stages(self, run: Run) -> list[list[Audited]]:
        """The audits without the later stages that learn from the model's own outputs."""
        return self.between(run.labelled_sources, run.tests)

    def between(self, trained: Sequence[Source], tests: Sequence[Source]) -> list[list[Audited]]:
        key = (_fingerprints(trained), _fingerprints(tests))
        if key not in self._audits:
            self._audits[key] = compare_stages(trained, tests)
        return self._audits[key]


def _fingerprints(sources: Sequence[Source]) -> tuple[str, ...]:
    return tuple(source.fingerprint for source in sources)


def refuse_shared_validation(spec: Spec, run: Run, audits: AuditCache) -> None:
    """Refuse a test that shares a prompt with validation: what is chosen on part of a test does too well on it."""
    tests = [test for test in run.tests if test.name in spec.test_splits]
    if not tests:
        return

    sources = [*run.tests, *(data.validation for data in run.stages if data.validation)]
    validations = {source.name: source for source in sources if source.name in spec.validation_splits}
    for name, validation in validations.items():
        (audited_tests,) = audits.between([validation], tests)
        for test, audited in zip(tests, audited_tests, strict=True):
            if shared := audited.audit["shared_prompts"]:
                choice = "select chooses a variant" if name == spec.roles.selects_on else "training chooses its weights"
                raise spec.error(
                    spec.split(test.name),
                    (),
                    f"shares {plural(shared, 'prompt')} with {name}, on which {choice}, so its score would be too "
                    "high; give the two different parts, such as [0.8, 0.9] and [0.9, 1], or different files",
                )


def with_left_out(runs: Sequence[Run], audits: AuditCache) -> list[Run]:
    """These runs, each with the records that its tests leave out.

    A problem that one run's traces show is left out for all runs and stages. Otherwise a variant with traces would be
    tested on harder problems than one without.
    """
    in_traces = _problems_in_traces(runs, audits)
    tests: dict[str, Source] = {}
    for run in runs:
        tests |= {test.fingerprint: test for test in run.tests if len(in_traces[test.name].sorted())}
    by_fingerprint = {key: _records_to_leave_out(test, in_traces[test.name]) for key, test in tests.items()}

    changed = []
    for run in runs:
        by_name = {}
        for test in run.tests:
            left_out = by_fingerprint.get(test.fingerprint)
            if left_out and left_out.records:
                by_name[test.name] = left_out
        changed.append(replace(run, left_out=by_name))
    return changed


def _problems_in_traces(runs: Sequence[Run], audits: AuditCache) -> dict[str, KeySet]:
    """By the name of each test that is meant to be unseen, those of its problems that the traces of any run show."""
    in_traces: dict[str, KeySet] = defaultdict(KeySet)
    for run in runs:
        with_traces = [source for source in run.labelled_sources if source.shows_reasoning]
        for place, test in enumerate(run.tests):
            if any(_are_set_apart(source, test) for source in with_traces):
                after_last_stage = audits.against_labelled_stages(run)[-1]
                in_traces[test.name].add(after_last_stage[place].in_traces)
    return in_traces


def _records_to_leave_out(test: Source, problems: KeySet) -> LeftOut:
    left_out = LeftOut.from_prompts(prompts_of(test, problems.sorted()))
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
    """Whether the spec means the test to be unseen. Of files it cannot say so."""
    if not (trained.split and test.split) or trained.files or test.files:
        return False
    return trained.split.is_set_apart_from(test.split)
