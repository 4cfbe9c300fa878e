import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from oracle import assert_same_tables
from pytest import approx

import bnkit

PAIR = bnkit.loads("nodes: {x: , y: {parents: x}}")
ROWS = pd.DataFrame({"x": list("aabbb"), "y": list("01110")})


def test_an_index_level_is_a_column():
    indexed, net = ROWS.set_index("x"), PAIR.fit(ROWS)
    assert_same_tables(PAIR.fit(indexed), net)
    assert net.predict_proba(indexed, "y").to_numpy() == approx(net.predict_proba(ROWS, "y"))
    assert net.impute(indexed).equals(indexed)


def test_an_arrow_dictionary_is_a_categorical_in_sorted_order():
    cells = pa.DictionaryArray.from_arrays([2, 0, 2, 0, 0], ["NA", "unused", "EU"])
    assert PAIR.fit(pa.table({"x": cells, "y": ROWS["y"]}))["x"].states == ("EU", "NA")


def test_levels_that_differ_by_stray_spaces_are_one_state():
    rows = ROWS.assign(x=pd.Categorical(["a", "a ", "b", "b ", "b"]))
    assert_same_tables(PAIR.fit(rows), PAIR.fit(ROWS))


def test_intervals_from_cut(tmp_path):
    rows = ROWS.assign(x=pd.cut([1, 2, 7, 8, 9], [0, 5, 10]))
    net = PAIR.fit(rows)
    net.predict_to_file(rows, "y", tmp_path / "scored.csv")
    assert pd.read_csv(tmp_path / "scored.csv")["x"].tolist() == list(map(str, rows["x"]))
    assert_same_tables(PAIR.fit(pa.Table.from_pandas(rows)), net)


def test_a_prediction_has_the_type_of_a_parquet_files_own_column(tmp_path):
    ROWS.to_parquet(tmp_path / "rows.parquet")
    net = PAIR.fit(ROWS)
    assert net.predict(tmp_path / "rows.parquet", "y").tolist()[2:] == ["1"] * 3
    net.predict_to_file(tmp_path / "rows.parquet", "y", tmp_path / "scored.parquet")
    assert pd.read_parquet(tmp_path / "scored.parquet")["predicted_y"].tolist()[2:] == ["1"] * 3


@pytest.mark.parametrize(
    "cells",
    [
        np.float32([0.1, 0.1, 0.3, 0.3, np.nan]),
        pd.to_datetime(["2020-01-01"] * 2 + ["2021-01-01"] * 2 + [None]),
    ],
)
def test_impute_keeps_a_columns_type(cells):
    rows = ROWS.assign(x=cells, y=list("00111"))
    net = PAIR.fit(rows)
    for filled in (net.impute(rows), net.impute(dd.from_pandas(rows, chunksize=1)).compute()):
        assert filled["x"].dtype == rows["x"].dtype
        assert filled["x"][4] == rows["x"][3]


def test_an_imputed_csv_can_be_learnt_from(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\na,p\nb,q\nNA,q\n")
    net = PAIR.fit(tmp_path / "rows.csv")
    assert PAIR.fit(net.impute(tmp_path / "rows.csv"))["x"].states == ("a", "b")


def test_scores_replace_no_file_behind_a_dask_frame_and_join_no_input_folder(tmp_path):
    net, folder = PAIR.fit(ROWS), tmp_path / "parts"
    folder.mkdir()
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    ROWS.to_parquet(folder / "0.parquet")
    for data, path in (
        (dd.read_csv(tmp_path / "rows.csv"), tmp_path / "rows.csv"),
        (dd.read_parquet(folder / "0.parquet"), folder / "0.parquet"),
        (dd.read_parquet(folder), folder / "0.parquet"),
        (folder, folder / "scored.parquet"),
    ):
        with pytest.raises(bnkit.BnkitError, match="input"):
            net.predict_to_file(data, "y", path)


def test_masked_cells_are_missing():
    X, y = np.array([[0], [0], [1], [1], [99]]), [0, 0, 1, 1, 1]
    classifier = bnkit.NaiveBayes().fit(np.ma.masked_equal(X, 99), y)
    assert classifier.network_["x0"].states == ("0", "1")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_row_of_totals_is_no_case(tmp_path, suffix):
    def counts(last):
        path = tmp_path / f"{last}.{suffix}"
        rows = pd.DataFrame({"x": ["a", "b", "Total"], "y": ["p", "q", None], "n": [3, 4, last]})
        (rows.to_csv if suffix == "csv" else rows.to_excel)(path, index=False)
        return PAIR.fit(path, weights="n")["x"].counts

    assert counts(5)["Total"][0] == 5
    with pytest.raises(bnkit.DataError, match="4: this row holds the totals"):
        counts(7)


def test_an_index_level_counts_in_a_row_and_is_imputed():
    net = PAIR.fit(ROWS)
    gappy = pd.DataFrame({"id": [7, 8], "x": ["a", None], "y": ["1", "1"]}).set_index(["id", "x"])
    assert net.query("y", gappy.iloc[[0]])["1"] == approx(0.5)
    assert net.impute(gappy).index.tolist() == [(7, "a"), (8, "b")]


@pytest.mark.parametrize(
    "text", ["n,x,y\n1,none,p\n2,some,q\n3,all,p", "x,y\nall,1\nsome,1\nall,2"]
)
def test_a_state_called_all_is_no_total(tmp_path, text):
    (tmp_path / "rows.csv").write_text(text)
    assert PAIR.fit(tmp_path / "rows.csv").report.rows_used == 3
