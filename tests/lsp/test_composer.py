import base64
import json
import threading

import pytest

from support.editor import RICH, Editor, RequestFailed
from support.model import reads, runs, says
from support.project import PNG, wait_for

CODE = """import math


class Shape:
    @property
    def area(
        self,
    ):
# return 0
        return math.pi

    def name(self):
        return "CANARY-name"
"""
LINE = {"start": {"line": 0, "character": 7}, "end": {"line": 0, "character": 11}}


def test_mentions_attach_what_they_name_under_the_reading_rules(project):
    project.add({"src/shape.py": CODE, "my notes.txt": "one\ntwo\nthree\n", "pic.png": PNG})
    project.add({"private.py": "CANARY-1", ".env": "CANARY-2"})
    project.configure(permissions={"read": {"private.py": "deny"}})
    editor = Editor(project, RICH)
    editor.open("my notes.txt", "one\nunsaved\nthree\n")
    assert editor.request("creor/findFiles", query="src", folders=True)["paths"][0] == "src/"
    [symbol] = editor.request("creor/findSymbols", query="area")["symbols"]
    assert (symbol["name"], symbol["mention"]) == ("area", "src/shape.py#Shape.area")

    problems = {
        editor.uri(name): [{"range": LINE, "message": message}]
        for name, message in (("src/shape.py", "unused import"), ("private.py", "CANARY-3"))
    }
    prompt = 'See @src/shape.py#area, @"my notes.txt:2" (@src/) @pic.png @problems @terminal. '
    prompt += "Not @property, a@pic.png, @private.py or @.env"
    editor.chat(prompt=prompt, problems=problems, terminal="$ make\nboom")
    assert editor.answer("deny")["detail"] == ".env"
    editor.finish()
    told = project.model.told.replace("\\t", " ").replace("\\n", "\n")
    wanted = ["5     @property", "10         return math.pi", "2 unsaved", "shape.py file", "boom"]
    assert all(text in told for text in [*wanted, "unused import", "data:image/png"]), told
    assert "CANARY" not in told and "three" not in told
    assert len(editor.events("heard")[0]["mentions"]) == 6
    unmatched, *refused = (notice["text"] for notice in editor.events("notice"))
    assert "No file or folder matches @property" in unmatched
    assert len(refused) == 2


def test_a_message_typed_during_a_turn_steers_its_next_step(project):
    project.add({"a.txt": "inside-a", "b.txt": "inside-b"})
    editor, typed = Editor(project, RICH), threading.Semaphore(0)

    def steer(text):
        argument = {"prompt": text, "sessionId": editor.session_id}
        assert editor.command("creor.chat", argument)["steered"]

    replies = [reads("a.txt"), says("Done."), says("This one is stopped.")]
    editor.chat(*(reply.after(typed.acquire) for reply in replies))
    for count, text in enumerate(["use @b.txt instead", "one more thing"], 1):
        wait_for(lambda count=count: len(project.model.requests) == count)
        steer(text)
        typed.release()
    wait_for(lambda: len(project.model.requests) == 3)
    steer("unheard @a.txt")
    editor.command("creor.cancel")
    editor.finish()
    typed.release()
    editor.chat(says("Fine."), prompt="last")
    editor.finish()

    _, second, third, fourth = (request["messages"] for request in project.model.requests)
    assert [m["role"] for m in second] == ["system", "user", "assistant", "tool", "user"]
    assert second[-1]["content"].startswith("use @b.txt") and "inside-b" in second[-1]["content"]
    assert third[: len(second)] == second and third[-1]["content"] == "one more thing"
    *_, unheard, last, attached = fourth[-1]["content"].split("\n\n")
    assert (unheard, last) == ("unheard @a.txt", "last")
    assert "inside-a" in attached


def test_what_is_written_on_a_card_outlives_compaction(project):
    editor = Editor(project, RICH)
    editor.chat(runs("touch x"), says("Fine."))
    editor.answer("deny", feedback="always use the Makefile")
    editor.finish()
    editor.chat(says("my-notes"), prompt="/compact")
    editor.finish()
    editor.chat()
    editor.finish()
    assert (
        "<user>\nalways use the Makefile\n</user>"
        in project.model.requests[-1]["messages"][1]["content"]
    )


