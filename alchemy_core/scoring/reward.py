"""A reward function for reinforcement learning, with the signature that TRL's GRPO trainer calls."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from alchemy_core.api.discovery import Plugins
from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.errors import DataError
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.lexing import as_published
from alchemy_core.notations.outputs import MALFORMED, read_outputs
from alchemy_core.notations.parsing import parser_of
from alchemy_core.notations.rulebook import Recognised, Rulebook, recognise
from alchemy_core.scoring.answers import is_right
from alchemy_core.scoring.diagnosis import compare_steps
from alchemy_core.spec.load import Loader, Overrides, SpecLike
from alchemy_core.wording import quote

Text: TypeAlias = str | Sequence[Mapping[str, Any]] | None
"""Plain text, or chat messages of which the last counts."""
Floats: TypeAlias = NDArray[np.float64]

_COLUMNS = ("input", "output", "answer")


class Reward:
    """1 for the right answer and 0 for any other; with `steps`, the share of the shown steps that are right.

    Call it with `prompts` and `completions`, and with the columns `input`, `output` and `answer` where the dataset
    has them; they also tell which split's rules a prompt follows. Without them, the engine computes the truth.

    free_form: find the answer as `accuracy` does, in the words of a chat model, and not only where the notation has it.
    """

    def __init__(
        self,
        spec: SpecLike | None = None,
        *,
        steps: bool = False,
        free_form: bool = False,
        overrides: Overrides = None,
        plugins: Plugins = (),
    ) -> None:
        if steps and free_form:
            raise DataError("steps are read by the notation, so free_form goes with the reward for the answer alone")
        self.__name__ = "steps_reward" if steps else "answer_reward"  # TRL logs rewards under this name
        self._steps, self._free_form = steps, free_form
        self._spec, self._loader = spec, Loader(overrides, plugins)
        self._rulebook = self._read_rules()

    def _read_rules(self) -> Rulebook:
        return Rulebook.of(*self._loader.variants(self._spec, need_chains=False), or_no_trace=self._spec is None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rulebook"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rulebook = self._read_rules()

    def __call__(self, prompts: Sequence[Text], completions: Sequence[Text], **data: Any) -> list[float]:
        given = {name: data[name] for name in _COLUMNS if data.get(name) is not None}
        if "input" not in given:
            given["input"] = [self._input_in(_content(prompt)) for prompt in prompts]
        records = pa.Table.from_arrays([columns.strings(texts) for texts in given.values()], list(given))
        texts = [_content(completion) for completion in completions]
        earned: list[float] = rewards(
            self._rulebook, records, texts, steps=self._steps, free_form=self._free_form
        ).tolist()
        return earned

    def _input_in(self, prompt: str) -> str:
        """A record's input ends its prompt, after any explanation or examples."""
        patterns = [codec.spelling.input for codec in self._rulebook.codecs]
        if any("{rules}" in pattern for pattern in patterns):
            return prompt
        lines = 1 + max(pattern.strip().count("\n") for pattern in patterns)
        return "\n".join(prompt.strip().split("\n")[-lines:])


def rewards(
    rulebook: Rulebook, records: pa.Table, completions: Sequence[str], *, steps: bool = False, free_form: bool = False
) -> Floats:
    """One for each completion. `records` has a row for each, with `input` and perhaps `output` and `answer`."""
    earned = np.full(len(completions), np.nan)
    for codec in rulebook.codecs:
        labels = columns.whole(records["output"]) if "output" in records.column_names else None
        for found in recognise(codec, columns.whole(records["input"]), labels):
            if "answer" in records.column_names and not codec.rules.edits:
                fits = same_tokens(found.answers(), columns.take(records["answer"], found.places))
                if not fits.any():
                    continue
                found = found.pick(np.flatnonzero(fits))
            texts = [completions[place] for place in found.places.tolist()]
            fresh = _free_form_rewards(found, texts) if free_form else _rewards(found, texts, steps)
            if len(records.column_names) == 1:
                _refuse_ambiguity(rulebook, found, records)
            # Splits may ask the same and differ in their template alone; a completion may follow any of them.
            earned[found.places] = np.fmax(earned[found.places], fresh)
    for place in np.flatnonzero(np.isnan(earned)).tolist():
        (record,) = records.slice(place, 1).to_pylist()
        if steps or not record.keys() & {"answer", "output"}:
            raise DataError(
                f"cannot compute {quote(record['input'])}; give Reward the spec or, for noisy prompts, reward the "
                "answer alone and keep the dataset's answer column"
            )
        earned[place] = _by_columns(rulebook.codecs[0], record, completions[place], free_form)
    return earned


def _rewards(found: Recognised, texts: list[str], steps: bool) -> Floats:
    reading = read_outputs(found.codec, found.trace, columns.strings(texts))
    offers_one = reading.malformed != MALFORMED.index("several_answer_markers")
    if not steps:
        return np.where(rows.equal(reading.narration.answer, found.trace.answer) & offers_one, 1.0, 0.0)
    _, flags = compare_steps(found.codec.engine, found.trace, reading)
    # A gap costs its step, unless the data has gaps too.
    counted = flags.shown.sum(axis=0) if found.codec.has_gaps(found.trace) else len(flags.shown)
    shares: Floats = flags.right.sum(axis=0) / counted * offers_one
    return shares


def _free_form_rewards(found: Recognised, texts: list[str]) -> Floats:
    answers, alphabet = found.answers().to_pylist(), found.codec.rules.alphabet
    return np.array([is_right(text, answer, alphabet) for text, answer in zip(texts, answers, strict=True)], float)


def _refuse_ambiguity(rulebook: Rulebook, found: Recognised, records: pa.Table) -> None:
    """With prompts alone, nothing tells apart splits that give one name different meanings."""
    others = [codec for codec in rulebook.codecs if codec.rules.transformations != found.codec.rules.transformations]
    prompts = columns.take(columns.whole(records["input"]), found.places) if others else None
    for rival in (rival for codec in others for rival in recognise(codec, prompts, None)):
        differ = ~same_tokens(rival.answers(), columns.take(found.answers(), rival.places))
        if differ.any():
            prompt = records["input"][found.places[rival.places[differ][0]]].as_py()
            raise DataError(f"the spec's splits give {quote(prompt)} different answers; pass the answer column too")


def _by_columns(codec: Codec, record: Mapping[str, str], text: str, free_form: bool) -> bool:
    """For a prompt whose truth no known rules give, the dataset's own answer must do."""
    text, label = as_published(codec, columns.strings([text, record.get("output", "")])).to_pylist()

    def atoms(output: str) -> list[str]:
        return parser_of(codec.speller).split_atoms(output.rpartition(ANSWER)[2].strip())

    answer = record["answer"].split() if "answer" in record else atoms(label)
    if free_form:
        return is_right(text, " ".join(answer))
    separates_steps = codec.step_markers(3) > 0
    offers_several = text.count(ANSWER) > max(1, label.count(ANSWER)) and (bool(label) or not separates_steps)
    return not offers_several and atoms(text) == answer


def _content(text: Text) -> str:
    if text is None or isinstance(text, str):
        return text or ""
    content = text[-1].get("content") if text else None
    if isinstance(content, list):  # content parts
        return "".join(part.get("text") or "" for part in content)
    return str(content or "")
