"""Carrying counts over into an update, which keeps the bins and so must not keep hasty ones."""

import numpy as np

from bnkit.errors import DataError
from bnkit.learning.survey import are_measurements
from bnkit.model.model import Model
from bnkit.model.reordering import row_positions
from bnkit.runtime.arrays import Array

ENOUGH_TO_CHOOSE = 10_000  # cases, after which more would hardly change what a column becomes
_FEWEST_FOR_NO_CUT = 30  # with fewer cases, even a strong feature may not pay for a cut

_CURE = "call fit on all the rows, or on a shuffled sample of them first; or declare its `bins`"


def carried(before: Model, model: Model, position: int, counts: Array) -> Array:
    """Old counts, in a table that new states may have widened."""
    family = [model.nodes[member] for member in model.family(position)]
    moved = [np.array([m.variable.codes[s] for s in before[m.name].states]) for m in family]
    widened = np.zeros(model.table_shape(model.nodes[position]))
    widened.ravel()[row_positions([len(m.states) for m in family], moved)] = counts.ravel()
    return widened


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
                    f"to hold measurements, and an update cannot bin what is counted; {_CURE}"
                )
        elif bins and bins.supervised and not bins.edges:
            classes = before[bins.supervised].counts
            has_one_class = classes is not None and np.count_nonzero(classes.sum(axis=0)) < 2
            if has_one_class or cases < _FEWEST_FOR_NO_CUT:
                rows = "rows of one class" if has_one_class else f"only {cases:,.3g} cases"
                raise DataError(
                    f"{node.name} got a single bin from {rows}, and an update would keep that, "
                    f"so it could never tell anything; {_CURE}"
                )
