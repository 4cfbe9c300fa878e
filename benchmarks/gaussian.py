"""Networks with continuous nodes. Of these, only magic-niab and magic-irri played no part in tuning."""

import itertools
import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.models import LinearGaussianBayesianNetwork
from pyagrum import clg
from sklearn import datasets
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

import bnkit
from benchmarks.measuring import Table, in_r, median_seconds, ratio, timed
from benchmarks.structure import with_arcs
from benchmarks.workloads import STANDARD

NAMES = ("ecoli70", "arth150", "magic-niab", "magic-irri")
ROWS = 10_000

# PyBNesian needs an older pyarrow, so BNKIT_PYBNESIAN names the Python of an environment of its own.
PYBNESIAN = """
import json, statistics, sys, time, pandas, pybnesian
rows, arcs = pandas.read_csv(sys.argv[1]), [tuple(arc) for arc in json.loads(sys.argv[2])]
def timed(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
if arcs:
    fit = lambda: pybnesian.GaussianNetwork(list(rows), arcs).fit(rows)
    print(json.dumps([statistics.median(timed(fit)[0] for _ in range(30)), []]))
else:
    kind = pybnesian.GaussianNetworkType()
    seconds, net = timed(lambda: pybnesian.hc(rows, kind, score="bic", operators=["arcs"]))
    print(json.dumps([seconds, net.arcs()]))
"""


@cache
def both(name):
    theirs = LinearGaussianBayesianNetwork.load(str(STANDARD / f"{name}.json"))
    return bnkit.from_pgmpy(theirs), theirs


def pybnesian(path, arcs=()):
    if python := os.environ.get("BNKIT_PYBNESIAN"):
        return json.loads(
            subprocess.check_output([python, "-c", PYBNESIAN, path, json.dumps(arcs)])
        )
    return None, None


def r_rows(path):
    return f"d <- read.csv('{path}', check.names=FALSE);"


def in_pyagrum(net):
    model = clg.CLG()
    for name in net:
        intercept, *_, sd = net[name].table.iloc[0]
        model.add(clg.GaussianVariable(name, intercept, sd))
    for parent, child in net.arcs:
        model.addArc(parent, child, net[child].table[parent].iloc[0])
    return model


def gaussian_query():
    """A random target, with a tenth or a half of the nodes observed."""
    table = Table("network, observed", "bnkit µs", "pgmpy µs", "pyAgrum µs", "faster peer x")
    for name, share in itertools.product(NAMES, (0.1, 0.5)):
        (net, theirs), random, cases = both(name), np.random.default_rng(0), []
        for _, row in net.sample(20, seed=0).iterrows():
            target, *seen = random.permutation(net.nodes)[: 1 + int(share * len(net))].tolist()
            cases.append((target, row[seen].to_dict(), row[seen].to_frame().T))
        target, evidence, frame = cases[0]
        names, means, _ = theirs.predict_probability(frame)
        assert abs(net.query(target, evidence).mean - means[0, names.index(target)]) < 1e-4
        ours = median_seconds(lambda case: net.query(*case[:2]).mean, cases)
        pgmpy = median_seconds(lambda case: theirs.predict_probability(case[2]), cases)
        engine = clg.CLGVariableElimination(in_pyagrum(net))

        def ask(case):
            engine.eraseAllEvidence()
            engine.updateEvidence(case[1])
            return engine.posterior(case[0])

        agrum = median_seconds(ask, cases)
        table.add(
            f"{name}, {share:.0%}", ours * 1e6, pgmpy * 1e6, agrum * 1e6, min(pgmpy, agrum) / ours
        )
    table.sum_up()


def gaussian_fill():
    table = Table("10,000 rows, 20% gaps", "bnkit µs a row", "pgmpy µs a row", "pgmpy x")
    for name in NAMES:
        net, theirs = both(name)
        rows = net.sample(ROWS, seed=0)
        rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)

        def fill(row):
            return theirs.predict(rows.iloc[[row]].dropna(axis=1))

        assert np.allclose(net.impute(rows).loc[[0], fill(0).columns], fill(0), atol=1e-4)
        ours, pgmpy = (
            median_seconds(lambda: net.impute(rows)) / ROWS,
            median_seconds(fill, range(50)),
        )
        table.add(name, ours * 1e6, pgmpy * 1e6, pgmpy / ours)
    table.sum_up()


