"""A program that uses `onomast serve` over HTTP."""

import json
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from tests.system.operator import until


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def error(self):
        return json.loads(self.text)["error"]


class Client:
    def __init__(self, url, token=None):
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, method, path, body=None, headers=None, **parameters):
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        target = quote(path) + (f"?{urlencode(parameters)}" if parameters else "")
        try:
            content = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, target, content, self._headers | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, dict(response.headers), response.read().decode())
        finally:
            connection.close()

    def text(self, path, **parameters):
        reply = self.send("GET", path, **parameters)
        assert reply.status == 200, reply.text
        return reply.text

    def get(self, path, **parameters):
        return json.loads(self.text(path, **parameters))

    def post(self, path, body=None, **parameters):
        reply = self.send("POST", path, body, **parameters)
        assert reply.status in (200, 202), reply.text
        return json.loads(reply.text)

    def every(self, path, key, **parameters):
        """What all the pages hold."""
        page = self.get(path, **parameters)
        found = page[key]
        while page["next"]:
            page = self.get(path, after=page["next"], **parameters)
            found += page[key]
        return found

    def submit(self, documents, **options):
        """`documents` gives each id's text and the names to link in it. Returns the job's path."""
        listed = [
            {
                "id": id,
                "text": text,
                "spans": [{"id": f"{id}-{n}", "name": name} for n, name in enumerate(names)],
            }
            for id, (text, names) in documents.items()
        ]
        return f"/api/jobs/{self.post('/api/jobs', {'documents': listed, **options})['id']}"

    def finish(self, job):
        """Waits for the job at this path, and returns the path."""
        until(lambda: self.get(job)["state"] == "done", "the job's end", pause=0.2)
        return job
