"""What a fit used, what it left out, and how far its tables can be trusted."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bnkit.model.model import Model

THIN = 5  # a table row with fewer cases than this is listed
_MOST_LISTED = 20  # for each node


class ThinRow(NamedTuple):
    node: str
    given: str
    cases: float


@dataclass(frozen=True)
class Fit:
    """Log-likelihood is in nats, for these rows under the fitted tables. A higher BIC is better."""

    rows_used: int
    weight: float
    rows_dropped: dict[str, int]  # by reason
    missing_cells: dict[str, int]  # by column
    thin_rows: list[ThinRow]  # the thinnest of each node
    thin_row_count: int
    log_likelihood: float
    parameters: int
    objectives: tuple[float, ...] = ()  # EM's, one for each iteration
    converged: bool = True
    ignored_columns: dict[str, str] = field(default_factory=dict)  # with the reason
    remarks: tuple[str, ...] = ()  # on continuous nodes whose cases leave something open

    @property
    def rows(self) -> int:
        return self.rows_used + sum(self.rows_dropped.values())

    @property
    def iterations(self) -> int:
        return len(self.objectives)

    @property
    def bic(self) -> float:
        return self.log_likelihood - self.parameters * math.log(max(self.weight, 1)) / 2


def thin_rows(model: Model) -> tuple[list[ThinRow], int]:
    listed, total = [], 0
    for node in model.nodes:
        cases = node.cases
        if cases is not None and not node.rule.needs_fixed_states and cases.min() < THIN:
            thin = np.flatnonzero(cases < THIN)
            total += len(thin)
            thinnest = thin[np.argsort(cases[thin], kind="stable")[:_MOST_LISTED]].tolist()
            listed += [
                ThinRow(node.name, model.family(node).switches.describe_row(r), float(cases[r]))
                for r in thinnest
            ]
    return sorted(listed, key=lambda row: row.cases), total
