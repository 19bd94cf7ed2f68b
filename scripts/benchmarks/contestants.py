"""The processes that compete: starting them, timing them in turns, and reading their memory."""

import contextlib
import json
import os
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from trial import seconds_per_epoch
from work import PETS, Work

HERE = Path(__file__).resolve().parent
MIB = 2**20


def environment(inputs, **more):
    """Bytecode is kept, as it is for an installed package."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return kept | {"FEEDLINE_CACHE_DIR": str(inputs / "cache"), "TF_CPP_MIN_LOG_LEVEL": "2"} | more


def peak_bytes(pid):
    """The most resident memory so far. Unlike getrusage's figure, it is not inherited."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


class Child:
    """A script of this folder that talks in lines. Its log is shown only if it fails."""

    def __init__(self, stack, command, env):
        self._log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self._process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, *command], cwd=HERE, env=env, text=True, process_group=0, **pipes
            )
        )
        self.pid = self._process.pid
        self._peak_with_workers = 0
        stack.callback(self._stop)

    def send(self, value):
        print(value, file=self._process.stdin, flush=True)

    def receive(self, watch_workers=False):
        while not select.select([self._process.stdout], [], [], 0.1 if watch_workers else 5)[0]:
            if self._process.poll() is not None:
                self._fail()  # Its workers keep the pipe open.
            if watch_workers:
                self._note_workers()
        return json.loads(self._process.stdout.readline() or self._fail())

    @property
    def peak(self):
        return max(peak_bytes(self.pid), self._peak_with_workers)

    def _note_workers(self):
        """Of a worker, only the pages that it shares with no other process are added."""
        with contextlib.suppress(psutil.Error):
            main = psutil.Process(self.pid)
            private = sum(worker.memory_full_info().uss for worker in main.children(recursive=True))
            self._peak_with_workers = max(self._peak_with_workers, main.memory_info().rss + private)

    def _fail(self):
        self._log.seek(0)
        sys.exit(f"{' '.join(map(str, self._process.args))} failed:\n{self._log.read()[-4000:]}")

    def _stop(self):
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)


class Contestant(Child):
    """A workload in a process of its own, warmed up by one epoch that gives its `output`."""

    def __init__(self, stack, name, workload, inputs, *options):
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=inputs)))
        places = f"--inputs={inputs}", f"--serve={self.scratch}"
        command = "trial.py", workload, f"--contestant={name}", *places, *options
        super().__init__(stack, command, environment(inputs))
        self.output = self.receive(watch_workers=True)

    def seconds_per_epoch(self, at_least):
        self.send(at_least)
        return self.receive()


class Starter:
    """The contestant of `start`, for which each epoch is a new process."""

    def __init__(self, name, inputs):
        self._command = "start.py", PETS, inputs / "prepared"
        self._environment = environment(inputs, CONTESTANT=name)
        self._start()

    def seconds_per_epoch(self, at_least):
        times = [self._start()]
        while sum(times) < at_least:
            times.append(self._start())
        return sum(times) / len(times)

    def _start(self):
        with contextlib.ExitStack() as stack:
            start = time.perf_counter()
            child = Child(stack, self._command, self._environment)
            self.output = {"digest": child.receive(), "count": 1}
            seconds = time.perf_counter() - start
            self.peak = child.peak
        return seconds


class Loop:
    """A contestant in this process: `epoch()` gives what to loop over."""

    def __init__(self, epoch):
        self._work = Work(epoch)

    def seconds_per_epoch(self, at_least):
        return seconds_per_epoch(self._work, at_least)


def paired_ratio(ours, theirs):
    """Of rates from the same rounds, which this machine's slow minutes change alike."""
    return statistics.median(a / b for a, b in zip(ours, theirs))


def require_equal(workload, outputs):
    """Ends the run unless all of `outputs`, a dict by contestant, are the same and not empty."""
    first, *others = outputs.values()
    if not first["count"] or any(output != first for output in others):
        lines = [f"  {name}: {output}" for name, output in outputs.items()]
        sys.exit("\n".join([f"The outputs of {workload} differ, or are empty:", *lines]))


def rates_in_turns(contestants, count, rounds, at_least):
    """Each contestant's items a second in each round. Every other round reverses the order."""
    rates = {name: [] for name in contestants}
    for number in range(rounds):
        for name in reversed(contestants) if number % 2 else contestants:
            rates[name].append(count / contestants[name].seconds_per_epoch(at_least))
    return rates
