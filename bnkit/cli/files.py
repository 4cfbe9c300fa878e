"""Commands that look at a network file, or turn it into another kind of file."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bnkit.cli.app import (
    Do,
    Finding,
    Json,
    Limits,
    Method,
    Net,
    Output,
    Scenario,
    app,
    open_network,
)
from bnkit.cli.evidence import read_findings
from bnkit.cli.output import report
from bnkit.errors import BnkitError, listing
from bnkit.network import loading
from bnkit.results.result import text_table

_MOST_TABLES = 20


@app.command(sort_key=10)
def show(
    net: Net,
    /,
    *nodes: Annotated[str, Parameter(help="Show only these nodes' tables.")],
    as_json: Json = False,
) -> None:
    """The nodes, the chain rule and the tables."""
    network = open_network(net)
    rule, views = network.chain_rule(), [network[name] for name in nodes or network.nodes]
    if not as_json:
        tables = (
            views
            if nodes or len(views) <= _MOST_TABLES
            else ["Name some nodes to see their tables."]
        )
        parts = tables if nodes else [network, network.description, repr(rule), *tables]
        report("\n\n".join(filter(None, map(str, parts))))
        return
    described = {view.name: view.to_dict() for view in views}
    result = {
        "name": network.name,
        "chain_rule": str(rule),
        "parameters": rule.parameters,
        "nodes": described,
    }
    report("", result, as_json)


@app.command(sort_key=11)
def check(net: Net, /, *, as_json: Json = False) -> None:
    """List every error in a network file, and in the data that it names."""
    try:
        network = open_network(net)
    except BnkitError as error:
        if as_json:
            report("", {"ok": False, "errors": str(error).split("\n")}, as_json)
        raise
    waiting = [name for name in network if network[name].kind == "unlearnt"]
    lines = [f"{net} is valid: {len(network):,} nodes, {len(network.arcs):,} arcs"]
    if waiting:
        lines.append(f"Still to learn from data: {listing(waiting)}")
    if network.report:
        lines.append(str(network.report))
    result = {
        "ok": True,
        "errors": [],
        "nodes": len(network),
        "arcs": len(network.arcs),
        "unlearnt": waiting,
    }
    report("\n".join(lines), result, as_json)


@app.command(sort_key=8)
def draw(
    net: Net,
    /,
    *findings: Finding,
    output: Output,
    scenario: Scenario = None,
    target: Annotated[str | None, Parameter(help="A node to highlight.")] = None,
    view: Annotated[
        str | None, Parameter(help="graph, bars (the default with findings) or tables.")
    ] = None,
    focus: Annotated[str | None, Parameter(help="Draw only this node and its scope.")] = None,
    scope: Annotated[str, Parameter(help="blanket or ancestors.")] = "blanket",
    direction: Annotated[str, Parameter(help="down or right.")] = "down",
    font: str | None = None,
    do: Do = None,
    method: Method | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Draw the network as PNG, SVG or PDF."""
    network = open_network(net, limits, do)
    evidence, options = (
        read_findings(network, findings, scenario) or None,
        (method or Method()).given(),
    )
    network.draw(
        output,
        evidence,
        target=target,
        view=view,
        focus=focus,
        scope=scope,
        direction=direction,
        font=font,
        **options,
    )
    report(f"Wrote {output}", {"output": str(output)}, as_json)


@app.command(sort_key=12)
def convert(
    net: Net,
    file: Annotated[
        Path, Parameter(help="Ends in .yaml, .bif, .xmlbif, .xdsl, .net, .uai, .dot or .mmd.")
    ],
    /,
    *,
    rename: Annotated[
        bool, Parameter(help="Change the names that the format cannot hold.")
    ] = False,
    encoding: Annotated[str, Parameter(help="Of the file that is read.")] = "utf-8",
    as_json: Json = False,
) -> None:
    """Write a network in another format."""
    open_network(net, encoding=encoding).save(file, rename)
    report(f"Wrote {file}", {"output": str(file)}, as_json)


@app.command(sort_key=13)
def compare(
    net: Net,
    reference: Net,
    /,
    *,
    draw: Annotated[Path | None, Parameter(help="Also draw the differences to this file.")] = None,
    as_json: Json = False,
) -> None:
    """The nodes, arcs and tables in which a network differs from a reference."""
    result = open_network(net).compare(open_network(reference))
    if draw:
        result.draw(draw)
    report(result, result.to_dict(), as_json)


@app.command(sort_key=14)
def examples(
    name: Annotated[str | None, Parameter(help="Print this example's YAML.")] = None,
    /,
    *,
    as_json: Json = False,
) -> None:
    """The bundled networks, whose names any command takes in place of a file."""
    if name:
        text = loading.example_path(name).read_text(encoding="utf-8")
        report(text.rstrip(), {"name": name, "yaml": text}, as_json)
    else:
        found = {name: loading.example(name, fit=False).description for name in loading.examples()}
        report(
            text_table([list(row) for row in found.items()], left=2), {"examples": found}, as_json
        )
