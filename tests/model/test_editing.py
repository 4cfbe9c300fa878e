import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bnkit

ASIA = bnkit.example("asia")
PUMP = bnkit.loads("""
nodes:
  age: {bins: {edges: [5, 10]}, table: [0.5, 0.3, 0.2]}
  dirt: {table: {no: 0.7, yes: 0.3}}
  wear:
    parents: [age]
    states: [none, mild, severe]
    table: {"<5": [0.8, 0.15, 0.05], _: [0.3, 0.4, 0.3]}
  noise: {noisy_or: {wear=mild: 0.3, wear=severe: 0.9, dirt: 0.5}, leak: 0.02}
  stop: {formula: "wear == 'severe' and noise"}
scenarios:
  new: {age: 2}
  old and loud: {age: {between: [10, null]}, noise: yes}
  worn: {wear: [mild, severe]}
""")


def random_network(seed):
    random, nodes = np.random.default_rng(seed), {}
    for at in range(5):
        parents = [str(p) for p in random.permutation(list(nodes)) if random.random() < 0.6]
        states = [f"s{state}" for state in range(random.integers(2, 4))]
        keys = itertools.product(*(nodes[parent]["states"] for parent in parents))
        rows = {", ".join(key): random.dirichlet(np.ones(len(states))).tolist() for key in keys}
        nodes[f"n{at}"] = {"parents": parents, "states": states, "table": rows.get("", rows)}
    return bnkit.from_dict({"nodes": nodes})


def joint(net, names=None):
    """By multiplying the tables out, with no use of the engine."""
    operands = []
    for name in net:
        family = [*net[name].parents, name]
        table = net[name].table.to_numpy().reshape([len(net[each].states) for each in family])
        operands += [table, [net.nodes.index(each) for each in family]]
    return np.einsum(*operands, [net.nodes.index(name) for name in names or net.nodes])


@given(st.integers(0, 10_000))
def test_a_new_arc_changes_no_answer_and_can_be_taken_back(seed):
    net = random_network(seed)
    for parent, child in set(itertools.combinations(net.nodes, 2)) - set(net.arcs):
        wider = net.with_arc(parent, child)
        assert joint(wider) == approx(joint(net))
        assert wider.compare(net).added == [(parent, child)]
        assert wider.compare(net).tables.empty
        assert joint(wider.without_arc(parent, child)) == approx(joint(net))


@given(st.integers(0, 10_000))
def test_a_removed_parent_is_averaged_out_given_the_others(seed):
    net = random_network(seed)
    for parent, child in net.arcs:
        family = joint(net, [*(p for p in net[child].parents if p != parent), child])
        expected = family.reshape(-1, family.shape[-1])
        expected = expected / expected.sum(axis=1, keepdims=True)
        assert net.without_arc(parent, child)[child].table.to_numpy() == approx(expected)
        assert net.without_node(parent)[child].table.to_numpy() == approx(expected)


@given(st.integers(0, 10_000))
def test_a_new_state_acts_like_the_old_one(seed):
    net = random_network(seed)
    wider = net.with_state("n0", "new", like="s1", probability=0.2)
    assert joint(wider)[:-1] == approx(0.8 * joint(net))
    assert joint(wider)[-1] == approx(0.2 * joint(net)[1] / joint(net)[1].sum())
    assert joint(wider.without_state("n0", "new")) == approx(joint(net))


@pytest.mark.parametrize(("parent", "child"), PUMP.arcs)
def test_noisy_nodes_and_formulas_lose_parents_too(parent, child):
    family = [*(p for p in PUMP[child].parents if p != parent), child]
    assert joint(PUMP.without_arc(parent, child), family) == approx(joint(PUMP, family))


def test_a_new_state_reaches_noisy_children_and_formulas():
    net = PUMP.with_state("wear", "seized", like="severe")
    assert net.query("wear")["seized"] == 0
    assert (net["noise"].kind, net["stop"].kind) == ("noisy", "formula")
    net = PUMP.with_state("wear", "seized", like="severe", probability={">=10": 0.1, "_": 0})
    assert net.query("wear")["seized"] == approx(0.02)
    for child in ("noise", "stop"):
        like = PUMP.query(child, {"wear": "severe"})["yes"]
        assert net.query(child, {"wear": "seized"})["yes"] == approx(like)
    with pytest.raises(bnkit.NetworkError, match="say which state 'seized' is like"):
        PUMP.with_state("wear", "seized")


