"""Finding the path from the centre of a star to the end of one of its arms."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import Literal, TypeAlias

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.names import draw_names

REVISION = "0.1.0", "7be2940c1f83d5a6"  # change it with any edit that changes a record

Way: TypeAlias = Literal["backward", "search"]
RETURN = "back"


class Walking(TaskRules):
    """A depth-first search: from the start along the edges, or from the goal against them."""

    def __init__(self, text: str, *, walk: Way) -> None:
        listed, _, question = text.rpartition(";")
        edges = [edge.split() for edge in listed.split(",")]
        asked = question.split()
        if asked[2:] != ["?"] or any(len(edge) != 2 for edge in edges):
            raise ValueError("expected edges and then a start and a goal, as in `a b , b c ; a c ?`")
        if len({target for _, target in edges}) < len({*map(tuple, edges)}):
            raise ValueError("two edges lead to one node, so there may be several paths")
        self.way = -1 if walk == "backward" else 1
        self.first, self.last = asked[:2][:: self.way]
        self.nodes = list(dict.fromkeys(node for edge in edges for node in edge))
        self.leads_to: dict[str, list[str]] = defaultdict(list)
        for source, target in (edge[:: self.way] for edge in edges):
            self.leads_to[source].append(target)
        self.arms = max(1, sum(source == asked[0] for source, _ in edges))
        self.known = set(self.nodes)
        self.seen = set[str]()
        self.path: list[str] = []

    def allowed(self) -> Iterator[str]:
        if not self.path:
            yield self.first
        elif self.path[-1] != self.last:
            fork = next((node for node in reversed(self.path) if self._unseen(node)), None)
            if fork is None:
                raise ValueError("no path leads from the start to the goal")
            yield from self._unseen(fork) if fork == self.path[-1] else [f"{RETURN} {fork}"]

    def take(self, step: str) -> None:
        *returning, node = self._read(step)
        if not returning:
            self.path.append(node)
            self.seen.add(node)
        while returning and node in self.seen and len(self.path) > 1 and self.path[-1] != node:
            self.path.pop()

    def answer(self) -> str:
        return " ".join(self.path[:: self.way])

    def fault(self, step: str) -> StepFault | None:
        """A node that is no neighbour is misread, and one that was visited is needless."""
        words = self._read(step)
        if step in self.allowed():
            return None
        if len(words) > 1:
            return "miscomputed" if any(" " in allowed for allowed in self.allowed()) else "not_ready"
        return "needless" if step in self.seen or self.path[-1:] == [self.last] else "miscomputed"

    def tags(self) -> dict[str, int]:
        return {"arms": self.arms, "length": (len(self.nodes) - 1) // self.arms}

    def chance(self) -> float:
        """Of picking an arm at random."""
        return 1 / self.arms

    def mistake(self, step: str, rng: Random) -> str | None:
        """A jump to an unvisited node that is no neighbour, and from which the walk can still end."""
        allowed = {*self.allowed()}
        others = [node for node in self.nodes if node not in self.seen and node not in allowed]
        rng.shuffle(others)
        return next((node for node in others if self._may_end([*self.path, node])), None)

    def _may_end(self, path: list[str]) -> bool:
        waiting = list(path)
        seen = {*self.seen, *path}
        while waiting:
            if (node := waiting.pop()) == self.last:
                return True
            waiting += (fresh := [target for target in self.leads_to[node] if target not in seen])
            seen.update(fresh)
        return False

    def _unseen(self, node: str) -> list[str]:
        return [target for target in self.leads_to[node] if target not in self.seen]

    def _read(self, step: str) -> list[str]:
        words = step.split()
        if not words or words[:-1] not in ([], [RETURN]) or words[-1] not in self.known:
            raise ValueError(f"{step!r} is no node of the graph")
        return words


@task(rules=Walking, explain=explanations.paths)
def paths(rng: Random, *, arms: int = 2, length: int = 3, walk: Way = "backward", names: int = 26) -> Problem:
    """Give the nodes of the path from the start to the goal, which stand before the question mark.

    Each pair before them is an edge from its first node to its second.
    Each step names one node. A backward walk begins at the goal, and follows the edges in reverse to the start. A
    search begins at the start and follows any edge to a new node; at a dead end, the step is `back` and the last node
    that has an edge left to try.
    """
    if arms < 1 or length < 1:
        raise ParameterError("it takes 1 arm or more, each with a length of 1 or more")
    centre, *others = draw_names(rng, 1 + arms * length, names)
    star = [[centre, *others[first : first + length]] for first in range(0, len(others), length)]
    edges = [edge for arm in star for edge in pairwise(arm)]
    rng.shuffle(edges)
    path = star[0]  # any would do, as both the names and the edges are shuffled
    text = f"{' , '.join(map(' '.join, edges))} ; {centre} {path[-1]} ?"
    if walk == "backward":
        return Problem(text, steps=path[::-1], answer=" ".join(path), chance=1 / arms)
    steps = [centre]
    arm_from = {arm[1]: arm[1:] for arm in star}
    for arm in (arm_from[target] for source, target in edges if source == centre):
        steps += arm
        if arm[-1] == path[-1]:
            break
        steps.append(f"{RETURN} {centre}")
    return Problem(text, steps=steps, answer=" ".join(path), chance=1 / arms)
