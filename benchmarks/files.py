"""Reading networks, starting up, and drawing."""

import gzip
import statistics
import tempfile
from pathlib import Path

import pyagrum

import bnkit
from benchmarks.measuring import Table, in_fresh_python, median_seconds, timed
from benchmarks.workloads import STANDARD, STANDARD_NAMES, network


def reading():
    table = Table("BIF", "MB", "bnkit s", "pyAgrum x", "as YAML: over BIF")
    with tempfile.TemporaryDirectory() as folder:
        plain, saved = Path(folder) / "net.bif", Path(folder) / "net.yaml"
        for name in STANDARD_NAMES:
            if (
                plain.write_bytes(gzip.decompress((STANDARD / f"{name}.bif.gz").read_bytes()))
                >= 1e6
            ):
                network(name).save(saved)
                ours, own = (median_seconds(lambda: bnkit.load(path)) for path in (plain, saved))
                theirs = median_seconds(lambda: pyagrum.loadBN(str(plain)))
                table.add(name, plain.stat().st_size / 1e6, ours, theirs / ours, own / ours)
    table.sum_up()


def whole_process(script, **environment):
    return statistics.median(in_fresh_python(script, **environment)[0] for _ in range(3))


def command(*words):
    return f"from bnkit.cli import main; assert main({list(map(str, words))!r}) == 0"


def start_up():
    table = Table("bnkit query, whole process", "bnkit s", "pgmpy script s", "pgmpy x")
    with tempfile.TemporaryDirectory() as folder:
        for name, is_learnt in (
            ("alarm", False),
            ("alarm", True),
            ("random100", False),
            ("munin", False),
        ):
            net, bif = network(name), Path(folder) / "net.bif"
            net = net.without_tables().fit(net.sample(1000, seed=0)) if is_learnt else net
            path = Path(folder) / "net.yaml" if is_learnt else bif
            net.save(bif)
            net.save(path)
            target, seen = net.nodes[len(net) // 2], net.nodes[-1]
            ours = whole_process(command("query", path, target, f"{seen}={net[seen].states[0]}"))
            theirs = whole_process(f"""
from pgmpy.readwrite import BIFReader
from pgmpy.inference import VariableElimination
engine = VariableElimination(BIFReader({str(bif)!r}).get_model())
print(engine.query([{target!r}], {{{seen!r}: {net[seen].states[0]!r}}}))""")
            table.add(name + ", learnt, with intervals" * is_learnt, ours, theirs, theirs / ours)


def first_answer():
    with tempfile.TemporaryDirectory() as folder:
        job = command(
            "query", "titanic", "survived", "sex=female", "age=child", "--draw", f"{folder}/t.png"
        )
        caches = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/fonts"}
        table = Table("whole process", "seconds")
        table.add(
            "Titanic: learn, query and draw, with empty caches", in_fresh_python(job, **caches)[0]
        )
        for title, argument in (("queries", "False"), ("everything", "True")):
            for state in ("compiling", "from the cache"):
                seconds = in_fresh_python(f"import bnkit; bnkit.warm_up({argument})", **caches)[0]
                table.add(f"warm_up, {title}: {state}", seconds)


def drawing():
    table = Table("network", "nodes", "graph s", "with bars s")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("alarm", "andes", "random400", "munin"):
            net = network(name)
            evidence = net.sample(1, seed=0).iloc[0].iloc[-3:].to_dict()
            table.add(
                name,
                len(net),
                *(timed(lambda: net.draw(f"{folder}/net.png", e))[0] for e in (None, evidence)),
            )


JOBS = [reading, start_up, first_answer, drawing]
