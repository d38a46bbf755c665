"""A spec that seems to set splits apart keeps them apart, or is refused with the mend."""

import re

import pytest

from alchemy_core import SpecError, load

TRAIN, TEST = "[0, 0.8]", "[0.8, 1]"
SMALL = "elements: {alphabet: A-D, length: 2}"
TABLES = f"{SMALL}\ntransformations: {{T: {{primitive: substitute}}}}"
TASK = "{name: expressions, operators: 1}"
WITH_TASK = f"mix: [{{weight: 1}}, {{weight: 1, task: {TASK}}}]"
BOTH = f"size: 30\nmix: [{{weight: 1, chain: F1}}, {{weight: 1, task: {TASK}}}]"


def parted(shared, pattern):
    """A spec whose splits have these keys, each with its own part for PART."""
    train, test = (pattern.replace("PART", part) for part in (TRAIN, TEST))
    return split(shared, train, test)


def split(shared, train, test):
    return f"splits:\n  train: {{{train}}}\n  test: {{{test}}}\n{shared}\n"


LEAKS = {
    "a task with elements.part": (
        parted(f"task: {TASK}\nsize: 30", "elements: {part: PART}"),
        r"s.yaml:2: splits.train.elements.part: does not reach the task expressions.*`task.part: \[0.0, 0.8\]`",
    ),
    "the same in a mix": (parted(BOTH, "elements: {part: PART}"), r"give the task `task.part: \[0.8, 1.0\]` too"),
    "task.part in a mix": (parted(BOTH, "task: {part: PART}"), "task.part: does not reach chains.*`elements.part`"),
    "the same task.part on both sides": (
        parted(BOTH, "elements: {part: PART}, task: {part: [0, 0.5]}"),
        "elements.part: does not reach the task expressions.*`task.part`",
    ),
    "chains.part beside a task": (
        parted("size: 30", f"chains: {{depth: 3, part: PART}}, {WITH_TASK}"),
        "chains.part: does not reach the task",
    ),
    "chains.part beside a list": (
        parted("size: 30", "chains: {depth: 3, part: PART}, mix: [{weight: 1}, {weight: 1, chain: F1}]"),
        "chains.part: does not reach a list of chains",
    ),
    "pools of other depths": (
        split("", "chains: {depth: 4, part: [0, 0.5]}", "chains: {depth: 3-4, part: [0.5, 1]}"),
        "s.yaml:3: split test: chains.part: .* cut different sets of chains",
    ),
    "the same, unlike a third split": (
        split("", "chains: {depth: 4, part: [0, 0.5]}", "chains: {depth: 3-4, part: [0.5, 1], unlike: other}")
        + "  other: {chain: F1 F2}",
        "cut different sets of chains.*add `unlike: train`",
    ),
    "a stage with another pool": (
        parted("chains: {depth: 4}\nstages: [{sweep: {chains.depth: [4, 3-4]}}]", "chains: {part: PART}"),
        r"that of train in stages.0 \(chains.depth=3-4\) cut different sets",
    ),
    "a stage with chains that unlike did not see": (
        split("stages: [{sweep: {chains.depth: 1-2}}]", "chains: {depth: 1}", "chains: {depth: 2, unlike: train}"),
        r"chains.unlike: keeps chains that compute the same as those of train in stages.0 \(chains.depth=2\)",
    ),
    "unlike across alphabets": (
        split("", "chain: F3 F2, elements: {alphabet: A-D}", "chains: {depth: 2, unlike: train}"),
        "chains.unlike: keeps chains that train has too",
    ),
    "unlike across arguments": (
        split("arguments: {F1: {n: 1-3}}", "chain: F1", "chains: {depth: 1, unlike: train}, arguments: {F1: {n: 2-9}}"),
        "chains.unlike: keeps chains that train has too",
    ),
    "chains without the definition": (
        parted(f"{TABLES}\nchains: {{depth: 2, of: T F3}}", "definitions: {T: {part: PART}}"),
        "definitions.T.part: does not reach chains without T",
    ),
    "a family in another order": (
        split(
            f"{TABLES}\nchain: T",
            f"definitions: {{T: {{part: {TRAIN}}}}}",
            f"definitions: {{T: {{part: {TEST}}}}}, elements: {{alphabet: D C B A}}",
        ),
        "cut different orderings of functions",
    ),
    "examples that fit both parts": (
        parted(f"{TABLES}\nchain: T\nsize: 60", "definitions: {T: {examples: 1, part: PART}}"),
        "its examples are so few",
    ),
    "a part of the elements in the test alone": (
        split("chain: F1", "", f"elements: {{part: {TEST}}}"),
        r"holds nothing out, since train has no such part; give that split `elements.part: \[0, 0.8\]`",
    ),
    "a part of a task in the test alone": (
        split(f"task: {TASK}\nsize: 9", "", "task: {part: [0, 0.1]}"),
        r"give that split `task.part: \[0.1, 1\]`",
    ),
    "a part of a pool against a list": (
        split("", "chains: [F1, F2, F3]", "chains: {depth: 1, part: [0.5, 1]}"),
        "write `unlike: train` in its place",
    ),
    "a component without the part": (
        split(
            "size: 30",
            f"mix: [{{weight: 1, chain: F1, elements: {{part: {TRAIN}}}}}, {{weight: 1, chain: F2}}]",
            f"chains: [F1, F2], elements: {{part: {TEST}}}",
        ),
        "holds nothing out",
    ),
    "files of elements that overlap": (
        split("chain: F1", "elements: {file: first.txt}", "elements: {file: second.txt}"),
        "elements.file: has elements that the file of train has too",
    ),
    "record files with parts": (
        parted("files: all.jsonl", "elements: {part: PART}"),
        "s.yaml:2: splits.train.elements.part: does not reach record files",
    ),
    "one file for both parts of a task": (
        parted("", "files: all.jsonl, task: {name: paths, part: PART}"),
        "splits.test.task.part: does not reach record files",
    ),
    "unlike beside a task": (
        split("size: 30", f"chain: F1, {WITH_TASK}", f"chains: {{depth: 1, unlike: train}}, {WITH_TASK}"),
        "chains.unlike: does not reach the task",
    ),
    "one variant of a sweep": (
        parted(f"size: 9\nsweep: {{recipe: {{a: {{chain: F1}}, b: {{task: {TASK}}}}}}}", "elements: {part: PART}"),
        "does not reach the task",
    ),
}

