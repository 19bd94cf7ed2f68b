"""Runs the `feedline` command as a user does."""

import subprocess
import sys
import time


def command(*arguments):
    return [sys.executable, "-m", "feedline.datasets.cli", *map(str, arguments)]


def feedline(*arguments, **options):
    """The finished process, with its `stdout` and `stderr` as text."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The awaited state never came."
        time.sleep(0.005)
