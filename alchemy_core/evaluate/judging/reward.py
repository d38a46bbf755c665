"""A reward function for reinforcement learning, with the signature that TRL's GRPO trainer calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.judge import Judgement, UnjudgedRow, judge
from alchemy_core.evaluate.judging.metric_plugins import measure
from alchemy_core.evaluate.judging.solver import Reason, reason_text
from alchemy_core.evaluate.judging.steps import Malformed
from alchemy_core.files import rulebook_for
from alchemy_core.plugin import OWN_REWARDS, THINK, Metric, Plugins
from alchemy_core.records import Rulebook
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.tokens import same_tokens
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote

Text: TypeAlias = str | Sequence[Mapping[str, Any]] | None
"""Plain text, or chat messages of which the last counts."""
Floats: TypeAlias = NDArray[np.float64]

_COLUMNS = ("input", "output", "answer")
_ALWAYS_OPEN = (Reason.NOISE, Reason.UNDETERMINED)
"""These leave the steps unknown whatever the caller does."""


class Reward:
    """1 for the right answer and 0 for any other; with `steps`, the share of the shown steps that are right.

    Call it with `prompts` and `completions`, and with the columns `input`, `output` and `answer` where the dataset
    has them. Without them, the engine computes the truth.

    split: whose rules count, where those of the spec's splits differ.
    metric: the name of a plugin's metric, whose value is then the reward.
    free_form: find the answer as `accuracy` does, in the words of a chat model, and not only where the notation has it.
    trust_labels: where the spec does not write a row's label, as for records of several splits or noise from another
        source, take the label's answer. Otherwise such a row is an error.
    """

    def __init__(
        self,
        spec: SpecLike | None = None,
        *,
        split: str | None = None,
        steps: bool = False,
        metric: str | None = None,
        free_form: bool = False,
        trust_labels: bool = False,
        overrides: Overrides = None,
        plugins: Plugins = (),
    ) -> None:
        if steps and free_form:
            raise DataError("steps are read by the notation, so free_form goes with the reward for the answer alone")
        if steps and metric:
            raise DataError("give either steps or a metric; TRL adds up several rewards")
        self._reward = metric or ("steps" if steps else "answer")
        self._free_form = free_form
        self.__name__ = f"{self._reward}_reward"  # TRL logs rewards under this name
        self._spec = spec
        self._split = split
        self._trusts_labels = trust_labels
        self._loader = Loader(overrides, plugins)
        self._named()
        self._rulebook = self._read_rules()

    def _named(self) -> str | Metric:
        return self._reward if self._reward in OWN_REWARDS else self._loader.registry.metric(self._reward)

    def _read_rules(self) -> Rulebook:
        if self._trusts_labels and self._spec is not None and self._split is None:
            return Rulebook.of(*self._loader.variants(self._spec, need_chains=False))
        rulebook = rulebook_for(self._loader, self._spec, split=self._split)
        return replace(rulebook, is_named=False) if self._trusts_labels else rulebook

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rulebook"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rulebook = self._read_rules()

    def __call__(self, prompts: Sequence[Text], completions: Sequence[Text], **data: Any) -> list[float]:
        given = {"input": list(map(_content, prompts))}
        given |= {name: data[name] for name in _COLUMNS if data.get(name) is not None}
        records = pa.Table.from_arrays([columns.strings(texts) for texts in given.values()], list(given))
        texts = _as_written(self._rulebook, records, completions)
        earned: list[float] = rewards(self._rulebook, records, texts, self._named(), free_form=self._free_form).tolist()
        return earned


def rewards(
    rulebook: Rulebook, records: pa.Table, completions: Sequence[str], reward: str | Metric, *, free_form: bool = False
) -> Floats:
    """One for each completion. `records` has a row for each, with `input` and perhaps `output` and `answer`.

    `reward` is one of `OWN_REWARDS`, or a metric.
    """
    labels, judgement = _judged(rulebook, records, completions)
    if not free_form:
        judgement = judgement.without_answers(judgement.read_by != ReadBy.NOTATION)
    if isinstance(reward, Metric):
        return measure([reward], columns.whole(records["input"]), labels, judgement)[reward.name]
    earned = judgement.right.astype(np.float64)
    if reward != "steps":
        return earned

    for place in np.flatnonzero(~np.isin(judgement.reasons, [Reason.NONE, *_ALWAYS_OPEN]))[:1].tolist():
        prompt = quote(records["input"][place].as_py())
        raise DataError(f"cannot compute the steps of {prompt}; give Reward the spec, or reward the answer alone")
    for reason in set(judgement.reasons.tolist()).intersection(_ALWAYS_OPEN):
        _say_once(f"where {reason_text(reason)}, the steps are unknown, and the answer alone is rewarded")
    for solution, steps in judgement.steps:
        right = steps.flags.right[:-1].sum(axis=0) + earned[solution.places]
        counted = len(steps.numbers) - steps.may_leave_out * steps.flags.left_out.sum(axis=0)
        earned[solution.places] = right / counted * (steps.malformed != Malformed.SEVERAL_ANSWER_MARKERS)
    return earned


@cache
def _say_once(message: str) -> None:
    log.info(message)


def _judged(rulebook: Rulebook, records: pa.Table, completions: Sequence[str]) -> tuple[pa.Array, Judgement]:
    """The label is the column `output`, but `answer` where unknown rules let its answer be misread."""
    given = {name: columns.whole(records[name]) for name in records.column_names}
    labels = given.get("output", given.get("answer", columns.strings([""] * len(records))))
    outputs = columns.strings(completions)
    try:
        judgement = judge(rulebook, given["input"], labels, outputs)
    except UnjudgedRow as error:
        prompt = quote(given["input"][error.place].as_py())
        if error.reason in (*_ALWAYS_OPEN, Reason.SEVERAL_RULES):
            cause = reason_text(error.reason)
            raise DataError(f"cannot compute {prompt}, as {cause}; pass the answer column too") from None
        raise DataError(f"cannot compute {prompt}; give Reward the spec, or pass the answer column too") from None
    if "output" not in given or "answer" not in given:
        return labels, judgement
    differs = (judgement.reasons != Reason.NONE) & ~same_tokens(judgement.answers, given["answer"])
    if differs.any():
        answers = (np.flatnonzero(differs), columns.take(given["answer"], differs))
        labels = columns.merged(len(records), [(np.arange(len(records)), labels), answers])
        judgement = judge(rulebook, given["input"], labels, outputs)
    return labels, judgement


def _as_written(rulebook: Rulebook, records: pa.Table, completions: Sequence[Text]) -> list[str]:
    """TRL takes our `<think>` for the start of a model's reasoning, and moves what follows into a field of its own.

    A message is put together again where that gives a trace in the template's form.
    """
    texts = list(map(_content, completions))
    moved = {place: text for place, message in enumerate(completions) if (text := _moved_reasoning(message))}
    for spelling in ("{content} {think} {moved}", "{think}{moved}</think>{content}"):
        if not moved:
            break
        places = list(moved)
        joined = [spelling.format(content=texts[place], think=THINK, moved=moved[place]) for place in places]
        _, judgement = _judged(rulebook, columns.take(records, np.array(places)), joined)
        for solution, steps in judgement.steps:
            for row in solution.places[steps.in_form & steps.outputs.is_exact].tolist():
                texts[places[row]] = joined[row]
                del moved[places[row]]
    return texts


def _moved_reasoning(text: Text) -> str:
    if not text or isinstance(text, str):
        return ""
    return str(text[-1].get("reasoning_content") or text[-1].get("thinking") or "")


def _content(text: Text) -> str:
    if text is None or isinstance(text, str):
        return text or ""
    content = text[-1].get("content") if text else None
    if isinstance(content, list):  # content parts
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")
