"""What is refused before any training, and would otherwise fail late or be ignored."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.util import find_spec

from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.evaluate import Baselines, Intervention, judge
from alchemy_core.files import TEXTS, Source, sample
from alchemy_core.lab.models.backends import check_model, load_model
from alchemy_core.lab.models.builtin_tokenizers import new_tokenizer
from alchemy_core.lab.models.checkpoints import fingerprint_pretrained
from alchemy_core.lab.models.model import too_long
from alchemy_core.lab.models.tokenizer import Tokenizer
from alchemy_core.lab.planning.runs import MAX_TESTED, Run, run_of
from alchemy_core.lab.settings.overridden_stages import refuse_overridden
from alchemy_core.plugin import Registry
from alchemy_core.spec import Spec
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import figure

_MEASURED_RECORDS = 500
_MANY_SYMBOLS = 1000


def checked_run(spec: Spec, overridden: Iterable[str]) -> Run:
    """The run of a variant, once it is known to be fit for an experiment."""
    run = run_of(spec)
    if not run.tests:
        raise AlchemyError(f"{spec.source.label}: an experiment needs splits: one to train on, and one to test on")
    most = MAX_TESTED // spec.evaluation.decoding.samples
    for test in run.tests:
        if test.split and test.records.size > most:
            message = f"has {figure(test.records.size)} records, but at most {most:,} are predicted"
            raise spec.error(test.split, ("size",), f"{message}; give it a size")
    for source in (*run.tests, *(lesson.source for lesson in run.lessons)):
        source.rulebook  # noqa: B018  (a manifest may need a plugin that is missing)
    for plugins in ("metrics", "baselines"):
        if any(key.partition(".")[0] == plugins for key in spec.varied):
            raise SpecError(f"{spec.source.locate((plugins,))}: {plugins} change no model; list all, and sweep none")
    if spec.evaluation.baselines:
        _try_baselines(spec, run.tests)
    if spec.evaluation.interventions:
        _refuse_answers_first(spec, run.tests)
    refuse_overridden(spec, overridden)
    # Or variants would have the same records under different names.
    refuse_overridden(spec, spec.varied, of_records=True)
    refuse_unfit(run, run.tests)
    return run


def _try_baselines(spec: Spec, tests: Sequence[Source]) -> None:
    baselines = Baselines.named(spec.evaluation.baselines, spec.registry)
    for test in tests:
        table = test.records.table(sample(test.records, _MEASURED_RECORDS, "measured"), TEXTS)
        prompts, labels = (columns.whole(table[name]) for name in TEXTS)
        baselines.judge(prompts, judge(test.rulebook, prompts, labels, labels))


def _refuse_answers_first(spec: Spec, tests: Sequence[Source]) -> None:
    place = f"{spec.source.locate(('interventions',))}: interventions"
    for test in tests:
        for kind in spec.evaluation.interventions:
            Intervention(kind).check(test.rulebook)
        if test.shows_reasoning and not all(form.answer_comes_last for form in test.rulebook.forms):
            raise SpecError(f"{place}: {test.name} has its answer first, so no change of its trace can reach it")


def refuse_unfit(run: Run, tests: Sequence[Source] = ()) -> None:
    """Refuse now what a late stage or a test would refuse after much training."""
    check_model(run.model, run.registry)
    sources = list(tests)
    for lesson in run.lessons:
        sources += filter(None, (lesson.source, lesson.validation, *lesson.curves))
        for tracker in lesson.stage.trackers:
            if not find_spec(tracker):
                raise AlchemyError(f"the tracker {tracker} is not installed; run: pip install {tracker}")
    if run.model.pretrained and len(set(sources)) == 1:
        return  # the first step will tell, and the model need not be loaded twice
    tokenizer, context = _tokenizer_and_context(run)
    for source in dict.fromkeys(sources):
        table = source.records.table(sample(source.records, _MEASURED_RECORDS, "measured"), TEXTS)
        try:
            counts = rows.lengths(tokenizer.records(table["input"], table["output"])[0])
            if counts.max() > context:
                raise too_long(table["input"][int(counts.argmax())].as_py(), int(counts.max()), context)
        except DataError as error:
            raise DataError(f"{source.name}: {error}") from None


def _tokenizer_and_context(run: Run) -> tuple[Tokenizer, int]:
    """Those of the last stage, which has all symbols."""
    model = run.model
    symbols = run.lessons[-1].symbols
    first = run.lessons[0].source
    if model.pretrained:
        return _of_pretrained(model.pretrained, run.registry, tuple(fingerprint_pretrained(model.pretrained)))
    if first.files and model.tokenizer == "symbols" and len(symbols) > _MANY_SYMBOLS:
        advice = "if spaces do not part their atoms, set model.tokenizer: characters"
        log.info("the files have %s distinct words, and each becomes one token; %s", f"{len(symbols):,}", advice)
    return new_tokenizer(model.tokenizer, symbols, first.records), model.context


@lru_cache(maxsize=1)
def _of_pretrained(name: str, registry: Registry, _fingerprint: tuple[str, ...]) -> tuple[Tokenizer, int]:
    """Variants that start from one model load it once."""
    model = load_model(name, registry)
    return model.tokenizer, model.context
