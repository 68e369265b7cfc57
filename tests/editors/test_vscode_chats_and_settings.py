"""Forks, rewinds and chats that were cut off, and the settings page."""

import pytest
from playwright.sync_api import expect

from support.model import runs, says, writes

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def test_a_fork_has_the_earlier_messages_and_offers_the_one_at_which_it_began(
    vscode, shared_project
):
    for prompt in ("one", "two"):
        shared_project.model.will(says(f"After {prompt}."))
        vscode.ask(prompt)
        vscode.expect_reply(f"After {prompt}.")
    vscode.button("Fork the chat before this message").last.click()
    expect(vscode.composer).to_have_value("two")
    expect(vscode.panel.locator(".prompt")).to_have_text(["one"])


def test_a_rewind_lists_its_files_and_is_redone(vscode, shared_project):
    shared_project.model.will(writes("src/new.txt", "made"))
    vscode.ask("go")
    vscode.button("Accept").click()
    vscode.expect_reply("Done.")
    vscode.button("Rewind to before this message").click()
    expect(vscode.panel.get_by_label("What to rewind")).to_contain_text("restores 1 file:new.txt")
    vscode.screenshot("rewind")
    vscode.button("Files and chat").click()
    expect(vscode.panel.locator(".prompt")).to_have_count(0)
    vscode.button("Redo").click()
    vscode.expect_reply("Done.")
    assert shared_project.files() == {"src/new.txt": b"made"}


@pytest.mark.slow
def test_each_chat_that_a_reload_cut_off_offers_to_go_on(vscode, shared_project):
    for name in ("a", "b"):
        vscode.page.locator(".part.sidebar").get_by_role("button", name="New Chat").click()
        expect(vscode.panel.locator(".welcome")).to_be_visible()
        shared_project.model.will(runs(f"touch {name}"))
        vscode.ask(f"make {name}")
        expect(vscode.card).to_be_visible()
    vscode.page.wait_for_timeout(1000)  # VS Code stores an extension's state after a delay.
    vscode.reload()
    expect(vscode.panel.locator(".ending")).to_contain_text("Interrupted")
    vscode.button("Another chat was cut off").click()
    expect(vscode.panel.locator(".prompt")).to_have_text("make a")
    vscode.button("Go on").click()
    vscode.expect_reply("Done.")


@pytest.mark.slow
def test_the_gear_leads_to_trust_rules_and_grants(vscode, shared_project):
    shared_project.model.will(runs("touch a"))
    vscode.ask("go")
    vscode.choose_from_menu("in this session")
    vscode.expect_reply("Done.")
    shared_project.configure(permissions={"bash": {"rm *": "deny", "make *": "allow"}})
    shared_project.add(
        {".creor/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ship it\n---\nGo."}
    )
    vscode.page.locator(".part.sidebar").get_by_role("button", name="Show Settings").click()
    page = vscode.panel.get_by_label("Settings", exact=True)
    expect(page.get_by_label("Trust", exact=True)).to_contain_text("allow bash: make *")
    vscode.screenshot("settings")
    vscode.button("Trust this project").click()
    expect(page).to_contain_text("You trust this project")
    page.locator("li", has_text="touch *").get_by_role("button", name="Revoke").click()
    expect(page).not_to_contain_text("touch *")
    page.get_by_label("Project's rules").get_by_role("button", name="Open creor.json").click()
    expect(vscode.editor).to_contain_text("make *")


def test_an_error_in_creor_json_goes_once_it_is_corrected(vscode, shared_project):
    shared_project.add({"creor.json": '{"permissions": {"bash": "dney"}}'})
    expect(vscode.panel.get_by_role("alert")).to_contain_text("dney")
    shared_project.configure()
    expect(vscode.panel.get_by_role("alert")).to_have_count(0)
    expect(vscode.button("scripted")).to_be_visible()


def test_the_walkthrough_opens_from_an_empty_chat(vscode):
    vscode.button("Get started").click()
    expect(vscode.page.locator(".gettingStartedContainer")).to_contain_text("Edit in place")
    vscode.screenshot("walkthrough")
