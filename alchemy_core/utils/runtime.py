"""What the running process offers: a log for warnings and progress, standard output, and optional packages."""

import logging
import sys
from importlib.util import find_spec
from typing import TextIO

from alchemy_core.errors import AlchemyError

log = logging.getLogger("alchemy")


def standard_output() -> TextIO:
    """Where results go, also while `print` is sent to standard error."""
    return sys.__stdout__ or sys.stdout


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise AlchemyError(f"this needs the {extra} extra; in your clone of Alchemy, run: pip install '.[{extra}]'")
