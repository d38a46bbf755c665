"""A reward function for reinforcement learning, with the signature that TRL's GRPO trainer calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.metrics import OWN_REWARDS, Metric
from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.errors import DataError
from alchemy_core.judging.judge import VERDICTS, Judgement, judge
from alchemy_core.judging.measuring import measure
from alchemy_core.notations.reading.outputs import MALFORMED
from alchemy_core.notations.reading.rulebook import DOUBTS, Rulebook
from alchemy_core.runtime import log
from alchemy_core.spec.load import Loader, Overrides, SpecLike
from alchemy_core.wording import quote

Text: TypeAlias = str | Sequence[Mapping[str, Any]] | None
"""Plain text, or chat messages of which the last counts."""
Floats: TypeAlias = NDArray[np.float64]

_COLUMNS = ("input", "output", "answer")


class Reward:
    """1 for the right answer and 0 for any other; with `steps`, the share of the shown steps that are right.

    Call it with `prompts` and `completions`, and with the columns `input`, `output` and `answer` where the dataset
    has them; they also tell which split's rules a prompt follows. Without them, the engine computes the truth.

    metric: the name of a plugin's metric, whose value is then the reward.
    free_form: find the answer as `accuracy` does, in the words of a chat model, and not only where the notation has it.
    """

    def __init__(
        self,
        spec: SpecLike | None = None,
        *,
        steps: bool = False,
        metric: str | None = None,
        free_form: bool = False,
        overrides: Overrides = None,
        plugins: Plugins = (),
    ) -> None:
        if steps and free_form:
            raise DataError("steps are read by the notation, so free_form goes with the reward for the answer alone")
        if steps and metric:
            raise DataError("give either steps or a metric; TRL adds up several rewards")
        self._reward, self._free_form = metric or ("steps" if steps else "answer"), free_form
        self.__name__ = f"{self._reward}_reward"  # TRL logs rewards under this name
        self._spec, self._loader = spec, Loader(overrides, plugins)
        self._named()
        self._rulebook = self._read_rules()

    def _named(self) -> str | Metric:
        return self._reward if self._reward in OWN_REWARDS else self._loader.registry.metric(self._reward)

    def _read_rules(self) -> Rulebook:
        return Rulebook.of(*self._loader.variants(self._spec, need_chains=False), or_no_trace=self._spec is None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rulebook"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rulebook = self._read_rules()

    def __call__(self, prompts: Sequence[Text], completions: Sequence[Text], **data: Any) -> list[float]:
        given = {"input": list(map(_content, prompts))}
        given |= {name: data[name] for name in _COLUMNS if data.get(name) is not None}
        records = pa.Table.from_arrays([columns.strings(texts) for texts in given.values()], list(given))
        texts = list(map(_content, completions))
        earned: list[float] = rewards(self._rulebook, records, texts, self._named(), free_form=self._free_form).tolist()
        return earned


def rewards(
    rulebook: Rulebook, records: pa.Table, completions: Sequence[str], reward: str | Metric, *, free_form: bool = False
) -> Floats:
    """One for each completion. `records` has a row for each, with `input` and perhaps `output` and `answer`.

    `reward` is one of `OWN_REWARDS`, or a metric.
    """
    (labels, judgement), steps = _judged(rulebook, records, columns.strings(completions)), reward == "steps"
    _refuse_unknown(judgement, records, steps)
    is_read = free_form | judgement.was_read_by("notation")
    if isinstance(reward, Metric):
        seen = _without_answers(judgement, ~is_read)
        return measure([reward], columns.whole(records["input"]), labels, seen, seen.steps())[reward.name]
    earned = (judgement.right & is_read).astype(np.float64)
    for solution, judged in judgement.steps() if steps else ():
        right = judged.flags.right[:-1].sum(axis=0) + earned[solution.places]
        counted = len(judged.numbers) - judged.may_leave_out * judged.flags.left_out.sum(axis=0)
        earned[solution.places] = right / counted * (judged.malformed != MALFORMED.index("several_answer_markers"))
    return earned


def _judged(rulebook: Rulebook, records: pa.Table, outputs: pa.Array) -> tuple[pa.Array, Judgement]:
    """The label is the column `output`, but `answer` where unknown rules let its answer be misread."""
    given = {name: columns.whole(records[name]) for name in records.column_names}
    labels = given.get("output", given.get("answer", columns.strings([""] * len(records))))
    judgement = judge(rulebook, given["input"], labels, outputs)
    if "output" not in given or "answer" not in given:
        return labels, judgement
    if (differs := (judgement.doubts >= 0) & ~same_tokens(judgement.answers, given["answer"])).any():
        answers = (np.flatnonzero(differs), columns.take(given["answer"], differs))
        labels = columns.merged(len(records), [(np.arange(len(records)), labels), answers])
        judgement = judge(rulebook, given["input"], labels, outputs)
    return labels, judgement


def _without_answers(judgement: Judgement, unread: Mask) -> Judgement:
    count, places = len(unread), np.flatnonzero(unread)
    read = columns.merged(count, [(np.arange(count), judgement.read), (places, columns.strings([""] * len(places)))])
    return replace(judgement, read=read, verdicts=np.where(unread, VERDICTS.index("unreadable"), judgement.verdicts))


def _refuse_unknown(judgement: Judgement, records: pa.Table, steps: bool) -> None:
    """Noise and too few examples leave the steps unknown whatever the caller does, so there the answer must do."""
    is_unanswered = columns.is_empty(judgement.answers)
    is_open = judgement.has_doubt("noise", "undetermined")
    for place in np.flatnonzero(is_unanswered | (steps & (judgement.doubts >= 0) & ~is_open))[:1].tolist():
        prompt = quote(records["input"][place].as_py())
        if judgement.has_doubt("several_rules")[place]:
            raise DataError(f"the spec's splits give {prompt} different answers; pass the answer column too")
        if is_open[place]:
            reason = list(DOUBTS.values())[judgement.doubts[place]]
            raise DataError(f"cannot compute {prompt}, as {reason}; pass the answer column too")
        raise DataError(
            f"cannot compute {prompt}; give Reward the spec or, for noisy prompts, reward the answer alone and keep "
            "the dataset's answer column"
        )
    for doubt in set(judgement.doubts[is_open].tolist()) if steps else ():
        _warn_once(f"where {list(DOUBTS.values())[doubt]}, the steps are unknown, and the answer alone is rewarded")


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _content(text: Text) -> str:
    if text is None or isinstance(text, str):
        return text or ""
    content = text[-1].get("content") if text else None
    if isinstance(content, list):  # content parts
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")
