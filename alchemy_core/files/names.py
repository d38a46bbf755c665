"""How datasets, splits and shards are named on disk."""

import re
from pathlib import Path
from urllib.parse import quote

SHARD_NAME = re.compile(r"(?P<stem>.*)-(?P<shard>\d{5})-of-(?P<shards>\d{5})(?P<suffix>\..+)")


def shard_span(size: int, shard: int, shards: int) -> range:
    return range(size * shard // shards, size * (shard + 1) // shards)


def shard_pattern(path: Path) -> Path:
    """`train-*.jsonl` for each shard of `train.jsonl`. Any other file stands for itself."""
    shard = SHARD_NAME.fullmatch(path.name)
    return path.with_name(f"{shard['stem']}-*{shard['suffix']}") if shard else path


def file_name(name: str) -> str:
    """A user's name as one harmless part of a path. Different names stay different."""
    return re.sub(r"^\.|\.$|[^\w.,=+-]", lambda match: "%2E" if match[0] == "." else quote(match[0], safe=""), name)


def relative_path(name: str, variant: str | None, split: str | None) -> Path:
    """Where a dataset goes in a folder, without its suffix."""
    return Path(*(file_name(part) for part in (name, variant, split) if part))


def split_name(name: str) -> tuple[str, str]:
    """A file's name as its stem and its suffix, which may be double."""
    stem = Path(name.removesuffix(".gz")).stem
    return stem, name.removeprefix(stem)


def dataset_stem(name: str) -> str:
    """`train` for `train.jsonl.gz`, and for `train-00003-of-00008.jsonl` too."""
    shard = SHARD_NAME.fullmatch(name)
    return shard["stem"] if shard else split_name(name)[0]
