"""The page docs/gallery.md: a record of each built-in template, edit, notation and task, and of each shipped spec."""

import re
import textwrap

from alchemy_core.plugin import load_plugins
from alchemy_core.records import Dataset
from alchemy_core.spec import Loader, describe_shipped
from alchemy_core.utils.arrays.indices import spread

INTRODUCTION = """# Gallery

A real record of each template, edit, notation, task and spec that ships with Alchemy. This page is generated from the
code, and it wraps long lines. To see more records of a spec, run `alchemy preview NAME`.
"""
TEMPLATES = """## Templates

A [template](reference/templates-edits-and-notations.md) decides what the reasoning shows. A spec picks one as in
`template: named`. In these records `[F1]` is ROT13, `[F2]` shifts the element to the left, and `[F3]` reverses it.
The record of `worked` adds two numbers, since those three have no working to show.
"""
EDITS = """## Edits

An edit changes the reasoning on purpose, as in `edits: {mode: slip, p: 0.1}`. Here each is applied to the record that
[`cot`](#cot) shows above. `skip` has `first: 1`, and the others have `p: 1`.
"""
NOTATIONS = """## Notations

A notation spells a record as text. A spec picks one as in `notation: prose`.
"""
TASKS = """## Tasks

A [task](reference/tasks.md) makes problems that are not chains. A spec picks one as in `task: paths`. These records
have the default [parameters](reference/catalogue.md#tasks), and `reasoning_gym` has `dataset: chain_sum`.
"""
FOLDERS_OF_SPECS = {
    "": """## Published datasets

These specs write the eight files of DataAlchemy, as in `alchemy run F1F2`.
""",
    "shifts": """## Shifts

Each of these specs moves the tests away from the training data in one way. The record is from its last test split.
""",
    "tasks": """## Specs of tasks

These specs set up a problem for a model to learn, or to be asked. Some use chains, and some the tasks above.
""",
    "experiments": """## Experiments

Each of these specs asks a question, which `alchemy experiment NAME` answers by training models. [Results](results.md)
has the answers. The record is from the training split, and shows reasoning if any variant has some.
""",
}

CHAIN = {"elements": {"length": 3}, "chain": ["F1", "F2", "F3"]}
ADDITION = {
    "elements": {"alphabet": "0-9", "length": 3},
    "transformations": {"plus": {"primitive": "add", "other": ["1", "9", "5"]}},
    "chain": ["plus"],
}
A_B_C = 28
A_B_C_D = 731
MOST_CHARACTERS = 500
WIDTH = 90

GYM_SPEC = {"task": {"name": "reasoning_gym", "dataset": "chain_sum"}, "size": 1}
GYM_RECORD = {
    "input": "State the final answer to the following arithmetic problem: 4055 - 1155 = [reasoning_gym] <answer>",
    "output": "2900",
}
"""That package is optional and slow to import, so its record is kept here. test_gym.py checks it."""


def gallery_page():
    registry = load_plugins()
    kinds = [
        (TEMPLATES, registry.templates, template_record),
        (EDITS, registry.edits, edit_record),
        (NOTATIONS, registry.notations, notation_record),
        (TASKS, registry.tasks, task_record),
    ]
    parts = [INTRODUCTION]
    for introduction, plugins, record_of in kinds:
        parts.append(introduction)
        for plugin in filter(registry.is_built_in, plugins.values()):
            parts.append(entry(plugin.name, plugin.summary, record_of(plugin.name)))

    shown_folder = None
    for spec in describe_shipped():
        folder = spec.name.rpartition("/")[0]
        if folder != shown_folder:
            parts.append(FOLDERS_OF_SPECS[folder])
            shown_folder = folder
        parts.append(entry(spec.name, spec.description or "", spec_record(spec.path, folder)))
    return "\n".join(parts)


def variants_of(spec):
    """Without the checks for leaks and idle keys, which other tests make, and which take most of the time."""
    return Loader().variants(spec, need_chains=False)


def dataset_of(spec):
    return Dataset(variants_of(spec)[0])


def template_record(name):
    return dataset_of((ADDITION if name == "worked" else CHAIN) | {"template": name})[A_B_C]


def edit_record(name):
    edits = {"mode": name, "first": 1} if name == "skip" else {"mode": name, "p": 1}
    return dataset_of(CHAIN | {"edits": edits})[A_B_C]


def notation_record(name):
    return dataset_of(CHAIN | {"notation": name})[A_B_C]


def task_record(name):
    if name == "reasoning_gym":
        return GYM_RECORD
    return dataset_of({"task": name, "size": 1})[0]


def spec_record(path, folder):
    """For a shift, a record of the last test. Else one of the training split, with reasoning if any variant has it."""
    variants = variants_of(path)
    if folder == "shifts":
        return telling_record(Dataset(variants[-1], variants[-1].test_splits[-1]))

    for variant in variants:
        record = telling_record(Dataset(variant, variant.trained_splits[0]))
        if record["reasoning"]:
            break
    return record


def telling_record(dataset):
    """Of a few records, the first that shows noise or nesting, or else the first. If it is long, a short one."""
    records = dataset.__getitems__([(A_B_C_D + offset) % dataset.size for offset in range(4)])
    record = max(records, key=lambda record: "<unk>" in record["input"] or "(" in record["input"])
    if length(record) <= MOST_CHARACTERS:
        return record
    return min(dataset.__getitems__(spread(dataset.size, 16)), key=length)


def length(record):
    return len(record["input"]) + len(record["output"])


def entry(name, text, record):
    fields = "\n".join(field_lines(field, record[field]) for field in ("input", "output"))
    line = re.sub(r"<\w+>|--\w+|\[\w+\]", r"`\g<0>`", text)
    blocks = [f"### `{name}`", line, f"```text\n{fields}\n```\n"]
    return "\n\n".join(filter(None, blocks))


def field_lines(field, text):
    """A field's name, and beside it its text."""
    lines = []
    for line in text.split("\n"):
        lines += textwrap.wrap(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) or [""]
    block = textwrap.indent("\n".join(lines), " " * 8)
    return f"{field + ':':8}{block.lstrip()}"
