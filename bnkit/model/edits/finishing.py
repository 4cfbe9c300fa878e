"""What every edit ends with, so that the rest of the model keeps up with the nodes."""

from collections.abc import Collection
from dataclasses import replace

from bnkit.errors import ModelError
from bnkit.model.checks import check_model
from bnkit.model.expressions.expression import TRUTH
from bnkit.model.expressions.rewriting import with_truths_spelt_out
from bnkit.model.graph import arcs
from bnkit.model.labels import is_absent, label_of, split_setting
from bnkit.model.model import Model
from bnkit.model.priors import follows_from_counts
from bnkit.model.rules import Formula, NoisyMax, Normal, Table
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
    require_clear_causes(model)
    return model


def new_name(given: object) -> str:
    """Nothing is no name, which the checks then say."""
    return "" if is_absent(given) else label_of(given)


def require_clear_causes(model: Model) -> None:
    """A file writes a noisy cause as NODE=STATE, which must split in only one way."""
    causes = (p for node in model.nodes if isinstance(node.rule, NoisyMax) for p in node.parents)
    for cause in causes:
        setting = split_setting(cause, model.positions)
        if setting and setting[0] in model.positions:
            raise ModelError(
                f"the cause {cause!r} would read as a state of {setting[0]}; rename one"
            )


def with_room_for(model: Model, names: Collection[str]) -> Model:
    """A node called yes would take over a formula's bare yes, so that is written another way."""
    changed, words = [], {name for name in names if name.lower() in TRUTH}
    for node in model.nodes if words else ():
        rule, bare = node.rule, words - set(node.parents)
        if isinstance(rule, Formula):
            rule = replace(rule, text=with_truths_spelt_out(rule.text, bare))
        elif isinstance(rule, Normal):
            rule = replace(rule, texts=tuple(with_truths_spelt_out(t, bare) for t in rule.texts))
        changed.append(replace(node, rule=rule))
    return model.with_nodes(changed)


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
    common = set(old) & set(new)
    added, removed = [a for a in new if a not in common], [a for a in old if a not in common]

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
