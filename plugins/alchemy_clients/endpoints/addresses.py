"""A server's address, and the HTTP client that reaches it."""

import ipaddress
import ssl
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from alchemy_core.errors import AlchemyError
from alchemy_core.utils.wording import quote


def split_url(url: str) -> tuple[str, dict[str, str]]:
    """Split `--endpoint` into its base address, which may be shown and stored, and its query, which may be secret."""
    without_query = url.partition("?")[0]
    if "@" in without_query:
        raise AlchemyError("the endpoint's address must hold no name or password; give the key with --api-key-env")
    if not _is_address(url.strip()):
        raise AlchemyError(f"--endpoint needs an address like http://127.0.0.1:8000/v1, not {quote(without_query)}")

    parts = urlsplit(url.strip())
    path = parts.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
    return f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query))


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return url.isprintable() and parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def http_client_for(address: str) -> Any:
    """A client that follows the environment's proxy, unless the server is on this machine.

    A proxy has no way to this machine's loopback, and would only get to see the key.
    """
    if is_loopback(urlsplit(address).hostname or ""):
        return openai.DefaultHttpxClient(trust_env=False, verify=_default_tls_context())
    try:
        return openai.DefaultHttpxClient()
    except (ImportError, ValueError) as error:
        mend = "a SOCKS proxy needs: pip install socksio" if isinstance(error, ImportError) else "correct or unset it"
        raise AlchemyError(f"cannot use the proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY; {mend}") from None


@cache
def _default_tls_context() -> ssl.SSLContext:
    """Made only once, since it reads all of the system's certificates."""
    return ssl.create_default_context()


def is_loopback(host: str) -> bool:
    """Whether a host name or an IP address stands for this machine."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
