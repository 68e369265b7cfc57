"""What a reload of the window does to a review."""

import pytest
from playwright.sync_api import expect

from support.model import edits, together

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

NOTES = "top\n1\n2\n3\nend\n"
BACKUP_MS = 2500  # VS Code keeps unsaved text through a reload only after a delay.


@pytest.fixture
def retyped(vscode, shared_project):
    """A review with b.txt rejected, and a.txt retyped in its diff."""
    shared_project.add({"a.txt": NOTES, "b.txt": NOTES})
    shared_project.model.will(together(edits("a.txt", "top", "TOP"), edits("b.txt", "top", "TOP")))
    vscode.ask("go")
    vscode.button("Reject b.txt").click()
    vscode.diff.locator(".view-line", has_text="TOP").click()
    vscode.page.keyboard.press("End")
    vscode.page.keyboard.type("most")
    expect(vscode.card).to_contain_text("TOPmost")
    vscode.page.wait_for_timeout(BACKUP_MS)
    return vscode


@pytest.mark.slow
def test_a_review_survives_with_its_decisions_and_retyping(retyped, shared_project):
    retyped.reload()
    expect(retyped.card.locator(".decision")).to_have_text("Rejected")
    expect(retyped.lens("Accept hunk")).to_be_visible()
    expect(retyped.diff).to_contain_text("TOPmost")
    expect(retyped.page.locator(".tab")).to_have_text(["a.txt (proposed) · 1 of 2 files"])
    expect(retyped.page.locator('.activitybar .badge[aria-label*="unsaved"]')).to_be_hidden()
    retyped.screenshot("restored-review")
    retyped.button("Accept the rest").click()
    expect(retyped.panel.get_by_label("Changed files")).to_contain_text("1 file changed")
    assert (shared_project / "a.txt").read_text() == NOTES.replace("top", "TOPmost")
    assert (shared_project / "b.txt").read_text() == NOTES
    retyped.screenshot("restored-review-landed")
    retyped.button("Go on").click()
    retyped.expect_reply("Done.")
    assert "+TOPmost" in shared_project.model.told


@pytest.mark.slow
def test_a_dead_proposal_keeps_its_text_and_refuses_to_be_saved(retyped, shared_project):
    for stored in shared_project.state.glob("sessions/*/reviews/*/*.json"):
        stored.unlink()
    retyped.reload()
    expect(retyped.panel.locator(".ending")).to_be_visible()
    tab = retyped.page.locator(".tab.dirty", has_text="a.txt (proposed)")
    tab.click()
    line = retyped.page.locator(".part.editor .view-line", has_text="TOPmost")
    line.click()
    retyped.page.keyboard.press("Control+s")
    expect(retyped.page.locator(".notification-toast")).to_contain_text("no longer under review")
    retyped.screenshot("dead-proposal")
    expect(tab).to_be_visible()
    expect(line).to_be_visible()
    assert (shared_project / "a.txt").read_text() == NOTES
