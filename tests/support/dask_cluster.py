"""A real Dask cluster of several processes, on loopback and with no dashboard."""

import pytest

_LOOPBACK = "127.0.0.1"


def local_cluster(workers):
    distributed = pytest.importorskip("distributed")
    quiet = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs=quiet,
        memory_limit=0,
    )
