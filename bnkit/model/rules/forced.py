"""A node that an intervention sets, cut off from its causes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.family import Family
from bnkit.model.labels import label_of
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import Removal, Restatement, Rule, frozen
from bnkit.runtime.arrays import Array

_NO_PARENTS = (
    "`do` has cut it off from its causes, so it can have no parent; edit before intervening"
)


@dataclass(frozen=True, eq=False)
class Forced(Rule):
    distribution: Array  # (1, states)
    cut_parents: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        frozen(self.distribution)

    @property
    def kind(self) -> str:
        return "intervened"

    @property
    def state(self) -> int | None:
        """The one state that it is set to, if it is."""
        return int(self.distribution.argmax()) if self.distribution.max() == 1 else None

    def describe(self, family: Family) -> str:
        """As it is written inside do(...)."""
        name, states = family.variable.name, family.variable.states
        if self.state is not None:
            return f"{name}={states[self.state]}"
        shares = zip(states, self.distribution[0].tolist(), strict=True)
        return f"{name}~({', '.join(f'{state}: {share:g}' for state, share in shares if share)})"

    def check(self, family: Family) -> None:
        super().check(family)
        if family.parents:
            raise ModelError(_NO_PARENTS, "parents")

    def parameters(self, family: Family) -> int:
        return 0

    def table(self, family: Family) -> Array:
        return self.distribution

    def with_parent(self, before: Family, after: Family) -> Rule:
        raise ModelError(_NO_PARENTS, "parents")

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        raise ModelError(_NO_PARENTS, "parents")

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        raise ModelError(_NO_PARENTS, "parents")

    def with_states(self, change: Restatement) -> Rule:
        return replace(
            self, distribution=reshaping.with_columns_of_origins(self.distribution, change)
        )

    def renamed(self, names: Mapping[str, str]) -> Rule:
        return replace(self, cut_parents=tuple(names.get(name, name) for name in self.cut_parents))


@dataclass(frozen=True, eq=False)
class ForcedNumber(Forced):
    """Its `distribution` is one row of a normal node."""

    is_continuous = True

    @classmethod
    def of(cls, mean: float, sd: float, cut_parents: tuple[str, ...]) -> "ForcedNumber":
        return cls(np.array([[mean, sd]]), cut_parents)

    @property
    def mean(self) -> float:
        return float(self.distribution[0, 0])

    @property
    def sd(self) -> float:
        return float(self.distribution[0, 1])

    @property
    def state(self) -> int | None:
        return None if self.sd else 0

    def describe(self, family: Family) -> str:
        name, mean = family.variable.name, label_of(self.mean)
        return f"{name}~(mean: {mean}, sd: {label_of(self.sd)})" if self.sd else f"{name}={mean}"
