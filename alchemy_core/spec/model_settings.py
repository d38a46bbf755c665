"""The key `model`: its schema, its defaults, its typed form, and the combinations that make no sense."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from alchemy_core.spec.checking import coerce, defaults
from alchemy_core.spec.schema_parts import choice, mapping, schema_key
from alchemy_core.spec.source import Keys
from alchemy_core.wording import figure

MODEL = mapping(
    "The model to train.",
    {
        "pretrained": schema_key("string null", "A checkpoint folder or Hub model to start from.", default=None),
        "architecture": schema_key(
            "string", "A causal model type of transformers, such as llama or mamba, or a plugin's.", default="gpt2"
        ),
        "layers": schema_key("integer", "Blocks.", minimum=1, default=4),
        "width": schema_key("integer", "The hidden size.", minimum=2, default=32),
        "heads": schema_key("integer", "Attention heads.", minimum=1, default=4),
        "context": schema_key(
            "integer",
            "The most tokens that a record may have; 1,024 where the notation does not space its symbols.",
            minimum=2,
            default=256,
        ),
        "positions": schema_key(
            "string",
            "Default: learned for gpt2, which also takes none; rotary for llama. Others bring their own.",
            enum=["learned", "none", "rotary"],
        ),
        "init": schema_key(
            "number", "The spread of the first weights. Default: 0.8 / sqrt(width).", exclusiveMinimum=0
        ),
        "dropout": schema_key("number", "Dropout in training.", minimum=0, exclusiveMaximum=1, default=0.0),
        "tokenizer": choice(
            "One token for each symbol or for each character, or BPE trained on the data. "
            "Where the notation does not put spaces between symbols, the default is characters.",
            "symbols",
            "characters",
            "bpe",
        ),
        "config": schema_key("object", "The architecture's own keys."),
        "backend": schema_key(
            "string",
            "What computes. Default: auto, which is the tuned CPU path where it applies and is faster.",
            enum=["auto", "tuned", "pytorch"],
        ),
    },
)

_MOST_PARAMETERS = 10**10
_CONTEXT_FOR_CHARACTERS = 1024
"""Two steps in prose, with their rules, take over 500."""
_POSITIONS = {"gpt2": ("learned", "none"), "llama": ("rotary",)}


@dataclass(frozen=True)
class ModelSettings:
    """The key `model` of a spec. With `pretrained`, only `backend` counts beside it."""

    pretrained: str | None
    architecture: str
    layers: int
    width: int
    heads: int
    context: int
    dropout: float
    tokenizer: str
    init: float
    positions: str | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    backend: str = "auto"

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "ModelSettings":
        """The settings in a mapping, with defaults for the keys that it lacks."""
        return cls(**_with_defaults(stored))

    def stored(self) -> dict[str, Any]:
        """The mapping that resolved specs and run records hold."""
        return _essential(asdict(self))


def filled_model(given: Mapping[str, Any], spaced: bool = True) -> dict[str, Any]:
    """What a spec says under `model`, with the defaults filled in. `spaced` is false if words are not symbols."""
    model = _with_defaults(given)
    if not spaced and "tokenizer" not in given:
        model["tokenizer"] = "characters"
    if not spaced and "context" not in given:
        model["context"] = _CONTEXT_FOR_CHARACTERS
    return _essential(model)


def model_faults(given: Mapping[str, Any], spaced: bool = True) -> Iterator[tuple[Keys, str]]:
    """The keys and a message for each fault that shows without the architecture's code."""
    model = ModelSettings.of(given)
    if model.pretrained:
        for key in sorted(given.keys() - {"pretrained", "backend"}):
            yield ("model", key), "a pretrained model brings its own; remove this key"
        return
    positions = model.context if model.architecture == "gpt2" else 0
    if (count := model.width * (12 * model.layers * model.width + positions)) > _MOST_PARAMETERS:
        yield ("model",), f"these sizes give about {figure(count)} parameters; the limit is {_MOST_PARAMETERS:,}"
    if not spaced and given.get("tokenizer") == "symbols":
        yield ("model", "tokenizer"), "this notation does not put spaces between its symbols; use characters or bpe"
    if model.architecture not in _POSITIONS:
        if model.positions:
            yield ("model", "positions"), "only gpt2 and llama take this key; others set theirs under model.config"
        return
    if model.positions not in _POSITIONS[model.architecture]:
        yield ("model", "positions"), "gpt2 takes learned or none, and rotary comes with architecture: llama"
    divisor = model.heads * (2 if model.architecture == "llama" else 1)
    if model.width % divisor:
        yield ("model", "width"), f"with {model.heads} heads, must be a multiple of {divisor}"


def _with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    model = defaults(MODEL) | dict(given)
    if model["architecture"] in _POSITIONS:
        model.setdefault("positions", _POSITIONS[model["architecture"]][0])
    # GPT-2's own 0.02 suits a width of 768; at 32, training stalls on it for hundreds of steps.
    model.setdefault("init", round(0.8 / model["width"] ** 0.5, 4))
    if "config" in model:
        model["config"] = _typed(model["config"])
    return model


def _essential(model: Mapping[str, Any]) -> dict[str, Any]:
    """Without the keys that say nothing, so that a key which is added later changes no stored run's identity."""
    unused: dict[str, Any] = {"config": {}, "backend": "auto", "positions": None}
    kept = {key: value for key, value in model.items() if key not in unused or value != unused[key]}
    if model["pretrained"]:
        return {key: value for key, value in kept.items() if key in ("pretrained", "backend")}
    return kept


def _typed(value: Any) -> Any:
    """A spec's values are text until a schema types them, and `config` has none: so they go by their spelling."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, str):
        return value
    constants = {"true": True, "false": False, "null": None, "~": None}
    if value.lower() in constants:
        return constants[value.lower()]
    return coerce(value, {"type": ["number"] if "." in value else ["integer"]})
