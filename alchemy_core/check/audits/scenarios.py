"""The scenario of each test record and chain: whether training has it, or all, some or none of its transformations."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from alchemy_core.check.audits.profiles import TestedProfile, TrainedProfile
from alchemy_core.check.audits.results import SCENARIO_MEANINGS, Scenario
from alchemy_core.spec import chain_label
from alchemy_core.utils.arrays.keysets import are_in


def count_scenarios(train: TrainedProfile, test: TestedProfile) -> dict[str, int]:
    """How many of the test's records are in each scenario that has any."""
    records = Counter({Scenario.UNKNOWN: test.reader.left_out})

    trained_chains = train.chains.keys()
    trained_names = train.chains.names | {f"[{task}]" for task in train.tasks}  # so a chain after a task is OOD
    for names, chains in test.chains_by_names.items():
        keys, counts = chains.totals()
        is_trained = are_in(trained_chains, keys)
        records[Scenario.ID] += int(counts[is_trained].sum())
        records[_of_unseen_chain(names, trained_names)] += int(counts[~is_trained].sum())

    for task, count in test.tasks.items():
        records[_of_task(task, train)] += count
    return {scenario.value: count for scenario, count in records.items() if count}


def overall_scenario(records: Mapping[str, int]) -> str:
    """The known scenarios of a split's records, joined as in `ID+CMP`."""
    known = [scenario.value for scenario in SCENARIO_MEANINGS if scenario.value in records]
    return "+".join(known) or Scenario.UNKNOWN.value


def chain_scenarios(train: TrainedProfile, test: TestedProfile) -> dict[str, str]:
    """The scenario of each listed chain of the test, by its label."""
    chains = sorted(test.chains.listed(), key=lambda listed: listed.chain)
    keys = np.array([listed.key for listed in chains], np.uint64)
    are_trained = are_in(train.chains.keys(), keys)
    trained_names = train.chains.names

    scenarios = {}
    for listed, is_trained in zip(chains, are_trained, strict=True):
        scenario = Scenario.ID if is_trained else _of_unseen_chain(listed.chain, trained_names)
        scenarios[chain_label(listed.chain)] = scenario.value
    return scenarios


def _of_unseen_chain(names: Collection[str], trained_names: set[str]) -> Scenario:
    if not trained_names:
        return Scenario.UNKNOWN
    if trained_names.issuperset(names):
        return Scenario.CMP
    if trained_names.isdisjoint(names):
        return Scenario.OOD
    return Scenario.POOD


def _of_task(task: str, train: TrainedProfile) -> Scenario:
    if task in train.tasks:
        return Scenario.ID
    return Scenario.OOD if train.has_known_rules else Scenario.UNKNOWN
