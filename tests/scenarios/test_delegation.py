import json
import signal
import threading

import psutil

from support.model import edits, offered, reads, runs, says, together, uses, writes
from support.project import EVERYTHING, wait_for


def task(agent, prompt="go", **more):
    return uses("task", agent=agent, prompt=prompt, **more)


def nested(run, kind):
    return [each["event"] for each in run.of_type("nested") if each["event"]["type"] == kind]


def test_children_work_side_by_side_and_one_undo_takes_all_back(project):
    project.add({"a.txt": "old\n", "AGENTS.md": "the-rule"})
    both, model = threading.Barrier(2, timeout=20), project.model
    waits = "until grep -q third a.txt; do sleep 0.05; done; echo made > b.txt"
    model.child_will("worker-1", runs(waits).after(both.wait), says("report-1"))
    steps = edits("a.txt", "old", "second").after(both.wait), edits("a.txt", "second", "third")
    model.child_will("worker-2", *steps, says("report-2"))
    run = project.turn(together(task("worker", "first-task", context="more"), task("worker")))
    assert "report-1" in model.told and "report-2" in model.told and "made" not in model.told
    [command] = [each for each in nested(run, "tool_end") if each["tool"] == "bash"]
    assert [file["path"] for file in command["files"]] == ["b.txt"]
    child = model.requests_of("worker-1")[0]
    assert "the-rule" in child["messages"][0]["content"]
    assert child["messages"][1]["content"] == "first-task\n\nContext:\nmore"
    assert project.creor("undo").code == 0
    assert project.files() == {"a.txt": b"old\n", "AGENTS.md": b"the-rule"}


def test_a_child_has_no_more_rights_than_its_parent_or_its_file(project):
    front = "---\ndescription: Reviews\ntools: Read, Bash, lsp, task\nmodel: openai/careful\n---\n"
    project.add({".creor/agents/Reviewer.md": front + "Be strict.", "a.py": "x = 1\n"})
    model = project.model
    rename = uses("lsp", operation="rename", file_path="a.py", line=1, query="x", new_name="y")
    forbidden = [
        runs("touch x"),
        writes("x", ""),
        task("worker"),
        uses("notify", message="hi"),
        rename,
    ]
    model.child_will("reviewer-1", together(*forbidden), reads("a.py"))
    flags = [*EVERYTHING, "--disabled-tools", "bash"]
    run = project.turn(uses("task"), task("reviewer"), task("nobody"), flags=flags)
    assert [each["status"] for each in nested(run, "tool_end")] == ["denied"] * 5 + ["ok"]
    assert (
        run.statuses == ["ok", "ok", "error"]
        and "reviewer: Reviews" in run.of_type("tool_end")[0]["output"]
    )
    request = model.requests_of("reviewer-1")[0]
    assert (request["model"], offered(request)) == ("careful", ["read", "lsp", "tool_search"])

    model.child_will("worker-1", writes("x", ""))
    run = project.turn(task("worker"), flags=["--mode", "plan", "--yolo"])
    assert nested(run, "tool_end")[0]["status"] == "denied" and not (project / "x").exists()


def test_a_background_child_gets_messages_and_the_turn_waits_for_its_report(project):
    model, sent = project.model, threading.Event()
    reply = uses("send_message", to="all", message="half-way")
    model.child_will(
        "explore-1",
        uses("ls").after(sent.wait),
        reply,
        uses("sleep", seconds=0.3),
        says("the-report"),
    )
    run = project.turn(
        task("explore", background=True),
        uses("send_message", to="explore-1", message="look in docs too"),
        says("I'll wait.").after(sent.set),
        says("Noted."),
        says("All done."),
    )
    assert "look in docs too" in json.dumps(model.requests_of("explore-1")[1])
    *_, noted, last = (request["messages"][-1]["content"] for request in model.requests_of("main"))
    assert "half-way" in noted and "the-report" in last
    assert run.of_type("jobs")[-1]["jobs"][0]["status"] == "completed"


def test_a_stop_ends_the_children_and_their_commands(project):
    project.model.child_will("worker-1", runs("touch began; sleep 600"))
    project.model.will(task("worker"))
    process = project.spawn("exec", "--json", *EVERYTHING, "go")
    wait_for((project / "began").exists)
    started = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    events = [json.loads(line) for line in process.stdout]
    assert events[-1]["reason"] == "cancelled" and process.wait() == 130
    assert [e["jobs"][0]["status"] for e in events if e["type"] == "jobs"] == ["running", "stopped"]
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in started))


