"""What is refused before any training, and would otherwise fail late or be ignored."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.util import find_spec

from alchemy_core import models
from alchemy_core.api.registry import Registry
from alchemy_core.arrays import rows
from alchemy_core.errors import AlchemyError, DataError, SpecError
from alchemy_core.files.records import TEXTS, sample
from alchemy_core.files.sources import Source
from alchemy_core.lab.runs import Run, run_of
from alchemy_core.notations.codec import parse_pattern
from alchemy_core.runtime import log
from alchemy_core.spec.inherit import rivals
from alchemy_core.spec.lab import settings_of
from alchemy_core.spec.model import Spec
from alchemy_core.spec.schema import SPLIT
from alchemy_core.spec.stage_spec import KEYS_OF_FILES, NOT_FOR_FILES
from alchemy_core.wording import figure

MAX_TESTED = 5_000_000
_MEASURED_RECORDS = 500
_MANY_SYMBOLS = 1000


def checked_run(spec: Spec, overridden: Iterable[str]) -> Run:
    """The run of a variant, once it is known to be fit for an experiment."""
    run = run_of(spec)
    if not run.tests:
        raise AlchemyError(f"{spec.source.label}: an experiment needs splits: one to train on, and one to test on")
    most = MAX_TESTED // settings_of(spec).decoding.samples
    for test in run.tests:
        if test.split and test.records.size > most:
            message = f"has {figure(test.records.size)} records, but at most {most:,} are predicted"
            raise spec.error(test.split, ("size",), f"{message}; give it a size")
    for source in (*run.tests, *(lesson.source for lesson in run.lessons)):
        source.rulebook  # noqa: B018  (a manifest may need a plugin that is missing)
    if settings_of(spec).interventions:
        _refuse_answers_first(spec, run.tests)
    refuse_hidden_keys(spec, overridden)
    _refuse_sweeping_files(spec)
    refuse_unfit(run, run.tests)
    return run


def _refuse_answers_first(spec: Spec, tests: Sequence[Source]) -> None:
    place = f"{spec.source.locate(('interventions',))}: interventions"
    for test in tests:
        for codec in test.rulebook.codecs if test.shows_reasoning else ():
            if parse_pattern(codec.spelling.output)[0][1] != "reasoning":
                raise SpecError(f"{place}: {test.name} has its answer first, so no change of its trace can reach it")


def _refuse_sweeping_files(spec: Spec) -> None:
    """Variants would have the same records under different names."""
    for dotted in spec.swept:
        keys, splits = dotted.split("."), list(spec.splits.values())
        if keys[0] == "splits" and len(keys) > 2:
            keys, splits = keys[2:], [split for split in splits if split.name == keys[1]]
        if keys[0] in SPLIT and keys[0] not in KEYS_OF_FILES and all(split.files for split in splits):
            raise SpecError(f"{spec.source.locate(('sweep', dotted))}: {dotted}: {NOT_FOR_FILES}")


def refuse_hidden_keys(spec: Spec, overridden: Iterable[str]) -> None:
    """A key of `training` that is set or swept must reach some stage."""
    stages = [{*stage, *stage.get("sweep", ())} for stage in spec.document.get("stages") or ()]
    for dotted in (*overridden, *spec.swept):
        group, _, key = dotted.partition(".")
        if stages and group == "training" and all(keys & {key, *rivals(key)} for keys in stages):
            message = f"has no effect, since each stage has its own; name one, as in stages.0.{key}"
            raise SpecError(f"{spec.source.locate((group, key))}: {dotted}: {message}")


def refuse_unfit(run: Run, tests: Sequence[Source] = ()) -> None:
    """Refuse now what a late stage or a test would refuse after much training."""
    models.check_model(run.model, run.registry)
    sources = list(tests)
    for lesson in run.lessons:
        sources += filter(None, (lesson.source, lesson.validation, *lesson.curves))
        for tracker in lesson.stage.watching.trackers:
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
                raise models.too_long(table["input"][int(counts.argmax())].as_py(), int(counts.max()), context)
        except DataError as error:
            raise DataError(f"{source.name}: {error}") from None


def _tokenizer_and_context(run: Run) -> tuple[models.Tokenizer, int]:
    """Those of the last stage, which has all symbols."""
    model, symbols, first = run.model, run.lessons[-1].symbols, run.lessons[0].source
    if model.pretrained:
        return _of_pretrained(model.pretrained, run.registry, tuple(models.fingerprint_pretrained(model.pretrained)))
    if first.files and model.tokenizer == "symbols" and len(symbols) > _MANY_SYMBOLS:
        advice = "if spaces do not part their atoms, set model.tokenizer: characters"
        log.warning("the files have %s distinct words, and each becomes one token; %s", f"{len(symbols):,}", advice)
    return models.new_tokenizer(model.tokenizer, symbols, first.records), model.context


@lru_cache(maxsize=1)
def _of_pretrained(name: str, registry: Registry, _fingerprint: tuple[str, ...]) -> tuple[models.Tokenizer, int]:
    """Variants that start from one model load it once."""
    model = models.load_model(name, registry)
    return model.tokenizer, model.context
