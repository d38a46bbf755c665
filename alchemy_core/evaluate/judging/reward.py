"""A reward function for reinforcement learning, with the signature that TRL's GRPO trainer calls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.evaluate.judging.answers.extractor import ReadBy
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.judge import NoTruthError, judge
from alchemy_core.evaluate.judging.judgement import Judgement
from alchemy_core.evaluate.judging.metric_plugins import run_metrics
from alchemy_core.evaluate.judging.outputs import replaced_at
from alchemy_core.evaluate.judging.solver import Reason
from alchemy_core.evaluate.judging.steps import Malformed
from alchemy_core.files import rulebook_for
from alchemy_core.plugin import JUDGE_REWARDS, THINK, Metric, Plugins
from alchemy_core.records import Rulebook
from alchemy_core.runtime import log
from alchemy_core.spec import Loader, Overrides, SpecLike
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.tokens import same_tokens
from alchemy_core.utils.wording import quote

Text: TypeAlias = str | Sequence[Mapping[str, Any]] | None
"""Plain text, or chat messages of which the last counts."""

_COLUMNS = ("input", "output", "answer")
_STEPS_UNKNOWABLE = (Reason.NOISE, Reason.UNDETERMINED)
"""These leave the steps unknown whatever the caller does."""
_WAYS_TO_REJOIN = ("{content} {think} {reasoning}", "{think}{reasoning}</think>{content}")
"""What a completion may have been, before TRL split it into reasoning and content."""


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

        self._reward_name = metric or ("steps" if steps else "answer")
        self.__name__ = f"{self._reward_name}_reward"  # TRL logs rewards under this name
        self._free_form = free_form
        self._spec = spec
        self._split = split
        self._trusts_labels = trust_labels
        self._loader = Loader(overrides, plugins)

        self._find_reward()  # so that an unknown metric is refused at once
        self._rulebook = self._read_rules()

    def _find_reward(self) -> str | Metric:
        """The name of a built-in reward, or a plugin's metric."""
        if self._reward_name in JUDGE_REWARDS:
            return self._reward_name
        return self._loader.registry.metric(self._reward_name)

    def _read_rules(self) -> Rulebook:
        if not self._trusts_labels:
            return rulebook_for(self._loader, self._spec, split=self._split)
        if self._spec is not None and self._split is None:
            return Rulebook.from_specs(*self._loader.variants(self._spec, need_chains=False))
        return replace(rulebook_for(self._loader, self._spec, split=self._split), is_named=False)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the rules out of a pickle. Another process reads them anew."""
        return {name: value for name, value in vars(self).items() if name != "_rulebook"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rulebook = self._read_rules()

    def __call__(self, prompts: Sequence[Text], completions: Sequence[Text], **data: Any) -> list[float]:
        given = {"input": list(map(_content, prompts))}
        for name in _COLUMNS:
            if data.get(name) is not None:
                given[name] = data[name]
        records = pa.Table.from_arrays([columns.strings(texts) for texts in given.values()], list(given))

        outputs = _as_written(self._rulebook, records, completions)
        earned = rewards(self._rulebook, records, outputs, self._find_reward(), free_form=self._free_form)
        return list(earned.tolist())


def rewards(
    rulebook: Rulebook, records: pa.Table, completions: Sequence[str], reward: str | Metric, *, free_form: bool = False
) -> Floats:
    """What each completion earns. `records` has a row for each, with `input` and perhaps `output` and `answer`.

    `reward` is "answer", "steps", or a metric.
    """
    return JudgedCompletions(rulebook, records, completions, free_form=free_form).rewards(reward)


class JudgedCompletions:
    """Completions that are judged once, for any number of rewards. The arguments are those of `rewards`."""

    def __init__(
        self, rulebook: Rulebook, records: pa.Table, completions: Sequence[str], *, free_form: bool = False
    ) -> None:
        self._records = records
        self._labels, judgement = _labels_and_judgement(rulebook, records, completions)
        if not free_form:
            judgement = judgement.without_answers(judgement.read_by != ReadBy.NOTATION)
        self._judgement = judgement

    def rewards(self, reward: str | Metric) -> Floats:
        if isinstance(reward, Metric):
            values = run_metrics([reward], columns.whole(self._records["input"]), self._labels, self._judgement)
            return values[reward.name]
        if reward == "steps":
            _check_steps_are_known(self._records, self._judgement)
            return _shares_of_right_steps(self._judgement)
        return self._judgement.right.astype(np.float64)


def _check_steps_are_known(records: pa.Table, judgement: Judgement) -> None:
    """Refuse a row whose rules the caller could have given. Where nobody can know the steps, only say so."""
    lacks_rules = ~np.isin(judgement.reasons, [Reason.NONE, *_STEPS_UNKNOWABLE])
    if lacks_rules.any():
        prompt = quote(records["input"][int(lacks_rules.argmax())].as_py())
        raise DataError(f"cannot compute the steps of {prompt}; give Reward the spec, or reward the answer alone")

    for reason in _STEPS_UNKNOWABLE:
        if reason in judgement.reasons:
            _say_once(f"where {reason.in_words}, the steps are unknown, and the answer alone is rewarded")


@cache
def _say_once(message: str) -> None:
    log.info(message)


def _shares_of_right_steps(judgement: Judgement) -> Floats:
    """The answer counts as one step. An output that offers several answers earns nothing."""
    earned = judgement.right.astype(np.float64)
    for solution, steps in judgement.steps:
        right_steps = steps.flags.right[:-1].sum(axis=0) + earned[solution.places]
        excused = steps.flags.left_out.sum(axis=0) if steps.may_leave_out else 0
        shares = right_steps / (len(steps.numbers) - excused)
        offers_several = steps.malformed == Malformed.SEVERAL_ANSWER_MARKERS
        earned[solution.places] = np.where(offers_several, 0, shares)
    return earned


def _labels_and_judgement(
    rulebook: Rulebook, records: pa.Table, completions: Sequence[str]
) -> tuple[pa.Array, Judgement]:
    """Judge completions against the column `output`, but against `answer` where unknown rules let that be misread."""
    given = {name: columns.whole(records[name]) for name in records.column_names}
    prompts = given["input"]
    answers = given.get("answer", columns.strings([""] * len(records)))
    labels = given.get("output", answers)
    outputs = columns.strings(completions)
    try:
        judgement = judge(rulebook, prompts, labels, outputs)
    except NoTruthError as error:
        raise _cannot_compute(prompts[error.place].as_py(), error.reason) from None

    if "output" in given and "answer" in given:
        misread = np.flatnonzero(~judgement.is_solved & ~same_tokens(judgement.answers, answers))
        if len(misread):
            labels = replaced_at(labels, misread, columns.take(answers, misread))
            judgement = judge(rulebook, prompts, labels, outputs)
    return labels, judgement


def _cannot_compute(prompt: str, reason: Reason) -> DataError:
    if reason in (*_STEPS_UNKNOWABLE, Reason.SEVERAL_RULES):
        return DataError(f"cannot compute {quote(prompt)}, as {reason.in_words}; pass the answer column too")
    return DataError(f"cannot compute {quote(prompt)}; give Reward the spec, or pass the answer column too")


def _as_written(rulebook: Rulebook, records: pa.Table, completions: Sequence[Text]) -> list[str]:
    """The completions as the model wrote them.

    TRL takes our `<think>` for the start of a model's reasoning, and moves what follows into a field of its own. A
    message is put together again where that gives a trace in the template's form.
    """
    texts = list(map(_content, completions))
    reasonings = list(map(_moved_reasoning, completions))
    places = [place for place, reasoning in enumerate(reasonings) if reasoning]

    for way in _WAYS_TO_REJOIN:
        if not places:
            break
        joined = [way.format(content=texts[place], think=THINK, reasoning=reasonings[place]) for place in places]
        _, judgement = _labels_and_judgement(rulebook, columns.take(records, np.array(places)), joined)
        is_a_trace = judgement.in_form & (judgement.read_by == ReadBy.NOTATION)
        for row in np.flatnonzero(is_a_trace).tolist():
            texts[places[row]] = joined[row]
        places = [place for place, is_done in zip(places, is_a_trace, strict=True) if not is_done]
    return texts


def _moved_reasoning(text: Text) -> str:
    """What a chat's last message has as reasoning, apart from its content."""
    if not text or isinstance(text, str):
        return ""
    message = text[-1]
    return str(message.get("reasoning_content") or message.get("thinking") or "")


def _content(text: Text) -> str:
    """Plain text as it is, or the content of a chat's last message."""
    if not text:
        return ""
    if isinstance(text, str):
        return text
    content = text[-1].get("content")
    if isinstance(content, list):  # content parts
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")
