"""Killing `onomast upgrade` at a chosen moment."""

import signal
import subprocess
import sys

_PROGRAM = """
import os, signal, {module} as module
from onomast_workers import cli
def killed(*arguments, function=module.{function}, **options):
    if {once_done}:
        function(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)
module.{function} = killed
cli.main()
"""


def upgrade_until(operator, module, function, *arguments, once_done=True):
    """It is killed as that function returns, or as it is called."""
    program = _PROGRAM.format(module=module, function=function, once_done=once_done)
    command = [sys.executable, "-c", program, "upgrade", *arguments]
    assert subprocess.run(command, cwd=operator.folder, env=operator.env).returncode == -signal.SIGKILL
