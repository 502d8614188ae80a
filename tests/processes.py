"""Running the product as real processes."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path


def activated(**extra):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path} | extra


def shell(folder, *arguments, status=0, **extra):
    done = subprocess.run(
        list(map(str, arguments)),
        cwd=folder,
        env=activated(**extra),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def start(folder, log, *arguments, **extra):
    with log.open("a") as output:
        return subprocess.Popen(
            list(map(str, arguments)),
            cwd=folder,
            env=activated(**extra),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


@contextmanager
def running(folder, log, *arguments, **environment):
    process = start(folder, log, *arguments, **environment)
    try:
        yield process
    finally:
        kill_group(process)


def kill_group(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_until(condition, seconds=300, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
    return result


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
