"""A model's reply, and how APIs spell it: OpenAI's chat, completions and responses, and Anthropic's messages."""

from dataclasses import dataclass
from typing import Any

CUT_OFF = "length"
CUT_OFF_REASONS = (CUT_OFF, "max_tokens", "max_output_tokens", "model_context_window_exceeded")
_FAILURE_REASONS = ("error", "abort", "content_filter")


@dataclass(frozen=True)
class Reply:
    """One output of a model, or the `error` that came in its place. The fields are columns of a predictions file."""

    predict: str | None
    finish_reason: str | None = None
    reasoning_content: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    error: str | None = None

    @classmethod
    def failure(cls, error: object) -> "Reply":
        """From a message, or from an API's error object."""
        while isinstance(error, dict) and (inner := error.get("message") or error.get("error") or error.get("detail")):
            error = inner
        return cls(None, error=" ".join(str(error).split())[:500] or "no reason given")


def finish_reason(given: Any) -> str | None:
    """Any API's word for a reply that ran out of tokens becomes `length`."""
    if not isinstance(given, str):
        return None
    return CUT_OFF if given.lower() in CUT_OFF_REASONS else given


def text_of(content: Any) -> str:
    """The text of a string, a chat message or a list of content parts. Anything else is a ValueError."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, dict) and ("content" in content or "role" in content):
        return text_of(content.get("content") or content.get("refusal"))
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        texts = [part for part in content if part["type"] in ("text", "input_text", "output_text", "message")]
        return "".join(text_of(part.get("text", part.get("content"))) for part in texts)
    raise ValueError("not text")


def replies_in(body: Any) -> list[Reply]:
    """A reply for each choice of a response. What is no response gives one failure."""
    if isinstance(body, dict) and body.get("error"):
        return [Reply.failure(body["error"])]
    try:
        if "choices" in body:
            usage = body.get("usage") if len(body["choices"]) == 1 else None
            first, *others = (_of_choice(choice, usage or {}) for choice in body["choices"])
            return [first, *others]
        reason = body.get("stop_reason") or (body.get("incomplete_details") or {}).get("reason")
        return [Reply(text_of(body["output"] if "output" in body else body["content"]), finish_reason(reason))]
    except (AttributeError, LookupError, TypeError, ValueError):
        return [Reply.failure(f"not a completion: {body!s:.200}")]


def _of_choice(choice: Any, usage: Any) -> Reply:
    reason = finish_reason(choice.get("finish_reason"))
    if reason in _FAILURE_REASONS:
        return Reply.failure(choice.get("error") or f"the server ended the reply with {reason}")
    message = choice["message"] if "message" in choice else {"content": choice["text"]}
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    text = text_of(message)
    if not (text or reason or reasoning):
        raise ValueError("neither text nor a reason for its absence")
    prompt_tokens, completion_tokens = (_count(usage.get(key)) for key in ("prompt_tokens", "completion_tokens"))
    return Reply(text, reason, reasoning if isinstance(reasoning, str) else None, prompt_tokens, completion_tokens)


def _count(given: Any) -> int | None:
    return given if type(given) is int and 0 <= given < 2**63 else None
