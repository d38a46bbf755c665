"""Linear probes: can each true step, or a tag, be read from the residual stream at the end of the prompt?"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import SpecError
from alchemy_core.evaluate import USER_TAG
from alchemy_core.files import Source, write_text
from alchemy_core.lab.models.backends import new_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.model import Floats, Model
from alchemy_core.lab.models.placement import claimed_gpu
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.lab.testing.probe_targets import (
    MOST_FITTED,
    STEPS,
    SolvedPrompts,
    StepWords,
    has_true_steps,
    probed_names,
    refuse_unknown_tags,
    solved_sample,
)
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.plain_data import fingerprint

_METHOD_VERSION = 1
"""Raise this when a change gives other figures: stored ones are then made again."""
_LEAST_FITTED = 10
_MOST_SCORED = 500
_SHUFFLES_OF_A_TAG = 32
"""Where a tag has few values and the stream sorts the prompts by them, one shuffle may get all right by luck."""


@dataclass(frozen=True, eq=False)
class Probes:
    """The probes of one model. They are fitted on its training split, and scored on each test."""

    source: Source
    tests: Sequence[Source]
    model: ModelSettings
    seed: int
    left_out: Mapping[str, LeftOut]
    targets: tuple[str, ...]

    @cached_property
    def key(self) -> str:
        sources = [source.fingerprint for source in (self.source, *self.tests)]
        left_out_keys = [left_out.key for left_out in self.left_out.values()]
        other_targets = [] if self.targets == (STEPS,) else [self.targets]
        return fingerprint(_METHOD_VERSION, sources, *left_out_keys, *other_targets)

    def stored_scores(self, folder: Path) -> dict[str, Any] | None:
        """The rows of each test, by its name."""
        try:
            scores = json.loads(self._path(folder).read_bytes())
        except (OSError, ValueError):
            return None
        return scores if isinstance(scores, dict) else None

    def run(self, folder: Path, load: Callable[[], Model]) -> None:
        # A small split keeps a fifth of its records from the probes, or a test that shares them would have none.
        size = self.source.records.size
        fitted = solved_sample(self.source, min(MOST_FITTED, size - size // 5), "fitted", self.targets)
        held_out = {test.name: self._held_out(test, fitted) for test in self.tests}

        rows: dict[str, list[Row]] = {name: [] for name in held_out}
        if fitted and any(held_out.values()):
            activations = self._activations(load(), fitted, held_out)
            for step in probed_names(self.targets):
                for test_name, row in activations.probe(step, self.seed):
                    rows[test_name].append(row)
        write_text(self._path(folder), json.dumps(rows))

    def _path(self, folder: Path) -> Path:
        return folder / TESTS / f"probes-{self.key}.json"

    def _held_out(self, test: Source, fitted: SolvedPrompts) -> SolvedPrompts:
        """A sample of a test, without the prompts that are left out or that the probes are fitted on."""
        solved = solved_sample(test, _MOST_SCORED, "scored", self.targets)
        prompts = list(solved)
        if prompts and test.name in self.left_out:
            is_kept = self.left_out[test.name].is_kept(columns.strings(prompts))
            prompts = list(compress(prompts, is_kept))
        return {prompt: solved[prompt] for prompt in prompts if prompt not in fitted}

    def _activations(self, model: Model, fitted: SolvedPrompts, held_out: dict[str, SolvedPrompts]) -> "_Activations":
        """Run the model on all prompts. One that several tests have is run for each, since their rules may differ."""
        prompts = list(fitted)
        truths = list(fitted.values())
        test_names = [""] * len(fitted)
        for name, solved in held_out.items():
            prompts += solved.keys()
            truths += solved.values()
            test_names += [name] * len(solved)

        tokens = model.tokenizer.encode(prompts)
        trained = model.residuals(tokens)
        untrained = self._untrained(model).residuals(tokens)
        return _Activations(trained, untrained, truths, np.array(test_names), len(fitted))

    def _untrained(self, model: Model) -> Model:
        if self.model.pretrained:
            return model.untrained_twin(model.tokenizer, self.seed)
        return new_model(self.model, model.tokenizer, self.seed, self.source.spec.registry, claimed_gpu())


@dataclass(frozen=True)
class _Activations:
    """The residual streams of some prompts, by layer and prompt. The prompts to fit on come first."""

    trained: Floats
    untrained: Floats
    truths: list[StepWords]
    test_names: NDArray[np.str_]
    """For each prompt, the test that it is from."""
    fitted_count: int

    def probe(self, step: str, seed: int) -> Iterator[tuple[str, Row]]:
        """Probe each layer for one step or tag, with both controls. Yields each test's name with its row."""
        having_step = np.flatnonzero([step in truth for truth in self.truths])
        fitted_count = int((having_step < self.fitted_count).sum())
        if fitted_count < _LEAST_FITTED or fitted_count == len(having_step):
            return

        words = _padded([self.truths[place][step] for place in having_step])
        known = words[:fitted_count]
        wanted = words[fitted_count:]
        shuffles = _SHUFFLES_OF_A_TAG if step.startswith(USER_TAG) else 1
        shuffled = _shuffled(known, seed, shuffles)
        test_names = self.test_names[having_step[fitted_count:]]

        # A word that training always has there, such as `=`, can be told without a look at the model.
        is_constant = (known == known[0]).all(axis=0) & (wanted == known[0])
        is_counted = (wanted != "") & ~is_constant

        for layer in range(len(self.trained)):
            trained = self.trained[layer, having_step]
            untrained = self.untrained[layer, having_step]
            by_shuffle = np.hsplit(linear_probe(trained, shuffled), shuffles)
            is_right = {
                "": linear_probe(trained, known) == wanted,
                "untrained_": linear_probe(untrained, known) == wanted,
                "shuffled_": np.mean([read == wanted for read in by_shuffle], axis=0),
            }
            for name in dict.fromkeys(test_names.tolist()):
                in_test = test_names == name
                if is_counted[in_test].any():
                    yield name, {"layer": layer, "step": step, **_figures(is_right, is_counted, in_test)}


