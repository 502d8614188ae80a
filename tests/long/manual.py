"""The manual's code blocks, typed in as they stand."""

import re
import shlex
from contextlib import contextmanager
from pathlib import Path

from mixrformer.orchestration.servers import free_port
from tests.processes import running, shell, wait_until

CHECKOUT = Path(__file__).parents[2]


def blocks(page, examples=None):
    """Each block's lines, with the `examples` replaced. Unpack all, so that none goes untried."""
    text = (CHECKOUT / page).read_text()
    for shown, real in (examples or {}).items():
        assert shown in text
        text = text.replace(shown, str(real))
    found = re.findall(r"^```(?:sh|python|ini)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [block.splitlines() for block in found]


def typed(folder, *lines, **environment):
    return shell(folder, "bash", "-ec", "\n".join(lines), **environment)


@contextmanager
def left_running(folder, line, until, **environment):
    """One of our servers, on a free port, once it has said `until`. It ends as systemd ends it."""
    port = free_port()
    log = Path(f"{port}.log").absolute()
    command = *shlex.split(line, comments=True), "--port", port
    with running(folder, log, *command, **environment) as process:
        wait_until(lambda: until in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield port
        process.terminate()
        status = process.wait(30)
    assert status in (0, 143), status
    assert "Traceback" not in log.read_text()
