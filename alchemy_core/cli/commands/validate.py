"""The command that validates specs and files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli.completion import complete_spec
from alchemy_core.cli.options import JsonOption, PluginOption, SetOption, SpecOption, SplitOption, spec_options
from alchemy_core.cli.terminal import print_json


def validate(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH",
            help="Record files, specs, or folders of them; `-` is standard input.",
            autocompletion=complete_spec,
        ),
    ],
    spec: SpecOption = None,
    split: SplitOption = None,
    noisy: Annotated[
        bool, Option("--noisy", help="The prompts have noise; recompute each record from a prompt that fits it.")
    ] = False,
    subset: Annotated[
        bool, Option("--subset", help="Allow a part of the records. With --split, each must be one of that split.")
    ] = False,
    published: Annotated[
        bool, Option("--published", help="A file must be a published dataset, and a folder must hold all eight.")
    ] = False,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check specs, and check record files by recomputing every step.

    A spec, or a shipped spec's name, is checked by itself. To check data against it, give it as `--spec`.

    Exits with 0 if every record was recomputed and is right, 1 for a fault, and 2 if a file could not be checked.

    Example: `alchemy validate F1F2.jsonl --spec F1F2`
    """
    from alchemy_core.check import validate as validate_paths
    from alchemy_core.cli.printing.validations import print_download, print_how_to_check_data, print_validation

    reports = validate_paths(
        *paths,
        spec=spec,
        split=split,
        noisy=noisy,
        subset=subset,
        published=published,
        **spec_options(settings, plugin),
    )
    if as_json:
        files = [report.as_dict() for report in reports]
        print_json({"valid": all(report.valid for report in reports), "files": files})
    elif published and any(path.is_dir() for path in paths):
        print_download(reports)
    else:
        for report in reports:
            print_validation(report)
        print_how_to_check_data(reports, paths)
    raise Exit(max(report.status for report in reports))
