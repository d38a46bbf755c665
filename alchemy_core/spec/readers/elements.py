"""Reading `elements`: all sequences of some atoms, the lines of a file, or what a source draws."""

from collections.abc import Mapping
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import Any

from alchemy_core.plugin import Registry
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.inheritance import named_keys
from alchemy_core.spec.keys.declarations import read_keys
from alchemy_core.spec.levels import DEFAULTS
from alchemy_core.spec.places import Keys
from alchemy_core.spec.readers.drawn_values import drawn_values
from alchemy_core.spec.settings.splits import CustomElements, Elements, ElementSettings
from alchemy_core.spec.symbols import in_order
from alchemy_core.utils.wording import suggest


def settle_files_and_sources(level: dict[str, Any], gives_length: bool, faults: SpecFaults) -> None:
    """Give a split's files of elements absolute paths. Beside a file or a source, drop the default length."""
    parts: dict[Keys, dict[str, Any]] = {(): level}
    if level.get("mix"):
        level["mix"] = [dict(component) for component in level["mix"]]
        parts |= {("mix", number): component for number, component in enumerate(level["mix"])}

    for keys, part in parts.items():
        given = part.get("elements", {})
        if given.get("file"):
            is_from_command = faults.place((*keys, "elements", "file")) == "--set"
            folder = Path() if is_from_command else faults.places.folder
            path = folder / expanduser(given["file"])  # noqa: PTH111 (that of Path raises for an unknown user)
            part["elements"] = given | {"file": str(path.absolute())}
        if not gives_length and (given.get("file") or given.get("source")):
            level["elements"] = {key: value for key, value in level["elements"].items() if key != "length"}


def read_elements(
    given: Mapping[str, Any], alphabet: tuple[str, ...], registry: Registry, faults: SpecFaults, keys: Keys
) -> tuple[Elements, ...]:
    """The elements of each length, or else those of a file or a source. There are none if a key is at fault."""
    keys = (*keys, "elements")
    length = DEFAULTS["elements"]["length"]
    settings = read_keys(ElementSettings, {"length": length, **given}, partial(faults.at, *keys))

    with faults.at(*keys, "positions" if settings.positions else "atoms"):
        atoms = in_order(settings.atoms, alphabet) or alphabet
        lengths = settings.length if "length" in given else ()
        if settings.file:
            return (Elements((), settings.part, CustomElements(Path(settings.file), atoms, lengths)),)
        if settings.source:
            return _from_source(settings, atoms, lengths, registry, faults, (*keys, "source"))
        return _all_sequences(settings, atoms, alphabet)
    return ()


def _all_sequences(
    settings: ElementSettings, atoms: tuple[str, ...], alphabet: tuple[str, ...]
) -> tuple[Elements, ...]:
    longest = max(settings.length, default=0)
    positions = tuple(in_order(allowed, alphabet) for allowed in settings.positions)
    if not positions:
        positions = (atoms,) * longest
    elif settings.length and longest != len(positions):
        raise ValueError(f"has {len(positions)} positions, but the length is {longest}")
    return tuple(Elements(positions[:length], settings.part) for length in settings.length)


def _from_source(
    settings: ElementSettings,
    atoms: tuple[str, ...],
    lengths: tuple[int, ...],
    registry: Registry,
    faults: SpecFaults,
    keys: Keys,
) -> tuple[Elements, ...]:
    """`lengths` are those that the spec gives. They go to a source that takes a length, and filter any other."""
    parameters = named_keys(settings.source)
    if "name" not in parameters:
        faults.add(keys, f"needs a name; {suggest('', registry.elements)}")
        return ()
    name = parameters.pop("name")
    source = registry.elements.get(name)
    if source is None:
        faults.add((*keys, "name"), registry.unknown("elements", name))
        return ()

    values = drawn_values(source.parameters, parameters, faults, keys, f"source {name}")
    if source.takes_length:
        values["length"] = settings.length
        lengths = ()
    return (Elements((), settings.part, CustomElements(source, atoms, lengths, values)),)
