"""The one interface to a model, local or behind an endpoint: questions go in, and replies come out."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from alchemy_core.evaluate.prompts.prompts import Prompt
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.parallel import Progress


@dataclass(frozen=True)
class Questions:
    """Some records to ask a model about."""

    prompts: Sequence[Prompt]
    labels: Sequence[str]
    """The true outputs, which are never shown. They tell how long an output may get, and how many lines it may have."""
    indices: Numbers
    """The place of each record in its data, which seeds its samples."""
    begun: Sequence[str] | None = None
    """The start of each output, for an intervention. A reply then holds only what follows it."""

    @property
    def is_chat(self) -> bool:
        """Whether the prompts are lists of messages."""
        return not isinstance(self.prompts[0], str)

    def endings(self) -> list[str | None]:
        """The text that ends each output, for a model that would write on.

        That is the end of the line, or of the paragraph if the label has several lines, or None if it has several
        paragraphs.
        """
        return [_ending(label) for label in self.labels]


def _ending(label: str) -> str | None:
    if "\n" not in label:
        return "\n"
    if "\n\n" not in label:
        return "\n\n"
    return None


class Asker(ABC):
    """A model that is ready to be asked."""

    block = 64
    """How many replies it is best asked for at once."""
    reply_columns: Sequence[str] = ("finish_reason", "error")
    """The fields of its replies that a predictions file holds, beside their text."""
    can_continue = False
    """Whether it goes on from `Questions.begun`, as an intervention needs."""
    reads_whole_words = False
    """Whether its model has one token for each word, so that `perturb` may not replace a part of one."""
    computed_with: Mapping[str, str] = MappingProxyType({})
    """What of this machine decides its replies, such as a GPU's name. The predictions' manifest tells it."""

    @abstractmethod
    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        """Return the samples of the first question, then those of the second, and so on.

        It may call `progress(count, 0)` whenever `count` more replies are there.
        """
