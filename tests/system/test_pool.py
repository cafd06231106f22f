"""A pool whose process is killed says so, whatever that process was doing."""

import os
import signal
import threading
import time

import pytest

from onomast.errors import InputError
from onomast.pool import open_pool
from onomast.progress import silent


class SlowToReceive:
    def __reduce__(self):
        time.sleep(0.3)  # Until the next task has been sent out.
        return time.sleep, (1.5,)


def die_while_sending():
    time.sleep(0.7)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
    return bytes(1 << 25)


def test_a_process_that_is_killed_halfway_through_its_result_ends_the_command():
    with pytest.raises(InputError, match="was killed"), open_pool(2, silent, fork=True) as pool:
        pool.run("", [SlowToReceive, die_while_sending])
