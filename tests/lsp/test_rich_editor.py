"""A client that negotiates events, cards and saving."""

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import edits, reads, runs, says, together, uses, writes
from support.project import wait_for

LONG = "top\n" + "".join(f"line {n}\n" for n in range(20)) + "end\n"
FIX = edits("f", "top", "TOP")
FIXED = LONG.replace("top", "TOP")


@pytest.fixture
def editor(project):
    editor = Editor(project.add({"f": LONG}), RICH)
    editor.open("f")
    return editor


def test_the_model_is_told_the_selection_unless_it_may_not_read_it(project, editor):
    editor.open(".env", "SECRET=1\n")
    selection = {"start": {"line": 0, "character": 0}, "end": {"line": 2, "character": 0}}
    for name, told in (("f", "selected f:1-2:\ntop\nline 0\n"), (".env", "has .env open")):
        editor.chat(uri=editor.uri(name), range=selection)
        editor.finish()
        assert told in project.model.told
    assert "SECRET" not in str(project.model.requests)


def test_a_clean_buffer_is_saved_and_formatting_is_reported_and_undone(project, editor):
    editor.format_on_save = lambda text: text.replace("TOP", "Top")
    editor.chat(FIX)
    assert editor.answer("allow")["files"][0]["hunks"][0]["added"] == ["TOP"]
    editor.finish()
    assert (project / "f").read_text() == LONG.replace("top", "Top")
    assert "formatted" in project.model.told and "+Top" in project.model.told
    editor.command("creor.undo")
    assert (project / "f").read_text() == LONG


@pytest.mark.parametrize("save", [True, False])
def test_unsaved_work_is_saved_only_on_request_even_for_an_allowed_command(project, editor, save):
    project.configure_user(permissions={"bash": "allow"})
    editor.type("f", 10, 0, "mine ")
    editor.chat(FIX, runs("cp f g"))
    editor.answer("allow")
    assert editor.answer("allow", save=save)["unsaved"] == ["f"]
    editor.finish()
    assert (project / "g").read_text() == (editor.text("f") if save else LONG)


def test_an_edit_of_unsaved_lines_cannot_reach_a_command_and_says_so(project, editor):
    editor.type("f", 0, 0, "mine ")
    editor.chat(FIX, runs("true"))
    editor.answer("allow")
    editor.answer("allow")
    editor.finish()
    assert "does not see your edit of f" in project.model.told
    assert (project / "f").read_text() == LONG


def test_a_file_with_unsaved_work_is_not_deleted(project, editor):
    editor.type("f", 0, 0, "mine ")
    editor.chat(uses("apply_patch", patch="*** Delete File: f\n"))
    editor.finish()
    assert "unsaved changes" in project.model.told and (project / "f").exists()


def test_a_garbled_clean_buffer_is_never_saved_over_the_file(project, editor):
    project.add({"g": b"caf\xe9\r\nx = 1\n"})
    editor.open("g", "caf\ufffd\nx = 1\n")
    editor.chat(edits("g", "1", "2"))
    editor.answer("allow")
    editor.finish()
    assert (project / "g").read_bytes() == b"caf\xe9\r\nx = 2\n"


def test_an_amended_proposal_lands_with_the_files_line_ends(project, editor):
    project.add({"g": b"caf\xe9\r\nx = 1\n"})
    editor.chat(edits("g", "1", "2"))
    place = {"approval_id": editor.card()["id"], "path": "g"}
    with pytest.raises(RequestFailed, match="cannot hold"):
        editor.request("creor/amend", **place, text="→")
    editor.request("creor/amend", **place, text="café\nx = 3\n")
    editor.answer("allow")
    editor.finish()
    assert (project / "g").read_bytes() == b"caf\xe9\r\nx = 3\n"
    assert "+x = 3" in project.model.told


def test_each_call_of_a_shared_review_gets_its_own_status(project, editor):
    editor.chat(together(FIX, edits("f", "end", "END")))
    card = editor.card()
    for hunk, accept in zip(card["files"][0]["hunks"], (False, True), strict=True):
        editor.request(
            "creor/decide", approval_id=card["id"], path="f", hunk_id=hunk["id"], accept=accept
        )
    editor.finish()
    assert [end["status"] for end in editor.events("tool_end")] == ["denied", "ok"]


