"""Results that well-known tutorials show."""

import numpy as np
import pytest
from graph_programs import new_default_graph  # noqa: F401
from real_data import SHARED, needs_real_data

from feedline.compat import tf, tf1
from feedline.engine import Graph, Session, float32, int32


def test_what_a_graph_holds():
    with tf.Graph().as_default() as graph:
        c = tf.constant(1, name="c_one")
        v = tf.Variable(initial_value=1, name="v1")
    assert str(c) == 'Tensor("c_one:0", shape=(), dtype=int32)'
    assert str(v) == "<tf.Variable 'v1:0' shape=() dtype=int32>"
    assert [type(x).__name__ for x in (c, c.op, v)] == ["Tensor", "Operation", "ResourceVariable"]
    assert str(graph.as_graph_def()).endswith("versions {\n  producer: 1286\n}\n")


@needs_real_data
def test_nodes_print_to_the_letter():
    with tf.Graph().as_default() as constants:
        c = tf.constant(1, name="c_one")
        tf.constant(1, name="c_one1")
    with tf.Graph().as_default() as variables:
        v = tf.Variable(initial_value=1, name="v1")
    shown = {
        "constant_op": c.op,
        "constants_graph": constants.as_graph_def(),
        "variable_op": v.op,
        "variable_graph": variables.as_graph_def(),
    }
    for name, thing in shown.items():
        assert str(thing) == (SHARED / f"reference/printed/{name}.pbtxt").read_text()


A = [1, 2, 3, 4, 5, 0, 9, 8, 7, 6]
M = [[6, 5, 4, 3, 2, 1], [0, 1, 2, 9, 8, 7]]
N = [[6, 5, 4], [0, 1, 2]]
PADS = [[1, 1], [2, 2]]
ZEROS = [0] * 7


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("slice", (A, [2], [3]), [3, 4, 5]),
        ("slice", (M, [0, 2], [2, 2]), [[4, 3], [2, 9]]),
        ("slice", (M, [0, 2], [2, -1]), [[4, 3, 2, 1], [2, 9, 8, 7]]),
        ("tile", ([1, 2, 3], [3]), [1, 2, 3] * 3),
        ("tile", (N, [2, 2]), [[6, 5, 4, 6, 5, 4], [0, 1, 2, 0, 1, 2]] * 2),
        ("pad", (N, PADS, "CONSTANT"), [ZEROS, [0, 0, *N[0], 0, 0], [0, 0, *N[1], 0, 0], ZEROS]),
        ("pad", (N, PADS, "REFLECT"), [[2, 1, 0, 1, 2, 1, 0], [4, 5, 6, 5, 4, 5, 6]] * 2),
        ("pad", (N, PADS, "SYMMETRIC"), [[5, 6, 6, 5, 4, 4, 5]] * 2 + [[1, 0, 0, 1, 2, 2, 1]] * 2),
        ("stack", ([[1, 3, 5], [2, 4, 6]],), [[1, 3, 5], [2, 4, 6]]),
        ("stack", ([N, N],), [N, N]),
        ("unstack", ([N, N[::-1]],), [N, N[::-1]]),
        ("reverse", (M, [True, False]), [[7, 8, 9, 2, 1, 0], [1, 2, 3, 4, 5, 6]]),
        ("transpose", ([1, 3, 5],), [1, 3, 5]),
        ("transpose", (N, [0, 1]), N),
        ("gather", (A, [2, 5, 2, 5]), [3, 0, 3, 0]),
        ("gather", (M, [[0, 0], [1, 1]]), [[M[0], M[0]], [M[1], M[1]]]),
        ("one_hot", ([1, 2, 3, 4], 2), [[0, 1], [0, 0], [0, 0], [0, 0]]),
        ("one_hot", ([2, -1, 1], 3), [[0, 0, 1], [0, 0, 0], [0, 1, 0]]),
    ],
)
def test_array_ops_in_a_session(name, arguments, expected):
    session = tf1.Session()
    assert session.run(tf1.global_variables_initializer()) is None
    for first in (arguments[0], tf1.constant(arguments[0])):
        result = np.array(session.run(getattr(tf1, name)(first, *arguments[1:])))
        assert (result.tolist(), result.dtype) == (expected, "f4" if name == "one_hot" else "i4")


def test_building_by_op_name():
    with Graph() as g, Session(g) as s:
        x = g.op_builder("Placeholder", "x").set_attr("dtype", float32).build().output(0)
        y = g.op_builder("Placeholder", "y").set_attr("dtype", float32).build().output(0)
        z = g.op_builder("Add", "z").add_input(x).add_input(y).build().output(0)
        assert (z.name, z.op.type, z.dtype, z.shape.rank) == ("z:0", "Add", float32, None)
        for a, b in (1.0, 4.0), (2, 5), (3, 6):
            assert s.runner().feed("x", a).feed("y", b).fetch("z").run() == [a + b]

        mx, my = (
            g.op_builder("Const", name).set_attr("dtype", int32).set_attr("value", value).build()
            for name, value in [("mx", 2), ("my", 3)]
        )
        g.op_builder("Sub", "mz").add_input(mx.output(0)).add_input(my.output(0)).build()
        assert s.runner().fetch("mz").run() == [-1]
        assert s.runner().feed("mx", 2).feed("my", 3).fetch("mz").run() == [-1]
        assert s.runner().feed("mx", 10).feed("my", 3).fetch("mz").run() == [7]
    with pytest.raises(RuntimeError, match="closed"):
        s.runner().fetch("mz").run()
    with pytest.raises(RuntimeError, match="closed"):
        g.op_builder("Placeholder", "w")
