"""An editor with several workspace folders."""

import json
import sqlite3
from contextlib import closing

import pytest

from creor.config.home import Home
from creor.workspace.journal.database import FILE_NAME
from support.editor import RICH, Editor, RequestFailed
from support.model import edits, reads, runs, says, uses

API = "the api"
WEB = "wéb ü"
CHANGE = edits("a.txt", "old", "new")


@pytest.fixture
def two(project):
    for name, verdict in ((API, "allow"), (WEB, "ask")):
        rules = json.dumps({"permissions": {"edit": verdict, "read": {f"{name}.txt": "deny"}}})
        project.add(
            {f"{name}/a.txt": "old\n", f"{name}/creor.json": rules, f"{name}/{name}.md": ""}
        )
    return project


def texts(project):
    return [(project / name / "a.txt").read_text().strip() for name in (API, WEB)]


def test_each_folder_has_its_own_rules_chats_and_undo(two):
    editor = Editor(two, RICH, folders=[API, WEB])
    editor.chat(CHANGE)
    editor.finish()
    assert texts(two) == ["new", "old"]
    in_api = editor.session_id
    turn = editor.events("turn_start")[0]["turn"]

    editor.session_id = None
    editor.chat(CHANGE, runs("pwd"), uri=editor.uri(f"{WEB}/a.txt"), prompt="in the other")
    assert editor.answer("allow")["files"][0]["path"] == "a.txt"
    editor.finish()
    assert (texts(two), two.model.told) == (["new", "new"], str(two / WEB))

    for name, title in ((API, "go"), (WEB, "in the other")):
        folder = editor.uri(name)
        sessions = editor.request("creor/sessions", folder=folder)["sessions"]
        assert [session["title"] for session in sessions] == [title]
        found = editor.request("creor/findFiles", folder=folder, query=".md")
        assert found["paths"][0] == f"{name}.md"
    assert editor.request("creor/settings", session_id=in_api)["folder"] == editor.uri(API)
    editor.request("creor/replay", turn=turn, undo=True)
    assert texts(two) == ["old", "new"]
    editor.command("creor.undo")  # This acts in the folder of the last chat.
    assert texts(two) == ["old", "old"]

    later = Editor(two, RICH, folders=[WEB, API])
    later.session_id = in_api
    later.chat(reads(f"../{WEB}/a.txt"), uri=later.uri(f"{WEB}/a.txt"))
    assert "outside" in str(later.answer("deny"))


def test_a_hover_is_answered_while_an_undo_waits_for_the_journal(two):
    editor = Editor(two, RICH, folders=[API, WEB])
    editor.open(f"{API}/creor.json")
    editor.chat(CHANGE)
    editor.finish()
    turn = editor.events("turn_start")[0]["turn"]

    journal = Home(config=two.state, state=two.state).place_of("undo", two / API) / FILE_NAME
    with closing(sqlite3.connect(journal, isolation_level=None, timeout=20)) as other_process:
        other_process.execute("BEGIN IMMEDIATE")
        # Each turn begins with a snapshot, which has to store the new file. It waits for the write
        # lock, and meanwhile holds the lock that even a read in the server's process needs.
        two.add({f"{API}/new.txt": "new\n"})
        editor.session_id = None
        editor.chat(says("Nothing to do."), folder=editor.uri(API))
        editor.finish()

        undo = editor.start_request("creor/replay", turn=turn, undo=True)
        hover = editor.request(
            "textDocument/hover",
            textDocument={"uri": editor.uri(f"{API}/creor.json")},
            position={"line": 0, "character": 4},
        )
        assert hover["contents"]["value"]
        assert not editor.is_answered(undo)

    assert editor.result_of(undo)["done"]
    assert texts(two) == ["old", "old"]


def test_a_question_names_its_folder(two):
    editor = Editor(two, folders=[API, WEB])
    question = uses("question", questions=[{"question": "Which?", "options": ["a", "b"]}])
    editor.chat(question, folder=editor.uri(WEB))
    assert editor.choose("a") == f"Creor in {WEB}: Which?"


def test_folders_come_and_go(two):
    editor = Editor(two, folders=[API])
    with pytest.raises(RequestFailed, match="in no folder"):
        editor.chat(folder=editor.uri(WEB))
    event = {"added": [editor.folder(WEB)], "removed": []}
    editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    editor.open(f"{WEB}/a.txt")
    editor.chat(CHANGE, runs("touch made"), says("No."), folder=editor.uri(WEB))
    editor.act(f"{WEB}/a.txt", "Creor: Accept hunk")
    assert editor.choose(None).startswith(f"Creor in {WEB}:")

    event = {"added": [], "removed": [editor.folder(WEB), editor.folder(API)]}
    editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    assert "stopped" in editor.finish()["message"]
    assert editor.text(f"{WEB}/a.txt") == "new\n" and not (two / WEB / "made").exists()
    with pytest.raises(RequestFailed, match="Open a folder"):
        editor.chat()


def test_a_folder_that_comes_later_is_not_yet_trusted(two):
    editor = Editor(two, RICH, folders=[WEB])
    event = {"added": [editor.folder(API)], "removed": []}
    editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    editor.chat(CHANGE, folder=editor.uri(API))
    assert [editor.answer("deny")["kind"] for _ in range(2)] == ["trust", "edit"]


def test_a_folder_inside_another_is_its_own(two):
    editor = Editor(two, RICH, folders=[".", API])
    editor.chat(CHANGE, uri=editor.uri(f"{API}/a.txt"))
    editor.finish()
    assert texts(two) == ["new", "old"]


def test_an_option_of_the_wrong_type_is_refused(project):
    with pytest.raises(RequestFailed, match="trusted must be true or false"):
        Editor(project, {"trusted": "false"})
