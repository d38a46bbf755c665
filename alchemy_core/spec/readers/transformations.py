"""Reading `transformations`, and the `arguments` and `definitions` that are drawn for them."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

from alchemy_core.plugin import Primitive, Registry
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.keys.coercion import coerce
from alchemy_core.spec.keys.declarations import defaults, read_keys
from alchemy_core.spec.keys.full_check import check
from alchemy_core.spec.schemas.spec_schema import PREDEFINED
from alchemy_core.spec.settings.rules import Argument, Call, Definition
from alchemy_core.spec.symbols import MAX_ATOMS, chain_words, check_symbol, numbers_in, read_atoms, read_chain
from alchemy_core.utils.wording import quote, suggest

_MOST_CALLS = 256
_MOST_NESTED = 32
_DEFAULT_EXAMPLES = 4


class TransformationReader:
    """Reads these keys of one split, after inheritance, and writes the checked parameters back into `level`."""

    def __init__(self, level: dict[str, Any], registry: Registry, faults: SpecFaults) -> None:
        level["transformations"] = dict(level["transformations"])
        self._given: dict[str, dict[str, Any]] = level["transformations"]
        self._arguments = _without_nulls(level.get("arguments"))
        self._definitions = _without_nulls(level.get("definitions"))
        self._registry = registry
        self._faults = faults
        self._calls: dict[str, tuple[Call, ...]] = {}

        mix = level.get("mix") or ()
        has_task = any(part.get("task") for part in (level, *mix))
        self._second_elements = self._find_second_elements() if has_task else {}

    def transformations(self) -> dict[str, tuple[Call, ...]]:
        """The calls that each transformation makes. Read these before the arguments and the definitions."""
        return {name: self._calls_of(name, ()) for name in self._given}

    def arguments(self) -> dict[str, tuple[Argument, ...]]:
        """The arguments of each transformation that has any."""
        found = {}
        for name in self._arguments | self._second_elements:
            call = self._only_call("arguments", name)
            arguments = self._arguments_of(name, call.primitive) if call else ()
            if arguments:
                found[name] = arguments
        return found

    def definitions(self) -> dict[str, Definition]:
        """The definition of each transformation that has one."""
        found = {}
        for name, given in self._definitions.items():
            call = self._only_call("definitions", name)
            if call is None:
                continue
            with self._faults.at("definitions", name):
                self._check_family(name, call)
                definition = read_keys(Definition, given, partial(self._faults.at, "definitions", name))
                found[name] = _with_defaults(definition)
        return found

    def _find_second_elements(self) -> dict[str, dict[str, str]]:
        """Beside a task, a list of atoms that a primitive needs and is not given is a second element."""
        found = {}
        for name, given in self._given.items():
            wanted = given.get("primitive", "")
            primitive = self._registry.primitives.get(wanted)
            if primitive is None or _is_predefined(name, wanted):  # F1, F2 and F3 take no second element
                continue
            schemas = primitive.schema["properties"]
            missing = [key for key in primitive.schema["required"] if key not in given]
            lists = [key for key in missing if schemas[key].get("items") == {"type": ["string"]}]
            if lists:
                found[name] = dict.fromkeys(lists, "element")
        return found

    def _drawn_arguments(self, name: str) -> dict[str, Any]:
        """The values that each drawn parameter of a transformation takes, as they were written."""
        return _without_nulls(self._second_elements.get(name, {}) | self._arguments.get(name, {}))

    def _arguments_of(self, name: str, primitive: Primitive) -> tuple[Argument, ...]:
        """A transformation's arguments, in the order of its primitive's parameters."""
        schemas = primitive.schema["properties"]
        arguments = {}
        for parameter, values in self._drawn_arguments(name).items():
            with self._faults.at("arguments", name, parameter):
                if parameter not in schemas:
                    raise ValueError(f"{primitive.name} has no such parameter; {suggest(parameter, schemas)}")
                arguments[parameter] = _read_argument(parameter, values, schemas[parameter])
        return tuple(arguments[parameter] for parameter in schemas if parameter in arguments)

    def _only_call(self, key: str, name: str) -> Call | None:
        """The call of a transformation that `arguments` or `definitions` names. None if that is at fault."""
        if name not in self._given:
            self._faults.add((key, name), f"unknown transformation {quote(name)}; {suggest(name, self._given)}")
            return None
        if "chain" in self._given[name]:
            self._faults.add((key, name), f"{name} is a chain; {key} are drawn for a transformation with a primitive")
            return None
        calls = self._calls[name]
        return calls[0] if calls else None

    def _check_family(self, name: str, call: Call) -> None:
        """A definition draws the seed of a primitive, so nothing else may choose the function."""
        primitive = call.primitive
        seed = primitive.schema["properties"].get("seed", {})
        if "integer" not in seed.get("type", ()):
            raise ValueError(f"{primitive.name} is no family of functions; use a primitive with a whole-number seed")
        if self._drawn_arguments(name):
            raise ValueError(f"{name} has arguments too; draw either its arguments or its definition")

        usual = defaults(primitive.schema)
        for parameter, value in call.parameters.items():
            is_drawn = primitive.shuffles or parameter == "seed"
            if is_drawn and value != usual.get(parameter):
                raise ValueError(f"is drawn for each record; remove {parameter} from transformations.{name}")

    def _calls_of(self, name: str, trail: tuple[str, ...]) -> tuple[Call, ...]:
        """The primitives that a transformation applies. `trail` are the named chains that have led to it."""
        if name not in self._calls:
            calls: tuple[Call, ...] = ()
            with self._faults.at("transformations", name):
                calls = self._read_transformation(name, trail)
            self._calls[name] = calls
        return self._calls[name]

    def _read_transformation(self, name: str, trail: tuple[str, ...]) -> tuple[Call, ...]:
        check_symbol(name, "name")
        if chain_words(name) != (name,):
            raise ValueError("write the name without brackets or commas; records add the brackets")
        if name in trail or len(trail) > _MOST_NESTED:
            raise ValueError(f"is defined through itself, or too many others: {' > '.join((*trail, name))}")

        given = dict(self._given[name])
        if given.keys() == {"chain"}:
            return self._chain_calls(given["chain"], (*trail, name))
        if "primitive" in given and "chain" not in given:
            wanted = given.pop("primitive")
            return self._primitive_call(name, wanted, given)

        message = "give either a primitive with its parameters, or a chain alone"
        if name not in PREDEFINED and name.upper() in PREDEFINED:
            message += f"; did you mean {name.upper()}?"
        raise ValueError(message)

    def _chain_calls(self, chain: Any, trail: tuple[str, ...]) -> tuple[Call, ...]:
        calls: tuple[Call, ...] = ()
        for step in read_chain(chain, self._given):
            if self._drawn_arguments(step) or step in self._definitions:
                mend = f"put {step} in the chain itself"
                raise ValueError(f"holds {step}, whose drawn values no prompt would show; {mend}")
            calls += self._calls_of(step, trail)
            if len(calls) > _MOST_CALLS:
                raise ValueError(f"applies more than {_MOST_CALLS} primitives")
        return calls

    def _primitive_call(self, name: str, wanted: str, given: dict[str, Any]) -> tuple[Call, ...]:
        keys = ("transformations", name)
        primitive = self._registry.primitives.get(wanted)
        if _is_predefined(name, wanted):  # no plugin changes what F1, F2 and F3 mean
            primitive = cast(Primitive, self._registry.built_in(f"primitive {wanted}"))
        if primitive is None:
            self._faults.add((*keys, "primitive"), self._registry.unknown("primitive", wanted))
            return ()

        drawn = set(self._drawn_arguments(name))
        second = primitive.second_parameter
        if second and (second in given or second in drawn):
            message = f"{wanted} gets the alphabet as {second}; to make that a parameter, put `*,` before it"
            self._faults.add((*keys, second), message)
            return ()

        if name in self._definitions:
            drawn.add("seed")
        required = [key for key in primitive.schema["required"] if key not in drawn]
        schema = {**primitive.schema, "required": required}
        parameters = self._faults.parameters(given, schema, keys, f"primitive {wanted}")
        self._given[name] = {"primitive": wanted, **parameters}
        return (Call(primitive, parameters),)


def _is_predefined(name: str, primitive: str) -> bool:
    """Whether this is F1, F2 or F3 with its own primitive."""
    return name in PREDEFINED and PREDEFINED[name]["primitive"] == primitive


def _without_nulls(given: Mapping[str, Any] | None) -> dict[str, Any]:
    """A null removes what would be inherited."""
    return {name: value for name, value in (given or {}).items() if value is not None}


def _read_argument(name: str, given: str | list[str], schema: Mapping[str, Any]) -> Argument:
    """Read `1-9`, `[2, 4]`, `[left, right]` or `element`, for a parameter with this schema."""
    if "array" in schema["type"] or "object" in schema["type"]:
        item_type = schema.get("items", {}).get("type")
        if given != "element" or item_type not in (["string"], ["integer"]):
            mend = "write `element`, for a list[str] or list[int]"
            raise ValueError(f"of lists, only a second element can be drawn: {mend}")
        return Argument(name, None)
    if given == "element" and "element" not in schema.get("enum", ()):
        raise ValueError("a second element needs a parameter that is a list; give a range or a list, such as 1-9")

    texts = read_atoms(given) if "string" in schema["type"] else _numbers_as_text(given)
    if not 1 <= len(texts) <= MAX_ATOMS:
        raise ValueError(f"needs from 1 to {MAX_ATOMS:,} values, such as 1-9 or [2, 4]")
    values = [coerce(text, schema) for text in texts]
    for _, message in check(values, {"type": "array", "items": schema, "uniqueItems": True}):
        raise ValueError(message)
    return Argument(name, {_word_for(value): value for value in values})


def _numbers_as_text(given: str | list[str]) -> list[str]:
    """The words of a text or a list, with ranges written out."""
    if isinstance(given, str):
        tight = re.sub(r"(?<=\d)\s*-\s+", "-", given)  # `1 - 9` is a range too
        given = tight.replace(",", " ").split()
    texts = []
    for word in given:
        texts += numbers_in(str(word))
    return texts


def _word_for(value: Any) -> str:
    """How a prompt writes the value of an argument."""
    return value if isinstance(value, str) else json.dumps(value)


def _with_defaults(definition: Definition) -> Definition:
    """Either of `show` and `examples` gives the other its default."""
    if definition.show == "table" or not (definition.show or definition.examples):
        return replace(definition, show="table", examples=None)
    return replace(definition, show="examples", examples=definition.examples or _DEFAULT_EXAMPLES)
