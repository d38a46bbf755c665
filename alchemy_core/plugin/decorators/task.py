"""The `@task` decorator, for problems that are no chains, and what a task returns."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from inspect import Parameter
from random import Random
from typing import Any, Literal, TypeAlias, overload

from alchemy_core.errors import PluginError
from alchemy_core.plugin.decorators.base import Explainer, Plugin, plugin_name
from alchemy_core.plugin.parameters import Parameters, PluginSignature, has_default

StepFault: TypeAlias = Literal["miscomputed", "not_ready", "needless"]

TASK_KEYS = ("name", "part", "stream")
"""The keys that stand beside a task's parameters in a spec."""


@dataclass(slots=True)
class Problem:
    """One problem with its solution.

    text: the prompt, without the task's name and the marker, which Alchemy adds.
    steps: the trace, one line of text for each step. The answer is not among them.
    tags: numbers or words by which results are broken down.
    accepts: says whether the text of an answer is right, where `answer` is not the only right one.
    chance: how often a guess is right, such as 1 / 11. Without it, results have no figure for `guessing`.
    """

    text: str
    _: KW_ONLY
    steps: Sequence[str] = ()
    answer: str
    tags: Mapping[str, Any] = field(default_factory=dict)
    accepts: Callable[[str], bool] | None = None
    chance: float | None = None


class TaskRules(ABC):
    """One problem as it is being solved. Each method raises ValueError for text that it cannot read.

    A subclass is made from the problem's text, and gets those of the task's parameters that its `__init__` names.
    """

    @abstractmethod
    def allowed(self) -> Iterable[str]:
        """The steps that may come next, the usual one first. There are none once the answer is due."""

    @abstractmethod
    def take(self, step: str) -> None:
        """Go on from this step, whether it is right or wrong."""

    @abstractmethod
    def answer(self) -> str:
        """What follows from the steps that were taken, once no other is allowed."""

    def fault(self, step: str) -> StepFault | None:
        """What is wrong with taking this step now, if anything."""
        return None if step in self.allowed() else "miscomputed"

    def tags(self) -> Mapping[str, Any] | None:
        """Before any step: the problem's tags, and the values of the parameters that its text shows.
        If these are all the tags of a spec's problems, `score` need not draw the problems again, which is slow.
        """
        return None

    def chance(self) -> float | None:
        """After the last step: how often a guess at the answer is right, as `Problem.chance` says it."""
        return None

    def mistake(self, step: str, rng: Random) -> str | None:
        """A typical wrong step in place of this allowed one, or None where there is none. Edits show it."""
        return None

    def false_start(self, step: str, rng: Random) -> str | None:
        """What a retry shows, and takes back, before this allowed step."""
        return self.mistake(step, rng)


@dataclass(frozen=True, eq=False)
class Task(Plugin):
    """A function that draws one problem, with the rules by which it is solved, if it has any."""

    kind = "task"
    parameters: Parameters
    rules: type[TaskRules] | None
    rule_parameters: tuple[str, ...]
    """The names of the parameters that the rules get too."""
    takes_transformations: bool
    explain: Explainer | None

    @property
    def makes_mistakes(self) -> bool:
        """Whether its rules can give a wrong step for an edit to show."""
        return self.rules is not None and self.rules.mistake is not TaskRules.mistake

    @property
    def rules_tell_tags(self) -> bool:
        """Whether its rules can read the tags from a problem's text."""
        return self.rules is not None and self.rules.tags is not TaskRules.tags

    def __call__(self, *arguments: Any, **parameters: Any) -> Any:
        return self.function(*arguments, **parameters)


DrawProblem: TypeAlias = Callable[..., Problem | str]


@overload
def task(function: DrawProblem, /, *, name: str | None = None, rules: type[TaskRules] | None = None) -> Task: ...
@overload
def task(
    *, name: str | None = None, rules: type[TaskRules] | None = None, explain: Explainer | None = None
) -> Callable[[DrawProblem], Task]: ...
def task(
    function: DrawProblem | None = None,
    /,
    *,
    name: str | None = None,
    rules: type[TaskRules] | None = None,
    explain: Explainer | None = None,
) -> Task | Callable[[DrawProblem], Task]:
    """Make `function(rng, *, parameters) -> Problem` a task that specs can name. Its docstring explains it to models.

    rules: with them, any allowed order of steps is right, any prompt can be solved, and edits can make mistakes.
        The function may then return the problem's text alone.
    explain: a function of some of the parameters, whose text `--explain` shows in place of the docstring.

    A second positional parameter, of the function and of its rules, gets the spec's `Transformations`. With
    `**others`, the function also gets the keys that it does not name, as text.
    """

    def decorate(function: DrawProblem) -> Task:
        spec_name = plugin_name(function, name, "task")
        signature = PluginSignature(function, spec_name)
        signature.require_star(passed=("rng", "transformations"))
        positional = [parameter for parameter in signature.others if parameter.kind is not Parameter.VAR_KEYWORD]
        if len(positional) not in (1, 2) or has_default(positional[-1]):
            raise PluginError(f"write the task as {spec_name}(rng, *, parameter: int = 1, ...)")

        parameters = _task_parameters(signature)
        rule_parameters = _rule_parameters(rules, len(positional))
        for wanted in rule_parameters:
            if wanted not in parameters.annotations:
                raise PluginError(f"{spec_name}: its rules ask for {wanted!r}, which is no parameter of the task")

        takes_transformations = len(positional) == 2
        return Task(spec_name, function, parameters, rules, rule_parameters, takes_transformations, explain)

    return decorate if function is None else decorate(function)


def _task_parameters(signature: PluginSignature) -> Parameters:
    """The parameters that a spec sets. With `**others`, it may give any further keys."""
    parameters = signature.spec_parameters(reserved=TASK_KEYS)
    if not any(parameter.kind is Parameter.VAR_KEYWORD for parameter in signature.others):
        return parameters
    open_schema = {**parameters.schema, "additionalProperties": {}}
    return Parameters(open_schema, parameters.annotations, per_row=frozenset())


def _rule_parameters(rules: type[TaskRules] | None, positional_count: int) -> tuple[str, ...]:
    """The names that the rules take after the problem's text, and after the transformations if the task takes those."""
    if rules is None:
        return ()
    names = tuple(inspect.signature(rules).parameters)
    return names[positional_count:]
