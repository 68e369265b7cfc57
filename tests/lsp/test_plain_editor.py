"""An editor with no plugin: standard LSP alone."""

import threading

import psutil
import pytest

from support.editor import Editor, RequestFailed
from support.model import edits, reads, runs, says, together, uses, writes
from support.project import wait_for

LONG = "top\n" + "".join(f"line {n}\n" for n in range(20)) + "end\n"
FIX = edits("f", "top", "TOP")


@pytest.fixture
def editor(project):
    editor = Editor(project.add({"f": LONG}))
    editor.open("f")
    return editor


def test_an_edit_waits_as_marks_and_lands_in_the_buffer(project, editor):
    editor.chat(FIX, says("Fixed."))
    [mark] = editor.marks("f")
    document = {"uri": editor.uri("f")}
    hover = editor.request(
        "textDocument/hover", textDocument=document, position=mark["range"]["start"]
    )
    lenses = editor.request("textDocument/codeLens", textDocument=document)
    titles = ["Creor: Accept hunk", "Creor: Reject hunk", "Creor: Accept all", "Creor: Reject all"]
    assert [lens["command"]["title"] for lens in lenses] == titles
    assert list(editor.actions("f", mark)) == [*titles, "Creor: Open chat", "Creor: Stop"]
    assert (mark["source"], editor.text("f")) == ("creor", LONG)
    assert "-top\n+TOP" in hover["contents"]["value"]
    assert hover["range"] == mark["range"]

    editor.act("f", "Creor: Accept all")
    assert editor.finish()["message"] == "Fixed."
    assert editor.text("f") == LONG.replace("top", "TOP")
    assert editor.diagnostics[editor.uri("f")] == []
    assert len(editor.sent("workspace/applyEdit")) == 1
    progress = [p["value"]["kind"] for p in editor.sent("$/progress")]
    assert (progress[0], progress[-1]) == ("begin", "end")


def test_a_rejected_edit_changes_nothing(project, editor):
    editor.chat(FIX)
    editor.act("f", "Creor: Reject all")
    editor.finish()
    assert editor.text("f") == (project / "f").read_text() == LONG
    assert "declined" in project.model.told


def test_one_hunk_of_two_and_the_model_is_told_which(project, editor):
    editor.chat(reads("f"), writes("f", LONG.replace("top", "TOP").replace("end", "END")))
    editor.act("f", "Creor: Reject hunk", 1)
    editor.act("f", "Creor: Accept hunk")
    editor.finish()
    assert editor.text("f") == LONG.replace("top", "TOP")
    assert "+TOP" in project.model.told and "END" not in project.model.told


def test_the_edits_of_one_reply_are_one_review_decided_by_file(project, editor):
    project.add({"g": "a\n"})
    editor.chat(together(FIX, edits("g", "a", "b")))
    editor.act("g", "Creor: Accept file")
    assert (project / "g").read_text() == "a\n"
    editor.act("f", "Creor: Reject file")
    editor.finish()
    assert (editor.text("f"), (project / "g").read_text()) == (LONG, "b\n")
    [shown] = editor.sent("window/showDocument")
    assert (shown["uri"], shown["takeFocus"]) == (editor.uri("g"), False)


def test_the_user_may_keep_typing_and_the_marks_follow(project, editor):
    editor.chat(edits("f", "end", "END"))
    assert editor.marks("f")[0]["range"]["start"]["line"] == 21
    editor.type("f", 1, 0, "mine\n")
    editor.until(lambda: editor.marks("f")[0]["range"]["start"]["line"] == 22)
    editor.act("f", "Creor: Accept all")
    editor.finish()
    assert editor.text("f") == LONG.replace("top\n", "top\nmine\n").replace("end", "END")


