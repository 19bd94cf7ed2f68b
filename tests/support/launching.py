"""Runs a script on several ranks, all on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path


def launch(script, *arguments, ranks=2, torchrun=True, cwd=None, **variables):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host, port = listener.getsockname()
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
        "MASTER_ADDR": host,
        "MASTER_PORT": str(port),
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": str(Path(__file__).with_name("rank_site")),
        **variables,
    }
    addresses = f"--master-addr={host}", f"--local-addr={host}", f"--master-port={port}"
    through = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *addresses] * torchrun
    command = [sys.executable, *through, script, *map(str, arguments)]
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