def gaussian_fit():
    table = Table("rows", "bnkit ms", "PyBNesian ms", "pgmpy ms", "PyBNesian x")
    with tempfile.TemporaryDirectory() as folder:
        for name, count in itertools.product(NAMES, (ROWS, 10 * ROWS)):
            (net, theirs), path = both(name), Path(folder) / "rows.csv"
            net.sample_to_file(count, path, seed=0)
            rows, blank, arcs = pd.read_csv(path), net.without_tables(), theirs.copy()
            ours, peer = median_seconds(lambda: blank.fit(rows)), pybnesian(path, net.arcs)[0]
            pgmpy = median_seconds(lambda: arcs.fit(rows))
            table.add(
                f"{name}, {count:,}",
                ours * 1e3,
                peer and peer * 1e3,
                pgmpy * 1e3,
                ratio(peer, ours),
            )
    table.sum_up()


def gaussian_search():
    """From 10,000 rows with shuffled columns. Errors are compared as SHD + 1."""
    table = Table(
        *("network", "climb s", "PyBNesian s", "R hc s", "faster climb x"),
        *("default s", "SHD", "R's best SHD", "R's errors x"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            net, path = both(name)[0], Path(folder) / "rows.csv"
            rows = net.sample(ROWS, seed=1)[np.random.default_rng(1).permutation(net.nodes)]
            rows.to_csv(path, index=False)
            climb = median_seconds(
                lambda: bnkit.learn(rows, continuous=True, method="hill_climbing")
            )
            seconds, learnt = timed(lambda: bnkit.learn(rows, continuous=True))
            r_times, r_errors = [], []
            for search in ("hc", "tabu"):
                script = f"cat(seconds(g <- {search}(d)), '\\n');"
                script += "write.table(arcs(g), quote=FALSE, row.names=FALSE, col.names=FALSE)"
                if lines := in_r(r_rows(path) + script):
                    r_times.append(float(lines[0]))
                    r_errors.append(
                        with_arcs(net, [tuple(x.split()) for x in lines[1:]]).compare(net).shd
                    )
            peers = pybnesian(path)[0], next(iter(r_times), None)
            ours, theirs = learnt.compare(net).shd, min(r_errors, default=None)
            faster = ratio(min(filter(None, peers), default=None), climb)
            errors = None if theirs is None else (theirs + 1) / (ours + 1)
            table.add(name, climb, *peers, faster, seconds, ours, theirs, errors)
    table.sum_up()


def gaussian_classifiers():
    table = Table("200,000 rows", "bnkit s", "scikit-learn s", "scikit-learn x")
    x, y = datasets.make_classification(200_000, 20, n_informative=8, n_classes=3, random_state=0)
    models = bnkit.NaiveBayes(bins="normal", prior="none"), GaussianNB()
    jobs = {
        "naive Bayes, fit": lambda model: model.fit(x, y),
        "naive Bayes, predict": lambda model: model.predict_proba(x),
    }
    for job, work in jobs.items():
        ours, theirs = (median_seconds(work, [model]) for model in models)
        table.add(job, ours, theirs, theirs / ours)
    nodes = {
        f"x{at}": {"normal": "learn", "parents": ["g", *(f"x{p}" for p in range(at))]}
        for at in range(4)
    }
    net = bnkit.from_dict({"nodes": nodes | {"g": {"hidden": True, "states": "1..3"}}})
    steps = {"restarts": 1, "max_iterations": 20, "tolerance": 1e-30}
    ours = median_seconds(lambda: net.fit(x[:, :4], **steps))
    theirs = median_seconds(lambda: GaussianMixture(3, max_iter=20, tol=0).fit(x[:, :4]))
    table.add("mixture, 20 iterations", ours, theirs, theirs / ours)
    table.sum_up()


def gaussian_chain():
    table = Table("nodes", "declare s", "first answer s", "marginals ms", "fit on 1,000 rows s")
    for count in (1000, 10_000, 100_000):
        nodes = {
            f"x{n}": {"normal": {"mean": f"0.9 * x{n - 1}" if n else 0, "sd": 1}}
            for n in range(count)
        }
        declaring, net = timed(lambda: bnkit.from_dict({"nodes": nodes}))
        evidence = {f"x{n}": 1.0 for n in range(0, count, 100)}
        first = timed(lambda: net.marginals(evidence))[0]
        rows = net.sample(1000, seed=0) if count <= 10_000 else None
        fitting = None if rows is None else timed(lambda: net.without_tables().fit(rows))[0]
        table.add(
            f"{count:,}",
            declaring,
            first,
            1e3 * median_seconds(lambda: net.marginals(evidence)),
            fitting,
        )


JOBS = [
    gaussian_query,
    gaussian_fill,
    gaussian_fit,
    gaussian_search,
    gaussian_classifiers,
    gaussian_chain,
]
