"""Processes that the tests start, all on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import time

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


def listens(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


@contextlib.contextmanager
def running(command, log, **options):
    """In a process group of its own, which ends with the block."""
    with log.open("w") as stream:
        process = subprocess.Popen(
            list(map(str, command)), stdout=stream, stderr=stream, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
