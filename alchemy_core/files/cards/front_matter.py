"""The YAML at the top of a card, which tells `datasets` the files and the fields of each config."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.configs import Configs, Splits
from alchemy_core.spec import FIELDS
from alchemy_core.utils.plain_data import fingerprint

CHECKSUM_PREFIX = "checksum "
"""How the description of a config begins. `datasets` keys its cache by the description, and not by the files."""

_FRONT_MATTER = re.compile(r"\A\ufeff?---\n(?P<yaml>.*?)^---$", re.DOTALL | re.MULTILINE)
_OUR_KEYS = re.compile(r"^(?:configs|dataset_info):.*\n(?:[- ].*\n|[#\n].*\n?(?=[- ]))*", re.MULTILINE)
"""One of the two keys that we write, with all the lines of its value."""
_COMMENT = re.compile(r"(?:^|(?<= ))#.*\n", re.MULTILINE)


@dataclass(frozen=True)
class FrontMatter:
    """The YAML between a card's `---` lines, as text and as values."""

    text: str
    values: dict[str, Any]

    def renewed(self, configs: Configs) -> str:
        """The YAML with our two keys written anew. The owner's keys stay, and so do all comments."""
        entries = [_config_entry(name, splits) for name, splits in configs.items()]
        ours = {
            "configs": _with_owners_entries(entries, self.values.get("configs")),
            "dataset_info": [_info_entry(name, splits) for name, splits in configs.items()],
        }
        kept = _OUR_KEYS.sub(_only_comments, self.text)
        return kept + yaml.safe_dump(ours, sort_keys=False)


def split_card(card: Path, text: str) -> tuple[FrontMatter, str]:
    """The front matter of a card's text, and all that follows it. `card` is for messages."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        return FrontMatter("", {}), "\n\n" + text

    try:
        values = yaml.safe_load(match["yaml"]) or {}
    except yaml.YAMLError:
        values = None
    if not isinstance(values, dict):
        raise AlchemyError(f"{card}: the keys between its --- lines are not YAML; mend them, or remove the card")
    return FrontMatter(match["yaml"], values), text[match.end() :]


def _only_comments(match: re.Match[str]) -> str:
    return "".join(_COMMENT.findall(match[0]))


def _config_entry(name: str, splits: Splits) -> dict[str, Any]:
    """An item of `configs`: where the files of each split are."""
    checksums = []
    data_files = []
    for split, files in splits.items():
        checksums += [file.digest.blake3 for file in files]
        data_files.append({"split": split, "path": [file.path.as_posix() for file in files]})
    return {"config_name": name, "description": CHECKSUM_PREFIX + fingerprint(checksums), "data_files": data_files}


def _with_owners_entries(entries: list[dict[str, Any]], old: object) -> list[dict[str, Any]]:
    """Add what the owner wrote in the `old` value of `configs`: keys such as `default: true`, and whole configs."""
    if not isinstance(old, list):
        return entries

    old_by_name = {str(entry.get("config_name")): entry for entry in old if isinstance(entry, dict)}
    merged = []
    for entry in entries:
        old_entry = old_by_name.pop(entry["config_name"], {})
        merged.append(old_entry | entry)

    for entry in old_by_name.values():
        was_ours = str(entry.get("description")).startswith(CHECKSUM_PREFIX)
        if not was_ours:
            merged.append(entry)
    return merged


def _info_entry(name: str, splits: Splits) -> dict[str, object]:
    """An item of `dataset_info`: the types of the fields. With extra fields, all are for `datasets` to guess."""
    if any(file.has_extra_fields for files in splits.values() for file in files):
        return {"config_name": name}
    return {"config_name": name, "features": [{"name": field, "dtype": "string"} for field in FIELDS]}
