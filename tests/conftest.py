import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Commands in the sandbox have a /tmp of their own, so what they must see lies elsewhere.
os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/var/tmp")
pytest.register_assert_rewrite("support")

from support.forking import Forker  # noqa: E402
from support.project import Project  # noqa: E402
from support.sandbox import NOBODY, as_nobody  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def forker():
    made = Forker()
    yield made
    made.close()


@pytest.fixture
def project(tmp_path, forker):
    made = Project(tmp_path, forker)
    yield made
    made.close()


@pytest.fixture(params=["root", "ordinary user"])
def project_of_each_user(request, forker):
    if request.param == "root" and os.geteuid():
        pytest.skip("only root can run as root")
    folder = Path(tempfile.mkdtemp(dir="/var/tmp"))  # pytest's own is closed to other users.
    made = Project(folder, forker)
    if request.param != "root" and not os.geteuid():
        made.owner = NOBODY
        made.prefix = as_nobody()
    yield made
    made.close()
    shutil.rmtree(folder)


@pytest.fixture
def kind(request, project):
    """Make the project's new drafts overlays or clones."""
    if request.param == "clone":
        project.env["CREOR_DRAFTS"] = "clone"
    return request.param
