"""Each decision in a review does what it says, and can be taken back until the review lands."""

import pytest

from support.editor import RICH, Editor
from support.model import edits, together, uses

MIDDLE = "".join(f"line {n}\n" for n in range(8))
TEXT = f"top\n{MIDDLE}end\n"
ONLY_TOP = f"TOP\n{MIDDLE}end\n"
ONLY_END = f"top\n{MIDDLE}END\n"
BOTH_ENDS = together(edits("f", "top", "TOP"), edits("f", "end", "END"))
TWO_FILES = together(edits("f", "top", "TOP"), edits("f", "end", "END"), edits("g", "a", "b"))
MOVE = uses(
    "apply_patch", patch="*** Update File: f\n*** Move to: moved\n@@\n-top\n+TOP\n@@\n-end\n+END\n"
)


@pytest.fixture
def editor(project):
    return Editor(project.add({"f": TEXT, "g": "a\n"}), RICH)


@pytest.fixture
def plain_editor(project):
    editor = Editor(project.add({"f": TEXT}))
    editor.open("f")
    return editor


def test_the_hunks_of_a_renamed_file_are_decided_singly(project, editor):
    editor.chat(MOVE)
    editor.decide("moved", 0, accept=True)
    editor.decide("moved", 1, accept=False)
    editor.finish()
    assert project.files() == {"moved": ONLY_TOP.encode(), "g": b"a\n"}
    assert "moved from f" in project.model.told and "END" not in project.model.told


def test_a_plain_editor_decides_the_hunks_of_a_renamed_file_singly(project, plain_editor):
    plain_editor.chat(MOVE)
    plain_editor.act("f", "Creor: Accept hunk")
    plain_editor.act("f", "Creor: Reject hunk")
    plain_editor.finish()
    assert project.files() == {"moved": ONLY_TOP.encode()}


@pytest.mark.parametrize("more", [{}, {"feedback": "not this way"}])
def test_declining_the_card_lands_no_hunk_that_was_accepted(project, editor, more):
    editor.chat(BOTH_ENDS)
    editor.decide("f", 0, accept=True)
    editor.answer("deny", **more)
    editor.finish()
    assert (project / "f").read_text() == TEXT


def test_sending_problems_back_lands_no_hunk_that_was_accepted(project, editor):
    source = "a = 1\nb = 2\nc = 3\n"
    project.add({"m.py": source})
    editor.chat(together(edits("m.py", "1", "missing"), edits("m.py", "3", "4")))
    editor.decide("m.py", 0, accept=True)
    editor.until(lambda: editor.card()["check"]["count"])
    editor.answer("deny", send_problems=True)
    editor.finish()
    assert (project / "m.py").read_text() == source
    assert "`missing`" in project.model.told


def test_rejecting_a_file_takes_back_its_accepted_hunks(project, editor):
    editor.chat(TWO_FILES)
    editor.decide("f", 0, accept=True)
    editor.decide("f", accept=False)
    editor.answer("allow")
    editor.finish()
    assert project.files() == {"f": TEXT.encode(), "g": b"b\n"}


def test_rejecting_the_rest_lands_what_was_accepted_and_passes_the_reason_on(project, editor):
    editor.chat(BOTH_ENDS)
    editor.decide("f", 0, accept=True)
    editor.answer("deny", keep_accepted=True, feedback="leave the end")
    editor.finish()
    assert (project / "f").read_text() == ONLY_TOP
    assert "leave the end" in project.model.told


@pytest.mark.parametrize(("title", "text"), [("Reject all", TEXT), ("Reject the rest", ONLY_TOP)])
def test_a_plain_editor_rejects_all_or_the_rest(plain_editor, title, text):
    plain_editor.chat(BOTH_ENDS)
    plain_editor.act("f", "Creor: Accept hunk")
    plain_editor.act("f", f"Creor: {title}")
    plain_editor.finish()
    assert plain_editor.text("f") == text


def test_a_decided_file_keeps_its_place_in_the_review(editor):
    editor.chat(TWO_FILES)
    editor.decide("f", accept=True)
    card = editor.card()
    assert [file["diff"]["path"] for file in card["review"]] == ["f", "g"]
    assert list(editor.reviewed("f")["decisions"].values()) == ["accepted", "accepted"]
    assert [file["path"] for file in card["files"]] == ["g"]


def test_a_decision_can_be_reversed(project, editor):
    editor.chat(TWO_FILES)
    editor.decide("f", accept=False)
    editor.undecide("f", 1)
    editor.answer("allow")
    editor.finish()
    assert (project / "f").read_text() == ONLY_END


def test_a_plain_editor_can_take_its_decisions_back(plain_editor):
    plain_editor.chat(BOTH_ENDS)
    plain_editor.act("f", "Creor: Accept hunk")
    plain_editor.act("f", "Creor: Undo my decisions")
    plain_editor.act("f", "Creor: Reject hunk")
    plain_editor.act("f", "Creor: Accept hunk")
    plain_editor.finish()
    assert plain_editor.text("f") == ONLY_END
