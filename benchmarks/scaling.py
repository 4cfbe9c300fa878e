"""How time grows: each job on a tiny, a usual and a ten-times-usual input."""

import contextlib
import io
import tempfile
from pathlib import Path

import bnkit
from benchmarks.measuring import Table, median_seconds
from benchmarks.workloads import random_network, with_gaps
from bnkit.cli import main


def report(title, sizes, jobs_at):
    results = [
        {name: median_seconds(job, budget=0.2, fewest=1) for name, job in jobs_at(size).items()}
        for size in sizes
    ]
    table = Table(title, *(f"{size:,}: ms" for size in sizes), "last step")
    for name in results[0]:
        table.add(
            name, *(1e3 * each[name] for each in results), results[-1][name] / results[-2][name]
        )


def long_and_wide():
    def jobs_at(count):
        jobs = {}
        for shape in ("chain", "naive Bayes"):
            nodes = {"n0": {"table": {"t": 0.5, "f": 0.5}}}
            for at in range(1, count):
                parent = f"n{at - 1}" if shape == "chain" else "n0"
                nodes[f"n{at}"] = {
                    "parents": parent,
                    "states": ["t", "f"],
                    "table": {"t": [0.6, 0.4], "f": [0.3, 0.7]},
                }
            net = bnkit.from_dict({"nodes": nodes})
            rows = with_gaps(net.sample(100, seed=0), 0.3)
            evidence = rows.iloc[0].iloc[1:].dropna().to_dict()
            jobs |= {
                f"{shape}: from_dict": lambda nodes=nodes: bnkit.from_dict({"nodes": nodes}),
                f"{shape}: query": lambda net=net, seen=evidence: net.query("n0", seen),
                f"{shape}: marginals": lambda net=net, seen=evidence: net.marginals(seen),
                f"{shape}: most_probable": lambda net=net, seen=evidence: (
                    net.most_probable(seen).states
                ),
                f"{shape}: predict_proba, 100 rows": lambda net=net, rows=rows: net.predict_proba(
                    rows, "n0"
                ),
            }
        return jobs

    report("nodes", (20, 2000, 20_000), jobs_at)


def command(*words):
    def run():
        with contextlib.redirect_stdout(io.StringIO()):
            assert main(list(map(str, words))) == 0

    return run


def by_nodes():
    def jobs_at(count):
        truth = random_network(count)
        rows = truth.sample(1000, seed=0)
        net, target = truth.without_tables().fit(rows), f"n{count // 2}"
        evidence = rows.iloc[0].iloc[-3:].to_dict()
        findings, peer = [f"{name}={state}" for name, state in evidence.items()], net.to_pgmpy()
        net.save(saved := folder / f"{count}.yaml")
        jobs = {
            "query": lambda: net.query(target, evidence),
            "interval": lambda: net.query(target, evidence).interval("a"),
            "marginals": lambda: net.marginals(evidence),
            "most_probable": lambda: net.most_probable(evidence).states,
            "probability": lambda: net.probability(evidence),
            "do": lambda: net.do({target: "a"}).query("n0"),
            "independent": lambda: net.independent("n0", target, list(evidence)),
            "markov_blanket": lambda: net.markov_blanket(target),
            "chain_rule": lambda: repr(net.chain_rule()),
            "explain": lambda: net.explain(target, evidence),
            "next_observation": lambda: net.next_observation(target, evidence),
            "sensitivity": lambda: net.sensitivity(target, "a", evidence),
            "arc_table": net.arc_table,
            "compare": lambda: net.compare(truth),
            "to_networkx": net.to_networkx,
            "to_pgmpy": net.to_pgmpy,
            "from_pgmpy": lambda: bnkit.from_pgmpy(peer),
            "draw": lambda: net.draw(folder / "net.png"),
            "bnkit query": command("query", saved, target, *findings),
            "bnkit explain": command("explain", saved, target, *findings),
            "bnkit next": command("next", saved, target, *findings),
            "bnkit show": command("show", saved),
            "bnkit check": command("check", saved),
            "bnkit convert": command("convert", saved, folder / "net.xdsl"),
            "bnkit compare": command("compare", saved, saved),
            "bnkit draw": command(
                "draw", saved, "--focus", target, *findings, "-o", folder / "net.png"
            ),
        }
        for method in ("weighting", "gibbs", "variational", "loopy"):
            jobs[method] = lambda method=method: net.query(target, evidence, method)
        for path in (
            folder / f"net.{suffix}" for suffix in ("yaml", "bif", "xmlbif", "xdsl", "net", "uai")
        ):
            jobs[f"save and load {path.suffix}"] = lambda path=path: (
                net.save(path),
                bnkit.load(path),
            )
        return jobs

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("nodes", (8, 60, 600), jobs_at)


