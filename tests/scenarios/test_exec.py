"""`creor exec`: the loop, its output and its exit status."""

import json
import os
import pty
import signal
import subprocess

import pytest

from support.model import (
    DONE,
    Answer,
    call_delta,
    delta,
    edits,
    reads,
    runs,
    says,
    together,
    uses,
    writes,
)
from support.project import EVERYTHING, wait_for

BUG = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "check.py": "from calc import add\nprint('sum', add(2, 3))\n",
}
JOB = [
    uses("grep", pattern="def add"),
    reads("calc.py"),
    edits("calc.py", "a - b", "a + b"),
    runs("python3 -B check.py"),
]


def test_the_main_job_as_json(project):
    run = project.add(BUG).turn(*JOB, says("Fixed", " it."))
    assert project.model.told == "sum 5"
    assert run.statuses == ["ok"] * 4
    assert [run.events[0]["type"], run.events[-1]["type"]] == ["session", "turn_end"]
    assert run.of_type("tool_start")[1]["arguments"] == {"file_path": "calc.py"}
    assert [event["text"] for event in run.of_type("message")] == ["Fixed it."]


def test_the_main_job_as_tiles(project):
    project.add(BUG).model.will(*JOB, says("Fixed \x1b]0;title\x07it."))
    assert project.creor("exec", *EVERYTHING, "go").stdout.splitlines() == [
        "● Search def add · 1 match in 1 file",
        "● Read calc.py · 2 lines",
        "● Edit calc.py · +1 −1",
        "● Run python3 -B check.py",
        "  │ sum 5",
        "  └ exit 0",
        r"Fixed \x1b]0;title\x07it.",
    ]


@pytest.mark.parametrize("arguments", [[], ["-"]])
def test_the_prompt_can_come_from_stdin(project, arguments):
    assert project.creor("exec", *arguments, stdin="\ufeffdé\n").code == 0
    assert project.model.told == "dé\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" "], "empty"),
        (["--auto", "max", "go"], "max"),
        (["--enabled-tools", "reed", "go"], "reed"),
        (["--continue", "go"], "no session"),
        (["--resume", "../x", "go"], "no session"),
        (["--model", "gpt", "go"], "PROVIDER/MODEL"),
    ],
)
def test_bad_usage_exits_2(project, arguments, cause):
    run = project.creor("exec", *arguments)
    assert (run.code, project.model.requests) == (2, [])
    assert cause in run.stderr


def test_the_system_prompt_gives_the_folder_and_git_state(project):
    project.add(BUG).git("init", "-q", "-b", "trunk")
    project.turn()
    system = project.model.requests[0]["messages"][0]["content"]
    assert str(project.root) in system and "trunk" in system and "?? calc.py" in system
    assert len(json.dumps(project.model.requests[0])) < 10_000


def test_a_repository_cannot_run_code_through_the_git_state(project):
    project.add({"f": "a\n", ".gitattributes": "* filter=x\n"}).git("init", "-q")
    project.git("add", ".")
    project.git("config", "filter.x.clean", "touch ran; cat")
    project.git("config", "core.fsmonitor", "touch ran")
    project.add({"f": "b\n"}).turn()
    assert not (project / "ran").exists()


def test_bad_calls_are_ordinary_errors(project):
    broken = Answer(
        [call_delta("read", '{"file_path": ', index=0, id="x"), delta("tool_calls"), DONE]
    )
    surrogate = Answer([call_delta("write", r'{"file_path":"f","content":"\ud800"}', id="y"), DONE])
    calls = [
        uses("read"),
        uses("frobnicate"),
        broken,
        surrogate,
        reads("a\0b"),
        reads("f", colour=1),
    ]
    run = project.turn(*calls)
    assert run.statuses == ["error"] * 6
    causes = ["file_path", "no tool", "JSON", "JSON", "NUL", "colour"]
    for end, cause in zip(run.of_type("tool_end"), causes, strict=True):
        assert cause in end["output"]


