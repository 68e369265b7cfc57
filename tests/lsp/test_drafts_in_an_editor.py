"""A draft in an editor: its one review, the user's unsaved text, and its jobs."""

import threading

import httpx
import psutil
import pytest

from support.drafts import BOTH_KINDS, KINDS, LINES, changed, commit_all, drafts
from support.editor import RICH, Editor, RequestFailed
from support.model import edits, runs, says, uses, writes
from support.programs import free_port
from support.project import wait_for

TWO_HUNKS = runs("sed -i 's/^line 2$/first/; s/^line 12$/second/' a.txt")


def say(editor, text):
    argument = {"prompt": text, "sessionId": editor.session_id}
    return editor.command("creor.chat", argument).get("reply")


def applied(editor):
    """Wait until some of the draft has landed, and return the event that says so."""
    return editor.until(lambda: [each for each in editor.events("draft") if each["applied_as"]])[-1]


@BOTH_KINDS
def test_a_draft_starts_from_unsaved_text_and_what_is_not_applied_stays(project, kind):
    project.add({"a.txt": LINES})
    editor = Editor(project, RICH)
    editor.open("a.txt")
    unsaved = changed(LINES, 25, "unsaved")
    editor.retype("a.txt", unsaved)
    editor.chat(TWO_HUNKS, runs("cat a.txt"), prompt="/draft go")
    assert editor.finish()["reason"] == "done"
    assert "unsaved" in project.model.told

    assert editor.card()["title"] == "Apply the draft?"
    assert len(editor.reviewed("a.txt")["diff"]["hunks"]) == 2
    typed = changed(unsaved, 28, "typed during the review")
    editor.retype("a.txt", typed)
    editor.decide("a.txt", 0, accept=True)
    editor.decide("a.txt", 1, accept=False)
    event = applied(editor)
    assert editor.text("a.txt") == changed(typed, 2, "first")
    assert project.files() == {"a.txt": LINES.encode()}
    assert (event["state"], event["summary"]["added"]) == ("ready", 1)
    assert event["applied_as"] == editor.events("turn_start")[-1]["turn"]

    editor.received.clear()
    say(editor, "/drafts review")
    editor.card()
    [hunk] = editor.reviewed("a.txt")["diff"]["hunks"]
    assert hunk["added"] == ["second"]
    editor.answer("allow")
    assert applied(editor)["state"] == "applied"
    assert editor.text("a.txt") == changed(changed(typed, 2, "first"), 12, "second")
    assert drafts(project).stdout == ""


def test_a_reply_goes_on_in_the_draft_and_a_rewind_takes_it_back_there(project):
    project.add({"a.txt": "one\n"})
    editor = Editor(project, RICH)
    editor.chat(edits("a.txt", "one", "two"), prompt="/draft go")
    editor.finish()
    editor.received.clear()
    project.model.will(edits("a.txt", "two", "three"))
    editor.answer("deny", feedback="Count on.")
    editor.finish()
    [second] = editor.events("turn_start")
    assert second["prompt"] == "Count on."
    editor.card()

    place = {"session_id": editor.session_id, "turn": second["turn"]}
    [diff] = editor.request("creor/previewRewind", **place)["files"]
    assert (diff["path"], diff["note"]) == ("a.txt", "in the draft")
    assert editor.request("creor/rewind", **place, files=True, conversation=True)["done"]
    assert editor.cards == {}
    assert "Applied 1 file" in say(editor, "/drafts apply")
    assert project.files() == {"a.txt": b"two\n"}
    say(editor, "/undo")
    assert project.files() == {"a.txt": b"one\n"}


def test_a_turn_in_a_draft_takes_messages_asks_for_what_is_outside_and_stops(project):
    outside = project.folder / "outside.txt"
    editor = Editor(project, RICH)
    typed = threading.Event()
    editor.chat(
        writes("a.txt", "a").after(typed.wait),
        writes(str(outside), "real"),
        runs("echo started; sleep 60"),
        prompt="/draft go",
    )
    wait_for(lambda: project.model.requests)
    say(editor, "and one more thing")
    editor.until(lambda: editor.events("steer"))
    typed.set()
    assert "+real" in editor.answer("allow")["detail"]
    assert "and one more thing" in str(project.model.requests[1]["messages"])
    editor.until(lambda: editor.events("tool_output"))
    with pytest.raises(RequestFailed, match="A turn is running in the draft"):
        say(editor, "/drafts apply")
    editor.command("creor.cancel")
    assert editor.finish()["reason"] == "cancelled"
    assert editor.events("draft")[-1]["summary"]["file_count"] == 1
    assert (project.files(), outside.read_text()) == ({}, "real")

    # The edit outside was real, so the workspace's own undo takes it back.
    assert project.creor("undo").code == 0
    assert not outside.exists()


