"""Reading YAML into plain data, and noting the line of each key.

Every scalar stays text here. The schema decides later what `NO`, `010` or `3e-3` means.
"""

from typing import Any

import yaml

from alchemy_core.errors import SpecError
from alchemy_core.spec.places import Keys, Places
from alchemy_core.utils.wording import quote

MAX_VALUES = 300_000
MAX_NESTING = 32


def parse(text: str, places: Places) -> Any:
    """Read YAML into dicts, lists and strings, and note each key's line in `places`."""
    text = text.replace("\xa0", " ")  # no-break spaces come with text that is copied from a web page
    try:
        node = yaml.compose(text, Loader=yaml.SafeLoader)
    except RecursionError:
        raise SpecError(f"{places.label}: nested more than {MAX_NESTING} deep") from None
    except yaml.YAMLError as error:
        raise SpecError(_syntax_message(error, text, places.label)) from None
    if node is None:
        return ""

    converter = _Converter(places)
    document = converter.convert(node, (), nesting=0)
    if converter.faults:
        raise SpecError("\n".join(dict.fromkeys(converter.faults)))
    return document


class _Converter:
    """Turns the nodes of PyYAML into plain data. It counts the values, since aliases can multiply them."""

    def __init__(self, places: Places) -> None:
        self.faults: list[str] = []
        self._label = places.label
        self._places = places.places
        self._values = 0

    def convert(self, node: yaml.Node, keys: Keys, nesting: int) -> Any:
        self._check(node, nesting)
        if keys:
            self._places.setdefault(keys, self._place(node))

        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*keys, number), nesting + 1) for number, item in enumerate(node.value)]
        if not isinstance(node, yaml.ScalarNode):
            return self._mapping(node, keys, nesting)
        if node.style in ("|", ">"):  # the line break that ends a block belongs to the YAML, and not to the text
            return node.value.removesuffix("\n")
        return node.value

    def _check(self, node: yaml.Node, nesting: int) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise SpecError(f"{self._place(node)}: with its aliases, the spec has over {MAX_VALUES:,} values")
        if nesting > MAX_NESTING:
            raise SpecError(f"{self._place(node)}: nested more than {MAX_NESTING} deep")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            self._add_fault(node, f"a spec is plain data; remove or quote the tag {node.tag}")

    def _mapping(self, node: yaml.Node, keys: Keys, nesting: int) -> dict[str, Any]:
        written: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._add_fault(key, "a key must be text; put quotes around it")
            elif key.tag.endswith(":merge"):
                merged = self._merged(key, value, keys, nesting) | merged
            elif key.value in written:
                first_line = self._places[*keys, key.value].rpartition(":")[2]
                self._add_fault(key, f"{quote(key.value)} is given twice, first on line {first_line}; keep one")
            else:
                self._places[*keys, key.value] = self._place(key)
                written[key.value] = self.convert(value, (*keys, key.value), nesting + 1)
        return merged | written

    def _merged(self, key: yaml.Node, value: yaml.Node, keys: Keys, nesting: int) -> dict[str, Any]:
        """The keys that `<<` brings in. Of several mappings, the first wins."""
        bases = value.value if isinstance(value, yaml.SequenceNode) else [value]
        merged: dict[str, Any] = {}
        for base in bases:
            if isinstance(base, yaml.MappingNode):
                merged = self.convert(base, keys, nesting + 1) | merged
            else:
                self._add_fault(key, "<< merges mappings only")
        return merged

    def _place(self, node: yaml.Node) -> str:
        return f"{self._label}:{node.start_mark.line + 1}"

    def _add_fault(self, node: yaml.Node, message: str) -> None:
        self.faults.append(f"{self._place(node)}: {message}")


def _syntax_message(error: yaml.YAMLError, text: str, label: str) -> str:
    """Where the text is not YAML, why, and the line itself."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        first_line = str(error).splitlines()[0]
        return f"{label}: not valid YAML: {first_line}"

    number = error.problem_mark.line
    lines = text.splitlines()
    line = lines[min(number, len(lines) - 1)]
    return f"{label}:{number + 1}: {_syntax_problem(error, line)}\n  {line.strip()[:160]}"


def _syntax_problem(error: yaml.MarkedYAMLError, line: str) -> str:
    """Our words for the usual slips, and PyYAML's for the rest."""
    if "\t" in line:
        return "YAML does not allow a tab here; use spaces"
    if line.startswith("```"):
        return "remove the lines of backticks, which belong to Markdown"
    if "][" in line.replace(" ", ""):
        return 'write a chain as [F1, F2] or F1 F2, or in quotes as "[F1] [F2]"'

    problem = " ".join(part for part in (error.context, error.problem) if part)
    if "flow" in problem and error.context_mark:
        opened = error.context_mark.line + 1
        problem += f"; check the commas, and that the bracket opened on line {opened} is closed"
    return problem
