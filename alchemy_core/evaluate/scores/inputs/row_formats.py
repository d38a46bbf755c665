"""Finding the prompt, the prediction and the label in one row, in each format that tools write."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.scores.inputs.replies import Reply, error_text, replies_in, text_of, text_or_none
from alchemy_core.utils.wording import listing, quote

_ABSENT: Any = object()
_STEP_OF_A_PATH = re.compile(r"[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")


class Prediction(NamedTuple):
    """One output, with empty text for what its file does not say. The fields are the columns that are scored."""

    prompt: str
    predict: str
    label: str
    finish_reason: str = ""
    error: str = ""
    id: str = ""

    @classmethod
    def from_reply(cls, reply: Reply, prompt: str, label: str, identifier: str) -> "Prediction":
        return cls(prompt, reply.predict or "", label, reply.finish_reason or "", reply.error or "", identifier)


class BadRow(ValueError):
    """What is wrong with a row. The caller knows the file and the line."""


RowFormat: TypeAlias = Callable[[Mapping[str, Any]], Iterator[Prediction]]
"""Gives a row's predictions: one, or several samples."""


@dataclass(frozen=True)
class FieldNames:
    """Where rows hold what: names or dotted paths. None for what they do not hold."""

    prompt: str | None = "prompt"
    predict: str = "predict"
    label: str | None = "label"
    id: str | None = None

    def __post_init__(self) -> None:
        names = [name for name in self.of_texts if name != "messages"]  # a chat holds both the prompt and the reply
        if len(set(names)) < len(names) or self.predict == self.label:
            raise AlchemyError(f"the fields must differ, but they are {listing(self.of_texts)}")

    @classmethod
    def from_options(
        cls, prompt: str, predict: str, label: str | None, identifier: str | None, *, has_gold: bool
    ) -> "FieldNames":
        """The names that the user gave. With gold records, the label is one of their fields, and has no default."""
        default_label = None if has_gold else "label"
        return cls(prompt, predict, label or default_label, identifier)

    @property
    def of_texts(self) -> tuple[str, ...]:
        """The names of the prompt, the prediction and the label, where rows hold them."""
        return tuple(name for name in (self.prompt, self.predict, self.label) if name)

    def fitted_to(self, row: Mapping[str, Any]) -> "FieldNames":
        """Where a row lacks a default field, take the one that chats or our own exports have in its place."""
        is_our_record = {"input", "output", "answer"} <= row.keys()
        changes: dict[str, Any] = {}
        if self.predict == "predict" and "predict" not in row:
            if "completion" in row:
                changes["predict"] = "completion"
            elif "messages" in row:
                changes["predict"] = "messages"
        if self.prompt == "prompt" and "prompt" not in row:
            if is_our_record:
                changes["prompt"] = "input"
            elif "messages" in row:
                changes["prompt"] = "messages"
        if self.label == "label" and "label" not in row and is_our_record and self.predict != "output":
            changes["label"] = "output"
        return replace(self, **changes)

    def predictions(self, row: Mapping[str, Any]) -> Iterator[Prediction]:
        """The `RowFormat` of rows with these fields."""
        may_lack_prompt = self.prompt == "prompt" and row.get("prompt") is None
        prompt = "" if may_lack_prompt else _text_at(row, self.prompt, "user")
        label = _text_at(row, self.label, "assistant")
        identifier = id_text(_required(row, self.id) if self.id else row.get("id"))

        error = row.get("error")
        if error and value_at(row, self.predict) in (_ABSENT, None, ""):
            yield Prediction(prompt, "", label, error=error_text(error), id=identifier)
            return

        value = _required(row, self.predict)
        if isinstance(value, dict) and "choices" in value:
            for reply in replies_in(value):
                yield Prediction.from_reply(reply, prompt, label, identifier)
            return

        finish_reason = text_or_none(self._beside_prediction(row, "finish_reason")) or ""
        for sample in _samples_in(value):
            output = _said_by("assistant", sample, self.predict)
            yield Prediction(prompt, output, label, finish_reason, "", identifier)

    def _beside_prediction(self, row: Mapping[str, Any], name: str) -> Any:
        """A field of any object on the way to the row's prediction, or else of the row."""
        path = self.predict
        while "." in path:
            path, _, _ = path.rpartition(".")
            holder = value_at(row, path)
            if isinstance(holder, dict) and name in holder:
                return holder[name]
        return row.get(name)


