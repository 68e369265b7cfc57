"""The main job from start to end, by mouse and by keyboard, and a panel that is out of sight."""

import subprocess
import sys
import sysconfig
import threading

import pytest
from playwright.sync_api import expect

from support.model import edits, reads, runs, says, together, uses
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

CALC = '''"""Small sums."""


def add(a, b):
    return a - b


def mean(values):
    return sum(values) / len(values)
'''
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
FIX = edits("calc.py", "a - b", "a + b")


def with_pytest_in_its_own_environment(project):
    """Give the project a .venv, and return a function that runs its tests."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    [packages] = (project / ".venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def exit_code():
        command = [project / ".venv/bin/python", "-B", "-m", "pytest", "-q"]
        return subprocess.run(
            command, cwd=project.root, env=project.env, capture_output=True
        ).returncode

    return exit_code


def test_fix_the_failing_test(vscode, shared_project):
    shared_project.add({"calc.py": CALC, "test_calc.py": TEST})
    test_exit_code = with_pytest_in_its_own_environment(shared_project)
    assert test_exit_code() == 1
    may_go_on = threading.Event()
    shared_project.model.will(
        together(
            uses("grep", pattern="def add"), reads("test_calc.py"), text="I'll look at the test."
        ),
        reads("calc.py"),
        together(FIX, text="`add` subtracts where it should add."),
        runs("python -m pytest -q", description="Run the tests"),
        says("The test passes now.", may_go_on.wait, " The fix:\n\n```python\nreturn a + b\n```"),
    )
    vscode.open_file("calc.py")
    vscode.page.keyboard.press("Shift+End")
    vscode.open_panel()
    vscode.widen_panel(400)
    vscode.screenshot("welcome")
    vscode.ask("fix the failing test")

    expect(vscode.tile("Search")).to_contain_text("1 match in 1 file")
    expect(vscode.card).to_contain_text("Change calc.py?")
    expect(vscode.diff).to_contain_text("return a + b")
    expect(vscode.lens("Accept hunk")).to_be_visible()
    assert (shared_project / "calc.py").read_text() == CALC
    assert (
        'selected calc.py:1:\n"""Small sums."""'
        in shared_project.model.requests[0]["messages"][1]["content"]
    )
    vscode.screenshot("review")
    vscode.button("Accept").click()

    expect(vscode.card).to_contain_text("python -m pytest -q")
    expect(vscode.diff).to_have_count(0)
    vscode.screenshot("command")
    vscode.button("Allow once").click()
    expect(vscode.tile("Run").locator(".output")).to_contain_text("1 passed")
    expect(vscode.panel.locator(".markdown").last).to_have_text("The test passes now.")
    may_go_on.set()
    vscode.expect_reply("The fix:")
    expect(vscode.panel.locator(".hljs-keyword")).to_have_text("return")
    vscode.screenshot("done")
    assert test_exit_code() == 0

    vscode.editor.click()
    vscode.page.keyboard.press("Control+z")
    expect(vscode.editor).to_contain_text("return a - b")


@pytest.mark.slow
def test_the_keyboard_alone_is_enough(vscode, shared_project, use_theme):
    shared_project.add({"calc.py": CALC})
    waits = "echo started | tee log; until [ -e go ]; do sleep 0.1; done"
    shared_project.model.will(
        FIX, runs("rm calc.py"), runs("touch model"), says("All **done**."), runs(waits)
    )
    use_theme("Default High Contrast", "hc-black")
    keys = vscode.page.keyboard
    vscode.open_panel()
    expect(vscode.composer).to_be_focused()
    keys.type("fix it\n")

    expect(vscode.diff).to_contain_text("return a + b")
    expect(vscode.composer).to_be_focused()
    vscode.screenshot("high-contrast")
    vscode.press_after_reading("Alt+Enter")

    expect(vscode.card).to_contain_text("rm calc.py")
    keys.press("Alt+ArrowUp")
    for _ in range(5):
        keys.press("Tab")
    keys.type("keep the file\n")

    expect(vscode.card).to_contain_text("touch model")
    assert "keep the file" in shared_project.model.told
    keys.press("Alt+ArrowUp")
    keys.press("Tab")
    keys.press("Enter")
    expect(vscode.panel.get_by_label("Command", exact=True)).to_be_focused()
    keys.press("End")
    keys.press("Control+Backspace")
    keys.type("user")
    vscode.press_after_reading("Alt+Enter")
    vscode.expect_reply("All done.")
    assert "changed the command to: touch user" in shared_project.model.told
    assert "a + b" in (shared_project / "calc.py").read_text()

    expect(vscode.composer).to_be_focused()
    keys.type("wait\n")
    expect(vscode.card).to_contain_text("until")
    vscode.press_after_reading("Alt+Enter")
    expect(vscode.tile("until").locator(".output")).to_have_text("started")
    keys.press("Escape")
    expect(vscode.panel.locator(".ending")).to_have_text("Stopped.")
    vscode.screenshot("high-contrast-stopped")


def test_a_hidden_panel_calls_for_attention(vscode, shared_project):
    is_hidden = threading.Event()
    shared_project.model.will(runs("touch made").after(is_hidden.wait))
    vscode.ask("go")
    wait_for(lambda: shared_project.model.requests)
    expect(vscode.status.locator(".codicon-loading")).to_be_visible()
    vscode.page.locator('.activitybar a[aria-label^="Explorer"]').click()
    is_hidden.set()

    expect(vscode.status).to_contain_text("waiting for you")
    expect(vscode.page.locator('.activitybar .badge[aria-label^="Creor"]')).to_have_text("1")
    toast = vscode.page.locator(".notification-toast", has_text="Creor is waiting")
    expect(toast).to_be_visible()
    vscode.screenshot("hidden")
    toast.get_by_role("button", name="Review").click()
    vscode.button("Allow once").click()
    vscode.expect_reply("Done.")


def test_markup_from_the_user_the_model_and_a_command_stays_text(vscode, shared_project):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    image = f"![a]({shared_project.nowhere}/a.png)"
    links = f"{image} [b](command:workbench.action.quit) [c](javascript:x)"
    shared_project.model.will(together(runs(f"echo '{markup}' | tee f"), text=markup + links))
    vscode.ask(markup)
    vscode.choose_from_menu("in this session")
    vscode.expect_reply("Done.")

    for part in (".prompt", ".markdown", ".output"):
        expect(vscode.panel.locator(part).first).to_contain_text("<script>")
    expect(vscode.panel.locator("main :is(img, script, a:not([href^=http]))")).to_have_count(0)
    meta = vscode.panel.locator('meta[http-equiv="Content-Security-Policy"]')
    policy = meta.get_attribute("content")
    assert policy.startswith("default-src 'none'")
    assert "img-src" not in policy
    assert "unsafe" not in policy
