"""Reading the parameters of a task or a source. Each may have several values, of which a record draws one."""

from collections.abc import Mapping
from typing import Any

from alchemy_core.plugin import Parameters
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.declarations import defaults
from alchemy_core.spec.places import Keys
from alchemy_core.spec.symbols import chain_words, numbers_in

MAX_CHOICES = 4096


def drawn_values(
    parameters: Parameters, given: Mapping[str, Any], faults: SpecFaults, keys: Keys, owner: str
) -> dict[str, tuple[Any, ...]]:
    """The values of each parameter, as its annotation asks for them. `owner` names the plugin in messages."""
    schemas = parameters.schema["properties"]
    only_names = {**parameters.schema, "properties": {name: {} for name in schemas}}
    faults.parameters(given, only_names, keys, owner)  # finds those that are missing or unknown

    values = {name: (value,) for name, value in given.items() if name not in schemas}
    for name, written in (defaults(parameters.schema) | dict(given)).items():
        if name not in schemas:
            continue
        with faults.at(*keys, name):
            choices = _choices(written, schemas[name]) if name in given else [written]
            only_this = {"properties": {name: schemas[name]}}
            typed = [faults.parameters({name: choice}, only_this, keys, owner)[name] for choice in choices]
            if not faults.found:
                values[name] = tuple(parameters.convert_each(name, typed))
    return values


def _choices(written: Any, schema: Mapping[str, Any]) -> list[Any]:
    """A list or a range is drawn from, unless the parameter is itself a list. That may be written as words."""
    if "array" in schema["type"]:
        is_words = isinstance(written, str) and written != "null"
        return [list(chain_words(written))] if is_words else [written]

    items = written if isinstance(written, list) else [written]
    choices = []
    for item in items:
        choices += [item] if "string" in schema["type"] else numbers_in(item)
    if not 1 <= len(choices) <= MAX_CHOICES:
        raise ValueError(f"needs from 1 to {MAX_CHOICES:,} values to draw from")
    return choices
