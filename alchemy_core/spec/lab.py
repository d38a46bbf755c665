"""The keys of a spec that belong to the lab: their defaults, and the combinations that make no sense."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from alchemy_core.spec.checking import defaults
from alchemy_core.spec.inherit import inherit
from alchemy_core.spec.lab_schema import LAB
from alchemy_core.spec.model import Spec
from alchemy_core.spec.source import Keys
from alchemy_core.wording import quote, suggest


def lab_settings(document: Mapping[str, Any]) -> dict[str, Any]:
    """The lab's keys with every default filled in."""
    settings = {key: inherit(defaults(LAB[key]), document.get(key, {})) for key in ("model", "training", "decoding")}
    model = settings["model"]
    model.setdefault("positions", "rotary" if model["architecture"] == "llama" else "learned")
    # GPT-2's own 0.02 suits a width of 768; at 32, training stalls on it for hundreds of steps.
    model.setdefault("init", round(0.8 / model["width"] ** 0.5, 4))
    if model["pretrained"]:
        settings["model"] = {"pretrained": model["pretrained"]}
    finetune = document.get("finetune")
    if finetune is not None:
        fresh = {"loss": "output", "validation": None, "patience": None}
        finetune = inherit(settings["training"] | fresh, finetune)
    return settings | {"finetune": finetune, "seeds": document.get("seeds", LAB["seeds"]["default"])}


def lab_faults(document: Mapping[str, Any], splits: Sequence[str | None]) -> Iterator[tuple[Keys, str]]:
    settings = lab_settings(document)
    model = settings["model"]
    if model["pretrained"]:
        for key in document["model"].keys() - {"pretrained"}:
            yield ("model", key), "a pretrained model brings its own; remove this key"
    else:
        llama = model["architecture"] == "llama"
        if llama != (model["positions"] == "rotary"):
            yield (("model", "positions"), "gpt2 takes learned or none, and rotary comes with architecture: llama")
        if model["width"] % (divisor := model["heads"] * (2 if llama else 1)):
            yield ("model", "width"), f"with {model['heads']} heads, must be a multiple of {divisor}"
    decoding = settings["decoding"]
    if not decoding["temperature"] and (decoding["top_k"] or decoding["top_p"] < 1):
        yield ("decoding",), "top_k and top_p only act on sampling; set a temperature above 0, such as 1"
    if settings["finetune"] and "split" not in document["finetune"]:
        yield ("finetune",), "needs the split to fine-tune on"
    for stage in ("training", "finetune"):
        given = document.get(stage) or {}
        for key in ("split", "validation"):
            name = given.get(key)
            is_default = name == "train" and (splits == [None] or (stage, key) == ("training", "split"))
            if name is not None and name not in splits and not is_default:
                yield (stage, key), f"unknown split {quote(name)}; {suggest(name, filter(None, splits))}"


def settings_of(spec: Spec) -> Mapping[str, Any]:
    return spec.document if "model" in spec.document else lab_settings({})
