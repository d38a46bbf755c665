"""A dataset card, with which the Hugging Face Hub and `datasets` load a folder."""

import html
import re
import shlex
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from alchemy_core.api.discovery import FROM_PYTHON, Plugins
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.exports.dates import warn_of_dates
from alchemy_core.files.atomic import write_text
from alchemy_core.files.folders import CARD_MARK, misnamed_shard, record_files, shard_faults, warn_of_mixed_splits
from alchemy_core.files.manifest import Manifest, read_manifest
from alchemy_core.files.names import SHARD_NAME, dataset_stem, file_name
from alchemy_core.files.read import sound_blocks
from alchemy_core.files.sources import open_source
from alchemy_core.files.write import Digest, digest_of, format_of
from alchemy_core.prompting.prompts import warn_of_undetermined
from alchemy_core.spec.load import Loader, fingerprint
from alchemy_core.spec.schema import FIELDS, RECORD
from alchemy_core.validation.validate import validate
from alchemy_core.wording import byte_size, listing


@dataclass(frozen=True)
class _File:
    path: Path
    """Relative to the folder."""
    manifest: Manifest | None
    records: int
    digest: Digest
    has_extra: bool


def export_card(folder: Path, plugins: Plugins = ()) -> dict[str, list[str]]:
    """Write `README.md`, and return the splits of each config."""
    card = folder / "README.md"
    if card.exists() and CARD_MARK.encode() not in card.read_bytes():
        raise AlchemyError(f"{card} is your own text; move it away first")
    configs = _configs(folder, plugins)
    metadata = {
        "task_categories": ["text-generation"],
        "tags": ["synthetic", "chain-of-thought"],
        "configs": [
            {
                "config_name": config,
                # `datasets` keys its cache by this entry and not by the files, so it must change when they do.
                "description": f"checksum {fingerprint([f.digest.blake3 for fs in splits.values() for f in fs])}",
                "data_files": [{"split": s, "path": [f.path.as_posix() for f in files]} for s, files in splits.items()],
            }
            for config, splits in configs.items()
        ],
        "dataset_info": [_features(folder, config, splits) for config, splits in configs.items()],
    }
    lines = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---\n\n{CARD_MARK}\n\n# {_text(folder.resolve().name)}\n",
        "Chains of transformations of symbol sequences, in the format of DataAlchemy (arXiv 2508.01191).",
        "Made with Alchemy, an independent implementation.\n",
        "## Inventory\n\n| Config | Split | Records | Files | Size |\n| --- | --- | ---: | ---: | ---: |",
    ]
    for config, splits in configs.items():
        for split, files in splits.items():
            records, size = sum(file.records for file in files), byte_size(sum(file.digest.bytes for file in files))
            lines.append(f"| {_text(config)} | {_text(split)} | {records:,} | {len(files)} | {size} |")
    lines.append("\n## Fields\n\n| Field | Meaning |\n| --- | --- |")
    lines += [f"| `{name}` | {html.escape(key['description'])} |" for name, key in RECORD["properties"].items()]
    lines.append("\n## Reproducing\n\n`alchemy validate .` checks a download of this folder.")
    for config, splits in configs.items():
        lines += _recipe(config, [files[0] for files in splits.values()])
    write_text(card, "\n".join(lines) + "\n")
    return {config: list(splits) for config, splits in configs.items()}


def _features(folder: Path, config: str, splits: dict[str, list[_File]]) -> dict[str, object]:
    """Without types, `datasets` would read an atom such as 2020-01-01 as a date. Further fields are its to guess."""
    if any(file.has_extra for files in splits.values() for file in files):
        for files in splits.values():
            warn_of_dates(folder / files[0].path, "drop the further fields, or save the records as Parquet")
        return {"config_name": config}
    return {"config_name": config, "features": [{"name": name, "dtype": "string"} for name in FIELDS]}


