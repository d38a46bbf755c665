"""The pages of docs/ that are generated from the code, and docs/schemas/. Run this to write them again."""

import inspect
import json
import re
from collections import Counter
from typing import Literal, get_args, get_origin, get_type_hints

import numpy as np

import alchemy_core
from alchemy_core.check.authoring.catalogue import catalogue
from alchemy_core.cli.help_pages import argument_name, explanation, summary, usage_name
from alchemy_core.lab.settings.schemas import LAB
from alchemy_core.plugin.registry import load_plugins
from alchemy_core.spec.editor_schemas import editor_schema
from alchemy_core.spec.schemas.record_schemas import published_schema, record_schema
from alchemy_core.spec.schemas.spec_schema import SPEC, SPLIT
from alchemy_core.spec.sections import DESCRIPTION
from gallery import gallery_page
from helpers import ROOT, commands

FOLDER = ROOT / "docs" / "reference"
SCHEMAS = ROOT / "docs" / "schemas"

KEYS_INTRODUCTION = """# Spec keys

This page is generated from the code. An indented key belongs to the key above it, so `length` under `elements` is
`elements.length`. A link leads to a fuller explanation, and [Specs](specs.md#limits) has the limits.
"""
EXPLAINED_IN = {
    "specs.md": "transformations sweep",
    "problems-and-splits.md": "size chains arguments definitions mix splits",
    "tasks.md": "task",
    "templates-edits-and-notations.md": "template edits notation",
    "experiments.md": "files stages finetune select",
    "models.md": "model",
    "objectives.md": "objective rehearse",
    "scoring.md": "interventions metrics baselines",
    "looking-inside-a-model.md": "probes",
    "reports-and-comparisons.md": "description labels",
}
COMMANDS_INTRODUCTION = """# Commands

This page is generated from the code. `--help` after a command adds an example.

Results go to standard output, and progress and errors to standard error. The exit status is 0 for success, 1 when data
fails a check, and 2 for a wrong call, spec or plugin, or a file that cannot be written.

A command takes the shared options that its section names. `--plugin` is one of them, except in these commands:
{without_plugin}.

## Shell completion

```bash
alchemy --install-completion
```

In a new terminal, Tab then completes commands and options, also those of plugins. Where a spec is wanted, it offers the
shipped specs beside your files. This works in bash, fish and zsh, where the first Tab in a terminal only loads it.

The command writes a script to your home folder, and for bash and zsh it adds to `.bashrc` or `.zshrc`. To install the
script yourself, print it with `alchemy --show-completion`.
"""
CATALOGUE_INTRODUCTION = """# Catalogue

The built-in plugins with their parameters, which `alchemy plugins list` also shows. This page is generated from the
code.
"""
IN_THE_GALLERY = ("templates", "edits", "notations", "tasks")
PYTHON_INTRODUCTION = """# Python API

This page is generated from the docstrings. A `spec` may be a path, a shipped spec's name or a dict. `overrides` maps
dotted keys to values, as `--set` does, and `plugins` takes files, modules and decorated functions.

```python
import alchemy_core

dataset = alchemy_core.load({"chain": "F1 F2"})
assert dataset[731]["output"] == "N O P Q [F2] <answer> O P Q N"
assert dataset.solve("A B C D [F1] [F2] <think>").answer == "O P Q N"
```
"""
NOT_DESCRIBED = {"__version__", "Batch", "StepFault", "hookimpl"}
NEVER_CONSTRUCTED = {"Attempts", "Dataset", "Examples", "JudgedRow", "Learner", "TaskRules", "Transformations"}
WITH_METHODS = {"TaskRules", "Transformations"}


def keys_page():
    keys = SPEC["properties"] | {"description": DESCRIPTION} | LAB
    of_splits = {name: key for name, key in keys.items() if name in SPLIT}
    others = {name: key for name, key in keys.items() if name not in SPLIT}
    lines = [KEYS_INTRODUCTION, "## At the top level, or in a split\n", *key_lines(of_splits)]
    return "\n".join([*lines, "\n## At the top level only\n", *key_lines(others), ""])


def inner_keys(key):
    """Those of a mapping, of the items of a list, or of the entries that the user names."""
    holders = (key, key.get("items"), key.get("additionalProperties"))
    return next((holder["properties"] for holder in holders if isinstance(holder, dict) and "properties" in holder), {})


def key_lines(keys, indent=""):
    pages = {name: page for page, names in EXPLAINED_IN.items() for name in names.split()}
    for name, key in keys.items():
        if "description" not in key:
            continue
        inner, sentences = inner_keys(key), key_sentences(key)
        if name in ("finetune", "stages"):
            inner = {own: inner[own] for own in inner if own not in keys["training"]["properties"]}
        elif name == "splits":
            inner = {}
        elif name == "mix":
            sentences.append(f"Each may set its own {code_list(own for own in inner if own in keys)}.")
            inner = {own: inner[own] for own in inner if own not in keys}
        is_linked = name in pages and (not indent or pages[name] == "objectives.md")
        yield f"{indent}- {f'[`{name}`]({pages[name]})' if is_linked else f'`{name}`'}: {' '.join(sentences)}"
        yield from key_lines(inner, indent + "    ")


def key_sentences(key):
    sentences = [key["description"]]
    choices = [choice for choice in key.get("enum", ()) if choice is not None]
    if len(choices) > 1 and not all(f"`{choice}`" in key["description"] for choice in choices):
        sentences.append(f"One of {code_list(choices)}.")
    if key.get("default") is not None and not re.search(r"Default: |\(the default\)", key["description"]):
        sentences.append(f"Default: `{key['default']}`.")
    return sentences


