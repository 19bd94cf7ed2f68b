"""Calls on strings, tables, and ragged and sparse tensors, written once for any `tf`.

Each takes `tf` and one tensor, and comes with seeded inputs of one shape.
"""

import random

import numpy as np

_PIECES = [*"aabcXY019  ,,.!-_'\"\t\n", "é", "ß", "İ", "日本", "😀", "<br />", "  ", "ab"]
_rng = random.Random(0)


def _strings(make, *shape, count=12):
    values = [make() for _ in range(count * int(np.prod(shape)))]
    values = [value if isinstance(value, bytes) else value.encode() for value in values]
    return np.array(values, object).reshape(count, *shape)


def _text(longest=14):
    return "".join(_rng.choices(_PIECES, k=_rng.randrange(longest)))


def _words():
    return " ".join(_rng.choices(["a", "b", "cc", "d", "e", "zz"], k=_rng.randrange(6)))


def _record():
    numbers = ["", "7", " -12 ", '"3"', "NA"], ["", "1.5", "-2e3", "inf", ".25", "NA"]
    texts = ["", "x", " y ", '"a,b"', '"say ""hi"""', '""', '"two\nlines"', "NA", "é"]
    return ",".join(
        _rng.choice(choices) for choices in (*numbers, texts, ["1", "9007199254740993"])
    )


TEXT, TEXTS, GRID = _strings(_text), _strings(_text, 4), _strings(_text, 2, 3)
WORDS, SENTENCES = _strings(_words), _strings(_words, 4)
BYTES = np.array([_rng.randbytes(size) for size in range(260)], object).reshape(4, -1)
BROKEN = np.array([b"a\xffb", b"\xe6\x97", b"ok\x01", b"\xf0\x9f\x98x", b"\xc3"], object)
FLOATS = (np.random.default_rng(0).normal(size=(6, 3)) * [1e-3, 1, 1e5]).astype(np.float32)
INTEGERS = np.random.default_rng(1).integers(-2, 4, (8, 3, 4), np.int32)
PATTERNS = [
    *[r"\s+", r"[^a-z ]", r"[[:punct:]]", r"\w+", r"\W", r"\d", r"a*", r"\b", r"^", r"$", r"."],
    *[r"\p{L}+", r"\PL", r"[\p{Lu}\d]", r"(?i:x|AB)", r"\Q.!\E", r"\x{e9}", r"[]a]", r"[^\s,]+?"],
    *[r"(?m:^a|.$)", r"<br\s*/?>", r"(?P<n>a)b?", r"[!-/]", r"(?s:.\z)", r"a|", r"[[:^alpha:]]"],
]
_VOCABULARY = ["a", "b", "cc"]
_COLUMNS = [[0], [0.5], ["none"], np.zeros(0, np.int64)]


def ragged(tf, x):
    """Integers, with some empty rows."""
    return tf.strings.unicode_decode(x, "UTF-8")


def nested(tf, x):
    return tf.strings.unicode_decode(tf.strings.split(x), "UTF-8")


def _entries(tf, keys=_VOCABULARY):
    return tf.lookup.KeyValueTensorInitializer(keys, np.array([2, 0, 1], np.int64))


def _row_of(tf, x):
    rows = ragged(tf, x)
    return rows[0], rows[-1], rows[1, :2], rows[tf.size(x) - 2]


