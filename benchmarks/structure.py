"""Learning arcs from rows whose columns are shuffled."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pyagrum

import bnkit
from benchmarks.measuring import Table, in_r, median_seconds, timed
from benchmarks.workloads import labelled_rows, network

CLIMBED = (
    "alarm",
    "insurance",
    "hepar2",
    "win95pts",
    "andes",
    "hailfinder",
    "random100",
    "child",
    "random30",
)
FRESH = ("barley", "mildew", "water", "random50", "random80")  # no setting was chosen on these


def shuffled_rows(net, count, path):
    rows = labelled_rows(net, count, seed=1)[np.random.default_rng(1).permutation(net.nodes)]
    rows = rows.apply(lambda column: column.cat.remove_unused_categories())
    rows = rows.loc[:, rows.nunique() > 1]  # R refuses a constant column
    rows.to_csv(path, index=False)
    return rows


def r_search(path, name):
    """The seconds and the arcs of one of R bnlearn's searches, or None without R."""
    lines = in_r(
        f"d <- read.csv('{path}', colClasses='factor', check.names=FALSE, na.strings='');"
        f"cat(seconds(g <- {name}(d)), '\\n');"
        "write.table(arcs(g), quote=FALSE, row.names=FALSE, col.names=FALSE)"
    )
    return lines and (float(lines[0]), [tuple(line.split()) for line in lines[1:]])


def with_arcs(net, arcs):
    parents = {name: [parent for parent, child in arcs if child == name] for name in net}
    return bnkit.from_dict({"nodes": {name: {"parents": parents[name]} for name in net}})


def pyagrum_climb(path, threads):
    """The seconds of its search, and of its whole job from the table to a fitted network."""
    loading, learner = timed(lambda: pyagrum.BNLearner(str(path)))
    learner.setNumberOfThreads(threads)
    learner.useGreedyHillClimbing()
    learner.useScoreBIC()
    learner.useNoPrior()
    searching, graph = timed(learner.learnDAG)
    learner.useSmoothingPrior(1)
    return searching, loading + searching + timed(lambda: learner.learnParameters(graph))[0]


def pyagrum_miic(path, threads):
    learner = pyagrum.BNLearner(str(path))
    learner.setNumberOfThreads(threads)
    learner.useMIIC()
    seconds, graph = timed(learner.learnDAG)
    return seconds, [tuple(map(learner.nameFromId, arc)) for arc in graph.arcs()]


def hill_climbing():
    table = Table(
        "20,000 rows", "bnkit s", "pyAgrum s", "R s", "faster search x", "faster whole job x"
    )
    with tempfile.TemporaryDirectory() as folder:
        for name in CLIMBED:
            rows = shuffled_rows(network(name), 20_000, path := Path(folder) / "rows.csv")
            ours = median_seconds(lambda: bnkit.learn(rows, method="hill_climbing"))
            agrum, whole = min(pyagrum_climb(path, threads) for threads in (1, 2))
            r = (r_search(path, "hc") or [None])[0]
            faster = (min(each, r or each) / ours for each in (agrum, whole))
            table.add(name, ours, agrum, r, *faster)
    table.sum_up()


def default_search():
    """Errors are compared as SHD + 1, so that a graph with none has a ratio."""
    table = Table(
        *("network, rows", "bnkit s", "SHD", "tabu SHD", "MIIC SHD"),
        *("tabu's errors x", "MIIC's errors x", "tabu's time x", "MIIC's time x"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, count in itertools.product(FRESH, (2000, 20_000)):
            net, path = network(name), Path(folder) / "rows.csv"
            rows = shuffled_rows(net, count, path)
            seconds, learnt = timed(lambda: bnkit.learn(rows))
            peers = [r_search(path, "tabu"), min(pyagrum_miic(path, threads) for threads in (1, 2))]
            ours = with_arcs(net, learnt.arcs).compare(net).shd
            theirs = [peer and with_arcs(net, peer[1]).compare(net).shd for peer in peers]
            errors = [None if shd is None else (shd + 1) / (ours + 1) for shd in theirs]
            times = [peer and peer[0] / seconds for peer in peers]
            table.add(f"{name}, {count:,}", seconds, ours, *theirs, *errors, *times)
    table.sum_up()


JOBS = [hill_climbing, default_search]
