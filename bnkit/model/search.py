"""How a network's arcs were learnt, so that a validation can learn them again in each fold."""

from dataclasses import dataclass

from bnkit.errors import require_choice, require_count
from bnkit.model.options import require_positive

METHODS = ("order", "hill_climbing", "chow_liu")
SCORES = ("bic", "bdeu", "aic")

Arc = tuple[str, str]  # a parent and its child


@dataclass(frozen=True)
class Search:
    """The arguments of `bnkit.learn` that choose the arcs."""

    method: str = "order"
    score: str = "bic"
    required: tuple[Arc, ...] = ()
    forbidden: tuple[Arc, ...] = ()
    tiers: tuple[tuple[str, ...], ...] = ()
    max_parents: int | None = None
    arc_cost: float | None = None
    start: tuple[Arc, ...] = ()  # the arcs that it began with

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("score", self.score, SCORES)
        if self.max_parents is not None:
            require_count("max_parents", self.max_parents)
        if self.arc_cost:
            require_positive("arc_cost", self.arc_cost)

    def directed(self, arcs: list[Arc]) -> set[Arc]:
        """Those of the arcs that the constraints do not allow the other way round."""
        tier = {name: number for number, names in enumerate(self.tiers) for name in names}
        one_way = {*self.required, *((child, parent) for parent, child in self.forbidden)}
        return {
            (parent, child)
            for parent, child in arcs
            if (parent, child) in one_way or tier.get(parent, len(tier)) < tier.get(child, -1)
        }
