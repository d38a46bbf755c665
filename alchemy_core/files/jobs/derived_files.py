"""The jobs of `alchemy noise` and `alchemy mix`, and checking their files by making them again."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa
from blake3 import blake3

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.renewal import renewing_cards
from alchemy_core.files.formats import STDIN, Format, format_of
from alchemy_core.files.jobs.mix import mixed_tables
from alchemy_core.files.jobs.noise import noisy_tables
from alchemy_core.files.jobs.table_files import save_tables
from alchemy_core.files.readers.extra_fields import ExtraFields, explaining_parquet_errors, read_with_extra_fields
from alchemy_core.files.readers.reader import read_tables
from alchemy_core.files.writer import Written
from alchemy_core.spec import Noise
from alchemy_core.utils.arrays.json_lines import table_as_json_lines


def write_noisy(inputs: Sequence[Path], output: Path, noise: Noise, seed: int) -> list[Written]:
    """Write the records of these files with noise on their prompts, as `alchemy noise` does."""
    tables = noisy_tables(inputs, noise, seed, _extra_fields_for(output))
    how = {"command": "noise", "mode": noise.mode, "p": noise.p, "domain": noise.domain, "seed": seed}
    return _write(tables, inputs, output, how)


def write_mixed(
    inputs: Sequence[Path], output: Path, weights: Sequence[float] | None, size: int | None, seed: int
) -> list[Written]:
    """Write a shuffled mix of the records of these files, as `alchemy mix` does."""
    tables = mixed_tables(inputs, weights or (), size, seed, _extra_fields_for(output))
    how = {"command": "mix", "weights": weights, "size": size, "seed": seed}
    return _write(tables, inputs, output, how)


def _extra_fields_for(output: Path) -> ExtraFields:
    return ExtraFields.AS_COLUMNS if format_of(output) is Format.PARQUET else ExtraFields.AS_JSON


def _write(tables: Iterator[pa.Table], inputs: Sequence[Path], output: Path, how: dict[str, Any]) -> list[Written]:
    """Save the tables. The manifest says where the inputs are, so that `validate` can make the records again."""
    paths = [_path_from(output.resolve().parent, path) for path in inputs]
    explaining = explaining_parquet_errors() if format_of(output) is Format.PARQUET else nullcontext()
    with renewing_cards({output: None}), explaining:
        return save_tables(tables, output, inputs, how | {"paths": paths})


def _path_from(folder: Path, path: Path) -> str:
    """How `path` is reached from `folder`."""
    if path == STDIN:
        return path.name
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
    except ValueError:  # it is on another drive
        return path.absolute().as_posix()


def stored_inputs(path: Path, made_from: Mapping[str, Any]) -> list[Path]:
    """Where the inputs of a file should be, by its manifest. One without `paths` gives only their names."""
    folder = path.resolve().parent
    names = made_from.get("paths", made_from["inputs"])
    return [Path(os.path.normpath(folder / name)) for name in names]


def can_be_made_again(path: Path, made_from: Mapping[str, Any]) -> bool:
    """Whether the command in a file's manifest makes its very records from its inputs. Extra fields do not count."""
    inputs = stored_inputs(path, made_from)
    if made_from["command"] == "noise":
        noise = Noise(made_from["mode"], made_from["p"], made_from["domain"])
        expected = noisy_tables(inputs, noise, made_from["seed"])
    else:
        expected = mixed_tables(inputs, made_from["weights"] or (), made_from["size"], made_from["seed"])

    try:
        return _checksum(expected) == _checksum(read_tables(path))
    except AlchemyError:
        return False


def checksum_as_jsonl(path: Path) -> str | None:
    """The checksum that a file's records have as Alchemy writes them to JSONL. None if JSON cannot hold them."""
    try:
        return _checksum(read_with_extra_fields(path, ExtraFields.AS_JSON))
    except AlchemyError:
        return None


def _checksum(tables: Iterable[pa.Table]) -> str:
    hasher = blake3()
    for table in tables:
        hasher.update(table_as_json_lines(table))
    return hasher.hexdigest()
