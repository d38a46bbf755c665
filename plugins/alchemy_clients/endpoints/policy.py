"""What a server's response means, when to try a request again, and when to doubt the server."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from alchemy_core.evaluate import Ending, Reply, ending_of

SECOND = 1.0
"""The unit of all waits."""
_LONGEST_WAIT = 130  # two windows of a limit by the minute
# How OpenAI names an empty account and a limit on spending. It sends them with 429, as it does a rate limit.
_NO_CREDIT = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")
_SPENDING_LIMITS = ("spend_limit_exceeded", "usage_limit_exceeded")


class Delivery(Enum):
    ANSWERED = auto()  # whole or cut off: the only one that is the model's doing
    REFUSED = auto()  # this request gets no answer, now or in a moment
    PASSING = auto()
    LIMITED = auto()  # passing, and no fault: the server only wants fewer requests
    TIMED_OUT = auto()  # passing, but each attempt may be generated and paid for
    FATAL = auto()  # the key or the account, so no request can succeed


_ATTEMPTS = {Delivery.PASSING: 7, Delivery.TIMED_OUT: 2}


@dataclass(frozen=True)
class Response:
    """What came of one attempt."""

    delivery: Delivery
    reply: Reply
    status: int = 200
    retry_after: float | None = None


def delivery_of(reply: Reply, status: int, names: Collection[str], retry_after: float | None) -> Delivery:
    """`status` is that of HTTP or, for an error inside HTTP 200, the error's own. `names` are its code and type."""
    if reply.predict is not None:
        return Delivery.ANSWERED
    if any(name in _NO_CREDIT or name.endswith(_SPENDING_LIMITS) for name in names):
        return Delivery.FATAL
    if status in (401, 407) or (status == 402 and retry_after is None):
        return Delivery.FATAL
    if status in (402, 429):
        return Delivery.LIMITED
    if status in (408, 504, 524):
        return Delivery.TIMED_OUT
    if status == 409 or (status >= 500 and status != 501) or ending_of(reply.finish_reason) is Ending.INTERRUPTED:
        return Delivery.PASSING
    return Delivery.REFUSED


def pause_after(attempts: list[Response], stalled: float) -> float | None:
    """The seconds until the next attempt, or None for no more.

    A limit is waited out for as long as requests get through: `stalled` is the time since any did, or since this began.
    """
    last = attempts[-1]
    alike = sum(attempt.delivery is last.delivery for attempt in attempts)
    if last.delivery is Delivery.LIMITED:
        goes_on = stalled < _LONGEST_WAIT * SECOND
    else:
        goes_on = alike < _ATTEMPTS.get(last.delivery, 0)
    if not goes_on or (last.retry_after or 0) > _LONGEST_WAIT:
        return None
    return SECOND * (last.retry_after or min(0.25 * 2 ** min(alike, 10), 8) * random.uniform(0.75, 1))


class Doubt:
    """Tells when so many requests have failed in a row that the cause may be the server, and not their prompts."""

    def __init__(self) -> None:
        self.failures = self._refusals = 0
        self.has_answered = False

    def add(self, delivery: Delivery) -> None:
        self.has_answered |= delivery is Delivery.ANSWERED
        self.failures = 0 if delivery is Delivery.ANSWERED else self.failures + 1
        self._refusals += delivery is Delivery.REFUSED

    def is_due(self, requests: int) -> bool:
        """Refusals before the first answer more likely mean a wrong address, model or parameter."""
        return self.failures >= 16 or (not self.has_answered and self._refusals >= min(3, requests))
