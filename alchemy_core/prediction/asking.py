"""The one interface to a model, local or behind an endpoint: questions go in, and replies come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from alchemy_core.arrays.rows import Numbers
from alchemy_core.errors import AlchemyError
from alchemy_core.parallel import Progress
from alchemy_core.prediction.prompts import Prompt
from alchemy_core.scoring.replies import CUT_OFF, Reply
from alchemy_core.spec.lab import Decoding

if TYPE_CHECKING:
    from alchemy_core.models import Model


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


class LocalAsker:
    """Asks a model in this process."""

    def __init__(self, model: "Model", decoding: Decoding, seed: int = 0, *, chat: bool = False) -> None:
        from alchemy_core.models import Sampling
        from alchemy_core.prediction.local import LocalModel

        if chat and not model.tokenizer.has_chat:
            raise AlchemyError("this model has no chat template; drop --chat")
        self._model = LocalModel(model, Sampling(decoding.temperature, decoding.top_k, decoding.top_p), seed, chat)
        self._limit = decoding.max_new_tokens
        self.block = 4096 if model.parameters < 10**7 else 64  # so that progress shows

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        completions = self._model.complete(
            questions.prompts,
            questions.labels,
            questions.indices,
            begun=questions.begun,
            samples=samples,
            max_new_tokens=self._limit,
        )
        progress(len(completions.texts), 0)
        reasons = (CUT_OFF if cut_off else "stop" for cut_off in completions.cut_off)
        return list(map(Reply, completions.texts, reasons))
