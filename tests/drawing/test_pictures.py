import itertools
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from oracle import standard

import bnkit

NASTY = [
    "$x^$",
    "<b>bold</b>",
    'say "hi"',
    "=1+1",
    "Ağrı şiddeti",
    "Температура",
    "a very long name " * 5,
]


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def nasty():
    nodes = {
        name: {"states": NASTY, "table": "uniform", "parents": NASTY[:1] * bool(at)}
        for at, name in enumerate(NASTY)
    }
    return bnkit.from_dict({"name": NASTY[1], "nodes": nodes})


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_formats(tmp_path, suffix, start):
    figure = bnkit.example("asia").draw(tmp_path / f"net.{suffix}", {"xray": "yes"}, target="lung")
    assert (tmp_path / f"net.{suffix}").read_bytes().startswith(start)
    assert {"lung", "48.9", "Evidence (orange): xray=yes.  P(evidence) = 0.11029"} <= set(
        texts(figure)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"evidence": {}},
        {"view": "tables", "evidence": {}},
        {"evidence": {}, "direction": "right"},
    ],
    ids=str,
)
@pytest.mark.parametrize("net", [nasty, lambda: standard("child")], ids=["nasty", "child"])
def test_no_words_overlap_or_leave_the_picture(net, options):
    figure = net().draw(**options)
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts if text.get_text()]
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_names_stay_text(tmp_path):
    net = nasty()
    net.draw(tmp_path / "net.svg", {NASTY[0]: NASTY[1]})
    net.query(NASTY[0]).plot(tmp_path / "chart.svg")
    bnkit.plot_sensitivity(net.sensitivity(NASTY[1], NASTY[0]), tmp_path / "tornado.png")
    for name in ("net.svg", "chart.svg"):
        svg = (tmp_path / name).read_text(encoding="utf-8")
        assert ">$x^$<" in svg and "Температура" in svg and "<b>" not in svg
    for shown in (
        net,
        net[NASTY[1]],
        net.query(NASTY[1]),
        net.marginals(),
        net.explain(NASTY[1]),
        net.most_probable(),
    ):
        assert "<b>" not in shown._repr_html_() and "$x^$" not in shown._repr_html_()
    assert net.chain_rule()._repr_latex_().replace(r"\$", "").count("$") == 2
    assert "\x1b" not in repr(bnkit.from_dict({"nodes": {"\x1b[2J": {}}}))


def test_positions_stay_put_between_queries():
    net = standard("alarm")
    first, second = (
        {
            text.get_text(): text.get_position()
            for text in net.draw(evidence=evidence).axes[0].texts
            if text.get_text() in net
        }
        for evidence in ({}, {"BP": "LOW", "HRBP": "HIGH", "SAO2": "LOW"})
    )
    assert first == second and len(first) == 37


def test_tiny_values_focus_and_interventions():
    net = bnkit.example("asia")
    assert {"<0.1", ">99.9"} <= set(texts(net.draw(evidence={"xray": "no"})))
    assert set(texts(net.draw(focus="tub"))) & set(net.nodes) == {"asia", "tub", "lung", "either"}
    assert set(texts(net.draw(focus="lung", scope="ancestors"))) & set(net.nodes) == {
        "smoke",
        "lung",
    }
    assert "do(bronc=yes)" in " ".join(texts(net.do({"bronc": "yes"}).draw()))


def test_a_missing_glyph_gets_one_hint(tmp_path):
    net = bnkit.from_dict({"nodes": {"\U0010fffd\U0010fffc": {"table": {"\U0010fffb": 1}}}})
    with pytest.warns(bnkit.BnkitWarning, match="no installed font") as caught:
        net.draw(tmp_path / "net.png", {})
    assert len(caught) == 1


def test_a_thousand_nodes_are_compact_and_capped(compiled):
    figure = standard("munin").draw(evidence={})
    width, height = figure.get_size_inches() * figure.dpi
    assert width * height <= 25_000_001 and 0.5 < width / height < 2.5


def test_the_coin_as_it_is_updated():
    nets = [bnkit.example("coin").fit({"toss": ["heads"]}, prior="laplace")]
    for toss in ("heads", "heads", "heads", "tails"):
        nets.append(nets[-1].update({"toss": toss}))
    x, density = bnkit.plot_updates(nets, "toss", "heads").axes[0].lines[-1].get_data()
    np.testing.assert_allclose(density, 30 * x**4 * (1 - x))


def test_drawing_leaves_pyplot_alone_and_a_small_job_never_compiles():
    script = "import sys, bnkit; bnkit.example('titanic').draw(evidence={'sex': 'male'});"
    script += "print({'numba', 'matplotlib.pyplot'} & set(sys.modules))"
    assert (
        subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True)
        == "set()\n"
    )


def test_a_continuous_node_shows_the_mixtures_own_density(tmp_path):
    waste = bnkit.example("waste")
    figure = waste.draw(evidence={"W": "industrial", "C": -0.9, "L": 1.1})
    assert {"4.108 \N{PLUS-MINUS SIGN} 0.344", "= -0.9"} <= set(texts(figure))
    assert {"intercept", "0.1732"} <= set(texts(waste.draw(view="tables")))
    values, heights = waste.query("E").plot(tmp_path / "E.png").axes[0].lines[0].get_data()
    assert np.trapezoid(heights, values) == pytest.approx(1, abs=0.01)  # no narrow peak is missed
    assert heights.max() == pytest.approx(waste.query("E").pdf(-3.2), rel=0.01)
