"""Works out what a picture shows, and hands that to the painter."""

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bnkit.drawing import charts
from bnkit.drawing.canvas import Picture, picture_format
from bnkit.drawing.painting import paint
from bnkit.drawing.scene import Scene, add_bars, add_density, add_tables, graph_scene
from bnkit.errors import (
    NetworkError,
    NotIdentifiableError,
    TooLargeError,
    require_choice,
    require_count,
    require_options,
)
from bnkit.inference.approximate.methods import METHOD_OPTIONS
from bnkit.model import graph
from bnkit.model.chain_rule import entry_text
from bnkit.model.display import number_text, text_of_log
from bnkit.model.evidence import Evidence, Findings, read_evidence, state_code
from bnkit.model.priors import pseudo_counts
from bnkit.network.cases import findings_in
from bnkit.network.network import Network, model_of
from bnkit.results.posterior import Posterior, mixture_of
from bnkit.runtime.arrays import Array
from bnkit.runtime.atomic import FilePath
from bnkit.runtime.time_limit import hurried

if TYPE_CHECKING:
    import pandas as pd

_MOST_CURVES = 8


class Look(NamedTuple):
    """The arguments of `Network.draw` that say what the picture is to look like."""

    target: str | Sequence[str] | None
    view: str | None
    focus: str | None
    scope: str
    direction: str
    font: str | None


_SECONDS_FOR_PRIORS = 10


def draw(
    network: Network,
    path: FilePath | None,
    evidence: Evidence,
    look: Look,
    inference: dict[str, Any],
) -> Picture:
    model, (target, view, focus, scope, direction, font) = model_of(network), look
    picture_format(path)
    require_options(inference, ["evidence", *Look._fields, "method", *METHOD_OPTIONS])
    view = view or ("graph" if evidence is None and target is None and not inference else "bars")
    require_choice("view", view, ("graph", "bars", "tables"))
    require_choice("scope", scope, ("blanket", "ancestors"))
    if not model.nodes:
        model.require_ready()
    shown = list(model.names)
    if focus is not None:
        name = model[focus].name
        near = graph.ancestry(model, [name])
        if scope == "blanket":
            near = {name, *graph.markov_blanket(model, name)}
        shown = [name for name in shown if name in near]
    scene, findings = graph_scene(model, shown), findings_in(model, evidence)
    if view == "tables":
        add_tables(scene, model)
    if view == "bars" or (view == "tables" and evidence is not None):
        _add_posteriors(scene, network, evidence, findings, inference)
    elif findings.nodes:
        scene.caption.insert(0, f"Evidence: {findings.describe(model)}")
    highlighted = focus if target is None else target
    roles = dict.fromkeys(() if highlighted is None else model.positions_of(highlighted), "target")
    for node, role in (roles | dict.fromkeys(findings.nodes, "evidence")).items():
        if model.names[node] in scene.cards:
            scene.cards[model.names[node]].role = role
    if view == "tables" and len(model.continuous) < len(model.nodes):
        scene.caption.append(f"{'Probabilities' if model.continuous else 'Tables'} are in percent.")
    return paint(scene, path, direction, font)


def _add_posteriors(
    scene: Scene,
    network: Network,
    evidence: Evidence,
    findings: Findings,
    inference: dict[str, Any],
) -> None:
    model = model_of(network)

    def beliefs(given: Evidence) -> tuple[dict[str, Posterior], str]:
        if len(scene.cards) * 10 < len(model.nodes) and not inference:
            return {name: network.query(name, given) for name in scene.cards}, ""
        found = network.marginals(given, **inference)
        return {name: found[name] for name in scene.cards}, found.accuracy

    (posteriors, accuracy), priors = beliefs(evidence), None
    notes = ["No evidence."]
    if findings.nodes:
        # The evidence may be what makes an answer possible.
        with contextlib.suppress(TooLargeError, NotIdentifiableError), hurried(_SECONDS_FOR_PRIORS):
            priors = beliefs(None)[0]
        notes = [f"Evidence (orange): {findings.describe(model)}"]
        if not accuracy:
            with contextlib.suppress(NotIdentifiableError):
                kind = "Its density" if findings.numbers else "P(evidence)"
                notes[0] += f".  {kind} = {text_of_log(network.log_probability(evidence))}"
    measured = [name for name in scene.cards if model[name].variable.is_continuous]
    if len(measured) < len(scene.cards):
        notes.append("Bars are in percent" + ("; a tick marks the prior." if priors else "."))
    if measured:
        behind = "; the prior is in grey." if priors else "."
        notes.append(f"Curves are densities, under their mean \N{PLUS-MINUS SIGN} sd{behind}")
    notes = notes if findings.nodes else [" ".join(notes)]

    def shares(found: dict[str, Posterior]) -> dict[str, Array]:
        return {name: each.to_numpy() for name, each in found.items() if each.states}

    add_bars(scene, model, shares(posteriors), shares(priors) if priors else None)
    for name in measured:
        add_density(
            scene.cards[name],
            mixture_of(posteriors[name]),
            mixture_of(priors[name]) if priors else None,
        )
    scene.caption[:0] = [accuracy, *notes] if accuracy else notes


