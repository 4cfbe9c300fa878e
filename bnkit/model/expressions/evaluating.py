"""A formula's value for one case. Numbers are exact, so 0.1 + 0.2 is the state 0.3."""

import ast
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from bnkit.errors import NetworkError, listing
from bnkit.model.expressions.expression import ALLOWED, TRUTH, Expression
from bnkit.model.labels import folded, label_of
from bnkit.model.numerals import exact_number
from bnkit.model.variable import Variable

MOST_DEPTH = 100
_MOST_BITS = 1000

Value = bool | int | Fraction | str
Evaluator = Callable[[Sequence[Value]], Any]

_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs, "round": round}


def _power(base: Any, exponent: Any) -> Fraction:
    if exponent != int(exponent) or abs(exponent) > _MOST_BITS:
        raise ArithmeticError(f"a power must be a whole number up to {_MOST_BITS}")
    return Fraction(base) ** int(exponent)


_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
    ast.Lt: lambda left, right: as_number(left) < as_number(right),
    ast.LtE: lambda left, right: as_number(left) <= as_number(right),
    ast.Gt: lambda left, right: as_number(left) > as_number(right),
    ast.GtE: lambda left, right: as_number(left) >= as_number(right),
}
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}


class Failure(NamedTuple):
    """Stands for the value of a part that has none, which matters only if it is read."""

    cause: str


def unless_failed(value: Any) -> Any:
    if isinstance(value, Failure):
        raise ArithmeticError(value.cause)
    return value


def require_depth(depth: int) -> None:
    if depth > MOST_DEPTH:
        raise NetworkError(f"a formula may nest at most {MOST_DEPTH} deep")


