"""What the commands print: the result first, within the terminal, and each warning once."""

import pytest

from alchemy_core import load
from alchemy_core.utils.tables import Table
from helpers import write_rows

HEADER = ["Model", "Split", "Accuracy", "Follows the intervention", "B - A"]
ROWS = [["a rather long name", "near", "50.0%", "1%", "0"], ["a rather long name", "far", "5.0%", "2%", "0"]]


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        (
            68,
            [
                "Model               Split  Accuracy  Follows the intervention  B - A",
                "a rather long name  near      50.0%                        1%      0",
                "a rather long name  far        5.0%                        2%      0",
            ],
        ),
        (
            67,
            [
                "                                      Follows the",
                "Model               Split  Accuracy  intervention  B - A",
                "a rather long name  near      50.0%            1%      0",
                "a rather long name  far        5.0%            2%      0",
            ],
        ),
        (
            55,
            [
                "  Split  Accuracy  Follows the intervention  B - A",
                "Model: a rather long name",
                "  near      50.0%                        1%      0",
                "  far        5.0%                        2%      0",
            ],
        ),
    ],
)
def test_a_table_gives_way_to_a_narrow_terminal(monkeypatch, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    assert "\n".join(Table(HEADER, ROWS, 2).lines()).splitlines() == lines


def test_no_cell_is_cut_however_narrow_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "5")
    words = " ".join(Table(HEADER, ROWS, 2).lines()).split()
    assert set(" ".join([*HEADER[1:], *ROWS[0], *ROWS[1]]).split()) <= set(words)


@pytest.mark.parametrize(
    "line",
    [
        "preview tasks/addition",
        "audit shifts/transformations --set size=50 --set splits.train.size=200",
        "audit tasks/addition --set size=50 --set splits.train.size=200",
        "plugins list",
    ],
)
def test_output_fits_100_columns(alchemy, line):
    assert max(map(len, alchemy(line).out.splitlines())) <= 100


def test_scores_of_long_traces_fit_and_keep_the_first_difference_in_view(alchemy):
    records = load({"chain": "F1 F2 F1 F2 F1 F2", "elements": {"length": 12}, "size": 20})
    rows = [{"prompt": row["input"], "label": row["output"], "predict": row["output"][:-1] + "?"} for row in records]
    printed = alchemy(["score", str(write_rows("p.jsonl", rows))]).out
    assert printed.startswith("Accuracy 0%") and max(map(len, printed.splitlines())) <= 100
    assert "corpus BLEU" in printed
    shown = [line for line in printed.splitlines() if line.startswith("  predict")]
    assert shown and all(line.endswith("?") for line in shown)


def test_an_audit_explains_the_scenarios_that_it_shows(alchemy, write):
    write("s.yaml", "size: 20\nsplits: {train: {chain: F1 F2}, test: {chain: F2 F1}}")
    printed = alchemy("audit s.yaml").unwrapped
    assert "CMP: composition" in printed and "unseen chains" in printed
    assert "OOD" not in printed and "TGC" not in printed


def test_a_remark_that_every_variant_gives_is_printed_once(alchemy, write):
    write("s.yaml", "chain: F1 F2\nsize: 80\nelements: {length: 1, source: distinct}\nsweep: {template: [cot, no_cot]}")
    assert alchemy("run s.yaml").err.count("repeat a problem") == 1


def test_an_experiment_warns_once_for_all_seeds_and_variants(alchemy, spec):
    pytest.importorskip("torch")
    result = alchemy(f"experiment {spec} --workers 1 --set seeds=[0,1] --set 'sweep={{template: [cot, no_cot]}}'")
    assert result.out.count("warning:") == 1
    assert "This holds for seeds 0, 1 of every variant" in result.unwrapped
    wrapped = [line for line in result.out.splitlines() if not line.startswith("  alchemy ")]  # a command stays whole
    assert max(map(len, wrapped)) <= 100
