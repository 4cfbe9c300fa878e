import json

import pandas as pd
import pytest
from pytest import approx

import bnkit
from bnkit.cli import main

ASIA = bnkit.example("asia")
TRIP = bnkit.loads("""
nodes:
  age: {bins: {edges: [13, 60]}, table: [0.2, 0.5, 0.3]}
  die: {states: 1..4, table: uniform}
  ill: {parents: [age], states: [no, yes], table: {"<13": [0.9, 0.1], ">=60": [0.4, 0.6], _: [0.8, 0.2]}}
scenarios:
  base:
  grown: {age: {between: [13, null]}}
  hint: {ill: {likelihood: {no: 1, yes: 3}}}
""")
ILL = {"base": 0.3, "grown": 0.35, "hint": 0.9 / 1.6}


@pytest.fixture
def run(tmp_path, capsys):
    TRIP.save(tmp_path / "trip.yaml")

    def answer(command, *arguments):
        status = main([command, str(tmp_path / "trip.yaml"), *map(str, arguments)])
        printed = capsys.readouterr()
        if status:
            return printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out

    return answer


def test_scenarios_stand_side_by_side():
    assert TRIP.scenarios().loc["ill", "yes"].to_dict() == approx(ILL)
    assert list(TRIP.scenarios(["Hint", "base"], "ill")) == ["hint", "base"]
    assert TRIP.query("ill", "grown")["yes"] == approx(0.35)
    table = ASIA.scenarios({"base": {}, "alarm": {"xray": "yes"}}, targets=["lung"])
    assert table.loc["lung", "yes"].tolist() == approx([0.055, 0.48871], abs=1e-5)
    assert list(TRIP.with_scenario("old", {"age": 70}).without_scenario("hint").scenarios()) == [
        "base",
        "grown",
        "old",
    ]


def test_an_error_names_its_scenario():
    with pytest.raises(bnkit.ImpossibleEvidenceError, match="scenario 'odd'"):
        ASIA.scenarios({"base": {}, "odd": {"lung": "yes", "either": "no"}})
    with pytest.raises(bnkit.EvidenceError, match="there are no scenarios"):
        ASIA.scenarios()
    with pytest.raises(bnkit.NetworkError, match="3.*did you mean 'a'"):
        bnkit.loads("nodes: {a: {table: {x: 1}}}\nscenarios:\n  one: {aa: x}")


def test_the_plot_has_a_bar_for_each_cell():
    table = TRIP.scenarios(targets=["ill", "age"])
    panels = bnkit.plot_scenarios(table).axes
    assert [axes.get_title("left") for axes in panels] == list(table)
    for axes, name in zip(panels, table, strict=True):
        assert [bar.get_width() for bar in axes.patches] == approx(table[name].tolist())


def test_a_range_takes_whole_bins():
    assert TRIP.probability({"age": bnkit.Between(13, 60)}) == approx(0.5)
    assert TRIP.probability({"die": bnkit.Between(2, 3)}) == approx(0.5)
    with pytest.raises(bnkit.EvidenceError, match="edges 13, 60"):
        TRIP.query("ill", {"age": bnkit.Between(20, None)})


def test_a_data_row_is_explained_as_it_is_predicted():
    rows = pd.DataFrame({"id": [7, 8], "Age": [70.0, 5.0], "die": [None, 2], "ill": ["no", "no"]})
    expected = TRIP.predict_proba(rows, "ill")
    for at in range(2):
        for row in (rows.iloc[at], rows.iloc[[at]]):
            assert TRIP.explain("ill", row).bayes_table["posterior"].tolist() == approx(
                expected.iloc[at].tolist()
            )
    with pytest.raises(bnkit.EvidenceError, match="one row, not 2"):
        TRIP.explain("ill", rows)
    with pytest.raises(bnkit.EvidenceError, match="'id' is not a node"):
        TRIP.explain("ill", {"id": 7})


def test_completion_shows_the_public_names():
    assert {name for name in dir(bnkit) if not name.startswith("_")} == set(bnkit.__all__)
    assert all(hasattr(bnkit, name) for name in dir(bnkit))
    assert TRIP._ipython_key_completions_() == ["age", "die", "ill"]


def test_the_scenarios_command(run, tmp_path):
    found = run("scenarios", "ill", "--json", "--plot", tmp_path / "bars.png")["scenarios"]
    assert {name: each["ill"]["yes"] for name, each in found.items()} == approx(ILL)
    assert (tmp_path / "bars.png").stat().st_size
    assert "0.3500" in run("scenarios", "--scenario", "grown")
    assert run("query", "ill", "--scenario", "grown", "--json")["posterior"]["yes"] == approx(0.35)


def test_a_query_with_no_target_gives_every_marginal(run):
    assert run("query", "--json")["marginals"] == TRIP.marginals().to_dict()
    assert run("query", "age=70", "--json")["marginals"]["ill"]["yes"] == approx(0.6)
    assert "no 0.7000, yes 0.3000" in run("query")


def test_ranges_and_distributions_on_the_command_line(run):
    def chances(*arguments):
        return list(run("query", *arguments, "--json")["posterior"].values())

    assert chances("ill", "age>=13") == approx([0.65, 0.35])
    assert chances("ill", "age>=13", "age<60") == approx([0.8, 0.2])
    assert chances("ill", "age=>=60") == approx([0.4, 0.6])
    assert chances("die", "die>2") == [0, 0, 0.5, 0.5]
    assert chances("die", "die<=2") == [0.5, 0.5, 0, 0]
    assert chances("ill", "--do", "ill=yes:0.25,no:0.75") == [0.75, 0.25]
    assert "cuts through a bin" in run("query", "ill", "age>20")


def test_the_sensitivity_command(run, tmp_path):
    for target in (["ill=yes"], ["ill", "yes"], ["ill", "--state", "yes"]):
        found = run("sensitivity", *target, "age=70", "--json")
        assert found["probability"] == approx(0.6)
        assert abs(found["parameters"][0]["derivative"]) == approx(1)
    assert "P(ill=no) = 0.7000" in run("sensitivity", "ill", "--plot", tmp_path / "tornado.svg")
    assert (tmp_path / "tornado.svg").stat().st_size
