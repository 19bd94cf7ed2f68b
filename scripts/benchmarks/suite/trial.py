"""Runs pipelines of the suite for the library that CONTESTANT names. Alone, it serves to profile:

cd scripts/benchmarks && python -m cProfile -s tottime -m suite.trial map_fn --seconds 3
"""

import argparse
import json
import pickle
import sys
import tempfile
import time
from pathlib import Path

from library import tf
from trial import INPUTS, reply_channel, seconds_per_epoch
from work import Work

from . import images, numeric, outputs, sources, stages, text  # noqa: F401 (they register cases)
from .case import CASES, Data


def work_of(name, data):
    made = CASES[name].make(data)
    return Work(made if callable(made) else made.prefetch(tf.data.AUTOTUNE).__iter__)


def serve(data, clock, replies):
    """Replies with the names; then to a name with a first epoch, and to a number with a timing."""
    print(json.dumps(list(CASES)), file=replies, flush=True)
    for request in map(json.loads, sys.stdin):
        if isinstance(request, str):
            work, (_, check, tolerance) = work_of(request, data), CASES[request]
            reply = str(data.scratch / "output")
            with open(reply, "wb") as file:
                pickle.dump((outputs.kept(work.epoch(), check), check, tolerance), file)
        else:
            reply = seconds_per_epoch(work, request, clock)
        print(json.dumps(reply), file=replies, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="with none, it serves the race")
    parser.add_argument("--inputs", type=Path, default=INPUTS / "full")
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--cpu", action="store_true", help="count CPU time")
    args = parser.parse_args()

    replies, clock = reply_channel(), time.process_time if args.cpu else time.perf_counter
    with tempfile.TemporaryDirectory(dir=args.inputs) as scratch:
        data = Data(args.inputs, Path(scratch))
        if not args.names:
            serve(data, clock, replies)
        for name in args.names:
            work = work_of(name, data)
            first, later = (seconds_per_epoch(work, x, clock) * 1000 for x in (0, args.seconds))
            print(f"{name}: first {first:.1f} ms, later {later:.1f} ms", file=replies, flush=True)


if __name__ == "__main__":
    main()
