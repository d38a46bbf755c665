"""The vocabulary of a model that is trained from scratch."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from alchemy_core.errors import SpecError
from alchemy_core.files import Source
from alchemy_core.lab.planning.record_counts import MOST_READ, count_records, has_open_vocabulary, keep_task_records


@dataclass
class ModelVocabulary:
    """The symbols that need a token. It grows as the stages bring new splits."""

    reads_all_words: bool = False
    """Whether each word needs a token of its own. Records that code writes are then all read for their words."""
    symbols: set[str] = field(default_factory=set)

    def add(self, sources: Iterable[Source | None]) -> None:
        for source in sources:
            if source is None:
                continue
            keep_task_records(source)
            self.symbols.update(source.records.symbols)  # where code writes the records, these are only a sample's
            if self.reads_all_words and has_open_vocabulary(source):
                self.symbols |= _all_words(source)


def _all_words(source: Source) -> frozenset[str]:
    counts = count_records(source)
    if counts.may_lack_words:
        raise SpecError(
            f"{source.name} has too many different words to find them all, and each needs a token; set "
            f"model.tokenizer: characters, or give it a size of at most {MOST_READ:,}"
        )
    return counts.words