def test_background_commands_are_read_stopped_reported_and_undone(project):
    def jobs(action, name, **more):
        return uses("jobs", action=action, id=name, **more)

    run = project.turn(
        runs(
            "seq 5; until [ -e go ]; do sleep 0.05; done; echo last | tee made; exit 3",
            background=True,
        ),
        runs("sleep 600", run_in_background=True),
        jobs("output", "command-1", lines=2),
        writes("go", ""),
        jobs("output", "command-1", wait_seconds=20, lines=1),
        jobs("stop", "command-2"),
        uses("jobs"),
    )
    outputs = [each["output"] for each in run.of_type("tool_end")]
    assert outputs[2].endswith("[…]\n4\n5") and outputs[4].endswith("\nlast")
    assert "command-1 (failed, exit 3)" in outputs[6] and "command-2 (stopped)" in outputs[6]
    assert "command-1 has ended (exit 3)" in json.dumps(project.model.requests[-1])
    assert project.creor("undo").code == 0 and project.files() == {}


def test_plain_tasks_have_dependencies_and_are_kept(project):
    def update(name, **changes):
        return uses("jobs", action="update", id=name, **changes)

    run = project.turn(
        uses("jobs", action="create", title="design"),
        uses("jobs", action="create", title="build", depends_on=["task-1"]),
        update("task-2", status="running"),
        update("task-1", depends_on=["task-2"]),
        uses("jobs", action="append", id="task-1", text="a finding"),
        update("task-1", status="completed"),
        update("task-2", status="running"),
    )
    assert run.statuses == ["ok", "ok", "error", "error", "ok", "ok", "ok"]
    run = project.turn(uses("jobs", action="output", id="task-1"), flags=["--continue"])
    assert run.last["output"] == "task-1 (completed): design\na finding"


def test_a_batch_runs_side_by_side_gates_each_call_and_keeps_time(project):
    def call(tool, timeout_seconds=None, **arguments):
        return {"tool": tool, "arguments": arguments, "timeout_seconds": timeout_seconds}

    project.add({"private": "CANARY"}).configure(permissions={"read": {"private": "deny"}})
    calls = [
        call("bash", command="touch a; until [ -e b ]; do sleep 0.05; done; echo met"),
        call("bash", command="touch b; until [ -e a ]; do sleep 0.05; done"),
        call("read", file_path="private"),
        call("task", prompt="go"),
        call("batch", calls=[call("ls")]),
        call("bash", 0.5, command="sleep 600"),
        call("bash", command="echo begun; sleep 600"),
    ]
    run = project.turn(
        uses("batch", calls=calls, timeout_seconds=2), uses("batch", calls=calls * 2)
    )
    told = run.of_type("tool_end")[0]["output"]
    statuses = [
        line.split()[-1] for line in told.splitlines() if line[:1] == "[" and line[1].isdigit()
    ]
    assert statuses == ["ok]"] * 2 + ["denied]"] * 3 + ["error]"] * 2
    assert "met" in told and "CANARY" not in told and "begun\n[timed out after 2 s]" in told
    assert "after 0.5 s" in told and run.last["status"] == "error"
    assert project.creor("undo").code == 0 and not (project / "a").exists()


def test_no_limit_in_an_agents_file_goes_unread(project):
    files = {
        "late": "<!-- mine -->\n---\ntools: read\n---\n",
        "open": "---\ntools: read\n",
        "foreign": "---\npermission:\n  edit: deny\n---\n",
        "huge": '---\ndescription: "\\U0011FFFF"\n---\n',
        "less": '---\ndescription: "\\ud83d\\ude00"\ndisallowedTools: Edit\nmcp: gone\n---\n',
        "only": "---\ndescription: Use when: asked\nallowed-tools: read  # no more\n---\n",
    }
    project.add({f".creor/agents/{name}.md": text for name, text in files.items()})
    for name in ("less", "only"):
        project.model.child_will(f"{name}-1", writes(name, ""))
    run = project.turn(task("less"), task("only"), uses("task"))
    assert [each["status"] for each in nested(run, "tool_end")] == ["denied", "denied"]
    listed = [line.split(":")[0] for line in run.last["output"].splitlines()]
    assert listed[3:] == ["huge", "less", "only"] and "😀" in run.last["output"]
    notices = "\n".join(each["text"] for each in run.of_type("notice"))
    assert notices.count("is ignored") == 3 and "lacks its MCP server gone" in notices
