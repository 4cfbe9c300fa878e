"""Commands that put a question to a network."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from bnkit.cli.app import (
    Data,
    Deciding,
    Do,
    Finding,
    Json,
    Level,
    Limits,
    Method,
    Net,
    Output,
    Reading,
    Scenario,
    app,
    open_network,
)
from bnkit.cli.evidence import fields_of, is_finding, read_findings
from bnkit.cli.output import report
from bnkit.errors import EvidenceError, NetworkError, TooLargeError, require_count
from bnkit.model.chain_rule import entry_text
from bnkit.model.display import number_text, probability_text
from bnkit.model.labels import split_setting
from bnkit.network.network import Network, model_of
from bnkit.results.continuous import ContinuousPosterior
from bnkit.results.result import text_table
from bnkit.runtime.time_limit import hurried

_SECONDS_FOR_AN_INTERVAL = 5
_MOST_INTERVALS = 60


@app.command(sort_key=1)
def query(
    net: Net,
    target: Annotated[
        str | None, Parameter(help="A node, or several with commas between them. [default: each]")
    ] = None,
    /,
    *findings: Finding,
    scenario: Scenario = None,
    draw: Annotated[Path | None, Parameter(help="Also draw the posteriors to this file.")] = None,
    do: Do = None,
    method: Method | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """The posterior of a node, or of every node, given findings."""
    network, options = open_network(net, limits, do), (method or Method()).given()
    if target is not None and is_finding(network, target):
        if strays := [text for text in findings if text in network]:
            raise EvidenceError(
                f"name the node to ask about before the findings; got {strays[0]!r}"
            )
        findings = (target, *findings)
        target = None
    evidence = read_findings(network, findings, scenario)
    targets = None if target is None else _names(network, [target])
    if targets is None:
        marginals = network.marginals(evidence, **options)
        text = marginals.to_text()
        result = {"marginals": marginals.to_dict(), "method": marginals.method}
    else:
        text, result = _answer(network, targets, evidence, options)
    if draw:
        network.draw(draw, evidence, target=targets, **options)
    report(text, result, as_json)


def _names(network: Network, texts: Iterable[str]) -> list[str]:
    return [name for text in texts for name in ([text] if text in network else fields_of(text))]


def _answer(
    network: Network, targets: list[str], evidence: dict[str, Any], options: dict[str, Any]
) -> tuple[str, dict[str, Any]]:
    posterior = network.query(targets, evidence, **options)
    if isinstance(posterior, ContinuousPosterior):
        found = {
            "posterior": posterior.to_dict(),
            "method": posterior.method,
            **posterior.diagnostics,
        }
        return posterior.to_text(), found | (
            {} if posterior.error is None else {"error": posterior.error}
        )
    keys = [", ".join(state) if len(targets) > 1 else state for state in posterior.states]
    result: dict[str, Any] = {
        "posterior": dict(zip(keys, posterior.to_dict().values(), strict=True))
    }
    result |= {"method": posterior.method, **posterior.diagnostics}
    if posterior.error is not None:
        result["error"] = dict(zip(keys, posterior.error.tolist(), strict=True))
    intervals, note = None, ""
    if posterior.method == "exact" and len(posterior) <= _MOST_INTERVALS:
        try:
            with hurried(_SECONDS_FOR_AN_INTERVAL):
                intervals = posterior.intervals()
            result["interval"] = dict(zip(keys, map(intervals.get, posterior), strict=True))
        except (NetworkError, TooLargeError) as reason:
            note = f"\n({str(reason).partition('. ')[0]})"
    return posterior.to_text(intervals) + note, result


@app.command(sort_key=1.5)
def scenarios(
    net: Net,
    /,
    *nodes: Annotated[str, Parameter(help="The nodes to show. [default: all]")],
    target: Annotated[list[str] | None, Parameter(help="Another way to name them.")] = None,
    scenario: Annotated[
        list[str] | None, Parameter(help="Show only this scenario. May be repeated.")
    ] = None,
    plot: Annotated[Path | None, Parameter(help="Also draw the bars to this file.")] = None,
    do: Do = None,
    method: Method | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """The posteriors under each of the network's scenarios, side by side."""
    network, options = open_network(net, limits, do), (method or Method()).given()
    targets = _names(network, [*nodes, *(target or ())]) or None
    table = network.scenarios(scenario, targets, **options)
    if plot:
        from bnkit.network.pictures import plot_scenarios

        plot_scenarios(table, plot)
    found: dict[str, Any] = {title: {} for title in table.columns}
    rows = [["node", "state", *table.columns]]
    for (node, state), *chances in table.itertuples(name=None):
        as_text = number_text if network[node].is_continuous else probability_text
        rows.append([node, state, *map(as_text, chances)])
        for title, chance in zip(table.columns, chances, strict=True):
            found[title].setdefault(node, {})[state] = chance
    how = table.attrs["method"]
    note = "" if how == "exact" else f"\nApproximate, by {how}"
    report(text_table(rows, left=2) + note, {"scenarios": found, "method": how}, as_json)