APART = {
    "both parts in a mix": parted(BOTH, "elements: {part: PART}, task: {part: PART}"),
    "unlike mends different pools": split(
        SMALL, "chains: {depth: 2, part: [0, 0.3]}", "chains: {depth: 2-3, part: [0.3, 1], unlike: train}"
    ),
    "every chain has the definition": parted(
        f"{TABLES}\nchains: {{steps: [T, T F3]}}", "definitions: {T: {part: PART}}"
    ),
    "elements.part covers the other chains": parted(
        f"{TABLES}\nchains: {{depth: 2, of: T F3}}", "definitions: {T: {part: PART}}, elements: {part: PART}"
    ),
    "enough examples": parted(f"{TABLES}\nchain: T", "definitions: {T: {examples: 6, part: PART}}"),
    "a test part at another length": split(f"{SMALL}\nchain: F1", "", f"elements: {{length: 3, part: {TEST}}}"),
    "files of elements that do not overlap": split(
        "chain: F1", "elements: {file: first.txt}", "elements: {file: third.txt}"
    ),
    "parts of files that overlap": split(
        "chain: F1", "elements: {file: first.txt, part: [0, 0.5]}", "elements: {file: second.txt, part: [0.5, 1]}"
    ),
    "stages with the same pool": parted(
        f"{SMALL}\nchains: {{depth: 2-4, balance: depth}}\nstages: [{{sweep: {{chains.depth: 2-4}}}}]",
        "chains: {part: PART}",
    ),
}


@pytest.fixture(autouse=True)
def _files_of_elements(write):
    for name, letters in (("first", "ABCDEFGHIJKL"), ("second", "GHIJKLMNOPQR"), ("third", "XYZ")):
        write(f"{name}.txt", "\n".join(letters))


def prompts(split):
    return {record["input"] for record in load("s.yaml", split)}


@pytest.mark.parametrize(("text", "message"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_refused_with_its_mend(write, alchemy, text, message):
    write("s.yaml", text)
    assert re.search(message, alchemy("run s.yaml", status=2).err)


@pytest.mark.parametrize("text", APART.values(), ids=APART)
def test_splits_that_are_apart_are_accepted(write, text):
    write("s.yaml", text)
    assert prompts("train").isdisjoint(prompts("test"))


def test_parts_that_overlap_share_problems_on_purpose(write):
    write("s.yaml", split(f"{SMALL}\nchain: F1", "elements: {part: [0, 1]}", f"elements: {{part: {TEST}}}"))
    assert prompts("test") < prompts("train")


def test_an_override_does_not_excuse_a_leak():
    with pytest.raises(SpecError, match="does not reach the task expressions"):
        load("shifts/length", "train", overrides={"task": "expressions"})
