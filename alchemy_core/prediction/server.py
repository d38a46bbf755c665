"""One request to an OpenAI-compatible server, through the official client, and what its failure means."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from alchemy_core.errors import AlchemyError
from alchemy_core.scoring.inputs.replies import Reply, replies_in
from alchemy_core.wording import quote

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 6
"""The client retries time-outs, lost connections, 408, 409, 429 and 5xx. It waits as Retry-After says, or backs off."""

_SHORTEST_SECRET = 12  # servers without keys are given words like "none", which a reply may hold too


class Delivery(Enum):
    ANSWERED = auto()
    REFUSED = auto()  # the server will not take this request, as when its prompt is too long
    UNAVAILABLE = auto()  # it may work later


@dataclass(frozen=True)
class Response:
    delivery: Delivery
    reply: Reply
    model: str | None = None
    """The model that the server says it used."""


class Server:
    """The chat or the completions route of one server."""

    def __init__(self, url: str, *, chat: bool, timeout: float) -> None:
        address, query = _split_url(url)
        self._route = "/chat/completions" if chat else "/completions"
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise AlchemyError(f"{KEY_VARIABLE} holds a line break or another character that no key has")
        self.url: str = self.without_key(address)
        self._client = openai.OpenAI(
            base_url=address,
            api_key=self._key or "none",
            default_query=query,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=RETRIES,
        )

    def close(self) -> None:
        self._client.close()

    def check_reachable(self) -> None:
        """Stop at once if nothing listens, rather than after all retries. Any status will do."""
        try:
            self._client.with_options(max_retries=0, timeout=10).get("/models", cast_to=str)
        except (openai.APIStatusError, openai.APITimeoutError):
            pass
        except openai.APIConnectionError as error:
            raise AlchemyError(f"cannot reach {self.url}: {self._hide(str(error.__cause__ or error))}") from None

    def send(self, body: Mapping[str, Any]) -> Response:
        """Raises for what would fail every request: a wrong key, address or model, or no credit."""
        try:
            # The typed methods would check each body against their models, and take several times as long.
            received = self._client.post(self._route, body=body, cast_to=object)
        except openai.APIStatusError as error:
            return self._rejected(error)
        except openai.APITimeoutError:
            return Response(Delivery.UNAVAILABLE, Reply.failure("no reply in time; --timeout allows longer"))
        except (openai.APIError, ValueError) as error:
            kind = "the reply is not JSON" if isinstance(error, ValueError) else "the connection failed"
            return Response(Delivery.UNAVAILABLE, Reply.failure(self._hide(f"{kind}: {error.__cause__ or error}")))
        reply = replies_in(self.without_key(received))[0]
        if reply.error:
            return Response(Delivery.UNAVAILABLE, reply)
        model = received.get("model") if isinstance(received, dict) else None
        return Response(Delivery.ANSWERED, reply, self._hide(model) if isinstance(model, str) else None)

    def _rejected(self, error: openai.APIStatusError) -> Response:
        status = error.status_code
        reply = Reply.failure(self.without_key(error.body, always=True) or error.response.reason_phrase)
        reason = f"{status}: {reply.error}"
        if status in (401, 402, 403, 404, 405, 501) or error.code == "insufficient_quota":
            raise AlchemyError(f"{self.url}{self._route} answered {reason}{self._advice(status)}") from None
        is_passing = status in (408, 409, 429) or status >= 500
        return Response(Delivery.UNAVAILABLE if is_passing else Delivery.REFUSED, replace(reply, error=reason))

    def _advice(self, status: int) -> str:
        if status == 401:
            return f"\nThe key comes from {KEY_VARIABLE}" + ("." if self._key else ", which is not set.")
        if status not in (404, 405, 501):
            return ""
        advice = "\nCheck the model's name, and the address, which usually ends in /v1."
        return advice + (" A chat model needs --chat." if self._route == "/completions" else "")

    def _hide(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if self._key else text

    def without_key(self, value: Any, *, always: bool = False) -> Any:
        """Some servers echo the key. It goes before any text is cut short, which could leave a part of it."""
        if not always and len(self._key) < _SHORTEST_SECRET:
            return value
        if isinstance(value, dict):
            return {name: self.without_key(item, always=always) for name, item in value.items()}
        if isinstance(value, list):
            return [self.without_key(item, always=always) for item in value]
        return self._hide(value) if isinstance(value, str) else value


def _split_url(url: str) -> tuple[str, dict[str, str]]:
    """The base address, which may be shown and stored, and its query, which may hold a secret."""
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if "@" in url.partition("?")[0]:
        raise AlchemyError(f"the endpoint's address must hold no name or password; put the key in {KEY_VARIABLE}")
    if not is_address or not url.strip().isprintable():
        shown = quote(url.partition("?")[0])
        raise AlchemyError(f"--endpoint needs an address like http://127.0.0.1:8000/v1, not {shown}")
    path = parts.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
    return f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query))
