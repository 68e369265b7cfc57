"""The card for a host, which comes while its command waits, and the links to a job's servers."""

import sys

import httpx
import pytest

from support.editor import RICH, Editor
from support.model import runs
from support.programs import free_port
from support.project import wait_for
from support.sandbox import fetch
from support.web import is_listening, site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


@pytest.fixture
def editor(project):
    project.configure_user(permissions={"bash": "allow"})
    return Editor(project, RICH)


@pytest.fixture
def remote():
    with site() as server:
        yield server


def told_of_the_command(editor):
    editor.finish()
    return editor.events("tool_end")[-1]["output"]


def test_many_connections_raise_one_card_and_nothing_runs_twice(project, editor, remote):
    get = fetch(f"http://{remote.address}/")
    editor.chat(runs(f"echo ran >> count; {get} & {get} & {get}; wait"))
    card = editor.answer("allow")
    assert (card["kind"], card["remembers"]) == ("host", [remote.address])
    assert told_of_the_command(editor).count("served") == 3
    assert (project / "count").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("answer", "asks_in_this_chat", "asks_in_the_next"),
    [
        ({"choice": "allow"}, True, True),
        ({"choice": "always", "scope": "session"}, False, True),
        ({"choice": "always", "scope": "project"}, False, False),
    ],
)
def test_an_answer_lasts_as_long_as_it_says(
    project, editor, remote, answer, asks_in_this_chat, asks_in_the_next
):
    command = runs(fetch(f"http://{remote.address}/"))
    editor.chat(command)
    editor.answer(**answer)
    editor.finish()
    for asks in (asks_in_this_chat, asks_in_the_next):
        editor.chat(command)
        if asks:
            editor.answer("deny")
        assert ("served" in told_of_the_command(editor)) != asks
        editor.session_id = None


def test_the_command_and_its_clock_stand_still_while_the_card_waits(project, editor, remote):
    ticks = "while sleep 0.05; do echo >> ticks; done &"
    editor.chat(runs(f"{ticks} {fetch(f'http://{remote.address}/')}; kill $!", timeout_seconds=2))
    editor.card()
    size = (project / "ticks").stat().st_size if (project / "ticks").exists() else 0
    with pytest.raises(AssertionError):
        wait_for(
            lambda: (project / "ticks").exists() and (project / "ticks").stat().st_size > size, 2.2
        )
    editor.answer("allow")
    assert "served" in told_of_the_command(editor)


def test_stopping_the_turn_ends_the_card_and_the_command(editor, remote):
    editor.chat(runs(fetch(f"http://{remote.address}/")))
    editor.card()
    editor.command("creor.cancel")
    assert editor.finish()["reason"] == "cancelled"
    editor.until(lambda: not editor.cards)
    assert remote.requests == []


def test_a_declined_host_is_not_asked_about_again(editor, remote):
    get = fetch(f"http://{remote.address}/")
    editor.chat(runs(f"{get}; {get}"))
    editor.answer("deny", feedback="Use the mirror.")
    assert "They said: Use the mirror." in told_of_the_command(editor)
    assert remote.requests == []


def test_a_plain_editor_can_allow_a_host(project, remote):
    project.configure_user(permissions={"bash": "allow"})
    editor = Editor(project)
    editor.chat(runs(fetch(f"http://{remote.address}/")))
    assert remote.address in editor.choose("Always allow")
    editor.finish()
    assert f"host  {remote.address}" in project.creor("grants").stdout


def test_a_service_that_was_allowed_once_is_closed_afterwards(editor):
    with site("127.0.0.1") as local:
        get = fetch(f"http://localhost:{local.port}/")
        editor.chat(runs(get, hosts=[f"localhost:{local.port}"]), runs(f"{get} # again"))
        assert "your own service" in editor.answer("allow")["title"]
        assert "runs again" in editor.answer("deny")["detail"]
        editor.finish()
        assert len(local.requests) == 1


def link_of_the_job(editor):
    def links():
        return [
            url for event in editor.events("jobs") for job in event["jobs"] for url in job["urls"]
        ]

    return editor.until(links)[-1]


@pytest.mark.parametrize("network", ["ask", "allow"])
def test_a_job_lists_its_server(project, editor, network):
    project.add({"page.txt": "my page"}).configure(sandbox={"network": network})
    port = free_port()
    editor.chat(runs(f"sleep 0.5; python3 -m http.server -b 127.0.0.1 {port}", background=True))
    assert link_of_the_job(editor) == f"http://localhost:{port}/"
    assert httpx.get(f"http://localhost:{port}/page.txt", trust_env=False).text == "my page"


def test_a_server_whose_port_the_user_has_taken_gets_another(project, editor):
    project.add({"page.txt": "my page"})
    with site("127.0.0.1") as users_own:
        editor.chat(runs(f"python3 -m http.server {users_own.port}", background=True))
        link = link_of_the_job(editor)
        assert httpx.get(f"{link}page.txt", trust_env=False).text == "my page"
        editor.finish()
        editor.chat()
        editor.finish()
    assert link in str(project.model.requests[-1])


def test_a_server_that_belongs_to_no_job_is_announced(editor):
    port = next(port for port in range(21_000, 22_000) if not is_listening(port))
    editor.chat(runs(f"python3 -m http.server {port} >/dev/null 2>&1 &"))
    [notification] = editor.until(lambda: editor.events("notification"))
    assert notification["url"] == f"http://localhost:{port}/"


def test_a_job_that_the_user_cannot_reach_has_no_link(project, editor):
    project.configure(sandbox={"network": "deny"})
    port = free_port()
    waits = f"until {fetch(f'http://localhost:{port}/')}; do sleep 0.1; done; sleep 1"
    editor.chat(runs(f"python3 -m http.server {port}", background=True), runs(waits))
    editor.finish()
    assert not is_listening(port)
    assert not any(job["urls"] for event in editor.events("jobs") for job in event["jobs"])
