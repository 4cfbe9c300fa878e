"""Learning tables."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyagrum

from benchmarks.measuring import Table, in_fresh_python, in_r, median_seconds, ratio, timed
from benchmarks.workloads import STANDARD, in_pyagrum, labelled_rows, network, with_gaps


def fit():
    from pgmpy.parameter_estimator import DiscreteBayesianEstimator

    table = Table(
        "1,000,000 rows", "bnkit s", "pgmpy x", "R bnlearn x", "from CSV: bnkit s", "pyAgrum x"
    )
    for name in ("alarm", "random30"):
        net = network(name)
        rows, declared, peer = labelled_rows(net, 1_000_000), net.without_tables(), in_pyagrum(net)
        estimator, model = DiscreteBayesianEstimator(equivalent_sample_size=1), net.to_pgmpy()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "rows.csv"
            rows.to_csv(path, index=False)

            def with_pyagrum(path=path, peer=peer):
                learner = pyagrum.BNLearner(str(path), peer)
                learner.useBDeuPrior(1)
                return learner.learnParameters(peer.dag())

            ours, from_file = (median_seconds(lambda: declared.fit(data)) for data in (rows, path))
            pgmpy = median_seconds(lambda: estimator.fit(model, rows))
            agrum = median_seconds(with_pyagrum)
            arcs = "".join(
                f"[{n}{'|' * bool(net[n].parents)}{':'.join(net[n].parents)}]" for n in net
            )
            r = in_r(
                f"d <- read.csv('{path}', colClasses='factor'); g <- model2network('{arcs}');"
                "cat(median(replicate(3, seconds(bn.fit(g, d, method='bayes', iss=1)))))"
            )
        root = next(cpd for cpd in estimator.parameters_ if len(cpd.variables) == 1)
        learnt = declared.fit(rows).query(root.variable)
        np.testing.assert_allclose(
            [learnt[s] for s in root.state_names[root.variable]], root.values
        )
        table.add(
            name, ours, pgmpy / ours, ratio(r and float(r[0]), ours), from_file, agrum / from_file
        )


def em():
    """The time that more iterations add, so that neither side's set-up counts."""
    table = Table("2,000 rows, 20% missing", "bnkit ms an iteration", "pyAgrum ms", "pyAgrum x")
    for name in ("alarm", "insurance", "random30"):
        net = network(name)
        rows, peer = with_gaps(labelled_rows(net, 2000), 0.2), in_pyagrum(net)

        def ours(iterations, net=net, rows=rows):
            declared, options = (
                net.without_tables(),
                {"max_iterations": iterations, "tolerance": 1e-300},
            )
            return median_seconds(lambda: declared.fit(rows, **options)), declared.fit(
                rows, **options
            ).report.iterations

        def theirs(iterations, rows=rows, peer=peer):
            learner = pyagrum.BNLearner(rows.astype(object).fillna("?"), peer, ["?"])
            learner.useEM(1e-30)
            learner.useSmoothingPrior(1)
            learner.EMsetMaxIter(iterations)
            return timed(lambda: learner.learnParameters(peer.dag()))[0], learner.EMnbrIterations()

        own, other = (
            (b[0] - a[0]) / (b[1] - a[1]) for a, b in ((ours(1), ours(11)), (theirs(1), theirs(2)))
        )
        table.add(name, 1e3 * own, 1e3 * other, other / own)


def large_file():
    with tempfile.TemporaryDirectory() as folder:
        part, whole = Path(folder) / "part.csv", Path(folder) / "whole.csv"
        labelled_rows(network("alarm"), 1_000_000).to_csv(part, index=False)
        table = Table("alarm, states taken from the data", "file GB", "seconds", "peak GB")
        with part.open("rb") as source, whole.open("wb") as target:
            target.write(header := source.readline())
            for _ in range(20):
                source.seek(len(header))
                shutil.copyfileobj(source, target)
        for path in (part, whole):
            seconds, peak, [rows] = in_fresh_python(f"""
import bnkit
net = bnkit.load({str(STANDARD / "alarm.bif.gz")!r})
net = bnkit.from_dict({{"nodes": {{name: {{"parents": net[name].parents}} for name in net}}}})
print(net.fit({str(path)!r}).report.rows_used)""")
            table.add(f"{int(rows):,} rows", path.stat().st_size / 1e9, seconds, peak)


JOBS = [fit, em, large_file]
