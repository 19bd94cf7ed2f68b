"""The benchmark runs, and its comparison of outputs can fail."""

import importlib
import re
import subprocess
import sys

import numpy as np
import pytest
from real_data import ROOT, needs_real_data

BENCHMARKS = ROOT / "scripts" / "benchmarks"
ROWS = np.arange(1, 13, dtype=np.float32).reshape(4, 3)


@pytest.fixture
def compare(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    work, contestants = map(importlib.import_module, ["work", "contestants"])

    def compare(batches, ordered=False):
        outputs = {"one": [ROWS[:2], ROWS[2:]], "other": batches}
        summaries = {name: work.summary(each, ordered) for name, each in outputs.items()}
        contestants.require_equal("rows", {n: {**s, "count": 4} for n, s in summaries.items()})

    return compare


def test_order_counts_only_where_nothing_is_shuffled(compare):
    shuffled = [ROWS[[3, 0]], ROWS[[2, 1]]]
    compare(shuffled)
    with pytest.raises(SystemExit, match="outputs of rows differ"):
        compare(shuffled, ordered=True)


@pytest.mark.parametrize(
    "batches",
    [
        [ROWS[:2], np.nextafter(ROWS[2:], np.float32(0))],
        [ROWS[:2], ROWS[[2, 2]]],
        [ROWS[:2], ROWS[2:3]],
        [ROWS[:2], ROWS[2:].view(np.int32)],
        [ROWS],
    ],
    ids=["last bit", "repeated row", "lost row", "dtype", "batch size"],
)
def test_any_other_difference_ends_the_run(compare, batches):
    with pytest.raises(SystemExit, match="outputs of rows differ"):
        compare(batches)


@needs_real_data
def test_a_quick_run_prints_a_ratio():
    command = [sys.executable, BENCHMARKS / "main.py", "--quick", "taxi"]
    assert re.search(r"^\| taxi \|.*\| [\d.]+×", subprocess.check_output(command, text=True), re.M)


@pytest.mark.parametrize(
    ("theirs", "words"),
    [
        ([ROWS * np.float32(1.001)], "array 0 has"),
        ([ROWS[::-1]], "array 0 has"),
        ([ROWS.astype(np.float64)], "against float64"),
        ([ROWS, ROWS], "1 arrays against 2"),
        ([], "no output"),
    ],
)
def test_the_suite_forgives_only_rounding(monkeypatch, theirs, words):
    monkeypatch.syspath_prepend(BENCHMARKS)
    outputs = importlib.import_module("suite.outputs")
    assert not outputs.difference([ROWS], [np.nextafter(ROWS, 0)], outputs.Check.VALUES)
    assert words in outputs.difference([ROWS], theirs, outputs.Check.VALUES)


@needs_real_data
def test_the_suite_runs_a_chosen_few():
    command = [sys.executable, BENCHMARKS / "main.py", "--quick", "suite", "--only", "cond", "join"]
    printed = subprocess.check_output(command, text=True)
    assert "Over 2 short pipelines" in printed
    assert sorted(re.findall(r"^\| (\w+) \|.*×", printed, re.M)) == ["cond", "join"]


def test_the_tar_race_finds_equal_values_and_prints_a_ratio(tmp_path):
    command = [sys.executable, BENCHMARKS / "tar_race.py", tmp_path, "160", "1"]
    assert re.search(r"^\| 2,000 \|.*\| [\d.]+×", subprocess.check_output(command, text=True), re.M)
