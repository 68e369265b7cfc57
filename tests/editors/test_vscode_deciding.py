"""Deciding an edit in VS Code, on its card and in its diff."""

import threading

import pytest
from playwright.sync_api import expect

from support.model import edits, together, uses

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

MIDDLE = "".join(f"line {n}\n" for n in range(8))
NOTES = f"top\n{MIDDLE}end\n"
LONG = "top\n" + "".join(f"line {n}\n" for n in range(4000)) + "end\n"
FIVE_FILES = ["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"]


def both_ends(name):
    return together(edits(name, "top", "TOP"), edits(name, "end", "END"))


def propose(code, project, files, *answers):
    project.add(files)
    project.model.will(*answers)
    code.ask("go")
    expect(code.lens("Accept hunk").first).to_be_visible()


def propose_five_files(code, project):
    reply = together(*(edits(name, "top", "TOP") for name in FIVE_FILES))
    propose(code, project, dict.fromkeys(FIVE_FILES, NOTES), reply)


def click_in_diff(code, text):
    code.diff.locator(".view-line", has_text=text).first.click()


def test_the_hunks_of_a_renamed_file_are_decided_singly(vscode, shared_project):
    patch = "*** Update File: old.txt\n*** Move to: new.txt\n@@\n-top\n+TOP\n@@\n-end\n+END\n"
    propose(vscode, shared_project, {"old.txt": NOTES}, uses("apply_patch", patch=patch))
    vscode.lens("Accept hunk").first.click()
    expect(vscode.lens("Accepted")).to_be_visible()
    vscode.screenshot("rename")
    vscode.button("Reject hunk").click()
    vscode.expect_reply("Done.")
    assert shared_project.files() == {"new.txt": NOTES.replace("top", "TOP").encode()}


def test_a_conflict_keeps_the_review_its_decisions_and_its_retyping(vscode, shared_project):
    propose_five_files(vscode, shared_project)
    click_in_diff(vscode, "TOP")
    vscode.page.keyboard.press("End")
    vscode.page.keyboard.type("most")
    vscode.button("Reject b.txt").click()
    shared_project.add({"d.txt": NOTES.replace("top", "mine")})
    vscode.button("Accept the rest").click()

    expect(vscode.card.get_by_role("alert")).to_contain_text("d.txt changed in the same lines")
    expect(vscode.lens("Use proposed")).to_be_visible()
    expect(vscode.button("Accept the rest")).to_be_disabled()
    vscode.screenshot("review-conflict")
    vscode.button("Keep mine").click()
    vscode.expect_reply("Done.")
    first_lines = [(shared_project / name).read_text().split()[0] for name in FIVE_FILES]
    assert first_lines == ["TOPmost", "top", "TOP", "mine", "TOP"]


@pytest.mark.parametrize("button", ["Send problems back", "Reject all"])
def test_a_rejection_lands_no_hunk_that_was_ticked(vscode, shared_project, button):
    source = "a = 1\nb = 2\nc = 3\n"
    reply = together(edits("m.py", "1", "missing"), edits("m.py", "3", "4"))
    propose(vscode, shared_project, {"m.py": source}, reply)
    vscode.button("Accept hunk").first.click()
    expect(vscode.card).to_contain_text("1 of 2 decided")
    vscode.button(button).click()
    vscode.expect_reply("Done.")
    assert (shared_project / "m.py").read_text() == source


def test_reject_the_rest_lands_the_ticked_hunk(vscode, shared_project):
    propose(vscode, shared_project, {"rest.txt": NOTES}, both_ends("rest.txt"))
    vscode.button("Accept hunk").first.click()
    vscode.button("Reject the rest").click()
    vscode.expect_reply("Done.")
    assert (shared_project / "rest.txt").read_text() == NOTES.replace("top", "TOP")


@pytest.mark.slow
def test_a_decided_file_stays_in_place(vscode, shared_project):
    propose_five_files(vscode, shared_project)
    rows = vscode.card.locator(".file-head")
    before = [row.bounding_box() for row in rows.all()]
    vscode.button("Accept a.txt").click()
    vscode.button("Reject c.txt").click()
    expect(rows.locator(".decision")).to_have_text(["Accepted", "Rejected"])
    vscode.screenshot("decided-files")
    assert [row.bounding_box() for row in rows.all()] == before


@pytest.mark.slow
def test_a_decision_is_reversed_on_the_card(vscode, shared_project):
    propose_five_files(vscode, shared_project)
    vscode.button("Reject a.txt").click()
    vscode.button("Undo the decision on a.txt").click()
    vscode.button("Accept all").click()
    vscode.expect_reply("Done.")
    assert (shared_project / "a.txt").read_text().startswith("TOP")


