"""The installed package in an environment of its own, which is never activated."""

import os
import shutil
import subprocess
import sys

import pytest

from mixrformer.orchestration.servers import free_port
from tests.long.manual import CHECKOUT
from tests.making import make_dive
from tests.processes import shell, wait_until
from tests.workspaces import set_params

# Loaded into every Python process of that environment.
WATCH = """
import os, sys
def watch(event, arguments):
    address = {"socket.connect": arguments[1:], "socket.getaddrinfo": [arguments]}.get(event)
    host = address[0][0] if address and isinstance(address[0], tuple) else "localhost"
    if host not in ("127.0.0.1", "localhost"):
        print(address, file=open(os.environ["CONNECTIONS"], "a"))
        raise OSError("refused by the test")
sys.addaudithook(watch)
"""


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package_works_alone_and_phones_nobody(tmp_path, origin):
    shell(tmp_path, "git", "clone", "--quiet", CHECKOUT, "source")
    environment = tmp_path / "an environment"
    shell(tmp_path, "uv", "venv", "--python", sys.executable, environment)
    package = f"git+{(tmp_path / 'source').as_uri()}"
    if origin == "wheel":
        shell(tmp_path, "uv", "build", "--wheel", "source", "-o", ".")
        (package,) = tmp_path.glob("*.whl")
    links = ["--find-links", os.environ["PIP_FIND_LINKS"]] if "PIP_FIND_LINKS" in os.environ else []
    install = "uv", "pip", "install", "--compile-bytecode", "--python", environment, *links
    shell(tmp_path, *install, "-c", "source/constraints.txt", package)
    shutil.rmtree(tmp_path / "source")
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "sitecustomize.py").write_text(WATCH)
    assert not (packages / "flows").exists()

    bare = {
        "PATH": str(tmp_path / "nothing, not even git"),
        "HOME": str(tmp_path),
        "CONNECTIONS": str(tmp_path / "out.txt"),
    }
    bare["DVC_SITE_CACHE_DIR"] = os.environ["DVC_SITE_CACHE_DIR"]

    def mixrformer(folder, *arguments):
        command = [environment / "bin/mixrformer", *arguments]
        done = subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    mixrformer(tmp_path, "init", "my dives")
    root = tmp_path / "my dives"
    assert "Grade 3 more" in mixrformer(root, "run")
    make_dive(root / "data/reef", range(20))
    assert "With the starter model" in mixrformer(root, "enhance", "data/reef/raw", "-o", "out")
    set_params(root, train={"steps": 30})
    assert "Version 1 was promoted" in mixrformer(root, "run")

    make_dive(root / "data/wreck", range(20, 23), reference=None)
    log, port = tmp_path / "schedule.log", str(free_port())
    command = [environment / "bin/mixrformer", "schedule", "--every", "1h", "--port", port]
    bare["MIXRFORMER_SETTLE_SECONDS"] = "0"
    with log.open("w") as output:
        schedule = subprocess.Popen(command, cwd=root, env=bare, stdout=output, stderr=output)
    try:
        wait_until(lambda: "up to date" in log.read_text() or "Error" in log.read_text())
    finally:
        schedule.terminate()
        schedule.wait()
    assert len(list(root.glob("enhanced/wreck/raw/*"))) == 3, log.read_text()
    assert not (tmp_path / "out.txt").exists()
