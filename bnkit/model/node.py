"""A variable with its parents, and the rule by which they bear on it."""

from dataclasses import dataclass, field

from bnkit.model.moments import Moments
from bnkit.model.rules import Normal, Rule, Table
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Node:
    variable: Variable
    parents: tuple[str, ...] = ()
    rule: Rule = field(default_factory=Table)
    confidence: tuple[float, ...] | None = None  # in the arc from each parent, by bootstrap
    is_unrecorded: bool = False  # the data that the network learnt from never showed it

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def states(self) -> tuple[str, ...]:
        return self.variable.states

    @property
    def is_latent(self) -> bool:
        return self.variable.hidden or self.is_unrecorded

    @property
    def counts(self) -> Array | None:
        """The cases that its table was learnt from, if it was."""
        return self.rule.counts if isinstance(self.rule, Table) else None

    @property
    def moments(self) -> Moments | None:
        """Likewise, for a continuous node."""
        return self.rule.moments if isinstance(self.rule, Normal) else None

    @property
    def cases(self) -> Array | None:
        """How many each row was learnt from."""
        if self.moments is not None:
            return self.moments.cases
        return None if self.counts is None else self.counts.sum(axis=1)

    @property
    def has_learnt(self) -> bool:
        return self.counts is not None or self.moments is not None


def unlearnt(variable: Variable, parents: tuple[str, ...] = ()) -> Node:
    """A node that waits for data."""
    return Node(variable, parents, Normal() if variable.is_continuous else Table())
