"""The files of other tools, as those tools really write and read them."""

import numpy as np
import pytest
from oracle import assert_same_tables, standard
from pytest import approx

import bnkit

pytestmark = pytest.mark.filterwarnings("ignore:builtin type:DeprecationWarning")


def load(tmp_path, suffix, text):
    (tmp_path / f"net.{suffix}").write_text(text, encoding="utf-8")
    return bnkit.load(tmp_path / f"net.{suffix}")


def saved(tmp_path, net, suffix="yaml", **options):
    net.save(tmp_path / f"saved.{suffix}", **options)
    return bnkit.load(tmp_path / f"saved.{suffix}")


def netica(child, cause="(0.3, 0.7)"):
    return f"bnet n {{ node A {{ states = (y, n); probs = {cause}; }}; node B {{ {child} }}; }};"


def hugin(node, potential):
    cause = 'node A { states = ("y" "n"); } potential (A) { data = (0.3 0.7); }'
    return f"{cause} node B {{ {node} }} potential (B | A) {{ {potential} }}"


@pytest.mark.parametrize("name", ["asia", "insurance"])
def test_what_pyagrum_writes_is_read_rightly_or_refused(tmp_path, name):
    import pyagrum

    standard(name).save(tmp_path / "net.bif")
    peer = pyagrum.loadBN(str(tmp_path / "net.bif"))
    for suffix in ("xdsl", "uai", "net", "bifxml"):
        pyagrum.saveBN(peer, str(tmp_path / f"peer.{suffix}"))
    expected = standard(name).marginals().to_pandas()
    for suffix in ("xdsl", "net", "bifxml"):
        found = bnkit.load(tmp_path / f"peer.{suffix}").marginals().to_pandas()
        np.testing.assert_allclose(found[expected.index], expected, atol=1e-5)
    with pytest.raises(bnkit.NetworkError, match="aGrUM.*as BIF"):
        bnkit.load(tmp_path / "peer.uai")
    later = (tmp_path / "peer.xdsl").read_text().replace('app="aGrUM ', 'app="aGrUM 9')
    with pytest.raises(bnkit.NetworkError, match="aGrUM.*as BIF"):
        load(tmp_path, "xdsl", later)


def test_only_a_node_that_is_deterministic_by_declaration_is_written_so(tmp_path):
    path = tmp_path / "saved.xdsl"
    saved(tmp_path, standard("asia"), "xdsl")
    assert "<deterministic" not in path.read_text()
    saved(tmp_path, saved(tmp_path, bnkit.example("asia"), "xdsl"), "xdsl")
    assert '<deterministic id="either"' in path.read_text()


def test_xmlbif_with_a_namespace_and_a_description_like_the_name(tmp_path):
    net = bnkit.from_dict({"nodes": {"a": {"description": "a", "table": {"x": 0.2, "y": 0.8}}}})
    net.save(tmp_path / "first.xmlbif")
    text = (tmp_path / "first.xmlbif").read_text().replace("<BIF ", '<BIF xmlns="urn:xmlbif" ')
    again = load(tmp_path, "xmlbif", text)
    assert (again["a"].description, again.query("a")["x"]) == ("a", 0.2)


@pytest.mark.parametrize(
    "table",
    [
        "probs = ((0.2, 0.8), (@imposs, @imposs));",
        "probs = ((0.2, 0.8), (0, 0));",
        "probs = ((0.2, 0.8), (*, *));",
        "functable = (n, @imposs);",
    ],
)
def test_a_row_without_numbers_loads_if_no_case_reaches_it(tmp_path, table):
    child = f"states = (y, n); parents = (A); {table}"
    assert load(tmp_path, "dne", netica(child, "(1, 0)")).query("B")["y"] == (
        0.2 if "probs" in table else 0
    )
    with pytest.raises(bnkit.NetworkError, match="net.dne:1: B: .*A=n, which can occur"):
        load(tmp_path, "dne", netica(child))


def test_a_negative_rounding_error_is_zero(tmp_path):
    text = hugin('states = ("y" "n" "m");', "data = ((0.2 0.8 %s) (0.9 0.1 0));")
    assert load(tmp_path, "net", text % "-1.19209e-07").query("B")["m"] == 0
    with pytest.raises(bnkit.NetworkError, match="-0.01 is not a probability"):
        load(tmp_path, "net", text % "-0.01")


