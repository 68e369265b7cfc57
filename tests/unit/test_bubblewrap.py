import asyncio
import os
import socket
import sys

import pytest

from creor.config.home import Home
from creor.sandbox.bubblewrap import Bubblewrap
from creor.sandbox.confinement import Confinement
from creor.sandbox.output import BoundedOutput
from creor.sandbox.process import Processes
from creor.sandbox.spawning import Launch
from creor.sandbox.support import find_support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")


@pytest.fixture
def confine(project):
    support = find_support(project.root, Home(project.state, project.state))
    sandbox = Bubblewrap(support.programs, project.root)
    yield lambda script: sandbox.confine(
        Launch(["/bin/sh", "-c", script], project.root, {}, 10),
        Confinement({project.folder: "read-only", project.root: "writable"}),
    )
    sandbox.close()


def run(launch):
    output = BoundedOutput()
    exit_code = asyncio.run(Processes().run(launch, output, lambda text: None))
    return exit_code, output.text()


@pytest.mark.parametrize("code", [0, 1])
def test_a_socket_that_vanishes_before_it_is_covered_stops_nothing(project, confine, code):
    path = project.folder / "brief.sock"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        launch = confine(f"echo ran >> log; cat log; exit {code}")
    path.unlink()
    assert run(launch) == (code, "ran\n")


def test_a_socket_that_is_replaced_before_it_is_covered_stops_nothing(project, confine):
    path = project.folder / "brief.sock"
    with socket.socket(socket.AF_UNIX) as first, socket.socket(socket.AF_UNIX) as second:
        first.bind(str(path))
        launch = confine("true")
        path.unlink()
        second.bind(str(path))
        assert launch.mend(f"bwrap: Can't create file {path}: No such file or directory\n")


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="root")
def test_another_users_private_socket_stops_nothing(project, confine):
    folder = project.folder / "theirs"
    folder.mkdir(0o700)
    os.chown(folder, 65534, 65534)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "s"))
        assert run(confine(f"test -e {folder}/s || echo hidden")) == (0, "hidden\n")