def test_renaming_reaches_everything(tmp_path):
    names = {"wear": "bearing wear", "dirt": "noise", "noise": "dirt", "age": "years"}
    net = PUMP.renamed(names, states={"wear": {"severe": "bad"}, "age": {"<5": "young"}})
    net.save(tmp_path / "pump.yaml")
    for each in (net, bnkit.load(tmp_path / "pump.yaml"), bnkit.from_dict(net.to_dict())):
        assert each["bearing wear"].states == ("none", "mild", "bad")
        assert (each["dirt"].kind, each["stop"].kind) == ("noisy", "formula")
        assert joint(each) == approx(joint(PUMP))
        assert each.scenarios().to_numpy() == approx(PUMP.scenarios().to_numpy())
    with pytest.raises(bnkit.NetworkError, match="two nodes would have that name"):
        PUMP.renamed({"wear": "age"})


def test_a_renamed_network_still_learns_from_the_same_data():
    rows = pd.DataFrame({"a": list("xxyy"), "b": list("pqqq")})
    net = bnkit.loads("nodes: {a: , b: {parents: a}}").fit(rows)
    again = net.renamed({"a": "cause"}, states={"b": {"p": "rare"}}).update(rows)
    assert again["b"].counts.to_dict("list") == {"rare": [2, 0], "q": [2, 4]}


def test_tables_come_in_every_shape():
    frame = ASIA["dysp"].table
    frame.loc[("yes", "no")] = [0.5, 0.5]
    shuffled = frame.swaplevel().iloc[::-1, ::-1]
    for table in (
        frame,
        shuffled,
        frame.loc[[("yes", "no")]],
        frame.to_numpy(),
        frame.to_numpy().reshape(2, 2, 2),
        frame.to_numpy().tolist(),
        {"yes, no": [0.5, 0.5]},
        {("yes", "no"): {"yes": 0.5, "no": "rest"}},
    ):
        assert ASIA.with_table("dysp", table)["dysp"].table.equals(frame)
    assert not ASIA["dysp"].table.equals(frame)


def test_an_edited_table_loses_its_counts_and_the_others_keep_theirs():
    titanic = bnkit.example("titanic")
    net = titanic.with_table("class", "uniform")
    assert net["class"].counts is None and net["class"].kind == "expert"
    assert net["age"].counts.equals(titanic["age"].counts)
    data = bnkit.example_path("titanic").parents[1] / "data" / "titanic.csv"
    wider = titanic.with_arc("age", "sex")
    assert wider["sex"].kind == bnkit.from_dict(wider.to_dict())["sex"].kind == "stand-in"
    assert wider.fit(data)["sex"].table.iloc[:, 0].nunique() > 4


def test_a_classifier_whose_arcs_were_cut_saves_as_an_ordinary_network(tmp_path):
    rows = ASIA.sample(300, seed=0)
    net = bnkit.MAPClassifier().fit(rows[["smoke", "xray"]], rows["dysp"]).network_
    for edited in (net.do({"smoke": "yes"}), net.without_arc(*net.arcs[0])):
        edited.save(tmp_path / "edited.yaml")
        assert joint(bnkit.load(tmp_path / "edited.yaml")) == approx(joint(edited))


