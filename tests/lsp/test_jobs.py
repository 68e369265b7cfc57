"""What editors and `creor exec` learn of a background command."""

import json

from support.editor import RICH, Editor
from support.model import runs, uses
from support.project import EVERYTHING

FAILS_ON_CUE = "echo starting; until [ -e cue ]; do sleep 0.05; done; echo port in use; exit 3"


def start_job(project, command, options=RICH):
    """Return an editor whose turn has ended, and has left the command running."""
    project.configure(permissions={"bash": "allow"})
    editor = Editor(project, options)
    editor.chat(runs(command, background=True))
    editor.finish()
    return editor


def ended_job(editor):
    editor.until(lambda: editor.events("jobs")[-1]["jobs"][0]["status"] != "running")
    return editor.events("jobs")[-1]["jobs"][0]


def live_log(editor):
    return "".join(event["text"] for event in editor.events("job_output"))


def history_of(editor, session_id):
    return editor.request("creor/history", session_id=session_id)


def jobs_in(history):
    return next(each["jobs"] for each in history["board"] if each["type"] == "jobs")


def test_a_failure_after_the_turn_is_reported_with_its_exit_code_and_output(project):
    editor = start_job(project, FAILS_ON_CUE)
    assert editor.events("tool_end")[0]["job_id"] == "command-1"
    project.add({"cue": ""})
    job = ended_job(editor)
    assert (job["status"], job["exit_code"], job["ending"]) == ("failed", 3, "exit 3")
    assert job["output"] == live_log(editor) == "starting\nport in use\n"


def test_another_process_finds_the_failure_in_the_history(project):
    editor = start_job(project, FAILS_ON_CUE)
    project.add({"cue": ""})
    job = ended_job(editor)
    history = history_of(Editor(project, RICH), editor.session_id)
    assert jobs_in(history) == [job]
    ends = [event for event in history["events"] if event["type"] == "tool_end"]
    assert [end["job_id"] for end in ends] == ["command-1"]


def test_the_history_holds_the_end_of_a_running_commands_log(project):
    command = "for i in 1 2 3 4 5 6; do seq 3000; sleep 0.2; done; echo ready; sleep 600"
    editor = start_job(project, command)
    editor.until(lambda: live_log(editor).endswith("ready\n"))
    history = history_of(editor, editor.session_id)
    assert jobs_in(history)[0]["status"] == "running"
    assert history["job_logs"] == {"command-1": live_log(editor)[-30_000:]}


def test_a_stopped_command_has_not_failed(project):
    editor = start_job(project, "sleep 600")
    editor.chat(prompt="/jobs stop command-1")
    job = ended_job(editor)
    assert (job["status"], job["exit_code"]) == ("stopped", None)


def test_a_secret_is_in_neither_the_live_log_nor_the_stored_output(project):
    project.add({"key.txt": project.env["OPENAI_API_KEY"]})
    editor = start_job(project, "cat key.txt; exit 1")
    assert ended_job(editor)["output"] == live_log(editor) == "[provider key]"
    assert project.env["OPENAI_API_KEY"] not in json.dumps(editor.received)


def test_a_plain_editor_is_told_of_a_failure(project):
    editor = start_job(project, FAILS_ON_CUE, options=None)
    editor.received.clear()
    project.add({"cue": ""})
    [shown] = editor.until(lambda: editor.sent("window/showMessage"))
    assert "failed (exit 3). It ended with “port in use”." in shown["message"]


def test_exec_prints_a_failure_once_and_not_again_in_a_later_run(project):
    waits = uses("jobs", action="output", id="command-1", wait_seconds=20)
    project.model.will(runs("echo port in use; exit 3", background=True), waits)
    printed = project.creor("exec", *EVERYTHING, "go").stdout
    assert printed.count("  │ port in use\n  └ failed: exit 3\n") == 1

    project.model.will(runs("sleep 600", background=True))
    assert "failed" not in project.creor("exec", *EVERYTHING, "--continue", "go").stdout
