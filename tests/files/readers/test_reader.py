"""The one reader of rows, through the commands that use it."""

import csv
import gzip
import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import oracle
from helpers import COMMAND, read_rows, write_rows

RECORD = oracle.record("AB", ["F1", "F2"])
ROW = {"prompt": RECORD["input"], "predict": RECORD["output"], "label": RECORD["output"]}
CELLS = ";".join(ROW.values())


@pytest.fixture
def predicted(alchemy):
    """The predictions that `score` finds in a file."""

    def call(name, options=""):
        alchemy(f"score {name} {options} --details each.jsonl")
        return [row["predict"] for row in read_rows("each.jsonl")]

    return call


@pytest.mark.parametrize(
    "text",
    [
        f"Results, second run\n\nprompt;predict;label\n{CELLS}",
        f'"Results";;\n;;\n"Prompt";"Predict";"Label"\n{CELLS}',
        f"prompt;predict;label;cost, in cents\n{CELLS};1,5",
        f"prompt,predict,label,cost; cents\n{CELLS.replace(';', ',')},1",
        f"{{id}};prompt;predict;label\n1;{CELLS}",
        f"```csv\nprompt;predict;label\n{CELLS}\n```\n",
        "\r\n" * 30 + f"prompt;predict;label\n{CELLS}",
        f"\nsep=|\nprompt|predict|label\n{CELLS.replace(';', '|')}",
    ],
)
def test_the_header_of_a_sheet_is_found(write, predicted, text):
    assert predicted(write("p.csv", text.encode())) == [ROW["predict"]]


def test_a_sheet_of_one_column(write, predicted):
    write("gold.jsonl", json.dumps(RECORD))
    assert predicted(write("p.csv", "predict\nso; A B\n"), "--gold gold.jsonl --by-position") == ["so; A B"]


def test_lines_count_from_the_title(alchemy, write):
    write("p.csv", "Results\n\npredict,label\nA,A\nA,B,C\n")
    assert "p.csv:5: more cells" in alchemy("score p.csv", 1).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_sheet_in_utf_8_or_with_a_byte_order_mark(predicted, encoding):
    texts = [*["plain"] * 9, "“é”", "Ã© €"]
    with Path("p.csv").open("w", encoding=encoding, newline="") as file:
        file.write("\ufeff" * ("16" in encoding))
        csv.writer(file).writerows([("predict", "label"), *((text, "A") for text in texts)])
    assert predicted("p.csv") == texts


@pytest.mark.parametrize(("text", "encoding"), [("“é”", "cp1252"), ("Ж Б", "cp1251"), ("あ い", "shift_jis")])
def test_the_encoding_of_a_sheet_is_never_guessed(alchemy, write, text, encoding):
    write("p.csv", ("predict,label\n" + "plain,A\n" * 2000 + f"{text},A").encode(encoding))
    assert 'save it as UTF-8, which Excel calls "CSV UTF-8"' in alchemy("score p.csv", 1).err


def test_an_array_may_end_in_a_comma(write, predicted):
    assert predicted(write("p.json", f"[{json.dumps(ROW | {'predict': ',]'})},\n]")) == [",]"]


@pytest.mark.parametrize("size", [1, 7, 80, 10**6])
def test_half_an_emoji_reads_in_an_array_as_in_lines(write, predicted, monkeypatch, size):
    monkeypatch.setattr("alchemy_core.files.readers.json_arrays._PIECE_CHARACTERS", size)
    rows = [ROW | {"predict": text} for text in ("a\ud83d", "\ude00😀", "\\ud83d", "\\\ud83d😀" * 999)]
    assert predicted(write("p.json", json.dumps(rows))) == predicted(write_rows("p.jsonl", rows))


def test_an_array_as_python_writes_it(write, predicted):
    rows = [ROW | {"predict": f"😀 {number}", "loss": float("nan"), "seed": 2**64} for number in range(300)]
    assert predicted(write("p.json", json.dumps(rows))) == [row["predict"] for row in rows]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_array_on_standard_input(pack):
    data = pack(json.dumps([ROW] * 3).encode())
    done = subprocess.run([*COMMAND, "score", "-", "--json"], input=data, capture_output=True)
    assert json.loads(done.stdout)["answers"]["right"] == 3


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("p.json", json.dumps([ROW | {"predict": "é"}], ensure_ascii=False).encode("cp1252"), "UTF-8"),
        ("p.json.gz", gzip.compress(json.dumps([ROW] * 999).encode())[:-9], "not a whole"),
        ("p.xlsx", b"PK", "save the sheet as CSV"),
        ("p.csv", b"", "no predictions"),
    ],
)
def test_unreadable_predictions_name_the_cause(alchemy, write, name, data, cause):
    assert cause in alchemy(f"score {write(name, data)}", 1).err


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("F1F2.csv", "\n".join(",".join(cells) for cells in (RECORD, RECORD.values())), "this is a spreadsheet"),
        ("F1F2.json", json.dumps([RECORD], indent=1), "this is a JSON array"),
        ("F1F2.json", json.dumps({"rows": [RECORD]}, indent=1), "spread over lines"),
    ],
)
def test_records_in_another_format_get_one_line(alchemy, write, name, text, cause):
    write(f"data/{name}", text)
    (line,) = alchemy(f"validate data/{name}", 1).out.splitlines()
    assert cause in line
    result = alchemy("validate data", None)
    (line,) = (result.out + result.err).splitlines()
    assert name in line


def test_json_lines_may_have_any_name(alchemy):
    alchemy("generate --rules F1 --element-length 1 -o a.csv")
    assert alchemy("validate a.csv --json").json["files"][0]["records"] == 26


@pytest.mark.parametrize(("command", "row", "name"), [("validate", RECORD, "answer"), ("score", ROW, "predict")])
def test_a_field_given_twice_is_a_fault(alchemy, write, command, row, name):
    nested = '{"notes": {"a": 1, "a": 2}, ' + json.dumps(row)[1:]
    write("a.jsonl", f'{nested}\n{{"{name}": "Z Z", {json.dumps(row)[1:]}\n')
    pq.write_table(pa.table([["Z Z"], *([text] for text in row.values())], [name, *row]), "a.parquet")
    for file, cause in (("a.jsonl", f"a.jsonl:2: {name}: field given twice"), ("a.parquet", "two columns are named")):
        result = alchemy(f"{command} {file}", 1)
        assert cause in result.out + result.err
