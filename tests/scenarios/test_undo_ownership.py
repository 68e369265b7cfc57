"""Whose change is it? The user, an undo or another command acts while a command runs."""

import pytest

from support.editor import RICH, Editor
from support.model import edits, runs, writes
from support.pausing import files_of, is_paused, pause, paused_turn, resume


def save(editor, name, text):
    editor.retype(name, text)
    editor.save(name)
    editor.request("creor/sessions")  # The answer shows that the server has heard of the save.


@pytest.fixture
def editor(project):
    project.add({"src/a.txt": "one\n", "src/b.txt": "b\n"})
    project.configure_user(permissions={"bash": "allow"})
    opened = Editor(project, RICH)
    opened.open("src/a.txt")
    return opened


@pytest.mark.parametrize("then", ["rm -r src", "echo theirs > src/a.txt", "true"])
def test_a_file_saved_during_a_command_is_covered_from_that_version_on(project, editor, then):
    editor.chat(runs(f"touch made; {pause(project, 'tests')}; {then}"))
    editor.until(lambda: is_paused(project, "tests"))
    save(editor, "src/a.txt", "one\nmine\n")
    resume(project, "tests")
    editor.finish()
    assert "You saved src/a.txt while a command ran" in project.creor("undo").stdout
    assert files_of(project) == {"src/a.txt": b"one\nmine\n", "src/b.txt": b"b\n"}


def test_what_a_command_overwrote_before_the_save_can_be_recovered(project, editor):
    with paused_turn(project, "tests", "echo theirs > src/a.txt"):
        save(editor, "src/a.txt", "theirs\nmine\n")
    assert project.creor("recover", "1", "--print").stdout == "one\n"


@pytest.mark.parametrize("folder", [".", "src"])
def test_a_save_in_the_editor_survives_the_undo_of_an_exec(project, editor, folder):
    top = project.root
    project.root = top / folder
    with paused_turn(project, "tests", "touch made"):
        project.root = top
        save(editor, "src/a.txt", "one\nmine\n")
        project.root = top / folder
    assert "1 file changed" in project.creor("undo").stdout
    assert (top / "src/a.txt").read_text() == "one\nmine\n"


def test_a_save_that_is_reported_after_the_command_has_ended_is_still_the_users(project, editor):
    with paused_turn(project, "tests", "touch made"):
        editor.retype("src/a.txt", "one\nmine\n")
        project.add({"src/a.txt": "one\nmine\n"})
    editor.notify("textDocument/didSave", textDocument={"uri": editor.uri("src/a.txt")})
    editor.request("shutdown")
    assert "1 file changed" in project.creor("undo").stdout
    assert (project / "src/a.txt").read_text() == "one\nmine\n"


def test_another_processs_edit_during_a_command_belongs_to_its_own_turn(project):
    project.add({"a.txt": "old\n"})
    with paused_turn(project, "tests", after="touch made"):
        project.turn(edits("a.txt", "old", "new"), writes("sub/new.txt", "x\n"), prompt="edit")
    assert project.creor("undo").stdout == "Undid “tests”: 1 file changed.\n  made\n"
    project.creor("undo")
    assert files_of(project) == {"a.txt": b"old\n"}


def test_an_undo_during_a_command_is_not_that_commands_work(project):
    project.add({"a.txt": "old\n"}).turn(runs("echo new > a.txt"), prompt="first")
    with paused_turn(project, "tests", after="touch made"):
        assert "“first”" in project.creor("undo").stdout
    project.creor("undo")
    assert files_of(project) == {"a.txt": b"old\n"}


def test_overlapping_commands_keep_their_own_changes(project):
    with (
        paused_turn(project, "outer", "touch early", "touch late") as outer,
        paused_turn(project, "inner", "touch middle", "touch last"),
    ):
        resume(project, "outer")
        outer.wait(30)
    assert project.creor("undo").stdout == "Undid “inner”: 2 files changed.\n  last\n  middle\n"
    assert project.creor("undo").stdout == "Undid “outer”: 2 files changed.\n  early\n  late\n"


def test_both_commands_changes_to_one_file_are_undone_in_turn(project):
    project.add({"f": "0\n"})
    with paused_turn(project, "outer", "echo 1 >> f"), paused_turn(project, "inner", "echo 2 >> f"):
        pass
    seen = []
    for _ in range(2):
        project.creor("undo")
        seen.append((project / "f").read_text())
    assert seen == ["0\n1\n", "0\n"]


def test_a_change_that_either_command_could_have_made_is_named_as_such(project):
    project.add({"work.sh": "touch unnamed\n"})
    with paused_turn(project, "outer"), paused_turn(project, "inner", "sh work.sh"):
        pass
    report = project.creor("undo").stdout
    assert "“inner”" in report and "ran too, and may have changed unnamed" in report
