"""The figures in the README and in the table of docs/results.md are those of the CSV files."""

import csv
import re
from statistics import mean

import pytest

from alchemy_core.evaluate.comparisons.intervals import seed_margin
from helpers import ROOT

FIGURE = r"\d+%(?: ± \d+)?"
# For each study, the figures of its row in order: a column, of the CSV file or a second one, and which rows to take.
CLAIMS = {
    "task": ["exact_match chains=[F1 F1]; split=F1F1", "exact_match chains=[F2 F2, F1 F2, F2 F1]; split=F1F1"],
    "fourth_chain": [f"reasoning_exact_match chains={chain}; training=long" for chain in ("F1F1", "F2F2")],
    "dropout": [f"reasoning_exact_match dropout={share}" for share in (0.1, 0)],
    "finetuning": [f"exact_match size={size}; selected=True; split=test_tuned" for size in (16, 69)],
    "elements": [f"exact_match split={split}" for split in ("test_id", "test_cmp")],
    "length": [f"exact_match training={{padding: none, steps: 600}}; split=length_{length}" for length in (4, 5)],
    "depth": [f"exact_match weight={weight}; chain=F2 F2 F2; split=depth_3" for weight in (0, 0.1)],
    "format": ["exact_match p=0.1; split=hybrid"],
    "size": ["exact_match width=128; split=test_cmp"],
    "temperature": [f"exact_match temperature={value}; split=test_id" for value in (1, 5)],
    "pretrained": [f"exact_match split={split}" for split in ("seen", "new_chain")],
    "composition": [f"accuracy count=32; recipe={recipe}" for recipe in ("steps", "direct")],
    "variety": [f"accuracy count=25; template={template}" for template in ("cot", "no_cot")],
    "state": [f"accuracy chains=12; recipe={recipe}" for recipe in ("steps", "direct")],
    "expressions": [f"accuracy recipe={recipe}; split=test" for recipe in ("steps", "direct")],
    "lookahead": [f"accuracy recipe={recipe}" for recipe in ("forward", "backward", "tuned")],
    "planning": [f"accuracy recipe={recipe}; stage=2; split=deeper" for recipe in ("retries", "plain")],
    "errors": [
        *(f"accuracy recipe={recipe}; temperature=1" for recipe in ("local", "carried", "retries")),
        "accuracy recipe=swapped; temperature=0",
    ],
    "dependence": [
        f"interventions:follows_edit chain={chain}; edits=right; intervention=slip; step=all"
        for chain in ("F1 F1", "F1 F2")
    ],
    "removal": ["accuracy recipe=staged; stage=8", "accuracy recipe=direct", "accuracy recipe=tuned"],
    "hiding": [
        "steps_found recipe=search; stage=2",
        "accuracy recipe=search; stage=2",
        "interventions:changes_answer recipe=search; stage=2; step=all",
    ],
    "reinforcement": [f"accuracy recipe={recipe}; stage=2" for recipe in ("two", "one", "longer")],
    "amplify": [f"accuracy weight=10; recipe={recipe}; stage=2" for recipe in ("grpo", "longer")],
    "positions": [f"accuracy recipe={recipe}; split=longer" for recipe in ("none", "learned", "rotary")],
    "abacus": [
        f"by_length:accuracy recipe=several; positions={positions}; conv=0; length=10"
        for positions in ("abacus", "learned")
    ],
    "loops": [f"by_depth:accuracy recipe={recipe}; depth=12" for recipe in ("looped_16", "deep", "steps")],
    "growth": [
        "by_length:accuracy recipe=own; stage=7; split=test; length=20",
        "by_length:accuracy recipe=longer; stage=2; split=test; length=20",
    ],
    "tables": [f"accuracy count={count}" for count in (4, 16, 64)],
}


def by_seed(study, claim):
    source, conditions = claim.split(" ", 1)
    *table, column = source.split(":")
    wanted = dict(condition.split("=") for condition in conditions.split("; "))
    with (ROOT / "docs" / "results" / f"{'-'.join([study, *table])}.csv").open(encoding="utf-8") as file:
        rows = [{name.rpartition(".")[2]: cell for name, cell in row.items()} for row in csv.DictReader(file)]
    rows = [row for row in rows if wanted.items() <= row.items()]
    assert len({row["seed"] for row in rows}) == len(rows) > 1, claim
    return [100 * float(row[column]) for row in rows]


def figure(study, claim):
    values = by_seed(study, claim)
    margin = round(seed_margin(values))
    return f"{mean(values):.0f}%" + (f" ± {margin}" if margin else "")


def table_rows():
    lines = (ROOT / "docs" / "results.md").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line.startswith("| [`")]
    return {cells[0].split("`")[1]: cells[2] for cells in rows}


def test_every_row_of_the_table_is_checked():
    assert list(table_rows()) == list(CLAIMS)


@pytest.mark.parametrize("study", CLAIMS)
def test_a_study_shows_its_plot(study):
    assert f"](results/{study}.png)" in (ROOT / "docs" / "results.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("study", CLAIMS)
def test_the_table_has_the_measured_figures(study):
    assert re.findall(FIGURE, table_rows()[study]) == [figure(study, claim) for claim in CLAIMS[study]]


def test_the_readme_has_the_measured_figures():
    shown = re.findall(FIGURE, (ROOT / "README.md").read_text(encoding="utf-8"))
    assert shown == [f"{mean(by_seed('composition', claim)):.0f}%" for claim in CLAIMS["composition"]]
