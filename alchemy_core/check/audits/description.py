"""What can be said of one split alone: what a guesser scores, and how often its prompts settle no answer."""

import numpy as np

from alchemy_core.check.audits.messages import description_warnings
from alchemy_core.check.audits.profiles import TestedProfile
from alchemy_core.check.audits.results import Description, Guessing
from alchemy_core.records import find_undetermined
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes

_UNDETERMINED_SAMPLE = 10_000


def describe(test: TestedProfile) -> Description:
    """The figures of a split that need no training to compare it with."""
    description = Description(
        records=test.reader.size,
        repeats=test.reader.read - len(test.prompts.sorted()),
        method="sampled" if test.reader.is_sample else "exact",
        guessing=_guessing(test),
        undetermined=_undetermined_share(test),
        warnings=[],
    )
    description["warnings"].extend(description_warnings(description, test))
    return description


def _guessing(test: TestedProfile) -> Guessing:
    known_records = test.chain_records + test.tasks.total()
    if not known_records:
        return Guessing(commonest_answer=None, commonest_share=None, copy_share=None)

    answer, count = _commonest_answer(test)
    copy_share = test.copies / known_records if test.chain_records else None
    return Guessing(commonest_answer=answer, commonest_share=count / known_records, copy_share=copy_share)


def _commonest_answer(test: TestedProfile) -> tuple[str, int]:
    """The commonest answer of the chains or of the tasks, and its count."""
    keys, counts = test.chain_answers.totals()
    chain_count = int(counts.max(initial=0))
    for answer, count in test.task_answers.most_common(1):
        if count > chain_count:
            return answer, count
    return _first_answer_among(test, keys[counts == chain_count]), chain_count


def _first_answer_among(test: TestedProfile, keys: Hashes) -> str:
    """Read the test again, up to the first answer with one of these hashes. A common one is soon met."""
    for group in test.reader.groups():
        atoms = group.codec.engine.atoms
        answers = group.trace.answer
        places = np.flatnonzero(np.isin(atoms.keys(answers), keys))
        if len(places):
            return " ".join(atoms.words(answers[places[0]]))
    raise AssertionError("each pass of a reader gives the same records")


def _undetermined_share(test: TestedProfile) -> float | None:
    """The share of a sample of records whose examples leave the answer open.

    It is None without examples, and for files, whose undetermined records are left out.
    """
    definitions = [definition for codec in test.chains.by_codec for definition in codec.rules.definitions.values()]
    if test.reader.is_of_files or not any(definition.examples for definition in definitions):
        return None

    seen = 0
    tried = 0
    found = 0
    for group in test.reader.groups():
        numbers = seen + np.arange(len(group.trace))
        seen += len(numbers)
        draws = keyed.hashed(keyed.key("undetermined"), numbers) % np.uint64(test.chain_records)
        places = np.flatnonzero(draws < _UNDETERMINED_SAMPLE)
        if len(places):
            tried += len(places)
            found += int(find_undetermined(group.codec.engine, group.trace.problems.pick(places)).sum())
    return found / tried
