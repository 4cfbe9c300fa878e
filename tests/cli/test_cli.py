import json
import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.cli import main

DATA = bnkit.example_path("titanic").parents[1] / "data"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main(line.replace("DATA", str(DATA)).split()) == status
        out, err = capsys.readouterr()
        assert status or not err
        return err if status else json.loads(out) if "--json" in line else out

    return command


def test_the_main_job_as_a_process(tmp_path):
    line = [
        sys.executable,
        "-m",
        "bnkit",
        *["query", "titanic", "survived", "sex=female", "age=child", "--draw", "t.png"],
    ]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ("0.6222  0.4777 to 0.7564" in done.stdout, done.stderr) == (True, "")
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_a_query_on_tables_imports_nothing_heavy():
    script = "import sys; from bnkit.cli import main;"
    script += "main('query asia lung xray=yes'.split()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "numba", "pgmpy", "matplotlib", "networkx", "scipy", "pyarrow"} & set(
        loaded
    )


def test_kinds_of_findings(run):
    net = bnkit.example("titanic")
    for written, evidence in (
        ("class=first,second", {"class": ["first", "second"]}),
        ("sex=female:0.8,male:0.1", {"sex": bnkit.Likelihood({"female": 0.8, "male": 0.1})}),
        ("SEX=Male", {"sex": "male"}),
    ):
        assert run(f"query titanic survived {written} --json")["posterior"] == approx(
            net.query("survived", evidence).to_dict()
        )
    assert run("query dice die1,die2 total=12 --json")["posterior"]["6, 6"] == 1
    assert run("query asia smoke --do lung=yes --json")["posterior"]["yes"] == 0.5
    assert "Approximate" in run("query asia lung xray=yes --method weighting --samples 2000")
    assert run("query asia lung xray=yes --method gibbs --json")["error"]["yes"] < 0.01


def test_from_rows_to_decisions(run, tmp_path):
    assert "Rows used: 3,333" in run("fit churn DATA/churn.csv -o churn.yaml --prior laplace")
    assert run("fit churn.yaml DATA/churn.csv -o twice.yaml --update --json")["rows_used"] == 3333
    assert bnkit.load("twice.yaml")["churn"].counts.to_numpy().sum() == 6666
    run("predict churn.yaml DATA/churn.csv churn -o scored.csv --cost yes,no=5")
    scored = pd.read_csv("scored.csv")
    assert scored["predicted_churn"].tolist() == scored["international"].tolist()
    result = run(
        "evaluate churn DATA/churn.csv churn --folds 5 --cost yes,no=5 --plot roc.png --json"
    )
    assert result["cost"] < result["baseline"]["cost"] == approx(5 * 483 / 3333)
    assert (tmp_path / "roc.png").exists()


def test_from_samples_to_a_graph(run):
    run("sample mammogram -n 3000 -o cases.parquet --seed 1")
    assert run("learn cases.parquet -o learnt.yaml --tier cancer --tier test --json")["arcs"] == [
        ["cancer", "test"]
    ]
    assert run("compare learnt.yaml mammogram --json")["shd"] == 0
    run("convert learnt.yaml learnt.net")
    assert run("check learnt.net --json")["nodes"] == 2
    assert run("draw learnt.net test=positive -o net.svg --json") == {"output": "net.svg"}


def test_reports(run):
    assert "P(survived | age, sex)" in run("show titanic")
    assert run("show mammogram --json")["nodes"]["cancer"]["table"] == [[0.99, 0.01]]
    assert run("explain mammogram cancer test=positive --json")["marginal_likelihood"] == approx(
        0.10304
    )
    assert run("explain dice die1 total=9 --json")["bayes_table"]["1"]["log_joint"] is None
    assert list(run("next asia lung --cost xray=1 --cost dysp=1 --json")) == ["xray", "dysp"]
    assert list(run("examples --json")["examples"]) == bnkit.examples()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("query titanc survived", 1, "did you mean 'titanic'"),
        ("query nowhere.yaml x", 1, "there is no file"),
        ("query asia lungs", 1, "did you mean 'lung'"),
        ("query asia lung smoke", 1, "NAME=STATE"),
        ("query asia smoke=yes lung", 1, "name the node to ask about"),
        ("query asia lung smoke=yes smoke=no", 1, "given twice"),
        ("query asia lung --draw x.docx", 1, "must end in .png"),
        ("query asia lung --draw no/x.png", 1, "no folder"),
        ("query asia lung --memory-limit 100", 1, "over the limit"),
        ("query asia lung --memory-limit lots", 1, "not a memory limit"),
        ("explain asia", 2, "TARGET"),
        ("quer", 2, "query"),
        ("fit asia missing.csv -o x.yaml", 1, "there is no file"),
        ("predict weather DATA/titanic.csv play -o x.csv", 1, "none of the columns"),
        ("predict churn DATA/churn.csv churn -o DATA/churn.csv", 1, "is the input too"),
        ("sample asia -n -5 -o x.csv", 1, "whole number"),
    ],
)
def test_mistakes_get_a_message(run, tmp_path, line, status, message):
    assert message in run(line, status)
    assert not list(tmp_path.iterdir())


def test_continuous_nodes(run, tmp_path):
    found = run("query waste Mout W=industrial C=-0.9 L=1.1 --json")["posterior"]
    assert (found["mean"], found["sd"]) == approx((4.107667, 0.343772), abs=1e-6)
    assert "mean 1.5, sd 0.5" in run("query waste --do D=3")
    assert run("query waste L --do D=mean:3,sd:2 --json")["posterior"]["sd"] == approx(1.25**0.5)
    assert run("explain waste Mout L=1.1 --json")["findings"]["L"]["direction"] == "down"
    assert next(iter(run("next waste Mout --json"))) == "D"
    assert run("show waste L --json")["nodes"]["L"]["table"] == [[3, -0.5, 0.5]]
    assert "decimal point" in run("query waste B C=1,5", 1)
    assert "no continuous node" in run("sensitivity waste Mout", 1)
    run("sample waste -n 400 -o rows.csv --seed 0")
    run("learn rows.csv -o some.yaml --continuous L,D")
    some = bnkit.load(tmp_path / "some.yaml")
    assert [name for name in some if some[name].is_continuous] == ["D", "L"]
    run("predict some.yaml rows.csv L -o scored.csv --level 0.5")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored["L"].between(scored["low_L"], scored["high_L"]).mean() == approx(0.5, abs=0.08)
    assert run("evaluate waste rows.csv L --json")["rmse"] == approx(0.5, abs=0.05)
