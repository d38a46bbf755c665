import hashlib
import itertools
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import alchemy_core
import helpers
import oracle
from alchemy_core import SpecError
from helpers import COMMAND, make, read_rows
from oracle import chain_of

SAMPLED = {
    "seed": 7,
    "size": 30_000,
    "elements": {"length": [3, 4, 20], "part": [0.1, 0.9]},
    "mix": [{"weight": 2, "chains": {"depth": 2, "part": [0, 0.5]}}, {"weight": 1, "chain": "F3 F1 F2"}],
}
NOISY = SAMPLED | {"noise": {"p": 0.2}}


def elements(dataset):
    return [row["element"] for row in dataset]


def is_even(counts, kinds):
    """A chi-squared statistic within five standard deviations of its mean."""
    mean = counts.total() / kinds
    statistic = sum((count - mean) ** 2 / mean for count in counts.values())
    return len(counts) == kinds and statistic < kinds - 1 + 5 * (2 * kinds) ** 0.5


@pytest.mark.parametrize(
    ("spec", "digest"), [(SAMPLED, "ce98fbb5eead728fec47783a569178e9"), (NOISY, "12149a9acc77949e6d084a86a26cb5bd")]
)
def test_stored_checksums_whatever_the_workers_blocks_or_hash_seed(spec, digest):
    dataset = make(**spec)
    small_blocks = b"".join(dataset.jsonl(block).tobytes() for block in dataset.blocks(most=777))
    assert hashlib.sha256(small_blocks).hexdigest()[:32] == digest
    for workers in ("1", "3"):
        command = [*COMMAND, "run", "made.yaml", "-o", "-", "--workers", workers]
        assert subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": workers}) == small_blocks


def test_sampled_records_are_right_and_distinct():
    rows = list(make(**SAMPLED | {"size": 3001}))
    assert len({row["input"] for row in rows}) == 3001
    assert all(row == oracle.record(row["element"].split(), chain_of(row)) for row in rows)
    assert Counter(len(chain_of(row)) for row in rows) == {2: 2001, 3: 1000}
    assert sorted(Counter(len(row["element"].split()) for row in rows).values()) == [1000, 1000, 1001]
    assert len({chain_of(row) for row in rows[:100]}) == 5


@pytest.mark.parametrize(("length", "part"), [(4, [0, 1]), (4, [0.9, 1]), (64, [0.5, 0.50001])])
def test_sampling_is_even_at_each_position(length, part):
    rows = [
        element.split() for element in elements(make(chain="F1", elements={"length": length, "part": part}, size=8000))
    ]
    assert all(is_even(Counter(column), 26) for column in zip(*rows, strict=True))
    assert is_even(Counter((a[-1], b[-1]) for a, b in itertools.pairwise(rows)), 676)


def test_other_seeds_sizes_and_splits_are_unrelated():
    first = set(elements(make(chain="F1", size=1000, seed=1)))
    for other in ({"size": 1000, "seed": 2}, {"size": 1001, "seed": 1}, {"size": 1000, "seed": 1, "splits": {"a": {}}}):
        assert len(first & set(elements(make(chain="F1", **other)))) < 12  # 2.2 are expected


