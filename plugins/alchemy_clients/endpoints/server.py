"""Requests to an OpenAI-compatible server, through the official client. `policy.py` says what to make of them."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any

import openai

from alchemy_clients.endpoints.addresses import http_client_for, split_url
from alchemy_clients.endpoints.credentials import NO_KEY, OPENAI_KEY, credentials_for
from alchemy_clients.endpoints.policy import Delivery, Response, delivery_of, pause_after
from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Reply, replies_in, value_at

_HIDDEN = "[the key]"
_SHORTEST_SECRET = 12  # servers without keys are given words like "none", which a reply may hold too


class Server:
    """The chat or the completions route of one server."""

    def __init__(self, url: str, *, chat: bool, timeout: float, key_variable: str | None = None) -> None:
        address, self.query = split_url(url)
        self.is_chat = chat
        self._route = "/chat/completions" if chat else "/completions"
        self._answered_at = 0.0

        self._credentials = credentials_for(address, key_variable, os.environ)
        # OpenAI's key stays out of files and messages even where it is not sent, since a --param may hold it.
        keys = (self._credentials.key, os.environ.get(OPENAI_KEY, "").strip())
        self._secrets = [key for key in keys if len(key) >= _SHORTEST_SECRET]
        self.url: str = self.without_key(address)

        http_client = http_client_for(address)
        http_client.event_hooks["request"].append(self._filter_headers)
        self._client = openai.OpenAI(
            base_url=address,
            api_key=NO_KEY,
            default_query=self.query,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,
            http_client=http_client,
        )

    def _filter_headers(self, request: Any) -> None:
        """Leave a request only the headers that it may carry. This runs last, and again after each redirect."""
        url = request.url
        base = self._client.base_url
        is_redirected = (url.scheme, url.host, url.port) != (base.scheme, base.host, base.port)
        self._credentials.apply(request.headers, is_redirected=is_redirected)

    def close(self) -> None:
        self._client.close()

    def check_reachable(self) -> None:
        """Stop at once if nothing listens, rather than after all retries. Any status will do."""
        try:
            self._client.with_options(timeout=10).get("/models", cast_to=str)
        except (openai.APIStatusError, openai.APITimeoutError):
            pass
        except openai.APIConnectionError as error:
            raise AlchemyError(f"cannot reach {self.url}: {self._hide(str(error.__cause__ or error))}") from None

    def send(self, body: Mapping[str, Any], stopped: Event) -> list[Response]:
        """Send a request until it is answered, given up or `stopped`. Returns all attempts. The last one counts."""
        began = time.monotonic()
        attempts = [self._attempt(body)]
        while True:
            stalled = time.monotonic() - max(began, self._answered_at)
            pause = pause_after(attempts, stalled)
            if not pause or stopped.wait(pause):
                break
            attempts.append(self._attempt(body))

        if attempts[-1].delivery is Delivery.ANSWERED:
            self._answered_at = time.monotonic()
        return attempts

    def _attempt(self, body: Mapping[str, Any]) -> Response:
        try:
            # The typed methods would check each body against their models, and take several times as long.
            received = self.without_key(self._client.post(self._route, body=body, cast_to=object))
        except openai.APIStatusError as error:
            reply = Reply.failure(self.without_key(error.body, always=True) or error.response.reason_phrase)
            names = [str(error.code), str(error.type)]
            return _failure(reply, error.status_code, names, _retry_after(error.response.headers))
        except openai.APITimeoutError:
            return Response(Delivery.TIMED_OUT, Reply.failure("no reply in time; --timeout allows longer"))
        except openai.APIError as error:
            cause = self._hide(f"the connection failed: {error.__cause__ or error}")
            return Response(Delivery.TRANSIENT, Reply.failure(cause))
        except ValueError as error:
            return Response(Delivery.REFUSED, Reply.failure(self._hide(f"the reply is not JSON: {error}")))
        return _response_in(received)

    def error(self, response: Response) -> AlchemyError:
        """The error to stop with, after a failure that every request would meet."""
        message = f"{self.url}{self._route} answered {response.reply.error}"
        advice = self._advice(response)
        return AlchemyError(f"{message}\n{advice}" if advice else message)

    def _advice(self, response: Response) -> str | None:
        if response.status in (401, 403):
            return self._credentials.advice()
        if response.delivery is Delivery.FATAL and response.status != 407:
            return "Add credit, or raise the limit on spending. The same command goes on from the saved replies."
        if response.status in (404, 405, 501):
            advice = "Check the model's name, and the address, which usually ends in /v1."
            return advice if self.is_chat else f"{advice} A chat model needs --chat."
        if response.status in (400, 422):
            return "If it refuses a field of the request, --param NAME=null takes that out."
        return None

    def _hide(self, text: str) -> str:
        """A message without any key, however short."""
        return str(self.without_key(text, always=True))

    def without_key(self, value: Any, *, always: bool = False) -> Any:
        """A JSON value with the key hidden, since some servers echo it. `always` hides even a key as short as a word.

        Call this before any text is cut short, which could leave a part of the key.
        """
        if isinstance(value, dict):
            return {name: self.without_key(item, always=always) for name, item in value.items()}
        if isinstance(value, list):
            return [self.without_key(item, always=always) for item in value]
        if not isinstance(value, str):
            return value

        for secret in self._secrets:
            value = value.replace(secret, _HIDDEN)
        if always and self._credentials.key:
            value = value.replace(self._credentials.key, _HIDDEN)
        return value


def _response_in(body: Any) -> Response:
    """Read a body that came with HTTP 200. A gateway that has sent that status puts its provider's into the body."""
    reply = replies_in(body)[0]
    if reply.predict is not None:
        return Response(Delivery.ANSWERED, reply)

    fields = body if isinstance(body, dict) else {}
    codes = [str(value_at(fields, path)) for path in ("error.code", "error.status", "choices.0.error.code")]
    statuses = [int(code) for code in codes if len(code) == 3 and code.isdecimal()]
    status = statuses[0] if statuses else 200
    return _failure(reply, status, [*codes, str(value_at(fields, "error.type"))], None)


def _failure(reply: Reply, status: int, names: list[str], retry_after: float | None) -> Response:
    """The response for a failed attempt. `names` are the error's code and type."""
    shown = reply if status == 200 else replace(reply, error=f"{status}: {reply.error}")
    return Response(delivery_of(reply, status, names, retry_after), shown, status, retry_after)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait. The standard header holds those or a date; OpenAI's, milliseconds."""
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    given = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(given))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    return None
