"""Questions about every row of a table, for a network with continuous nodes.

A row is written out in one version for each combination of its hidden switches. The discrete engine
and the equations then each score all versions at once. A row with too many is asked about by itself.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from bnkit.engine.factors import NOTHING
from bnkit.errors import ImpossibleEvidenceError
from bnkit.inference.discrete import rows as discrete
from bnkit.inference.discrete.posterior import log_joint_of
from bnkit.inference.gaussian.kernels.blocks import BELOW, HIDDEN, UNUSED
from bnkit.inference.gaussian.ledger import AllMoments, Ledger
from bnkit.inference.gaussian.mixture import Mixture
from bnkit.inference.gaussian.sampling import sample_blocks
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.inference.gaussian.versions import Rows, Versions, log_shares, solve_versions, split
from bnkit.runtime.arrays import Array


def log_densities(solver: MixedSolver, rows: Rows) -> Array:
    found = np.empty(rows.size)

    def together(versions: Versions) -> None:
        found[versions.rows] = versions.weigh(versions.solve())[1]

    for row in split(solver, rows, together):
        found[row] = solver.log_probability(rows.findings(solver, row))
    return found


def log_posteriors(solver: MixedSolver, rows: Rows, target: int) -> Array:
    """For a discrete node that no row shows, (rows, states). All -inf for an impossible row."""
    size = solver.sizes[target]
    found = np.full((rows.size, size), -np.inf)

    def together(versions: Versions) -> None:
        logs = versions.weigh(versions.solve())[0]
        if len(logs) > size * len(versions.rows):
            logs = log_shares(logs, versions.groups)[1]
        found[versions.rows] = logs.reshape(-1, size)

    for row in split(solver, rows, together, leading=np.array([target])):
        with suppress(ImpossibleEvidenceError):
            findings = rows.findings(solver, row)
            logs = log_joint_of(solver.given(findings), findings, target)
            found[row] = logs - np.logaddexp.reduce(logs)
    return found


def summaries(
    solver: MixedSolver,
    rows: Rows,
    target: int,
    summarise: Callable[[Mixture, Array], Array],
    width: int,
) -> Array:
    """For a continuous node that no row shows, (rows, width). NaN for an impossible row.

    `summarise` takes mixtures that lie end to end, and where each starts.
    """
    found, wanted = np.full((rows.size, width), np.nan), np.array([solver.model.continuous[target]])

    def together(versions: Versions) -> None:
        answers = versions.solve(wanted, HIDDEN)
        logs, totals = versions.weigh(answers)
        mixtures = Mixture(np.exp(logs), answers.means[0], np.sqrt(answers.variances[0]))
        own = summarise(mixtures, versions.starts)
        found[versions.rows] = np.where(totals[:, None] > -np.inf, own, np.nan)

    for row in split(solver, rows, together, wanted):
        with suppress(ImpossibleEvidenceError):
            mixture = solver.mixture(rows.findings(solver, row), target)
            found[row] = summarise(mixture, np.array([0, len(mixture.means)]))
    return found


def complete(solver: MixedSolver, rows: Rows, nodes: Array) -> tuple[Rows, Array]:
    """With the gaps of these nodes filled, and whether each row is possible.

    The discrete ones take their most probable joint state, and each continuous one its mean.
    """
    filled, is_possible = Rows(rows.codes.copy(), rows.values.copy()), np.zeros(rows.size, bool)
    places = solver.model.continuous
    wanted = np.array([places[node] for node in nodes.tolist() if node in places], np.int64)
    chosen = np.array([node for node in nodes.tolist() if node not in places], np.int64)
    wanted = wanted[np.isnan(rows.values.sum(axis=1))[wanted]]
    chosen = chosen[rows.codes.min(axis=1, initial=0)[chosen] < 0]
    # Under a switch that is summed out, each choice must be a group of versions.
    has_sums = len(np.setdiff1d(solver.equations.wiring.switches, nodes)) > 0

    def together(versions: Versions) -> None:
        answers = versions.solve(wanted, BELOW)
        logs, totals = versions.weigh(answers)
        is_possible[versions.rows] = totals > -np.inf
        means = answers.means
        if len(logs) > len(totals):
            means = np.add.reduceat(np.exp(logs) * means, versions.starts[:-1], axis=1)
        for place, own in zip(wanted.tolist(), means, strict=True):
            filled.values[place, versions.rows] = own
        if len(chosen):
            codes, logs = discrete.complete(solver, versions.codes, chosen)
            groups = versions.groups if has_sums else np.arange(len(logs) + 1)
            logs = log_shares(versions.weigh(answers, logs)[0], groups)[1]
            firsts = groups[_best(logs, np.searchsorted(groups, versions.starts))]
            filled.codes[np.ix_(chosen, versions.rows)] = codes[np.ix_(chosen, firsts)]

    for row in split(solver, rows, together, wanted, chosen if has_sums else NOTHING):
        findings = rows.findings(solver, row)
        with suppress(ImpossibleEvidenceError):
            gaps = solver.places[wanted[np.isnan(rows.values[wanted, row])]].tolist()
            mixture_of = solver.all_marginals(findings, gaps)[1]
            filled.values[[places[node] for node in gaps], row] = [mixture_of(n).mean for n in gaps]
            if len(chosen):
                filled.codes[chosen, row] = solver.most_probable(findings, chosen.tolist())[0][
                    chosen
                ]
            is_possible[row] = True
    return Rows(
        filled.codes, np.where(np.isnan(rows.values), filled.values, rows.values)
    ), is_possible


def _best(logs: Array, starts: Array) -> Array:
    """The first of the highest, in each stretch."""
    is_best = logs >= np.repeat(np.maximum.reduceat(logs, starts[:-1]), np.diff(starts)) - 1e-12
    places = np.where(is_best, np.arange(len(logs)), len(logs))
    return np.asarray(np.minimum.reduceat(places, starts[:-1]))


def draw(solver: MixedSolver, rows: Rows, random: np.random.Generator) -> Rows:
    """With every gap drawn from its posterior. Each row must be possible."""
    filled = Rows(rows.codes.copy(), rows.values.copy())
    wanted = np.arange(len(rows.values))
    chosen = np.setdiff1d(np.arange(len(rows.codes)), solver.places)
    seed = int(random.integers(2**62))

    def together(versions: Versions) -> None:
        own = np.random.default_rng([seed, int(versions.rows[0])])
        answers = versions.solve(wanted, BELOW, own)
        logs = versions.weigh(answers)[0]
        drawn = _best(logs + own.gumbel(size=len(logs)), versions.starts)
        filled.values[:, versions.rows] = answers.means[:, drawn]
        if len(chosen):
            codes = np.ascontiguousarray(versions.codes[:, drawn])
            filled.codes[:, versions.rows] = discrete.complete(solver, codes, chosen, own)[0]

    for row in split(solver, rows, together, wanted):
        [drawn] = sample_blocks(solver, rows.findings(solver, row), 1, seed + row)
        filled.codes[:, row], filled.values[:, row] = drawn.codes[:, 0], drawn.values[:, 0]
    filled.codes[solver.places] = 0
    return filled


def expectations(
    solver: MixedSolver, rows: Rows, weights: Array, ledger: Ledger
) -> tuple[Array, AllMoments, Array]:
    """The expected counts, laid out like the tables; the expected moments; each row's log density."""
    log_totals, parts = np.empty(rows.size), {}
    no_counts = np.zeros(solver.factors.table_start[-1])

    def together(versions: Versions) -> None:
        shares, sums, counts, totals = weights[versions.rows], ledger.new_sums(), no_counts, None
        if len(versions.cases) > len(shares):
            logs, totals = versions.weigh(versions.solve())
            shares = shares[versions.cases] * np.exp(logs)
        answers = solve_versions(
            solver, versions.seen, NOTHING, UNUSED, None, shares, sums, totals is None
        )
        logs = np.zeros(len(shares))
        if not solver.is_pure:
            kept = np.flatnonzero(shares > 0)
            codes = (
                versions.codes if len(kept) == len(shares) else versions.codes.take(kept, axis=1)
            )
            counts, logs = discrete.expected_counts(solver, codes, shares[kept])
        log_totals[versions.rows] = logs + answers.fits[0] if totals is None else totals
        parts[int(versions.rows[0])] = counts, ledger.moments(sums, solver.equations.numbers)

    hard = list(split(solver, rows, together, repeats_far_rows=False))
    total, sums = no_counts.copy(), ledger.new_sums()
    for row in hard:
        findings = rows.findings(solver, row)
        conditioned = solver.conditioned(findings)
        counts, log_totals[row] = conditioned.expected_counts()
        if log_totals[row] > -math.inf:
            total += weights[row] * counts
            solver.solve(findings, (), weights[row] * conditioned.all_weights(), sums)
    ordered = [parts[first] for first in sorted(parts)]
    if hard or not ordered:
        ordered.append((total, ledger.moments(sums, solver.equations.numbers)))
    all_counts, all_moments = zip(*ordered, strict=True)
    return sum(all_counts, no_counts), sum(all_moments[1:], all_moments[0]), log_totals
