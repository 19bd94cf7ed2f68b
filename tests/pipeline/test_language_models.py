"""Tokenizing, packing for a model, mixing, and parts that ranks divide."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import feedline as fl
from feedline.pipeline import Dataset

tokenizers = pytest.importorskip("tokenizers")

TEXTS = ["one two three", "", "grüße 😀", "two " * 40]


@pytest.fixture
def tokenizer():
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(TEXTS, 300, show_progress=False, special_tokens=["<end>"])
    return tokenizers.Tokenizer.from_str(tokenizer.to_str())


class Counting:
    """Notes the texts of each call."""

    padding = None

    def __init__(self, tokenizer):
        self.tokenizer, self.calls = tokenizer, []

    def encode_batch_fast(self, texts, **options):
        self.calls.append(texts)
        return self.tokenizer.encode_batch_fast(texts, **options)


def taken(iterator, count):
    return list(itertools.islice(iterator, count))


def test_ids_are_the_tokenizers_and_it_gets_many_texts_at_a_time(tokenizer):
    counting, texts = Counting(tokenizer), Dataset.from_tensor_slices(TEXTS * 500)
    ds = texts.map(lambda text: fl.tokenize(text, counting, end=0))
    expected = [[*tokenizer.encode(text).ids, 0] for text in TEXTS]
    assert [ids.tolist() for ids in ds.as_numpy_iterator()] == expected * 500
    assert len(counting.calls) < 200
    assert fl.tokenize(TEXTS[0], tokenizer).numpy().tolist() == expected[0][:-1]


def test_an_earlier_call_of_transformers_truncates_nothing(tokenizer):
    wrapped = pytest.importorskip("transformers").PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<end>"
    )
    expected = wrapped(TEXTS)["input_ids"]
    wrapped(TEXTS, truncation=True, max_length=2, padding=True)
    ds = Dataset.from_tensor_slices(TEXTS).map(lambda text: fl.tokenize(text, wrapped))
    assert [ids.tolist() for ids in ds.as_numpy_iterator()] == expected


def test_what_cannot_be_tokenized_says_why(tokenizer):
    texts = Dataset.from_tensor_slices([b"one"] * 20 + [b"\xff"] + [b"two"] * 20)
    ds = texts.map(lambda text: fl.tokenize(text, tokenizer))
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"(?s)utf-8.*element 20"):
        list(ds)
    assert len(list(ds.ignore_errors())) == 40
    with pytest.raises(ValueError, match=r"before batch\(\)"):
        texts.batch(2).map(lambda text: fl.tokenize(text, tokenizer))
    with pytest.raises(TypeError, match="numpy_map"):
        fl.tokenize("one", str.split)
    tokenizer.enable_padding()
    with pytest.raises(ValueError, match="no_padding"):
        fl.tokenize("one", tokenizer)


def documents(sizes):
    """Consecutive numbers from 1, in sequences of these lengths."""
    ends = np.cumsum(sizes, dtype=np.int64) + 1
    return Dataset.from_tensor_slices((ends - np.array(sizes, np.int64), ends)).map(fl.ops.range)


def test_a_window_fills_rows_that_order_leaves_a_fifth_empty():
    sizes = np.random.default_rng(0).lognormal(0, 1, 5000)
    sizes = np.ceil(sizes / sizes.mean() * 256 / 3).astype(int)

    def fill(**options):
        tokens = np.array([row[0] for row in documents(sizes).pack(256, **options)])
        assert np.array_equal(np.sort(tokens[tokens > 0]), np.arange(sum(sizes)) + 1)
        return np.mean(tokens > 0)

    assert fill(window=1000) > 0.98
    assert fill() < 0.85


@given(st.lists(st.integers(0, 12), max_size=20), st.integers(1, 15), st.integers(1, 9))
def test_a_window_keeps_sequences_whole_and_spreads_scalars(sizes, length, window):
    ds = documents(sizes).enumerate(1).map(lambda number, x: {"x": x, "number": number})
    segments = []
    for packed, ids, positions in ds.pack(length, window=window).as_numpy_iterator():
        assert not packed["number"][ids == 0].any()
        for own in (ids == number for number in range(1, ids.max() + 1)):
            assert positions[own].tolist() == list(range(own.sum()))
            segments.append((*set(packed["number"][own]), packed["x"][own].tolist()))
    whole = [(number, x.numpy().tolist()) for number, x in enumerate(documents(sizes), 1)]
    cut = [(n, x[at : at + length]) for n, x in whole for at in range(0, len(x), length)]
    assert sorted(segments) == cut


def test_causal_lm_keeps_labels_and_puts_no_loss_across_documents_or_on_padding():
    def first(ds):
        row = next(ds.pack(6).map(fl.causal_lm).as_numpy_iterator())
        assert {row[key].dtype.name for key in ("input_ids", "position_ids", "labels")} == {"int64"}
        return {key: value.tolist() for key, value in row.items()}

    ids = documents([3, 2]).map(lambda x: fl.ops.cast(x, "uint16"))
    shared = {"input_ids": [1, 2, 3, 4, 5, 0], "position_ids": [0, 1, 2, 0, 1, 0]}
    assert first(ids) == shared | {"labels": [-100, 2, 3, -100, 5, -100]}
    own = documents([3, 2]).map(
        lambda x: {"input_ids": x, "labels": -50 * x, "weight": 0.5, "attention_mask": x}
    )
    more = {"labels": [-100, -100, -150, -100, -250, -100], "weight": [0.5] * 5 + [0]}
    assert first(own) == shared | more
    with pytest.raises(ValueError, match=r"'input_ids'.*\['x'\]"):
        first(ids.map(lambda x: {"x": x}))


def test_a_model_gives_a_packed_row_the_loss_of_its_documents_alone():
    torch, transformers = map(pytest.importorskip, ["torch", "transformers"])
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = transformers.LlamaConfig(
        vocab_size=16, num_hidden_layers=1, initializer_range=1.0, **sizes
    )
    model = transformers.LlamaForCausalLM(config)
    (batch,) = documents([5, 5]).pack(12).map(fl.causal_lm).batch(1).to_torch()
    apart = torch.arange(1, 11).reshape(2, 5)
    torch.testing.assert_close(
        model(**batch, use_cache=False).loss, model(apart, labels=apart).loss
    )


def mixture(weights, index=0, count=1, tokenize=None, **packing):
    """Corpus n has the tokens from n million on, and documents of its own lengths."""

    def corpus(n):
        numbers = Dataset.range(4000).shard(count, index).shuffle(seed=0).repeat()
        numbers = numbers.map(tokenize) if tokenize else numbers
        ids = numbers.map(lambda x: n * 10**6 + x * 100 + fl.ops.range(1 + x % (3 + 20 * n)))
        return ids.pack(16, **packing or {"split": True})

    return Dataset.sample_from_datasets(list(map(corpus, range(len(weights)))), weights, seed=0)


def in_parts(ranks=1, rank=0, weights=(5, 3, 2), count=16, **options):
    ds = Dataset.from_parts(lambda *which: mixture(weights, *which, **options), count)
    return ds.map(lambda ids, *_: ids).batch(32).distribute(ranks, rank).as_numpy_iterator()


def global_batches(iterators, steps):
    """The ranks hold the rows in turn."""
    shares = [taken(iterator, steps) for iterator in iterators]
    return [np.stack(step, 1).reshape(-1, 16).tolist() for step in zip(*shares, strict=True)]


def test_weights_are_shares_of_tokens_and_parts_do_not_draw_in_step():
    corpora = np.array(taken(in_parts(), 600)) // 10**6
    assert np.bincount(corpora.ravel()) / corpora.size == pytest.approx([0.5, 0.3, 0.2], abs=0.01)
    assert np.ptp(corpora[:, :16, 0], axis=1).all()


@pytest.mark.parametrize("packing", [{}, {"window": 20}])
def test_a_job_saved_on_8_ranks_goes_on_with_the_same_batches_on_2_or_16(packing):
    expected = global_batches([in_parts(weights=[1, 1], **packing)], 30)
    savers = [in_parts(8, rank, [1, 1], **packing) for rank in range(8)]
    assert global_batches(savers, 20) == expected[:20]
    states = json.loads(json.dumps([saver.state_dict() for saver in savers]))
    for ranks in 2, 16:
        resumed = [in_parts(ranks, rank, [1, 1], **packing) for rank in range(ranks)]
        for iterator in resumed:
            iterator.load_state_dict(states)
        assert global_batches(resumed, 10) == expected[20:]
    savers[3].load_state_dict(states[3])
    assert taken(savers[3], 1)[0].tolist() == expected[20][3::8]


def test_with_new_weights_each_corpus_goes_on_from_its_own_place():
    def rows(iterator, count):
        return [ids.tolist() for ids, _, _ in taken(iterator, count)]

    saver, resumed = (mixture(weights).as_numpy_iterator() for weights in ([9, 1], [1, 9]))
    before = rows(saver, 200)
    resumed.load_state_dict(saver.state_dict())
    after = rows(resumed, 200)
    assert sum(row[0] >= 10**6 for row in after) > 150
    for n in range(2):
        own = [row for row in before + after if row[0] // 10**6 == n]
        assert own == rows(mixture([1 - n, n]).as_numpy_iterator(), len(own))


def test_new_weights_are_refused_where_a_stage_would_draw_again():
    def scanned(weights):
        return iter(mixture(weights).scan(0, lambda total, row: (total, row)))

    next(saver := scanned([1, 2]))
    with pytest.raises(ValueError, match=r"other weights.*scan"):
        scanned([2, 1]).load_state_dict(saver.state_dict())


def test_a_rank_runs_only_its_own_parts():
    seen = []

    def note(number):
        seen.append(int(number))
        return number

    iterator = in_parts(8, 3, [1], 8, tokenize=note)
    seen.clear()
    taken(iterator, 50)
    assert {number % 8 for number in seen[8:]} == {3}  # Before them, each part's spec is learnt.


def test_what_goes_wrong_with_parts_says_what_to_do():
    with pytest.raises(ValueError, match="3 ranks must divide both the 16 parts"):
        next(in_parts(3, 0))
    with pytest.raises(fl.errors.OutOfRangeError, match=r"Part 1 .* after 3 elements.*repeat\(\)"):
        list(Dataset.from_parts(lambda index, _: Dataset.range(9 - 6 * index), 2))
    corpora = [documents(sizes).repeat().pack(4) for sizes in ([3], [])]
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"Dataset 1 .* no token.*weight 0"):
        taken(iter(Dataset.sample_from_datasets(corpora, seed=0)), 99)

    savers, alone = [in_parts(2, rank, [1], 2) for rank in range(2)], in_parts(1, 0, [1], 2)
    next(savers[0])
    with pytest.raises(ValueError, match="after the same step"):
        alone.load_state_dict([saver.state_dict() for saver in savers])
    alone.load_state_dict([savers[0].state_dict()])
    with pytest.raises(
        fl.errors.FailedPreconditionError, match=r"also runs \[1\].*list of them all"
    ):
        next(alone)


def test_a_corpus_of_empty_documents_is_an_error_and_no_hang():
    with pytest.raises(fl.errors.InvalidArgumentError, match="no token"):
        next(iter(documents([0, 0]).repeat().pack(4)))
