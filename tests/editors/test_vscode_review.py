"""Reviewing edits over unsaved text, amending them, and keeping or undoing them afterwards."""

import re

import pytest
from playwright.sync_api import expect

from support.model import edits, reads, runs, says, together, writes
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

MIDDLE = "".join(f"line {n}\n" for n in range(8))
NOTES = f"top\n{MIDDLE}end\n"
BOTH_ENDS = together(edits("notes.txt", "top", "TOP"), edits("notes.txt", "end", "END"))


@pytest.fixture
def over_unsaved_text(vscode, shared_project):
    """Propose two hunks for a file in which the user has typed and not saved."""
    shared_project.add({"notes.txt": NOTES})
    shared_project.model.will(reads("notes.txt"), BOTH_ENDS)
    vscode.open_file("notes.txt")
    for _ in range(4):
        vscode.page.keyboard.press("ArrowDown")
    vscode.page.keyboard.type("mine ")
    vscode.open_panel()
    vscode.widen_panel(380)
    vscode.ask("shout")
    expect(vscode.lens("Accept hunk")).to_have_count(2)
    assert "mine line 3" in shared_project.model.told


def test_one_hunk_of_two_lands_in_the_unsaved_buffer(vscode, shared_project, over_unsaved_text):
    vscode.screenshot("two-hunks")
    vscode.lens("Reject hunk").last.click()
    expect(vscode.lens("Accept hunk")).to_have_count(1)
    expect(vscode.diff).not_to_contain_text("END")
    vscode.lens("Accept hunk").click()
    vscode.expect_reply("Done.")
    assert "rejected this change" in shared_project.model.told
    assert "+TOP" in shared_project.model.told
    expect(vscode.diff).to_have_count(0)
    vscode.page.locator(".tab", has_text="notes.txt").click()
    expect(vscode.editor).to_contain_text("TOP")
    expect(vscode.editor).not_to_contain_text("END")
    assert (shared_project / "notes.txt").read_text() == NOTES


def test_a_rewind_keeps_the_users_unsaved_text(vscode, shared_project, over_unsaved_text):
    vscode.button("Accept all").click()
    vscode.expect_reply("Done.")
    expect(vscode.editor).to_contain_text("TOP")
    vscode.button("Rewind to before this message").click()
    vscode.screenshot("rewind")
    vscode.button("Files and chat").click()
    expect(vscode.composer).to_have_value("shout")
    expect(vscode.panel.locator(".turn")).to_have_count(0)
    expect(vscode.editor).not_to_contain_text("TOP")
    expect(vscode.editor).to_contain_text("mine line 3")
    expect(vscode.page.locator(".tab.dirty")).to_have_count(1)
    assert (shared_project / "notes.txt").read_text() == NOTES


@pytest.mark.slow
def test_an_amended_hunk_is_saved_and_reported_to_the_model(vscode, shared_project):
    shared_project.add({"amended.txt": NOTES})
    shared_project.model.will(
        together(edits("amended.txt", "top", "TOP"), edits("amended.txt", "end", "END"))
    )
    keys = vscode.page.keyboard
    vscode.open_file("amended.txt")
    vscode.open_panel()
    vscode.ask("go")
    # A narrow diff shows the removed "top" too, and only a pattern matches by case.
    vscode.diff.locator(".view-line", has_text=re.compile("TOP")).click()
    keys.press("End")
    keys.type("most  ")  # Saving trims these spaces, and the model must hear of the trimmed line.
    expect(vscode.card).to_contain_text("TOPmost")
    keys.press("Alt+y")
    expect(vscode.lens("Accept hunk")).to_have_count(1)
    keys.press("Alt+n")
    vscode.expect_reply("Done.")
    assert shared_project.files() == {"amended.txt": NOTES.replace("top", "TOPmost").encode()}
    assert "+TOPmost\n" in shared_project.model.told
    expect(vscode.page.locator(".tab", has_text="proposed")).to_have_count(0)


@pytest.mark.slow
def test_a_code_action_accepts_a_hunk_and_keeps_the_encoding(vscode, shared_project):
    shared_project.add({"first.txt": NOTES, "latin.txt": b"# caf\xe9\r\nx = 1\n"})
    shared_project.model.will(
        together(edits("first.txt", "top", "TOP"), edits("latin.txt", "1", "2"))
    )
    vscode.open_file("latin.txt")  # VS Code shows it garbled, and must not save it that way.
    vscode.open_panel()
    vscode.ask("go")
    expect(vscode.card).to_contain_text("Change 2 files?")
    vscode.screenshot("two-files")
    vscode.button("Reject first.txt").click()
    expect(vscode.diff).to_contain_text("café")
    vscode.diff.locator(".view-line", has_text="x = 2").click()
    vscode.page.keyboard.press("Control+.")
    action = vscode.page.locator(".action-widget .monaco-list-row.focused")
    expect(action).to_contain_text("Accept hunk")
    vscode.press_after_reading("Enter")
    vscode.expect_reply("Done.")
    assert shared_project.files() == {
        "first.txt": NOTES.encode(),
        "latin.txt": b"# caf\xe9\r\nx = 2\n",
    }


@pytest.fixture
def changed_files(vscode, shared_project):
    """Run a turn that creates, edits and deletes a file, and return its list of changed files."""
    shared_project.add({"notes.txt": NOTES, "old.txt": "old\n"})
    shared_project.model.will(
        writes("new.txt", "new\n"), BOTH_ENDS, runs("rm old.txt"), says("Ready.")
    )
    vscode.ask("go")
    vscode.button("Accept edits for this session").click()
    vscode.button("Allow once").click()
    vscode.expect_reply("Ready.")
    changes = vscode.panel.get_by_label("Changed files")
    expect(changes).to_contain_text("3 files changed +3 −3")
    return changes


def keep_one_hunk_and_undo_its_file(code, project, changes):
    changes.get_by_title("notes.txt", exact=True).click()
    code.screenshot("changes")
    code.button("Keep hunk").first.click()
    expect(changes).to_contain_text("+2 −2")
    code.button("Undo notes.txt").click()
    wait_for(lambda: (project / "notes.txt").read_text() == NOTES.replace("top", "TOP"))


@pytest.mark.slow
def test_what_a_turn_changed_can_be_seen_as_diffs(vscode, changed_files):
    vscode.tile("rm old.txt").locator(".row").click()
    expect(vscode.tile("rm old.txt").locator(".line.out")).to_contain_text("old")
    changed_files.get_by_label("Open the diff of new.txt").click()
    expect(vscode.diff).to_contain_text("new")


@pytest.mark.slow
def test_a_partly_undone_turn_is_undone_around_a_conflict_after_a_reload(
    vscode, shared_project, changed_files
):
    keep_one_hunk_and_undo_its_file(vscode, shared_project, changed_files)
    before_undo = shared_project.files()
    vscode.reload()
    (shared_project / "new.txt").write_text("mine\n")

    vscode.button("Undo turn").click()
    expect(vscode.panel.locator(".conflict")).to_contain_text("mine")
    vscode.screenshot("conflict")
    assert not (shared_project / "old.txt").exists()
    vscode.button("Skip those files").click()
    undone = {"notes.txt": NOTES.encode(), "old.txt": b"old\n", "new.txt": b"mine\n"}
    wait_for(lambda: shared_project.files() == undone)

    vscode.button("Redo turn").click()
    wait_for(lambda: shared_project.files() == before_undo | {"new.txt": b"mine\n"})
