"""Rows, written out once for each combination of the hidden switches that matter to them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.engine.factors import FREE, NOTHING, starts
from bnkit.inference.discrete import rows as discrete
from bnkit.inference.gaussian.kernels.blocks import HIDDEN, UNUSED, Seen
from bnkit.inference.gaussian.kernels.many_cases import Answers, Batch, solve_cases
from bnkit.inference.gaussian.kernels.one_case import TERMS_OF_AN_EQUATION
from bnkit.inference.gaussian.kernels.seen import add_densities, add_seen
from bnkit.inference.gaussian.kernels.sums import NO_SUMS, NO_WEIGHTS, Sums
from bnkit.inference.gaussian.solver import MixedSolver, overflow
from bnkit.model.evidence import Findings, findings_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.progress import report_progress
from bnkit.runtime.threads import in_parallel

MOST_VERSIONS = 512  # of one row; past that, its blocks are quicker apart
_FEWEST_CELLS, _MOST_CELLS = 30_000, 500_000  # of a thread's turn: nodes times versions
_TURNS = 4
FAR_LOG = -1e7  # below this log density, a sum over the blocks loses the small ones' digits
_SHORT = 32


class Rows(NamedTuple):
    codes: Array  # (nodes, rows); those of the continuous nodes are not read
    values: Array  # (continuous nodes, rows) NaN where it is not observed

    @property
    def size(self) -> int:
        return int(self.codes.shape[1])

    def findings(self, solver: MixedSolver, row: int) -> Findings:
        return findings_of(solver.model, self.codes[:, row], self.values[:, row])


class Versions:
    """Of some rows. `spread` has, for some nodes, the rows in which each takes every state in turn.

    The first `leading` of them vary slowest, and the versions that agree on those are a group.
    """

    def __init__(
        self, solver: MixedSolver, table: Rows, rows: Array, spread: dict[int, Array], leading: int
    ) -> None:
        self.solver, self.rows, self.far_rows = solver, rows, NOTHING
        sizes = {n: np.where(own[rows], solver.sizes[n], 1) for n, own in spread.items()}
        counts, within_group = np.ones((2, len(rows)), np.int64)
        for at, size in enumerate(sizes.values()):
            counts *= size
            within_group *= size if at >= leading else 1
        self.starts, self.cases = starts(counts), np.repeat(np.arange(len(rows)), counts)
        self._group_sizes, sources = (within_group, counts), np.repeat(rows, counts)
        self.codes = np.full((len(table.codes), len(self.cases)), FREE, np.int16)
        for node in solver.discrete:
            np.take(table.codes[node], sources, out=self.codes[node], mode="wrap")
        self.seen = Seen(table.values, sources, self.codes)
        rest = np.arange(len(sources)) - self.starts[self.cases] if sizes else NOTHING
        for at, node in reversed(list(enumerate(sizes))):
            states = rest
            if at:
                rest, states = np.divmod(rest, sizes[node][self.cases])
            np.copyto(self.codes[node], states, "unsafe", spread[node][sources])

    @cached_property
    def groups(self) -> Array:
        """Where each starts, and the last ends."""
        sizes, counts = self._group_sizes
        return starts(np.repeat(sizes, counts // sizes))

    def solve(
        self,
        wanted: Array = NOTHING,
        role: int = UNUSED,
        random: np.random.Generator | None = None,
    ) -> Answers:
        return solve_versions(self.solver, self.seen, wanted, role, random)

    def weigh(self, answers: Answers, log_priors: Array | None = None) -> tuple[Array, Array]:
        """The log of each version's share of its row, and each row's log density.

        A point mass that is met outweighs any density.
        """
        logs, points = answers.fits
        if log_priors is not None or not self.solver.is_pure:
            own = log_priors if log_priors is not None else self._log_priors
            logs = logs + own
        if len(logs) == len(self.rows):
            return np.where(logs > -np.inf, 0.0, logs), logs
        if points.any():
            points = np.where(logs > -np.inf, points, -1)
            most = np.maximum.reduceat(points, self.starts[:-1])
            logs = np.where(points < most[self.cases], -np.inf, logs)
        shares, totals = log_shares(logs, self.starts)
        self.far_rows = self.rows[(-np.inf < totals) & (totals < FAR_LOG)]
        return shares, totals

    @cached_property
    def _log_priors(self) -> Array:
        return discrete.score(self.solver, self.codes, None)[1]


def solve_versions(
    solver: MixedSolver,
    seen: Seen,
    wanted: Array,
    role: int,
    random: np.random.Generator | None = None,
    weights: Array = NO_WEIGHTS,
    sums: Sums = NO_SUMS,
    needs_fits: bool = True,
) -> Answers:
    """The `wanted` continuous nodes have this role. With `random`, their means are draws."""
    count, nodes = len(seen.cases), len(seen.values)
    asked = np.zeros(nodes, np.int64)
    asked[wanted] = role
    noise = random.standard_normal((count, nodes)) if random else np.empty((count, 0))
    variances = np.empty((len(wanted) if role == HIDDEN else 0, count))
    answers = Answers(np.zeros((2, count)), wanted, np.empty((len(wanted), count)), variances)
    equations, terms = solver.equations, count * TERMS_OF_AN_EQUATION * nodes
    if len(wanted) or (
        count and np.isnan(seen.values[:, seen.cases[0] : seen.cases[-1] + 1].min())
    ):
        run = solve_cases.sized(terms + count * equations.fill)
        run(equations, Batch(seen, asked, noise, weights), answers, sums)
    if needs_fits:
        add_densities.sized(terms / 4)(equations, seen, answers.fits)
    if len(weights):
        add_seen.sized(terms / 2)(equations.wiring, equations.numbers, seen, weights, sums)
    if not all(
        part.max(initial=0) < np.inf for part in (answers.fits[0], answers.means, variances)
    ):
        raise overflow()
    return answers


def log_shares(logs: Array, ends: Array) -> tuple[Array, Array]:
    """Each as a share of its stretch, and the log of each stretch's sum."""
    lengths = np.diff(ends)
    if lengths[0] <= _SHORT and (lengths == lengths[0]).all():  # reduceat is slow on these
        columns = logs.reshape(-1, lengths[0]).T.copy()
        tops = columns.max(axis=0)
        columns -= np.where(tops > -np.inf, tops, 0)
        sums = np.log(np.maximum(np.exp(columns).sum(axis=0), 1))
        return (columns - sums).T.ravel(), tops + sums
    tops = np.maximum.reduceat(logs, ends[:-1])
    shifted = logs - np.repeat(np.where(tops > -np.inf, tops, 0), lengths)
    sums = np.log(np.maximum(np.add.reduceat(np.exp(shifted), ends[:-1]), 1))
    return shifted - np.repeat(sums, lengths), tops + sums


