"""The command that scores predictions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli.completion import complete_spec
from alchemy_core.cli.options import (
    ByPositionOption,
    IdFieldOption,
    JsonOption,
    LabelFieldOption,
    PluginOption,
    PredictFieldOption,
    PromptFieldOption,
    SetOption,
    SpecOption,
    SplitOption,
    loader,
    spec_options,
)
from alchemy_core.cli.terminal import print_json, say
from alchemy_core.errors import AlchemyError

if TYPE_CHECKING:
    from alchemy_core.evaluate import Results
    from alchemy_core.spec import Loader


def score(
    predictions: Annotated[
        list[Path],
        Argument(metavar="PREDICTIONS", help="JSON lines, Parquet, a JSON array or CSV: a file for each model."),
    ],
    gold: Annotated[
        Path | None,
        Option(
            metavar="SPEC | FILE",
            help="Take the labels from these records, matched by id or by prompt.",
            autocompletion=complete_spec,
        ),
    ] = None,
    by_position: ByPositionOption = False,
    spec: SpecOption = None,
    split: SplitOption = None,
    extract: Annotated[
        str | None, Option(metavar="REGEX", help="Take the answer from the last match of this, or from its group.")
    ] = None,
    prompt_field: PromptFieldOption = "prompt",
    predict_field: PredictFieldOption = "predict",
    label_field: LabelFieldOption = None,
    id_field: IdFieldOption = None,
    search_depth: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Explain wrong answers by chains up to this depth. Default: up to 3."),
    ] = None,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="Report the mean of this plugin's metric too. Repeatable.")
    ] = None,
    baseline: Annotated[
        list[str] | None, Option(metavar="NAME", help="Report the accuracy of this plugin's baseline too. Repeatable.")
    ] = None,
    details: Annotated[Path | None, Option(metavar="FILE", help="Write each output's results here, as JSONL.")] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with plots, in which every output can be read.")
    ] = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score any model's predictions, and explain its failures.

    It exits with 1 if any request had failed, as the figures then leave those out.

    Example: `alchemy score predictions.jsonl --details each.jsonl`
    """
    from alchemy_core.cli.printing.scores import print_files
    from alchemy_core.evaluate import score_file

    if details and len(predictions) > 1:
        raise AlchemyError("--details takes one file of predictions")
    if report and (report.suffix.lower() not in (".html", ".htm") or report == details):
        raise AlchemyError(f"--report writes a page of its own, whose name ends in .html; {report} will not do")

    def score_one(path: Path, judged: Path | None = None) -> "Results":
        return score_file(
            path,
            **spec_options(settings, plugin),
            gold=gold,
            spec=spec,
            split=split,
            search_depth=search_depth,
            prompt_field=prompt_field,
            predict_field=predict_field,
            label_field=label_field,
            id_field=id_field,
            by_position=by_position,
            extract=extract,
            details=details,
            metrics=metric or (),
            baselines=baseline or (),
            _judged=judged,
        )

    paths = list(dict.fromkeys(predictions))
    if report:
        scored = _score_and_report(paths, score_one, report, _description(spec or gold, loader(settings, plugin)))
    else:
        scored = {path: score_one(path) for path in paths}

    if as_json:
        several = {"files": {str(path): results for path, results in scored.items()}}
        print_json(several if len(predictions) > 1 else scored[predictions[0]])
    else:
        print_files(scored)
        if report:
            say(f"\nReport: {report}")
    if any(results["failed"] for results in scored.values()):
        raise Exit(1)


def _score_and_report(
    paths: Sequence[Path], score_one: Callable[[Path, Path], "Results"], report: Path, description: str
) -> dict[Path, "Results"]:
    from alchemy_core.evaluate import ScoredFile, render_page, score_page
    from alchemy_core.files import write_text

    with TemporaryDirectory() as scratch:
        files = []
        for number, path in enumerate(paths):
            judged = Path(scratch, str(number))
            files.append(ScoredFile(path, score_one(path, judged), judged))
        write_text(report, render_page(score_page(files, description)))
    return {file.path: file.results for file in files}


def _description(spec: Path | str | None, spec_loader: "Loader") -> str:
    """That of the spec, if one is given."""
    from alchemy_core.files import is_spec

    if spec is None or not is_spec([spec]):
        return ""
    return spec_loader.variants(spec, need_chains=False)[0].description
