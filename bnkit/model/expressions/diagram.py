"""A function of some parents as a decision diagram, which reads one parent after another.

All that the first parents leave to be remembered is one of a few positions: for "2 out of 25", whether
none, one or more have been seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Diagram:
    """`moves[parent][position, state]` is the next position. The last one is the function's value.

    With no parents there is one move, for one state.
    """

    moves: tuple[Array, ...]

    @classmethod
    def smallest(cls, moves: Sequence[Array]) -> "Diagram":
        """Equal functions get equal moves: positions are merged, and numbered as they are reached."""
        moves = list(moves)
        for at in range(len(moves) - 1):
            reached, renumbered = _numbered(moves[at].ravel().tolist())
            moves[at], moves[at + 1] = renumbered.reshape(moves[at].shape), moves[at + 1][reached]
        for at in range(len(moves) - 1, 0, -1):
            rows, renumbered = _numbered(list(map(tuple, moves[at].tolist())))
            moves[at - 1], moves[at] = renumbered[moves[at - 1]], np.array(rows)
        return cls(tuple(moves))

    def equals(self, other: "Diagram") -> bool:
        return all(map(np.array_equal, self.moves, other.moves))

    def values(self) -> Array:
        """For each combination of the parents, the last varying fastest."""
        positions = np.zeros(1, np.int64)
        for move in self.moves:
            positions = move[positions].ravel()
        return positions

    def values_for(self, parents: Sequence[Array]) -> Array:
        """In each case, given each parent's states in those cases."""
        positions = np.zeros(len(parents[0]), np.int64)
        for move, states in zip(self.moves, parents, strict=True):
            positions = move[positions, states]
        return positions

    def widths(self, size: int) -> list[int]:
        """How many positions each move leads to, for a function with so many values."""
        return [*(len(move) for move in self.moves[1:]), size]

    def cells(self, size: int) -> int:
        """Of the moves, as tables of 0 and 1."""
        return sum(m.size * width for m, width in zip(self.moves, self.widths(size), strict=True))


def one_hot(values: Array, size: int) -> Array:
    table = np.zeros((values.size, size))
    table[np.arange(values.size), values.ravel()] = 1
    return table


def _numbered(items: list) -> tuple[list, Array]:
    """The distinct items as they first come, and each item's place among them."""
    places: dict = {}
    found = np.array([places.setdefault(item, len(places)) for item in items])
    return list(places), found
