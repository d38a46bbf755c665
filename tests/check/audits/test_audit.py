import itertools
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import alchemy_core
import oracle
from helpers import make
from oracle import chain_of

ALPHABET = list("ABCD")
FUNCTIONS = oracle.PUBLISHED | {"F1": oracle.rot(2, ALPHABET)}
chain_lists = st.lists(
    st.lists(st.sampled_from(list(FUNCTIONS)), min_size=1, max_size=3).map(tuple), min_size=1, max_size=3, unique=True
)


@settings(max_examples=40)
@given(chain_lists, chain_lists, st.integers(2, 3), st.integers(2, 3), st.integers(3, 9))
def test_the_audit_agrees_with_brute_force(trained, tested, train_length, test_length, size):
    spec = {
        "elements": {"alphabet": ALPHABET},
        "transformations": {"F1": {"n": 2}},
        "size": size,
        "splits": {
            "train": {"chains": trained, "elements": {"length": train_length, "atoms": "A-C"}},
            "test": {"chains": tested, "elements": {"length": test_length}},
        },
    }
    train, test = (list(make(name, **spec)) for name in ("train", "test"))
    found = alchemy_core.audit("made.yaml")["splits"]["test"]

    def values(rows, name):
        return {row[name] for row in rows}

    def placed(rows):
        return {pair for row in rows for pair in enumerate(row["element"].split())}

    def tokens(rows):
        return {token for row in rows for token in f"{row['input']} {row['output']}".split()}

    shown = {
        " ".join(oracle.apply(row["element"].split(), chain_of(row)[:done], FUNCTIONS))
        for row in train
        for done in range(1, len(chain_of(row)) + 1)
    }
    assert found["shared_elements"] == len(values(train, "element") & values(test, "element"))
    assert found["shared_prompts"] == len(values(train, "input") & values(test, "input"))
    assert found["elements_only_in_traces"] == len(values(test, "element") & shown - values(train, "element"))
    assert found["unseen_tokens"] == sorted(tokens(test) - tokens(train))
    assert list(found["tgc"].values()) == [
        len(placed(test) - placed(train)),
        len(set().union(*tested) - set().union(*trained)),
        len(set(tested) - set(trained)),
    ]

    def function(chain):
        return [oracle.apply(e, chain, FUNCTIONS) for e in itertools.product(ALPHABET, repeat=test_length)]

    expected = {}
    for chain in tested:
        equals = sorted("".join(entry) for entry in trained if entry != chain and function(entry) == function(chain))
        if equals or function(chain) == function(()):
            expected["".join(chain)] = (equals, function(chain) == function(()), "exact")
    assert {
        entry["chain"]: (entry["equals"], entry["identity"], entry["method"]) for entry in found["equivalent_chains"]
    } == expected

    for part, name in (("reasoning", "reasoning"), ("answer", "answer"), ("full", "output")):
        hits = defaultdict(lambda: defaultdict(int))
        for row, chain in itertools.product(test, trained):
            asked = chain_of(row)
            replayed = oracle.record(row["element"].split(), chain, FUNCTIONS)[name].split()
            if len(asked) == len(chain):  # the names are copied from the prompt
                replayed = [w if w[0] == "[" else r for r, w in zip(replayed, row[name].split(), strict=True)]
            hits[asked][chain] += replayed == row[name].split()
        assert found["replay"][part] == pytest.approx(sum(max(entry.values()) for entry in hits.values()) / size)


def test_the_papers_scenarios(alchemy):
    splits = alchemy("audit shifts/transformations --json --strict").json["splits"]
    assert [entry["scenario"] for entry in splits.values()] == ["ID", "CMP", "POOD", "OOD"]
    assert {entry["shared_elements"] for entry in splits.values()} == {0}


def test_files_and_plain_warnings(alchemy):
    alchemy("run F1F2 F2F1 F1F1 --set elements.length=2")
    files = "--train data/F1F2.jsonl --test data/F2F1.jsonl data/F1F1.jsonl"
    out = alchemy(f"audit {files} --strict", status=1).out
    assert "F2F1 gives the same answers as the training chain F1F2" in out
    assert "F1F1 is the identity" in out
    found = alchemy(f"audit {files} --json").json["splits"]["F1F1"]
    assert (found["scenario"], found["shared_elements"]) == ("CMP", 676)
    assert found["unseen_at_step"] == [{"step": 2, "transformation": "F1"}]
    assert not any("otherwise" in warning for warning in found["warnings"])


def test_a_large_space_is_sampled_and_says_so():
    make("train", size=50, elements={"length": 30}, splits={"train": {"chain": "F1 F2"}, "test": {"chain": "F2 F1"}})
    (found,) = alchemy_core.audit("made.yaml")["splits"]["test"]["equivalent_chains"]
    assert (found["equals"], found["method"]) == (["F1F2"], "sampled")


def test_splits_with_rules_of_their_own():
    splits = {"train": {}, "amount": {"transformations": {"F1": {"n": 1}}}, "digits": {"elements": {"alphabet": "0-9"}}}
    make("train", size=50, chain="F1", splits=splits)
    found = alchemy_core.audit("made.yaml")["splits"]
    assert "F1 is defined differently" in found["amount"]["warnings"][0]
    assert (found["digits"]["shared_elements"], found["digits"]["replay"]["answer"]) == (0, 0)
    assert len(found["digits"]["unseen_atoms"]) == 10


def test_the_replay_baseline_does_not_depend_on_where_a_name_is_defined(alchemy, write):
    defined = "transformations: {G: {primitive: sort}}"
    spec = "size: 200\n%s\nsplits:\n  train: {chain: F1 F2}\n  test: {chains: [F1 F1, F1 G], %s}"
    write("top.yaml", spec % (defined, ""))
    write("entry.yaml", spec % ("", defined))
    top, entry = (alchemy(f"audit {name}.yaml --json").json["splits"]["test"]["replay"] for name in ("top", "entry"))
    assert (top, top["reasoning"]) == (entry, 1)
