import zipfile
from pathlib import Path

import numpy as np
import pytest
from graph_programs import losses_of, new_default_graph, small_network  # noqa: F401
from real_data import ROOT

from feedline import engine
from feedline.compat import tf1 as tf
from feedline.engine import errors

STORED = ROOT / "tests/stored/checkpoint-1"


def test_training_goes_on_exactly_from_a_moved_folder(tmp_path):
    feeds, saver = small_network(tf, "adam"), tf.train.Saver(max_to_keep=2)
    expected = losses_of(tf.Session(), feeds, 4)[-1]
    with tf.Session() as session:
        session.run("init")
        for _ in range(3):
            session.run("train", feeds)
            saver.save(session, tmp_path / "old/model", tf.train.get_global_step())
    folder = (tmp_path / "old").rename(tmp_path / "new")
    names = sorted(path.name for path in folder.iterdir())
    assert names == ["checkpoint", "model-2.variables", "model-3.variables"]
    with tf.Session() as session:
        saver.restore(session, tf.train.latest_checkpoint(folder))
        assert session.run("loss:0", feeds) == expected
    assert tf.train.load_variable(folder, "global_step") == 3
    assert tf.train.latest_checkpoint(tmp_path) is None


def test_eager_variables_under_other_names(tmp_path):
    path = tf.train.Saver({"kept": engine.Variable([1, 2])}).save(None, tmp_path / "a", 7)
    tf.train.Saver({"kept": (v := engine.Variable([0, 0]))}).restore(None, path)
    assert (path, v.numpy().tolist()) == (f"{tmp_path}/a-7", [1, 2])


def test_version_1_stays_readable():
    assert tf.train.list_variables(STORED) == [("layer/w", [2, 2]), ("step", []), ("words", [2])]
    values = [tf.train.load_variable(STORED, name) for name in ("layer/w", "step", "words")]
    assert [x.tolist() for x in values] == [[[0.5, 1], [2, 4]], 7, [b"a\0", b""]]


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("layer/v", 0.0, errors.NotFoundError, "Did you mean 'layer/w'"),
        ("layer/w", [0.0], errors.InvalidArgumentError, r"float32 \(2, 2\)"),
        ("layer/w", [[0, 0], [0, 0]], errors.InvalidArgumentError, "dtype=int32"),
    ],
)
def test_a_checkpoint_that_does_not_fit_changes_nothing(name, value, error, message):
    step = engine.Variable(np.int64(0))
    with pytest.raises(error, match=message):
        tf.train.Saver({"step": step, name: engine.Variable(value)}).restore(None, STORED)
    assert int(step) == 0


def test_damage_anywhere_is_noticed_or_harmless(tmp_path):
    sound, path = Path(f"{STORED}.variables").read_bytes(), tmp_path / "a.variables"
    refused = 0
    for place in range(len(sound)):
        flipped = sound[:place] + bytes([sound[place] ^ 0x11]) + sound[place + 1 :]
        for content in (sound[:place], flipped):
            path.write_bytes(content)
            try:
                assert tf.train.load_variable(path, "layer/w").tolist() == [[0.5, 1], [2, 4]]
            except errors.DataLossError:
                refused += 1
    assert refused > len(sound)


def test_other_files_are_told_apart(tmp_path):
    with zipfile.ZipFile(tmp_path / "newer.variables", "w") as archive:
        archive.writestr("contents.json", '{"version": 2}')
    (tmp_path / "theirs.index").touch()
    for name, error, message in [
        ("newer", errors.UnimplementedError, "version 2.*Upgrade"),
        ("theirs", errors.UnimplementedError, "TensorFlow's"),
        ("absent", errors.NotFoundError, "latest_checkpoint"),
    ]:
        with pytest.raises(error, match=message):
            tf.train.list_variables(tmp_path / name)


def test_an_uninitialized_variable_is_not_saved(tmp_path):
    tf.Variable(0, name="late")
    with pytest.raises(errors.FailedPreconditionError, match="'late'"):
        tf.train.Saver().save(tf.Session(), tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
