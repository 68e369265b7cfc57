import json
import random
import sys
import threading
from contextlib import suppress

import pytest

from support.model import check_history, edits, runs, says, together, writes
from support.project import EVERYTHING

SESSIONS, KILLS_EACH = 10, 10
EVENTS_IN_A_TURN = 16


def events_of(project, *arguments, kill_after=None, delay=0):
    """What it printed. It is killed a moment after so many events."""
    process, events = project.start(*arguments), []
    killer = threading.Timer(delay, process.kill)
    with process.stdin, process.stdout:
        for line in process.stdout:
            with suppress(ValueError):  # half a line
                events.append(json.loads(line))
                if len(events) == kill_after:
                    killer.start()
    if killer.ident:
        killer.join()
    process.wait()
    return events


def script_of(name):
    return [
        together(writes(f"{name}.txt", "old\n"), text=f"said-{name}"),
        together(edits(f"{name}.txt", "old", "new"), writes(f"{name}.copy", "new\n")),
        runs(f"echo printed-{name} | tee {name}.out"),
        says("done-", name),
    ]


@pytest.mark.timeout(400)
@pytest.mark.parametrize("sessions", [1, pytest.param(SESSIONS, marks=pytest.mark.slow)])
def test_kills_lose_nothing_that_was_shown(project, sessions):
    chance, model = random.Random(6), project.model
    cut_short = 0
    for session in range(sessions):
        first = events_of(project, "exec", "--json", "begin")
        resume = ("exec", "--json", *EVERYTHING, "--resume", first[0]["id"])
        shown = []
        for name in (f"s{session}k{kill}" for kill in range(KILLS_EACH)):
            model.script.clear()
            model.will(*script_of(name))
            after, delay = chance.randint(1, EVENTS_IN_A_TURN), chance.uniform(0, 0.008)
            shown += (events := events_of(project, *resume, name, kill_after=after, delay=delay))
            cut_short += events[-1]["type"] != "turn_end"
            assert events[-1].get("reason", "done") == "done", events[-1]
        model.script.clear()
        assert events_of(project, *resume, "last")[-1]["reason"] == "done"

        check_history(request := model.requests[-1])
        sent = json.dumps(request)
        results = {m.get("tool_call_id"): m["content"] for m in request["messages"]}
        for event in shown:
            if event["type"] == "tool_end":
                assert results[event["call_id"]].startswith(event["output"])
                assert all((project / file["path"]).exists() for file in event["files"])
            elif event["type"] in ("turn_start", "message"):
                assert event.get("prompt", event.get("text")) in sent
    assert cut_short > 0.8 * sessions * KILLS_EACH - 2  # A turn can end before its kill.
    files = project.files()
    for name, data in files.items():  # an edit of two files landed in both or in neither
        if name.endswith(".txt"):
            assert data == (b"new\n" if name.replace(".txt", ".copy") in files else b"old\n")


def on_a_small_disk(project, folder, script):
    """Runs a shell script with a 2 MiB disk at `folder`."""
    folder.mkdir(exist_ok=True)
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**21), "--tmpfs", folder]
    project.prefix = [*sandbox, "--chdir", project.root, "sh", "-c", script]
    return project.creor()


def test_a_full_disk_ends_the_turn_and_the_session_goes_on_later(project):
    fill = f"cat /dev/zero > {project.state}/ballast 2>/dev/null"
    project.model.will(says("kept-answer"), says("x" * 90_000), writes("a.txt", "a"))
    run = on_a_small_disk(
        project,
        project.state,
        f"""$0 exec one; {fill}; $0 exec never; echo "status $?"
        truncate -s -80K {project.state}/ballast
        $0 exec --continue --mode ask two >/dev/null; echo "status $?"
        rm {project.state}/ballast; $0 exec --continue --auto low three
        {sys.executable} -m json.tool --json-lines {project.state}/sessions/*/*.jsonl >/dev/null""",
    )
    assert (run.code, project.files()) == (0, {"a.txt": b"a"})
    assert run.stdout.count("status 1") == run.stderr.count("No space left on device") == 2, (
        run.stderr
    )
    assert "kept-answer" in json.dumps(project.model.requests[-1])


def test_an_edit_that_does_not_fit_the_disk_changes_nothing(project):
    project.model.will(together(edits("a.txt", "old", "new"), edits("b.txt", "old", "x" * 50_000)))
    run = on_a_small_disk(
        project,
        project.root,
        """echo old | tee a.txt > b.txt; cat /dev/zero > ballast 2>/dev/null
        $0 exec --auto low go >/dev/null; cat a.txt b.txt""",
    )
    assert run.stdout == "old\nold\n"
    assert "Nothing was changed. No space left on device" in project.model.told
