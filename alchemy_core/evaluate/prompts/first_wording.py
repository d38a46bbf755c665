"""The explanations of a run that goes on from a journal of version 1, whose requests were worded like this."""

import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.solver import solve
from alchemy_core.records import Codec, Rulebook, reply_form, rules_in_prompts, rules_text
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import quote


def explain_as_first_worded(rulebook: Rulebook, records: pa.Table) -> list[str]:
    solved = solve(rulebook, columns.whole(records["input"]), columns.whole(records["output"]))
    found = [solution for solution in solved.solutions if isinstance(solution, ChainSolution)]
    if not found and len(rulebook.codecs) > 1:
        raise DataError(f"cannot explain {quote(records['input'][0].as_py())}; give the records' --spec")
    # A noisy prompt fits no rules, and is told of those that its neighbours follow.
    usual = found[0].codec if found else rulebook.codecs[0]
    texts = [_explained(usual, rules_text(usual.speller, usual.rules.transformations, None))] * len(records)
    for group in found:
        piece = rules_in_prompts(group.codec.speller, group.trace.problems)
        explained = [_explained(group.codec, text) for text in piece.vocabulary.tokens]
        for place, number in zip(group.places.tolist(), piece.rows[:, 0].tolist(), strict=True):
            texts[place] = explained[number]
    return texts


def _explained(codec: Codec, rules: str) -> str:
    return "" if "{rules}" in codec.spelling.input else f"{rules}\n{reply_form(codec.speller, codec.layout(3))}"
