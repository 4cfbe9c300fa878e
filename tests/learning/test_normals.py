import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed_oracle import Mixed, seen
from oracle import STANDARD
from pytest import approx
from sklearn import datasets
from sklearn.mixture import GaussianMixture

import bnkit
from bnkit import BnkitWarning, DataError, NetworkError

WEATHER = ["Temp", "Wind", "Solar.R", "Ozone"]


def declared(hidden=None, **parents):
    """Nodes in capitals are discrete."""
    nodes = {
        name: {"parents": list(own)} | ({} if name.isupper() else {"normal": "learn"})
        for name, own in parents.items()
    }
    return bnkit.from_dict({"nodes": nodes | (hidden or {})})


def tables(net):
    return np.concatenate([net[name].table.to_numpy().ravel() for name in net])


@pytest.fixture(scope="module")
def waste():
    return bnkit.example("waste")


@pytest.fixture(scope="module")
def rows(waste):
    return waste.sample(5000, seed=0)


def test_with_no_prior_each_row_is_least_squares(waste, rows, both_speeds):
    rows = rows[:600]
    net = waste.without_tables().fit(rows, prior="none")
    for key, part in rows.groupby(["B", "W"], observed=True):
        slope, intercept = np.polyfit(part["E"], part["D"], 1)
        sd = (part["D"] - intercept - slope * part["E"]).std(ddof=0)
        assert net["D"].table.loc[key].tolist() == approx([intercept, slope, sd])
        assert net["D"].counts.loc[key, "cases"] == len(part)
    assert net.report.log_likelihood == approx(net.log_likelihood(rows).sum())
    assert net.report.parameters == waste.chain_rule().parameters == 38


def test_the_default_prior_is_weak_even_where_spreads_are_far_apart(waste, rows):
    plain, weak = (waste.without_tables().fit(rows, prior=prior) for prior in ("none", "bdeu"))
    for name in ("E", "D", "Mout"):
        assert weak[name].table.to_numpy() == approx(plain[name].table.to_numpy(), rel=0.02)
    random = np.random.default_rng(0)
    x, is_wide = random.normal(size=1000), np.arange(1000) % 2
    y = 1e6 * is_wide + 3 * x + random.normal(size=1000) * np.where(is_wide, 100, 1e-3)
    table = declared(S="", x="", y="Sx").fit({"S": is_wide, "x": x, "y": y})["y"].table
    assert table["sd"].tolist() == approx([1e-3, 100], rel=0.1) and table["x"]["0"] == approx(
        3, 1e-4
    )


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-9), (1e9, 1), (-3e12, 1e7)])
def test_units_change_nothing(waste, rows, shift, scale, missing, compiled):
    rows = rows[:300].mask(np.random.default_rng(0).random((300, 9)) < missing)
    moved = rows.assign(D=shift + scale * rows["D"], L=shift - scale * rows["L"])
    before, after = (waste.without_tables().fit(each) for each in (rows, moved))
    expected, found = before.predict_interval(rows, "D"), after.predict_interval(moved, "D")
    assert (found["mean"] - shift).to_numpy() / scale == approx(
        expected["mean"].to_numpy(), abs=1e-4
    )
    assert found["sd"].to_numpy() / scale == approx(expected["sd"].to_numpy(), rel=1e-4)


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_a_tiny_residual_keeps_its_digits(prior):
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    for arcs in ({"y": "x"}, {"S": "", "y": "Sx"}):
        data = {"S": np.zeros(2000), "x": x, "y": 2 * x + 1e-9 * noise}
        net = declared(x="", **arcs).fit(data, prior=prior).update(data)
        assert net["y"].table["sd"].iloc[0] == approx(1e-9 * noise.std(), rel=0.01, abs=0)