STRING_CALLS = {
    "lower": (TEXTS, lambda tf, x: (tf.strings.lower(x), tf.strings.lower(x, "utf-8"))),
    "upper": (TEXT, lambda tf, x: (tf.strings.upper(x), tf.strings.upper(x, "utf-8"))),
    "strip": (GRID, lambda tf, x: tf.strings.strip(x)),
    "length": (TEXTS, lambda tf, x: (tf.strings.length(x), tf.strings.length(x, "UTF8_CHAR"))),
    "substr": (TEXTS, lambda tf, x: tf.strings.substr(x + "abc", 1, 3)),
    "substr back": (TEXT, lambda tf, x: tf.strings.substr(x + "abc", -3, 2, "UTF8_CHAR")),
    "substr each": (
        TEXTS,
        lambda tf, x: tf.strings.substr(x + "abc", [0, 1, 2, 3], [2, -1, 0, 99]),
    ),
    "replace": (TEXTS, lambda tf, x: [tf.strings.regex_replace(x, p, r"<\0>") for p in PATTERNS]),
    "replace first": (TEXT, lambda tf, x: tf.strings.regex_replace(x, "(a)|(,)", r"\2\\\1", False)),
    "match": (TEXTS, lambda tf, x: [tf.strings.regex_full_match(x, f".*{p}.*") for p in PATTERNS]),
    "hash": (BYTES, lambda tf, x: tf.strings.to_hash_bucket_fast(x, 2**62 + 1)),
    "keyed hash": (
        BYTES,
        lambda tf, x: [
            tf.strings.to_hash_bucket_strong(x, 2**62 + 1, key) for key in ([1, 2], [-7, 2**63 - 1])
        ],
    ),
    "base64": (
        BYTES,
        lambda tf, x: [
            (text, tf.io.decode_base64(text))
            for text in (tf.io.encode_base64(x), tf.io.encode_base64(x, pad=True))
        ],
    ),
    "join": (TEXTS, lambda tf, x: tf.strings.join(["[", x, x[0]], "-")),
    "reduce_join": (
        GRID,
        lambda tf, x: [
            tf.strings.reduce_join(x, axis, keep, "|")
            for axis in (None, 0, -1, [0, 1], [1, 0])
            for keep in (False, True)
        ],
    ),
    "reduce_join rows": (SENTENCES, lambda tf, x: tf.strings.reduce_join(tf.strings.split(x), -1)),
    "reduce_join words": (WORDS, lambda tf, x: tf.strings.reduce_join(tf.strings.split(x), 0)),
    "split one": (TEXT, lambda tf, x: (tf.strings.split(x), tf.strings.split(x, ","))),
    "split": (TEXTS, lambda tf, x: (tf.strings.split(x), tf.strings.split(x, "ab"))),
    "split most": (TEXTS, lambda tf, x: [tf.strings.split(x, sep, 2) for sep in (None, " ")]),
    "split grid": (GRID, lambda tf, x: tf.strings.split(x, " ")),
    "split twice": (TEXTS, lambda tf, x: tf.strings.split(tf.strings.split(x, ","), " ")),
    "on words": (WORDS, lambda tf, x: tf.strings.length(tf.strings.upper(tf.strings.split(x)))),
    "on ragged": (SENTENCES, lambda tf, x: tf.strings.substr(tf.strings.split(x), 0, 1)),
    "bytes_split": (TEXTS, lambda tf, x: (tf.strings.bytes_split(x), tf.strings.bytes_split(x[0]))),
    "unicode_split": (TEXTS, lambda tf, x: tf.strings.unicode_split(x, "UTF-8")),
    "unicode_decode": (GRID, ragged),
    "broken text": (
        BROKEN,
        lambda tf, x: [
            tf.strings.unicode_decode(x, "UTF-8", errors, 63, controls)
            for errors, controls in [("replace", False), ("ignore", False), ("replace", True)]
        ],
    ),
    "unicode_encode": (
        TEXTS,
        lambda tf, x: [tf.strings.unicode_encode(ragged(tf, x), e) for e in ("UTF-8", "UTF-16-BE")],
    ),
    "transcode": (
        GRID,
        lambda tf, x: [
            tf.strings.unicode_transcode(text, "UTF-8", "UTF-16-BE")
            for text in (x, tf.strings.split(x[0]))
        ],
    ),
    "transcode broken text": (
        BROKEN,
        lambda tf, x: [
            tf.strings.unicode_transcode(x, "UTF-8", "UTF-8", *options)
            for options in [(), ("ignore",), ("replace", 63, True)]
        ],
    ),
    "ngrams": (SENTENCES, lambda tf, x: tf.strings.ngrams(tf.strings.split(x), [1, 3], "_")),
    "ngrams padded": (
        SENTENCES,
        lambda tf, x: [
            tf.strings.ngrams(tf.strings.split(x), 4, " ", *options)
            for options in [(("<", ">"),), ("#", 1), (None, None, True), ("#", 1, True)]
        ],
    ),
    "ngrams of no words": (
        np.array([[b"", b""], [b"", b"a"], [b"", b" "]], object),
        lambda tf, x: [
            tf.strings.ngrams(words, [2, 3], pad_values="#")
            for words in (tf.strings.split(x), tf.strings.split(x[1]))
        ],
    ),
    "ngrams dense": (GRID, lambda tf, x: (tf.strings.ngrams(x, 2), tf.strings.ngrams(x[0], 2))),
    "as_string": (
        FLOATS,
        lambda tf, x: [
            tf.strings.as_string(x, **style)
            for style in ({}, {"precision": 2}, {"scientific": True}, {"shortest": True})
        ],
    ),
    "as_string whole": (
        INTEGERS,
        lambda tf, x: (tf.strings.as_string(x, width=4, fill="0"), tf.strings.as_string(x > 0)),
    ),
    "to_number": (FLOATS, lambda tf, x: tf.strings.to_number(tf.strings.as_string(x))),
    "to_number whole": (
        INTEGERS,
        lambda tf, x: tf.strings.to_number(" " + tf.strings.as_string(x), tf.int64),
    ),
    "format": (INTEGERS, lambda tf, x: tf.strings.format("{} and {}", [x, x[0, 0]], summarize=1)),
    "format floats": (FLOATS, lambda tf, x: tf.strings.format("{} {}", [x, x[1]])),
    "format text": (SENTENCES, lambda tf, x: tf.strings.format("{}: {}", [x[0], x])),
    "decode_csv": (_strings(_record), lambda tf, x: tf.io.decode_csv(x, _COLUMNS, na_value="NA")),
    "decode_csv rows": (
        _strings(_record, 2, 3),
        lambda tf, x: tf.io.decode_csv(x, [1, "?"], na_value="NA", select_cols=[0, 2]),
    ),
    "decode_csv tabs": (
        WORDS,
        lambda tf, x: tf.io.decode_csv('"\t' + x + "\t", ["", "-", 1.0], "\t", False),
    ),
}

