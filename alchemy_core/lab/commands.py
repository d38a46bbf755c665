"""The commands of the lab."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer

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
    print_json,
    print_table,
    print_warnings,
    progress_bar,
    say,
    spec_options,
    tell,
    workers_or_cores,
)
from alchemy_core.errors import AlchemyError
from alchemy_core.plugin import hookimpl
from alchemy_core.utils.wording import listing, plural

if TYPE_CHECKING:
    from alchemy_core.lab.results.experiment import Experiment


@hookimpl
def alchemy_commands(app: Typer) -> None:
    add = app.command(cls=Command, rich_help_panel="The lab")
    add(experiment)
    add(train)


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

    given = spec_options(settings, plugin)
    with progress_bar("steps") as progress:
        done = lab.experiment(
            spec, output, workers=workers_or_cores(workers), cluster=cluster, progress=progress, **given
        )
    if as_json:
        counts = {"trained": done.trained, "tested": done.tested}
        remarks = {"warnings": done.warnings, "notes": done.notes}
        print_json({"folder": done.folder, **counts, **remarks, "results": done.rows, "selected": done.selected})
    else:
        print_experiment(done)


def train(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the checkpoint.")],
    split: SplitOption = None,
    spec: Annotated[
        Path | None, Option(metavar="SPEC", help="With record files: the spec that has the settings.")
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

    given = spec_options(settings, plugin)
    if model:
        given["overrides"] = _from_pretrained(model, sources, spec, given["overrides"])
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
            **given,
        )
    if as_json:
        print_json(record)
    else:
        last = record["history"][-1]
        figures = ", ".join(f"{name.replace('_', ' ')} {value:.4f}" for name, value in last.items() if name != "step")
        tell(
            f"Trained {record['architecture']} with {record['parameters']:,} parameters for "
            f"{plural(last['step'], 'step')}, in {record['seconds']} s on {record['device']}.\nAt the end: {figures}."
        )
        _print_repeats(record["data"])
        for name, found in record["overlap"].items():
            if found["shared_prompts"]:
                shared = f"{found['shared_prompts']:,} of the {plural(found['prompts'], 'prompt')} of {name}"
                say(f"Overlap: training has {shared}, so figures on it are partly on training records.", "yellow")
        if record.get("kept_step", last["step"]) != last["step"]:
            say(f"Kept the weights of step {record['kept_step']:,}, which had the lowest validation loss.")
        say(f"Checkpoint: {output}")


def _print_repeats(data: Mapping[str, Any]) -> None:
    records = data["records"]
    problems = data.get("problems")
    if problems and problems < records:
        say(f"Training data: {plural(records, 'record')} ({plural(problems, 'distinct problem')}).")


def _from_pretrained(name: str, sources: list[Path], spec: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The checkpoint replaces the key `model`, but for its backend."""
    from alchemy_core.files import is_spec
    from alchemy_core.spec import find_spec, read_spec

    spec = sources[0] if is_spec(sources) else spec
    written = overrides.get("model", read_spec(find_spec(spec))[0].get("model") if spec else None)
    kept: dict[str, Any] = {"model": {"pretrained": name}}
    if isinstance(written, dict) and "backend" in written:
        kept["model.backend"] = written["backend"]
    for key, value in overrides.items():
        if key == "model" and isinstance(value, dict) and value.keys() == {"backend"}:
            continue
        if key.partition(".")[0] == "model" and key != "model.backend":
            raise AlchemyError(f"--set {key} would have no effect, since --model brings its own settings; drop one")
        kept[key] = value
    return kept


def print_experiment(experiment: "Experiment") -> None:
    for table in experiment.summary:
        print_table(table)
        say()
    print_warnings(experiment.warnings)
    for note in experiment.notes:
        tell(f"note: {note}")
    finals = [outcome for outcome in experiment.shown if outcome.stage.is_last]
    if warned := dict.fromkeys(outcome.split for outcome in finals if outcome.audit["warnings"]):
        tell(f"note: the audit warns about {plural(len(warned), 'split')} ({listing(warned)}); see the report")
    trained = plural(experiment.trained, "model")
    tested = plural(experiment.tested, "evaluation")
    cached = f"{experiment.cached:,} {'was' if experiment.cached == 1 else 'were'} cached"
    say(f"Trained {trained} and ran {tested}; {cached}.")
    say(f"Report:  {experiment.folder / 'report.html'}\nResults: {experiment.folder / 'results.csv'}")
