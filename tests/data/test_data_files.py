"""A table as people save it gives the same network as a clean one, or an error that says why."""

import gzip

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_tables
from pytest import approx

import bnkit

NET = bnkit.loads("""
nodes:
  class: {column: Pclass, states: {first: 1, other: [2, 3]}}
  age: {parents: class, bins: {quantiles: 3}}
  sex: {states: [Male, Female]}
  port:
  survived: {parents: [age, sex], states: [no, yes]}
""")
random = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "Pclass": random.integers(1, 4, 400),
        "name": [f'Doe, "J" {number}; Jr.' for number in range(400)],
        "age": np.where(random.random(400) < 0.2, np.nan, random.integers(1, 160, 400) / 2),
        "sex": random.choice(["Male", "Female"], 400),
        "port": random.choice(["Cherbourg", "Cóbh", "None"], 400),
        "survived": random.choice(["no", "yes"], 400),
    }
)
CLEAN = ROWS.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


@pytest.fixture(scope="module")
def expected():
    return NET.fit(ROWS)


TEXTS = {
    "clean": CLEAN,
    "tabs": ROWS.to_csv(index=False, sep="\t"),
    "bars": ROWS.to_csv(index=False, sep="|"),
    "decimal commas": ROWS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": ROWS.to_csv(index=False, decimal=","),
    "index": ROWS.to_csv(),
    "markers": ROWS.to_csv(index=False, na_rep="NA"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "titles": "Passengers, 1912\n\nSource: a list\n" + CLEAN,
    "padded titles": "Passengers,,,,,\n,,,,,\n" + CLEAN,
    "sep line": "sep=;\n" + ROWS.to_csv(index=False, sep=";"),
    "blank rows": "\n".join([HEADER, "", *LINES[:9], ",,,,,", "   ", *LINES[9:], "", ""]),
    "joined files": "\n".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "case and spaces": CLEAN.replace(HEADER, HEADER.upper().replace(",", " , "))
    .replace(",Male", ", MALE ")
    .replace("Cóbh", " Cóbh"),
    "booleans": CLEAN.replace(",yes", ",TRUE").replace(",no", ",FALSE"),
    "lines in a cell": CLEAN.replace("; Jr.", "\nJr."),
}


@pytest.mark.parametrize("variant", TEXTS)
def test_text_variants(tmp_path, expected, small_chunks, variant):
    path = tmp_path / "rows.csv"
    path.write_bytes(TEXTS[variant].encode())
    net = NET.fit(path)
    assert_same_tables(net, expected, 1e-9)
    assert net.report.rows_used == 400
    scores = expected.predict_proba(path, "survived")
    if variant == "blank rows":  # a row of separators is a case, with nothing observed
        assert scores["yes"][9] == approx(expected.query("survived")["yes"])
        scores = scores.drop(9)
    np.testing.assert_allclose(scores, expected.predict_proba(ROWS, "survived"))
    assert net.report.rows - 400 == {"blank rows": 4, "joined files": 1}.get(variant, 0)


@pytest.mark.parametrize("variant", ["clean", "decimal commas", "index", "titles", "padded titles"])
def test_the_header_is_found_with_no_names_to_go_by(tmp_path, variant):
    (tmp_path / "rows.csv").write_text(TEXTS[variant], encoding="utf-8")
    net = bnkit.learn(tmp_path / "rows.csv", method="chow_liu")
    assert (net.nodes, net.report.rows) == (("Pclass", "age", "sex", "port", "survived"), 400)


def test_other_containers(tmp_path, expected, small_chunks):
    (tmp_path / "rows.CSV.GZ").write_bytes(gzip.compress(CLEAN.encode()))
    ROWS.to_parquet(tmp_path / "rows.parquet")
    with pd.ExcelWriter(tmp_path / "rows.xlsx") as book:
        pd.DataFrame([["About"]]).to_excel(book, sheet_name="notes")
        ROWS.to_excel(book, sheet_name="people", startrow=2, startcol=1, index=False)
        book.sheets["people"]["A1"] = "Passengers"
    ROWS[:150].to_csv(tmp_path / "part1.csv")
    ROWS[150:].iloc[:, ::-1].to_csv(tmp_path / "part2.csv", sep=";")
    for name in ("rows.CSV.GZ", "rows.parquet", "rows.xlsx", "part*.csv"):
        assert_same_tables(NET.fit(tmp_path / name), expected, 1e-9)
        assert len(expected.impute(tmp_path / name)) == 400


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(tmp_path, expected, encoding):
    path = tmp_path / "rows.csv"
    path.write_bytes(CLEAN.encode(encoding))
    with pytest.raises(bnkit.DataError, match="not utf-8 text.*encoding"):
        NET.fit(path)
    assert_same_tables(NET.fit(path, encoding=encoding), expected, 1e-9)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,x,3,Male,None", "rows.csv:303: this row has 5 cells, but the header on line 2 has 6"),
        ("1,x,3,Male,None,no,extra", "rows.csv:303: this row has 7 cells"),
        (
            "1,x,3,Mail,None,no",
            "rows.csv:303, column 'sex': 'Mail' is not a state of sex; did you mean 'Male'",
        ),
        ("1,x,old,Male,None,no", "rows.csv:303, column 'age': 'old' is not a number"),
        ('1,"x,3,Male,None,no', "rows.csv:303"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, small_chunks, line, message):
    (tmp_path / "rows.csv").write_text(
        "\n".join(["Title", HEADER, *LINES[:299], "", line, *LINES[299:]]), encoding="utf-8"
    )
    with pytest.raises(bnkit.DataError, match=message):
        NET.fit(tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,note\n", "no numbers|no rows"),
        ('x,note\n1,"open\n2,b\n3,c\n4,d\n', "rows.csv:2: a quote"),
        ("x,X \n1,2\n", None),
        ("x,x\n1,2\n", "could be 'x' .column 1. and 'x' .column 2."),
        ("x;note\n1,234;a\n2,345;b\n", "decimal comma or a thousands separator"),
    ],
)
def test_doubtful_files(tmp_path, text, message):
    (tmp_path / "rows.csv").write_text(text)
    net = bnkit.loads("nodes: {x: {bins: {edges: [2]}}}")
    if message is None:
        assert net.fit(tmp_path / "rows.csv")["x"].counts.to_numpy().tolist() == [[1, 0]]
        return
    with pytest.raises(bnkit.DataError, match=message):
        net.fit(tmp_path / "rows.csv")


