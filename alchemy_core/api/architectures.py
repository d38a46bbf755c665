"""The `@architecture` decorator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Architecture:
    """A function or class that builds a PyTorch module."""

    name: str
    function: Callable[..., Any]


def architecture(function: Callable[..., Any]) -> Architecture:
    """Make a PyTorch module an architecture that a spec can name."""
    return Architecture(function.__name__, function)
