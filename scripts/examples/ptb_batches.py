"""Batches the Penn Treebank's sentences in several ways, and prints the share of padding in each.

    python scripts/examples/ptb_batches.py ptb.train.txt

Any text with a sentence a line will do, if none is longer than the budget of a batch.
"""

import argparse

import numpy as np

import feedline as fl

ROWS, ROW_LENGTH = 32, 128
BUDGET = 1024
BOUNDARIES = [10, 15, 20, 25, 30, 40]


def length(ids):
    return fl.ops.shape(ids)[0]


def only_ids(ids, segment_ids, positions):
    return ids


def batchings(sentences):
    sizes = [ROWS] * (len(BOUNDARIES) + 1)
    bucketed = sentences.bucket_by_sequence_length(length, BOUNDARIES, sizes)
    # A budget pads as a plain batch does, unless sentences of like length come together.
    grouped = sentences.group_by_window(
        lambda ids: fl.ops.cast(length(ids) // 5, "int64"),
        lambda _, alike: alike.batch_by_tokens(BUDGET),
        window_size=1000,
    )
    return {
        "padded": sentences.padded_batch(ROWS),
        "bucketed": bucketed,
        "token budget": sentences.batch_by_tokens(BUDGET),
        "token budget, by length": grouped,
        "packed": sentences.pack(ROW_LENGTH).map(only_ids).batch(ROWS),
        "packed, split": sentences.pack(ROW_LENGTH, split=True).map(only_ids).batch(ROWS),
    }


def main(path):
    lines = fl.TextLineDataset(path)
    vocabulary = fl.Vocabulary.from_text(lines)
    sentences = lines.numpy_map(
        lambda line: vocabulary.encode([line]) + 1,  # 0 is left for the padding.
        output_signature=fl.TensorSpec([None], "int32"),
    )
    for name, dataset in batchings(sentences.cache().shuffle(seed=0)).items():
        counts = [(np.count_nonzero(batch), batch.size) for batch in dataset.as_numpy_iterator()]
        tokens, cells = np.sum(counts, axis=0)
        print(
            f"{name:24}{len(counts):7,} batches{tokens:11,} tokens{1 - tokens / cells:7.1%} padding"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("path")
    main(parser.parse_args().path)
