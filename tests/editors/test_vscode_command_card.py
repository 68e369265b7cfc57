"""The card of a command, and its menu."""

import pytest
from playwright.sync_api import expect

from support.model import runs

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def test_a_waiting_command_is_shown_once(vscode, shared_project):
    shared_project.model.will(runs("touch made"))
    vscode.ask("go")
    expect(vscode.card).to_contain_text("touch made")
    expect(vscode.panel.get_by_text("touch made")).to_have_count(1)
    vscode.button("Allow once").click()
    expect(vscode.tile("touch made")).to_contain_class("ok")


def test_the_menu_works_by_keyboard_and_escape_only_closes_it(vscode, shared_project):
    shared_project.model.will(runs("touch a"), runs("mkdir b"))
    keys = vscode.page.keyboard
    menu = vscode.panel.get_by_role("menu")
    toggle = vscode.button("More ways to allow")
    vscode.ask("go")
    toggle.press("Enter")
    expect(menu).to_be_focused()
    keys.press("Escape")
    expect(menu).to_have_count(0)
    expect(toggle).to_be_focused()

    keys.press("ArrowDown")
    expect(menu).to_be_focused()
    keys.press("ArrowUp")
    expect(menu.get_by_role("menuitem", name="Allow sandboxed commands")).to_be_focused()
    keys.press("Enter")
    vscode.expect_reply("Done.")
    assert (shared_project / "b").is_dir()


def test_a_click_elsewhere_closes_the_menu(vscode, shared_project):
    shared_project.model.will(runs("touch a"))
    vscode.ask("go")
    vscode.button("More ways to allow").click()
    expect(vscode.panel.get_by_role("menu")).to_be_visible()
    vscode.card.get_by_role("heading").click()
    expect(vscode.panel.get_by_role("menu")).to_have_count(0)


def test_the_whole_menu_comes_into_view_below_a_long_chat(vscode, shared_project):
    shared_project.model.will(runs("touch a"))
    vscode.page.set_viewport_size({"width": 1280, "height": 720})
    vscode.ask("go\n" * 20)
    vscode.button("More ways to allow").click()
    expect(vscode.panel.get_by_role("menuitem").last).to_be_in_viewport(ratio=0.9)
    expect(vscode.card.locator(".command")).to_be_in_viewport()


def test_a_command_that_wants_the_network_says_so_and_is_remembered_with_it(vscode, shared_project):
    shared_project.model.will(runs("touch a", network=True))
    vscode.ask("go")
    expect(vscode.card).to_contain_text("The command gets the whole network.")
    expect(vscode.button("Allow with network")).to_be_visible()
    vscode.choose_from_menu("Always allow touch * with network in this session")
    vscode.expect_reply("Done.")
    vscode.ask("/grants")
    expect(vscode.panel.locator(".banner")).to_contain_text("network")
