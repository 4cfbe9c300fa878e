"""The networks and tables that are timed, and the same networks for the peers."""

import importlib.util
import itertools
import os
from functools import cache
from pathlib import Path

import numpy as np

import bnkit

STANDARD = Path(importlib.util.find_spec("pgmpy").origin).parent / "utils" / "example_models"
STANDARD_NAMES = sorted(path.name.split(".")[0] for path in STANDARD.glob("*.bif.gz"))
RANDOM_NAMES = ["random30", "random100", "random400"]
# BENCHMARK_NETWORKS=alarm,link narrows the inference jobs.
NAMES = os.environ.get("BENCHMARK_NETWORKS", ",".join(STANDARD_NAMES + RANDOM_NAMES)).split(",")


@cache
def network(name):
    if name.startswith("random"):
        return random_network(int(name.removeprefix("random")))
    return bnkit.load(STANDARD / f"{name}.bif.gz")


def random_network(count):
    """Up to three parents among the 14 nodes before, 2 to 4 states, and tables without zeros."""
    random, nodes = np.random.default_rng(count), {}
    for at in range(count):
        near = list(nodes)[-14:]
        parents = random.permutation(near)[: random.integers(4)].tolist()
        states = list("abcd")[: random.integers(2, 5)]
        keys = list(itertools.product(*(nodes[parent]["states"] for parent in parents)))
        rows = random.dirichlet(np.full(len(states), 0.7), len(keys))
        table = dict(zip(keys, rows, strict=True)) if parents else rows[0]
        nodes[f"n{at}"] = {"states": states, "parents": parents, "table": table}
    return bnkit.from_dict({"nodes": nodes})


def grid(side):
    nodes = {}
    for row, column in itertools.product(range(side), repeat=2):
        parents = [f"g{row - 1}_{column}"] * (row > 0) + [f"g{row}_{column - 1}"] * (column > 0)
        keys = itertools.product("tf", repeat=len(parents))
        table = {key: [0.25 + 0.25 * key.count("t"), "rest"] for key in keys}
        nodes[f"g{row}_{column}"] = {
            "states": ["t", "f"],
            "parents": parents,
            "table": table if parents else "uniform",
        }
    return bnkit.from_dict({"nodes": nodes})


def labelled_rows(net, count, seed=0):
    """A sample as categoricals of the states' own labels, which every peer can read."""
    rows = net.sample(count, seed=seed)
    for name in net:
        if rows[name].dtype != "category":
            values = rows[name].astype("category")
            labels = {v: net.query(name, {name: v}).mode for v in values.cat.categories}
            rows[name] = values.cat.rename_categories(labels).cat.set_categories(net[name].states)
    return rows


def with_gaps(rows, share):
    random = np.random.default_rng(0)
    return rows.apply(lambda column: column.mask(random.random(len(column)) < share))


def one_target_cases(net, count=300):
    """A new target and five new findings each time, drawn from a forward sample."""
    random, cases = np.random.default_rng(0), []
    for case in labelled_rows(net, count).astype(object).to_dict("records"):
        target, *observed = random.permutation(net.nodes)[:6].tolist()
        cases.append((target, {name: case[name] for name in observed}))
    return cases


def half_the_leaves_cases(net, count=100):
    random, leaves = np.random.default_rng(0), sorted(set(net.nodes) - {p for p, _ in net.arcs})
    return [
        {name: case[name] for name in random.permutation(leaves)[: (len(leaves) + 1) // 2].tolist()}
        for case in labelled_rows(net, count).astype(object).to_dict("records")
    ]


def in_pyagrum(net):
    import pyagrum

    peer = pyagrum.BayesNet()
    for name in net:
        peer.add(pyagrum.LabelizedVariable(name, name, list(net[name].states)))
    for name in net:
        for parent in reversed(net[name].parents):
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(net[name].table.to_numpy().ravel().tolist())
    return peer
