"""Puts language servers where a project's Creor finds them."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from support.programs import need, report_missing
from support.project import CHECKOUT

SHAPES = "def area(width: int) -> int:\n    return width * width\n\n\nprint(old_mistake)\n"
REPORT = "from shapes import area\n\nprint(area(2))\n"


def use_stub(project, fault, **settings):
    """For `.x` files."""
    script = shutil.copy(Path(__file__).with_name("stub_server.py"), project.folder)
    stub = {"command": ["python3", str(script), fault], "extensions": ["x"]}
    project.configure_user(lsp={"stub": stub}, **settings)
    return project.add({"a.x": "one\ntwo\n"})


def running_stubs(project):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] * (str(project.folder / "stub_server.py") in process.cmdline())
    return found


def install_typescript(project, kind):
    """As copies, since the sandbox does not show a checkout under /tmp."""
    source, target = CHECKOUT / "node_modules", project / "node_modules"
    add_node_to_path(project)
    if kind == "alone":
        shutil.copytree(source / "typescript", target / "typescript")
        return
    packages, program, script = {
        "native": (
            {"typescript-7": "typescript", "@typescript": "@typescript"},
            "tsc",
            "typescript/bin/tsc",
        ),
        "tsserver": (
            {name: name for name in ("typescript", "typescript-language-server")},
            "typescript-language-server",
            "typescript-language-server/lib/cli.mjs",
        ),
    }[kind]
    for name, copy in packages.items():
        shutil.copytree(source / name, target / copy)
    (target / ".bin").mkdir()
    (target / ".bin" / program).symlink_to(f"../{script}")
    (target / script).chmod(0o755)


def add_program(project, name, script):
    """Put a program on the PATH, outside the workspace."""
    folder = project.folder / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    return folder / name


def add_node_to_path(project):
    project.env["PATH"] += os.pathsep + str(Path(shutil.which("node")).resolve().parent)


def _starts(program):
    return subprocess.run([program, "--version"], capture_output=True).returncode == 0


def add_toolchain(project, server):
    """Put a server on the PATH, with the compiler that is installed beside it."""
    program = need(server)
    if server == "rust-analyzer" and not _starts(program):
        report_missing(server)  # rustup has a stand-in for it even if it is not installed.
    folder = Path(program).parent
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    if server == "jdtls":
        project.env["CONDA_PREFIX"] = str(folder.parent)  # conda-forge's launcher needs this.
    # rustup's programs are only stand-ins, which need this to find the real ones.
    project.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def checked_card(editor, seconds=300):
    """Wait until the check on the oldest card has ended, however late, and return that card."""

    def finished_card():
        assert not editor.events("turn_end"), editor.events("tool_end")
        card = next(iter(editor.cards.values()), None)
        if not card or card["check"]["state"] == "checking":
            return None
        return None if "has not answered yet" in card["check"]["summary"] else card

    return editor.until(finished_card, seconds)


def stop_turn(editor):
    editor.command("creor.cancel", {"sessionId": editor.session_id})
    editor.finish()
    editor.until(lambda: not editor.cards)
    editor.session_id = None


def rejected_card(editor, reply):
    """Have the model propose an edit, and return its checked card. The edit is not applied."""
    editor.chat(reply)
    card = checked_card(editor)
    stop_turn(editor)
    return card
