"""Lists of numbers are read apart from the rest of a file, which must change nothing."""

import pytest
from oracle import assert_same_tables, standard

import bnkit

NODE = "nodes:\n  a:\n    states: [1, 2]\n    table: [0.25, 0.75]\n"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("'odds: [1, 3]'", "odds: [1, 3]"),
        ('"odds: [1, 3] \\ue0000"', "odds: [1, 3] \ue0000"),
        ("|\n  odds: [1, 3]\n  \ue0001", "odds: [1, 3]\n\ue0001\n"),
        ("odds  # were: [1, 3]", "odds"),
    ],
)
def test_a_list_inside_text_stays_text(written, meant):
    net = bnkit.loads(f"description: {written}\n{NODE}")
    assert net.description == meant
    assert net.query("a").to_dict() == {"1": 0.25, "2": 0.75}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("[0.25, 1e999]", "4:19: a: expected a finite number"),
        ("[0.25, 0.7.5]", "4:19: a: expected a number"),
        ("[0,25, 0,75]", "4:12: a: .*decimals with a point"),
        ("[0.25,, 0.75]", "4:18: this is not valid YAML"),
        ("[0.25, 0.75] 1", "not valid YAML"),
    ],
)
def test_a_fault_in_a_list_keeps_its_place(row, message):
    with pytest.raises(bnkit.NetworkError, match=message):
        bnkit.loads(NODE.replace("[0.25, 0.75]", row))


@pytest.mark.parametrize("name", ["child", "water", "pathfinder"])
def test_both_ways_of_reading_agree(name, tmp_path):
    standard(name).save(file := tmp_path / "net.yaml")
    assert_same_tables(bnkit.load(file), standard(name))
    assert_same_tables(bnkit.loads(file.read_text().replace(": [", ":  [")), standard(name))
