"""The command that audits splits."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli.completion import complete_spec
from alchemy_core.cli.options import JsonOption, PluginOption, SetOption, SpecOption, spec_options
from alchemy_core.cli.terminal import print_json
from alchemy_core.errors import AlchemyError


def audit(
    audited: Annotated[
        Path | None,
        Argument(metavar="SPEC", help="A YAML file, or the name of a shipped spec.", autocompletion=complete_spec),
    ] = None,
    train: Annotated[
        list[str] | None,
        Option(metavar="NAME | FILE...", help="The training split, or files. Default: the splits that are trained on."),
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="FILE...", help="Test files, in place of SPEC.")] = None,
    spec: SpecOption = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")] = False,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how each test split differs from training, and what can be scored without a model.

    Examples: `alchemy audit shifts/transformations`, `alchemy audit --train F1F2.jsonl --test F2F1.jsonl`
    """
    from alchemy_core.check import audit as audit_spec
    from alchemy_core.check import audit_files
    from alchemy_core.cli.printing.audits import print_audit

    if audited and not (test or spec) and len(train or ()) <= 1:
        found = audit_spec(audited, train=train[0] if train else None, **spec_options(settings, plugin))
    elif train and test and not audited:
        found = audit_files(train, test, spec=spec, **spec_options(settings, plugin))
    else:
        raise AlchemyError("give either a SPEC, or record files with --train and --test")
    if as_json:
        print_json(found)
    else:
        print_audit(found)
    if strict and any(split["warnings"] for split in found["splits"].values()):
        raise Exit(1)