# These take `tf`, and give the call. A table is made before the function that uses it.
TABLE_CALLS = {
    "hash table": (WORDS, lambda tf: _on_words(tf.lookup.StaticHashTable(_entries(tf), -1))),
    "ragged keys": (SENTENCES, lambda tf: _on_words(tf.lookup.StaticHashTable(_entries(tf), 9))),
    "buckets": (SENTENCES, lambda tf: _on_words(tf.lookup.StaticVocabularyTable(_entries(tf), 7))),
    "buckets alone": (WORDS, lambda tf: _on_words(tf.lookup.StaticVocabularyTable(None, 1000))),
    "integer buckets": (
        INTEGERS.astype(np.int64),
        lambda tf: _on_keys(tf.lookup.StaticVocabularyTable(_entries(tf, np.arange(3)), 99)),
    ),
    "ids to words": (
        INTEGERS,
        lambda tf: _on_keys(
            tf.lookup.StaticHashTable(
                tf.lookup.KeyValueTensorInitializer(tf.range(3), _VOCABULARY), "?"
            )
        ),
    ),
}


def _on_words(table):
    return lambda tf, x: (table.lookup(tf.strings.split(x)), table.size())


def _on_keys(table):
    return lambda tf, x: (table[x], table[x[0, 0]], table.lookup(tf.sparse.from_dense(x)))


_SLICES = [slice(1, None), slice(None, -1), slice(2, 5), slice(None, None, -1), slice(-3, 9, 2)]
_REDUCTIONS = ["reduce_sum", "reduce_max", "reduce_min", "reduce_mean", "reduce_prod"]

