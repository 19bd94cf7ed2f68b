"""String, table, ragged and sparse ops against TensorFlow's."""

import re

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


def sparse_value(tf):
    return tf.compat.v1.SparseTensorValue([[0, 0], [0, 1]], [1, 2], [2, 3])


def ragged_value(tf):
    return tf.compat.v1.ragged.constant_value([[1, 2], [3]])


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
    "bad starts": lambda tf: tf.RaggedTensor.from_row_starts([1, 2], [1, 2]),
    "bad limits": lambda tf: tf.RaggedTensor.from_row_limits([1, 2], [1, 3]),
    "no starts": lambda tf: tf.RaggedTensor.from_row_starts([], []),
    "no limits": lambda tf: tf.RaggedTensor.from_row_limits([], []),
    "few nrows": lambda tf: tf.RaggedTensor.from_nested_value_rowids([1], [[0], [0]], [1]),
    "no ranges": lambda tf: tf.ragged.range(tf.zeros([0], tf.int32)),
    "no step": lambda tf: tf.ragged.range([1], [2], [0]),
    "uneven bounds": lambda tf: tf.ragged.range([1], [2, 3]),
    "wide range": lambda tf: tf.ragged.range(-(2**31), 2**31 - 1, 2**30),
    "empty float segment": lambda tf: tf.math.unsorted_segment_max([1.0], [1], 2),
    "no dense words": lambda tf: tf.strings.ngrams(tf.zeros([2, 0], tf.string), 2, " ", "#"),
    "sparse value": lambda tf: tf.SparseTensor.from_value(sparse_value(tf)),
    "no sparse value": lambda tf: tf.SparseTensor.from_value([[0], [1], [2]]),
    "rows of a sparse value": lambda tf: tf.RaggedTensor.from_sparse(sparse_value(tf)),
    "spec of a sparse value": lambda tf: [
        tf.SparseTensorSpec(shape, tf.int32).is_compatible_with(sparse_value(tf))
        for shape in ([2, None], [3, 2])
    ],
    "spec of a ragged value": lambda tf: [
        tf.RaggedTensorSpec(shape, tf.int64).is_compatible_with(ragged_value(tf))
        for shape in ([2, None], [3, None])
    ],
    "specs from values": lambda tf: [
        repr(tf.SparseTensorSpec.from_value(sparse_value(tf))),
        repr(tf.RaggedTensorSpec.from_value(ragged_value(tf))),
    ],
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


def test_a_failed_assertion_escapes_its_strings_in_the_same_way():
    def message(tf):
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            holds = tf.compat.v1.placeholder(tf.bool, [])
            with pytest.raises(tf.errors.InvalidArgumentError) as caught:
                session.run(tf.Assert(holds, ['it\'s "é"\\\n', [1, 2]]), {holds: False})
        return re.search("assertion failed.*", str(caught.value))[0]

    assert message(tf) == message(tensorflow)
