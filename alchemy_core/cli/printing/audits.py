"""Printing the results of `alchemy audit`."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeAlias, cast

from alchemy_core.check import Audit, Audits, Description, describe_place, scenario_legend
from alchemy_core.cli.terminal import print_warnings, say, table, tell
from alchemy_core.utils.wording import figure, listing, percent

_Cells: TypeAlias = dict[str, str | None]
"""One row of a table, by heading. None marks a column that does not apply."""


def print_audit(audits: Audits) -> None:
    tests = {name: cast(Audit, split) for name, split in audits["splits"].items() if "scenario" in split}
    if tests:
        tell(f"Compared with {listing(audits['trained'])}:")
        _print_by_split({name: _overlap_cells(test) for name, test in tests.items()})
        for line in scenario_legend(test["scenario"] for test in tests.values()):
            tell(line)
        say()

    _print_baselines(audits["splits"], tests)

    for name, split in audits["splits"].items():
        lines = list(_what_is_unseen(tests[name])) if name in tests else []
        if lines or split["warnings"]:
            say(f"\n{name}", bold=True)
        for line in lines:
            tell(f"  {line}")
        print_warnings(split["warnings"], "  ")


def _overlap_cells(test: Audit) -> _Cells:
    counts = {
        "records": test["records"],
        "unseen chains": test["tgc"]["unseen_chains"],
        "unseen transformations": test["tgc"]["unseen_transformations"],
        "shared prompts": test["shared_prompts"],
        "records in traces": test["records_in_traces"] or None,
        "shared elements": test["shared_elements"],
        "repeated prompts": test["repeats"] if test["chains"] is None else None,
    }
    cells: _Cells = {"scenario": test["scenario"]}
    for heading, count in counts.items():
        cells[heading] = None if count is None else figure(count)
    return cells


def _print_baselines(splits: Mapping[str, Description], tests: Mapping[str, Audit]) -> None:
    places = {describe_place(test["shortcut"]) for test in tests.values() if test["shortcut"]}
    rows = {name: _guessing_cells(split, with_records=name not in tests) for name, split in splits.items()}
    for name, test in tests.items():
        rows[name] |= _replay_cells(test)
        if test["shortcut"]:
            rows[name]["shortcut"] = percent(test["shortcut"]["accuracy"])
            rows[name]["its place"] = describe_place(test["shortcut"]) if len(places) > 1 else None

    say("Baselines, which need no model:")
    _print_by_split(rows)
    _explain_baselines(tests.values(), places)


def _explain_baselines(tests: Collection[Audit], places: set[str]) -> None:
    if places:
        place = min(places) if len(places) == 1 else "the token at one place"
        say(f"Shortcut: looking the answer up in training by {place} of the prompt.")
    if any(test["replay"]["answer"] is not None for test in tests):
        say("Replay: how often the best-fitting training chain gives the right answer, reasoning or both.")
        say("A model that has only memorised the training chains can score this much.")
        if any(map(_replay_mark, tests)):
            say("~ marks an estimate from a sample, and >= a lower bound.")


def _guessing_cells(split: Description, *, with_records: bool) -> _Cells:
    guessing = split["guessing"]
    answer = guessing["commonest_answer"]
    if answer and len(answer) > 24:
        answer = f"{answer[:21]}..."
    return {
        "commonest answer": answer,
        "records": figure(split["records"]) if with_records else None,
        "always that answer": _share(guessing["commonest_share"]),
        "copy the input": _share(guessing["copy_share"]),
    }


def _replay_cells(test: Audit) -> _Cells:
    replay = test["replay"]
    mark = _replay_mark(test)
    return {
        "replay: answer": _share(replay["answer"], mark),
        "replay: reasoning": _share(replay["reasoning"], mark),
        "replay: both": _share(replay["full"], mark),
    }


def _replay_mark(test: Audit) -> str:
    """What stands before a figure that is not exact."""
    if test["replay"]["lower_bound"]:
        return ">="
    if test["replay"]["method"] == "sampled":
        return "~"
    return ""


def _share(share: float | None, mark: str = "") -> str | None:
    if share is None:
        return None
    if share == 1 and mark == ">=":
        return percent(share)
    return mark + percent(share)


def _print_by_split(rows: Mapping[str, _Cells]) -> None:
    """A table with a row for each split. A column that applies to no split is left out."""
    is_filled: dict[str, bool] = {}
    for row in rows.values():
        for heading, cell in row.items():
            is_filled[heading] = is_filled.get(heading, False) or bool(cell)
    headings = [heading for heading in is_filled if is_filled[heading]]

    lines = []
    for name, row in rows.items():
        cells = [row.get(heading) or "-" for heading in headings]
        lines.append([name, *cells])
    table(["split", *headings], lines, left=2)


def _what_is_unseen(test: Audit) -> Iterator[str]:
    """A line for each kind of thing that a test has and training lacks."""
    for kind, items in _unseen_by_kind(test).items():
        if items:
            yield f"unseen {kind}: {listing(items, 13)}"
    for name, counts in (test["unseen_definitions"] or {}).items():
        yield f"unseen definitions of {name}: {counts['unseen']:,} of {counts['functions']:,}"
    if count := test["tgc"]["atoms_unseen_at_position"]:
        yield f"unseen pairs of an atom and its position: {count:,}"
    if count := test["elements_only_in_traces"]:
        yield f"training shows {count:,} of its elements in traces or answers, but never as inputs"
    if test["all_chains_compared"] is False:
        yield "there are too many chains to compare all pairs, so equivalent ones were looked for in a sample"


def _unseen_by_kind(test: Audit) -> dict[str, Collection[object] | None]:
    atoms = test["unseen_atoms"] or []
    steps = test["unseen_at_step"] or []
    unseen: dict[str, Collection[object] | None] = {
        "atoms": atoms,
        "lengths": test["unseen_lengths"],
        "depths": test["unseen_depths"],
        "tokens": [token for token in test["unseen_tokens"] if token not in atoms],
        "steps": [f"{step['transformation']} at step {step['step']}" for step in steps],
    }
    for name, arguments in (test["unseen_arguments"] or {}).items():
        unseen[f"values of {name}"] = arguments
    for name, values in test["unseen_tags"].items():
        unseen[f"values of {name}"] = values
    return unseen
