"""Finding and starting language servers and linters, and what is said when that fails."""

import shutil
import sys
from pathlib import Path

import pytest

from support.model import edits, uses, writes
from support.project import CHECKOUT
from support.servers import add_node_to_path, add_program

TYPESCRIPT = CHECKOUT / "node_modules/typescript"
INSTALL_GOPLS = "go install golang.org/x/tools/gopls@latest"


def checks(run):
    return [event["check"] for event in run.of_type("diagnostics")]


def messages(run):
    return [problem["message"] for check in checks(run) for problem in check["problems"]]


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


@pytest.mark.parametrize("has_go", [True, False])
def test_a_missing_server_comes_with_how_to_get_it(project, has_go):
    project.env["PATH"] = str(project.home)
    if has_go:
        add_program(project, "go", "exit 1")
    [check] = checks(project.turn(writes("main.go", "package main\n")))
    assert f"run `{INSTALL_GOPLS}`" in check["summary"]
    offer = {"server": "gopls", "command": INSTALL_GOPLS}
    assert check["installers"] == ([offer] if has_go else [])

    report = project.creor("doctor").stdout
    assert f"run `{INSTALL_GOPLS}`" in report
    assert ("creor doctor --install" in report) == has_go


def test_doctor_installs_a_server_only_when_asked_to(project):
    # This stands in for the download, and puts a working server where `go install` would.
    stub = shutil.copy(CHECKOUT / "tests/support/stub_server.py", project.folder)
    server = add_program(project, "downloaded", f"exec python3 {stub} none")
    add_program(project, "go", f"mkdir -p ~/go/bin && cp {server} ~/go/bin/gopls")
    if shutil.which("gopls", path=project.env["PATH"]):
        pytest.skip("gopls is installed for the whole system")
    project.add({"main.go": ""}).creor("trust", stdin="y\n")
    assert "no language server was found (gopls" in project.creor("doctor").stdout

    report = project.creor("doctor", "--install").stdout
    assert report.startswith(f"$ {INSTALL_GOPLS}\n")
    assert f"ok      lsp      gopls: {project.home}/go/bin/gopls" in report


def test_doctor_starts_a_server_and_reports_a_broken_one(project):
    add_program(project, "rust-analyzer", "echo 'error: Unknown binary' >&2; exit 1")
    project.add({"main.rs": "", "a.py": ""}).creor("trust", stdin="y\n")
    run = project.creor("doctor")
    assert run.code == 1
    assert "ok      lsp      ty: " in run.stdout
    assert "problem lsp      rust-analyzer stopped (error: Unknown binary)" in run.stdout
    assert "rustup component add rust-analyzer" in run.stdout


def test_the_syntax_is_checked_when_the_server_is_broken(project):
    add_program(project, "gopls", "exit 1")
    run = project.turn(writes("main.go", "package main\nfunc main(] {}\n"))
    [check] = checks(run)
    assert [problem["line"] for problem in check["problems"]] == [2]
    assert "gopls stopped" in check["unchecked"][0]


@pytest.mark.slow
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


@pytest.mark.parametrize("is_switched_off", [False, True])
def test_ruff_runs_only_where_it_is_wanted(python_with_ruff, is_switched_off):
    project = python_with_ruff
    if is_switched_off:
        project.add({"ruff.toml": 'lint.select = ["F"]\n'})
        project.configure_user(lsp={"ruff": {"enabled": False}})
    run = project.turn(writes("b.py", "import sys\n"))
    assert messages(run) == []
    assert "ruff" not in str(checks(run))


def test_a_linter_that_may_not_run_is_named_once(python_with_ruff):
    project = python_with_ruff.add({"ruff.toml": 'lint.select = ["F"]\n'})
    run = project.turn(
        uses("lsp", operation="diagnostics", file_path="a.py"),
        writes("b.py", "import sys\n"),
        writes("c.py", "import sys\n"),
        flags=["--auto", "low"],
    )
    [summary] = [check["summary"] for check in checks(run) if check["skipped_linters"]]
    assert summary == "no new problems; ruff did not run, as it needs /trust or `creor trust`"


def test_eslint_adds_only_its_new_problems(project):
    add_node_to_path(project)
    project.configure_user(
        sandbox={"mode": "danger-full-access"},  # It may hide the checkout.
        lsp={"typescript": {"enabled": False}},
    )
    rules = 'export default [{ rules: { eqeqeq: "error" } }];\n'
    project.add({"eslint.config.mjs": rules, "a.js": "let a = 1 == 2;\nlet b;\n"})
    (project / "node_modules").mkdir()
    (project / "node_modules/eslint").symlink_to(CHECKOUT / "node_modules/eslint")
    run = project.turn(edits("a.js", "let b", "let b = a != 1"))
    assert messages(run) == ["Expected '!==' and instead saw '!='. (eslint eqeqeq)"]
