"""No writer replaces its own input, and no job hangs."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracle import grid

import bnkit
from bnkit.cli import main
from bnkit.engine.factors import FREE
from bnkit.model.variable import UNOBSERVED

HAND_WRITTEN = "# my notes\ndata: d.csv\nnodes:\n  a: {states: [x, y]}\n  b: {parents: a}\n"
ROWS = "a,b\nx,p\ny,q\nx,q\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("h.yaml").write_text(HAND_WRITTEN)
    Path("d.csv").write_text(ROWS)
    Path("e.csv").write_text(ROWS)
    Path("link.yaml").symlink_to("h.yaml")
    yield
    assert [Path(name).read_text() for name in ("h.yaml", "d.csv", "e.csv")] == [
        HAND_WRITTEN,
        ROWS,
        ROWS,
    ]


@pytest.mark.parametrize(
    "line",
    [
        "convert h.yaml h.yaml",
        "convert link.yaml ./h.yaml",
        "fit h.yaml d.csv -o h.yaml",
        "fit h.yaml d.csv --update -o h.yaml",
        "learn d.csv --start h.yaml -o h.yaml",
        "sample h.yaml -n 5 -o d.csv",
        "predict h.yaml e.csv b -o e.csv",
        "predict h.yaml e.csv b -o d.csv",
        "predict h.yaml *.csv b -o e.csv",
    ],
)
def test_a_command_does_not_replace_its_input(folder, capsys, line):
    assert main(line.split()) == 1
    assert "name another file" in capsys.readouterr().err


def test_nor_does_python(folder):
    net = bnkit.load("h.yaml")
    for write in (
        lambda: net.update("e.csv").do({"a": "x"}).save("h.yaml"),
        lambda: net.predict_to_file("e.csv", "b", "e.csv"),
        lambda: bnkit.load("h.yaml", fit=False).fit("e.csv").sample_to_file(5, "d.csv"),
        lambda: bnkit.learn("e.csv").sample_to_file(5, "e.csv"),
    ):
        with pytest.raises(bnkit.BnkitError, match="name another file"):
            write()


@pytest.mark.parametrize("suffix", ["yaml", "yaml.gz", "bif", "xdsl", "net", "xmlbif", "uai"])
def test_a_file_that_save_wrote_may_be_updated_in_place(folder, suffix):
    bnkit.load("h.yaml").save(name := f"saved.{suffix}")
    before = bnkit.load(name).query("b")["p"]
    assert main(f"fit {name} e.csv --update --strength 5 -o {name}".split()) == 0
    assert bnkit.load(name).query("b")["p"] != before


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("format_*/*.yaml")), ids=str)
def test_so_may_one_that_an_earlier_release_wrote_unless_it_was_edited(tmp_path, path):
    copy = Path(shutil.copy(path, tmp_path))
    bnkit.load(copy).save(copy)
    copy.write_text(copy.read_text("utf-8") + "# checked by hand\n", "utf-8")
    with pytest.raises(bnkit.BnkitError, match="would lose its comments"):
        bnkit.load(copy).save(copy)


def test_drawing_from_many_threads(tmp_path):
    net = bnkit.example("asia")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: net.draw(tmp_path / f"{n}.svg"), range(16)))
    assert len({path.read_text() for path in tmp_path.iterdir()}) == 1


def sparse_rows(net):
    rows = net.sample(200_000, seed=0)
    return rows.where(np.random.default_rng(0).random(rows.shape) < 0.01)


@pytest.fixture
def ctrl_c():
    """A job in the background inherits a SIGINT that is ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("job", ["predict_proba", "impute", "gibbs"])
def test_ctrl_c_stops_the_work_on_every_thread(compiled, ctrl_c, job):
    net = grid(15)
    rows, evidence = sparse_rows(net), {"g14_14": "t", "g7_9": "f"}
    work = {
        "predict_proba": lambda size: net.predict_proba(rows[:size], "g14_14"),
        "impute": lambda size: net.impute(rows[:size].iloc[:, -9:]),
        "gibbs": lambda size: net.query("g0_0", evidence, "gibbs", samples=1000 * size),
    }[job]
    work(1)
    before = set(threading.enumerate())
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work(len(rows))
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()
    assert net.query("g0_0")["t"] == pytest.approx(0.5)


def test_sigterm_leaves_no_draft(tmp_path):
    line = [sys.executable, "-m", "bnkit", "sample", "asia", "-n", "2000000000", "-o", "a.csv"]
    with subprocess.Popen(line, cwd=tmp_path) as process:
        while not list(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
    assert (process.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_memory_follows_the_output(compiled):
    net = bnkit.from_dict(
        {
            "nodes": {
                "x": {"table": {"a": 0.5, "b": 0.5}},
                "y": {"states": "1..1000", "table": "uniform"},
            }
        }
    )
    rows = pd.DataFrame({"x": ["a", "b"] * 50_000})
    net.predict(rows[:100], "y")
    tracemalloc.start()
    try:
        assert (net.predict(rows, "y") == 1).all()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 1000 * len(rows) / 2


def test_a_kernels_constants_are_part_of_its_cache_key(tmp_path):
    shutil.copytree(
        Path(bnkit.__file__).parent,
        tmp_path / "bnkit",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    script = "from bnkit.runtime.compiling import _source_digest; print(_source_digest())"
    before = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    [factors] = tmp_path.rglob("factors.py")
    factors.write_text(factors.read_text().replace("WEIGHTED = -2", "WEIGHTED = -3"))
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) != before
    assert FREE == UNOBSERVED


def test_numba_may_be_switched_off():
    line = [sys.executable, "-m", "bnkit", "query", "asia", "lung", "xray=yes"]
    switched_off = os.environ | {"NUMBA_DISABLE_JIT": "1", "BNKIT_COMPILE": "always"}
    assert "0.4887" in subprocess.check_output(line, env=switched_off, text=True)
