"""The commands about plugins and schemas."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import print_json, say


def schema(kind: Annotated[Literal["spec", "record"], Argument(help="Which one.")], plugin: o.Plugin = None) -> None:
    """Print the JSON Schema of specs or of records.

    Example: `alchemy schema spec > alchemy.schema.json`
    """
    from alchemy_core.api.registry import load_plugins
    from alchemy_core.spec.editor import editor_schema, record_schema

    print_json(record_schema() if kind == "record" else editor_schema(load_plugins(plugin or ())))


def list_(plugin: o.Plugin = None, as_json: o.Json = False) -> None:
    """Show each primitive, template, edit and notation, with its origin, its parameters and an example.

    Example: `alchemy plugins list --plugin mine.py`
    """
    from alchemy_core.authoring.catalogue import catalogue

    found = catalogue(plugin or ())
    if as_json:
        print_json(found)
        return
    for kind, entries in found.items():
        if entries:
            say(kind.capitalize(), bold=True)
        for entry in entries:
            say(f"  {entry['signature']}  [{entry['origin']}]", "cyan")
            say("\n".join(f"      {line}" for line in (entry["summary"], entry["example"]) if line))


def new(
    name: Annotated[str, Argument(metavar="NAME", help="The name of its primitive and of its folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Make the folder in here.")] = Path(),
) -> None:
    """Write a small installable plugin, with a test and a spec.

    Example: `alchemy plugins new flip_front`
    """
    from alchemy_core.api.registry import load_plugins
    from alchemy_core.authoring.new_plugin import new_plugin

    folder = new_plugin(name, output, load_plugins())
    spec = next(folder.glob("*.yaml")).name
    say(
        f"Wrote {folder}. Next:\n  cd {shlex.quote(str(folder))}\n"
        f"  pip install -e . pytest\n  pytest\n  alchemy preview {spec}"
    )


def check(
    names: Annotated[
        list[str] | None, Argument(metavar="NAME...", help="Primitives and templates. Default: all.")
    ] = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Try primitives and templates on generated elements, and show the smallest that fails.

    Example: `alchemy plugins check --plugin mine.py`
    """
    from alchemy_core.authoring.contract import check_plugins

    faults = check_plugins(names or (), plugin or ())
    if as_json:
        print_json({name: {"ok": fault is None, "fault": fault} for name, fault in faults.items()})
    else:
        for name, fault in faults.items():
            say(f"FAILED  {fault}" if fault else f"ok      {name}", "red" if fault else None)
    raise Exit(int(any(faults.values())))
