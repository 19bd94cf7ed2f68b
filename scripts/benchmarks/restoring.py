"""What a rank of 8 pays to restore the example language model's pipeline, early and late."""

import itertools
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tables import table
from tokenizers import Tokenizer

import feedline as fl

RANKS, LENGTH, BATCH, DOCUMENTS = 8, 128, 16, 40_000
WEIGHTS = {"web.parquet": 0.6, "code.jsonl": 0.3, "books.parquet": 0.1}


class Counting:
    def __init__(self, tokenizer):
        self._tokenizer, self.sizes = tokenizer.compile(), []
        self.decode_stream = self._tokenizer.decode_stream

    def encode_batch(self, texts, **options):
        self.sizes.append(len(texts))
        return self._tokenizer.encode_batch(texts, **options)


def write(folder, text):
    rng = np.random.default_rng(0)
    for name, mean in zip(WEIGHTS, [500, 200, 2000]):
        spans = zip(
            rng.integers(len(text) - 4 * mean, size=DOCUMENTS), rng.poisson(mean, DOCUMENTS)
        )
        texts = [text[start : start + size] for start, size in spans]
        if name.endswith(".jsonl"):
            (folder / name).write_text("".join(json.dumps({"text": x}) + "\n" for x in texts))
        else:
            pq.write_table(pa.table({"text": texts}), folder / name, 1000)


def batches(folder, tokenizer, ranks):
    def corpus(name, index, count):
        own = fl.read(folder / name, fl.datasets.even_splits("train", count)[index])
        ids = own.shuffle(seed=index).repeat().map(lambda row: fl.tokenize(row["text"], tokenizer))
        return ids.pack(LENGTH, split=True)

    def part(index, count):
        corpora = [corpus(name, index, count) for name in WEIGHTS]
        return fl.Dataset.sample_from_datasets(corpora, list(WEIGHTS.values()), seed=0)

    rows = fl.Dataset.from_parts(part, RANKS).map(fl.causal_lm)
    return rows.batch(BATCH).distribute(ranks, ranks - 1).as_numpy_iterator()


def advanced(iterator, steps):
    for _ in itertools.islice(iterator, steps):
        pass
    return iterator.state_dict()


def restore_seconds(iterator, state):
    with iterator:
        start = time.perf_counter()
        iterator.load_state_dict(state)
        next(iterator)
        return time.perf_counter() - start


def main(folder, samples, late, rounds):
    write(folder, (samples / "text" / "input.txt").read_text())
    tokenizer, early = Tokenizer.from_pretrained("openai-community/gpt2"), late // 100
    documents = {}
    for ranks in 1, RANKS:
        with batches(folder, counting := Counting(tokenizer), ranks) as iterator:
            advanced(iterator, late // 10)
        documents[ranks] = sum(counting.sizes)
    with batches(folder, tokenizer, RANKS) as iterator:
        states = {early: advanced(iterator, early), late: advanced(iterator, late - early)}
    seconds = {step: [] for step in states}
    for _, (step, state) in itertools.product(range(rounds), states.items()):
        seconds[step].append(restore_seconds(batches(folder, tokenizer, RANKS), state))
    print(
        f"One rank of {RANKS} mixes three corpora with GPT-2's tokenizer, in global batches of "
        f"{BATCH} rows of {LENGTH}. In {late // 10:,} steps it tokenizes "
        f"{documents[RANKS] / documents[1]:.1%} of the documents that a lone rank does.\n"
    )
    lines = [
        [f"{step:,}", f"{statistics.median(seconds[step]):.3f}", f"{len(json.dumps(state)):,}"]
        for step, state in states.items()
    ]
    print(table(["Step", "Seconds from loading to the first batch", "Bytes of state"], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
