"""The command that compares two sets of predictions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
    spec_options,
)
from alchemy_core.cli.terminal import print_json


def compare(
    a: Annotated[Path, Argument(metavar="A", help="A predictions file, or a variant as `results/NAME/VARIANT`.")],
    b: Annotated[Path, Argument(metavar="B", help="Another of the same kind; or an experiment, for all its variants.")],
    measure: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Compare this in place of accuracy: a score such as `follows_edit`, or a plugin's metric.",
        ),
    ] = None,
    split: Annotated[
        str | None, Option(metavar="NAME", help="The one test split to compare, or the split of `--gold`.")
    ] = None,
    gold: Annotated[
        Path | None,
        Option(
            metavar="SPEC | FILE",
            help="For files without labels: take them from these records.",
            autocompletion=complete_spec,
        ),
    ] = None,
    extract: Annotated[str | None, Option(metavar="REGEX", help="Find the answers with this, as `score` does.")] = None,
    prompt_field: PromptFieldOption = "prompt",
    predict_field: PredictFieldOption = "predict",
    label_field: LabelFieldOption = None,
    id_field: IdFieldOption = None,
    by_position: ByPositionOption = False,
    spec: SpecOption = None,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how much better B is than A, with intervals over records and over seeds.

    Example: `alchemy compare results/size/width=32 results/size/width=128`
    """
    from alchemy_core.cli.printing.comparisons import print_comparison
    from alchemy_core.evaluate import compare

    comparison = compare(
        a,
        b,
        measure=measure,
        split=split,
        gold=gold,
        extract=extract,
        prompt_field=prompt_field,
        predict_field=predict_field,
        label_field=label_field,
        id_field=id_field,
        by_position=by_position,
        spec=spec,
        **spec_options(settings, plugin),
    )
    if as_json:
        print_json(comparison)
    else:
        print_comparison(comparison)
