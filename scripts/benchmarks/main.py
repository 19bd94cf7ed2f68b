"""Times Feedline beside TensorFlow, Grain and PyTorch's DataLoader, and prints Markdown.

Each contestant has a process of its own. Its first epoch is not timed: it warms up, and the run
fails unless its output equals that of the others. Then the contestants take turns.

To profile one workload alone, see scripts/benchmarks/trial.py.
"""

import argparse
import compileall
import importlib.metadata
import os
import platform
import re
import sys
from pathlib import Path

import inputs
import psutil
import races
from contestants import HERE
from studies import STUDIES
from trial import INPUTS

ROOT = HERE.parents[1]
NAMES = [*races.WORKLOADS, *STUDIES]
PACKAGES = ["feedline", "tensorflow", "tensorflow-datasets", "grain", "torch", "numpy"]


def parse_settings():
    parser = argparse.ArgumentParser(
        "scripts/benchmark", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("names", metavar="NAME", nargs="*", help=f"all of these by default:\n{' '.join(NAMES)}")
    add("--rounds", type=int, metavar="N", help="turns for each contestant (3)")
    add("--pair", action="store_true", help="only Feedline and TensorFlow")
    add("--only", nargs="+", default=[], metavar="PIPELINE", help="of the suite, only these")
    add("--cpu", action="store_true", help="time the suite by CPU time, as on a busy machine")
    add("--quick", action="store_true", help="small inputs and one round, to see that it runs")
    add(
        "--samples",
        type=Path,
        metavar="DIR",
        default=ROOT.parent / "shared" / "data",
        help="the real files from which the inputs in build/benchmark are made:\n"
        "pets/{images,annotations}, mnist/t10k-*.gz, ptb/ptb.train.txt and\n"
        "tfrecords/tf_transform_taxi.tfrecord.gz",
    )
    settings = parser.parse_args()
    if unknown := [name for name in settings.names if name not in NAMES]:
        parser.error(f"there is no {unknown[0]!r}: choose from {', '.join(NAMES)}")
    size, settings.shrink, settings.seconds, rounds = (
        ("quick", 20, 0.05, 1) if settings.quick else ("full", 1, 1.0, 3)
    )
    settings.inputs = INPUTS / size
    settings.rounds = rounds if settings.rounds is None else settings.rounds
    if settings.rounds < 1:
        parser.error("--rounds must be at least 1")
    return settings


def hardware():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Linux, "
        f"Python {platform.python_version()}; {versions}."
    )


def announced(names):
    for name in names:
        print(f"Running {name}", file=sys.stderr)
        yield name


def main():
    settings = parse_settings()
    names = settings.names or NAMES
    os.environ["FEEDLINE_CACHE_DIR"] = str(settings.inputs / "cache")
    inputs.ensure(settings.inputs, settings.samples, settings.shrink)
    for package in "api", "engine", "pipeline", "datasets", "compat":
        compileall.compile_dir(ROOT / package, quiet=1)

    print(
        f"`{' '.join(['scripts/benchmark', *sys.argv[1:]])}` on {hardware()} A timing is the "
        f"median of {settings.rounds} rounds, ± half their range.\n",
        flush=True,
    )
    raced = announced(name for name in races.WORKLOADS if name in names)
    if results := {name: races.race(name, settings) for name in raced}:
        print(races.report(results), end="\n\n", flush=True)
    for name in announced(name for name in STUDIES if name in names):
        print(STUDIES[name](settings), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
