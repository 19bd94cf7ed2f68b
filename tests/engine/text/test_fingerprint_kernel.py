import pytest

from feedline.engine.strings._fingerprint import fingerprints, keyed_fingerprints


@pytest.mark.parametrize("size", [*range(1, 70), 127, 128, 129, 200])
def test_every_byte_of_a_string_counts(size):
    changed = [bytes(at) + b"\1" + bytes(size - at - 1) for at in range(size)]
    assert len(set(fingerprints([bytes(size), bytes(size - 1), *changed]).tolist())) == size + 2


def test_only_bytes_have_a_fingerprint():
    with pytest.raises(TypeError):
        fingerprints(["text"])


def test_the_keyed_hash_gives_the_value_in_siphashs_paper():
    hashes = keyed_fingerprints([bytes(range(15))], 0x0706050403020100, 0x0F0E0D0C0B0A0908)
    assert hashes.tolist() == [0xA129CA6149BE45E5]
