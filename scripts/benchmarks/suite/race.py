"""Times the suite's pipelines in turns, one process for each library."""

import contextlib
import json
import pickle
import statistics
import sys

from contestants import Child, environment, paired_ratio, rates_in_turns
from races import PAIR
from tables import table, with_spread

from . import files, outputs

TURN = 0.04
"""The least time of a turn, as a share of a workload's."""


class _Library(Child):
    def __init__(self, stack, name, settings):
        command = ["-m", "suite.trial", f"--inputs={settings.inputs}", *["--cpu"] * settings.cpu]
        super().__init__(stack, command, environment(settings.inputs, CONTESTANT=name))

    def start(self, pipeline):
        self.send(json.dumps(pipeline))

    def first_output(self):
        with open(self.receive(), "rb") as file:
            return pickle.load(file)

    def seconds_per_epoch(self, at_least):
        self.send(at_least)
        return self.receive()


def suite(settings):
    files.ensure(settings.inputs, settings.samples)
    rates, differences = {}, {}
    with contextlib.ExitStack() as stack:
        libraries = {name: _Library(stack, name, settings) for name in PAIR}
        names, _ = (library.receive() for library in libraries.values())
        if unknown := [name for name in settings.only if name not in names]:
            sys.exit(f"The suite has no {unknown[0]!r}: choose from {', '.join(names)}")
        for name in settings.only or names:
            if difference := _difference(name, libraries.values()):
                differences[name] = difference
            rates[name] = rates_in_turns(libraries, 1, settings.rounds, TURN * settings.seconds)
    if differences:
        lines = [f"  {name}: {difference}" for name, difference in differences.items()]
        sys.exit("\n".join(["Feedline's outputs differ from TensorFlow's:", *lines]))
    return report(rates, "CPU" if settings.cpu else "wall")


def _difference(pipeline, libraries):
    """Runs the first epochs side by side, as they are not timed."""
    for library in libraries:
        library.start(pipeline)
    (ours, *rules), (theirs, *_) = (library.first_output() for library in libraries)
    return outputs.difference(ours, theirs, *rules)


def report(rates, clock):
    ratios = {name: paired_ratio(*map(each.get, PAIR)) for name, each in rates.items()}
    rows = [
        [
            name,
            *(with_spread([1000 / rate for rate in rates[name][library]]) for library in PAIR),
            f"{ratios[name]:.2f}×",
        ]
        for name in sorted(ratios, key=ratios.get)
    ]
    mean, slower = statistics.geometric_mean(ratios.values()), sum(x < 1 for x in ratios.values())
    return (
        f"Over {len(ratios)} short pipelines, Feedline's rate is {mean:.2f}× TensorFlow's in the "
        f"geometric mean, and {slower} are under 1. Milliseconds of {clock} time for an epoch, "
        f"the slowest first.\n\n{table(['Pipeline', *PAIR, 'Ratio'], rows)}"
    )
