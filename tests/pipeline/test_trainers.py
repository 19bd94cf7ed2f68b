"""Real runs on two ranks: the manual's recipes, and the mistakes that people make beside them."""

import json
from importlib.util import find_spec

import pytest
from launching import launch
from real_data import ROOT
from recipes import recipe

from feedline.pipeline import Dataset

pytest.importorskip("torch")

ROWS, STEPS = 48, 6
PROJECT = f"""
import itertools, os, signal
import torch
import feedline as fl

def examples():
    ds = fl.Dataset.range({ROWS}).map(lambda x: {{"ids": x}})
    return ds.filter(lambda x: x["ids"] >= 0) if os.environ["STREAM"] else ds

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.steps = torch.nn.Parameter(torch.ones(1)), itertools.count()

    def forward(self, ids):
        if next(self.steps) == int(os.environ["DIE_AT"]):
            torch.distributed.barrier()
            os.kill(os.getpid(), signal.SIGKILL)
        with open(f"rank{{torch.distributed.get_rank()}}", "a") as log:
            print(ids.tolist(), file=log)
        return {{"loss": (self.weight * ids).mean()}}
"""
# The script, the library that it needs, whether torchrun starts it, whether its data have no
# length, and the steps after which it is killed.
RUNS = {
    "torchrun": ("torch", "torch", True, True, [8]),
    "Lightning": ("lightning", "lightning", False, False, [8, 4]),
    "Lightning, a stream under torchrun": ("lightning", "lightning", True, True, [8]),
    "Accelerate": ("accelerate", "accelerate", True, False, [8]),
    "Trainer": ("trainer", "transformers", True, False, [8]),
}


@pytest.mark.parametrize(
    ("name", "library", "torchrun", "stream", "kills"), RUNS.values(), ids=RUNS
)
def test_a_killed_recipe_goes_on_with_the_next_batch(
    name, library, torchrun, stream, kills, tmp_path
):
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    (tmp_path / "project.py").write_text(PROJECT)
    (tmp_path / "train.py").write_text(recipe(f"{name}_train.py"))
    for step in *kills, -1:
        variables = {"DIE_AT": str(step), "STREAM": "1" * stream}
        done = launch("train.py", torchrun=torchrun, cwd=tmp_path, **variables)
        assert bool(done.returncode) == (step >= 0), done.stderr
    logs = [(tmp_path / f"rank{rank}").read_text().splitlines() for rank in range(2)]
    seen = [json.loads(first) + json.loads(second) for first, second in zip(*logs, strict=True)]
    batches = Dataset.range(ROWS).shuffle(seed=0).batch(ROWS // STEPS)
    assert seen == [x.numpy().tolist() for e in range(3) for x in batches.iterator(epoch=e)]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each case, what each rank got: rows, or the text of an error."""
    if not find_spec("accelerate"):
        pytest.skip("needs accelerate")
    folder = tmp_path_factory.mktemp("ranks")
    done = launch(ROOT / "tests" / "support" / "rank_cases.py", cwd=folder)
    assert done.returncode == 0, done.stderr
    ranks = [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(2)]
    return {case: [each[case] for each in ranks] for case in ranks[0]}


@pytest.mark.parametrize(
    "case",
    [
        "distributed",
        "with spawned workers",
        "shard",
        "split slices",
        "own files",
        "own files in turn",
        "own subset",
        "own filter",
        "own generator",
        "equal generators",
        "a look through a new loader",
        "a look with a device",
        "a look after loading",
        "own map",
        "a pickle",
        "rank 0 alone",
        "Accelerate",
        "Accelerate, each rank reading",
    ],
)
def test_each_row_is_seen_once(outcomes, case):
    assert [each for each in outcomes[case] if isinstance(each, str)] == []
    assert sorted(row for rows in outcomes[case] for row in rows) == list(range(96))


@pytest.mark.parametrize(
    ("case", "advice"),
    [
        ("forgotten", "distribute() to divide"),
        ("forgotten, with workers", "distribute() to divide"),
        ("forgotten, with seeds by rank", "distribute() to divide"),
        ("forgotten, with one rank first", "distribute() to divide"),
        ("forgotten, over files", "distribute() to divide"),
        ("forgotten, over an object", "distribute() to divide"),
        ("forgotten, over a generator", "distribute() to divide"),
        ("shard, then distribute", "leave distribute() out"),
        ("own files, then distribute", "leave distribute() out"),
        ("seeds by rank", "seed=1"),
        ("shard, with global seeds by rank", "same global seed"),
        ("generators that differ late", "would lose rows"),
        ("a look through workers", "next(ds.iterator(epoch=0))"),
        ("distribute under Accelerate", "without accelerator.prepare"),
        ("shard under Accelerate", "without accelerator.prepare"),
    ],
)
def test_a_mistake_is_refused_with_what_to_write(outcomes, case, advice):
    assert any(advice in each for each in outcomes[case] if isinstance(each, str))


def test_every_rank_may_ask_for_every_row(outcomes):
    assert list(map(sorted, outcomes["every row"])) == [list(range(96))] * 2


def test_an_epoch_that_was_set_holds_under_accelerate(outcomes):
    order = Dataset.range(96).shuffle(seed=0).batch(8)
    expected = [x for epoch in (3, 4) for b in order.iterator(epoch=epoch) for x in b.numpy()[:4]]
    assert outcomes["set_epoch under Accelerate"][0] == expected
