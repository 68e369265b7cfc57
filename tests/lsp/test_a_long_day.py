"""One server that lives all day keeps nothing that it does not need, and nothing stale."""

import shutil

import psutil

from creor.lsp.handlers.idle_chats import WARM_CHATS
from support.editor import RICH, Editor
from support.model import reads, runs, together, uses, writes
from support.project import wait_for


def unasking_editor(project):
    project.configure(permissions={"bash": "allow", "edit": "allow"})
    return Editor(project, RICH)


def new_chat(editor, *answers):
    editor.session_id = None
    return go_on(editor, None, *answers)


def go_on(editor, session_id, *answers):
    editor.session_id = session_id
    editor.chat(*answers)
    assert editor.finish()["reason"] == "done"
    return editor.session_id


def process_count(editor):
    children = psutil.Process(editor.server.pid).children(recursive=True)
    return sum(child.is_running() for child in children)


def test_a_chat_that_was_left_gives_back_its_processes_and_keeps_its_tmp(project):
    editor = unasking_editor(project)
    first = new_chat(editor, runs("echo remembered > /tmp/note"))
    of_one_chat = process_count(editor)
    assert of_one_chat
    for _ in range(WARM_CHATS + 2):
        new_chat(editor, runs("true"))
    wait_for(lambda: process_count(editor) <= WARM_CHATS * of_one_chat)
    go_on(editor, first, runs("cat /tmp/note"))
    assert "remembered" in project.model.told


def test_a_chat_keeps_what_its_commands_left_running(project):
    editor = unasking_editor(project)
    waits = "sh -c 'while [ ! -e go ]; do sleep 0.05; done; touch {}'"
    new_chat(editor, runs(f"setsid {waits.format('daemon')} >/dev/null 2>&1 &"))
    new_chat(editor, runs(waits.format("job"), background=True))
    for _ in range(WARM_CHATS + 1):
        new_chat(editor, runs("true"))
    project.add({"go": ""})
    wait_for(lambda: (project / "daemon").exists() and (project / "job").exists())


def test_reading_in_many_folders_costs_no_threads(project):
    names = [f"folder{number}/a.txt" for number in range(40)]
    project.add(dict.fromkeys(names, "text\n"))
    editor = unasking_editor(project)
    go_on(editor, None, reads(names[0]))
    before = psutil.Process(editor.server.pid).num_threads()
    go_on(editor, editor.session_id, *map(reads, names))
    assert psutil.Process(editor.server.pid).num_threads() <= before + 4


def test_commands_and_undo_work_after_the_workspace_is_cloned_again(project):
    project.add({"a.txt": "old clone\n"})
    editor = unasking_editor(project)
    go_on(editor, None, runs("touch made"))
    shutil.rmtree(project.root)
    project.root.mkdir()
    project.add({"a.txt": "new clone\n", "b.txt": "b\n"})
    project.configure(permissions={"bash": "allow", "edit": "allow"})
    before = project.files()
    go_on(editor, editor.session_id, runs("rm a.txt"), uses("find_files", query="b.txt"))
    assert [event["status"] for event in editor.events("tool_end")] == ["ok", "ok"]
    assert project.creor("undo").code == 0
    assert project.files() == before


def test_typing_tells_the_editor_only_of_the_file_that_was_typed_in(project):
    names = [f"{number}.txt" for number in range(5)]
    project.add(dict.fromkeys([*names, "other.txt"], "old\n"))
    editor = Editor(project)
    editor.open("0.txt")
    editor.open("other.txt")
    editor.chat(*map(reads, names), together(*(writes(name, "new\n") for name in names)))
    editor.until(lambda: all(editor.marks(name) for name in names))
    editor.request("creor/grants")  # What the server has sent so far comes before this answer.
    editor.received.clear()
    editor.type("other.txt", 0, 0, "x")
    editor.type("0.txt", 1, 0, "x")
    editor.request("creor/grants")
    told = {each["uri"] for each in editor.sent("textDocument/publishDiagnostics")}
    assert told == {editor.uri("0.txt")}
