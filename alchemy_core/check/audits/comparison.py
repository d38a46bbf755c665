"""How one test split differs from all that is trained on."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeVar, cast

import numpy as np

from alchemy_core.check.audits.description import reading_warnings
from alchemy_core.check.audits.equivalence import equivalents
from alchemy_core.check.audits.profiles import Profile, Tested, Trained
from alchemy_core.check.audits.replay.baseline import replay_baseline
from alchemy_core.check.audits.results import SCENARIOS, Audit, Description, Shift, Tgc, UnseenFunctions, UnseenStep
from alchemy_core.evaluate import TagValue, sorted_values
from alchemy_core.files import MOST_VALUES
from alchemy_core.spec import chain_label
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.wording import listing, plural

UNKNOWN = "unknown"

T = TypeVar("T")


class Audited(NamedTuple):
    """A test's audit, and the problems behind its `records_in_traces`."""

    audit: Audit
    in_traces: Hashes
    """As `whole_keys` gives them."""


def compare(train: Trained, test: Tested, description: Description) -> Audited:
    problems, records = test.problems.totals()
    is_in_traces = find(train.remainders.sorted(), problems)[1]
    are_known = all(side.has_rules or side.tasks for side in (train, test))
    has_rules = train.has_rules and test.has_rules
    scenario_records = _scenario_records(train, test)
    audit = Audit(
        records=description["records"],
        repeats=description["repeats"],
        method="sampled" if any(reader.is_sample for reader in (test.reader, *train.readers)) else "exact",
        scenario="+".join(name for name in SCENARIOS if scenario_records[name]) or UNKNOWN,
        scenario_records=dict(+scenario_records),
        train_chains=len(train.chains.keys()) or None,
        elements=len(test.elements.sorted()) or None,
        shared_prompts=int(_are_in(train.prompts, test.prompts).sum()),
        records_in_traces=int(records[is_in_traces].sum()) if are_known else None,
        unseen_tokens=sorted(test.tokens - train.tokens),
        unseen_tags=_unseen_tags(train, test),
        **(_shift(train, test) if has_rules else _unknown(Shift)),
        tgc=_tgc(train, test) if has_rules else _unknown(Tgc),
        replay=replay_baseline(train, test),
        shortcut=None,
        guessing=description["guessing"],
        undetermined=description["undetermined"],
        warnings=[],
    )
    audit["warnings"] = [*description["warnings"], *_warnings(audit, train, test)]
    return Audited(audit, problems[is_in_traces])


def _unseen_tags(train: Trained, test: Tested) -> dict[str, list[TagValue]]:
    """Of the tags that both sides have, and that have few enough values to be kept."""
    shared = [
        name for name, values in test.tags.items() if 0 < len(train.tags.get(name, ())) <= MOST_VALUES >= len(values)
    ]
    return {name: sorted_values(unseen) for name in shared if (unseen := test.tags[name] - train.tags[name])}


def _unknown(figures: type[T]) -> T:
    return cast(T, dict.fromkeys(figures.__annotations__))


def _shift(train: Trained, test: Tested) -> Shift:
    as_input = _are_in(train.elements, test.elements)
    in_trace = _are_in(train.shown, test.elements)
    unseen_steps = sorted(test.chains.steps - train.chains.steps)
    unseen_values = {name: values - train.arguments[name] for name, values in test.arguments.items()}
    return Shift(
        chains=_chain_scenarios(train, test),
        all_chains_compared=train.chains.lists_all and test.chains.lists_all,
        shared_elements=int(as_input.sum()),
        elements_only_in_traces=int((in_trace & ~as_input).sum()),
        unseen_atoms=sorted(test.atoms - train.atoms),
        unseen_lengths=sorted(test.lengths - train.lengths),
        unseen_depths=sorted(test.chains.depths - train.chains.depths),
        unseen_at_step=[UnseenStep(step=step, transformation=name) for step, name in unseen_steps],
        unseen_arguments={name: sorted(values, key=_as_numbers) for name, values in unseen_values.items() if values},
        unseen_definitions={name: _unseen(train.functions[name], keys) for name, keys in test.functions.items()},
        equivalent_chains=equivalents(train, test),
    )


