"""The commands of the lab. Every command line imports this file, so it imports nothing slow."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from alchemy_core.cli import (
    ClusterOption,
    Command,
    JsonOption,
    PluginOption,
    SetOption,
    SourcesArgument,
    SpecArgument,
    SplitOption,
    WorkersOption,
    complete_spec,
    print_json,
    progress_bar,
    spec_options,
    workers_or_cores,
)
from alchemy_core.errors import AlchemyError
from alchemy_core.lab.printing import experiment_json, print_experiment, print_report, print_training
from alchemy_core.plugin import hookimpl


@hookimpl
def alchemy_commands(app: Typer) -> None:
    add = app.command(cls=Command, rich_help_panel="The lab")
    add(experiment)
    add(report)
    add(train)
    add(tune)


def experiment(
    spec: SpecArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="The folder for results. Default: results/NAME.")
    ] = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    workers: WorkersOption = None,
    cluster: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Audit, train, predict, score and report, for each variant and seed of a spec.

    Example: `alchemy experiment experiments/quickstart --set seeds=[0,1,2]`
    """
    from alchemy_core import lab

    options = spec_options(settings, plugin)
    with progress_bar("steps") as progress:
        done = lab.experiment(
            spec, output, workers=workers_or_cores(workers), cluster=cluster, progress=progress, **options
        )
    if as_json:
        print_json(experiment_json(done))
    else:
        print_experiment(done)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that `alchemy experiment` wrote.")],
    as_json: JsonOption = False,
) -> None:
    """Make the page, plots and tables of an experiment again, from the files in its folder. It trains nothing.

    Example: `alchemy report results/quickstart`
    """
    from dataclasses import asdict

    from alchemy_core import lab

    written = lab.report(folder)
    if as_json:
        print_json(asdict(written))
    else:
        print_report(written)


def train(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the checkpoint.")],
    split: SplitOption = None,
    spec: Annotated[
        Path | None,
        Option(metavar="SPEC", help="With record files: the spec that has the settings.", autocompletion=complete_spec),
    ] = None,
    validation: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="With record files: the files to validate on.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="DIR | NAME", help="Fine-tune this checkpoint or Hub model, in place of the key `model`."),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**63 - 1, metavar="N", help="The training seed. Default: the first of `seeds`.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="Threads to train with. Default: one for each core.")
    ] = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train or fine-tune one model. The same command resumes an interrupted run.

    Example: `alchemy train experiments/quickstart --output models/first --set training.steps=500`
    """
    from alchemy_core import lab

    options = spec_options(settings, plugin)
    if model:
        options["overrides"] = _with_pretrained(model, sources, spec, options["overrides"])
    with progress_bar("steps") as progress:
        record = lab.train(
            *sources,
            output=output,
            spec=spec,
            split=split,
            validation=validation or (),
            seed=seed,
            threads=threads,
            progress=progress,
            **options,
        )
    if as_json:
        print_json(record)
    else:
        print_training(record, output)


def tune(
    spec: SpecArgument,
    minutes: Annotated[float, Option(metavar="N", help="The most minutes to search for.")] = 3,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The spec to write. Default: NAME-tuned.yaml.")
    ] = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    workers: WorkersOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find settings under which the model learns its training records, and write the spec with them.

    It exits with 1 if nothing learned. The same command then goes on with the search.

    Example: `alchemy tune tasks/paths --minutes 3 --output tuned.yaml`
    """
    from dataclasses import asdict

    from alchemy_core import lab
    from alchemy_core.lab.tuning.printing import print_tuning

    options = spec_options(settings, plugin)
    with progress_bar("seconds") as progress:
        found = lab.tune(spec, output, minutes=minutes, workers=workers_or_cores(workers), progress=progress, **options)
    if as_json:
        print_json(asdict(found))
    else:
        print_tuning(found, plugin or ())
    if not found.learned:
        raise Exit(1)


def _with_pretrained(name: str, sources: list[Path], spec: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides for `--model`. The checkpoint replaces the key `model`, but for its backend."""
    from alchemy_core.files import is_spec
    from alchemy_core.spec import find_spec, read_spec

    if is_spec(sources):
        spec = sources[0]
    document = read_spec(find_spec(spec))[0] if spec else {}
    replaced = overrides.get("model", document.get("model"))

    changed: dict[str, Any] = {"model": {"pretrained": name}}
    if isinstance(replaced, dict) and "backend" in replaced:
        changed["model.backend"] = replaced["backend"]

    for key, value in overrides.items():
        if key == "model" and isinstance(value, dict) and value.keys() == {"backend"}:
            continue
        if key.partition(".")[0] == "model" and key != "model.backend":
            raise AlchemyError(f"--set {key} would have no effect, since --model brings its own settings; drop one")
        changed[key] = value
    return changed
