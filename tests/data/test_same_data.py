"""The same data gives the same network and the same scored rows, however it comes."""

import contextlib
import datetime
import decimal
from unittest import mock

import dask.dataframe
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import assert_same_tables
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import bnkit

NODES = {
    "code": {},
    "flag": {"parents": ["code"]},
    "milk": {"parents": ["flag"], "states": ["none", "milk", "NA"]},
    "word": {"parents": ["code"]},
    "dose": {"parents": ["word"]},
    "income": {"parents": ["flag"], "bins": {"edges": [10, 1000]}},
    "rate": {"parents": ["milk"], "bins": {"edges": [2.5]}},
}
DECLARED = bnkit.from_dict({"nodes": NODES})
WITH_LEARNT_BINS = bnkit.from_dict(
    {"nodes": NODES | {"rate": {"parents": ["milk"], "bins": {"quantiles": 3}}}}
)
seeds = st.integers(0, 10**6)


def random_table(random, gaps):
    count = int(random.integers(25, 70))
    rows = pd.DataFrame(
        {
            "code": random.choice([-1, 2, 10, 300], count),
            "flag": random.random(count) < 0.5,
            "milk": random.choice(["none", "milk", "NA"], count),
            "word": random.choice(["word", "None", "été", "a, b", "01", "1"], count),
            "dose": random.choice([0.25, 1.5, 3.0], count),
            "income": random.choice([1.234, 950, 1234, 12500, 1234567], count),
            "rate": random.integers(1, 40, count) / 8 + 0.05,
        }
    )
    for name in ("code", "flag", "dose", "income") if gaps else ():
        rows[name] = rows[name].mask(random.random(count) < 0.15)
    return rows


def as_text(rows, random, mark="."):
    """Each cell in one of the ways that people and programs spell its value."""

    def spelt(name, value):
        if pd.isna(value):
            return random.choice(["", "N/A", "?", "null"])
        if name == "flag":
            return random.choice([str(value), str(value).upper(), str(value).lower()])
        if name == "code":
            return random.choice(
                [f"{value:.0f}", f" {value:.0f} ", f"{value:.1f}".replace(".", mark)]
            )
        if name == "milk":
            return value if value == "NA" else random.choice([value, value.upper(), f"{value} "])
        if name == "word":
            return value
        text = f"{value:,.15g}" if name == "income" and random.random() < 0.7 else f"{value:.15g}"
        return text.translate(str.maketrans(",.", ".,")) if mark == "," else text

    return pd.DataFrame({name: [str(spelt(name, v)) for v in rows[name]] for name in rows})


def containers(rows, random, folder):
    def written(name, write):
        write(folder / name)
        return folder / name

    point, comma = as_text(rows, random), as_text(rows, random, ",")
    typed = rows.astype({"code": "Int64", "flag": "boolean"})
    yield "nullable", typed
    yield "objects", rows.astype(object)
    yield "text", point
    yield "text with decimal commas", comma
    yield "columns", {name: rows[name].tolist() for name in rows}
    yield "records", rows.to_dict("records")
    yield "array", rows.to_numpy(object)
    yield "arrow", pa.Table.from_pandas(typed, preserve_index=False)
    yield (
        "polars",
        polars.from_pandas(typed).with_columns(polars.col("word").cast(polars.Categorical)),
    )
    yield "dask", dask.dataframe.from_pandas(typed, npartitions=3, sort=False)
    yield "dask text", dask.dataframe.from_pandas(comma, npartitions=7)
    yield "csv", written("a.csv", lambda path: point.to_csv(path, index=False))
    yield "semicolons", written("b.csv.bz2", lambda path: comma.to_csv(path, index=False, sep=";"))
    yield "tabs", written("c.tsv.gz", lambda path: comma.to_csv(path, index=False, sep="\t"))
    yield "workbook", written("d.xlsx", lambda path: rows.to_excel(path, index=False))
    yield "text workbook", written("e.xlsx", lambda path: comma.to_excel(path, index=False))
    yield "parquet", written("f.parquet", typed.to_parquet)
    yield "feather", written("g.feather", comma.to_feather)
    cut = int(random.integers(1, len(rows)))
    yield (
        "two files",
        [
            written("h.csv", lambda path: comma[:cut].to_csv(path, index=False, sep=";")),
            written("i.csv", lambda path: comma[cut:].to_csv(path, index=False, sep=";")),
        ],
    )


