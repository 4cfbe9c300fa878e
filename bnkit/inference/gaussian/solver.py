"""The questions about one case, for a network with continuous nodes."""

import copy
import math
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from bnkit.engine.factors import with_last_variables
from bnkit.engine.limits import too_slow
from bnkit.engine.run import Engine
from bnkit.errors import NetworkError, TooLargeError, listing
from bnkit.inference.discrete import joint
from bnkit.inference.discrete.conflicts import impossible
from bnkit.inference.discrete.lowering import Lowered
from bnkit.inference.discrete.marginals import marginals
from bnkit.inference.discrete.most_probable import most_probable
from bnkit.inference.discrete.posterior import posterior
from bnkit.inference.gaussian.conditioning import Conditioned, Switches
from bnkit.inference.gaussian.equations import Equations, equations_of
from bnkit.inference.gaussian.kernels.blocks import HIDDEN
from bnkit.inference.gaussian.kernels.one_case import (
    MOST_COMPONENTS,
    TERMS_OF_AN_EQUATION,
    Case,
    Solved,
    solve_case,
)
from bnkit.inference.gaussian.kernels.sums import NO_SUMS, NO_WEIGHTS, Sums
from bnkit.inference.gaussian.mixture import Mixture
from bnkit.model.evidence import Findings
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array
from bnkit.runtime.memory import cell_limit
from bnkit.runtime.threads import interruptibly
from bnkit.runtime.time_limit import hurried, time_limit

_LONG = 5e7  # terms, past which a call must not keep Ctrl-C waiting
_SECONDS_OF_A_TERM = 2e-9
_CELLS_OF_A_COMPONENT = 8  # its own numbers, and the engine's
_MOST_KEPT_ENGINES = 32
_SECONDS_TOGETHER = 2.0


