"""Sections: the top-level keys that plugins add to specs, such as the lab's `training` and `model`.

A section changes no record. Its schema is built and its values are read only for a spec that has one of its keys.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from alchemy_core.errors import PluginError
from alchemy_core.plugin import Registry, SpecSection, describe_failure
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.inheritance import rivals
from alchemy_core.spec.keys.declarations import Schema, schema_key
from alchemy_core.spec.places import Keys
from alchemy_core.spec.settings.variants import DESCRIPTION_SECTION, ConditionalValue, SplitRoles

# A section that took one of these would change records without a word. Do not add to them: a key that the core gains
# must give way to a plugin's key of the same name.
_RESERVED = frozenset(
    {"version", "splits", "sweep", "seed", "size", "elements", "transformations", "arguments", "definitions"}
    | {"chain", "chains", "task", "files", "mix", "template", "edits", "notation", "noise"}
)

DESCRIPTION = schema_key(
    "string null", "What the spec is for, such as the question of an experiment. Its report opens with this text."
)


class SectionContext(NamedTuple):
    """What a section is told about the rest of the spec."""

    splits: Sequence[str | None]
    """Their names. A spec without `splits` has one, called None."""
    spaced: bool
    """Whether single spaces stand between all symbols of all records."""
    registry: Registry
    faults: SpecFaults
    """The section adds its own to these, so that all are reported together."""


class SectionResult(NamedTuple):
    """What a section has made of its keys."""

    value: Any
    """It goes into `Spec.sections`."""
    resolved: Mapping[str, Any] = {}
    """The keys that go into `Spec.document`, and so into manifests."""
    roles: SplitRoles | None = None
    conditional_values: Sequence[ConditionalValue] = ()


class Section:
    """Several keys that are read together. For a single key, `SpecSection` is enough."""

    name: str
    """Its entry in `Spec.sections`."""
    keys: tuple[str, ...]
    lists_of_swept_keys: tuple[str, ...] = ()
    """Those of its keys whose values name keys of the sweep. A name is dropped once an override picks its value."""

    def schemas(self, registry: Registry) -> dict[str, Schema]:
        """The JSON Schema of each of its keys."""
        raise NotImplementedError

    def plugin_names(self, registry: Registry) -> Mapping[Keys, Sequence[str]]:
        """For an editor: the names that each key which names a plugin may have. A number stands for a list's items."""
        return {}

    def read(self, values: Mapping[str, Any], context: SectionContext) -> SectionResult:
        """Read those of its keys that a spec has. Their schemas have accepted them."""
        raise NotImplementedError

    def rivals(self, keys: Keys) -> set[str]:
        """The keys that may not stand beside the last of these. An override of that one drops them."""
        return set()

    def advice(self, dotted: str, *, uses_training_split: bool) -> str | None:
        """What to tell someone who sets this key for a command that only asks a model. None if it has an effect."""
        return "It is for a plugin, and changes no record; drop it"


class _SingleKey(Section):
    """A `SpecSection`, in the form that the reader of specs uses."""

    def __init__(self, given: SpecSection) -> None:
        self.name = given.key
        self.keys = (given.key,)
        self._given = given

    def schemas(self, registry: Registry) -> dict[str, Schema]:
        schema = dict(self._given.schema)
        if "$defs" in schema:  # so that its references lead there, and not to the top of the spec's schema
            schema.setdefault("$id", f"urn:alchemy:section:{self.name}")
        return {self.name: schema}

    def read(self, values: Mapping[str, Any], context: SectionContext) -> SectionResult:
        value = values[self.name]
        read = self._given.read
        if read is None:
            return SectionResult(value)

        with context.faults.at(self.name):
            try:
                value = read(value)
            except ValueError:
                raise
            except Exception as error:
                code = getattr(read, "__code__", None)
                failure = describe_failure(error, code.co_filename if code else None)
                raise PluginError(f"reading the section {self.name} raised {failure}") from None
        return SectionResult(value)


class _ContestedKey(Section):
    """A key that two plugins of one rank have. A spec that uses it is refused, and other specs are not."""

    def __init__(self, key: str, clash: str) -> None:
        self.name = key
        self.keys = (key,)
        self.clash = clash

    def schemas(self, registry: Registry) -> dict[str, Schema]:
        return {self.name: {}}

    def read(self, values: Mapping[str, Any], context: SectionContext) -> SectionResult:
        context.faults.add(self.keys, self.clash)
        return SectionResult(None)


