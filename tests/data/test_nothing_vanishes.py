"""No row, column or value changes or vanishes quietly."""

import datetime
import decimal
import zipfile

import dask.dataframe
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnkit

PAIR = bnkit.loads("nodes: {x: , y: {parents: x}}")
KNOWN = PAIR.fit({"x": list("aab"), "y": list("ppq")})


def write(tmp_path, rows, suffix):
    path = tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        path.write_text("".join(",".join(row) + "\n" for row in rows))
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell or None for cell in row])
        book.save(path)
    return path


both_kinds = pytest.mark.parametrize("suffix", ["csv", "xlsx"])
BASKETS = [
    line.split() for line in ("milk bread", "milk bread", "milk none", "none bread", "milk bread")
]


@both_kinds
@pytest.mark.parametrize("is_declared", [True, False])
def test_rows_like_the_header_are_cases(tmp_path, suffix, is_declared):
    milk, bread = ({"states": ["none", name]} if is_declared else {} for name in BASKETS[0])
    net = bnkit.from_dict({"nodes": {"milk": milk, "bread": bread | {"parents": "milk"}}})
    net = net.fit(write(tmp_path, BASKETS, suffix), prior="none")
    assert (net.report.rows_used, net.query("bread", {"milk": "milk"})["bread"]) == (
        4,
        approx(2 / 3),
    )
    assert len(net.predict(write(tmp_path, BASKETS, suffix), "bread")) == 4


@both_kinds
def test_a_repeated_header_is_no_case_however_short_its_names(tmp_path, suffix):
    rows = [list(row) for row in ("xy", "ap", "bq", "xy", "aq")]
    report = PAIR.fit(write(tmp_path, rows, suffix)).report
    assert (report.rows_used, report.rows_dropped) == (3, {"repeated headers": 1})
    with pytest.raises(bnkit.DataError, match="3: this row equals the header.*Declare the states"):
        PAIR.fit(write(tmp_path, [list(row) for row in ("xy", "ap", "xy")], suffix))


@both_kinds
@pytest.mark.parametrize("width", [1, 2])
def test_an_empty_case_gets_its_prediction(tmp_path, suffix, width):
    rows = [row[:width] for row in (["x", "y"], ["a", "p"], ["", ""], ["b", "q"])]
    scores = KNOWN.predict_proba(write(tmp_path, rows, suffix), "y")
    assert scores["p"].tolist() == approx(
        [KNOWN.query("y", {"x": x})["p"] for x in ("a", None, "b")]
    )


@both_kinds
@pytest.mark.parametrize("cases", [2, 3, 40])
def test_notes_above_a_narrower_table(tmp_path, suffix, cases):
    notes = [["Exported", "by", "the", "lab"], ["Site", "north", "year", "2024"], []]
    rows = [["x", "y"], *([["a", "p"], ["a", "q"], ["b", "q"], ["b", "p"]] * 10)[:cases]]
    net = bnkit.learn(
        write(tmp_path, notes + rows, suffix), columns=None if cases > 2 else ["x", "y"]
    )
    assert (net.nodes, net.report.rows_used) == (("x", "y"), cases)


def test_notes_as_wide_as_the_table_are_not_taken_for_it(tmp_path):
    path = write(
        tmp_path,
        [["Source", "ONS"], ["Year", "2020"], [], *map(list, ["xy", "ap", "bq", "ap"])],
        "csv",
    )
    with pytest.raises(bnkit.DataError, match="header could be on line 1 or on line 4"):
        bnkit.learn(path)
    assert bnkit.learn(path, columns=["x", "y"]).report.rows_used == 3


def test_a_ragged_file_is_not_read_as_one_column(tmp_path):
    with pytest.raises(bnkit.DataError, match="rows.csv:2: this row has 4 cells"):
        bnkit.learn(write(tmp_path, map(list, ["xyz", "1123", "2234", "3134"]), "csv"))
    (tmp_path / "one.csv").write_text("x\n1,5\n2,5\n1,5\n")
    assert bnkit.learn(tmp_path / "one.csv")["x"].states == ("1.5", "2.5")