class MixedSolver(Lowered):
    """The equations give each block's density under its switches, and the engine weighs those."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        tables = [model.full_table(model.nodes[position]) for position in model.continuous]
        self.equations: Equations = equations_of(model, tables)
        self.places = np.array(list(model.continuous), np.int64)  # their positions in the model
        self.discrete = [at for at in range(len(model.nodes)) if at not in model.continuous]
        self.is_pure = not self.discrete
        self._no_values = np.full(len(tables), np.nan)
        self._engines: dict[tuple[Switches, ...], Engine] = {}
        self.origin: MixedSolver | None = None  # of a twin that conditioning made

    def with_values(self, values: Array) -> "MixedSolver":
        twin = super().with_values(values)
        twin._engines = {}
        return twin

    def with_equations(self, equations: Equations) -> "MixedSolver":
        twin = copy.copy(self)
        twin.equations = equations
        return twin

    def engine_for(self, blocks: tuple[Switches, ...]) -> Engine:
        """With room for a table over each of these. Its plans serve any case with the same gaps."""
        if (engine := self._engines.get(blocks)) is None:
            if len(self._engines) >= _MOST_KEPT_ENGINES:
                self._engines.clear()
            engine = self._engines[blocks] = Engine(with_last_variables(self.factors, blocks))
        return engine

    def values_of(self, findings: Findings) -> Array:
        """Each continuous node's value, or NaN."""
        values, places = self._no_values.copy(), self.model.continuous
        cells: Any = values.data  # a memoryview sets single cells in half the time
        for node, number in findings.numbers.items():
            cells[places[node]] = number
        return values

    def conditioned(self, findings: Findings, asked: Iterable[int] = ()) -> Conditioned:
        """`asked` are the continuous nodes whose posteriors will be wanted."""
        return Conditioned(self, findings, self.solve(findings, asked))

    def solve(
        self,
        findings: Findings,
        asked: Iterable[int],
        weights: Array = NO_WEIGHTS,
        sums: Sums = NO_SUMS,
    ) -> Solved:
        roles = np.zeros(len(self._no_values), np.int64)
        for node in asked:
            roles[self.model.continuous[node]] = HIDDEN
        case = Case(self.values_of(findings), roles, self.encode(findings), weights)
        call = solve_case.compiled if solve_case.mode != "never" else None
        call = call or solve_case.sized(TERMS_OF_AN_EQUATION * len(roles) + self.equations.fill)
        most_cells = cell_limit() / _CELLS_OF_A_COMPONENT
        solved: Solved = call(
            self.equations, case, min(solve_case.allowance(), _LONG), most_cells, sums
        )
        if not solved.is_done and solved.cost.terms * _SECONDS_OF_A_TERM <= time_limit():
            call = solve_case.sized(
                solved.cost.terms if solved.cost.components <= MOST_COMPONENTS else 0
            )
            solved = interruptibly(call, self.equations, case, math.inf, most_cells, sums)
        if not solved.is_done:
            raise self._too_many(solved)
        if not solved.log_density < math.inf or (
            len(solved.moments) and not solved.moments[:, 1].max() < math.inf
        ):
            raise overflow()
        return solved

    def _too_many(self, solved: Solved) -> TooLargeError:
        starts, switches, places = solved.outline
        if len(starts) == 1:
            return too_slow(solved.cost.terms * _SECONDS_OF_A_TERM)
        own = switches[slice(*starts[solved.cost.largest : solved.cost.largest + 2, 0]), 0]
        count, names = solved.cost.components, self.model.names
        shown = (
            f"{count:,.0f}" if count < 1e12 else f"{count:.1e}" if count < 1e200 else "over 1e200"
        )
        limit = f"{MOST_COMPONENTS:,}" if count > MOST_COMPONENTS else "memory or time"
        return TooLargeError(
            f"the exact answer is a mixture of {shown} components, one for each combination of "
            f"{listing((names[node] for node in sorted(own)), 6)}; that is over the limit of "
            f"{limit}. Ask for an approximate posterior with method='weighting', or observe some "
            "of those nodes. Without continuous evidence, `sample` works too"
        )

    def given(self, findings: Findings) -> Lowered:
        solver = self.origin or self
        return solver.conditioned(findings).lowered if findings.numbers else solver

    def posterior(self, findings: Findings, targets: list[int]) -> Array:
        """Of discrete nodes."""
        return posterior(self.possible(findings), findings, targets)

    def possible(self, findings: Findings) -> Lowered:
        """As `given`, unless the continuous findings cannot hold."""
        return self._checked(self.conditioned(findings)).lowered if findings.numbers else self

    def _checked(self, conditioned: Conditioned) -> Conditioned:
        """The engine checks the rest, as it answers."""
        if conditioned.solved.log_density == -math.inf or (
            conditioned.is_mixed and conditioned.lowered.log_scale == -math.inf
        ):
            raise impossible(self, conditioned.findings)
        return conditioned

    def components(self, findings: Findings, node: int) -> tuple[Switches, Mixture]:
        """A continuous node's posterior, and the switches that tell its components apart."""
        conditioned = self._checked(self.conditioned(findings, [node]))
        found = conditioned.components(node)
        needs_check = not found[0] and (findings.hard or findings.soft or conditioned.is_mixed)
        if needs_check and joint.log_probability(conditioned.lowered, findings) == -math.inf:
            raise impossible(self, findings)
        return found

    def mixture(self, findings: Findings, node: int) -> Mixture:
        return self.components(findings, node)[1]

    def marginals(self, findings: Findings) -> Array:
        """Of the discrete nodes."""
        return marginals(self.possible(findings), findings)

    def all_marginals(
        self, findings: Findings, nodes: Collection[int] | None = None
    ) -> tuple[Array, Callable[[int], Mixture]]:
        """The discrete nodes' posteriors, and what gives that of each of some continuous ones."""
        nodes = self.model.continuous if nodes is None else nodes
        try:
            with hurried(_SECONDS_TOGETHER):
                conditioned = self._checked(self.conditioned(findings, nodes))
        except TooLargeError:  # alone, each node leaves out the switches that lie below it
            deepest_first = (node for node in reversed(self.model.order) if node in nodes)
            each = {node: self.mixture(findings, node) for node in deepest_first}
            return self.marginals(findings), each.__getitem__
        found = (
            np.ones(self.state_count) if self.is_pure else marginals(conditioned.lowered, findings)
        )
        conditioned.weigh_all(found)
        return found, conditioned.mixture

    def log_probability(self, findings: Findings) -> float:
        if self.is_pure:
            return float(self.solve(findings, ()).log_density)
        return joint.log_probability(self.given(findings), findings)

    def most_probable(self, findings: Findings, over: list[int] | None) -> tuple[Array, float]:
        """Of discrete nodes, with the continuous ones integrated out."""
        names = [self.model.names[node] for node in over or () if node in self.model.continuous]
        if names or self.is_pure:
            raise NetworkError(
                f"most_probable is about discrete nodes, and {listing(names) or 'every node'} is "
                "continuous; query it for its mean, or for a quantile"
            )
        return most_probable(self.possible(findings), findings, over)


def overflow() -> TooLargeError:
    return TooLargeError(
        "a mean or a variance is past what a double can hold, as down a long chain of slopes above 1"
    )
