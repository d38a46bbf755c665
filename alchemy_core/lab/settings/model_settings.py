"""The key `model`: its keys, the defaults that depend on others, and the combinations that make no sense."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from alchemy_core.spec import ATOMS, FREE_KEYS, MAX_LOOPS, Fault, Syntax, counts, key, read_keys, stored_keys
from alchemy_core.utils.wording import figure

_MOST_PARAMETERS = 10**10
_LONGEST_CONV = 64
_HIGHEST_OFFSET = 4096
_CONTEXT_FOR_CHARACTERS = 1024
"""Two steps in prose, with their rules, take over 500."""
_OF_PRETRAINED = {"pretrained", "backend"}
_POSITIONS = {"gpt2": ("learned", "none", "rotary", "abacus"), "llama": ("rotary",)}
"""The position encodings that an architecture takes, with its default first."""
_USUAL_MAX_OFFSET = 16
_OF_ABACUS = ("atoms", "max_offset")
_LOOPS = counts(MAX_LOOPS)
_NUMBER_OR_RANGE = Syntax(_LOOPS.schema["items"], _LOOPS.read)


@dataclass(frozen=True)
class ModelSettings:
    """The model that a spec asks for. With `pretrained`, only `backend` counts beside it."""

    pretrained: str | None = key(
        "A checkpoint folder or Hub model to start from. It replaces all other keys but `backend`."
    )
    architecture: str = key(
        "A causal model type of `transformers`, such as `llama` or `mamba`, or a plugin's.", default="gpt2"
    )
    layers: int = key("The number of layers.", default=4, minimum=1)
    width: int = key("The hidden size.", default=32, minimum=2)
    heads: int = key("The number of attention heads.", default=4, minimum=1)
    context: int = key(
        "The most tokens in a record, with its end token. Any notation but the published one "
        "raises the default to 1,024.",
        default=256,
        minimum=2,
    )
    dropout: float = key("Dropout in training.", default=0.0, minimum=0, exclusiveMaximum=1)
    tokenizer: Literal["symbols", "characters", "bpe"] = key(
        "How text is cut into tokens. Any notation but the published one changes the default to `characters`.",
        default="symbols",
    )
    init: float = key("The standard deviation of the first weights. Default: 0.8 / sqrt(width).", exclusiveMinimum=0)
    positions: Literal["learned", "none", "rotary", "abacus"] | None = key(
        "The position encoding of `gpt2`: `learned` (the default), `none`, `rotary`, or `abacus` for a token's place "
        "in its run of atoms. `llama` has only `rotary`.",
        null=False,
    )
    atoms: tuple[str, ...] = key(
        "The symbols that `abacus` counts, such as `0-9`. Default: the alphabet of chains, and for tasks and files "
        "each word of letters and digits.",
        ATOMS,
        default=(),
    )
    max_offset: int | None = key(
        "With `abacus`, training adds a random number up to this one to the positions of each record's atoms. "
        f"Default: {_USUAL_MAX_OFFSET}.",
        null=False,
        minimum=0,
        maximum=_HIGHEST_OFFSET,
    )
    conv: int = key(
        "A causal convolution over this many tokens before each attention of `gpt2`, such as 4; 0 for none.",
        default=0,
        minimum=0,
        maximum=_LONGEST_CONV,
    )
    loops: tuple[int, ...] = key(
        "Run the layers of `gpt2` this many times. From a range such as `2-8`, each batch draws a number, and tests "
        "take the highest. Default: 1.",
        _NUMBER_OR_RANGE,
        default=(),
    )
    config: Mapping[str, Any] = key("Further settings, by the architecture's own names.", FREE_KEYS, default={})
    backend: str = key(
        "`tuned` for our CPU kernels, `pytorch`, `auto` (the default) to pick the faster, or a plugin's back end.",
        default="auto",
    )

    @classmethod
    def read(cls, given: Mapping[str, Any], spaced: bool = True) -> "ModelSettings":
        """Read the keys, with defaults for those that are not given. `spaced` is false if words are not symbols."""
        usual: dict[str, Any] = {}
        if not spaced:
            usual |= {"tokenizer": "characters", "context": _CONTEXT_FOR_CHARACTERS}
        architecture = given.get("architecture", cls.architecture)
        if architecture in _POSITIONS:
            usual["positions"] = _POSITIONS[architecture][0]
        if given.get("positions") == "abacus":
            usual["max_offset"] = _USUAL_MAX_OFFSET

        # GPT-2's own 0.02 suits a width of 768; at 32, training stalls on it for hundreds of steps.
        width = given.get("width", cls.width)
        usual["init"] = round(0.8 / width**0.5, 4)
        return read_keys(cls, {**usual, **given}, lambda _: suppress(ValueError))  # `model_faults` tells of those

    @property
    def is_looped(self) -> bool:
        return max(self.loops, default=1) > 1

    def stored(self) -> dict[str, Any]:
        """Its keys as JSON, for resolved specs and `run.json`. A key that does not apply is left out."""
        stored = {name: value for name, value in stored_keys(self).items() if value is not None}
        if self.pretrained:
            return {name: value for name, value in stored.items() if name in _OF_PRETRAINED}
        if self.loops:
            least, most = self.loops[0], self.loops[-1]
            stored["loops"] = most if least == most else f"{least}-{most}"

        is_used = {"conv": self.conv, "loops": self.is_looped, "atoms": self.atoms}
        for name in is_used:
            if not is_used[name]:  # so that runs from before these keys still count as trained
                del stored[name]
        return {"pretrained": None, **stored}


def model_faults(given: Mapping[str, Any], spaced: bool = True) -> Iterator[Fault]:
    """The faults of the key `model` that show without the architecture's code."""
    model = ModelSettings.read(given)
    if model.pretrained:
        for name in sorted(given.keys() - _OF_PRETRAINED):
            yield ("model", name), "a pretrained model brings its own; remove this key"
        return

    positions = model.context if model.architecture == "gpt2" else 0
    parameters = 12 * model.layers * model.width**2 + positions * model.width
    if parameters > _MOST_PARAMETERS:
        yield ("model",), f"these sizes give about {figure(parameters)} parameters; the limit is {_MOST_PARAMETERS:,}"
    if not spaced and given.get("tokenizer") == "symbols":
        yield ("model", "tokenizer"), "symbols is only for the published notation; use characters or bpe"

    yield from _unreadable_values(given)
    yield from _abacus_faults(model, given)
    yield from _conv_faults(model)
    yield from _loops_faults(model)
    if model.architecture in _POSITIONS:
        yield from _attention_faults(model)
    elif model.positions:
        yield ("model", "positions"), "only gpt2 and llama take this key; others set theirs under model.config"


