"""A user at a shell. Nothing that a command prints may hold a password or a traceback."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.system.servers import PASSWORD

PATIENCE = 180


def until(condition, what="the condition", pause=0.05):
    """Waits for a true value, and returns it."""
    ends = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < ends, f"Waited in vain for {what}."
        time.sleep(pause)
    return value


class Running:
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("ab") as file:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
            )
        self.pid = self.process.pid

    @property
    def log(self):
        """Its stdout and stderr so far."""
        return self._log.read_text()

    @property
    def url(self):
        return self.says(r"http://127\.0\.0\.1:\d+")[0]

    def says(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log)
            assert match or not ended, self.log
            return match

        return until(found, pattern)

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.wait()


class Operator:
    until = staticmethod(until)

    def __init__(self, folder, program=(sys.executable, "-m", "onomast_workers"), **env):
        self.folder = folder
        self.program = program
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith("ONOMAST_")
        } | env
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for running in self.started:
            running.stop(signal.SIGKILL)
        for running in self.started:
            assert PASSWORD not in running.log

    def sabotage(self, **how):
        """Have the workers started from now on misbehave, as sabotage/sitecustomize.py describes."""
        self.env["PYTHONPATH"] = str(Path(__file__).parent / "sabotage")
        self.env |= {f"SABOTAGE_{name.upper()}": str(value) for name, value in how.items()}

    def run(self, *arguments, status=0, traceback=False, **options):
        done = subprocess.run(
            self._command(arguments),
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert PASSWORD not in done.stdout + done.stderr
        assert traceback or "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, env=None):
        log = self.folder / f"{arguments[0]}-{len(self.started)}.log"
        running = Running(self._command(arguments), log, cwd=self.folder, env=self.env | (env or {}))
        self.started.append(running)
        return running

    def serve(self, *options):
        return self.start("serve", "--port", 0, *options)

    def worker(self, *options):
        return self.start("worker", "--workers", 1, *options)

    def _command(self, arguments):
        return [*self.program, *map(str, arguments)]