@contextlib.contextmanager
def chunks_of(size):
    with contextlib.ExitStack() as stack:
        for module in ("frames", "delimited", "columnar"):
            stack.enter_context(mock.patch(f"bnkit.data.{module}.rows_in_a_chunk", lambda _: size))
        yield


def computed(result):
    return result.compute() if hasattr(result, "compute") else result


@settings(max_examples=6)
@given(seed=seeds, gaps=st.booleans(), size=st.sampled_from([3, 11, 1000]))
def test_every_container_order_and_chunk_size(compiled, tmp_path, seed, gaps, size):
    random = np.random.default_rng(seed)
    rows = random_table(random, gaps)
    expected = WITH_LEARNT_BINS.fit(rows, max_iterations=4)
    shuffled = rows.iloc[random.permutation(len(rows))].reset_index(drop=True)
    scores, filled = expected.predict_proba(shuffled, "milk"), expected.impute(shuffled)
    for kind, data in containers(shuffled, random, tmp_path):
        with chunks_of(size):
            net = WITH_LEARNT_BINS.fit(data, max_iterations=4)
            found, imputed = computed(net.predict_proba(data, "milk")), computed(net.impute(data))
            written = net.predict_to_file(data, "milk", tmp_path / "scored.parquet")
        assert net.report.rows_used == written == len(rows), kind
        assert_same_tables(net, expected, 1e-9)
        np.testing.assert_allclose(found, scores, atol=1e-9, err_msg=kind)
        assert net.log_likelihood(imputed).tolist() == approx(net.log_likelihood(filled).tolist())


@settings(max_examples=15)
@given(seed=seeds)
def test_any_split_into_batches_and_any_weighting(tmp_path, seed):
    random = np.random.default_rng(seed)
    rows = random_table(random, gaps=False)
    weights = random.integers(0, 4, len(rows))
    repeated = rows.loc[rows.index.repeat(weights)]
    for declared in (DECLARED, WITH_LEARNT_BINS):
        weighted = declared.fit(rows.assign(n=weights), weights="n")
        assert_same_tables(weighted, declared.fit(repeated), 1e-12)
    net = DECLARED
    for batch in np.split(np.arange(len(rows)), np.unique(random.integers(1, len(rows), 4))):
        net = net.update(as_text(rows.iloc[batch], random), decimal=".")
        net.save(tmp_path / "net.yaml")
        net = bnkit.load(tmp_path / "net.yaml")
    assert_same_tables(net, DECLARED.fit(rows), 1e-12)


@settings(max_examples=5)
@given(seed=seeds)
def test_a_search_and_its_bootstrap_do_not_see_the_order_of_the_rows(compiled, seed):
    random = np.random.default_rng(seed)
    rows = random_table(random, gaps=True).assign(id=lambda rows: rows.index + 100)
    options = {"score": "aic", "bootstrap": 3, "max_iterations": 3}
    first = bnkit.learn(rows, **options)
    with chunks_of(7):
        second = bnkit.learn(rows.sample(frac=1, random_state=0), **options)
    pd.testing.assert_frame_equal(first.arc_table(), second.arc_table())
    assert_same_tables(first, second, 1e-9)