def test_other_agents_spellings_work(project):
    run = project.add({"f": "a a\n"}).turn(
        uses("Edit", filePath="f", old_str="a", new_str="b", change_all="true", explanation="why"),
        uses("LS", directory_path=".", ignore='["g"]'),
        uses("Execute", command=["cp", "f", "two words"], workdir=None),
    )
    assert run.statuses == ["ok"] * 3
    assert (project / "two words").read_text() == "b b\n"


def test_reads_run_side_by_side_and_answer_in_order(project):
    meet = project.folder / "bin/rg"
    meet.parent.mkdir()
    # The real ripgrep, held until both searches have started.
    meet.write_text(
        f"#!/bin/sh\ntouch {meet}.$$\nuntil [ $(ls {meet}.* | wc -l) = 2 ]; do sleep 0.02; done\n"
        f'PATH={project.env["PATH"]} exec rg "$@"\n'
    )
    meet.chmod(0o755)
    project.env["PATH"] = f"{meet.parent}:{project.env['PATH']}"
    project.add(BUG).turn(
        together(
            uses("grep", pattern="def"), uses("grep", pattern="sum"), reads("check.py", limit=1)
        )
    )
    assert [line[:10] for line in project.model.told.split("\n")[:3]] == [
        "calc.py:1:",
        "check.py:2",
        "1\tfrom cal",
    ]


def test_calls_of_one_reply_see_each_others_effects(project):
    project.turn(together(writes("f", "1\n"), runs("cp f g"), reads("g")))
    assert project.model.told.endswith("1\t1")


def test_repeats_are_refused_and_then_end_the_turn(project):
    run = project.turn(*[runs("echo x >> f") for _ in range(9)], code=1)
    assert run.statuses == ["ok", "ok", "denied", "denied", "denied"]
    assert (project / "f").read_text() == "x\nx\n"


def test_max_turns(project):
    run = project.turn(uses("ls"), reads("f"), flags=["--max-turns", "1"], code=1)
    assert (len(project.model.requests), run.events[-1]["reason"]) == (1, "max_turns")


def test_each_request_extends_the_last_also_after_a_restart(project):
    project.add({"f": "a\n"}).turn(uses("ls"), reads("f"), runs("echo b > f"), reads("f"))
    project.turn(flags=["--continue", *EVERYTHING])
    requests = project.model.requests
    assert len(requests) == 6
    for earlier, later in zip(requests, requests[1:], strict=False):  # noqa: RUF007
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]


def test_a_torn_log_still_opens(project):
    session = project.turn(says("first answer")).events[0]["id"]
    [log] = project.state.glob("sessions/**/*.jsonl")
    assert json.loads(log.read_text().split("\n")[0])["format"] == 1
    assert log.stat().st_mode & 0o077 == 0
    log.write_bytes(log.read_bytes() + b'{"type":"re\0\0')
    project.turn(flags=[*EVERYTHING, "--continue"], prompt="second")
    project.turn(flags=[*EVERYTHING, "--resume", session], prompt="third")
    said = [message["content"] for message in project.model.requests[-1]["messages"][1:]]
    assert said == ["go", "first answer", "second", "Done.", "third"]


def test_a_log_from_a_newer_release_is_left_alone(project):
    project.turn()
    [log] = project.state.glob("sessions/**/*.jsonl")
    log.write_text(text := '{"type":"header","format":2}\n')
    assert "newer Creor" in project.turn(flags=["--continue"], code=1).stderr
    assert log.read_text() == text


def test_a_killed_turn_resumes_with_a_result_for_each_call(project):
    project.model.will(together(runs("kill -9 $PPID"), uses("ls")))
    assert project.creor("exec", "--yolo", "go").code == -signal.SIGKILL
    project.turn(flags=["--continue"])
    assert project.model.told.count("stopped before this call ended") == 2


