"""Reading the keys that say what the reasoning of a record shows: `template` and `edits`."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from string import Formatter
from typing import Any

from alchemy_core.plugin import ANSWER, FILLER, THINK, Registry, Step, Template
from alchemy_core.spec.faults import SpecFaults
from alchemy_core.spec.places import Keys
from alchemy_core.spec.settings.rules import Edits
from alchemy_core.utils.wording import suggest

_MARKERS = {"think": THINK, "answer": ANSWER}
_PLACEHOLDERS_OF_STEPS = ("number", "applied", "remaining", "before", "after", "filler", "working", *_MARKERS)
_SYMBOLS = r"\{(applied|remaining|before|after|filler|working)\}"
"""A placeholder that stands for symbols."""


def read_template(given: str | Mapping[str, Any], registry: Registry) -> Template:
    """The template of this name, or one made from these patterns or this number of fillers."""
    if isinstance(given, str):
        if given not in registry.templates:
            raise ValueError(registry.unknown("template", given))
        return registry.templates[given]

    if "fillers" in given:
        return _filler_template(int(given["fillers"]))
    if "step" not in given:
        raise ValueError("needs step, the pattern for each step but the last, or else a number of fillers")

    for key, pattern in given.items():
        placeholders(pattern, key, _MARKERS if key == "separator" else _PLACEHOLDERS_OF_STEPS)
    return pattern_template(given["step"], given.get("separator", THINK), given.get("last", ""))


@cache
def pattern_template(step: str, separator: str = "", last: str = "") -> Template:
    """A template that fills in patterns. Equal patterns give the same object, so that rules can be equal."""

    def spell(steps: Sequence[Step]) -> str:
        texts = [step.format(**vars(earlier), **_MARKERS) for earlier in steps[:-1]]
        if last:
            texts.append(last.format(**vars(steps[-1]), **_MARKERS))
        return f" {separator.format(**_MARKERS)} ".join(texts)

    return Template("of the spec", spell, allows_lines=True, is_pattern=True)


@cache
def _filler_template(count: int) -> Template:
    """A template that writes this many fillers, however many steps there are."""
    return Template("of the spec", lambda steps: " ".join([FILLER] * count), is_pattern=True, fillers=count)


def is_spaced(template: str | Mapping[str, Any]) -> bool:
    """Whether a template's patterns keep spaces between all symbols: no line break, and no text against a symbol."""
    if isinstance(template, str):
        return True
    patterns = " ".join(map(str, template.values()))
    return not re.search(rf"\n|\S{_SYMBOLS}|{_SYMBOLS}\S", patterns)


def read_edits(given: Mapping[str, Any], registry: Registry, faults: SpecFaults, keys: Keys) -> Edits | None:
    """The edits that these keys ask for. None if the keys are at fault."""
    mode = given.get("mode")
    if mode is None:
        faults.add(keys, f"needs a mode; {suggest('', registry.edits)}")
        return None
    if mode not in registry.edits:
        faults.add((*keys, "mode"), registry.unknown("edit", mode))
        return None
    if given.keys() == {"mode"}:
        was_refused = any("edits.p: " in fault for fault in faults.found)  # and so taken out
        if not was_refused:
            faults.add(keys, "needs p, the probability that a step is edited")
        return None

    edit = registry.edits[mode]
    others = {key: value for key, value in given.items() if key not in ("mode", "p")}
    parameters = faults.parameters(others, edit.parameters.schema, keys, f"edit {mode}")
    return Edits(edit, given.get("p", 0.0), parameters)


def placeholders(pattern: str, key: str, allowed: Collection[str]) -> list[str]:
    """The names in braces in the pattern of this key. Raises a ValueError for one that is not allowed."""
    found = []
    for _, name, format_spec, conversion in Formatter().parse(pattern):
        if name is None:
            continue
        if name not in allowed or format_spec or conversion:
            raise ValueError(f"unknown placeholder {{{name}}} in {key}; {suggest(name, allowed)}")
        found.append(name)
    return found
