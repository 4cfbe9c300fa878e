"""The distribution under which an edit averages a parent out."""

from collections.abc import Sequence
from dataclasses import replace

from bnkit.inference.solvers import solver_for
from bnkit.model.evidence import Findings
from bnkit.model.graph import ancestry
from bnkit.model.model import Model
from bnkit.runtime.arrays import Array


def joint_of(model: Model, names: Sequence[str]) -> Array:
    """Only the nodes' ancestors matter, so the rest of the model may still lack its tables."""
    needed = ancestry(model, names)
    part = replace(model, nodes=tuple(node for node in model.nodes if node.name in needed))
    return solver_for(part).posterior(Findings({}, {}), part.positions_of(list(names)))
