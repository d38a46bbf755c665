"""Reading `elements`: all sequences of some atoms, the lines of a file, or what a source draws."""

from collections.abc import Mapping
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

from alchemy_core.plugin import Parameters, Registry
from alchemy_core.spec import symbols
from alchemy_core.spec.declarations import defaults, read_keys
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.inheritance import named_keys
from alchemy_core.spec.model import Elements, ElementSettings, OwnElements
from alchemy_core.spec.places import Keys
from alchemy_core.utils.wording import suggest

_USUAL_LENGTH = 4


def settle_own_inputs(level: dict[str, Any], gives_length: bool, faults: SpecFaults) -> None:
    """Give a split's files of elements absolute paths. A file or a source has its own lengths, and so no default."""
    if level.get("mix"):
        level["mix"] = [dict(component) for component in level["mix"]]
    for keys, part in (((), level), *((("mix", number), part) for number, part in enumerate(level.get("mix") or ()))):
        given = part.get("elements", {})
        if given.get("file"):
            folder = Path() if faults.place((*keys, "elements", "file")) == "--set" else faults.places.folder
            part["elements"] = given | {"file": str((folder / expanduser(given["file"])).absolute())}  # noqa: PTH111
        if not gives_length and (given.get("file") or given.get("source")):
            level["elements"] = {key: value for key, value in level["elements"].items() if key != "length"}


def read_elements(
    given: Mapping[str, Any], alphabet: tuple[str, ...], registry: Registry, faults: SpecFaults, keys: Keys
) -> tuple[Elements, ...]:
    """One for each length, or else one for a file or a source."""
    at = partial(faults.at, *keys, "elements")
    settings = read_keys(ElementSettings, {"length": _USUAL_LENGTH, **given}, at)
    with at("positions" if settings.positions else "atoms"):
        atoms = symbols.in_order(settings.atoms, alphabet) or alphabet
        lengths = settings.length if "length" in given else ()
        if settings.file:
            return (Elements((), settings.part, OwnElements(Path(settings.file), atoms, lengths)),)
        if settings.source:
            written = named_keys(settings.source)
            keys = (*keys, "elements", "source")
            if "name" not in written:
                faults.add(keys, f"needs a name; {suggest('', registry.elements)}")
            elif (source := registry.elements.get(name := written.pop("name"))) is None:
                faults.add((*keys, "name"), registry.unknown("elements", name))
            else:
                values = drawn_values(source.parameters, written, faults, keys, f"source {name}")
                if source.takes_length:
                    values["length"] = settings.length
                    lengths = ()
                return (Elements((), settings.part, OwnElements(source, atoms, lengths, values)),)
            return ()
        longest = max(settings.length, default=0)
        positions = tuple(symbols.in_order(allowed, alphabet) for allowed in settings.positions)
        if positions and settings.length and longest != len(positions):
            raise ValueError(f"has {len(positions)} positions, but the length is {longest}")
        return tuple(Elements((positions or (atoms,) * longest)[:length], settings.part) for length in settings.length)
    return ()


def drawn_values(
    parameters: Parameters, given: Mapping[str, Any], faults: SpecFaults, keys: Keys, owner: str
) -> dict[str, tuple[Any, ...]]:
    """The values of each parameter, as its annotation asks for them. Of several, each record draws one."""
    known = parameters.schema["properties"]
    faults.parameters(given, {**parameters.schema, "properties": {name: {} for name in known}}, keys, owner)
    values = {name: (value,) for name, value in given.items() if name not in known}
    for name, written in (defaults(parameters.schema) | dict(given)).items():
        if name not in known:
            continue
        with faults.at(*keys, name):
            one = {"properties": {name: known[name]}}
            choices = _choices(written, known[name]) if name in given else [written]
            typed = [faults.parameters({name: choice}, one, keys, owner)[name] for choice in choices]
            if not faults.found:
                values[name] = tuple(parameters.convert_each(name, typed))
    return values


def _choices(written: Any, schema: Mapping[str, Any]) -> list[Any]:
    """A list or a range is drawn from, unless the parameter is itself a list. That may be written as words."""
    if "array" in schema["type"]:
        return [list(symbols.chain_words(written)) if isinstance(written, str) and written != "null" else written]
    choices = written if isinstance(written, list) else [written]
    if "string" not in schema["type"]:
        choices = [number for choice in choices for number in symbols.numbers_in(choice)]
    if not 1 <= len(choices) <= symbols.MAX_DEPTH:
        raise ValueError(f"needs from 1 to {symbols.MAX_DEPTH:,} values to draw from")
    return choices
