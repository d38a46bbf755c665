"""Finding splits in a folder that may share problems, because they were written with different settings.

A spec keeps its own splits apart. Two files from different specs are apart too if either spec would have drawn both
from the same problems as they were drawn from. Only the resolved specs in manifests are read, so no plugin is needed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from alchemy_core.errors import DataError
from alchemy_core.files.manifest import read_manifest
from alchemy_core.files.names import dataset_stem, safe_name
from alchemy_core.utils.plain_data import flattened
from alchemy_core.utils.wording import listing, quote

Settings: TypeAlias = dict[str, Any]
"""The values of a split's keys, by their dotted names."""

_HARMLESS_KEY = re.compile(r"(mix\.\d+\.)?(seed|size|weight|noise|template|edits|notation)(\.|$)")
"""These say how many problems are drawn and how they are written. Any other key may decide which ones can be drawn."""

_DEPENDS_ON = {
    r"elements\.part": r"seed|elements\.(alphabet|atoms|positions|file|source)",
    r"chains\.part": r"seed|chains|transformation names",
    r"chains\.unlike": r"seed|chains|transformations|elements\.(alphabet|length)",
    r"definitions\..*\.part": r"seed|transformations|elements\.(alphabet|length)",
}
"""For each key that sets splits apart by a shuffle or a comparison, the keys on which the outcome depends."""


class SplitFile(NamedTuple):
    """A file, or one of the shards, that holds a split of this resolved spec."""

    path: Path
    split: str
    spec: Mapping[str, Any]


class Conflict(NamedTuple):
    """Two files of different splits that may share problems."""

    first: SplitFile
    second: SplitFile
    changes: str
    """The settings that differ between their specs, in words for a message."""


def split_files(paths: Iterable[Path]) -> list[SplitFile]:
    """Those of these files whose manifests name a split."""
    files = []
    for path in paths:
        with suppress(DataError):  # a damaged manifest is reported with its file
            manifest = read_manifest(path)
            if manifest and manifest.split and manifest.spec:
                files.append(SplitFile(path, manifest.split, manifest.spec))
    return files


def families(files: Iterable[SplitFile]) -> list[list[SplitFile]]:
    """Group the files whose paths differ only in the split, as `train_2.jsonl` and `test_2.jsonl` do.

    One shard stands for all the shards of its split.
    """
    by_pattern: dict[tuple[Path, str], list[SplitFile]] = defaultdict(list)
    for file in files:
        stem = dataset_stem(file.path.name)
        split = safe_name(file.split)
        if split not in stem:
            continue
        family = by_pattern[file.path.parent.resolve(), stem.replace(split, "*", 1)]
        is_further_shard = any(file.split == other.split and file.spec == other.spec for other in family)
        if not is_further_shard:
            family.append(file)
    return list(by_pattern.values())


def conflicts(files: Iterable[SplitFile]) -> Iterator[Conflict]:
    """Each pair of these files that may share problems, in the order given."""
    for family in families(files):
        for first, second in combinations(family, 2):
            if first.split == second.split:
                continue
            if changes := _harmful_changes(first, second):
                yield Conflict(first, second, changes)


def conflict_faults(paths: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each folder in which two of these files may share problems, with a message on the first such pair."""
    reported = set()
    for conflict in conflicts(split_files(paths)):
        folder = conflict.first.path.parent
        if folder in reported:
            continue
        reported.add(folder)
        message = (
            f"{folder}: {conflict.first.path.name} and {conflict.second.path.name} were written with different "
            f"settings ({conflict.changes}), so they may share problems; write all splits in one run, and remove any "
            "that are left over"
        )
        yield folder, message


def _harmful_changes(first: SplitFile, second: SplitFile) -> str:
    """The changes from the first spec to the second that may bring the two splits together.

    It is empty if one of the two specs stands for both files, or if neither sets them apart.
    """
    names = {first.split, second.split}
    specs_with_both = [spec for spec in (first.spec, second.spec) if names <= spec["splits"].keys()]
    if not specs_with_both or first.spec == second.spec:
        return ""

    separating: set[str] = set()
    for spec in specs_with_both:
        differing = _differing_keys(_settings(spec, first.split), _settings(spec, second.split))
        separating.update(key for key in differing if not _HARMLESS_KEY.match(key))

    changes: dict[str, str] = {}
    for name in sorted(names):
        if name not in first.spec["splits"] or name not in second.spec["splits"]:
            continue
        before = _settings(first.spec, name)
        after = _settings(second.spec, name)
        harmful = [key for key in _differing_keys(before, after) if _affects(key, separating)]
        if not harmful:
            return ""
        for key in harmful:
            changes[key] = f"{key}: {quote(before.get(key), 40)} and {quote(after.get(key), 40)}"
    return listing(changes.values(), 3)


def _settings(spec: Mapping[str, Any], split: str) -> Settings:
    """The settings of one split of a resolved spec."""
    keys = dict(spec["splits"][split])
    components = keys.get("mix") or ()
    keys["mix"] = {str(number): component for number, component in enumerate(components)} or None

    settings = flattened(keys)
    settings["seed"] = spec["seed"]  # it shuffles the parts; the split's own seed only picks among its problems
    settings["transformation names"] = list(keys.get("transformations", ()))
    for key, value in settings.items():
        if key.endswith("elements.file") and value:
            settings[key] = Path(str(value)).name  # its folder may have moved
    return settings


def _differing_keys(first: Settings, second: Settings) -> list[str]:
    return [key for key in first | second if first.get(key) != second.get(key)]


def _affects(key: str, separating: set[str]) -> bool:
    """Whether a key is one of those that set the splits apart, or one on which such a key depends."""
    if key in separating:
        return True
    for setting, dependencies in _DEPENDS_ON.items():
        is_used = any(re.fullmatch(rf"(mix\.\d+\.)?{setting}", other) for other in separating)
        if is_used and re.match(rf"(mix\.\d+\.)?({dependencies})(\.|$)", key):
            return True
    return False