def _tgc(train: Trained, test: Tested) -> Tgc:
    return Tgc(
        atoms_unseen_at_position=len(test.placed_atoms - train.placed_atoms),
        unseen_transformations=len(test.chains.names - train.chains.names),
        unseen_chains=int((~find(train.chains.keys(), test.chains.keys())[1]).sum()),
    )


def _are_in(known: KeySet, asked: KeySet) -> Mask:
    return find(known.sorted(), asked.sorted())[1]


def _unseen(known: KeySet, asked: KeySet) -> UnseenFunctions:
    is_known = _are_in(known, asked)
    return UnseenFunctions(functions=len(is_known), unseen=int((~is_known).sum()))


def _as_numbers(word: str) -> tuple[int, str]:
    """Puts 9 before 10."""
    return len(word), word


def _if_unseen(names: Collection[str], trained: set[str]) -> str:
    """The scenario of an unseen chain with these transformations."""
    if not trained:
        return UNKNOWN
    return "CMP" if trained.issuperset(names) else "OOD" if trained.isdisjoint(names) else "POOD"


def _scenario_records(train: Trained, test: Tested) -> Counter[str]:
    records = Counter({UNKNOWN: test.reader.left_out})
    trained_chains = train.chains.keys()
    trained_names = train.chains.names
    for names, tally in test.chains_by_names.items():
        keys, counts = tally.totals()
        is_seen = find(trained_chains, keys)[1]
        records["ID"] += int(counts[is_seen].sum())
        records[_if_unseen(names, {*trained_names, *map("[{}]".format, train.tasks)})] += int(counts[~is_seen].sum())
    for name, count in test.tasks.items():
        records["ID" if name in train.tasks else "OOD" if train.tasks or train.has_rules else UNKNOWN] += count
    return records


def _chain_scenarios(train: Trained, test: Tested) -> dict[str, str]:
    listed = sorted(test.chains.listed(), key=lambda listed: listed.chain)
    trained_names = train.chains.names
    is_seen = find(train.chains.keys(), np.array([listed.key for listed in listed], np.uint64))[1]
    return {
        chain_label(entry.chain): "ID" if seen else _if_unseen(entry.chain, trained_names)
        for entry, seen in zip(listed, is_seen.tolist(), strict=True)
    }


def _warnings(audit: Audit, train: Trained, test: Tested) -> Iterator[str]:
    for reader in train.readers:
        yield from reading_warnings(reader, "training")
    if audit["shared_prompts"]:
        yield f"training has {audit['shared_prompts']:,} of its {plural(len(test.prompts.sorted()), 'prompt')}"
    if shown := audit["records_in_traces"]:
        yield f"training's traces show and solve the problems of {shown:,} of its {plural(test.reader.read, 'record')}"
    if audit["chains"] is None:
        for side, profile in (("test", test), ("training", train)):
            if not (profile.has_rules or profile.tasks):
                unmeasured = "chains, elements and the replay baseline are not measured"
                yield f"no {side} record follows known rules, so {unmeasured}"
                break
        return
    if audit["shared_elements"] and audit["elements"]:
        yield f"training has {audit['shared_elements']:,} of its {plural(audit['elements'], 'element')} as inputs"
    trained = _meanings(train)
    tested = _meanings(test)
    for name in sorted({name for name, _ in tested - trained} & train.chains.names):
        yield f"{name} is defined differently in training, which the scenario does not show"
    for found in audit["equivalent_chains"] or ():
        chain = _short(found["chain"])
        caveat = " (on a sample of elements)" if found["method"] == "sampled" else ""
        if found["equals"] and audit["chains"][found["chain"]] != "ID":
            equals = listing(map(_short, found["equals"]), 3)
            yield f"{chain} gives the same answers as the training chain {equals}{caveat}"
        if found["identity"]:
            yield f"{chain} is the identity: its answer is its input{caveat}"


def _short(label: str) -> str:
    return label if len(label) <= 100 else f"{label[:100]}..."


def _meanings(profile: Profile) -> set[tuple[str, str]]:
    names = profile.chains.names
    transformations = [codec.rules.transformations for codec in profile.chains.by_codec]
    return {(name, str(calls)) for defined in transformations for name, calls in defined.items() if name in names}
