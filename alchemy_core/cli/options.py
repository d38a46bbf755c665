"""Options that several commands share, so that each means one thing everywhere."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from alchemy_core.cli.completion import complete_spec

if TYPE_CHECKING:
    from alchemy_core.spec import Loader

Format = Literal["jsonl", "jsonl.gz", "parquet"]

SpecArgument = Annotated[
    Path, Argument(metavar="SPEC", help="A YAML file, or the name of a shipped spec.", autocompletion=complete_spec)
]
SourcesArgument = Annotated[
    list[Path], Argument(metavar="SPEC | FILE", help="A spec, or record files.", autocompletion=complete_spec)
]
SpecOption = Annotated[
    Path | None,
    Option("--spec", metavar="SPEC", help="The spec whose rules the records follow.", autocompletion=complete_spec),
]
SplitOption = Annotated[str | None, Option("--split", metavar="NAME", help="Use this split of the spec.")]
SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a key of the spec, as in `elements.length=5`. Repeatable."),
]
PluginOption = Annotated[list[Path] | None, Option("--plugin", metavar="FILE.py", help="Load this plugin. Repeatable.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
SeedOption = Annotated[int, Option("--seed", min=0, max=2**63 - 1, metavar="N", help="The random seed.")]
WorkersOption = Annotated[
    int | None, Option("--workers", min=1, max=1024, metavar="N", help="Parallel workers. Default: one for each core.")
]
ClusterOption = Annotated[
    str | None, Option("--cluster", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
OutputFileOption = Annotated[
    Path,
    Option(
        "--output", "-o", metavar="FILE", help="A `.jsonl`, `.jsonl.gz` or `.parquet` file; `-` is standard output."
    ),
]
InputsOption = Annotated[list[Path], Option("--inputs", metavar="FILE...", help="Record files.")]
ChatOption = Annotated[bool, Option("--chat", help="Put prompts in chat messages.")]
ExplainOption = Annotated[bool, Option("--explain", help="Begin each prompt with its rules and a worked example.")]

_FIELDS = "Other tools' files"
PromptFieldOption = Annotated[str, Option(metavar="NAME", help="The prompt's field.", rich_help_panel=_FIELDS)]
PredictFieldOption = Annotated[
    str,
    Option(metavar="NAME", help="The prediction's field, or a path like `choices.0.text`.", rich_help_panel=_FIELDS),
]
LabelFieldOption = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The label's field. Default: `label`, or `output` in `--gold`.", rich_help_panel=_FIELDS
    ),
]
ByPositionOption = Annotated[
    bool, Option("--by-position", help="Match the predictions to the records of `--gold` by their order.")
]
IdFieldOption = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The field with the id, or the number from 1, of a record in `--gold`.",
        rich_help_panel=_FIELDS,
    ),
]


def spec_options(settings: list[str] | None, plugins: list[Path] | None) -> dict[str, Any]:
    """`--set` and `--plugin`, as the library takes them."""
    from alchemy_core.spec import parse_overrides

    return {"overrides": parse_overrides(settings or ()), "plugins": plugins or ()}


def loader(settings: list[str] | None, plugins: list[Path] | None) -> "Loader":
    from alchemy_core.spec import Loader

    return Loader(**spec_options(settings, plugins))


def workers_or_cores(workers: int | None) -> int:
    from alchemy_core.utils.parallel import cores

    return workers or cores()
