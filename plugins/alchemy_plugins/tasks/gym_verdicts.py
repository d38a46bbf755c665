"""Whether an answer to a problem of reasoning-gym is right, without running it.

Several of that package's scorers hand the answer to `eval`, or to SymPy's parser, which calls it. No answer reaches
those: a function here gives the verdict in their place. The other scorers of one release have been read, with all that
they call, and are used as they are. Read them again before changing `READ_RELEASE`.
"""

import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, TypeAlias

from alchemy_core import AlchemyError
from alchemy_plugins.tasks.formulas import Formula

READ_RELEASE = "0.1.25"

Entry: TypeAlias = Mapping[str, Any]
Verdict: TypeAlias = Callable[[str, Entry], bool]

_SPARE_CHARACTERS = 2000
"""An answer may be this much longer than four times the dataset's own. That bounds the work of a scorer."""
_POINTS = ("0.3719", "1.1347", "-0.7193")
"""Where a derivative is compared with the integrand."""
_TOLERANCE = 1e-60


def is_right(name: str, dataset: Any, entry: Entry, answer: str) -> bool:
    """The verdict on an answer to one entry of the dataset with this name."""
    truth = str(entry["answer"]).strip()
    if answer.strip() == truth:
        return True

    verdict = _verdict_for(name, dataset)
    if len(answer) > 4 * len(truth) + _SPARE_CHARACTERS:
        return False
    try:
        return bool(verdict(answer, entry))
    except Exception:  # several scorers raise on text that they cannot read
        return False


def _verdict_for(name: str, dataset: Any) -> Verdict:
    """The function that judges other answers than the dataset's own."""
    scorer = type(dataset).score_answer
    if scorer.__qualname__ == "ProceduralDataset.score_answer":
        return _nothing_else

    comes_with_gym = type(dataset).__module__.startswith("reasoning_gym.")
    if _release() != READ_RELEASE or not comes_with_gym:
        raise AlchemyError(
            f"the scorer of {name} may run a reply as code, so it is not called. Only those that come with "
            f"reasoning-gym {READ_RELEASE} are known, and {_release()} is installed. Install that release, or write "
            "a task of your own whose `accepts` calls the scorer"
        )
    if name in _IN_PLACE_OF_SCORER:
        return _IN_PLACE_OF_SCORER[name]

    def by_scorer(answer: str, entry: Entry) -> bool:
        if name in _KEPT_FROM_SCORER and _KEPT_FROM_SCORER[name].search(answer):
            return False
        return bool(dataset.score_answer(answer, entry) >= 1)

    return by_scorer


@cache
def _release() -> str:
    return version("reasoning-gym")


def _nothing_else(answer: str, entry: Entry) -> bool:
    """Only the dataset's own answer gets full marks."""
    return False


def _same_word(answer: str, entry: Entry) -> bool:
    return answer.strip().casefold() == str(entry["answer"]).casefold()


def _same_object(answer: str, entry: Entry) -> bool:
    given = json.loads(answer)
    return isinstance(given, dict) and given == json.loads(entry["answer"])


def _places_queens(answer: str, entry: Entry) -> bool:
    return answer in entry["metadata"]["valid_answers"]


def _makes_target(answer: str, entry: Entry) -> bool:
    """Whether it is arithmetic that uses each of the numbers once, and gives the target."""
    formula = Formula(answer)
    if not formula.is_arithmetic or sorted(formula.numbers) != sorted(entry["metadata"]["numbers"]):
        return False
    target = entry["metadata"].get("target", 24)
    return bool(abs(formula.value() - target) < _TOLERANCE)


def _is_antiderivative(answer: str, entry: Entry) -> bool:
    formula = Formula(answer)
    integrand = Formula(entry["metadata"]["integrand"])
    variable = entry["metadata"]["variable"]
    for point in _POINTS:
        wanted = integrand.value(**{variable: point})
        if abs(formula.slope(variable, point) - wanted) > _TOLERANCE * abs(wanted):
            return False
    return True


_IN_PLACE_OF_SCORER: dict[str, Verdict] = {
    # These call `eval`, though only to give part marks.
    "binary_matrix": _nothing_else,
    "n_queens": _places_queens,
    "spiral_matrix": _nothing_else,
    "string_insertion": _nothing_else,
    # These call SymPy's parser. That of puzzle24 also accepts any four numbers, such as 6*4*1*1.
    "countdown": _makes_target,
    "intermediate_integration": _is_antiderivative,
    "polynomial_multiplication": _nothing_else,
    "puzzle24": _makes_target,
    "simple_integration": _is_antiderivative,
    # For part marks it computes an edit distance between trees, which can take minutes.
    "codeio": _same_object,
    # It gives full marks to any text.
    "game_of_life_halting": _same_word,
}

_KEPT_FROM_SCORER = {
    # `Fraction` would write out all the digits of 1e999999999.
    "coin_flip": re.compile(r"e[-+,]*[\d_,]{4}", re.IGNORECASE),
    # These give full marks to NaN, which is no further than allowed from any number. The first drops spaces.
    "complex_arithmetic": re.compile(r"n *a *n", re.IGNORECASE),
    "number_sorting": re.compile(r"nan|\\", re.IGNORECASE),
}