TWO_STATES = "variable %s { type discrete [2] { y, n }; }"
XML_NODE = "<VARIABLE><NAME>%s</NAME><OUTCOME>y</OUTCOME><OUTCOME>n</OUTCOME></VARIABLE>"
XDSL_NODE = '<cpt id="%s"><state id="y"/><state id="n"/>%s</cpt>'


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("dne", netica("states = (y, n); parents = (A);")),
        ("bif", TWO_STATES % "A" + TWO_STATES % "B" + "probability (B | A) { }"),
        (
            "xmlbif",
            f"<BIF><NETWORK>{XML_NODE % 'A'}{XML_NODE % 'B'}"
            "<DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN></DEFINITION></NETWORK></BIF>",
        ),
        (
            "xdsl",
            f"<smile><nodes>{XDSL_NODE % ('A', '')}"
            f"{XDSL_NODE % ('B', '<parents>A</parents>')}</nodes></smile>",
        ),
    ],
    ids=lambda value: value[:6],
)
def test_a_node_with_no_table_waits_for_data(tmp_path, suffix, text):
    net = load(tmp_path, suffix, text)
    with pytest.raises(bnkit.NetworkError, match="no table yet for .*B"):
        net.query("A")
    assert net.fit({"A": list("yyn"), "B": list("ynn")}, prior="none")["B"].table["y"].tolist() == [
        0.5,
        0,
    ]


def test_a_node_of_one_state_with_no_table(tmp_path):
    assert load(tmp_path, "dne", netica("states = (only); parents = ();"))["B"].kind == "unlearnt"


PROBS = "parents = (A); probs = ((0.2, 0.8), (0.9, 0.1));"
DATA = "data = ((0.2 0.8) (0.9 0.1));"


@pytest.mark.parametrize(
    ("suffix", "text", "states", "outside"),
    [
        (
            "dne",
            netica(f"discrete = FALSE; levels = (0, 5, 10); {PROBS}"),
            {0: 0, 5: 1, 10: 1},
            1000,
        ),
        ("dne", netica(f"discrete = FALSE; levels = (10, 5, 0); {PROBS}"), {7: 0, 5: 0, 2: 1}, -1),
        (
            "dne",
            netica(f"discrete = FALSE; levels = (0, 0, INFINITY); {PROBS}"),
            {0: 0, 1e-9: 1},
            -1,
        ),
        ("dne", netica(f"states = (lo, hi); levels = (2, 8); {PROBS}"), {2: 0, 8: 1}, 5),
        (
            "net",
            hugin('states = ("" ""); state_values = (0 5 infinity);', DATA),
            {1: 0, 1e9: 1},
            -1,
        ),
    ],
    ids=["rising", "falling", "a point", "values", "intervals"],
)
def test_levels_let_numbers_be_evidence(tmp_path, suffix, text, states, outside):
    loaded = load(tmp_path, suffix, text)
    for net in (loaded, saved(tmp_path, loaded)):
        for number, state in states.items():
            assert net.query("B", {"B": number}).mode == net["B"].states[state]
        with pytest.raises(bnkit.EvidenceError, match="out of range|not a state"):
            net.query("A", {"B": outside})
        with pytest.raises(bnkit.DataError, match="row 1, column 'B'"):
            net.predict({"B": [next(iter(states)), outside]}, "A")


def test_a_function_table_over_falling_levels(tmp_path):
    child = "discrete = FALSE; states = (hi, lo); levels = (10, 5, 0); parents = (A); functable = (7, 2);"
    assert load(tmp_path, "dne", netica(child)).query("A", {"B": 9})["y"] == 1


def test_noisy_max_without_strengths_and_a_bif_inside_its_network(tmp_path):
    cause = XDSL_NODE % ("a", "<probabilities>0.2 0.8</probabilities>")
    noisy = (
        XDSL_NODE % ("b", "<parents>a</parents><parameters>.9 .1 0 1 .1 .9</parameters>")
    ).replace("cpt", "noisymax")
    net = load(tmp_path, "xdsl", f"<smile><nodes>{cause}{noisy}</nodes></smile>")
    assert net["b"].table["y"].tolist() == approx([0.91, 0.1])
    inside = (
        f"network n {{ property x = 1; {TWO_STATES % 'A'} probability (A) {{ table .3, .7; }} }}"
    )
    assert load(tmp_path, "bif", inside).query("A")["y"] == 0.3


def test_hugins_data_is_the_table_of_the_expression_beside_it(tmp_path):
    both = f"model_nodes = (); model_data = (Distribution(1, 1)); {DATA}"
    assert load(tmp_path, "net", hugin('states = ("y" "n");', both))["B"].table["y"].tolist() == [
        0.2,
        0.9,
    ]


@pytest.mark.parametrize("suffix", ["net", "bif"])
def test_pyagrum_reads_awkward_texts_and_names(tmp_path, suffix):
    import pyagrum

    text = 'A 5" disk; see \\x22'
    node = {"description": text, "title": text, "table": {"x": 0.2, "y": 0.8}}
    net = bnkit.from_dict({"description": text, "nodes": {"a": node, "data": node}})
    if suffix == "net":
        with pytest.raises(bnkit.NetworkError, match="cannot hold the node 'data'.*rename"):
            net.save(tmp_path / "saved.net")
    again = saved(tmp_path, net, suffix, rename=True)
    assert (again.description, again["a"].description, again["a"].title) == (text, text, text)
    peer = pyagrum.loadBN(str(tmp_path / f"saved.{suffix}"))
    assert (peer.size(), peer.cpt("a").tolist()) == (2, approx([0.2, 0.8]))
    assert_same_tables(saved(tmp_path, again), again)
