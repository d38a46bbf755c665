"""The command that audits splits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Exit, Option

from alchemy_core.cli.options import JsonOption, PluginOption, SetOption, SpecOption, spec_options
from alchemy_core.cli.terminal import print_json, print_warnings, say, table, tell
from alchemy_core.errors import AlchemyError
from alchemy_core.utils.wording import figure, listing, percent

if TYPE_CHECKING:
    from alchemy_core.check import Audit, Audits, Description


def audit(
    audited: Annotated[
        Path | None, Argument(metavar="SPEC", help="A YAML file, or the name of a shipped spec.")
    ] = None,
    train: Annotated[
        list[str] | None,
        Option(metavar="NAME | FILE...", help="The training split, or files. Default: the splits that are trained on."),
    ] = None,
    test: Annotated[list[Path] | None, Option(metavar="FILE...", help="Test files, in place of SPEC.")] = None,
    spec: SpecOption = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")] = False,
    settings: SetOption = None,
    plugin: PluginOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how each test split differs from training, and what can be scored without a model.

    Examples: `alchemy audit shifts/transformations`, `alchemy audit --train F1F2.jsonl --test F2F1.jsonl`
    """
    from alchemy_core.check import audit as audit_spec
    from alchemy_core.check import audit_files

    if audited and not (test or spec) and len(train or ()) <= 1:
        found = audit_spec(audited, train=train[0] if train else None, **spec_options(settings, plugin))
    elif train and test and not audited:
        found = audit_files(train, test, spec=spec, **spec_options(settings, plugin))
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
        tell(f"Compared with {listing(audits['trained'])}:")
        _print_comparison(compared)
        say()
    _print_baselines(audits["splits"], compared)
    for name, split in audits["splits"].items():
        lines = list(_unseen(compared[name])) if name in compared else []
        if lines or split["warnings"]:
            say(f"\n{name}", bold=True)
        for line in lines:
            tell(f"  {line}")
        print_warnings(split["warnings"], "  ")


def _print_comparison(splits: "Mapping[str, Audit]") -> None:
    from alchemy_core.check import scenario_legend

    def cells(split: "Audit") -> dict[str, str | None]:
        counts = {
            "records": split["records"],
            "unseen chains": split["tgc"]["unseen_chains"],
            "unseen transformations": split["tgc"]["unseen_transformations"],
            "shared prompts": split["shared_prompts"],
            "records in traces": split["records_in_traces"] or None,
            "shared elements": split["shared_elements"],
            "repeated prompts": split["repeats"] if split["chains"] is None else None,
        }
        return {"scenario": split["scenario"]} | {name: None if n is None else figure(n) for name, n in counts.items()}

    _print_by_split({name: cells(split) for name, split in splits.items()})
    for line in scenario_legend(split["scenario"] for split in splits.values()):
        tell(line)


def _print_baselines(splits: "Mapping[str, Description]", compared: "Mapping[str, Audit]") -> None:
    from alchemy_core.check import describe_place

    rows = {}
    for name, split in splits.items():
        guessing = split["guessing"]
        answer = guessing["commonest_answer"]
        rows[name] = {
            "commonest answer": f"{answer[:21]}..." if answer and len(answer) > 24 else answer,
            "records": None if name in compared else figure(split["records"]),
            "always that answer": _share(guessing["commonest_share"]),
            "copy the input": _share(guessing["copy_share"]),
        }
    marks = set()
    for name, split in compared.items():
        replay = split["replay"]
        marks.add(mark := ">=" if replay["lower_bound"] else "~" if replay["method"] == "sampled" else "")
        shares = {"answer": replay["answer"], "reasoning": replay["reasoning"], "both": replay["full"]}
        rows[name] |= {f"replay: {part}": _share(share, mark) for part, share in shares.items()}
    shortcuts = {name: found for name, split in compared.items() if (found := split["shortcut"])}
    places = {describe_place(found) for found in shortcuts.values()}
    for name, found in shortcuts.items():
        rows[name]["shortcut"] = percent(found["accuracy"])
        rows[name]["its place"] = describe_place(found) if len(places) > 1 else None
    say("Baselines, which need no model:")
    _print_by_split(rows)
    if places:
        place = places.pop() if len(places) == 1 else "the token at one place"
        say(f"Shortcut: looking the answer up in training by {place} of the prompt.")
    if any(split["replay"]["answer"] is not None for split in compared.values()):
        say("Replay: how often the best-fitting training chain gives the right answer, reasoning or both.")
        say("A model that has only memorised the training chains can score this much.")
        if marks - {""}:
            say("~ marks an estimate from a sample, and >= a lower bound.")


def _share(share: float | None, mark: str = "") -> str | None:
    return None if share is None else ("" if share == 1 and mark == ">=" else mark) + percent(share)


def _print_by_split(rows: Mapping[str, Mapping[str, str | None]]) -> None:
    """A column that applies to no split is left out."""
    headings = list(dict.fromkeys(heading for row in rows.values() for heading in row))
    headings = [heading for heading in headings if any(row.get(heading) for row in rows.values())]
    cells = [[name, *(row.get(heading) or "-" for heading in headings)] for name, row in rows.items()]
    table(["split", *headings], cells, left=2)


def _unseen(split: "Audit") -> Iterator[str]:
    kinds: dict[str, object] = {
        "atoms": split["unseen_atoms"],
        "lengths": split["unseen_lengths"],
        "depths": split["unseen_depths"],
        "tokens": [token for token in split["unseen_tokens"] if token not in (split["unseen_atoms"] or ())],
        "steps": [f"{step['transformation']} at step {step['step']}" for step in split["unseen_at_step"] or ()],
    }
    unseen_values = {**(split["unseen_arguments"] or {}), **split["unseen_tags"]}
    kinds |= {f"values of {name}": values for name, values in unseen_values.items()}
    yield from (f"unseen {kind}: {listing(cast(list[object], items), 13)}" for kind, items in kinds.items() if items)
    for name, counts in (split["unseen_definitions"] or {}).items():
        yield f"unseen definitions of {name}: {counts['unseen']:,} of {counts['functions']:,}"
    if count := split["tgc"]["atoms_unseen_at_position"]:
        yield f"unseen pairs of an atom and its position: {count:,}"
    if count := split["elements_only_in_traces"]:
        yield f"training shows {count:,} of its elements in traces or answers, but never as inputs"
    if split["all_chains_compared"] is False:
        yield "there are too many chains to compare all pairs, so equivalent ones were looked for in a sample"
