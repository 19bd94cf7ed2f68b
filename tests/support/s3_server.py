"""A real S3-compatible server on loopback, and a proxy that delays each request to it.

Import both `s3_server` and `s3_url` into a test module, and ask for `s3_url`.
"""

import contextlib
import json
import os
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

import pytest
from real_data import ROOT

HOST = "127.0.0.1"
BUCKET = "feedline"
KEY, SECRET = "dummy-key", "dummy-secret"
WEED = shutil.which("weed", path=ROOT / ".venv-seaweedfs" / "bin") or shutil.which("weed")


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextlib.contextmanager
def client_environment(port):
    """Points s3fs at a loopback port, here and in child processes, with dummy credentials."""
    s3fs = pytest.importorskip("s3fs")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": HOST,
            "no_proxy": HOST,
        }.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            yield s3fs.S3FileSystem()
        finally:
            s3fs.S3FileSystem.clear_instance_cache()


@contextlib.contextmanager
def running_server():
    """Starts SeaweedFS with an empty bucket, and gives its S3 port."""
    services = [
        f"{name}.port{grpc}"
        for name in ("s3", "master", "volume", "filer")
        for grpc in ("", ".grpc")
    ]
    ports = _free_ports(len(services))
    with tempfile.TemporaryDirectory() as folder:
        user = {
            "name": "tests",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "List", "Write"],
        }
        Path(folder, "s3.json").write_text(json.dumps({"identities": [user]}))
        command = [
            *(WEED, f"-logdir={folder}", "server", f"-dir={folder}"),
            *(f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"),
            *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
            *("-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0"),
            *(f"-{service}={port}" for service, port in zip(services, ports)),
        ]
        log = Path(folder, "log")
        with log.open("wb") as output:
            server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            _wait_for(server, ports[0], log)
            with client_environment(ports[0]) as store:
                store.mkdir(BUCKET)
                store.pipe_file(f"{BUCKET}/ready", b"The first write waits for a volume.")
            yield ports[0]
        finally:
            server.kill()
            server.wait()


def _wait_for(server, port, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((HOST, port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection((HOST, self.server.target)) as upstream:
            for end in self.request, upstream:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(
                target=self._pump, args=(upstream, self.request), daemon=True
            )
            replies.start()
            self._pump(self.request, upstream)
            replies.join()

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(2**20):
                if source is self.request and data.startswith((b"GET /", b"HEAD /", b"PUT /")):
                    self.server.requests.append(data.partition(b"\r\n")[0].decode())
                    self.server.gate.wait()
                    time.sleep(self.server.delay)
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class _Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


@contextlib.contextmanager
def delaying_proxy(port, delay, together=1):
    """Sends s3fs through a proxy that adds `delay` seconds a request. Gives the request lines.

    Requests pass only in groups of `together`, which shows that they were sent side by side.
    """
    with _Proxy((HOST, 0), _Relay) as proxy:
        proxy.target, proxy.delay, proxy.requests = port, delay, []
        proxy.gate = threading.Barrier(together, timeout=60)
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            with client_environment(proxy.server_address[1]):
                yield proxy.requests
        finally:
            proxy.shutdown()


@pytest.fixture(scope="module")
def s3_server():
    """The port of a running server."""
    pytest.importorskip("s3fs")
    if WEED is None:
        pytest.skip("no SeaweedFS: run scripts/install-seaweedfs")
    with running_server() as port:
        yield port


@pytest.fixture
def s3_url(s3_server):
    """The `s3://` URL of an empty folder."""
    with client_environment(s3_server):
        yield f"s3://{BUCKET}/{uuid.uuid4().hex}"
