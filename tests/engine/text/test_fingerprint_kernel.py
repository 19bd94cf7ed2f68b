import pytest

from feedline.engine.strings._fingerprint import fingerprints


@pytest.mark.parametrize("size", [*range(1, 70), 127, 128, 129, 200])
def test_every_byte_of_a_string_counts(size):
    changed = [bytes(at) + b"\1" + bytes(size - at - 1) for at in range(size)]
    assert len(set(fingerprints([bytes(size), bytes(size - 1), *changed]).tolist())) == size + 2


def test_only_bytes_have_a_fingerprint():
    with pytest.raises(TypeError):
        fingerprints(["text"])
