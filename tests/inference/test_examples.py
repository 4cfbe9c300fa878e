"""The bundled networks, against values worked out by hand or published."""

import itertools

import pandas as pd
import pytest
from pytest import approx

import bnkit

GIRL = {"class": "first", "age": "child", "sex": "female"}
PLANS = pd.DataFrame(
    {"international": ["yes", "no", "yes", "no"], "voicemail": ["yes", "yes", "no", "no"]}
)


def rows_of(name):
    return pd.read_csv(bnkit.example_path(name).parents[1] / "data" / f"{name}.csv")


@pytest.mark.parametrize(
    ("name", "target", "state", "evidence", "expected"),
    [
        ("shy_student", "subject", "maths", {"shy": True}, 1 / 3),
        ("dice", "total", 9, {}, 4 / 36),
        *(("dice", "die1", face, {"total": 9}, 1 / 4) for face in (3, 4, 5, 6)),
        ("coin", "toss", "heads", {}, 4 / 5),
        ("mammogram", "test", "positive", {}, 0.10304),
        ("mammogram", "cancer", "yes", {"test": "positive"}, 0.008 / 0.10304),
        ("coinfection", "hiv", "yes", {"hepatitis_b": "yes"}, 500 / 1860),
        ("coinfection", "hepatitis_b", "yes", {"hiv": "yes"}, 500 / 540),
        ("weather", "weather", "clouds", {}, 4 / 14),
        ("weather", "weather", "sun", {}, 5 / 14),
        ("weather", ["weather", "play"], ("rain", "yes"), {}, 3 / 14),
        ("weather", "play", "yes", {"weather": "rain"}, 3 / 5),
        ("weather", "play", "yes", {"weather": "sun"}, 2 / 5),
        ("weather", "weather", "rain", {"play": "yes"}, 3 / 9),
        ("titanic_sample_naive_bayes", "survived", "yes", GIRL, 40 / 49),
        ("titanic_sample", "survived", "yes", {}, 419 / 1260),
        ("titanic_sample", "survived", "yes", {"class": "first"}, 65 / 126),
        ("titanic", "survived", "yes", {}, 0.32497098),
        ("titanic", "survived", "yes", {"class": "first"}, 0.44558683),
        ("titanic", "survived", "yes", {"age": "child", "sex": "female"}, 28 / 45),
        ("titanic", "class", "crew", {"survived": "yes"}, 0.26826541),
        ("asia", "xray", "yes", {}, 0.11029004),
        ("asia", "dysp", "yes", {}, 0.4359706),
    ],
)
def test_posteriors(name, target, state, evidence, expected):
    assert bnkit.example(name).query(target, evidence)[state] == approx(expected, abs=5e-9)


def test_joints():
    dice = bnkit.example("dice").query(["die1", "die2"], {"total": 9}).to_numpy()
    assert dice[dice > 0] == approx([1 / 4] * 4)
    assert bnkit.example("three_dice").probability({"die1": 1, "die2": 5, "die3": 2}) == approx(
        1 / 216
    )
    cells = bnkit.example("mammogram").query(["cancer", "test"]).to_numpy().ravel()
    assert cells == approx([0.89496, 0.09504, 0.002, 0.008])
    day = {"weather": "sun", "temp": "cold", "humidity": "high", "wind": "strong"}
    scores = [bnkit.example("weather").probability(day | {"play": play}) for play in ("yes", "no")]
    assert scores == approx([1 / 189, 18 / 875])


@pytest.mark.parametrize(
    ("prior", "expected"),
    [("none", [1, 1, 1, 1, 4 / 5]), ("laplace", [2 / 3, 3 / 4, 4 / 5, 5 / 6, 5 / 7])],
)
def test_the_coin(prior, expected):
    tosses = ["heads"] * 4 + ["tails"]
    for order in (tosses[::-1], tosses):
        net, beliefs = bnkit.example("coin", fit=False), []
        for toss in order:
            net = net.update({"toss": toss}, prior=prior)
            beliefs.append(net.query("toss")["heads"])
        assert beliefs[-1] == approx(expected[-1])
    assert beliefs == approx(expected)
    if prior == "laplace":
        assert net.query("toss").interval("heads") == approx((0.3588, 0.9567), abs=5e-5)


