import numpy as np
import pandas as pd
import pytest
from oracle import binary, standard
from pytest import approx

import bnkit

NET = binary(C=0.3, U=("C", 0.9, 0.2), V=("C", 0.6, 0.3))
ROWS = pd.DataFrame({"U": ["t", None], "V": [None, "t"]}, index=[7, 2])


def test_each_row_has_its_own_missing_cells():
    scores = NET.predict_proba(ROWS, "C")
    assert scores["t"].to_dict() == approx({7: 27 / 41, 2: 6 / 13})
    assert NET.predict(ROWS, "C").to_dict() == {7: "t", 2: "f"}
    assert NET.predict_proba(ROWS[:0], "C").shape == (0, 2)


def test_the_target_never_leaks():
    with_answers = ROWS.assign(C=["f", "nonsense"], id=[1, 2])
    pd.testing.assert_frame_equal(
        NET.predict_proba(with_answers, "C"), NET.predict_proba(ROWS, "C")
    )


def test_unknown_values():
    rows = ROWS.assign(U=["t", "maybe"])
    with pytest.raises(
        bnkit.DataError, match="row 2, column 'U': 'maybe' is not a state.*unknown='missing'"
    ):
        NET.predict_proba(rows, "C")
    assert NET.predict_proba(rows, "C", unknown="missing")["t"][2] == approx(6 / 13)


def test_impossible_rows():
    net, rows = (
        binary(A=0.4, B=("A", 0, 0.5), Q=0.2),
        pd.DataFrame({"A": list("tft"), "B": list("ttt")}, list("xyz")),
    )
    with pytest.raises(bnkit.DataError, match="row 'x', row 'z': .*A=t, B=t.*impossible='skip'"):
        net.predict(rows, "Q")
    assert net.predict(rows, "Q", impossible="skip").isna().tolist() == [True, False, True]
    assert net.log_likelihood(rows).tolist() == approx([-np.inf, np.log(0.3), -np.inf])


def test_columns_that_are_not_there():
    net = bnkit.example("titanic")
    with pytest.raises(bnkit.DataError, match="none of the columns"):
        net.predict(pd.DataFrame({"x": [1]}), "survived")
    with pytest.warns(bnkit.BnkitWarning, match="no column 'class'.*'pclass'"):
        net.predict(pd.DataFrame({"sex": ["male"], "pclass": [1]}), "survived")


def test_imputing_keeps_types_and_spellings():
    net = bnkit.loads("""
        nodes:
          n: {states: {one: 1, two: 2}, table: [.2, .8]}
          c: {table: {x: .1, y: .9}}
          b: {table: {no: .1, yes: .9}}
          age: {bins: {edges: [18]}, table: [.3, .7]}
    """)
    rows = pd.DataFrame(
        {
            "n": pd.array([1, None], "Int64"),
            "c": pd.Categorical(["x", None]),
            "b": pd.array([False, None], "boolean"),
            "age": [3.0, None],
            "other": [None, 1],
        }
    )
    before, filled = rows.copy(), net.impute(rows)
    assert filled.iloc[1].tolist() == [2, "y", True, ">=18", 1]
    assert [str(kind) for kind in filled.dtypes[:3]] == ["Int64", "category", "boolean"]
    pd.testing.assert_frame_equal(rows, before)


@pytest.mark.parametrize("name", ["alarm", "insurance", "hailfinder", "pigs", "munin1"])
def test_rows_agree_with_single_queries(compiled, name):
    net = standard(name)
    rows = net.sample(300, seed=0).mask(np.random.default_rng(0).random((300, len(net))) < 0.3)
    target = net.nodes[len(net) // 2]
    scores, logs = net.predict_proba(rows, target), net.log_likelihood(rows)
    for at in (0, 64, 150, 299):
        evidence = rows.iloc[at].dropna()
        assert scores.iloc[at].tolist() == approx(
            net.query(target, evidence.drop(target, errors="ignore")).to_numpy(), abs=1e-12
        )
        assert logs[at] == approx(net.log_probability(evidence))


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "parquet"])
def test_a_file_is_scored_into_a_file(tmp_path, small_chunks, suffix):
    rows = (
        NET.sample(500, seed=0)
        .astype(str)
        .assign(id=[f"{n:05}" for n in range(500)], note="=cmd()")
    )
    rows.to_csv(tmp_path / "in.csv", index=False)
    path = tmp_path / f"out.{suffix}"
    assert NET.predict_to_file(tmp_path / "in.csv", "C", path) == 500
    scored = (
        pd.read_parquet(path)
        if suffix == "parquet"
        else pd.read_csv(path, sep="\t" if "tsv" in suffix else ",", dtype={"id": str})
    )
    assert list(scored) == [*rows, "P(C=t)", "P(C=f)", "predicted_C"]
    assert scored["id"].tolist() == rows["id"].tolist()
    assert scored["P(C=t)"].tolist() == approx(
        NET.predict_proba(rows, "C")["t"].tolist(), abs=1e-15
    )
    assert scored["note"][0] == ("=cmd()" if suffix == "parquet" else "'=cmd()")


def test_an_interrupt_leaves_no_half_written_file(tmp_path, small_chunks):
    NET.sample_to_file(5000, tmp_path / "in.csv", seed=0)
    (tmp_path / "out.csv").write_text("earlier")

    def interrupt(task, done, total):
        if total and done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), bnkit.watch_progress(interrupt):
        NET.predict_to_file(tmp_path / "in.csv", "C", tmp_path / "out.csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"
