"""Compile every kernel now."""

import itertools
from typing import Any

from bnkit.network.loading import example, from_dict, learn
from bnkit.network.network import Network
from bnkit.runtime.compiling import Kernel


def warm_up(everything: bool = True) -> None:
    """Compile now, so that a server's first request is fast. The result is kept on disk.

    Without `everything`, only queries and marginals are prepared, which takes a fraction as long.
    """
    with Kernel.compiling_at_once():
        net, evidence = example("asia"), {"xray": "yes", "dysp": "yes"}
        net.query("lung", evidence)
        net.query("lung")
        net.marginals(evidence)
        lattice = _lattice()
        lattice.marginals()
        if not everything:
            return
        net.most_probable(evidence)
        lattice.most_probable()
        net.sensitivity("lung", "yes", evidence)
        for method in ("weighting", "variational", "loopy"):
            net.query("lung", evidence, method, samples=1000)
        net.query("smoke", {"bronc": "yes"}, "gibbs", samples=4800, block_size=1)
        rows = net.sample(50, evidence, seed=0)
        rows.iloc[0, 0] = None
        learn(rows)
        waste = example("waste")
        waste.query("Mout").quantile(0.95)
        measured = waste.sample(50, seed=0)
        measured.iloc[0, -1] = None
        learn(measured, continuous=True)
        # Findings that pull too far apart to be scaled take the row-by-row kernels too.
        nodes: dict[str, Any] = {"cause": {"table": {"a": 0.5, "b": 0.5}, "strength": 1}}
        for at, favoured in enumerate("aabb"):
            chances = {favoured: {"a": 0.5, "b": 0.5}, "_": [1e-200, "rest"]}
            nodes[f"sign{at}"] = {"parents": ["cause"], "table": chances}
        torn, cases = (
            from_dict({"nodes": nodes}),
            {name: [None if name == "cause" else "a"] for name in nodes},
        )
        torn.fit(cases).predict_proba(cases, "cause")
        torn.impute(cases)


def _lattice(side: int = 15) -> Network:
    """Just dense enough for a large plan."""
    nodes = {}
    for at in range(side * side):
        parents = [at - step for step in (1, side) if at >= step and (at % side or step > 1)]
        keys = itertools.product("ab", repeat=len(parents))
        rows = {key: [0.2 + 0.3 * key.count("a"), "rest"] for key in keys}
        nodes[at] = {"states": ["a", "b"], "parents": parents, "table": rows.get((), rows)}
    return from_dict({"nodes": nodes})