@KINDS
def test_two_drafts_serve_the_same_port_each_at_its_own_address(project, kind):
    port = free_port()
    editor = Editor(project, RICH)
    serve = runs(f"python3 -m http.server {port} --bind 127.0.0.1", background=True)
    urls = {}
    for text in ("one", "two"):
        editor.session_id = None
        editor.chat(writes("page.txt", text), serve, prompt="/draft go")

        def addresses():
            events = [
                each for each in editor.sent("creor/event") if each["event"]["type"] == "jobs"
            ]
            own = [each["event"] for each in events if each["session_id"] == editor.session_id]
            return own and own[-1]["jobs"][0]["urls"]

        [urls[text]] = editor.until(addresses)
        editor.finish()
    for text, url in urls.items():
        assert httpx.get(f"{url}page.txt", trust_env=False).text == text

    [job] = editor.request("creor/history", session_id=editor.session_id)["board"][1]["jobs"]
    assert job["status"] == "running"
    assert "stopped" in say(editor, f"/jobs stop {job['id']}")
    listed = editor.request("creor/drafts")["drafts"]
    assert [each["summary"]["file_count"] for each in listed] == [1, 1]


def test_the_review_is_checked_by_a_language_server_and_outlives_the_editor(project):
    project.add({"lib.py": "def add(a, b):\n    return a + b\n", "use.py": "from lib import add\n"})
    editor = Editor(project, RICH)
    editor.chat(edits("lib.py", "def add", "def plus"), prompt="/draft go")
    editor.finish()
    editor.until(lambda: editor.card()["check"]["state"] == "problems", seconds=60)
    assert editor.card()["check"]["problems"][0]["path"] == "use.py"
    editor.server.kill()

    later = Editor(project, RICH)
    later.session_id = editor.session_id
    draft = later.request("creor/history", session_id=later.session_id)["draft"]
    assert (draft["state"], draft["summary"]["file_count"]) == ("ready", 1)
    assert later.request("creor/settings", session_id=later.session_id)["in_draft"]
    assert "is discarded" in say(later, "/drafts discard")
    assert drafts(project).stdout == ""


def test_a_plain_editor_gets_the_evidence_and_then_marks(project):
    project.add({"a.txt": LINES})
    editor = Editor(project)
    editor.open("a.txt")
    editor.chat(TWO_HUNKS, runs("make --version"), prompt="/draft go")
    prompt = editor.choose("Review the changes")
    assert "Apply the draft? 1 file +2 −2" in prompt and "make --version: exit" in prompt
    editor.act("a.txt", "Creor: Accept all")
    editor.until(lambda: "second" in editor.text("a.txt"))


def test_a_chat_that_only_asks_questions_leaves_no_draft(project):
    project.configure_user(draft=True)
    editor = Editor(project, RICH)
    editor.chat(uses("ls"), says("It is empty."))
    editor.finish()
    assert (editor.events("draft")[-1]["summary"]["file_count"], editor.cards) == (0, {})
    editor.request("creor/close", session_id=editor.session_id)
    assert list(project.state.glob("drafts/*/*")) == []


def test_a_drafts_commit_is_kept_when_the_user_commits_during_the_review(project):
    project.add({"a.txt": "a\n", "b.txt": "b\n"})
    commit_all(project)
    project.git("gc", "-q")
    # The draft makes every folder of objects, so it has seen none of them among the user's files.
    folders = " ".join(f"{number:02x}" for number in range(256))
    editor = Editor(project, RICH)
    command = f"echo more >> a.txt; git commit -qam Work; cd .git/objects; mkdir -p {folders}"
    editor.chat(runs(command), prompt="/draft go")
    editor.finish()
    editor.card()
    project.add({"b.txt": "mine\n"})
    project.git("commit", "-qam", "Mine")
    editor.answer("allow")
    event = applied(editor)
    assert (event["state"], len(event["summary"]["commits"])) == ("ready", 1)


@pytest.mark.slow
def test_a_chat_goes_on_after_the_holder_of_its_view_is_killed(project):
    editor = Editor(project, RICH)
    editor.chat(writes("a.txt", "kept"), prompt="/draft go")
    editor.finish()
    editor.card()
    started = psutil.Process(editor.server.pid).children(recursive=True)
    [holder] = [each for each in started if "hold" in each.cmdline()]
    holder.kill()
    editor.chat()
    assert "The draft itself is kept" in editor.finish()["error"]["message"]
    editor.chat(runs("cat a.txt"))
    assert editor.finish()["error"] is None
    assert "kept" in project.model.told


def test_an_unsaved_file_that_is_not_on_disk_is_no_change_of_the_drafts(project):
    project.add({"a.txt": LINES})
    editor = Editor(project, RICH)
    editor.open("never saved.txt", "typed\n")
    editor.chat(TWO_HUNKS, runs("cat 'never saved.txt'"), prompt="/draft go")
    editor.finish()
    assert "typed" in project.model.told
    editor.card()
    assert [file["path"] for file in editor.events("draft")[-1]["summary"]["files"]] == ["a.txt"]

    editor.chat(edits("never saved.txt", "typed", "edited"))
    editor.finish()
    editor.card()
    editor.answer("allow")
    applied(editor)
    assert editor.text("never saved.txt") == "edited\n"


def test_an_overlays_next_turn_searches_a_change_that_sent_no_event(project):
    project.add({f"src/file{number}": "plain\n" for number in range(1_600)})
    editor = Editor(project, RICH)
    search = uses("grep", pattern="news", output_mode="files")
    editor.chat(search, prompt="/draft go")
    editor.finish()
    wait_for(lambda: list(project.state.glob("index/*/search-1/*.json")))

    (project.folder / "twin").hardlink_to(project / "src/file1")
    (project.folder / "twin").write_text("news\n")
    editor.chat(search)
    editor.finish()
    assert editor.events("tool_end")[-1]["output"].split() == ["src/file1"]
