import pytest
from graph_programs import new_default_graph, reader_cases, until_the_end  # noqa: F401

from feedline.compat import tf1 as tf


def test_each_reader_gives_keys_and_records(tmp_path):
    results = {
        name: [(key.removeprefix(bytes(tmp_path)), value) for key, value in records]
        for name, records in reader_cases(tf, tmp_path).items()
    }
    assert results == {
        "records": [(b"/r:0", b"one"), (b"/r:19", b"")] * 2,
        "fixed": [(b"/t:0", b"\nab"), (b"/t:1", b"\ncd")] * 2,
        "lines": [(b"/t:2", b"ab"), (b"/t:3", b"cd")] * 2,
        "whole": [(b"/t", b"h\nab\ncd\n")] * 2,
    }


def test_records_are_parsed_and_batched(tmp_path):
    path = str(tmp_path / "examples")
    with tf.python_io.TFRecordWriter(path) as writer:
        for n in range(6):
            pixels = tf.train.Feature(bytes_list=tf.train.BytesList(value=[bytes([n, n])]))
            example = tf.train.Example(features=tf.train.Features(feature={"pixels": pixels}))
            writer.write(example.SerializeToString())
    assert len(list(tf.python_io.tf_record_iterator(path))) == 6
    names = tf.train.match_filenames_once(f"{tmp_path}/ex*")
    _, record = tf.TFRecordReader().read(tf.train.string_input_producer(names, 1))
    parsed = tf.parse_single_example(record, {"pixels": tf.FixedLenFeature([], tf.string)})
    pixels = tf.to_float(tf.reshape(tf.decode_raw(parsed["pixels"], tf.uint8), [2]))
    batches = until_the_end(tf, tf.Session(), tf.train.batch([pixels], 3))
    assert [batch[:, 0].tolist() for batch in batches] == [[0, 1, 2], [3, 4, 5]]


def test_reading_several_and_a_missing_file(tmp_path):
    (tmp_path / "a").write_text("1\n2\n3\n")
    names = tf.train.string_input_producer([tmp_path / "a", tmp_path / "b"], shuffle=False)
    _, lines = tf.TextLineReader().read_up_to(names, 2)
    session = tf.Session()
    assert [session.run(lines).tolist() for _ in range(2)] == [[b"1", b"2"], [b"3"]]
    with pytest.raises(tf.errors.NotFoundError, match="/b"):
        session.run(lines)
