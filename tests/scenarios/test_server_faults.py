"""A server that is silent, slow, stale or crashing never makes a change look clean."""

import signal

import pytest

from support.model import edits, reads, says, uses
from support.project import EVERYTHING, wait_for
from support.servers import running_stubs, use_stub

BREAKS = edits("a.x", "two", "BAD")
ASKS = uses("lsp", operation="diagnostics", file_path="a.x")


def summaries(run):
    return [event["check"]["summary"] for event in run.of_type("diagnostics")]


@pytest.mark.parametrize("fault", ["stale", "hasty", "registering"])
def test_only_the_result_for_the_new_text_is_believed(project, fault):
    run = use_stub(project, fault).turn(BREAKS)
    assert summaries(run)[-1] == "1 new problem: it is bad"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unlinked", "no `mod` declaration"),
        ("unversioned", "does not say which text"),
        ("garbled", "not LSP"),
    ],
)
def test_no_sound_answer_is_not_checked(project, fault, cause):
    run = use_stub(project, fault).turn(BREAKS)
    assert "Not checked" in project.model.told
    assert summaries(run)[-1].startswith("not checked")
    assert cause in summaries(run)[-1]
    assert not running_stubs(project)


def test_a_silent_server_is_given_up(project):
    run = use_stub(project, "silent", timeouts={"language_server_seconds": 1}).turn(ASKS)
    assert run.last["output"] == "Not checked: stub did not answer in 1 s."


def test_a_loading_server_is_not_stopped(project):
    use_stub(project, "loading", timeouts={"language_server_seconds": 2})
    survivors = []
    looks = says(".").after(lambda: survivors.extend(running_stubs(project)))
    run = project.turn(ASKS, looks)
    assert run.last["output"] == "Not checked: stub is still loading the project."
    assert survivors


def test_a_server_starts_when_its_language_is_first_read(project):
    started = says(".").after(lambda: wait_for(lambda: running_stubs(project)))
    assert use_stub(project, "none").turn(reads("a.x"), started).statuses == ["ok"]


def test_a_turn_does_not_end_before_a_late_result_with_problems(project):
    go = (project.folder / "go").touch
    use_stub(project, "slow").turn(BREAKS, says("Done.").after(go), says("I see."))
    assert "1 new problem since your changes" in project.model.told


def test_a_late_result_reaches_the_model_with_its_next_step(project):
    go = (project.folder / "go").touch
    run = use_stub(project, "slow").turn(BREAKS, reads("a.x"), ASKS.after(go))
    assert [summary.split(":")[0] for summary in summaries(run)] == ["not checked", "1 new problem"]
    assert "1 new problem since your changes" in project.model.told


def test_a_late_result_is_for_the_file_as_it_is_by_then(project):
    go = (project.folder / "go").touch
    run = use_stub(project, "slow").turn(BREAKS, edits("a.x", "BAD", "three"), ASKS.after(go))
    late = "not checked: the language server has not answered yet"
    assert summaries(run) == [late, late, "no new problems"]


def test_a_crashed_server_starts_again(project):
    run = use_stub(project, "none").turn(
        edits("a.x", "two", "CRASH"), edits("a.x", "one\nCRASH", "x"), edits("a.x", "x", "BAD")
    )
    assert summaries(run) == [
        "not checked: a.x, as stub stopped (out of cheese)",
        "1 new problem: it is bad",
    ]


def test_a_server_that_keeps_crashing_is_started_less_often(project):
    use_stub(project, "none").add({"a.x": "CRASH"})
    spellings = [uses("lsp", operation="diagnostics", file_path="./" * n + "a.x") for n in range(6)]
    outputs = [end["output"] for end in project.turn(*spellings).of_type("tool_end")]
    assert all("stub stopped" in output for output in outputs)
    assert ["tried again later" in output for output in outputs[:2]] == [False, False]
    assert any("tried again later" in output for output in outputs)


def test_a_server_changes_nothing(project):
    assert use_stub(project, "writing").turn(ASKS).last["output"] == "No problems."
    assert not list(project.folder.rglob("made"))


def test_a_projects_own_server_needs_trust(project):
    use_stub(project, "none")
    (project.state / "creor.json").rename(project / "creor.json")
    assert "no language server is set" in project.turn(ASKS, flags=[]).last["output"]
    assert "run the language server stub" in project.creor("trust").stdout
    assert project.turn(ASKS, flags=[]).last["output"] == "No problems."


def test_a_server_does_not_outlive_a_killed_creor(project):
    use_stub(project, "silent").model.will(ASKS, says("."))
    creor = project.spawn("exec", *EVERYTHING, "go")
    wait_for(lambda: len(running_stubs(project)) > 1)
    creor.send_signal(signal.SIGKILL)
    wait_for(lambda: not running_stubs(project))
