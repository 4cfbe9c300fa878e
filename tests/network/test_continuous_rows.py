import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mixed_oracle import Mixed, seen
from pytest import approx

import bnkit
from bnkit import DataError


@pytest.fixture(scope="module")
def waste():
    return bnkit.example("waste")


@pytest.fixture(scope="module")
def gappy(waste):
    rows = waste.sample(300, seed=0)
    return rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)


@pytest.fixture(params=[512, 1], ids=["together", "row by row"])
def either_path(request, monkeypatch, compiled):
    monkeypatch.setattr("bnkit.inference.gaussian.versions.MOST_VERSIONS", request.param)


@given(st.integers(0, 10**6), st.booleans())
def test_each_row_agrees_with_the_oracle(either_path, seed, lacks_a_column):
    oracle = Mixed(seed)
    net, table = oracle.net, oracle.table(6, missing=0.4)
    if lacks_a_column and len(table.columns) > 2:
        table = table.iloc[:, 1:]
    cases = [seen(row) for _, row in table.iterrows()]
    assert net.log_likelihood(table).tolist() == approx(
        list(map(oracle.log_density, cases)), abs=1e-8
    )
    for name in net:
        others = [{k: v for k, v in case.items() if k != name} for case in cases]
        if name in oracle.discrete:
            expected = [oracle.chances(name, case) for case in others]
            assert net.predict_proba(table, name).to_numpy() == approx(np.array(expected), abs=1e-9)
            continue
        found = net.predict_interval(table, name, level=0.83)
        assert net.predict(table, name).tolist() == approx(found["mean"].tolist())
        for case, (mean, sd, low, high) in zip(others, found.to_numpy(), strict=True):
            mixture = oracle.mixture(name, case)
            assert (mean, sd) == approx(mixture.moments, abs=1e-9)
            for end, share in ((low, 0.085), (high, 0.915)):
                assert mixture.cdf(end - 1e-7) <= share <= mixture.cdf(end + 1e-7)
    for case, (_, filled) in zip(cases, net.impute(table).iterrows(), strict=True):
        gaps = [name for name in table if name in oracle.discrete and name not in case]
        joint = oracle.joint(gaps, case)
        assert joint[tuple(filled[gaps])] == approx(max(joint.values()))
        for name in oracle.continuous:
            if name in table:
                assert filled[name] == approx(oracle.mixture(name, case).moments[0], abs=1e-9)
        assert all(filled[name] == value for name, value in case.items())


def test_every_container_gives_the_same_answers(waste, gappy, tmp_path, small_chunks):
    expected = waste.predict_interval(gappy, "Mout")
    gappy.to_csv(tmp_path / "rows.csv", index=False)
    gappy.to_csv(tmp_path / "commas.csv", index=False, sep=";", decimal=",", na_rep="NA")
    gappy.to_parquet(tmp_path / "rows.parquet")
    gappy.to_excel(tmp_path / "rows.xlsx", index=False)
    for path in tmp_path.iterdir():
        assert waste.predict_interval(path, "Mout").to_numpy() == approx(expected.to_numpy())
        assert waste.impute(path)["D"].tolist() == approx(waste.impute(gappy)["D"].tolist())
    lazy = dd.from_pandas(gappy, npartitions=3)
    pd.testing.assert_frame_equal(waste.predict_interval(lazy, "Mout").compute(), expected)
    assert waste.impute(lazy).compute()["E"].tolist() == approx(waste.impute(gappy)["E"].tolist())
    assert waste.predict_to_file(gappy, "Mout", tmp_path / "out.csv") == 300
    written = pd.read_csv(tmp_path / "out.csv")[
        ["predicted_Mout", "sd_Mout", "low_Mout", "high_Mout"]
    ]
    assert written.to_numpy() == approx(expected.to_numpy())


def test_samples_reach_a_file_unchanged(waste, tmp_path):
    waste.sample_to_file(100, tmp_path / "rows.csv", {"L": 1.1}, seed=3)
    read = pd.read_csv(tmp_path / "rows.csv")
    pd.testing.assert_frame_equal(read, waste.sample(100, {"L": 1.1}, seed=3).astype(read.dtypes))


