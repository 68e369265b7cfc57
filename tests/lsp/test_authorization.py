"""An answer counts for what its card said, under the rules as they stand when it is given."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.editor import RICH, Editor
from support.model import edits, runs, together, uses, writes
from support.project import TOKEN, wait_for


def statuses(editor):
    return [event["status"] for event in editor.events("tool_end")]


def editor_reviewing_an_edit_and_a_write(project):
    editor = Editor(project.add({"a.txt": "a\n"}), RICH)
    editor.chat(together(edits("a.txt", "a", "b"), writes("new.txt", "x\n")))
    editor.card()
    return editor


def test_a_rule_added_during_a_review_binds_every_call_in_it(project):
    editor = editor_reviewing_an_edit_and_a_write(project)
    project.configure_user(permissions={"write": "deny"})
    editor.answer("allow")
    editor.finish()
    assert statuses(editor) == ["denied", "denied"]
    assert project.files() == {"a.txt": b"a\n"}


def test_each_call_is_judged_again_on_its_own_paths_only(project):
    editor = editor_reviewing_an_edit_and_a_write(project)
    project.configure_user(permissions={"write": {"a.txt": "deny"}})
    editor.answer("allow")
    editor.finish()
    assert project.files() == {"a.txt": b"b\n", "new.txt": b"x\n"}


def test_a_new_rule_against_a_rejected_file_lets_the_rest_land(project):
    editor = editor_reviewing_an_edit_and_a_write(project)
    project.configure_user(permissions={"write": "deny"})
    editor.decide("new.txt", accept=False)
    editor.answer("allow")
    editor.finish()
    assert project.files() == {"a.txt": b"b\n"}


def test_a_restored_review_judges_every_tool_in_it_again(project):
    first = editor_reviewing_an_edit_and_a_write(project)
    wait_for(lambda: list(project.state.glob("sessions/*/reviews/*/*.json")))
    first.request("shutdown")
    project.configure_user(permissions={"write": "deny"})

    second = Editor(project, RICH)
    second.request("creor/history", session_id=first.session_id)
    second.request("creor/answer", approval_id=second.card()["id"], decision={"choice": "allow"})
    second.until(lambda: any("Nothing was changed" in c["detail"] for c in second.cards.values()))
    assert project.files() == {"a.txt": b"a\n"}


@pytest.mark.parametrize("is_denied_meanwhile", [False, True])
def test_a_mention_is_judged_again_after_its_card(project, is_denied_meanwhile):
    editor = Editor(project.add({".env": "CANARY"}), RICH)
    editor.chat(prompt="See @.env")
    editor.card()
    if is_denied_meanwhile:
        project.configure_user(permissions={"read": {".env": "deny"}})
    editor.answer("allow")
    editor.finish()
    assert ("CANARY" in str(project.model.requests)) != is_denied_meanwhile


@pytest.fixture
def redirecting_site():
    """A server at 127.0.0.1 whose `/hop` redirects to its own `/end`, by the name localhost."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requested.append(self.path)
            self.send_response(302 if self.path == "/hop" else 200)
            self.send_header("Location", f"http://localhost:{server.server_port}/end")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requested = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_redirect_is_judged_again_after_its_card(project, redirecting_site):
    project.configure_user(permissions={"webfetch": {"127.0.0.1": "allow"}})
    editor = Editor(project, RICH)
    editor.chat(uses("webfetch", url=f"http://127.0.0.1:{redirecting_site.server_port}/hop"))
    assert editor.card()["title"] == "Follow this redirect?"
    project.configure_user(permissions={"webfetch": {"127.0.0.1": "allow", "localhost": "deny"}})
    editor.answer("allow")
    editor.finish()
    assert statuses(editor) == ["denied"]
    assert redirecting_site.requested == ["/hop"]


def test_a_commit_is_judged_again_after_the_card_about_its_secret(project):
    project.add({"settings.py": f'token = "{TOKEN}"\n'})
    project.git("init")
    project.git("add", ".")
    editor = Editor(project, RICH)
    editor.chat(runs("git -c user.name=test -c user.email=test@example.com commit -m settings"))
    assert editor.answer("allow")["kind"] == "command"
    assert editor.card()["kind"] == "secret"
    project.configure_user(permissions={"bash": "deny"})
    editor.answer("allow")
    editor.finish()
    assert statuses(editor) == ["denied"]
    assert project.git("rev-list", "--all") == b""


def editor_that_answered_the_trust_prompt(project, choice):
    project.configure(permissions={"edit": "allow"})
    editor = Editor(project, RICH | {"trusted": False})
    editor.chat(writes("first", ""))
    assert editor.answer(choice)["kind"] == "trust"
    editor.finish()
    assert statuses(editor) == ["ok"]
    return editor


def test_allowing_on_the_trust_prompt_lasts_for_that_chat_only(project):
    editor = editor_that_answered_the_trust_prompt(project, "allow")
    editor.chat(writes("second", ""))
    editor.finish()
    assert statuses(editor) == ["ok"]

    editor.session_id = None
    editor.chat()
    assert editor.card()["kind"] == "trust"


def test_always_on_the_trust_prompt_lasts_for_good(project):
    editor_that_answered_the_trust_prompt(project, "always").request("shutdown")
    assert project.turn(writes("second", ""), flags=[]).statuses == ["ok"]
