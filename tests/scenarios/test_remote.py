"""`--host`, against an SSH server that the test starts."""

import os
import pty
import signal
import subprocess

import psutil
import pytest

from support.editor import Editor
from support.model import edits, reads, runs, says
from support.project import EVERYTHING, wait_for
from support.ssh import other_machine

BUG = {"calc é.py": "def add(a, b):\n    return a - b\n"}
FIX = edits("calc é.py", "a - b", "a + b")


@pytest.fixture
def far(project):
    with other_machine(project.add(BUG)) as machine:
        yield machine


def test_a_turn_runs_there_and_is_undone_there(project, far):
    before = project.files()
    prompt = "it's `touch x`; $(touch y) é\nand more"
    flags = ["--host", far.address, "--auto", "medium"]
    run = project.turn(FIX, runs("echo $MACHINE; pwd"), flags=flags, prompt="-", stdin=prompt)
    assert (run.statuses, run.of_type("turn_start")[0]["prompt"]) == (["ok", "ok"], prompt)
    assert project.model.told == f"far\n{far.root}"
    assert project.files() == {"calc é.py": b"def add(a, b):\n    return a + b\n"}
    assert not project.state.exists()

    assert run.events[0]["id"] in project.creor("sessions", "--host", far.address).stdout
    assert project.creor("undo", f"--host={far.address}").code == 0
    assert project.files() == before
    assert project.creor("exec", "--host", far.address, "--resume", "gone", "go").code == 2


def test_it_fails_closed(project, far):
    project.env |= {"CREOR_MODEL": "openai/scripted", "OPENAI_BASE_URL": project.model.url}

    def refused(host, code=1, command=("exec", *EVERYTHING, "go")):
        run = project.creor(*command, "--host", host)
        assert (run.code, run.stdout, project.model.requests) == (code, "", [])
        return run.stderr

    for host in ("", "127.0.0.1", "ssh://-oProxyCommand=x/a", "ssh://a:secret@127.0.0.1/a"):
        assert "--host takes" in refused(host, 2)
    closed = project.nowhere.replace("http", "ssh") + "/a"
    assert "nothing was run" in refused(closed) and refused(closed, command=["serve"])
    assert "No such file or directory" in refused(f"{far.machine}/~/gone")
    project.env["CREOR_REMOTE_PROGRAM"] = "/no such/creor"
    assert "Install it there" in refused(far.address)
    (far.own / "known_hosts").write_text("")
    assert "Host key verification failed" in refused(far.address)


@pytest.mark.parametrize(
    ("how", "code"), [("interrupted", 130), ("killed", -signal.SIGKILL), ("cut off", 1)]
)
def test_the_turn_there_ends_with_the_connection(project, far, how, code):
    project.model.will(runs("touch begun; sleep 600"))
    near = project.start("exec", "--json", "--host", far.address, *EVERYTHING, "go")
    wait_for((project / "begun").exists)
    there = far.sshd.children(recursive=True)
    sleeper = wait_for(lambda: [p for p in far.sshd.children(True) if p.name() == "sleep"])
    if how == "cut off":
        for process in there:
            if process.name() == "sshd-session":
                process.kill()
    else:
        near.send_signal(signal.SIGINT if how == "interrupted" else signal.SIGKILL)
    assert near.wait(20) == code
    assert psutil.wait_procs(sleeper, 20)[1] == []
    assert (b'"reason":"cancelled"' in near.stdout.read()) == (how == "interrupted")


def test_approvals_are_answered_on_this_terminal(project, far):
    project.model.will(FIX, runs("touch no"))
    ours, theirs = pty.openpty()
    flags = ["--host", far.address, "--ask-for-approval", "on-request"]
    near = project.spawn("exec", *flags, "go", stdin=theirs, stderr=subprocess.PIPE)
    for answer in (b"y\n", b"n\n"):
        shown = b""
        while b"instead: " not in shown:
            shown += near.stderr.read1() or pytest.fail(shown.decode())
        os.write(ours, answer)
    assert near.wait(20) == 0
    assert project.files() == {"calc é.py": b"def add(a, b):\n    return a + b\n"}


def test_an_editor_works_through_a_server_there(project, far):
    secret = project.folder / "same-path.txt"
    secret.write_text("on both disks")
    editor = Editor(project, flags=["--host", far.address])
    editor.open("../same-path.txt", "only in this editor")
    editor.open("calc é.py")
    editor.type("calc é.py", 0, 0, f"# {editor.uri('calc é.py')}\n")
    editor.chat(FIX, reads(str(secret)), says("Fixed."), uri=editor.uri("calc é.py"))
    editor.act("calc é.py", "Creor: Accept hunk")
    editor.choose("Allow once")
    assert "Fixed." in editor.finish()["message"]
    assert (
        editor.text("calc é.py")
        == f"# {editor.uri('calc é.py')}\n" + "def add(a, b):\n    return a + b\n"
    )
    assert "on both disks" in project.model.told
    assert "The user has calc é.py open" in str(project.model.requests[0])

    editor.command("creor.openChat")
    uri = editor.sent("window/showDocument")[-1]["uri"]
    chat = next(project.state.glob("remote-chats/*/*.md"))
    assert uri == chat.as_uri()
    editor.open(chat, chat.read_text() + "hello")
    project.model.will(says("Hello from there."))
    editor.command("creor.send", {"uri": uri})
    editor.until(lambda: "Hello from there." in editor.text(chat))
    editor.server.stdin.close()
    assert editor.server.wait(20) == 0
