"""Checkpoint folders and Hub models, as far as they can be judged without loading them."""

import json
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.files import digest_of
from alchemy_core.spec import fingerprint

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
COMPILED = "_orig_mod."
"""What `torch.compile` puts before the name of each weight."""

# The configurations, the index of sharded weights, chat templates, and the files of every kind of tokenizer.
_DECIDING = (
    "*config.json",
    "*.index.json",
    "*token*",
    "*vocab*",
    "merges.txt",
    "*.model",
    "*.jinja",
    "chat_template.json",
    "additional_chat_templates/*",
)


def has_weights(folder: Path) -> bool:
    """Whether all parts of a checkpoint are there, and its weights are not cut short."""
    has_tokenizer = (folder / "tokenizer_config.json").exists() and any(
        any(folder.glob(pattern)) for pattern in ("tokenizer.json", "*vocab*", "*.model")
    )
    index = folder / f"{WEIGHTS}.index.json"
    parts = set(read_json(index).get("weight_map", {}).values()) if index.exists() else {WEIGHTS}
    return has_tokenizer and (folder / CONFIG).exists() and all(_is_whole(folder / name) for name in parts)


def _is_whole(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):
            return True
    except (OSError, SafetensorError):
        return False


def fingerprint_pretrained(name: str | Path) -> list[str]:
    """Digests of all that decides what a model does: of each file of weights, and last of the rest together.

    A Hub model has only the last, which is its commit.
    """
    folder = Path(name)
    if not folder.is_dir():
        return [_hub_commit(str(name))]
    weights = sorted(folder.glob("*.safetensors")) + sorted(folder.glob("*.bin"))
    others = sorted({path for pattern in _DECIDING for path in folder.glob(pattern) if path.is_file()})
    rest = fingerprint({path.name: digest_of(path).blake3 for path in others})
    return [*(digest_of(path).blake3 for path in weights), rest]


def read_config(folder: Path) -> dict[str, Any]:
    """A checkpoint folder's configuration."""
    if (folder / CONFIG).exists():
        return read_json(folder / CONFIG)
    if (folder / "run.json").exists():
        raise AlchemyError(f"{folder}: this training has not finished; run its command again to resume it")
    return {}


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AlchemyError(f"{path} is damaged: it is not a JSON object") from None


def cannot_load(name: str | Path, error: BaseException) -> AlchemyError:
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    if not Path(name).is_dir():
        reason = f"there is no such folder, and the Hub says: {reason}"
    elif not (Path(name) / CONFIG).exists():
        reason = f"it has no {CONFIG}"
    return AlchemyError(f"{name} is no checkpoint folder or Hub causal model that can be loaded: {reason}")


def _hub_commit(name: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, CONFIG)).parent.name  # the cache keeps a folder for each commit
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from None
