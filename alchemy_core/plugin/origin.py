"""Where a plugin came from, and which state of its code it has."""

from dataclasses import dataclass

FROM_PYTHON = "a Python session"
"""What manifests call the origin of a function that was passed as an object."""


@dataclass(frozen=True)
class Origin:
    """The source of a plugin, as manifests record it. Fingerprints and run keys depend on all three fields."""

    plugin: str
    """The name of its distribution or file, or `FROM_PYTHON`."""
    version: str | None
    """The version of its distribution. For a built-in, the release that last changed what it does."""
    digest: str | None
    """A hash of a user's code and data files, which notices edits that no version number records."""
