import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
from alchemy_core import SpecError, run
from helpers import make
from oracle import chain_of


def chains(dataset):
    return {chain_of(row) for row in dataset}


@pytest.mark.parametrize("depth", [20, 39, 40, 1000])
def test_deep_pools_give_right_and_distinct_records(depth):
    rows = list(make(chains={"depth": depth}, size=40, template="no_cot"))
    assert len(chains(rows)) == 40
    assert all(row["output"].split() == oracle.apply(row["element"].split(), chain_of(row)) for row in rows)


@pytest.mark.parametrize("depth", [20, 100])
def test_each_step_of_a_deep_pool_is_drawn_evenly(depth):
    drawn = [chain_of(row) for row in make(chains={"depth": depth, "part": [0.5, 0.6]}, size=3000, template="no_cot")]
    assert all(880 < count < 1120 for step in zip(*drawn, strict=True) for count in Counter(step).values())


@settings(max_examples=15)
@given(st.sampled_from(["2-4", "5", "3-6"]), st.sampled_from([None, "depth"]), st.integers(3, 7), st.integers(0, 9))
def test_parts_of_a_pool_share_no_chain_and_leave_none_out(depth, balance, tenths, seed):
    splits = {"a": {"chains": {"part": [0, tenths / 10]}}, "b": {"chains": {"part": [tenths / 10, 1]}}, "all": {}}
    pool = {"depth": depth, "of": "F1 F2", "balance": balance}
    spec = {"seed": seed, "chains": pool, "elements": {"alphabet": "A-B", "length": 1}, "splits": splits}
    first, second, everything = (chains(make(name, **spec)) for name in splits)
    assert (first & second, first | second) == (set(), everything)


def test_a_part_too_large_to_list_keeps_apart_from_one_that_is_listed():
    splits = {
        "a": {"chains": {"part": [0, 0.99]}, "size": 20_000},
        "b": {"chains": {"part": [0.99, 1]}, "size": 15_943},
    }
    first, second = (chains(make(name, chains={"depth": 13}, template="no_cot", splits=splits)) for name in splits)
    assert (len(first), len(second), first & second) == (20_000, 15_943, set())


def test_balance_shares_the_size_among_depths_and_lengths():
    rows = list(
        make(chains={"depth": "1-50", "balance": "depth"}, elements={"length": "2-8"}, size=250, template="no_cot")
    )
    assert Counter(len(chain_of(row)) for row in rows) == dict.fromkeys(range(1, 51), 5)
    assert set(Counter(len(row["element"].split()) for row in rows).values()) == {35, 36}
    assert all(row == oracle.record(row["element"].split(), chain_of(row), cot=False) for row in rows)


def test_a_pool_for_each_step():
    steps = [["F1", "F2"], ["F3"], ["F2", "F3"]]
    assert chains(make(chains={"steps": steps}, size=40)) == set(itertools.product(*steps))


def test_steps_and_depth_replace_each_other_in_a_split():
    assert chains(make("a", chains={"depth": 3, "of": "F1"}, size=5, splits={"a": {"chains": {"steps": ["F2"]}}})) == {
        ("F2",)
    }


@pytest.mark.parametrize(
    "pool", [{"depth": 4}, {"depth": "2-5", "balance": "depth"}, {"depth": 90, "part": [0, 0.5]}, {"depth": "60-62"}]
)
def test_a_smaller_count_is_a_subset_of_a_larger(pool):
    sets = [chains(make(chains=pool | {"count": count}, size=120, template="no_cot")) for count in (1, 5, 6, 30)]
    assert [len(found) for found in sets] == [1, 5, 6, 30]
    assert all(smaller < larger for smaller, larger in itertools.pairwise(sets))


