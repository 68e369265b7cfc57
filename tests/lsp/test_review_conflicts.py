"""A file that changes under a review keeps the review open."""

import pytest

from support.editor import RICH, Editor
from support.model import edits, together, uses, writes

TEXT = "top\n1\n2\n3\nend\n"
MINE = TEXT.replace("top", "mine")


def accept_all(editor):
    editor.request("creor/answer", approval_id=editor.card()["id"], decision={"choice": "allow"})


@pytest.fixture
def conflicted(project):
    """A review with b rejected and c retyped, after "Accept all" met a changed line in a."""
    editor = Editor(project.add(dict.fromkeys("abc", TEXT)), RICH)
    editor.chat(together(*(edits(name, "top", "TOP") for name in "abc"), edits("a", "end", "END")))
    editor.decide("b", accept=False)
    editor.amend("c", TEXT.replace("top", "retyped"))
    project.add({"a": MINE})
    accept_all(editor)
    return editor


def test_the_review_stays_open_and_shows_the_conflict(project, conflicted):
    [file] = conflicted.card()["files"]
    [hunk] = file["hunks"]
    assert (file["path"], hunk["removed"], hunk["added"]) == ("a", ["mine"], ["TOP"])
    assert conflicted.reviewed("a")["conflicts"] == [hunk["id"]]
    assert project.files() == {"a": MINE.encode(), "b": TEXT.encode(), "c": TEXT.encode()}


@pytest.mark.parametrize(("accept", "first_line"), [(True, "TOP"), (False, "mine")])
def test_settling_the_conflict_lands_every_earlier_decision(
    project, conflicted, accept, first_line
):
    conflicted.decide("a", 0, accept=accept)
    conflicted.finish()
    assert (project / "a").read_text() == f"{first_line}\n1\n2\n3\nEND\n"
    assert (project / "b").read_text() == TEXT
    assert (project / "c").read_text() == TEXT.replace("top", "retyped")


def test_accept_all_never_settles_a_conflict(project, conflicted):
    accept_all(conflicted)
    assert conflicted.reviewed("a")["conflicts"]
    assert (project / "a").read_text() == MINE


def test_undo_brings_back_the_line_that_a_conflict_replaced(project, conflicted):
    conflicted.decide("a", 0, accept=True)
    conflicted.finish()
    conflicted.command("creor.undo")
    assert (project / "a").read_text() == MINE


def test_a_file_that_was_deleted_meanwhile_is_offered_as_a_new_one(project):
    editor = Editor(project.add({"a": TEXT}), RICH)
    editor.chat(edits("a", "top", "TOP"))
    editor.card()
    (project / "a").unlink()
    accept_all(editor)
    assert editor.reviewed("a")["conflict_reason"] == "a was deleted while the edit waited."
    editor.decide("a", accept=True)
    editor.finish()
    assert (project / "a").read_text() == TEXT.replace("top", "TOP")


def test_a_move_waits_until_its_target_is_free_again(project):
    editor = Editor(project.add({"a": TEXT}), RICH)
    editor.chat(uses("apply_patch", patch="*** Update File: a\n*** Move to: b\n"))
    editor.card()
    project.add({"b": "mine\n"})
    editor.decide("b", accept=True)
    assert "b exists now" in editor.reviewed("b")["conflict_reason"]
    (project / "b").unlink()
    editor.decide("b", accept=True)
    editor.finish()
    assert project.files() == {"b": TEXT.encode()}


def test_a_prompt_comes_back_with_the_conflict(project):
    editor = Editor(project, shows_documents=False)
    editor.chat(writes("new", "proposed\n"))
    editor.until(lambda: editor.prompts)
    project.add({"new": "mine\n"})
    editor.choose("Accept all")
    prompt = editor.choose("Reject all")
    editor.finish()
    assert "new was created while the edit waited" in prompt and "-mine\n+proposed" in prompt
    assert project.files() == {"new": b"mine\n"}
