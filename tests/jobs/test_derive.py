import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from alchemy_core.jobs.derive import noisy_tables
from alchemy_core.spec.model import NOISE_MODES, Noise
from alchemy_core.spec.schema import FIELDS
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
def test_noise_is_the_same_however_the_records_are_cut_into_files(rows, noise, seed):
    (whole,) = noisy_tables([write_rows("whole.jsonl", rows)], noise, seed)
    parts = noisy_tables([write_rows(f"{number}.jsonl", [row]) for number, row in enumerate(rows)], noise, seed)
    assert [row for table in parts for row in table.to_pylist()] == whole.to_pylist()


def test_noise_twice_and_into_parquet(alchemy):
    alchemy("run F1F2 --set elements.length=1 -o a.jsonl")
    alchemy("noise --inputs a.jsonl -o b.jsonl --mode delete --p 0.5")
    for source in ("a", "b"):
        for name in ("c.jsonl", "c.parquet"):
            alchemy(f"noise --inputs {source}.jsonl -o {name} --mode hybrid --p 0.5")
        assert pq.read_table("c.parquet").to_pylist() == read_rows("c.jsonl") != read_rows(f"{source}.jsonl")
