"""How many cores there are to use."""

import contextlib
import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
_RANKS_ON_THIS_MACHINE = "LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_NTASKS_PER_NODE"


def usable_cores(ranks: int = 1) -> int:
    """Those that this process may run on, within its share of the container's quota."""
    machine = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else machine
    return min(allowed, math.ceil(min(machine, _quota()) / ranks))


def local_ranks() -> int:
    """How many processes a launcher has started on this machine."""
    counts = (os.environ.get(name, "") for name in _RANKS_ON_THIS_MACHINE)
    return next((int(count) for count in counts if count.isdigit() and int(count)), 1)


def _quota() -> float:
    for names in _QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # No limit reads "max", or -1.
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            if int(quota) > 0:
                return int(quota) / int(period)
    return math.inf
