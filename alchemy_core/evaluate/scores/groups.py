"""Adding outputs up by their tags: by chain, length and depth, and by what tasks and files give."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from alchemy_core.evaluate.judging.tags import TAGS, UNTAGGED, USER_TAG, Tag
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.diagnosis import Diagnosis, DiagnosisTotals
from alchemy_core.evaluate.scores.results import Scores
from alchemy_core.evaluate.scores.samples import Accuracies
from alchemy_core.evaluate.scores.totals import Totals
from alchemy_core.runtime import log
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.tag_values import MAX_TAG_VALUES, TagValue, sorted_values

MAX_TAGGED_STEPS = 50_000
"""Where a tag's values have more steps than this in all, as many long chains do, there are no results by that tag."""


class GroupTally:
    """The totals for each value of each tag. Only records with a diagnosis have a chain, a length and a depth."""

    def __init__(self) -> None:
        self._by_tag: dict[str, dict[TagValue, Totals]] = {name: defaultdict(Totals) for name in TAGS}
        self._tagged_steps: Counter[str] = Counter()
        self._dropped: set[str] = set()
        """The tags that turned out to have too many values."""

    def add_built_in_tags(self, block: ScoredBlock, diagnosis: Diagnosis, all_rows: Totals) -> None:
        """Add the rows of one diagnosis. `all_rows` has their totals, which serve where they form one group."""
        for name, tag in diagnosis.solution.tags.items():
            if name in self._dropped:
                continue
            groups = self._by_tag[name]
            if isinstance(tag.values[0], str):  # numbers, such as depths, are few
                new_values = set(tag.values) - groups.keys()
                self._tagged_steps[name] += diagnosis.steps.numbers[-1] * len(new_values)
            if self._tagged_steps[name] > MAX_TAGGED_STEPS:
                self._dropped.add(name)
                groups.clear()
                continue

            for place, picked in rows.groups(tag.which):
                totals = all_rows if picked is rows.ALL else Totals.from_diagnosed(block, diagnosis, picked)
                groups[tag.values[place]].add(totals)

    def add_user_tags(self, block: ScoredBlock) -> None:
        """Add a block by its other tags. A file's column gives one to rows without a diagnosis too."""
        for name, tag in block.judgement.tags.items():
            if name in TAGS or name in self._dropped:
                continue
            groups = self._by_tag.setdefault(name, defaultdict(Totals))
            if len(groups.keys() | tag.values) <= MAX_TAG_VALUES:
                _add_by_tag(groups, block, tag)
                continue

            log.info(f"there are no results by {name.removeprefix(USER_TAG)}, which has over {MAX_TAG_VALUES:,} values")
            self._dropped.add(name)
            del self._by_tag[name]

    def scores(self, by_record: Mapping[tuple[str, TagValue], Accuracies]) -> dict[str, dict[str, Scores]]:
        """The figures of each group, by the tag's name and its value. `by_record` is for records with samples."""
        by_tag: dict[str, dict[str, Scores]] = {}
        for name, groups in self._by_tag.items():
            by_tag[name] = {}
            for value in sorted_values(groups):
                by_tag[name][str(value)] = groups[value].scores(by_record.get((name, value)))
        return by_tag


def _add_by_tag(groups: Mapping[TagValue, Totals], block: ScoredBlock, tag: Tag) -> None:
    for place, picked in rows.groups(tag.which):
        if place != UNTAGGED:
            groups[tag.values[place]].add(Totals.from_rows(block, picked))

    for diagnosis in block.diagnoses:
        for place, picked in rows.groups(tag.which[diagnosis.places]):
            if place != UNTAGGED:
                diagnosed = DiagnosisTotals.from_rows(diagnosis, picked, block.first_record)
                groups[tag.values[place]].diagnosis.add(diagnosed)
