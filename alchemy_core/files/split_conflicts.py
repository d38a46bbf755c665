"""Whether the splits in a folder are still as far apart as their spec set them, after several runs wrote them.

A spec keeps its own splits apart. Two files from different specs are apart too if either spec would have drawn both
from the same problems as they were drawn from. Only the resolved specs in manifests are read, so no plugin is needed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import DataError
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.names import dataset_stem, file_name
from alchemy_core.spec import flattened
from alchemy_core.utils.wording import listing, quote

Settings: TypeAlias = dict[str, Any]

# These say how many problems are drawn and how they are written, and not which can be. Any other key may set apart.
_OF_WRITING = re.compile(r"(mix\.\d+\.)?(seed|size|weight|noise|template|edits|notation)(\.|$)")
# For each key that sets splits apart by a shuffle or a comparison, the keys on which that depends.
_DEPENDS_ON = {
    r"elements\.part": r"seed|elements\.(alphabet|atoms|positions|file|source)",
    r"chains\.part": r"seed|chains|transformation names",
    r"chains\.unlike": r"seed|chains|transformations|elements\.(alphabet|length)",
    r"definitions\..*\.part": r"seed|transformations|elements\.(alphabet|length)",
}


@dataclass(frozen=True)
class SplitFile:
    """A file, or one of the shards, that holds a split of this resolved spec."""

    path: Path
    split: str
    spec: Mapping[str, Any]


def split_files(paths: Iterable[Path]) -> list[SplitFile]:
    """Those of these files whose manifests name a split."""
    found = []
    for path in paths:
        with suppress(DataError):  # a damaged manifest is reported with its file
            manifest = read_manifest(path)
            if manifest and manifest.split and manifest.spec:
                found.append(SplitFile(path, manifest.split, manifest.spec))
    return found


def families(files: Iterable[SplitFile]) -> list[list[SplitFile]]:
    """Files belong together if their paths differ only in the split, as `train_2.jsonl` and `test_2.jsonl` do."""
    found: dict[tuple[Path, str], list[SplitFile]] = defaultdict(list)
    for file in files:
        stem = dataset_stem(file.path.name)
        if file_name(file.split) not in stem:
            continue
        family = found[file.path.parent.resolve(), stem.replace(file_name(file.split), "*", 1)]
        if not any((file.split, file.spec) == (other.split, other.spec) for other in family):  # a further shard
            family.append(file)
    return list(found.values())


def conflicts(files: Iterable[SplitFile]) -> Iterator[tuple[SplitFile, SplitFile, str]]:
    """Each pair of splits that may share problems, with the settings that changed from the first to the second."""
    for family in families(files):
        for first, second in combinations(family, 2):
            if first.split != second.split and (changes := _changes(first, second)):
                yield first, second, changes


def conflict_faults(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """A message for each folder with such a pair."""
    faults: dict[Path, str] = {}
    for first, second, changes in conflicts(split_files(paths)):
        faults.setdefault(
            first.path.parent,
            f"{first.path.parent}: {first.path.name} and {second.path.name} were written with different settings "
            f"({changes}), so they may share problems; write all splits in one run, and remove any that are left over",
        )
    return iter(faults.items())


def _changes(first: SplitFile, second: SplitFile) -> str:
    """Empty if one of the two specs stands for both files, or neither sets them apart."""
    names = {first.split, second.split}
    specs = [spec for spec in (first.spec, second.spec) if names <= spec["splits"].keys()]
    if not specs or first.spec == second.spec:
        return ""
    separating: set[str] = set()
    for spec in specs:
        differing = _differing(_settings(spec, first.split), _settings(spec, second.split))
        separating.update(key for key in differing if not _OF_WRITING.match(key))
    changes: dict[str, str] = {}
    for name in sorted(names):
        if name not in first.spec["splits"] or name not in second.spec["splits"]:
            continue
        before = _settings(first.spec, name)
        after = _settings(second.spec, name)
        moved = [key for key in _differing(before, after) if _matters(key, separating)]
        if not moved:
            return ""
        changes |= {key: f"{key}: {quote(before.get(key), 40)} and {quote(after.get(key), 40)}" for key in moved}
    return listing(changes.values(), 3)


def _settings(spec: Mapping[str, Any], split: str) -> Settings:
    """A split's keys, dotted. Its own seed only picks among its problems; the spec's seed shuffles the parts."""
    level = dict(spec["splits"][split])
    level["mix"] = {str(number): component for number, component in enumerate(level.get("mix") or ())} or None
    settings = flattened(level) | {"seed": spec["seed"], "transformation names": list(level.get("transformations", ()))}
    for key, value in settings.items():
        if key.endswith("elements.file") and value:
            settings[key] = Path(str(value)).name  # its folder may have moved
    return settings


def _differing(first: Settings, second: Settings) -> list[str]:
    return [key for key in first | second if first.get(key) != second.get(key)]


def _matters(key: str, separating: set[str]) -> bool:
    if key in separating:
        return True
    for setting, dependencies in _DEPENDS_ON.items():
        is_used = any(re.fullmatch(rf"(mix\.\d+\.)?{setting}", other) for other in separating)
        if is_used and re.match(rf"(mix\.\d+\.)?({dependencies})(\.|$)", key):
            return True
    return False
