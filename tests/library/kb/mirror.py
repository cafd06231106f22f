"""A stand-in for Wikimedia's dump server, with its XML dumps and its content exports."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WIKI = "simplewiki"
NAME = f"{WIKI}-20260101-pages-articles.xml.bz2"
EXPORTS = f"/other/mediawiki_content_current/{WIKI}"


class Mirror(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.ranges = self.lists_folders = True
        self.mishaps = {}
        """By the end of a path, one for each request: a status, (status, Retry-After) or ("cut", bytes)."""
        self.requests = []
        """The path and first byte of each."""
        self.agents = set()

    def add_dump(self, date, *, status=True, **jobs):
        """Each job is its state, and its files by what follows the date in their names."""
        sums, reported = "", {}
        for job, (state, files) in jobs.items():
            reported[job] = {"status": state, "updated": "", "files": {}}
            for ending, content in files.items():
                name, checksum = f"{WIKI}-{date}-{ending}", hashlib.sha1(content).hexdigest()
                self.files[f"/{WIKI}/{date}/{name}"] = content
                reported[job]["files"][name] = {"size": len(content), "sha1": checksum}
                sums += f"{checksum}  {name}\n"
        if status:
            self.files[f"/{WIKI}/{date}/dumpstatus.json"] = json.dumps({"jobs": reported}).encode()
            self.files[f"/{WIKI}/{date}/{WIKI}-{date}-sha1sums.txt"] = sums.encode()
        self.files[f"/{WIKI}/latest/{WIKI}-latest-sha1sums.txt"] = sums.encode()

    def add_articles(self, content, date="20260101", page_props=None, **more):
        more["articlesdump"] = ("done", {"pages-articles.xml.bz2": content})
        if page_props:
            more["pagepropstable"] = ("done", {"page_props.sql.gz": page_props})
        self.add_dump(date, **more)

    def add_export(self, date, *parts, complete=True):
        folder, sums = f"{EXPORTS}/{date}/xml/bzip2", ""
        for number, content in enumerate(parts):
            name = f"{WIKI}-{date}-p{100 * number + 1}p{100 * number + 100}.xml.bz2"
            self.files[f"{folder}/{name}"] = content
            sums += f"{hashlib.sha256(content).hexdigest()}  {name}\n"
        if complete:
            self.files[f"{folder}/SHA256SUMS"] = sums.encode()

    def starts(self, ending=NAME):
        return [start for path, start in self.requests if path.endswith(ending)]

    def content_of(self, path):
        inside = {name.removeprefix(path).partition("/")[0] for name in self.files if name.startswith(path)}
        if path.endswith("/") and inside and self.lists_folders:
            return "\n".join(f'<a href="{name}/">{name}/</a>' for name in ["..", *sorted(inside)]).encode()
        return self.files.get(path)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if mirror.ranges else 0
        mirror.agents.add(self.headers["User-Agent"])
        mirror.requests.append((self.path, start))
        due = [queue for ending, queue in mirror.mishaps.items() if self.path.endswith(ending) and queue]
        mishap = due[0].pop(0) if due else ("cut", None)
        kind, detail = (mishap, None) if isinstance(mishap, int) else mishap
        content = mirror.content_of(self.path)
        if kind != "cut":
            return self._send(kind, b"No.", retry_after=detail)
        if content is None or (start and start >= len(content)):
            return self._send(404 if content is None else 416, b"")
        return self._send(206 if start else 200, content[start:], detail)

    def _send(self, status, body, most=None, retry_after=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        with suppress(ConnectionError):  # The client wanted the size alone.
            self.wfile.write(body[:most])

    def log_message(self, *_):
        pass
