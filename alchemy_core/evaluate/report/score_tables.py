"""The tables of `score --report`. Each has a column for each model, and only the rows that say something."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from alchemy_core.evaluate.scores.baselines import best_guess
from alchemy_core.evaluate.scores.horizon import describe_horizon
from alchemy_core.evaluate.scores.interventions import APART, shares_of
from alchemy_core.evaluate.scores.results import Results, Scores
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import decimal, percent

_MOST_STEPS = 20


def summary(models: Mapping[str, Results]) -> Table:
    """The main figures."""
    return _side_by_side(models, _summary)


def interventions(models: Mapping[str, Results]) -> Table:
    """What became of the answers, and why some records are not counted."""
    return _side_by_side(models, _interventions)


def diagnosis(models: Mapping[str, Results]) -> Table:
    """The counts of the kinds of error, and of the first wrong steps."""
    table = _side_by_side(models, _diagnosis)
    return replace(table, rows=[row for row in table.rows if set(row[1:]) - {"0", "-"}])


def by_group(groups: Mapping[str, Mapping[str, Scores]], title: str) -> Table:
    """The accuracy at each value of a tag. `groups` go by model, and then by value."""
    rows = []
    for value in values_in(groups):
        cells = [_group_cell(of_model.get(value)) for of_model in groups.values()]
        rows.append((value, *cells))
    return Table((title, *groups), rows)


def values_in(groups: Mapping[str, Mapping[str, Scores]]) -> list[str]:
    """The values that any model has. Whole numbers are sorted."""
    values: dict[str, Scores] = {}
    for of_model in groups.values():
        values |= of_model
    return sorted(values, key=int) if all(map(str.isdecimal, values)) else list(values)


def _side_by_side(models: Mapping[str, Results], cells_of: Callable[[Results], dict[str, str]]) -> Table:
    columns = [cells_of(results) for results in models.values()]
    titles: dict[str, str] = {}
    for column in columns:
        titles |= column

    rows = []
    for title in titles:
        cells = [column.get(title, "-") for column in columns]
        rows.append((title, *cells))
    return Table(("", *models), rows)


def _summary(results: Results) -> dict[str, str]:
    cells = {"Outputs": f"{results['num_samples']:,}", "Accuracy (95% interval)": _accuracy(results)}
    if guess := best_guess(results):
        cells[f"Baseline: {guess.name}"] = percent(guess.share)
    for name, share in results["baselines"].items():
        cells[f"Baseline: {name}"] = percent(share)

    if "pass_at_k" in results:
        k, share = list(results["pass_at_k"].items())[-1]
        cells[f"pass@{k}"] = percent(share)
        cells["Majority vote"] = percent(results["majority_accuracy"])
    if results["horizon"]:
        horizon = describe_horizon(results["horizon"])
        cells["Below 80%"] = horizon.below_80
        cells["Below 50%"] = horizon.below_50
        cells["Error rate per step"] = horizon.step_error
    for name, mean in results["metrics"].items():
        cells[f"Metric: {name}"] = decimal(mean)
    return cells


def _interventions(results: Results) -> dict[str, str]:
    found = results["intervention"]
    if found is None:
        return {}

    cells = {"Intervention": found["kind"], "Records that count": f"{found['counted']:,}"}
    for name, share in shares_of(found).items():
        if share is not None:
            cells[_as_title(name)] = _with_interval(share, found["intervals"][name])
    for name, count in found.items():
        if name in APART and count:
            cells[f"Left out: {APART[name]}"] = f"{count:,}"
    return cells


def _diagnosis(results: Results) -> dict[str, str]:
    found = results["diagnosis"]
    counts = {
        "Unreadable": results["answers"]["unreadable"],
        "Cut off": results["answers"]["cut_off"],
        "Steps not in the template's form": found["not_in_form"],
        "Right answer after wrong reasoning": found["four_way"]["only_answer_right"],
        "Wrong answer after right reasoning": found["four_way"]["only_reasoning_right"],
    }
    if any(found["four_way"].values()):  # without reasoning, the only step is the answer
        counts["One step off"] = found["errors"]["one_step_off"]
        counts["Several steps off"] = found["errors"]["several_steps_off"]
        for step in found["steps"]:
            place = f"at step {step['step']}" if step["step"] <= _MOST_STEPS else f"after step {_MOST_STEPS}"
            counts[f"First wrong {place}"] = counts.get(f"First wrong {place}", 0) + step["first_wrong"]
    return {title: f"{count:,}" for title, count in counts.items()}


def _as_title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _group_cell(group: Scores | None) -> str:
    if group is None:
        return "-"
    cell = f"{_accuracy(group)} of {group['num_samples']:,}"
    if cut_off := group["answers"]["cut_off"]:
        cell += f", {cut_off:,} cut off"
    for name, share in group["baselines"].items():
        cell += f"; {name} {percent(share)}"
    return cell


def _accuracy(scores: Scores) -> str:
    return _with_interval(scores["accuracy"], scores["accuracy_interval"])


def _with_interval(share: float, interval: list[float]) -> str:
    low, high = interval
    return f"{percent(share)} ({percent(low)} to {percent(high)})"
