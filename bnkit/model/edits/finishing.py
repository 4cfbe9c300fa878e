"""What every edit ends with, so that the rest of the model keeps up with the nodes."""

from dataclasses import replace

from bnkit.model.checks import check_model
from bnkit.model.graph import arcs
from bnkit.model.model import Model
from bnkit.model.priors import follows_from_counts
from bnkit.model.rules import Table
from bnkit.model.search import Arc, Search
from bnkit.model.structures import follows_structure


def finished(before: Model, model: Model) -> Model:
    """The edited model, checked."""
    model = with_states_fixed(model)
    parents = {node.name: node.parents for node in model.nodes}
    if model.structure and model.nodes and not follows_structure(model.structure, parents):
        model = without_structure(model)
    if model.search:
        model = replace(model, search=_with_edits(model.search, before, model))
    check_model(model)
    return model


def with_states_fixed(model: Model) -> Model:
    """States that data gave become declared ones, once a person has given numbers for them."""
    relied_on = {
        name
        for node in model.nodes
        if node.rule.is_ready and node.rule.needs_fixed_states
        for name in (node.name, *node.parents)
    }
    return model.with_nodes(
        replace(node, variable=node.variable.fixed())
        for node in model.nodes
        if node.name in relied_on and node.states and node.variable.follows_data
    )


def without_structure(model: Model) -> Model:
    """A classifier whose arcs were edited is an ordinary network, with an ordinary prior."""
    bins = None if model.options.bins == "mdl" else model.options.bins
    model = replace(model, structure=None, options=replace(model.options, bins=bins))
    return model.with_nodes(
        replace(node, rule=node.rule.without_counts())
        for node in model.nodes
        if isinstance(node.rule, Table) and node.counts is not None
        if not follows_from_counts(model, node)
    )


def _with_edits(search: Search, before: Model, model: Model) -> Search:
    """An arc that a person adds or removes is knowledge, which binds the search if it is repeated."""
    old, new = arcs(before), arcs(model)
    added, removed = [a for a in new if a not in set(old)], [a for a in old if a not in set(new)]

    def among_nodes(pairs: list[Arc], but: list[Arc]) -> tuple[Arc, ...]:
        kept = (arc for arc in pairs if arc not in but and set(arc) <= model.positions.keys())
        return tuple(dict.fromkeys(kept))

    tier = {name: number for number, names in enumerate(search.tiers) for name in names}
    out_of_turn = {
        parent for parent, child in added if tier.get(parent, -1) > tier.get(child, len(tier))
    }
    staying = model.positions.keys() - out_of_turn
    most = max(len(node.parents) for node in model.nodes) if model.nodes else 0
    return replace(
        search,
        required=among_nodes([*search.required, *added], but=removed),
        forbidden=among_nodes([*search.forbidden, *removed], but=added),
        start=among_nodes(list(search.start), but=removed),
        tiers=tuple(tuple(name for name in names if name in staying) for names in search.tiers),
        max_parents=None if search.max_parents is None else max(search.max_parents, most),
    )
