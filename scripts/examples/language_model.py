"""Trains a tiny GPT-2 on a mixture of corpora, in one process or in several.

    torchrun --nproc-per-node 2 scripts/examples/language_model.py run.pt \\
        'web/*.parquet=0.6' 'code/*.jsonl=0.3' books.parquet=0.1

Each corpus has a column `text`. Kill it at any time. The same command goes on from the checkpoint
with the same global batches, on any number of processes that divides 8. Weights may change too.
"""

import argparse
import os
import zlib
from pathlib import Path

import torch
import transformers
from torch import distributed

import feedline as fl

RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
PARTS = 8


def mixture(weights, tokenizer, length):
    """Endless packed rows. Each token's `corpus` says where it is from."""

    def corpus(number, path, index, count):
        def tokenize(row):
            ids = fl.tokenize(row["text"], tokenizer, end=tokenizer.eos_token_id)
            return {"input_ids": ids, "corpus": number}

        own = fl.read(path, fl.datasets.even_splits("train", count)[index], columns=["text"])
        return own.shuffle(seed=index).repeat().map(tokenize).pack(length, split=True)

    def part(index, count):
        corpora = [corpus(number, path, index, count) for number, path in enumerate(weights)]
        return fl.Dataset.sample_from_datasets(corpora, list(weights.values()), seed=0)

    return fl.Dataset.from_parts(part, PARTS).map(fl.causal_lm)


def from_all_ranks(value):
    values = [value] * RANKS
    if RANKS > 1:
        distributed.all_gather_object(values, value)
    return values


def main(checkpoint, corpora, tokenizer, steps, length, batch_size, save_every):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer)
    weights = {path: float(weight) for path, weight in (each.rsplit("=", 1) for each in corpora)}
    loader = mixture(weights, tokenizer, length).batch(batch_size).distribute().to_torch()
    torch.manual_seed(0)
    sizes = {"n_positions": length, "n_embd": 16, "n_layer": 1, "n_head": 2}
    ends = dict.fromkeys(["bos_token_id", "eos_token_id"], tokenizer.eos_token_id)
    config = transformers.GPT2Config(vocab_size=len(tokenizer), **sizes, **ends)
    model = transformers.GPT2LMHeadModel(config)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    tokens, done = torch.zeros(len(weights), dtype=torch.int64), 0

    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loaders"])
        tokens, done = saved["tokens"], saved["step"]

    replica = torch.nn.parallel.DistributedDataParallel(model) if RANKS > 1 else model
    for step, batch in zip(range(done + 1, steps + 1), loader):
        own_tokens = batch.pop("corpus").flatten().bincount(minlength=len(weights))
        loss = replica(**batch, use_cache=False).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        digest = sum(zlib.crc32(row.numpy()) for row in batch["input_ids"])
        digests, counts = zip(*from_all_ranks((digest, own_tokens)))
        tokens += sum(counts)
        report(f"step {step}: batch {sum(digests):09x}, loss {loss.item():.2f}")
        if step % save_every == 0:
            saved = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step}
            saved |= {"loaders": from_all_ranks(loader.state_dict()), "tokens": tokens}
            if RANK == 0:
                torch.save(saved, f"{checkpoint}.new")
                os.replace(f"{checkpoint}.new", checkpoint)
    report("token shares: " + " ".join(f"{share:.3f}" for share in tokens / tokens.sum()))


def report(line):
    if RANK == 0:
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("corpora", nargs="+", metavar="PATH=WEIGHT")
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="a name or a folder")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--length", type=int, default=128, help="of a row, in tokens")
    parser.add_argument("--batch-size", type=int, default=16, help="over all processes")
    parser.add_argument("--save-every", type=int, default=50, metavar="STEPS")
    arguments = parser.parse_args()
    if RANKS > 1:
        distributed.init_process_group("gloo")
    main(**vars(arguments))
    if RANKS > 1:
        distributed.destroy_process_group()
