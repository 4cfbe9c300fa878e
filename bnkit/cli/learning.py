"""Commands that learn from data, or measure against it."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from bnkit.cli.app import (
    Data,
    Deciding,
    Json,
    Learning,
    Level,
    Limits,
    Net,
    Output,
    app,
    open_network,
)
from bnkit.cli.evidence import fields_of
from bnkit.cli.output import report
from bnkit.errors import NetworkError
from bnkit.formats.files import require_replaceable, require_writable_format
from bnkit.model.labels import split_setting
from bnkit.network import loading
from bnkit.network.network import Network, origin_of

Arcs = Annotated[list[str] | None, Parameter(help="An arc, as PARENT,CHILD. May be repeated.")]
Relearn = Annotated[bool, Parameter(help="Learn the expert's tables afresh too.")]


@app.command(sort_key=4)
def fit(
    net: Net,
    data: Data,
    /,
    *,
    output: Output,
    update: Annotated[
        bool, Parameter(help="Add the rows to the counts that the network has.")
    ] = False,
    decay: Annotated[
        float | None, Parameter(help="Update, and keep this share of the old counts.")
    ] = None,
    relearn: Relearn = False,
    column: Annotated[
        list[str] | None, Parameter(help="NODE=COLUMN, where their names differ. May be repeated.")
    ] = None,
    learning: Learning | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Learn a network's tables from data."""
    require_writable_format(output)
    is_update, options = update or decay is not None, (learning or Learning()).given()
    network = open_network(net, limits, fit=is_update)
    require_replaceable(output, origin_of(network))
    network = network.without_tables() if relearn else network
    settings: Any = [split_setting(text, network) for text in column or ()]
    if None in settings:
        raise NetworkError("write a column as NODE=COLUMN, such as sex=gender")
    options["columns"] = dict(settings) or None
    if is_update:
        network = network.update(data, 1.0 if decay is None else decay, **options)
    else:
        network = network.fit(data, **options)
    _save(network, output, as_json)


@app.command(sort_key=5)
def learn(
    data: Data,
    /,
    *,
    output: Output,
    method: Annotated[str, Parameter(help="order, hill_climbing or chow_liu.")] = "order",
    score: Annotated[str, Parameter(help="bic, bdeu or aic.")] = "bic",
    require: Arcs = None,
    forbid: Arcs = None,
    tier: Annotated[
        list[str] | None, Parameter(help="Nodes, with commas. Repeat it, earliest first.")
    ] = None,
    max_parents: int | None = None,
    start: Annotated[
        str | None, Parameter(help="A network that declares the nodes and the first arcs.")
    ] = None,
    columns: Annotated[
        str | None, Parameter(help="The columns to use, with commas. [default: all]")
    ] = None,
    continuous: Annotated[
        list[str] | None,
        Parameter(
            help="Keep these columns continuous; with none named, all measurements.",
            consume_multiple=True,
        ),
    ] = None,
    bootstrap: Annotated[int, Parameter(help="Resamplings, which give each arc a confidence.")] = 0,
    draw: Annotated[Path | None, Parameter(help="Also draw the graph to this file.")] = None,
    learning: Learning | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Learn the arcs and the tables from data."""
    require_writable_format(output)
    (limits or Limits()).apply()
    required, forbidden = (
        [arc if "->" in arc else fields_of(arc) for arc in arcs or ()] for arcs in (require, forbid)
    )
    first = open_network(start, fit=False) if start else None
    if first:
        require_replaceable(output, origin_of(first))
    options = (learning or Learning()).given()
    options.update(method=method, score=score)
    network = loading.learn(
        data,
        start=first,
        columns=fields_of(columns) if columns else None,
        continuous=continuous == []
        or [name for text in continuous or () for name in fields_of(text)],
        required=required,
        forbidden=forbidden,
        tiers=map(fields_of, tier or ()),
        max_parents=max_parents,
        bootstrap=bootstrap,
        **options,
    )
    _save(network, output, as_json)
    if draw:
        network.draw(draw)


def _save(network: Network, output: Path, as_json: bool) -> None:
    assert network.report is not None
    network.save(output)
    text = (
        f"{network.report}\nWrote {len(network):,} nodes and {len(network.arcs):,} arcs to {output}"
    )
    report(text, network.report.to_dict() | {"arcs": network.arcs, "output": str(output)}, as_json)


@app.command(sort_key=7)
def evaluate(
    net: Net,
    data: Data,
    target: str,
    /,
    *,
    folds: Annotated[
        int | None, Parameter(help="Cross-validate, learning afresh in each fold.")
    ] = None,
    test_size: Annotated[
        float | None, Parameter(help="Hold out this share, and learn from the rest.")
    ] = None,
    relearn: Relearn = False,
    level: Level = 0.95,
    plot: Annotated[
        Path | None, Parameter(help="Draw ROC and calibration, or the predictions, to this file.")
    ] = None,
    deciding: Deciding | None = None,
    learning: Learning | None = None,
    limits: Limits | None = None,
    as_json: Json = False,
) -> None:
    """Accuracy, log-loss and AUC, or RMSE and coverage. By default the data is a hold-out."""
    network = open_network(net, limits, fit=folds is None and test_size is None)
    network = network.without_tables() if relearn else network
    options = (deciding or Deciding()).given() | (learning or Learning()).given()
    result = network.evaluate(data, target, folds, test_size=test_size, level=level, **options)
    if plot:
        result.plot(plot)
    report(result, result.to_dict(), as_json)
