"""Drafts in VS Code: the switch, the one review, a terminal, and attempts side by side."""

import pytest
from playwright.sync_api import expect

from support.model import edits, runs, says

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def test_a_draft_is_chosen_reviewed_with_its_tests_and_applied(vscode, shared_project):
    shared_project.add({"a.txt": "old\n", "test.sh": "grep new a.txt"})
    shared_project.model.will(edits("a.txt", "old", "new"), runs("sh test.sh"))
    vscode.button("Works on: direct").click()
    expect(vscode.button("Works on: draft")).to_be_visible()
    vscode.ask("make it new")
    expect(vscode.card.get_by_label("Evidence")).to_have_text("sh test.sh exit 0")
    expect(vscode.diff).to_contain_text("new")
    vscode.button("Keep in the draft").click()

    vscode.button("Open a terminal in the draft").click()
    terminal = vscode.page.locator(".terminal-wrapper.active .xterm-rows")
    expect(terminal).to_contain_text("This shell works in the draft")
    vscode.page.keyboard.type("echo typed >> a.txt; tr '\\n' + < a.txt\n")
    expect(terminal).to_contain_text("new+typed+")
    vscode.page.keyboard.type("exit\n")
    assert (shared_project / "a.txt").read_text() == "old\n"

    vscode.button("Review").click()
    expect(vscode.card.get_by_label("Evidence")).to_contain_text("exit 0, stale")
    vscode.button("Apply").click()
    expect(vscode.panel.get_by_role("group", name="Draft")).to_have_count(0)
    assert (shared_project / "a.txt").read_text() == "new\ntyped\n"
    expect(vscode.panel.locator(".changes")).to_contain_text("a.txt")


@pytest.mark.slow
def test_attempts_stand_side_by_side_and_one_is_applied(vscode, shared_project):
    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return says("I am done.")
        return runs(f"echo {request['model']} > a.txt")

    shared_project.model.will(*[answer] * 4)
    vscode.ask("/try model=openai/one model=openai/two write it")
    expect(vscode.button("Review")).to_have_count(2)
    expect(vscode.button("Send")).to_be_visible()
    vscode.button("Review").last.click()
    vscode.button("Apply").click()
    expect(vscode.panel.get_by_text("Applied 1 file from the draft.")).to_be_visible()
    assert (shared_project / "a.txt").read_text() == "two\n"
