"""What a test does when the machine lacks a server, a program or the data."""

import os

import pytest


def lacking(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)