def value_at(row: Any, path: str) -> Any:
    """The field of this name or else, for `choices.0.text` or `choices[0].text`, what the path leads to."""
    if path in row:
        return row[path]

    value = row
    for step in _STEP_OF_A_PATH.findall(path) or [path]:
        if isinstance(value, dict) and step in value:
            value = value[step]
        elif isinstance(value, list) and _INDEX.fullmatch(step) and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            return _ABSENT
    return value


def has_field(row: Any, path: str) -> bool:
    return isinstance(row, dict) and value_at(row, path) is not _ABSENT


def id_text(value: Any) -> str:
    """An id as text. 7, 7.0 and "7" are one id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def _required(row: Mapping[str, Any], path: str) -> Any:
    value = value_at(row, path)
    if value is _ABSENT:
        raise BadRow(f"{path}: missing field; the row has {listing(row, 16) or 'none'}")
    return value


def _text_at(row: Mapping[str, Any], path: str | None, role: str) -> str:
    """The text of a field, which may be a chat. Empty if no field is named."""
    if path is None:
        return ""
    value = _required(row, path)
    if value is None:
        raise BadRow(f"{path}: not a string: null")
    return _said_by(role, value, path)


def _samples_in(value: Any) -> list[Any]:
    """A list of texts is several samples, and anything else is one."""
    if isinstance(value, list) and value and all(isinstance(item, str | None) for item in value):
        return value
    return [value]


def _said_by(role: str, value: Any, path: str) -> str:
    """Text as it is. Of a chat, the user's last question, or the assistant's reply to it."""
    if isinstance(value, str):
        return value
    is_chat = isinstance(value, list) and value and all(isinstance(item, dict) and "role" in item for item in value)
    if is_chat:
        value = _last_message(value, role, path)
    try:
        return text_of(value)
    except ValueError:
        raise BadRow(f"{path}: not a string or a chat: {quote(value, 100)}") from None


def _last_message(chat: list[dict[str, Any]], role: str, path: str) -> dict[str, Any]:
    if role == "assistant" and chat[-1]["role"] != role:  # an earlier reply would be that of an example
        raise BadRow(f"{path}: the chat has no final message of the {role}")
    messages = [message for message in chat if message["role"] == role]
    if not messages:
        raise BadRow(f"{path}: the chat has no message of the {role}")
    return messages[-1]


def is_batch_result(row: Mapping[str, Any]) -> bool:
    return "custom_id" in row and not row.keys().isdisjoint(("response", "result", "error"))


def batch_predictions(row: Mapping[str, Any]) -> Iterator[Prediction]:
    """The `RowFormat` of the results of OpenAI's or Anthropic's batch API."""
    if not is_batch_result(row):
        raise BadRow("not the result of a batch, as the first row is")

    bodies = [value_at(row, path) for path in ("response.body", "result.message") if has_field(row, path)]
    if bodies and bodies[0]:
        replies = replies_in(bodies[0])
    else:
        replies = [Reply.failure(row.get("error") or row.get("result") or row.get("response"))]
    for reply in replies:
        yield Prediction.from_reply(reply, prompt="", label="", identifier=id_text(row["custom_id"]))


def is_harness_sample(row: Mapping[str, Any]) -> bool:
    return {"doc", "resps"} <= row.keys()


def harness_predictions(wanted_filter: object, sample: Mapping[str, Any]) -> Iterator[Prediction]:
    """The predictions in a sample that lm-evaluation-harness logs. It logs each once for every filter of the task."""
    if sample.get("filter") != wanted_filter:
        return
    not_ours = BadRow("not a sample of a task from `alchemy export lm-eval`")
    try:
        prompt = sample["doc"]["input"]
        label = sample["doc"]["output"]
        responses = sample["resps"][0]
    except (LookupError, TypeError):
        raise not_ours from None
    if not isinstance(responses, list) or not responses:
        raise not_ours

    outputs = [response or "" for response in responses]
    if not all(isinstance(text, str) for text in (prompt, label, *outputs)):
        raise not_ours
    for output in outputs:
        yield Prediction(prompt, output, label, id=id_text(sample.get("doc_id")))
