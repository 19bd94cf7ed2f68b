"""Calls that cover every op. Each is an expression that Feedline and TensorFlow both evaluate."""

from op_runs import Values, case

FLOATS = "float32 float64 float16"
SIGNED = f"{FLOATS} int32 int64"
REALS = f"{SIGNED} uint8 bfloat16"
INTEGERS = "int32 int64 uint8 int16"
ANY = "float32 int64 string bool uint8"

SHAPES = [(2, 3), (), (0, 3), (37,), (2, 1, 3, 2)]
LEFT = [(2, 3), (), (2, 1, 3), (0, 3), (37,), (1, 3)]
RIGHT = [(3,), (2, 2), (4, 1), (), (37,), (2, 3)]
IMAGES = [(2, 6, 7, 3), (1, 5, 5, 3)]


def within(low, high, shapes=SHAPES, dtype=None):
    if isinstance(shapes, list):
        return [Values(shape, low, high, dtype) for shape in shapes]
    return Values(shapes, low, high, dtype)


def below(high, shapes=(), dtype="int32"):
    return within(0, high, shapes, dtype)


def flags(shapes=()):
    return within(0, 1, shapes, "bool")


def each(template, words, dtypes="float32", **inputs):
    """A case for each of `words`: a list, or one string of names."""
    words = words.split() if isinstance(words, str) else words
    return [case(template.replace("$", word), dtypes, **inputs) for word in words]


POINTWISE = [
    *each("tf.math.$(x)", "abs negative sign square round", SIGNED, x=SHAPES),
    *each("tf.math.$(x)", "floor ceil sin cos atan tanh sigmoid erf expm1", FLOATS, x=SHAPES),
    *each("tf.math.$(x)", "sqrt rsqrt log log1p reciprocal", FLOATS, x=within(0.5, 4)),
    *each("tf.math.$(x)", "asin acos tan", FLOATS, x=within(-0.9, 0.9)),
    *each("tf.math.$(tf.math.log(tf.round(x)))", "is_nan is_inf is_finite", x=(37,)),
    case("tf.exp(x)", f"{FLOATS} complex64", x=SHAPES),
    case("tf.abs(x)", "complex64 complex128", x=SHAPES),
    case("tf.round(x / 2), tf.sigmoid(x / 1 * 100)", "int16", x=(20,)),
    *each("tf.math.$(x, y)", "add subtract multiply", f"{REALS} complex64", x=LEFT, y=RIGHT),
    *each("tf.math.$(x, y)", "maximum minimum less less_equal", REALS, x=LEFT, y=RIGHT),
    *each("tf.math.$(x, y)", "greater greater_equal squared_difference", SIGNED, x=LEFT, y=RIGHT),
    *each("tf.math.$(x, y)", "equal not_equal", ANY, x=LEFT, y=RIGHT),
    *each("tf.math.$(x, y)", "divide floordiv floormod", REALS, x=LEFT, y=within(1, 4, RIGHT)),
    *each(
        "$", ["x / y", "x // y", "x % y", "v1.div(x, y)"], SIGNED, x=(9,), y=within(-4, -1, (9,))
    ),
    case("tf.truncatediv(x, y)", "int32 int64", x=(9,), y=within(1, 4, (9,))),
    case("raw.Add(x=x, y=y), raw.Div(x=x, y=y)", SIGNED, x=LEFT, y=within(1, 4, RIGHT)),
    case("tf.math.divide_no_nan(x, y * [0, 1, 1])", FLOATS, x=(2, 3), y=(3,)),
    case("tf.atan2(x=x, y=y)", "float32 float64", x=LEFT, y=RIGHT),
    case("x ** y", SIGNED, x=within(1, 3, LEFT), y=within(0, 3, RIGHT)),
    case("x ** 2, x ** 0.5, 2 ** x, x ** -1", FLOATS, x=within(1, 3)),
    case("x + 1, 2 - x, x * 3, x / 255, 7 // x, 7 % x", f"{SIGNED} uint8", x=within(1, 4)),
    case("x < 1, x <= 1, 1 > x, x >= 1, -x, abs(x), np.array([1, 2, 3]) * x", SIGNED, x=(2, 3)),
    case("x * y, tf.where(x > y, x, y)", "float32 int64", x=(7,), y=[(), (7,)]),
    case("x + y, x + '!', '?' + x", "string", x=LEFT, y=RIGHT),
    case("x & y, x | y, x ^ y, ~x", f"bool {INTEGERS}", x=LEFT, y=RIGHT),
    *each("tf.math.logical_$(x, y)", "and or xor", "bool", x=LEFT, y=RIGHT),
    *each("tf.bitwise.$_shift(x, y)", "left right", INTEGERS, x=(9,), y=within(0, 7, (9,))),
    case("tf.add_n([x, y, x])", SIGNED, x=SHAPES, y=SHAPES),
    case("tf.clip_by_value(x, 1, 3)", REALS, x=SHAPES),
    case("tf.where(c, x, y)", ANY, c=flags(LEFT), x=RIGHT, y=LEFT),
    case("tf.where(x > 0, x, 0), tf.where(x > 0, 1.0, 2.0)", SIGNED, x=SHAPES),
    case("v1.where(c, x, y)", ANY, c=flags([(4,), (4, 2), ()]), x=(4, 2), y=(4, 2)),
    case("tf.where(x)", "bool float32 int32", x=[(2, 3), (0, 3), (37,)]),
    *each("tf.cast(x, tf.$)", "float32 float64 int32 int64 bool", f"{REALS} bool", x=SHAPES),
    *each("tf.cast(x, tf.$)", "uint8 float16 bfloat16", "int32 int64", x=within(-300, 300)),
    *each("tf.saturate_cast(x, tf.$)", "uint8 int8", SIGNED, x=within(-400, 400)),
    *each("tf.bitcast(x, tf.$)", "uint8 uint32 int64", "int32 float32", x=[(3, 2), (2,), (0, 2)]),
]

