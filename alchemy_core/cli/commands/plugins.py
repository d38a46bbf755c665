"""The commands about plugins and schemas."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Exit, Option

from alchemy_core.cli.options import JsonOption, PluginOption
from alchemy_core.cli.terminal import print_json, say, tell
from alchemy_core.errors import AlchemyError


def schema(
    kind: Annotated[
        Literal["spec", "record", "published"],
        Argument(
            metavar="KIND",
            help="`spec`, `record` for any dataset's records, or `published` for those of the published files.",
        ),
    ],
    plugin: PluginOption = None,
) -> None:
    """Print the JSON Schema of specs or of records.

    Example: `alchemy schema spec > alchemy.schema.json`
    """
    from alchemy_core.plugin import load_plugins
    from alchemy_core.spec import editor_schema, published_schema, record_schema

    if kind == "spec":
        print_json(editor_schema(load_plugins(plugin or ())))
    elif plugin:
        raise AlchemyError(f"plugins change only the schema of specs; leave --plugin out for the {kind} schema")
    else:
        print_json(record_schema() if kind == "record" else published_schema())


def list_(plugin: PluginOption = None, as_json: JsonOption = False) -> None:
    """List all plugins, with their origins, parameters and examples.

    Example: `alchemy plugins list --plugin mine.py`
    """
    from alchemy_core.check import catalogue

    found = catalogue(plugin or ())
    if as_json:
        print_json(found)
        return
    for kind, entries in found.items():
        if entries:
            say(kind.capitalize(), bold=True)
        for entry in entries:
            tell(f"  {entry['signature']}  [{entry['origin']}]", "cyan")
            tell("\n".join(f"      {line}" for line in (entry["summary"], entry["example"]) if line))


def new(
    context: Context,
    name: Annotated[str, Argument(metavar="NAME", help="The name of its function and of its folder.")],
    kind: Annotated[
        str, Option("--kind", metavar="KIND", help="The kind of plugin, such as task, template, command or exporter.")
    ] = "primitive",
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Make its folder inside this one.")] = Path(),
) -> None:
    """Write a small installable plugin, with a test and a spec.

    Example: `alchemy plugins new flip_front`
    """
    from alchemy_core.check import new_plugin

    folder = new_plugin(name, kind, output, _names_in_use(kind, context))
    spec = next(folder.glob("*.yaml"))
    if kind == "command":
        command = f"{name} {spec.name}"
    elif kind == "exporter":
        command = f"export {name} {spec.name} --output {name}.jsonl"
    elif "training:" in spec.read_text(encoding="utf-8"):
        command = f"experiment {spec.name}"
    else:
        command = f"preview {spec.name}"
    say(f"Wrote {folder}. Next:")
    for line in (f"cd {shlex.quote(str(folder))}", "pip install -e . pytest", "pytest", f"alchemy {command}"):
        say(f"  {line}")


def _names_in_use(kind: str, context: Context) -> list[str]:
    """The names of the installed plugins of one kind."""
    from alchemy_core.plugin import load_plugins

    alchemy: Any = context.find_root().command
    if kind == "command":
        return list(alchemy.commands)
    if kind == "exporter":
        return list(alchemy.commands["export"].commands)
    return [plugin.name for plugin in load_plugins().origins if plugin.kind == kind]


def check(
    names: Annotated[
        list[str] | None,
        Argument(metavar="NAME", help="The plugins to check. Default: those that `--plugin` gives, or else all."),
    ] = None,
    alphabet: Annotated[
        str | None,
        Option(metavar="ATOMS", help="Try primitives and element sources on these atoms, such as 0-9 or ACGT."),
    ] = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try plugins on generated records, and show what fails.

    Example: `alchemy plugins check --plugin mine.py`
    """
    from alchemy_core.check import check_plugins

    faults = check_plugins(names or (), plugin or (), alphabet)
    if as_json:
        print_json({name: {"ok": fault is None, "fault": fault} for name, fault in faults.items()})
    else:
        say(f"{sum(fault is None for fault in faults.values()):,} of {len(faults):,} passed.", bold=True)
        for name, fault in faults.items():
            say(f"FAILED  {fault}" if fault else f"ok      {name}", "red" if fault else None)
    raise Exit(int(any(faults.values())))
