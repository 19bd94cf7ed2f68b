"""Runs one workload for one contestant. Use it alone to profile, once the inputs are made:

py-spy record --native -- .venv-peers/bin/python scripts/benchmarks/trial.py taxi --seconds 10
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from work import Places, summary

INPUTS = Path(__file__).resolve().parents[2] / "build" / "benchmark"
MODULES = {
    "Feedline": "workloads",
    "TensorFlow": "workloads",
    "front door": "front_door",
    "Grain": "with_grain",
    "DataLoader": "with_torch",
    "decoding alone": "decoding_alone",
}


def seconds_per_epoch(work, at_least, clock=time.perf_counter):
    """Every contestant is consumed by this loop, in whole epochs."""
    epochs = spent = 0
    while not epochs or spent < at_least:
        work.reset()
        start = clock()
        for _ in work.epoch():
            pass
        spent += clock() - start
        epochs += 1
    return spent / epochs


def checked_epoch(work):
    work.reset()
    output = summary(work.epoch(), work.ordered)
    return {**output, "count": output["batches" if work.counts_batches else "rows"]}


def reply_channel():
    replies = open(os.dup(1), "w")  # noqa: SIM115
    os.dup2(2, 1)  # What the libraries print is no reply.
    return replies


def serve(work, replies):
    """Replies with the summary of a first epoch, and then with a timing for each line it reads."""
    print(json.dumps(checked_epoch(work)), file=replies, flush=True)
    for line in sys.stdin:
        print(seconds_per_epoch(work, float(line)), file=replies, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload")
    parser.add_argument("--contestant", choices=MODULES, default="Feedline")
    parser.add_argument("--inputs", type=Path, default=INPUTS / "full")
    parser.add_argument("--data-dir", help="where else Pet and MNIST are prepared")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--serve", type=Path, metavar="SCRATCH", help=argparse.SUPPRESS)
    args = parser.parse_args()

    replies = reply_channel()
    os.environ["CONTESTANT"] = args.contestant
    os.environ["FEEDLINE_CACHE_DIR"] = str(args.inputs / "cache")
    workload = getattr(importlib.import_module(MODULES[args.contestant]), args.workload)
    places = Places(args.inputs, args.data_dir or str(args.inputs / "prepared"), args.serve)
    if args.serve:
        return serve(workload(places), replies)
    with tempfile.TemporaryDirectory(dir=args.inputs) as scratch:
        work = workload(places._replace(scratch=Path(scratch)))
        first, later = seconds_per_epoch(work, 0), seconds_per_epoch(work, args.seconds)
    return print(f"First epoch {first:.4f} s, later ones {later:.4f} s", file=replies, flush=True)


if __name__ == "__main__":
    main()
