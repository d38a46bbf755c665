"""The lines of `errors.csv`: how many outputs of a test went wrong in which way."""

from collections.abc import Mapping
from typing import Any

from alchemy_core.lab.results.columns import Row

TOTAL = "total"
KIND = "kind"
FIRST_WRONG_STEP = "first_wrong_step"
COMPUTED_INSTEAD = "computed_instead"
"""These four are the values of the column `group`."""

_MISMATCHES = ("only_reasoning_right", "only_answer_right")


def error_rows(scores: Mapping[str, Any]) -> list[Row]:
    """A row for each count that is not 0. The scores may be those of any release."""
    diagnosis = scores["diagnosis"]
    counts = {
        TOTAL: {"outputs": scores["num_samples"], "diagnosed_wrong_answers": diagnosis["wrong_answers"]},
        KIND: _kinds(scores),
        FIRST_WRONG_STEP: {},
        COMPUTED_INSTEAD: {},
    }
    if scores.get("has_reasoning", True):
        counts[FIRST_WRONG_STEP] = {str(step["step"]): step["first_wrong"] for step in diagnosis["steps"]}
    for tie in diagnosis["computed_instead"]:
        counts[COMPUTED_INSTEAD] |= dict.fromkeys(tie["chains"], tie["records"])

    rows: list[Row] = []
    for group, by_name in counts.items():
        rows += [{"group": group, "name": name, "outputs": count} for name, count in by_name.items() if count]
    return rows


def _kinds(scores: Mapping[str, Any]) -> dict[str, int]:
    """The outputs with each kind of error. One output may have several."""
    diagnosis = scores["diagnosis"]
    kinds: dict[str, int] = {}
    if scores.get("has_reasoning", True):
        kinds |= diagnosis["errors"]
        kinds |= {name: diagnosis["four_way"][name] for name in _MISMATCHES}
        kinds["not_in_form"] = diagnosis.get("not_in_form", 0)
    kinds |= diagnosis["malformed"]
    kinds["cut_off"] = scores.get("answers", {}).get("cut_off", 0)
    kinds["not_diagnosed"] = diagnosis["left_out"]
    return kinds
