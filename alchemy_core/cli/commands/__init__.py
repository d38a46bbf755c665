"""The commands of the core. They come by the hook that any plugin can use."""

from typer import Typer

from alchemy_core.cli.command import Command
from alchemy_core.cli.commands import audit, compare, generate, plugins, predict, score, validate
from alchemy_core.plugin import hookimpl


@hookimpl
def alchemy_commands(app: Typer) -> None:
    make = app.command(cls=Command, rich_help_panel="Make data")
    make(generate.run)
    make(generate.preview)
    make(generate.generate)
    make(generate.noise)
    make(generate.mix)

    check = app.command(cls=Command, rich_help_panel="Check and score")
    check(validate.validate)
    check(audit.audit)
    check(predict.predict)
    check(score.score)
    check(compare.compare)

    app.command(cls=Command, rich_help_panel="Extend and export")(plugins.schema)

    group = Typer(no_args_is_help=True, help="List, create and check plugins.")
    group.command("list", cls=Command)(plugins.list_)
    group.command(cls=Command)(plugins.new)
    group.command(cls=Command)(plugins.check)
    app.add_typer(group, name="plugins", rich_help_panel="Extend and export")
