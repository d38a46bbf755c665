"""The command that audits splits."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from alchemy_core.cli import options as o
from alchemy_core.cli.terminal import print_json, say, table
from alchemy_core.errors import AlchemyError
from alchemy_core.wording import listing, percent, plural

if TYPE_CHECKING:
    pass

from alchemy_core.cli.terminal import MOST_ROWS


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
    from alchemy_core.auditing import audit as library

    if audited and not (test or spec) and len(train or ()) <= 1:
        found = library.audit(audited, train=train[0] if train else None, **o.spec_options(settings, plugin))
    elif train and test and not audited:
        found = library.audit_files(train, test, spec=spec, **o.spec_options(settings, plugin))
    else:
        raise AlchemyError("give either a SPEC with splits, or record files with --train and --test")
    (print_json if as_json else print_audit)(found)
    raise Exit(int(strict and any(split["warnings"] for split in found["splits"].values())))


def print_audit(audit: Mapping[str, Any]) -> None:
    splits = audit["splits"]
    say(f"Against {audit['train']}:")
    table(
        (
            "split",
            "scenario",
            "records",
            "shared elements",
            "only in traces",
            "shared prompts",
            "TGC",
            "replay: reasoning",
            "answer",
            "full",
        ),
        (
            (
                name,
                own["scenario"],
                *(
                    f"{own[key]:,}"
                    for key in ("records", "shared_elements", "elements_only_in_traces", "shared_prompts")
                ),
                "/".join(map(str, own["tgc"].values())),
                *(
                    "~" * (own["replay"]["method"] == "sampled") + percent(own["replay"][p])
                    for p in ("reasoning", "answer", "full")
                ),
            )
            for name, own in splits.items()
        ),
        left=2,
    )
    say("TGC: atoms unseen at their position / unseen transformations / unseen chains.")
    say("Replay: the exact match from only applying a training chain (~ if sampled).")
    say("For an unseen chain, a result at that level shows nothing.")
    for name, own in splits.items():
        unseen = {kind: own[f"unseen_{kind}"] for kind in ("atoms", "lengths", "depths")}
        unseen["tokens"] = [token for token in own["unseen_tokens"] if token not in own["unseen_atoms"]]
        unseen["at their step"] = [f"{step['transformation']} at {step['step']}" for step in own["unseen_at_step"]]
        if any(unseen.values()) or own["warnings"]:
            say(f"\n{name}", bold=True)
        for kind, items in unseen.items():
            if items:
                say(f"  unseen {kind}: {listing(items, 13)}")
        for warning in own["warnings"][:MOST_ROWS]:
            say(f"  warning: {warning}", "yellow")
        if more := own["warnings"][MOST_ROWS:]:
            say(f"  and {plural(len(more), 'more warning')}, which --json lists", "yellow")
