"""The command line: a host that gathers commands from plugins, and the commands of the folders below it.

Commands only parse and print. They import their work when they run, so that `--help` is quick.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.cli.command import Command
    from alchemy_core.cli.completion import complete_spec
    from alchemy_core.cli.exporter import add_exporter
    from alchemy_core.cli.options import (
        ChatOption,
        ClusterOption,
        ExplainOption,
        JsonOption,
        OutputFileOption,
        PluginOption,
        SetOption,
        SourcesArgument,
        SpecArgument,
        SpecOption,
        SplitOption,
        WorkersOption,
        loader,
        spec_options,
        workers_or_cores,
    )
    from alchemy_core.cli.startup import main
    from alchemy_core.cli.terminal import (
        print_json,
        print_table,
        print_warnings,
        progress_bar,
        report_written,
        say,
        tell,
    )

__all__ = ["main"]

open_door(__name__)
