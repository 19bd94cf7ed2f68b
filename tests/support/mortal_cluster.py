"""A real Dask cluster on loopback, one of whose processes is killed at a chosen moment.

A moment is the n-th event that the scheduler sees: a client's arrival, or a task's change of state.
The processes are forks of one that has done the imports, so a cluster starts in a blink.
"""

import asyncio
import contextlib
import logging
import multiprocessing
import os
import signal
import threading

import distributed

_LOOPBACK = "127.0.0.1"
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__, "distributed", "feedline.datasets.writing.cluster"])


class _Killer(distributed.SchedulerPlugin):
    def __init__(self, victim, events, moment, delay):
        self.victim, self.events, self.moment, self.delay = victim, events, moment, delay

    def add_client(self, *arguments, **options):
        self.transition()

    def transition(self, *arguments, **options):
        self.events.value += 1
        if self.events.value == self.moment:
            kill = (self.victim.value, signal.SIGKILL)
            threading.Timer(self.delay, os.kill, kill).start() if self.delay else os.kill(*kill)


def _serve(make, addresses, *arguments):
    async def serve():
        async with make(*arguments) as server:
            addresses.send(server.address)
            await server.finished()

    logging.disable(logging.CRITICAL)
    asyncio.run(serve())


def _scheduler(killer):
    quiet = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    return distributed.Scheduler(host=_LOOPBACK, port=0, plugins=[killer], **quiet)


def _worker(scheduler):
    quiet = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    return distributed.Worker(scheduler, host=_LOOPBACK, nthreads=1, memory_limit=0, **quiet)


@contextlib.contextmanager
def mortal_cluster(moment=None, delay=0, *, kills="scheduler"):
    """Gives the scheduler's address, the shared count of events, and the process that may die."""
    victim, events = _processes.RawValue("i"), _processes.RawValue("i")
    with contextlib.ExitStack() as stack:

        def start(make, argument):
            addresses, sender = _processes.Pipe(duplex=False)
            process = _processes.Process(target=_serve, args=(make, sender, argument), daemon=True)
            process.start()
            sender.close()
            stack.callback(process.join)
            stack.callback(process.kill)
            return process, addresses

        scheduler, addresses = start(_scheduler, _Killer(victim, events, moment, delay))
        address = addresses.recv()
        workers = [start(_worker, address) for _ in range(2)]
        for _, addresses in workers:
            addresses.recv()
        doomed = scheduler if kills == "scheduler" else workers[0][0]
        victim.value = doomed.pid
        yield address, events, doomed
