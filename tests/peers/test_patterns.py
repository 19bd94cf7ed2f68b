"""File patterns match what they match in TensorFlow."""

import random

import tensorflow as tf
from glob_cases import MATCHES, NAMES

from feedline.engine.files import gfile

PARTS = ["*", "*", "?", "a", "d", "1", "fold-", "/x", r"\[", r"\]", r"\*", "]", "^", "-"]
SETS = ["[0-9]", "[^1]", "[!a-d]", "[]*]", r"[\]^]", "[[:punct:]]", "[^[:alpha:]1]", "[-0]", "[[]"]


def test_the_cases_and_random_patterns(tmp_path):
    for name in [*NAMES, ".hidden", "a\\1"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    draw = random.Random(0)
    drawn = ["".join(draw.choices(PARTS + SETS, k=draw.randint(1, 4))) for _ in range(3000)]
    matched = 0
    for pattern in [*MATCHES, r"a\\1", *(each for each in drawn if not each.startswith("/"))]:
        expected = sorted(tf.io.gfile.glob(f"{tmp_path}/{pattern}"))
        assert gfile.glob(f"{tmp_path}/{pattern}") == expected, pattern
        matched += bool(expected)
    assert matched > 200
