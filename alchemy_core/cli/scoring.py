"""The command that scores predictions."""

from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import inert, print_json, say, table
from alchemy_core.wording import listing, percent, plural

if TYPE_CHECKING:
    pass

from alchemy_core.cli.terminal import MOST_ROWS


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
    (print_json if as_json else print_scores)(results)


_PARTS = ("full", "reasoning", "answer")


def print_scores(results: Mapping[str, Any]) -> None:
    from alchemy_core.scoring.findings import sentences

    table(
        (
            plural(results["num_samples"], "prediction"),
            "exact match",
            "95% interval",
            "edit distance",
            "BLEU",
            "corpus BLEU",
        ),
        (
            (
                part,
                percent(results[part]["exact_match_accuracy"]),
                " to ".join(map(percent, results[part]["exact_match_interval"])),
                *(f"{results[part][key]:.4f}" for key in ("avg_edit_distance", "avg_bleu_score", "corpus_bleu")),
            )
            for part in _PARTS
        ),
    )
    diagnosis = results["diagnosis"]
    if diagnosis["left_out"]:
        say(
            f"\nThe diagnosis leaves out {plural(diagnosis['left_out'], 'record')}: the prompt is absent or noisy, "
            "or the label follows other rules (give their --spec).",
            "yellow",
        )
    if diagnosis["steps"]:
        say()
        steps = [
            (s["step"], percent(s["accuracy"]), f"{s['first_wrong']:,}", percent(s["follows_previous"]))
            for s in diagnosis["steps"]
        ]
        table(("step", "right", "first wrong here", "follows from its previous step"), steps)
        say()
        for title, group in (("Reasoning and answer", "four_way"), ("Errors", "errors"), ("Malformed", "malformed")):
            counts = [
                f"{kind.replace('_', ' ')} {count:,}"
                for kind, count in diagnosis[group].items()
                if count or group == "four_way"
            ]
            say(f"{title}: {', '.join(counts) or 'none'}")
    if diagnosis["wrong_answers"]:
        lines = sentences(diagnosis) or ["No chain explains 5% of the wrong answers"]
        say(f"Computed instead, among chains up to depth {diagnosis['search_depth']}:")
        say("\n".join(f"  {line}" for line in lines), bold=True)
    for name in ("chain", "length", "depth"):
        if len(groups := results[f"by_{name}"]) > 1:
            say()
            worst = sorted(groups, key=lambda key: groups[key]["full"]["exact_match_accuracy"])[:MOST_ROWS]
            rows = [
                (
                    key[:40],
                    f"{own['num_samples']:,}",
                    *(percent(own[part]["exact_match_accuracy"]) for part in _PARTS),
                    _instead(own),
                )
                for key, own in groups.items()
                if key in worst
            ]
            table((name, "records", *_PARTS, "wrong answers equal"), rows)
            if len(groups) > len(worst):
                say(f"These are the worst {len(worst)} of {len(groups):,}; --json has all.")
    for example in diagnosis["examples"]:
        _print_example(example)


def _instead(results: Mapping[str, Any]) -> str:
    ties = [tie for tie in results["diagnosis"]["computed_instead"] if tie["share"] >= 0.05]
    return f"{listing(ties[0]['chains'], 3)} ({percent(ties[0]['share'])})" if ties else "-"


def _print_example(example: Mapping[str, Any]) -> None:
    """The label over the prediction, token by token, with marks under the differences."""
    from rich.cells import cell_len, set_cell_size

    pairs = list(zip_longest(*(example[name][:20_000].split() for name in ("label", "predict")), fillvalue=""))
    start = max(0, next((i for i, (a, b) in enumerate(pairs) if a != b), 0) - 24)
    shown = [(inert(a[:24]), inert(b[:24]), a != b) for a, b in pairs[start : start + 32]]
    widths = [max(cell_len(a), cell_len(b)) for a, b, _ in shown]
    say(f"\nrecord {example['record']:,}: {' '.join(example['prompt'][:200].split())}")
    for title, cells in (
        ("label", [a for a, _, _ in shown]),
        ("predict", [b for _, b, _ in shown]),
        ("", ["^" * differs for _, _, differs in shown]),
    ):
        line = " ".join(map(set_cell_size, cells, widths))
        say(f"  {title:8}{'... ' * bool(start)}{line}{' ...' * (bool(title) and len(pairs) > start + 32)}".rstrip())
