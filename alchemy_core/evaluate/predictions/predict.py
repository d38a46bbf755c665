"""Writing a model's predictions for a spec or for record files, as `alchemy predict` does."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_clients.endpoints.answering_models import AnsweringModels
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.predictions.asking import Asker
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.predictions.rows import REPLY_COLUMNS, in_order, indexed, prediction_tables
from alchemy_core.evaluate.prompts.opening import Use, open_for
from alchemy_core.evaluate.prompts.prompts import Prompting, draw_examples
from alchemy_core.files import (
    STDOUT,
    TEXTS,
    DatasetSource,
    FileRecords,
    Records,
    Shape,
    Source,
    Written,
    is_spec,
    save,
    split_sources,
)
from alchemy_core.plugin import Plugins, StrPath
from alchemy_core.records import MAX_NUMBER
from alchemy_core.spec import Decoding, Loader, Overrides
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.parallel import Progress, no_progress
from alchemy_core.utils.runtime import log, require_extra
from alchemy_core.utils.wording import figure, plural

_PICKED_AT_ONCE = 1024


@dataclass(frozen=True)
class WrittenReplies(Written):
    """A file of an endpoint's replies, with the requests and tokens that this call spent on it."""

    usage: Mapping[str, int] = field(default_factory=dict)


def spent(usage: Mapping[str, int]) -> str:
    """What a run has cost, as a phrase."""
    parts = {"retries": "repeated", "timed_out": "timed out, whose tokens are unknown"}
    among = ", ".join(f"{usage[key]:,} {what}" for key, what in parts.items() if usage[key])
    read = usage["prompt_tokens"]
    wrote = usage["completion_tokens"]
    tokens = f": {read:,} tokens in, {wrote:,} out" if read or wrote else ""
    return plural(usage["requests"], "request") + (f" ({among})" if among else "") + tokens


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
    knows it by. `limit` takes a sample of the records. `intervene` (slip, truncate, filler or an edit) changes the
    model's own trace at `step`, or at a random one, and lets it go on. Temperature and samples are spec keys, as in
    `overrides={"decoding.temperature": 1, "decoding.samples": 8}`. If requests fail, the file is written with the
    other replies and DataError is raised; calling again repeats only those that failed.

    `api_key_env` names the environment variable that holds the server's key. Without it, OpenAI and the server at
    `OPENAI_BASE_URL` get `OPENAI_API_KEY`, and other servers get no key. A run stops if a second model answers,
    unless `mixed_models` is true.
    """
    for_servers = {"--param": parameters, "--api-key-env": api_key_env, "--mixed-models": mixed_models}
    for option, value in for_servers.items():
        if value and endpoint is None:
            raise AlchemyError(f"{option} is for a server; give its address with --endpoint")
    if (limit is not None and limit < 1) or concurrency < 1 or not timeout > 0:
        raise AlchemyError("--limit, --concurrency and --timeout must be above 0")
    if step is not None and intervene is None:
        raise AlchemyError("--step says where to intervene; add --intervene")
    intervention = None if intervene is None else Intervention(intervene, step, seed)
    loader = Loader(overrides, plugins)
    shows_training = shots > 0 and examples is None
    use = Use("predict", decoding=True, training_split=shows_training, rules=explain or intervene is not None)
    source = open_for(use, sources, loader, split=split, spec=spec)
    if intervention:
        intervention.check(source.rulebook)
    shown = _examples(source, examples, loader, shots, seed)
    job = _Job(
        model=str(model),
        source=source,
        output=Path(output),
        inputs=[*source.inputs, *([] if examples is None else [Path(examples)])],
        prompting=Prompting(source, chat, explain, shots, shown),
        decoding=source.spec.evaluation.decoding,
        seed=seed,
        limit=limit,
        intervention=intervention,
        progress=progress,
    )
    if endpoint is None:
        return _predict_locally(job, loader)
    return _predict_remotely(job, _Remote(endpoint, api_key_env, parameters or {}, mixed_models, concurrency, timeout))


@dataclass(frozen=True)
class _Remote:
    """The options that only an endpoint has."""

    url: str
    key_variable: str | None
    parameters: Mapping[str, Any]
    mixed_models: bool
    concurrency: int
    timeout: float


@dataclass(frozen=True)
class _Job:
    """What local models and endpoints share."""

    model: str
    source: Source
    output: Path
    inputs: list[Path]
    prompting: Prompting
    decoding: Decoding
    seed: int
    limit: int | None
    intervention: Intervention | None
    progress: Progress

    def tables(self, asker: Asker, extras: tuple[str, ...]) -> Iterator[pa.Table]:
        count, blocks = _blocks(self.source, self.limit, self.seed)
        samples = self.decoding.samples
        return prediction_tables(
            asker,
            blocks,
            self.prompting,
            samples=samples,
            extras=("id", *extras) if self.limit else extras,
            intervention=(self.intervention, self.source.rulebook) if self.intervention else None,
            progress=lambda done, _: self.progress(done, count * samples),
        )

    def save(self, tables: Iterator[pa.Table], **more: object) -> list[Written]:
        how = {"command": "predict", "model": self.model, "decoding": self.decoding.stored(), "seed": self.seed}
        how |= {"shots": self.prompting.shots, "chat": self.prompting.chat, "explain": self.prompting.explain}
        if self.prompting.first_wording:
            how["wording"] = 1
        if self.limit:
            how["limit"] = self.limit
        if self.intervention:
            how["intervention"] = asdict(self.intervention)
        return save(tables, self.output, self.inputs, how | more, self.source)


def _predict_locally(job: _Job, loader: Loader) -> list[Written]:
    require_extra("lab", "torch", "transformers")
    from alchemy_core.evaluate.models import load_model
    from alchemy_core.evaluate.predictions.local import LocalAsker

    def tables() -> Iterator[pa.Table]:  # a model may take long to load, so `save` checks the output first
        asker = LocalAsker(load_model(job.model, loader.registry), job.decoding, job.seed)
        # Plain predictions keep to the three fields of the original's files.
        yield from job.tables(asker, () if job.prompting.is_plain else ("finish_reason",))

    return job.save(tables())


def _predict_remotely(job: _Job, remote: _Remote) -> list[Written]:
    require_extra("endpoint", "openai", "filelock")
    from alchemy_clients.endpoints.endpoint import Endpoint, RequestSettings
    from alchemy_clients.endpoints.journal import journal_beside
    from alchemy_clients.endpoints.server import Server

    if job.output == STDOUT or job.output.is_dir():
        raise AlchemyError("--endpoint needs a file as its output, beside which replies are saved as they arrive")
    settings = RequestSettings(job.model, job.decoding, job.seed, remote.parameters)
    server = Server(remote.url, chat=job.prompting.chat, timeout=remote.timeout, key_variable=remote.key_variable)
    with closing(server), journal_beside(job.output) as journal:
        if journal.is_of_first_version:  # so that its replies fit, and one file does not mix two kinds of request
            settings = replace(settings, sends_all_of_top_p=False)
            job.prompting.first_wording = job.prompting.explain and not job.source.rulebook.tasks.engines
        models = AnsweringModels(job.model, journal.path, may_mix=remote.mixed_models)
        asker = Endpoint(server, settings, journal, models, remote.concurrency)
        tables = job.tables(asker, ("id", *REPLY_COLUMNS))
        stored = server.without_key(dict(remote.parameters))
        (file,) = job.save(tables, decoding=settings.sent(), endpoint=server.url, parameters=stored)
    usage = asker.usage
    if usage.reused:
        log.info(f"{usage.reused:,} of the replies are those saved in {journal.path}; delete it to ask afresh")
    if job.prompting.first_wording:
        log.info(f"{journal.path} is of an earlier Alchemy, so --explain keeps that one's wording")
    if usage.failed:
        raise DataError(
            f"{plural(usage.failed, 'request')} of {usage.answered + usage.reused + usage.failed:,} failed, the first "
            f"with {asker.first_error}\n{file.path} has the other replies. The same command repeats only what failed."
            f"\nThis run sent {spent(asdict(usage))}."
        )
    return [WrittenReplies(file.path, file.records, file.bytes, usage=asdict(usage))]


def _examples(source: Source, named: StrPath | None, loader: Loader, shots: int, seed: int) -> list[tuple[str, str]]:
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


def _blocks(source: Source, limit: int | None, seed: int) -> tuple[int, Iterator[pa.Table]]:
    """How many records there are to predict, and those records. A larger limit keeps those of a smaller one."""
    dataset = source.dataset if isinstance(source, DatasetSource) else None
    shape = Shape(TEXTS)
    if dataset is None and not limit and not all(path.is_file() for path in source.files):
        return 0, in_order(source.tables(shape))  # a pipe can be read only once
    # Counting also finds a fault in a file before anything is asked.
    size = dataset.size if dataset else sum(map(len, source.tables(shape)))
    if limit is None or limit >= size:
        return size, in_order(source.tables(shape))
    if size > MAX_NUMBER:
        raise AlchemyError(f"{source.name} has {figure(size)} records; give it a size")
    picked = np.sort(keyed.permuted(np.arange(limit), size, keyed.key(seed, "limit")))
    if dataset:
        parts = np.split(picked, range(_PICKED_AT_ONCE, limit, _PICKED_AT_ONCE))
        return limit, (indexed(dataset.table(part), part) for part in parts)
    blocks = in_order(source.tables(shape))
    return limit, (columns.take(block, np.isin(columns.numbers(block["index"]), picked)) for block in blocks)