SHAPING = [
    case("tf.identity(x), tf.shape(x), tf.size(x), tf.rank(x)", ANY, x=SHAPES),
    case("tf.shape(x, tf.int64), tf.size(x, tf.int64)", x=SHAPES),
    case("tf.stop_gradient(tf.floor(x)) * x", x=SHAPES),
    case("v1.placeholder_with_default(x, [None, 3])", ANY, x=(2, 3)),
    case("tf.zeros(tf.TensorShape([2, 1]))"),
    case("tf.ensure_shape(x, [None, 3])", ANY, x=[(2, 3), (0, 3)]),
    *each("tf.reshape(x, $)", ["[-1]", "[3, -1, 1]", "[tf.size(x), 1]"], ANY, x=[(2, 3), (0, 3)]),
    case("tf.reshape(x, []), tf.reshape(x, tf.shape(x)[:1])", x=[(1,), (1, 1)]),
    case("tf.reshape(x, tf.concat([tf.shape(x)[:1], [2, 2]], 0))", x=(3, 4)),
    *each("tf.expand_dims(x, $)", "0 -1", ANY, x=SHAPES),
    case("tf.squeeze(x)", ANY, x=[(1, 3, 1), (), (1, 0)]),
    case("tf.squeeze(x, -1), tf.squeeze(x, [0, 2])", x=(1, 3, 1)),
    *each("tf.transpose(x$)", ["", ", [1, 2, 0]"], ANY, x=[(2, 3, 4), (0, 1, 2)]),
    case("tf.linalg.matrix_transpose(x)", x=[(2, 3), (2, 3, 4)]),
    *each("tf.reverse(x, $)", ["[0]", "[-1, 0]", "[]"], ANY, x=[(2, 3), (0, 3), (2, 3, 2)]),
    case("tf.roll(x, 2, 0), tf.roll(x, [-1, 7], [0, -1])", ANY, x=(5, 3)),
    *each("tf.tile(x, $)", ["[2, 3]", "[1, 0]"], ANY, x=[(2, 3), (0, 3)]),
    case("tf.tile(x, [n, 1])", x=(2, 3), n=below(3)),
    case("tf.broadcast_to(x, [2, 4, 3])", ANY, x=[(3,), (), (2, 1, 3)]),
    *each("tf.stack([x, y, x], $)", "0 -1", ANY, x=SHAPES, y=SHAPES),
    case("tf.stack([x, 1]), tf.convert_to_tensor([[x, 1], [2, x]])", SIGNED, x=()),
    *each("tf.unstack(x, 3, $)", "1 -1", ANY, x=[(2, 3), (0, 3), (2, 3, 3)]),
    case("tf.unstack(x, 3)[1]", x=[(3,), (3, 2)]),
    case("tf.concat([x, y], 0)", ANY, x=[(2, 3), (0,), (1, 2, 2)], y=[(1, 3), (2,), (3, 2, 2)]),
    case("tf.concat([x, y, x], -1), tf.concat([x], 0)", x=(2, 3), y=[(2, 1), (2, 0)]),
    case("tf.concat([[1], x, [2]], 0)", "int64 float32", x=[(3,), (0,)]),
    *each("tf.split(x, $)", ["2", "3, -1", "[1, -1, 2], 1", "[0, 6], 1"], ANY, x=[(4, 6), (0, 6)]),
    case("tf.split(x, 2)[1]", x=(4,)),
]

