"""What is refused before any training, because it would otherwise fail late or be ignored."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.util import find_spec

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate import Baselines, Intervention, judge
from alchemy_core.files import Source
from alchemy_core.lab.models.backends import check_model, load_model, new_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.checkpoints import fingerprint_pretrained
from alchemy_core.lab.models.model import Model, too_long
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.lab.planning.abacus import refuse_idle_abacus
from alchemy_core.lab.planning.runs import MAX_TESTED, Run, run_of
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.plugin import FILLER, Registry
from alchemy_core.runtime import log
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.wording import figure

_TRIED_RECORDS = 500
_MANY_SYMBOLS = 1000


def checked_run(spec: Spec, overridden: Iterable[str]) -> Run:
    """The run of a variant, once it is known to be fit for an experiment."""
    run = run_of(spec)
    if not run.tests:
        raise AlchemyError(f"{spec.source.label}: an experiment needs splits: one to train on, and one to test on")
    _refuse_large_tests(spec, run.tests)

    for source in (*run.tests, *run.trained_sources):
        _ = source.rulebook  # a manifest may need a plugin that is missing

    _refuse_swept_scoring(spec)
    _try_baselines(spec, run.tests)
    _refuse_impossible_interventions(spec, run.tests)
    refuse_overridden(spec, overridden)
    refuse_overridden(spec, spec.varied, of_records=True)  # or variants would have the same records
    refuse_untrainable(run, run.tests)
    _refuse_too_many_fillers(spec, run)
    _refuse_idle_model_settings(spec, run)
    return run


def refuse_untrainable(run: Run, tests: Sequence[Source] = ()) -> None:
    """Refuse now what a late stage or a test would refuse after much training: a model, a tracker or a record."""
    check_model(run.model, run.registry, [data.stage.optimizer for data in run.stages])

    sources = list(tests)
    for data in run.stages:
        sources += [data.source, *data.measured]
        for tracker in data.stage.trackers:
            if not find_spec(tracker):
                raise AlchemyError(f"the tracker {tracker} is not installed; run: pip install {tracker}")
    if run.model.pretrained and len(set(sources)) == 1:
        return  # the first step will tell, and the model need not be loaded twice

    tokenizer, context = _last_tokenizer_and_context(run)
    for source in dict.fromkeys(sources):
        try:
            _try_tokenizing(source, tokenizer, context)
        except DataError as error:
            raise DataError(f"{source.name}: {error}") from None

    refuse_idle_abacus(run.model, tokenizer, run.trained_sources)
    if not run.model.pretrained and run.model.architecture in run.registry.architectures:
        _first_model(run)  # a plugin may look for symbols that only its spec has


def _refuse_idle_model_settings(spec: Spec, run: Run) -> None:
    """Refuse a `decoding.loops` or `decoding.config` that the model cannot follow."""
    decoding = spec.evaluation.decoding
    if not decoding.model_settings():
        return
    try:
        _first_model(run).for_decoding(decoding)
    except SpecError as error:
        variant = f" (in the variant {spec.variant})" if spec.variant else ""
        raise SpecError(f"{spec.source.label}: {error}{variant}") from None


def _first_model(run: Run) -> Model:
    """A model like the one that the first stage begins with."""
    if run.model.pretrained:
        return load_model(run.model.pretrained, run.registry, run.model.backend)
    first = run.stages[0]
    tokenizer = new_tokenizer(run.model.tokenizer, first.symbols, first.source.records)
    return new_model(run.model, tokenizer, 0, run.registry)


def _refuse_large_tests(spec: Spec, tests: Sequence[Source]) -> None:
    most = MAX_TESTED // spec.evaluation.decoding.samples
    for test in tests:
        if test.split and test.records.size > most:
            message = f"has {figure(test.records.size)} records, but at most {most:,} are predicted"
            raise spec.error(test.split, ("size",), f"{message}; give it a size")


def _refuse_swept_scoring(spec: Spec) -> None:
    varied = {key.partition(".")[0] for key in spec.varied}
    for key in ("metrics", "baselines"):
        if key in varied:
            raise SpecError(f"{spec.source.locate((key,))}: {key} change no model; list all, and sweep none")


def _try_baselines(spec: Spec, tests: Sequence[Source]) -> None:
    """Run the user's baselines on some records of each test, so that a faulty one fails now."""
    if not spec.evaluation.baselines:
        return

    baselines = Baselines.named(spec.evaluation.baselines, spec.registry)
    for test in tests:
        table = test.sampled(_TRIED_RECORDS, "measured")
        prompts = columns.whole(table["input"])
        labels = columns.whole(table["output"])
        baselines.judge(prompts, judge(test.rulebook, prompts, labels, labels))