def csv(tmp_path, text, name="rows.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def counts(net, name):
    return net[name].counts.sum().to_dict()


INCOME = bnkit.loads("nodes: {income: {bins: {edges: [1000]}}}")
OPEN = bnkit.loads("nodes: {x: }")


def test_the_decimal_mark_is_one_decision_for_a_file(tmp_path, small_chunks):
    path = csv(tmp_path, "income;rate\n1.234;2,5\n950;3,75\n12.500;1,5\n")
    assert counts(INCOME.fit(path), "income") == {"<1000": 1, ">=1000": 2}
    late = csv(tmp_path, "income;rate\n" + "1.234;2\n" * 3000 + "950;3,75\n")
    assert counts(INCOME.fit(late), "income") == {"<1000": 1, ">=1000": 3000}


@pytest.mark.parametrize(
    "text",
    [
        "income;town\n950;a\n12.500;b\n",
        "income;a;b\n950;1,5;1.5\n12.500;2;2\n",
        'income,answers\n950,"1,2"\n12.500,3\n',
    ],
    ids=["semicolons alone", "both marks", "commas in a file of commas"],
)
def test_a_decimal_mark_that_nothing_settles_is_asked_for(tmp_path, text):
    with pytest.raises(bnkit.DataError, match="rows.csv:3, column 'income': '12.500'.*decimal="):
        INCOME.fit(csv(tmp_path, text))
    assert counts(INCOME.fit(csv(tmp_path, text), decimal=","), "income")[">=1000"] == 1


def test_dask_and_arrow_take_the_decimal_option():
    rows = pd.DataFrame({"income": ["1.234", "950", "12.500"]})
    for data in (rows, dask.dataframe.from_pandas(rows, 2), pa.table(rows)):
        net = INCOME.fit(data, decimal=",", prior="none")
        assert counts(net, "income") == {"<1000": 1, ">=1000": 2}
        assert np.exp(computed(net.log_likelihood(data, decimal=","))).tolist() == approx(
            [2 / 3, 1 / 3, 2 / 3]
        )


def test_texts_are_states_as_they_are_spelt():
    assert counts(OPEN.fit({"x": ["3.1", "3.10", "3.10", "3.9"]}), "x") == {
        "3.1": 1,
        "3.10": 2,
        "3.9": 1,
    }
    updated = OPEN.fit({"x": [1, 2]}).update({"x": ["01"]})
    assert_same_tables(updated, OPEN.fit({"x": ["1", "2", "01"]}))
    assert len(updated["x"].states) == 3
    codes = ["1,2", "192.168.100.200", "100 200", "none"]
    assert set(OPEN.fit({"x": codes})["x"].states) == set(codes)
    with pytest.raises(bnkit.DataError, match="both 'AA' and 'Aa'"):
        OPEN.fit({"x": ["AA"]}).update({"x": ["Aa"]})


def test_a_number_has_no_spelling_and_so_takes_the_state_that_it_equals():
    assert counts(OPEN.fit({"x": ["01", "02"]}).update({"x": [1, 1]}), "x") == {"01": 3, "02": 1}
    assert OPEN.fit({"x": [decimal.Decimal("1.50"), decimal.Decimal("20")]})["x"].states == (
        "1.5",
        "20",
    )


@pytest.mark.parametrize("levels", [["EU", "NA"], ["aa", "Aa", "AA"], ["1.0", "1", "?"]])
def test_a_categoricals_levels_are_declared_states(levels):
    rows = pd.DataFrame({"x": pd.Categorical(levels * 20, levels)})
    rows["y"] = rows["x"] == levels[1]
    classifier = bnkit.NaiveBayes().fit(rows[["x"]], rows["y"])
    for net in (OPEN.fit(rows), bnkit.learn(rows), classifier.network_):
        assert list(counts(net, "x").items()) == [(level, 20) for level in levels]
    assert classifier.score(rows[["x"]], rows["y"]) == 1


def test_an_empty_column_is_a_hidden_node():
    patterns = [(0, 0, 0)] * 37 + [(1, 1, 1)] * 37 + list(np.ndindex(2, 2, 2)) * 3
    rows, children = (
        pd.DataFrame(patterns, columns=list("abc")),
        dict.fromkeys("abc", {"parents": "h"}),
    )
    empty, hidden = (
        bnkit.from_dict({"nodes": {"h": {"states": ["u", "v"], "hidden": is_hidden}, **children}})
        for is_hidden in (False, True)
    )
    net = empty.fit(rows.assign(h=None))
    assert net.query("c", {"a": 1, "b": 1})[1] == approx(40 / 43, abs=0.01)
    assert_same_tables(net, hidden.fit(rows), 1e-12)
    again = bnkit.from_pgmpy(hidden.fit(rows).to_pgmpy()).without_tables().fit(rows)
    assert_same_tables(again, net, 1e-12)


def test_pgmpys_latents_stay_hidden_in_a_structure_without_tables():
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork([("h", name) for name in "abc"], latents={"h"})
    net = bnkit.from_pgmpy(peer).fit(dict.fromkeys("abc", [0, 1] * 50))
    assert net.query("c", {"a": 1})[1] > 0.95


def test_boosting_whose_weights_sum_to_one():
    X, y = load_iris(return_X_y=True)
    assert AdaBoostClassifier(bnkit.NaiveBayes(), n_estimators=5).fit(X, y).score(X, y) > 0.9


Y = np.random.default_rng(0).integers(0, 2, 400)
X = (2 * Y + np.random.default_rng(1).normal(size=400))[:, None]


@pytest.mark.parametrize("kind", [bnkit.NaiveBayes, bnkit.TAN])
@pytest.mark.parametrize(("order", "size"), [(np.arange(400), 5), (np.argsort(Y), 100)])
def test_partial_fit_on_measurements_equals_fit(kind, order, size):
    classifier = kind()
    for rows in order.reshape(-1, size):
        classifier.partial_fit(X[rows], Y[rows], classes=[0, 1])
    assert_same_tables(classifier.network_, kind().fit(X, Y).network_, 1e-12)
    assert classifier.score(X, Y) > 0.8


def test_partial_fit_lets_its_rows_go_and_needs_every_class_before_it_does(monkeypatch):
    monkeypatch.setattr("bnkit.classifiers.base.ENOUGH_TO_CHOOSE", 100)
    monkeypatch.setattr("bnkit.classifiers.base._MOST_HELD_ROWS", 150)
    classifier = bnkit.NaiveBayes().partial_fit(X[:100], Y[:100]).partial_fit(X[100:], Y[100:])
    assert classifier._held is None
    assert (
        classifier.network_["x0"].edges
        == bnkit.NaiveBayes().fit(X[:100], Y[:100]).network_["x0"].edges
    )
    assert sum(counts(classifier.network_, "x0").values()) == 400
    with pytest.raises(bnkit.DataError, match="shown no 1.*shuffle"):
        bnkit.NaiveBayes().partial_fit(X[Y == 0], Y[Y == 0], classes=[0, 1])


@pytest.mark.parametrize("first", [np.arange(5), np.flatnonzero(Y == 0)], ids=["few", "one class"])
def test_an_update_does_not_build_on_hasty_bins(first):
    rows = pd.DataFrame({"x": X[:, 0], "y": Y})
    net = bnkit.loads("structure: {naive_bayes: y}\nlearn: {bins: mdl}").fit(rows.iloc[first])
    with pytest.raises(bnkit.DataError, match="call fit on all the rows"):
        net.update(rows)
    assert net.fit(rows)["x"].edges


def test_arrays_tuples_as_names_and_frames_of_arcs():
    rows = np.column_stack([Y, Y, X[:, 0] > 1])
    assert bnkit.learn(rows).nodes == ("x0", "x1", "x2")
    assert bnkit.learn(rows, columns=["a", "b", "c"]).nodes == ("a", "b", "c")
    frame = pd.DataFrame(
        rows, columns=pd.MultiIndex.from_tuples([("p", "a"), ("p", "b"), ("q", "c")])
    )
    net = bnkit.learn(frame)
    evidence = frame.iloc[0].drop([("q", "c")])
    assert net.query(("q", "c"), evidence)[1] == approx(
        net.predict_proba(frame, ("q", "c"))["1"][0]
    )
    flat = bnkit.loads("nodes: {a: , b: {parents: a}, c: {parents: a}}").fit(frame)
    assert flat.query("c", evidence)[1] == approx(flat.predict_proba(rows[:, :2], "c")["1"][0])
    for arcs in (pd.DataFrame({"to": ["x0"], "from": ["x2"]}), np.array([["x2", "x0"]])):
        learnt = bnkit.learn(rows, required=arcs)
        assert ("x2", "x0") in learnt.arcs
    assert bnkit.learn(rows, required=learnt.arc_table()).arcs == learnt.arcs
    with pytest.raises(
        bnkit.DataError, match="taken as a, b, c, in that order, but this one has 1"
    ):
        flat.fit(X)


@pytest.mark.parametrize("target", ["survived", "class"])
def test_cross_val_predict_numbers_the_classes(target):
    net = bnkit.example("titanic")
    rows = pd.read_csv(bnkit.example_path("titanic").parents[1] / "data" / "titanic.csv")
    folds, y = StratifiedKFold(3, shuffle=True, random_state=0), rows[target]
    found = cross_val_predict(
        bnkit.NetworkClassifier(net, target, prior="bdeu"),
        rows.drop(columns=target),
        y,
        cv=folds,
        method="predict_proba",
    )
    for train, test in folds.split(rows, y):
        expected = net.fit(rows.iloc[train], prior="bdeu").predict_proba(rows.iloc[test], target)
        assert found[test] == approx(expected[sorted(expected)].to_numpy())


def test_numbered_classes_are_not_guessed_against_an_experts_table():
    net = bnkit.loads("nodes: {y: {table: {well: .9, ill: .1}, strength: 9}, x: {parents: y}}")
    with pytest.raises(bnkit.DataError, match=r"states: \{ill: 0"):
        bnkit.NetworkClassifier(net, "y").fit(pd.DataFrame({"x": Y}), Y)


def test_pgmpys_own_precision_does_not_matter(monkeypatch):
    from pgmpy import config

    monkeypatch.setattr(config, "DTYPE", "float32")
    net = OPEN.fit({"x": ["a"] * 7 + ["b"] * 3}, prior="none")
    assert net["x"].table["a"][0] == bnkit.from_pgmpy(net.to_pgmpy())["x"].table["a"][0] == 0.7
    assert config.get_dtype() == "float32"


def test_dates_are_the_same_states_in_every_container(tmp_path):
    days = [datetime.date(2024, 1, day) for day in (1, 2, 2)]
    pd.DataFrame({"x": days}).to_excel(tmp_path / "days.xlsx", index=False)
    text = csv(tmp_path, "x\n2024-01-01\n2024-01-02\n2024-01-02\n")
    for data in ({"x": days}, {"x": pd.to_datetime(days)}, tmp_path / "days.xlsx", text):
        assert counts(OPEN.fit(data), "x") == {"2024-01-01": 1, "2024-01-02": 2}


@pytest.mark.parametrize("size", [7, 1000])
def test_what_is_an_identifier_follows_from_the_whole_column(size):
    rows = pd.DataFrame({"id": range(80), "day": [*range(40)] * 2, "y": Y[:80]})
    with chunks_of(size):
        assert bnkit.learn(rows).report.ignored_columns == {"id": "like an identifier"}
    towns = pd.DataFrame({"town": [f"t{n}" for n in range(40)], "y": Y[:40], "n": 5})
    assert bnkit.learn(towns, weights="n").nodes == ("town", "y")
