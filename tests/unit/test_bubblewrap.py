import asyncio
import socket
import sys

import pytest

from creor.config.home import Home
from creor.sandbox.bubblewrap import Bubblewrap
from creor.sandbox.confinement import Confinement
from creor.sandbox.output import BoundedOutput
from creor.sandbox.process import Launch, Processes
from creor.sandbox.support import find_support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")


@pytest.fixture
def confine(project):
    support = find_support(project.root, Home(project.state, project.state))
    sandbox = Bubblewrap(support.programs, project.folder, project.root, [])
    yield lambda script: sandbox.confine(
        Launch(["/bin/sh", "-c", script], project.root, {}, 10),
        Confinement({project.folder: "read-only", project.root: "writable"}),
    )
    sandbox.close()


def run(launch):
    output = BoundedOutput()
    return asyncio.run(Processes().run(launch, output, lambda text: None)), output.text()


@pytest.mark.parametrize("code", [0, 1])
def test_a_socket_that_vanishes_before_it_is_covered_stops_nothing(project, confine, code):
    path = project.folder / "brief.sock"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(path))
        launch = confine(f"echo ran >> log; cat log; exit {code}")
    path.unlink()
    assert run(launch) == (code, "ran\n")
