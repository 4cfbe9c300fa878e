"""A formula as a sequence of small operations, so that a long sum takes in one term at a time."""

import ast
import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from bnkit.model.expressions.evaluating import (
    Compiler,
    Evaluator,
    as_number,
    bounded,
    require_depth,
    unless_failed,
)
from bnkit.model.expressions.expression import Expression
from bnkit.model.variable import Variable

_FEW_PARENTS = 2  # a part with no more is evaluated whole

Fold = Callable[[Iterable[Any]], Any]


class Operation(NamedTuple):
    """A case holds the parents' values, and then each operation's."""

    evaluate: Evaluator
    reads: frozenset[int]  # places in the case
    turn: int  # the last parent that it waits for


class Folding(Enum):
    IN_ORDER = auto()  # as written, but for sums and products
    NOT_AT_ALL = auto()
    AS_THEY_COME = auto()  # a term may then fail where `and` would have passed it over


def operations_of(
    expression: Expression, parents: Sequence[Variable], folding: Folding
) -> list[Operation]:
    """The last gives the result."""
    builder = _Builder(expression, parents, folding)
    if folding is Folding.NOT_AT_ALL:
        builder.add(builder.compiler.compile(expression.tree, 0), set(range(len(parents))))
    else:
        builder.place_of(expression.tree, 0)
    return builder.operations


class _Builder:
    def __init__(
        self, expression: Expression, parents: Sequence[Variable], folding: Folding
    ) -> None:
        self._folding = folding
        self.compiler, self._expression = Compiler(expression, parents), expression
        self._places = {parent.name: at for at, parent in enumerate(parents)}
        self.operations: list[Operation] = []

    def add(self, evaluate: Evaluator, reads: set[int]) -> int:
        turn = max(map(self._turn, reads), default=0)
        self.operations.append(Operation(evaluate, frozenset(reads), turn))
        return len(self._places) + len(self.operations) - 1

    def place_of(self, part: ast.expr, depth: int) -> int:
        require_depth(depth)
        reads = self._parents_in(part)
        if len(reads) > _FEW_PARENTS and (chain := _chain(part)):
            places = [self.place_of(term, depth + 1) for term in chain[1]]
            if isinstance(part, ast.BinOp) or self._folding is Folding.AS_THEY_COME:
                places.sort(key=self._turn)
            total, *others = places
            for other in others:
                total = self.add(_folded(chain[0], total, other), {total, other})
            return total
        if len(reads) > _FEW_PARENTS:
            reads = set()
            for child in filter(
                lambda child: isinstance(child, ast.expr), ast.iter_child_nodes(part)
            ):
                assert isinstance(child, ast.expr)
                own = self._parents_in(child)
                if len(own) > _FEW_PARENTS and not isinstance(
                    child, ast.Tuple | ast.List | ast.Set
                ):
                    self.compiler.known[child] = self.place_of(child, depth + 1)
                    own = {self.compiler.known[child]}
                reads |= own
        return self.add(self.compiler.compile(part, depth), reads)

    def _turn(self, place: int) -> int:
        count = len(self._places)
        return place if place < count else self.operations[place - count].turn

    def _parents_in(self, part: ast.expr) -> set[int]:
        names = (self._expression.name_of(p) for p in ast.walk(part) if isinstance(p, ast.Name))
        return {self._places[name] for name in names if name in self._places}


def _folded(fold: Fold, first: int, second: int) -> Evaluator:
    def folded(case: Sequence[Any]) -> Any:
        return bounded(fold(as_number(unless_failed(case[at])) for at in (first, second)))

    return folded


def _chain(part: ast.expr) -> tuple[Fold, list[ast.expr]] | None:
    """The terms of a sum, or of anything else that can be taken in two at a time."""
    match part:
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            return sum, _terms(part, (ast.Add, ast.Sub))
        case ast.BinOp(op=ast.Mult()):
            return math.prod, _terms(part, (ast.Mult,))
        case ast.BoolOp(op, values):
            return (all if isinstance(op, ast.And) else any), values
        case ast.Call(ast.Name("min" | "max" as name), arguments, []) if len(arguments) > 1:
            return (min if name == "min" else max), arguments
    return None


def _terms(part: ast.expr, operators: tuple[type, ...]) -> list[ast.expr]:
    terms = []
    while isinstance(part, ast.BinOp) and isinstance(part.op, operators):
        is_taken_away = isinstance(part.op, ast.Sub)
        terms.append(ast.UnaryOp(ast.USub(), part.right) if is_taken_away else part.right)
        part = part.left
    return [part, *reversed(terms)]
