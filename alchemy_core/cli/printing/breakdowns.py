"""Printing accuracy by chain, length, tag and depth."""

import math
from collections.abc import Mapping

from alchemy_core.cli.printing.exact_match import exact_match_cells, exact_match_headings
from alchemy_core.cli.terminal import MOST_ROWS, interval, say, table, tell
from alchemy_core.evaluate import TAGS, Horizon, Results, Scores, describe_horizon
from alchemy_core.utils.wording import listing, percent

_MOST_DEPTHS = 32


def print_breakdowns(results: Results) -> None:
    _print_groups("chain", results["by_chain"], results)
    if results["by_depth"] and not results["by_chain"]:
        say("\nThere are too many different chains for results by chain.")
    _print_groups("length", results["by_length"], results)
    for name, groups in results["by_tag"].items():
        heading = f"{name} (parameter)" if name in TAGS else name
        if horizon := results["horizon_by_tag"].get(name):
            _print_horizon(heading, groups, horizon, results)
        else:
            _print_groups(heading, groups, results)
    horizon = results["horizon"]
    if horizon and not _depth_repeats_a_tag(results):
        _print_horizon("depth", results["by_depth"], horizon, results)
        tell(f"Error rate per step: {describe_horizon(horizon).step_error}")


def _print_groups(heading: str, groups: Mapping[str, Scores], results: Results) -> None:
    """A table of the worst groups."""
    are_tiny = len(groups) > MOST_ROWS and 4 * len(groups) > results["num_samples"]
    if len(groups) < 2 or are_tiny:
        return

    def accuracies(name: str) -> tuple[float, float]:
        return groups[name]["accuracy"], groups[name]["full"]["exact_match_accuracy"]

    worst = sorted(groups, key=accuracies)[:MOST_ROWS]
    header = [heading, "outputs", "accuracy", *results["baselines"], *exact_match_headings(results)]
    if results["by_length"]:  # only chains have a length, and are searched
        header.append("computed instead")
    rows = [_group_row(name, group, results) for name, group in groups.items() if name in worst]
    say()
    table(header, rows)
    if len(groups) > len(rows):
        say(f"These are the worst {len(rows)} of {len(groups):,}; --json has all.")


def _group_row(name: str, group: Scores, results: Results) -> list[str]:
    row = [
        name if len(name) <= 24 else f"{name[:24]}...",
        f"{group['num_samples']:,}",
        percent(group["accuracy"]),
        *map(percent, group["baselines"].values()),
        *exact_match_cells(group, results),
    ]
    if results["by_length"]:
        row.append(_computed_instead(group))
    return row


def _computed_instead(group: Scores) -> str:
    """The chains that explain most of a group's wrong answers."""
    for found in group["diagnosis"]["computed_instead"]:
        if found["share"] >= 0.05:
            return f"{listing(found['chains'], 2)} ({percent(found['share'])})"
    return "-"


def _depth_repeats_a_tag(results: Results) -> bool:
    """Whether a table by depth would say nothing new. A task's depth is often one of its parameters."""

    def figures(groups: Mapping[str, Scores]) -> list[tuple[int, float]]:
        return [(scores["num_samples"], scores["accuracy"]) for scores in groups.values()]

    by_depth = figures(results["by_depth"])
    return any(figures(results["by_tag"][name]) == by_depth for name in results["horizon_by_tag"])


def _print_horizon(name: str, by_value: Mapping[str, Scores], horizon: Horizon, results: Results) -> None:
    """Accuracy by depth or by a numeric tag, and where it falls."""
    groups = list(by_value.items())
    stride = math.ceil(len(groups) / _MOST_DEPTHS)
    rows = [
        (
            depth,
            f"{scores['num_samples']:,}",
            percent(scores["accuracy"]),
            interval(scores["accuracy_interval"]),
            percent(scores["guessing"]),
            *map(percent, scores["baselines"].values()),
            f"{scores['answers']['unreadable']:,}",
            f"{scores['answers']['cut_off']:,}",
            exact_match_cells(scores, results)[0],
        )
        for depth, scores in groups[::stride]
    ]
    say()
    baselines = ("guessing", *results["baselines"])
    table((name, "outputs", "accuracy", "95% interval", *baselines, "unreadable", "cut off", "exact match"), rows)
    if stride > 1:
        noun = "depths" if name == "depth" else "values"
        say(f"These are {len(rows)} of {len(groups)} {noun}; --json has all.")
    words = describe_horizon(horizon, name)
    tell(f"Accuracy falls below 80%: {words.below_80}", bold=True)
    tell(f"Accuracy falls below 50%: {words.below_50}", bold=True)
