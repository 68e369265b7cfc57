"""The editor hears of each change to the settings, whatever has happened to their folders."""

import shutil

import pytest

from support.editor import RICH, Editor


def delete(folder):
    shutil.rmtree(folder)


def move_away(folder):
    folder.rename(folder.with_name("moved away"))


def started_editor(project, options=RICH):
    editor = Editor(project, options)
    editor.request("creor/grants")  # The server has opened the folder by the time it answers.
    return editor


def change_is_announced(editor):
    announcements = editor.until(lambda: editor.sent("creor/configChanged"))
    editor.received.clear()
    return announcements[0] == {"folder": editor.project.root.as_uri()}


def warning(editor):
    return editor.until(lambda: editor.sent("window/showMessage"))[0]["message"]


@pytest.mark.parametrize("remove", [delete, move_away])
def test_a_broken_file_is_reported_after_the_workspace_is_cloned_again(project, remove):
    editor = started_editor(project.configure())
    remove(project.root)
    assert change_is_announced(editor)
    project.configure()
    assert change_is_announced(editor)
    project.add({"creor.json": "{"})
    assert "creor.json:1" in warning(editor)


@pytest.mark.parametrize("remove", [delete, move_away])
def test_a_subfolder_that_is_made_again_is_still_watched(project, remove):
    editor = started_editor(project.add({".vscode/mcp.json": "{}"}))
    remove(project / ".vscode")
    assert change_is_announced(editor)
    project.add({".vscode/mcp.json": "{}"})
    assert change_is_announced(editor)
    project.add({".vscode/mcp.json": '{"servers": {}}'})
    assert change_is_announced(editor)


def test_a_subfolder_that_did_not_exist_at_the_start_is_watched(project):
    editor = started_editor(project)
    project.add({".vscode/mcp.json": "{}"})
    assert change_is_announced(editor)
    project.add({".vscode/mcp.json": '{"servers": {}}'})
    assert change_is_announced(editor)


def test_a_file_behind_a_link_is_watched(project):
    target = project.home / "creor.json"
    target.write_text("{}")
    project.state.mkdir()
    (project.state / "creor.json").symlink_to(target)
    editor = started_editor(project, options=None)
    target.write_text("{")
    assert "creor.json:1" in warning(editor)