RAGGED_CALLS = {
    "parts": (
        TEXTS,
        lambda tf, x: [
            (r.values, r.flat_values, r.row_splits, r.row_lengths(), r.value_rowids(), r.nrows())
            for r in (ragged(tf, x), nested(tf, x))
        ],
    ),
    "more parts": (
        TEXTS,
        lambda tf, x: [
            (r.row_starts(), r.row_limits(), r.bounding_shape(), r.row_lengths(2))
            for r in [nested(tf, x)]
        ],
    ),
    "slices": (TEXTS, lambda tf, x: [ragged(tf, x)[a, b] for a in _SLICES[:4:3] for b in _SLICES]),
    "nested slices": (TEXTS, lambda tf, x: [nested(tf, x)[:, a, a] for a in _SLICES]),
    "last axis": (TEXTS, lambda tf, x: (nested(tf, x)[..., :1], ragged(tf, x)[..., None])),
    "tensor bounds": (TEXTS, lambda tf, x: ragged(tf, x)[:, : tf.strings.length(x[0])]),
    "one row": (TEXTS, _row_of),
    "to_tensor": (TEXTS, lambda tf, x: (ragged(tf, x).to_tensor(), nested(tf, x).to_tensor(-1))),
    "to_tensor shaped": (
        TEXTS,
        lambda tf, x: [
            ragged(tf, x).to_tensor(7, shape=s) for s in ([None, 5], [2, 30], [6, None])
        ],
    ),
    "padded words": (SENTENCES, lambda tf, x: tf.strings.split(x).to_tensor()),
    "to_sparse": (TEXTS, lambda tf, x: (ragged(tf, x).to_sparse(), nested(tf, x).to_sparse())),
    "from_sparse": (TEXTS, lambda tf, x: tf.RaggedTensor.from_sparse(ragged(tf, x).to_sparse())),
    "from_tensor": (
        INTEGERS,
        lambda tf, x: [
            tf.RaggedTensor.from_tensor(x, **options)
            for options in ({}, {"padding": 0}, {"lengths": [0, 2, 9]})
        ],
    ),
    "from partitions": (
        INTEGERS,
        lambda tf, x: (
            tf.RaggedTensor.from_row_splits(x, [0, 0, 2, 3]),
            tf.RaggedTensor.from_row_lengths(x[0], [3, 0, 1]),
            tf.RaggedTensor.from_value_rowids(x[0], [0, 0, 2, 2], nrows=4),
            tf.RaggedTensor.from_uniform_row_length(x[0], 2),
            tf.RaggedTensor.from_nested_row_lengths(x[0], [[2, 1], [1, 0, 3]]),
        ),
    ),
    "from other partitions": (
        INTEGERS,
        lambda tf, x: [
            tf.RaggedTensor.from_row_starts(x, [0, 0, 2, 3]),
            tf.RaggedTensor.from_row_limits(x[0], tf.constant([1, 1, 4])),
            *(
                (r, r.nested_value_rowids())
                for counts in (None, [4, 3])
                for ids in [[[0, 0, 2], [0, 2, 2, 2]]]
                for r in [tf.RaggedTensor.from_nested_value_rowids(x[0], ids, counts)]
            ),
        ],
    ),
    "range": (
        INTEGERS,
        lambda tf, x: (
            tf.ragged.range(x[0]),
            tf.ragged.range(x[0], x[1] * 3, [1, -1, 2, -3]),
            tf.ragged.range(-1, x[0, 0], row_splits_dtype=tf.int32),
            tf.ragged.range(tf.cast(x[0], tf.int64), 3),
            tf.ragged.range(x[0], 2.5, [0.1, 0.7, -0.3, 1]),
        ),
    ),
    "merge_dims": (TEXTS, lambda tf, x: [nested(tf, x).merge_dims(*d) for d in [(0, 1), (1, -1)]]),
    "operators": (
        TEXTS,
        lambda tf, x: [(1 - r * r, r % 7 > 2, r + [[1], [2], [3], [4]]) for r in [ragged(tf, x)]],
    ),
    "functions": (
        TEXTS,
        lambda tf, x: [
            (tf.sqrt(tf.cast(r, tf.float64)), tf.where(r > 96, r, 0), tf.minimum(r, 99), tf.size(r))
            + (tf.ones_like(r), tf.one_hot(r % 3, 3), tf.clip_by_value(r, 40, 90), tf.equal(r, 97))
            for r in [ragged(tf, x)]
        ],
    ),
    "map_flat_values": (TEXTS, lambda tf, x: tf.ragged.map_flat_values(tf.add, nested(tf, x), 1)),
    "reductions": (
        TEXTS,
        lambda tf, x: [getattr(tf, name)(ragged(tf, x) % 4, 1) for name in _REDUCTIONS],
    ),
    "other reductions": (
        TEXTS,
        lambda tf, x: [
            (tf.reduce_sum(r), tf.reduce_sum(r, -1), tf.reduce_any(r > 98, 2))
            for r in [nested(tf, x)]
        ],
    ),
    "cumsum": (
        TEXTS,
        lambda tf, x: (
            tf.cumsum(ragged(tf, x), 0),
            tf.cumsum(ragged(tf, x), axis=-1, exclusive=True),
            tf.cumsum(nested(tf, x), 2, reverse=True),
        ),
    ),
    "concat": (
        TEXTS,
        lambda tf, x: [
            (tf.concat([r, r[1:]], 0), tf.concat([tf.fill([4, 1], -1), r, r[:, :2]], 1))
            for r in [ragged(tf, x)]
        ],
    ),
    "concat nested": (TEXTS, lambda tf, x: [tf.concat([nested(tf, x)] * 2, a) for a in (0, 1, 2)]),
    "stack": (
        TEXTS,
        lambda tf, x: [
            (
                tf.ragged.stack([r[0], r[1]]).to_tensor(),
                tf.stack([r, r[:, 1:]], 1),
                tf.expand_dims(r, 1),
            )
            for r in [ragged(tf, x)]
        ],
    ),
    "gather": (
        TEXTS,
        lambda tf, x: (tf.gather(ragged(tf, x), [3, 0, 0]), tf.gather(x, ragged(tf, x) % 4)),
    ),
    "boolean_mask": (
        TEXTS,
        lambda tf, x: [tf.ragged.boolean_mask(r, r > 96) for r in (ragged(tf, x), nested(tf, x))],
    ),
    "dense mask": (INTEGERS, lambda tf, x: tf.ragged.boolean_mask(x, x > 0)),
    "sparse": (
        INTEGERS,
        lambda tf, x: [
            (s, tf.sparse.to_dense(s, 9), tf.cast(s, tf.float32), tf.shape(s), tf.abs(s))
            for s in [tf.sparse.from_dense(x)]
        ],
    ),
    "reorder": (
        INTEGERS,
        lambda tf, x: tf.sparse.reorder(tf.SparseTensor([[2, 0], [0, 1], [0, 0]], x[:, 0], [3, 2])),
    ),
}


def _given(call):
    return lambda tf: call


# For each name: the inputs, and a function of `tf` that gives the call.
CALLS = TABLE_CALLS | {
    name: (inputs, _given(call)) for name, (inputs, call) in (STRING_CALLS | RAGGED_CALLS).items()
}


def plain(value):
    """Any result as nested lists, with its dtypes, for `==`."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if hasattr(value, "dense_shape"):
        return "sparse", plain([value.indices, value.values, value.dense_shape])
    if hasattr(value, "row_splits"):
        return "ragged", plain([value.values, value.row_splits])
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    value = value.numpy() if hasattr(value, "numpy") else value
    array = np.array(value, object if isinstance(value, bytes) else None)
    return array.dtype.name, array.shape, repr(array.tolist())
