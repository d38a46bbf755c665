import json

import helpers
import oracle
from helpers import make, write_rows

ROW = oracle.record("ABC", ["F1", "F2", "F3"])  # N O P [F2] [F3] <think> O P N [F3] <answer> N P O


def test_predictions_beside_gold(alchemy, monkeypatch):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 5000)
    gold = list(make("test", elements={"length": 2}, splits={"train": {"chain": "F1 F2"}, "test": {"chain": "F1 F1"}}))
    alchemy("run made.yaml --split test -o gold.parquet")
    rows = [{"text": oracle.record(row["element"].split(), ["F1", "F2"])["output"]} for row in gold]
    write_rows("p.jsonl", [*rows[:-1], {"text": None}])
    for source in ("gold.parquet", "made.yaml --split test"):
        out = alchemy(f"score p.jsonl --gold {source} --predict-field text --by-position").out
        assert "100% of the wrong answers equal chain F1F2 (or F2F1)" in out  # the empty output is not among them
    line = "score p.jsonl --gold gold.parquet --predict-field text --by-position"
    for count, changed in ((675, rows[1:]), (677, [*rows, rows[0]])):
        write_rows("p.jsonl", changed)
        assert f"{count} predictions, but the gold data has 676" in alchemy(line, status=1).err
    write_rows("p.jsonl", [*rows[:-1], {"text": "", "prompt": gold[0]["input"]}])
    assert "prediction 676 is for the prompt" in alchemy(line, status=1).err
    assert "missing field" in alchemy("score p.jsonl --gold gold.parquet", status=1).err


def test_options_that_would_give_a_false_score_are_refused(alchemy):
    write_rows("gold.jsonl", [ROW])
    write_rows("p.jsonl", [{"question": ROW["input"], "predict": ROW["output"]}])
    alchemy("score p.jsonl --gold gold.jsonl --prompt-field question")
    assert "questoin" in alchemy("score p.jsonl --gold gold.jsonl --prompt-field questoin", 1).err
    assert "take whole outputs" in alchemy("score p.jsonl --gold gold.jsonl --label-field answer --by-position", 1).err


def test_an_order_that_no_prompt_confirms_is_refused(alchemy, write):
    alchemy("run F1 --set elements.length=1 -o gold.jsonl")
    rows = [{"input": row["input"], "predict": row["output"]} for row in helpers.read_rows("gold.jsonl")]
    write("p.jsonl", "\n".join(map(json.dumps, rows)))
    assert "no prompt or id ties 26 predictions" in alchemy("score p.jsonl --gold gold.jsonl", 2).err
    assert alchemy("score p.jsonl --gold gold.jsonl --prompt-field input").err == ""
