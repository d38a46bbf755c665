"""What a server's response means, when to try a request again, and when to test the server."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from alchemy_core.evaluate import Reply

SECOND = 1.0
"""The unit of all waits."""

_LONGEST_WAIT = 130  # two windows of a limit by the minute
_LONGEST_BACKOFF = 8
_SUSPICIOUS_FAILURES = 16
_SUSPICIOUS_REFUSALS = 3

# How OpenAI names an empty account and a limit on spending. It sends them with 429, as it does a rate limit.
_NO_CREDIT = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")
_SPENDING_LIMITS = ("spend_limit_exceeded", "usage_limit_exceeded")


class Delivery(Enum):
    """How one attempt at a request ended."""

    ANSWERED = auto()  # whole or cut off: the only one that is the model's doing
    REFUSED = auto()  # this request gets no answer, now or in a moment
    TRANSIENT = auto()  # a fault that may be gone in a moment
    RATE_LIMITED = auto()  # transient, and no fault: the server only wants fewer requests
    TIMED_OUT = auto()  # transient, but each attempt may be generated and paid for
    FATAL = auto()  # the key or the account, so no request can succeed


_MOST_ATTEMPTS = {Delivery.TRANSIENT: 7, Delivery.TIMED_OUT: 2}


@dataclass(frozen=True)
class Response:
    """What came of one attempt."""

    delivery: Delivery
    reply: Reply
    status: int = 200
    retry_after: float | None = None


def delivery_of(reply: Reply, status: int, names: Collection[str], retry_after: float | None) -> Delivery:
    """Classify an attempt.

    `status` is that of HTTP or, for an error inside HTTP 200, the error's own. `names` are the error's code and type.
    """
    if reply.predict is not None:
        return Delivery.ANSWERED
    if any(name in _NO_CREDIT or name.endswith(_SPENDING_LIMITS) for name in names):
        return Delivery.FATAL
    if status in (401, 407) or (status == 402 and retry_after is None):
        return Delivery.FATAL
    if status in (402, 429):
        return Delivery.RATE_LIMITED
    if status in (408, 504, 524):
        return Delivery.TIMED_OUT
    is_server_fault = status >= 500 and status != 501
    if status == 409 or is_server_fault or reply.was_interrupted:
        return Delivery.TRANSIENT
    return Delivery.REFUSED


def pause_after(attempts: list[Response], stalled: float) -> float | None:
    """The seconds to wait before the next attempt, or None to give up.

    A rate limit is waited out for as long as requests get through. `stalled` is the time since any did, or since
    this one began.
    """
    last = attempts[-1]
    alike = sum(attempt.delivery is last.delivery for attempt in attempts)
    if last.delivery is Delivery.RATE_LIMITED:
        tries_again = stalled < _LONGEST_WAIT * SECOND
    else:
        tries_again = alike < _MOST_ATTEMPTS.get(last.delivery, 0)
    if not tries_again or (last.retry_after or 0) > _LONGEST_WAIT:
        return None

    if last.retry_after:
        return SECOND * last.retry_after
    backoff = min(0.25 * 2 ** min(alike, 10), _LONGEST_BACKOFF)
    return SECOND * backoff * random.uniform(0.75, 1)


class FailureCounter:
    """Counts failed requests, to tell when the cause may be the server, and not their prompts."""

    def __init__(self) -> None:
        self.in_a_row = 0
        self.has_answered = False
        self._refusals = 0

    def add(self, delivery: Delivery) -> None:
        if delivery is Delivery.ANSWERED:
            self.has_answered = True
            self.in_a_row = 0
        else:
            self.in_a_row += 1
        if delivery is Delivery.REFUSED:
            self._refusals += 1

    def are_suspicious(self, requests: int) -> bool:
        """Whether it is time to test the server, in a run of this many requests."""
        if self.in_a_row >= _SUSPICIOUS_FAILURES:
            return True
        # Refusals before the first answer more likely mean a wrong address, model or parameter.
        return not self.has_answered and self._refusals >= min(_SUSPICIOUS_REFUSALS, requests)
