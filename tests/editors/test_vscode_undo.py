"""Undo in the panel, and commands beside unsaved text."""

import pytest
from playwright.sync_api import expect

from support.model import edits, runs
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

NOTES = "top\n" + "".join(f"line {n}\n" for n in range(8)) + "end\n"


def run_command(code, project, command):
    project.model.will(runs(command))
    code.ask("go")
    code.button("Allow once").click()
    code.expect_reply("Done.")


def accept_edit_over_unsaved_text(code, project, name):
    project.add({name: NOTES})
    code.open_file(name)
    for _ in range(4):
        code.page.keyboard.press("ArrowDown")
    code.page.keyboard.type("mine ")
    project.model.will(edits(name, "top", "TOP"), runs(f"cp {name} seen.txt"))
    code.open_panel()
    code.ask("go")
    code.button("Accept").click()
    expect(code.card).to_contain_text(f"nor the accepted edit of {name}")


@pytest.mark.slow
def test_a_command_sees_the_edit_once_the_card_has_saved_its_file(vscode, shared_project):
    accept_edit_over_unsaved_text(vscode, shared_project, "saved.txt")
    vscode.screenshot("save-and-allow")
    vscode.button("Save and allow").click()
    vscode.expect_reply("Done.")
    both = NOTES.replace("top", "TOP").replace("line 3", "mine line 3")
    assert (shared_project / "seen.txt").read_text() == both


@pytest.mark.slow
def test_saving_still_works_after_a_command_ran_beside_unsaved_text(vscode, shared_project):
    accept_edit_over_unsaved_text(vscode, shared_project, "dirty.txt")
    vscode.card.get_by_label("Save first").uncheck()
    vscode.button("Allow once").click()
    vscode.expect_reply("Done.")
    expect(vscode.panel.locator(".banner")).to_contain_text("runs without the unsaved edit")
    assert (shared_project / "dirty.txt").read_text() == NOTES
    vscode.editor.locator(".view-line").first.click()
    vscode.page.keyboard.press("Control+s")
    expect(vscode.page.locator(".tab.dirty")).to_have_count(0)
    assert (shared_project / "dirty.txt").read_text().startswith("TOP")


@pytest.mark.slow
def test_undo_says_when_the_disk_keeps_the_edit(vscode, shared_project):
    accept_edit_over_unsaved_text(vscode, shared_project, "kept.txt")
    vscode.button("Save and allow").click()
    vscode.expect_reply("Done.")
    vscode.editor.locator(".view-line", has_text="line 6").click()
    vscode.page.keyboard.type(" more")
    vscode.button("Undo turn").click()
    expect(vscode.panel.locator(".banner")).to_contain_text("Only the editor has the result")
    expect(vscode.editor).not_to_contain_text("TOP")


def test_a_rename_is_one_row_whose_undo_has_a_redo(vscode, shared_project):
    run_command(vscode, shared_project.add({"old.txt": NOTES}), "mv old.txt new.txt")
    expect(vscode.panel.get_by_label("Changed files").locator(".file")).to_have_count(1)
    vscode.button("Undo new.txt").click()
    wait_for(lambda: shared_project.files().keys() == {"old.txt"})
    vscode.screenshot("taken-back")
    vscode.button("Redo new.txt").click()
    wait_for(lambda: shared_project.files().keys() == {"new.txt"})


def test_the_rest_of_a_turn_that_was_undone_in_part_stays_listed(vscode, shared_project):
    run_command(vscode, shared_project, "echo one > a.txt; echo two > b.txt")
    shared_project.add({"a.txt": "mine\n"})
    vscode.button("Undo turn").click()
    vscode.button("Skip those files").click()
    expect(vscode.panel.get_by_label("Changed files")).to_contain_text("1 of 2 files restored")
    vscode.screenshot("undone-in-part")
    shared_project.add({"a.txt": "one\n"})
    vscode.button("Undo the rest").click()
    wait_for(lambda: not shared_project.files())


def test_what_undo_cannot_restore_shows_on_the_folded_tile_and_the_turn(vscode, shared_project):
    run_command(vscode, shared_project.add({"big.bin": b"\0" * 9 * 2**20}), "rm big.bin")
    expect(vscode.tile("rm big.bin")).to_contain_text("Undo cannot restore big.bin")
    expect(vscode.panel.get_by_label("Changed files")).to_contain_text("larger than 8 MiB")
    vscode.screenshot("beyond-undo")
