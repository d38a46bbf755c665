"""The commands of the lab."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.reports import print_experiment
from alchemy_core.cli.terminal import print_json, progress_bar, report_written, say


def experiment(
    spec: o.SpecArgument,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="The folder for results. Default: results/NAME.")
    ] = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    workers: o.Workers = None,
    cluster: o.Cluster = None,
    as_json: o.Json = False,
) -> None:
    """Audit, train, predict, score and report, for each variant and seed of a spec.

    Example: `alchemy experiment experiments/quickstart --set seeds=[0,1,2]`
    """
    from alchemy_core import lab

    given = o.spec_options(settings, plugin)
    with progress_bar("trainings and tests") as progress:
        done = lab.experiment(
            spec, output, workers=o.workers_or_cores(workers), cluster=cluster, progress=progress, **given
        )
    if as_json:
        counts = {"trained": done.trained, "tested": done.tested}
        print_json({"folder": done.folder, **counts, "warnings": done.warnings, "results": done.rows})
    else:
        print_experiment(done)


def train(
    sources: o.Sources,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the checkpoint.")],
    split: o.Split = None,
    spec: Annotated[
        Path | None, Option(metavar="SPEC", help="With record files: the spec that has the settings.")
    ] = None,
    validation: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="With record files: held-out ones.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="DIR | NAME", help="Fine-tune this checkpoint or Hub model: `model.pretrained`.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=2**63 - 1, metavar="N", help="Default: the first of `seeds`.")
    ] = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Train or fine-tune one model. The same command resumes an interrupted run.

    Example: `alchemy train experiments/quickstart --output models/first --set training.steps=500`
    """
    from alchemy_core import lab

    given = o.spec_options(settings, plugin)
    if model:
        given["overrides"]["model"] = {"pretrained": model}
    with progress_bar("steps") as progress:
        record = lab.train(
            *sources,
            output=output,
            spec=spec,
            split=split,
            validation=validation or (),
            seed=seed,
            progress=progress,
            **given,
        )
    if as_json:
        print_json(record)
    else:
        last = record["history"][-1]
        say(
            f"{output}: {record['architecture']} with {record['parameters']:,} parameters, {last['step']:,} steps "
            f"in {record['seconds']} s on {record['device']}; last loss {last['loss']:.4f}"
        )


def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A checkpoint folder, or a Hub causal model.")],
    sources: o.Sources,
    output: o.OutputFile,
    split: o.Split = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Sample at this temperature. Default: 0, greedy.")
    ] = None,
    top_k: Annotated[int | None, Option(metavar="K", help="Sample from the likeliest K tokens.")] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="Sample from this much probability.")] = None,
    max_new_tokens: Annotated[int | None, Option(metavar="N", help="Default: twice the label's, and 16.")] = None,
    shots: Annotated[int, Option(min=0, max=1000, metavar="N", help="Show this many examples first.")] = 0,
    examples: Annotated[
        Path | None, Option(metavar="SPEC | FILE", help="Where they come from. Default: the spec's training split.")
    ] = None,
    chat: o.Chat = False,
    explain: o.Explain = False,
    seed: o.Seed = 0,
    spec: o.Spec = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Write a model's predictions, for `alchemy score`.

    Example: `alchemy predict models/first experiments/quickstart --split test_id --output predictions.jsonl`
    """
    from alchemy_core import lab

    given = o.spec_options(settings, plugin)
    decoding = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "max_new_tokens": max_new_tokens}
    given["overrides"] |= {f"decoding.{key}": value for key, value in decoding.items() if value is not None}
    with progress_bar("records") as progress:
        written = lab.predict(
            model,
            *sources,
            **given,
            output=output,
            spec=spec,
            split=split,
            shots=shots,
            examples=examples,
            chat=chat,
            explain=explain,
            seed=seed,
            progress=progress,
        )
    report_written(written, as_json)
