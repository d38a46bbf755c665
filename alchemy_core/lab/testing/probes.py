"""Linear probes: can the true value of each step be read from the residual stream at the end of the prompt?"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import DataError, SpecError
from alchemy_core.files import DatasetSource, Source, sample, texts, write_text
from alchemy_core.lab.models.backends import new_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.planning.left_out import LeftOut
from alchemy_core.lab.planning.runs import Run
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.settings.model_settings import ModelSettings
from alchemy_core.lab.testing.evaluations import TESTS
from alchemy_core.spec import Spec, fingerprint
from alchemy_core.utils.arrays import columns, keyed

_METHOD = 1
"""Raise this when a change gives other figures: stored ones are then made again."""
_FITTED = 2000
_LEAST_FITTED = 10
_SCORED = 500
_MOST_STEPS = 20
_MOST_WORDS = 32
_ANSWER = "answer"

Floats: TypeAlias = NDArray[np.floating]
Truths: TypeAlias = dict[str, dict[str, list[str]]]
"""For each prompt, the words of each step and of the answer."""


@dataclass(frozen=True, eq=False)
class Probes:
    """Those of one model. They are fitted on its training split, and scored on each test."""

    source: Source
    tests: Sequence[Source]
    model: ModelSettings
    seed: int
    left_out: Mapping[str, LeftOut]

    @cached_property
    def key(self) -> str:
        sources = [source.fingerprint for source in (self.source, *self.tests)]
        return fingerprint(_METHOD, sources, *(left_out.key for left_out in self.left_out.values()))

    def _path(self, folder: Path) -> Path:
        return folder / TESTS / f"probes-{self.key}.json"

    def stored_scores(self, folder: Path) -> dict[str, Any] | None:
        """The rows of each test, by its name."""
        with suppress(OSError, ValueError):
            if isinstance(scores := json.loads(self._path(folder).read_bytes()), dict):
                return scores
        return None

    def carry_out(self, folder: Path, load: Callable[[], Model]) -> None:
        # A small split keeps a fifth of its records from the probes, or a test that shares them would have none.
        fitted = _truths(self.source, min(_FITTED, -(-self.source.records.size * 4 // 5)), "fitted")
        tests = {test.name: self._scored(test) for test in self.tests}
        held_out = {prompt: truth for test in tests.values() for prompt, truth in test.items() if prompt not in fitted}
        rows: dict[str, list[Row]] = {name: [] for name in tests}
        if fitted and held_out:
            for name, row in self._rows(load(), fitted, held_out, tests):
                rows[name].append(row)
        write_text(self._path(folder), json.dumps(rows))

    def _scored(self, test: Source) -> Truths:
        truths = _truths(test, _SCORED, "scored")
        if not (truths and test.name in self.left_out):
            return truths
        return dict(compress(truths.items(), self.left_out[test.name].keeps(columns.strings(truths))))

    def _rows(
        self, model: Model, fitted: Truths, held_out: Truths, tests: dict[str, Truths]
    ) -> Iterator[tuple[str, Row]]:
        """A prompt that several tests have is asked once for each, since their rules may differ."""
        scored = [(name, prompt) for name, test in tests.items() for prompt in test if prompt in held_out]
        truths = [*fitted.values(), *(tests[name][prompt] for name, prompt in scored)]
        splits = np.array([""] * len(fitted) + [name for name, _ in scored])
        tokens = model.tokenizer.encode([*fitted, *(prompt for _, prompt in scored)])
        trained = model.residuals(tokens)
        untrained = self._untrained(model).residuals(tokens)
        for step in (*map(str, range(1, _MOST_STEPS + 1)), _ANSWER):
            having = np.array([place for place, truth in enumerate(truths) if step in truth], int)
            count = int((having < len(fitted)).sum())
            if count < _LEAST_FITTED or count == len(having):
                continue
            words = _padded([truths[place][step] for place in having])
            known = words[:count]
            wanted = words[count:]
            shuffled = known[keyed.permuted(np.arange(count), count, keyed.key(self.seed, "probes"))]
            # A word that training always has there, such as `=`, can be told without a look at the model.
            counted = (wanted != "") & ~((known == known[0]).all(axis=0) & (wanted == known[0]))
            probed = {"": (trained, known), "untrained_": (untrained, known), "shuffled_": (trained, shuffled)}
            for layer in range(len(trained)):
                right = {
                    prefix: linear_probe(stream[layer, having], labels) == wanted
                    for prefix, (stream, labels) in probed.items()
                }
                for name in tests:
                    if counted[own := splits[having[count:]] == name].any():
                        row: Row = {"layer": layer, "step": step, "records": int(own.sum())}
                        row |= {f"{of}accuracy": float(hits[own][counted[own]].mean()) for of, hits in right.items()}
                        row |= {f"{of}exact_match": float(hits[own].all(axis=1).mean()) for of, hits in right.items()}
                        yield name, row

    def _untrained(self, model: Model) -> Model:
        if self.model.pretrained:
            return model.sibling(model.tokenizer, self.seed)
        return new_model(self.model, model.tokenizer, self.seed, self.source.spec.registry)


def linear_probe(features: Floats, labels: NDArray[Any]) -> NDArray[Any]:
    """Each column of `labels` is that of the first rows of `features`. Returns those that it predicts for the rest.

    It is linear discriminant analysis, which has a closed form, so that no learning rate or number of steps can fail.
    """
    count = len(labels)
    width = features.shape[1]
    centred = features - features[:count].mean(axis=0, dtype=np.float64)
    spread = centred[:count].std(axis=0)
    known, asked = np.split(centred / np.maximum(spread, 1e-4 * np.abs(features[:count]).mean() + 1e-12), [count])
    scatter = known.T @ known + 0.01 * width * np.eye(width)
    predicted = []
    for column in labels.T:
        classes, which, sizes = np.unique(column, return_inverse=True, return_counts=True)
        sums = (which == np.arange(len(classes))[:, None]) @ known
        means = sums / sizes[:, None]
        weights = np.linalg.solve((scatter - sums.T @ means) / count, means.T)
        scores = asked @ weights - (means.T * weights).sum(axis=0) / 2 + np.log(sizes)
        predicted.append(classes[scores.argmax(axis=1)])
    return np.column_stack(predicted)


def _padded(values: Sequence[list[str]]) -> NDArray[np.str_]:
    width = max(1, *map(len, values))
    return np.array([words + [""] * (width - len(words)) for words in values])


@lru_cache(maxsize=32)
def _truths(source: Source, count: int, purpose: str) -> Truths:
    """Of a sample. A prompt that does not tell its steps, as with too few examples of a function, is left out."""
    assert isinstance(source, DatasetSource)
    truths = {}
    for prompt in texts(source.records, sample(source.records, count, "probes", purpose))[0]:
        with suppress(DataError):
            problem = source.dataset.solve(prompt)
            steps = {str(number): step for number, step in enumerate(problem.steps[:_MOST_STEPS], 1)}
            steps[_ANSWER] = problem.answer
            truths[prompt] = {step: text.split()[:_MOST_WORDS] for step, text in steps.items()}
    return truths


def has_true_steps(source: Source) -> bool:
    """Files have no rules to solve by, and noise changes the problem."""
    noise = source.split and source.split.noise
    return isinstance(source, DatasetSource) and not (noise and noise.p)


def refuse_unprobed(spec: Spec, run: Run) -> None:
    """Refuse before any training what the probes would fail on after it."""
    for source in (lesson.source for lesson in run.lessons):
        if not has_true_steps(source):
            reason = f"are fitted on {source.name}, whose true steps are unknown, since it has files or noise"
            raise SpecError(f"{spec.source.locate(('probes',))}: probes: {reason}")
    if not run.model.pretrained and run.model.architecture in run.registry.architectures:
        tokenizer = new_tokenizer(run.model.tokenizer, run.lessons[0].symbols, run.lessons[0].source.records)
        new_model(run.model, tokenizer, 0, run.registry).residuals(np.array([[tokenizer.end]], np.int32))