def _configs(folder: Path, plugins: Plugins) -> dict[str, dict[str, list[_File]]]:
    if not folder.is_dir():
        raise AlchemyError(f"{folder}: no such folder")
    manifests = {path: read_manifest(path) for path in record_files(folder)}
    manifests = {path: found for path, found in manifests.items() if found is None or found.holds_records}
    if not manifests:
        raise AlchemyError(f"{folder}: the folder has no record files")
    if len({format_of(path) == "parquet" for path in manifests}) > 1:
        raise AlchemyError(f"{folder}: `datasets` loads one format for a whole folder; keep Parquet and JSONL apart")
    for _, fault in shard_faults(manifests):
        raise DataError(fault)
    warn_of_mixed_splits(path.parent for path in manifests)
    configs: dict[str, dict[str, list[_File]]] = defaultdict(lambda: defaultdict(list))
    owners: dict[tuple[str, str], Path] = {}
    for path, manifest in manifests.items():
        relative = path.relative_to(folder)
        if re.search(r"[][*?]", str(relative)):
            raise AlchemyError(f"{path}: `datasets` reads brackets, * and ? in a name as patterns; rename it")
        shard = SHARD_NAME.fullmatch(path.name)
        stem = dataset_stem(path.name)
        if manifest and (misnaming := misnamed_shard(path, manifest)):
            raise DataError(f"{path}: {misnaming}")
        parts, split = (*relative.parent.parts, stem), "train"
        if manifest and manifest.split and stem == file_name(manifest.split):
            parts, split = (relative.parent.parts or ("default",), re.sub(r"\W", "_", manifest.split, flags=re.ASCII))
        config, split = (re.sub(r"[<>:/\\|?*]", "_", "-".join(parts)), "all_" if split.lower() == "all" else split)
        owner = path.with_name(f"{stem}-*{shard['suffix']}") if shard else path
        if owners.setdefault((config, split), owner) != owner:
            raise AlchemyError(f"{owners[config, split]} and {owner} would both be {config}/{split}; keep one")
        digest = digest_of(path)
        if manifest and digest != manifest.digest and not validate(path, plugins=plugins)[0].valid:
            raise DataError(f"{path}: its records have changed since it was written; `alchemy validate` says how")
        if manifest and digest == manifest.digest:
            records, has_extra = manifest.records, False
        else:
            blocks = [(len(block.table), block.extra) for block in sound_blocks(path)]
            records, has_extra = sum(count for count, _ in blocks), any(extra for _, extra in blocks)
        if manifest and manifest.spec and not configs[config][split]:
            with suppress(SpecError):  # the card needs no plugin
                source = open_source([path], Loader(plugins=plugins))
                warn_of_undetermined(source.rulebook, next(source.tables()))
        configs[config][split].append(_File(relative, manifest, records, digest, has_extra))
    return configs


def _recipe(config: str, files: list[_File]) -> list[str]:
    lines = [f"\n### {_text(config)}"]
    commands: dict[str, list[str]] = defaultdict(list)
    for file in files:
        manifest = file.manifest
        if not manifest or manifest.made_from:
            how = f"made from other files: {manifest.made_from}" if manifest else "not written by Alchemy"
            lines.append(f"\n{_text(f'{file.path.as_posix()} was {how}.')}")
            continue
        shard = SHARD_NAME.fullmatch(file.path.name)
        output = file.path.with_name(shard["stem"] + shard["suffix"]) if shard else file.path
        words = ["alchemy", "run", "spec.yaml", f"--output={output.as_posix()}"]
        if manifest.split:
            words.append(f"--split={manifest.split}")
        if shard:
            words.append(f"--shards={manifest.shards}")
        plugins = sorted({(origin["plugin"], origin["version"]) for origin in manifest.plugins.values()}, key=str)
        files_needed = ["YOUR_PLUGIN.py" if name == FROM_PYTHON else name for name, version in plugins if not version]
        words += [f"--plugin={name}" for name in files_needed]
        needs = listing(f"{name} {version}" for name, version in plugins if version)
        intro = f"\nWith {_text(needs)}, save this as `spec.yaml`:\n\n"
        spec = yaml.safe_dump(manifest.spec, sort_keys=False, default_flow_style=None, allow_unicode=True)
        commands[intro + _fenced("yaml", spec)].append(shlex.join(words) + "\n")
    for spec, spec_commands in commands.items():
        lines += [spec + "\n", _fenced("sh", "".join(spec_commands))]
    return lines


def _fenced(language: str, code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}{fence}"


def _text(text: str) -> str:
    """Users' text, kept from being read as Markdown or HTML."""
    return re.sub(r"[<>&|*`\[\]\\$~:\n]|\b_|_\b", lambda match: f"&#{ord(match[0])};", text)
