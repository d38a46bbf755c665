"""Asking a model behind an OpenAI-compatible endpoint: many requests side by side, each saved as it is answered."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any, NamedTuple

from alchemy_clients.endpoints.answering_models import AnsweringModels
from alchemy_clients.endpoints.journal import Journal
from alchemy_clients.endpoints.policy import Delivery, Doubt, Response
from alchemy_clients.endpoints.server import Server
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate import Prompt, Questions, Reply, ending
from alchemy_core.spec import Decoding, fingerprint
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.wording import plural

_RESERVED = ("model", "messages", "prompt", "n", "stream", "echo")
_TRIVIAL = "Reply with the word OK."


@dataclass(frozen=True)
class RequestSettings:
    """What all requests of a run share. `parameters` are the server's own; None takes one of ours out."""

    model: str
    decoding: Decoding
    seed: int = 0
    parameters: Mapping[str, Any] = field(default_factory=dict)
    sends_all_of_top_p: bool = True
    """Whether sampling asks for a `top_p` of 1, in place of which some servers would take the model's own."""

    def __post_init__(self) -> None:
        if taken := [name for name in _RESERVED if name in self.parameters]:
            raise AlchemyError(f"--param cannot set {taken[0]}, which Alchemy decides; for several replies, --samples")

    def body(self, prompt: Prompt, label: str, begun: str, index: int, sample: int) -> dict[str, Any]:
        decoding = self.decoding
        body: dict[str, Any] = {"model": self.model, "temperature": decoding.temperature, "top_k": decoding.top_k}
        samples = decoding.temperature and self.parameters.get("temperature", True) is not None
        if decoding.top_p < 1 or (samples and self.sends_all_of_top_p):
            body["top_p"] = decoding.top_p
        if decoding.temperature:
            body["seed"] = int(keyed.key(self.seed, "endpoint", index, sample)) >> 33
        if isinstance(prompt, str):
            body["prompt"] = f"{prompt} {begun}" if begun else prompt
            # The protocol's default is 16 tokens. No label has more tokens than bytes.
            body["max_tokens"] = decoding.max_new_tokens or len(label.encode()) + 16
            body["stop"] = [end] if (end := ending(label)) else None
        else:
            body |= {"messages": prompt, "max_tokens": decoding.max_new_tokens}
            if begun:
                body["messages"] = [*prompt, {"role": "assistant", "content": begun}]
                body |= {"continue_final_message": True, "add_generation_prompt": False}
        return {name: value for name, value in (body | dict(self.parameters)).items() if value is not None}

    def sent(self) -> dict[str, Any]:
        """The settings of decoding as the server gets them. Those that are None are left to it."""
        body = self.body([], "", "", 0, 0)
        sent = {name: body.get(name) for name in ("temperature", "top_k", "top_p")}
        return self.decoding.stored() | sent | {"max_new_tokens": body.get("max_tokens")}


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


class _Request(NamedTuple):
    place: int
    key: str
    body: dict[str, Any]
    begun: str
    saved: Reply | None


