import pytest
from playwright.sync_api import expect

from support.model import runs, says

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

SHOP = "def total(items):\n    return sum(item.cost for item in items)\n"
CART = "from shop import total\n\nprint(total([]))\n"


def test_preview_a_command_and_accept_its_diff(project, start_vscode):
    project.add({"shop.py": SHOP, "cart.py": CART})
    (project.folder / "reports").mkdir()
    before = project.files()
    project.model.will(
        runs("sed -i s/total/subtotal/g *.py", description="Rename total everywhere"),
        runs("mkdir ../reports/today"),
        says("Renamed."),
    )
    code = start_vscode()
    code.open_panel()
    code.widen_panel(400)
    code.ask("rename total to subtotal")
    expect(code.card).to_contain_text("Sandboxed")
    code.screenshot("command card")
    code.button("Preview").click()

    expect(code.card).to_contain_text("Change 2 files?")
    expect(code.diff).to_contain_text("import subtotal")
    assert project.files() == before
    code.screenshot("preview")
    code.button("Accept all").click()

    expect(code.card).to_contain_text("mkdir")
    assert (project / "shop.py").read_text() == SHOP.replace("total", "subtotal")
    code.button("Allow once").click()
    expect(code.card).to_contain_text("seems to have blocked a change")
    code.screenshot("blocked")
    code.button("Keep blocked").click()
    code.expect_reply("Renamed.")
    assert not (project / "../reports/today").exists()


def test_modes_policies_and_grants(project, start_vscode):
    code = start_vscode()
    keys, picker = code.page.keyboard, code.page.locator(".quick-input-list")
    code.open_panel()
    expect(code.button("Mode: agent")).to_be_visible()
    code.composer.press("Shift+Tab")
    expect(code.button("Mode: plan")).to_be_visible()
    code.ask("/mode agent")
    expect(code.button("Mode: agent")).to_be_visible()
    expect(code.panel.locator(".banner")).to_contain_text("The mode is now agent")

    project.model.will(runs("touch a"), runs("touch b"), runs("rm b"), runs("rm a"), says("Over."))
    code.ask("go")
    expect(code.card.locator(".remember code")).to_have_text("touch *")
    code.button("In this project").click()
    expect(code.card).to_contain_text("rm b")
    code.button("Permissions: smart").click()
    expect(picker).to_contain_text("accept-edits")
    code.screenshot("permissions picker")
    picker.get_by_text("full-access").click()
    expect(code.button("Permissions: full-access")).to_be_visible()
    code.button("Decline").click()
    code.expect_reply("Over.")
    assert list(project.files()) == ["b"]

    code.pick(">Creor: Revoke Remembered Permissions")
    picker.get_by_text("touch *").click()
    keys.press("Enter")
    expect(picker).to_be_hidden()
    code.ask("/grants")
    expect(code.panel.locator(".banner")).to_contain_text("Nothing is remembered")


def test_creor_json_is_checked_and_completed_with_the_panel_closed(project, start_vscode):
    project.add({"creor.json": '// rules\n{"permissions": {"bash":\n"dney",\n},}\n'})
    code = start_vscode()
    code.open_file("creor.json")
    code.pick(">Problems: Focus on Problems View")
    problems = code.page.locator(".markers-panel .marker-message")
    expect(problems).to_have_text(["`dney` is no verdict: did you mean `deny`?"])
    code.editor.get_by_text("dney").dblclick()
    code.page.keyboard.type("de")
    code.page.keyboard.press("Control+Space")
    expect(code.page.locator(".suggest-widget .monaco-list-row.focused")).to_contain_text("deny")
    code.screenshot("creor.json")
    code.page.keyboard.press("Enter")
    expect(code.editor).to_contain_text('"deny",')
    expect(problems).to_have_count(0)
