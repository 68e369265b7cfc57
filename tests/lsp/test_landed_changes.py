"""Keeping and undoing edits after they have landed, and asking for an edit in place."""

import pytest

from support.editor import RICH, Editor
from support.model import edits, runs, together, writes

MIDDLE = "".join(f"{number}\n" for number in range(9))
TEXT = f"top\n{MIDDLE}end\n"
BOTH_ENDS = together(edits("a", "top", "TOP"), edits("a", "end", "END"))


@pytest.fixture
def editor(project):
    return Editor(project.add({"a": TEXT}), RICH)


def changes(editor):
    return editor.request("creor/changes", turn=editor.events("turn_start")[0]["turn"])


def open_lines(editor):
    listed = changes(editor)
    return [
        hunk["added"]
        for file in listed["files"]
        for hunk in file["hunks"]
        if hunk["id"] not in listed["accepted"][file["path"]]
    ]


def test_what_was_accepted_is_not_asked_about_again_but_can_be_undone(project, editor):
    editor.chat(BOTH_ENDS)
    editor.answer("allow")
    editor.finish()
    assert open_lines(editor) == []
    editor.request("creor/takeBack", turn=changes(editor)["turn"], path="a")
    assert (project / "a").read_text() == TEXT


def test_typing_beside_an_accepted_hunk_does_not_bring_it_back(project, editor):
    editor.chat(BOTH_ENDS)
    editor.answer("allow")
    editor.finish()
    project.add({"a": (project / "a").read_text().replace("1\n", "mine\n")})
    assert open_lines(editor) == []


def test_a_review_does_not_vouch_for_what_a_command_did_to_the_same_file(project, editor):
    project.configure_user(permissions={"bash": "allow"})
    editor.chat(runs("sed -i s/top/TOP/ a"), edits("a", "end", "END"))
    editor.answer("allow")
    editor.finish()
    assert open_lines(editor) == [["TOP"]]


def test_a_chat_has_one_list_of_all_its_changes(project, editor):
    project.configure_user(permissions={"edit": "allow"})
    for answer in (edits("a", "top", "up"), together(edits("a", "up", "TOP"), writes("b", "new"))):
        editor.chat(answer)
        editor.finish()
    files = editor.request("creor/chatChanges", session_id=editor.session_id)["files"]
    assert [(file["path"], file["added"]) for file in files] == [("a", 1), ("b", 1)]
    texts = editor.request("creor/chatFile", session_id=editor.session_id, path="a")
    assert texts == {"left": TEXT, "right": TEXT.replace("top", "TOP")}


def test_a_plain_editor_keeps_and_undoes_each_hunk_in_the_file(project):
    project.add({"a": TEXT}).configure_user(permissions={"edit": "allow"})
    editor = Editor(project)
    editor.open("a")
    editor.chat(BOTH_ENDS)
    editor.finish()

    def lenses():
        return editor.request("textDocument/codeLens", textDocument={"uri": editor.uri("a")})

    top, _, end, _ = editor.until(lenses)
    for lens, title in ((top, "Creor: Keep change"), (end, "Creor: Undo change")):
        mark = {"range": lens["range"], "message": "", "source": "creor"}
        command = editor.actions("a", mark)[title]
        editor.command(command["command"], *command["arguments"])
    assert editor.text("a") == TEXT.replace("top", "TOP")
    editor.until(lambda: not lenses())


def test_an_edit_in_place_is_reviewed_whatever_the_policy(project, editor):
    project.configure_user(permissions={"edit": "allow"})
    editor.open("a")
    first_line = {"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 0}}
    editor.chat(edits("a", "top", "TOP"), uri=editor.uri("a"), range=first_line, inPlace=True)
    assert editor.card()["kind"] == "edit"
    assert "selected a:1" in project.model.told
    assert "end" in project.model.told.partition("mentions @a")[2]
