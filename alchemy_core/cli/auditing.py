"""The command that audits splits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import MOST_ROWS, print_json, say, table
from alchemy_core.errors import AlchemyError
from alchemy_core.wording import figure, listing, percent, plural

if TYPE_CHECKING:
    from alchemy_core.auditing.results import Audit, Audits, Description


def audit(
    audited: Annotated[
        Path | None, Argument(metavar="SPEC", help="A YAML file, or the name of a shipped spec.")
    ] = None,
    train: Annotated[
        list[str] | None,
        Option(metavar="NAME | FILE...", help="The training split, or files. Default: the splits that are trained on."),
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="FILE...", help="Test files, in place of SPEC.")] = None,
    spec: o.Spec = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")] = False,
    settings: o.Set = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Say how each test split differs from training, and what a guesser would score.

    Examples: `alchemy audit shifts/transformations`, `alchemy audit --train F1F2.jsonl --test F2F1.jsonl`
    """
    from alchemy_core.auditing import audit as library

    if audited and not (test or spec) and len(train or ()) <= 1:
        found = library.audit(audited, train=train[0] if train else None, **o.spec_options(settings, plugin))
    elif train and test and not audited:
        found = library.audit_files(train, test, spec=spec, **o.spec_options(settings, plugin))
    else:
        raise AlchemyError("give either a SPEC, or record files with --train and --test")
    if as_json:
        print_json(found)
    else:
        print_audit(found)
    raise Exit(int(strict and any(split["warnings"] for split in found["splits"].values())))


def print_audit(audits: "Audits") -> None:
    compared = {name: cast("Audit", split) for name, split in audits["splits"].items() if "scenario" in split}
    if compared:
        say(f"Against {listing(audits['trained'])}:")
        _print_comparison(compared)
        say()
    _print_guessing(audits["splits"])
    for name, split in audits["splits"].items():
        lines = list(_unseen(compared[name])) if name in compared else []
        if lines or split["warnings"]:
            say(f"\n{name}", bold=True)
        for line in lines:
            say(f"  {line}")
        for warning in split["warnings"][:MOST_ROWS]:
            say(f"  warning: {warning}", "yellow")
        if more := split["warnings"][MOST_ROWS:]:
            say(f"  and {plural(len(more), 'more warning')}, which --json lists", "yellow")


def _print_comparison(splits: "Mapping[str, Audit]") -> None:
    if all(split["chains"] is None for split in splits.values()):  # as with tasks
        counts_of = {
            name: (split["records"], split["shared_prompts"], split["repeats"]) for name, split in splits.items()
        }
        table(
            ("split", "scenario", "records", "prompts shared with training", "repeated prompts"),
            [(name, splits[name]["scenario"], *map(figure, numbers)) for name, numbers in counts_of.items()],
            left=2,
        )
        return
    overlaps = ("shared elements", "only in traces", "shared prompts")
    rows = []
    for name, split in splits.items():
        counts = split["records"], split["shared_elements"], split["elements_only_in_traces"], split["shared_prompts"]
        replay, tgc = (
            split["replay"],
            "-" if None in split["tgc"].values() else "/".join(map(str, split["tgc"].values())),
        )
        mark = ">=" if replay["lower_bound"] else "~" if replay["method"] == "sampled" else ""
        shares = [
            percent(share) if share is None or (share == 1 and mark == ">=") else mark + percent(share)
            for share in (replay["reasoning"], replay["answer"], replay["full"])
        ]
        rows.append([name, split["scenario"], *("-" if n is None else figure(n) for n in counts), tgc, *shares])
    table(("split", "scenario", "records", *overlaps, "TGC", "replay: reasoning", "answer", "full"), rows, left=2)
    say("TGC: atoms unseen at their position / unseen transformations / unseen chains.")
    say("Replay: the exact match from only applying a training chain (~ if sampled, >= if that may understate it).")
    say("For an unseen chain, a result at that level shows nothing.")


def _print_guessing(splits: "Mapping[str, Description]") -> None:
    rows = []
    for name, split in splits.items():
        guessing = split["guessing"]
        answer = guessing["commonest_answer"] or "-"
        shown = answer if len(answer) <= 40 else f"{answer[:40]}..."
        shares = guessing["commonest_share"], guessing["copy_share"]
        rows.append([name, shown, figure(split["records"]), *map(percent, shares)])
    say("What a guesser scores:")
    table(("split", "commonest answer", "records", "by giving that", "by copying the input"), rows, left=2)


def _unseen(split: "Audit") -> Iterator[str]:
    kinds: dict[str, object] = {
        "atoms": split["unseen_atoms"],
        "lengths": split["unseen_lengths"],
        "depths": split["unseen_depths"],
        "tokens": [token for token in split["unseen_tokens"] if token not in (split["unseen_atoms"] or ())],
        "at their step": [f"{step['transformation']} at {step['step']}" for step in split["unseen_at_step"] or ()],
    }
    unseen_values = {**(split["unseen_arguments"] or {}), **split["unseen_tags"]}
    kinds |= {f"values of {name}": values for name, values in unseen_values.items()}
    yield from (f"unseen {kind}: {listing(cast(list[object], items), 13)}" for kind, items in kinds.items() if items)
    for name, counts in (split["unseen_definitions"] or {}).items():
        yield f"unseen definitions of {name}: {counts['unseen']:,} of {counts['functions']:,}"
    if split["all_chains_compared"] is False:
        yield "the chains are too many to compare all pairs, so equal ones were looked for in a sample"
