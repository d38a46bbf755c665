"""Other tools' files. In each, the first of six outputs is wrong."""

import csv
import gzip
import json
import subprocess
from pathlib import Path

import pytest

from helpers import COMMAND, make, read_rows, write_rows


@pytest.fixture
def gold():
    records = list(make(chain="F1 F2", size=6))
    write_rows("gold.jsonl", records)
    return records


@pytest.fixture
def rows(gold):
    rows = [{"prompt": row["input"], "predict": f'So, "é":\n{row["output"]}', "label": row["output"]} for row in gold]
    rows[0]["predict"] = "<answer> A A A A"
    return rows


@pytest.fixture
def figures(alchemy):
    def call(line):
        results = alchemy(f"score {line} --json").json
        return results["answers"]["right"], results["num_samples"], results["diagnosis"]["diagnosed"]

    return call


def chat(*texts):
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def response(*texts):
    return {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"} for text in texts]}


@pytest.mark.parametrize(
    ("reshape", "options"),
    [
        (lambda row: row | {"prompt": chat(row["prompt"]), "predict": chat("", row["predict"])[1:]}, ""),
        (lambda row: {"messages": chat("shot", "A", row["prompt"], row["predict"]), "label": row["label"]}, ""),
        (
            lambda row: row | {"predict": {"role": "assistant", "content": [{"type": "text", "text": row["predict"]}]}},
            "",
        ),
        (lambda row: row | {"prompt": f"Rules.\nMore.\n\nA [F1] <answer> N\n{row['prompt']}"}, ""),
        (
            lambda row: row | {"predict": 0, "r": response(row["predict"])},
            "--predict-field r.choices.0.message.content",
        ),
        (lambda row: row | {"predict": 0, "r": response(row["predict"])}, "--predict-field r.choices[-1].message"),
        (lambda row: row | {"predict": 0, "a.b": row["predict"]}, "--predict-field a.b"),
        (lambda row: row | {"error": 0.25, "finish_reason": 3, "id": [1]}, ""),
    ],
)
def test_forms_of_rows(rows, figures, reshape, options):
    write_rows("p.jsonl", map(reshape, rows))
    assert figures(f"p.jsonl {options}") == (5, 6, 6)


def test_the_form_may_change_in_a_later_block(rows, figures, monkeypatch):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 200)
    write_rows("p.jsonl", [*rows[:5], rows[5] | {"prompt": chat(rows[5]["prompt"])}])
    assert figures("p.jsonl") == (5, 6, 6)


@pytest.mark.parametrize("options", ["", "--chat", "--chat --explain"])
@pytest.mark.parametrize("fields", ["", "--predict-field completion --label-field output", "--gold gold.jsonl"])
def test_our_own_rows_for_trl(alchemy, gold, figures, options, fields):
    alchemy(f"export trl gold.jsonl {options} -o p.jsonl")
    assert figures(f"p.jsonl {fields} --predict-field completion") == (6, 6, 6)


@pytest.mark.parametrize("name", ["p.json", "p.json.gz"])
def test_a_json_array(rows, figures, name):
    data = json.dumps([row | {"padding": "x" * 3000} for row in rows], indent=2).encode("utf-8-sig")
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert figures(name) == (5, 6, 6)


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ","), ("utf-8", ";"), ("utf-16", "\t")])
def test_csv_as_spreadsheets_save_it(rows, figures, encoding, delimiter):
    with Path("p.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([rows[0], *(row.values() for row in rows), ["", "", ""]])
    assert figures("p.csv --details each.jsonl") == (5, 6, 6)
    assert read_rows("each.jsonl")[1]["predict"] == rows[1]["predict"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.json", '[{"predict": "A", "label": "A"}', "not a whole JSON array"),
        ("p.json", '[{"predict": "A", "label": "A"}]\n[]', "more follows"),
        ("p.json", "[]", "no predictions"),
        ("p.json", '["A"]', "not an object"),
        ("p.csv", "predict,label\nA, B,A\n", "more cells than columns"),
        ("p.csv", 'predict,label\n"A,A\n', "not CSV"),
        ("p.jsonl", '{"predict": "A", "label": "A"}\n{"predict": 1, "label": "A"}', "p.jsonl:2: predict: not a string"),
        ("p.jsonl", '{"custom_id": "1", "response": {}}', "--gold"),
    ],
)
def test_a_broken_file_gets_its_cause(alchemy, write, name, text, cause):
    write(name, text)
    assert cause in alchemy(f"score {name}", 1).err


