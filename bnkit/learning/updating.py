"""Carrying counts over into an update, which keeps the bins and so must not keep hasty ones."""

from dataclasses import replace

import numpy as np

from bnkit.errors import DataError, NetworkError, listing
from bnkit.learning.survey import are_measurements
from bnkit.model.family import row_positions
from bnkit.model.model import Model
from bnkit.model.moments import Moments
from bnkit.model.rules import Normal, Table
from bnkit.runtime.arrays import Array

ENOUGH_TO_CHOOSE = 10_000  # cases, after which more would hardly change what a column becomes
_FEWEST_FOR_NO_CUT = 30  # with fewer cases, even a strong feature may not pay for a cut

_CURE = "call fit on all the rows, or on a shuffled sample of them first; or declare its `bins`"


def require_counts(model: Model) -> None:
    if edited := [node.name for node in model.nodes if node.rule.kind == "stand-in"]:
        raise NetworkError(
            f"an edit cost {listing(edited)} the counts that an update adds to; call fit on all the "
            "rows, or keep its numbers as an expert's with with_table or with_node"
        )


def with_old_counts(before: Model, model: Model, decay: float) -> Model:
    """The counts times the decay, in tables that new states may have widened."""

    def places(members: list[int]) -> Array:
        """Where each old combination of these nodes' states is among the new ones."""
        nodes = [model.nodes[member] for member in members if member not in model.continuous]
        moved = [np.array([n.variable.codes[s] for s in before[n.name].states]) for n in nodes]
        return row_positions([len(node.states) for node in nodes], moved)

    def carried(position: int, counts: Array | None) -> Array | None:
        if counts is None:
            return None
        widened = np.zeros(model.family(model.nodes[position]).shape)
        widened.ravel()[places(model.members(position))] = counts.ravel()
        return decay * widened

    nodes = []
    for position, node in enumerate(model.nodes):
        if isinstance(node.rule, Table):
            counts, inferred = (
                carried(position, each) for each in (node.counts, node.rule.inferred)
            )
            nodes.append(replace(node, rule=replace(node.rule, counts=counts, inferred=inferred)))
        elif old := node.moments:
            moments = Moments.of_nothing(model.family(node).switches.shape[0], old.means.shape[1])
            moments.put(places(model.members(position)), old.times(decay))
            nodes.append(replace(node, rule=Normal(moments=moments)))
    return model.with_nodes(nodes)


def require_lasting_choices(before: Model, model: Model) -> None:
    """Refuse to build on states or bins that the first rows were too few or too alike to choose."""
    is_binning = model.options.bins not in (None, "none")
    for node in before.nodes:
        if node.counts is None:
            continue
        bins, cases = node.variable.bins, node.counts.sum()
        is_target = bool(model.structure and model.structure.target == node.name)
        if is_binning and node.variable.is_open and not is_target and cases < ENOUGH_TO_CHOOSE:
            if are_measurements(model[node.name].states) and not are_measurements(node.states):
                raise DataError(
                    f"{node.name} got a state for each of its first few numbers, but it turns out "
                    f"to hold measurements, and an update cannot undo what is counted; {_CURE}"
                )
        elif bins and bins.is_learnt and not bins.edges:
            classes = before[bins.supervised].counts if bins.supervised else None
            has_one_class = classes is not None and np.count_nonzero(classes.sum(axis=0)) < 2
            if has_one_class or cases < _FEWEST_FOR_NO_CUT:
                rows = "rows of one class" if has_one_class else f"only {cases:,.3g} cases"
                raise DataError(
                    f"{node.name} got a single bin from {rows}, and an update would keep that, "
                    f"so it could never tell anything; {_CURE}"
                )
