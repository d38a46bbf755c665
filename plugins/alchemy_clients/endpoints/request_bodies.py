"""The bodies of requests, for the chat route and for the completions route."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Prompt
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import keyed

_RESERVED_FIELDS = ("model", "messages", "prompt", "n", "stream", "echo")
_SPARE_TOKENS = 16


def refuse_reserved(parameters: Mapping[str, Any]) -> None:
    """Refuse a `--param` for a field that Alchemy decides."""
    for name in _RESERVED_FIELDS:
        if name in parameters:
            raise AlchemyError(f"--param cannot set {name}, which Alchemy decides; for several replies, --samples")


@dataclass(frozen=True)
class Question:
    """What one request asks: one sample for one record. The defaults suit a prompt that only tries the server."""

    prompt: Prompt
    begun: str = ""
    """The start of the output, which the model is to go on with."""
    label: str = ""
    ending: str | None = "\n"
    index: int = 0
    sample: int = 0


@dataclass(frozen=True)
class RequestSettings:
    """What all requests of a run share."""

    model: str
    decoding: Decoding
    seed: int
    parameters: Mapping[str, Any]
    """The server's own fields. A value of None takes one of ours out."""
    sends_top_p_of_1: bool
    """Whether sampling asks for a `top_p` of 1, in place of which some servers would take the model's own."""

    def body(self, question: Question) -> dict[str, Any]:
        fields = {"model": self.model} | self._sampling_fields(question)
        if isinstance(question.prompt, str):
            fields |= self._completion_fields(question)
        else:
            fields |= self._chat_fields(question)
        fields |= self.parameters
        return {name: value for name, value in fields.items() if value is not None}

    def sent(self) -> dict[str, Any]:
        """The settings of decoding as the server gets them. Those that are None are left to it."""
        body = self.body(Question(prompt=[]))
        sent = {name: body.get(name) for name in ("temperature", "top_k", "top_p")}
        return self.decoding.stored() | sent | {"max_new_tokens": body.get("max_tokens")}

    def _sampling_fields(self, question: Question) -> dict[str, Any]:
        decoding = self.decoding
        fields: dict[str, Any] = {"temperature": decoding.temperature, "top_k": decoding.top_k}

        is_temperature_taken_out = "temperature" in self.parameters and self.parameters["temperature"] is None
        is_sampling = decoding.temperature > 0 and not is_temperature_taken_out
        if decoding.top_p < 1 or (is_sampling and self.sends_top_p_of_1):
            fields["top_p"] = decoding.top_p
        if decoding.temperature:
            key = int(keyed.key(self.seed, "endpoint", question.index, question.sample))
            fields["seed"] = key >> 33  # 31 bits, which fit in a signed integer
        return fields

    def _completion_fields(self, question: Question) -> dict[str, Any]:
        # The protocol's default limit is only 16 tokens. No label has more tokens than bytes.
        enough_tokens = len(question.label.encode()) + _SPARE_TOKENS
        return {
            "prompt": f"{question.prompt} {question.begun}" if question.begun else question.prompt,
            "max_tokens": self.decoding.max_new_tokens or enough_tokens,
            "stop": [question.ending] if question.ending else None,
        }

    def _chat_fields(self, question: Question) -> dict[str, Any]:
        fields: dict[str, Any] = {"messages": question.prompt, "max_tokens": self.decoding.max_new_tokens}
        if question.begun:
            fields["messages"] = [*question.prompt, {"role": "assistant", "content": question.begun}]
            fields["continue_final_message"] = True
            fields["add_generation_prompt"] = False
        return fields
