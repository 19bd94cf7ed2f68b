import subprocess
import sys

import pytest
from pattern_cases import PATTERNS, REWRITES, strings

from feedline.compat import tf
from feedline.engine.strings import patterns


@pytest.mark.parametrize("pattern", PATTERNS)
def test_few_strings_and_many_get_the_same_results(pattern, monkeypatch):
    def results(threshold):
        monkeypatch.setattr(patterns, "_BYTES_TO_REPLACE", threshold)
        monkeypatch.setattr(patterns, "_STRINGS_TO_MATCH", threshold)
        texts = strings(200)
        found = [tf.strings.regex_replace(texts, pattern, rewrite) for rewrite in REWRITES]
        return [x.numpy().tolist() for x in [*found, tf.strings.regex_full_match(texts, pattern)]]

    assert results(0) == results(10**9)


@pytest.mark.parametrize("count", [1, 500])
@pytest.mark.parametrize("pattern", [r"(\w+\s?)+", "(a*)*b", "(a|aa)+$", "(.*a){20}"])
def test_no_pattern_backtracks(pattern, count):
    texts = ["a" * 80 + "!"] * count
    assert not tf.strings.regex_full_match(texts, pattern).numpy().any()
    for every in (True, False):
        replaced = tf.strings.regex_replace(texts, pattern + "#", "", every)
        assert replaced.numpy().tolist() == [text.encode() for text in texts]


@pytest.mark.parametrize(
    ("text", "pattern", "rewrite", "every", "wanted"),
    [
        ("a漢字b", r"\p{Han}+", r"<\0>", True, "a<漢字>b"),
        ("aB AB", "a(?i)b", "-", True, "- AB"),
        ("b ab ab", r"\Bb", "-", False, "b a- ab"),
        ("baaé", "a*", "-", True, "-b-é-"),
        ("ab", "(a)|(b)", r"[\2\\\1]", True, r"[\a][b\]"),
    ],
)
def test_replacing(text, pattern, rewrite, every, wanted):
    assert tf.strings.regex_replace(text, pattern, rewrite, every).numpy().decode() == wanted


def test_each_element_may_bring_its_own_pattern():
    rows = tf.data.Dataset.from_tensor_slices((["ab"] * 3, ["a", "b", "."]))
    replaced = rows.map(lambda text, pattern: tf.strings.regex_replace(text, pattern, "-"))
    assert list(replaced.as_numpy_iterator()) == [b"-b", b"a-", b"--"]


@pytest.mark.parametrize("count", [1, 500])
@pytest.mark.parametrize(
    ("pattern", "rewrite"),
    [
        ("(", ""),
        ("a)(b", ""),
        ("(?=a)", ""),
        (b"\xff", ""),
        ("a", r"\1"),
        ("a", r"\n"),
        ("a", "\\"),
    ],
)
def test_a_bad_pattern_or_rewrite_is_refused_quietly(pattern, rewrite, count, capfd):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Invalid pattern|names no group"):
        tf.strings.regex_replace(["ab"] * count, pattern, rewrite)
    assert capfd.readouterr().err == ""


def test_libraries_are_imported_only_when_they_are_needed():
    script = """
import sys
from feedline.engine import strings
for texts in ("a b", ["a b"] * 1000):
    print(sorted({"re2", "pyarrow", "pandas"} & sys.modules.keys()))
    strings.regex_replace(texts, " ", ""), strings.regex_full_match(texts, " ")
print(sorted({"re2", "pyarrow", "pandas"} & sys.modules.keys()))
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines == ["[]", "['re2']", "['pyarrow', 're2']"]
