import json
from pathlib import Path

import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core.files.plain import plain_lines
from alchemy_core.files.save import Lines
from alchemy_core.jobs.derive import noisy_tables
from alchemy_core.spec.model import Noise
from alchemy_core.spec.schema import FIELDS, NOISE_MODES
from helpers import read_rows, write_rows

PROMPT = ("element", "transformation", "instruction")
texts = st.lists(st.sampled_from(["A", "10", "[F1]", "<unk>"]), min_size=1, max_size=4).map(" ".join)
records = st.tuples(texts, texts, texts).map(
    lambda fields: dict.fromkeys(FIELDS, "x y") | dict(zip(PROMPT, fields, strict=True), input=" ".join(fields))
)
noises = st.builds(
    Noise, st.sampled_from(NOISE_MODES), st.sampled_from([0, 0.3, 0.7, 1]), st.sampled_from([*PROMPT, "all"])
)


@given(st.lists(records, min_size=1, max_size=6), noises, st.integers(0, 9))
def test_noise_is_the_same_however_the_lines_are_spelled(rows, noise, seed):
    plain, other = write_rows("plain.jsonl", rows), Path("other.jsonl")
    other.write_bytes(plain.read_bytes().replace(b"\n", b"\r\n"))
    ((lines,), (table,)) = (noisy_tables([path], noise, seed) for path in (plain, other))
    assert isinstance(lines, Lines)
    assert bytes(lines.data).decode() == "".join(json.dumps(row) + "\n" for row in table.to_pylist())


def test_noise_twice_and_into_parquet(alchemy):
    alchemy("run F1F2 --set elements.length=1 -o a.jsonl")
    alchemy("noise --inputs a.jsonl -o b.jsonl --mode delete --p 0.5")
    for source in ("a", "b"):
        for name in ("c.jsonl", "c.parquet"):
            alchemy(f"noise --inputs {source}.jsonl -o {name} --mode hybrid --p 0.5")
        assert pq.read_table("c.parquet").to_pylist() == read_rows("c.jsonl") != read_rows(f"{source}.jsonl")


@given(st.lists(records, min_size=1, max_size=2), st.integers(0, 999), st.sampled_from('"\n\\ {:,a\t'), st.booleans())
def test_lines_are_plain_only_where_json_agrees(rows, place, character, replaces):
    text = "".join(json.dumps(row) + "\n" for row in rows)
    place %= len(text)
    text = text[:place] + character + text[place + replaces :]
    if lines := plain_lines(text.encode(), text.count("\n")):
        assert "".join(json.dumps(row) + "\n" for row in lines.table().to_pylist()) == text