@app.command(sort_key=2)
def explain(
    net: Net,
    target: str,
    /,
    *findings: Finding,
    scenario: Scenario = None,
    state: Annotated[
        str | None, Parameter(help="The state to explain. [default: the most probable]")
    ] = None,
    do: Do = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Why a posterior is what it is: Bayes' rule, each finding's effect, and the steps."""
    network = open_network(net, limits, do)
    why = network.explain(target, read_findings(network, findings, scenario), state)
    report(why, why.to_dict(), as_json)


@app.command(name="next", sort_key=3)
def next_observation(
    net: Net,
    target: str,
    /,
    *findings: Finding,
    scenario: Scenario = None,
    cost: Annotated[
        list[str] | None, Parameter(help="NODE=COST for each node that can be observed.")
    ] = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Which node to observe next, to learn the most about the target."""
    network = open_network(net, limits)
    settings: Any = [split_setting(text, network) for text in cost or ()]
    if None in settings:
        raise EvidenceError("write a cost as NODE=COST, such as xray=40")
    costs = dict(settings) or None
    ranking = network.next_observation(target, read_findings(network, findings, scenario), costs)
    numbers = ranking.drop(columns="outcomes")
    rows = [[str(name), *(f"{value:.4g}" for value in row)] for name, row in numbers.iterrows()]
    report(text_table([["node", *numbers.columns], *rows]), ranking.to_dict("index"), as_json)


@app.command(sort_key=3.5)
def sensitivity(
    net: Net,
    target: Annotated[str, Parameter(help="NODE=STATE, or a node, for its most probable state.")],
    /,
    *findings: Finding,
    scenario: Scenario = None,
    state: Annotated[str | None, Parameter(help="Another way to name the state.")] = None,
    change: Annotated[float, Parameter(help="How far each parameter may move.")] = 1.0,
    top: Annotated[int, Parameter(help="How many parameters to show. JSON has them all.")] = 12,
    plot: Annotated[Path | None, Parameter(help="Also draw a tornado plot to this file.")] = None,
    do: Do = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """The parameters that a posterior depends on most."""
    require_count("top", top, least=1)
    network = open_network(net, limits, do)
    if state is None and target not in network:
        target, state = split_setting(target, network) or (target, None)
    if state is None and findings and model_of(network)[target].variable.match(findings[0]) >= 0:
        state, findings = findings[0], findings[1:]
    evidence = read_findings(network, findings, scenario)
    if state is None and not network[target].is_continuous:
        state = network.query(target, evidence).mode
    table = network.sensitivity(target, state, evidence, change)
    if plot:
        from bnkit.network.pictures import plot_sensitivity

        plot_sensitivity(table, plot, top)
    rows = [["parameter", "value", "derivative", "low", "high"]]
    for (node, given, own), value, slope, *ends in table.head(top).itertuples(name=None):
        cells = probability_text(value), f"{slope:+.4g}", *map(probability_text, ends)
        rows.append([entry_text(node, own, given), *cells])
    title = f"{table.attrs['question']} = {probability_text(table.attrs['probability'])}"
    parameters = table.reset_index().to_dict("records") if as_json else None
    report(f"{title}\n{text_table(rows)}", {**table.attrs, "parameters": parameters}, as_json)


@app.command(sort_key=6)
def predict(
    net: Net,
    data: Data,
    target: str,
    /,
    *,
    output: Output,
    deciding: Deciding | None = None,
    impossible: Annotated[
        str, Parameter(help="skip, to leave an impossible row's scores empty.")
    ] = "error",
    level: Level = 0.95,
    reading: Reading | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Copy a table, adding each row's posterior and decision, or its mean and interval."""
    options = (deciding or Deciding()).given() | (reading or Reading()).given()
    options["impossible"] = impossible
    rows = open_network(net, limits).predict_to_file(data, target, output, level=level, **options)
    report(
        f"Wrote {rows:,} scored rows to {output}", {"rows": rows, "output": str(output)}, as_json
    )


@app.command(sort_key=9)
def sample(
    net: Net,
    /,
    *findings: Finding,
    count: Annotated[int, Parameter(name=["--count", "-n"], help="How many cases.")],
    output: Output,
    scenario: Scenario = None,
    seed: Annotated[int | None, Parameter(help="The same seed gives the same cases.")] = None,
    do: Do = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Draw cases, from the exact posterior if there are findings."""
    network = open_network(net, limits, do)
    rows = network.sample_to_file(count, output, read_findings(network, findings, scenario), seed)
    report(f"Wrote {rows:,} cases to {output}", {"rows": rows, "output": str(output)}, as_json)
