import re
from pathlib import Path

import pytest
import yaml

import alchemy_core
import helpers
import oracle
from helpers import read_rows, write_rows
from mock_server import completion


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


def test_trl_rows(alchemy):
    alchemy("run F1F2 --set elements.length=1 --set transformations.F1.n=5 -o a.jsonl")
    record = read_rows("a.jsonl")[0]
    alchemy("export trl a.jsonl -o plain.jsonl")
    row = read_rows("plain.jsonl")[0]
    assert row["prompt"] + row["completion"] == f"{record['input']} {record['output']}"
    alchemy("export trl a.jsonl -o chat.jsonl --chat --explain")
    row = read_rows("chat.jsonl")[0]
    assert row["completion"] == [{"role": "assistant", "content": record["output"]}]
    assert re.search(
        r"\[F1\]: Replace each atom by the one 5 places.*\n\nA \[F1\] \[F2\] <think>$",
        row["prompt"][0]["content"],
        re.S,
    )
    alchemy("validate .")


def test_a_task_does_not_replace_the_spec(alchemy, write):
    spec = write("mine.yaml", "chain: F1\nsize: 3")
    alchemy("export lm-eval mine.yaml --name mine --output .", 2)
    assert spec.read_text() == "chain: F1\nsize: 3"
    for _ in range(2):
        alchemy("export lm-eval mine.yaml --name task --output .")


def decoding(name):
    return yaml.safe_load(Path(f"tasks/{name}.yaml").read_text())["generation_kwargs"]


def test_a_task_of_depth_8_leaves_room_for_its_prompt_in_the_default_context(alchemy):
    alchemy("export lm-eval F1 --set 'chain=F1 F2 F1 F2 F1 F2 F1 F2' --set size=5 --name deep")
    row = read_rows("tasks/deep.jsonl")[0]
    assert len(row["output"].split()) < decoding("deep")["max_gen_toks"] <= 256 - len(row["input"].split())
    assert decoding("deep")["repetition_penalty"] == 1


@pytest.mark.parametrize(("between", "stop"), [(" ", "\n"), ("\n", "\n\n"), ("\n\n", "\n\n\n")])
def test_a_task_stops_only_at_line_breaks_that_no_output_holds(alchemy, between, stop):
    write_rows("a.jsonl", [oracle.record("AB", ["F1"]) | {"output": f"N{between}O"}])
    alchemy("export lm-eval a.jsonl --name lines")
    assert decoding("lines")["until"] == [stop]


def test_batch_requests_are_numbered_across_blocks(alchemy, monkeypatch):
    monkeypatch.setattr("alchemy_core.files.readers.jsonl.CHUNK_BYTES", 1000)
    alchemy("run F1F2 --set elements.length=1 -o a.jsonl")
    alchemy("export batch a.jsonl --model m -o b.jsonl")
    assert read_rows("b.jsonl") == [
        {
            "custom_id": str(number),
            "method": "POST",
            "url": "/v1/chat/completions",
            "body": {"model": "m", "messages": [{"role": "user", "content": record["input"]}]},
        }
        for number, record in enumerate(read_rows("a.jsonl"), 1)
    ]


def test_batch_requests_have_the_decoding_that_the_spec_gives(alchemy, write):
    write("s.yaml", "chain: F1\nsize: 2\ndecoding: {temperature: 0.5, samples: 2}")
    alchemy("export batch s.yaml --set decoding.max_new_tokens=9 --model m --explain -o b.jsonl")
    body = read_rows("b.jsonl")[0]["body"]
    del body["messages"]
    assert body == {"model": "m", "temperature": 0.5, "n": 2, "max_tokens": 9}

    results = []
    for number, record in enumerate(alchemy_core.load("s.yaml"), 1):
        right, wrong = (completion(text)[1] for text in (record["output"], "<answer> A"))
        both = right | {"choices": [*right["choices"], wrong["choices"][0] | {"index": 1}]}
        results.append({"custom_id": str(number), "response": {"status_code": 200, "body": both}})
    write_rows("results.jsonl", results)
    assert alchemy("score results.jsonl --gold b.jsonl --json").json["pass_at_k"] == {"1": 0.5, "2": 1}


def test_batch_requests_can_state_the_rules(alchemy):
    alchemy("export batch F1F2 --set size=1 --set transformations.F1.n=5 --model m --explain -o b.jsonl")
    (message,) = read_rows("b.jsonl")[0]["body"]["messages"]
    assert "5 places later" in message["content"]
    assert message["content"].endswith(alchemy_core.load("F1F2", overrides={"size": 1})[0]["input"])


def test_text_that_datasets_would_take_for_dates_is_refused(alchemy, write):
    write("s.yaml", "chain: F3\nelements: {alphabet: [2020-01-01, 2021-01-01], length: 1}")
    for command in ("trl s.yaml -o rows.jsonl", "trl s.yaml -o rows.jsonl.gz", "lm-eval s.yaml"):
        assert "as dates" in alchemy(f"export {command}", status=2).err
    assert helpers.files() == ["s.yaml"]
    assert alchemy("export trl s.yaml -o rows.parquet").err == ""
