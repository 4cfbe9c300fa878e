"""Drawing cases: the discrete nodes from their exact posterior, and then the others given those."""

from collections.abc import Iterator

import numpy as np

from bnkit.inference.discrete import sampling as discrete
from bnkit.inference.gaussian.kernels.blocks import BELOW, Seen
from bnkit.inference.gaussian.solver import MixedSolver
from bnkit.inference.gaussian.versions import Rows, solve_versions
from bnkit.model.evidence import Findings
from bnkit.runtime.arrays import Array


def sample_blocks(
    solver: MixedSolver, findings: Findings, count: int, seed: int | None
) -> Iterator[Rows]:
    values, wanted = solver.values_of(findings)[:, None].copy(), np.arange(len(solver.places))

    def with_values(codes: Array, random: np.random.Generator) -> Rows:
        cases = Seen(values, np.zeros(codes.shape[1], np.int64), codes)
        return Rows(
            codes, solve_versions(solver, cases, wanted, BELOW, random, needs_fits=False).means
        )

    return discrete.sample_blocks(solver.possible(findings), findings, count, seed, with_values)
