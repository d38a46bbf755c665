"""Which key a server gets, and which of the headers that OpenAI's client takes from the environment."""

import re
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from alchemy_core.errors import AlchemyError

OPENAI_KEY = "OPENAI_API_KEY"
OPENAI_ADDRESS = "OPENAI_BASE_URL"
NO_KEY = "none"
"""Given to the client, which does not start without a key. It is never sent."""

_OPENAI_HOST = re.compile(r"([a-z0-9-]+\.)?api\.openai\.com")  # each region has a host, such as eu.api.openai.com
_PORTS = {"http": 80, "https": 443}
_PLAIN_HEADERS = ("accept", "accept-encoding", "connection", "content-length", "content-type", "host", "user-agent")


@dataclass(frozen=True)
class Credentials:
    """What one server may be told about the user's account."""

    variable: str | None
    """The environment variable that the key comes from, or None if the server gets no key."""
    key: str = field(repr=False)
    is_openai: bool
    """Whether it also gets the organisation, project and custom headers of the user's OpenAI account."""

    def apply(self, headers: MutableMapping[str, str], *, is_redirected: bool) -> None:
        """Leave a request only the headers that it may carry. `is_redirected` means that it goes to another server."""
        if is_redirected or not self.is_openai:
            for name in list(headers):
                if name.lower() not in _PLAIN_HEADERS:
                    del headers[name]
        if headers.get("Authorization") == f"Bearer {NO_KEY}":
            del headers["Authorization"]
        if self.key and not is_redirected:
            headers["Authorization"] = f"Bearer {self.key}"

    def advice(self) -> str:
        """What to tell the user when the server refuses these credentials."""
        if self.variable is None:
            return (
                f"No key was sent, since {OPENAI_KEY} goes only to OpenAI and to {OPENAI_ADDRESS}. "
                "Put this server's key in an environment variable, and add --api-key-env NAME."
            )
        if not self.key:
            return f"The key comes from {self.variable}, which is not set."
        return f"The key comes from {self.variable}."


def credentials_for(address: str, variable: str | None, environment: Mapping[str, str]) -> Credentials:
    """Decide what the server at this address gets. `variable` is the one that --api-key-env names, if any."""
    is_openai = is_openai_address(address, environment.get(OPENAI_ADDRESS, ""))
    if variable is not None and not environment.get(variable, "").strip():
        # Its value is not shown, because it may be the key itself.
        raise AlchemyError(
            "--api-key-env names an environment variable that is empty or not set; "
            "export the key as, say, MY_KEY, and write --api-key-env MY_KEY, with no $"
        )

    if variable is None and is_openai:
        variable = OPENAI_KEY
    key = environment.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise AlchemyError(f"{variable} holds a line break or another character that no key has")
    return Credentials(variable, key, is_openai)


class _Place(NamedTuple):
    """The parts of an address that say which server it is."""

    scheme: str
    host: str
    port: int
    path: str


def is_openai_address(address: str, configured: str) -> bool:
    """Whether an address is OpenAI's own, or the `configured` one that the user has put in its place.

    The path counts, since one gateway may lead to many providers.
    """
    place = _place(address)
    if place is None:
        return False
    if place.scheme == "https" and place.port == _PORTS["https"] and _OPENAI_HOST.fullmatch(place.host):
        return True
    return place == _place(configured)


def _place(address: str) -> _Place | None:
    """Take an address apart. None if it is no address."""
    try:
        parts = urlsplit(address.strip())
        port = parts.port or _PORTS[parts.scheme]
    except (KeyError, ValueError):
        return None
    if not parts.hostname:
        return None
    return _Place(parts.scheme, parts.hostname, port, parts.path.rstrip("/"))
