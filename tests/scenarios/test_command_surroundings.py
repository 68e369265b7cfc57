"""What a command finds around it in the sandbox, and what the model is told of that."""

import json
import sys
import tempfile
from pathlib import Path

import pytest

from support.editor import RICH, Editor
from support.model import edits, reads, runs, uses, writes
from support.project import EVERYTHING
from support.sandbox import MEDIUM, outputs, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


def test_a_command_reads_its_input(project):
    run = project.turn(runs("read a; read b; echo $b $a", input="one\ntwo\n"), flags=MEDIUM)
    assert run.last["output"] == "two one"


def test_input_that_a_shell_would_run_is_judged(project):
    project.add({"f": ""}).configure(permissions={"bash": {"rm *": "deny"}})
    assert project.turn(runs("bash", input="rm f"), flags=MEDIUM).statuses == ["denied"]


@pytest.mark.parametrize("flags", [MEDIUM, EVERYTHING, ["--yolo"]])
def test_a_terminal_answers_a_password_prompt(project, flags):
    code = "import getpass, sys; print(sys.stdout.isatty(), input('a? '), getpass.getpass()[::-1])"
    run = project.turn(runs(python(code), input="yes\nabc", terminal=True), flags=flags)
    assert run.last["output"].endswith("True yes cba")


def test_a_prompt_in_a_terminal_does_not_wait_for_ever(project):
    run = project.turn(runs("read a || echo ended", terminal=True), flags=MEDIUM)
    assert run.last["output"] == "ended"


def test_commands_and_file_tools_share_a_tmp_that_needs_no_approval(project):
    name = f"/tmp/{project.folder.name}-{id(project)}"
    run = project.turn(
        writes(f"{name}/try.sh", "echo one > $0.out\n"),
        runs(f"chmod +x {name}/try.sh && {name}/try.sh"),
        edits(f"{name}/try.sh.out", "one", "two"),
        reads(f"{name}/try.sh.out"),
        runs("cat try.sh.out", workdir=name),
        uses("grep", pattern="two", path=name),
        flags=MEDIUM,
    )
    told = [end["output"] for end in run.of_type("tool_end")]
    assert run.statuses == ["ok"] * 6, told
    assert "two" in told[3]
    assert told[4] == "two"
    assert f"{name}/try.sh.out" in told[5]
    assert str(project.state) not in "".join(told)
    assert not Path(name).exists()
    assert "try.sh" not in project.creor("undo").stdout


def test_a_link_in_tmp_leads_the_file_tools_nowhere_else(project):
    project.add({"../creor-home/note": "CANARY"})
    link = runs(f"ln -s {project.state}/note /tmp/a; ln -s ../../../../note /tmp/b")
    run = project.turn(link, reads("/tmp/a"), reads("/tmp/b"))
    assert run.statuses == ["ok", "denied", "denied"]


def test_a_file_in_the_users_tmp_reaches_commands_once_a_tool_may_read_it(project):
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        Path(file.name).write_text("the user's log")
        command = f"cat {file.name}"
        assert project.turn(reads(file.name), flags=MEDIUM).statuses == ["denied"]
        run = project.turn(runs(command), reads(file.name), runs(command))
    assert "is in the user's /tmp" in run.of_type("tool_end")[0]["output"]
    assert run.last["output"] == "the user's log"


def test_caches_last_between_sessions_and_only_for_sandboxed_commands(project_of_each_user):
    project = project_of_each_user
    outputs(project, "mkdir -p ~/.cache/tool && echo built | tee ~/.cache/tool/env")
    assert outputs(project, "cat ~/.cache/tool/env") == ["built"]
    assert not (project.home / ".cache/tool").exists()


def test_another_project_does_not_see_the_caches(project):
    outputs(project, "touch ~/.cache/planted")
    project.root = project.add({"../other/a": ""}).folder / "other"
    assert outputs(project, "ls ~/.cache") == ["[No output.]"]


def test_two_open_chats_both_keep_their_caches(project):
    editor = Editor(project, RICH)
    editor.chat(runs("touch ~/.cache/first"))
    editor.answer("allow")
    editor.finish()
    assert outputs(project, "touch ~/.cache/second; ls ~/.cache") == ["first\nsecond"]
    editor.request("shutdown")
    assert outputs(project, "ls ~/.cache") == ["first\nsecond"]


def test_the_first_request_says_where_the_model_stands(project):
    project.configure(sandbox={"allowed_hosts": ["pypi.org"]})
    project.turn(flags=[*MEDIUM, "--allow-host", "localhost:5432"])
    request = json.dumps(project.model.requests[0])
    assert "Policy: full-access" in request
    assert "allowed_hosts: pypi.org, localhost:5432" in request
    assert "Nobody can be asked" in request
    assert ".git/hooks" in request
    assert len(request) < 16_000


def test_the_model_is_told_when_its_standing_changes(project):
    editor = Editor(project, RICH)
    editor.chat()
    editor.finish()
    editor.chat()
    editor.finish()
    assert "Policy" not in project.model.told
    editor.chat(prompt="/permissions bypass")
    editor.chat()
    editor.finish()
    assert "There is no sandbox" in project.model.told


@pytest.mark.parametrize("mode", ["plan", "ask"])
def test_a_mode_that_changes_nothing_runs_only_reading_commands(project, mode):
    project.add({"a": "one\ntwo\n"}).configure(permissions={"bash": "allow"})
    commands = ["sed -n 2p a", "touch b", "cat a > b", "sed -n 'w b' a"]
    run = project.turn(*map(runs, commands), flags=[*EVERYTHING, "--mode", mode])
    assert run.statuses == ["ok", "denied", "denied", "denied"]
    assert run.of_type("tool_end")[0]["output"] == "two"
    assert "switch to Agent mode" in run.last["output"]


@pytest.mark.parametrize(
    ("asked", "remedy"),
    [
        ({"unsandboxed": True}, "--sandbox danger-full-access"),
        ({"writable_paths": ["../home/build"]}, "writable_roots"),
        ({"writable_paths": [".vscode"]}, "--ask-for-approval"),
    ],
)
def test_no_policy_gives_what_the_model_asks_for_unasked(project, asked, remedy):
    project.add({"../home/build/a": ""})
    run = project.turn(runs("touch ran", **asked))
    assert run.statuses == ["denied"]
    assert remedy in run.last["output"]


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "cat .e*",
        "source .env",
        "git diff -- .env",
        python("print(open('.env').read())"),
    ],
)
def test_a_command_that_names_an_env_file_asks(project, command):
    project.add({".env": "KEY=CANARY"})
    assert project.creor("explain", "--auto", "medium", "bash", command).stdout.startswith("ask")


def test_a_program_still_loads_an_env_file_by_itself(project):
    project.add({".env": "KEY=1", "load.py": "print(open('.env').read())"})
    told = outputs(project, "python3 load.py", "echo .env >> .gitignore")
    assert told[0] == "KEY=1"
