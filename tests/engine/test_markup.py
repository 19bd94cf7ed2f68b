import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import Page

from feedline import engine
from feedline.engine.util.markup import table, tag, visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\tb\n", r"a\tb\n"),
        ("\x1b[2J\x9b\x7f", r"\x1b[2J\x9b\x7f"),
        ("\u202egnp\u2066\u200f\u2029", r"\u202egnp\u2066\u200f\u2029"),
        (b"caf\xc3\xa9\xff", r"café\xff"),
        ("猫 שלום می\u200cروم", "猫 שלום می\u200cروم"),
    ],
)
def test_only_what_cannot_be_seen_is_escaped(text, shown):
    assert visible(text) == shown


@given(st.text() | st.binary(), st.integers(1, 20))
def test_a_limit_cuts_the_same_text(text, limit):
    whole = visible(text)
    assert visible(text, limit) == (whole if len(whole) <= limit else f"{whole[: limit - 1]}…")


@given(st.text("<>&\"'/= ab\x1b\u202e"))
def test_text_stays_text_in_content_and_attributes(text):
    page = Page(tag("p", [text, None], title=text))
    assert page.elements == [("p", {"title": visible(text)})]
    assert page.text == visible(text)


def test_a_table():
    page = Page(table(["<a>", "n"], [[tag("b", "x"), 1234]]))
    assert page.rows == [["<a>", "n"], ["x", "1,234"]]


def test_a_graph_is_drawn_downwards_with_no_box_on_another():
    with engine.Graph().as_default() as graph:
        x = engine.placeholder("float32", [None, 3], name="x")
        parts = [x * float(n) for n in range(5)]
        with engine.control_dependencies(parts[:1]):
            engine.add_n([x, *parts], name="total")
    page = Page(graph._repr_html_())
    page.assert_inert()
    assert "Placeholder → float32 (None, 3)" in page.text
    boxes = [{key: float(box[key]) for key in ("x", "y", "width")} for box in page.all("rect")]
    placed = dict(zip(graph.get_operations(), boxes, strict=True))
    assert all(placed[x.op]["y"] < box["y"] for node, box in placed.items() for x in node.inputs)
    for a, b in itertools.combinations(sorted(boxes, key=lambda box: box["x"]), 2):
        assert a["y"] != b["y"] or a["x"] + a["width"] < b["x"]
    assert len(page.all("path")) == 5 * 2 + 6


def test_a_large_graph_is_cut_and_an_empty_one_says_so():
    with engine.Graph().as_default() as graph:
        assert "No nodes" in graph._repr_html_()
        for number in range(250):
            engine.constant(number)
    page = Page(graph._repr_html_())
    assert len(page.all("rect")) == 200
    assert "The first 200 of 250 nodes" in page.text