@given(
    cuts=st.lists(st.integers(1, 19), min_size=1, max_size=3, unique=True),
    length=st.integers(3, 4),
    seeds=st.lists(st.integers(0, 9), min_size=5, max_size=5),
)
def test_parts_never_overlap_and_leave_nothing_out(cuts, length, seeds):
    bounds = [0, *sorted(cut / 20 for cut in cuts), 1]
    splits = {f"s{i}": {"elements": {"part": list(p)}} for i, p in enumerate(itertools.pairwise(bounds))}
    spec = {"chain": "F1", "elements": {"alphabet": "A-C", "length": length}}
    parts = {name: elements(make(name, splits=splits, seed=seeds[-1], **spec)) for name in splits}
    assert sorted(itertools.chain(*parts.values())) == elements(make(**spec))
    for (name, split), seed in zip(splits.items(), seeds, strict=False):
        split.update(size=len(parts[name]), seed=seed)
    for name in splits:
        assert sorted(elements(make(name, splits=splits, seed=seeds[-1], **spec))) == sorted(parts[name])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"splits": {"a": {"elements": {"atoms": "A-M", "part": [0, 0.5]}}, "b": {"elements": {"part": [0.5, 1]}}}},
            "could share",
        ),
        (
            {
                "splits": {
                    "a": {"chains": {"depth": [1, 2], "part": [0, 0.5]}},
                    "b": {"chains": {"depth": 2, "part": [0.5, 1]}},
                }
            },
            "share some",
        ),
        ({"splits": {"a": {"chains": {"depth": 2, "unlike": "a"}}}}, "leads back"),
        ({"splits": {"a": {"size": 9, "mix": [{"weight": 1}, {"weight": 2}]}}}, "same record"),
        ({"splits": {"a": {"mix": [{"weight": 1}, {"weight": 1, "chain": "F3"}]}}}, "needs a size"),
    ],
)
def test_what_cannot_be_promised_is_refused(keys, message):
    with pytest.raises(SpecError, match=message):
        make("a", chain="F1", **keys)


def test_subsets_of_atoms_limit_inputs_only():
    rows = list(make(chain="F1", elements={"length": 2, "atoms": ["B", "A"]}))
    assert [row["answer"] for row in rows] == ["N N", "N O", "O N", "O O"]
    assert elements(make(chain="F1", elements={"length": 2, "positions": ["C", "A-B"]})) == ["C A", "C B"]


def test_a_short_length_gives_all_that_it_has():
    counts = Counter(len(element) for element in elements(make(chain="F1", elements={"length": [1, 3]}, size=100)))
    assert counts == {1: 26, 5: 74}


def test_chains_held_out_by_function():
    def function(chain):
        return tuple(oracle.apply("ABD", chain))

    splits = {"train": {"chains": {"part": [0, 0.3]}}, "test": {"chains": {"part": [0.3, 1], "unlike": "train"}}}
    spec = {"chains": {"depth": 3}, "elements": {"length": 3}, "size": 200, "splits": splits}
    train, test = ({chain_of(row) for row in make(name, **spec)} for name in splits)
    trained = set(map(function, train))
    assert len(train) == 8
    assert test == {chain for chain in itertools.product(oracle.PUBLISHED, repeat=3) if function(chain) not in trained}


def test_downsampling(alchemy):
    for name, flags in {"a": "-to 50", "b": "-to 50 --seed 1", "c": "-to 9999"}.items():
        alchemy(f"generate --rules F1 --element-length 2 --output {name} --downsample{flags}")
    assert len(set(elements(read_rows("a")))) == 50
    assert read_rows("a") != read_rows("b")
    assert read_rows("c") == list(make(chain="F1", elements={"length": 2}))


@pytest.mark.parametrize("domain", ["element", "transformation", "instruction", "all"])
@pytest.mark.parametrize(
    ("mode", "unknown", "growth"), [("insert", 1, 1), ("delete", 0, -1), ("modify", 1, 0), ("hybrid", 2 / 3, 0)]
)
def test_noise_rates(alchemy, mode, unknown, growth, domain):
    spec = {"chain": "F1 F2", "size": 4000}
    clean = list(make(**spec))
    helpers.write_rows("clean.jsonl", clean)
    alchemy(f"noise --inputs clean.jsonl --output noisy.jsonl --mode {mode} --p 0.3 --domain {domain}")
    noisy = read_rows("noisy.jsonl")
    assert noisy == list(make(**spec, noise={"mode": mode, "p": 0.3, "domain": domain}))
    for name, count in (("element", 4), ("transformation", 2), ("instruction", 1)):
        p = 0.3 if domain in (name, "all") else 0
        tokens = [token for row in noisy for token in row[name].split()]
        assert tokens.count("<unk>") / (4000 * count) == pytest.approx(p * unknown, abs=p / 10)
        assert len(tokens) / (4000 * count) - 1 == pytest.approx(p * growth, abs=p / 10)
    for before, after in zip(clean, noisy, strict=True):
        assert after["input"] == " ".join(
            filter(None, (after["element"], after["transformation"], after["instruction"]))
        )
        assert all(after[name] == before[name] for name in ("output", "reasoning", "answer"))
        if mode == "insert":
            assert after["input"].replace("<unk> ", "") == before["input"]


