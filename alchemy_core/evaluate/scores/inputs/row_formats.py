"""Finding the prompt, the prediction and the label in one row, in each form that tools write."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.scores.inputs.replies import Reply, replies_in, text_of, text_or_none
from alchemy_core.utils.wording import listing, quote

_ABSENT: Any = object()


class Prediction(NamedTuple):
    """One output, with empty text for what its file does not say. The fields are the columns that are scored."""

    prompt: str
    predict: str
    label: str
    finish_reason: str
    error: str
    id: str


class BadRow(ValueError):
    """What is wrong with a row. The caller knows the file and the line."""


Form: TypeAlias = Callable[[Mapping[str, Any]], Iterator[Prediction]]
"""Gives a row's predictions: one, or several samples."""


@dataclass(frozen=True)
class Fields:
    """Where rows hold what: names or dotted paths. None for what they do not hold."""

    prompt: str | None = "prompt"
    predict: str = "predict"
    label: str | None = "label"
    id: str | None = None

    def __post_init__(self) -> None:
        names = [name for name in self.names if name != "messages"]  # a chat holds both the prompt and the reply
        if len(set(names)) < len(names) or self.predict == self.label:
            raise AlchemyError(f"the fields must differ, but they are {listing(self.names)}")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.prompt, self.predict, self.label) if name)

    def fitted_to(self, row: Mapping[str, Any]) -> "Fields":
        """Where a row lacks a default field, the one that chats or our own exports have in its place."""
        changes: dict[str, Any] = {}
        is_ours = {"input", "output", "answer"} <= row.keys()
        if self.predict == "predict" and "predict" not in row:
            changes["predict"] = next((name for name in ("completion", "messages") if name in row), "predict")
        if self.prompt == "prompt" and "prompt" not in row and (is_ours or "messages" in row):
            changes["prompt"] = "input" if is_ours else "messages"
        if self.label == "label" and "label" not in row and is_ours and self.predict != "output":
            changes["label"] = "output"
        return replace(self, **changes)

    def predictions(self, row: Mapping[str, Any]) -> Iterator[Prediction]:
        prompt = self._text(row, self.prompt, "user", optional=self.prompt == "prompt")
        label = self._text(row, self.label, "assistant", optional=False)
        identifier = id_text(self._value(row, self.id) if self.id else row.get("id"))
        reason = text_or_none(self._beside_prediction(row, "finish_reason")) or ""
        error = row.get("error")
        if error and value_at(row, self.predict) in (_ABSENT, None, ""):
            yield Prediction(prompt, "", label, "", Reply.failure(error).error or "", identifier)
            return
        value = self._value(row, self.predict)
        if isinstance(value, dict) and "choices" in value:
            yield from (_prediction(prompt, reply, label, identifier) for reply in replies_in(value))
            return
        are_samples = isinstance(value, list) and value and all(isinstance(item, str | None) for item in value)
        for sample in value if are_samples else [value]:
            yield Prediction(prompt, _said_by("assistant", sample, self.predict), label, reason, "", identifier)

    def _beside_prediction(self, row: Mapping[str, Any], name: str) -> Any:
        """A field of the row, or of any object on the way to its prediction."""
        path = self.predict
        while "." in path:
            path = path.rpartition(".")[0]
            if isinstance(holder := value_at(row, path), dict) and name in holder:
                return holder[name]
        return row.get(name)

    def _value(self, row: Mapping[str, Any], path: str) -> Any:
        if (value := value_at(row, path)) is _ABSENT:
            raise BadRow(f"{path}: missing field; the row has {listing(row, 16) or 'none'}")
        return value

    def _text(self, row: Mapping[str, Any], path: str | None, role: str, *, optional: bool) -> str:
        if path is None or (optional and row.get(path) is None):
            return ""
        if (value := self._value(row, path)) is None:
            raise BadRow(f"{path}: not a string: null")
        return _said_by(role, value, path)


def value_at(row: Any, path: str) -> Any:
    """The field of this name or else, for `choices.0.text` or `choices[0].text`, what the path leads to."""
    if path in row:
        return row[path]
    for step in re.findall(r"[^.\[\]]+", path) or [path]:
        if isinstance(row, dict) and step in row:
            row = row[step]
        elif isinstance(row, list) and re.fullmatch(r"-?[0-9]{1,9}", step) and -len(row) <= int(step) < len(row):
            row = row[int(step)]
        else:
            return _ABSENT
    return row


def has_field(row: Any, path: str) -> bool:
    return isinstance(row, dict) and value_at(row, path) is not _ABSENT


def id_text(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def _said_by(role: str, value: Any, path: str) -> str:
    """Text as it is; of a chat, the last question, or the reply to it."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all(isinstance(item, dict) and "role" in item for item in value):
        # An earlier reply would be that of an example.
        candidates = value[-1:] if role == "assistant" else value
        if not (said := [message for message in candidates if message["role"] == role]):
            raise BadRow(f"{path}: the chat has no {'final ' if role == 'assistant' else ''}message of the {role}")
        value = said[-1]
    try:
        return text_of(value)
    except ValueError:
        raise BadRow(f"{path}: not a string or a chat: {quote(value, 100)}") from None


def _prediction(prompt: str, reply: Reply, label: str, identifier: str) -> Prediction:
    return Prediction(prompt, reply.predict or "", label, reply.finish_reason or "", reply.error or "", identifier)


def is_batch_result(row: Mapping[str, Any]) -> bool:
    return "custom_id" in row and not row.keys().isdisjoint(("response", "result", "error"))


def batch_predictions(row: Mapping[str, Any]) -> Iterator[Prediction]:
    """A result of OpenAI's or Anthropic's batch API."""
    if not is_batch_result(row):
        raise BadRow("not the result of a batch, as the first row is")
    body = next((value_at(row, path) for path in ("response.body", "result.message") if has_field(row, path)), None)
    replies = replies_in(body) if body else [Reply.failure(row.get("error") or row.get("result") or row["response"])]
    return (_prediction("", reply, "", id_text(row["custom_id"])) for reply in replies)


def is_harness_sample(row: Mapping[str, Any]) -> bool:
    return {"doc", "resps"} <= row.keys()


def harness_form(first: Mapping[str, Any]) -> Form:
    """The samples that lm-evaluation-harness logs. It logs each once for every filter of the task."""

    def predictions(sample: Mapping[str, Any]) -> Iterator[Prediction]:
        if sample.get("filter") != first.get("filter"):
            return
        try:
            prompt = sample["doc"]["input"]
            label = sample["doc"]["output"]
            outputs = sample["resps"][0]
            texts = [prompt, label, *(output or "" for output in outputs)]
        except (LookupError, TypeError):
            texts = []
        if len(texts) < 3 or not isinstance(outputs, list) or not all(isinstance(text, str) for text in texts):
            raise BadRow("not a sample of a task from `alchemy export lm-eval`")
        for text in texts[2:]:
            yield Prediction(prompt, text, label, "", "", id_text(sample.get("doc_id")))

    return predictions
