"""Drawing cases forwards through the tables, parents first."""

from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import Factors, table_in
from bnkit.runtime.arrays import Array
from bnkit.runtime.compiling import Kernel

_DRAWN, _WEIGHED = 1, 2  # a variable's roles, as bits


class _Route(NamedTuple):
    variables: Array  # parents first
    roles: Array  # (all variables,)
    thresholds: Array  # running sums to draw from, laid out like the tables
    log_ratios: Array  # what each cell adds to a case's log weight, likewise


@partial(Kernel, vectorised=True)
def _walk(factors: Factors, route: _Route, draws: Array, codes: Array, log_weights: Array) -> None:
    """For all cases at once. `codes` is (variables, cases), and `draws` has a row for each one drawn."""
    rows, used = np.empty(codes.shape[1], np.uint32), 0
    for variable in route.variables:
        states, row_width = codes[variable], np.uint32(factors.sizes[variable])
        for case in range(len(rows)):
            rows[case] = 0
        for at in range(factors.family_start[variable], factors.family_start[variable + 1] - 1):
            parent, width = codes[factors.family[at]], factors.sizes[factors.family[at]]
            for case in range(len(rows)):
                rows[case] = rows[case] * width + parent[case]
        start, end = factors.table_start[variable], factors.table_start[variable + 1]
        if route.roles[variable] & _DRAWN:
            table, uniform = route.thresholds[start:end], draws[used]
            used += 1
            for case in range(len(rows)):
                first, state = rows[case] * row_width, 0
                for cell in range(first, first + row_width - np.uint32(1)):
                    state += int(uniform[case] >= table[cell])
                states[case] = state
        if route.roles[variable] & _WEIGHED:
            ratios = route.log_ratios[start:end]
            for case in range(len(rows)):
                log_weights[case] += ratios[rows[case] * row_width + np.uint32(states[case])]


class Walker:
    """Draws the `drawn` variables given their parents, and weighs the `given` ones.

    `proposals` has tables to draw some variables from in place of their own, which weighs them too.
    """

    def __init__(
        self,
        factors: Factors,
        drawn: Array,
        given: Array | None = None,
        proposals: Mapping[int, Array] = MappingProxyType({}),
    ) -> None:
        roles = np.where(drawn, _DRAWN, 0 if given is None else _WEIGHED * given)
        roles[list(proposals)] |= _WEIGHED
        thresholds, log_ratios = np.empty((2, len(factors.values)))
        self._route = _Route(factors.order[roles[factors.order] > 0], roles, thresholds, log_ratios)
        self._factors, self._drawn_count = factors, int(np.count_nonzero(drawn))
        for variable in self._route.variables.tolist():
            table = table_in(factors, factors.values, variable)
            proposal = proposals.get(variable, table)
            if drawn[variable]:
                sums = np.cumsum(proposal, axis=1)
                # Exactly 1 from the last possible state onwards.
                table_in(factors, thresholds, variable)[:] = sums / sums[:, -1:]
            if roles[variable] & _WEIGHED:
                with np.errstate(divide="ignore", invalid="ignore"):
                    ratios = np.log(table / proposal if drawn[variable] else table)
                table_in(factors, log_ratios, variable)[:] = ratios

    def walk(self, codes: Array, random: np.random.Generator, total_cases: int) -> Array:
        """Fill in `codes`, and return each case's log weight."""
        draws = random.random((self._drawn_count, codes.shape[1]))
        log_weights = np.zeros(codes.shape[1])
        run = _walk.sized(3 * total_cases * len(self._route.variables))
        run(self._factors, self._route, draws, codes, log_weights)
        return log_weights
