"""Any spec as a task of Inspect, which finds this module through its entry-point group."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import TaskState, generate

from alchemy_core.arrays import columns
from alchemy_core.errors import AlchemyError
from alchemy_core.files.shapes import TEXTS
from alchemy_core.files.sources import Source, open_source
from alchemy_core.judging.judge import VERDICTS, judge
from alchemy_core.prompting.prompts import Prompting
from alchemy_core.scoring.inputs.inspect_logs import RULES, rules_in
from alchemy_core.scoring.inputs.replies import CUT_OFF, Reply
from alchemy_core.spec.load import Loader
from alchemy_core.wording import figure

MOST_SAMPLES = 100_000


@task(name="spec")
def spec_task(
    spec: str,
    split: str | None = None,
    explain: bool = True,
    overrides: Mapping[str, Any] | None = None,
    plugins: str | Sequence[str] = (),
) -> Task:
    """The records of a spec's split, each asked once as a chat message. The arguments are those of `predict`."""
    plugins = [plugins] if isinstance(plugins, str) else list(plugins)
    loader = Loader(overrides, plugins)
    source = open_source([spec], loader, split=None if split is None else str(split))
    if source.split is None:
        raise AlchemyError(f"{spec} is no spec; name record files in one, as `splits: {{test: {{files: [...]}}}}`")
    if (size := source.records.size) > MOST_SAMPLES:
        raise AlchemyError(
            f"{spec} has {figure(size)} records, and Inspect holds all in memory; "
            f"take up to {MOST_SAMPLES:,}, as with -T overrides='{{size: 500}}'"
        )
    rules, decoding = {"spec": dict(source.spec.document), "split": source.split.name}, source.spec.lab.decoding
    return Task(
        dataset=MemoryDataset(list(_samples(source, explain)), name=source.spec.name),
        solver=generate(),
        scorer=verdict(rules, plugins),
        config=GenerateConfig(
            temperature=decoding.temperature,
            top_k=decoding.top_k,
            top_p=decoding.top_p if decoding.top_p < 1 else None,
            max_tokens=decoding.max_new_tokens,
        ),
        epochs=decoding.samples,
        metadata={RULES: rules},
    )


def _samples(source: Source, explain: bool) -> Iterator[Sample]:
    prompting, number = Prompting(source, chat=True, explain=explain), 0
    for table in source.tables(TEXTS):
        prompting.warn_if_unanswerable(table)
        for record, prompt in zip(table.to_pylist(), prompting.prompts(table), strict=True):
            number += 1
            assert not isinstance(prompt, str)
            yield Sample(prompt[0]["content"], target=record["output"], id=number, metadata={"input": record["input"]})


@scorer(metrics=[accuracy(), stderr()])
def verdict(rules: Mapping[str, Any], plugins: Sequence[str] = ()) -> Scorer:
    """That of `alchemy score`. A reply that the provider filtered is in no figure."""
    rulebook = rules_in(rules, "the task's spec", Loader(plugins=plugins))

    async def score(state: TaskState, target: Target) -> Score:
        output = state.output
        reply = Reply(output.completion, output.stop_reason if output.choices else "error").as_it_ended()
        if reply.predict is None:
            return Score.unscored(explanation=reply.error)
        texts = (columns.strings([text]) for text in (state.metadata["input"], target.text, reply.predict.strip()))
        prompts, labels, outputs = texts
        found = judge(rulebook, prompts, labels, outputs, np.array([reply.finish_reason == CUT_OFF]))
        value = CORRECT if found.right[0] else INCORRECT
        return Score(value=value, answer=found.read[0].as_py(), explanation=VERDICTS[found.verdicts[0]])

    return score
