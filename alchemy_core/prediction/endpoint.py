"""Asking a model behind an OpenAI-compatible endpoint: many requests side by side, each saved as it is answered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool
from typing import Any

from alchemy_core.arrays import keyed
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.parallel import Progress
from alchemy_core.prediction.asking import Questions, ending
from alchemy_core.prediction.journal import Journal
from alchemy_core.prediction.prompts import Prompt
from alchemy_core.prediction.server import Delivery, Response, Server
from alchemy_core.runtime import log
from alchemy_core.scoring.inputs.replies import Reply
from alchemy_core.spec.lab import Decoding
from alchemy_core.spec.load import fingerprint
from alchemy_core.wording import plural, quote

_RESERVED = ("model", "messages", "prompt", "n", "stream", "echo")
_TRIALS = 3
"""If the server refuses this many of the shortest prompts, and takes none, the fault is not in the prompts."""
_LONGEST_OUTAGE = 16


@dataclass(frozen=True)
class RequestSettings:
    """What all requests of a run share. `parameters` are the server's own; None takes one of ours out."""

    model: str
    decoding: Decoding
    seed: int = 0
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if taken := [name for name in _RESERVED if name in self.parameters]:
            raise AlchemyError(f"--param cannot set {taken[0]}, which Alchemy decides; for several replies, --samples")

    def body(self, prompt: Prompt, label: str, begun: str, index: int, sample: int) -> dict[str, Any]:
        decoding = self.decoding
        body: dict[str, Any] = {"model": self.model, "temperature": decoding.temperature, "top_k": decoding.top_k}
        if decoding.top_p < 1:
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


@dataclass
class Usage:
    """What a run has cost. Tokens are those of this run's requests, as the server counts them."""

    requests: int = 0
    reused: int = 0
    failed: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class _Request:
    place: int
    key: str
    body: dict[str, Any]


class Endpoint:
    """An `Asker` for a server."""

    def __init__(self, server: Server, settings: RequestSettings, journal: Journal, concurrency: int) -> None:
        self._server, self._settings, self._journal, self._concurrency = server, settings, journal, concurrency
        self.block = max(4096, 64 * concurrency)
        self.usage = Usage()
        self.first_error: str | None = None
        self._has_answered = False
        self._outage = 0
        self._echoes: bool | None = None
        self._models = {settings.model}

    def ask(self, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
        begun = questions.begun or [""] * len(questions.prompts)
        replies: dict[int, Reply] = {}
        waiting = []
        for request in self._requests(questions, begun, samples):
            if saved := self._journal.get(request.key):
                replies[request.place] = saved
            else:
                waiting.append(request)
        self.usage.reused += len(replies)
        self._has_answered |= bool(replies)
        progress(len(replies), 0)
        if waiting and not self.usage.requests:
            self._server.check_reachable()
        if self._echoes is None and any("continue_final_message" in request.body for request in waiting):
            self._echoes = self._check_continuing()
        for request, reply in self._send_all(waiting):
            if reply.predict is not None:
                start = begun[request.place // samples]
                text = reply.predict.removeprefix(start) if self._echoes else reply.predict
                reply = replace(reply, predict=text.rstrip() if start else text.strip())
                self._journal.add(request.key, reply)
            replies[request.place] = reply
            progress(1, 0)
        return [replies[place] for place in range(len(replies))]

    def _requests(self, questions: Questions, begun: Sequence[str], samples: int) -> Iterator[_Request]:
        for row, index in enumerate(questions.indices.tolist()):
            for sample in range(samples):
                body = self._settings.body(questions.prompts[row], questions.labels[row], begun[row], index, sample)
                yield _Request(row * samples + sample, fingerprint(self._server.url, body, index, sample), body)

    def _send_all(self, requests: list[_Request]) -> Iterator[tuple[_Request, Reply]]:
        """Each reply as it arrives. Stops once it is plain that the others would fail too."""
        if not requests:
            return
        trials = {request.place for request in sorted(requests, key=lambda r: len(str(r.body)))[:_TRIALS]}
        ordered = sorted(requests, key=lambda request: request.place not in trials)
        # Unlike those of concurrent.futures, these threads do not hold up an interrupt until their replies come.
        with ThreadPool(min(self._concurrency, len(requests))) as pool:
            for request, response in pool.imap_unordered(lambda r: (r, self._server.send(r.body)), ordered):
                self._count(response)
                if response.delivery is Delivery.REFUSED:
                    trials.discard(request.place)
                if not trials and not self._has_answered:
                    raise AlchemyError(f"{self._server.url} answered {response.reply.error}")
                if self._outage >= _LONGEST_OUTAGE:
                    raise DataError(
                        f"stopped after {plural(self._outage, 'failed request')} in a row, the last with "
                        f"{response.reply.error}\nThe same command goes on from the saved replies."
                    )
                yield request, response.reply

    def _count(self, response: Response) -> None:
        reply = response.reply
        self.usage.requests += 1
        self.usage.prompt_tokens += reply.prompt_tokens or 0
        self.usage.completion_tokens += reply.completion_tokens or 0
        self._outage = self._outage + 1 if response.delivery is Delivery.UNAVAILABLE else 0
        self._has_answered |= response.delivery is Delivery.ANSWERED
        if reply.error:
            self.usage.failed += 1
            self.first_error = self.first_error or reply.error
        if response.model and response.model not in self._models:
            self._models.add(response.model)
            if self._settings.model.casefold() not in response.model.casefold():  # some servers ignore the name
                log.warning(f"you asked for {quote(self._settings.model)}, and {quote(response.model)} answers")

    def _check_continuing(self) -> bool:
        """Refuse a server that starts a new message instead of going on with a begun one. Does it repeat the start?"""
        prompt, begun = [{"role": "user", "content": "Count to ten."}], "Seven"
        bodies = [self._settings.body(prompt, "", start, 0, 0) | {"max_tokens": 2} for start in ("", begun)]
        fresh, continued = (self._server.send(body).reply for body in bodies)
        if error := fresh.error or continued.error:
            raise AlchemyError(f"{self._server.url} does not continue a begun chat message ({error}); drop --chat")
        # Ending one message and opening another takes at least three tokens.
        if not 0 < (continued.prompt_tokens or 0) - (fresh.prompt_tokens or 0) < 4:
            raise AlchemyError(f"by its token counts, {self._server.url} does not continue a begun chat message")
        return (continued.predict or "").startswith(begun)