FILLING = [
    case("tf.constant(1), tf.constant(1.5), tf.constant('a'), tf.constant([]), tf.constant(2**40)"),
    case("tf.constant(7, shape=[2, 2]), tf.constant([1, 2, 3, 4], tf.float64, [2, 2])"),
    *each("tf.fill($, x)", ["[2, 3]", "[]", "[0]"], ANY, x=()),
    case("tf.fill([n, 2], 1.5), tf.zeros([n]), tf.ones([2, n], tf.int64)", n=below(4)),
    case("tf.zeros(3), tf.zeros([2], tf.string), tf.ones([], tf.bool), tf.zeros([0, 2], tf.uint8)"),
    case("tf.zeros_like(x), tf.zeros_like(x, tf.int32)", ANY, x=SHAPES),
    case("tf.ones_like(x), tf.ones_like(x, tf.float64)", f"{SIGNED} bool", x=SHAPES),
    case("tf.range(5), tf.range(0), tf.range(5, -3, -2), tf.range(0, 1, 0.25)"),
    case("tf.range(3, dtype=tf.int64), tf.range(1, 4, dtype=tf.float32), tf.range(2.5)"),
    case("tf.range(n), tf.range(n, 9, 2)", "int32 int64", n=within(0, 6, ())),
    case(
        "tf.linspace(x, y, 5), tf.linspace(x, y, 1)", "float32 float64", x=[(), (2,)], y=[(), (2,)]
    ),
    case("tf.linspace(0, 10, 3)"),
    *each("tf.meshgrid(x, y, x, indexing='$')", "xy ij", "float32 int32", x=(2,), y=(3,)),
    case("tf.eye(3), tf.eye(2, 3, [2], tf.int32), tf.eye(0)"),
    *each("tf.one_hot(x, $)", ["3", "0", "3, axis=0"], "int32 int64 uint8", x=SHAPES),
    case("tf.one_hot(x, 3, 5, -1), tf.one_hot(x, 2, 'y', 'n')", "int32", x=(4,)),
    case("tf.one_hot(x, 3, dtype=tf.bool, on_value=True, off_value=False)", "int32", x=(4,)),
    case("tf.one_hot([0, 5, 2], 3, x, y)", x=(), y=()),
    case("tf.one_hot(x, n, dtype=tf.int64)", "int32", x=(4,), n=below(4)),
    *each("tf.sequence_mask(x$)", ["", ", 3, tf.float32"], "int32 int64", x=below(5, SHAPES, None)),
    case("tf.linalg.diag(x)", "float32 int32", x=[(3,), (2, 3)]),
    case("tf.linalg.band_part(x, -1, 0), tf.linalg.band_part(x, 1, 2)", x=[(4, 5), (2, 3, 3)]),
]

