import numpy as np
import pytest

from feedline import engine
from feedline.engine import errors
from feedline.pipeline import io


def test_whole_files(tmp_path):
    path = tmp_path / "new" / "é [1].bin"
    io.write_file(path, b"a\0")
    assert io.read_file(path).numpy() == path.read_bytes() == b"a\0"
    with pytest.raises(errors.NotFoundError, match="absent"):
        io.read_file(tmp_path / "absent")


def test_decode_raw():
    assert io.decode_raw([b"\1\0\2\0"], engine.int16).numpy().tolist() == [[1, 2]]
    assert io.decode_raw(b"\1\0", engine.int16, little_endian=False).numpy().tolist() == [256]
    padded = io.decode_raw([b"\1", b"\1\2\3"], engine.uint8, fixed_length=2)
    assert padded.numpy().tolist() == [[1, 0], [1, 2]]
    with pytest.raises(errors.InvalidArgumentError, match="Pass fixed_length"):
        io.decode_raw([b"\1", b"\1\2"], engine.uint8)
    with pytest.raises(errors.InvalidArgumentError, match="3 bytes are no whole number of int16"):
        io.decode_raw(b"abc", engine.int16)


@pytest.mark.parametrize("array", [np.array(np.pi), np.eye(2) > 0, np.array([b"a\0", b""], object)])
def test_a_tensor_survives_serializing(array):
    tensor = engine.constant(array)
    parsed = io.parse_tensor(io.serialize_tensor(tensor), tensor.dtype)
    np.testing.assert_array_equal(parsed.numpy(), array, strict=True)


def test_parse_tensor_explains_what_it_refuses():
    with pytest.raises(errors.InvalidArgumentError, match="is int32, but out_type is float32"):
        io.parse_tensor(io.serialize_tensor([1]), engine.float32)
    with pytest.raises(errors.InvalidArgumentError, match="use decode_raw"):
        io.parse_tensor(b"\xff\xff", engine.float32)
