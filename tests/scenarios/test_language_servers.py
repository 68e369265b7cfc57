"""Finding and starting language servers and linters, and what is said when that fails."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.model import edits, uses, writes
from support.project import CHECKOUT
from support.servers import add_node_to_path

TYPESCRIPT = CHECKOUT / "node_modules/typescript"


def add_program(project, name, script):
    """Put a program on the PATH, outside the workspace."""
    folder = project.folder / "bin"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"


def messages(run):
    checks = [event["check"] for event in run.of_type("diagnostics")]
    return [problem["message"] for check in checks for problem in check["problems"]]


@pytest.fixture
def python_with_ruff(project):
    (project / ".venv/bin").mkdir(parents=True)
    shutil.copy(Path(sys.executable).with_name("ruff"), project / ".venv/bin")
    return project.add(
        {
            ".venv/pyvenv.cfg": f"home = {sys.base_prefix}/bin\n",
            ".venv/lib/python3.11/site-packages/empty.py": "",
            "a.py": "import os\n\nx = 1\n",
        }
    )


def test_a_missing_server_comes_with_how_to_get_it(project):
    project.env["PATH"] = str(project.home)
    project.add({"main.go": "package main\n"})
    advice = "run `go install golang.org/x/tools/gopls@latest`"
    assert advice in project.creor("doctor").stdout
    assert (
        advice in project.turn(uses("lsp", operation="symbols", file_path="main.go")).last["output"]
    )


def test_doctor_starts_a_server_and_reports_a_broken_one(project):
    add_program(project, "rust-analyzer", "echo 'error: Unknown binary' >&2; exit 1")
    project.add({"main.rs": "", "a.py": ""}).creor("trust", stdin="y\n")
    run = project.creor("doctor")
    assert run.code == 1
    assert "ok      lsp      ty: " in run.stdout
    assert "problem lsp      rust-analyzer stopped (error: Unknown binary)" in run.stdout
    assert "rustup component add rust-analyzer" in run.stdout


def test_the_editors_typescript_serves_a_project_without_one(project):
    add_node_to_path(project)
    project.env["CREOR_TYPESCRIPT"] = str(TYPESCRIPT)
    project.configure_user(sandbox={"mode": "danger-full-access"})  # It may hide the checkout.
    project.add(
        {"a.ts": "/** A square. */\nexport class Shape {\n  area(): string { return 1; }\n}\n"}
    )
    run = project.turn(
        uses("lsp", operation="diagnostics", file_path="a.ts"),
        uses("lsp", operation="symbols", file_path="a.ts"),
        uses("lsp", operation="hover", file_path="a.ts", line=2, query="Shape"),
    )
    diagnostics, symbols, hover = (result["output"] for result in run.of_type("tool_end"))
    assert "a.ts:3:20: error: Type 'number' is not assignable" in diagnostics
    assert "method Shape.area" in symbols
    assert "A square." in hover


def test_ruff_adds_only_its_new_problems(python_with_ruff):
    project = python_with_ruff.add({"ruff.toml": 'lint.select = ["F"]\n'})
    run = project.turn(
        uses("lsp", operation="diagnostics", file_path="a.py"),
        edits("a.py", "x = 1", "import sys\nx = missing"),
        uses("lsp", operation="diagnostics", file_path="a.py"),
    )
    assert messages(run) == [
        "Name `missing` used when not defined",
        "`sys` imported but unused (ruff F401)",
    ]


@pytest.mark.parametrize("reason", ["not configured", "not trusted", "switched off"])
def test_ruff_does_not_run(python_with_ruff, reason):
    project = python_with_ruff
    if reason != "not configured":
        project.add({"ruff.toml": 'lint.select = ["F"]\n'})
    if reason == "switched off":
        project.configure_user(lsp={"ruff": {"enabled": False}})
    flags = ["--auto", "low"] if reason == "not trusted" else ["--auto", "low", "--trust"]
    assert messages(project.turn(writes("b.py", "import sys\n"), flags=flags)) == []
