import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedline.datasets import even_splits, split_for_jax_process
from feedline.datasets.core import ReadInstruction, ShardedFileTemplate, SplitDict, SplitInfo
from feedline.datasets.metadata.slicing import AbstractSplit

LENGTHS = {"train": [38, 37, 37, 38], "test": [30], "none": [0]}


def selected(split, lengths=LENGTHS):
    return [tuple(part) for part in AbstractSplit.from_spec(split).ranges(lengths)]


@pytest.mark.parametrize(
    ("text", "start", "stop"),
    [
        ("train", 0, 150),
        ("train[:100]", 0, 100),
        ("train[-10:]", 140, 150),
        ("train[1_0:-1_0]", 10, 140),
        ("train[1%:3%]", 2, 4),
        ("train[10:20%]", 15, 30),
        ("train[:2.5%]", 0, 4),
        ("train[-10%:]", 135, 150),
        ("train[1shard]", 38, 75),
        ("train[-1shard]", 112, 150),
        ("train[1:3shard]", 38, 112),
        ("train[:-1shard]", 0, 112),
        ("train[:0shard]", 0, 0),
        ("test[-1%:]", 30, 30),
        ("test[:-1%]", 0, 30),
        ("none[:50%]", 0, 0),
    ],
)
def test_a_term_selects_a_range(text, start, stop):
    assert selected(text) == [(text.partition("[")[0], start, stop)]


def test_terms_add_up_and_all_follows_the_stored_order():
    assert selected("test[:2] + train[:1]+test[:2]") == [
        ("test", 0, 2),
        ("train", 0, 1),
        ("test", 0, 2),
    ]
    assert selected("all") == selected(ReadInstruction("train") + "test+none")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("trian", "Did you mean 'train'"),
        ("test[50%]", r"Did you mean 'test\[:50%\]'"),
        ("test[3]", r"test\[:3\]"),
        ("test[:31]", "only 30 examples"),
        ("test[:101%]", "100%"),
        ("test[:]", "Write terms"),
        ("test[::2]", "no step"),
        ("test[: 2]", "no spaces"),
        ("test[:1.5]", "whole number"),
        ("test[5:2]", "after its end"),
        ("test[1%:1shard]", "same unit"),
        ("train[4shard]", "4 shards"),
        ("all[:10]", "cannot be sliced"),
        ("train+", "joined by"),
        ("", "Write terms"),
    ],
)
def test_a_bad_split_says_what_to_write(text, advice):
    with pytest.raises(ValueError, match=advice):
        selected(text)


TOKENS = ["train", "test", "all", "shard", *"[]:%+-._ 01e٣", "99", "1" * 30]


@given(st.lists(st.sampled_from(TOKENS), max_size=9).map("".join) | st.text(max_size=20))
def test_any_text_is_refused_or_selects_examples_that_exist(text):
    try:
        ranges = selected(text)
    except ValueError as error:
        ranges, message = [], str(error)
        assert "split" in message
    assert all(0 <= start <= stop <= sum(LENGTHS[name]) for name, start, stop in ranges)


def test_whole_percents_drop_the_remainder():
    instruction = ReadInstruction("train", to=50, unit="%", rounding="pct1_dropremainder")
    assert selected(instruction) == [("train", 0, 50)]
    assert repr(instruction) == "ReadInstruction('train[:50%]', rounding='pct1_dropremainder')"
    with pytest.raises(ValueError, match="needs 100 examples"):
        selected(instruction, {"train": [99]})


@given(st.integers(0, 60), st.integers(1, 9), st.booleans())
def test_even_splits_cover_a_split_once(size, count, drop):
    shares = even_splits("a", count, drop_remainder=drop)
    runs = [range(*selected(share, {"a": [size]})[0][1:]) for share in shares]
    assert [i for run in runs for i in run] == list(range(size - size % count * drop))
    sizes = [len(run) for run in runs]
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] - sizes[-1] <= (not drop)


def test_a_jax_process_gets_its_share_of_each_term():
    share = split_for_jax_process("train[:11]+test", process_index=1, process_count=3)
    assert selected(share) == [("train", 4, 8), ("test", 10, 20)]


def test_any_expression_is_a_key_of_the_splits():
    template = ShardedFileTemplate("folder", "demo", "train")
    splits = SplitDict([SplitInfo("train", LENGTHS["train"], 2048, template)])
    part = splits["train[30:80]"]
    assert (part.num_examples, part.num_shards) == (50, 3)
    assert [(p.skip, p.take) for p in part.file_instructions] == [(30, 8), (0, 37), (0, 5)]
    assert part.filenames[1] == "demo-train.tfrecord-00001-of-00004"
    assert "train" in splits
    assert "test" not in splits
    assert str(splits["train"].num_bytes) == "2.00 KiB"