class DescriptionSection(Section):
    """The key `description`. As a section it stays out of manifests, and gives way to a plugin's key of that name."""

    name = DESCRIPTION_SECTION
    keys = ("description",)

    def schemas(self, registry: Registry) -> dict[str, Schema]:
        return {"description": DESCRIPTION}

    def read(self, values: Mapping[str, Any], context: SectionContext) -> SectionResult:
        return SectionResult((values["description"] or "").strip())

    def advice(self, dotted: str, *, uses_training_split: bool) -> str | None:
        return "It changes no record; drop it"


class Sections:
    """The sections of the loaded plugins."""

    def __init__(self, registry: Registry, owners: Mapping[str, Section] | None = None) -> None:
        self._registry = registry
        self.owners = dict(owners or {})
        """The section of each key."""

    def used_in(self, keys: Iterable[str]) -> tuple[Section, ...]:
        """Those that own any of these keys."""
        used = [self.owners[key] for key in keys if key in self.owners]
        return tuple(dict.fromkeys(used))

    def owned_by(self, section: Section, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values whose keys belong to this section."""
        return {key: value for key, value in values.items() if self.owners.get(key) is section}

    def schemas(self, keys: Iterable[str]) -> dict[str, Schema]:
        """The schemas of all keys of the sections that own any of these."""
        schemas: dict[str, Schema] = {}
        for section in self.used_in(keys):
            schemas |= self.owned_by(section, section.schemas(self._registry))
        return schemas

    def rivals(self, keys: Keys) -> set[str]:
        """The keys that may not stand beside the last of these, whether they belong to a section or to the core."""
        owner = self.owners.get(str(keys[0]))
        return owner.rivals(keys) if owner else rivals(keys)

    @property
    def lists_of_swept_keys(self) -> list[str]:
        return [key for key, section in self.owners.items() if key in section.lists_of_swept_keys]

    @property
    def clashes(self) -> dict[str, str]:
        """For each key that two plugins of one rank have, why no spec can use it."""
        return {key: section.clash for key, section in self.owners.items() if isinstance(section, _ContestedKey)}


@cache
def sections_of(registry: Registry) -> Sections:
    """Ask the plugins for their sections, and decide which one gets each key."""
    offers: dict[str, list[tuple[str, Section]]] = {}
    for hook in reversed(registry.manager.hook.alchemy_spec_sections.get_hookimpls()):
        for section in _offered_by(hook.function):
            for key in section.keys:
                offers.setdefault(key, []).append((hook.plugin_name, section))

    owners: dict[str, Section] = {}
    for key, of_key in offers.items():
        try:
            owners[key] = registry.choose_offer("sections", key, of_key)
        except PluginError as clash:
            owners[key] = _ContestedKey(key, str(clash))
    owners.setdefault("description", DescriptionSection())
    return Sections(registry, owners)


def _offered_by(hook: Callable[[], object]) -> list[Section]:
    """The sections of one plugin. Its hook may give several, a single one, or None."""
    try:
        answer = hook()
        if answer is None:
            return []
        returned = list(answer) if isinstance(answer, Iterable) and not isinstance(answer, SpecSection) else [answer]
    except Exception as error:
        raise PluginError(f"the hook alchemy_spec_sections raised {describe_failure(error, None)}") from None
    return [_checked(item) for item in returned]


def _checked(returned: object) -> Section:
    """The section that a hook returned. It must have a valid schema, and take no key that describes records."""
    if isinstance(returned, SpecSection):
        _check_schema(returned)
        returned = _SingleKey(returned)
    if not isinstance(returned, Section):
        raise PluginError(f"the hook alchemy_spec_sections must return a list of SpecSection, and gave {returned!r}")

    for key in returned.keys:
        if key in _RESERVED:
            raise PluginError(f"specs use the key {key} for their records, so give the section another name")
    return returned


def _check_schema(section: SpecSection) -> None:
    from jsonschema import Draft202012Validator, SchemaError  # slow to import

    if not (isinstance(section.key, str) and section.key and "." not in section.key):
        raise PluginError(f"the key of a section is a name without dots, unlike {section.key!r}")
    if not isinstance(section.schema, Mapping):
        raise PluginError(f'the section {section.key} needs a JSON Schema, such as {{"type": "string"}}')
    try:
        Draft202012Validator.check_schema(dict(section.schema))
    except SchemaError as error:
        raise PluginError(f"the section {section.key} has an invalid schema: {error.message}") from None
