"""The files of checkpoint folders and Hub models, and what they tell without being loaded."""

import json
from pathlib import Path
from typing import Any

from alchemy_core.errors import AlchemyError
from alchemy_core.files import digest_of
from alchemy_core.utils.plain_data import fingerprint

CONFIG = "config.json"
WEIGHTS = "model.safetensors"

_VOCABULARY_FILES = ("tokenizer.json", "*vocab*", "*.model")
_FILES_BESIDE_WEIGHTS = (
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
"""Those that decide what a model does: configurations, the index of shards, chat templates, and any tokenizer's."""


def has_weights(folder: Path) -> bool:
    """Whether all parts of a checkpoint are there, and its weights are not cut short."""
    shards = _weight_files(folder)
    return _has_tokenizer(folder) and (folder / CONFIG).exists() and all(map(_is_whole, shards))


def _weight_files(folder: Path) -> set[Path]:
    index = folder / f"{WEIGHTS}.index.json"
    if not index.exists():
        return {folder / WEIGHTS}
    return {folder / name for name in read_json(index).get("weight_map", {}).values()}


def _has_tokenizer(folder: Path) -> bool:
    has_vocabulary = any(any(folder.glob(pattern)) for pattern in _VOCABULARY_FILES)
    return has_vocabulary and (folder / "tokenizer_config.json").exists()


def _is_whole(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):
            return True
    except (OSError, SafetensorError):
        return False


def fingerprint_pretrained(name: str | Path) -> list[str]:
    """Digests of all that decides what a model does: one for each file of weights, and last one for the other files.

    A Hub model has only one, which is its commit.
    """
    folder = Path(name)
    if not folder.is_dir():
        return [_hub_commit(str(name))]

    weights = sorted(folder.glob("*.safetensors")) + sorted(folder.glob("*.bin"))
    digests = [digest_of(path).blake3 for path in weights]

    others: set[Path] = set()
    for pattern in _FILES_BESIDE_WEIGHTS:
        others.update(filter(Path.is_file, folder.glob(pattern)))
    by_name = {path.name: digest_of(path).blake3 for path in sorted(others)}
    return [*digests, fingerprint(by_name)]


def _hub_commit(name: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, CONFIG)).parent.name  # the cache keeps a folder for each commit
    except (OSError, ValueError) as error:
        raise cannot_load(name, error) from None


def read_json(path: Path) -> dict[str, Any]:
    """Read one of a checkpoint's JSON files, and refuse a damaged one."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise AlchemyError(f"{path} is damaged: it is not a JSON object") from None


def cannot_load(name: str | Path, error: BaseException) -> AlchemyError:
    """The error to show for a model on which a library has raised `error`."""
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    if not Path(name).is_dir():
        reason = f"there is no such folder, and the Hub says: {reason}"
    elif not (Path(name) / CONFIG).exists():
        reason = f"it has no {CONFIG}"
    return AlchemyError(f"{name} is no checkpoint folder or Hub causal model that can be loaded: {reason}")