def plot_sensitivity(table: "pd.DataFrame", path: FilePath | None = None, top: int = 12) -> Picture:
    """A tornado plot of the parameters in `net.sensitivity(...)` that move the answer most."""
    require_count("top", top, least=1)
    spans = (table["high"] - table["low"]).round(12)
    widest = table.iloc[
        np.argsort(-spans.to_numpy(), kind="stable")[: min(4 * top, int((spans > 0).sum()))]
    ]
    labels: dict[tuple[Any, ...], tuple[str, float, float]] = {}
    for (node, given, state), row in widest.iterrows():
        # The two entries of a two-state row are one parameter.
        same = node, given, round(row["low"], 9), round(row["high"], 9)
        label = f"{entry_text(node, state, given)} = {row['value']:.3g}"
        labels.setdefault(same, (label, row["low"], row["high"]))
    if not labels:
        raise NetworkError("no parameter moves this answer, so there is nothing to plot")
    names, *ends = zip(*list(labels.values())[:top], strict=True)
    title = f"What moves {table.attrs['question']}"
    return charts.tornado_chart(title, names, table.attrs["probability"], np.transpose(ends), path)


def plot_updates(
    networks: Sequence[Network],
    node: str,
    state: Any,
    path: FilePath | None = None,
    given: Evidence = None,
) -> Picture:
    """The belief about one entry of a table, in each of some networks that `update` returned.

    `given` names a state for each of the node's parents.
    """
    from scipy.stats import beta

    curves, x = [], np.linspace(0, 1, 1001)[1:-1]
    for at in np.unique(
        np.linspace(0, len(networks) - 1, min(len(networks), _MOST_CURVES)).round().astype(int)
    ):
        model = model_of(networks[at])
        own, settings, row = model[node], read_evidence(model, given).hard, 0
        code = state_code(own.variable, state)
        for parent in model.members(model.position(node))[:-1]:
            if parent not in settings:
                raise NetworkError(
                    f"name the row of {node}: given must have a state for {model.names[parent]}"
                )
            row = row * len(model.nodes[parent].states) + settings[parent]
        seen = np.zeros(len(own.states)) if own.counts is None else own.counts[row]
        cases = seen + pseudo_counts(model, own)[row]
        hits = cases[code]
        if not own.rule.is_learnable or not 0 < hits < cases.sum():
            raise NetworkError(
                f"a belief about {node} needs counts and a prior (bdeu or laplace), or a strength"
            )
        label = f"{seen.sum():,.6g} seen: Beta({hits:.6g}, {cases.sum() - hits:.6g})"
        curves.append((label, x, beta.pdf(x, hits, cases.sum() - hits)))
    if not curves:
        raise NetworkError("give at least one network to plot")
    row_text = model.family(own).describe_row(row)
    title = f"The belief about {entry_text(own.name, state, row_text)}"
    return charts.belief_chart(title, curves, path)


def plot_scenarios(table: "pd.DataFrame", path: FilePath | None = None) -> Picture:
    """The table that `net.scenarios(...)` gives, as a column of bars for each scenario."""
    if not hasattr(table, "iloc") or table.ndim != 2 or table.index.nlevels != 2 or table.empty:
        raise NetworkError("plot_scenarios takes the table that net.scenarios(...) returns")
    method = table.attrs.get("method", "exact")
    title = "Posteriors by scenario" if method == "exact" else f"Posteriors by scenario ({method})"
    names = list(map(str, table.columns))
    values, continuous = table.to_numpy(float, copy=True), table.attrs.get("continuous", ())
    rows = [at for at, (node, _) in enumerate(table.index) if node in continuous]
    numbers = {at: [number_text(value) for value in values[at]] for at in rows}
    values[rows] = np.nan
    return charts.scenario_chart(title, list(table.index), names, values, path, numbers)
