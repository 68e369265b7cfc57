"""What becomes of a message that is sent while the agent works, or while a card waits."""

import threading

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import DONE, Answer, call_delta, delta, edits, runs, says, together, uses

QUESTION = uses("question", questions=[{"question": "Which?", "options": ["a", "b"]}])


@pytest.fixture
def editor(project):
    return Editor(project.add({"a": "1\n", "b": "1\n"}), RICH)


def send(editor, prompt):
    return editor.command("creor.chat", {"prompt": prompt, "sessionId": editor.session_id})


@pytest.mark.parametrize(
    "call",
    [runs("touch made"), edits("a", "1", "2"), QUESTION, uses("plan", plan="Do it.")],
    ids=["command", "edit", "question", "plan"],
)
def test_a_message_sets_any_card_aside_and_is_a_message(project, editor, call):
    if "plan" in str(call):
        editor.chat(prompt="/mode plan")
    editor.chat(call)
    editor.card()
    assert send(editor, "Yes, go ahead")["steered"]
    editor.finish()
    assert [event["text"] for event in editor.events("steer")] == ["Yes, go ahead"]
    assert project.model.requests[-1]["messages"][-1]["content"] == "Yes, go ahead"
    assert "The user declined" not in project.model.told
    assert project.files() == {"a": b"1\n", "b": b"1\n"}


def test_a_command_file_is_filled_in_also_during_a_turn(project, editor):
    project.add({".claude/commands/fix.md": "Mend issue $1."})
    editor.chat(runs("touch made"))
    editor.card()
    send(editor, "/fix 12")
    editor.finish()
    assert "Mend issue 12." in project.model.requests[-1]["messages"][-1]["content"]


def test_the_hunks_that_were_accepted_before_the_message_land(project, editor):
    editor.chat(together(edits("a", "1", "2"), edits("b", "1", "2")))
    editor.decide("a", accept=True)
    send(editor, "b needs more thought")
    editor.finish()
    assert project.files() == {"a": b"2\n", "b": b"1\n"}


def test_a_message_never_drops_what_was_typed_in_a_proposal(editor):
    editor.chat(edits("a", "1", "2"))
    editor.amend("a", "mine\n")
    with pytest.raises(RequestFailed, match="your changes to the proposal"):
        send(editor, "one more thing")
    assert not editor.events("steer")


def test_a_withdrawn_message_reaches_neither_the_model_nor_the_history(project, editor):
    go_on = threading.Event()
    editor.chat(says("Working", lambda: go_on.wait(20), "."))
    editor.until(lambda: editor.events("text_delta"))
    send(editor, "mistake")
    send(editor, "wanted")
    first, second = editor.events("steer")
    editor.request("creor/withdraw", session_id=editor.session_id, id=first["id"])
    go_on.set()
    editor.finish()
    assert project.model.told == "wanted"
    assert "mistake" not in str(editor.request("creor/history", session_id=editor.session_id))
    assert editor.request("creor/sessions", query="mistake")["sessions"] == []
    with pytest.raises(RequestFailed, match="already has that message"):
        editor.request("creor/withdraw", session_id=editor.session_id, id=second["id"])


def test_a_message_right_behind_the_first_is_queued(project, editor):
    session = editor.request("creor/settings")["session_id"]
    for prompt in ("first", "second"):
        argument = {"prompt": prompt, "sessionId": session}
        sent = editor.start_request(
            "workspace/executeCommand", command="creor.chat", arguments=[argument]
        )
    assert editor.result_of(sent)["steered"]
    editor.finish()
    assert project.model.told.split() == ["first", "second"]


def test_a_long_edit_shows_while_the_model_writes_it(editor):
    go_on = threading.Event()
    start = call_delta("write", '{"file_path": "new.py", "content": "one\\ntw', index=0, id="c")
    end = call_delta("", 'o"}', index=0)
    editor.chat(Answer([start, lambda: go_on.wait(20), end, delta("tool_calls"), DONE]))
    [progress] = editor.until(lambda: editor.events("tool_progress"))
    go_on.set()
    assert (progress["target"], progress["text"], progress["line_count"]) == (
        "new.py",
        "one\ntw",
        2,
    )
    assert editor.card()["kind"] == "edit"


def test_a_plan_can_be_changed_before_it_is_accepted(project, editor):
    editor.chat(prompt="/mode plan")
    editor.chat(uses("plan", plan="Use a list."))
    editor.answer("allow", plan="Use a set.")
    editor.finish()
    assert "Use a set." in project.model.told
    assert "Use a list." not in project.model.told


def test_a_plan_stays_in_the_history_after_a_stop(editor):
    editor.chat(prompt="/mode plan")
    editor.chat(uses("plan", plan="Use a list."))
    editor.card()
    editor.command("creor.cancel")
    assert not editor.finish()["interrupted"]
    events = editor.request("creor/history", session_id=editor.session_id)["events"]
    assert [each["document"] for each in events if each["type"] == "tool_start"] == ["Use a list."]


def test_a_question_keeps_the_descriptions_of_its_options(editor):
    options = [{"label": "SQLite", "description": "No server"}, "Postgres"]
    editor.chat(uses("question", questions=[{"question": "Which?", "options": options}]))
    [question] = editor.card()["questions"]
    assert question["options"] == ["SQLite", "Postgres"]
    assert question["descriptions"] == {"SQLite": "No server"}
