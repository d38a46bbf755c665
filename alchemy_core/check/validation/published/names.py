"""Which published dataset a file stands for, in the layouts in which people have them."""

import re
from contextlib import closing
from pathlib import Path

from alchemy_core.errors import DataError
from alchemy_core.files import STDIN, ShardName, dataset_stem, shard_pattern, stem_and_suffix

PUBLISHED_CHAINS = {
    "F1": "F1",
    "F2": "F2",
    "F1F1": "F1 F1",
    "F1F2": "F1 F2",
    "F2F1": "F2 F1",
    "F2F2": "F2 F2",
    "F1F1F1": "F1 F1 F1",
    "F2F2F2": "F2 F2 F2",
}
"""The chain of each published dataset, by the dataset's name."""

_HUB_NAMES = ("train", "partial-train", "data")
"""What the Hugging Face Hub calls the files and subfolders of any dataset."""


def name_by_path(path: Path) -> str | None:
    """The dataset that a file is named for. A numbered part may go by its folder: F1F2/train/0000.parquet."""
    stem = dataset_stem(path.name)
    name = re.sub(r" ?\(\d+\)$", "", stem)  # a browser numbers a second download
    has_no_name = stem.isdigit() or stem in _HUB_NAMES
    if has_no_name and is_part(path):
        folder = path.absolute().parent
        name = folder.parent.name if folder.name in _HUB_NAMES else folder.name
    return name if name in PUBLISHED_CHAINS else None


def name_by_first_record(path: Path) -> str | None:
    """The dataset that has the chain of the file's first record."""
    from alchemy_core.files import read_objects  # Arrow is slow to import

    if path == STDIN or not path.is_file():  # it could not be read a second time
        return None
    try:
        with closing(read_objects(path)) as rows:
            _, first = next(rows)
        name = re.sub(r"[][ ]", "", first["transformation"])
    except (StopIteration, DataError, OSError, LookupError, TypeError):
        return None
    return name if name in PUBLISHED_CHAINS else None


def is_part(path: Path) -> bool:
    """Whether a file is numbered, as `0000.parquet` and `F1F2-00000-of-00002.jsonl` are."""
    return dataset_stem(path.name).isdigit() or ShardName.parse(path.name) is not None


def parts_pattern(path: Path) -> Path:
    """What the paths of the numbered parts of one dataset have in common."""
    stem, suffix = stem_and_suffix(path.name)
    if stem.isdigit():
        return path.with_name(f"*{suffix}")
    return shard_pattern(path)


def with_other_parts(path: Path) -> list[Path]:
    """A numbered part with those beside it, since only all of them together can be a dataset."""
    if not is_part(path):
        return [path]
    pattern = parts_pattern(path)
    others = [other for other in path.parent.glob("[!.]*") if parts_pattern(other) == pattern]
    return sorted({path, *others})