def edits():
    def jobs_at(count):
        net, node = random_network(count), f"n{count // 2}"
        wider, frame = net.with_node("new", table={"a": 0.5, "b": 0.5}), net[node].table
        parent, child = net.arcs[-1]
        scenarios = {"base": {}, "seen": {node: "a"}}
        wider.with_scenario("seen", {node: "a"}).save(saved := folder / f"{count}.yaml")
        return {
            "with_node": lambda: net.with_node("new", table={"a": 0.5, "b": 0.5}),
            "with_arc": lambda: wider.with_arc("new", node),
            "without_arc": lambda: net.without_arc(parent, child),
            "without_node": lambda: net.without_node(parent),
            "with_table": lambda: net.with_table(node, frame),
            "with_state": lambda: net.with_state(node, "new", like="a", probability=0.1),
            "renamed": lambda: net.renamed({node: "new"}),
            "to_dict": net.to_dict,
            "scenarios": lambda: net.scenarios(scenarios),
            "bnkit scenarios": command("scenarios", saved),
            "bnkit sensitivity": command("sensitivity", saved, node),
        }

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("nodes", (8, 60, 600), jobs_at)


def by_rows():
    net = random_network(25)

    def jobs_at(count):
        rows, declared, path = net.sample(count, seed=0), net.without_tables(), folder / "rows.csv"
        gappy, fitted = with_gaps(rows, 0.2), declared.fit(rows)
        X, y = rows.drop(columns="n12"), rows["n12"]
        net.sample_to_file(count, path, seed=0)
        fitted.save(saved := folder / "net.yaml")
        return {
            "sample": lambda: net.sample(count, seed=0),
            "sample, with evidence": lambda: net.sample(count, {"n24": "a"}, seed=0),
            "fit": lambda: declared.fit(rows),
            "fit, 3 EM iterations": lambda: declared.fit(gappy, max_iterations=3),
            "update": lambda: fitted.update(rows),
            "predict_proba": lambda: net.predict_proba(gappy, "n12"),
            "predict": lambda: net.predict(gappy, "n12"),
            "log_likelihood": lambda: net.log_likelihood(gappy),
            "impute": lambda: net.impute(gappy),
            "evaluate, 5 folds": lambda: declared.evaluate(rows, "n12", folds=5),
            "learn": lambda: bnkit.learn(rows),
            "TAN: fit and predict": lambda: bnkit.TAN().fit(X, y).predict(X),
            "bnkit sample": command("sample", saved, "-n", count, "-o", folder / "out.csv"),
            "bnkit fit": command("fit", saved, path, "-o", folder / "out.yaml"),
            "bnkit predict": command("predict", saved, path, "n12", "-o", folder / "out.csv"),
            "bnkit evaluate": command("evaluate", saved, path, "n12"),
            "bnkit learn": command("learn", path, "-o", folder / "out.yaml"),
        }

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        report("rows", (100, 100_000, 1_000_000), jobs_at)


JOBS = [long_and_wide, by_nodes, edits, by_rows]