def test_feedback_reaches_the_model_and_skips_the_rest_of_the_reply(project, editor):
    editor.chat(together(FIX, runs("touch never")))
    editor.answer("deny", feedback="leave it")
    editor.finish()
    assert (
        project.model.told
        == "The user declined, and said: leave it\nSkipped: the user changed course."
    )


def test_a_wildcard_in_a_remembered_command_widens_nothing(project, editor):
    editor.chat(runs("rm -f *.tmp"), runs("rm -f src x.tmp"))
    editor.answer("always")
    assert editor.answer("deny")["command"] == "rm -f src x.tmp"
    editor.finish()
    assert project.turn(runs("rm -f *.tmp"), runs("rm -f x.tmp"), flags=[]).statuses == [
        "ok",
        "denied",
    ]


def test_a_file_outside_needs_consent_to_be_read(project, editor):
    (project.folder / "outside").write_text("far away\n")
    editor.chat(edits("../outside", "far awy", "x"), reads("../outside"))
    assert editor.answer("deny")["kind"] == "read"
    editor.card()
    assert "far away" not in str(project.model.requests)
    editor.answer("allow")
    editor.finish()
    assert "far away" in project.model.told


def test_accept_edits_then_keep_or_take_back_by_hunk(project, editor):
    editor.chat(
        writes("a", "a\n"), together(FIX, edits("f", "end", "END")), writes("creor.json", "{}")
    )
    editor.answer("always")
    protected = editor.answer("deny")
    assert (protected["files"][0]["path"], protected["always"]) == ("creor.json", None)
    editor.finish()
    turn = editor.events("turn_start")[0]["turn"]
    created, changed = editor.request("creor/changes", turn=turn)["files"]
    assert (created["kind"], changed["added"], changed["removed"]) == ("create", 2, 2)

    first, second = (hunk["id"] for hunk in changed["hunks"])
    editor.request("creor/keep", turn=turn, path="f", hunk_id=first)
    editor.request("creor/takeBack", turn=turn, path="f", hunk_id=second)
    assert editor.request("creor/takeBack", turn=turn, path="a")["files"] == []
    assert project.files() == {"f": FIXED.encode()}
    editor.request("creor/replay", turn=turn, undo=True)
    assert project.files() == {"f": LONG.encode()}


def test_what_the_user_saves_while_a_command_runs_is_not_the_commands(project, editor):
    editor.chat(runs("touch started; until grep -q mine f; do sleep 0.1; done; sleep 0.3"))
    editor.answer("allow")
    wait_for((project / "started").exists)
    editor.type("f", 0, 0, "mine ")
    editor.save("f")
    editor.finish()
    editor.command("creor.undo")
    assert project.files() == {"f": f"mine {LONG}".encode()}


def test_after_a_rewind_the_model_must_read_again(project, editor):
    editor.chat(reads("f"), says("Read."))
    editor.finish()
    turn = editor.events("turn_start")[0]["turn"]
    editor.request(
        "creor/rewind", session_id=editor.session_id, turn=turn, files=True, conversation=True
    )
    assert editor.request("creor/history", session_id=editor.session_id)["events"] == []
    editor.chat(writes("f", "x"))
    editor.finish()
    assert "not read it" in project.model.told


def test_the_editors_trust_stands_in_for_the_first_prompt_only(project, editor):
    project.configure(permissions={"edit": "allow"})
    editor.chat(FIX)
    editor.finish()
    project.configure(permissions={"edit": "allow", "bash": "allow"})
    editor.chat(runs("touch ran"))
    assert "allow bash" in editor.answer("deny")["detail"]
    assert editor.answer("deny")["kind"] == "command"
    editor.finish()
    assert "ran" not in project.files()


def test_a_card_is_the_only_prompt_and_ends_also_after_reopen(project):
    editor = Editor(project.add({"f": "a\n"}), RICH)
    editor.open("f")
    editor.chat(together(edits("f", "a", "b"), writes("new", "x\n")))
    editor.card()
    editor.command("creor.reopen")
    editor.until(lambda: editor.sent("window/showDocument"))
    editor.answer("deny")
    editor.finish()
    assert (editor.cards, editor.prompts) == ({}, [])
