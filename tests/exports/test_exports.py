import re
from pathlib import Path

import helpers
from helpers import read_rows


def test_the_cards_commands_reproduce_the_folder(alchemy, write, monkeypatch):
    write(
        "s.yaml", "chain: F3\nsize: 9\nelements: {alphabet: ['```', NO, 010, <b>]}\nsplits: {a b: {}, <i>|: {size: 5}}"
    )
    alchemy("run s.yaml --shards 2")
    alchemy("export hub data")
    card = Path("data/README.md").read_text(encoding="utf-8")
    original = {name: Path(name).read_bytes() for name in helpers.files("data") if name.endswith(".jsonl")}
    write("again/spec.yaml", re.search("````yaml\n(.*?)\n````\n", card, re.S)[1])
    monkeypatch.chdir("again")
    for command in re.findall("^alchemy (run .*)", card, re.M):
        alchemy(command)
    assert len(original) == 4
    assert {name: Path(name.removeprefix("data/")).read_bytes() for name in original} == original


def test_a_card_is_refused_where_it_would_mislead_or_destroy(alchemy, write):
    alchemy("run F1 --set elements.length=1 --shards 2 --shard 0")
    assert "missing shards" in alchemy("export hub data", status=1).err
    alchemy("run F1 --set elements.length=1 --shards 2")
    alchemy("run F1 --set elements.length=1")
    assert "would both be" in alchemy("export hub data", status=2).err
    write("data/README.md", "mine")
    assert "your own text" in alchemy("export hub data", status=2).err


def test_a_card_is_refused_for_changed_records_but_not_for_other_line_ends(alchemy):
    alchemy("run F1 --set elements.length=1")
    path = Path("data/F1.jsonl")
    clean = path.read_bytes()
    path.write_bytes(clean.replace(b"\n", b"\r\n"))
    alchemy("export hub data")
    for changed in (clean.replace(b'"answer": "N"', b'"answer": "O"'), clean.partition(b"\n")[2]):
        path.write_bytes(changed)
        assert "have changed" in alchemy("export hub data", status=1).err


def test_a_split_left_by_an_earlier_spec_gets_a_warning(alchemy, write):
    write("s.yaml", "chain: F1\nsize: 5\nsplits: {train: {}, old: {}}")
    assert alchemy("run s.yaml").err == ""
    write("s.yaml", "chain: F1\nsize: 5\nseed: 1\nsplits: {train: {}, new: {}}")
    for command in ("run s.yaml", "export hub data"):
        assert "may overlap" in alchemy(command).err


def test_trl_rows(alchemy):
    alchemy("run F1F2 --set elements.length=1 --set transformations.F1.n=5 -o a.jsonl")
    record = read_rows("a.jsonl")[0]
    alchemy("export trl a.jsonl -o plain.jsonl")
    row = read_rows("plain.jsonl")[0]
    assert row["prompt"] + row["completion"] == f"{record['input']} {record['output']}"
    alchemy("export trl a.jsonl -o chat.jsonl --chat --explain")
    row = read_rows("chat.jsonl")[0]
    assert row["completion"] == [{"role": "assistant", "content": record["output"]}]
    assert re.search(r"\[F1\]: Move each atom.*n = 5.*\n\nA \[F1\] \[F2\] <think>$", row["prompt"][0]["content"], re.S)
    alchemy("validate .")


def test_a_task_does_not_replace_the_spec(alchemy, write):
    spec = write("mine.yaml", "chain: F1\nsize: 3")
    alchemy("export lm-eval mine.yaml --name mine --output .", 2)
    assert spec.read_text() == "chain: F1\nsize: 3"
    for _ in range(2):
        alchemy("export lm-eval mine.yaml --name task --output .")
