"""What an expert knows about the arcs before the search begins."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bnkit.errors import EvidenceError, NetworkError, listing
from bnkit.model.checks import find_cycle
from bnkit.model.graph import arcs
from bnkit.model.labels import folded, label_of
from bnkit.model.model import Model
from bnkit.model.search import Arc, Search
from bnkit.runtime.arrays import Array


class Constraints(NamedTuple):
    """For each child: the parents that it must have and that it may have, as bits."""

    required: list[int]
    allowed: list[int]
    most_parents: int

    def allowed_matrix(self) -> Array:
        """(child, parent)"""
        return as_matrix(self.allowed)


def as_matrix(sets: list[int]) -> Array:
    width = len(sets) // 8 + 1
    packed = np.frombuffer(b"".join(each.to_bytes(width, "little") for each in sets), np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, bitorder="little")[:, : len(sets)] > 0


def read_search(model: Model, options: Mapping[str, Any]) -> Search:
    """The arguments of `learn`, with each node spelt as the model spells it."""
    try:
        required = _arcs(model, options.get("required"), "required")
        forbidden = _arcs(model, options.get("forbidden"), "forbidden")
        given = options.get("tiers")
        tiers = [model.positions_of(names) for names in (() if given is None else given)]
    except EvidenceError as error:
        raise NetworkError(f"in the constraints, {error}") from None
    named_tiers = tuple(tuple(model.names[node] for node in tier) for tier in tiers)
    # Arcs that an earlier search found are no knowledge, so a validation must not start from them.
    start = model.search.start if model.search else tuple(arcs(model))
    constraints = {"required": required, "forbidden": forbidden, "tiers": named_tiers}
    return Search(**{**options, **constraints, "start": start})


def _arcs(model: Model, given: Any, option: str) -> tuple[Arc, ...]:
    if hasattr(given, "columns"):
        given = _frame_of_arcs(given, option)
    pairs = []
    for arc in [given] if isinstance(given, str) else () if given is None else given:
        ends = arc.split("->") if isinstance(arc, str) else list(arc)
        if len(ends) != 2:
            raise NetworkError(
                f"{option} is a list of arcs, each (parent, child) or 'a->b'; got {arc!r}"
            )
        pairs.append((model[ends[0]].name, model[ends[1]].name))
    return tuple(pairs)


def _frame_of_arcs(frame: Any, option: str) -> Iterable[Any]:
    columns = {folded(label_of(name)): name for name in frame.columns}
    for ends in (("from", "to"), ("parent", "child"), ("source", "target"), ("0", "1")):
        if set(ends) <= columns.keys():
            return zip(frame[columns[ends[0]]], frame[columns[ends[1]]], strict=True)
    raise NetworkError(f"as a frame, {option} needs the columns from and to, or parent and child")


def read_constraints(model: Model, search: Search) -> Constraints:
    """A node that has an expert's table or rule keeps exactly the parents that it has."""
    names, count, max_parents = model.names, len(model.nodes), search.max_parents
    wanted, banned = (
        [(model.positions[parent], model.positions[child]) for parent, child in pairs]
        for pairs in (search.required, search.forbidden)
    )
    tier_of = _tiers(model, search.tiers)
    fixed = {
        child: model.members(child)[:-1]
        for child in range(count)
        if model.nodes[child].rule.is_ready
    }
    wanted += [(parent, child) for child, parents in fixed.items() for parent in parents]
    must, may = [0] * count, [(1 << count) - 1 ^ 1 << child for child in range(count)]
    faults = []
    for parent, child in dict.fromkeys(wanted):
        must[child] |= 1 << parent
        arc = f"{names[parent]} -> {names[child]} is required"
        if (parent, child) in banned:
            faults.append(f"{arc} and forbidden")
        if tier_of.get(parent, -1) > tier_of.get(child, count):
            faults.append(f"{arc}, but {names[parent]} is in a later tier")
        if parent in model.continuous and child not in model.continuous:
            faults.append(f"{arc}, but a discrete node cannot have a continuous parent")
        if parent not in fixed.get(child, [parent]):
            faults.append(f"{arc}, but the declared table of {names[child]} fixes its parents")
    for child in range(count):
        if max_parents is not None and must[child].bit_count() > max_parents:
            parents = listing(
                names[parent] for parent, other in dict.fromkeys(wanted) if other == child
            )
            faults.append(
                f"{names[child]} requires the parents {parents}, but max_parents is {max_parents}"
            )
    by_child = {name: [names[p] for p, other in wanted if names[other] == name] for name in names}
    if cycle := find_cycle(by_child):
        faults.append(f"the required arcs form a cycle: {' -> '.join(cycle)}")
    if faults:
        raise NetworkError("the constraints contradict each other: " + "; ".join(faults))
    for parent, child in banned:
        may[child] &= ~(1 << parent)
    for child, tier in tier_of.items():
        may[child] &= ~sum(1 << parent for parent, other in tier_of.items() if other > tier)
    measured = sum(1 << node for node in model.continuous)
    may = [own if child in model.continuous else own & ~measured for child, own in enumerate(may)]
    for child in fixed:
        may[child] = must[child]
    return Constraints(must, may, count if max_parents is None else max_parents)


def _tiers(model: Model, tiers: Iterable[Iterable[str]]) -> dict[int, int]:
    tier_of: dict[int, int] = {}
    for tier, names in enumerate(tiers):
        for node in model.positions_of(list(names)):
            if tier_of.setdefault(node, tier) != tier:
                raise NetworkError(f"the constraints put {model.names[node]} in two tiers")
    return tier_of
