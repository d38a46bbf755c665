"""What the shell offers where a spec is wanted. Typer completes commands and options by itself."""

import re
from pathlib import Path

# Typer's scripts let the shell expand what is offered, so a name with any other character is left out.
_PLAIN_NAME = re.compile(r"[\w.,+=@/-]+")


def complete_spec(incomplete: str) -> list[str]:
    """The shipped specs and the files that begin with this text.

    If no shipped spec does, it offers nothing. The shell then completes files in its own way, which is better.
    """
    from alchemy_core.spec import shipped_specs

    shipped = [name for name in shipped_specs() if name.startswith(incomplete)]
    if not shipped:
        return []

    paths = [path for path in Path().glob(f"{incomplete}*") if not path.name.startswith(".")]
    files = [path.as_posix() + "/" if path.is_dir() else path.as_posix() for path in paths]
    return sorted({*shipped, *filter(_PLAIN_NAME.fullmatch, files)})
