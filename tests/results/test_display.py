import json

import pytest

import bnkit

NAME = "<b>$x$</b>\x1b[0m"
ROWS = {NAME: list("abab") * 5, "y": list("ppqp") * 5}
NET = bnkit.from_dict({"nodes": {NAME: None, "y": {"parents": [NAME]}}}).fit(ROWS)
RESULTS = {
    "network": lambda: NET,
    "node": lambda: NET["y"],
    "report": lambda: NET.update({NAME: ["c"], "y": ["p"]}).report,
    "posterior": lambda: NET.query(NAME),
    "marginals": NET.marginals,
    "most probable": NET.most_probable,
    "explanation": lambda: NET.explain("y", {NAME: "a"}),
    "steps": lambda: NET.explain("y").steps,
    "comparison": lambda: NET.without_arc(NAME, "y").compare(NET),
    "evaluation": lambda: NET.evaluate(ROWS, NAME, folds=2),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_each_result_is_plain_data_and_shows_names_as_text(kind):
    result = RESULTS[kind]()
    assert json.loads(json.dumps(result.to_dict())).keys() == result.to_dict().keys()
    assert "<b>$x$</b>\\x1b[0m" in repr(result)
    page = result._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and "$x$" not in page and "\x1b" not in page
