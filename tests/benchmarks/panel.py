"""Typing and scrolling in the panel, in a short and a long chat: python tests/benchmarks/panel.py

Like the editor tests, it needs dist/creor.vsix, CREOR_TEST_CODE_SERVER and CREOR_TEST_CHROMIUM.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import expect, sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.model import edits, reads, says, together
from support.programs import need
from support.project import Project
from support.vscode import OFFLINE, code_server

REPLY = "Next I change `notes.txt`:\n\n```python\nvalue = 1\n```"
# This runs a step in each of 120 frames, and returns how many milliseconds each frame took.
FRAME_TIMES = """async (composer, action) => {
    const pane = document.querySelector("main");
    const steps = {
        typing: () => document.execCommand("insertText", false, "a"),
        scrolling: () => pane.scrollBy(0, -60),
    };
    composer.focus();
    const times = [];
    let last = await new Promise(requestAnimationFrame);
    while (times.length < 120) {
        steps[action]();
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
    }
    return times;
}"""


def play(code, project, call_count):
    """Let the model read and edit by turns, with a code block before every tenth call."""
    code.start_new_chat()
    project.add({"notes.txt": "step 0;\n"})
    for step in range(call_count // 2):
        calls = [reads("notes.txt"), edits("notes.txt", f"{step};", f"{step + 1};")]
        project.model.will(together(*calls, text=REPLY if step % 5 == 0 else None))
    project.model.will(says("All done."))
    code.ask("go")
    expect(code.panel.locator(".markdown").last).to_have_text("All done.", timeout=300_000)
    expect(code.panel.locator(".tile")).to_have_count(call_count)
    return {
        action: code.composer.evaluate(FRAME_TIMES, action) for action in ("typing", "scrolling")
    }


def main():
    with tempfile.TemporaryDirectory() as parent, sync_playwright() as playwright:
        Path(parent, "panel").mkdir()
        project = Project(Path(parent, "panel"))
        project.configure_user(permissions={"edit": "allow"})
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=OFFLINE)
        with code_server(project, browser, {}) as code:
            code.wait_until_ready()
            code.open_panel()
            short = play(code, project, 10)
            long = play(code, project, 500)
        project.close()
    print("| A frame, in ms | 10 calls | 500 calls | Ratio | 500 calls, 95th percentile |")
    print("|---" * 5 + "|")
    for action in short:
        few = median(short[action])
        many = median(long[action])
        slow = quantiles(long[action], n=20)[-1]
        print(f"| {action} | {few:.1f} | {many:.1f} | {many / few:.2f} | {slow:.1f} |")


if __name__ == "__main__":
    main()
