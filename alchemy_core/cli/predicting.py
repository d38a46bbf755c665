"""The command that asks a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import progress_bar, report_written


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