INDICES = [
    "0",
    "-1",
    "1:",
    "::-1",
    "-9:9:2",
    "2:1",
    ":, 1",
    "..., None, -2",
    "None, 1:3, ...",
    "()",
]
SLICING = [
    *each("x[$]", INDICES, ANY, x=[(4, 3), (3, 2, 2)]),
    case("x[i], x[i:], x[:i, i], x[i : i + 2, ::-1]", x=(4, 3), i=below(3)),
    case("x[i], x[:i]", x=(4, 3), i=below(3, dtype="int64")),
    case("x[1:], x[:, :2], x[::-2]", x=(0, 3)),
    case("x[x > 0]", SIGNED, x=[(6,), (2, 3)]),
    *each(
        "tf.slice(x, $)", ["[1, 0], [2, 2]", "[0, 1], [-1, -1]", "[4, 0], [0, 3]"], ANY, x=(4, 3)
    ),
    case("tf.slice(x, [i, 0], [2, -1])", x=(4, 3), i=below(3)),
    case("tf.slice(x, i, [2, 3, 1])", "float32 string", x=(4, 5, 3), i=below(3, (3,))),
    case("tf.strided_slice(x, [i, i], [3, i + 2])", x=(4, 5), i=below(3)),
    case("tf.strided_slice(x, [3, 1], [0, 2], [-2, 1], 0, 1, 0, 0, 2)", x=(4, 5)),
    *each("tf.pad(x, [[1, 0], [2, 1]], '$')", "CONSTANT REFLECT symmetric", SIGNED, x=(2, 3)),
    case("tf.pad(x, [[1, 2]] * len(x.shape))", f"{SIGNED} bool", x=[(2,), (0, 2), (1, 2, 1, 2, 1)]),
    case("tf.pad(x, [[0, 1], [1, 1]], constant_values=y)", ANY, x=(2, 3), y=()),
    case("tf.pad(x, [[0, 5 - tf.shape(x)[0]]])", "int64 string", x=[(3,), (5,), (0,)]),
    case("tf.pad(x, [[1, 2]], constant_values=7), tf.fill(tf.shape(x), 2)", "int64", x=(5,)),
    case("tf.pad(x, [[n, 1]])", x=(3,), n=below(3)),
]

GATHERING = [
    *each("tf.gather(x, i, axis=$)", "0 -1", ANY, x=(4, 2, 5), i=below(4, SHAPES)),
    case("tf.gather(x, [1, 0, 1], axis=i), tf.concat([x, x], i)", x=(2, 3), i=below(2)),
    case("tf.gather(x, [2, 0, 2]), tf.gather(x, 1, axis=1)", x=(3, 2)),
    case("tf.gather([[1.0, 2], [3, 4], [5, 6]], i, axis=1)", i=below(2, SHAPES, "int64")),
    *each(
        "tf.gather(x, i, batch_dims=1$)", ["", ", axis=2"], x=(2, 4, 5), i=below(4, [(2, 3), (2,)])
    ),
    case("tf.gather([[1.0, 2], [3, 4], [5, 6]], i)", i=below(3, (7,))),
    case("tf.gather_nd(x, i)", ANY, x=(3, 3, 3), i=below(3, [(4, 2), (3,), (2, 2, 1), (0, 2)])),
    case("tf.gather_nd(x, i, batch_dims=1)", x=(2, 3, 3), i=below(3, [(2, 1), (2, 4, 2)])),
    case("tf.scatter_nd(i, x, [3, 2])", SIGNED, i=below(3, [(5, 1), (0, 1)]), x=[(5, 2), (0, 2)]),
    case("tf.tensor_scatter_nd_update(x, [[2], [0]], y)", ANY, x=[(3,), (3, 2)], y=[(2,), (2, 2)]),
    case("tf.tensor_scatter_nd_add(x, i, y)", SIGNED, x=(3, 2), i=below(2, (5, 2)), y=(5,)),
    *each(
        # An empty segment's extreme would drown the finite differences.
        "tf.clip_by_value(tf.math.unsorted_segment_$(x, i - 1, 4), -999, 999)",
        "sum prod max min",
        SIGNED,
        x=[(4, 2), (4, 2), (0,)],
        i=below(4, [(4,), (4, 2), (0,)]),
    ),
    *each("tf.math.unsorted_segment_$(x, [2, 0], 3)", "max min", "int32 float16", x=(2,)),
    *each(
        "tf.math.unsorted_segment_$(x, i - 1, 4)",
        "mean sqrt_n",
        FLOATS,
        x=(4, 2),
        i=below(4, [(4,), (4, 2)]),
    ),
    *each(
        "tf.math.segment_$(x, tf.cumsum(i))",
        "sum prod max min mean",
        SIGNED,
        x=[(6, 2), (7,), (0, 2)],
        i=below(3, [(6,), (7,), (0,)]),
    ),
    case("tf.boolean_mask(x, m)", ANY, x=[(5, 2), (5, 2), (0,)], m=flags([(5,), (5, 2), (0,)])),
    case("tf.boolean_mask(x, m, axis=1)", x=(2, 4, 3), m=flags([(4,), (4, 3)])),
    case("tf.repeat(x, 2), tf.repeat(x, [0, 2, 1], axis=1)", ANY, x=(2, 3)),
    case("tf.repeat(x, 2), tf.repeat(x, 2, axis=0)", x=(0,)),
    case("tf.repeat(x, n, axis=0)", x=[(3, 2), ()], n=below(3, [(3,), ()])),
    case("tf.dynamic_partition(x, i, 3)", "float32 string", x=(6, 2), i=below(3, (6,))),
]

