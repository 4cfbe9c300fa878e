"""A model as Python values in the shape of its file."""

import math
from dataclasses import asdict
from typing import Any

from bnkit.formats.native.codecs import CODECS
from bnkit.formats.native.codecs.codec import Block
from bnkit.formats.native.scenarios import written_evidence
from bnkit.formats.native.schema import FORMAT_VERSION
from bnkit.model.bins import UNBOUNDED, Bins
from bnkit.model.model import Model
from bnkit.model.node import Node
from bnkit.model.variable import Variable


def document_of(model: Model) -> Block:
    options = _changed(model.options) | _changed(model.reading)
    if any(node.has_learnt for node in model.nodes):
        options = {"prior": model.options.prior, "strength": model.options.strength} | options
    scenarios = Block((name, written_evidence(found)) for name, found in model.scenarios.items())
    return _block(
        bnkit=FORMAT_VERSION,
        name=model.name or None,
        description=model.description or None,
        learn=options or None,
        structure=model.structure and {model.structure.kind: model.structure.target},
        learnt_arcs=model.search and True,
        search=Block(_changed(model.search)) or None if model.search else None,
        nodes=Block((node.name, keys_of(model, node)) for node in model.nodes) or None,
        scenarios=scenarios or None,
    )


def keys_of(model: Model, node: Node) -> Block:
    variable = node.variable
    return _block(
        title=variable.title or None,
        description=variable.description or None,
        column=variable.column,
        parents=list(node.parents) or None,
        bins=variable.bins and _bins(variable.bins),
        states=_states(variable),
        open_states=True if variable.is_open and variable.states else None,
        missing_values=list(variable.missing_values) or None,
        hidden=variable.hidden or None,
        confidence=dict(zip(node.parents, node.confidence, strict=True))
        if node.confidence
        else None,
        unrecorded=node.is_unrecorded or None,
        **CODECS[type(node.rule)].write(node.rule, model.family(node)),
    )


def plain(value: Any) -> Any:
    """With nothing but dictionaries and lists, as JSON has."""
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(value) if value and type(value[0]) is float else list(map(plain, value))
    return value


def _block(**keys: Any) -> Block:
    return Block((key, value) for key, value in keys.items() if value is not None)


def _changed(options: Any) -> dict[str, Any]:
    defaults = asdict(type(options)())
    return {key: value for key, value in asdict(options).items() if value != defaults[key]}


def _states(variable: Variable) -> Any:
    if variable.bins or not variable.states:
        return None
    if variable.values:
        return dict(zip(variable.states, map(list, variable.values), strict=True))
    return list(variable.states)


def _bins(bins: Bins) -> dict[str, Any]:
    bounds = [end if math.isfinite(end) else str(end) for end in bins.bounds]
    keys = _block(
        quantiles=bins.quantiles,
        supervised=bins.supervised,
        edges=None if bins.edges is None else list(bins.edges),
        labels=bins.labels and list(bins.labels),
        bounds=None if bins.bounds == UNBOUNDED else bounds,
        descending=bins.descending or None,
    )
    return dict(keys)
