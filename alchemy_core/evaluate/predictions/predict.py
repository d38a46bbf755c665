"""Writing a model's predictions for a spec or for record files, as `alchemy predict` does."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.predictions.backends import backend_named
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.predictions.job import EndpointOptions, PredictionJob
from alchemy_core.evaluate.prompts.overrides import SpecUse, open_for_command
from alchemy_core.evaluate.prompts.prompts import Prompting, draw_examples
from alchemy_core.files import FileRecords, Records, Source, Written, is_spec, split_sources
from alchemy_core.plugin import Plugins, Registry, StrPath
from alchemy_core.spec import Loader, Overrides
from alchemy_core.utils.parallel import Progress, no_progress


def predict(
    model: StrPath,
    *sources: StrPath,
    output: StrPath,
    spec: StrPath | None = None,
    split: str | None = None,
    shots: int = 0,
    examples: StrPath | None = None,
    chat: bool = False,
    explain: bool = False,
    seed: int = 0,
    limit: int | None = None,
    intervene: str | None = None,
    step: int | None = None,
    filler_tokens: int | None = None,
    backend: str | None = None,
    endpoint: str | None = None,
    api_key_env: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    mixed_models: bool = False,
    concurrency: int = 8,
    timeout: float = 600,
    overrides: Overrides = None,
    plugins: Plugins = (),
    progress: Progress = no_progress,
) -> list[Written]:
    """Write a model's predictions for a spec's split or for record files.

    `model` is a checkpoint folder or a Hub model or, with `endpoint`, the name that this OpenAI-compatible server
    knows it by. `backend` names what runs a local model: `tuned`, `pytorch` or a plugin's back end. `limit` takes a
    sample of the records. `intervene` (slip, truncate, filler, perturb or an edit) changes the model's own trace at
    `step`, or at a random one, and lets it go on; `filler_tokens` is the number of fillers. Temperature and samples are
    spec keys, as in `overrides={"decoding.temperature": 1, "decoding.samples": 8}`. If requests fail, the file is
    written with the other replies and DataError is raised; calling again repeats only those that failed.

    `api_key_env` names the environment variable that holds the server's key. Without it, OpenAI and the server at
    `OPENAI_BASE_URL` get `OPENAI_API_KEY`, and other servers get no key. A run stops if a second model answers,
    unless `mixed_models` is true.
    """
    server = EndpointOptions(endpoint or "", api_key_env, parameters or {}, mixed_models, concurrency, timeout)
    if endpoint is None:
        _refuse_server_options(server)
    elif backend is not None:
        raise AlchemyError("--backend is for a model on this machine; drop it, or drop --endpoint")
    if (limit is not None and limit < 1) or concurrency < 1 or not timeout > 0:
        raise AlchemyError("--limit, --concurrency and --timeout must be above 0")
    intervention = _intervention(intervene, step, seed, filler_tokens)

    loader = Loader(overrides, plugins)
    shows_training = shots > 0 and examples is None
    needs_rules = explain or intervene is not None
    use = SpecUse("predict", decoding=True, training_split=shows_training, rules=needs_rules)
    source = open_for_command(use, sources, loader, split=split, spec=spec)
    if intervention:
        intervention.check(source.rulebook)

    shown = _examples(source, examples, loader, shots, seed)
    example_files = [] if examples is None else [Path(examples)]
    job = PredictionJob(
        model=str(model),
        source=source,
        output=Path(output),
        inputs=[*source.inputs, *example_files],
        prompting=Prompting(source, chat, explain, shots, shown),
        decoding=source.spec.evaluation.decoding,
        seed=seed,
        limit=limit,
        intervention=intervention,
        progress=progress,
    )
    if endpoint is None:
        return _predict_locally(job, backend, loader.registry)
    return _predict_at_endpoint(job, server, loader.registry)


def _intervention(kind: str | None, step: int | None, seed: int, filler_tokens: int | None) -> Intervention | None:
    if step is not None and kind is None:
        raise AlchemyError("--step says where to intervene; add --intervene")
    if filler_tokens is not None and kind != "filler":
        raise AlchemyError("--filler-tokens goes with --intervene filler")
    return None if kind is None else Intervention(kind, step, seed, filler_tokens)


def _refuse_server_options(server: EndpointOptions) -> None:
    given = {"--param": server.parameters, "--api-key-env": server.key_variable, "--mixed-models": server.mixed_models}
    for option, value in given.items():
        if value:
            raise AlchemyError(f"{option} is for a server; give its address with --endpoint")


def _predict_locally(job: PredictionJob, backend_name: str | None, registry: Registry) -> list[Written]:
    backend = backend_named("auto" if backend_name is None else backend_name, registry, "--backend").backend
    if not backend.changes_models:
        job.decoding.refuse_model_settings(f"the back end {backend.name}")
    hardware: dict[str, object] = {}

    def tables() -> Iterator[pa.Table]:  # a model may take long to load, so `save` checks the output first
        asker = backend.asker(job.model, job.decoding, job.seed, registry)
        hardware.update(asker.computed_with)
        # Plain predictions keep to the three fields of the original's files, unless a row may have to tell of an error.
        is_plain = job.prompting.is_plain and "error" not in asker.reply_columns
        yield from job.tables(asker, () if is_plain else asker.reply_columns)

    if backend_name is None:
        return job.save(tables(), hardware)
    return job.save(tables(), hardware, backend=backend_name)


def _predict_at_endpoint(job: PredictionJob, options: EndpointOptions, registry: Registry) -> list[Written]:
    written: list[Written] | None = registry.manager.hook.alchemy_endpoint_predictions(job=job, options=options)
    if written is None:
        raise AlchemyError("the plugin that asks servers is missing; install Alchemy again")
    return written


def _examples(source: Source, named: StrPath | None, loader: Loader, shots: int, seed: int) -> list[tuple[str, str]]:
    """The solved examples to show: from the spec or file that is `named`, or else from the training split."""
    pool: Records | None = None
    if named is not None and is_spec([named]):
        spec = loader.replacing({}).one(named)
        pool = split_sources(spec, ["train"])[0].records
    elif named is not None:
        pool = FileRecords([Path(named)])
    elif shots and source.split:
        pool = split_sources(source.spec, [source.spec.training_split])[0].records

    if bool(shots) != (pool is not None):
        raise AlchemyError("--shots and --examples go together, unless the examples are the spec's training split")
    return [] if pool is None else draw_examples(pool, shots, seed)