@pytest.mark.parametrize(
    "through", [lambda rows: rows, lambda rows: dask.dataframe.from_pandas(rows, 2)]
)
def test_scoring_to_a_file_keeps_the_index(tmp_path, through):
    rows = pd.DataFrame({"x": list("aba")}, ["c-1", "c-7", "c-9"])
    KNOWN.predict_to_file(through(rows), "y", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["index"].tolist() == ["c-1", "c-7", "c-9"]


def test_scoring_to_parquet_keeps_every_type(tmp_path, monkeypatch):
    monkeypatch.setattr("bnkit.data.frames.rows_in_a_chunk", lambda columns: 1)
    rows = pd.DataFrame(
        {
            "x": list("aba"),
            "day": [None, datetime.date(2024, 2, 29), datetime.date(2025, 1, 1)],
            "price": [decimal.Decimal("1.5"), decimal.Decimal("1234.25"), None],
            "big": pd.Series([2**60 + 1, None, 3], dtype=object),
            "mixed": [1, "two", 3.5],
        }
    ).set_axis(pd.RangeIndex(1000, 1003))
    rows.drop(columns="mixed").set_axis([5, 3, 9]).to_parquet(tmp_path / "in.parquet")
    for data, index in ((rows, [1000, 1001, 1002]), (tmp_path / "in.parquet", [5, 3, 9])):
        KNOWN.predict_to_file(data, "y", tmp_path / "out.parquet")
        found = pd.read_parquet(tmp_path / "out.parquet", dtype_backend="pyarrow")
        assert found["index"].tolist() == index
        for name in ("day", "price", "big"):
            assert found[name].dropna().tolist() == rows[name].dropna().tolist()
    assert (
        bnkit.loads("nodes: {x: }").fit(rows).impute(tmp_path / "in.parquet")["big"][0] == 2**60 + 1
    )


@pytest.mark.parametrize("text", ["#DIV/0!", "=A2/0"])
def test_a_workbooks_errors_and_unworked_formulas_are_their_text(tmp_path, text):
    rows = [["x", "y", "note"], ["a", "p", text], [text, "q", "ok"], ["#N/A", "q", ""]]
    for suffix in ("csv", "xlsx"):
        path = write(tmp_path, rows, suffix)
        with pytest.raises(bnkit.DataError, match=f"3, column 'x': '{text}' is not a state"):
            KNOWN.predict(path, "y")
        KNOWN.predict_to_file(path, "y", tmp_path / "out.parquet", unknown="missing")
        assert pd.read_parquet(tmp_path / "out.parquet")["note"][0] == text


def test_an_open_document_error_is_its_text(tmp_path):
    def cell(text, attributes='office:value-type="string"'):
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    error = 'table:formula="of:=1/0" office:value-type="string" office:string-value="" c:value-type="error"'
    rows = [cell("x") + cell("y"), cell("a") + cell("p"), cell("b") + cell("#DIV/0!", error)]
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "c"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "rows.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="s">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert PAIR.fit(tmp_path / "rows.ods")["y"].states == ("#DIV/0!", "p")


@given(
    st.sampled_from(
        [[0, 1], [-3, 20], [False, True], [0.5, 1.5], ["0", "1"], ["01", "1"], ["False", "True"]]
    )
    | st.just(list(pd.to_datetime(["2024-01-01", "2024-06-01"])))
    | st.just([datetime.date(2024, 1, 1), datetime.date(2024, 6, 1)]),
    st.sampled_from([None, "category", object]),
)
def test_predictions_compare_equal_to_the_column_that_they_predict(labels, kind):
    rows = pd.DataFrame({"x": list("abab"), "y": pd.Series(labels * 2, dtype=kind)})
    net = PAIR.fit(rows)
    assert (net.predict(rows, "y") == rows["y"]).all()
    filled = net.impute(rows.assign(y=rows["y"].mask([False, False, True, True])))
    assert (filled["y"] == rows["y"]).all()


def test_states_that_spell_integers_or_booleans_come_back_as_such(tmp_path):
    net = bnkit.loads("""
        nodes:
          n: {table: {1: .5, 20: .5}}
          b: {table: {"TRUE": .2, "FALSE": .8}}
          code: {table: {"01": .5, "02": .5}}
          name: {states: {no: 0, yes: 1}, table: [.1, .9]}
    """)
    net.sample_to_file(1000, tmp_path / "cases.parquet", seed=0)
    for rows in (net.sample(1000, seed=0), pd.read_parquet(tmp_path / "cases.parquet")):
        assert [rows["n"].mean(), rows["b"].astype(bool).mean()] == approx([10.5, 0.2], rel=0.15)
        assert [set(rows["code"]), set(rows["name"])] == [{"01", "02"}, {"no", "yes"}]
    case = {"code": ["01"], "name": [1]}
    assert [net.predict(case, name)[0] for name in ("n", "b", "name")] == [1, False, "yes"]
    assert net.predict(case, "b", impossible="skip").dtype == "boolean"
    filled = net.impute(case | {"n": [None], "b": [np.nan]})
    assert [type(value) for value in filled[["n", "b"]].astype(object).iloc[0]] == [int, bool]


def test_imputing_bins_gives_one_type_and_loses_no_measurement(tmp_path):
    net = bnkit.loads("nodes: {age: {bins: {edges: [18]}, table: [.3, .7]}}")
    rows = pd.DataFrame({"age": [3.25, 40, 41, np.nan]})
    for filled in (net.impute(rows), net.impute(dask.dataframe.from_pandas(rows, 2)).compute()):
        filled.to_parquet(tmp_path / "filled.parquet")
        assert filled["age"].tolist() == ["3.25", "40", "41", ">=18"]


def test_one_warning_where_nodes_lack_columns_and_columns_lack_nodes(tmp_path):
    net, rows = bnkit.example("titanic"), pd.DataFrame({"class": ["crew"] * 4, "gender": "male"})
    for ask in (
        lambda: net.predict_proba(rows, "survived"),
        lambda: net.predict(dask.dataframe.from_pandas(rows, 2), "survived").compute(),
        lambda: net.predict_to_file(rows, "survived", tmp_path / "out.csv"),
        lambda: net.impute(rows),
    ):
        with pytest.warns(bnkit.BnkitWarning, match="no column 'age', 'sex'.*'gender'") as caught:
            ask()
        assert [warning.filename for warning in caught] == [__file__]
    assert len(net.predict(rows[["class"]], "survived")) == 4


def test_what_the_user_names_is_kept():
    rows = pd.DataFrame({"a": [0, 1] * 30, "b": [0, 1] * 30, "k": "same", "id": range(60)})
    assert bnkit.learn(rows).nodes == ("a", "b")
    assert bnkit.learn(rows, columns=["a", "b", "k", "id"]).nodes == ("a", "b", "k", "id")
    assert ("k", "a") in bnkit.learn(rows, required=["k->a"]).arcs


@pytest.mark.parametrize(("length", "rows_before"), [(140_000, 0), (3_000_000, 300_000)])
def test_a_very_long_cell(tmp_path, length, rows_before):
    (tmp_path / "rows.csv").write_text(
        "x,y,note\n" + "a,p,\n" * rows_before + f"b,q,{'z' * length}\na,q,\n"
    )
    assert PAIR.fit(tmp_path / "rows.csv").report.rows_used == rows_before + 2


def test_folders_and_archives(tmp_path):
    rows = pd.DataFrame({"x": ["a/1", "a/1", "b"], "y": list("ppq")})
    rows.to_parquet(tmp_path / "parts", partition_cols=["x"])
    assert PAIR.fit(tmp_path / "parts")["y"].counts.equals(PAIR.fit(rows)["y"].counts)
    for name in ("rows.csv.zip", "rows.csv.xz"):
        rows.to_csv(tmp_path / name)
        with pytest.raises(bnkit.DataError, match="is an archive; unpack it"):
            PAIR.fit(tmp_path / name)


def test_a_utf_16_network_file_gets_advice_that_works(tmp_path):
    (tmp_path / "net.yaml").write_text("nodes: {été: }", encoding="utf-16")
    with pytest.raises(bnkit.NetworkError, match="save it as UTF-8.*encoding='utf-16'"):
        bnkit.load(tmp_path / "net.yaml")
    assert bnkit.load(tmp_path / "net.yaml", encoding="utf-16").nodes == ("été",)
