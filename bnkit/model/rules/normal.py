"""A continuous node: for each combination of its discrete parents, a line in the others, and noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnkit.errors import ModelError
from bnkit.model.expressions import rewriting
from bnkit.model.family import Family
from bnkit.model.moments import Moments
from bnkit.model.regression import Regressions
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import Removal, Restatement, Rule, frozen
from bnkit.model.rules.table import not_learnt
from bnkit.model.variable import LARGEST_NUMBER
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Normal(Rule):
    numbers: Array | None = None  # (rows, continuous parents + 2): intercept, slopes, sd
    moments: Moments | None = None  # of the cases that they were learnt from
    is_stand_in: bool = False  # it was learnt, but an edit cost it its moments, so it awaits `fit`
    texts: tuple[str, ...] = ()  # the mean and the sd as declared, if they serve every row

    is_continuous = True

    def __post_init__(self) -> None:
        frozen(self.numbers)

    @property
    def kind(self) -> str:
        if self.numbers is None:
            return "unlearnt"
        if self.moments is not None:
            return "learnt"
        return "stand-in" if self.is_stand_in else "expert"

    @property
    def is_ready(self) -> bool:
        return self.numbers is not None

    @property
    def is_learnable(self) -> bool:
        return not self.is_ready or self.moments is not None or self.is_stand_in

    @property
    def needs_fixed_states(self) -> bool:
        return not self.is_learnable

    def check(self, family: Family) -> None:
        super().check(family)
        if self.is_stand_in and self.moments is not None:
            raise ModelError("numbers with moments are no stand-in", "stand_in")
        if self.numbers is not None and (fault := faulty_row(self.numbers)):
            given = family.switches.describe_row(fault[0])
            raise ModelError(f"{fault[1]}, for {given}" if given else fault[1], "normal")

    def parameters(self, family: Family) -> int:
        return family.switches.shape[0] * (len(family.regressors) + 2)

    def table(self, family: Family) -> Array:
        if self.numbers is None:
            raise not_learnt([family.variable.name])
        return self.numbers

    def means_for(self, family: Family, causes: Sequence[Array], values: Array) -> Array:
        """In each case, given the discrete parents' states and the others' values (parents, cases)."""
        rows = np.ravel_multi_index(tuple(causes), family.switches.sizes) if len(causes) else [0]
        numbers = self.table(family)[rows]
        return np.asarray(numbers[:, 0] + (numbers[:, 1:-1].T * values).sum(axis=0))

    def with_parent(self, before: Family, after: Family) -> Rule:
        after.require_room()
        if self.numbers is None:
            return self
        if after.parents[-1].is_continuous:
            return self._edited(np.insert(self.numbers, -1, 0, axis=1))
        return self._edited(reshaping.repeated_for_last_parent(self.numbers, after.switches))

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        """It becomes the normal that best fits what the network gives it, beside its other parents."""
        if self.numbers is None:
            return self
        gone, sizes = before.parents[removal.axis], before.switches.sizes
        if gone.is_continuous:
            column = before.regressors.index(gone)
            if not self.numbers[:, 1 + column].any():
                return self._edited(np.delete(self.numbers, 1 + column, axis=1))
            moments = removal.moments().without_column(column)
        else:
            axis = before.switches.parents.index(gone)
            rows = np.moveaxis(np.arange(len(self.numbers)).reshape(sizes), axis, -1)
            rows = rows.reshape(-1, sizes[axis])
            if (self.numbers[rows] == self.numbers[rows[:, :1]]).all():
                return self._edited(self.numbers[rows[:, 0]])
            moments = removal.moments().take(rows.ravel(), len(before.regressors) + 1)
            moments = moments.merged(np.arange(0, rows.size, sizes[axis]))
        fitted = Regressions(moments.times(1e100))  # a distribution is as good as endless cases
        return self._edited(fitted.numbers(fitted.prior(0)))

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        before, after = change.before, change.after
        if self.numbers is None:
            return self
        if list(change.origins) == list(range(before.sizes[axis])):
            return self._with_texts(())
        among_switches = Restatement(before.switches, after.switches, change.origins)
        axis = before.switches.parents.index(before.parents[axis])
        return self._edited(reshaping.with_rows_of_origins(self.numbers, among_switches, axis))

    def with_states(self, change: Restatement) -> Rule:
        raise ModelError("it is continuous, so it has no states")

    def renamed(self, names: Mapping[str, str]) -> Rule:
        texts = [rewriting.with_names_if_spelt(text, names) for text in self.texts]
        return self._with_texts(() if None in texts else tuple(map(str, texts)))

    def _with_texts(self, texts: tuple[str, ...]) -> Rule:
        if texts:
            return replace(self, texts=texts)
        return Normal(self.numbers, self.moments, self.is_stand_in)

    def _edited(self, numbers: Array) -> Rule:
        return Normal(numbers, is_stand_in=self.is_learnable)


@dataclass(frozen=True, eq=False)
class LinearFormula(Normal):
    """A normal node with no noise, whose one text is its mean."""

    is_deterministic = True
    is_mechanism = True

    @property
    def kind(self) -> str:
        return "formula"

    @property
    def text(self) -> str:
        return self.texts[0]

    def parameters(self, family: Family) -> int:
        return 0


def faulty_row(numbers: Array) -> tuple[int, str] | None:
    """The first row that is no normal distribution, and why."""
    sds = numbers[:, -1]
    if np.abs(numbers).max() <= LARGEST_NUMBER and sds.min() >= 1 / LARGEST_NUMBER:
        return None
    faults = {
        "it has no finite value, as after a division by zero": ~np.isfinite(numbers).all(axis=1),
        "the sd is {:g}, but cannot be negative": sds < 0,
        f"it has a number past {LARGEST_NUMBER:g}": (np.abs(numbers) > LARGEST_NUMBER).any(axis=1),
        f"the sd is under {1 / LARGEST_NUMBER:g}; write 0": (sds > 0) & (sds < 1 / LARGEST_NUMBER),
    }
    for fault, rows in faults.items():
        if rows.any():
            return int(rows.argmax()), fault.format(sds[rows.argmax()])
    return None
