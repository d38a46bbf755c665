"""A model's reply, and how APIs spell it: OpenAI's chat, completions and responses, and Anthropic's messages."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote

CUT_OFF = "length"


class Ending(Enum):
    """Why a reply ended, in the words of each API. Only the first two make an answer."""

    WHOLE = "stop end_turn stop_sequence eos eos_token end complete completed tool_calls function_call tool_use"
    CUT = f"{CUT_OFF} max_tokens max_output_tokens model_context_window_exceeded model_length"
    FILTERED = "content_filter content_filtered refusal safety recitation prohibited_content guardrail_intervened"
    INTERRUPTED = "error abort aborted cancelled failed insufficient_system_resource pause_turn"


_ENDINGS = {word: ending for ending in Ending for word in ending.value.split()}


def ending_of(reason: str | None) -> Ending | None:
    """None for an unknown reason. Gemini adds details after a colon."""
    return _ENDINGS.get((reason or "stop").partition(":")[0].strip().lower())


def warn_of_unknown(reasons: set[str], warned: set[str]) -> None:
    """Says how to have such replies scored: once for each reason, of the first few."""
    for reason in sorted(reasons - warned):
        if ending_of(reason) is None and len(warned) < 5:
            warned.add(reason)
            log.warning("some replies have %s", _unknown(reason))


def _unknown(reason: str | None) -> str:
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
        """From a message, or from an API's error object."""
        while isinstance(error, dict) and (inner := error.get("message") or error.get("error") or error.get("detail")):
            error = inner
        return cls(None, error=" ".join(str(error).split())[:500] or "no reason given")

    def as_it_ended(self) -> "Reply":
        """A reply that the server broke off or filtered is a failure, and one that ran out of tokens has `length`.

        One that ended for an unknown reason is a failure too. It keeps its text, in case the user knows better.
        """
        ending = ending_of(self.finish_reason)
        if ending is None:
            return replace(self, error=self.error or _unknown(self.finish_reason))
        if ending in (Ending.FILTERED, Ending.INTERRUPTED):
            error = Reply.failure(self.error or f"the server ended the reply with {self.finish_reason}").error
            return replace(self, predict=None, error=error)
        return replace(self, finish_reason=CUT_OFF) if ending is Ending.CUT else self


def text_or_none(given: Any) -> str | None:
    return given if isinstance(given, str) else None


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
            model = text_or_none(body.get("model")) or None
            first, *others = (replace(_of_choice(choice, usage or {}), model=model) for choice in body["choices"])
            return [first, *others]
        reason = body.get("stop_reason") or (body.get("incomplete_details") or {}).get("reason")
        text = text_of(body["output"] if "output" in body else body["content"])
        return [Reply(text, text_or_none(reason)).as_it_ended()]
    except (AttributeError, LookupError, TypeError, ValueError):
        return [Reply.failure(f"not a completion: {body!s:.200}")]


def _of_choice(choice: Any, usage: Any) -> Reply:
    reason = text_or_none(choice.get("finish_reason"))
    message = choice.get("message") or {"content": choice.get("text")}
    reasoning = text_or_none(message.get("reasoning_content") or message.get("reasoning"))
    text = text_of(message)
    reply = Reply(text, reason, reasoning, _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens")))
    if choice.get("error"):
        return replace(reply, predict=None, error=Reply.failure(choice["error"]).error)
    is_bare = not choice.get("message") and "text" not in choice
    if not (text or reason or reasoning) or (is_bare and ending_of(reason) in (Ending.WHOLE, None)):
        raise ValueError("neither text nor a reason for its absence")
    return reply.as_it_ended()


def _count(given: Any) -> int | None:
    return given if type(given) is int and 0 <= given < 2**63 else None