@given(st.integers(0, 10**6), st.sampled_from(["none", "bdeu"]))
def test_the_same_data_gives_the_same_network(compiled, seed, prior):
    oracle = Mixed(seed, exact=0)
    blank, table = oracle.net.without_tables(), oracle.net.sample(60, seed=seed)
    counts = oracle.random.integers(1, 4, 60)
    repeated = table.loc[table.index.repeat(counts)].sample(frac=1, random_state=0)
    whole = blank.fit(repeated, prior=prior)
    first = bnkit.from_dict(blank.fit(repeated[:7], prior=prior).to_dict())
    for other in (
        blank.fit(table.assign(w=counts), prior=prior, weights="w"),
        first.update(repeated[7:50]).update(repeated[50:]),
        blank.fit(table, prior=prior).update(repeated, decay=0),
    ):
        assert tables(other) == approx(tables(whole), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize("missing", [0, 0.15])
def test_files_and_dask_give_the_same_network(
    waste, rows, missing, tmp_path, small_chunks, compiled
):
    rows = rows[:700].mask(np.random.default_rng(0).random((700, 9)) < missing)
    expected = tables(waste.without_tables().fit(rows))
    rows.to_csv(tmp_path / "rows.csv", index=False, sep=";", decimal=",")
    rows.to_parquet(tmp_path / "rows.parquet")
    for data in (*tmp_path.iterdir(), dd.from_pandas(rows[::-1], 3, sort=False)):
        assert tables(waste.without_tables().fit(data)) == approx(expected, rel=1e-6)


def test_an_update_may_bring_a_new_state():
    first, second = {"S": list("bbb"), "x": [1, 2, 4]}, {"S": list("aab"), "x": [7, 9, 3]}
    whole = pd.concat(map(pd.DataFrame, (first, second)))
    net = declared(S="", x="S")
    pd.testing.assert_frame_equal(
        net.fit(first).update(second)["x"].table, net.fit(whole)["x"].table
    )
    assert net.fit(first).update(second, decay=0.5)["x"].counts["cases"].tolist() == [2, 2.5]


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_thin_rows_borrow_and_are_reported(prior):
    random = np.random.default_rng(0)
    x = random.normal(size=201)
    data = pd.DataFrame({"x": x, "y": 2 * x + random.normal(size=201) / 2 + 9 * np.eye(201)[-1]})
    data["S"] = pd.Categorical(["many"] * 200 + ["one"], ["many", "one", "none"])
    net = declared(S="", x="", y="Sx").fit(data, prior=prior)
    many, one, none = net["y"].table.to_numpy()
    assert one == approx([9, *many[1:]], rel=0.15) and none[1:] == approx([2, 0.8], rel=0.2)
    assert "y | S=none: no data" in repr(net.report) and "Too few cases in some row" in repr(
        net.report
    )


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_collinear_parents_predict_well_and_are_reported(prior):
    c, noise = np.random.default_rng(0).normal(size=(2, 500))
    data = pd.DataFrame({"c": c, "f": 1.8 * c + 32, "k": 0.1, "y": 3 * c + noise})
    net = declared(c="", f="", k="", y="cfk").fit(data, prior=prior)
    assert net.predict(data, "y").to_numpy() == approx(
        np.polyval(np.polyfit(c, data["y"], 1), c), abs=0.02
    )
    assert "slopes the data cannot tell apart: y" in repr(net.report)
    assert "on one line or value: k" in repr(net.report) and net["k"].table["sd"][0] == 0


def test_a_point_mass_is_learnt_without_a_prior():
    data = {"H": list("aaaabbbb"), "d": [0, 0, 0, 0, 0.5, 1.5, 1, 2]}
    assert declared(H="", d="H").fit(data, prior="none").query("H", {"d": 0})["a"] == 1
    assert 0.5 < declared(H="", d="H").fit(data).query("H", {"d": 0})["a"] < 1


def test_em_reaches_the_optimum_on_airquality(corpus):
    arcs = {name: WEATHER[:at] for at, name in enumerate(WEATHER)}
    net = declared(**arcs).fit(corpus / "data" / "airquality.csv", prior="none")
    assert net.report.log_likelihood == approx(-2326.697383, abs=1e-6)
    published = [-67.753277, 1.660856, -3.112645, 0.060955, 20.912282]
    assert net["Ozone"].table.iloc[0].tolist() == approx(published, rel=2e-5)


def log_likelihood(oracle, net, table):
    """Of the rows under the learnt numbers, by the oracle's own arithmetic."""
    for name in net:
        frame = net[name].table
        for key, row in zip(oracle.rows[name], frame.to_numpy(), strict=True):
            line = row[0], dict(zip(frame.columns[1:-1], row[1:-1], strict=True)), row[-1]
            oracle.rows[name][key] = row if name in oracle.discrete else line
    return sum(oracle.log_density(seen(row)) for _, row in table.iterrows())


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from(["none", "bdeu"]))
def test_em_climbs_the_true_likelihood_by_either_path(compiled, monkeypatch, seed, prior):
    oracle = Mixed(seed, exact=0, most_discrete=2, most_continuous=3)
    table, options = oracle.table(100, missing=0.15), {"prior": prior, "max_iterations": 8}
    net = oracle.net.without_tables().fit(table, **options)
    with monkeypatch.context() as patch:
        patch.setattr("bnkit.inference.gaussian.versions.MOST_VERSIONS", 1)
        assert tables(oracle.net.without_tables().fit(table, **options)) == approx(
            tables(net), abs=1e-6
        )
    assert prior == "none" or (np.diff(net.report.objectives) > -1e-9).all()
    assert net.report.log_likelihood == approx(log_likelihood(oracle, net, table))


