"""One `creor serve` over a long day: python tests/benchmarks/soak.py

Each chat reads, searches, edits and runs commands. Some also have a screenshot, a background job
or a draft. All the while, the editor asks for a hover twenty times a second.
"""

import argparse
import base64
import random
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from race import MARK, generate, steps_for

from support.editor import RICH, Editor
from support.model import runs
from support.project import PNG, Project

HOVER_EVERY_SECONDS = 0.05
SCREENSHOT_BYTES = 2_000_000


def hover_milliseconds(editor):
    began = time.perf_counter()
    position = {"line": 0, "character": 4}
    document = {"uri": editor.uri("creor.json")}
    editor.request("textDocument/hover", textDocument=document, position=position)
    return 1000 * (time.perf_counter() - began)


def hover_until(editor, condition, hovers):
    while not condition():
        hovers.append(hover_milliseconds(editor))
        time.sleep(HOVER_EVERY_SECONDS)


def chat(editor, number, functions, hovers):
    """Play one chat, and close it. Each function takes four steps."""
    script = steps_for(functions, "true")
    if number % 3 == 0:
        script[3] = runs("sleep 600", background=True)
    images = []
    if number % 2 == 0:
        screenshot = PNG + random.Random(number).randbytes(SCREENSHOT_BYTES)
        images.append(base64.b64encode(screenshot).decode())
    is_draft = number % 5 == 0
    editor.session_id = None
    editor.chat(*script, prompt="/draft go" if is_draft else "go", images=images)
    hover_until(editor, lambda: editor.events("turn_end"), hovers)
    assert editor.finish()["reason"] == "done", editor.finish()
    assert {event["status"] for event in editor.events("tool_end")} == {"ok"}
    if is_draft:
        hover_until(editor, lambda: editor.cards, hovers)
        editor.answer("allow")
        hover_until(editor, lambda: any(e["applied_as"] for e in editor.events("draft")), hovers)
    assert MARK in (editor.project / functions[-1].file).read_text()
    editor.request("creor/close", session_id=editor.session_id)
    editor.project.model.requests.clear()


def footprint(editor):
    time.sleep(2)  # The processes of a chat end a moment after it.
    server = psutil.Process(editor.server.pid)
    children = server.children(recursive=True)
    children_megabytes = 0
    for child in children:
        with suppress(psutil.Error):
            children_megabytes += child.memory_info().rss / 2**20
    return {
        "memory, MB": server.memory_info().rss / 2**20,
        "threads": server.num_threads(),
        "descriptors": server.num_fds(),
        "child processes": len(children),
        "their memory, MB": children_megabytes,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chats", type=int, default=50)
    parser.add_argument("--steps", type=int, default=40, help="in each chat")
    options = parser.parse_args()
    cycles = options.steps // 4
    hovers = []
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        functions = generate(project, 2_000)
        project.configure(permissions={"bash": "allow", "edit": "allow"})
        editor = Editor(project, RICH)
        editor.open("creor.json")
        hover_milliseconds(editor)  # The first request waits for the server's start.
        for number in range(1, options.chats + 1):
            chat(editor, number, functions[number * cycles :][:cycles], hovers)
            if number == 1:
                first = footprint(editor)
        last = footprint(editor)
        project.close()
    print(f"{'':20}{'first chat':>12}{'last chat':>12}{'ratio':>8}")
    for key in first:
        print(f"{key:20}{first[key]:12.0f}{last[key]:12.0f}{last[key] / (first[key] or 1):8.2f}")
    print(
        f"{len(hovers):,} hovers: median {median(hovers):.1f} ms, "
        f"99th percentile {quantiles(hovers, n=100)[-1]:.1f} ms, slowest {max(hovers):.0f} ms"
    )


if __name__ == "__main__":
    main()
