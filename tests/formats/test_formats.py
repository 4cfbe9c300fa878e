import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import STANDARD_NAMES, Enumerated, assert_same_tables, standard
from pytest import approx

import bnkit

WRITABLE = ["yaml", "bif", "xmlbif", "xdsl", "net", "uai"]
AWKWARD = ["(0, 5]", "very low", "Asy/Patch", "<5", ">=5", "été", "高", "a;b}", "// %", "default"]


def load_text(tmp_path, suffix, text):
    path = tmp_path / f"net.{suffix}"
    path.write_text(text, encoding="utf-8")
    return bnkit.load(path)


def through(tmp_path, net, suffix, **options):
    net.save(tmp_path / f"net.{suffix}", **options)
    return bnkit.load(tmp_path / f"net.{suffix}")


@pytest.mark.parametrize("suffix", [*WRITABLE, "BIF.GZ"])
@given(seed=st.integers(0, 10**6))
def test_round_trips(tmp_path, suffix, seed):
    world = Enumerated(seed)
    again = through(tmp_path, world.net, suffix)
    for name in world.names:
        table = world.net[name].table
        np.testing.assert_allclose(
            again[name].table.loc[table.index, table.columns], table, rtol=0, atol=1e-16
        )


@pytest.mark.parametrize("suffix", WRITABLE)
def test_doubles_titles_and_awkward_names(tmp_path, suffix):
    row = [1e-50, 0.123456789012, 1 - 0.123456789012]
    child = {
        "parents": "a",
        "states": list("xyz"),
        "table": {"_": row},
        "title": 'The "B"; <b>',
        "description": "One\ntwo",
    }
    net = bnkit.from_dict(
        {"name": "My net", "nodes": {"a": {"states": AWKWARD, "table": "uniform"}, "b": child}}
    )
    if suffix == "xdsl":
        with pytest.raises(
            bnkit.NetworkError, match=r"cannot hold the state '\(0, 5\]' of a.*rename"
        ):
            net.save(tmp_path / "net.xdsl")
        assert not list(tmp_path.iterdir())
    again = through(tmp_path, net, suffix, rename=True)
    assert again["b"].table.iloc[3].tolist() == row
    assert list(again["a"].states) == AWKWARD or (suffix, again["a"].states[3:5]) == (
        "xdsl",
        ("lt_5", "ge_5"),
    )
    assert suffix == "uai" or (again.name, again["b"].title, again["b"].description) == (
        "My net",
        'The "B"; <b>',
        "One\ntwo",
    )


def test_noisy_nodes_stay_factorised_in_xdsl(tmp_path):
    causes = {f"c{at}": {"table": {"no": 0.9, "yes": 0.1}} for at in range(40)}
    net = bnkit.from_dict(
        {
            "nodes": causes
            | {"y": {"noisy_or": dict.fromkeys(causes, 0.5)}, "z": {"formula": "y and c0"}}
        }
    )
    again = through(tmp_path, net, "xdsl")
    assert (again.query("y")["no"], again.query("z")["yes"]) == approx(
        (0.95**40, net.query("z")["yes"])
    )
    with pytest.raises(bnkit.TooLargeError, match="y: .*factorised"):
        net.save(tmp_path / "net.bif")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("peer", "suffix"),
    [
        ("pyagrum", "bif"),
        ("pyagrum", "bifxml"),
        ("pyagrum", "net"),
        ("pgmpy", "bif"),
        ("pgmpy", "xmlbif"),
        ("pgmpy", "xdsl"),
        ("pgmpy", "net"),
    ],
)
def test_peers_read_what_we_write(tmp_path, peer, suffix):
    net, path = (
        standard("insurance" if peer == "pyagrum" else "survey"),
        str(tmp_path / f"net.{suffix}"),
    )
    net.save(path)
    if peer == "pyagrum":
        import pyagrum

        engine = pyagrum.LazyPropagation(pyagrum.loadBN(path))
        found = {name: engine.posterior(name).toarray() for name in net}
    else:
        from pgmpy import readwrite
        from pgmpy.inference import VariableElimination

        engine = VariableElimination(
            getattr(readwrite, f"{suffix.upper()}Reader")(path).get_model()
        )
        found = {name: engine.query([name], show_progress=False).values for name in net}
    for name, posterior in net.marginals().items():
        assert found[name] == approx(posterior.to_numpy(), abs=1e-6)


