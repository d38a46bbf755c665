"""The command that lists the shipped specs."""

import textwrap
from itertools import groupby

from alchemy_core.cli.options import JsonOption
from alchemy_core.cli.terminal import print_json, say
from alchemy_core.utils.wording import line_width


def specs(as_json: JsonOption = False) -> None:
    """List the specs that ship with Alchemy, and what each is for.

    Any command that takes a spec takes these names. `--json` also gives the path of each file.

    Example: `alchemy specs`
    """
    from alchemy_core.spec import SHIPPED, describe_shipped

    shipped = describe_shipped()
    if as_json:
        print_json({"specs": [spec._asdict() for spec in shipped]})
        return

    width = max(len(spec.name) for spec in shipped) + 2
    for _, of_folder in groupby(shipped, key=lambda spec: spec.path.parent):
        for spec in of_folder:
            say(_entry(spec.name, spec.description or "", width))
        say()
    say(f"`alchemy preview NAME` shows a spec's records. The files are in {SHIPPED}")


def _entry(name: str, description: str, width: int) -> str:
    """A name in a column of this width, and its description beside it."""
    lines = textwrap.wrap(description, max(line_width() - width, 30), break_on_hyphens=False)
    text = f"\n{' ' * width}".join(lines)
    return f"{name:{width}}{text}".rstrip()
