"""What `--explain` says of the tasks, and of the primitives that have parameters.

Each function is named after its plugin. A parameter that is drawn for each step comes as text: its own name.
"""

from collections.abc import Sequence

_SAME = "Leave the element as it is."


def _atom_values(alphabet: Sequence[str]) -> str:
    return f"The atoms have values, in order from {alphabet[0]} = 0 to {alphabet[-1]} = {len(alphabet) - 1}."


def _wrapping_around(alphabet: Sequence[str]) -> str:
    return f"The alphabet is a circle, in which {alphabet[0]} follows {alphabet[-1]}."


def rot(alphabet: Sequence[str], n: int | str) -> str:
    if isinstance(n, str):
        distance = f"{n} places later in the alphabet, or earlier if {n} is negative"
        return f"Replace each atom by the one {distance}. {_wrapping_around(alphabet)}"
    if n % len(alphabet) == 0:
        return _SAME

    places = "place" if abs(n) == 1 else "places"
    direction = "later" if n > 0 else "earlier"
    distance = f"{abs(n)} {places} {direction}"
    example = f"{alphabet[0]} becomes {alphabet[n % len(alphabet)]}"
    return f"Replace each atom by the one {distance} in the alphabet, so that {example}. {_wrapping_around(alphabet)}"


def shift(n: int | str) -> str:
    left = "Move the first atom to the end"
    right = "Move the last atom to the front"
    if isinstance(n, str):
        return f"{left}, {n} times in a row. If {n} is negative, {right.lower()} that often instead."
    if n == 0:
        return _SAME

    move = left if n > 0 else right
    if abs(n) == 1:
        return f"{move}."
    return f"{move}, {abs(n)} times in a row."


def affine_cipher(alphabet: Sequence[str], a: int | str, b: int | str) -> str:
    size = len(alphabet)
    if isinstance(a, int):
        a %= size
    if isinstance(b, int):
        b %= size
    return f"{_atom_values(alphabet)} Replace each atom of value x by the one of value ({a} * x + {b}) modulo {size}."


def vigenere(alphabet: Sequence[str], key: list[int] | str) -> str:
    if isinstance(key, str):
        amounts = f"the values of the second element's atoms, in turn. {_atom_values(alphabet)}"
    else:
        numbers = ", ".join(str(amount % len(alphabet)) for amount in key)
        amounts = f"{numbers} places, in turn."
    return (
        f"From the first atom on, replace each by one that is later in the alphabet: later by {amounts} "
        f"Begin these amounts again when they run out. {_wrapping_around(alphabet)}"
    )


def running_sum(alphabet: Sequence[str]) -> str:
    total = f"the sum of its own value and those of all atoms before it in the element, modulo {len(alphabet)}"
    return f"{_atom_values(alphabet)} Replace each atom by the one whose value is {total}."


def substitute(table: dict[str, str] | None) -> str | None:
    if not isinstance(table, dict):
        return None
    pairs = ", ".join(f"{atom} by {other}" for atom, other in table.items())
    return f"Replace each atom once: {pairs}. Any other stays." if table else _SAME


def permute(order: list[int] | str | None) -> str | None:
    if not isinstance(order, list):
        return None
    positions = ", ".join(str(place + 1) for place in order)
    return f"Take the atoms at these positions, counted from 1: {positions}."


def repeat(times: int | str) -> str:
    return _SAME if times == 1 else f"Write the whole element {times} times in a row."


def _column_arithmetic(alphabet: Sequence[str], operation: str) -> str:
    text = (
        f"Read the element as a number in base {len(alphabet)}, and {operation}, column by column from the right. "
        "Keep leading zeros, and put a last carry in front."
    )
    digits = [str(digit) for digit in range(len(alphabet))]
    return text if list(alphabet) == digits else f"{_atom_values(alphabet)} {text}"


def add(alphabet: Sequence[str], other: list[str] | str) -> str:
    addend = "the second element" if isinstance(other, str) else " ".join(other)
    return _column_arithmetic(alphabet, f"add {addend} to it")


def multiply(alphabet: Sequence[str], n: int | str) -> str:
    return _column_arithmetic(alphabet, f"multiply it by {n}")


def _modulo(modulus: int) -> str:
    return (
        f"All arithmetic is modulo {modulus}: add or subtract {modulus} until each result lies from 0 to {modulus - 1}."
    )


def expressions(modulus: int, operations: Sequence[str]) -> str:
    arithmetic = _modulo(modulus)
    tightest = "*"
    if "/" in operations:
        arithmetic += f" a / b is the number that gives a when it is multiplied by b, modulo {modulus}."
        tightest = "* and /"
    return (
        f"Work out the expression. {arithmetic}\n"
        f"Brackets come first, then {tightest}, then + and -; otherwise go from left to right.\n"
        "A step works out one operator and writes the whole expression again, without brackets around a lone number. "
        "The last operator takes no step: its result is the answer."
    )


def variables(modulus: int, plan: bool) -> str:
    opening = "Each step"
    if plan:
        opening = (
            "The first step lists the names of the needed variables: first the one that is asked for, and each other "
            "one after a variable that it defines. Each further step"
        )
    return (
        f"Find the value of the variable before the question mark. The definitions may come in any order. "
        f"{_modulo(modulus)}\n{opening} gives the value of one variable, once "
        "those in its definition have theirs. Leave out any that is not needed. The last step is the variable that is "
        "asked for, and its value is the answer."
    )


def paths(walk: str) -> str:
    if walk == "backward":
        steps = (
            "Walk backward: the first step is the goal, and each further step is the node with an edge to the one "
            "before, until the start."
        )
    else:
        steps = (
            "Search from the start, which is the first step. Each further step follows an edge to a node that is new. "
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
