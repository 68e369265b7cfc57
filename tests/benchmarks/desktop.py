"""Operates a real dialog through `/desktop add`, on a virtual screen. A failed step raises.

    xvfb-run -a dbus-run-session python tests/benchmarks/desktop.py

It needs uvx, which downloads the server, and Debian's xvfb, at-spi2-core, openbox and zenity.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.editor import RICH, Editor
from support.model import offered, uses
from support.project import Project, wait_for

PASSED_ON = ("PATH", "DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SSL_CERT_FILE")


def start(stack: ExitStack, project: Project, *command: str) -> subprocess.Popen:
    process = subprocess.Popen(
        command, env=project.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    stack.callback(process.kill)
    return process


def call(editor: Editor, tool: str, choice: str = "allow", **arguments: object) -> str:
    """Have the model call a tool, answer the card that this brings up, and return the result."""
    name = f"mcp__desktop__{tool}"
    editor.chat(uses("tool_search", query=name), uses(name, **arguments))
    assert tool in editor.answer(choice)["title"]
    editor.finish()
    assert name in offered(editor.project.model.requests[-1])
    end = editor.events("tool_end")[-1]
    print(f"{tool} {json.dumps(arguments)}: {end['status']}")
    assert end["status"] == ("ok" if choice == "allow" else "denied"), end["output"]
    return end["output"]


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, f"{pattern} is not in {text}"
    return found[1]


def fill_in_the_dialog(stack: ExitStack, project: Project) -> None:
    start(stack, project, "openbox")
    dialog = start(stack, project, "zenity", "--entry", "--title=Order", "--text=Flower")
    editor = Editor(project, RICH)

    def say(prompt: str) -> str:
        return editor.command("creor.chat", {"prompt": prompt})["reply"]

    def is_connected() -> bool:
        state = say("/desktop")
        assert "failed" not in state, state
        return "desktop: connected" in state

    print(say("/desktop add"))
    wait_for(is_connected, seconds=120)
    print(say("/desktop"))
    time.sleep(2)  # The dialog may still be opening.

    windows = call(editor, "list_windows", pid=dialog.pid)
    window = {"pid": dialog.pid, "window_id": int(find(r"window_id\W+(\d+)", windows))}
    tree = call(editor, "get_window_state", **window)
    snapshot = find(r"\b(s[0-9a-f]{8})\b", tree)
    field = find(r"\[(\d+)\] text", tree)
    button = find(r'\[(\d+)\] (?:push )?button "OK"', tree)
    call(editor, "type_text", **window, element_token=f"{snapshot}:{field}", text="tulip")
    call(editor, "click", "deny", **window, element_token=f"{snapshot}:{button}")
    time.sleep(2)  # The dialog would need a moment to close.
    assert dialog.poll() is None, "The declined click has closed the dialog."
    call(editor, "click", **window, element_token=f"{snapshot}:{button}")
    assert dialog.communicate(timeout=10)[0] == "tulip\n"
    print("The dialog returned what the agent entered.")


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        project = stack.enter_context(closing(Project(folder)))
        project.env |= {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        fill_in_the_dialog(stack, project)


if __name__ == "__main__":
    main()
