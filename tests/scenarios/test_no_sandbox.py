"""A machine that allows no user namespaces, as many containers are."""

import sys

import pytest

from support.editor import RICH, Editor
from support.model import runs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


@pytest.fixture(autouse=True)
def without_namespaces(project):
    project.prefix = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    project.prefix += ["--die-with-parent"]


def test_doctor_says_why_and_what_to_do(project):
    run = project.creor("doctor")
    assert run.code == 1 and "unsandboxed" in run.stdout and "user namespaces" in run.stdout


def test_medium_refuses_commands_and_high_warns(project):
    refused = project.turn(runs("touch f"), runs("ls"), flags=["--auto", "medium"])
    assert (refused.statuses, project.files()) == (["denied"] * 2, {})
    assert "creor doctor" in refused.last["output"]
    warned = project.turn(runs("touch f"), flags=["--auto", "high"])
    assert warned.statuses == ["ok"] and "unsandboxed" in warned.of_type("notice")[0]["text"]


def test_read_only_cannot_be_kept_so_nothing_runs(project):
    run = project.turn(runs("touch f"), flags=["--auto", "high", "--sandbox", "read-only"])
    assert (run.statuses, project.files()) == (["denied"], {})


def test_the_card_says_unsandboxed(project):
    editor = Editor(project, RICH)
    editor.chat(runs("touch f"))
    card = editor.answer("deny")
    assert card["unsandboxed"] and "Unsandboxed" in card["sandbox"] and not card["can_preview"]
