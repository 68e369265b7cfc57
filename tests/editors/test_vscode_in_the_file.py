"""Reviewing where the code is: landed edits, edits in place and diffs of several files."""

import pytest
from playwright.sync_api import expect

from support.model import edits, says, together, uses
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

MIDDLE = "".join(f"line {number}\n" for number in range(6))
TEXT = f"top\n{MIDDLE}end\n"
CALC = "def add(a, b):\n    return a - b\n"
THREE_HUNKS = [("a.txt", "top", "TOP"), ("a.txt", "end", "END"), ("sub/b.txt", "top", "TOP")]


def propose(vscode, project):
    project.add({"a.txt": TEXT, "sub/b.txt": TEXT})
    project.model.will(together(*(edits(*each) for each in THREE_HUNKS)))
    vscode.ask("go")


@pytest.fixture
def landed(vscode, shared_project):
    """Let three hunks land without a review, and go to the first."""
    vscode.ask("/permissions accept-edits")
    expect(vscode.button("Permissions: accept-edits")).to_be_visible()
    propose(vscode, shared_project)
    vscode.expect_reply("Done.")
    vscode.button("Review").click()
    expect(vscode.file_lens("1 of 3")).to_be_visible()
    return vscode


def test_a_landed_hunk_is_undone_by_its_lens_after_typing_above_it(landed, shared_project):
    landed.screenshot("landed")
    landed.editor.locator(".view-line", has_text="line 2").click()
    landed.page.keyboard.type("\nmine")
    landed.page.wait_for_timeout(1000)
    landed.file_lens("Undo").last.click()
    expect(landed.editor).not_to_contain_text("END")
    expect(landed.editor).to_contain_text("mine")
    expect(landed.file_lens("1 of 2")).to_be_visible()


@pytest.mark.slow
def test_keys_go_through_the_landed_hunks_of_all_files(landed, shared_project):
    keys = landed.page.keyboard
    keys.press("Alt+BracketLeft")
    expect(landed.page.locator(".tab.active")).to_contain_text("b.txt")
    expect(landed.file_lens("3 of 3")).to_be_visible()
    keys.press("Alt+n")
    expect(landed.file_lens("1 of 2")).to_be_visible()
    assert (shared_project / "sub/b.txt").read_text() == TEXT
    landed.press_after_reading("Shift+Alt+y")
    expect(landed.file_lens("Keep")).to_have_count(0)
    expect(landed.button("Keep all")).to_have_count(0)


@pytest.mark.slow
def test_all_diffs_of_a_review_open_in_one_tab_and_close_with_it(vscode, shared_project):
    propose(vscode, shared_project)
    vscode.button("Accept a.txt").click()
    expect(vscode.card).to_contain_text("1 of 2 files")
    expect(vscode.page.locator(".tab.active")).to_contain_text("2 of 2 files")
    vscode.button("Open all the diffs").click()
    expect(vscode.page.locator(".multiDiffEntry:visible")).to_have_count(2)
    vscode.screenshot("whole-review")
    vscode.button("Accept all").click()
    vscode.expect_reply("Done.")
    expect(vscode.page.locator(".tab")).to_have_count(0)
    expect(vscode.panel.get_by_label("Changed files")).to_contain_text("b.txtsub")
    expect(vscode.button("Keep all")).to_have_count(0)


@pytest.mark.slow
def test_a_turn_and_the_chat_open_as_diffs_of_several_files(landed):
    tab = landed.page.locator(".tab.active")
    landed.button("Open all the diffs of this turn").click()
    expect(tab).to_contain_text("Changed in this turn")
    landed.ask("/changes")
    landed.button("Open all").click()
    expect(tab).to_contain_text("Changed in this chat")
    expect(landed.page.locator(".multiDiffEntry:visible")).to_have_count(2)
    landed.screenshot("chat-changes")


def test_a_problem_is_a_link_and_a_squiggle_in_the_proposal(vscode, shared_project):
    shared_project.add({"calc.py": CALC})
    shared_project.model.will(edits("calc.py", "a - b", "a + missing"))
    vscode.ask("go")
    expect(vscode.diff.locator(".squiggly-error")).to_have_count(1)
    vscode.pick(">View: Close All Editors")
    vscode.button("calc.py:2").click()
    expect(vscode.page.locator(".statusbar")).to_contain_text("Ln 2")
    expect(vscode.diff).to_contain_text("missing")


@pytest.mark.slow
def test_an_open_tab_follows_a_rename_and_its_undo(vscode, shared_project):
    shared_project.add({"shop/cart.txt": TEXT})
    patch = "*** Update File: shop/cart.txt\n*** Move to: shop/basket.txt\n@@\n-top\n+TOP"
    shared_project.model.will(uses("apply_patch", patch=f"*** Begin Patch\n{patch}\n*** End Patch"))
    vscode.open_file("cart.txt")
    vscode.ask("go")
    expect(vscode.card).to_contain_text("Renamed from cart.txt")
    vscode.button("Accept").click()
    expect(vscode.page.locator(".tab")).to_have_text(["basket.txt"])
    vscode.button("Undo turn").click()
    expect(vscode.page.locator(".tab")).to_have_text(["cart.txt"])


def test_an_edit_in_place_is_refined_and_accepted_without_the_panel(vscode, shared_project):
    def instruct(text):
        vscode.page.keyboard.press("Control+Alt+j")
        field = vscode.page.locator(".quick-input-widget input")
        expect(field).to_be_focused()
        field.fill(text)
        field.press("Enter")

    shared_project.add({"calc.py": CALC})
    shared_project.model.will(
        edits("calc.py", "a - b", "a + c"), edits("calc.py", "a - b", "b + a"), says("It adds.")
    )
    vscode.pick(">View: Close Primary Side Bar")
    vscode.open_file("calc.py")
    vscode.page.keyboard.press("Control+a")
    instruct("make it add")
    expect(vscode.lens("1 new problem")).to_be_visible()
    vscode.screenshot("in-place")
    instruct("use b")
    expect(vscode.diff).to_contain_text("b + a")
    assert "use b" in shared_project.model.told
    expect(vscode.page.locator(".editor-group-container")).to_have_count(1)
    vscode.press_after_reading("Alt+Enter")
    wait_for(lambda: "b + a" in (shared_project / "calc.py").read_text())
    expect(vscode.page.locator(".tab")).to_have_text(["calc.py"])
    expect(vscode.page.locator(".part.sidebar")).to_be_hidden()
