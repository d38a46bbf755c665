"""Finding the file of a spec, which may be one that we ship, and reading it."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from alchemy_core.errors import SpecError
from alchemy_core.runtime import log
from alchemy_core.spec.places import Places
from alchemy_core.spec.yaml_text import parse
from alchemy_core.utils.wording import nearest, quote

MAX_BYTES = 1_000_000
SUFFIXES = (".yaml", ".yml")

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the shipped specs inside the package; a clone holds them beside it.
SHIPPED = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"
_LISTED_BY = "`alchemy specs` lists the shipped specs"


class ShippedSpec(NamedTuple):
    """A spec that we ship, as `alchemy specs` lists it."""

    name: str
    description: str | None
    path: Path


def shipped_specs() -> dict[str, Path]:
    """The file of each spec that we ship, by its name."""
    specs = {}
    for path in SHIPPED.rglob("*.yaml"):
        name = path.relative_to(SHIPPED).with_suffix("")
        specs[name.as_posix()] = path
    return specs


def describe_shipped() -> list[ShippedSpec]:
    """The shipped specs by folder, with the experiments last. Their files are read but not resolved, which is quick."""
    specs = []
    for name, path in shipped_specs().items():
        document, _ = read_spec(path)
        description = " ".join(document.get("description", "").split())
        specs.append(ShippedSpec(name, description or None, path))
    return sorted(specs, key=lambda spec: (spec.name.startswith("experiments/"), spec.path.parent, spec.name))


def find_spec(name: str | Path) -> Path:
    """The file at this path, or else the shipped spec of this name (`F1F2`, `shifts/length`)."""
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path

    shipped = shipped_specs()
    if path.as_posix() in shipped:
        return shipped[path.as_posix()]
    if path.is_dir():
        raise SpecError(f"{name} is a folder; name the specs in it, as in {path / '*.yaml'}")
    if found := _as_in_a_clone(path.as_posix(), shipped):
        return found

    beside = [str(other) for other in path.parent.glob("*.y*ml")]
    raise SpecError(f"{name}: no such spec; {suggest_spec(str(name), beside)}")


def suggest_spec(name: str, files: Sequence[str] = ()) -> str:
    """End a message with the nearest of these files and the shipped specs, if one is near, and where to find more."""
    shipped = sorted(shipped_specs())
    in_a_folder = [known for known in shipped if known.endswith(f"/{name}")]
    near = in_a_folder or nearest(name, [*files, *shipped])
    if not near:
        return _LISTED_BY
    return f"did you mean {' or '.join(map(quote, near))}? {_LISTED_BY}"


def _as_in_a_clone(path: str, shipped: dict[str, Path]) -> Path | None:
    """The shipped spec that the docs call `specs/F1F2.yaml`. It never stands in for a user's file of that name."""
    name = path.removeprefix("specs/").removesuffix(".yaml")
    if not path.startswith("specs/") or name not in shipped:
        return None

    for folder, suffix in product((Path.cwd(), *Path.cwd().parents), SUFFIXES):
        users = folder / "specs" / f"{name}{suffix}"
        if users.is_file() and users.read_bytes() != shipped[name].read_bytes():
            raise SpecError(f"{path}: no such spec; did you mean {users}? For the shipped spec, write {name}")
    log.info("there is no %s here, so this is the shipped spec %s", path, name)
    return shipped[name]


def read_spec(path: Path) -> tuple[dict[str, Any], Places]:
    """The keys of a spec file, with text for each scalar, and their lines."""
    places = Places(str(path), folder=path.absolute().parent)
    document = parse(_read_text(path), places)
    if not document:
        raise SpecError(f"{path}: the spec is empty; the smallest is `chain: [F1]`")
    if not isinstance(document, dict):
        raise SpecError(f"{path}:1: a spec is a mapping of keys to values, such as `chain: [F1, F2]`")
    return document, places


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if path.name.endswith((".jsonl", ".jsonl.gz", ".parquet")):
        raise SpecError(f"{path} holds records, but a spec (a YAML file) is needed here")
    if len(content) > MAX_BYTES:
        raise SpecError(f"{path}: a spec may have at most {MAX_BYTES:,} bytes")

    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SpecError(f"{path}: the file is not UTF-8; save it as UTF-8") from None
    if text.startswith("version https://git-lfs"):
        raise SpecError(f"{path}: this is a Git LFS pointer, not the file; run git lfs pull")
    return text
