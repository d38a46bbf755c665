"""The recipes in a card: for each config, the spec and the commands that write its files again."""

import re
import shlex
from collections import defaultdict
from pathlib import Path

import yaml

from alchemy_core.files.cards.configs import Configs, Splits
from alchemy_core.files.cards.markdown import code_block, escape
from alchemy_core.files.manifest import Manifest
from alchemy_core.files.names import ShardName
from alchemy_core.plugin import FROM_PYTHON
from alchemy_core.utils.wording import listing

_RECIPE = re.compile(
    r"(?:\n### .*\n)?\n"  # the config's heading, before its first recipe
    r"(?:.* was (?:not written by Alchemy|made from other files&#58; \{.*\})\.\n"  # either a sentence,
    r"|With .*, save this as `spec\.yaml`:\n\n"
    r"(?P<fence>`{3,})yaml\n(?P<spec>(?:(?!(?P=fence)).*\n)*)(?P=fence)\n\n"  # or a spec
    r"(?P<other>`{3,})sh\n(?:alchemy run spec\.yaml [^#\n]*\n)+(?P=other)\n)"  # with its commands
)


def with_recipes(body: str, configs: Configs) -> str:
    """The text of a card with new recipes, which stand where the first of the old ones stood.

    A recipe whose spec has a comment, or was reformatted, is the owner's and stays.
    """
    old = [match for match in _RECIPE.finditer(body) if not match["spec"] or _is_as_we_wrote_it(match["spec"])]
    for match in reversed(old):
        body = body[: match.start()] + body[match.end() :]

    position = old[0].start() if old else len(body)
    recipes = "".join(_recipes_of(config, splits) for config, splits in configs.items())
    return body[:position] + recipes + body[position:]


def _is_as_we_wrote_it(spec: str) -> bool:
    try:
        return _as_yaml(yaml.safe_load(spec)) == spec
    except yaml.YAMLError:
        return False


def _as_yaml(spec: object) -> str:
    return yaml.safe_dump(spec, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _recipes_of(config: str, splits: Splits) -> str:
    """The section of one config. Splits of the same spec share one recipe."""
    lines = [f"\n### {escape(config)}"]
    commands: dict[str, list[str]] = defaultdict(list)
    for files in splits.values():
        path = files[0].path
        manifest = files[0].manifest
        if manifest is None:
            lines.append("\n" + escape(f"{path.as_posix()} was not written by Alchemy."))
        elif manifest.made_from:
            lines.append("\n" + escape(f"{path.as_posix()} was made from other files: {manifest.made_from}."))
        else:
            commands[_spec_paragraph(manifest)].append(_command(path, manifest))

    for paragraph, spec_commands in commands.items():
        lines += [paragraph + "\n", code_block("sh", "".join(spec_commands))]
    return "\n".join(lines) + "\n"


def _plugins_of(manifest: Manifest) -> list[tuple[str, str | None]]:
    """The name and version of each plugin that made a file. One that is not installed has no version."""
    plugins = {(origin["plugin"], origin["version"]) for origin in manifest.plugins.values()}
    return sorted(plugins, key=str)


def _spec_paragraph(manifest: Manifest) -> str:
    installed = listing(f"{name} {version}" for name, version in _plugins_of(manifest) if version)
    spec = code_block("yaml", _as_yaml(manifest.spec))
    return f"\nWith {escape(installed)}, save this as `spec.yaml`:\n\n{spec}"


def _command(path: Path, manifest: Manifest) -> str:
    """The line that writes this file, or all the shards of which it is one."""
    shard = ShardName.parse(path.name)
    output = path.with_name(shard.stem + shard.suffix) if shard else path

    words = ["alchemy", "run", "spec.yaml", f"--output={output.as_posix()}"]
    if manifest.split:
        words.append(f"--split={manifest.split}")
    if shard:
        words.append(f"--shards={manifest.shards}")
    for name, version in _plugins_of(manifest):
        if not version:
            file = "YOUR_PLUGIN.py" if name == FROM_PYTHON else name
            words.append(f"--plugin={file}")
    return shlex.join(words) + "\n"
