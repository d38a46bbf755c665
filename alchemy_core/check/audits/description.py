"""What can be said of one split alone: what a guesser scores, and how often its prompts settle no answer."""

from collections.abc import Iterator

import numpy as np

from alchemy_core.check.audits.excerpts import Reader
from alchemy_core.check.audits.profiles import Tested
from alchemy_core.check.audits.results import Description, Guessing
from alchemy_core.records import undetermined
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.wording import figure, percent, plural

_MOST_INFERRED = 10_000


def describe(test: Tested) -> Description:
    open_share = _undetermined_share(test)
    warnings = list(reading_warnings(test.reader, "test"))
    if open_share:
        warnings.append(f"in {percent(open_share)} of its records, the examples leave the answer undetermined")
    repeats = test.reader.read - len(test.prompts.sorted())
    if test.tasks and repeats > test.reader.read / 10:
        warnings.append(f"{repeats:,} of its records repeat an earlier prompt; make the problems larger")
    return Description(
        records=test.reader.size,
        repeats=repeats,
        method="sampled" if test.reader.is_sample else "exact",
        guessing=_guessing(test),
        undetermined=open_share,
        warnings=warnings,
    )


def reading_warnings(reader: Reader, side: str) -> Iterator[str]:
    if reader.is_sample:
        yield f"only {reader.read:,} of the {figure(reader.size)} {side} records were read, and the counts are of those"
    if reader.left_out:
        yield (
            f"left out {plural(reader.left_out, side + ' record')} that are noisy, wrong, under other rules or not "
            "settled by their examples: only their prompts and tokens are compared. Audit their spec, or give it with "
            "--spec"
        )


def _guessing(test: Tested) -> Guessing:
    known = test.records + test.tasks.total()
    (keys, counts) = test.answers.totals()
    copy_share = test.copies / known if test.records else None
    for answer, count in test.task_answers.most_common(1):
        if count > counts.max(initial=0):
            return Guessing(commonest_answer=answer, commonest_share=count / known, copy_share=copy_share)
    if not test.records:
        return Guessing(commonest_answer=None, commonest_share=None, copy_share=None)
    commonest = keys[counts == counts.max()]
    for _, codec, trace, _, _ in test.reader.groups():  # the first of them is soon met
        if len(places := np.flatnonzero(np.isin(codec.engine.atoms.keys(trace.answer), commonest))):
            answer = " ".join(codec.engine.atoms.words(trace.answer[places[0]]))
            break
    return Guessing(commonest_answer=answer, commonest_share=int(counts.max()) / known, copy_share=copy_share)


def _undetermined_share(test: Tested) -> float | None:
    """None without examples, and for files, whose undetermined records are left out."""
    definitions = [definition for codec in test.chains.by_codec for definition in codec.rules.definitions.values()]
    if test.reader.is_of_files or not any(definition.examples for definition in definitions):
        return None
    seen = tried = found = 0
    for _, codec, trace, _, _ in test.reader.groups():
        draws = keyed.hashed(keyed.key("undetermined"), seen + np.arange(len(trace))) % np.uint64(test.records)
        seen += len(trace)
        if len(places := np.flatnonzero(draws < _MOST_INFERRED)):
            tried += len(places)
            found += int(undetermined(codec.engine, trace.problems.pick(places)).sum())
    return found / tried
