"""Packed rows, from text and from stored ids, beside the tokenizer, Hugging Face and Grain."""

import itertools
import sys
import zlib
from pathlib import Path

import datasets
import grain
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers
from contestants import Loop, paired_ratio, rates_in_turns, require_equal
from tables import table, with_spread

import feedline as fl
from feedline.engine.ragged import RaggedTensor

LENGTH, BATCH, WINDOW, GROUP = 1024, 16, 1000, 1000
END = 50256
MEAN_LINES = {"Long": 40, "Short": 2}
MEAN_IDS = {"Long": 1000, "Short": 100}
IDS_FOR_EACH_LINE = 40
AT_LEAST = 0.3
ONE_THREAD = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)  # Its advice for memory.


def log_normal(mean, total):
    """Where each of some runs starts and stops, which together are about `total` long."""
    sizes = np.random.default_rng(0).lognormal(np.log(mean) - 0.5, 1, max(total // mean, 1))
    return list(itertools.pairwise([0, *sizes.round().clip(1).astype(int).cumsum().tolist()]))


def documents(samples, mean_lines, total):
    """Runs of lines of Shakespeare and of the Wall Street Journal."""
    files = samples / "text/input.txt", samples / "ptb/ptb.train.txt"
    lines = itertools.cycle(x for file in files for x in file.read_text().splitlines(True))
    return ["".join(itertools.islice(lines, b - a)) for a, b in log_normal(mean_lines, total)]


def pack_ours(ids, **how):
    return ids.pack(LENGTH, **how).batch(BATCH).as_numpy_iterator


def split_by_grain(examples):
    rows = grain.experimental.ConcatThenSplitIterDataset(examples, length_struct={"ids": LENGTH})
    return rows.batch(BATCH)


def fit_by_grain(examples, bins):
    rows = grain.experimental.BestFitPackIterDataset(
        examples, length_struct={"ids": LENGTH}, num_packing_bins=bins, shuffle_bins=False
    )
    return rows.batch(BATCH)


def columns(batch):
    """The ids and the segments' numbers."""
    return batch[:2] if isinstance(batch, tuple) else (batch["ids"], batch["ids_segment_ids"])


def unpadded(batches):
    return (ids[segments > 0] for ids, segments in map(columns, batches))


def in_order(arrays):
    ids = np.concatenate([np.ravel(array) for array in arrays], dtype=np.int32)
    return {"count": len(ids), "digest": zlib.crc32(ids)}


def in_any_order(batches):
    segments = [
        ids[numbers == number]
        for batch in batches
        for ids, numbers in zip(*columns(batch))
        for number in range(1, numbers.max() + 1)
    ]
    return {"count": sum(map(len, segments)), "digest": sum(map(zlib.crc32, segments))}


def fastest_call(tokenizer):
    """What gives the ids of some texts: arrays from version 1 on, and lists before it."""
    if not hasattr(tokenizer, "compile"):
        return lambda texts: [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    encode = tokenizer.compile().encode_batch
    return lambda texts: [np.from_dlpack(encoding.ids_dlpack) for encoding in encode(texts)]


def ended(group):
    """The ids of all its texts, with `END` after each."""
    end = np.array([END])
    return np.concatenate([part for ids in group for part in (ids, end)], dtype=np.int32)


def with_hugging_face(path, encode, cache):
    """The recipe of its language-model scripts, but it keeps the rest of each group of texts.

    It gives no segments or positions.
    """

    def rows(texts):
        ids = ended(encode(texts))
        return {"ids": np.split(ids, range(LENGTH, len(ids), LENGTH))}

    texts = datasets.load_dataset(
        "parquet", data_files=path, split="train", streaming=True, cache_dir=cache
    )
    packed = texts.map(rows, input_columns="text", remove_columns="text", batched=True)
    return lambda: packed.iter(BATCH)


def with_grain(path, encode):
    """A thread tokenizes groups of texts ahead of the packer."""

    class Examples(grain.experimental.FlatMapTransform):
        max_fan_out = GROUP

        def flat_map(self, group):
            return [{"ids": np.concatenate([ids, [END]], dtype=np.int32)} for ids in group]

    rows = grain.experimental.ParquetIterDataset(path)
    groups = rows.batch(GROUP, batch_fn=lambda rows: encode([row["text"] for row in rows]))
    ahead = grain.experimental.ThreadPrefetchIterDataset(groups, prefetch_buffer_size=2)
    batches = split_by_grain(grain.experimental.FlatMapIterDataset(ahead, Examples()))
    return lambda: batches


def rates_of(epochs, outputs, rounds):
    """Thousands of tokens a second."""
    require_equal("packing", outputs)
    loops = {who: Loop(epoch) for who, epoch in epochs.items()}
    return rates_in_turns(loops, outputs["Feedline"]["count"] / 1000, rounds, AT_LEAST)


def figures(rates):
    ours, *others = rates.values()
    return [*map(with_spread, rates.values()), *(f"{paired_ratio(ours, x):.2f}×" for x in others)]


def from_text(texts, tokenizer, folder, rounds):
    encode = fastest_call(tokenizer)
    path = str(folder / f"train-{len(texts)}.parquet")
    pq.write_table(pa.table({"text": texts}), path, GROUP)
    groups = [texts[start : start + GROUP] for start in range(0, len(texts), GROUP)]
    ids = fl.read(path).map(lambda row: fl.tokenize(row["text"], tokenizer, end=END))
    epochs = {
        "Feedline": pack_ours(ids, split=True),
        "Tokenizer": lambda: map(encode, groups),
        "HF": with_hugging_face(path, encode, str(folder / "cache")),
        "Grain": with_grain(path, encode),
    }
    tokens = {
        "Feedline": unpadded,
        "Tokenizer": lambda groups: map(ended, groups),
        "HF": lambda batches: (row for batch in batches for row in batch["ids"]),
        "Grain": unpadded,
    }
    outputs = {who: in_order(tokens[who](epoch())) for who, epoch in epochs.items()}
    return figures(rates_of(epochs, outputs, rounds))


def from_ids(mean, total, fit, rounds):
    """Grain's best fit refuses a sequence longer than a row, so for it they are cut beforehand."""
    spans = log_normal(mean, total)
    ids = np.random.default_rng(0).integers(END, size=spans[-1][1], dtype=np.int32)
    sequences = [ids[start:stop][: LENGTH if fit else None] for start, stop in spans]
    ragged = RaggedTensor.from_row_lengths(np.concatenate(sequences), list(map(len, sequences)))
    ours = fl.Dataset.from_tensor_slices(ragged)
    theirs = grain.MapDataset.source([{"ids": x} for x in sequences]).to_iter_dataset(ONE_THREAD)
    if fit:
        rows_of_a_window = sum(map(len, sequences)) * WINDOW // (len(sequences) * LENGTH)
        ours, theirs = pack_ours(ours, window=WINDOW), fit_by_grain(theirs, rows_of_a_window)
    else:
        ours, theirs = pack_ours(ours, split=True), split_by_grain(theirs)
    epochs = {"Feedline": ours, "Grain": lambda: theirs}
    batches = {who: list(epoch()) for who, epoch in epochs.items()}
    outputs = {who: in_any_order(x) if fit else in_order(unpadded(x)) for who, x in batches.items()}
    fills = [np.concatenate([columns(x)[1] > 0 for x in own]).mean() for own in batches.values()]
    return [*figures(rates_of(epochs, outputs, rounds)), *(f"{fill:.1%}" for fill in fills)]


def main(folder, samples, lines, rounds):
    datasets.disable_progress_bars()
    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
    tokenizer = tokenizers.Tokenizer.from_pretrained("openai-community/gpt2")
    print(
        f"Thousands of tokens a second, from text in Parquet to batches of {BATCH} rows of "
        f"{LENGTH:,}. GPT-2's tokenizer, of tokenizers {tokenizers.__version__}, alone gets "
        f"{GROUP:,} texts at a time from memory. HF is the streaming of datasets "
        f"{datasets.__version__}.\n"
    )
    text_lines = lines * (5 if hasattr(tokenizer, "compile") else 1)  # Version 1 is far quicker.
    rows = [
        [kind, *from_text(documents(samples, mean, text_lines), tokenizer, folder, rounds)]
        for kind, mean in MEAN_LINES.items()
    ]
    peers = "Tokenizer", "HF", "Grain"
    print(table(["Texts", "Feedline", *peers, *(f"To {peer}" for peer in peers)], rows))
    print(
        "\nThe same from arrays of ids in memory, of log-normal lengths. Grain's packers are "
        f"concat-then-split, and best fit with as many rows open as {WINDOW:,} sequences fill.\n"
    )
    rows = [
        [how, f"{mean:,}", *from_ids(mean, IDS_FOR_EACH_LINE * lines, fit, rounds)]
        for how, fit in (("split=True", False), (f"window={WINDOW}", True))
        for mean in MEAN_IDS.values()
    ]
    header = ["Packing", "Mean length", "Feedline", "Grain", "To Grain", "Fill", "Grain's fill"]
    print(table(header, rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
