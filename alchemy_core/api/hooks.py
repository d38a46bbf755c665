"""The hooks that a plugin may implement."""

from collections.abc import Iterable

import pluggy

from alchemy_core.api.architectures import Architecture
from alchemy_core.api.edits import Edit
from alchemy_core.api.notations import Notation
from alchemy_core.api.primitives import Primitive
from alchemy_core.api.templates import Template

hookspec = pluggy.HookspecMarker("alchemy")
hookimpl = pluggy.HookimplMarker("alchemy")


@hookspec
def alchemy_primitives() -> Iterable[Primitive]:
    """Return functions decorated with `@primitive`."""
    raise NotImplementedError


@hookspec
def alchemy_templates() -> Iterable[Template]:
    """Return functions decorated with `@template`."""
    raise NotImplementedError


@hookspec
def alchemy_edits() -> Iterable[Edit]:
    """Return functions decorated with `@edit`."""
    raise NotImplementedError


@hookspec
def alchemy_notations() -> Iterable[Notation]:
    """Return functions decorated with `@notation`."""
    raise NotImplementedError


@hookspec
def alchemy_architectures() -> Iterable[Architecture]:
    """Return PyTorch modules decorated with `@architecture`."""
    raise NotImplementedError
