"""Commands that put a question to a network."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from bnkit.cli.app import (
    Data,
    Deciding,
    Do,
    Findings,
    Json,
    MemoryLimit,
    Method,
    Net,
    Output,
    Reading,
    app,
    fields_of,
    open_network,
    read_findings,
)
from bnkit.cli.output import report
from bnkit.errors import EvidenceError, NetworkError, TooLargeError
from bnkit.model.display import text_table
from bnkit.model.labels import split_setting

_MOST_INTERVALS = 60


@app.command(sort_key=1)
def query(
    net: Net,
    target: Annotated[str, Parameter(help="A node, or several with commas between them.")],
    /,
    *findings: Findings,
    draw: Annotated[Path | None, Parameter(help="Also draw the posteriors to this file.")] = None,
    do: Do = None,
    method: Method | None = None,
    memory_limit: MemoryLimit = None,
    as_json: Json = False,
) -> None:
    """The posterior of a node, given findings."""
    network, options = open_network(net, memory_limit, do), (method or Method()).given()
    if "=" in target and target not in network:
        raise EvidenceError(f"name the node to ask about before the findings; got {target!r}")
    targets, evidence = (
        [target] if target in network else fields_of(target),
        read_findings(network, findings),
    )
    posterior = network.query(targets, evidence, **options)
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
            intervals = posterior.intervals()
            result["interval"] = dict(zip(keys, map(intervals.get, posterior), strict=True))
        except (NetworkError, TooLargeError) as reason:
            note = f"\n({str(reason).partition('. ')[0]})"
    if draw:
        network.draw(draw, evidence, target=targets, **options)
    report(posterior.to_text(intervals) + note, result, as_json)


@app.command(sort_key=2)
def explain(
    net: Net,
    target: str,
    /,
    *findings: Findings,
    state: Annotated[
        str | None, Parameter(help="The state to explain. [default: the most probable]")
    ] = None,
    do: Do = None,
    memory_limit: MemoryLimit = None,
    as_json: Json = False,
) -> None:
    """Why a posterior is what it is: Bayes' rule, each finding's effect, and the steps."""
    network = open_network(net, memory_limit, do)
    why = network.explain(target, read_findings(network, findings), state)
    report(why, why.to_dict(), as_json)


@app.command(name="next", sort_key=3)
def next_observation(
    net: Net,
    target: str,
    /,
    *findings: Findings,
    cost: Annotated[
        list[str] | None, Parameter(help="NODE=COST for each node that can be observed.")
    ] = None,
    memory_limit: MemoryLimit = None,
    as_json: Json = False,
) -> None:
    """Which node to observe next, to learn the most about the target."""
    network = open_network(net, memory_limit)
    settings: Any = [split_setting(text, network) for text in cost or ()]
    if None in settings:
        raise EvidenceError("write a cost as NODE=COST, such as xray=40")
    costs = dict(settings) or None
    ranking = network.next_observation(target, read_findings(network, findings), costs)
    numbers = ranking.drop(columns="outcomes")
    rows = [[str(name), *(f"{value:.4g}" for value in row)] for name, row in numbers.iterrows()]
    report(text_table([["node", *numbers.columns], *rows]), ranking.to_dict("index"), as_json)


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
    reading: Reading | None = None,
    memory_limit: MemoryLimit = None,
    as_json: Json = False,
) -> None:
    """Copy a table, adding each row's posterior and decision."""
    options = (deciding or Deciding()).given() | (reading or Reading()).given()
    rows = open_network(net, memory_limit).predict_to_file(
        data, target, output, impossible=impossible, **options
    )
    report(
        f"Wrote {rows:,} scored rows to {output}", {"rows": rows, "output": str(output)}, as_json
    )


@app.command(sort_key=9)
def sample(
    net: Net,
    /,
    *findings: Findings,
    count: Annotated[int, Parameter(name=["--count", "-n"], help="How many cases.")],
    output: Output,
    seed: Annotated[int | None, Parameter(help="The same seed gives the same cases.")] = None,
    do: Do = None,
    memory_limit: MemoryLimit = None,
    as_json: Json = False,
) -> None:
    """Draw cases, from the exact posterior if there are findings."""
    network = open_network(net, memory_limit, do)
    rows = network.sample_to_file(count, output, read_findings(network, findings), seed)
    report(f"Wrote {rows:,} cases to {output}", {"rows": rows, "output": str(output)}, as_json)
