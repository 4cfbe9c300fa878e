"""Instances of the UAI 2014 inference competition, from the folder `hard` of BNKIT_CORPUS."""

import gzip
import itertools
from pathlib import Path

import numpy as np

import bnkit

INSTANCES = ["CSP_11", "DBN_12", "Grids_16", "ObjectDetection_17", "Promedus_19"]
INSTANCES += [f"linkage_{number}" for number in (13, 14, 16, 20, 26)]


def _numbers(stem, suffix):
    return gzip.decompress(Path(f"{stem}.{suffix}.gz").read_bytes()).split()


def read_factors(stem):
    """The variables' sizes, each factor's scope and table, and the observed states."""
    words = np.array(_numbers(stem, "uai")[1:], float)
    at = 0

    def block():
        nonlocal at
        start, at = at + 1, at + 1 + int(words[at])
        return words[start:at]

    sizes = block().astype(int).tolist()
    count, at = int(words[at]), at + 1
    blocks = [block() for _ in range(2 * count)]
    scopes = [scope.astype(int).tolist() for scope in blocks[:count]]
    tables = [
        (table / table.max()).reshape([sizes[variable] for variable in scope])
        for scope, table in zip(scopes, blocks[count:], strict=True)
    ]
    observed = dict(np.array(_numbers(stem, "uai.evid")[1:], int).reshape(-1, 2).tolist())
    return sizes, scopes, tables, observed


def read_instance(stem, scale=1.0):
    """A network in which each factor is an observed child; its evidence; the published marginals.

    `scale` multiplies every factor, which changes only the probability of the evidence.
    """
    sizes, scopes, tables, observed = read_factors(stem)
    states = [[f"s{state}" for state in range(size)] for size in sizes]
    nodes = {f"x{at}": {"states": own, "table": "uniform"} for at, own in enumerate(states)}
    evidence = {f"x{variable}": f"s{state}" for variable, state in observed.items()}
    for at, (scope, table) in enumerate(zip(scopes, tables, strict=True)):
        keys, chances = itertools.product(*(states[v] for v in scope)), scale * table.ravel()
        rows = dict(zip(keys, np.column_stack([chances, 1 - chances]).tolist(), strict=True))
        nodes[f"f{at}"] = {
            "parents": [f"x{v}" for v in scope],
            "states": ["on", "off"],
            "table": rows,
        }
        evidence[f"f{at}"] = "on"
    answers = np.array(_numbers(stem, "uai.MAR")[2:], float)
    rows = np.split(answers, np.cumsum(np.add(sizes, 1))[:-1])
    return (
        bnkit.from_dict({"nodes": nodes}),
        evidence,
        {f"x{at}": row[1:] for at, row in enumerate(rows)},
    )
