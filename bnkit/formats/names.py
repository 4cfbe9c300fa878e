"""What to do about names that a format cannot hold: refuse, or rename if asked to."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from bnkit.errors import NetworkError, listing
from bnkit.model.model import Model

IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]*"

_WORDS = {"<=": "le_", ">=": "ge_", "<": "lt_", ">": "gt_", "+": "_plus"}


def with_allowed_names(
    model: Model, format_name: str, node_rule: str, state_rule: str, rename: bool
) -> Model:
    """The model, if every name follows its rule. A renamed node keeps its name as its title."""
    faults = []
    for node in model.nodes:
        if not re.fullmatch(node_rule, node.name):
            faults.append(f"the node {node.name!r}")
        unfit = [state for state in node.states if not re.fullmatch(state_rule, state)]
        faults += [f"the state {state!r} of {node.name}" for state in unfit]
    if not faults:
        return model
    if not rename:
        raise NetworkError(
            f"{format_name} cannot hold {listing(faults, most=5)}; pass rename=True (--rename) "
            "to write them with letters, digits and underscores"
        )
    names = dict(zip(model.names, _renamed(model.names, node_rule), strict=True))
    nodes = []
    for node in model.nodes:
        title = node.variable.title or (node.name if names[node.name] != node.name else "")
        states, description = _renamed(node.states, state_rule), node.variable.description
        variable = type(node.variable)(
            names[node.name], states, title=title, description=description
        )
        parents = tuple(names[parent] for parent in node.parents)
        nodes.append(replace(node, variable=variable, parents=parents))
    return replace(model, nodes=tuple(nodes))


def identifier(text: str) -> str:
    for sign, word in _WORDS.items():
        text = text.replace(sign, word)
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    word = re.sub(r"\W+", "_", plain).strip("_")
    return word if word[:1].isalpha() else f"x{word}"


def _renamed(names: Sequence[str], rule: str) -> tuple[str, ...]:
    taken, result = set(names), []
    for name in names:
        if not re.fullmatch(rule, name):
            name = stem = identifier(name)
            copies = 1
            while name in taken or not re.fullmatch(rule, name):
                copies += 1
                name = f"{stem}_{copies}"
            taken.add(name)
        result.append(name)
    return tuple(result)
