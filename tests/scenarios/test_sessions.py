import json

import pytest

from support.model import edits, runs, says, together


def list_sessions(project, *flags):
    output = project.creor("sessions", "--json", *flags).stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def older_session(project):
    """Run a turn with an edit, long output and an unclosed code block. Return the session's id."""
    project.add({"a.txt": "old\n"})
    steps = together(edits("a.txt", "old", "new"), runs("echo '```'; seq 9000"))
    run = project.turn(steps, says("The Größe is fixed.\n```py\nx"), prompt="Fix\nthe *size*")
    return run.events[0]["id"]


@pytest.fixture
def newer_session(project, older_session):
    """Run a turn whose prompt holds a terminal escape. Return the session's id."""
    return project.turn(prompt="other \x1b[2J").events[0]["id"]


def test_sessions_are_listed_newest_first_with_printable_titles(
    project, older_session, newer_session
):
    newer, older = list_sessions(project)
    assert newer["id"] == newer_session
    assert (older["id"], older["title"]) == (older_session, "Fix the *size*")
    assert "\x1b" not in project.creor("sessions").stdout


def test_a_search_looks_in_titles_and_messages(project, older_session, newer_session):
    [found] = list_sessions(project, "--search", "GRÖßE size")
    assert found["id"] == older_session
    assert "Größe is fixed" in found["match"]


def test_a_renamed_session_is_exported_as_valid_markdown(project, older_session):
    project.creor("sessions", "--rename", older_session, "Sizes <b>")
    markdown = project.creor("sessions", "--export", older_session).stdout
    assert markdown.startswith("# Sizes \\<b>\n\n## You\n\nFix\nthe *size*")
    assert "-old\n+new" in markdown
    assert "````text\n```\n1\n" in markdown
    assert markdown.endswith("```py\nx\n```\n")


def test_deleting_a_session_removes_all_of_its_files(project, older_session, newer_session):
    project.creor("sessions", "--rename", older_session, "Sizes")
    project.creor("sessions", "--delete", older_session)
    assert [session["id"] for session in list_sessions(project)] == [newer_session]
    assert not list(project.state.glob(f"sessions/**/{older_session}*"))


def test_a_path_is_not_accepted_as_a_session_id(project):
    assert project.creor("sessions", "--delete", "../x").code == 2