def test_impute_keeps_what_a_column_can_hold(waste):
    rows = pd.DataFrame(
        {"L": pd.array([1, None], "Int64"), "C": [-1, -2], "D": np.float32([np.nan, 3.1])}
    )
    filled = waste.impute(rows)
    assert filled.dtypes.tolist() == [np.float64, np.int64, np.float32]
    assert filled["L"].tolist() == approx([1, 1.45]) and filled["D"][1] == np.float32(3.1)


@pytest.mark.parametrize(
    ("cell", "why"),
    [("high", "'high' is not a number"), ("inf", "not finite"), (-np.inf, "not finite")],
)
def test_a_cell_that_is_no_number_is_named(waste, cell, why, tmp_path):
    rows = waste.sample(2000, seed=0).astype({"C": type(cell)})
    rows.loc[1500, "C"] = cell
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for data, place in ((rows, "row 1500"), (tmp_path / "rows.csv", "1502")):
        for job in (waste.impute, waste.without_tables().fit):
            with pytest.raises(DataError, match=f"{place}, column 'C': .*{why}"):
                job(data)
    found = waste.predict(rows, "L", unknown="missing")[1500]
    assert found == approx(3 - rows["D"][1500] / 2)


def test_a_marker_stands_for_a_missing_number():
    net = bnkit.loads("nodes: {x: {normal: {mean: 4, sd: 1}, missing_values: [-999]}}")
    assert net.impute({"x": [-999, -999.0, 2.5]})["x"].tolist() == [4, 4, 2.5]
    assert net.query("x", {"x": -999.0}).sd == 1


def test_a_row_that_breaks_a_formula_is_impossible():
    net = bnkit.loads(
        "nodes: {a: {normal: {mean: 0, sd: 1}}, b: {formula: 2 * a}, c: {normal: {mean: b, sd: 1}}}"
    )
    rows = pd.DataFrame({"a": [1, 1], "b": [2, 3], "c": np.nan})
    with pytest.raises(DataError, match="row 1: .*a=1, b=3 cannot hold together"):
        net.predict(rows, "c")
    assert net.predict(rows, "c", impossible="skip").tolist() == approx([2, np.nan], nan_ok=True)
    assert net.impute(rows, impossible="skip")["c"].isna().tolist() == [False, True]
    assert net.log_likelihood(rows)[1] == -np.inf


def test_each_kind_of_target_has_its_own_calls(waste, gappy):
    calls = {
        "use predict for its mean": lambda: waste.predict_proba(gappy, "L"),
        "use predict_proba": lambda: waste.predict_interval(gappy, "B"),
        "no states to give costs": lambda: waste.predict(gappy, "L", {}),
        "no class_prior": lambda: waste.predict(gappy, "L", class_prior="uniform"),
        "between 0 and 1": lambda: waste.predict_interval(gappy, "L", 95),
    }
    for message, call in calls.items():
        with pytest.raises(bnkit.BnkitError, match=message):
            call()
    assert waste.predict_interval(gappy[:0], "L").shape == (0, 4)


def test_evaluate_gives_the_error_and_the_coverage(waste, tmp_path):
    rows = waste.sample(4000, seed=1)
    result = waste.evaluate(rows, "L", level=0.9)
    assert result.rmse == approx(np.sqrt(((rows["L"] - 3 + rows["D"] / 2) ** 2).mean()))
    assert result.coverage == approx(0.9, abs=0.02) and result.baseline.rmse > result.rmse
    assert result.width == approx(1.644854) and "coverage" in repr(result)
    result.plot(tmp_path / "errors.png")
    folded = waste.without_tables().evaluate(rows, "L", folds=3)
    assert folded.method == "3 folds" and folded.rmse == approx(result.rmse, rel=0.01)
    assert waste.evaluate(rows, "F").accuracy == 1


@pytest.mark.parametrize("missing", [0, 0.2])
def test_evaluate_notices_the_rows_that_a_network_learnt_from(missing):
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(120, 12))).add_prefix("x")
    noise = noise.mask(random.random(noise.shape) < missing)
    nodes = {
        name: {"normal": "learn", "parents": list(noise)[:at]} for at, name in enumerate(noise)
    }
    net = bnkit.from_dict({"nodes": nodes}).fit(noise[:80])
    assert "has learnt from these rows" in net.evaluate(noise[:80][::-1], "x11").method
    assert net.evaluate(noise[80:], "x11").method == "the network as it stands"
    if not missing:
        assert "has learnt from these rows" in net.evaluate(noise[:60], "x11").method
