"""The text of a card. Only what describes the files is ever written again, so all else in it is its owner's."""

import html
import re
import shlex
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.cards.configs import Configs, ListedFile
from alchemy_core.files.manifest import Manifest
from alchemy_core.files.names import SHARD_NAME
from alchemy_core.plugin import FROM_PYTHON
from alchemy_core.spec import FIELDS, RECORD, fingerprint
from alchemy_core.utils.wording import byte_size, listing

CARD_NAME = "README.md"
CHECKSUM = "checksum "
"""How the description of a config begins. `datasets` keys its cache by that, and not by the files."""

_MARK_START = "<!-- Written by `alchemy export hub`"
_MARK = f"{_MARK_START}. While this line is here, Alchemy renews the configs, inventory and recipes. -->"
_INVENTORY_HEAD = "| Config | Split | Records | Files | Size |\n| --- | --- | ---: | ---: | ---: |\n"

_MARK_LINE = re.compile(re.escape(_MARK_START) + ".*?-->")
_FRONT_MATTER = re.compile(r"\A\ufeff?---\n(?P<keys>.*?)^---$", re.DOTALL | re.MULTILINE)
_OUR_KEYS = re.compile(r"^(?:configs|dataset_info):.*\n(?:[- ].*\n|[#\n].*\n?(?=[- ]))*", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|(?<= ))#.*\n", re.MULTILINE)
_INVENTORY = re.compile(re.escape(_INVENTORY_HEAD) + r"(?:\|[^|\n]*\|[^|\n]*\| [\d,]+ \| \d+ \| [^|\n]*B \|\n)*")
_RECIPE = re.compile(
    r"(?:\n### .*\n)?\n"
    r"(?:.* was (?:not written by Alchemy|made from other files&#58; \{.*\})\.\n"
    r"|With .*, save this as `spec\.yaml`:\n\n(?P<fence>`{3,})yaml\n(?P<spec>(?:(?!(?P=fence)).*\n)*)(?P=fence)\n\n"
    r"(?P<other>`{3,})sh\n(?:alchemy run spec\.yaml [^#\n]*\n)+(?P=other)\n)"
)


def is_ours(card: Path) -> bool:
    return card.is_file() and _MARK_START.encode() in card.read_bytes()


def write_card(folder: Path, configs: Configs) -> None:
    """Write a new card, or renew the one that is there."""
    card = folder / CARD_NAME
    old = card.read_bytes() if card.exists() else _empty_card(folder).encode()
    text = _renewed(card, _decoded(card, old), configs)
    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    if text.encode() != old:
        write_text(card, text)


def check_card(card: Path) -> None:
    """Refuse a card that could not be renewed."""
    _metadata(card, _decoded(card, card.read_bytes()))


def _decoded(card: Path, data: bytes) -> str:
    try:
        return data.decode().replace("\r\n", "\n").removesuffix("\n") + "\n"
    except UnicodeDecodeError:
        raise AlchemyError(f"{card} is not UTF-8; save it as UTF-8") from None


def _empty_card(folder: Path) -> str:
    metadata = {"task_categories": ["text-generation"], "tags": ["synthetic", "chain-of-thought"]}
    lines = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n{_MARK}\n\n# {_text(folder.resolve().name)}\n",
        "Chains of transformations of symbol sequences, in the format of DataAlchemy (arXiv 2508.01191).",
        "Made with Alchemy, an independent implementation.\n",
        f"## Inventory\n\n{_INVENTORY_HEAD}",
        "## Fields\n\n| Field | Meaning |\n| --- | --- |",
        *(f"| `{name}` | {html.escape(key['description'])} |" for name, key in RECORD["properties"].items()),
        "\n## Reproducing\n\n`alchemy validate .` checks a download of this folder.\n",
    ]
    return "\n".join(lines)


def _renewed(card: Path, text: str, configs: Configs) -> str:
    keys, metadata, body = _metadata(card, text)
    ours = {
        "configs": _merged(metadata.get("configs"), [_config(*item) for item in configs.items()]),
        "dataset_info": [_features(*item) for item in configs.items()],
    }
    keys = _OUR_KEYS.sub(lambda block: "".join(_COMMENT.findall(block[0])), keys)
    body = _MARK_LINE.sub(_MARK, body, count=1)
    body = _INVENTORY.sub(lambda _: _inventory(configs), body, count=1)
    return f"---\n{keys}{yaml.safe_dump(ours, sort_keys=False)}---{_with_recipes(body, configs)}"