def code_list(words):
    return ", ".join(f"`{word}`" for word in words)


def commands_page():
    known = commands()
    rows = {path: parameter_rows(command) for path, command in known.items()}
    shared = {}
    for (name, text), count in Counter(row for own in rows.values() for row in own).most_common():
        if count > 1:
            shared.setdefault(name, text)
    without_plugin = [" ".join(path) for path, own in rows.items() if "--plugin FILE.py" not in dict(own)]
    lines = [
        COMMANDS_INTRODUCTION.format(without_plugin=code_list(without_plugin)),
        "## Shared arguments and options\n",
    ]
    lines += [f"- `{name}`: {text}" for name, text in shared.items()]
    for path, command in known.items():
        usage = " ".join(["alchemy", *path, *map(usage_name, visible(command, "argument"))])
        own = [f"- `{name}`: {text}" for name, text in rows[path] if shared.get(name) != text]
        flags = [re.search(r"--[\w-]+", name) for name, text in rows[path] if shared.get(name) == text]
        others = [f"- Shared: {code_list(flag[0] for flag in flags if flag)}."] if any(flags) else []
        lines += [f"\n## `{usage}`\n\n{summary(command)}\n", *own, *others]
    return "\n".join(lines) + "\n"


def visible(command, kind):
    return [own for own in command.params if own.param_type_name == kind and not getattr(own, "hidden", False)]


def parameter_rows(command):
    """The name and the explanation of each argument and option."""
    hints = get_type_hints(command.callback)
    names = {own: argument_name(own) for own in visible(command, "argument")}
    names |= {own: option_name(own) for own in visible(command, "option")}
    return [(name, with_choices(own, hints[own.name])) for own, name in names.items()]


def option_name(option):
    flags = ", ".join([*sorted(option.opts, key=lambda flag: flag.startswith("--")), *option.secondary_opts])
    return flags if option.is_flag else f"{flags} {option.metavar or option.name.upper()}"


def choices_in(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices_in(inner)]


def with_choices(parameter, annotation):
    """A parameter's explanation, and the choices that it does not name."""
    text = explanation(parameter)
    choices = choices_in(annotation)
    if all(f"`{choice}`" in text for choice in choices):
        return text
    return text.replace(parameter.help, f"{parameter.help} One of {code_list(choices)}.", 1)


def catalogue_page():
    lines = [CATALOGUE_INTRODUCTION]
    for kind, entries in catalogue().items():
        if built_in := [entry for entry in entries if entry["origin"].startswith("alchemy-core")]:
            listed = signature_lines(kind, built_in) if kind in IN_THE_GALLERY else example_lines(built_in)
            lines += [f"## {kind.capitalize()}\n", *listed, ""]
    return "\n".join(lines)


def signature_lines(kind, entries):
    yield f"The [gallery](../gallery.md#{kind}) describes each, and shows a record.\n"
    for entry in entries:
        yield f"- `{entry['signature']}`"


def example_lines(entries):
    given, count = Counter(entry["example"].partition(" -> ")[0] for entry in entries).most_common(1)[0]
    if is_shared := bool(given) and count > 1:
        yield f"Where an example shows no input, it is `{given}`.\n"
    for entry in entries:
        example = entry["example"].removeprefix(f"{given} -> ") if is_shared else entry["example"]
        summary = entry["summary"].replace("<", "&lt;")
        yield f"- `{entry['signature']}`: {summary}" + (f"<br>\n  `{example}`" if example else "")


def python_page():
    from alchemy_core import lab

    lines, done = [PYTHON_INTRODUCTION], set(NOT_DESCRIBED)
    for module in (alchemy_core, lab):
        lines.append(f"## `{module.__name__}`\n")
        if again := sorted(done.intersection(module.__all__) - NOT_DESCRIBED):
            lines.append(f"It also has {code_list(again)}, as above.\n")
        for name in sorted(set(module.__all__) - done, key=str.lower):
            value = getattr(module, name)
            lines.append(f"### `{name}`\n\n{signature_of(name, value)}{described(value)}\n")
            if name in WITH_METHODS:
                lines += [*method_lines(value), ""]
        done.update(module.__all__)
    return "\n".join(lines)


def signature_of(name, value):
    if name in NEVER_CONSTRUCTED or (isinstance(value, type) and issubclass(value, Exception | np.ndarray)):
        return ""
    return f"`{name}{parameters_of(value)}`\n\n"


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    public = [parameter for parameter in parameters if parameter.name != "self" and parameter.name[0] != "_"]
    bare = [parameter.replace(annotation=parameter.empty) for parameter in public]
    return re.sub("<function .*?>", "...", str(inspect.Signature(bare)))


def method_lines(owner):
    for name, method in vars(owner).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            text = " ".join((method.__doc__ or "").split())  # a second paragraph would end the list
            yield f"- `{name}{parameters_of(method)}`" + (f": {text}" if text else "")


def described(value):
    text = inspect.getdoc(value).partition("\n\n>>>")[0]
    listed = re.sub(r"^(\w+(?:, \w+)*|\w+\(.*?\)): ", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"(?<!\n)\n    ", "\n  ", listed)


GENERATED = {
    "spec-keys.md": keys_page,
    "commands.md": commands_page,
    "catalogue.md": catalogue_page,
    "../gallery.md": gallery_page,
    "python-api.md": python_page,
}

if __name__ == "__main__":
    for name, page in GENERATED.items():
        (FOLDER / name).write_text(page(), encoding="utf-8")
    schemas = {"spec": editor_schema(load_plugins()), "record": record_schema(), "published": published_schema()}
    for name, schema in schemas.items():
        (SCHEMAS / f"{name}.schema.json").write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
