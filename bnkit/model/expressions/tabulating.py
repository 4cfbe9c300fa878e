"""A formula's value for every combination of its parents, as a diagram."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from bnkit.errors import NetworkError, TooLargeError, listing
from bnkit.model.expressions.diagram import Diagram
from bnkit.model.expressions.evaluating import Failure, Value, label_of_value, values_of
from bnkit.model.expressions.expression import Expression
from bnkit.model.expressions.folding import Folding, Operation, operations_of
from bnkit.model.family import Family
from bnkit.model.variable import MOST_STATES, Variable
from bnkit.runtime.arrays import Array

MOST_ROWS = 1_000_000
_FEW_ROWS = 500
_MOST_POSITIONS = 20_000


def tabulate(expression: Expression, family: Family) -> tuple[tuple[str, ...], Diagram]:
    """The node's states, as declared or else as they follow, and which one each case gives."""
    variable = family.variable
    moves, results = _explored(expression, family)
    if not variable.states:
        variable = Variable(variable.name, _states_of(results))
    codes = []
    for result in results:
        codes.append(variable.match(result if isinstance(result, bool) else label_of_value(result)))
        if codes[-1] < 0:
            raise NetworkError(f"the formula's result {variable.mismatch(label_of_value(result))}")
    return variable.states, Diagram.smallest([*moves[:-1], np.array(codes)[moves[-1]]])


def _explored(expression: Expression, family: Family) -> tuple[list[Array], list[Value]]:
    """Term by term where that can be done, and otherwise row by row."""
    parents, rows = family.parents, family.shape[0]
    for folding in Folding if rows > _FEW_ROWS else [Folding.NOT_AT_ALL]:
        is_whole = folding is Folding.NOT_AT_ALL
        if is_whole and rows > MOST_ROWS:
            continue
        operations = operations_of(expression, parents, folding)
        expression.require_no_constant_test([parent.name for parent in parents])
        if found := _walk(operations, parents, rows if is_whole else _MOST_POSITIONS):
            for position, result in enumerate(found[1]):
                if isinstance(result, Failure):
                    shown = listing(_first_case(parents, found[0], position))
                    raise NetworkError(f"the formula fails for {shown}: {result.cause}")
            return found
    raise TooLargeError(
        f"{family.variable.name}: the formula covers more than {MOST_ROWS:,} combinations of its "
        f"{len(parents)} parents, and is no count or sum with under {_MOST_POSITIONS:,} running "
        "totals; split it into smaller formulas, or use noisy_or"
    )


def _walk(
    operations: list[Operation], parents: Sequence[Variable], most: int
) -> tuple[list[Array], list[Any]] | None:
    """A position is the values that are still to be read. None if there are over `most`."""
    count, moves = len(parents), []
    last_read = {count + len(operations) - 1: count + 1}
    for operation in sorted(operations, key=lambda operation: operation.turn):
        last_read |= dict.fromkeys(operation.reads, operation.turn)
    case: list[Any] = [None] * (count + len(operations))
    held: list[int] = []
    positions: dict[tuple[Any, ...], int] = {((), ()): 0}
    each_parent: list[list[Value]] = [values_of(parent) for parent in parents] or [[False]]
    for turn, values in enumerate(each_parent):
        due = [(count + at, each) for at, each in enumerate(operations) if each.turn == turn]
        known = [*held, *([turn] if parents else []), *(place for place, _ in due)]
        kept = [place for place in known if last_read.get(place, -1) > turn]
        following: dict[tuple[Any, ...], int] = {}
        move = []
        for position, _ in positions:
            for place, value in zip(held, position, strict=True):
                case[place] = value
            for case[turn] in values:
                for place, operation in due:
                    try:
                        case[place] = operation.evaluate(case)
                    except (ArithmeticError, TypeError) as error:
                        is_zero = isinstance(error, ZeroDivisionError)
                        case[place] = Failure("division by zero" if is_zero else str(error))
                own = tuple([case[place] for place in kept])
                # True equals 1, but is another state.
                move.append(following.setdefault((own, tuple(map(type, own))), len(following)))
            if len(following) > most:
                return None
        moves.append(np.array(move).reshape(len(positions), -1))
        held, positions = kept, following
    return moves, [result for (result,), _ in positions]


def _first_case(parents: Sequence[Variable], moves: list[Array], position: int) -> list[str]:
    """The parents' values that first lead to a last position."""
    settings = []
    for parent, move in zip(reversed(parents), reversed(moves), strict=False):
        position, state = np.argwhere(move == position)[0]
        settings.append(f"{parent.name}={label_of_value(values_of(parent)[state])}")
    return settings[::-1]


def _states_of(results: list[Value]) -> tuple[str, ...]:
    if all(isinstance(result, bool) for result in results):
        return ("no", "yes")
    distinct: list[Any] = list(dict.fromkeys(results))
    if len(distinct) > MOST_STATES:
        raise NetworkError(f"the formula has more than {MOST_STATES:,} different results")
    if not any(isinstance(result, str) for result in distinct):
        distinct = sorted(map(Fraction, distinct))
    return tuple(dict.fromkeys(map(label_of_value, distinct)))
