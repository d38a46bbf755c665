"""A model's reply, and how APIs spell it: OpenAI's chat, completions and responses, and Anthropic's messages."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import Any

from alchemy_core.runtime import log
from alchemy_core.utils.wording import quote

CUT_OFF = "length"
"""Our `finish_reason` for a reply that ran out of tokens."""

_MOST_WARNINGS = 5
_MOST_ERROR_CHARACTERS = 500
_TEXT_PARTS = ("text", "input_text", "output_text", "message")


class Ending(Enum):
    """Why a reply ended. Each value lists the words that APIs have for it. Only the first two make an answer."""

    WHOLE = "stop end_turn stop_sequence eos eos_token end complete completed tool_calls function_call tool_use"
    CUT = f"{CUT_OFF} max_tokens max_output_tokens model_context_window_exceeded model_length"
    FILTERED = "content_filter content_filtered refusal safety recitation prohibited_content guardrail_intervened"
    INTERRUPTED = "error abort aborted cancelled failed insufficient_system_resource pause_turn"


@lru_cache(maxsize=256)
def ending_of(reason: str | None) -> Ending | None:
    """What a `finish_reason` means, or None for an unknown one."""
    before_colon, _, _ = (reason or "stop").partition(":")  # Gemini adds details after it
    word = before_colon.strip().lower()
    return next((ending for ending in Ending if word in ending.value.split()), None)


def warn_of_unknown(reasons: set[str], warned: set[str]) -> None:
    """Say how to have replies with an unknown `finish_reason` scored: once for each, of the first few."""
    for reason in sorted(reasons - warned):
        if ending_of(reason) is None and len(warned) < _MOST_WARNINGS:
            warned.add(reason)
            log.warning("some replies have %s", _describe_unknown(reason))


def _describe_unknown(reason: str | None) -> str:
    return (
        f"the unknown finish_reason {quote(reason, 60)}, which counts as a failure; "
        'if that means a whole reply, change it to "stop" in the predictions'
    )


@dataclass(frozen=True)
class Reply:
    """One output of a model, or the `error` that came in its place. The fields are columns of a predictions file."""

    predict: str | None
    finish_reason: str | None = None
    reasoning_content: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = None
    model: str | None = None
    """The model that the server says it used."""

    @classmethod
    def failure(cls, error: object) -> "Reply":
        """A failed request, from a message or from an API's error object."""
        return cls(None, error=error_text(error))

    @property
    def is_cut_off(self) -> bool:
        """Whether it ran out of tokens."""
        return self.finish_reason == CUT_OFF

    @property
    def was_interrupted(self) -> bool:
        """Whether the server broke it off, so that asking again may help."""
        return ending_of(self.finish_reason) is Ending.INTERRUPTED

    def as_it_ended(self) -> "Reply":
        """The reply as its `finish_reason` makes it.

        One that the server broke off or filtered is a failure, and one that ran out of tokens has `length`. One that
        ended for an unknown reason is a failure too, but keeps its text, in case the user knows better.
        """
        ending = ending_of(self.finish_reason)
        if ending is Ending.WHOLE:
            return self
        if ending is Ending.CUT:
            return replace(self, finish_reason=CUT_OFF)
        if ending is None:
            return replace(self, error=self.error or _describe_unknown(self.finish_reason))
        error = self.error or f"the server ended the reply with {self.finish_reason}"
        return replace(self, predict=None, error=error_text(error))


def error_text(error: object) -> str:
    """A message, or the innermost one of an API's error object, on one line."""
    while isinstance(error, dict):
        inner = error.get("message") or error.get("error") or error.get("detail")
        if not inner:
            break
        error = inner
    one_line = " ".join(str(error).split())
    return one_line[:_MOST_ERROR_CHARACTERS] or "no reason given"


def text_or_none(given: Any) -> str | None:
    return given if isinstance(given, str) else None


def text_of(content: Any) -> str:
    """The text of a string, a chat message or a list of content parts. Anything else is a ValueError."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict) and ("content" in content or "role" in content):
        return text_of(content.get("content") or content.get("refusal"))
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        parts = [part for part in content if part["type"] in _TEXT_PARTS]
        return "".join(text_of(part.get("text", part.get("content"))) for part in parts)
    raise ValueError("not text")


def replies_in(body: Any) -> list[Reply]:
    """A reply for each choice of a response. What is no response gives one failure."""
    if isinstance(body, dict) and body.get("error"):
        return [Reply.failure(body["error"])]
    try:
        return _from_choices(body) if "choices" in body else [_from_message(body)]
    except (AttributeError, LookupError, TypeError, ValueError):
        return [Reply.failure(f"not a completion: {body!s:.200}")]


def _from_message(body: Any) -> Reply:
    """The reply of Anthropic's messages, or of OpenAI's responses."""
    incomplete = body.get("incomplete_details") or {}
    reason = body.get("stop_reason") or incomplete.get("reason")
    content = body["output"] if "output" in body else body["content"]
    return Reply(text_of(content), text_or_none(reason)).as_it_ended()


def _from_choices(body: Any) -> list[Reply]:
    """The replies of OpenAI's chat or completions."""
    choices = body["choices"]
    if not choices:
        raise ValueError("no choices")
    usage = body.get("usage") if len(choices) == 1 else None  # it counts the tokens of all together
    model = text_or_none(body.get("model")) or None
    return [_from_choice(choice, usage or {}, model) for choice in choices]


def _from_choice(choice: Any, usage: Any, model: str | None) -> Reply:
    message = choice.get("message") or {"content": choice.get("text")}
    reply = Reply(
        predict=text_of(message),
        finish_reason=text_or_none(choice.get("finish_reason")),
        reasoning_content=text_or_none(message.get("reasoning_content") or message.get("reasoning")),
        prompt_tokens=_count_or_none(usage.get("prompt_tokens")),
        completion_tokens=_count_or_none(usage.get("completion_tokens")),
        model=model,
    )
    if choice.get("error"):
        return replace(reply, predict=None, error=error_text(choice["error"]))

    says_nothing = not (reply.predict or reply.finish_reason or reply.reasoning_content)
    lacks_its_text = not choice.get("message") and "text" not in choice
    if says_nothing or (lacks_its_text and ending_of(reply.finish_reason) in (Ending.WHOLE, None)):
        raise ValueError("neither text nor a reason for its absence")
    return reply.as_it_ended()


def _count_or_none(given: Any) -> int | None:
    return given if type(given) is int and 0 <= given < 2**63 else None