def _refuse_impossible_interventions(spec: Spec, tests: Sequence[Source]) -> None:
    if not spec.evaluation.interventions:
        return

    for test in tests:
        for kind in spec.evaluation.interventions:
            Intervention(kind).check(test.rulebook)
        if test.shows_reasoning and not all(form.answer_comes_last for form in test.rulebook.forms):
            place = spec.source.locate(("interventions",))
            reason = f"{test.name} has its answer first, so no change of its trace can reach it"
            raise SpecError(f"{place}: interventions: {reason}")


def _refuse_too_many_fillers(spec: Spec, run: Run) -> None:
    """Refuse fillers that leave no room for the answer. Late steps would be cut off first, and so drop out unseen."""
    count = spec.evaluation.filler_tokens
    if not count:
        return

    tokenizer, context = _last_tokenizer_and_context(run)
    for test in run.tests:
        if not test.shows_reasoning:
            continue
        table = test.sampled(_TRIED_RECORDS, "measured")
        outputs = [f"{FILLER} " * count + output for output in table["output"].to_pylist()]
        tokens, _ = tokenizer.records(table["input"], outputs)
        longest = int(rows.lengths(tokens).max())
        if longest > context:
            raise SpecError(
                f"{spec.source.locate(('filler_tokens',))}: filler_tokens: with {count:,} fillers, a record of "
                f"{test.name} may have {longest:,} tokens, and the model takes {context:,}; use fewer, or raise "
                "model.context"
            )


def _try_tokenizing(source: Source, tokenizer: Tokenizer, context: int) -> None:
    """Tokenize some records, and refuse any that the model could not take."""
    table = source.sampled(_TRIED_RECORDS, "measured")
    tokens, _ = tokenizer.records(table["input"], table["output"])
    lengths = rows.lengths(tokens)
    longest = int(lengths.argmax())
    if lengths[longest] > context:
        raise too_long(table["input"][longest].as_py(), int(lengths[longest]), context)


def _last_tokenizer_and_context(run: Run) -> tuple[Tokenizer, int]:
    """The tokenizer of the last stage, which has all symbols, and the model's context length."""
    model = run.model
    if model.pretrained:
        version = tuple(fingerprint_pretrained(model.pretrained))
        return _pretrained_tokenizer_and_context(model.pretrained, run.registry, version)

    symbols = run.stages[-1].symbols
    first = run.stages[0].source
    if first.files and model.tokenizer == "symbols" and len(symbols) > _MANY_SYMBOLS:
        advice = "if spaces do not part their atoms, set model.tokenizer: characters"
        log.info("the files have %s distinct words, and each becomes one token; %s", f"{len(symbols):,}", advice)
    return new_tokenizer(model.tokenizer, symbols, first.records), model.context


@lru_cache(maxsize=1)
def _pretrained_tokenizer_and_context(
    name: str, registry: Registry, _version: tuple[str, ...]
) -> tuple[Tokenizer, int]:
    """Load a pretrained model once for all the variants that start from it. `_version` only keys the cache."""
    model = load_model(name, registry)
    return model.tokenizer, model.context