def _shuffled(words: NDArray[np.str_], seed: int, times: int) -> NDArray[np.str_]:
    """Several shuffles of these rows, side by side."""
    keys = [keyed.key(seed, "probes")]
    keys += [keyed.key(seed, "probes", number) for number in range(1, times)]
    count = len(words)
    return np.hstack([words[keyed.permuted(np.arange(count), count, key)] for key in keys])


def _figures(is_right: Mapping[str, NDArray[Any]], is_counted: Mask, in_test: Mask) -> Row:
    """The figures of one test. `is_right` says how often each probe read each word, by the prefix of its columns."""
    row: Row = {"records": int(in_test.sum())}
    for prefix, flags in is_right.items():
        counted_words = flags[in_test][is_counted[in_test]]
        row[f"{prefix}accuracy"] = float(counted_words.mean())
    for prefix, flags in is_right.items():
        whole_steps = flags[in_test].prod(axis=1)
        row[f"{prefix}exact_match"] = float(whole_steps.mean())
    return row


def linear_probe(features: Floats, labels: NDArray[Any]) -> NDArray[Any]:
    """Fit a classifier for each column of `labels` on the first rows of `features`, and predict the other rows.

    It is linear discriminant analysis, which has a closed form, so that no learning rate or number of steps can fail.
    """
    count = len(labels)
    width = features.shape[1]
    centred = features - features[:count].mean(axis=0, dtype=np.float64)
    least_spread = 1e-4 * np.abs(features[:count]).mean() + 1e-12
    spread = np.maximum(centred[:count].std(axis=0), least_spread)
    known, asked = np.split(centred / spread, [count])
    scatter = known.T @ known + 0.01 * width * np.eye(width)

    predicted = []
    for column in labels.T:
        classes, class_of_row, sizes = np.unique(column, return_inverse=True, return_counts=True)
        is_member = class_of_row == np.arange(len(classes))[:, None]
        sums = is_member @ known
        means = sums / sizes[:, None]
        covariance = (scatter - sums.T @ means) / count  # within the classes
        weights = np.linalg.solve(covariance, means.T)
        scores = asked @ weights - (means.T * weights).sum(axis=0) / 2 + np.log(sizes)
        predicted.append(classes[scores.argmax(axis=1)])
    return np.column_stack(predicted)


def _padded(rows: Sequence[list[str]]) -> NDArray[np.str_]:
    """Lists of words as one array, in which short rows end in empty words."""
    width = max(1, *map(len, rows))
    return np.array([words + [""] * (width - len(words)) for words in rows])


def refuse_impossible_probes(spec: Spec, run: Run) -> None:
    """Refuse before any training what the probes would fail on after it."""
    for source in run.trained_sources:
        if not has_true_steps(source):
            reason = f"are fitted on {source.name}, whose true steps are unknown, since it has files or noise"
            raise SpecError(f"{spec.source.locate(('probes',))}: probes: {reason}")
    refuse_unknown_tags(spec, run.trained_sources)

    is_users_architecture = not run.model.pretrained and run.model.architecture in run.registry.architectures
    if is_users_architecture:  # it may have no residual stream to read
        first = run.stages[0]
        tokenizer = new_tokenizer(run.model.tokenizer, first.symbols, first.source.records)
        model = new_model(run.model, tokenizer, 0, run.registry)
        model.residuals(np.array([[tokenizer.end]], np.int32))
