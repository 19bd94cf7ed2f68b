"""The measurements beside the races. Each takes the settings, and returns Markdown."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import preparing
import psutil
from contestants import HERE, Contestant, environment, paired_ratio, rates_in_turns
from races import PAIR, race
from suite.race import suite
from tables import mebibytes, table, with_spread

SAMPLES_A_SECOND = 200
ON_PHOTOS = {"pets": "Feedline", "recipe": "front door"}


def _output_of(settings, *command, python=sys.executable):
    options = {"cwd": HERE, "env": environment(settings.inputs), "text": True}
    return subprocess.check_output([python, *map(str, command)], **options).strip()


def epochs(settings):
    rows = []
    for workload in "pets", "digits", "taxi", "sentences", "arrays":
        with contextlib.ExitStack() as stack:
            contestant = Contestant(stack, "Feedline", workload, settings.inputs)
            peaks = {1: contestant.peak}
            for epoch in range(2, 11):
                contestant.seconds_per_epoch(0)
                peaks[epoch] = contestant.peak
        rows.append([workload, *(mebibytes(peaks[epoch]) for epoch in (1, 2, 5, 10))])
    header = ["Workload", "Epoch 1", "2", "5", "10"]
    return f"Feedline's peak memory in MiB, up to the end of each epoch.\n\n{table(header, rows)}"


def budget(settings):
    size = 2**30 // settings.shrink
    cases = {
        "epoch": "An epoch",
        "rank": "An epoch, on one rank of 8",
        "restore": "One batch in mid-epoch",
    }
    rows = []
    for group in 2_500_000 // settings.shrink, 10**8 // settings.shrink:
        with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
            _output_of(settings, "budget.py", "write", folder, size, group)
            for case, name in cases.items():
                output = _output_of(settings, "budget.py", "measure", folder, size, case)
                peak, added, share = json.loads(output)
                figures = mebibytes(peak), mebibytes(added), f"{share:.0%}"
                rows.append([f"{group / 1e6:g}", name, *figures])
    header = ["MB a group", "Work", "Peak MiB", "Added by the loop", "Bytes read, of the files'"]
    return (
        f"Shuffled Parquet of ten times a budget of {mebibytes(size)} MiB.\n\n{table(header, rows)}"
    )


def scale(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        _output_of(settings, "scale.py", "write", folder, 10**7 // settings.shrink)
        return _output_of(settings, "scale.py", "measure", folder)


def cold(settings):
    rows = []
    for records in "pets", "taxi":
        results = [race(f"cold_{records}{order}", settings) for order in ("", "_shuffled")]
        for name in PAIR:
            in_order, shuffled = (result.rates[name] for result in results)
            share = statistics.median(shuffled) / statistics.median(in_order)
            figures = with_spread(in_order), with_spread(shuffled), f"{share:.0%}"
            rows.append([records, name, *figures, mebibytes(results[1].peaks[name])])
    header = ["Records of", "Loader", "In order", "Shuffled", "Share", "MiB when shuffled"]
    return (
        "Raw records a second, from files that are dropped from the page cache before each epoch. "
        "The shuffle covers all records, so TensorFlow reads them in order into its buffer."
        f"\n\n{table(header, rows)}"
    )


def gil(settings):
    seconds = max(round(15 * settings.seconds), 1)
    rows = []
    for workload, name in (ON_PHOTOS | {"taxi": "Feedline"}).items():
        with contextlib.ExitStack() as stack:
            contestant = Contestant(stack, name, workload, settings.inputs)
            command = [
                *(Path(sys.executable).with_name("py-spy"), "record", f"--pid={contestant.pid}"),
                *("--gil", "--idle", "--nonblocking", "--format=raw"),
                *(f"--rate={SAMPLES_A_SECOND}", f"--duration={seconds}"),
                f"--output={contestant.scratch / 'stacks'}",
            ]
            process = psutil.Process(contestant.pid)
            cpu, wall = sum(process.cpu_times()[:2]), time.perf_counter()
            spy = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            epochs = []
            while spy.poll() is None:
                epochs.append(contestant.seconds_per_epoch(settings.seconds))
            cores = (sum(process.cpu_times()[:2]) - cpu) / (time.perf_counter() - wall)
            if not (counts := re.search(r"Samples: (\d+) Errors: (\d+)", spy.stdout.read())):
                sys.exit("py-spy took no samples. It needs the right to trace other processes.")
        # A sample fails when the stack changes as it is read, which takes the GIL.
        held = sum(map(int, counts.groups())) / (seconds * SAMPLES_A_SECOND)
        each = held * statistics.mean(epochs) / contestant.output["count"] * 1e6
        rows.append([workload, f"{each:.3g}", f"{held / cores:.1%}", f"{cores:.2f}"])
    header = ["Workload", "µs an example", "Of the CPU time", "Cores busy"]
    return (
        f"The time in which a thread holds the GIL, from {seconds * SAMPLES_A_SECOND:,} samples by "
        "`py-spy --gil`. Its share of the CPU time bounds the scaling."
        f"\n\n{table(header, rows)}"
    )


def cores(settings):
    usable = sorted(os.sched_getaffinity(0))
    counts = sorted({min(2**power, len(usable)) for power in range(10)})
    rows = []
    for workload, name in ON_PHOTOS.items():
        with contextlib.ExitStack() as stack:
            contestants = {}
            for count in counts:  # A process inherits them, and the last are all again.
                os.sched_setaffinity(0, usable[:count])
                contestants[count] = Contestant(stack, name, workload, settings.inputs)
            photos = contestants[1].output["count"]
            rates = rates_in_turns(contestants, photos, settings.rounds, settings.seconds)
        gains = (f"{paired_ratio(rates[count], rates[1]):.1f}×" for count in counts[1:])
        rows.append([workload, with_spread(rates[1]), *gains])
    header = ["Workload", "1 core", *map(str, counts[1:])]
    return f"Photos a second on one core, and the gain from more.\n\n{table(header, rows)}"


def store(settings):
    """s3fs is in the development environment."""
    subprocess.run([HERE.parent / "install-seaweedfs"], stdout=sys.stderr, check=True)
    dev = subprocess.check_output([HERE.parent / "environment", "dev"], text=True).strip()
    arguments = settings.inputs, settings.rounds, settings.seconds
    return _output_of(settings, "store.py", *arguments, python=f"{dev}/bin/python")


def hugging_face(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        count = 50_000 // settings.shrink
        return _output_of(settings, "hugging_face_race.py", folder, count, settings.rounds)


def parquet(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        count = 60_000 // settings.shrink
        return _output_of(settings, "parquet_race.py", folder, count, settings.rounds)


def tar(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        count = 16_000 // settings.shrink
        return _output_of(settings, "tar_race.py", folder, count, settings.rounds)


def recipe(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        arguments = folder, settings.inputs / "prepared", settings.rounds
        return _output_of(settings, "recipe_race.py", *arguments)


def processes(settings):
    return _output_of(settings, "processes_race.py", 2560 // settings.shrink, settings.rounds)


def packing(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        arguments = folder, settings.samples.resolve(), 80_000 // settings.shrink, settings.rounds
        return _output_of(settings, "packing_race.py", *arguments)


def restoring(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        sizes = 100_000 // settings.shrink, settings.rounds
        return _output_of(settings, "restoring.py", folder, settings.samples, *sizes)


def tokens(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        count = 30_000_000 // settings.shrink
        return _output_of(settings, "tokens_race.py", folder, count, settings.rounds)


def importing(settings):
    with tempfile.TemporaryDirectory(dir=settings.inputs) as folder:
        size = 10**8 // settings.shrink
        return _output_of(settings, "importing.py", folder, size, settings.rounds)


def growth(settings):
    rows = [
        [f"{cost.examples:,}", *(f"{figure:,.1f}" for figure in cost[1:])]
        for count, example_bytes in preparing.GROWTH_CASES.values()
        for cost in preparing.growth(count // settings.shrink, example_bytes, settings.inputs)
    ]
    header = ["Examples", "MiB of data", "Seconds", "MiB held"]
    return f"Preparing a dataset, and one ten times as large.\n\n{table(header, rows)}"


STUDIES = {
    study.__name__: study
    for study in (
        suite,
        epochs,
        scale,
        cold,
        gil,
        cores,
        store,
        hugging_face,
        parquet,
        budget,
        tar,
        recipe,
        processes,
        packing,
        restoring,
        tokens,
        importing,
        growth,
    )
}