def _metadata(card: Path, text: str) -> tuple[str, dict[str, Any], str]:
    """The keys at the top, as text and as values, and all that follows them."""
    front = _FRONT_MATTER.match(text)
    if front is None:
        return "", {}, "\n\n" + text
    try:
        metadata = yaml.safe_load(front["keys"]) or {}
    except yaml.YAMLError:
        metadata = None
    if not isinstance(metadata, dict):
        raise AlchemyError(f"{card}: the keys between its --- lines are not YAML; mend them, or remove the card")
    return front["keys"], metadata, text[front.end() :]


def _config(name: str, splits: dict[str, list[ListedFile]]) -> dict[str, Any]:
    checksums = [file.digest.blake3 for file in chain(*splits.values())]
    data_files = []
    for split, files in splits.items():
        data_files.append({"split": split, "path": [file.path.as_posix() for file in files]})
    return {"config_name": name, "description": f"{CHECKSUM}{fingerprint(checksums)}", "data_files": data_files}


def _merged(old: object, new: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The owner's keys in our configs stay, as `default: true` does, and so do the owner's configs."""
    entries = [entry for entry in old if isinstance(entry, dict)] if isinstance(old, list) else []
    earlier = {str(entry.get("config_name")): entry for entry in entries}
    merged = [earlier.pop(entry["config_name"], {}) | entry for entry in new]
    return merged + [entry for entry in earlier.values() if not str(entry.get("description")).startswith(CHECKSUM)]


def _features(name: str, splits: dict[str, list[ListedFile]]) -> dict[str, object]:
    """The types of further fields are for `datasets` to guess."""
    if any(file.has_further_fields for files in splits.values() for file in files):
        return {"config_name": name}
    return {"config_name": name, "features": [{"name": field, "dtype": "string"} for field in FIELDS]}


def _inventory(configs: Configs) -> str:
    lines = [_INVENTORY_HEAD]
    for config, splits in configs.items():
        for split, files in splits.items():
            records = sum(file.records for file in files)
            size = byte_size(sum(file.digest.bytes for file in files))
            lines.append(f"| {_text(config)} | {_text(split)} | {records:,} | {len(files)} | {size} |\n")
    return "".join(lines)


def _with_recipes(body: str, configs: Configs) -> str:
    """The new recipes stand where the first of the old ones stood. One whose spec has a comment is the owner's."""
    old = [found for found in _RECIPE.finditer(body) if not found["spec"] or _is_as_written(found["spec"])]
    for found in reversed(old):
        body = body[: found.start()] + body[found.end() :]
    place = old[0].start() if old else len(body)
    recipes = (_recipes(config, splits) for config, splits in configs.items())
    return body[:place] + "".join(recipes) + body[place:]


def _is_as_written(spec: str) -> bool:
    try:
        return _spec_text(yaml.safe_load(spec)) == spec
    except yaml.YAMLError:
        return False


def _spec_text(spec: object) -> str:
    return yaml.safe_dump(spec, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _recipes(config: str, splits: dict[str, list[ListedFile]]) -> str:
    lines = [f"\n### {_text(config)}"]
    commands: dict[str, list[str]] = defaultdict(list)
    for file, *_ in splits.values():
        manifest = file.manifest
        if not manifest or manifest.made_from:
            how = f"made from other files: {manifest.made_from}" if manifest else "not written by Alchemy"
            lines.append(f"\n{_text(f'{file.path.as_posix()} was {how}.')}")
            continue
        plugins = sorted({(origin["plugin"], origin["version"]) for origin in manifest.plugins.values()}, key=str)
        needs = listing(f"{name} {version}" for name, version in plugins if version)
        intro = f"\nWith {_text(needs)}, save this as `spec.yaml`:\n\n"
        own = [name for name, version in plugins if not version]
        commands[intro + _fenced("yaml", _spec_text(manifest.spec))].append(_command(file.path, manifest, own))
    for spec, spec_commands in commands.items():
        lines += [spec + "\n", _fenced("sh", "".join(spec_commands))]
    return "\n".join(lines) + "\n"


def _command(path: Path, manifest: Manifest, own_plugins: list[str]) -> str:
    shard = SHARD_NAME.fullmatch(path.name)
    output = path.with_name(shard["stem"] + shard["suffix"]) if shard else path
    words = ["alchemy", "run", "spec.yaml", f"--output={output.as_posix()}"]
    if manifest.split:
        words.append(f"--split={manifest.split}")
    if shard:
        words.append(f"--shards={manifest.shards}")
    words += [f"--plugin={'YOUR_PLUGIN.py' if name == FROM_PYTHON else name}" for name in own_plugins]
    return shlex.join(words) + "\n"


def _fenced(language: str, code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}{fence}"


def _text(text: str) -> str:
    """Users' text, kept from being read as Markdown or HTML."""
    return re.sub(r"[<>&|*`\[\]\\$~:\n]|\b_|_\b", lambda match: f"&#{ord(match[0])};", text)