AXES = ["", ", 0", ", -1, True", ", [0, 1]", ", []"]
MATRICES = [(2, 3), (0, 3), (3, 0), (2, 37, 3)]
REDUCING = [
    *each("tf.reduce_$(x)", "sum mean prod max min", f"{SIGNED} uint8", x=SHAPES[:2]),
    *each("tf.reduce_sum(x$)", AXES, "float32 int32", x=MATRICES),
    *each("tf.reduce_mean(x$)", AXES, "float32 float64", x=MATRICES),
    *each("tf.reduce_$(x, 1)", "prod max min", "float32 int64", x=MATRICES[:3]),
    *each("tf.reduce_$(x), tf.reduce_$(x, -1, True)", "all any", "bool", x=MATRICES),
    case("tf.reduce_sum(x, i), tf.reduce_max(x, i, True)", x=(2, 3), i=below(2)),
    case("tf.reduce_mean(x), tf.reduce_sum(x)", "float32 uint8", x=within(0, 256, (90, 101))),
    case("tf.reduce_prod(x * [[0, 1, 1], [0, 0, 1]], 1)", x=(2, 3)),
    *each("tf.math.reduce_$(x, 1)", "variance std logsumexp", "float32 float64", x=(2, 5)),
    case("tf.reduce_logsumexp(x * 100, keepdims=True)", x=(2, 5)),
    case("tf.math.count_nonzero(x), tf.math.count_nonzero(x, 0)", ANY, x=MATRICES),
    *each("tf.$(x), tf.$(x, -1, tf.int32)", "argmax argmin", f"{REALS} bool", x=[(5, 4), (9,)]),
    *each("tf.math.cum$(x), tf.math.cum$(x, -1, True, True)", "sum prod", SIGNED, x=MATRICES[:3]),
    case("tf.math.top_k(x, 2), tf.math.top_k(x, 0)", REALS, x=[(2, 5), (9,), (0, 3)]),
    *each("tf.$(x), tf.$(x, 0, 'DESCENDING')", "sort argsort", f"{SIGNED} uint8", x=[(4, 5), (9,)]),
    *each("tf.$(x)", "unique unique_with_counts", "int32 int64 string", x=[(12,), (0,)]),
    case("tf.math.bincount(x), tf.math.bincount(x, minlength=6)", x=below(4, [(9,), (2, 3)])),
    case("tf.math.bincount(x[x > 9])", x=below(4, (3,))),
    case("tf.math.bincount(x, w, maxlength=2)", x=below(4, (9,)), w=(9,)),
    case("tf.math.confusion_matrix(x, y, 3)", x=below(3, (9,)), y=below(3, (9,))),
    *each(
        "tf.searchsorted(tf.sort(x), y, '$')",
        "left right",
        "int32 float32",
        x=[(5,), (2, 5)],
        y=[(3,), (2, 4)],
    ),
]

