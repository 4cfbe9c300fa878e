import json
import pickle
import re
from importlib.resources import files
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from oracle import Enumerated, assert_same_tables
from pytest import approx

import bnkit
from bnkit.formats.native.nodes import NODE_KEYS
from bnkit.formats.native.schema import BINS_KEYS, FILE_KEYS
from bnkit.model.options import OPTION_NAMES

SAVED = Path(__file__).parents[1]
CLINIC = """
nodes:
  season: {table: {winter: 1/4, other: rest}}
  vaccinated: {table: {no: 0.4, yes: 0.6}}
  covid: {table: {no: 95%, yes: 0.05}}
  flu:
    parents: [season, vaccinated]
    states: [no, yes]
    strength: 50
    table:
      winter, no: [0.8, 0.2]
      winter, yes: {yes: 0.07, no: rest}
      other, _: [0.99, 0.01]
  fever: {noisy_or: {flu: 0.8, covid: 0.7, season=winter: 0.05}, leak: 0.01}
  die1: {states: 1..6, table: uniform}
  die2: {states: 1..6, table: uniform}
  total: {formula: die1 + die2}
"""


def test_expert_tables():
    net = bnkit.loads(CLINIC)
    assert net["flu"].table["yes"].tolist() == [0.2, 0.07, 0.01, 0.01]
    assert net["flu"].table.loc[("winter", "yes"), "no"] == 0.93
    assert net["total"].states == tuple(map(str, range(2, 13)))
    evidence = {"flu": "yes", "covid": "no", "season": "winter"}
    assert net.query("fever", evidence)["no"] == approx(0.99 * 0.2 * 0.95)