class Endpoint:
    """An `Asker` for a server."""

    def __init__(
        self, server: Server, settings: RequestSettings, journal: Journal, models: AnsweringModels, concurrency: int
    ) -> None:
        self._server = server
        self._settings = settings
        self._journal = journal
        self._concurrency = concurrency
        self.block = max(4096, 64 * concurrency)
        self.usage = Usage()
        self.first_error: str | None = None
        self._doubt = Doubt()
        self._echoes: bool | None = None
        self._models = models

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        requests = list(self._requests(questions, samples))
        replies = {request.place: request.saved for request in requests if request.saved}
        untried = [request for request in requests if not request.saved]
        failed = [request for request in requests if request.saved and request.saved.error]
        reused = len(requests) - len(untried) - len(failed)
        self._doubt.has_answered |= bool(reused)
        for saved in replies.values():
            self._models.admit(saved, is_saved=True)
        progress(reused, 0)
        if (untried or failed) and not self.usage.requests:
            self._server.check_reachable()
        if self._echoes is None and any("continue_final_message" in request.body for request in untried + failed):
            self._echoes = self._check_continuing()
        self._send_all(untried, replies, progress)
        with suppress(DataError):  # these have their errors from last time, so an outage need not hold up the file
            self._send_all(failed, replies, progress)
        errors = [reply.error for reply in replies.values() if reply.error]
        self.first_error = self.first_error or next(iter(errors), None)
        self.usage.reused += reused
        self.usage.failed += len(errors)
        self.usage.answered += len(requests) - reused - len(errors)
        return [replies[place] for place in range(len(replies))]

    def _requests(self, questions: Questions, samples: int) -> Iterator[_Request]:
        url = self._server.url
        journal = self._journal
        for row, index in enumerate(questions.indices.tolist()):
            begun = questions.begun[row] if questions.begun else ""
            for sample in range(samples):
                body = self._settings.body(questions.prompts[row], questions.labels[row], begun, index, sample)
                key = fingerprint(url, self._server.query, body, index, sample)
                saved = journal.get(key)
                if saved is None and journal.is_of_first_version:
                    saved = journal.get(fingerprint(url, body, index, sample))
                yield _Request(row * samples + sample, key, body, begun, saved)

    def _send_all(self, requests: Sequence[_Request], replies: dict[int, Reply], progress: Progress) -> None:
        """Fills in each reply as it arrives. Stops once it is plain that the others would fail too."""
        if not requests:
            return
        with ExitStack() as stack:
            # Unlike those of concurrent.futures, these threads do not hold up an interrupt until their replies come.
            pool = stack.enter_context(ThreadPool(min(self._concurrency, len(requests))))
            stopped = Event()
            stack.callback(stopped.set)
            for request, attempts in pool.imap_unordered(lambda r: (r, self._server.send(r.body, stopped)), requests):
                reply = self._count(attempts).reply
                if reply.predict is not None:
                    text = reply.predict.removeprefix(request.begun) if self._echoes else reply.predict
                    reply = replace(reply, predict=text.rstrip() if request.begun else text.strip())
                self._models.admit(reply, is_saved=False)
                self._journal.add(request.key, reply)
                replies[request.place] = reply
                progress(1, 0)
                if self._doubt.is_due(len(requests)):
                    self._check_working()

    def _count(self, attempts: list[Response]) -> Response:
        """Returns the attempt that counts, unless it ends the run."""
        response = attempts[-1]
        usage = self.usage
        if response.delivery is Delivery.FATAL:
            raise self._server.error(response)
        usage.requests += len(attempts)
        usage.retries += len(attempts) - 1
        for attempt in attempts:
            usage.timed_out += attempt.delivery is Delivery.TIMED_OUT
            usage.prompt_tokens += attempt.reply.prompt_tokens or 0
            usage.completion_tokens += attempt.reply.completion_tokens or 0
        self._doubt.add(response.delivery)
        return response

    def _check_working(self) -> None:
        """If a trivial prompt is answered, the failures were those of their own prompts."""
        prompt: Prompt = [{"role": "user", "content": _TRIVIAL}] if self._server.is_chat else _TRIVIAL
        failures = self._doubt.failures
        response = self._count(self._server.send(self._settings.body(prompt, "", "", 0, 0), Event()))
        if response.delivery is Delivery.REFUSED and not self._doubt.has_answered:
            raise self._server.error(response)
        if response.delivery is not Delivery.ANSWERED:
            raise DataError(
                f"stopped after {plural(failures, 'failed request')} in a row; a trivial prompt failed too, with "
                f"{response.reply.error}\nThe same command goes on from the saved replies."
            )

    def _check_continuing(self) -> bool:
        """Refuse a server that starts a new message instead of going on with a begun one. Does it repeat the start?"""
        asked = [{"role": "user", "content": "Count to ten."}]
        begun = "Seven"

        def tokens(prompt: Prompt, start: str = "") -> tuple[int, str]:
            body = self._settings.body(prompt, "", start, 0, 0) | {"max_tokens": 2}
            reply = self._count(self._server.send(body, Event())).reply
            if reply.predict is None:
                url = self._server.url
                raise AlchemyError(f"{url} does not continue a begun chat message ({reply.error}); drop --chat")
            return reply.prompt_tokens or 0, reply.predict or ""

        (fresh, _) = tokens(asked)
        (continued, text) = tokens(asked, begun)
        # Ending one message and opening another takes at least three tokens. But a template may add as many before a
        # begun message, as Qwen3's does; then see that this is less than half of what two more messages take.
        turns = [*asked, {"role": "assistant", "content": begun}, {"role": "user", "content": begun}]
        if continued <= fresh or (continued - fresh > 3 and 2 * (continued - fresh) + 2 > tokens(turns)[0] - fresh):
            raise AlchemyError(f"by its token counts, {self._server.url} does not continue a begun chat message")
        return text.startswith(begun)
