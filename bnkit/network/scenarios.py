"""Several sets of evidence, answered side by side."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnkit.errors import BnkitError, EvidenceError
from bnkit.model.evidence import Evidence, scenario_name
from bnkit.model.model import Model

if TYPE_CHECKING:
    from bnkit.network.network import Network


def side_by_side(
    network: "Network", model: Model, scenarios: Any, targets: Any, inference: dict[str, Any]
) -> pd.DataFrame:
    model.require_ready()
    names = model.names if targets is None else [model.names[at] for at in model.targets(targets)]
    columns = {}
    for title, evidence in _chosen(model, scenarios).items():
        try:
            if targets is None or inference["method"] != "exact":
                found = network.marginals(evidence, **inference)
                posteriors = [found[name] for name in names]
            else:
                posteriors = [network.query(name, evidence, **inference) for name in names]
        except BnkitError as error:
            error.args = (f"scenario {title!r}: {error}",)
            raise
        columns[title] = np.concatenate(
            [p.to_numpy() if p.states else [p.mean, p.sd] for p in posteriors]
        )
    rows = [(name, state) for name in names for state in model[name].states or ("mean", "sd")]
    table = pd.DataFrame(columns, pd.MultiIndex.from_tuples(rows, names=["node", "state"]))
    table.attrs["method"] = inference["method"]
    if continuous := [name for name in names if model[name].variable.is_continuous]:
        table.attrs["continuous"] = continuous
    return table.rename_axis(columns="scenario")


def _chosen(model: Model, scenarios: Any) -> Mapping[str, Evidence]:
    if scenarios is None:
        scenarios = model.scenarios
    elif not isinstance(scenarios, Mapping):
        is_one = isinstance(scenarios, str) or not isinstance(scenarios, Iterable)
        titles = (scenario_name(model, name) for name in ([scenarios] if is_one else scenarios))
        scenarios = {title: model.scenarios[title] for title in titles}
    if not scenarios:
        raise EvidenceError(
            "there are no scenarios; declare some under `scenarios` in the file, or pass them, as "
            "in {'base': {}, 'alarm': {'xray': 'yes'}}"
        )
    return dict(scenarios)
