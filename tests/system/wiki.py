"""A local stand-in for MediaWiki's search API, with the ways in which the real one fails."""

import json
import socket
import struct
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HTML = b"<!DOCTYPE html><title>Wikimedia Error</title><p>Our servers are under maintenance."
API_ERRORS = (
    "maxlag",
    "ratelimited",
    "cirrussearch-too-busy-error",
    "cirrussearch-backend-error",
    "badvalue",
)


@dataclass
class Request:
    parameters: dict
    user_agent: str
    at: float

    @property
    def name(self):
        return self.parameters["srsearch"]


class Wiki:
    """Answers from `suggestions`, unless a fault is queued for the name or `fault` is set for all.

    A fault is an HTTP status, one of API_ERRORS (sent with HTTP 200), "html", "huge", "hang" or "reset".
    """

    def __init__(self):
        self.suggestions = {}
        self.faults = defaultdict(deque)
        self.fault = None
        self.retry_after = None
        self.delay = 0.0
        self.requests = []
        self.most_at_once = 0
        self._at_once = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.wiki = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/w/api.php"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def asked(self):
        return [request.name for request in self.requests]

    def receive(self, request):
        """Waits as the wiki would, and gives the fault that this request gets."""
        with self._lock:
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
            queued = self.faults[request.name]
            fault = queued.popleft() if queued else self.fault
        self._closing.wait(120 if fault == "hang" else self.delay)
        with self._lock:
            self._at_once -= 1
        return fault


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        wiki = self.server.wiki
        parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        request = Request(parameters, self.headers["User-Agent"], time.monotonic())
        fault = wiki.receive(request)
        if fault in ("reset", "hang"):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif isinstance(fault, int):
            self._send(fault, HTML)
        elif fault == "html":
            self._send(200, HTML)
        elif fault == "huge":
            self._send(200, b" " * 200_000 + b'{"query": {}}')
        elif fault:
            assert fault in API_ERRORS
            self._send(200, json.dumps({"error": {"code": fault, "info": "Try later."}}).encode())
        else:
            info = {"totalhits": 0}
            if request.name in wiki.suggestions:
                info["suggestion"] = wiki.suggestions[request.name]
            reply = {"batchcomplete": True, "query": {"searchinfo": info, "search": []}}
            self._send(200, json.dumps(reply).encode())

    def _send(self, status, body):
        wiki = self.server.wiki
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if body == HTML else "application/json")
        self.send_header("Content-Length", str(len(body)))
        if wiki.retry_after:
            self.send_header("Retry-After", wiki.retry_after)
        if status == 302:
            self.send_header("Location", f"{wiki.url}?srsearch=redirected")
        try:
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # The client gave up, as some tests mean it to.

    def log_message(self, *_):
        pass
