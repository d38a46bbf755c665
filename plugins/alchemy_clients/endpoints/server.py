"""Requests to an OpenAI-compatible server, through the official client. `policy.py` says what to make of them."""

import ipaddress
import os
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from threading import Event
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from alchemy_clients.endpoints.credentials import NO_KEY, OPENAI_KEY, credentials_for
from alchemy_clients.endpoints.policy import Delivery, Response, delivery_of, pause_after
from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Reply, replies_in, value_at
from alchemy_core.utils.wording import quote

_HIDDEN = "[the key]"
_SHORTEST_SECRET = 12  # servers without keys are given words like "none", which a reply may hold too


class Server:
    """The chat or the completions route of one server."""

    def __init__(self, url: str, *, chat: bool, timeout: float, key_variable: str | None = None) -> None:
        address, self.query = _split_url(url)
        self.is_chat = chat
        self._route = "/chat/completions" if chat else "/completions"
        self._credentials = credentials_for(address, key_variable, os.environ)
        # OpenAI's key stays out of files and messages even where it is not sent, since a --param may hold it.
        keys = (self._credentials.key, os.environ.get(OPENAI_KEY, "").strip())
        self._secrets = [key for key in keys if len(key) >= _SHORTEST_SECRET]
        self.url: str = self.without_key(address)
        self._answered_at = 0.0
        http_client = _http_client(address)
        http_client.event_hooks["request"].append(self._guard)
        self._client = openai.OpenAI(
            base_url=address,
            api_key=NO_KEY,
            default_query=self.query,
            timeout=openai.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,
            http_client=http_client,
        )

    def _guard(self, request: Any) -> None:
        """Sees each request last, after the client has added its headers, and again after each redirect."""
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
        """All attempts at one request. The last one counts."""
        began = time.monotonic()
        attempts = [self._attempt(body)]
        while pause := pause_after(attempts, time.monotonic() - max(began, self._answered_at)):
            if stopped.wait(pause):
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
            return Response(Delivery.PASSING, Reply.failure(cause))
        except ValueError as error:
            return Response(Delivery.REFUSED, Reply.failure(self._hide(f"the reply is not JSON: {error}")))
        reply = replies_in(received)[0]
        if reply.predict is not None:
            return Response(Delivery.ANSWERED, reply)
        fields = received if isinstance(received, dict) else {}
        # A gateway that has begun its HTTP 200 puts the provider's status into the body.
        codes = [str(value_at(fields, path)) for path in ("error.code", "error.status", "choices.0.error.code")]
        status = next((int(code) for code in codes if len(code) == 3 and code.isdecimal()), 200)
        return _failure(reply, status, [*codes, str(value_at(fields, "error.type"))], None)

    def error(self, response: Response) -> AlchemyError:
        """For a failure that every request would meet."""
        advice = ""
        if response.status in (401, 403):
            advice = f"\n{self._credentials.advice()}"
        elif response.delivery is Delivery.FATAL and response.status != 407:
            advice = "\nAdd credit, or raise the limit on spending. The same command goes on from the saved replies."
        elif response.status in (404, 405, 501):
            advice = "\nCheck the model's name, and the address, which usually ends in /v1."
            advice += "" if self.is_chat else " A chat model needs --chat."
        elif response.status in (400, 422):
            advice = "\nIf it refuses a field of the request, --param NAME=null takes that out."
        return AlchemyError(f"{self.url}{self._route} answered {response.reply.error}{advice}")

    def _hide(self, text: str) -> str:
        """A message without any key, however short."""
        return str(self.without_key(text, always=True))

    def without_key(self, value: Any, *, always: bool = False) -> Any:
        """Some servers echo the key. It goes before any text is cut short, which could leave a part of it."""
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


def _failure(reply: Reply, status: int, names: list[str], retry_after: float | None) -> Response:
    shown = reply if status == 200 else replace(reply, error=f"{status}: {reply.error}")
    return Response(delivery_of(reply, status, names, retry_after), shown, status, retry_after)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The standard header holds those, or a date. OpenAI has its own, in milliseconds."""
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    given = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(given))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(given).timestamp() - time.time())
    return None


def _http_client(address: str) -> Any:
    """A proxy has no way to this machine's loopback, and would only get to see the key."""
    if is_loopback(urlsplit(address).hostname or ""):
        return openai.DefaultHttpxClient(trust_env=False, verify=ssl.create_default_context())
    try:
        return openai.DefaultHttpxClient()
    except (ImportError, ValueError) as error:
        cause = "a SOCKS proxy needs: pip install socksio" if isinstance(error, ImportError) else "correct or unset it"
        raise AlchemyError(f"cannot use the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY; {cause}") from None


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _split_url(url: str) -> tuple[str, dict[str, str]]:
    """The base address, which may be shown and stored, and its query, which may hold a secret."""
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_address = False
    if "@" in url.partition("?")[0]:
        raise AlchemyError("the endpoint's address must hold no name or password; give the key with --api-key-env")
    if not is_address or not url.strip().isprintable():
        shown = quote(url.partition("?")[0])
        raise AlchemyError(f"--endpoint needs an address like http://127.0.0.1:8000/v1, not {shown}")
    path = parts.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
    return f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query))
