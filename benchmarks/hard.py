"""Networks that strain the engine, and the waits before a first answer."""

import importlib.util
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import bnkit
from benchmarks.competition import INSTANCES, read_factors, read_instance
from benchmarks.measuring import Table, in_child, in_fresh_python, median_seconds, ratio, timed
from benchmarks.workloads import STANDARD

CORPUS = Path(os.environ.get("BNKIT_CORPUS", "corpus"))
SEARCH_SECONDS = 10  # for cotengra


def machine():
    """No product of dense tables can beat either rate."""
    matrix, cells, copy = np.ones((2000, 2000)), np.ones(2**25), np.ones(2**25)
    table = Table("BLAS: terms/s", "memory: cells read or written/s")
    table.add(
        f"{2000**3 / median_seconds(lambda: matrix @ matrix):.2g}",
        f"{2**26 / median_seconds(lambda: np.multiply(cells, 2, out=copy)):.2g}",
    )


def hard_marginals():
    """Each in a new process, under a memory limit of 2 GB. The first call includes the search."""
    table = Table(
        "instance",
        "first s",
        "again s",
        "under 1e-200: over again",
        "peak GB",
        "terms/s",
        "cells/s",
    )
    for name in INSTANCES if (CORPUS / "hard").is_dir() else ():
        _, peak, lines = in_fresh_python(f"""
import bnkit, numpy as np
from benchmarks.competition import read_instance
from benchmarks.measuring import median_seconds, timed
bnkit.warm_up(everything=False); bnkit.set_memory_limit("2GB")
for scale in 1, 0.01:
    net, evidence, published = read_instance({str(CORPUS / "hard" / name)!r}, scale)
    seconds, found = timed(lambda: net.marginals(evidence))
    assert max(np.abs(found[node].to_numpy() - row).max() for node, row in published.items()) < 2e-6
    print(seconds, median_seconds(lambda: net.marginals(evidence), budget=1), sep="\\n")
    *_, program = net._solver.plans._programs.values()
    del net, found
print(program.work, program.tiles.cells[program.tiles.tables[:, 1:]].sum(), sep="\\n")""")
        first, again, _, faint, terms, cells = map(float, lines)
        table.add(
            name, first, again, faint / again, peak, f"{terms / again:.2g}", f"{cells / again:.2g}"
        )


def hard_probability():
    """The probability of the evidence, which is all that cotengra gives."""
    if not importlib.util.find_spec("cotengra") or not (CORPUS / "hard").is_dir():
        print("this needs cotengra, and the folder `hard` in BNKIT_CORPUS")
        return
    table = Table("instance", "first s", "again s", "cotengra: search s", "again s", "again x")
    for name in INSTANCES:
        net, evidence, _ = read_instance(CORPUS / "hard" / name)
        first, log_total = timed(lambda: net.log_probability(evidence))
        again = median_seconds(lambda: net.log_probability(evidence))
        search, theirs, found = in_child(lambda: _by_cotengra(name), 120) or (None, None, log_total)
        np.testing.assert_allclose(found, log_total, rtol=1e-9)
        table.add(name, first, again, search, theirs, ratio(theirs, again))
    table.sum_up()


def _by_cotengra(name):
    import cotengra

    sizes, scopes, tables, observed = read_factors(CORPUS / "hard" / name)
    fixed = {variable: 0 for variable, size in enumerate(sizes) if size == 1} | observed
    arrays = [
        t[tuple(fixed.get(v, slice(None)) for v in s)] for s, t in zip(scopes, tables, strict=True)
    ]
    inputs = [[cotengra.get_symbol(v) for v in scope if v not in fixed] for scope in scopes]
    lengths = {cotengra.get_symbol(variable): size for variable, size in enumerate(sizes)}
    optimiser = cotengra.HyperOptimizer(
        max_time=SEARCH_SECONDS, max_repeats=10**6, minimize="combo", reconf_opts={}, parallel=False
    )
    search, tree = timed(lambda: optimiser.search(inputs, (), lengths))
    mantissa, exponent = tree.contract(arrays, strip_exponent=True)
    found = math.log(mantissa) + exponent * math.log(10) - np.log(sizes).sum()
    return search, median_seconds(lambda: tree.contract(arrays), fewest=2), found


FIRST_JOBS = {
    "diabetes": ["net.query(net.nodes[-1], seen)", "net.marginals(seen)"],
    "munin": [
        "net.most_probable(seen)",
        "net.sample(10_000, seen)",
        "net.sensitivity(net.nodes[0], net[net.nodes[0]].states[0], seen)",
        "net.predict_proba(rows, net.nodes[0])",
    ],
    "andes": ["net.impute(rows)", "net.without_tables().fit(rows[:300], max_iterations=2)"],
    "alarm": ["net.predict_proba(rows, 'BP')", "bnkit.learn(rows, max_iterations=2)"],
}


def first_jobs():
    """Each in a new process with nothing compiled, and then in another."""
    table = Table("network", "job", "first run s", "second run s")
    for name, jobs in FIRST_JOBS.items():
        for job in jobs:
            with tempfile.TemporaryDirectory() as folder:
                net = bnkit.load(STANDARD / f"{name}.bif.gz")
                rows = net.sample(3000, seed=0)
                rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3).to_pickle(
                    f"{folder}/rows"
                )
                script = f"""
import time, bnkit, pandas
net, rows = bnkit.load({str(STANDARD / f"{name}.bif.gz")!r}), pandas.read_pickle("{folder}/rows")
seen = rows.iloc[0, -40:-1].dropna().to_dict()
started = time.perf_counter(); {job}; print(time.perf_counter() - started)"""
                runs = [in_fresh_python(script, NUMBA_CACHE_DIR=folder) for _ in range(2)]
                method = job.split("(")[0].split(".")[-1].replace("without_tables", "fit, by EM")
                table.add(name, method, *(float(lines[0]) for _, _, lines in runs))


def learning_again():
    data = CORPUS / "data" / "titanic_train.csv"
    if not data.is_file():
        print("this needs data/titanic_train.csv in BNKIT_CORPUS")
        return
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "bnkit", "learn", data, "-o", f"{folder}/net.yaml"]
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
        runs = [timed(lambda: subprocess.run(line, check=True, **options))[0] for _ in range(4)]
    Table("bnkit learn", "run 1: s", "run 2", "run 3", "run 4").add(data.name, *runs)


JOBS = [machine, hard_marginals, hard_probability, first_jobs, learning_again]
