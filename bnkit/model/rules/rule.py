"""What every kind of node does: it checks itself, counts its parameters, and follows an edit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.family import Family
from bnkit.model.moments import Moments
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


class LabelledRows(NamedTuple):
    header: tuple[str, ...]
    rows: Iterator[tuple[tuple[str, ...], Array]]
    count: int  # type: ignore[assignment]


class Removal(NamedTuple):
    """A parent that is to be averaged out. Its distributions cost a query, so they come on demand."""

    axis: int
    marginal: Callable[[], Array]
    joint: Callable[[], Array] | None  # of all the parents, unless the others say nothing of it
    moments: Callable[[], Moments]  # of a continuous node's family

    def shares(self, family: Family) -> Array:
        """Its distribution given the other parents, with an axis for each parent."""
        along = [size if axis == self.axis else 1 for axis, size in enumerate(family.sizes)]
        marginal = self.marginal().reshape(along)
        if self.joint is None:
            return marginal
        joint = self.joint().reshape(family.sizes)
        others = joint.sum(axis=self.axis, keepdims=True)
        return np.where(others > 0, joint / np.where(others > 0, others, 1), marginal)


class Restatement(NamedTuple):
    """New states for one member of a family. Each new state has its origin among the old ones."""

    before: Family
    after: Family
    origins: Sequence[int]

    @property
    def added(self) -> list[int]:
        """The new states that are only like their origin, which an earlier state is."""
        return [at for at, origin in enumerate(self.origins) if origin in self.origins[:at]]


class Rule(ABC):
    """Rules never change. An edit returns the rule, of whatever kind, that says the same afterwards."""

    is_continuous = False
    is_deterministic = False
    is_mechanism = False  # it is knowledge of how things work, so `without_tables` keeps it

    @property
    @abstractmethod
    def kind(self) -> str: ...

    @property
    def is_ready(self) -> bool:
        return True

    @property
    def is_learnable(self) -> bool:
        return False

    @property
    def needs_fixed_states(self) -> bool:
        """Whether a person gave it for just these states, so that no data may change them."""
        return True

    def check(self, family: Family) -> None:
        """Raise a ModelError if the rule cannot stand in this family."""
        if self.is_ready:
            require_states([family.variable, *family.parents], self.needs_fixed_states)

    @abstractmethod
    def parameters(self, family: Family) -> int:
        """How many free numbers it has."""

    @abstractmethod
    def table(self, family: Family) -> Array:
        """Written out in full. For a continuous node, each row's intercept, slopes and sd."""

    def pieces(self, family: Family) -> list[Array]:
        """For the engine: its table, or a chain of small ones that each add one parent."""
        return [self.table(family)]

    @property
    def is_factorised(self) -> bool:
        """Then its table may be too large to write out, and it has `chances` of its own."""
        return False

    def chances(self, causes: Sequence[Array], states: Array) -> Array:
        """Of the node's state in each case, given each parent's states in those cases."""
        raise NotImplementedError

    def states_for(self, family: Family, causes: Sequence[Array]) -> Array:
        """The most probable in each case, which for a deterministic rule is the only one."""
        return self.table(family).argmax(axis=1)[np.ravel_multi_index(tuple(causes), family.sizes)]

    @property
    def resting_state(self) -> int | None:
        """The state, if any, which shows that every link of the chain is in its first state."""
        return None

    def labelled_rows(self, family: Family) -> LabelledRows:
        """Its numbers, as a person would read them."""
        table, family = self.table(family), family.switches
        names = tuple(parent.name for parent in family.parents)
        return LabelledRows(names, zip(family.row_labels(), table, strict=True), len(table))

    @abstractmethod
    def with_parent(self, before: Family, after: Family) -> "Rule":
        """With a last parent that makes no difference."""

    @abstractmethod
    def without_parent(self, before: Family, removal: Removal) -> "Rule": ...

    @abstractmethod
    def with_parent_states(self, change: Restatement, axis: int) -> "Rule":
        """Each of one parent's new states acts as its origin did."""

    @abstractmethod
    def with_states(self, change: Restatement) -> "Rule":
        """An added state has no probability, and the others share that of a state that is gone."""

    def renamed(self, names: Mapping[str, str]) -> "Rule":
        return self


def require_states(members: Iterable[Variable], fixed: bool = False) -> None:
    for member in members:
        if not member.size or (fixed and member.follows_data):
            needed = "fixed bin edges" if member.bins else "declared `states`"
            raise ModelError(f"this definition needs {member.name} to have {needed}", "rule")


def frozen(*arrays: Array | None) -> None:
    for array in arrays:
        if array is not None:
            array.flags.writeable = False
