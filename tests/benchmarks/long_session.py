"""A 5,000-message session in the real panel, beside a short one.

Run `npm run package`, then: python tests/benchmarks/long_session.py

Opening runs from a click in the history to the last message's being drawn, with the session not yet
loaded. Then the model streams 600 tokens, 200 a second, and the panel notes the time of each frame.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.sync_api import expect, sync_playwright

from creor.config.home import Home
from creor.protocol.events import ToolStart, TurnEnd, Usage
from creor.protocol.messages import Prompt, Reply, ToolCall, ToolResult
from creor.sessions.records import Instructions
from creor.sessions.store import SessionStore
from support.model import says
from support.programs import need
from support.project import Project
from support.vscode import OFFLINE, code_server

ROUNDS, TOKENS, STEPS_IN_A_TURN = 5, 600, 4
FILE = "".join(f"{n}\tdef step_{n}(x: int) -> int: return x + {n}\n" for n in range(40))
ANSWER = "It is in `src/calc.py:12`, and **this** mends it:\n\n```python\nreturn a + b\n```\n\n"
OPEN = """(row, last) => new Promise((resolve) => {
    const start = performance.now();
    const look = () => document.querySelector(".turn:last-of-type")?.textContent.includes(last)
        ? requestAnimationFrame(() => resolve(performance.now() - start))
        : requestAnimationFrame(look);
    row.click();
    look();
})"""
FRAMES = """(main) => {
    window.frameTimes = [];
    const note = (time) => {
        const text = main.querySelector(".turn:last-of-type > .markdown")?.textContent ?? "";
        if (text.startsWith("word")) frameTimes.push(time);
        if (!text.includes("the-end")) requestAnimationFrame(note);
    };
    requestAnimationFrame(note);
}"""


def store(project, title, messages):
    log, model = (
        SessionStore(Home(project.state, project.state), project.root).create(),
        "openai/scripted",
    )
    log.append(Instructions(text="You are Creor."))
    for turn in range(messages // (2 * STEPS_IN_A_TURN + 2)):
        log.append(Prompt(turn=f"t{turn}", prompt=title))
        for step in range(STEPS_IN_A_TURN):
            call = ToolCall(id=f"c{turn}s{step}", name="read", arguments='{"file_path": "a.py"}')
            names = {"call_id": call.id, "tool": "read"}
            log.append(Reply(model=model, text="I'll read it.", calls=[call]))
            log.append(ToolStart(**names, arguments={}, title="Read", target="a.py"))
            log.append(ToolResult(**names, status="ok", summary="40 lines", output=FILE))
        log.append(Reply(model=model, text=f"{ANSWER}{title}-turn-{turn}."))
        log.append(TurnEnd(reason="done", usage=Usage()))
    return f"{title}-turn-{turn}."


def measure(project, code, title, last):
    code.ask("/history")
    row = code.panel.locator(".history li", has_text=title).get_by_role("button").first
    opening = row.evaluate(OPEN, last)
    expect(code.button("Mode: agent")).to_be_visible()
    words = [part for n in range(TOKENS) for part in (f"word{n} " + "\n\n" * (n % 40 == 39), pause)]
    project.model.will(says(*words, "the-end"))
    code.panel.locator("main").evaluate(FRAMES)
    code.ask("go on")
    code.panel.locator(".markdown", has_text="the-end").wait_for()
    times = code.panel.locator("main").evaluate("() => frameTimes")
    gaps = [later - earlier for earlier, later in pairwise(times)]
    return opening, median(gaps), quantiles(gaps, n=20)[-1], max(gaps)


def pause():
    time.sleep(0.005)


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    project, rows = Project(Path(folder)), {10: [], 5000: []}
    lasts = {
        (n, size): store(project, f"chat-{size}-{n}", size) for n in range(ROUNDS) for size in rows
    }
    browser = playwright.chromium.launch(executable_path=need("chromium"), args=OFFLINE)
    with code_server(project, browser, {}) as code:
        code.wait_until_ready()
        code.open_panel()
        expect(code.button("Mode: agent")).to_be_visible(timeout=20_000)
        for (number, size), last in lasts.items():
            rows[size].append(measure(project, code, f"chat-{size}-{number}", last))
    project.close()

short, long = ([median(column) for column in zip(*rows[size], strict=True)] for size in rows)
print("| | 10 messages | 5,000 | ratio |\n" + "|---" * 4 + "|")
names = ("opening", "between frames, median", "95th percentile", "longest")
for name, few, many in zip(names, short, long, strict=True):
    print(f"| {name} | {few:.0f} ms | {many:.0f} ms | {many / few:.2f} |")
print(f"The slowest opening of 5,000: {max(row[0] for row in rows[5000]):.0f} ms")
