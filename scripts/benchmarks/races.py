"""The workloads on which Feedline is timed beside TensorFlow and the other loaders."""

import contextlib
import statistics
from typing import NamedTuple

from contestants import Contestant, Starter, rates_in_turns, require_equal
from tables import mebibytes, table, with_spread
from work import summary

from feedline import datasets

WORKLOADS = "pets cache digits taxi sentences arrays ptb run build start".split()  # noqa: SIM905
PAIR = ["Feedline", "TensorFlow"]
LOADERS = ["Grain", "DataLoader"]
CEILING = "decoding alone"
GUESTS = {"pets": [*LOADERS, CEILING], "digits": LOADERS, "arrays": LOADERS}


class Result(NamedTuple):
    rates: dict[str, list[float]]
    peaks: dict[str, int]

    def ratio(self, other="TensorFlow"):
        return statistics.median(self.rates["Feedline"]) / statistics.median(self.rates[other])


def race(workload, settings):
    names = PAIR + ([] if settings.pair else GUESTS.get(workload, []))
    with contextlib.ExitStack() as stack:
        contestants = {
            name: Starter(name, settings.inputs)
            if workload == "start"
            else Contestant(stack, name, workload, settings.inputs)
            for name in names
        }
        outputs = {
            name: _read_back(each.scratch) if workload == "build" else each.output
            for name, each in contestants.items()
            if name != CEILING
        }
        require_equal(workload, outputs)
        count = outputs["Feedline"]["count"]
        rates = rates_in_turns(contestants, count, settings.rounds, settings.seconds)
        return Result(rates, {name: each.peak for name, each in contestants.items()})


def _read_back(data_dir):
    built = datasets.load("digits", split="train", data_dir=data_dir, download=False)
    output = summary(built.batch(1024), ordered=True)
    return {**output, "count": output["rows"]}


def report(results):
    """The tables of speed and of memory, from a dict of results by workload."""
    loaders = [name for name in LOADERS if any(name in each.rates for each in results.values())]
    speeds, memories, notes = [], [], []
    for workload, result in results.items():
        rates = {
            name: with_spread([1 / rate for rate in values], " s")
            if workload == "start"
            else with_spread(values)
            for name, values in result.rates.items()
        }
        guests = [rates.get(name, "") for name in loaders]
        row = workload, *map(rates.get, PAIR), f"{result.ratio():.2f}×", *guests
        speeds.append(row)

        peaks = {name: mebibytes(peak) for name, peak in result.peaks.items()}
        share = result.peaks["Feedline"] / result.peaks["TensorFlow"]
        guests = [peaks.get(name, "") for name in loaders]
        memories.append([workload, *map(peaks.get, PAIR), f"{share:.0%}", *guests])

        if CEILING in rates:
            share = result.ratio(CEILING)
            notes.append(
                f"Decoding alone gives {rates[CEILING]} photos and masks a second. `pets` runs at "
                f"{share:.0%} of that."
            )
    return "\n\n".join(
        [
            "Examples a second; runs a second for `ptb` and `run`; seconds for `start`. `cache` is "
            "`pets` from a file cache, after the first epoch.",
            table(["Workload", *PAIR, "Ratio", *loaders], speeds),
            *notes,
            "Peak resident memory in MiB, with the private memory of worker processes.",
            table(["Workload", *PAIR, "Share", *loaders], memories),
        ]
    )
