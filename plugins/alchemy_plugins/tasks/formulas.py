"""The values of formulas that a model wrote, such as `2*sin(x)**3 + C`. They are parsed, and never run as code."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

_CHARACTERS = re.compile(r"[\w\s.+\-*/%()]+", re.ASCII)
_DIGITS = 600
_VALUE_BITS = 10_000
"""No value on the way may be above 2 to this power, or nearer to zero than its inverse."""
_ARGUMENT_BITS = 64
"""No exponent, and no argument of a function, may be above 2 to this power."""

_SIGNS: dict[type, Callable[[Any], Any]] = {ast.UAdd: operator.pos, ast.USub: operator.neg}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.FloorDiv: lambda left, right: (left - left % right) / right,
}
_TRIGONOMETRIC = ("sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh")
_INVERSE_TRIGONOMETRIC = tuple(f"a{name}" for name in _TRIGONOMETRIC)
_FUNCTIONS = {"exp", "log", "ln", "sqrt", "cbrt", *_TRIGONOMETRIC, *_INVERSE_TRIGONOMETRIC}
_CONSTANTS = {"E": "e", "pi": "pi", "I": "j"}
_ANY_CONSTANT = "0.6180339887"


class Formula:
    """A parsed formula of numbers, names, arithmetic and elementary functions, spelled as SymPy spells them.

    Other text, and a value that would be costly to work out, raise an exception.
    """

    def __init__(self, text: str) -> None:
        from mpmath import MPContext  # type: ignore[import-untyped]  # it comes with reasoning-gym

        if not _CHARACTERS.fullmatch(text):
            raise ValueError("this is no formula")
        self._tree = ast.parse(text.strip(), mode="eval").body
        self._math = MPContext()
        self._math.dps = _DIGITS

    @property
    def numbers(self) -> list[Any]:
        """The numbers that are written in it."""
        return [node.value for node in ast.walk(self._tree) if isinstance(node, ast.Constant)]

    @property
    def is_arithmetic(self) -> bool:
        """Whether it has no names, and so no functions."""
        return not any(isinstance(node, ast.Name) for node in ast.walk(self._tree))

    def value(self, **variables: Any) -> Any:
        """Its value for these variables. Any other name stands for some constant, as the C of an integral does."""
        precise = {name: self._math.mpf(value) for name, value in variables.items()}
        return self._value(self._tree, precise)

    def slope(self, variable: str, point: str) -> Any:
        """The derivative at a point, to about half as many digits as a value has."""
        middle = self._math.mpf(point)
        step = self._math.mpf(10) ** -(_DIGITS // 4)
        above = self.value(**{variable: middle + step})
        below = self.value(**{variable: middle - step})
        return (above - below) / (2 * step)

    def _value(self, node: ast.expr, variables: Mapping[str, Any]) -> Any:
        value = self._unchecked_value(node, variables)
        for part in (value.real, value.imag):
            if part and not abs(self._math.mag(part)) <= _VALUE_BITS:  # NaN fails this too
                raise ValueError("a value is too large or too small")
        return value

    def _unchecked_value(self, node: ast.expr, variables: Mapping[str, Any]) -> Any:
        match node:
            case ast.Constant(value=number) if type(number) in (int, float):
                return self._math.mpf(repr(number))
            case ast.Name(id=name):
                return self._value_of_name(name, variables)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _SIGNS:
                return _SIGNS[type(sign)](self._value(operand, variables))
            case ast.BinOp(left=base, op=ast.Pow(), right=exponent):
                return self._value(base, variables) ** self._argument(exponent, variables)
            case ast.BinOp(left=left, op=operation, right=right) if type(operation) in _OPERATORS:
                apply = _OPERATORS[type(operation)]
                return apply(self._value(left, variables), self._value(right, variables))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                return getattr(self._math, name)(self._argument(argument, variables))
        raise ValueError("this is no formula")

    def _value_of_name(self, name: str, variables: Mapping[str, Any]) -> Any:
        if name in variables:
            return variables[name]
        if name in _CONSTANTS:
            return +getattr(self._math, _CONSTANTS[name])  # the sign makes mpmath work it out
        return self._math.mpf(_ANY_CONSTANT)

    def _argument(self, node: ast.expr, variables: Mapping[str, Any]) -> Any:
        """The value of an exponent, or of the argument of a function."""
        value = self._value(node, variables)
        if abs(value) > 2**_ARGUMENT_BITS:
            raise ValueError("an exponent or an argument is too large")
        return value
