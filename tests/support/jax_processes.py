"""Runs the functions of a test file in two JAX processes, each with two CPUs, on loopback."""

import faulthandler
import functools
import importlib
import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

_PATIENCE = 90


def in_two_processes(file, folder):
    """What each of the file's `CASES` returned or raised, as `{name: [on rank 0, on rank 1]}`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    outputs = [folder / f"{rank}.json" for rank in range(2)]
    env = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    processes = [
        subprocess.Popen([sys.executable, __file__, file, address, str(rank), output], env=env)
        for rank, output in enumerate(outputs)
    ]
    try:
        assert [process.wait() for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    first, second = (json.loads(output.read_text()) for output in outputs)
    return {name: [first[name], second[name]] for name in first}


def _main(file, address, rank, output):
    jax, _jax = map(importlib.import_module, ["jax", "jaxlib._jax"])
    # JAX has no setting for this, and gloo would listen on the address of the host's name.
    _jax.make_gloo_tcp_collectives = functools.partial(
        _jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
    )
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=int(rank),
        cluster_detection_method="deactivate",
        coordinator_bind_address=address,
    )
    results = {}
    for name, case in runpy.run_path(file)["CASES"].items():
        print(name, flush=True)
        faulthandler.dump_traceback_later(_PATIENCE, exit=True)  # It shows where a rank hangs.
        try:
            results[name] = case()
        except ValueError as error:
            results[name] = str(error)
    Path(output).write_text(json.dumps(results))


if __name__ == "__main__":
    _main(*sys.argv[1:])
