"""YAML text as plain data that remembers its lines.

Every scalar stays text here. The schema decides later what `NO`, `010` or `3e-3` means.
"""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from alchemy_core.errors import SpecError
from alchemy_core.spec.places import Keys, Places
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import quote, suggest

MAX_BYTES = 1_000_000
MAX_VALUES = 300_000
MAX_NESTING = 32
SUFFIXES = (".yaml", ".yml")

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the shipped specs inside the package; a clone holds them beside it.
SHIPPED = _PACKAGE / "specs" if (_PACKAGE / "specs").is_dir() else _PACKAGE.parent / "specs"


def shipped_specs() -> dict[str, Path]:
    return {path.relative_to(SHIPPED).with_suffix("").as_posix(): path for path in SHIPPED.rglob("*.yaml")}


def find_spec(name: str | Path) -> Path:
    """The file at this path, or else the shipped spec of this name (`F1F2`, `shifts/length`)."""
    if Path(name).is_dir() and not (SHIPPED / f"{name}.yaml").exists():
        raise SpecError(f"{name} is a folder; name the specs in it, as in {Path(name) / '*.yaml'}")
    if Path(name).exists() and not Path(name).is_dir():
        return Path(name)
    shipped = shipped_specs()
    if Path(name).as_posix() in shipped:
        return shipped[Path(name).as_posix()]
    if short := _as_in_a_clone(Path(name).as_posix()):
        return short
    beside = [str(path) for path in Path(name).parent.glob("*.y*ml")]
    raise SpecError(f"{name}: no such spec; {suggest(str(name), [*beside, *sorted(shipped)])}")


def _as_in_a_clone(path: str) -> Path | None:
    """`specs/F1F2.yaml`, as the docs name it, from another folder; but not in place of a file of the user's own."""
    name = path.removeprefix("specs/").removesuffix(".yaml")
    if not path.startswith("specs/") or name not in shipped_specs():
        return None
    shipped = shipped_specs()[name]
    for folder, suffix in product((Path.cwd(), *Path.cwd().parents), SUFFIXES):
        own = folder / "specs" / f"{name}{suffix}"
        if own.is_file() and own.read_bytes() != shipped.read_bytes():
            raise SpecError(f"{path}: no such spec; did you mean {own}? For the shipped spec, write {name}")
    log.info("there is no %s here, so this is the shipped spec %s", path, name)
    return shipped


def read_spec(path: Path) -> tuple[dict[str, Any], Places]:
    with path.open("rb") as file:
        raw = file.read(MAX_BYTES + 1)
    if path.name.endswith((".jsonl", ".jsonl.gz", ".parquet")):
        raise SpecError(f"{path} holds records, but a spec (a YAML file) is needed here")
    if len(raw) > MAX_BYTES:
        raise SpecError(f"{path}: a spec may have at most {MAX_BYTES:,} bytes")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SpecError(f"{path}: the file is not UTF-8; save it as UTF-8") from None
    if text.startswith("version https://git-lfs"):
        raise SpecError(f"{path}: this is a Git LFS pointer, not the file; run git lfs pull")
    source = Places(str(path), folder=path.absolute().parent)
    document = parse(text, source)
    if not document:
        raise SpecError(f"{path}: the spec is empty; the smallest is `chain: [F1]`")
    if not isinstance(document, dict):
        raise SpecError(f"{path}:1: a spec is a mapping of keys to values, such as `chain: [F1, F2]`")
    return document, source


def parse(text: str, source: Places) -> Any:
    """Read YAML into dicts, lists and strings, and note each key's line in `source`."""
    text = text.replace("\xa0", " ")  # no-break spaces come with text that is copied from a web page
    try:
        node = yaml.compose(text, Loader=yaml.SafeLoader)
    except RecursionError:
        raise SpecError(f"{source.label}: nested more than {MAX_NESTING} deep") from None
    except yaml.YAMLError as error:
        raise SpecError(_syntax_message(error, text, source.label)) from None
    if node is None:
        return ""
    reader = _Reader(source)
    document = reader.convert(node, ())
    if reader.faults:
        raise SpecError("\n".join(dict.fromkeys(reader.faults)))
    return document


@dataclass
class _Reader:
    source: Places
    values: int = 0
    faults: list[str] = field(default_factory=list)

    def place(self, node: yaml.Node) -> str:
        return f"{self.source.label}:{node.start_mark.line + 1}"

    def convert(self, node: yaml.Node, keys: Keys, nesting: int = 0) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            raise SpecError(f"{self.place(node)}: with its aliases, the spec has over {MAX_VALUES:,} values")
        if nesting > MAX_NESTING:
            raise SpecError(f"{self.place(node)}: nested more than {MAX_NESTING} deep")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python/" in node.tag:
            self.faults.append(f"{self.place(node)}: a spec is plain data; remove or quote the tag {node.tag}")
        if keys:
            self.source.places.setdefault(keys, self.place(node))
        if isinstance(node, yaml.ScalarNode):
            # The line break that ends a block scalar belongs to the YAML, and not to the text.
            return node.value.removesuffix("\n") if node.style in ("|", ">") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*keys, i), nesting + 1) for i, item in enumerate(node.value)]
        written: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.faults.append(f"{self.place(key)}: a key must be text; put quotes around it")
            elif key.tag.endswith(":merge"):
                for base in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if isinstance(base, yaml.MappingNode):
                        merged = self.convert(base, keys, nesting + 1) | merged
                    else:
                        self.faults.append(f"{self.place(key)}: << merges mappings only")
            elif key.value in written:
                first = self.source.places[*keys, key.value].rpartition(":")[2]
                self.faults.append(
                    f"{self.place(key)}: {quote(key.value)} is given twice, first on line {first}; keep one"
                )
            else:
                self.source.places[*keys, key.value] = self.place(key)
                written[key.value] = self.convert(value, (*keys, key.value), nesting + 1)
        return merged | written


def _syntax_message(error: yaml.YAMLError, text: str, label: str) -> str:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return f"{label}: not valid YAML: {str(error).splitlines()[0]}"
    lines = text.splitlines()
    line = lines[min(mark.line, len(lines) - 1)]
    problem = " ".join(filter(None, (getattr(error, "context", ""), getattr(error, "problem", ""))))
    if "\t" in line:
        problem = "YAML does not allow a tab here; use spaces"
    elif line.startswith("```"):
        problem = "remove the lines of backticks, which belong to Markdown"
    elif "][" in line.replace(" ", ""):
        problem = 'write a chain as [F1, F2] or F1 F2, or in quotes as "[F1] [F2]"'
    elif "flow" in problem and (opened := getattr(error, "context_mark", None)):
        problem += f"; check the commas, and that the bracket opened on line {opened.line + 1} is closed"
    return f"{label}:{mark.line + 1}: {problem}\n  {line.strip()[:160]}"