BIF = """network n {} variable "A" {type discrete [2] {"t" "f"};} variable B {type discrete[2] {t, f};
property note = "a; b";} variable Y { type discrete [ 2 ] { t, f }; } /* tables */
probability (A) {table .5 .5;} probability (B) {default 0.33, 0.66;} probability (Y | B, A) {%s}"""
XDSL = """<smile id="n"><nodes>
<cpt id="A"><state id="t"/><state id="f"/><probabilities>.5 .5</probabilities></cpt>
<cpt id="B"><state id="t"/><state id="f"/><probabilities>.5 .5</probabilities></cpt>
<%s id="Y"><state id="t"/><state id="f"/><parents>B A</parents>%s</%s></nodes></smile>"""
NET = """net {} node A {states = ("t" "f");} node B {states = ("t" "f");} % a comment
node Y {label = "100%"; states = ("t" "f");} node O {states = ("only");} potential (O) {data = (1);}
potential ( A | ) {data = (1 1); experience = 10;} potential (B) {}
potential (Y | B A) {data = (((1 9) (2 8)) ((3 7) (4 6))); experience = ((1 1) (1 1));}"""
DSC = """belief network "n" node A {type: discrete[2] = {"t", "f"};} node B {type: discrete[2] = {"t", "f"};}
node Y {name: "Why"; type: discrete[2] = {"t", "f"};} probability (A) {.5, .5;} probability (B) {.5, .5;}
probability (Y | B, A) {(1, 0): .3, .7; default: .5, .5;}"""
DNE = """bnet n { define node coin {kind = NATURE; states = (t, f); parents = (); probs = (.5, .5);};
node A (coin) {}; node B (coin) {visual V1 {font = font {size = 9;};};};
node Y {states = (t, f); parents = (B, A); probs = (((.1), (.2)), ((.3), (.4)));}; };"""
XMLBIF = """<BIF VERSION="0.3"><NETWORK>{}<DEFINITION><FOR>A</FOR><TABLE>.5 .5</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>.5 .5</TABLE></DEFINITION><DEFINITION><FOR>Y</FOR><GIVEN>B</GIVEN>
<GIVEN>A</GIVEN><TABLE>.1 .9 .2 .8 .3 .7 .4 .6</TABLE></DEFINITION></NETWORK></BIF>""".format(
    "".join(
        f"<VARIABLE><NAME>{n}</NAME><OUTCOME>t</OUTCOME><OUTCOME>f</OUTCOME></VARIABLE>"
        for n in "ABY"
    )
)
SAMPLES = [
    ("bif", BIF % "table .1 .2 .3 .4 .9 .8 .7 .6;"),
    ("bif", BIF % '(f, f) .4 .6; ("f", t) .3, .7; default .5 .5;'),
    ("xdsl", XDSL % ("cpt", "<probabilities>.1 .9 .2 .8 .3 .7 .4 .6</probabilities>", "cpt")),
    (
        "xdsl",
        XDSL
        % (
            "noisymax",
            "<strengths>0 1 1 0</strengths><parameters>.9 .1 0 1 .5 .5 0 1 .3 .7</parameters>",
            "noisymax",
        ),
    ),
    ("net", NET),
    ("dsc", DSC),
    ("dne", DNE),
    ("xml", XMLBIF),
]


@pytest.mark.parametrize(("suffix", "text"), SAMPLES, ids=[suffix for suffix, _ in SAMPLES])
def test_rows_are_where_each_format_puts_them(tmp_path, suffix, text):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert load_text(tmp_path, suffix.upper(), saved).query("Y", {"A": "t", "B": "f"})[
            "t"
        ] == approx(0.3)


