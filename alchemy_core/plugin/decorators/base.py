"""What every kind of plugin has in common."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, cast

from alchemy_core.errors import PluginError
from alchemy_core.plugin.parameters import unwrap

Alphabets: TypeAlias = str | Sequence[Sequence[str]]
Explainer: TypeAlias = Callable[..., str | None]
"""Says in plain language what a plugin does, with the values that it names filled in."""


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function under one of the decorators, with the name that specs use. Each kind of plugin is a subclass."""

    kind: ClassVar[str]
    """The name of its decorator, which messages and manifests use too."""
    name: str
    function: Callable[..., Any]

    @property
    def title(self) -> str:
        """Its kind and name, such as `primitive rot`. Manifests list it under this."""
        return f"{self.kind} {self.name}"

    @property
    def docstring(self) -> str:
        """Its author's docstring, or an empty text."""
        function = getattr(self.function, "func", self.function)  # a partial has the docstring of its class
        return inspect.getdoc(function) or ""

    @property
    def summary(self) -> str:
        """The first paragraph of its docstring, as one line."""
        paragraph = self.docstring.partition("\n\n")[0]
        return paragraph.replace("\n", " ")

    @property
    def source_file(self) -> str | None:
        """The file in which its author defined it."""
        code = getattr(unwrap(self.function), "__code__", None)
        return code.co_filename if code else None

    @property
    def definition_line(self) -> str:
        """Where its author defined it, as a further line of a message."""
        code = getattr(unwrap(self.function), "__code__", None)
        return f"\n  {code.co_filename}:{code.co_firstlineno}: def {self.name}" if code else ""

    def describe_failure(self, error: BaseException) -> str:
        """An exception that it raised, with the line of its author's file."""
        return describe_failure(error, self.source_file)


def describe_failure(error: BaseException, filename: str | None) -> str:
    """An exception in one line, followed by the last line of `filename` that it passed through."""
    text = str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == filename]
    if not frames:
        return text
    last = frames[-1]
    return f"{text}\n  {last.filename}:{last.lineno}: {last.line}"


def plugin_name(function: Callable[..., Any], name: str | None, decorator: str) -> str:
    """The name that a decorator was given, or else that of its function."""
    if not callable(function):
        raise PluginError(f"@{decorator} takes its options by keyword, as in @{decorator}(name={function!r})")
    name = name or getattr(function, "__name__", None)
    if not name:
        raise PluginError(f'{function!r} has no name; give it one with {decorator}(..., name="mine")')
    return name


def require_identifier(name: str, decorator: str) -> None:
    """Refuse a name that could not be a column of the results, or part of a file's name."""
    if not name.isidentifier():
        raise PluginError(f'{name!r} is no name of letters, digits and _; give one with {decorator}(..., name="mine")')


def as_alphabets(alphabets: Alphabets) -> tuple[Sequence[str], ...]:
    """The option `alphabets` as a tuple. One alphabet may stand alone: as text, or as a list of single characters."""
    is_one_alphabet = all(isinstance(atom, str) and len(atom) == 1 for atom in alphabets)
    if alphabets and is_one_alphabet:
        return (cast(Sequence[str], alphabets),)
    return tuple(alphabets)
