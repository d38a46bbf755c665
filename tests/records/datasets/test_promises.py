"""For any spec that is accepted, splits that it sets apart share no prompt, and each key has an effect.

The specs are so small that splits which can share a prompt nearly always do.
"""

import copy
from pathlib import Path

from hypothesis import event, given, note, settings
from hypothesis import strategies as st

from alchemy_core import AlchemyError, load
from alchemy_core.utils.plain_data import flattened

SPLITS = ("train", "test")
TASKS = [{"name": "expressions", "operators": count, "modulus": 3, "operations": ["+", "-"]} for count in (1, 2)]
POOLS = [
    {"depth": 2, "of": "F2 F3"},
    {"depth": 3, "of": "F2 F3"},
    {"depth": "2-3", "of": "F2 F3"},
    {"depth": "2-3", "of": "F2 F3", "balance": "depth"},
    {"depth": 2, "of": "F1 F2 F3"},
]
TABLES = {"transformations": {"T": {"primitive": "substitute"}}, "definitions": {"T": {}}}
PROBLEMS = {
    "chain": [{"chain": "F2"}, {"chain": "F2 F3"}],
    "pool": [{"chains": pool} for pool in POOLS],
    "task": [{"task": task} for task in TASKS],
    "tables": [TABLES | {"chain": "T"}, TABLES | {"chains": {"depth": "1-2", "of": "T F3", "balance": "depth"}}],
}
OF_A_SPLIT = [
    {"seed": 7, "size": 8},
    {"template": "no_cot"},
    {"elements": {"alphabet": "C B A"}},
    {"elements": {"alphabet": "A-D"}},
    {"elements": {"atoms": "A-B"}},
    {"elements": {"positions": ["A-B", "A-C"]}},
    {"elements": {"length": "1-2"}},
    {"elements": {"file": "all.txt"}},
    {"elements": {"source": "distinct"}, "size": 8},
    {"arguments": {"F2": {"n": "1-2"}}},
    {"arguments": {"F2": {"n": "1-3"}}},
    {"transformations": {"F2": {"n": 2}}},
]
# No other key of these specs has such a value, and each changes some record wherever it is used.
EXTRA_KEYS = [
    {"seed": 5},
    {"size": 7},
    {"elements": {"length": 3}},
    {"elements": {"alphabet": "U-Z"}},
    {"arguments": {"F1": {"n": "4-5"}}},
    {"edits": {"mode": "retry", "p": 1}},
    {"template": "filler"},
    {"notation": {"think": "Go", "direct": "Go", "input": "{element} {chain} {instruction}"}},
]


def merged(*levels):
    whole = {}
    for key, value in (item for level in levels for item in level.items()):
        is_nested = isinstance(value, dict) and isinstance(whole.get(key), dict)
        whole[key] = merged(whole[key], value) if is_nested else copy.deepcopy(value)
    return whole


def with_part(way, part):
    return {"definitions": {"T": {"part": part}}} if way == "definitions" else {way: {"part": part}}


@st.composite
def specs(draw):
    """Two splits that some keys set apart, beside other keys that may undo that."""
    kind = draw(st.sampled_from(list(PROBLEMS)))
    spec = merged(draw(st.sampled_from(PROBLEMS[kind])), {"splits": {"train": {}, "test": {}}})
    other = draw(st.sampled_from([None, None, {"chain": "F3"}, {"task": TASKS[0]}]))
    if other and ("task" in other) == (kind == "task"):
        other = None
    if kind != "task" or other:
        spec["elements"] = {"alphabet": "A-C", "length": 2}
    if kind == "task" or other or draw(st.booleans()):
        spec["size"] = 8

    natural = {"chain": "elements", "pool": "chains", "task": "task", "tables": "definitions"}[kind]
    ways = draw(st.sampled_from([{natural}, {natural}, {"elements"}, {natural, "elements"}]))
    for name, part in zip(SPLITS, ([0, 0.5], [0.5, 1]), strict=True):
        is_parted = name == "test" or draw(st.integers(0, 9)) < 9
        keys = [with_part(way, part) for way in sorted(ways) if is_parted]
        keys += draw(st.lists(st.sampled_from(OF_A_SPLIT), max_size=1 if kind != "task" else 0))
        if kind == "pool" and draw(st.booleans()):
            keys.append({"chains": draw(st.sampled_from(POOLS))})
        if other:
            own = merged(other, {"task": {"part": part}}) if "task" in other and draw(st.booleans()) else other
            keys.append({"mix": [{"weight": 1}, {"weight": 1, **own}]})
        spec["splits"][name] = merged(*keys)

    unlike = draw(st.sampled_from([None, "train", "third"])) if kind == "pool" else None
    if unlike:
        spec = merged(spec, {"splits": {"test": {"chains": {"unlike": unlike}}, "third": {"chain": "F1"}}})
    return spec


def records_of(spec, overrides=None):
    """Those of each split, or None if the spec is refused."""
    try:
        return {name: list(load(spec, name, overrides=overrides)) for name in spec["splits"]}
    except AlchemyError as error:
        note(f"refused: {error}")
        return None


@settings(max_examples=100)
@given(specs(), st.sampled_from(EXTRA_KEYS), st.sampled_from([None, *SPLITS]))
def test_splits_that_are_set_apart_share_no_prompt_and_no_key_is_idle(spec, extra, place):
    Path("all.txt").write_text("\n".join(first + second for first in "ABC" for second in "ABC"))
    if place and "seed" not in extra:
        after = records_of(merged(spec, {"splits": {place: extra}}))
    else:  # in the file, this might be a default that each split replaces
        after = records_of(spec, flattened(extra))
    before = records_of(spec)
    event(f"accepted: {before is not None}, and with the extra key: {after is not None}")

    for records in filter(None, (before, after)):
        train, test = ({record["input"] for record in records[name]} for name in SPLITS)
        assert train.isdisjoint(test), "the splits share prompts"
    if before and after:
        assert before != after, "the extra key has no effect"