def test_the_decimal_mark_can_be_named(tmp_path):
    (tmp_path / "rows.csv").write_text("x;note\n1,234;a\n2,345;b\n")
    net = bnkit.loads("nodes: {x: {bins: {edges: [2]}}}")
    assert net.fit(tmp_path / "rows.csv", decimal=",")["x"].counts.to_numpy().tolist() == [[1, 1]]
    assert net.fit(tmp_path / "rows.csv", decimal=".")["x"].counts.to_numpy().tolist() == [[0, 2]]


@pytest.mark.parametrize(
    "states",
    [
        ["NA", "None", "null", "yes", "01", "1", "True", "?"],
        ["AA", "Aa", "aa"],
        ["=1+1", "-", "@a", "-2"],
    ],
)
def test_declared_states_stay_themselves(tmp_path, states):
    declared = bnkit.from_dict({"nodes": {"x": {"states": states}}})
    (tmp_path / "rows.csv").write_text(
        "x\n" + "".join(f"{s}\n" * (n + 1) for n, s in enumerate(states))
    )
    net = declared.fit(tmp_path / "rows.csv")
    assert net["x"].counts.to_numpy()[0].tolist() == list(range(1, len(states) + 1))
    net.sample_to_file(200, tmp_path / "sample.csv", seed=0)
    assert_same_tables(declared.fit(tmp_path / "sample.csv"), declared.fit(net.sample(200, seed=0)))
    assert '\n"=' not in (tmp_path / "sample.csv").read_text()


