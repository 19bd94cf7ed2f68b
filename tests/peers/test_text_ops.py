"""String, table, ragged and sparse ops against TensorFlow's."""

import numpy as np
import pytest
import tensorflow
from pattern_cases import PATTERNS, REWRITES, strings
from text_calls import CALLS, plain

from feedline.compat import tf


@pytest.mark.parametrize("name", CALLS)
def test_values(name):
    inputs, make = CALLS[name]
    ours, theirs = make(tf), make(tensorflow)
    for x in inputs[:5]:
        wanted = theirs(tensorflow, tensorflow.constant(x))
        assert plain(ours(tf, tf.constant(x))) == plain(wanted), x


def static_shapes(library, name):
    inputs, make = CALLS[name]
    with library.Graph().as_default():
        x = library.compat.v1.placeholder(library.as_dtype(inputs.dtype), inputs.shape[1:])
        return [leaf.shape for leaf in library.nest.flatten(make(library)(library, x))]


@pytest.mark.parametrize("name", CALLS)
def test_static_shapes_say_at_least_as_much(name):
    for ours, theirs in zip(static_shapes(tf, name), static_shapes(tensorflow, name), strict=True):
        assert ours.merge_with(theirs.as_list() if theirs else None) == ours


def outcome(library, call):
    try:
        return plain(call(library))
    except (library.errors.OpError, ValueError, TypeError) as error:
        return type(error).__name__


NUMBERS = ["", " ", "1_0", "+5", "-0", "1.", "1e", "1e40", "nan", "-Inf", "infinity", "1 2"]
NUMBERS += ["\t7\n", "2147483648", "٣", "1,5", "007", "1e-50", "--1"]
RECORDS = [
    'a"b,1',
    '"a"b,1',
    '"a,1',
    "a",
    "a,1,2",
    "a,x",
    ",",
    '"",""',
    "a\nb,1",
    ' "a",1',
    "a,1.5",
]
EDGES = {
    **{
        f"{text!r} as {dtype}": lambda tf, t=text, d=dtype: tf.strings.to_number(t, tf.as_dtype(d))
        for text in NUMBERS
        for dtype in ("float32", "int32")
    },
    **{text: lambda tf, t=text: tf.io.decode_csv(t, ["", 0]) for text in RECORDS},
    "required": lambda tf: tf.io.decode_csv("a,", ["", tf.constant([], tf.int32)]),
    "no records": lambda tf: tf.io.decode_csv(tf.constant([], tf.string), ["", 0]),
    "unordered columns": lambda tf: tf.io.decode_csv("a,b", ["", ""], select_cols=[1, 0]),
    "no strings": lambda tf: tf.strings.split(tf.constant([], tf.string)),
    "past the end": lambda tf: tf.strings.substr("ab", 3, 1),
    "bad pattern": lambda tf: tf.strings.regex_replace("a", "(", ""),
    "strict": lambda tf: tf.strings.unicode_decode(b"\xff", "UTF-8", "strict"),
    "constant": lambda tf: tf.ragged.constant([[[1, 2]], [], [[3], []]]),
    "constant of pairs": lambda tf: tf.ragged.constant([[[1.0, 2]], []], ragged_rank=1),
    "empty constant": lambda tf: tf.ragged.constant([[], []], tf.string),
    "uneven depth": lambda tf: tf.ragged.constant([[1], 2]),
    "index in rows": lambda tf: tf.ragged.constant([[1], [2, 3]])[:, 0],
    "bad splits": lambda tf: tf.RaggedTensor.from_row_splits([1, 2], [0, 3]),
    "unordered": lambda tf: tf.sparse.to_dense(tf.SparseTensor([[1], [0]], [1, 2], [2])),
    "outside": lambda tf: tf.sparse.to_dense(tf.SparseTensor([[2]], [1], [2])),
    "two values": lambda tf: tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a", "a"], [1, 2]), 0
    ),
    "wrong keys": lambda tf: tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0
    )[tf.constant(1)],
}


@pytest.mark.parametrize("name", EDGES)
def test_edges_give_the_same_value_or_error(name):
    assert outcome(tf, EDGES[name]) == outcome(tensorflow, EDGES[name])


@pytest.mark.parametrize(
    "arguments",
    [
        ("string", -2, "int64", -1),
        ("string", 0, "int64", 1),
        ("string", 0, "float32", 1, 2),
        ("int64", -1, "string", 0, None, "\t"),
        ("string", 0, "int64", -1, None, "\t", None, 5),
        ("string", 0, "int64", -1, 9),
        ("string", 2, "int64", -1),
    ],
)
def test_tables_from_files(tmp_path, arguments):
    path = tmp_path / "vocabulary.txt"
    path.write_bytes(b"the\t10\r\nof it\t20\n\xc3\xa9\t30")

    def entries(tf):
        key_dtype, key_index, value_dtype, *rest = arguments
        dtypes = tf.as_dtype(key_dtype), tf.as_dtype(value_dtype)
        source = tf.lookup.TextFileInitializer(str(path), dtypes[0], key_index, dtypes[1], *rest)
        table = tf.lookup.StaticHashTable(source, tf.zeros([], dtypes[1]))
        return list(map(list, sorted(zip(*(part.numpy() for part in table.export())))))

    assert outcome(tf, entries) == outcome(tensorflow, entries)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("count", [1, 3000], ids=["alone", "together"])
def test_patterns(pattern, count):
    def results(tf, texts):
        found = [
            tf.strings.regex_replace(texts, pattern, rewrite, every)
            for rewrite in REWRITES
            for every in (True, False)
        ]
        return plain([*found, tf.strings.regex_full_match(texts, pattern)])

    for texts in [strings(count)] if count > 1 else strings(60):
        assert results(tf, texts) == results(tensorflow, texts)


def test_hash_buckets_of_every_length_are_tensorflows():
    strings = [np.random.default_rng(size).bytes(size) for size in range(300)]
    ours, theirs = (x.strings.to_hash_bucket_fast(strings, 2**63 - 1) for x in (tf, tensorflow))
    assert ours.numpy().tolist() == theirs.numpy().tolist()
