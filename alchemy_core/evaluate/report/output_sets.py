"""The outputs that a report shows, by whose they are, and the links that open some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlencode

Filters: TypeAlias = Mapping[str, Sequence[str]]
"""A choice of outputs: for some keys, the values of which an output must have one.

The keys are those of `OutputSet.keys`, `verdict`, `error`, `first_wrong_step`, `intervention`, `outcome`,
`intervened_step`, `depth`, `length`, `chain` and `tag.NAME`.
"""


@dataclass(frozen=True)
class OutputSet:
    """The outputs of one model on one test."""

    path: Path
    """The file of predictions. Its judged outputs lie beside it, except in results of 0.1.0."""
    keys: Mapping[str, str]
    """Whose they are: a `model`, or a `variant`, `seed`, `stage` and `split`."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What the reader sees in place of the value of a key."""
    intervention: str = ""
    """The kind of intervention, if these are another set's outputs over again. They are shown only on request."""
    judged: Path | None = None
    """The file of its judged outputs, if that lies elsewhere."""


def outputs_link(filters: Filters) -> str:
    """The address, within the page, of these outputs."""
    return "#outputs?" + urlencode(filters, doseq=True)
