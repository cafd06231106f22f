"""Redis, PostgreSQL and PgBouncer on free loopback ports, each with a password."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg
import redis

PASSWORD = f"secret{secrets.token_hex(6)}"
# PostgreSQL and PgBouncer refuse to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


class Missing(Exception):
    """The machine lacks the server's program."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def frozen(pid):
    """The process and its children keep their connections open, and say nothing."""
    (parent := psutil.Process(pid)).suspend()
    family = [parent, *parent.children(recursive=True)]
    try:
        _signal_each(family, signal.SIGSTOP)
        yield
    finally:
        _signal_each(family, signal.SIGCONT)


def _signal_each(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class _Server:
    def __init__(self):
        self.port = free_port()
        # Not under pytest's folder, which the user that runs PostgreSQL may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix="onomast-server-"))
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = self._spawn(stdout=log, stderr=log, cwd=self.folder)
        ends = time.monotonic() + 60
        while not self._answers():
            assert self._process.poll() is None and time.monotonic() < ends, (self.folder / "log").read_text()
            time.sleep(0.05)

    @contextmanager
    def stopped(self):
        self.crash()
        try:
            yield
        finally:
            self.start()

    def frozen(self):
        return frozen(self.pid)

    def crash(self):
        self._process.send_signal(self.CRASH)
        self._process.wait()


class Redis(_Server):
    """It saves nothing, so it comes back empty."""

    CRASH = signal.SIGKILL

    def __init__(self, *, tls=False):
        if not shutil.which("redis-server"):
            raise Missing("redis-server is not installed")
        super().__init__()
        self._ports = ["--port", str(self.port)]
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        if tls:
            certificate, key = self._certificate()
            self._ports = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._ports += ["--tls-cert-file", certificate, "--tls-key-file", key]
            self.url = f"rediss://:{PASSWORD}@127.0.0.1:{self.port}/0?ssl_ca_certs={certificate}"
        self.client = redis.Redis.from_url(self.url, retry=None)

    @contextmanager
    def limited_to(self, memory):
        """With 1, it refuses every write."""
        self.client.config_set("maxmemory", memory)
        try:
            yield
        finally:
            self.client.config_set("maxmemory", 0)

    def _certificate(self):
        certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run([*request.split(), *files], check=True, capture_output=True)
        return certificate, key

    def _spawn(self, **options):
        settings = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]
        return subprocess.Popen(["redis-server", *self._ports, *settings], **options)

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class Postgres(_Server):
    CRASH = signal.SIGQUIT

    def __init__(self, *, durable=False):
        installed = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
        if not any(installed):
            raise Missing("PostgreSQL is not installed")
        super().__init__()
        self._bin = Path(next(filter(None, installed))).resolve().parent
        self._durable = durable
        self._numbers = count()
        self.url = self._url("postgres")
        (self.folder / "password").write_text(PASSWORD)
        if _USER:
            shutil.chown(self.folder, _USER)
        options = "-D data -U onomast -A password --pwfile password -E UTF8 --no-locale --no-sync"
        command = [self._bin / "initdb", *options.split()]
        subprocess.run(command, cwd=self.folder, user=_USER, check=True, stdout=subprocess.DEVNULL)

    def new_database(self):
        """The URL of an empty database."""
        name = f"store{next(self._numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://onomast:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _spawn(self, **options):
        command = [self._bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen(command + ["-F"] * (not self._durable), user=_USER, **options)

    def _answers(self):
        return _connects(self.url)


class PgBouncer(_Server):
    """In transaction mode, and handing its few server connections round in turn."""

    CRASH = signal.SIGKILL

    def __init__(self, postgres):
        self._program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            raise Missing("pgbouncer is not installed")
        super().__init__()
        self._postgres = postgres
        (self.folder / "users").write_text(f'"onomast" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        if _USER:
            shutil.chown(self.folder, _USER)

    def before(self, url):
        """The URL of the same database through the pooler."""
        return url.replace(f":{self._postgres.port}/", f":{self.port}/")

    def _spawn(self, **options):
        return subprocess.Popen([self._program, "pgbouncer.ini"], user=_USER, **options)

    def _answers(self):
        return _connects(self.before(self._postgres.url))


def _connects(url):
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True
