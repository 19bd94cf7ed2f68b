"""Known values and errors of the string ops, the tables, and ragged and sparse tensors."""

import codecs
import csv
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedline.compat import tf

LINE = tf.lookup.TextFileIndex


def from_file(path, *options):
    columns = tf.string, LINE.WHOLE_LINE, tf.int64, LINE.LINE_NUMBER
    return tf.lookup.TextFileInitializer(path, *columns, *options)


def test_sentences_become_padded_ids():
    entries = tf.lookup.KeyValueTensorInitializer(["the", "cat", "sat"], [1, 2, 3])
    table = pickle.loads(pickle.dumps(tf.lookup.StaticHashTable(entries, -1)))
    text = tf.strings.lower(["The cat, the DOG!", "", "Sat."])
    ids = table.lookup(tf.strings.split(tf.strings.regex_replace(text, "[[:punct:]]", "")))
    assert ids.to_list() == [[1, 2, 1, -1], [], [3]]
    assert ids[:, 1:3].to_tensor().numpy().tolist() == [[2, 1], [0, 0], [0, 0]]
    assert ids.row_lengths().numpy().tolist() == [4, 0, 1]


def test_hash_buckets_are_those_in_tensorflows_manual():
    buckets = tf.strings.to_hash_bucket_fast(["Hello", "TensorFlow", "2.x"], 3)
    assert buckets.numpy().tolist() == [0, 2, 2]


def test_csv_fields_take_their_defaults():
    columns = tf.io.decode_csv(['1,"a,""b""",NA', ",,2.5\r\n"], [7, "?", 0.5], na_value="NA")
    assert [x.numpy().tolist() for x in columns] == [[1, 7], [b'a,"b"', b"?"], [0.5, 2.5]]


@given(
    st.lists(st.lists(st.text('a,"\n \0é', max_size=3), min_size=3, max_size=3), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_csv_fields_come_back_as_python_wrote_them(rows, quoting):
    records = []
    for row in rows:
        csv.writer(text := io.StringIO(), quoting=quoting).writerow(row)
        records.append(text.getvalue().removesuffix("\r\n"))
    columns = tf.io.decode_csv(records, [""] * 3)
    assert [[x.numpy().decode() for x in row] for row in zip(*columns)] == rows


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("1;2", "Expected 2 fields, but b'1;2' has 1.* parted by ';': pass that as field_delim"),
        ("age,2", "Field 0: b'age' is not a valid int32. Is this a header"),
        ("1,", "Field 1 is required"),
        ('1,5" disk', "Field 1 of .* has a stray quote"),
    ],
)
def test_a_bad_record_is_explained(record, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        tf.io.decode_csv(record, [0, tf.string])


@pytest.mark.parametrize("content", [b"a\nb\n", b"a\r\nb", codecs.BOM_UTF8 + b"a\r\nb\r\n"])
def test_a_vocabulary_reads_however_it_was_saved(tmp_path, content):
    (tmp_path / "words").write_bytes(content)
    table = tf.lookup.StaticVocabularyTable(from_file(tmp_path / "words"), 1)
    assert table[["b", "a", "other"]].numpy().tolist() == [1, 0, 2]
    assert table.size() == 3


@pytest.mark.parametrize(
    ("content", "size", "message"),
    [
        (b"a\n\nb\n", None, "Line 2 of .*words is empty"),
        (b"a\nb\n", 3, "has only 2 lines"),
        (b"a\nb\na\n", None, "b'a' has two values, 0 and 2"),
        ("a\nb\n".encode("utf-16"), None, "UTF-16"),
    ],
)
def test_a_bad_vocabulary_is_explained(tmp_path, content, size, message):
    (tmp_path / "words").write_bytes(content)
    with pytest.raises(tf.errors.OpError, match=message):
        tf.lookup.StaticHashTable(from_file(tmp_path / "words", size), -1)


def test_each_session_fills_a_fed_table_for_itself():
    with tf.Graph().as_default() as graph:
        keys = tf.compat.v1.placeholder(tf.string, [2])
        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, [1, 2]), 0)
        found = table.lookup("a")
    for fed, wanted in [(["a", "b"], 1), (["b", "a"], 2)]:
        with tf.compat.v1.Session(graph) as session:
            with pytest.raises(tf.errors.FailedPreconditionError, match="tables_initializer"):
                session.run(found)
            session.run(graph.get_collection("table_initializer"), {keys: fed})
            assert session.run(found) == wanted


def test_a_table_of_constants_needs_no_initializer_but_accepts_one():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        entries = tf.lookup.KeyValueTensorInitializer(tf.constant(["a"]), tf.constant([4]))
        table = tf.lookup.StaticHashTable(entries, 0)
        assert session.run(table.lookup("a")) == 4
        session.run(table.initializer)
        assert session.run(table.size()) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rows: tf.transpose(rows), TypeError, "Make it dense with to_tensor"),
        (lambda rows: tf.reduce_sum(rows, 0), tf.errors.UnimplementedError, "to_tensor"),
        (lambda rows: rows[:, 0], ValueError, r"Use a slice such as \[:, :1\]"),
        (lambda rows: rows + rows[:, :1], tf.errors.InvalidArgumentError, "row lengths"),
        (lambda rows: tf.shape(rows), TypeError, "bounding_shape"),
    ],
)
def test_what_rows_cannot_do_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call(tf.ragged.constant([[1, 2], [3]]))


def test_the_axis_of_a_join_must_be_a_constant():
    with tf.Graph().as_default(), pytest.raises(tf.errors.UnimplementedError, match="constant"):
        tf.strings.reduce_join(["a"], tf.compat.v1.placeholder(tf.int32, []))


def test_a_table_refuses_to_pass_for_a_file_that_has_changed(tmp_path):
    (path := tmp_path / "words").write_text("a\nb\n")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        words = tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1)
        table = tf.lookup.StaticHashTable(words, -1)
        session.run(table.initializer)
        path.write_text("b\na\n")
        for initializer in table.initializer, tf.compat.v1.tables_initializer():
            with pytest.raises(tf.errors.FailedPreconditionError, match="other entries"):
                session.run(initializer)


def test_rows_from_ranges_starts_limits_and_nested_ids():
    rows = [[0, 1], [], [2]]
    assert tf.ragged.range([0, 5, 2], [2, 1, 3]).to_list() == rows
    assert tf.ragged.range([5, 1], 0, -2).to_list() == [[5, 3, 1], [1]]
    assert tf.RaggedTensor.from_row_starts([0, 1, 2], [0, 2, 2]).to_list() == rows
    assert tf.RaggedTensor.from_row_limits([0, 1, 2], [2, 2, 3]).to_list() == rows
    nested = tf.RaggedTensor.from_nested_value_rowids([0, 1, 2], [[1, 1, 1], [0, 0, 2]])
    assert nested.to_list() == [[], rows]


def test_padding_alone_makes_ngrams_only_beside_some_word():
    def grams(lines):
        return tf.strings.ngrams(tf.strings.split(lines), 2, pad_values="#").to_list()

    assert grams(["", ""]) == [[], []]
    assert grams(["", "a"]) == [[b"# #"], [b"# a", b"a #"]]