def test_typing_on_the_same_line_is_never_overwritten(project, editor):
    editor.chat(FIX)
    editor.marks("f")
    editor.type("f", 0, 3, " mine")
    editor.act("f", "Creor: Accept all")
    editor.until(lambda: editor.marks("f")[0]["message"].startswith("Conflict: f changed"))
    editor.act("f", "Creor: Accept all")
    assert "Accept or reject each conflicting" in editor.sent("window/showMessage")[-1]["message"]
    editor.act("f", "Creor: Reject hunk")
    editor.finish()
    assert editor.text("f").startswith("top mine\n")
    assert "declined" in project.model.told


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 5), ("utf-8", 9)])
def test_positions_in_the_clients_units(project, encoding, column):
    editor = Editor(project.add({"f": "a\x0cb\n😀\u2028a b"}), encoding=encoding)
    editor.open("f")
    editor.type("f", 1, column, "é")
    editor.chat(edits("f", "a éb", "done"))
    editor.act("f", "Creor: Accept all")
    editor.finish()
    assert editor.text("f") == "a\x0cb\n😀\u2028done"


def test_unsaved_buffers_are_what_the_tools_see(project, editor):
    editor.retype("f", "unsaved\n")
    editor.chat(together(reads("f"), uses("grep", pattern="unsaved|top")))
    editor.finish()
    assert project.model.told == "1\tunsaved\nf:1:unsaved"


def test_nothing_is_written_for_a_command_beneath_the_users_unsaved_work(project, editor):
    editor.type("f", 10, 0, "mine ")
    editor.chat(FIX, runs("cp f g"))
    editor.act("f", "Creor: Accept all")
    assert "Unsaved: f. Save it, or the command will not see" in editor.choose("Allow once")
    editor.finish()
    assert project.files() == dict.fromkeys("fg", LONG.encode())
    assert "does not see your edit of f" in project.model.told
    assert "mine" in editor.text("f") and "TOP" in editor.text("f")


def test_an_edit_that_the_user_undid_is_not_written_for_a_command(project, editor):
    editor.chat(FIX, runs("touch g"))
    editor.act("f", "Creor: Accept all")
    editor.until(lambda: editor.prompts)
    editor.retype("f", LONG + "mine\n")
    editor.choose("Allow once")
    editor.finish()
    assert (project / "f").read_text() == LONG


def test_a_clean_buffer_that_lags_behind_a_command_is_not_the_truth(project, editor):
    editor.chat(runs("echo new > f"), reads("f"))
    editor.choose("Allow once")
    editor.finish()
    assert project.model.told == "1\tnew"


def test_an_edit_that_the_editor_skips_is_not_reported_as_made(project, editor):
    project.add({"g": "a\n"})
    editor.skips_edits = True
    editor.chat(together(FIX, edits("g", "a", "b")))
    editor.act("f", "Creor: Accept all")
    editor.finish()
    assert "Nothing was changed" in project.model.told
    assert (project / "g").read_text() == "a\n"


@pytest.mark.parametrize(("choice", "files"), [("Accept all", {"new": b"x\n"}), ("Reject all", {})])
def test_a_new_file_is_a_prompt(project, choice, files):
    editor = Editor(project)
    editor.chat(writes("new", "x\n"))
    editor.choose(None)
    editor.until(lambda: editor.sent("window/showMessage"))
    assert project.files() == {}
    editor.command("creor.reopen")
    assert "create new" in editor.choose(choice)
    editor.finish()
    assert project.files() == files


def test_a_prompt_shows_a_long_diff_whole_on_request(project, editor):
    editor.chat(writes("new", "".join(f"line {n}\n" for n in range(500))))
    assert "line 30" not in editor.choose("Show the whole diff")
    assert "+line 499" in editor.choose("Reject all")


def test_a_prompt_names_both_ends_of_a_move(project, editor):
    patch = "diff --git a/f b/g\nsimilarity index 100%\nrename from f\nrename to g\n"
    editor.chat(uses("apply_patch", patch=patch))
    assert "move f to g" in editor.choose("Reject all")


def test_a_question_that_needs_typing_can_be_read_again(editor):
    editor.chat(uses("question", questions=[{"question": "What name?"}]))
    first = editor.choose("OK")
    editor.until(lambda: editor.command("creor.reopen") or editor.prompts)
    assert editor.choose("Skip") == first