class Compiler:
    """Turns the allowed kinds of syntax into closures over one case: the parents' values."""

    def __init__(self, expression: Expression, parents: Sequence[Variable]) -> None:
        self.expression = expression
        self.parents = {parent.name: parent for parent in parents}
        self.known: dict[ast.expr, int] = {}  # parts whose values the case holds too, and where

    def compile(self, part: ast.expr, depth: int) -> Evaluator:
        require_depth(depth)

        def inner(child: ast.expr) -> Evaluator:
            return self.compile(child, depth + 1)

        match part:
            case _ if part in self.known:
                place = self.known[part]
                return lambda case: unless_failed(case[place])
            case ast.Name() if parent := self._parent(part):
                position = list(self.parents).index(parent.name)
                return lambda case: case[position]
            case ast.Name() | ast.Constant():
                constant = self._constant(part)
                return lambda case: constant
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                apply, first, second = _ARITHMETIC[type(op)], inner(left), inner(right)
                return lambda case: bounded(apply(as_number(first(case)), as_number(second(case))))
            case ast.UnaryOp(ast.Not(), operand):
                negated = inner(operand)
                return lambda case: not as_number(negated(case))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                sign, signed = -1 if isinstance(op, ast.USub) else 1, inner(operand)
                return lambda case: sign * as_number(signed(case))
            case ast.BoolOp(op, values):
                gather, tests = all if isinstance(op, ast.And) else any, list(map(inner, values))
                return lambda case: gather(as_number(test(case)) for test in tests)
            case ast.IfExp(test, body, orelse):
                chosen, then, otherwise = inner(test), inner(body), inner(orelse)
                return lambda case: then(case) if as_number(chosen(case)) else otherwise(case)
            case ast.Compare(left, ops, others) if all(type(op) in _COMPARISONS for op in ops):
                pairs = zip(ops, itertools.pairwise([left, *others]), strict=True)
                links = [self._comparison(op, *pair, depth + 1) for op, pair in pairs]
                return lambda case: all(link(case) for link in links)
            case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
                function, parts = _FUNCTIONS[name], list(map(inner, arguments))
                if name == "round" and len(parts) != 1:
                    raise NetworkError("round takes one number")
                return lambda case: function(*(as_number(each(case)) for each in parts))
        raise NetworkError(f"{ast.unparse(part)!r:.80} is not allowed; {ALLOWED}")

    def _comparison(self, op: ast.cmpop, left: ast.expr, right: ast.expr, depth: int) -> Evaluator:
        compare = _COMPARISONS[type(op)]
        if isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List | ast.Set):
                raise NetworkError("`in` needs a list, as in: weather in ('rain', 'snow')")
            item = self.compile(left, depth)
            items = [self._compared(each, left, depth) for each in right.elts]
            return lambda case: compare(item(case), [each(case) for each in items])
        if type(op) in _MIRRORED and (by_bins := self._comparison_of_bins(op, left, right, depth)):
            return by_bins
        first, second = self._compared(left, right, depth), self._compared(right, left, depth)
        return lambda case: compare(first(case), second(case))

    def _comparison_of_bins(
        self, op: ast.cmpop, left: ast.expr, right: ast.expr, depth: int
    ) -> Evaluator | None:
        """A node with bins against a number, which every bin must lie wholly on one side of."""
        kind: type = type(op)
        if self._parent(right):
            kind, left, right = _MIRRORED[kind], right, left
        parent = self._parent(left)
        has_node = any(isinstance(p, ast.Name) and self._parent(p) for p in ast.walk(right))
        if not parent or not parent.bins or has_node:
            return None
        try:
            limit = float(as_number(self.compile(right, depth)(())))
        except (ArithmeticError, TypeError) as error:
            raise NetworkError(
                f"{parent.name} has bins, so compare it with an edge: {error}"
            ) from None
        compare, answers = _COMPARISONS[kind], {}
        for value, (low, high) in zip(values_of(parent), parent.bins.spans, strict=True):
            highest = high if high == parent.bins.bounds[1] else math.nextafter(high, -math.inf)
            answers[value] = compare(low, limit)
            if answers[value] != compare(highest, limit):
                edges = listing(map(label_of, parent.bins.edges or ()))
                raise NetworkError(
                    f"the bins of {parent.name} cannot tell that about {label_of(limit)}. Each holds "
                    f"its lower edge, so compare it by < or >= with one of {edges}"
                )
        position = list(self.parents).index(parent.name)
        return lambda case: answers[case[position]]

    def _compared(self, part: ast.expr, other: ast.expr, depth: int) -> Evaluator:
        """A label beside a node must be one of its states, or a slip would be quietly false."""
        parent, own = self._parent(other), self._parent(part)
        if parent and own and any(isinstance(values_of(each)[0], str) for each in (parent, own)):
            # Beside text, a number or a truth is text too.
            position = list(self.parents).index(own.name)
            labels = dict(zip(values_of(own), own.states, strict=True))
            return lambda case: labels[case[position]]
        if parent and isinstance(part, ast.Constant | ast.Name) and not self._parent(part):
            constant, values = self._constant(part), values_of(parent)
            if isinstance(constant, str) or isinstance(values[0], str):
                code = parent.match(
                    constant if isinstance(constant, bool) else label_of_value(constant)
                )
                if code < 0:
                    raise NetworkError(parent.mismatch(label_of_value(constant)))
                return lambda case: values[code]
        return self.compile(part, depth)

    def _parent(self, part: ast.expr) -> Variable | None:
        return self.parents.get(self.expression.name_of(part) or "")

    def _constant(self, part: ast.Name | ast.Constant) -> Value:
        if isinstance(part, ast.Name):
            return TRUTH[str(self.expression.name_of(part)).lower()]
        if isinstance(part.value, bool | int | str):
            return part.value
        if isinstance(part.value, float) and math.isfinite(part.value):
            return Fraction(repr(part.value))
        raise NetworkError(f"{part.value!r} is not allowed; {ALLOWED}")


def values_of(parent: Variable) -> list[Value]:
    """States count as truth values or as numbers if they all read so, and as text otherwise."""
    truths = [TRUTH.get(folded(state)) for state in parent.states]
    if None not in truths and len(set(truths)) == len(truths):
        return [bool(truth) for truth in truths]
    numbers = [number for state in parent.states if (number := exact_number(state)) is not None]
    if len(set(numbers)) == len(parent.states) and not parent.bins:
        return [int(number) if number == int(number) else Fraction(number) for number in numbers]
    return list(parent.states)


def as_number(value: Any) -> Any:
    if isinstance(value, str):
        raise TypeError(f"{value!r} is not a number, nor yes or no; compare it with == or in")
    return value


def bounded(number: Any) -> Any:
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > _MOST_BITS:
        raise ArithmeticError("a number grows too large")
    return number


def label_of_value(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Fraction):
        return str(value.numerator) if value.denominator == 1 else label_of(float(value))
    return str(value)