def test_em_ends_where_the_likelihood_is_flat(waste, rows, compiled):
    rows = rows[:1500].mask(np.random.default_rng(1).random((1500, 9)) < 0.25)
    net = waste.without_tables().fit(rows, prior="none", tolerance=1e-12)
    numbers, best = net["Mout"].table.iloc[0].to_numpy(), net.report.log_likelihood
    for step in np.vstack([np.eye(4), -np.eye(4)]) * 1e-4:
        a, d, m, sd = numbers + step
        moved = net.with_node("Mout", normal={"mean": a, "slopes": {"D": d, "Min": m}, "sd": sd})
        assert moved.log_likelihood(rows).sum() < best


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_a_gaussian_mixture_is_a_network(prior, compiled):
    points, _ = datasets.make_blobs(
        [300, 200, 100, 400], cluster_std=[0.3, 1, 0.6, 1.5], random_state=3
    )
    data, hidden = (
        pd.DataFrame(points, columns=["x", "y"]),
        {"G": {"states": "1..4", "hidden": True}},
    )
    net = declared(hidden, x="G", y="Gx").fit(data, prior=prior)
    theirs = GaussianMixture(4, n_init=5, tol=1e-9, max_iter=2000, random_state=0).fit(points)
    assert net.report.log_likelihood == approx(1000 * theirs.score(points), abs=0.2)
    assert sorted(net["x"].table["intercept"]) == approx(sorted(theirs.means_[:, 0]), abs=0.02)
    again = declared(hidden, x="G", y="Gx").fit(data[::-1] * 1e-6, prior=prior)
    assert again["x"].table.to_numpy() == approx(net["x"].table.to_numpy() * 1e-6, rel=1e-4, abs=0)


@pytest.mark.parametrize("factor", [{"mean": 0, "sd": 1}, "learn"])
def test_a_hidden_factor_is_learnt(factor, compiled):
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 1)) * [1, 2, -3] + random.normal(size=(3000, 3)) + 50
    data = pd.DataFrame(values, columns=list("abc"))
    net = declared({"f": {"hidden": True, "normal": factor}}, a="f", b="f", c="f").fit(
        data, prior="none"
    )
    saturated = declared(a="", b="a", c="ab").fit(data, prior="none")
    assert net.report.log_likelihood == approx(saturated.report.log_likelihood, abs=0.01)


