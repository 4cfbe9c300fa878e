"""The architecture page's recipe, followed for a node that is yes if enough of its parents are."""

from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx

import bnkit
from bnkit.formats.native import nodes
from bnkit.formats.native.codecs import CODECS
from bnkit.formats.native.codecs.codec import Codec
from bnkit.formats.native.schema import as_number
from bnkit.model.rules.tabulated import Tabulated


@dataclass(frozen=True, eq=False)
class Quorum(Tabulated):
    needed: float
    kind = "quorum"

    def parameters(self, family):
        return 0

    def table(self, family):
        met = np.array([labels.count("yes") >= self.needed for labels in family.row_labels()])
        return np.column_stack([~met, met]).astype(float)


CODEC = Codec(
    keys=("quorum",),
    companions=(),
    read=lambda source: (("no", "yes"), Quorum(as_number(source.keys["quorum"]))),
    write=lambda rule, family: {"quorum": rule.needed},
    states=lambda keys: ("no", "yes"),
)


@pytest.fixture
def net(monkeypatch):
    monkeypatch.setitem(CODECS, Quorum, CODEC)
    monkeypatch.setattr(nodes, "NODE_KEYS", (*nodes.NODE_KEYS, "quorum"))  # derived on import
    voters = {name: {"table": {"no": 0.1, "yes": 0.9}} for name in "abc"}
    return bnkit.from_dict({"nodes": voters}).with_node("up", parents=list("abc"), quorum=2)


def test_it_is_saved_asked_edited_and_drawn(net, tmp_path):
    for name in ("net.yaml", "net.bif", "net.xdsl"):
        net.save(tmp_path / name)
        assert bnkit.load(tmp_path / name).query("up")["yes"] == approx(0.972)
    assert bnkit.load(tmp_path / "net.yaml")["up"].kind == "quorum"
    assert net.without_node("a").query("up")["yes"] == approx(0.972)
    assert net.renamed(states={"a": {"yes": "on"}}).query("up")["yes"] == approx(0.972)
    assert net.sensitivity("up", "yes")["derivative"].abs().max() == approx(0.18)
    assert net.draw(view="tables").axes and "quorum" in repr(net["up"])


def test_data_teaches_the_nodes_around_it(net):
    rows = {"a": ["yes", "no"], "b": ["yes", "yes"], "c": ["no", "no"], "up": ["yes", "no"]}
    learnt = net.without_tables("a").fit(rows, prior="none")
    assert learnt.query("up")["yes"] == approx(0.5 * 0.99 + 0.5 * 0.81)
