"""Changing the values in a spec's text, so that its comments and layout stay."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from alchemy_core.errors import SpecError
from alchemy_core.spec import Places, parse

_NEEDS_NO_QUOTES = r"[\w./+][\w./+-]*( [\w./+-]+)*"


class _Edit(NamedTuple):
    """Text that replaces the characters from `start` to `end`."""

    start: int
    end: int
    text: str


def edited_text(text: str, document: Mapping[str, Any]) -> str | None:
    """The text of a spec, changed as little as need be to give this document, whose scalars are all text.

    It is None where that fails, as when a changed value has an anchor that is used elsewhere.
    """
    if not text.endswith("\n"):
        text += "\n"
    text = text.replace("\xa0", " ")
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    assert root is not None  # an empty spec is refused when it is read
    edits = sorted(_Editor(text).edits(root, _parsed(text), document), key=lambda edit: edit.start)

    # Of two insertions in one place, the inner mapping's is found first, and must end up first.
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text if _parsed(text) == document else None


def fresh_text(document: Mapping[str, Any]) -> str:
    """The text of a document whose scalars are all text, with a line for each of its keys."""
    return "".join(f"{_pair(key, value)}\n" for key, value in document.items())


def _parsed(text: str) -> Any:
    try:
        return parse(text, Places("the spec"))
    except SpecError:
        return None


class _Editor:
    """Finds the edits of a text, by the places that PyYAML notes in its nodes."""

    def __init__(self, text: str) -> None:
        self._text = text

    def edits(self, node: yaml.Node, old: Any, new: Any) -> Iterator[_Edit]:
        """The edits that turn a node's value from `old` into `new`."""
        if old == new:
            return
        if _are_both(dict, old, new) and old and new:
            yield from self._mapping_edits(node, old, new)
        elif _are_both(list, old, new) and len(old) == len(new):
            for item, old_item, new_item in zip(node.value, old, new, strict=True):
                yield from self.edits(item, old_item, new_item)
        else:
            yield self._replacement(node, _inline(new))

    def _mapping_edits(self, node: yaml.Node, old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Edit]:
        is_inline = bool(getattr(node, "flow_style", False))
        if is_inline and old.keys() - new.keys():
            yield self._replacement(node, _inline(new))
            return

        written = set()
        for key, value in node.value:
            written.add(key.value)
            if key.value in new:
                yield from self.edits(value, old[key.value], new[key.value])
            elif key.value in old:
                line_start = key.start_mark.index - key.start_mark.column
                yield _Edit(line_start, self._next_line(self._end(value)), "")

        # A key that `<<` brings in is not written here, and is replaced by one that is.
        added = [_pair(key, value) for key, value in new.items() if key not in written and value != old.get(key)]
        last_key, last_value = node.value[-1]
        end = self._end(last_value)
        if is_inline:
            yield _Edit(end, end, "".join(f", {pair}" for pair in added))
        else:
            indent = " " * last_key.start_mark.column
            place = self._next_line(end)
            yield _Edit(place, place, "".join(f"{indent}{pair}\n" for pair in added))

    def _replacement(self, node: yaml.Node, text: str) -> _Edit:
        start = node.start_mark.index
        if self._text[start - 1 : start] == ":":  # the key has no value yet
            text = f" {text}"
        return _Edit(start, self._end(node), text)

    def _end(self, node: yaml.Node) -> int:
        """Where a node's own text ends. PyYAML lets a block run on through the comments after it."""
        if isinstance(node, yaml.ScalarNode) or getattr(node, "flow_style", False):
            return len(self._text[: node.end_mark.index].rstrip())
        last = node.value[-1]
        return self._end(last[1] if isinstance(node, yaml.MappingNode) else last)

    def _next_line(self, index: int) -> int:
        return self._text.index("\n", index) + 1


def _are_both(kind: type, old: Any, new: Any) -> bool:
    return isinstance(old, kind) and isinstance(new, kind)


def _pair(key: str, value: Any) -> str:
    return f"{_inline(key)}: {_inline(value)}"


def _inline(value: Any) -> str:
    """A value as YAML on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pair(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if re.fullmatch(_NEEDS_NO_QUOTES, value):
        return str(value)
    return json.dumps(value, ensure_ascii=False)
