"""`tokenize` on version 1 of `tokenizers`, which Transformers keeps out of the other tests."""

import pytest

import feedline as fl

tokenizers = pytest.importorskip("tokenizers", minversion="1")

TEXTS = ["one two two", "", "two"]


@pytest.fixture
def tokenizer():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "one": 1, "two": 2}, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return tokenizer


def ids_of(tokenizer, **options):
    texts = fl.Dataset.from_tensor_slices(TEXTS * 50)
    ds = texts.map(lambda text: fl.tokenize(text, tokenizer, **options))
    return [ids.tolist() for ids in ds.as_numpy_iterator()]


@pytest.mark.parametrize("compiled", [False, True])
def test_ids_are_the_tokenizers_and_never_padded(tokenizer, compiled):
    tokenizer.padding = tokenizers.Padding()
    tokenizer = tokenizer.compile() if compiled else tokenizer
    assert ids_of(tokenizer) == [[1, 2, 2], [], [2]] * 50
    assert ids_of(tokenizer, end=9) == [[1, 2, 2, 9], [9], [2, 9]] * 50


def test_a_changed_tokenizer_is_compiled_again(tokenizer):
    assert ids_of(tokenizer)[0] == [1, 2, 2]
    tokenizer.add_tokens(["one two"])
    assert ids_of(tokenizer)[0] == [3, 2]
