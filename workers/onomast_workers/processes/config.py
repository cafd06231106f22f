"""What a supervisor tells a worker process."""

import msgspec

from onomast_workers.store.queue.processes import Process
from onomast_workers.timing import Timing


class WorkerConfig(msgspec.Struct, frozen=True, kw_only=True):
    """Sent through a pipe, since a command line would show the passwords to every user."""

    process: Process
    store_url: str
    store_token: str
    broker: str
    kb: str
    timing: Timing
    log_level: str
    cores: int
    """How many workers its supervisor runs. A task that can be shared out may use as many processes."""
    warms_up: bool
    """After an install, this worker compiles the later kernels while another compiles the first."""
