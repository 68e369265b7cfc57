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
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    [packages] = (project / ".venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def exit_code():
        command = [project / ".venv/bin/python", "-B", "-m", "pytest", "-q"]
        return subprocess.run(
            command, cwd=project.root, env=project.env, capture_output=True
        ).returncode

    return exit_code


def test_fix_the_failing_test(project, start_vscode):
    project.add({"calc.py": CALC, "test_calc.py": TEST})
    test_exit_code = with_pytest_in_its_own_environment(project)
    assert test_exit_code() == 1
    may_go_on = threading.Event()
    project.model.will(
        together(
            uses("grep", pattern="def add"), reads("test_calc.py"), text="I'll look at the test."
        ),
        reads("calc.py"),
        together(FIX, text="`add` subtracts where it should add."),
        runs("python -m pytest -q", description="Run the tests"),
        says("The test passes now.", may_go_on.wait, " The fix:\n\n```python\nreturn a + b\n```"),
    )
    code = start_vscode()
    code.open_file("calc.py")
    code.page.keyboard.press("Shift+End")
    code.open_panel()
    code.widen_panel(400)
    code.screenshot("welcome")
    code.ask("fix the failing test")

    expect(code.tile("Search")).to_contain_text("1 match in 1 file")
    expect(code.card).to_contain_text("Change calc.py?")
    expect(code.diff).to_contain_text("return a + b")
    expect(code.lens("Accept hunk")).to_be_visible()
    assert (project / "calc.py").read_text() == CALC
    assert (
        'selected calc.py:1:\n"""Small sums."""'
        in project.model.requests[0]["messages"][1]["content"]
    )
    code.screenshot("review")
    code.button("Accept").click()

    expect(code.card).to_contain_text("python -m pytest -q")
    expect(code.diff).to_have_count(0)
    code.screenshot("command")
    code.button("Allow once").click()
    expect(code.tile("Run").locator(".output")).to_contain_text("1 passed")
    expect(code.panel.locator(".markdown").last).to_have_text("The test passes now.")
    may_go_on.set()
    code.expect_reply("The fix:")
    expect(code.panel.locator(".hljs-keyword")).to_have_text("return")
    code.screenshot("done")
    assert test_exit_code() == 0

    code.editor.click()
    code.page.keyboard.press("Control+z")
    expect(code.editor).to_contain_text("return a - b")


def test_the_keyboard_alone_is_enough(project, start_vscode):
    project.add({"calc.py": CALC})
    waits = "echo started; until [ -e go ]; do sleep 0.1; done"
    project.model.will(
        FIX, runs("rm calc.py"), runs("touch model"), says("All **done**."), runs(waits)
    )
    code = start_vscode({"workbench.colorTheme": "Default High Contrast"})
    keys = code.page.keyboard
    code.open_panel()
    expect(code.composer).to_be_focused()
    keys.type("fix it\n")

    expect(code.diff).to_contain_text("return a + b")
    expect(code.composer).to_be_focused()
    code.screenshot("high-contrast")
    code.press_after_reading("Alt+Enter")

    expect(code.card).to_contain_text("rm calc.py")
    keys.press("Alt+ArrowUp")
    for _ in range(8):
        keys.press("Tab")
    keys.type("keep the file\n")

    expect(code.card).to_contain_text("touch model")
    assert "keep the file" in project.model.told
    keys.press("Alt+ArrowUp")
    keys.press("Tab")
    keys.press("Enter")
    expect(code.panel.get_by_label("Command", exact=True)).to_be_focused()
    keys.press("End")
    keys.press("Control+Backspace")
    keys.type("user")
    code.press_after_reading("Alt+Enter")
    code.expect_reply("All done.")
    assert "changed the command to: touch user" in project.model.told
    assert "a + b" in (project / "calc.py").read_text()

    expect(code.composer).to_be_focused()
    keys.type("wait\n")
    expect(code.card).to_contain_text("until")
    code.press_after_reading("Alt+Enter")
    expect(code.tile("until").locator(".output")).to_have_text("started")
    keys.press("Escape")
    expect(code.panel.locator(".ending")).to_have_text("Stopped.")
    code.screenshot("high-contrast-stopped")


def test_text_stays_text_and_a_hidden_panel_calls_out(project, start_vscode):
    markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
    links = f"![a]({project.nowhere}/a.png) [b](command:workbench.action.quit) [c](javascript:x)"
    hidden = threading.Event()
    project.model.will(
        together(runs(f"echo '{markup}' | tee f"), text=markup + links).after(hidden.wait)
    )
    code = start_vscode()
    code.open_panel()
    code.ask(markup)
    wait_for(lambda: project.model.requests)
    expect(code.status.locator(".codicon-loading")).to_be_visible()
    code.page.locator('.activitybar a[aria-label^="Explorer"]').click()
    hidden.set()

    expect(code.status).to_contain_text("waiting for you")
    expect(code.page.locator('.activitybar .badge[aria-label^="Creor"]')).to_have_text("1")
    toast = code.page.locator(".notification-toast", has_text="Creor is waiting")
    expect(toast).to_be_visible()
    code.screenshot("hidden")
    toast.get_by_role("button", name="Review").click()
    code.button("In this session").click()
    code.expect_reply("Done.")

    for part in (".prompt", ".markdown", ".output"):
        expect(code.panel.locator(part).first).to_contain_text("<script>")
    expect(code.panel.locator("main :is(img, script, a:not([href^=http]))")).to_have_count(0)
    policy = code.panel.locator('meta[http-equiv="Content-Security-Policy"]').get_attribute(
        "content"
    )
    assert policy.startswith("default-src 'none'")
    assert "img-src" not in policy and "unsafe" not in policy
