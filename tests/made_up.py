"""Experiments without training: real specs, records and scores, with predictions that are right by a seeded draw."""

import json
import random
from dataclasses import replace
from pathlib import Path

import alchemy_core
from alchemy_core.evaluate.scores.score import score_saved
from alchemy_core.lab.reporting.stored.folder import read_experiment
from alchemy_core.lab.reporting.tables import summary_tables
from alchemy_core.lab.results.csv_files import as_csv, csv_rows
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.experiment_record import experiment_record
from alchemy_core.lab.results.outcomes import Control, SplitOutcome, TrainedStage
from alchemy_core.lab.results.provenance import provenance_of
from alchemy_core.lab.results.training_log import Check, CurvePoint
from alchemy_core.records.loading import datasets_of
from alchemy_core.records.reading.rulebook import Rulebook
from alchemy_core.spec.loader import Loader
from helpers import write_rows

AUDIT = {
    "scenario": "CMP",
    "train_chains": 3,
    "shared_prompts": 0,
    "records_in_traces": 0,
    "replay": {"full": 0.05, "reasoning": 0.5, "answer": 0.1, "lower_bound": False},
    "tgc": {"atoms_unseen_at_position": 0},
    "warnings": [],
    **{f"unseen_{name}": [] for name in ("depths", "lengths", "atoms", "tokens")},
    **{f"unseen_{name}": {} for name in ("arguments", "definitions", "tags")},
}


def made_up(spec, *, seeds=(0, 1, 2), stages=({},), interventions=(), samples=1, curves=False, records=12):
    """An experiment, whose results are stored in `out`.

    Each of `stages` has fields of its `TrainedStage`. The splits whose names begin with train are not tested.
    """
    outcomes = []
    variants = Loader(None, ()).variants(spec)
    for variant in variants:
        tests = [name for name in variant.splits if not name.startswith("train_") and name != "train"]
        datasets = dict(zip(tests, datasets_of([variant], tests), strict=True))
        for seed in seeds:
            for number, fields in enumerate(stages, 1):
                stage = _stage(variant, seed, number, len(stages), datasets if curves else (), fields)
                for split, dataset in datasets.items():
                    skill = random.Random(f"{variant.variant} {split} {number}").choice([0, 0.2, 0.5, 0.8, 1])
                    draw = random.Random(f"{variant.variant} {split} {number} {seed}")
                    predictions = stage.folder / "tests" / f"{split}.jsonl"
                    scores = _scores(dataset, predictions, records, samples, skill, draw)
                    intervened = {kind: predictions.with_stem(f"{split}-{kind}") for kind in interventions}
                    shares = {kind: _intervention(kind, path, draw, skill) for kind, path in intervened.items()}
                    outcome = SplitOutcome(variant, seed, stage, split, predictions, scores, AUDIT, AUDIT, shares)
                    outcomes.append(replace(outcome, intervened=intervened))
    return _stored(Experiment("made up", Path("out"), outcomes, trained=0, tested=0), spec, variants)


def _stored(experiment, spec, variants):
    for name, rows in csv_rows(experiment).items():
        if rows:
            Path("out", name).write_text(as_csv(rows), encoding="utf-8")
    record = experiment_record(experiment.stage_outcomes, provenance_of(spec, {}, variants, ()))
    Path("out/experiment.json").write_text(json.dumps(record))
    return replace(experiment, summary=summary_tables(read_experiment(experiment.folder)))


def _stage(variant, seed, number, count, tested, fields):
    draw = random.Random(f"{variant.variant} {seed} {number}")
    steps = range(10, 101, 10)
    sampling = {"reward": 0.5, "kept": 0.4} if fields.get("objective") == "grpo" else {}
    defaults = {
        "folder": Path("out/runs", f"{variant.variant}-{seed}-{number}"),
        "number": number,
        "is_last": number == count,
        "split": "train",
        "objective": "supervised",
        "learns_from": "rewards" if sampling else "records",
        "has_seen_noise": False,
        "swept": {},
        "steps_before": 100 * (number - 1),
        "history": [Check(step, draw.uniform(1, 2) * 0.95**step, figures=sampling) for step in steps],
        "curve": [
            CurvePoint(step, split, 0, 0, draw.uniform(0.7, 1) * step / 100) for step in steps for split in tested
        ],
        "control": Control(1.0),
        "architecture": "gpt2",
        "positions": "learned",
        "parameters": 60_000,
        "device": "cpu",
        "precision": "fp32",
        "versions": {"alchemy": alchemy_core.__version__},
    }
    return TrainedStage(**defaults | fields)


def _scores(dataset, path, records, samples, skill, draw):
    rows = [dataset[index] for index in range(0, len(dataset), max(1, len(dataset) // records))][:records]
    predictions = [
        {"prompt": row["input"], "predict": row["output"] if draw.random() < skill else "A", "label": row["output"]}
        | ({"id": number, "sample": sample + 1} if samples > 1 else {})
        for number, row in enumerate(rows, 1)
        for sample in range(samples)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    return score_saved(write_rows(path, predictions), dataset.rulebook)


def _intervention(kind, path, draw, skill):
    outcomes = draw.choices(
        ["follows_edit", "keeps_original", "neither", "coincide"], [skill, 1 - skill, 0.1, 0.1], k=90
    )
    row = {"predict": "A", "label": "A", "intervention": kind, "intervened": ""}
    rows = [row | {"step": str(1 + number % 3), "outcome": outcome} for number, outcome in enumerate(outcomes)]
    return score_saved(write_rows(path, rows), Rulebook())["intervention"]