def test_the_kaggle_titanic_as_it_comes(corpus):
    path = corpus / "data" / "titanic_train.csv"
    net = bnkit.loads("""
        nodes:
          class: {column: Pclass, states: {first: 1, second: 2, third: 3}}
          age: {column: Age, parents: [class], bins: {edges: [13, 60], labels: [child, adult, senior]}}
          sex: {parents: [class]}
          survived: {parents: [class, age, sex], states: {no: 0, yes: 1}}
    """)
    fitted, rows = net.fit(path), pd.read_csv(path)
    assert (fitted.report.rows_used, fitted.report.missing_cells) == (891, {"Age": 177})
    assert_same_tables(fitted, net.fit(rows), 1e-12)
    assert fitted.query("survived", {"sex": "female"})["yes"] == approx(233 / 314, abs=0.01)


def counts_of(tmp_path, text, node, **options):
    (tmp_path / "rows.csv").write_text(text)
    net = bnkit.from_dict({"nodes": {"a": node}}).fit(tmp_path / "rows.csv", **options)
    return net["a"].counts.iloc[0].to_dict()


def test_a_column_keeps_one_decimal_mark(tmp_path, small_chunks):
    node = {"bins": {"edges": [100]}, "missing_values": ["unknown"]}
    assert (
        counts_of(tmp_path, "a;b\n2.500,50;x\nunknown;x\n" + "1.234;x\n" * 999, node)[">=100"]
        == 1000
    )
    assert counts_of(tmp_path, "a;b\n1.234;x\nunknown;x\n", node, decimal=",")[">=100"] == 1
    late = "a;b\n" + "1.234;x\n" * 999 + "2.500,50;x\n"
    assert counts_of(tmp_path, late, node)[">=100"] == 1000
    assert counts_of(tmp_path, "a;b\n1,1;x\n1,10;x\n", {"states": ["1,1", "1,10"]}) == {
        "1,1": 1,
        "1,10": 1,
    }
    assert counts_of(tmp_path, "a;b\n1,5;x\n1,50;x\n2;x\n", {}) == {"1.5": 1, "1.50": 1, "2": 1}


@pytest.mark.parametrize(
    "text",
    [
        'a,note\nx,ok\nx,"oops\n' + "y,ok\n" * 50 + "\n",
        'a,note,c\nx,ok,1\nx,"hi,1\n' + "y,ok,1\n" * 50 + 'x,5" disk,1\ny,ok,1\n',
        'a,note\nx,ok\nx,"oops\ny,ok',
    ],
    ids=["to the end", "to another stray", "one line"],
)
def test_a_stray_quote_swallows_no_row(tmp_path, text):
    with pytest.raises(bnkit.DataError, match="rows.csv:3: a quote"):
        counts_of(tmp_path, text, {})


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("Survey, 2020\na,b,c\n" + "x,y,x\ny,x,y\n" * 2, "abc"),
        ("Source:,ONS,\na,b,c\n" + "x,y,x\ny,x,y\n" * 2, "abc"),
        (",,c,d\n" + "p,q,x,y\np,r,y,x\n" * 2, "cd"),
        ("0,1\n" + "0,1\n1,0\n" * 2, "01"),
    ],
)
def test_headers_are_told_from_titles_and_from_rows(tmp_path, text, nodes):
    (tmp_path / "rows.csv").write_text(text)
    net = bnkit.learn(tmp_path / "rows.csv")
    assert (net.nodes, net.report.rows_used) == (tuple(nodes), 4)


def test_a_stored_index_is_no_column_and_files_may_differ_in_case(tmp_path):
    ROWS.iloc[[5, 3, 9, 1]][["sex", "survived"]].to_parquet(tmp_path / "rows.parquet")
    net = bnkit.from_dict({"structure": {"naive_bayes": "survived"}}).fit(tmp_path / "rows.parquet")
    assert net.nodes == ("sex", "survived")
    for name, header in (("a.csv", "sex,survived"), ("b.csv", "SEX,Survived")):
        (tmp_path / name).write_text(f"{header}\n{net['sex'].states[0]},\n")
    assert net.impute(tmp_path / "*.csv").shape == (2, 2)