def test_uai_has_the_child_fastest(tmp_path):
    net = load_text(
        tmp_path, "uai", "BAYES 3 2 2 2 3 1 0 1 1 3 1 0 2 2 .5 .5 2 .5 .5 8 .1 .9 .2 .8 .3 .7 .4 .6"
    )
    assert net.query("x2", {"x0": 0, "x1": 1})[0] == approx(0.3)


HUGE = "".join(f"variable v{n} {{type discrete [2] {{a, b}};}}" for n in range(60))
HUGE += f"probability (v0 | {', '.join(f'v{n}' for n in range(1, 60))}) {{default .5 .5;}}"


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("bif", BIF % "(t, t) .5 .5;", "net.bif:3: Y: there is no row for B=t, A=f"),
        ("bif", BIF % "(t, t) .5 .5; (t, t) .5 .5; default 1 0;", "given twice"),
        ("bif", BIF % "(t, x) .5 .5; default 1 0;", "'x' is not a state of A"),
        ("bif", BIF % "(t, t) .5; (t, f) .5 .5 .5; default 1 0;", "does not have 2 numbers"),
        ("bif", BIF % "default .6 .5;", "sum to 1.1"),
        ("bif", BIF % "default nan 1;", "not a probability"),
        ("bif", BIF[:-5], "net.bif:3: "),
        ("bif", HUGE, "v0: a table over its 59 parents"),
        ("xdsl", XDSL % ("decision", "", "decision"), "net.xdsl:4: Y: .*decision node"),
        ("xdsl", XDSL % ("equation", "", "equation"), "Y: .*continuous equation"),
        (
            "xdsl",
            '<smile><nodes/><dynamic><cpt id="Y" order="1"/></dynamic></smile>',
            "Y: .*temporal",
        ),
        ("xdsl", '<!DOCTYPE s [<!ENTITY a "b">]><smile>&a;</smile>', "entities"),
        ("xml", XMLBIF.replace("<VARIABLE>", '<VARIABLE TYPE="utility">'), "A: .*utility"),
        ("net", NET + " function node Z {}", "Z: .*function"),
        ("net", NET.replace("(B) {}", "(B) {model_data = (Binomial(1, .5));}"), "B: .*expression"),
        ("dne", DNE.replace("probs = (((", "delays = (0, 1); probs = ((("), "Y: .*time-delay"),
        ("uai", "MARKOV 1 2 1 1 0 2 1 1", "Markov network"),
        ("uai", "BAYES 99999999999", "number of variables"),
        ("txt", "", "must end in one of .yaml"),
    ],
    ids=lambda value: value[-25:],
)
def test_refusals_name_the_cause(tmp_path, suffix, text, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        load_text(tmp_path, suffix, text)


def test_a_gzip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("bnkit.formats.files.MOST_BYTES", 2**20)
    (tmp_path / "net.bif.gz").write_bytes(gzip.compress(b" " * 2**22))
    with pytest.raises(bnkit.TooLargeError, match="over the 1 MB"):
        bnkit.load(tmp_path / "net.bif.gz")


@pytest.mark.parametrize("suffix", [*WRITABLE, "dsc", "dne"])
@settings(max_examples=150)
@given(data=st.data())
def test_damaged_files_are_refused_or_valid(tmp_path, suffix, data):
    path = tmp_path / f"net.{suffix}"
    if suffix in WRITABLE:
        Enumerated(data.draw(st.integers(0, 5))).net.save(path)
    content = path.read_bytes() if suffix in WRITABLE else dict(SAMPLES)[suffix].encode()
    start = data.draw(st.integers(0, len(content)))
    end = data.draw(st.sampled_from([start, start + 1, start + 7, len(content)]))
    patch = data.draw(
        st.sampled_from([b"", b'"', b"{", b"(", b"-", b"9e999", b";", b"\xff", b"\n", b"<"])
    )
    path.write_bytes(content[:start] + patch + content[end:])
    try:
        net = bnkit.load(path)
        assert [sum(each.values()) for each in net.marginals().values()] == approx([1] * len(net))
    except bnkit.NetworkError as error:
        assert "net." in str(error) or "no table yet" in str(error)


def test_diagrams_keep_names_as_text(tmp_path):
    import pygraphviz

    name = 'a"]; b -> <i>\\N $x$'
    net = bnkit.from_dict({"nodes": {name: {}, "end": {"parents": [name]}}})
    net.save(tmp_path / "net.dot")
    net.save(tmp_path / "net.mmd")
    graph = pygraphviz.AGraph(str(tmp_path / "net.dot"))
    assert (len(graph), graph.edges()) == (2, [("n0", "n1")])
    assert "&lt;i&gt;\\N $x$" in graph.draw(format="svg", prog="dot").decode()
    assert (tmp_path / "net.mmd").read_text().splitlines()[
        1
    ] == '  n0["a#34;#93;#59; b #45;#62; #60;i#62;#92;N #36;x#36;"]'


@pytest.mark.parametrize("name", STANDARD_NAMES)
def test_standard_networks_survive_yaml(tmp_path, name):
    assert_same_tables(through(tmp_path, standard(name), "yaml"), standard(name))


REFUSED = {
    "agrum_carpo.bif": "function max",
    "ID_rnetica_CostOfTesting.dne": "decision",
    "rnetica_EMTask1a.dne": "disconnected",
    "lagt_BN15a-B1_1.dsc": "given twice",
    "ID_unb_car_buyer.net": "decision",
    "DBN_mb_RS_Latch.xdsl": "temporal",
    "ID_mb_Umbrella.xdsl": "decision",
    "ID_agrum_OilWildcatter.xml": "decision",
    "ID_agrum_Clemen.xml": "decision",
    "ID_agrum_zero_rows.xml": "decision",
    "ID_unb_example.net": "utility",
    "CG_mb_Continuous_Test.xdsl": "continuous",
}


def test_the_corpus_loads_whole_or_is_refused(corpus, tmp_path):
    listed = [line.split("\t") for line in (corpus / "SOURCES.tsv").read_text().splitlines()]
    for name, _, _, _, nodes, features in (row for row in listed if row[0].startswith("formats/")):
        path = corpus / name
        if path.name in REFUSED:
            with pytest.raises(bnkit.NetworkError, match=REFUSED[path.name]):
                bnkit.load(path)
            continue
        net = bnkit.load(path)
        constants = path.read_text().count("kind = CONSTANT") if "CONSTANT" in features else 0
        assert len(net) + constants == int(nodes), name
        assert_same_tables(through(tmp_path, net, "yaml"), net)


@pytest.mark.parametrize(
    ("name", "copies"),
    [
        (
            "asia",
            "bif/jb_ASIA.bif bif/agrum_asia.bif dne/jb_asia.dne dne/mb_Asia.dne "
            "net/problog_asia.net net/unb_asia.net uai/merlin_ChestClinic.uai xdsl/mb_Asia.xdsl",
        ),
        ("child", "net/problog_child.net dsc/cia_child.dsc"),
        ("pigs", "bif/agrum_Pigs.bif"),
        ("andes", "xdsl/problog_andes.xdsl"),
        ("bif/jb_dog-problem.bif", "xmlbif/jb_dog-problem_v02.xml xmlbif/problog_dog.xml"),
        ("net/hbayes_cancer.net", "uai/merlin_cancer.uai"),
    ],
)
def test_copies_in_different_formats_agree(corpus, name, copies):
    def fingerprint(net):
        return np.sort(net.marginals().to_pandas().to_numpy())

    original = bnkit.load(corpus / "formats" / name) if "/" in name else standard(name)
    for copy in copies.split():
        assert fingerprint(bnkit.load(corpus / "formats" / copy)) == approx(
            fingerprint(original), abs=1e-6
        ), copy
