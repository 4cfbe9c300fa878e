"""Regressions from moments, which add up: those that a node has, those seen, and those that EM expects."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnkit.errors import DataError, listing
from bnkit.inference.gaussian.equations import with_numbers
from bnkit.inference.gaussian.kernels.blocks import NONE
from bnkit.inference.gaussian.ledger import AllMoments, Bundle
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.learning.estimators.first_guess import Guesser
from bnkit.learning.estimators.setting import Expectation, Setting
from bnkit.model import regression
from bnkit.model.family import Family
from bnkit.model.priors import is_blind, normal_strength
from bnkit.model.regression import Prior, Regressions
from bnkit.model.rules import Normal, Rule
from bnkit.runtime.arrays import Array

_SPARE_CASES = 3  # beyond a node's parents, that make the cases seen enough to start from


class Fitted(NamedTuple):
    """Of one bundle."""

    numbers: Array
    prior: Prior


class NormalEstimator:
    """Learns some continuous nodes. To EM, its parameters are a `Fitted` for each of their bundles."""

    def __init__(self, setting: Setting, positions: list[int]) -> None:
        assert setting.tallier.ledger
        self._setting, self._model, self._ledger = setting, setting.model, setting.tallier.ledger
        model, self._positions = self._model, list(setting.model.continuous)
        self._learnt = {model.continuous[position] for position in positions}
        had = {model.continuous[p]: own for p in positions if (own := model.nodes[p].moments)}
        self._known = self._ledger.from_nodes(had) + setting.tally.moments
        self._bundles = [b for b in self._ledger.bundles if b.nodes[0] in self._learnt]
        self._strength = normal_strength(model.options)
        self.remarks: list[str] = []

    @staticmethod
    def placeholder(family: Family) -> Rule:
        return Normal(np.ones((family.switches.shape[0], len(family.columns))))

    def _regressions(self, moments: AllMoments) -> Iterator[tuple[Bundle, Regressions]]:
        for bundle, own in zip(self._ledger.bundles, moments, strict=True):
            if bundle.nodes[0] in self._learnt:
                yield bundle, Regressions(own, bundle.starts[:-1])

    def _prior(self, bundle: Bundle, fitted: Regressions, strength: float) -> Prior:
        return fitted.prior(
            strength, np.repeat(self._is_blind[bundle.nodes], np.diff(bundle.starts))
        )

    @cached_property
    def _is_blind(self) -> Array:
        model = self._model
        if not any(node.variable.hidden for node in model.nodes):
            return np.zeros(len(self._positions), bool)
        return np.array([is_blind(model, model.nodes[position]) for position in self._positions])

    def rules(self, expected: Expectation | None) -> dict[int, Rule]:
        moments = self._with(expected) if expected else self._known
        flat, self.remarks = np.zeros(self._ledger.wiring.number_start[-1]), []
        for bundle, fitted in self._regressions(moments):
            bundle.put(flat, fitted.numbers(self._prior(bundle, fitted, self._strength)))
            self._look_at(bundle, fitted)
        by_node, ends = self._ledger.by_node(moments), self._ledger.wiring.number_start.tolist()
        return {
            self._positions[node]: Normal(
                flat[ends[node] : ends[node + 1]].reshape(len(by_node[node].cases), -1),
                by_node[node],
            )
            for node in self._learnt
        }

    def _look_at(self, bundle: Bundle, fitted: Regressions) -> None:
        """Refuse a node without cases, and remark on those whose cases leave something open."""

        def names(flags: Array) -> str:
            return listing(
                self._model.names[self._positions[n]] for n in np.array(bundle.nodes)[flags]
            )

        def anywhere(flags: Array) -> Array:
            return np.asarray(np.logical_or.reduceat(flags, bundle.starts[:-1]))

        if not fitted.whole.cases.all():
            raise DataError(
                f"no row shows {names(fitted.whole.cases == 0)}, or any node below it, so it has no "
                "scale to learn; give it a mean and an sd, or leave it out"
            )
        moments, counts = fitted.moments, (bundle.cells[:, 1:-1] != NONE).sum(axis=1)
        remarks = {
            "Collinear or constant parents, whose slopes the data cannot tell apart": anywhere(
                (moments.ranks < counts) & ~fitted.is_undetermined
            ),
            "Too few cases in some row, which borrows from the node's other rows": anywhere(
                fitted.is_undetermined
            ),
            "Hardly more cases than slopes, so the fit is too close and its intervals too narrow": anywhere(
                (fitted.spare < counts) & ~fitted.is_undetermined
            ),
            "No noise in some row, whose cases all lie on one line or value": anywhere(
                fitted.is_exact
            ),
        }
        self.remarks += [
            f"{what}: {names(flags)}" for what, flags in remarks.items() if flags.any()
        ]

    @cached_property
    def _seen(self) -> AllMoments:
        return self._known + self._setting.tally.shown_moments

    def _with(self, expected: Expectation) -> AllMoments:
        """A row whose seen cases have no noise stays so, unless the others show more than a prior would.

        EM would only creep towards that, and leave each such row with a tiny sd of its own.
        """
        totals = list(self._known + expected.moments)
        for at, (numbers, is_exact) in self._exact_rows.items():
            allowed = 2 * totals[at].cases * numbers[:, -1] ** 2
            rows = is_exact & (regression.strayed(totals[at], numbers) <= allowed)
            totals[at] = regression.on_lines(totals[at], numbers, rows)
        return AllMoments(totals)

    @cached_property
    def _exact_rows(self) -> dict[int, tuple[Array, Array]]:
        """By bundle, the lines of the seen cases with the sds that EM starts from, and which rows."""
        found = {}
        for bundle, fitted in self._regressions(self._seen):
            if (is_exact := fitted.is_exact & (fitted.spare >= _SPARE_CASES)).any():
                numbers = fitted.numbers(fitted.prior(0))
                numbers[:, -1] = self._first_numbers(bundle, fitted, max(self._strength, 1))[:, -1]
                found[[own is bundle for own in self._ledger.bundles].index(True)] = (
                    numbers,
                    is_exact,
                )
        return found

    def _first_numbers(self, bundle: Bundle, fitted: Regressions, strength: float = 1.0) -> Array:
        """Whatever the prior, an sd of 0 at the start would rule rows out."""
        numbers = fitted.numbers(self._prior(bundle, fitted, strength))
        sizes = np.where(
            fitted.spread > 0, np.sqrt(fitted.spread), np.abs(fitted.whole.means[:, -1])
        )
        least = 1e-6 * np.repeat(np.where(sizes > 0, sizes, 1), np.diff(bundle.starts))
        numbers[:, -1] = np.maximum(numbers[:, -1], least)
        return numbers

    @cached_property
    def _unanchored(self) -> list[int]:
        """Too few rows show the whole family of each."""
        seen = self._ledger.by_node(self._seen)
        return [
            n for n in self._learnt if seen[n].cases.sum() < seen[n].means.shape[1] + _SPARE_CASES
        ]

    @property
    def needs_restarts(self) -> bool:
        return bool(self._unanchored)

    @cached_property
    def _guesser(self) -> Guesser:
        return Guesser(self._model, self._setting.to_infer)

    def start(self, random: np.random.Generator) -> list[Fitted]:
        moments = self._seen
        if self._unanchored:
            guessed = self._ledger.by_node(self._ledger.seen(*self._guesser.completed(random)))
            own = {node: guessed[node] for node in self._unanchored}
            moments = moments + self._ledger.from_nodes(own)
        return [
            Fitted(self._first_numbers(bundle, fitted), self._prior(bundle, fitted, self._strength))
            for bundle, fitted in self._regressions(moments)
        ]

    def installed(self, solver: MixedSolver, parameters: list[Fitted]) -> MixedSolver:
        flat = solver.equations.numbers.copy()
        for bundle, own in zip(self._bundles, parameters, strict=True):
            bundle.put(flat, own.numbers)
        return solver.with_equations(with_numbers(solver.equations, flat))

    def maximise(self, expected: Expectation, parameters: list[Fitted]) -> list[Fitted]:
        """The prior comes from the moments too. It follows them only where the objective gains."""
        found = []
        regressions = self._regressions(self._with(expected))
        for (bundle, fitted), (_, old) in zip(regressions, parameters, strict=True):
            new = self._prior(bundle, fitted, self._strength)
            old = _chosen(old.scatter > 0, old, new)  # a row that had no cases had no prior
            numbers = fitted.numbers(old)
            gains = regression.log_priors(new, numbers) >= regression.log_priors(old, numbers)
            found.append(
                Fitted(numbers, _chosen(gains & ((new.scatter > 0) | (old.scatter == 0)), new, old))
            )
        return found

    def log_prior(self, parameters: list[Fitted]) -> float:
        """With the likelihood of the cases that EM need not infer."""
        known = zip(self._ledger.bundles, self._known, strict=True)
        moments = [own for bundle, own in known if bundle.nodes[0] in self._learnt]
        return sum(
            regression.log_priors(prior, numbers).sum() + regression.log_likelihood(own, numbers)
            for own, (numbers, prior) in zip(moments, parameters, strict=True)
        )


def _chosen(rows: Array, first: Prior, second: Prior) -> Prior:
    return Prior(
        *(np.where(rows, one.T, other.T).T for one, other in zip(first, second, strict=True))
    )
