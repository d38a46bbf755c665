"""Writing a card. Only what describes the files is ever written again, so all else in it is its owner's."""

import html
import re
from pathlib import Path

import yaml

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.cards.configs import Configs
from alchemy_core.files.cards.front_matter import split_card
from alchemy_core.files.cards.markdown import escape
from alchemy_core.files.cards.recipes import with_recipes
from alchemy_core.spec import RECORD
from alchemy_core.utils.wording import byte_size

CARD_NAME = "README.md"

_MARK_START = "<!-- Written by `alchemy export hub`"
_MARK = f"{_MARK_START}. While this line is here, Alchemy renews the configs, inventory and recipes. -->"
_ANY_MARK = re.compile(re.escape(_MARK_START) + ".*?-->")

_INVENTORY_HEAD = "| Config | Split | Records | Files | Size |\n| --- | --- | ---: | ---: | ---: |\n"
_INVENTORY_ROW = r"\|[^|\n]*\|[^|\n]*\| [\d,]+ \| \d+ \| [^|\n]*B \|\n"
_INVENTORY = re.compile(f"{re.escape(_INVENTORY_HEAD)}(?:{_INVENTORY_ROW})*")


def is_our_card(card: Path) -> bool:
    """Whether a file has the line by which Alchemy marks the cards that it may renew."""
    return card.is_file() and _MARK_START.encode() in card.read_bytes()


def check_card(card: Path) -> None:
    """Refuse a card that could not be renewed."""
    split_card(card, _decode(card, card.read_bytes()))


def write_card(folder: Path, configs: Configs) -> None:
    """Write a new card, or renew the one that is there. It keeps its kind of line ends."""
    card = folder / CARD_NAME
    old = card.read_bytes() if card.exists() else _empty_card(folder).encode()
    front_matter, body = split_card(card, _decode(card, old))

    body = _ANY_MARK.sub(_MARK, body, count=1)
    body = _INVENTORY.sub(lambda _: _inventory(configs), body, count=1)
    body = with_recipes(body, configs)
    text = f"---\n{front_matter.renewed(configs)}---{body}"

    if b"\r\n" in old:
        text = text.replace("\n", "\r\n")
    if text.encode() != old:
        write_text(card, text)


def _decode(card: Path, data: bytes) -> str:
    """The text of a card, in which each line ends with a plain line break."""
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise AlchemyError(f"{card} is not UTF-8; save it as UTF-8") from None
    return text.replace("\r\n", "\n").removesuffix("\n") + "\n"


def _empty_card(folder: Path) -> str:
    """The card of a folder without any files, into which the configs, inventory and recipes then go."""
    metadata = {"task_categories": ["text-generation"], "tags": ["synthetic", "chain-of-thought"]}
    fields = [f"| `{name}` | {html.escape(key['description'])} |" for name, key in RECORD["properties"].items()]
    lines = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n",
        f"{_MARK}\n",
        f"# {escape(folder.resolve().name)}\n",
        "Chains of transformations of symbol sequences, in the format of DataAlchemy (arXiv 2508.01191).",
        "Made with Alchemy, an independent implementation.\n",
        f"## Inventory\n\n{_INVENTORY_HEAD}",
        "## Fields\n\n| Field | Meaning |\n| --- | --- |",
        *fields,
        "\n## Reproducing\n\n`alchemy validate .` checks a download of this folder.\n",
    ]
    return "\n".join(lines)


def _inventory(configs: Configs) -> str:
    """The table with a row for each split."""
    lines = [_INVENTORY_HEAD]
    for config, splits in configs.items():
        for split, files in splits.items():
            records = sum(file.records for file in files)
            size = byte_size(sum(file.digest.bytes for file in files))
            lines.append(f"| {escape(config)} | {escape(split)} | {records:,} | {len(files)} | {size} |\n")
    return "".join(lines)
