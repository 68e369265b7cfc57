"""The real programs that some tests need. `npm test` gets them, and names them in variables."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from support.project import wait_for

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "creor-dev")


def need(name):
    chosen = os.environ.get(f"CREOR_TEST_{name.upper().replace('-', '_').replace('.', '_')}")
    found = chosen or shutil.which(name, path=CACHE / name / "bin") or shutil.which(name)
    if not found:
        report_missing(name)
    return found


def report_missing(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"NOT TESTED: {name} is missing")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(command, health_url, log, *, any_status=False, **options):
    """Runs until the block ends, and then leaves no process behind."""
    with log.open("wb") as output:
        process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
        )

    def healthy():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.HTTPError):
            return httpx.get(health_url, trust_env=False).is_success or any_status

    try:
        wait_for(healthy, 90)
        yield process
    finally:
        with suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.Error):
                    each.kill()
        process.wait()