def test_a_pipe_joins_its_gold(rows):
    lines = write_rows("p.jsonl", rows[::-1]).read_bytes()
    done = subprocess.run([*COMMAND, "score", "-", "--gold", "gold.jsonl", "--json"], input=lines, capture_output=True)
    assert json.loads(done.stdout)["answers"]["right"] == 5


@pytest.mark.parametrize("source", ["gold.jsonl", "made.yaml"])
@pytest.mark.parametrize("key", ["", "--id-field n"])
def test_predictions_join_in_any_order_and_missing_ones_are_named(alchemy, rows, source, key):
    keyed = [{"n": number} if key else {"prompt": f"Rules.\n\n{row['prompt']}"} for number, row in enumerate(rows, 1)]
    write_rows("p.jsonl", [keyed[place] | {"predict": rows[place]["predict"]} for place in (5, 0, 2, 3)])
    results = alchemy(f"score p.jsonl --gold {source} {key} --json").json
    assert (results["accuracy"], results["missing"], results["missing_records"]) == (0.75, 2, [2, 5])
    assert "2 missing predictions (2, 5)" in alchemy(f"score p.jsonl --gold {source} {key}").out


def test_gold_records_may_have_their_own_ids(gold, rows, figures):
    write_rows("gold.jsonl", [row | {"id": number} for number, row in enumerate(gold)])
    write_rows("p.jsonl", [{"of": {"id": n}, "predict": row["predict"]} for n, row in enumerate(rows)][::-1])
    assert figures("p.jsonl --gold gold.jsonl --id-field of.id") == (5, 6, 6)


def test_ids_counted_from_zero_are_refused(alchemy, rows):
    write_rows("p.jsonl", [{"id": number, "predict": row["predict"]} for number, row in enumerate(rows)])
    assert "from 1 to 6" in alchemy("score p.jsonl --gold gold.jsonl --id-field id", 1).err


def test_an_id_that_its_prompt_contradicts_is_refused(alchemy, rows):
    write_rows("p.jsonl", [rows[0] | {"id": 2}])
    assert "id 2 is for the prompt" in alchemy("score p.jsonl --gold gold.jsonl --id-field id", 1).err


def test_a_prompt_that_no_gold_record_has_is_refused(alchemy, rows):
    write_rows("p.jsonl", [*rows[:5], rows[5] | {"prompt": "A [F1] <answer>"}])
    assert "no gold record has the prompt" in alchemy("score p.jsonl --gold gold.jsonl", 1).err


def test_repeated_predictions_for_a_gold_record_are_samples(alchemy, rows):
    write_rows("p.jsonl", [*rows, *(row | {"predict": row["label"]} for row in rows)])
    assert alchemy("score p.jsonl --gold gold.jsonl --json").json["pass_at_k"] == {"1": 11 / 12, "2": 1}


def test_the_results_of_a_batch(alchemy, gold, rows):
    alchemy("export batch gold.jsonl --model m -o requests.jsonl")
    ids = [request["custom_id"] for request in read_rows("requests.jsonl")]
    message = {"content": [{"type": "thinking", "thinking": "A"}, {"type": "text", "text": rows[2]["predict"]}]}
    results = [
        {"response": {"status_code": 200, "body": response(rows[0]["predict"])}, "error": None},
        {"response": {"status_code": 200, "body": response(rows[1]["predict"])}, "error": None},
        {"result": {"type": "succeeded", "message": message}},
        {"response": None, "error": {"message": "expired"}},
        {"response": {"status_code": 400, "body": {"error": {"message": "too long"}}}},
    ]
    write_rows("p.jsonl", [result | {"custom_id": name} for result, name in zip(results, ids, strict=False)][::-1])
    found = alchemy("score p.jsonl --gold gold.jsonl --json", 1).json
    assert (found["accuracy"], found["failed_records"], found["missing_records"]) == (2 / 3, [5, 4], [6])


