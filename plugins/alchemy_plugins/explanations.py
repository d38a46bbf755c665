"""What `--explain` says of the tasks, and of the primitives that have parameters. An argument comes as its name."""

from collections.abc import Sequence

_SAME = "Leave the element as it is."


def _values(alphabet: Sequence[str]) -> str:
    return f"The atoms have values, in order from {alphabet[0]} = 0 to {alphabet[-1]} = {len(alphabet) - 1}."


def _wrapping(alphabet: Sequence[str]) -> str:
    return f"The alphabet is a circle, in which {alphabet[0]} follows {alphabet[-1]}."


def rot(alphabet: Sequence[str], n: int | str) -> str:
    if isinstance(n, str):
        distance = f"{n} places later in the alphabet, or earlier if {n} is negative"
        return f"Replace each atom by the one {distance}. {_wrapping(alphabet)}"
    if n % len(alphabet) == 0:
        return _SAME
    distance = f"{abs(n)} place{'s' * (abs(n) > 1)} {'later' if n > 0 else 'earlier'}"
    example = f"{alphabet[0]} becomes {alphabet[n % len(alphabet)]}"
    return f"Replace each atom by the one {distance} in the alphabet, so that {example}. {_wrapping(alphabet)}"


def shift(n: int | str) -> str:
    left = "Move the first atom to the end"
    right = "Move the last atom to the front"
    if isinstance(n, str):
        return f"{left}, {n} times in a row. If {n} is negative, {right.lower()} that often instead."
    return (left if n > 0 else right) + (f", {abs(n)} times in a row." if abs(n) > 1 else ".") if n else _SAME


def affine_cipher(alphabet: Sequence[str], a: int | str, b: int | str) -> str:
    size = len(alphabet)
    a, b = (value if isinstance(value, str) else value % size for value in (a, b))
    return f"{_values(alphabet)} Replace each atom of value x by the one of value ({a} * x + {b}) modulo {size}."


def vigenere(alphabet: Sequence[str], key: list[int] | str) -> str:
    if isinstance(key, str):
        amounts = f"the values of the second element's atoms, in turn. {_values(alphabet)}"
    else:
        amounts = f"{', '.join(str(amount % len(alphabet)) for amount in key)} places, in turn."
    return (
        f"From the first atom on, replace each by one that is later in the alphabet: later by {amounts} "
        f"Begin these amounts again when they run out. {_wrapping(alphabet)}"
    )


def running_sum(alphabet: Sequence[str]) -> str:
    total = f"the sum of its own value and those of all atoms before it in the element, modulo {len(alphabet)}"
    return f"{_values(alphabet)} Replace each atom by the one whose value is {total}."


def substitute(table: dict[str, str] | None) -> str | None:
    if not isinstance(table, dict):
        return None
    pairs = ", ".join(f"{atom} by {other}" for atom, other in table.items())
    return f"Replace each atom once: {pairs}. Any other stays." if table else _SAME


def permute(order: list[int] | str | None) -> str | None:
    if not isinstance(order, list):
        return None
    return f"Take the atoms at these positions, counted from 1: {', '.join(str(place + 1) for place in order)}."


def repeat(times: int | str) -> str:
    return _SAME if times == 1 else f"Write the whole element {times} times in a row."


def _arithmetic(alphabet: Sequence[str], operation: str) -> str:
    are_digits = list(alphabet) == list(map(str, range(len(alphabet))))
    return (
        f"{'' if are_digits else _values(alphabet) + ' '}Read the element as a number in base {len(alphabet)}, and "
        f"{operation}, column by column from the right. Keep leading zeros, and put a last carry in front."
    )


def add(alphabet: Sequence[str], other: list[str] | str) -> str:
    return _arithmetic(alphabet, f"add {'the second element' if isinstance(other, str) else ' '.join(other)} to it")


def multiply(alphabet: Sequence[str], n: int | str) -> str:
    return _arithmetic(alphabet, f"multiply it by {n}")


def _modulo(modulus: int) -> str:
    return (
        f"All arithmetic is modulo {modulus}: add or subtract {modulus} until each result lies from 0 to {modulus - 1}."
    )


def expressions(modulus: int, operations: Sequence[str]) -> str:
    division = f" a / b is the number that gives a when it is multiplied by b, modulo {modulus}."
    return (
        f"Work out the expression. {_modulo(modulus)}{division * ('/' in operations)}\n"
        f"Brackets come first, then *{' and /' * ('/' in operations)}, then + and -; otherwise go from left to right.\n"
        "A step works out one operator and writes the whole expression again, without brackets around a lone number. "
        "The last operator takes no step: its result is the answer."
    )


def variables(modulus: int, plan: bool) -> str:
    planning = (
        "The first step lists the names of the needed variables: first the one that is asked for, and each other one "
        "after a variable that it defines. "
    )
    return (
        f"Find the value of the variable before the question mark. The definitions may come in any order. "
        f"{_modulo(modulus)}\n{planning * plan}Each {'further ' * plan}step gives the value of one variable, once "
        "those in its definition have theirs. Leave out any that is not needed. The last step is the variable that is "
        "asked for, and its value is the answer."
    )


def paths(walk: str) -> str:
    steps = (
        "Walk backward: the first step is the goal, and each further step is the node with an edge to the one before, "
        "until the start."
        if walk == "backward"
        else "Search from the start, which is the first step. Each further step follows an edge to a node that is new. "
        "At a dead end, the step is the word back, followed by the latest node that has an edge left to try. "
        "Stop at the goal."
    )
    return (
        "Each pair before the semicolon is an edge from its first node to its second. After it stand a start and a "
        f"goal. The answer is the nodes of the path from the start to the goal, with both of these.\n{steps}"
    )


def trees() -> str:
    return (
        "Apply the transformations one by one, from left to right, to the element that stands before them. Round "
        "brackets after a transformation hold its second element, which is a problem of its own and is worked out "
        "first.\nA step applies one transformation and writes the whole problem again. The last transformation takes "
        "no step: its result is the answer."
    )
