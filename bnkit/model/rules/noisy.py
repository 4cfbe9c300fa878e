"""Noisy-MAX, of which noisy-OR is the two-state case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.family import Family
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import LabelledRows, Removal, Restatement, Rule
from bnkit.model.rules.table import Table
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class NoisyMax(Rule):
    """Each cause, and the leak, pushes the node to some grade. The highest grade wins.

    `effects[parent][parent state]` and `leak` are distributions over the grades, mildest first.
    `grades[grade]` is the node's state for that grade.
    """

    effects: tuple[Array, ...]
    leak: Array
    grades: tuple[int, ...]

    is_mechanism = True

    @property
    def kind(self) -> str:
        return "noisy"

    @property
    def is_factorised(self) -> bool:
        return True

    @property
    def resting_state(self) -> int:
        return self.grades[0]

    @property
    def links(self) -> Array:
        """Every state of every parent's row, and last the leak's."""
        return np.vstack([*self.effects, self.leak])

    def check(self, family: Family) -> None:
        super().check(family)
        check_grades(self.grades, family.shape[1])

    def parameters(self, family: Family) -> int:
        return int(self.links[:, 1:].any(axis=1).sum()) * (len(self.leak) - 1)

    def labelled_rows(self, family: Family) -> LabelledRows:
        causes = [f"{parent.name}={state}" for parent in family.parents for state in parent.states]
        pairs = zip([*causes, "leak"], self.links, self._by_state(self.links), strict=True)
        rows = [((cause,), by_state) for cause, link, by_state in pairs if link[1:].any()]
        return LabelledRows(("cause alone",), iter(rows), len(rows))

    def with_parent(self, before: Family, after: Family) -> Rule:
        no_effect = np.tile(np.eye(1, len(self.leak)), (after.sizes[-1], 1))
        return replace(self, effects=(*self.effects, no_effect))

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        """A cause joins the leak. One that the other causes say something of does not factorise."""
        effect = self.effects[removal.axis]
        is_idle = bool((effect == effect[0]).all())
        if removal.joint and not is_idle:
            before.require_room("declare it afresh with with_node, without that cause")
            return Table(reshaping.averaged(self.table(before), before, removal))
        leak = highest_of(self.leak, effect[0] if is_idle else removal.marginal() @ effect)
        others = self.effects[: removal.axis] + self.effects[removal.axis + 1 :]
        return (
            replace(self, effects=others, leak=leak)
            if others
            else Table(self._by_state(leak[None]))
        )

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        effects = list(self.effects)
        effects[axis] = effects[axis][list(change.origins)]
        return replace(self, effects=tuple(effects))

    def with_states(self, change: Restatement) -> Rule:
        """An added state is the grade just above its origin's."""
        origins = change.origins
        if len(set(origins)) < len(self.grades):
            return Table(reshaping.with_columns_of_origins(self.table(change.before), change))
        grades = sorted(range(len(origins)), key=lambda state: self.grades.index(origins[state]))
        kept = [self.grades.index(origins[state]) for state in grades]
        is_old = np.array([state not in change.added for state in grades])
        effects = tuple(effect[:, kept] * is_old for effect in self.effects)
        return NoisyMax(effects, self.leak[kept] * is_old, tuple(grades))

    def pieces(self, family: Family) -> list[Array]:
        """A small table for each parent: the grade so far, given the last one and that parent.

        The first table starts from the leak, so only its parent selects its rows.
        """
        size = len(self.leak)
        tables = [_for_every_pair(np.eye(size), effect) for effect in self.effects[1:]]
        tables.insert(0, _for_every_pair(self.leak[None], self.effects[0]))
        tables[-1] = self._by_state(tables[-1])
        return tables

    def slopes(self, chain_slopes: Sequence[Array]) -> list[Array]:
        """Derivatives by each parent's effects and by the leak, from those by the chain's tables."""
        size = len(self.leak)
        higher = np.maximum.outer(np.arange(size), np.arange(size))
        tables = [*chain_slopes[:-1], chain_slopes[-1][:, self.grades]]
        first = tables[0][:, higher]  # (parent state, leak's grade, effect's grade)
        slopes = [np.einsum("l,ple->pe", self.leak, first)]
        for table in tables[1:]:
            by_last_grade = table.reshape(size, -1, size)
            slopes.append(sum(by_last_grade[last][:, higher[last]] for last in range(size)))
        return [*slopes, np.einsum("pe,ple->l", self.effects[0], first)[None]]

    def table(self, family: Family) -> Array:
        family.require_room("keep it factorised, as YAML and XDSL do")
        table = self.leak[None]
        for effect in self.effects:
            table = _for_every_pair(table, effect)
        return self._by_state(table)

    def chances(self, causes: Sequence[Array], states: Array) -> Array:
        table = self.leak
        for effect, own in zip(self.effects, causes, strict=True):
            table = highest_of(table, effect[own])
        return self._by_state(table)[np.arange(len(states)), states]

    def _by_state(self, table: Array) -> Array:
        return table[:, np.argsort(self.grades)]


def check_grades(grades: Sequence[int], size: int) -> None:
    if sorted(grades) != list(range(size)):
        raise ModelError("grades must list every state once, mildest first", "grades")


def highest_of(first: Array, second: Array) -> Array:
    """The distribution of the higher of two grades, along the last axis."""
    # Sums of products only: a difference of cumulative sums would lose tiny probabilities.
    first_below = np.zeros_like(first)
    first_below[..., 1:] = np.cumsum(first[..., :-1], axis=-1)
    return np.asarray(first * np.cumsum(second, axis=-1) + first_below * second)


def _for_every_pair(first: Array, second: Array) -> Array:
    return highest_of(first[:, None], second).reshape(-1, first.shape[1])