def test_a_count_is_taken_from_what_unlike_leaves():
    splits = {"test": {"chains": ["F1 F2", "F3 F3"]}, "train": {"chains": {"depth": 50, "count": 40, "unlike": "test"}}}
    drawn = chains(make("train", size=40, template="no_cot", splits=splits))
    assert len(drawn) == 40
    assert not {"".join(oracle.apply("ABCD", chain)) for chain in drawn} & {"ABCD", "OPQN"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"chains": {"depth": "5-2"}}, "made.yaml:1: chains.depth: the range 5-2 is empty; did you mean 2-5"),
        ({"chains": {"depth": "1-5000"}}, "within 1-4096"),
        ({"chains": {"depth": "1..5"}}, "a range such as 2-8"),
        ({"chains": {"depth": ["1-3", 2]}}, "a value twice"),
        ({"chains": {"depth": 2, "count": 10}}, "asks for 10 chains, but the pool has 9"),
        ({"chains": {"depth": 2, "steps": ["F1"]}}, "give either steps or depth"),
        ({"chains": {"steps": ["F1", "F9"]}}, "chains.steps.1: unknown transformation"),
        ({"chains": {"depth": 4096}}, "a line may have 64.0 MB"),
        ({"splits": {"a": {"chains": {"depth": 50, "unlike": "b"}}, "b": {"chain": "F1"}}}, "add a count"),
        ({"mix": [{"weight": 1, "chains": {"depth": 50}}, {"weight": 1, "chains": {"depth": "49-50"}}]}, "same record"),
    ],
)
def test_bad_pools_are_refused_with_the_mend(keys, message):
    with pytest.raises(SpecError, match=message):
        make("a" if "splits" in keys else None, size=10, **keys)


@pytest.mark.parametrize("alphabet", [oracle.LETTERS, ["a", "bb", "é", '"']])
@pytest.mark.parametrize("length", [3, "1-4"])
@pytest.mark.parametrize("depth", [16, 17, 18, 40, "17-19"])
def test_many_steps_are_spelled_as_few_are(alphabet, length, depth):
    elements = {"alphabet": alphabet, "length": length}
    dataset = make(chains={"depth": depth}, elements=elements, size=60, template="bare")
    functions = oracle.PUBLISHED | {"F1": oracle.rot(13, alphabet)}
    rows = list(dataset)
    for row in rows:
        element, chain = row["element"].split(), chain_of(row)
        *steps, answer = (" ".join(oracle.apply(element, chain[: n + 1], functions)) for n in range(len(chain)))
        assert row["reasoning"] == " <think> ".join(steps)
        assert row["output"] == f"{row['reasoning']} <answer> {answer}"
    assert dataset.table(range(60)).to_pylist() == rows


def test_threads_that_take_turns_at_deep_chains_write_the_same_bytes():
    dataset = make(chains={"depth": 40}, size=13_000, template="bare")
    assert len(list(dataset.blocks())) > 2
    (written,) = run("made.yaml", workers=3)
    assert written.path.read_bytes() == dataset.jsonl(range(13_000)).tobytes()


def test_the_greatest_depth_is_within_reach():
    (row,) = make(chains={"depth": 4096}, size=1, template="bare")
    assert row["answer"].split() == oracle.apply(row["element"].split(), chain_of(row))
    assert row["reasoning"].count("<think>") == 4094


def test_preview_points_to_balance_where_a_depth_gets_no_record(alchemy):
    rows = list(make(chains={"depth": "1-10"}, size=500))
    (shown,) = alchemy("preview made.yaml --json").json["datasets"]
    assert +Counter(shown["depths"]) == Counter(str(len(chain_of(row))) for row in rows)
    assert "balance: depth" in alchemy("preview made.yaml").out
    assert "balance" not in alchemy("preview made.yaml --set chains.balance=depth").out


def test_a_split_that_is_trained_on_has_every_chain_that_it_counts():
    pool = {"depth": 5, "count": 50}
    with pytest.raises(SpecError, match="asks for 50 chains, but the 60 records have only 38 of them; raise size"):
        make(chains=pool, size=60, elements={"length": "2-5"})
    assert len(chains(make(chains=pool | {"depth": "4-5", "balance": "depth"}, size=50))) == 50
    assert len(chains(make("test", chains=pool, splits={"train": {"size": 50}, "test": {"size": 9}}))) == 9
