import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import multivariate_normal
from sklearn import datasets
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

import bnkit


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_breast_cancer])
def test_naive_bayes_equals_gaussian_nb(load):
    x, y = load(return_X_y=True)
    for weights in (None, np.random.default_rng(0).dirichlet(np.ones(len(y)))):
        ours = bnkit.NaiveBayes(bins="normal", prior="none").fit(x, y, weights)
        theirs = GaussianNB(var_smoothing=0).fit(x, y, weights)
        assert ours.predict_log_proba(x) == approx(theirs.predict_log_proba(x), abs=1e-9)
        assert (ours.predict(x) == theirs.predict(x)).all()


def test_a_gap_leaves_its_feature_out():
    x, y = datasets.load_iris(return_X_y=True)
    gappy = np.where(np.random.default_rng(0).random(x.shape) < 0.2, np.nan, x)
    ours = bnkit.NaiveBayes(bins="normal", prior="none").fit(gappy, y)
    assert ours.network_["x2"].table["sd"]["1"] == approx(np.nanstd(gappy[y == 1, 2]))
    ours.fit(x, y)
    expected = GaussianNB(var_smoothing=0).fit(x[:, 1:], y).predict_proba(x[:, 1:])
    assert ours.predict_proba(x * [np.nan, 1, 1, 1]) == approx(expected)


def test_map_gives_each_class_a_full_covariance():
    x, y = datasets.load_iris(return_X_y=True)
    parts = [x[y == label] for label in range(3)]
    densities = np.array(
        [multivariate_normal.pdf(x, p.mean(axis=0), np.cov(p.T, ddof=0)) for p in parts]
    )
    ours = bnkit.MAPClassifier(bins="normal", prior="none").fit(x, y)
    assert ours.predict_proba(x) == approx((densities / densities.sum(axis=0)).T)


def test_tan_finds_a_tree_over_mixed_features():
    random, count = np.random.default_rng(0), 3000
    y, kind = random.integers(2, size=(2, count))
    a = y + 2 * kind + random.normal(size=count)
    b = np.where(y, a, -a) + random.normal(size=count)
    x = pd.DataFrame({"c": b + random.normal(size=count), "b": b, "a": a, "kind": kind})
    x["noise"], x["tag"] = (
        random.normal(size=count),
        np.where(kind ^ (random.random(count) < 0.2), "u", "v"),
    )
    x = x.mask(random.random(x.shape) < 0.1)
    net = bnkit.TAN(bins="normal").fit(x, y).network_
    assert {("kind", "a"), ("a", "b"), ("b", "c"), ("kind", "tag")} <= set(net.arcs)
    tan, naive = (
        cross_val_score(k(bins="normal"), x, y, cv=3).mean() for k in (bnkit.TAN, bnkit.NaiveBayes)
    )
    assert tan > naive + 0.01
    assert bnkit.MAPClassifier(bins="normal").fit(x, y).score(x, y) > naive


def test_batches_add_up():
    x, y = datasets.load_iris(return_X_y=True)
    batched = bnkit.NaiveBayes(bins="normal")
    for start in range(0, 150, 5):
        batched.partial_fit(x[start : start + 5], y[start : start + 5], classes=[0, 1, 2])
    assert batched.predict_proba(x) == approx(
        bnkit.NaiveBayes(bins="normal").fit(x, y).predict_proba(x)
    )


@pytest.mark.parametrize("kind", [bnkit.NaiveBayes, bnkit.TAN])
def test_penguins(kind, corpus):
    table = pd.read_csv(corpus / "data" / "penguins.csv")
    x, y = table.drop(columns="species"), table["species"]
    with pytest.warns(bnkit.BnkitWarning, match="'flipper_len', 'body_mass': whole numbers"):
        assert cross_val_score(kind(bins="normal"), x, y, cv=5).mean() > 0.96


def test_the_chart_marks_the_rows_that_the_coverage_counts():
    net = bnkit.from_dict(
        {"nodes": {"a": {"normal": {"mean": 0, "sd": 1}}, "b": {"formula": "0.1 * a + 0.2"}}}
    )
    a = np.random.default_rng(0).normal(size=50)
    result = net.evaluate({"a": a, "b": (a + 2) / 10}, "b")
    dots = {each.get_label(): len(each.get_offsets()) for each in result.plot().axes[0].collections}
    assert result.coverage == 1
    assert (dots["within its interval"], dots["outside"]) == (50, 0)