EQUATIONS = ["bij,bjk->bik", "bij,bjk", "...ij,...jk->...ki", "bij,bjk->b"]
ALGEBRA = [
    case("x @ y", SIGNED, x=[(2, 3), (0, 3), (2, 0)], y=[(3, 4), (3, 2), (0, 2)]),
    case("tf.matmul(x, y)", x=[(2, 2, 3), (2, 1, 2, 3), (2, 3)], y=[(3, 4), (5, 3, 1), (2, 3, 2)]),
    *each(
        "tf.matmul(x, y, $)",
        ["True", "False, True", "True, True", "adjoint_b=True"],
        x=[(3, 3), (2, 3, 3)],
        y=(3, 3),
    ),
    case("tf.linalg.matvec(x, y)", x=[(2, 3), (4, 2, 3)], y=(3,)),
    *each("tf.einsum('$', x, y)", EQUATIONS, x=(2, 3, 4), y=(2, 4, 2)),
    case("tf.einsum('ij->j', x), tf.einsum('ij,jk,kl->il', x, x, x)", x=(3, 3)),
    *each("tf.tensordot(x, y, $)", ["0", "1", "[[0, 1], [1, 0]]"], x=(2, 3), y=(3, 2)),
    *each("tf.norm(x$)", ["", ", 1, 0", ", np.inf, -1, True", ", 3, 1"], x=(2, 3)),
    case(
        "tf.math.l2_normalize(x, 1), tf.clip_by_norm(x, 4.0), tf.clip_by_norm(x, 3.0, 0)", x=(2, 3)
    ),
    *each("tf.clip_by_global_norm([x, y], $)", "1.0 99.0", "float32 float64", x=(2, 3), y=()),
]

WINDOWS = ["1, 'SAME'", "2, 'SAME'", "[1, 2, 1, 1], 'VALID'", "[3, 2], 'VALID'"]
CHANCES = within(0, 1, (2, 3))
MODELS = [
    *each("tf.nn.$(x * 2)", "relu relu6 leaky_relu", f"{FLOATS} int32", x=SHAPES),
    *each("tf.nn.$(x)", "elu selu softplus softsign silu", "float32 float64", x=SHAPES),
    case(
        "tf.nn.gelu(x), tf.nn.gelu(x, True), tf.nn.leaky_relu(x, 0.01), tf.nn.softplus(x * 100)",
        x=(9,),
    ),
    *each("tf.nn.$(x), tf.nn.$(x * 50, 0)", "softmax log_softmax", x=[(2, 3), (37,), (2, 3, 4)]),
    case("tf.nn.softmax(x)", FLOATS, x=[(2, 3), (0, 3)]),
    case("tf.nn.bias_add(x, y)", SIGNED, x=[(2, 3), (0, 3), (2, 2, 2, 3)], y=(3,)),
    case("tf.nn.embedding_lookup([x], [1, 0]), tf.nn.dropout(x, 0.0)", x=(2, 3)),
    case("tf.nn.bias_add(x, y, 'NCHW')", x=(2, 3, 2, 4), y=(3,)),
    case("tf.nn.embedding_lookup(x, i)", x=(5, 3), i=below(5, SHAPES)),
    case("tf.nn.embedding_lookup(x, i, max_norm=3.0)", x=(5, 3), i=below(5, (2, 4))),
    *each("tf.nn.moments(x, $)", ["[0]", "[0, 1], keepdims=True"], x=(4, 3, 2)),
    case("tf.nn.batch_normalization(x, m, v, m, v, 1e-3)", x=(4, 3), m=(3,), v=within(1, 2, (3,))),
    case("tf.nn.local_response_normalization(x, 2, 1.0, 0.1, 0.75)", x=(1, 2, 2, 6)),
    case("tf.nn.l2_loss(x), tf.nn.zero_fraction(tf.nn.relu(x))", x=SHAPES[:2]),
    *each(
        "tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(y, $), x * 9, $)",
        "-1 0",
        "float32 float64",
        x=[(2, 3), (3,), (2, 3, 4)],
        y=[(2, 3), (3,), (2, 3, 4)],
    ),
    case(
        "tf.nn.sparse_softmax_cross_entropy_with_logits(i, x * 9)",
        "float32 float64",
        x=[(2, 3), (3,), (2, 4, 3), (0, 3)],
        i=below(3, [(2,), (), (2, 4), (0,)]),
    ),
    case("tf.nn.sigmoid_cross_entropy_with_logits(y, x * 30)", x=(2, 3), y=CHANCES),
    case("tf.nn.weighted_cross_entropy_with_logits(y, x, 3.0)", x=(2, 3), y=CHANCES),
    case(
        "tf.nn.in_top_k(i, tf.cast(tf.round(x), tf.float32), 2)",
        x=[(9, 4), (0, 4)],
        i=below(5, [(9,), (0,)]),
    ),
    *each("tf.nn.conv2d(x, f, $)", WINDOWS, "float32 float64", x=IMAGES, f=(3, 2, 3, 4)),
    case("tf.nn.conv2d(x, f, 1, [[0, 0], [1, 2], [0, 1], [0, 0]])", x=IMAGES, f=(3, 2, 3, 4)),
    case("tf.nn.conv2d(x, f, 1, 'SAME', dilations=2)", x=IMAGES[0], f=(3, 2, 3, 4)),
    case("tf.nn.conv1d(x, f, 2, 'SAME')", x=(2, 7, 3), f=(3, 3, 2)),
    *each("tf.nn.max_pool2d(x, [3, 2], $)", WINDOWS, x=IMAGES),
    *each("tf.nn.avg_pool2d(x, [3, 2], $)", WINDOWS, x=IMAGES),
    case("tf.nn.max_pool(x, 2, 2, 'SAME'), tf.nn.avg_pool(x, 2, 2, 'SAME')", x=IMAGES[0]),
]

