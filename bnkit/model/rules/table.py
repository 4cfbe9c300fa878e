"""A table of probabilities: an expert's, learnt from counts, or still waiting for data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bnkit.errors import ModelError, NetworkError, listing
from bnkit.model.family import Family
from bnkit.model.rules import reshaping
from bnkit.model.rules.rule import Removal, Restatement, Rule, frozen
from bnkit.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class Table(Rule):
    probabilities: Array | None = None
    counts: Array | None = None  # the cases that they were learnt from
    inferred: Array | None = None  # the part of `counts` that EM inferred, and nobody saw
    strength: float | None = None  # how many cases a row the expert's table is worth
    expert: Array | None = None  # that table, once data has refined `probabilities`
    is_stand_in: bool = False  # it was learnt, but an edit cost it its counts, so it awaits `fit`

    def __post_init__(self) -> None:
        frozen(self.probabilities, self.counts, self.inferred, self.expert)

    @property
    def kind(self) -> str:
        if self.probabilities is None:
            return "unlearnt"
        if self.counts is not None:
            return "learnt"
        return "stand-in" if self.is_stand_in else "expert"

    @property
    def is_ready(self) -> bool:
        return self.probabilities is not None

    @property
    def is_learnable(self) -> bool:
        return self.kind != "expert" or self.strength is not None

    @property
    def needs_fixed_states(self) -> bool:
        return self.kind == "expert" or self.strength is not None

    @property
    def prior(self) -> Array | None:
        """The expert's table that data refines, if it has a strength."""
        if self.strength is None:
            return None
        return self.probabilities if self.expert is None else self.expert

    @property
    def seen(self) -> Array | None:
        """The counts of the cases that showed the whole family."""
        if self.counts is None or self.inferred is None:
            return self.counts
        return self.counts - self.inferred

    def as_declared(self) -> "Table":
        """Without what data gave it."""
        return Table(self.prior, strength=self.strength) if self.is_learnable else self

    def check(self, family: Family) -> None:
        super().check(family)
        if self.strength is not None and not self.strength > 0:
            raise ModelError(
                f"strength must be a number above 0, not {self.strength!r}", "strength"
            )
        if self.is_stand_in and self.counts is not None:
            raise ModelError("a table with counts is no stand-in", "stand_in")

    def parameters(self, family: Family) -> int:
        rows, size = family.shape
        return rows * (size - 1)

    def table(self, family: Family) -> Array:
        if self.probabilities is None:
            raise not_learnt([family.variable.name])
        return self.probabilities

    def with_parent(self, before: Family, after: Family) -> Rule:
        return self._edited(lambda table: reshaping.repeated_for_last_parent(table, after))

    def without_parent(self, before: Family, removal: Removal) -> Rule:
        return self._edited(lambda table: reshaping.averaged(table, before, removal))

    def with_parent_states(self, change: Restatement, axis: int) -> Rule:
        if list(change.origins) == list(range(change.before.sizes[axis])):
            return self
        return self._edited(lambda table: reshaping.with_rows_of_origins(table, change, axis))

    def with_states(self, change: Restatement) -> Rule:
        if list(change.origins) == list(range(change.before.shape[1])):
            return self
        return self._edited(lambda table: reshaping.with_columns_of_origins(table, change))

    def without_counts(self) -> "Table":
        is_stand_in = self.is_stand_in or self.counts is not None
        return replace(self, counts=None, inferred=None, is_stand_in=is_stand_in)

    def _edited(self, edit: Callable[[Array], Array]) -> "Table":
        probabilities, expert = (
            None if table is None else edit(table) for table in (self.probabilities, self.expert)
        )
        return replace(self.without_counts(), probabilities=probabilities, expert=expert)


def not_learnt(names: list[str]) -> NetworkError:
    return NetworkError(
        f"there is no table yet for {listing(names)}; learn from data with fit() or `bnkit fit`, "
        "or add `data` or `table` to the declaration"
    )
