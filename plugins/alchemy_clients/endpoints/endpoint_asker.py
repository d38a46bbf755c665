"""Asking a server: many requests side by side, each saved as it is answered."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any

from alchemy_clients.endpoints.answering_models import AnsweringModels
from alchemy_clients.endpoints.journal import Journal
from alchemy_clients.endpoints.policy import Delivery, FailureCounter, Response
from alchemy_clients.endpoints.request_bodies import Question, RequestSettings
from alchemy_clients.endpoints.server import Server
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate import Asker, Prompt, Questions, Reply
from alchemy_core.files import FirstJournal
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import plural

_TRIVIAL_PROMPT = "Reply with the word OK."
_TRIAL_MESSAGES = [{"role": "user", "content": "Count to ten."}]
_TRIAL_START = "Seven"


@dataclass
class Usage:
    """What a run has cost. `requests` and tokens count every attempt, and tokens are as the server counts them."""

    requests: int = 0
    retries: int = 0
    timed_out: int = 0
    """Attempts that the server may have finished and charged for, with tokens that we never learn."""
    answered: int = 0
    reused: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def add(self, attempts: Sequence[Response]) -> None:
        """Count all attempts at one request."""
        self.requests += len(attempts)
        self.retries += len(attempts) - 1
        for attempt in attempts:
            if attempt.delivery is Delivery.TIMED_OUT:
                self.timed_out += 1
            self.prompt_tokens += attempt.reply.prompt_tokens or 0
            self.completion_tokens += attempt.reply.completion_tokens or 0


@dataclass(frozen=True)
class _Request:
    """A request that a reply is wanted for."""

    place: int
    """That of its reply among those of one `ask`."""
    key: str
    """What the journal knows it by."""
    body: dict[str, Any]
    begun: str
    saved: Reply | None
    """What the journal has for it: a reply, a failure, or nothing."""


class EndpointAsker(Asker):
    """Asks a server for the replies that the journal lacks."""

    reply_columns = ("finish_reason", "reasoning_content", "prompt_tokens", "completion_tokens", "error", "model")
    can_continue = True

    def __init__(
        self, server: Server, settings: RequestSettings, journal: Journal, models: AnsweringModels, concurrency: int
    ) -> None:
        self._server = server
        self._settings = settings
        self._journal = journal
        self._models = models
        self._concurrency = concurrency
        self._failures = FailureCounter()
        self._repeats_begun: bool | None = None
        """Whether the server's reply to a begun chat message repeats that start. None until it has been tried."""

        self.block = max(4096, 64 * concurrency)
        self.usage = Usage()
        self.first_error: str | None = None

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        requests = list(self._requests(questions, samples))
        replies = {request.place: request.saved for request in requests if request.saved}
        untried = [request for request in requests if not request.saved]
        failed = [request for request in requests if request.saved and request.saved.error]
        reused = len(requests) - len(untried) - len(failed)

        if reused:
            self._failures.has_answered = True
        for saved in replies.values():
            self._models.admit(saved, is_saved=True)
        progress(reused, 0)

        self._prepare_for(untried + failed)
        self._send_all(untried, replies, progress)
        with suppress(DataError):  # these have their errors from last time, so an outage need not hold up the file
            self._send_all(failed, replies, progress)

        errors = [reply.error for reply in replies.values() if reply.error]
        if errors and not self.first_error:
            self.first_error = errors[0]
        self.usage.reused += reused
        self.usage.failed += len(errors)
        self.usage.answered += len(requests) - reused - len(errors)
        return [replies[place] for place in range(len(replies))]

    def _requests(self, questions: Questions, samples: int) -> Iterator[_Request]:
        url = self._server.url
        endings = questions.endings()
        for row, index in enumerate(questions.indices.tolist()):
            begun = questions.begun[row] if questions.begun else ""
            for sample in range(samples):
                question = Question(questions.prompts[row], begun, questions.labels[row], endings[row], index, sample)
                body = self._settings.body(question)
                key = fingerprint(url, self._server.query, body, index, sample)
                saved = self._journal.get(key)
                if saved is None and self._journal.is_of_first_version:
                    saved = self._journal.get(FirstJournal.request_key(url, body, index, sample))
                yield _Request(row * samples + sample, key, body, begun, saved)

    def _prepare_for(self, requests: Sequence[_Request]) -> None:
        """Before the first request, and before the first begun chat message, see that the server can take it."""
        if requests and not self.usage.requests:
            self._server.check_reachable()
        if self._repeats_begun is None and any("continue_final_message" in request.body for request in requests):
            self._repeats_begun = self._try_begun_message()

    def _send_all(self, requests: Sequence[_Request], replies: dict[int, Reply], progress: Progress) -> None:
        """Fill in each reply as it arrives. Stop once it is plain that the others would fail too."""
        if not requests:
            return
        stopped = Event()

        def send(request: _Request) -> tuple[_Request, list[Response]]:
            return request, self._server.send(request.body, stopped)

        with ExitStack() as stack:
            # Unlike those of concurrent.futures, these threads do not hold up an interrupt until their replies come.
            pool = stack.enter_context(ThreadPool(min(self._concurrency, len(requests))))
            stack.callback(stopped.set)
            for request, attempts in pool.imap_unordered(send, requests):
                reply = self._trimmed(self._settle(attempts).reply, request.begun)
                self._models.admit(reply, is_saved=False)
                self._journal.add(request.key, reply)
                replies[request.place] = reply
                progress(1, 0)
                if self._failures.are_suspicious(len(requests)):
                    self._check_server_works()

    def _trimmed(self, reply: Reply, begun: str) -> Reply:
        """The reply without white space around it. One that goes on from a begun output keeps the space before it."""
        if reply.predict is None:
            return reply
        text = reply.predict.removeprefix(begun) if self._repeats_begun else reply.predict
        return replace(reply, predict=text.rstrip() if begun else text.strip())

    def _settle(self, attempts: list[Response]) -> Response:
        """Count the attempts at a request, and return the last. One after which no request can succeed ends the run."""
        response = attempts[-1]
        if response.delivery is Delivery.FATAL:
            raise self._server.error(response)
        self.usage.add(attempts)
        self._failures.add(response.delivery)
        return response

    def _send_one(self, body: dict[str, Any]) -> Response:
        return self._settle(self._server.send(body, Event()))

    def _check_server_works(self) -> None:
        """Stop unless a trivial prompt is answered. If it is, the failures were those of their own prompts."""
        failures = self._failures.in_a_row
        prompt: Prompt = [{"role": "user", "content": _TRIVIAL_PROMPT}] if self._server.is_chat else _TRIVIAL_PROMPT
        response = self._send_one(self._settings.body(Question(prompt)))

        if response.delivery is Delivery.REFUSED and not self._failures.has_answered:
            raise self._server.error(response)
        if response.delivery is not Delivery.ANSWERED:
            raise DataError(
                f"stopped after {plural(failures, 'failed request')} in a row; a trivial prompt failed too, with "
                f"{response.reply.error}\nThe same command goes on from the saved replies."
            )

    def _try_begun_message(self) -> bool:
        """Refuse a server that starts a new message instead of going on with a begun one, as its token counts show.

        Returns whether its reply repeats the start.
        """
        fresh_tokens = self._trial(Question(_TRIAL_MESSAGES)).prompt_tokens or 0
        continued = self._trial(Question(_TRIAL_MESSAGES, _TRIAL_START))
        added = (continued.prompt_tokens or 0) - fresh_tokens

        # Ending one message and opening another takes at least three tokens. But a template may add as many before a
        # begun message, as Qwen3's does; then see that this is less than half of what two more messages take.
        goes_on = added > 0
        if added > 3:
            two_more = [{"role": role, "content": _TRIAL_START} for role in ("assistant", "user")]
            longer_tokens = self._trial(Question([*_TRIAL_MESSAGES, *two_more])).prompt_tokens or 0
            goes_on = 2 * added + 2 <= longer_tokens - fresh_tokens
        if not goes_on:
            raise AlchemyError(f"by its token counts, {self._server.url} does not continue a begun chat message")
        return (continued.predict or "").startswith(_TRIAL_START)

    def _trial(self, question: Question) -> Reply:
        """Ask for a very short reply, for `_try_begun_message`."""
        reply = self._send_one(self._settings.body(question) | {"max_tokens": 2}).reply
        if reply.predict is None:
            url = self._server.url
            raise AlchemyError(f"{url} does not continue a begun chat message ({reply.error}); drop --chat")
        return reply
