import pickle

from feedline.engine.util.messages import Schema

_colors = Schema("colors", "enum Color { NONE = 0; RED = 1; }")
_schema = Schema(
    __name__,
    """
    message Drawing {
        message Dot { repeated float at = 1; }  // A comment { with a brace.
        map<string, Dot> named_dots = 1;
        oneof fill { Color color = 2; bytes pattern = 3; }
    }
    """,
    imports=[_colors],
)
Drawing = _schema.message("Drawing")


def test_a_declared_message_is_a_real_one():
    drawing = Drawing(named_dots={"a": Drawing.Dot(at=[1.5])}, color="RED")
    assert drawing.SerializeToString().hex() == "0a0b0a016112060a040000c03f1001"
    assert Drawing.FromString(drawing.SerializeToString()) == drawing
    assert drawing.WhichOneof("fill") == "color"
    assert isinstance(drawing, Drawing)
    assert not isinstance(drawing.named_dots["a"], Drawing)


def test_messages_and_their_classes_pickle():
    drawing = Drawing(pattern=b"x")
    assert pickle.loads(pickle.dumps((Drawing, drawing))) == (Drawing, drawing)