def test_a_formula_between_learnt_nodes_needs_no_column():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 400))
    net = declared({"t": {"formula": "a + 2 * b"}}, a="", b="", y="t")
    net = net.fit({"a": a, "b": b, "y": 3 * (a + 2 * b) + noise})
    assert net["y"].table["t"][0] == approx(3, abs=0.05) and net.report.iterations == 0


def test_what_cannot_be_learnt_is_refused():
    with pytest.raises(DataError, match="no row shows y"):
        declared(x="", y="x").fit({"x": [1, 2], "y": [None, None]})
    with pytest.raises(NetworkError, match="S: a discrete node cannot have a continuous parent"):
        declared(S="X", X="").fit({"S": list("ab") * 10, "X": np.arange(20) / 3}, bins="normal")


def test_the_search_finds_the_mixed_network_that_r_does(corpus):
    path = corpus / "data" / "bnlearn_clgaussian.test.csv"
    theirs = declared(A="", B="", C="", H="", D="AH", F="BC", E="BD", G="ADEF")
    net = bnkit.learn(path, continuous=True)
    assert net.compare(theirs).shd == 0 and net.report.bic == approx(-20291.32, abs=0.01)
    assert [name for name in net if net[name].is_continuous] == list("DEGH")


def test_the_default_search_recovers_a_gaussian_network(compiled):
    from pgmpy.models import LinearGaussianBayesianNetwork

    truth = bnkit.from_pgmpy(LinearGaussianBayesianNetwork.load(str(STANDARD / "ecoli70.json")))
    assert bnkit.learn(truth.sample(5000, seed=0), continuous=True).compare(truth).shd <= 20


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_scores_are_the_fitted_networks_bic(compiled, seed):
    from bnkit.learning.search.normal_scores import MixedScorer

    random = np.random.default_rng(seed)
    codes = np.vstack(
        [random.integers(2, size=400), random.integers(3, size=400), np.zeros((3, 400))]
    )
    numbers = np.cumsum(random.normal(size=(3, 400)), axis=0) * (1 + codes[0]) + codes[1]
    data = pd.DataFrame(np.vstack([codes[:2], numbers]).T, columns=list("ABxyz"))
    own = codes.astype(np.int16), np.ones(400), [2, 3, 1, 1, 1], "bic", 1
    scorer, chosen = MixedScorer(numbers, {2: 0, 3: 1, 4: 2}, *own), int(random.integers(16))

    def bic(bits):
        parents = [name for at, name in enumerate("ABxy") if bits >> at & 1]
        return declared(A="", B="", x="", y="", z=parents).fit(data, prior="none").report.bic

    for node in (node for node in range(4) if not chosen >> node & 1):
        gain = scorer.additions(4, chosen)[node] - scorer.family(4, chosen)
        assert gain == approx(bic(chosen | 1 << node) - bic(chosen))


@pytest.mark.parametrize("method", ["order", "hill_climbing", "chow_liu"])
def test_a_search_takes_gaps_and_keeps_its_kinds_in_order(waste, rows, method, compiled):
    rows = rows[:1500].mask(np.random.default_rng(0).random((1500, 9)) < 0.05)
    net = bnkit.learn(rows, continuous=True, method=method, bootstrap=2)
    assert all(net[child].is_continuous for parent, child in net.arcs if net[parent].is_continuous)
    assert {"D", "Mout"} & set(net.markov_blanket("L")) and "B" in net["C"].parents
    again = bnkit.learn(rows.iloc[::-1, ::-1], continuous=True, method=method)
    assert set(again.arcs) == set(net.arcs)


