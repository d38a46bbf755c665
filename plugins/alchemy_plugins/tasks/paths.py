"""Finding the path from the centre of a star to the end of one of its arms."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from random import Random
from typing import TYPE_CHECKING, Literal, TypeAlias

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, metric, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.names import draw_names

if TYPE_CHECKING:
    from alchemy_core import JudgedRow

REVISION = "0.1.0", "7be2940c1f83d5a6"  # change it with any edit that changes a record or a value

Direction: TypeAlias = Literal["backward", "search"]
BACK = "back"
"""The first word of a step that returns from a dead end."""


class PathRules(TaskRules):
    """A depth-first search: from the start along the edges, or from the goal against them."""

    def __init__(self, text: str, *, walk: Direction) -> None:
        edges, (start, goal) = _read_problem(text)
        self.is_backward = walk == "backward"
        self.first = goal if self.is_backward else start
        self.last = start if self.is_backward else goal
        self.arms = max(1, sum(source == start for source, _ in edges))

        self.nodes = dict.fromkeys(chain.from_iterable(edges))
        """All nodes, in the order of the text."""
        self.neighbours: dict[str, list[str]] = defaultdict(list)
        """The nodes to which the walk may go from each."""
        for source, target in edges:
            if self.is_backward:
                self.neighbours[target].append(source)
            else:
                self.neighbours[source].append(target)

        self.visited: set[str] = set()
        self.path: list[str] = []

    def allowed(self) -> Iterator[str]:
        if not self.path:
            yield self.first
            return
        here = self.path[-1]
        if here == self.last:
            return

        for node in reversed(self.path):
            onward = self._unvisited_neighbours(node)
            if onward:
                yield from (onward if node == here else [f"{BACK} {node}"])
                return
        raise ValueError("no path leads from the start to the goal")

    def take(self, step: str) -> None:
        words = self._read(step)
        node = words[-1]
        if len(words) == 1:
            self.path.append(node)
            self.visited.add(node)
        elif node in self.visited:
            while len(self.path) > 1 and self.path[-1] != node:
                self.path.pop()

    def answer(self) -> str:
        return " ".join(reversed(self.path) if self.is_backward else self.path)

    def fault(self, step: str) -> StepFault | None:
        """A node that is no neighbour is miscomputed, and one that was visited is needless."""
        goes_back = len(self._read(step)) > 1
        if step in self.allowed():
            return None
        if goes_back:
            is_at_dead_end = any(" " in allowed for allowed in self.allowed())
            return "miscomputed" if is_at_dead_end else "not_ready"
        has_arrived = self.path[-1:] == [self.last]
        return "needless" if step in self.visited or has_arrived else "miscomputed"

    def tags(self) -> dict[str, int]:
        return {"arms": self.arms, "length": (len(self.nodes) - 1) // self.arms}

    def chance(self) -> float:
        """The chance of picking the right arm at random."""
        return 1 / self.arms

    def mistake(self, step: str, rng: Random) -> str | None:
        """A jump to an unvisited node that is no neighbour, and from which the walk can still end."""
        allowed = set(self.allowed())
        others = [node for node in self.nodes if node not in self.visited and node not in allowed]
        rng.shuffle(others)
        return next((node for node in others if self._can_end([*self.path, node])), None)

    def _can_end(self, path: list[str]) -> bool:
        """Whether the last node of the walk can be reached from some node of this path."""
        waiting = list(path)
        visited = {*self.visited, *path}
        while waiting:
            node = waiting.pop()
            if node == self.last:
                return True
            unvisited = [neighbour for neighbour in self.neighbours[node] if neighbour not in visited]
            waiting += unvisited
            visited.update(unvisited)
        return False

    def _unvisited_neighbours(self, node: str) -> list[str]:
        return [neighbour for neighbour in self.neighbours[node] if neighbour not in self.visited]

    def _read(self, step: str) -> list[str]:
        """The words of a step: a node, or `back` and a node."""
        words = step.split()
        if not words or words[:-1] not in ([], [BACK]) or words[-1] not in self.nodes:
            raise ValueError(f"{step!r} is no node of the graph")
        return words


def _read_problem(text: str) -> tuple[list[list[str]], list[str]]:
    """The edges, each as its source and target; and the start and the goal."""
    edges_text, _, question_text = text.rpartition(";")
    edges = [edge.split() for edge in edges_text.split(",")]
    question = question_text.split()
    if question[2:] != ["?"] or any(len(edge) != 2 for edge in edges):
        raise ValueError("expected edges and then a start and a goal, as in `a b , b c ; a c ?`")

    targets = {target for _, target in edges}
    distinct_edges = set(map(tuple, edges))
    if len(targets) < len(distinct_edges):
        raise ValueError("two edges lead to one node, so there may be several paths")
    return edges, question[:2]


@task(rules=PathRules, explain=explanations.paths)
def paths(rng: Random, *, arms: int = 2, length: int = 3, walk: Direction = "backward", names: int = 26) -> Problem:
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
    edges: list[tuple[str, str]] = []
    for arm in star:
        edges += pairwise(arm)
    rng.shuffle(edges)

    path = star[0]  # any arm would do, as both the names and the edges are shuffled
    goal = path[-1]
    edges_text = " , ".join(map(" ".join, edges))
    steps = path[::-1] if walk == "backward" else _search_steps(star, edges, goal)
    return Problem(f"{edges_text} ; {centre} {goal} ?", steps=steps, answer=" ".join(path), chance=1 / arms)


def _search_steps(star: list[list[str]], edges: list[tuple[str, str]], goal: str) -> list[str]:
    """The steps of a search that tries the arms in the order of their first edges."""
    centre = star[0][0]
    arm_by_first_node = {arm[1]: arm[1:] for arm in star}
    steps = [centre]
    for source, target in edges:
        if source != centre:
            continue
        steps += arm_by_first_node[target]
        if steps[-1] == goal:
            break
        steps.append(f"{BACK} {centre}")
    return steps


@metric
def first_move(row: "JudgedRow") -> bool:
    """Whether the answer's first two words are right. For `paths`, they are the start and the choice of an arm."""
    return row.answer.split()[:2] == row.truth.split()[:2]