@pytest.mark.parametrize(
    "keys",
    [
        {"states": ["a", "b"], "table": [0.7, 0.2]},
        {"states": ["a", "a"]},
        {"states": ["a", "b"], "parents": ["smok"]},
        {"states": ["a", "b"], "parents": ["smoke"], "table": {"yes": [0.5, 0.5]}},
        {"states": ["a", "b"], "parents": ["smoke"], "table": {"maybe": [1, 0], "_": [1, 0]}},
        {"formula": "smoke +"},
        {"noisy_or": {"smoke": 1.5}},
        {"states": ["a", "b"], "parents": ["smok"], "table": [[1, 0], [0, 1]]},
        {"tabel": [1]},
        {"parents": ["new"]},
    ],
)
def test_a_bad_edit_gets_the_error_of_the_same_declaration(keys):
    declared = ASIA.to_dict()
    declared["nodes"]["new"] = keys
    with pytest.raises(bnkit.NetworkError) as in_file:
        bnkit.from_dict(declared)
    with pytest.raises(bnkit.NetworkError) as in_edit:
        ASIA.with_node("new", **keys)
    assert str(in_edit.value) == str(in_file.value)
    assert "new" not in ASIA


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: ASIA.with_arc("dysp", "smoke"), "cycle"),
        (lambda: ASIA.with_arc("smoke", "lung"), "twice"),
        (lambda: ASIA.without_arc("smoke", "xray"), "no arc from smoke"),
        (lambda: ASIA.without_node("lungs"), "did you mean 'lung'"),
        (lambda: ASIA.with_table("dysp", np.ones((3, 2)) / 2), "expected 4 rows"),
        (lambda: ASIA.with_table("smoke", [0.5, 0.6]), "sum to 1.1"),
        (lambda: ASIA.with_state("smoke", "yes", like="no"), "twice"),
        (lambda: ASIA.with_state("smoke", "ex", like="no", probability=2), "2"),
        (lambda: ASIA.renamed({"smoke": {"no": "never"}}), "states="),
        (lambda: ASIA.with_scenario("x", {"smoke": "maybe"}), "maybe"),
        (lambda: ASIA.do({"smoke": {"no": 0.5, "yes": 0.6}}), "sum to 1.1"),
        (lambda: ASIA.renamed({"smoke": None}), "needs a name"),
        (lambda: ASIA.with_state("smoke", None, like="no"), "name is empty"),
        (lambda: ASIA.with_table("smoke", np.zeros((1, 0))), "smoke"),
        (lambda: ASIA.with_state("lung", "x", "no", [[0.1], [0.2, 0.3]]), "lung"),
        (lambda: ASIA.with_scenario("s", {"lung": bnkit.Likelihood([1, 2])}), "lung"),
        (lambda: PUMP.renamed({"dirt": "wear=mild"}), "would read as a state of wear"),
        (lambda: ASIA.compare("asia.bif"), "bnkit.load"),
    ],
)
def test_refusals(edit, message):
    with pytest.raises(bnkit.BnkitError, match=message):
        edit()


def test_compare_finds_the_entry_that_moved_most():
    net = ASIA.with_table("dysp", {"yes, no": [0.5, 0.5]}).with_table("smoke", [0.45, 0.55])
    net = net.with_node("cough", parents=["bronc"], noisy_or={"bronc": 0.9}).without_node("xray")
    found = net.compare(ASIA)
    assert (found.added_nodes, found.missing_nodes) == (["cough"], ["xray"])
    before = ASIA["dysp"].table.loc[("yes", "no"), "no"]
    assert found.tables["difference"].to_dict() == approx({"dysp": 0.5 - before, "smoke": 0.05})
    assert found.tables.loc["dysp", "rows"] == 1
    assert "dysp" in repr(found) and json.dumps(found.to_dict())
    assert found.draw().axes
    assert ASIA.compare(ASIA).tables.empty


def test_compare_does_not_write_out_a_wide_noisy_node():
    causes = {f"c{at}": {"table": {"no": 0.9, "yes": 0.1}} for at in range(40)}
    net = bnkit.from_dict({"nodes": causes}).with_node("y", noisy_or=dict.fromkeys(causes, 0.5))
    other = net.with_node("y", noisy_or=dict.fromkeys(causes, 0.5) | {"c7": 0.8})
    assert other.compare(net).tables.loc["y", ["difference", "given"]].tolist() == [
        approx(0.3),
        "c7=yes",
    ]
    assert net.without_node("c3").query("y")["yes"] == approx(1 - 0.95**40)


def test_do_takes_a_distribution(tmp_path):
    forced = ASIA.do({"lung": {"yes": 0.25, "no": 0.75}})
    each = [ASIA.do({"lung": state}).query("dysp")["yes"] for state in ("yes", "no")]
    forced.save(tmp_path / "forced.yaml")
    for net in (forced, bnkit.load(tmp_path / "forced.yaml")):
        assert net.query("dysp")["yes"] == approx(0.25 * each[0] + 0.75 * each[1])
        assert net.query("smoke", {"lung": "yes"})["yes"] == approx(0.5)


