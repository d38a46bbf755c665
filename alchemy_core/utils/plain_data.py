"""Small operations on a spec as plain data, and on dotted keys such as `elements.length`."""

import hashlib
import json
from collections.abc import Mapping
from enum import Enum
from typing import Any


def as_text(value: Any) -> Any:
    """Python values as the YAML reader would give them, with text for each scalar, so that both are checked alike."""
    if isinstance(value, Mapping):
        return {str(key): as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_text(item) for item in value]
    if isinstance(value, Enum):
        return as_text(value.value)
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return str(value)


def fingerprint(*values: Any) -> str:
    """A short, stable hash of JSON values."""
    text = json.dumps(values, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The values of nested mappings, by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if value and isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat


def is_within(dotted: str, parent: str) -> bool:
    """Whether a dotted key is this parent, or lies below it."""
    return f"{dotted}.".startswith(f"{parent}.")
