"""Runs a `feedline` command many times, killed each time at a chosen moment.

A moment is the n-th time that the command opens, makes, renames or deletes something in a folder.
Each run is a fork of one process, which saves starting Python again.
"""

import contextlib
import gc
import json
import os
import signal
import subprocess
import sys
import threading

from feedline.datasets.cli import main

_PRELOADED = (
    *("filelock", "gzip", "imagecodecs", "multiprocessing.pool", "multiprocessing.queues"),
    *("multiprocessing.synchronize", "netrc", "requests", "tarfile", "tqdm.auto", "zipfile"),
    *("feedline.datasets.catalog.mnist", "feedline.datasets.cli.prepare"),
    "feedline.datasets.cli.remove",
)
_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.rmtree"}


@contextlib.contextmanager
def dying_command():
    """Gives `run(arguments, folder, moment, delay)`, which says whether the command was killed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], **pipes) as process:

        def run(arguments, folder, moment, delay=0):
            request = [list(map(str, arguments)), str(folder), moment, delay]
            print(json.dumps(request), file=process.stdin, flush=True)
            status = int(process.stdout.readline())
            assert status in (0, -signal.SIGKILL)
            return status != 0

        yield run


def _run(arguments, folder, moment, delay):
    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def watch(event, details):
        nonlocal moment
        # `rmtree` names files relative to an open folder.
        if event in _EVENTS and (str(details[0]).startswith(folder) or event == "os.remove"):
            moment -= 1
            if moment == -1:
                threading.Timer(delay, die).start() if delay else die()

    os.dup2(2, 1)
    sys.addaudithook(watch)
    os._exit(main(arguments))


if __name__ == "__main__":
    for heavy in _PRELOADED:
        __import__(heavy)
    gc.freeze()  # Else each fork's collections would copy every page.
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _run(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
