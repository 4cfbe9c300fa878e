"""Classes that come as 0, 1, ... for a node whose states have names."""

from dataclasses import replace

from bnkit.errors import DataError, listing
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.variable import Variable
from bnkit.runtime.arrays import Array


def with_numbered_classes(model: Model, target: Node, classes: Array) -> Model:
    """`cross_val_predict` turns the labels into 0, 1, ... in sorted order before `fit` sees them."""
    variable, numbers = target.variable, tuple(map(str, range(len(target.states))))
    is_numbered = classes.dtype.kind in "iu" and set(map(str, classes)) <= set(numbers)
    if variable.is_open or not is_numbered or min(map(variable.match, classes)) >= 0:
        return model
    involved = [node for node in model.nodes if target.name in (node.name, *node.parents)]
    if any(node.rule.needs_fixed_states for node in involved):
        raise DataError(
            f"y has the numbers {listing(classes)}, but the states of {target.name} are "
            f"{listing(variable.states)}. Say which is which, as in `states: {{{min(variable.states)}: "
            "0, ...}`; cross_val_predict numbers the labels in sorted order"
        )
    # Which number is which state cannot be known, and to tables that are learnt it is all one.
    numbered = Variable(variable.name, numbers, column=variable.column)
    return replace(model.with_nodes([replace(target, variable=numbered)]), scenarios={})
