"""Forking, clearing, finding and resuming chats, and the model that each one keeps."""

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import runs, says, writes


@pytest.fixture
def editor(project):
    project.configure_user(permissions={"edit": "allow"})
    return Editor(project, RICH)


def turn(editor, prompt, *answers, **more):
    """Run a turn to its end, and return its ID."""
    editor.chat(*answers, prompt=prompt, **more)
    editor.finish()
    return editor.events("turn_start")[0]["turn"]


def said(project):
    return [message["content"] for message in project.model.requests[-1]["messages"][1:]]


def rewind(editor, turn_id, *, files=False):
    place = {"session_id": editor.session_id, "turn": turn_id}
    return editor.request("creor/rewind", **place, files=files, conversation=True)


def found(editor, query=""):
    return editor.request("creor/sessions", query=query)["sessions"]


def test_a_fork_goes_on_from_before_a_message_and_leaves_the_original(project, editor):
    turn(editor, "one", says("1"))
    second = turn(editor, "two", says("2"))
    original = editor.session_id
    editor.session_id = editor.request("creor/fork", session_id=original, before_turn=second)[
        "session_id"
    ]
    turn(editor, "other")
    assert said(project) == ["one", "1", "other"]
    editor.session_id = original
    turn(editor, "three")
    assert said(project) == ["one", "1", "two", "2", "three"]
    assert [chat["title"] for chat in found(editor)] == ["one", "Fork of one"]


def test_a_fork_before_the_first_message_is_a_new_chat_with_the_same_settings(editor):
    editor.chat(prompt="/mode ask")
    first = turn(editor, "one")
    fork = editor.request("creor/fork", session_id=editor.session_id, before_turn=first)
    assert editor.request("creor/settings", **fork)["settings"]["mode"] == "ask"


def test_clear_makes_the_model_forget_also_after_a_restart(project, editor):
    turn(editor, "secret plan")
    turn(editor, "/clear")
    editor.request("creor/close", session_id=editor.session_id)
    turn(editor, "hello")
    assert said(project) == ["hello"]


@pytest.mark.parametrize("prompt", ["/undoo", "/nope at all"])
def test_an_unknown_command_is_not_sent(project, editor, prompt):
    editor.chat(prompt=prompt)
    assert editor.finish()["error"]["fix"] == "prompt"
    assert not project.model.requests


def test_a_path_at_the_start_is_no_command(project, editor):
    turn(editor, "/tmp is full")
    assert said(project) == ["/tmp is full"]


def test_help_lists_the_skills_too(project, editor):
    project.add({".creor/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nGo."})
    reply = editor.command("creor.chat", {"prompt": "/help"})["reply"]
    assert "- `/ship`: Ship it." in reply
    assert "- `/clear`" in reply


def test_the_search_finds_only_what_a_chat_still_shows(editor):
    first = turn(editor, "apples", says("pears"))
    rewind(editor, first)
    assert [chat["title"] for chat in found(editor)] == ["An empty chat"]
    turn(editor, "plums")
    assert found(editor, "apples") == found(editor, "pears") == []
    assert [chat["title"] for chat in found(editor, "plums")] == ["plums"]


def test_a_rewind_says_what_it_would_do_and_can_be_redone(project, editor):
    first = turn(editor, "one", writes("a", "1"))
    turn(editor, "two", writes("b", "2"))
    preview = editor.request("creor/previewRewind", session_id=editor.session_id, turn=first)
    assert [(file["path"], file["kind"]) for file in preview["files"]] == [
        ("a", "delete"),
        ("b", "delete"),
    ]
    assert preview["later_turn_count"] == 1
    report = rewind(editor, first, files=True)
    assert project.files() == {}
    editor.request("creor/unrewind", session_id=editor.session_id, turns=report["turns"])
    assert project.files() == {"a": b"1", "b": b"2"}
    turn(editor, "three")
    assert {"one", "two"} < set(said(project))
    assert len(found(editor, "two")) == 1


def test_a_rewind_cannot_be_redone_after_another_turn(editor):
    rewind(editor, turn(editor, "one"))
    turn(editor, "two")
    with pytest.raises(RequestFailed, match="no longer"):
        editor.request("creor/unrewind", session_id=editor.session_id, turns=[])


@pytest.mark.parametrize("how", ["reload", "crash"])
def test_a_chat_that_was_cut_off_says_so_until_it_goes_on(project, editor, how):
    editor.chat(runs("touch made"))
    editor.card()
    assert not found(editor)[0]["interrupted"]
    if how == "reload":
        editor.request("shutdown")
    else:
        editor.server.kill()
        editor.server.wait()
    later = Editor(project, RICH)
    assert found(later)[0]["interrupted"]
    later.session_id = editor.session_id
    turn(later, "Go on.")
    assert not found(later)[0]["interrupted"]


@pytest.mark.parametrize("first_choice", [{}, {"model": "openai/scripted", "effort": "low"}])
def test_a_new_default_model_and_effort_leave_other_chats_alone(project, editor, first_choice):
    editor.request("creor/configure", **first_choice)
    turn(editor, "one")
    editor.request("creor/configure", model="openai/other", effort="high")
    editor.request("creor/close", session_id=editor.session_id)
    assert (
        editor.request("creor/settings", session_id=editor.session_id)["model"] == "openai/scripted"
    )
    turn(editor, "two")
    asked = project.model.requests[-1]
    assert (asked["model"], asked.get("reasoning_effort")) == (
        "scripted",
        first_choice.get("effort"),
    )
    assert editor.request("creor/settings")["model"] == "openai/other"


def test_the_settings_name_the_model_of_spec_mode(editor):
    settings = {"mode": "spec", "spec_model": "openai/planner"}
    assert editor.request("creor/settings", settings=settings)["model"] == "openai/planner"
