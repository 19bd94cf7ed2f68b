"""A Hugging Face hub on loopback, with one dataset: paged listings, and files behind redirects."""

import contextlib
import http.server
import json
import threading
import urllib.parse

REPOSITORY = "owner/name"
_API = f"/api/datasets/{REPOSITORY}"
_PAGE = 2


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        path, query = urllib.parse.unquote(url.path), dict(urllib.parse.parse_qsl(url.query))
        if path == _API:
            self._reply(200, json.dumps({"id": REPOSITORY}).encode())
        elif path.startswith(route := f"{_API}/tree/main"):
            self._list(path.removeprefix(route).strip("/"), url.path, query)
        elif path.startswith(route := f"/datasets/{REPOSITORY}/resolve/main/"):
            self._reply(302, headers={"Location": f"/storage/{path.removeprefix(route)}"})
        elif path.startswith(route := "/storage/"):
            self._send_file((self.server.folder / path.removeprefix(route)).read_bytes())
        else:
            self._reply(404, headers={"X-Error-Code": "RepoNotFound"})

    def _list(self, name, route, query):
        root, first = self.server.folder, int(query.get("cursor", 0))
        if not (root / name).is_dir():
            return self._reply(404, headers={"X-Error-Code": "EntryNotFound"})
        deep = query.get("recursive", "").lower() == "true"
        entries = [
            {
                "type": "directory" if path.is_dir() else "file",
                "path": path.relative_to(root).as_posix(),
                "size": path.stat().st_size,
                "oid": "0" * 40,
            }
            for path in sorted((root / name).glob("**/*" if deep else "*"))
        ]
        headers = {}
        if first + _PAGE < len(entries):
            self.server.further_pages += 1
            following = urllib.parse.urlencode(query | {"cursor": first + _PAGE})
            headers["Link"] = f'<{self.server.url}{route}?{following}>; rel="next"'
        return self._reply(200, json.dumps(entries[first : first + _PAGE]).encode(), headers)

    def _send_file(self, content):
        first, last = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").split("-")
        start, end = int(first), min(int(last or len(content)) + 1, len(content))
        headers = {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"}
        with self.server.lock:
            self.server.bytes_sent += end - start
            is_dropped = self.server.drops > 0
            self.server.drops -= is_dropped
        status = 206 if "Range" in self.headers else 200
        self._reply(status, content[start:end], headers, (end - start) // 2 if is_dropped else None)

    def _reply(self, status, body=b"", headers=None, cut_after=None):
        self.send_response(status)
        for header, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(header, str(value))
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body[:cut_after])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve_hub(folder):
    """Gives a server with a `url`. It hangs up halfway through its next `drops` files or ranges."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.folder, server.url = folder, f"http://127.0.0.1:{server.server_port}"
        server.drops = server.bytes_sent = server.further_pages = 0
        server.lock = threading.Lock()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