ARRAY = "tf.TensorArray(x.dtype, 3)"
GROWING = "tf.TensorArray(x.dtype, 0, dynamic_size=True)"
CONTROL = [
    case("tf.cond(c, lambda: x * y, lambda: x + 1)", SIGNED, c=flags(), x=SHAPES, y=SHAPES),
    case("tf.cond(c, lambda: (x, x[:1]), lambda: (y, y[:2]))", ANY, c=flags(), x=(3,), y=(3,)),
    case("tf.cond(x > 0, lambda: tf.cond(y > 0, lambda: x * y, lambda: y), lambda: x)", x=(), y=()),
    case("tf.case([(x > 1, lambda: x * 2), (x > -1, lambda: -x)], lambda: x * x)", x=()),
    case("tf.switch_case(i, [lambda: x, lambda: x * x, lambda: -x])", x=(2,), i=below(5)),
    case(
        "tf.while_loop(lambda i, z: i < n, lambda i, z: (i + 1, tf.tanh(z * x)), (0, y))",
        x=(2,),
        y=(2,),
        n=below(5),
    ),
    case(
        "tf.while_loop(lambda a, b: True, lambda a, b: [b, a * b], [x, y], maximum_iterations=3)",
        "float32 int64",
        x=(),
        y=(),
    ),
    case(
        "tf.while_loop(lambda z: tf.size(z) < 7, lambda z: [tf.concat([z, z * x], 0)], "
        "[x * [1, 2]], [tf.TensorShape([None])])",
        x=(),
    ),
    case(f"{ARRAY}.write(2, x).write(0, y).write(1, x).stack()", ANY, x=SHAPES, y=SHAPES),
    case(f"{ARRAY}.unstack(x).read(i), {ARRAY}.unstack(x).gather([2, 0])", x=(3, 2), i=below(3)),
    case(f"{ARRAY}.scatter([1, 2, 0], x).stack(), {ARRAY}.write(1, x).stack()", x=(3, 2)),
    case(
        f"{GROWING}.write(0, x).write(1, x).concat(), {GROWING}.write(4, x).size()", "int32", x=(2,)
    ),
    case("tf.map_fn(lambda row: row * y, x)", SIGNED, x=[(3, 2), (1, 2)], y=(2,)),
    case("tf.map_fn(lambda r: r[0] > r[1], (x, y), fn_output_signature=tf.bool)", x=(3,), y=(3,)),
    case("tf.scan(lambda a, b: a * b, x), tf.scan(lambda a, b: a * y + b, x, y)", x=(4, 2), y=(2,)),
    case("tf.scan(lambda a, b: a * b, x, reverse=True)", x=(4, 2)),
    case("tf.numpy_function(lambda a: a[..., None], [x], x.dtype)", "int32 bool", x=SHAPES),
    case("tf.numpy_function(lambda a: [a, a], [x], [x.dtype] * 2)", "string int64", x=SHAPES),
    case("tf.py_function(lambda a: tf.size(a) + 1, [x], tf.int32)", ANY, x=SHAPES),
    case("tf.function(lambda a, b: {'sum': a + b, 'one': 1})(x, 2)", x=SHAPES),
    case("[tf.debugging.assert_near(x, x), tf.print(end=''), tf.group(x), -x][-1]", x=(2,)),
    case("tf.debugging.check_numerics(x, 'x')", FLOATS, x=SHAPES),
]

