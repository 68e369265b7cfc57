"""The extension's installer, with the wheel from the .vsix, real Pythons, and uv from PyPI."""

import json
import shutil
import ssl
import subprocess
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

import pytest

from support.model import edits, runs
from support.programs import need
from support.project import CHECKOUT
from support.python_download import offer_python, pack_python

PACKAGE = CHECKOUT / "dist/creor.vsix"

pytestmark = [
    pytest.mark.skipif(not PACKAGE.exists(), reason="`npm run package` builds it"),
    pytest.mark.skipif(sys.platform != "linux", reason="The Python on offer is built for Linux."),
    pytest.mark.xdist_group("first install"),
    pytest.mark.timeout(300),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Return a folder with the bundled installer, the wheel and an archive of Python 3.13."""
    folder = tmp_path_factory.mktemp("installer")
    esbuild = [CHECKOUT / "node_modules/.bin/esbuild", "--bundle", "--platform=node"]
    source = CHECKOUT / "extension/test/installFromTerminal.ts"
    subprocess.run([*esbuild, source, f"--outfile={folder / 'install.cjs'}"], check=True)
    with zipfile.ZipFile(PACKAGE) as package:
        package.extractall(folder, [name for name in package.namelist() if name.endswith(".whl")])
    pack_python(folder / "python.tar.gz")
    yield folder
    shutil.rmtree(folder)


class Machine:
    """A user's machine, on whose PATH there is only the Python that a test puts there."""

    def __init__(self, project, built):
        self._built = built
        self._bin = project.folder / "bin"
        self._bin.mkdir()
        self.storage = project.folder / "extension størage"
        self.env = {"PATH": str(self._bin), "HOME": str(project.home), "LANG": "C.UTF-8"}
        if certificates := ssl.get_default_verify_paths().cafile:  # PyPI may be behind a proxy.
            self.env |= {"NODE_EXTRA_CA_CERTS": certificates, "PIP_CERT": certificates}
        self.offer_python()

    def offer_python(self, **options):
        listing = self._bin.with_name("downloads.json")
        self.env |= offer_python(self._built / "python.tar.gz", listing, **options)

    def has_python(self, program):
        (self._bin / "python3").symlink_to(program)

    def install(self, answer):
        """Return the texts that the installer showed, by their kind."""
        [wheel] = self._built.rglob("*.whl")
        command = [shutil.which("node"), self._built / "install.cjs", wheel, self.storage, answer]
        shown = defaultdict(str)
        for line in subprocess.check_output(command, env=self.env).splitlines():
            kind, text = json.loads(line)
            shown[kind] += text + "\n"
        return shown

    def environments(self):
        return list((self.storage / "backend").iterdir())


@pytest.fixture
def machine(project, built):
    made = Machine(project, built)
    yield made
    shutil.rmtree(made.storage)


def check_that_it_works(project, shown):
    assert not shown["error"], shown["log"]
    project.program = shown["program"].strip()
    project.add({"calc.py": "def add(a, b):\n    return a - b\n"})
    check = runs("python3 -Bc 'import calc; print(calc.add(2, 3))'")
    project.turn(edits("calc.py", "a - b", "a + b"), check)
    assert project.model.told == "5"


@pytest.mark.slow
def test_with_an_old_python_a_new_one_is_downloaded_once(project, machine):
    machine.has_python(need("python3.9"))
    shown = machine.install("yes")
    assert "uv" in shown["question"] and "Python 3.13" in shown["question"]
    assert " MB" in shown["progress"] and "Getting Python 3.13" in shown["progress"]
    assert not list(project.home.iterdir())
    check_that_it_works(project, shown)
    assert machine.install("no") == {"program": shown["program"]}


@pytest.mark.slow
def test_a_python_without_venv_is_used_through_uv(project, machine, built):
    shutil.unpack_archive(built / "python.tar.gz", machine.storage / "system")
    python = machine.storage / "system/python"
    shutil.rmtree(python / "lib/python3.13/ensurepip")  # This is what Debian leaves out.
    machine.has_python(python / "bin/python3.13")
    assert "sudo apt install python3-venv" in machine.install("no")["error"]
    shown = machine.install("yes")
    assert "venv module" in shown["question"] and "Python 3.13" not in shown["question"]
    assert not shown["error"], shown["log"]
    assert Path(shown["program"].strip()).with_name("python").resolve().is_relative_to(python)


@pytest.mark.parametrize("answer", ["no", "cancel"])
def test_nothing_is_left_after_a_no_or_a_cancel(machine, answer):
    machine.has_python(need("python3.9"))
    assert "Choose Restart" in machine.install(answer)["error"]
    assert [path.name for path in machine.storage.rglob("*")] == ["backend"]


def test_a_python_with_the_wrong_checksum_is_refused(machine):
    machine.offer_python(sha256="0" * 64)
    shown = machine.install("yes")
    assert "Hash mismatch" in shown["error"] and "yourself" in shown["error"]
    assert not machine.environments()


@pytest.mark.slow
def test_a_suitable_python_needs_no_question(project, machine):
    machine.has_python(need("python3.13"))
    shown = machine.install("no")
    assert not shown["question"]
    check_that_it_works(project, shown)
