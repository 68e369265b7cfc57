"""Helpers for the tests that run commands in the real sandbox."""

import sys
from pathlib import Path

from support.model import runs
from support.project import CHECKOUT

MEDIUM = ["--auto", "medium", "--trust"]
NOBODY = 65534


def as_nobody():
    """Python may lie in root's home, so that user gets an empty one with only what it runs."""
    view = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL", "--tmpfs", Path.home()]
    for folder in (Path(sys.base_prefix), CHECKOUT):
        if folder.is_relative_to(Path.home()):
            view += ["--dir", folder, "--ro-bind", folder, folder]
    return [*view, "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def outputs(project, *commands, flags=MEDIUM):
    """Run the commands in one turn, and return what the model was told of each."""
    run = project.turn(*map(runs, commands), flags=flags)
    assert run.statuses == ["ok"] * len(commands), run.stdout
    return [end["output"] for end in run.of_type("tool_end")]


def python(code):
    return f'python3 -c "{code}"'


def fetch(url):
    """Return a command that prints the page at the URL."""
    return python(f"import urllib.request as r; print(r.urlopen('{url}').read().decode())")
