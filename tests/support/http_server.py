"""An HTTP server on loopback that serves a folder, and misbehaves on request."""

import contextlib
import dataclasses
import hashlib
import http.server
import threading
import urllib.parse
from collections.abc import Callable
from pathlib import Path


@dataclasses.dataclass
class Fault:
    """How one request is answered."""

    status: int | None = None
    headers: dict = dataclasses.field(default_factory=dict)  # A value of None removes the header.
    body: bytes | Callable[[dict], bytes] | None = None  # A function is given the query.
    cut_after: int | None = None  # Bytes of the body to send before hanging up...
    hold: threading.Event | None = None  # ...which waits for this.
    ignore_range: bool = False
    ignore_if_range: bool = False


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        name = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path).lstrip("/")
        server.requests.append((name, self.headers))
        fault = server.faults.pop(0) if server.faults else server.always
        path = server.folder / name
        if fault.body is None and not path.is_file():
            self.send_error(404)
            return
        body = path.read_bytes() if fault.body is None else fault.body
        if callable(body):
            body = body(dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query)))
        tag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        status, headers = 200, {"ETag": tag}
        unchanged = fault.ignore_if_range or self.headers.get("If-Range", tag) == tag
        if "Range" in self.headers and unchanged and not fault.ignore_range:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            start, end = int(first), min(int(last or len(body)) + 1, len(body))
            status = 206 if start < len(body) else 416
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(body)}"
            body = body[start:end]
        self.send_response(fault.status or status)
        for header, value in (headers | {"Content-Length": len(body)} | fault.headers).items():
            if value is not None:
                self.send_header(header, str(value))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[: fault.cut_after])
        if fault.hold:
            fault.hold.wait(60)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve(folder):
    """Gives a server with a `url` and a log of `requests` as (name, headers).

    Its `faults` answer the next requests, one each, and `always` answers the rest.
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.url = Path(folder), f"http://127.0.0.1:{server.server_port}"
        server.requests, server.faults, server.always = [], [], Fault()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
