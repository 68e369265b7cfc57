import pytest
from playwright.sync_api import expect

from support.model import edits, reads, runs, says, together, writes
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

MIDDLE = "".join(f"line {n}\n" for n in range(8))
NOTES = f"top\n{MIDDLE}end\n"
BOTH_ENDS = together(edits("notes.txt", "top", "TOP"), edits("notes.txt", "end", "END"))


def test_one_hunk_of_two_over_an_unsaved_buffer_then_rewind(project, start_vscode):
    project.add({"notes.txt": NOTES})
    project.model.will(reads("notes.txt"), BOTH_ENDS)
    code = start_vscode()
    code.open_file("notes.txt")
    for _ in range(4):
        code.page.keyboard.press("ArrowDown")
    code.page.keyboard.type("mine ")
    code.open_panel()
    code.widen_panel(380)
    code.ask("shout")

    expect(code.lens("Accept hunk")).to_have_count(2)
    assert "mine line 3" in project.model.told
    code.screenshot("two-hunks")
    code.lens("Reject hunk").last.click()
    expect(code.lens("Accept hunk")).to_have_count(1)
    expect(code.diff).not_to_contain_text("END")
    code.lens("Accept hunk").click()
    code.expect_reply("Done.")
    assert "rejected this change" in project.model.told and "+TOP" in project.model.told
    expect(code.diff).to_have_count(0)
    code.page.locator(".tab", has_text="notes.txt").click()
    expect(code.editor).to_contain_text("TOP")
    expect(code.editor).not_to_contain_text("END")
    assert (project / "notes.txt").read_text() == NOTES

    code.button("Rewind to before this message").click()
    code.screenshot("rewind")
    code.button("Files and chat").click()
    expect(code.composer).to_have_value("shout")
    expect(code.panel.locator(".turn")).to_have_count(0)
    expect(code.editor).not_to_contain_text("TOP")
    expect(code.editor).to_contain_text("mine line 3")
    expect(code.page.locator(".tab.dirty")).to_have_count(1)
    assert (project / "notes.txt").read_text() == NOTES


def test_amend_the_proposal_and_decide_by_keys_and_code_action(project, start_vscode):
    project.add({"notes.txt": NOTES, "latin.txt": b"# caf\xe9\r\nx = 1\n"})
    project.model.will(
        together(
            edits("notes.txt", "top", "TOP"),
            edits("notes.txt", "end", "END"),
            edits("latin.txt", "1", "2"),
        )
    )
    code = start_vscode({"files.trimTrailingWhitespace": True})
    keys = code.page.keyboard
    code.open_file("latin.txt")  # VS Code shows it garbled, and must not save it so
    code.open_file("notes.txt")
    code.open_panel()
    code.ask("go")
    expect(code.card).to_contain_text("Change 2 files?")
    code.screenshot("two-files")

    code.diff.locator(".view-line", has_text="TOP").click()
    keys.press("End")
    keys.type("most  ")
    expect(code.card).to_contain_text("TOPmost")
    keys.press("Alt+y")
    expect(code.lens("Accept hunk")).to_have_count(1)
    keys.press("Alt+n")

    expect(code.diff).to_contain_text("café")
    code.diff.locator(".view-line", has_text="x = 2").click()
    keys.press("Control+.")
    expect(code.page.locator(".action-widget .monaco-list-row.focused")).to_contain_text(
        "Accept hunk"
    )
    code.press_after_reading("Enter")
    code.expect_reply("Done.")
    assert project.files() == {
        "notes.txt": NOTES.replace("top", "TOPmost").encode(),
        "latin.txt": b"# caf\xe9\r\nx = 2\n",
    }
    assert "+TOPmost\n" in project.model.told
    expect(code.page.locator(".tab", has_text="proposed")).to_have_count(0)


def test_accept_edits_then_keep_undo_and_redo_after_a_reload(project, start_vscode):
    project.add({"notes.txt": NOTES, "old.txt": "old\n"})
    project.model.will(writes("new.txt", "new\n"), BOTH_ENDS, runs("rm old.txt"), says("Ready."))
    code = start_vscode()
    code.open_panel()
    code.widen_panel(380)
    code.ask("go")
    code.button("Accept edits for this session").click()
    code.button("Allow once").click()
    code.expect_reply("Ready.")
    changes = code.panel.get_by_label("Changed files")
    expect(changes).to_contain_text("3 files changed +3 −3")
    code.tile("rm old.txt").locator(".row").click()
    expect(code.tile("rm old.txt").locator(".line.out")).to_contain_text("old")

    changes.get_by_title("notes.txt", exact=True).click()
    code.screenshot("changes")
    code.button("Keep hunk").first.click()
    expect(changes).to_contain_text("+2 −2")
    code.button("Undo notes.txt").click()
    wait_for(lambda: (project / "notes.txt").read_text() == NOTES.replace("top", "TOP"))
    changes.get_by_label("Open the diff of new.txt").click()
    expect(code.diff).to_contain_text("new")
    after = project.files()

    code.page.reload()
    code.wait_until_ready()
    code.open_panel()
    (project / "new.txt").write_text("mine\n")
    code.button("Undo turn").click()
    expect(code.panel.locator(".conflict")).to_contain_text("mine")
    code.screenshot("conflict")
    assert not (project / "old.txt").exists()
    code.button("Skip those files").click()
    wait_for(
        lambda: (
            project.files()
            == {"notes.txt": NOTES.encode(), "old.txt": b"old\n", "new.txt": b"mine\n"}
        )
    )
    code.button("Redo turn").click()
    wait_for(lambda: project.files() == after | {"new.txt": b"mine\n"})
