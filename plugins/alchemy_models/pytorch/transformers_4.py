"""Amendments to the files that `transformers` 5 writes, so that version 4 reads the same model from them."""

from pathlib import Path

from alchemy_core.lab import CONFIG, read_json
from alchemy_models.checkpoint_files import write_json


def amend_tokenizer(folder: Path) -> None:
    """Use the older name of the tokenizer's class, and the older key for its special tokens, or version 4 fails."""
    path = folder / "tokenizer_config.json"
    config = read_json(path)
    if config.get("tokenizer_class") == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
    write_json(path, config)


def amend_rotation(folder: Path) -> None:
    """Repeat `rope_parameters` under the older keys. Version 4 would ignore it, and rotate by its own defaults."""
    path = folder / CONFIG
    config = read_json(path)
    rope = dict(config.get("rope_parameters") or {})
    if "rope_theta" not in rope:
        return

    for key in ("rope_theta", "partial_rotary_factor"):
        if key in rope:
            config[key] = rope.pop(key)
    if rope.get("rope_type", "default") != "default":
        config["rope_scaling"] = rope
    write_json(path, config)