def test_only_the_named_tables_are_learnt_again_from_the_mapped_columns():
    rows = ASIA.sample(500, seed=0).rename(columns={"smoke": "smoker"})
    net = ASIA.without_tables("smoke", "lung").fit(rows, columns={"smoke": "smoker"}, prior="none")
    assert net.query("smoke")["yes"] == approx((rows["smoker"] == "yes").mean())
    assert [name for name in net if net[name].kind == "learnt"] == ["smoke", "lung"]
    assert ASIA.without_tables(["smoke"])["smoke"].kind == "unlearnt"


def test_an_expert_model_is_built_changed_and_compared_from_python_alone():
    net = bnkit.from_dict({"nodes": {"load": {"table": {"low": 0.6, "high": 0.4}}}})
    for at in range(6):
        table = {"low": [0.95, 0.05], "high": [0.8, 0.2]}
        net = net.with_node(f"fault{at}", states=["no", "yes"], parents=["load"], table=table)
    for at in range(8):
        causes = {f"fault{at % 6}": 0.9, f"fault{(at + 1) % 6}": 0.4}
        net = net.with_node(f"sign{at}", noisy_or=causes, leak=0.01)
    net = net.with_node("alarm", formula="sign0 or sign1")
    changed = net.with_arc("fault0", "fault1").with_table("fault1", {"_, yes": [0.5, 0.5]})
    assert len(net) == 16
    assert changed.query("alarm")["yes"] == approx(joint(changed, ["alarm"])[1])
    assert changed.compare(net).added == [("fault0", "fault1")]
    assert changed.compare(net).tables["difference"].to_dict() == approx({"fault1": 0.45})


TITANIC = bnkit.example("titanic")
PEOPLE = bnkit.example_path("titanic").parents[1] / "data" / "titanic.csv"


def test_a_state_takes_anothers_name_only_where_no_data_could_be_misread():
    swap = {"yes": "no", "no": "yes"}
    with pytest.raises(bnkit.NetworkError, match="what the data calls another"):
        TITANIC.renamed(states={"survived": swap})
    assert ASIA.renamed(states={"lung": swap}).query("lung")["no"] == approx(0.055)


def test_an_experts_node_keeps_its_column_for_its_learnt_children():
    mixed = TITANIC.with_table("sex", TITANIC["sex"].table)
    net = mixed.renamed({"sex": "gender"}, states={"gender": {"male": "M"}}).fit(PEOPLE)
    assert net["survived"].table.to_numpy() == approx(TITANIC["survived"].table.to_numpy())


def test_a_stand_in_is_not_taken_as_certain():
    net = TITANIC.with_arc("class", "survived")
    with pytest.raises(bnkit.NetworkError, match="cost the table of survived its counts"):
        net.query("survived", {"age": "child"}).interval("yes")
    assert net.query("age").interval("child") == approx(TITANIC.query("age").interval("child"))


@pytest.mark.parametrize(
    "name", ["yes", "true", "True", "if", "min", "a`b", "two\nlines", "x" * 2000]
)
def test_no_name_changes_a_formula(name):
    net = ASIA.with_node("f", formula="lung == yes or min(tub, 1) == true")
    for edited in (net.renamed({"lung": name}), net.with_node(name, table={"x": 1})):
        assert bnkit.from_dict(edited.to_dict()).query("f")["yes"] == approx(0.064828)


def test_a_scenario_follows_a_bin_however_it_was_spelt():
    net = PUMP.renamed(states={"age": {"<5": "new", ">=10": "old"}}).with_scenario(
        "s", {"age": "NEW"}
    )
    swapped = net.renamed(states={"age": {"new": "old", "old": "new"}})
    assert swapped.query("wear", "s")["none"] == approx(0.8)


def test_keys_may_come_as_arrays_and_a_row_as_a_scenario():
    net = ASIA.with_node("q", parents=pd.Index(["lung"]), states=["a", "b"], table=np.eye(2))
    assert (
        net.with_scenario("s", pd.Series({"id": 4, **dict.fromkeys(ASIA, "yes"), "q": "b"})).query(
            "q", "s"
        )["b"]
        == 1
    )
    assert ASIA.do({"lung": {"yes": 0.3, "no": "rest"}}).query("lung")["no"] == approx(0.7)
