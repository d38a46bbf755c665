"""The commands of `alchemy export`. Each imports its work when it runs, since every command imports this file."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from alchemy_core.cli import (
    ChatOption,
    Command,
    ExplainOption,
    JsonOption,
    OutputFileOption,
    PluginOption,
    SetOption,
    SourcesArgument,
    SpecOption,
    SplitOption,
    loader,
    print_json,
    report_written,
    say,
)
from alchemy_core.plugin import hookimpl


def hub(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of record files.")],
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a dataset card, with which `datasets` and the Hugging Face Hub load a folder.

    Example: `alchemy export hub data`
    """
    from alchemy_clients.exports.hub import export_card

    configs = export_card(folder, plugin or ())
    if as_json:
        print_json({"card": folder / "README.md", "configs": configs})
        return
    say(f"Wrote the dataset card {folder / 'README.md'}, with these configs and splits:")
    for config, splits in configs.items():
        say(f"  {config}: {', '.join(splits)}")


def lm_eval(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")] = Path("tasks"),
    name: Annotated[
        str | None, Option(metavar="NAME", help="The lm-eval task's name. Default: from the source.")
    ] = None,
    explain: ExplainOption = False,
    split: SplitOption = None,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write an lm-eval task, for lm-evaluation-harness.

    Example: `alchemy export lm-eval shifts/transformations --split test_ood --explain`
    """
    from alchemy_clients.exports.lm_eval import export_task
    from alchemy_core.evaluate import SpecUse, open_for_command

    source = open_for_command(
        SpecUse("export lm-eval", rules=True), sources, loader(settings, plugin), split=split, spec=spec
    )
    task = export_task(source, output, name or _task_name(sources[0], split), explain, plugin or ())
    if as_json:
        print_json({"task": task.name, "chat_task": task.chat_name, "folder": output})
        return

    command = f"lm_eval --include_path {shlex.quote(str(output.resolve()))} --tasks {task.name}"
    say(f"Wrote the lm-eval task {task.name}. Run it with your --model and --model_args:")
    say(f"  {command} --log_samples --output_path logs")
    if not task.has_exact_match:
        say("Equal text cannot decide these answers, so it reports `accuracy` as `score` does, and needs Alchemy.")
    say(f"For a chat model, use --tasks {task.chat_name} --apply_chat_template.")
    say(
        f"For a model from the lab, add --gen_kwargs max_gen_toks={task.longest.words + 1}, "
        f"or {task.longest.bytes + 2} if its tokens are characters."
    )


def _task_name(source: Path, split: str | None) -> str:
    stem = source.name.partition(".")[0]
    return "_".join(filter(None, ("alchemy", stem, split)))


def trl(
    sources: SourcesArgument,
    output: OutputFileOption,
    chat: ChatOption = False,
    explain: ExplainOption = False,
    split: SplitOption = None,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write prompt and completion rows for TRL's SFT and GRPO trainers.

    Example: `alchemy export trl shifts/transformations --split train --chat --output train.jsonl`
    """
    from alchemy_clients.exports.trl import trl_tables
    from alchemy_core.evaluate import Prompting, SpecUse, open_for_command
    from alchemy_core.files import save_tables

    source = open_for_command(
        SpecUse("export trl", rules=explain), sources, loader(settings, plugin), split=split, spec=spec
    )
    tables = trl_tables(source.tables(), Prompting(source, chat, explain))
    how = {"command": "export trl", "chat": chat, "explain": explain}
    written = save_tables(tables, output, sources, how, on_dates="end the output's name in .parquet")
    report_written(written, as_json)


def batch(
    sources: SourcesArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A `.jsonl` file; `-` is standard output.")],
    model: Annotated[str, Option("--model", metavar="NAME", help="The model to ask, as its provider names it.")],
    explain: ExplainOption = False,
    split: SplitOption = None,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write chat requests in the format of OpenAI's batch API. Nothing is sent.

    Example: `alchemy export batch shifts/depth --split train --model MODEL --explain --output requests.jsonl`
    """
    from alchemy_clients.exports.batch import export_batch
    from alchemy_core.evaluate import SpecUse, open_for_command

    use = SpecUse("export batch", decoding=True, rules=explain)
    source = open_for_command(use, sources, loader(settings, plugin), split=split, spec=spec)
    report_written(export_batch(source, output, model, explain), as_json, "request")


@hookimpl
def alchemy_exporters(app: Typer) -> None:
    for exporter in (hub, lm_eval, trl, batch):
        app.command(cls=Command)(exporter)