def test_an_old_offer_to_undo_does_not_undo_a_later_turn(project, editor):
    editor.chat(runs("echo one > g; touch h"))
    editor.choose("Allow once")
    editor.finish()
    project.add({"g": "mine\n"})
    editor.command("creor.undo")
    offer = editor.until(lambda: editor.prompts).pop()
    editor.chat(runs("touch later"))
    editor.choose("Allow once")
    editor.finish()
    editor.received.clear()
    editor.prompts.append(offer)
    editor.choose("Skip those files")
    assert "no longer the last" in editor.finish()["message"]
    assert project.files().keys() == {"f", "g", "h", "later"}


@pytest.mark.parametrize(("choice", "ran"), [("Allow once", True), ("Deny", False)])
def test_a_command_waits_for_consent_and_cannot_read_the_protocol(project, editor, choice, ran):
    editor.chat(runs("cat; touch ran"))
    editor.until(lambda: editor.prompts)
    assert not (project / "ran").exists()
    assert "cat; touch ran" in editor.choose(choice)
    editor.finish()
    assert (project / "ran").exists() == ran


def test_a_prompt_holds_no_link_of_the_models(editor):
    editor.chat(runs("echo [safe](command:workbench.action.quit)"))
    assert "](command:" not in editor.choose("Deny")


def test_three_identical_calls_ask_whether_to_go_on(project, editor):
    editor.chat(*[uses("ls") for _ in range(9)])
    assert "3 times" in editor.choose("Allow once")
    editor.choose("Deny")
    editor.finish()
    assert len(project.model.requests) == 6


def test_cancel_clears_a_review_and_the_session_goes_on(project, editor):
    editor.chat(together(FIX, runs("touch never")))
    command = editor.actions("f", editor.marks("f")[0])["Creor: Accept all"]
    with pytest.raises(RequestFailed, match="is running"):
        editor.command("creor.chat", {"prompt": "/compact", "sessionId": editor.session_id})
    editor.command("creor.cancel")
    editor.finish()
    assert editor.diagnostics[editor.uri("f")] == []
    with pytest.raises(RequestFailed, match="no longer waits"):
        editor.command(command["command"], *command["arguments"])
    editor.chat(says("Again."))
    assert editor.finish()["message"] == "Again."
    assert project.files() == {"f": LONG.encode()}


def test_the_progress_bar_cancels_a_silent_model(editor):
    never = threading.Event()
    editor.chat(says(lambda: never.wait(30)))
    token = editor.until(lambda: editor.sent("$/progress"))[0]["token"]
    editor.notify("window/workDoneProgress/cancel", token=token)
    assert editor.finish()["message"] == "Creor stopped."
    never.set()


def test_undo_and_redo_go_through_the_buffer(project, editor):
    editor.chat(FIX)
    editor.act("f", "Creor: Accept all")
    editor.finish()
    editor.type("f", 10, 0, "mine ")
    edited = editor.text("f")
    editor.command("creor.undo")
    assert editor.text("f") == edited.replace("TOP", "top")
    editor.command("creor.redo")
    assert (editor.text("f"), (project / "f").read_text()) == (edited, LONG)
    assert editor.command("creor.chat", {"prompt": "/undo"})["reply"].endswith("\n  f")
    assert editor.text("f") == edited.replace("TOP", "top")


@pytest.mark.parametrize(
    "arguments", [[], [{}], ["hi"], [{"prompt": ""}], [{"prompt": "a", "sessionId": "none"}]]
)
def test_bad_arguments_are_refused(editor, arguments):
    with pytest.raises(RequestFailed, match=r"prompt|dictionary|no session"):
        editor.command("creor.chat", *arguments)


@pytest.mark.parametrize("how", ["exit", "hang up", "terminate"])
def test_nothing_outlives_the_server(project, editor, how):
    editor.chat(runs("sleep 60 > log & sleep 61"))
    editor.choose("Allow once")
    server = psutil.Process(editor.server.pid)
    wait_for(lambda: sum(child.name() == "sleep" for child in server.children(recursive=True)) == 2)
    children = server.children(recursive=True)
    if how == "exit":
        editor.request("shutdown")
        editor.notify("exit")
    elif how == "hang up":
        editor.server.stdin.close()
    else:
        editor.server.terminate()
    assert editor.server.wait(10) == 0
    wait_for(
        lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 3
    )
