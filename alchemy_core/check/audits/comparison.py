"""Comparing the profile of one test with that of all that is trained on."""

from typing import NamedTuple, TypeVar, cast

from alchemy_core.check.audits.equivalence import equivalent_chains
from alchemy_core.check.audits.messages import comparison_warnings
from alchemy_core.check.audits.profiles import TestedProfile, TrainedProfile
from alchemy_core.check.audits.replay.baseline import replay_baseline
from alchemy_core.check.audits.results import Audit, Description, Shift, Tgc, UnseenFunctions, UnseenStep
from alchemy_core.check.audits.scenarios import chain_scenarios, count_scenarios, overall_scenario
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, are_in
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.tag_values import MAX_TAG_VALUES, TagValue, sorted_values

Figures = TypeVar("Figures")


class Audited(NamedTuple):
    """A test's audit, and the problems behind its `records_in_traces`."""

    audit: Audit
    in_traces: Hashes
    """The hashes of those problems, by which `prompts_of` finds their records."""


def compare(train: TrainedProfile, test: TestedProfile, description: Description) -> Audited:
    """The audit of a test, but for its shortcut baseline. `description` is that of the test alone."""
    problems, problem_records = test.problems.totals()
    is_in_traces = are_in(train.remainders.sorted(), problems)
    records_in_traces = int(problem_records[is_in_traces].sum())

    both_have_rules = train.has_known_rules and test.has_known_rules
    both_have_chains = train.has_chains and test.has_chains
    shift = _shift(train, test) if both_have_chains else _unmeasured(Shift)
    scenario_records = count_scenarios(train, test)

    audit = Audit(
        records=description["records"],
        repeats=description["repeats"],
        method="sampled" if test.reader.is_sample or train.is_sample else "exact",
        scenario=overall_scenario(scenario_records),
        scenario_records=scenario_records,
        train_chains=len(train.chains.keys()) or None,
        elements=len(test.elements.sorted()) or None,
        shared_prompts=int(_are_trained(train.prompts, test.prompts).sum()),
        records_in_traces=records_in_traces if both_have_rules else None,
        unseen_tokens=sorted(test.tokens - train.tokens),
        unseen_tags=_unseen_tags(train, test),
        **shift,
        tgc=_tgc(train, test) if both_have_chains else _unmeasured(Tgc),
        replay=replay_baseline(train, test),
        shortcut=None,
        guessing=description["guessing"],
        undetermined=description["undetermined"],
        warnings=list(description["warnings"]),
    )
    audit["warnings"].extend(comparison_warnings(audit, train, test))
    return Audited(audit, problems[is_in_traces])


def _unmeasured(figures: type[Figures]) -> Figures:
    """The `TypedDict` of this type that has None for every key."""
    return cast(Figures, dict.fromkeys(figures.__annotations__))


def _are_trained(trained: KeySet, tested: KeySet) -> Mask:
    return are_in(trained.sorted(), tested.sorted())


def _unseen_tags(train: TrainedProfile, test: TestedProfile) -> dict[str, list[TagValue]]:
    """The values that training lacks, of each tag that both sides have with few enough values to keep them all."""
    unseen = {}
    for name, tested in test.tags.items():
        trained = train.tags.get(name)
        if not trained or max(len(trained), len(tested)) > MAX_TAG_VALUES:
            continue
        if tested - trained:
            unseen[name] = sorted_values(tested - trained)
    return unseen


def _shift(train: TrainedProfile, test: TestedProfile) -> Shift:
    is_input = _are_trained(train.elements, test.elements)
    is_shown = _are_trained(train.shown, test.elements)
    unseen_steps = sorted(test.chains.steps - train.chains.steps)
    return Shift(
        chains=chain_scenarios(train, test),
        all_chains_compared=train.chains.lists_all and test.chains.lists_all,
        shared_elements=int(is_input.sum()),
        elements_only_in_traces=int((is_shown & ~is_input).sum()),
        unseen_atoms=sorted(test.atoms - train.atoms),
        unseen_lengths=sorted(test.lengths - train.lengths),
        unseen_depths=sorted(test.chains.depths - train.chains.depths),
        unseen_at_step=[UnseenStep(step=step, transformation=name) for step, name in unseen_steps],
        unseen_arguments=_unseen_arguments(train, test),
        unseen_definitions=_unseen_definitions(train, test),
        equivalent_chains=equivalent_chains(train, test),
    )


def _unseen_arguments(train: TrainedProfile, test: TestedProfile) -> dict[str, list[str]]:
    unseen = {}
    for name, tested in test.arguments.items():
        if values := tested - train.arguments[name]:
            unseen[name] = sorted(values, key=lambda value: (len(value), value))  # so 9 comes before 10
    return unseen


def _unseen_definitions(train: TrainedProfile, test: TestedProfile) -> dict[str, UnseenFunctions]:
    unseen = {}
    for name, tested in test.functions.items():
        is_trained = _are_trained(train.functions[name], tested)
        unseen[name] = UnseenFunctions(functions=len(is_trained), unseen=int((~is_trained).sum()))
    return unseen


def _tgc(train: TrainedProfile, test: TestedProfile) -> Tgc:
    is_trained = are_in(train.chains.keys(), test.chains.keys())
    return Tgc(
        atoms_unseen_at_position=len(test.placed_atoms - train.placed_atoms),
        unseen_transformations=len(test.chains.names - train.chains.names),
        unseen_chains=int((~is_trained).sum()),
    )
