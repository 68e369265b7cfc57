"""The hooks of plugins after an edit, at a session's start and at a turn's end."""

import json

import pytest

from support.model import runs, says, together, uses, writes

SHOUT = 'for file; do tr a-z A-Z < "$file" > /tmp/loud; cat /tmp/loud > "$file"; done'


def enable(project, *hooks):
    project.add({".creor/plugins/tidy/plugin.json": json.dumps({"hooks": hooks})})
    return project.creor("plugins", "--enable", "tidy")


def hook(on, script, **settings):
    return {"on": on, "command": ["sh", "-c", script], **settings}


def formatter(**settings):
    return {"on": "after_edit", "command": ["sh", "-c", SHOUT, "sh", "${FILES}"], **settings}


def hook_results(run):
    return [event for event in run.of_type("tool_end") if event["tool"] == "hook"]


def notices(run):
    return [event["text"] for event in run.of_type("notice")]


def sent(project, index=-1):
    return json.dumps(project.model.requests[index]["messages"])


def test_a_formatter_gets_the_edited_files_that_it_selects_and_the_model_is_told(project):
    assert "After an edit, for *.txt" in enable(project, formatter(paths=["*.txt"])).stdout
    edits = together(writes("a b.txt", "one\n"), writes("docs/c.TXT", "two\n"), writes("d.md", "x"))
    run = project.turn(edits, writes("e.md", "y"))
    files = project.files()
    assert [files[name] for name in ("a b.txt", "docs/c.TXT", "d.md")] == [b"ONE\n", b"TWO\n", b"x"]
    [result] = hook_results(run)
    assert [diff["path"] for diff in result["files"]] == ["a b.txt", "docs/c.TXT"]
    assert "changed a b.txt" in sent(project, 1)


def test_a_hook_is_confined_and_undo_takes_back_its_changes(project):
    project.add({"log.txt": "before\n"})
    enable(project, hook("after_edit", "cat > log.txt; touch ~/escaped creor.json; true"))
    project.turn(writes("a.txt", "one"))
    assert json.loads(project.files()["log.txt"]) == {"event": "after_edit", "files": ["a.txt"]}
    assert not (project.home / "escaped").exists() and not (project / "creor.json").exists()
    project.creor("undo")
    assert project.files()["log.txt"] == b"before\n" and not (project / "a.txt").exists()


def test_a_formatter_also_follows_the_edits_of_a_child_agent(project):
    enable(project, formatter())
    project.turn(uses("task", agent="worker", prompt="Write"), writes("a.txt", "one"), says("Done"))
    assert project.files()["a.txt"] == b"ONE"


def test_a_projects_hook_waits_for_trust(project):
    enable(project, formatter())
    run = project.turn(writes("a.txt", "one"), flags=["--auto", "high"])
    assert project.files()["a.txt"] == b"one" and "until you trust" in notices(run)[0]


def test_a_hook_that_hangs_is_reported_and_not_tried_again_in_that_turn(project):
    enable(project, hook("after_edit", "sleep 30", timeout_seconds=0.2))
    run = project.turn(writes("a.txt", ""), writes("b.txt", ""))
    assert len(hook_results(run)) == 1 and "timed out after 0.2 s" in notices(run)[0]


def test_the_output_of_a_start_hook_reaches_the_model_and_plan_mode_keeps_it_from_writing(project):
    enable(project, hook("session_start", "touch made; echo on-call-is-ada"))
    project.turn(flags=["--trust", "--mode", "plan"])
    assert "on-call-is-ada" in sent(project, 0) and not (project / "made").exists()
    project.turn()
    assert (project / "made").exists()


def test_a_failing_final_check_sends_the_model_back(project):
    enable(project, hook("turn_end", "test -f mended || { echo fault-31; exit 1; }"))
    run = project.turn(says("Done."), writes("mended", ""), says("Mended."))
    assert [result["exit_code"] for result in hook_results(run)] == [1, 0]
    assert "fault-31" in sent(project, 1)


def test_a_final_check_that_never_passes_ends_the_turn_with_a_warning(project):
    enable(project, hook("turn_end", "exit 1"))
    run = project.turn(says("One."), says("Two."), says("Three."))
    assert len(project.model.requests) == 3 and "still fails" in notices(run)[-1]


def test_a_final_check_whose_program_is_missing_does_not_send_the_model_back(project):
    enable(project, {"on": "turn_end", "command": ["no-such-checker"]})
    run = project.turn(says("Done."))
    assert len(project.model.requests) == 1 and "is off for this turn" in notices(run)[0]


def test_a_final_check_with_paths_runs_only_if_such_a_file_changed(project):
    enable(project, hook("turn_end", "cat", paths=["src/"]))
    assert hook_results(project.turn(writes("a.txt", ""))) == []
    [result] = hook_results(project.turn(runs("mkdir src; touch src/b.txt")))
    assert json.loads(result["output"])["files"] == ["src/b.txt"]


@pytest.mark.parametrize(
    ("faulty", "error"),
    [
        (hook("Stop", "true"), "turn_end"),
        (hook("after_edit", "true", tools=["write"]), "`tools` is only for"),
        (hook("session_start", "true", paths=["*.py"]), "need `on`"),
        (hook("after_edit", "black ${FILES}"), "by itself"),
    ],
)
def test_a_hook_that_could_not_work_is_refused(project, faulty, error):
    assert error in enable(project, faulty).stderr
