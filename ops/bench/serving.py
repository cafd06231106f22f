"""Starting `onomast serve`, and asking it."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from ops.bench.figures import Bench
from ops.bench.measure import onomast, running

_open = build_opener(ProxyHandler({})).open


class Server(NamedTuple):
    url: str

    def send(self, method: str, path: str, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        request = Request(self.url + path, content, {"Content-Type": "application/json"}, method=method)
        with _open(request) as response:
            return json.load(response)

    def get(self, path: str, **parameters: object) -> Any:
        return self.send("GET", f"{path}?{urlencode(parameters)}")


@contextmanager
def served(bench: Bench, store: str, *options: object) -> Iterator[Server]:
    command = onomast("serve", "--port", 0, "--store", store, *options)
    with bench.scratch() as folder, running(command, cwd=folder, stderr=subprocess.PIPE) as server:
        said = server.stderr.readline().decode()
        if not (url := re.search(r"http://[\d.:]+", said)):
            raise RuntimeError(f"serve did not start: {said}")
        yield Server(url[0])