def _unreadable_values(given: Mapping[str, Any]) -> Iterator[Fault]:
    for name, syntax in (("loops", _NUMBER_OR_RANGE), ("atoms", ATOMS)):
        if name not in given:
            continue
        try:
            syntax.read(given[name])
        except ValueError as error:
            yield ("model", name), str(error)


def _abacus_faults(model: ModelSettings, given: Mapping[str, Any]) -> Iterator[Fault]:
    if model.positions != "abacus":
        for name in sorted(given.keys() & _OF_ABACUS):
            yield ("model", name), "only abacus positions use this key; set model.positions: abacus, or remove it"
    elif model.architecture == "gpt2" and model.config:
        yield ("model", "positions"), "gpt2 with model.config is that of transformers, which has no abacus positions"
    elif model.tokenizer == "bpe":
        yield ("model", "tokenizer"), "abacus positions count atoms, and bpe may join them; use symbols or characters"


def _loops_faults(model: ModelSettings) -> Iterator[Fault]:
    if not model.is_looped:
        return
    if model.architecture != "gpt2":
        yield ("model", "loops"), "only gpt2 takes this key; a plugin's architecture has its own under model.config"
    elif model.config:
        yield ("model", "loops"), "gpt2 with model.config is that of transformers, which has no loops"


def _conv_faults(model: ModelSettings) -> Iterator[Fault]:
    if not model.conv:
        return
    if model.architecture != "gpt2":
        yield ("model", "conv"), f"only gpt2 takes this key, and {model.architecture} does not; remove it"
    elif model.config:
        yield ("model", "conv"), "gpt2 with model.config is that of transformers, which has no convolution"
    elif model.conv == 1:
        yield ("model", "conv"), "a convolution over one token sees no other; use 2 or more, such as 4, or 0 for none"


def _attention_faults(model: ModelSettings) -> Iterator[Fault]:
    """The faults in the positions and the heads of `gpt2` or `llama`."""
    is_rotary = model.positions == "rotary"
    if model.positions not in _POSITIONS[model.architecture]:
        yield ("model", "positions"), "llama has only rotary positions; gpt2 takes all four kinds"
    if model.architecture == "gpt2" and is_rotary and model.config:
        yield ("model", "config"), "gpt2 with rotary positions has no keys of its own; for those, use gpt_neox or llama"

    divisor = 2 * model.heads if is_rotary else model.heads
    if model.width % divisor:
        yield ("model", "width"), f"with {model.heads} heads, must be a multiple of {divisor}"
