"""Creor never writes beneath a buffer that holds unsaved text, and says what the disk lacks."""

import os

import pytest

from support.editor import RICH, Editor
from support.model import edits, runs, uses, writes
from support.project import wait_for

TEXT = "top\n" + "".join(f"line {number}\n" for number in range(10))
FIX = edits("f", "top", "TOP")


class ReadOnlyEditor(Editor):
    """Its saves fail, as they do on a read-only or full disk."""

    def _take(self, message):
        if message.get("method") == "creor/save":
            self._write(id=message["id"], result=False)
        else:
            super()._take(message)


def opened(project, kind=Editor):
    project.add({"f": TEXT}).configure_user(permissions={"edit": "allow"})
    editor = kind(project, RICH)
    editor.open("f")
    return editor


def undo(editor):
    return editor.request("creor/replay", turn=editor.events("turn_start")[0]["turn"], undo=True)


def test_a_failed_save_after_an_edit_is_told_to_the_user_and_the_model(project):
    editor = opened(project, ReadOnlyEditor)
    editor.chat(FIX)
    editor.finish()
    assert "could not save f" in editor.events("notice")[0]["text"]
    assert "could not save f" in project.model.told


def test_a_command_gets_no_write_beneath_a_buffer_whose_save_failed(project):
    editor = opened(project, ReadOnlyEditor)
    editor.chat(FIX, runs("touch g"))
    editor.answer("allow")
    editor.finish()
    assert (project / "f").read_text() == TEXT
    assert "does not see your edit of f: the editor could not save it" in project.model.told


def test_a_command_that_was_allowed_after_saving_does_not_run_if_the_save_fails(project):
    editor = opened(project, ReadOnlyEditor)
    editor.type("f", 5, 0, "mine ")
    editor.chat(runs("touch g"))
    editor.answer("allow", save=True)
    editor.finish()
    assert not (project / "g").exists()
    assert "could not save f, so the command did not run" in project.model.told
    assert "could not save f" in editor.events("notice")[0]["text"]


def test_an_undo_that_reaches_only_the_buffer_says_so(project):
    editor = opened(project)
    editor.chat(FIX)
    editor.finish()
    editor.type("f", 5, 0, "mine ")
    assert undo(editor)["notes"] == [
        "Only the editor has the result for f. Save it to change the file on disk."
    ]
    assert "TOP" in (project / "f").read_text() and "TOP" not in editor.text("f")


@pytest.mark.parametrize("step", [writes("g", TEXT), runs("mv f g")])
def test_undo_does_not_remove_a_file_with_unsaved_text(project, step):
    editor = opened(project)
    project.configure_user(permissions={"edit": "allow", "bash": "allow"})
    editor.chat(step)
    editor.finish()
    editor.open("g")
    editor.type("g", 5, 0, "mine ")
    assert not undo(editor)["done"]
    assert (project / "g").read_text() == TEXT


def test_a_command_that_writes_beneath_unsaved_text_is_reported(project):
    editor = opened(project)
    editor.type("f", 5, 0, "mine ")
    editor.chat(runs("sed -i s/top/TOP/ f"))
    editor.answer("allow")
    editor.finish()
    assert "changed f on disk, beneath unsaved text" in editor.events("notice")[0]["text"]
    assert "beneath unsaved text" in project.model.told


@pytest.mark.parametrize("cleared", ["", " \n"])
def test_a_cleared_command_does_not_run_the_original(project, cleared):
    editor = opened(project)
    editor.chat(runs("touch g"))
    editor.answer("allow", command=cleared)
    editor.finish()
    assert not (project / "g").exists()
    assert "cleared the command" in project.model.told


def test_a_review_stays_open_where_it_would_delete_text_typed_meanwhile(project):
    editor = opened(project)
    project.configure_user()
    editor.chat(uses("apply_patch", patch="*** Update File: f\n*** Move to: g\n"))
    card = editor.card()
    editor.type("f", 5, 0, "mine ")
    editor.request("creor/answer", approval_id=card["id"], decision={"choice": "allow"})
    assert "f has unsaved changes" in editor.card()["review"][0]["conflict_reason"]
    assert project.files() == {"f": TEXT.encode()}


def test_another_process_writes_nothing_beneath_unsaved_text(project):
    editor = opened(project)
    editor.chat(FIX)
    editor.finish()
    saved = project.files()
    editor.type("f", 5, 0, "mine ")
    wait_for(lambda: list(project.state.glob("unsaved/*")))
    assert "f has unsaved changes in an editor" in project.creor("undo").stdout
    assert project.turn(edits("f", "line 9", "nine")).statuses == ["error"]
    assert project.files() == saved
    editor.save("f")
    wait_for(lambda: not list(project.state.glob("unsaved/*")))
    project.creor("undo")
    assert (project / "f").read_text() == TEXT.replace("line 4", "mine line 4")


def test_an_editor_that_was_killed_holds_back_no_undo(project):
    editor = opened(project)
    editor.chat(FIX)
    editor.finish()
    editor.type("f", 5, 0, "mine ")
    wait_for(lambda: list(project.state.glob("unsaved/*")))
    os.kill(editor.server.pid, 9)
    editor.server.wait(10)
    assert (project.creor("undo").code, (project / "f").read_text()) == (0, TEXT)