def test_codes_never_silently_become_normal():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=900), "grade": random.integers(5, size=900)})
    data["region"] = pd.Categorical(random.integers(60, size=900))
    net = bnkit.learn(data.assign(id=np.arange(900)), continuous=True)
    assert {name: net[name].is_continuous for name in net} == {
        "x": True,
        "grade": False,
        "region": False,
    }
    data["zip"] = 1000 + 7 * random.integers(80, size=900)
    with pytest.warns(BnkitWarning, match="'zip': whole numbers, taken as measurements"):
        bnkit.learn(data, continuous=True)
    listed = bnkit.learn(data, continuous=["grade"])
    assert listed["grade"].is_continuous and listed["x"].edges and listed["zip"].edges
    assert not any(bnkit.learn(data)[name].is_continuous for name in data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"continuous": ["Q"]}, "'Q' is not a node"),
        ({"continuous": ["B"]}, "column 'B': '.*stable' is not a number"),
        ({"continuous": True, "score": "bdeu"}, "use bic or aic"),
        ({"continuous": True, "required": ["C->B"]}, "cannot have a continuous parent"),
        ({"continuous": True, "bins": 3}, "no column gets bins"),
    ],
)
def test_a_search_refuses_what_makes_no_sense(rows, options, message):
    with pytest.raises(bnkit.BnkitError, match=message):
        bnkit.learn(rows[:200], **options)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_a_zero_that_every_class_has_favours_none(prior, missing, compiled):
    random = np.random.default_rng(0)
    is_rare, has_plan = random.random((2, 2000)) < [[0.1], [0.3]]
    data = pd.DataFrame({"C": is_rare, "P": has_plan, "v": has_plan * random.normal(30, 8, 2000)})
    net = declared(C="", P="", v="CP").fit(
        data.mask(random.random(data.shape) < missing), prior=prior
    )
    assert net.query("C", {"P": False, "v": 0})[True] == approx(net.query("C")[True])
    assert net.report.converged and bnkit.from_dict(net.to_dict()).compare(net).tables.empty


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_constant_and_derived_columns_with_gaps(prior, compiled):
    for seed in range(6):
        random = np.random.default_rng(seed)
        a, noise = random.normal(size=(2, 300))
        full = pd.DataFrame({"a": a, "k": 5.0, "f": 1.8 * a + 32, "z": a + noise})
        data = full.mask(random.random(full.shape) < 0.15)
        net = declared(a="", k="a", f="a", z="kaf").fit(data, prior=prior)
        assert net["z"].table["sd"][0] == approx(noise.std(), rel=0.1)
        assert net["f"].table.iloc[0].tolist() == approx([32, 1.8, 0], abs=1e-6)
        assert net.predict(full, "z").to_numpy() == approx(a, abs=0.5)


def test_light_cases_do_not_blow_the_sd_up():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"S": np.arange(300) % 3, "x": random.normal(size=300)})
    data["y"] = data["x"] + data["S"] + random.normal(size=300)
    for total in (1 - 1e-15, 1 + 1e-15, 2.001, 3 + 1e-9, 6.001, 9):
        net = declared(S="", x="", y="Sx").fit(data.assign(w=total / 300), weights="w")
        # Allowing for a fitted line widens it most at three cases a row, by the root of 3.
        assert net["y"].table["sd"].between(0.8, 1.75).all()
    net = declared(x="", y="x").fit(data[:100])
    for row in range(100, 160):
        net = net.update(data[row : row + 1], decay=0.5)
        assert net["y"].table["sd"][0] < 4


def test_a_short_wide_table_gets_few_parents(compiled):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 14))).add_prefix("c")
    net = bnkit.learn(noise, continuous=True)
    assert max(len(net[name].parents) for name in net) <= 3


def test_a_column_that_is_a_sum_says_nothing_of_its_other_parents():
    a, b, c = np.random.default_rng(0).normal(size=(3, 50))
    net = declared(a="", b="", c="", t="abc").fit(
        {"a": a, "b": b, "c": c, "t": a + b}, prior="none"
    )
    assert net.query("c", {"a": 1, "b": 2, "t": 3}).sd == approx(c.std())
