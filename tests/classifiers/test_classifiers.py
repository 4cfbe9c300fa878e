import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same_tables, standard
from pytest import approx
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnkit

ROWS = standard("child").sample(600, seed=0)[["Disease", "Age", "LVH", "CO2", "Sick"]].astype(str)
X, Y = ROWS.drop(columns="Sick"), ROWS["Sick"]


class AnyWidth(bnkit.NetworkClassifier):
    """The checks bring tables of every width, so the declaration must follow the data."""

    def _declare(self, features, y):
        names = features or [f"x{number}" for number in range(self.n_features_in_)]
        nodes = {name: {"bins": {"supervised": "y"}} for name in names} | {"y": {}}
        network = bnkit.from_dict({"structure": {"naive_bayes": "y"}, "nodes": nodes})
        inner = bnkit.NetworkClassifier(network, "y")
        inner.n_features_in_ = self.n_features_in_
        return inner._declare(features, y)


def exemptions(estimator):
    if isinstance(estimator, bnkit.MAPClassifier):
        reason = "its 30 features have more combinations than fit in memory, so MAP refuses them"
        return {"check_sample_weight_equivalence_on_dense_data": reason}
    return {}


@pytest.mark.filterwarnings("ignore::bnkit.BnkitWarning")
@parametrize_with_checks(
    [bnkit.NaiveBayes(), bnkit.MAPClassifier(), bnkit.TAN(), AnyWidth()],
    expected_failed_checks=exemptions,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_naive_bayes_equals_categorical_nb():
    random = np.random.default_rng(0)
    features, labels, weights = (
        random.integers(0, 5, (500, 6)),
        random.integers(0, 3, 500),
        random.random(500),
    )
    ours = bnkit.NaiveBayes(prior="laplace", class_prior=[0.2, 0.3, 0.5]).fit(
        features, labels, weights
    )
    theirs = CategoricalNB(class_prior=[0.2, 0.3, 0.5]).fit(features, labels, weights)
    assert ours.predict_proba(features) == approx(theirs.predict_proba(features), abs=1e-12)
    assert ours.predict_log_proba(features) == approx(theirs.predict_log_proba(features), abs=1e-12)


def test_two_thousand_features_do_not_underflow(compiled):
    random = np.random.default_rng(0)
    labels = np.arange(60) % 2
    features = (random.random((60, 2000)) < 0.2 + 0.6 * labels[:, None]).astype(int)
    ours = bnkit.NaiveBayes(prior="laplace").fit(features, labels).predict_log_proba(features)
    assert ours.min() < -800
    assert ours == approx(
        CategoricalNB().fit(features, labels).predict_log_proba(features), abs=1e-8
    )


@pytest.mark.parametrize("labels", [[10, 2], [True, False], ["NA", "b"], [1.0, 0.0]])
def test_labels_keep_their_type(labels):
    y = pd.Series(np.where(Y == "yes", *labels))
    classifier = bnkit.TAN().fit(X, y)
    assert classifier.classes_.tolist() == sorted(labels)
    assert classifier.predict(X).dtype == y.to_numpy().dtype
    assert classifier.score(X, y) > 0.7


def test_a_raw_frame():
    raw = X.assign(
        height=np.where(Y == "yes", 1.5, 1.8) + np.arange(600) / 1e4,
        id=[f"p{n}" for n in range(600)],
    )
    raw.loc[::7, "Age"] = None
    with pytest.warns(bnkit.BnkitWarning, match=r"left out: id \(like an identifier\)"):
        classifier = bnkit.NaiveBayes().fit(raw, Y)
    assert len(classifier.network_["height"].edges) == 1
    new = raw[:3].assign(Age="ancient", LVH=["maybe", None, "yes"])
    with pytest.warns(bnkit.BnkitWarning, match="Age='ancient', LVH='maybe'") as caught:
        found = classifier.predict_proba(new)
    assert len(caught) == 1
    assert found == approx(classifier.predict_proba(new.assign(Age=None, LVH=[None, None, "yes"])))


@pytest.mark.parametrize("kind", [bnkit.NaiveBayes, bnkit.MAPClassifier])
def test_partial_fit_equals_fit(kind):
    classifier = kind()
    for rows in (slice(0, 2), slice(2, 300), slice(300, None)):
        classifier.partial_fit(X[rows], Y[rows], classes=["no", "yes"])
    assert_same_tables(classifier.network_, kind().fit(X, Y).network_, 1e-15)


def test_too_many_combinations_point_to_the_alternatives():
    features = np.random.default_rng(0).integers(0, 3, (50, 40))
    with pytest.raises(bnkit.TooLargeError, match="naive Bayes or TAN"):
        bnkit.MAPClassifier().fit(features, features[:, 0])


def test_pipelines_searches_pickles_and_files(tmp_path):
    declared = bnkit.loads(
        "nodes: {Disease: , Sick: {parents: Disease}, Age: {parents: [Disease, Sick]}}"
    )
    pipeline = make_pipeline(FunctionTransformer(), bnkit.NetworkClassifier(declared, "Sick"))
    search = GridSearchCV(
        pipeline, {"networkclassifier__strength": [1, 1e5]}, scoring="neg_log_loss", cv=3
    ).fit(X, Y)
    assert search.best_params_ == {"networkclassifier__strength": 1}
    expected = declared.fit(ROWS).predict_proba(X, "Sick").to_numpy()
    assert pickle.loads(pickle.dumps(search)).predict_proba(X) == approx(expected)
    tan = bnkit.TAN().fit(X, Y)
    tan.network_.save(tmp_path / "tan.yaml")
    assert bnkit.load(tmp_path / "tan.yaml").predict_proba(X, "Sick").to_numpy() == approx(
        tan.predict_proba(X)
    )


def test_cross_validation_equals_scikit_learns(small_chunks):
    rows = ROWS.assign(size=np.random.default_rng(0).normal(Y == "yes"))
    nodes = dict.fromkeys(ROWS) | {"size": {"bins": {"supervised": "Sick"}}}
    result = bnkit.from_dict({"structure": {"naive_bayes": "Sick"}, "nodes": nodes}).evaluate(
        rows, "Sick", folds=5
    )
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    chances = cross_val_predict(
        bnkit.NaiveBayes(), rows.drop(columns="Sick"), Y, cv=folds, method="predict_proba"
    )
    decided = np.where(chances[:, 1] > 0.5, "yes", "no")
    assert result.log_loss == approx(metrics.log_loss(Y, chances))
    assert result.auc == approx(metrics.roc_auc_score(Y, chances[:, 1]))
    assert result.confusion.to_numpy().tolist() == metrics.confusion_matrix(Y, decided).tolist()
    assert result.baseline.accuracy == approx((Y == "no").mean())
    assert len(result.plot().axes) == 2


def test_a_hold_out_scores_the_network_as_it_stands():
    net = bnkit.from_dict({"structure": {"tan": "Sick"}}).fit(ROWS[:300])
    held = ROWS[300:].assign(Sick=Y[300:].mask(Y.index[300:] < 310))
    result = net.evaluate(held, "Sick", costs={"yes": {"no": 5}})
    decided = net.predict(held[10:], "Sick", costs={"yes": {"no": 5}}).astype(str)
    assert (result.rows, result.accuracy) == (290, approx((decided == Y[310:]).mean()))
    assert result.cost < result.baseline.cost
    assert "lack Sick: 10" in repr(result)
    assert net.evaluate(ROWS, "Sick", test_size=0.25).rows == 150


def test_mistakes_fail_early_and_never_silently():
    with pytest.raises(bnkit.EvidenceError, match="by true and decided"):
        bnkit.TAN(costs={"yes": 5}).fit(X, Y)
    numbered = X.set_axis(range(4), axis=1)
    with pytest.raises(bnkit.DataError, match="same order"):
        bnkit.NaiveBayes().fit(numbered, Y).predict(numbered[[1, 0, 2, 3]])
    counting = np.arange(200)[:, None]
    assert (
        bnkit.NaiveBayes().fit(counting, counting[:, 0] > 80).score(counting, counting[:, 0] > 80)
        == 1
    )


def test_tan_does_not_hang_features_on_one_with_many_states():
    noisy = X.assign(region=np.random.default_rng(0).integers(0, 25, 600).astype(str))
    assert sum("region" in arc for arc in bnkit.TAN().fit(noisy, Y).network_.arcs) == 2
