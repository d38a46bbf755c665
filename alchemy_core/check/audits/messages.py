"""The warnings of an audit: a sentence for each figure that should worry its reader."""

from collections.abc import Iterator

from alchemy_core.check.audits.excerpts import ExcerptReader
from alchemy_core.check.audits.profiles import Profile, TestedProfile, TrainedProfile
from alchemy_core.check.audits.results import Audit, Description, Equivalence, Scenario
from alchemy_core.utils.wording import figure, listing, percent, plural

_MAX_LABEL_LENGTH = 100


def description_warnings(description: Description, test: TestedProfile) -> Iterator[str]:
    """The warnings on one split alone."""
    yield from _reader_warnings(test.reader, "test")
    if share := description["undetermined"]:
        yield f"in {percent(share)} of its records, the examples leave the answer undetermined"

    repeats = description["repeats"]
    if test.tasks and repeats > test.reader.read / 10:
        yield f"{repeats:,} of its records repeat an earlier prompt; make the problems larger"


def comparison_warnings(audit: Audit, train: TrainedProfile, test: TestedProfile) -> Iterator[str]:
    """The warnings on a test against training."""
    for reader in train.readers:
        yield from _reader_warnings(reader, "training")
    yield from _leak_warnings(audit, test)

    if not (test.has_known_rules and train.has_known_rules):
        side = "training" if test.has_known_rules else "test"
        yield f"no {side} record follows known rules, so chains, elements and the replay baseline are not measured"

    scenarios = audit["chains"]
    if scenarios is None:
        return
    for name in _redefined_transformations(train, test):
        yield f"{name} is defined differently in training, which the scenario does not show"
    for equivalence in audit["equivalent_chains"] or ():
        is_trained = scenarios[equivalence["chain"]] == Scenario.ID
        yield from _equivalence_warnings(equivalence, is_trained)


def _reader_warnings(reader: ExcerptReader, side: str) -> Iterator[str]:
    if reader.is_sample:
        yield f"only {reader.read:,} of the {figure(reader.size)} {side} records were read, and the counts are of those"
    if reader.left_out:
        yield (
            f"left out {plural(reader.left_out, side + ' record')} that are noisy, wrong, under other rules or not "
            "settled by their examples: only their prompts and tokens are compared. Audit their spec, or give it with "
            "--spec"
        )


def _leak_warnings(audit: Audit, test: TestedProfile) -> Iterator[str]:
    if audit["shared_prompts"]:
        prompts = plural(len(test.prompts.sorted()), "prompt")
        yield f"training has {audit['shared_prompts']:,} of its {prompts}"
    if audit["records_in_traces"]:
        records = plural(test.reader.read, "record")
        yield f"training's traces show and solve the problems of {audit['records_in_traces']:,} of its {records}"
    if audit["shared_elements"] and audit["elements"]:
        elements = plural(audit["elements"], "element")
        yield f"training has {audit['shared_elements']:,} of its {elements} as inputs"


def _redefined_transformations(train: Profile, test: Profile) -> list[str]:
    """The names that both sides use, and to which the test gives a meaning that training does not."""
    new_meanings = _meanings(test) - _meanings(train)
    return sorted({name for name, _ in new_meanings} & train.chains.names)


def _meanings(profile: Profile) -> set[tuple[str, str]]:
    """Each transformation in use, with the primitives and parameters that it stands for."""
    used = profile.chains.names
    meanings = set()
    for codec in profile.chains.by_codec:
        for name, calls in codec.rules.transformations.items():
            if name in used:
                meanings.add((name, str(calls)))
    return meanings


def _equivalence_warnings(equivalence: Equivalence, is_trained: bool) -> Iterator[str]:
    chain = _shortened(equivalence["chain"])
    caveat = " (on a sample of elements)" if equivalence["method"] == "sampled" else ""
    if equivalence["equals"] and not is_trained:
        equals = listing(map(_shortened, equivalence["equals"]), 3)
        yield f"{chain} gives the same answers as the training chain {equals}{caveat}"
    if equivalence["identity"]:
        yield f"{chain} is the identity: its answer is its input{caveat}"


def _shortened(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"{label[:_MAX_LABEL_LENGTH]}..."
