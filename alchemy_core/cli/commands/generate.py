"""The commands that make data."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from alchemy_core.cli.completion import complete_spec
from alchemy_core.cli.options import (
    ClusterOption,
    Format,
    InputsOption,
    JsonOption,
    OutputFileOption,
    PluginOption,
    SeedOption,
    SetOption,
    SpecArgument,
    SplitOption,
    WorkersOption,
    loader,
    spec_options,
    workers_or_cores,
)
from alchemy_core.cli.terminal import print_json, progress_bar, report_written


def run(
    specs: Annotated[
        list[Path],
        Argument(metavar="SPEC", help="YAML files, or names of shipped specs.", autocompletion=complete_spec),
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="PATH", help="A folder; a file, by its suffix; or `-` for standard output."),
    ] = Path("data"),
    format: Annotated[Format | None, Option(help="The format of files in a folder. Default: jsonl.")] = None,
    split: SplitOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    workers: WorkersOption = None,
    shards: Annotated[int | None, Option(min=1, metavar="N", help="Cut each dataset into this many files.")] = None,
    shard: Annotated[int | None, Option(min=0, metavar="I", help="Write only this shard, counted from 0.")] = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the datasets of specs.

    Example: `alchemy run F1F2 --set elements.length=5 --shards 8`
    """
    from alchemy_core.files import run as run_spec

    with progress_bar("records") as progress:
        written = run_spec(
            *specs,
            **spec_options(settings, plugin),
            output=output,
            split=split,
            format=format,
            shards=shards,
            shard=shard,
            workers=workers_or_cores(workers),
            cluster=cluster,
            progress=progress,
        )
    report_written(written, as_json)


def preview(
    spec: SpecArgument,
    records: Annotated[int, Option("--records", "-n", min=0, max=10_000, metavar="N", help="How many to show.")] = 3,
    split: SplitOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a few records of a spec, with its size, depths, lengths and tokens. Nothing is written.

    Tokens are counted in up to 16 records. They are words, as for the default tokenizer, or characters where that is
    the tokenizer. `bpe` and pretrained models cut text otherwise.

    Example: `alchemy preview shifts/depth`
    """
    from alchemy_core.cli.printing.preview import preview_as_json, print_preview
    from alchemy_core.records import datasets_of

    variants = loader(settings, plugin).variants(spec)
    datasets = datasets_of(variants, [split] if split else ())
    if as_json:
        print_json({"datasets": [preview_as_json(dataset, records) for dataset in datasets]})
        return
    for dataset in datasets:
        print_preview(dataset, records)


def generate(
    transformations: Annotated[
        list[str], Option("--transformations", "--rules", metavar="NAME...", help="The chain, of F1, F2 and F3.")
    ],
    output: OutputFileOption,
    element_length: Annotated[int, Option(metavar="N", help="Atoms in an element.")] = 4,
    rot_n: Annotated[int, Option(metavar="N", help="F1 moves each atom this far up the alphabet.")] = 13,
    pos_n: Annotated[int, Option(metavar="N", help="F2 rotates the element this far to the left.")] = 1,
    no_cot: Annotated[bool, Option("--no-cot", help="Write the answer without a trace.")] = False,
    downsample_to: Annotated[int | None, Option(min=1, metavar="N", help="Draw this many distinct elements.")] = None,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the records of one chain to a file, as DataAlchemy's generate_data.py does.

    Example: `alchemy generate --transformations "[F1]" "[F2]" --output data/F1F2.jsonl`
    """
    from alchemy_core.files import original_dataset, write_dataset

    dataset = original_dataset(transformations, element_length, rot_n, pos_n, no_cot, downsample_to, seed)
    with progress_bar("records") as progress:
        written = write_dataset(dataset, output, workers_or_cores(workers), progress)
    report_written(written, as_json)


def noise(
    inputs: InputsOption,
    output: OutputFileOption,
    mode: Annotated[Literal["insert", "delete", "modify", "hybrid"], Option(help="How a token is damaged.")],
    p: Annotated[float, Option("--p", metavar="P", help="The probability that a token is damaged.")],
    domain: Annotated[
        Literal["element", "transformation", "instruction", "all"],
        Option(help="The field whose tokens can be damaged."),
    ] = "all",
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Add noise to the prompts of record files, as DataAlchemy's apply_noise.py does.

    Example: `alchemy noise --inputs data/F1F2.jsonl --output noisy.jsonl --mode hybrid --p 0.1 --seed 42`
    """
    from alchemy_core.files import write_noisy
    from alchemy_core.spec import Noise

    report_written(write_noisy(inputs, output, Noise(mode, p, domain), seed), as_json)


def mix(
    inputs: InputsOption,
    output: OutputFileOption,
    weights: Annotated[
        list[float] | None, Option(metavar="W...", help="One for each input. Default: their record counts.")
    ] = None,
    size: Annotated[
        int | None, Option(min=1, metavar="N", help="Records in all. Default: as many as the weights allow.")
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Mix record files in exact shares, shuffled.

    Example: `alchemy mix --inputs a.jsonl b.jsonl --weights 0.9 0.1 --size 1000 --output mixed.jsonl`
    """
    from alchemy_core.files import write_mixed

    report_written(write_mixed(inputs, output, weights, size, seed), as_json)
