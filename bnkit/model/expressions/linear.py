"""A formula as a straight line in its continuous parents, for each combination of the others."""

import ast
import itertools
from typing import Any

import numpy as np

from bnkit.errors import NetworkError, TooLargeError
from bnkit.model.expressions.evaluating import (
    Compiler,
    as_number,
    require_depth,
    values_of,
)
from bnkit.model.expressions.expression import Expression
from bnkit.model.expressions.tabulating import MOST_ROWS
from bnkit.model.family import Family
from bnkit.runtime.arrays import Array

_FUNCTIONS = {"sqrt": np.sqrt, "exp": np.exp, "log": np.log}
_LAST_BITS = 5e-16
_CONSTANT = ""  # no node has this name

# What multiplies each continuous parent: a number, or an array with an axis for each discrete one.
Line = dict[str, Any]


def linear_terms(expression: Expression, family: Family) -> Array:
    """The intercept and each slope, (rows, 1 + continuous parents). A failure gives NaN or inf."""
    switches = family.switches
    expression.require_no_constant_test([parent.name for parent in family.parents])
    with np.errstate(all="ignore"):
        line = _Reader(expression, family).line(expression.tree, 0)
    names = [_CONSTANT, *(parent.name for parent in family.regressors)]
    terms = np.zeros((*switches.sizes, len(names)))
    for at, name in enumerate(names):
        terms[..., at] = line.get(name, 0.0)
    return terms.reshape(-1, len(names))


class _Reader:
    def __init__(self, expression: Expression, family: Family) -> None:
        self._expression, self._switches = expression, family.switches
        self._regressors = {parent.name for parent in family.regressors}

    def line(self, part: ast.expr, depth: int) -> Line:
        require_depth(depth)

        def inner(child: ast.expr) -> Line:
            return self.line(child, depth + 1)

        match part:
            case ast.Constant(float() as number):
                return {_CONSTANT: np.float64(number)}
            case ast.Name() if (name := self._expression.name_of(part)) in self._regressors:
                return {str(name): np.float64(1)}
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                return self._sum(part, depth)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as op, operand):
                return _times(inner(operand), -1 if isinstance(op, ast.USub) else 1)
            case ast.BinOp(left, ast.Mult(), right):
                first, second = sorted([inner(left), inner(right)], key=_is_constant)
                return _times(first, self._constant(second, part))
            case ast.BinOp(left, ast.Div(), right):
                below = self._constant(inner(right), part)
                return {name: factor / below for name, factor in inner(left).items()}
            case ast.BinOp(left, ast.Pow(), right):
                base, power = (self._constant(inner(each), part) for each in (left, right))
                return {_CONSTANT: base**power}
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                return {_CONSTANT: _FUNCTIONS[name](self._constant(inner(argument), part))}
            case ast.IfExp(test, body, orelse):
                chosen, then, otherwise = self._discrete(test), inner(body), inner(orelse)
                return {
                    name: np.where(chosen != 0, then.get(name, 0.0), otherwise.get(name, 0.0))
                    + 0 * chosen  # a test that fails gives neither
                    for name in then | otherwise
                }
        return {_CONSTANT: self._discrete(part)}

    def _sum(self, part: ast.expr, depth: int) -> Line:
        """A long sum nests to the left, and is no deeper for that."""
        signed = []
        while isinstance(part, ast.BinOp) and isinstance(part.op, ast.Add | ast.Sub):
            signed.append((-1 if isinstance(part.op, ast.Sub) else 1, part.right))
            part = part.left
        total = self.line(part, depth + 1)
        for sign, term in reversed(signed):
            for name, factor in self.line(term, depth + 1).items():
                own = total.get(name, 0.0) + sign * factor
                total[name] = own * ~(abs(own) < _LAST_BITS * abs(factor))  # 0.1 + 0.2 - 0.3 is 0
        return total

    def _constant(self, line: Line, part: ast.expr) -> Any:
        if not _is_constant(line):
            raise self._not_linear(part)
        return line[_CONSTANT]

    def _discrete(self, part: ast.expr) -> Any:
        """The value of a part that reads no continuous node, over just the parents that it reads."""
        read = {self._expression.name_of(p) for p in ast.walk(part) if isinstance(p, ast.Name)}
        if read & self._regressors:
            raise self._not_linear(part)
        parents = [parent for parent in self._switches.parents if parent.name in read]
        shape = [len(p.states) if p.name in read else 1 for p in self._switches.parents]
        if np.prod(shape, dtype=float) > MOST_ROWS:
            raise TooLargeError(
                f"{self._switches.variable.name}: one term covers over {MOST_ROWS:,} combinations"
            )
        evaluate, numbers = Compiler(self._expression, parents).compile(part, 0), []
        for case in itertools.product(*map(values_of, parents)):
            try:
                numbers.append(float(as_number(evaluate(case))))
            except ArithmeticError:
                numbers.append(np.nan)
            except TypeError as error:
                raise NetworkError(f"in {self._expression.written(part)}, {error}") from None
        return np.reshape(numbers, shape)

    def _not_linear(self, part: ast.expr) -> NetworkError:
        return NetworkError(
            f"{self._expression.written(part)!r:.80} is not linear. A continuous node can only be "
            "added, or multiplied or divided by what reads no continuous node"
        )


def _is_constant(line: Line) -> bool:
    return line.keys() == {_CONSTANT}


def _times(line: Line, factor: Any) -> Line:
    return {name: own * factor for name, own in line.items()}
