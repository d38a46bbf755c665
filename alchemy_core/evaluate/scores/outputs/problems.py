"""The problem of a prompt, without the instructions and examples that may stand before it."""

import numpy as np

from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.utils.arrays.rows import Numbers

_SHORT_PROMPT = 200
"""A prompt of one line with at most so many characters is shown as it is."""


def bare_problems(judgement: Judgement, places: Numbers) -> list[str]:
    """The problems at these places, as a baseline gets them. One whose rules are not known is empty."""
    by_place: dict[int, str] = {}
    for solution in judgement.key.solved.solutions:
        picked = np.flatnonzero(np.isin(solution.places, places))
        if len(picked):
            texts = solution.pick(picked).problem_texts()
            by_place.update(zip(solution.places[picked].tolist(), texts, strict=True))
    return [by_place.get(place, "") for place in places.tolist()]


def shown_problem(prompt: str, bare_problem: str) -> str:
    """What a reader is shown of a prompt."""
    prompt = prompt.strip()
    is_short = len(prompt) <= _SHORT_PROMPT and "\n" not in prompt
    return bare_problem if bare_problem and not is_short else prompt