def test_churn_by_network_and_by_estimator():
    net, rows = bnkit.example("churn"), rows_of("churn")
    X, y = rows.drop(columns="churn"), rows["churn"]
    by_count, balanced = (
        [36 / 92, 44 / 830, 101 / 231, 302 / 2180],
        [0.79137, 0.24830, 0.82093, 0.48688],
    )
    assert net.predict_proba(PLANS, "churn")["yes"].tolist() == approx(by_count)
    assert net.predict_proba(PLANS, "churn", class_prior="uniform")["yes"].tolist() == approx(
        balanced, abs=5e-6
    )
    assert bnkit.MAPClassifier(prior="none").fit(X, y).predict_proba(PLANS)[:, 1] == approx(
        by_count
    )
    naive = bnkit.NaiveBayes(prior="none").fit(X, y).predict_proba(PLANS)[:, 1]
    assert naive == approx([0.29225, 0.06787, 0.46589, 0.13331], abs=5e-6)
    assert net.predict(PLANS, "churn").tolist() == ["no"] * 4
    for options in (
        {"class_prior": "uniform"},
        {"class_prior": [0.5, 0.5]},
        {"costs": {"yes": {"no": 5}}},
        {"costs": {("yes", "no"): 5, ("no", "yes"): 1}},
        {"costs": [[0, 1], [5, 0]]},
        {"costs": pd.DataFrame({"yes": {"no": 1, "yes": 0}, "no": {"no": 0, "yes": 5}})},
    ):
        assert net.predict(PLANS, "churn", **options).tolist() == ["yes", "no", "yes", "no"]
        assert bnkit.MAPClassifier(**options).fit(X, y).predict(PLANS).tolist() == [
            "yes",
            "no",
            "yes",
            "no",
        ]


def test_the_first_class_girl():
    net, rows = bnkit.example("titanic_sample"), rows_of("titanic_sample")
    with pytest.raises(bnkit.ImpossibleEvidenceError, match="class=first, age=child cannot.*prior"):
        net.query("survived", GIRL)
    assert net.fit(rows, prior="bdeu").query("survived", GIRL)["yes"] == approx(1 / 2)
    best = net.most_probable()
    assert best.states == {"class": "crew", "age": "adult", "sex": "male", "survived": "no"}
    assert best.probability == approx(11 / 42)


@pytest.mark.parametrize("prior", ["none", "bdeu"])
def test_map_says_that_it_has_never_seen_her(prior):
    rows = rows_of("titanic_sample")
    classifier = bnkit.MAPClassifier(prior=prior).fit(
        rows.drop(columns="survived"), rows["survived"]
    )
    class_prior = classifier.network_.query("survived")["yes"]
    with pytest.warns(bnkit.BnkitWarning, match="1 row has a combination .* never seen"):
        assert classifier.predict_proba(pd.DataFrame([GIRL]))[0, 1] == approx(class_prior)
    if prior == "bdeu":
        assert classifier.network_.query("survived", GIRL)["yes"] == approx(class_prior)


def test_the_chain_rule():
    rule = bnkit.example("titanic").chain_rule()
    assert str(rule) == (
        "P(class, age, sex, survived) = P(class) P(age | class) P(sex | class) P(survived | age, sex)"
    )
    assert (rule.parameters, rule.joint_parameters) == (15, 31)
    assert r"P(\text{age} \mid \text{class})" in rule._repr_latex_()
    assert "P(churn) P(international | churn) P(voicemail | churn, international)" in str(
        bnkit.example("churn").chain_rule()
    )


@pytest.mark.parametrize("name", bnkit.examples())
def test_every_example_has_a_joint_that_sums_to_one(name):
    net = bnkit.example(name)
    nodes = [node for node in net if not net[node].is_continuous]
    joint = net.query(nodes)
    assert sum(joint.values()) == approx(1)
    for states in itertools.islice(joint, 5):
        case = dict(zip(nodes, states if len(net) > 1 else [states], strict=True))
        assert net.probability(case) == approx(joint[states])