def test_one_session_has_one_writer(project):
    project.model.will(runs("touch started; sleep 30"))
    project.spawn("exec", *EVERYTHING, "go")
    wait_for((project / "started").exists)
    assert "is running" in project.turn(flags=["--continue"], code=1).stderr
    assert "is running" not in project.turn().stderr


def test_an_interrupt_during_the_reply_keeps_what_was_said(project):
    process = None

    def interrupt():
        wait_for(lambda: b"text_delta" in process.stdout.readline())
        process.send_signal(signal.SIGINT)
        process.wait()

    project.model.will(says("Half a thou", interrupt))
    process = project.spawn("exec", "--json", "go")
    assert process.wait(20) == 130
    project.turn(flags=["--continue"])
    assert project.model.requests[-1]["messages"][2]["content"] == "Half a thou"


def test_approvals_on_the_terminal(project):
    project.add(BUG).model.will(
        edits("calc.py", "a - b", "a + b"), runs("touch no"), runs("touch yes")
    )
    ours, theirs = pty.openpty()
    process = project.spawn(
        "exec", "--ask-for-approval", "on-request", "go", stdin=theirs, stderr=subprocess.PIPE
    )
    os.write(ours, b"y\nname it yes\ny\n")
    _, asked = process.communicate(timeout=30)
    assert b"-    return a - b\n+    return a + b" in asked
    assert project.files().keys() == {*BUG, "yes"}
    assert "name it yes" in str(project.model.requests[2])


def test_questions_and_a_secret_on_the_terminal(project):
    questions = [
        {"question": "With?", "type": "multiple", "options": ["tests", "docs", "types"]},
        {"question": "How many?", "type": "number"},
    ]
    project.model.will(
        uses("question", questions=questions),
        uses("secret_request", name="TOKEN", reason="to push"),
        runs("echo $TOKEN > given"),
    )
    ours, theirs = pty.openpty()
    process = project.spawn(
        "exec", *EVERYTHING, "--ask-for-approval", "on-request", "go", stdin=theirs, stderr=theirs
    )
    os.write(ours, b"1, 3\nmany\n2\n")
    shown = b""
    while b"Its value" not in shown:
        shown += os.read(ours, 4096)
    os.write(ours, b"unseen\n")
    process.wait(30)
    shown += os.read(ours, 65536)
    assert b"takes a number" in shown and b"unseen" not in shown
    assert "With? tests, types\\nHow many? 2" in str(project.model.requests[1])
    assert project.files() == {"given": b"unseen\n"}


def test_the_tool_list_narrows(project):
    def listed(*flags):
        return [
            line.split()[0]
            for line in project.creor("exec", "--list-tools", *flags).stdout.splitlines()
        ]

    assert listed("--enabled-tools", "Read,grep") == ["read", "grep"]
    assert set(listed()) - set(listed("--auto", "read-only")) == {
        "write", "edit", "multiedit", "apply_patch", "notebook_edit", "bash", "cron", "worktree",
    }  # fmt: skip
    run = project.turn(runs("touch f"), flags=[*EVERYTHING, "--disabled-tools", "Bash"])
    assert (run.statuses, project.files()) == (["denied"], {})
    assert "bash" not in [tool["function"]["name"] for tool in project.model.requests[0]["tools"]]


def test_help_is_answered_without_a_request_to_the_model(project):
    run = project.turn(prompt="/help")
    assert "`/undo`: " in run.of_type("message")[0]["text"]
    assert run.events[-1]["reason"] == "done"
    assert project.model.requests == []


def test_the_list_of_ask_mode_names_the_reading_shell_apart(project):
    run = project.creor("exec", "--list-tools", "--mode", "ask")
    names = {line.split()[0] for line in run.stdout.splitlines()}
    assert "read" in names and not names & {"write", "edit", "bash"}
    assert "`bash`, for commands that only read" in run.stderr
