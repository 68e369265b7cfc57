"""Commands, the sandbox, modes, permissions and creor.json in VS Code."""

import pytest
from playwright.sync_api import expect

from support.model import runs

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

SHOP = "def total(items):\n    return sum(item.cost for item in items)\n"
CART = "from shop import total\n\nprint(total([]))\n"


def test_a_previewed_command_lands_as_an_accepted_diff(vscode, shared_project):
    before = shared_project.add({"shop.py": SHOP, "cart.py": CART}).files()
    shared_project.model.will(
        runs("sed -i s/total/subtotal/g *.py", description="Rename total everywhere")
    )
    vscode.widen_panel(400)
    vscode.ask("rename total to subtotal")
    expect(vscode.card).to_contain_text("Sandboxed")
    vscode.screenshot("command card")
    vscode.choose_from_menu("Preview")

    expect(vscode.card).to_contain_text("Change 2 files?")
    expect(vscode.diff).to_contain_text("import subtotal")
    assert shared_project.files() == before
    vscode.screenshot("preview")
    vscode.button("Accept all").click()
    vscode.expect_reply("Done.")
    assert (shared_project / "shop.py").read_text() == SHOP.replace("total", "subtotal")


def test_a_change_that_the_sandbox_blocked_can_stay_blocked(vscode, shared_project):
    (shared_project.folder / "reports").mkdir()
    shared_project.model.will(runs("mkdir ../reports/today"))
    vscode.ask("go")
    expect(vscode.card).to_contain_text("mkdir")
    vscode.button("Allow once").click()
    expect(vscode.card).to_contain_text("seems to have blocked a change")
    vscode.screenshot("blocked")
    vscode.button("Keep blocked").click()
    vscode.expect_reply("Done.")
    assert not (shared_project / "../reports/today").exists()


def test_the_mode_changes_by_key_and_by_slash_command(vscode):
    expect(vscode.button("Mode: agent")).to_be_visible()
    vscode.composer.press("Shift+Tab")
    expect(vscode.button("Mode: plan")).to_be_visible()
    vscode.ask("/mode agent")
    expect(vscode.button("Mode: agent")).to_be_visible()
    expect(vscode.panel.locator(".banner")).to_contain_text("The mode is now agent")


def test_a_new_policy_applies_from_the_next_command(vscode, shared_project):
    shared_project.add({"a": "", "b": ""})
    shared_project.model.will(runs("rm b"), runs("rm a"))
    picker = vscode.page.locator(".quick-input-list")
    vscode.ask("go")
    expect(vscode.card).to_contain_text("rm b")
    vscode.button("Permissions: smart").click()
    expect(picker).to_contain_text("accept-edits")
    vscode.screenshot("permissions picker")
    picker.get_by_text("full-access").click()
    expect(vscode.button("Permissions: full-access")).to_be_visible()
    vscode.button("Decline").click()
    vscode.expect_reply("Done.")
    assert list(shared_project.files()) == ["b"]


def test_a_permission_is_remembered_until_it_is_revoked(vscode, shared_project):
    shared_project.model.will(runs("touch a"), runs("touch b"))
    vscode.ask("go")
    vscode.choose_from_menu("Always allow touch * in this project")
    vscode.expect_reply("Done.")
    assert shared_project.files().keys() == {"a", "b"}

    picker = vscode.page.locator(".quick-input-list")
    vscode.pick(">Creor: Revoke Remembered Permissions")
    picker.get_by_text("touch *").click()
    vscode.page.keyboard.press("Enter")
    expect(picker).to_be_hidden()
    vscode.ask("/grants")
    expect(vscode.panel.locator(".banner")).to_contain_text("Nothing is remembered")


@pytest.mark.slow
def test_creor_json_is_checked_and_completed_with_the_panel_closed(project, start_vscode):
    project.add({"creor.json": '// rules\n{"permissions": {"bash":\n"dney",\n},}\n'})
    code = start_vscode()
    code.open_file("creor.json")
    code.pick(">Problems: Focus on Problems View")
    problems = code.page.locator(".markers-panel .marker-message")
    expect(problems).to_have_text(['Unknown permission "dney". Did you mean "deny"?'])
    code.editor.get_by_text("dney").dblclick()
    code.page.keyboard.type("de")
    code.page.keyboard.press("Control+Space")
    expect(code.page.locator(".suggest-widget .monaco-list-row.focused")).to_contain_text("deny")
    code.screenshot("creor.json")
    code.page.keyboard.press("Enter")
    expect(code.editor).to_contain_text('"deny",')
    expect(problems).to_have_count(0)
