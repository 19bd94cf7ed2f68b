"""Run by torchrun on two ranks: ways to divide 96 rows, right and wrong."""

import itertools
import json
import pickle
from pathlib import Path

import accelerate
import torch
from torch.utils.data import DataLoader, Subset

import feedline as fl
from feedline.compat import tf

ALL = fl.Dataset.range(96)


def rows(loader):
    return [row for batch in loader for row in batch.reshape(-1).tolist()]


def looped(ds, **workers):
    data = ds.to_torch()
    return rows(DataLoader(data, None, **workers) if workers else data)


def lines(*numbers):
    """The files have equal names and sizes."""
    paths = [f"{number}/rows.txt" for number in numbers]
    return fl.TextLineDataset(paths).map(lambda line: tf.strings.to_number(line, tf.int64))


def generated(values):
    return fl.Dataset.from_generator(lambda: values, tf.int64, [])


def shared():
    return ALL.shuffle(seed=0).batch(8).distribute()


def look_through_a_new_loader(rank):
    ds = shared()
    if rank == 0:
        next(iter(ds.to_torch()))
    return looped(ds)


def look_with_a_device(rank):
    loader = shared().to_torch("cpu")
    rows(loader)
    if rank == 0:
        rows(itertools.islice(loader, 4))
    return rows(loader)


def look_after_loading(rank):
    loader = shared().to_torch()
    first = rows(itertools.islice(loader, 5))
    loader.load_state_dict(loader.state_dict())
    if rank == 0:
        next(iter(loader))
    return first + rows(loader)


def pickle_of_rank_0(rank):
    saved = [pickle.dumps(shared().to_torch())]
    torch.distributed.broadcast_object_list(saved)
    return rows(DataLoader(pickle.loads(saved[0]), None, num_workers=rank))


def one_rank_first(rank):
    def batches():
        return ALL.batch(3)

    if rank == 0:
        return looped(batches())
    return looped(batches())


def look_through_workers(rank):
    loader = DataLoader(ALL.shuffle(seed=0).batch(2).distribute().to_torch(), None, num_workers=1)
    rows(loader)
    if rank == 0:
        next(iter(loader))
    return rows(loader)


def with_global_seed(rank):
    tf.random.set_seed(rank)
    try:
        return looped(ALL.shuffle(seed=0).shard(2, rank))
    finally:
        tf.random.set_seed(None)


def prepared(ds, epoch=None, **options):
    config = accelerate.DataLoaderConfiguration(**options)
    loader = DataLoader(data := ds.to_torch(), 4)
    loader = accelerate.Accelerator(cpu=True, dataloader_config=config).prepare(loader)
    if epoch is None:
        return rows(loader)
    data.set_epoch(epoch)
    return rows(loader) + rows(loader)


# Each is on a line of its own, since ranks match their loops by where they are made.
CASES = {
    "distributed": lambda r: looped(shared()),
    "with spawned workers": lambda r: looped(
        shared(), num_workers=1, multiprocessing_context="spawn"
    ),
    "shard": lambda r: looped(ALL.shuffle().shard(2, r)),
    "split slices": lambda r: looped(
        fl.read("all.csv", f"train[{50 * r}%:{50 * r + 50}%]").map(lambda row: row["x"])
    ),
    "own files": lambda r: looped(lines(r).shuffle()),
    "own files in turn": lambda r: [looped(lines((r + epoch) % 2)) for epoch in range(3)][-1],
    "own subset": lambda r: looped(fl.Dataset.from_source(Subset(range(96), range(r, 96, 2)))),
    "own filter": lambda r: looped(ALL.filter(lambda x: x % 2 == r)),
    "own generator": lambda r: looped(generated(range(r, 96, 2))),
    "equal generators": lambda r: looped(generated(range(96)).batch(8).distribute(), num_workers=2),
    "a look through a new loader": look_through_a_new_loader,
    "a look with a device": look_with_a_device,
    "a look after loading": look_after_loading,
    "own map": lambda r: looped(fl.Dataset.range(48).numpy_map(lambda x: 2 * x + r)),
    "a pickle": pickle_of_rank_0,
    "forgotten, with one rank first": one_rank_first,
    "rank 0 alone": lambda r: [] if r else looped(ALL),
    "every row": lambda r: looped(ALL.shuffle().distribute(1, 0)),
    "forgotten": lambda r: looped(ALL.shuffle().batch(8)),
    "forgotten, with workers": lambda r: looped(ALL.batch(8), num_workers=2),
    "forgotten, with seeds by rank": lambda r: looped(ALL.shuffle(seed=r)),
    "forgotten, over files": lambda r: looped(lines(0, 1).filter(lambda x: x >= 0)),
    "forgotten, over an object": lambda r: looped(
        fl.Dataset.from_source(Subset(range(96), [1, 2]))
    ),
    "forgotten, over a generator": lambda r: looped(generated(range(96))),
    "shard, then distribute": lambda r: looped(ALL.shard(2, r).batch(8).distribute()),
    "own files, then distribute": lambda r: looped(lines(r).batch(8).distribute()),
    "seeds by rank": lambda r: looped(ALL.shuffle(seed=r).batch(8).distribute()),
    "shard, with global seeds by rank": with_global_seed,
    "generators that differ late": lambda r: looped(
        generated([*range(95), r]).batch(8).distribute()
    ),
    "a look through workers": look_through_workers,
    "Accelerate": lambda r: prepared(ALL.shuffle()),
    "Accelerate, each rank reading": lambda r: prepared(ALL.shuffle(), dispatch_batches=False),
    "set_epoch under Accelerate": lambda r: prepared(ALL.shuffle(seed=0), 3),
    "distribute under Accelerate": lambda r: prepared(shared()),
    "shard under Accelerate": lambda r: prepared(ALL.shard(2, r), dispatch_batches=False),
}

if __name__ == "__main__":
    rank = accelerate.PartialState(cpu=True).process_index
    Path(str(rank)).mkdir()
    Path(f"{rank}/rows.txt").write_text("".join(f"{x:02}\n" for x in range(rank, 96, 2)))
    if rank == 0:
        Path("all.csv").write_text("\n".join(["x", *map(str, range(96))]))
    outcomes = {}
    for name, case in CASES.items():
        torch.distributed.barrier()
        try:
            outcomes[name] = case(rank)
        except ValueError as error:
            outcomes[name] = str(error)
    Path(f"rank{rank}.json").write_text(json.dumps(outcomes))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