def test_images_are_checked_and_go_again_with_a_resent_message(project):
    editor = Editor(project, RICH)
    for bad in ("not base64", base64.b64encode(b"<svg/>").decode()):
        with pytest.raises(RequestFailed, match="must be a PNG"):
            editor.chat(images=[bad])
    editor.chat(prompt="first words", images=[base64.b64encode(PNG).decode()])
    editor.finish()
    turn = editor.events("turn_start")[0]["turn"]
    editor.request(
        "creor/rewind", session_id=editor.session_id, turn=turn, files=False, conversation=True
    )
    editor.chat(prompt="better words", resends=turn)
    editor.finish()
    text, image = project.model.requests[-1]["messages"][1]["content"]
    assert text["text"] == "better words" and image["image_url"]["url"].startswith("data:image/png")
    assert editor.events("turn_start")[0]["attached"] == "1 image"


def test_model_and_effort_change_within_a_turn_and_stay_with_the_session(project):
    editor, chosen = Editor(project, RICH), threading.Event()

    def say(text):
        return editor.command("creor.chat", {"prompt": text, "sessionId": editor.session_id})

    editor.chat(reads("none").after(chosen.wait), says("Done."))
    wait_for(lambda: project.model.requests)
    with pytest.raises(RequestFailed, match="not PROVIDER/MODEL"):
        say("/model gpt")
    assert (
        "now openai/Other" in say("/model openai/Other")["reply"] and say("/EFFORT High")["reply"]
    )
    chosen.set()
    editor.finish()
    say("/mode ask")  # with no turn after it
    later = Editor(project, RICH)
    later.session_id = editor.session_id
    later.chat()
    later.finish()
    used = [(r["model"], r.get("reasoning_effort")) for r in project.model.requests]
    assert used == [("scripted", None), ("Other", "high"), ("Other", "high")]
    assert "Answer from reading alone" in project.model.told
    assert later.request("creor/models")["models"] == ["openai/scripted", "local/qwen3.5-4b"]


def test_two_windows_share_sessions_and_history_comes_in_pages(project):
    project.add({f"{n}.txt": "" for n in range(6)})
    one, two = Editor(project, RICH), Editor(project, RICH)
    one.chat(runs("touch x"), prompt="waits")
    one.card()
    waiting, one.session_id = one.session_id, None
    one.chat(*(reads(f"{n}.txt") for n in range(6)), prompt="beside it")
    one.finish()
    two.session_id = waiting
    for refused in (two.chat, lambda: two.request("creor/delete", session_id=waiting)):
        with pytest.raises(RequestFailed, match="is running"):
            refused()

    two.session_id = one.session_id
    for editor, prompt in ((two, "from two"), (one, "from one")):
        editor.chat(prompt=prompt)
        editor.finish()
    assert "from two" in json.dumps(project.model.requests[-1])

    def calls(page):
        return [event["call_id"] for event in page["events"] if event["type"] == "tool_end"]

    session, paged, before = {"session_id": one.session_id}, [], None
    while before != 0:
        page = two.request("creor/history", **session, limit=5, before=before)
        assert page["events"][0]["type"] == "turn_start"
        paged, before = calls(page) + paged, page["earlier"]
    assert paged == calls(two.request("creor/history", **session)) and len(paged) == 6

    two.request("creor/delete", **session)
    with pytest.raises(RequestFailed, match="was deleted"):
        one.chat()
    assert [each["title"] for each in one.request("creor/sessions")["sessions"]] == ["waits"]


def test_a_plain_editor_can_ask_to_fix_or_explain(project):
    project.add({"shape.py": CODE})
    editor = Editor(project)
    editor.open("shape.py")
    document = {"textDocument": {"uri": editor.uri("shape.py")}, "range": LINE}
    explain, _ = editor.request("textDocument/codeAction", **document, context={"diagnostics": []})
    assert explain["title"] == "Explain with Creor"
    command = editor.actions("shape.py", {"range": LINE, "message": "unused"})["Fix with Creor"]
    editor.command(command["command"], *command["arguments"])
    editor.finish()
    assert "line 1: unused" in project.model.told and "shape.py:1:\nmath" in project.model.told
