"""A waiting review outlives the server, with its decisions and its retyping."""

import json

import pytest

from support.editor import RICH, Editor
from support.model import edits, together, uses
from support.project import wait_for

TEXT = "top\n1\n2\n3\nend\n"
RETYPED = TEXT.replace("top", "retyped")


def stored_reviews(project):
    return list(project.state.glob("sessions/*/reviews/*/*.json"))


def open_chat(project, session_id):
    editor = Editor(project, RICH)
    editor.session_id = session_id
    editor.request("creor/history", session_id=session_id)
    return editor


def restart(editor):
    editor.request("shutdown")
    return open_chat(editor.project, editor.session_id)


def accept_the_rest(editor):
    editor.answer("allow")
    return editor.until(lambda: editor.events("notice"))[-1]["text"]


@pytest.fixture
def first(project):
    """An editor whose review has b rejected and c retyped."""
    editor = Editor(project.add(dict.fromkeys("abc", TEXT)), RICH)
    editor.chat(together(*(edits(name, "top", "TOP") for name in "abc")))
    editor.decide("b", accept=False)
    editor.amend("c", RETYPED)
    wait_for(lambda: any("retyped" in path.read_text() for path in stored_reviews(project)))
    return editor


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_review_comes_back_and_lands_as_it_was_left(project, first, ending):
    getattr(first.server, ending)()
    second = open_chat(project, first.session_id)
    assert accept_the_rest(second).startswith("The edit has landed in 2 files.")
    texts = [(project / name).read_text() for name in "abc"]
    assert texts == [TEXT.replace("top", "TOP"), TEXT, RETYPED]
    assert stored_reviews(project) == []


def test_what_lands_after_a_restart_can_be_undone(project, first):
    second = restart(first)
    accept_the_rest(second)
    second.command("creor.undo")
    assert project.files() == dict.fromkeys("abc", TEXT.encode())


def test_the_model_is_told_what_landed(project, first):
    second = restart(first)
    accept_the_rest(second)
    second.chat()
    second.finish()
    assert "modify c" in project.model.told and "+retyped" in project.model.told
    assert "modify b" not in project.model.told


def test_a_rule_that_came_meanwhile_stops_the_landing_and_keeps_the_review(project, first):
    second = restart(first)
    approval_id = second.card()["id"]
    project.configure_user(permissions={"edit": {"a": "deny"}})
    second.request("creor/answer", approval_id=approval_id, decision={"choice": "allow"})
    second.until(lambda: "Nothing was changed" in second.card()["detail"])
    assert project.files() == dict.fromkeys("abc", TEXT.encode())
    second.decide("a", accept=False)
    accept_the_rest(second)
    assert [(project / name).read_text() for name in "ac"] == [TEXT, RETYPED]


def test_a_file_keeps_its_encoding_and_line_ends_through_a_restart(project):
    editor = Editor(project.add({"latin": b"caf\xe9\r\nx = 1\n"}), RICH)
    editor.chat(edits("latin", "1", "2"))
    editor.card()
    second = restart(editor)
    second.amend("latin", "café\nx = 3\n")
    accept_the_rest(second)
    assert (project / "latin").read_bytes() == b"caf\xe9\r\nx = 3\n"


def test_a_review_that_the_user_stopped_is_not_kept(project, first):
    first.command("creor.cancel")
    first.finish()
    assert stored_reviews(project) == []


def test_a_rewind_withdraws_the_review(project, first):
    turn = first.events("turn_start")[0]["turn"]
    second = restart(first)
    second.card()
    place = {"session_id": first.session_id, "turn": turn}
    second.request("creor/rewind", **place, files=True, conversation=True)
    second.request("creor/history", session_id=first.session_id)
    second.until(lambda: not second.cards and not stored_reviews(project))
    assert project.files() == dict.fromkeys("abc", TEXT.encode())


def test_a_second_window_gets_the_review_only_once_the_first_has_gone(project, first):
    second = open_chat(project, first.session_id)
    second.request("creor/settings", session_id=first.session_id)
    assert second.cards == {}
    approval_id = first.card()["id"]
    first.request("shutdown")
    assert second.card()["id"] == approval_id


def test_deleting_the_chat_deletes_its_review(project, first):
    second = restart(first)
    second.card()
    second.request("creor/delete", session_id=first.session_id)
    assert (stored_reviews(project), second.cards) == ([], {})


@pytest.mark.parametrize(
    ("content", "message"), [(json.dumps({"format": 2}), "newer Creor"), ("{", "is damaged")]
)
def test_a_review_that_cannot_be_read_is_reported_and_left_alone(project, first, content, message):
    first.request("shutdown")
    [path] = stored_reviews(project)
    path.write_text(content)
    second = open_chat(project, first.session_id)
    assert message in second.until(lambda: second.sent("window/showMessage"))[0]["message"]
    assert path.read_text() == content


def test_a_plain_editor_gets_the_review_with_the_chat_file(project, first):
    first.request("shutdown")
    [log] = project.state.glob("sessions/*/*.jsonl")
    plain = Editor(project)
    for name in "abc":
        plain.open(name)
    plain.open(log.with_suffix(".md"), "## You:\n")
    plain.act("a", "Creor: Accept all")
    plain.until(lambda: plain.text("c") == RETYPED)
    assert plain.text("b") == TEXT


def test_a_signal_ends_the_server_while_the_editor_owes_it_an_answer(project, first):
    first.request("shutdown")
    [log] = project.state.glob("sessions/*/*.jsonl")
    plain = Editor(project)
    for name in "abc":
        plain.open(name)
    plain.open(log.with_suffix(".md"), "## You:\n")
    plain.answers_edits = False
    plain.act("a", "Creor: Accept all")
    plain.until(lambda: plain.sent("workspace/applyEdit"))
    plain.server.terminate()
    assert plain.server.wait(10) == 0


def test_a_review_that_cannot_be_stored_says_so_and_still_lands(project):
    editor = Editor(project.add({"a": TEXT}), RICH)
    editor.chat()
    editor.finish()
    [log] = project.state.glob("sessions/*/*.jsonl")
    log.with_name("reviews").write_text("This file stands where the folder belongs.")
    editor.chat(edits("a", "top", "TOP"))
    [warning] = editor.until(lambda: editor.sent("window/showMessage"))
    assert "will not survive a restart" in warning["message"]
    editor.answer("allow")
    editor.until(lambda: editor.events("turn_end"))
    assert (project / "a").read_text() == TEXT.replace("top", "TOP")


def test_a_review_from_a_worktree_lands_in_that_worktree(project):
    project.add({"a": TEXT}).git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.configure_user(permissions={"worktree": "allow"})
    editor = Editor(project, RICH)
    editor.chat(uses("worktree", action="enter", name="try"), edits("a", "top", "TOP"))
    assert editor.card()["kind"] == "edit"
    accept_the_rest(restart(editor))
    assert (project / ".creor/worktrees/try/a").read_text() == TEXT.replace("top", "TOP")
    assert (project / "a").read_text() == TEXT