def split(
    solver: MixedSolver,
    table: Rows,
    work_on: Callable[[Versions], None],
    wanted: Array = NOTHING,
    leading: Array = NOTHING,
    repeats_far_rows: bool = True,
) -> Iterator[int]:
    """Work on the rows' versions, on all cores, and give those with too many, or too far out.

    The `leading` nodes take each state too, where a row lacks them.
    """
    spread = {node: table.codes[node] < 0 for node in leading.tolist()}
    spread = _hidden_switches(solver, table, wanted, spread)
    counts = np.ones(table.size)
    for node, is_spread in spread.items():
        counts = np.minimum(counts * np.where(is_spread, solver.sizes[node], 1), MOST_VERSIONS + 1)
    easy, hard = (
        np.flatnonzero(counts <= MOST_VERSIONS),
        np.flatnonzero(counts > MOST_VERSIONS).tolist(),
    )
    cells = np.cumsum(counts[easy]) * (len(table.codes) + solver.equations.fill // 20)
    if len(easy):
        turn = min(max(cells[-1] / _TURNS + 1, _FEWEST_CELLS), _MOST_CELLS)
        turns = np.split(easy, np.unique(np.searchsorted(cells, np.arange(turn, cells[-1], turn))))

        def take_turn(rows: Array) -> Array:
            work_on(versions := Versions(solver, table, rows, spread, len(leading)))
            return versions.far_rows

        for far_rows in in_parallel(take_turn, (rows for rows in turns if len(rows))):
            hard += far_rows.tolist() if repeats_far_rows else []
    for done, row in enumerate(hard):
        report_progress("Rows with many hidden switches", done, len(hard))
        yield row


def _hidden_switches(
    solver: MixedSolver, table: Rows, wanted: Array, first: dict[int, Array]
) -> dict[int, Array]:
    """After the `first`, each switch with the rows that lack it and need an equation that has it."""
    wiring, spread = solver.equations.wiring, dict(first)
    lacking = {node: table.codes[node] < 0 for node in np.unique(wiring.switches).tolist()}
    lacking = {node: rows for node, rows in lacking.items() if node not in first and rows.any()}
    if not lacking:
        return spread
    is_needed = ~np.isnan(table.values)
    is_needed[wanted] = True
    for node in solver.equations.downwards[::-1].tolist():
        is_needed[wiring.parents[slice(*wiring.parent_start[node : node + 2])]] |= is_needed[node]
        for switch in wiring.switches[slice(*wiring.switch_start[node : node + 2])].tolist():
            if switch in lacking:
                spread[switch] = spread.get(switch, False) | (lacking[switch] & is_needed[node])
    return spread