@pytest.mark.parametrize("records", ["s.yaml --split test --set size=7", "data/s/test.jsonl --set size=7"])
def test_a_requests_file_knows_its_records(alchemy, write, records):
    write("s.yaml", "chain: F1 F2\nsize: 20\ntransformations: {F1: {n: 2}}\nsplits: {train: {}, test: {}}")
    alchemy("run s.yaml")
    alchemy(f"export batch {records} --model m -o sent/requests.jsonl")
    alchemy(f"export trl {records} -o right.jsonl")
    outputs = enumerate((row["output"] for row in read_rows("right.jsonl")), 1)
    write_rows("p.jsonl", [{"custom_id": str(n), "response": {"body": response(text)}} for n, text in outputs])
    done = alchemy("score p.jsonl --gold sent/requests.jsonl --json")
    assert (done.json["accuracy"], done.json["diagnosis"]["diagnosed"], done.err) == (1, 7, "")
    assert "which is unchecked" in alchemy("score p.jsonl --gold s.yaml --split test").err
    assert "knows its own" in alchemy("score p.jsonl --gold sent/requests.jsonl --set size=3", 2).err
    if records.startswith("data"):
        alchemy("run s.yaml --set seed=1")
        assert "have changed" in alchemy("score p.jsonl --gold sent/requests.jsonl", 1).err
    Path("sent/.requests.jsonl.manifest").unlink()
    assert "no manifest" in alchemy("score p.jsonl --gold sent/requests.jsonl", 1).err


def test_a_stored_file_is_read_by_why_its_replies_ended(alchemy, rows):
    reasons = ["stop", "aborted", "content_filter: RECITATION", "model_length", "MAX_TOKENS", "odd"]
    write_rows(
        "p.jsonl", [row | {"predict": "Hm", "finish_reason": why} for row, why in zip(rows, reasons, strict=True)]
    )
    done = alchemy("score p.jsonl --json", 1)
    assert (done.json["failed_records"], done.json["answers"]["cut_off"]) == ([2, 3, 6], 2)
    assert 'unknown finish_reason "odd"' in done.err


def test_harness_samples_with_two_filters_count_once(gold, rows, figures):
    samples = [
        {"doc_id": number, "doc": doc, "resps": [[row["predict"]]], "filter": name}
        for name in ("strict", "loose")
        for number, (doc, row) in enumerate(zip(gold, rows, strict=True))
    ]
    write_rows("p.jsonl", samples)
    assert figures("p.jsonl") == (5, 6, 6)


def test_a_header_in_capitals_and_a_line_of_spaces(write, figures):
    write("p.csv", "Prompt,Predict,Label\nA [F1] <answer>,N,N\n   \n")
    assert figures("p.csv") == (1, 1, 1)


def test_a_row_with_neither_prompt_nor_label_is_refused(alchemy, write):
    write("p.csv", "predict,label\nN,N\nN,\n")
    assert "row 2: cannot compute the answer, and no label gives it" in alchemy("score p.csv", 1).err


def test_a_prose_prompt_after_examples_is_diagnosed(alchemy, figures):
    Path("s.yaml").write_text("{notation: prose, chains: {depth: 1-3, of: [F1, F2, F3], balance: depth}, size: 12}")
    alchemy("run s.yaml -o gold.jsonl")
    example, *records = read_rows("gold.jsonl")
    shown = f"{example['input']} {example['output']}\n\n"
    rows = [{"prompt": shown + row["input"], "predict": row["output"], "label": row["output"]} for row in records]
    write_rows("p.jsonl", rows)
    assert figures("p.jsonl --spec s.yaml") == (11, 11, 11)


@pytest.mark.parametrize("nothing", ["FALSE", "None", "NA"])
def test_an_empty_output_is_scored_where_a_spreadsheet_says_that_nothing_failed(figures, nothing):
    Path("p.csv").write_text(f"predict,label,error\n,A,{nothing}\nA,A,{nothing}\n")
    assert figures("p.csv")[:2] == (1, 2)


def test_answers_in_tags_score_against_bare_answers(figures, gold):
    write_rows("p.jsonl", [{"predict": f"<answer>{row['answer']}</answer>", "answer": row["answer"]} for row in gold])
    assert figures("p.jsonl --label-field answer")[:2] == (6, 6)


def test_prose_prompts_with_bare_answers_as_labels_have_a_horizon(alchemy):
    records = list(make(notation="prose", chains={"depth": "1-3", "of": ["F1", "F2"], "balance": "depth"}, size=9))
    rows = [{"prompt": row["input"], "predict": f"**{row['answer']}**", "label": row["answer"]} for row in records]
    results = alchemy(f"score {write_rows('p.jsonl', rows)} --spec made.yaml --json").json
    assert (results["diagnosis"]["diagnosed"], results["horizon"]["deepest"]) == (9, 3)
