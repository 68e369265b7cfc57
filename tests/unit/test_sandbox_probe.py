"""A broken sandbox is found before it is used, and the advice fits the machine."""

import shutil
import subprocess
import sys

import pytest

from creor.config.home import Home
from creor.sandbox import advice
from creor.sandbox.support import find_support

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")

APPARMOR_ERROR = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
APPARMOR_SETTING = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"


@pytest.fixture
def problem_with(project, monkeypatch):
    """Return a function that probes the real bwrap behind a script that spoils its arguments."""

    def probe(script):
        wrapper = project.home / "bwrap"
        wrapper.write_text(f'#!/bin/bash\n{script}\nexec {shutil.which("bwrap")} "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("PATH", str(project.home), prepend=":")
        return find_support(project.root, Home(project.state, project.state)).problem

    return probe


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ('set -- "${@/#--ro-bind-try/--bind-try}"', "can change a read-only file"),
        ('set -- "${@/#--bind-try/--ro-bind-try}"', "cannot write in its workspace"),
        ('set -- "${@/%\\/hidden/\\/other}"', "can read a hidden file"),
        ('set -- "${@/%\\/hidden-folder/\\/other}"', "can read in a hidden folder"),
        ("export TMPDIR=/proc", "cannot write a temporary file"),
    ],
)
def test_a_sandbox_that_does_not_keep_the_policy_is_reported(problem_with, script, problem):
    assert problem in problem_with(script)


def test_a_bubblewrap_without_the_perms_option_is_called_too_old(problem_with):
    script = '[ "$1" = --version ] && exec echo bubblewrap 0.4.1; set -- "${@/#--perms/--unknown}"'
    assert "Creor needs 0.5 or later" in problem_with(script)


def test_doctor_gives_the_command_that_installs_bubblewrap(project):
    for name in ("bash", "nsenter"):
        (project.home / name).symlink_to(shutil.which(name))
    (project.home / "dnf").touch(mode=0o755)
    project.env["PATH"] = str(project.home)
    assert "\n    sudo dnf install bubblewrap\n" in project.creor("doctor").stdout


def advice_on_system_with(project, files):
    project.add(files)
    return advice.for_failure(shutil.which("bwrap"), APPARMOR_ERROR, system_root=project.root)


def test_on_ubuntu_the_command_writes_and_loads_a_profile_for_this_bwrap(project):
    command = advice_on_system_with(project, {APPARMOR_SETTING: "1\n"}).splitlines()[-1]
    # This `sudo` runs nothing. It shows what it was asked to run, and its input.
    script = f'sudo() {{ echo "$*"; cat; }}; {command}'
    shown = subprocess.check_output(["bash", "-c", script], stdin=subprocess.DEVNULL, text=True)
    assert shown.splitlines() == [
        "tee /etc/apparmor.d/bwrap",
        "abi <abi/4.0>,",
        'profile bwrap "/usr/bin/bwrap" flags=(unconfined) {',
        "  userns,",
        "}",
        "apparmor_parser -r /etc/apparmor.d/bwrap",
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({APPARMOR_SETTING: "1\n", ".dockerenv": ""}, "--security-opt seccomp=unconfined"),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "unprivileged_userns_clone=1"),
        ({APPARMOR_SETTING: "0\n"}, "ask your administrator"),
    ],
)
def test_other_causes_get_their_own_advice(project, files, expected):
    text = advice_on_system_with(project, files)
    assert expected in text and "AppArmor" not in text
