"""Results, laid out for people."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from alchemy_core.cli.terminal import inert, say, table
from alchemy_core.errors import figure, listing, percent, plural

if TYPE_CHECKING:
    from alchemy_core.checks.file import Report
    from alchemy_core.lab.results import Experiment

_PARTS = ("full", "reasoning", "answer")
_MOST_ROWS = 12


def print_validation(report: "Report") -> None:
    if report.error:
        say(report.error, "red")
        return
    if report.kind == "spec":
        say(f"{report.path}: a valid spec of {plural(report.records, 'record')}", "green")
        return
    findings = report.findings
    for fault in findings.examples:
        say(fault.describe(report.path))
    verdict = "valid" if report.valid else f"INVALID, {plural(findings.counts.total(), 'fault')}"
    say(
        f"{report.path}: {verdict}; {plural(report.records, 'record')} checked against {report.basis}",
        "green" if report.valid else "red",
    )
    if findings.counts:
        say(f"  faults: {listing((f'{kind} ({count:,})' for kind, count in findings.counts.most_common()), 20)}")
    if report.chains:
        say(f"  chains: {listing(f'{chain[:60]} ({count:,})' for chain, count in report.chains.most_common())}")
    for length, (found, possible) in list(report.elements.items())[:_MOST_ROWS]:
        share = "all" if found == possible else f"{found:,} of the"
        say(f"  length {length}: {share} {figure(possible)} possible elements")
    for note in report.notes:
        say(f"  note: {note}", "yellow")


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
        for warning in own["warnings"][:_MOST_ROWS]:
            say(f"  warning: {warning}", "yellow")
        if more := own["warnings"][_MOST_ROWS:]:
            say(f"  and {plural(len(more), 'more warning')}, which --json lists", "yellow")


def print_scores(results: Mapping[str, Any]) -> None:
    from alchemy_core.scoring.diagnosis import sentences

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
            worst = sorted(groups, key=lambda key: groups[key]["full"]["exact_match_accuracy"])[:_MOST_ROWS]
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


def print_experiment(experiment: "Experiment") -> None:
    swept = bool(experiment.outcomes[0].swept)
    rows = [
        (
            *[cell.first.label()] * swept,
            cell.split,
            cell.first.row["scenario"],
            percent(cell.mean("exact_match")) + "!" * bool(cell.unlearned),
            " to ".join(percent(extreme(cell.values("exact_match"))) for extreme in (min, max)),
            *(percent(cell.mean(name)) for name in ("replay_baseline", "reasoning_exact_match", "answer_exact_match")),
            *(f"{cell.mean(name):.4f}" for name in ("edit_distance", "corpus_bleu")),
        )
        for cell in experiment.cells
    ]
    header = ("split", "scenario", "exact match", "over seeds", "replay", "reasoning", "answer", "edit", "corpus BLEU")
    table((*["variant"] * swept, *header), rows, left=2 + swept)
    for warning in experiment.warnings:
        say(f"! {warning}", "red")
    if warned := sum(bool(cell.first.audit["warnings"]) for cell in experiment.cells):
        say(f"The audit warns about {plural(warned, 'row')}; the report has the warnings.", "yellow")
    say(f"Did {plural(experiment.trained, 'training')} and {plural(experiment.tested, 'test')} anew.")
    say(f"{experiment.folder / 'report.html'}\n{experiment.folder / 'results.csv'}")
