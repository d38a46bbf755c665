"""Any spec as a task of Inspect, which finds this module through its entry-point group."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig, ModelName, get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from alchemy_clients.inspect_logs import RULES, reply_of, rules_in
from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate import Prompting, SpecUse, judge, open_for_command
from alchemy_core.files import Source
from alchemy_core.spec import Loader
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.wording import figure

F = TypeVar("F", bound=Callable[..., Any])

MOST_SAMPLES = 100_000

# Inspect's other providers drop `top_k` without a word.
_PROVIDERS_WITH_TOP_K = ("anthropic", "bedrock", "google", "hf", "sagemaker")
_PROVIDERS_WITH_EXTRA_BODY = ("fireworks", "llama-cpp-python", "openai-api", "openrouter", "sglang", "together", "vllm")


def _in_alchemy_core(function: F) -> F:
    """Make Inspect register a function as `alchemy_core/NAME`, the name that users type and that logs hold.

    It takes the prefix from the package of the function's module, and has no option for another.
    """
    function.__module__ = "alchemy_core"
    return function


@task(name="spec")
@_in_alchemy_core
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
    use = SpecUse("the Inspect task", decoding=True, rules=True)
    source = open_for_command(use, [spec], loader, split=None if split is None else str(split))
    if source.split is None:
        raise AlchemyError(f"{spec} is no spec; name record files in one, as `splits: {{test: {{files: [...]}}}}`")
    size = source.records.size
    if size > MOST_SAMPLES:
        raise AlchemyError(
            f"{spec} has {figure(size)} records, and Inspect holds all in memory; "
            f"take up to {MOST_SAMPLES:,}, as with -T overrides='{{size: 500}}'"
        )

    rules = {"spec": dict(source.spec.document), "split": source.split.name}
    decoding = source.spec.evaluation.decoding
    decoding.refuse_model_settings("the Inspect task")
    return Task(
        dataset=MemoryDataset(list(_samples(source, explain)), name=source.spec.name),
        solver=ask(decoding.top_k),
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
    prompting = Prompting(source, chat=True, explain=explain)
    number = 0
    for table in source.text_tables():
        prompting.warn_if_unanswerable(table)
        for record, messages in zip(table.to_pylist(), prompting.prompts(table), strict=True):
            assert not isinstance(messages, str)
            number += 1
            text = messages[0]["content"]
            yield Sample(text, target=record["output"], id=number, metadata={"input": record["input"]})


@solver
@_in_alchemy_core
def ask(top_k: int | None = None) -> Solver:
    """Inspect's `generate`, except that `top_k` is sent or refused."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        provider = ModelName(model).api
        wanted = model.config.top_k or top_k  # Inspect's own --top-k wins over the spec
        if wanted is None or provider in _PROVIDERS_WITH_TOP_K:
            return await generate(state)
        if provider not in _PROVIDERS_WITH_EXTRA_BODY:
            raise AlchemyError(
                f"Inspect's provider {provider} does not send top_k; remove decoding.top_k, or reach a server that "
                "takes it with --model openai-api/PROVIDER/MODEL"
            )
        return await generate(state, extra_body={"top_k": wanted, **(model.config.extra_body or {})})

    return solve


@scorer(metrics=[accuracy(), stderr()])
@_in_alchemy_core
def verdict(rules: Mapping[str, Any], plugins: Sequence[str] = ()) -> Scorer:
    """The verdict of `alchemy score`. A request that failed is in no figure."""
    rulebook = rules_in(rules, "the task's spec", Loader(plugins=plugins))

    async def score(state: TaskState, target: Target) -> Score:
        reply = reply_of(state.output)
        if reply.error or reply.predict is None:
            return Score.unscored(explanation=reply.error)

        prompts = columns.strings([state.metadata["input"]])
        labels = columns.strings([target.text])
        outputs = columns.strings([reply.predict])
        found = judge(rulebook, prompts, labels, outputs, np.array([reply.is_cut_off]))
        value = CORRECT if found.right[0] else INCORRECT
        return Score(value=value, answer=found.read[0].as_py(), explanation=found.verdict_name(0))

    return score
