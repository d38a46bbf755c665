"""The commands that check and score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli import reports
from alchemy_core.cli.terminal import print_json
from alchemy_core.errors import AlchemyError


def validate(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Record files, specs, or folders of them.")],
    spec: o.Spec = None,
    split: o.Split = None,
    noisy: Annotated[bool, Option("--noisy", help="The prompts have noise: check what still can be.")] = False,
    subset: Annotated[bool, Option("--subset", help="Do not look for missing, repeated or extra records.")] = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Check specs, and check record files by recomputing every step.

    Example: `alchemy validate F1F2.jsonl --spec F1F2`
    """
    from alchemy_core.checks import validate as library

    found = library.validate(
        *paths, spec=spec, split=split, noisy=noisy, subset=subset, **o.spec_options(settings, plugin)
    )
    if as_json:
        print_json({"valid": all(report.valid for report in found), "files": [report.as_dict() for report in found]})
    else:
        for report in found:
            reports.print_validation(report)
    raise Exit(max(0 if report.valid else 2 if report.kind == "spec" else 1 for report in found))


def audit(
    audited: Annotated[Path | None, Argument(metavar="SPEC", help="A spec with splits.")] = None,
    train: Annotated[
        list[str] | None, Option(metavar="NAME | FILE...", help="The training split (default: train), or files.")
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="FILE...", help="Test files, in place of SPEC.")] = None,
    spec: o.Spec = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")] = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Say how each test split differs from the training split, before any training.

    Examples: `alchemy audit shifts/transformations`, `alchemy audit --train F1F2.jsonl --test F2F1.jsonl`
    """
    from alchemy_core.checks import audit as library

    if audited and not (test or spec) and len(train or ()) <= 1:
        found = library.audit(audited, train=train[0] if train else None, **o.spec_options(settings, plugin))
    elif train and test and not audited:
        found = library.audit_files(train, test, spec=spec, **o.spec_options(settings, plugin))
    else:
        raise AlchemyError("give either a SPEC with splits, or record files with --train and --test")
    (print_json if as_json else reports.print_audit)(found)
    raise Exit(int(strict and any(split["warnings"] for split in found["splits"].values())))


def score(
    predictions: Annotated[Path, Argument(metavar="PREDICTIONS", help="Lines of prompt, predict and label.")],
    gold: Annotated[
        Path | None, Option(metavar="SPEC | FILE", help="Take the labels from these records, by position.")
    ] = None,
    spec: o.Spec = None,
    split: o.Split = None,
    prompt_field: Annotated[str, Option(metavar="NAME", help="The field that holds the prompt.")] = "prompt",
    predict_field: Annotated[str, Option(metavar="NAME", help="The field that holds the prediction.")] = "predict",
    label_field: Annotated[
        str | None, Option(metavar="NAME", help="The field that holds the label. Default: label, or output in gold.")
    ] = None,
    search_depth: Annotated[
        int | None, Option(min=0, metavar="N", help="Try chains up to this depth on wrong answers. Default: up to 3.")
    ] = None,
    details: Annotated[Path | None, Option(metavar="FILE", help="Write each record's results here, as JSONL.")] = None,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Score any model's predictions, and explain its failures.

    Example: `alchemy score predictions.jsonl --details each.jsonl`
    """
    from alchemy_core.scoring.score import score_file

    results = score_file(
        predictions,
        **o.spec_options(settings, plugin),
        gold=gold,
        spec=spec,
        split=split,
        search_depth=search_depth,
        prompt_field=prompt_field,
        predict_field=predict_field,
        label_field=label_field,
        details=details,
    )
    (print_json if as_json else reports.print_scores)(results)
