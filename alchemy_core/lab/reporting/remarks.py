"""The warnings and the notes of an experiment's page."""

from collections import defaultdict

from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.outputs import missing_files
from alchemy_core.lab.reporting.stored.results import StoredExperiment
from alchemy_core.utils.wording import listing, quote
from alchemy_core.version import __version__

_MOST_NAMED = 3
_FIRST_WORDS = ("a", "the", "no", "several")

NOT_STORED = "its warnings and its audit are not among the stored files"
"""Part of the note on a folder without `experiment.json`. A page that has it was not made by the experiment itself."""


def as_sentence(remark: str) -> str:
    """A remark for the terminal, as a page has it. One that begins with a name, as of a file, keeps its case."""
    if remark.partition(" ")[0] in _FIRST_WORDS:
        remark = remark[0].upper() + remark[1:]
    return remark if remark.endswith((".", "?")) else f"{remark}."


def warnings_of(experiment: StoredExperiment, labels: Labels) -> list[str]:
    """The stored warnings. Where none were stored, the results still tell of a failed control."""
    if "warnings" in experiment.record:
        return list(experiment.record["warnings"])

    failed = [result for result in experiment.shown if not result.stage.learned]
    if not failed:
        return []
    warning = "a model did not learn its training records, so its scores say little"
    variants = dict.fromkeys(labels.variant(result) for result in failed if result.variant.name)
    if variants:
        warning += f". This holds for some seed of {listing(map(quote, variants), _MOST_NAMED)}"
    return [warning]


def audit_warnings(experiment: StoredExperiment, labels: Labels) -> list[str]:
    """Each of the audit's warnings once, after its split, and after its variants unless it holds for all."""
    variants = {result.variant: labels.variant(result) for result in experiment.finals}
    holds_for = defaultdict(list)
    for variant, name in variants.items():
        for split, warnings in variant.audit_warnings.items():
            for warning in warnings:
                holds_for[split, warning].append(name)

    texts = []
    for (split, warning), names in holds_for.items():
        which = "" if len(names) == len(variants) else f", for {listing(map(quote, names), _MOST_NAMED)}"
        texts.append(as_sentence(f"{labels.split(split)}{which}: {warning}"))
    return texts


def notes_on_folder(experiment: StoredExperiment) -> list[str]:
    """What a reader should know of the files that a page was made from: whose figures they are, and what they lack."""
    record = experiment.record
    release = record.get("alchemy")
    notes = []
    if "warnings" not in record:
        whose = f"Alchemy {release} computed these figures" if release else "no file says which release computed this"
        notes.append(f"{whose}; {NOT_STORED}")
        validated = dict.fromkeys(result.split for result in experiment.finals if result.is_validation)
        notes += [f"the split {split} was used for choosing, so its figures are optimistic" for split in validated]
    elif release and release != __version__:
        notes.append(f"Alchemy {release} computed these figures")

    if experiment.files_with_strays:
        files = listing(experiment.files_with_strays)
        notes.append(f"results.csv lacks some variants, seeds, stages or splits of {files}, so those are left out")

    missing, named = missing_files(experiment)
    if missing == named:
        notes.append("the folder has no runs/ with the predictions, so this page has no outputs to browse")
    elif missing:
        notes.append(f"runs/ lacks {missing:,} of the {named:,} files of predictions, so their outputs are not shown")
    return notes
