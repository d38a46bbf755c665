"""Reading `transformations`, and the `arguments` and `definitions` that are drawn for them."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, cast

from alchemy_core.plugin import Primitive, Registry
from alchemy_core.spec import symbols
from alchemy_core.spec.coercion import coerce
from alchemy_core.spec.declarations import defaults, read_keys
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.model import Argument, Call, Chain, Definition
from alchemy_core.spec.schema import PREDEFINED
from alchemy_core.spec.schema_check import check
from alchemy_core.spec.symbols import MAX_ATOMS
from alchemy_core.utils.wording import quote, suggest

_MOST_CALLS = 256
_MOST_NESTED = 32
_EXAMPLES = 4


@dataclass
class TransformationReader:
    """Reads one split after inheritance, and writes the checked parameters back into `level`."""

    level: dict[str, Any]
    registry: Registry
    faults: SpecFaults
    _calls: dict[str, tuple[Call, ...]] = field(default_factory=dict)

    def transformations(self) -> dict[str, tuple[Call, ...]]:
        self.level["transformations"] = dict(self.level["transformations"])
        return {name: self._calls_of(name, ()) for name in self.level["transformations"]}

    def arguments(self) -> dict[str, tuple[Argument, ...]]:
        """Each transformation's arguments, in the order of its primitive's parameters."""
        found = {}
        for name in self._given("arguments") | self._second_elements:
            if not (call := self._only_call("arguments", name)):
                continue
            known = call.primitive.schema["properties"]
            arguments = {}
            for parameter, values in self._drawn_arguments(name).items():
                with self.faults.at("arguments", name, parameter):
                    if parameter not in known:
                        raise ValueError(f"{call.primitive.name} has no such parameter; {suggest(parameter, known)}")
                    arguments[parameter] = _read_argument(parameter, values, known[parameter])
            if arguments:
                found[name] = tuple(arguments[parameter] for parameter in known if parameter in arguments)
        return found

    def definitions(self) -> dict[str, Definition]:
        found = {}
        for name, given in self._given("definitions").items():
            if call := self._only_call("definitions", name):
                with self.faults.at("definitions", name):
                    self._check_family(name, call)
                    found[name] = _shown(read_keys(Definition, given, partial(self.faults.at, "definitions", name)))
        return found

    def _given(self, key: str) -> dict[str, Any]:
        """What `arguments` or `definitions` holds, less what a null has removed."""
        return {name: value for name, value in (self.level.get(key) or {}).items() if value is not None}

    def _drawn_arguments(self, name: str) -> dict[str, Any]:
        given = self._second_elements.get(name, {}) | self._given("arguments").get(name, {})
        return {parameter: values for parameter, values in given.items() if values is not None}

    @cached_property
    def _second_elements(self) -> dict[str, dict[str, str]]:
        """Beside a task, a list of atoms that a primitive needs and is not given is a second element."""
        found = {}
        has_task = any(part.get("task") for part in (self.level, *(self.level.get("mix") or ())))
        for name, given in self.level["transformations"].items() if has_task else ():
            if given.get("primitive") == PREDEFINED.get(name, {}).get("primitive"):
                continue  # the built-ins of F1, F2 and F3 take no second element
            if primitive := self.registry.primitives.get(given.get("primitive")):
                known = primitive.schema["properties"]
                missing = set(primitive.schema["required"]) - given.keys()
                if lists := [key for key in missing if known[key].get("items") == {"type": ["string"]}]:
                    found[name] = dict.fromkeys(lists, "element")
        return found

    def _only_call(self, key: str, name: str) -> Call | None:
        known = self.level["transformations"]
        if name not in known:
            self.faults.add((key, name), f"unknown transformation {quote(name)}; {suggest(name, known)}")
        elif "chain" in known[name]:
            self.faults.add((key, name), f"{name} is a chain; {key} are drawn for a transformation with a primitive")
        elif self._calls[name]:
            return self._calls[name][0]
        return None

    def _check_family(self, name: str, call: Call) -> None:
        primitive = call.primitive
        if "integer" not in primitive.schema["properties"].get("seed", {}).get("type", ()):
            raise ValueError(f"{primitive.name} is no family of functions; use a primitive with a whole-number seed")
        if self._drawn_arguments(name):
            raise ValueError(f"{name} has arguments too; draw either its arguments or its definition")
        usual = defaults(primitive.schema)
        for parameter, value in call.parameters.items():
            if (primitive.shuffles or parameter == "seed") and value != usual.get(parameter):
                raise ValueError(f"is drawn for each record; remove {parameter} from transformations.{name}")

    def _calls_of(self, name: str, trail: Chain) -> tuple[Call, ...]:
        """The primitives that a transformation applies, with named chains written out."""
        if name in self._calls:
            return self._calls[name]
        given = dict(self.level["transformations"][name])
        calls: tuple[Call, ...] = ()
        with self.faults.at("transformations", name):
            symbols.check_symbol(name, "name")
            if symbols.chain_words(name) != (name,):
                raise ValueError("write the name without brackets or commas; records add the brackets")
            if name in trail or len(trail) > _MOST_NESTED:
                raise ValueError(f"is defined through itself, or too many others: {' > '.join((*trail, name))}")
            if given.keys() == {"chain"}:
                calls = self._chain_calls(given["chain"], (*trail, name))
            elif "primitive" in given and "chain" not in given:
                calls = self._primitive_call(name, given.pop("primitive"), given)
            else:
                mend = f"; did you mean {name.upper()}?" if name != name.upper() and name.upper() in PREDEFINED else ""
                raise ValueError(f"give either a primitive with its parameters, or a chain alone{mend}")
        self._calls[name] = calls
        return calls

    def _chain_calls(self, chain: Any, trail: Chain) -> tuple[Call, ...]:
        calls: tuple[Call, ...] = ()
        for step in symbols.read_chain(chain, self.level["transformations"]):
            if self._drawn_arguments(step) or step in self._given("definitions"):
                raise ValueError(
                    f"holds {step}, whose drawn values no prompt would show; put {step} in the chain itself"
                )
            calls += self._calls_of(step, trail)
            if len(calls) > _MOST_CALLS:
                raise ValueError(f"applies more than {_MOST_CALLS} primitives")
        return calls

    def _primitive_call(self, name: str, wanted: str, given: dict[str, Any]) -> tuple[Call, ...]:
        primitive = self.registry.primitives.get(wanted)
        if wanted == PREDEFINED.get(name, {}).get("primitive"):  # no plugin changes what F1, F2 and F3 mean
            primitive = cast(Primitive, self.registry.built_in(f"primitive {wanted}"))
        if primitive is None:
            self.faults.add(("transformations", name, "primitive"), self.registry.unknown("primitive", wanted))
            return ()
        second = primitive.second_parameter
        if second and (second in given or second in self._drawn_arguments(name)):
            mend = f"{wanted} gets the alphabet as {second}; to make that a parameter, put `*,` before it"
            self.faults.add(("transformations", name, second), mend)
            return ()
        drawn = {*self._drawn_arguments(name), *(["seed"] if name in self._given("definitions") else [])}
        schema = {**primitive.schema, "required": [key for key in primitive.schema["required"] if key not in drawn]}
        parameters = self.faults.parameters(given, schema, ("transformations", name), f"primitive {wanted}")
        self.level["transformations"][name] = {"primitive": wanted, **parameters}
        return (Call(primitive, parameters),)


def _read_argument(name: str, given: str | list[str], schema: Mapping[str, Any]) -> Argument:
    """`1-9`, `[2, 4]`, `[left, right]` or `element`."""
    if "array" in schema["type"] or "object" in schema["type"]:
        if given != "element" or schema.get("items", {}).get("type") not in (["string"], ["integer"]):
            raise ValueError(
                "of lists, only a second element can be drawn: write `element`, for a list[str] or list[int]"
            )
        return Argument(name, None)
    if given == "element" and "element" not in schema.get("enum", ()):
        raise ValueError("a second element needs a parameter that is a list; give a range or a list, such as 1-9")
    if "string" in schema["type"]:
        texts = list(symbols.read_atoms(given))
    else:
        words = re.sub(r"(?<=\d)\s*-\s+", "-", given).replace(",", " ").split() if isinstance(given, str) else given
        texts = [text for word in words for text in symbols.numbers_in(str(word))]
    if not 1 <= len(texts) <= MAX_ATOMS:
        raise ValueError(f"needs from 1 to {MAX_ATOMS:,} values, such as 1-9 or [2, 4]")
    values = [coerce(text, schema) for text in texts]
    for _, message in check(values, {"type": "array", "items": schema, "uniqueItems": True}):
        raise ValueError(message)
    return Argument(name, {value if isinstance(value, str) else json.dumps(value): value for value in values})


def _shown(definition: Definition) -> Definition:
    """Either of `show` and `examples` gives the other its default."""
    show = definition.show or ("examples" if definition.examples else "table")
    return replace(definition, show=show, examples=(definition.examples or _EXAMPLES) if show == "examples" else None)