def test_all_errors_come_at_once(tmp_path):
    path = tmp_path / "clinic.yaml"
    text = CLINIC.replace("winter, no", "wintr, no").replace("no: 0.4", "no: 0.5")
    path.write_text(text.replace("die2: {states", "die2: {parent: die1, states"))
    with pytest.raises(bnkit.NetworkError) as caught:
        bnkit.load(path)
    first, second, third = str(caught.value).replace(str(path), "clinic.yaml").split("\n")
    assert first == "clinic.yaml:4:23: vaccinated: the probabilities sum to 1.1, not 1"
    assert second.startswith(
        "clinic.yaml:11:7: flu: 'wintr' is not a state of season; did you mean 'winter'?"
    )
    assert third.startswith(
        "clinic.yaml:16:10: die2: unknown key 'parent'; did you mean 'parents'?"
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
ROOT = "nodes:\n  a: {states: [x, y], table: %s}"
CHILD = ROOT % "uniform" + "\n  b: {parents: [a], states: [x, y], table: %s}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROOT % "[.6, .39]", "2:30: a: the probabilities sum to 0.99"),
        (ROOT % "[.6, .5]", "sum to 1.1"),
        (ROOT % "[1.2, -.2]", "1.2 is not a probability"),
        (ROOT % "[.nan, 1]", "expected a number"),
        (ROOT % "[NaN, 1]", "finite number"),
        (ROOT % "[1/0, 1]", "expected a number"),
        (ROOT % "{x:0.5, y: 0.5}", "space after the colon"),
        (ROOT % "[0,5, 0,5]", "decimals with a point"),
        (ROOT % "{x: 0,5, y: 0.5}", "decimals with a point"),
        (ROOT % "[rest, rest]", "only one state"),
        (ROOT % "{x: 0.5, x: 0.5}", "'x' is repeated"),
        (ROOT % "!!python/object/apply:os.getcwd []", "tag"),
        (CHILD % "{x: [1, 0]}", "no row covers 'y'"),
        (CHILD % "{_: [1, 0], x: [0, 1]}", "can never match"),
        (CHILD % "{'x, y': [1, 0]}", "one state for each of a"),
        (CHILD % "[1, 0]", "label each row"),
        ("nodes:\n  a: {states: [<10, >10]}", "put >10 in quotes"),
        ("nodes:\n  a: {states: [x, x]}", "listed twice"),
        ("nodes:\n  a: {parents: [b]}\n  b: {parents: [a]}", "cycle: a -> b -> a"),
        ("nodes:\n  a: {parents: [a]}", "cycle"),
        ("nodes:\n  age:\n  b: {parents: [Age]}", "did you mean 'age'"),
        ("nodes:\n  a: {states: 1..99999999}", "at most 32,000"),
        ("nodes:\n  a: {states: {x: 1, y: 1}}", "would name both"),
        ("nodes:\n  a: {bins: {edges: [2, 1]}}", "must rise"),
        ("nodes:\n  a: {bins: {edges: [1], labels: [x]}}", "2 bins but 1 labels"),
        ("nodes:\n  a: {hidden: true}", "needs `states`"),
        ("nodes:\n  a:\n  b: {formula: a + 1}", "a to have declared `states`"),
        ("nodes:\n  a: {states: [x, y]}\n  b: {noisy_or: {a: 0.5}}", "as in a=y"),
        ("nodes:\n\ta: {}", "spaces, not tabs"),
        ("learn: {prior: laplas}\nnodes: {a: }", "did you mean 'laplace'"),
        ("structure: {naive: a}", "unknown structure"),
        ("structure: {map: a}\nnodes: {a: , b: , c: {parents: b}}", "`structure` sets the arcs"),
        ("bnkit: 3\nfuture: 1", "format version 3.*upgrade bnkit"),
        ("data: https://example.org/a.csv\nnodes: {a: }", "local path"),
        ("", "empty"),
        ("[a, b]", "expected a mapping"),
        ("name: x", "no nodes"),
        (BOMB, "aliases expand"),
        ("a: &a [*a]", "no anchor"),
        ("[" * 100 + "]" * 100, "nests more than 20"),
        ("[" * 100_000, "nest"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_declarations(text, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        bnkit.loads(text)


def test_near_misses_are_rescaled():
    net = bnkit.loads("nodes: {a: {states: [x, y, z], table: [.3333, .3333, .3333]}}")
    assert net["a"].table.to_numpy()[0] == approx([1 / 3] * 3, abs=1e-15)


def test_anchors_and_merges():
    net = bnkit.loads(
        "nodes:\n  a: &coin {states: [h, t], table: [.2, .8]}\n  b: {<<: *coin, title: B}"
    )
    assert (net["b"].title, net.query("b")["h"]) == ("B", 0.2)


def test_a_learnt_parent_takes_its_states_from_an_experts_rows():
    net = bnkit.loads(
        "nodes: {sex: , risk: {parents: sex, table: {m: {hi: .9, lo: .1}, f: {hi: .1, lo: .9}}}}"
    )
    assert net.fit({"sex": ["m", "f", "f", "f"]}, prior="none").query("risk")["hi"] == approx(0.3)


FORMULA_PARENTS = """
nodes:
  class: {states: [first, crew], table: uniform}
  n: {states: [0.1, 0.2, 3], table: uniform}
  on board: {states: [True, False], table: uniform}
  f:
    formula: >-
      %s
"""


@pytest.mark.parametrize(
    ("formula", "evidence", "result"),
    [
        ("n + 0.2", {"n": 0.1}, "0.3"),
        ("class == 'first' and not `on board`", {"class": "first", "on board": False}, "yes"),
        ("'big' if n > 1 else 'small'", {"n": 3}, "big"),
        ("class in ('crew',) or 0 < n <= 0.1", {"class": "first", "n": 0.2}, "no"),
        ("max(n, 1) ** 2 % 5 + `on board`", {"n": 3, "on board": True}, "5"),
        ("`on board` == yes", {"on board": True}, "yes"),
    ],
)
def test_formulas(formula, evidence, result):
    assert bnkit.loads(FORMULA_PARENTS % formula).query("f", evidence)[result] == 1


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("__import__('os').getcwd()", "not allowed|not a node"),
        ("open('x')", "not allowed"),
        ("n.real", "not allowed"),
        ("[n for n in (1,)]", "cannot read"),
        ("9 ** 9 ** 9 + n", "power must be"),
        ("class * 1000", "not a number"),
        ("class == 'frist'", "did you mean 'first'"),
        ("1 / (n - 3)", "n=3: division by zero"),
        ("m + 1", "'m' is not a node"),
        ("-" * 500 + "n", "nest|cannot read"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        bnkit.loads(FORMULA_PARENTS % formula)


labels = st.one_of(
    st.sampled_from(
        [
            "NA",
            "None",
            "null",
            "yes",
            "01",
            "1",
            "True",
            "?",
            "_",
            "rest",
            "uniform",
            "<<",
            "a, b",
            '"',
            "~",
        ]
    ),
    st.text(min_size=1, max_size=6).filter(str.strip),
)


@given(
    st.lists(labels, min_size=3, max_size=3, unique=True),
    st.lists(labels, min_size=2, max_size=4, unique=True),
)
def test_any_text_survives_saving(tmp_path, names, states):
    first, second, child = names
    nodes = {name: {"states": states, "title": states[0]} for name in names}
    nodes[second]["parents"], nodes[child]["parents"] = [first], [first, second]
    net = bnkit.from_dict({"name": first, "nodes": nodes})
    net = net.fit({first: states, second: states[::-1], child: states})
    net.save(tmp_path / "net.yaml")
    again = bnkit.load(tmp_path / "net.yaml")
    assert_same_tables(net, again)
    assert (again.name, again[child].title) == (first, states[0])


@given(st.integers(0, 10**6))
def test_saving_loses_no_bit(tmp_path, seed):
    net = Enumerated(seed).net
    net.save(tmp_path / "first.yaml")
    again = bnkit.load(tmp_path / "first.yaml")
    again.save(tmp_path / "second.yaml")
    assert_same_tables(net, again)
    assert (tmp_path / "first.yaml").read_text() == (tmp_path / "second.yaml").read_text()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "net.yaml"
    path.write_text("precious")

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(bnkit.BnkitError, match="No space left"):
        bnkit.loads(CLINIC).save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("net.yaml", "precious")
    ]


def test_a_network_cannot_be_changed_through_its_results():
    net = bnkit.loads(CLINIC)
    table, values = net["flu"].table, net.query("flu").to_numpy()
    table.iloc[:], values[:] = 0.5, 0
    assert_same_tables(pickle.loads(pickle.dumps(net)), bnkit.loads(CLINIC))


@pytest.mark.parametrize(
    "path",
    sorted(SAVED.glob("format_*/*.yaml")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_saved_files_keep_their_meaning(path):
    """These files never change: every later release must read them as this one does."""
    net, expected = bnkit.load(path), json.loads(path.with_suffix(".json").read_text())
    for stage, network in (
        ("posteriors", net),
        ("updated", "rows" in expected and net.update(pd.DataFrame(expected["rows"]))),
    ):
        for name, posterior in expected.get(stage, {}).items():
            assert network.query(name, expected["evidence"]).to_dict() == approx(
                posterior, abs=1e-6 if stage == "updated" else 1e-12
            )


def test_every_key_that_save_writes_is_in_a_saved_file():
    text = "".join(path.read_text() for path in SAVED.glob("format_*/*.yaml"))
    keys = {*FILE_KEYS, *NODE_KEYS, *BINS_KEYS, "between", "likelihood"} - {"data"}
    assert {key for key in keys if not re.search(rf"\b{key}:", text)} == set()


SCHEMA = json.loads(files("bnkit").joinpath("network.schema.json").read_text())


def test_the_schema_has_the_loaders_keys():
    node = SCHEMA["$defs"]["node"]["properties"]
    assert set(SCHEMA["properties"]) == set(FILE_KEYS)
    assert set(SCHEMA["properties"]["learn"]["properties"]) == set(OPTION_NAMES)
    assert (set(node), set(node["bins"]["properties"])) == (set(NODE_KEYS), set(BINS_KEYS))


@pytest.mark.parametrize(
    "path",
    [*map(bnkit.example_path, bnkit.examples()), *sorted(SAVED.glob("*.yaml"))],
    ids=lambda path: path.stem,
)
def test_the_schema_agrees_with_the_loader(path):
    for loader in (yaml.SafeLoader, yaml.BaseLoader):  # editors convert scalars, and bnkit does not
        document = json.loads(json.dumps(yaml.load(path.read_text(encoding="utf-8"), loader)))
        jsonschema.validate(document, SCHEMA)
    document.setdefault("nodes", {})["extra"] = {"parent": "x"}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)
    with pytest.raises(bnkit.NetworkError, match="unknown key"):
        bnkit.from_dict(document, fit=False)


def test_nodes_with_different_kinds_of_states_compare_by_label():
    net = bnkit.loads("""
        nodes:
          a: {states: [no, yes], table: uniform}
          b: {states: [no, yes, maybe], table: uniform}
          same: {formula: a == b}
          sign: {states: [present, absent], noisy_or: {a: 0.8}}
    """)
    assert net.query("same")["yes"] == approx(1 / 3)
    assert net.query("sign", {"a": "yes"})["present"] == approx(0.8)
