"""The commands of the core. They come by the hook that any plugin can use."""

from typer import Typer

from alchemy_core.cli.command import Command
from alchemy_core.cli.commands import audit, compare, generate, plugins, predict, score, specs, validate
from alchemy_core.cli.help_pages import EXTEND, ORIGINAL, PlainGroup
from alchemy_core.plugin import hookimpl


@hookimpl
def alchemy_commands(app: Typer) -> None:
    make = app.command(cls=Command, rich_help_panel="Make data")
    make(specs.specs)
    make(generate.preview)
    make(generate.run)
    make(generate.mix)

    check = app.command(cls=Command, rich_help_panel="Check and score")
    check(validate.validate)
    check(audit.audit)
    check(predict.predict)
    check(score.score)
    check(compare.compare)

    original = app.command(cls=Command, rich_help_panel=ORIGINAL)
    original(generate.generate)
    original(generate.noise)

    app.command(cls=Command, rich_help_panel=EXTEND)(plugins.schema)

    group = Typer(cls=PlainGroup, no_args_is_help=True, help="List, create and check plugins.")
    group.command("list", cls=Command)(plugins.list_)
    group.command(cls=Command)(plugins.new)
    group.command(cls=Command)(plugins.check)
    app.add_typer(group, name="plugins", rich_help_panel=EXTEND)
