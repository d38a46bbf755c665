"""What a plot shows, apart from how it is drawn."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, TypeVar

from alchemy_core.comparing.intervals import Interval, of_mean
from alchemy_core.scoring.metrics import wilson_interval

REPLAY, GUESSING = "Replay baseline", "Guessing"

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Estimate:
    """One figure, for each seed."""

    values: Sequence[float]
    records: int | None = None
    """For a share, how many records it is of."""
    learned: Sequence[bool] = ()
    """For each seed, whether its run learned its training records."""
    baselines: Mapping[str, float] = field(default_factory=dict)
    """What is reached without the skill, by the name that the legend gives it."""

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def interval(self) -> Interval | None:
        """95%, over the records and the seeds. A figure that is no share has one only over several seeds."""
        if self.records:
            return of_mean(self.values, Interval(*wilson_interval(self.mean, self.records)))
        return of_mean(self.values, Interval(self.mean, self.mean)) if len(self.values) > 1 else None


@dataclass(frozen=True)
class Point:
    """An estimate and its place. `tick` is a row of bars, or a place on the horizontal axis, where it is at `x`."""

    panel: str
    series: str
    tick: str
    estimate: Estimate
    x: float = 0.0


@dataclass(frozen=True)
class Track:
    """One seed's figure during training."""

    panel: str
    series: str
    steps: Sequence[int]
    values: Sequence[float]
    is_validation: bool = False


@dataclass(frozen=True)
class Chart:
    """`name` is that of its files. It has points, as bars or as lines, or else tracks."""

    name: str
    caption: str
    figure_label: str
    axis_label: str
    series_label: str = ""
    kind: Literal["bars", "lines", "tracks"] = "lines"
    scale: Literal["share", "linear", "log"] = "share"
    points: Sequence[Point] = ()
    tracks: Sequence[Track] = ()
    stage_ends: Sequence[int] = ()
    columns: int | None = None
    """Panels in a row, where they form a grid with a meaning."""

    @property
    def panels(self) -> list[str]:
        return distinct(item.panel for item in self._items)

    @property
    def series(self) -> list[str]:
        return distinct(item.series for item in self._items)

    @property
    def ticks(self) -> list[str]:
        return distinct(point.tick for point in self.points)

    @property
    def characters(self) -> list[str]:
        """Those of the texts that a user may have given, without white space."""
        texts = (self.figure_label, self.axis_label, self.series_label, *self.panels, *self.series, *self.ticks)
        return distinct("".join("".join(texts).split()))

    @property
    def _items(self) -> Sequence[Point | Track]:
        return self.points or self.tracks


def distinct(keys: Iterable[Key]) -> list[Key]:
    return list(dict.fromkeys(keys))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
