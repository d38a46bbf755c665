"""How datasets, splits and shards are named on disk."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

_SHARD_NAME = re.compile(r"(?P<stem>.*)-(?P<shard>\d{5})-of-(?P<shards>\d{5})(?P<suffix>\..+)")
_UNSAFE = re.compile(r"^\.|\.$|[^\w.,=+-]")
"""A dot at either end, and any character that a shell or a file system may treat specially."""


class ShardName(NamedTuple):
    """The parts of a name such as `train-00003-of-00008.jsonl`. Shards count from 0."""

    stem: str
    shard: int
    shards: int
    suffix: str

    @classmethod
    def parse(cls, name: str) -> "ShardName | None":
        """The parts of a file's name, or None if it is no shard."""
        match = _SHARD_NAME.fullmatch(name)
        if match is None:
            return None
        return cls(match["stem"], int(match["shard"]), int(match["shards"]), match["suffix"])

    def __str__(self) -> str:
        return f"{self.stem}-{self.shard:05}-of-{self.shards:05}{self.suffix}"


def shard_span(size: int, shard: int, shards: int) -> range:
    """The indices of the records in one shard of a dataset with `size` records."""
    return range(size * shard // shards, size * (shard + 1) // shards)


def shard_pattern(path: Path) -> Path:
    """The pattern `train-*.jsonl` for any shard of `train.jsonl`. Any other file stands for itself."""
    name = ShardName.parse(path.name)
    if name is None:
        return path
    return path.with_name(f"{name.stem}-*{name.suffix}")


def safe_name(name: str) -> str:
    """A user's name as one harmless part of a path. Different names stay different."""
    return _UNSAFE.sub(_percent_encoded, name)


def _percent_encoded(match: re.Match[str]) -> str:
    return "%2E" if match[0] == "." else quote(match[0], safe="")


def relative_path(name: str, variant: str | None, split: str | None) -> Path:
    """Where a dataset goes in a folder, without its suffix."""
    parts = [safe_name(part) for part in (name, variant, split) if part]
    return Path(*parts)


def stem_and_suffix(name: str) -> tuple[str, str]:
    """A file's name in two parts. The suffix may be double, as `.jsonl.gz` is."""
    stem = Path(name.removesuffix(".gz")).stem
    return stem, name.removeprefix(stem)


def dataset_stem(name: str) -> str:
    """The dataset in a file's name: `train` for `train.jsonl.gz`, and for `train-00003-of-00008.jsonl` too."""
    if shard_name := ShardName.parse(name):
        return shard_name.stem
    stem, _ = stem_and_suffix(name)
    return stem
