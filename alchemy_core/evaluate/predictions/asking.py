"""The one interface to a model, local or behind an endpoint: questions go in, and replies come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from alchemy_core.evaluate.prompts.prompts import Prompt
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.parallel import Progress


@dataclass(frozen=True)
class Questions:
    """Some records to ask about."""

    prompts: Sequence[Prompt]
    labels: Sequence[str]
    """Never shown. They tell how long an output may get, and whether it may have several lines."""
    indices: Numbers
    """The place of each record in its data, which seeds its samples."""
    begun: Sequence[str] | None = None
    """The start of each output. A reply then holds only what follows it."""


class Asker(Protocol):
    """A model that can be asked."""

    @property
    def block(self) -> int:
        """How many replies it is best asked for at once."""

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        """The samples of the first question, then those of the second, and so on."""


def ending(label: str) -> str | None:
    """An output ends with its line, or with its paragraph if its label has several lines."""
    return next((ending for ending in ("\n", "\n\n") if ending not in label), None)