def test_noise_may_delete_everything(alchemy):
    rows = list(make(chain="F1", size=3, noise={"mode": "delete", "p": 1}))
    assert [row["input"] for row in rows] == [""] * 3
    helpers.write_rows("a.jsonl", rows)
    alchemy("noise --inputs a.jsonl a.jsonl --output b.jsonl --mode hybrid --p 1")
    assert read_rows("b.jsonl") == rows * 2
    alchemy("noise --inputs a.jsonl --output b.jsonl --mode hybrid --p nan", status=2)


def test_mixing_files_is_exact(alchemy):
    alchemy("run F1 F2 F1F2 --set elements.length=2")
    inputs = "--inputs data/F1.jsonl data/F2.jsonl data/F1F2.jsonl"
    alchemy(f"mix {inputs} --weights 1 1 1 --size 100 --output m.jsonl")
    rows = read_rows("m.jsonl")
    assert Counter(map(chain_of, rows)) == {("F1",): 34, ("F2",): 33, ("F1", "F2"): 33}
    assert len({row["input"] for row in rows}) == 100
    assert len(set(map(chain_of, rows[:20]))) == 3
    alchemy("validate m.jsonl")
    assert "2,028 records" in alchemy(f"mix {inputs} --output all.parquet").out
    assert "has 676 records" in alchemy(f"mix {inputs} --weights 9 1 0 --size 1000 --output x.jsonl", status=2).err


def test_a_sweep_gives_names_that_cannot_collide(alchemy, write):
    write(
        "s.yaml", "chain: F1\nsweep:\n  elements.length: [1, 2]\n  elements.alphabet: [a-c, A-C, [a, ../c], [a, ./c]]"
    )
    written = [file["path"] for file in alchemy("run s.yaml --json").json["files"]]
    assert len({path.casefold() for path in written}) == 8
    assert {Path(path).parent for path in written} == {Path("data/s")}
    alchemy("validate data --spec s.yaml")
    with pytest.raises(SpecError, match="sweeps over"):
        alchemy_core.load("s.yaml")
    assert len(alchemy_core.load("s.yaml", overrides={"elements.length": 2, "elements.alphabet": "A-D"})) == 16


def test_a_split_overrides_the_elements_of_an_inherited_mix():
    mix = [{"weight": 1, "chain": chain, "elements": {"length": 2, "part": [0, 0.9]}} for chain in ("F1", "F2")]
    splits = {"train": {"size": 1200}, "test": {"elements": {"part": [0.9, 1]}}, "long": {"elements": {"length": 6}}}
    train, test, long = (set(elements(make(name, mix=mix, size=50, splits=splits))) for name in splits)
    assert not train & test
    assert [{len(own.split()) for own in split} for split in (test, long)] == [{2}, {6}]


def test_set_wins_over_a_sweep(alchemy, write):
    write("s.yaml", "sweep: {noise: [{p: 0.5}, {p: 0.9}], chains: [[F1], [F2]]}")
    shown = alchemy("preview s.yaml --set noise.mode=delete --set chain=F3 -n 50 --json").json["datasets"]
    assert len(shown) == 2
    assert {row["transformation"] for own in shown for row in own["examples"]} == {"[F3]", ""}


@pytest.mark.parametrize(
    ("keys", "is_start"),
    [({"chain": "F1"}, False), ({"chain": "F1", "elements": {"source": "distinct"}}, False), ({"task": "paths"}, True)],
)
def test_a_small_sample_is_the_start_of_a_larger_one_only_for_a_task(keys, is_start):
    assert (make(size=5, **keys)[:] == make(size=50, **keys)[:5]) == is_start
