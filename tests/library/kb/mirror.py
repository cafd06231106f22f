"""A stand-in for Wikimedia's dump server."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NAME = "simplewiki-20260101-pages-articles.xml.bz2"


class Mirror(ThreadingHTTPServer):
    def __init__(self, content):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.content = content
        self.listing = (
            f"{'0' * 40}  simplewiki-20260101-pages-articles-multistream-index.txt.bz2\n"
            f"{hashlib.sha1(content).hexdigest()}  {NAME}\n"
        )
        self.ranges = True
        self.mishaps = []
        """One for each next request of the dump: an HTTP status, or ("cut", bytes to send)."""
        self.starts = []
        self.agents = set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        mirror.agents.add(self.headers["User-Agent"])
        if self.path == "/simplewiki/latest/simplewiki-latest-sha1sums.txt":
            return self._send(200, mirror.listing.encode())
        if self.path != f"/simplewiki/20260101/{NAME}":
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if mirror.ranges else 0
        mirror.starts.append(start)
        mishap = mirror.mishaps.pop(0) if mirror.mishaps else ("cut", None)
        if isinstance(mishap, int) or start >= len(mirror.content):
            return self.send_error(mishap if isinstance(mishap, int) else 416)
        return self._send(206 if start else 200, mirror.content[start:], mishap[1])

    def _send(self, status, body, most=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:most])

    def log_message(self, *_):
        pass