# These reach the ops that only gradients use, and their own gradients.
DERIVATIVES = [
    *each(
        "tf.gradients(tf.square($), x)",
        [
            "tf.nn.relu(x)",
            "x[1:, ::2]",
            "tf.transpose(x) * y[:2]",
            "tf.reduce_mean(x * y, 0)",
            "tf.nn.sparse_softmax_cross_entropy_with_logits([2, 0], x)",
            "tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(-x), x)",
        ],
        x=(2, 3),
        y=(3,),
    ),
    case("tf.gradients([x * y, x], [x, y], [x, None], stop_gradients=[y])", x=(2, 3), y=(3,)),
]

SEED = below(99, (2,))
RANDOM = [
    *each("tf.random.$([2, 3], 1, 3, x.dtype, 7)", "uniform normal truncated_normal", FLOATS, x=()),
    case("tf.random.uniform([], seed=7), tf.random.normal([0, 2], seed=8)", x=()),
    case("tf.random.uniform([n], -x, x, x.dtype, 7)", SIGNED, x=within(1, 9, ()), n=below(4)),
    case("tf.random.uniform([3], -x, x, x.dtype, 7)", "int32 int64", x=within(1, 9, ())),
    case("tf.random.uniform([2], 0, 9, tf.int32, 7)", x=()),
    case("tf.random.gamma([4], [0.3, 2.0], [[1.0], [2.0]], seed=7)", x=()),
    case("tf.random.gamma([], tf.cast(n + 1, tf.float32), seed=7)", n=below(4)),
    case("tf.random.shuffle(x, 7), tf.random.shuffle([1, 2, 3], 8)", "int32 string", x=SHAPES),
    case("tf.random.categorical(x, 4, seed=7)", x=(2, 3)),
    case("tf.random.categorical([[1.0, 2]], 3, seed=7)", x=()),
    *each("tf.random.stateless_$([2, 3], s)", "uniform normal truncated_normal", s=SEED),
    *each("tf.random.stateless_uniform([3], s, $, tf.int64)", ["-5, 5", "None, None"], s=SEED),
    case("tf.random.stateless_categorical(x, 4, s, tf.int32)", x=(2, 3), s=SEED),
    case("tf.random.split(s, 3), tf.random.fold_in(s, 5)", s=SEED),
    case("tf.nn.dropout(x, 0.5, seed=7), tf.nn.dropout(x, 0.2, [1, 3], 8)", FLOATS, x=(4, 3)),
]

CASES = [
    *POINTWISE,
    *SHAPING,
    *FILLING,
    *SLICING,
    *GATHERING,
    *REDUCING,
    *ALGEBRA,
    *MODELS,
    *CONTROL,
    *DERIVATIVES,
    *RANDOM,
]

# Large draws, whose distributions are compared.
DRAWS = [
    "tf.random.uniform([N], -1, 3, seed=1)",
    "tf.random.uniform([N], -3, 4, tf.int32, seed=1)",
    "tf.random.normal([N], 1, 2, seed=1)",
    "tf.random.truncated_normal([N], 1, 2, seed=1)",
    "tf.random.gamma([N], 0.2, seed=1)",
    "tf.random.gamma([N], 3.5, 2, seed=1)",
    "tf.random.categorical([[0.0, 1, -np.inf, 2]], N, seed=1)[0]",
    "tf.random.shuffle(tf.range(2 * N), seed=1)[:N]",
    "tf.random.stateless_uniform([N], [1, 2])",
    "tf.random.stateless_uniform([N], [1, 2], 0, 10, tf.int64)",
    "tf.random.stateless_uniform([N], [1, 2], None, None, tf.int32)",
    "tf.random.stateless_normal([N], [1, 2])",
    "tf.random.stateless_truncated_normal([N], [1, 2])",
    "tf.random.stateless_categorical([[0.0, 1, 2]], N, [1, 2])[0]",
    "tf.nn.dropout(tf.ones([N]), 0.25, seed=1)",
]
