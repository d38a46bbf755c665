"""A reward function for reinforcement learning, with the signature that TRL's GRPO trainer calls."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from alchemy_core.api.discovery import Plugins, StrPath
from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns, rows
from alchemy_core.errors import DataError
from alchemy_core.files.sources import rulebook_for
from alchemy_core.notations.prompts import recognise
from alchemy_core.scoring.reading import read_outputs
from alchemy_core.spec.load import Loader, Overrides
from alchemy_core.wording import quote

Text: TypeAlias = str | Sequence[Mapping[str, Any]] | None
"""Plain text, or chat messages of which the last counts."""


class Reward:
    """1 for the right answer and 0 for any other; with `steps`, the share of the shown steps that are right.

    The columns `input`, `output` and `answer` are used where the dataset has them. Without them, the last
    line of each prompt is taken as the input, and the engine computes the rest.
    """

    def __init__(
        self, spec: StrPath | None = None, *, steps: bool = False, overrides: Overrides = None, plugins: Plugins = ()
    ) -> None:
        self.__name__ = "steps_reward" if steps else "answer_reward"  # TRL logs rewards under this name
        self._steps = steps
        self._rules = spec, overrides, list(plugins)
        self._engines = rulebook_for(Loader(overrides, plugins), spec).engines

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engines"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _engines=rulebook_for(Loader(*state["_rules"][1:]), state["_rules"][0]).engines)

    def __call__(self, prompts: Sequence[Text], completions: Sequence[Text], **data: Any) -> list[float]:
        texts = [_content(completion) for completion in completions]
        if "answer" in data and not self._steps:
            labels = data.get("output") or [""] * len(texts)
            return [float(_is_right(*row)) for row in zip(texts, data["answer"], labels, strict=True)]
        rewards = np.full(len(texts), np.nan)
        inputs = data.get("input") or [_content(prompt).strip().rpartition("\n")[2] for prompt in prompts]
        outputs = columns.strings(data["output"]) if "output" in data else None
        for found in recognise(self._engines, columns.strings(inputs), outputs):
            reading = read_outputs(found.engine, found.trace, columns.strings(texts[i] for i in found.places))
            right = [rows.equal(own, found.trace.states[step]) for step, own in reading.states.items()]
            earned = np.mean(right, axis=0) if self._steps else right[-1]
            rewards[found.places] = earned * ~reading.malformed["several_answer_markers"]
            if "answer" in data:  # a column that these rules do not compute means that they are the wrong rules
                for place, answer in zip(found.places, found.trace.states[-1], strict=True):
                    if found.engine.vocabulary.words(answer) != tuple(data["answer"][place].split()):
                        rewards[place] = np.nan
        if np.isnan(rewards).any():
            raise DataError(
                f"cannot compute {quote(inputs[np.isnan(rewards).argmax()])}; give Reward the spec or, for noisy "
                "prompts, reward the answer alone and keep the dataset's answer column"
            )
        return list(map(float, rewards))


def _is_right(text: str, answer: str, label: str) -> bool:
    offers_several = text.count(ANSWER) > max(1, label.count(ANSWER))
    return not offers_several and text.rpartition(ANSWER)[2].split() == answer.split()


def _content(text: Text) -> str:
    if text is None or isinstance(text, str):
        return text or ""
    return str(text[-1].get("content") or "") if text else ""
