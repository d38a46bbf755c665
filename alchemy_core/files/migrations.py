"""What earlier releases stored, brought to today's formats as it is opened.

The files themselves are never changed. To change a format, raise its version here, add a step to its function, and put
a sample in `tests/stored/`. A new key of a spec needs neither: where stored settings lack it, it had its default.
"""

from collections.abc import Mapping
from typing import Any

from alchemy_core.utils.plain_data import fingerprint

MANIFEST_VERSION = 2
RUN_VERSION = 2
EXPERIMENT_VERSION = 1
"""That of `experiment.json`. Earlier results have no such file; `lab/reporting/stored/earlier.py` stands in for it."""


def migrate_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """The contents of a manifest, in today's format."""
    if stored["version"] == 1:
        return stored | {"version": 2, "spec": _without_line_breaks(stored["spec"])}
    return stored


def _without_line_breaks(value: Any) -> Any:
    """In version 1, a line break in the patterns of a template stood for a space."""
    if isinstance(value, list):
        return [_without_line_breaks(item) for item in value]
    if not isinstance(value, dict):
        return value

    migrated = dict(value)
    for key in value.keys() - {"transformations"}:  # there, `template` would be a user's name
        migrated[key] = _without_line_breaks(value[key])

    patterns = migrated.get("template")
    if isinstance(patterns, dict) and isinstance(patterns.get("step"), str):
        migrated["template"] = {key: pattern.replace("\n", " ") for key, pattern in patterns.items()}
    return migrated


def migrate_run(stored: dict[str, Any]) -> dict[str, Any]:
    """The contents of a `run.json`, in today's format."""
    if stored.get("version") != 1:
        return stored

    # Version 1 did not list what decided the weights, and watched nothing. It gave the device once it had finished.
    decided_by = ["model", "training", "seed", "records", "validation", "symbols", "starts_from"]
    if stored.get("device", "cpu") != "cpu":
        decided_by.append("device")
    return stored | {"version": 2, "decided_by": decided_by, "watched": []}


class FirstJournal:
    """A reply journal of version 1. A line is filed under a hash of its request, so it cannot be given today's key.

    Its keys leave out the query of the server's address. Its requests never asked for a `top_p` of 1, so a run that
    goes on from it does not either. `--explain` had another wording, so such replies fit no request of today.
    """

    @staticmethod
    def wrote(line: Mapping[str, Any]) -> bool:
        """Whether a line of a journal is of version 1, which gave no version."""
        return bool(line.get("version", 1) == 1)

    @staticmethod
    def request_key(url: str, body: Mapping[str, Any], index: int, sample: int) -> str:
        """The key under which it would hold the reply to this request."""
        return fingerprint(url, body, index, sample)
