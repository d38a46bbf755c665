"""The command that asks a model."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from alchemy_core.cli.completion import complete_spec
from alchemy_core.cli.options import (
    ChatOption,
    ExplainOption,
    JsonOption,
    OutputFileOption,
    PluginOption,
    SeedOption,
    SetOption,
    SourcesArgument,
    SpecOption,
    SplitOption,
    spec_options,
)
from alchemy_core.cli.terminal import progress_bar, report_written, say
from alchemy_core.errors import AlchemyError
from alchemy_core.utils.wording import quote

_ENDPOINT = "A model behind an API"


def predict(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A checkpoint folder, a Hub causal model, or a name at `--endpoint`.")
    ],
    sources: SourcesArgument,
    output: OutputFileOption,
    split: SplitOption = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Predict a random sample of N records.")] = None,
    samples: Annotated[int | None, Option(metavar="N", help="Outputs for each record. Needs a temperature.")] = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Sample at this temperature. Default: 0, greedy.")
    ] = None,
    top_k: Annotated[int | None, Option(metavar="K", help="Sample from the likeliest K tokens.")] = None,
    top_p: Annotated[
        float | None, Option(metavar="P", help="Sample from the likeliest tokens whose probabilities add up to P.")
    ] = None,
    max_new_tokens: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Stop after N tokens. Default: twice the label's length plus 16, or a chat server's own limit.",
        ),
    ] = None,
    shots: Annotated[
        int, Option(min=0, max=1000, metavar="N", help="Put this many solved examples before each prompt.")
    ] = 0,
    examples: Annotated[
        Path | None,
        Option(
            metavar="SPEC | FILE",
            help="The source of those examples. Default: the spec's training split.",
            autocompletion=complete_spec,
        ),
    ] = None,
    chat: ChatOption = False,
    explain: ExplainOption = False,
    intervene: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="Change the model's own trace at a step, and let it go on: `slip` plants a mistake, `truncate` cuts "
            "the trace, `filler` replaces the rest of it, and `perturb` one token. Plugins can add others.",
        ),
    ] = None,
    step: Annotated[
        int | None,
        Option(
            min=1,
            metavar="K",
            help="The step to intervene at; for `perturb`, the token's position. Default: a random one.",
        ),
    ] = None,
    filler_tokens: Annotated[
        int | None,
        Option(metavar="N", help="How many fillers `--intervene filler` puts in. Default: one for each word cut."),
    ] = None,
    backend: Annotated[
        str | None,
        Option(metavar="NAME", help="What runs the model: `tuned`, `pytorch` or a plugin's. Default: the faster."),
    ] = None,
    endpoint: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Ask this OpenAI-compatible server. Chat models need `--chat`.",
            rich_help_panel=_ENDPOINT,
        ),
    ] = None,
    api_key_env: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The environment variable that holds the server's key. Default: `OPENAI_API_KEY` for OpenAI and "
            "for `OPENAI_BASE_URL`, and no key for any other server.",
            rich_help_panel=_ENDPOINT,
        ),
    ] = None,
    concurrency: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Requests at a time.", rich_help_panel=_ENDPOINT)
    ] = 8,
    timeout: Annotated[
        float, Option(max=10**6, metavar="SECONDS", help="How long to wait for a reply.", rich_help_panel=_ENDPOINT)
    ] = 600,
    param: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=VALUE",
            help="Add a field to each request, as in `reasoning_effort=low`; `null` takes one out. Repeatable.",
            rich_help_panel=_ENDPOINT,
        ),
    ] = None,
    mixed_models: Annotated[
        bool,
        Option(
            "--mixed-models",
            help="Go on when more than one model answers, as behind a router. Each row names its model.",
            rich_help_panel=_ENDPOINT,
        ),
    ] = False,
    seed: SeedOption = 0,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a model's predictions, for `alchemy score`.

    Example: `alchemy predict models/first experiments/quickstart --split test_id --output predictions.jsonl`
    """
    from alchemy_core.evaluate import WrittenReplies
    from alchemy_core.evaluate import predict as write_predictions

    given = spec_options(settings, plugin)
    decoding = {
        "temperature": temperature,
        "top_k": top_k,
        "top_p": top_p,
        "max_new_tokens": max_new_tokens,
        "samples": samples,
    }
    given["overrides"] |= {f"decoding.{key}": value for key, value in decoding.items() if value is not None}

    with progress_bar("outputs") as progress:
        written = write_predictions(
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
            limit=limit,
            intervene=intervene,
            step=step,
            filler_tokens=filler_tokens,
            backend=backend,
            endpoint=endpoint,
            api_key_env=api_key_env,
            parameters=_parameters(param or []),
            mixed_models=mixed_models,
            concurrency=concurrency,
            timeout=timeout,
            progress=progress,
        )

    report_written(written, as_json, "prediction")
    for file in written:
        if isinstance(file, WrittenReplies) and not as_json:
            say(file.describe_usage())


def _parameters(assignments: list[str]) -> dict[str, Any]:
    """Read the values of `--param`. A dotted key nests, so `a.b=1` is `{"a": {"b": 1}}`."""
    parameters: dict[str, Any] = {}
    for assignment in assignments:
        dotted, equals, text = assignment.partition("=")
        *parents, name = dotted.split(".")
        target = parameters
        for parent in parents:
            target = target.setdefault(parent, {})
            if not isinstance(target, dict):
                raise AlchemyError(f"--param {dotted}: {parent} already has a value")
        if not (name and equals):
            raise AlchemyError(f"--param takes KEY=VALUE, not {quote(assignment)}")
        target[name] = _json_or_text(dotted, text)
    return parameters


def _json_or_text(key: str, text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        if text.startswith(("{", "[")):
            raise AlchemyError(f"--param {key}: {quote(text)} is not JSON") from None
        return text