def test_a_decision_is_reversed_by_its_lens(vscode, shared_project):
    propose(vscode, shared_project, {"lens.txt": NOTES}, both_ends("lens.txt"))
    vscode.lens("Reject hunk").first.click()
    expect(vscode.diff).not_to_contain_text("TOP")
    vscode.page.wait_for_timeout(500)  # A quicker click would count as half of a double click.
    vscode.lens("Rejected (undo)").click()
    expect(vscode.diff).to_contain_text("TOP")
    expect(vscode.card).to_contain_text("0 of 2 decided")


def test_the_key_decides_the_visible_hunk_and_moves_to_the_next(vscode, shared_project):
    propose(vscode, shared_project, {"long.txt": LONG}, both_ends("long.txt"))
    click_in_diff(vscode, "line 3")
    vscode.page.keyboard.press("Alt+y")
    expect(vscode.diff).to_contain_text("END")
    vscode.page.keyboard.press("Alt+n")
    vscode.expect_reply("Done.")
    assert (shared_project / "long.txt").read_text() == LONG.replace("top", "TOP")


def test_the_key_only_scrolls_where_no_hunk_is_visible(vscode, shared_project):
    propose(vscode, shared_project, {"far.txt": LONG}, both_ends("far.txt"))
    click_in_diff(vscode, "line 3")
    for _ in range(3):
        vscode.page.keyboard.press("PageDown")
    expect(vscode.diff).not_to_contain_text("TOP")
    vscode.press_after_reading("Alt+y")
    expect(vscode.diff).to_contain_text("END")
    expect(vscode.card).to_contain_text("0 of 2 decided")


def test_a_double_press_does_not_accept_the_hunk_that_it_scrolled_to(vscode, shared_project):
    propose(vscode, shared_project, {"twice.txt": LONG}, both_ends("twice.txt"))
    click_in_diff(vscode, "TOP")
    vscode.page.keyboard.press("Alt+y")
    vscode.page.keyboard.press("Alt+y")
    expect(vscode.diff).to_contain_text("END")
    vscode.page.wait_for_timeout(500)
    expect(vscode.card).to_contain_text("1 of 2 decided")


@pytest.mark.slow
def test_a_diff_opens_beside_the_file_that_has_the_keyboard(vscode, shared_project):
    is_in_file = threading.Event()
    shared_project.add({"other.txt": NOTES, "writing.txt": "start\n"})
    shared_project.model.will(edits("other.txt", "top", "TOP").after(is_in_file.wait))
    vscode.ask("go")
    vscode.open_file("writing.txt")
    is_in_file.set()
    expect(vscode.diff).to_contain_text("TOP")
    vscode.page.keyboard.type("mine ")
    expect(vscode.editor).to_contain_text("mine start")
    expect(vscode.diff).not_to_contain_text("mine")
    vscode.screenshot("diff-beside")


@pytest.mark.slow
def test_the_next_diff_leaves_the_keyboard_in_the_panel(vscode, shared_project):
    propose_five_files(vscode, shared_project)
    click_in_diff(vscode, "TOP")
    vscode.button("Accept a.txt").click()
    expect(vscode.page.locator(".tab")).to_have_text(["b.txt (proposed) · 2 of 5 files"])
    vscode.page.keyboard.type("hello")
    expect(vscode.diff).not_to_contain_text("hello")
    expect(vscode.button("Undo the decision on a.txt")).to_be_focused()


def test_the_keyboard_follows_a_decision_by_key_to_the_next_diff(vscode, shared_project):
    propose_five_files(vscode, shared_project)
    click_in_diff(vscode, "TOP")
    vscode.page.keyboard.press("Alt+y")
    expect(vscode.page.locator(".tab")).to_have_text(["b.txt (proposed) · 2 of 5 files"])
    vscode.page.keyboard.type("mine ")
    expect(vscode.diff).to_contain_text("mine TOP")


@pytest.mark.slow
def test_the_keyboard_returns_to_the_file_after_the_last_decision(vscode, shared_project):
    shared_project.add({"behind.txt": "start\n"})
    vscode.open_file("behind.txt")
    vscode.open_panel()
    propose(vscode, shared_project, {"last.txt": NOTES}, edits("last.txt", "top", "TOP"))
    click_in_diff(vscode, "TOP")
    vscode.page.keyboard.press("Alt+y")
    vscode.expect_reply("Done.")
    expect(vscode.editor).to_contain_class("focused")
