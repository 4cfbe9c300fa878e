import pytest
from pytest import approx

import bnkit
from bnkit import NetworkError


@pytest.fixture(scope="module")
def waste():
    return bnkit.example("waste")


def answer(net, node="Mout", evidence=None):
    found = net.query(node, evidence)
    return approx((found.mean, found.sd))


def test_an_arc_that_is_added_changes_nothing_and_can_go_again(waste):
    for parent in ("C", "F"):
        edited = waste.with_arc(parent, "Mout")
        assert answer(edited, evidence={"C": 0.0}) == answer(waste, evidence={"C": 0.0}).expected
        assert edited.without_arc(parent, "Mout").compare(waste).tables.empty
    with pytest.raises(NetworkError, match="discrete node cannot have a continuous parent"):
        waste.with_arc("C", "F")


def test_a_parent_that_goes_is_averaged_out(waste):
    for edited in (waste.without_node("Min"), waste.without_arc("W", "D"), waste.without_node("B")):
        assert answer(edited, "D") == answer(waste, "D").expected
        assert edited.query("Mout").sd == approx(0.860298, rel=0.5)
    assert answer(waste.without_node("Min")) == answer(waste).expected
    chain = bnkit.loads(
        "nodes: {a: {normal: {mean: 1, sd: 2}}, b: {normal: {mean: 3 * a, sd: 1}}, c: {formula: a - b}}"
    )
    assert chain.without_node("b")["c"].table.iloc[0].tolist() == approx([0, -2, 1], abs=1e-12)


def test_a_continuous_node_follows_its_parents_states(waste):
    edited = waste.with_state("W", "mixed", like="household", probability=0.5)
    assert answer(edited, "D", {"W": "mixed"}) == answer(waste, "D", {"W": "household"}).expected
    assert (
        answer(waste.without_state("F", "defect"))
        == answer(waste, evidence={"F": "intact"}).expected
    )
    net = waste.with_node("fee", formula="2 * D if W == 'household' else 0")
    renamed = net.renamed({"D": "dust (log)"}, states={"W": {"household": "home"}})
    assert answer(bnkit.from_dict(renamed.to_dict()), "fee") == answer(net, "fee").expected
    assert net.renamed({"D": "dust"})["fee"].kind == "formula"


def test_an_edit_costs_a_learnt_node_its_moments(waste):
    rows = waste.sample(300, seed=0)
    edited = bnkit.from_dict(waste.without_tables().fit(rows).with_arc("C", "L").to_dict())
    assert edited["L"].kind == "stand-in" and edited.fit(rows)["L"].table["C"][0] != 0
    with pytest.raises(NetworkError, match="an edit cost L"):
        edited.update(rows)


def test_compare_and_scenarios_show_numbers(waste, tmp_path):
    changed = waste.with_node("L", normal={"mean": "3 - 0.75 * D", "sd": 0.5})
    change = changed.compare(waste).tables.loc["L"]
    assert (change["state"], change["value"], change["reference"]) == ("D", -0.75, -0.5)
    changed.with_scenario("dark", {"L": -1.5}).with_scenario("base", {}).save(tmp_path / "net.yaml")
    table = bnkit.load(tmp_path / "net.yaml").scenarios(targets=["F", "D"])
    assert table.loc[("D", "mean"), "dark"] == approx(changed.query("D", {"L": -1.5}).mean)
    texts = [text.get_text() for text in bnkit.plot_scenarios(table).axes[1].texts]
    assert texts[:3] == ["95.0%", "5.0%", "3.03929"]


def test_edits_of_states_are_refused(waste):
    for edit in (
        lambda: waste.with_state("L", "dim"),
        lambda: waste.with_table("L", [1]),
        lambda: waste.renamed(states={"L": {"a": "b"}}),
    ):
        with pytest.raises(bnkit.BnkitError, match="continuous"):
            edit()
