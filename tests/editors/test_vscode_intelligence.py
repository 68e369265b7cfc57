"""Language support in VS Code: completing files, checking edits and standing in for a server."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from support.model import edits, says, uses, writes
from support.servers import REPORT, SHAPES, add_program

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def test_a_card_warns_while_the_file_is_untouched(vscode, shared_project):
    before = shared_project.add({"shapes.py": SHAPES, "report.py": REPORT}).files()
    shared_project.model.will(
        edits("shapes.py", "width * width", "width * hieght"),
        edits("shapes.py", "width: int", "width: int, height: int"),
        says("The caller is next."),
    )
    vscode.widen_panel(400)
    vscode.composer.press_sequentially("add a height in @shp")
    expect(vscode.panel.get_by_role("option")).to_have_text(["shapes.py"])
    vscode.screenshot("mention")
    vscode.composer.press("ArrowDown")  # A file that only has the letters must be picked.
    vscode.composer.press("Enter")
    expect(vscode.composer).to_have_value("add a height in @shapes.py ")
    vscode.composer.press("Enter")

    expect(vscode.card).to_contain_text("1 new problem:")
    expect(vscode.card).to_contain_text("shapes.py:2 Name hieght used when not defined")
    expect(vscode.card.locator(".check-message code")).to_have_text("hieght")
    expect(vscode.card).not_to_contain_text("old_mistake")
    assert shared_project.files() == before
    vscode.screenshot("check")
    vscode.button("Send problems back").click()

    expect(vscode.card).to_contain_text("report.py:3")
    assert "shapes.py:2:20" in shared_project.model.told
    vscode.button("Accept").click()
    vscode.expect_reply("The caller is next.")
    expect(vscode.tile("Diagnostics")).to_contain_text("No argument provided")
    vscode.button("report.py:3").click()
    expect(vscode.page.locator(".tab.active")).to_contain_text("report.py")
    vscode.screenshot("diagnostics")


@pytest.mark.slow
def test_typescript_is_checked_with_the_copy_in_vs_code(vscode, shared_project):
    shapes = "export const area = (width: number) => width * width;\n"
    report = 'import { area } from "./shapes";\n\nconsole.log(area(2));\n'
    shared_project.add({"tsconfig.json": "{}", "shapes.ts": shapes, "report.ts": report})
    shared_project.model.will(edits("shapes.ts", "width: number", "width: string, height: number"))
    vscode.ask("add a height")
    expect(vscode.card).to_contain_text("3 new problems:")
    expect(vscode.card).to_contain_text("report.ts:3 Expected 2 arguments, but got 1.")
    vscode.screenshot("typescript-check")


@pytest.mark.slow
def test_python_is_checked_against_the_interpreter_in_the_settings(start_vscode, project):
    environment = project.folder / "elsewhere"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "shapes.py").write_text(SHAPES)
    settings = {"python.defaultInterpreterPath": "${workspaceFolder}/../elsewhere/bin/python"}
    project.add({".vscode/settings.json": json.dumps(settings)})
    project.model.will(writes("a.py", "import shapes\n\nshapes.area()\n"))
    vscode = start_vscode()
    vscode.open_panel()
    vscode.ask("go")
    expect(vscode.card).to_contain_text("No argument provided for required parameter width")


@pytest.mark.slow
def test_the_command_that_installs_a_missing_server_is_offered(start_vscode, project):
    go = add_program(project, "go", "exit 1")
    # VS Code takes its PATH from a login shell.
    (project.home / ".profile").write_text(f'export PATH="{go.parent}:$PATH"\n')
    project.model.will(writes("main.go", "package main\n"), says("Written."))
    vscode = start_vscode({"terminal.integrated.gpuAcceleration": "off"})
    vscode.open_panel()
    vscode.ask("go")
    expect(vscode.card).to_contain_text("not checked: main.go, as no language server was found")
    expect(vscode.card.get_by_role("button", name="Install gopls…")).to_be_visible()
    vscode.screenshot("missing-server-card")
    vscode.button("Accept").click()
    vscode.expect_reply("Written.")
    vscode.tile("Diagnostics").get_by_role("button", name="Install gopls…").click()
    terminal = vscode.page.locator(".terminal-wrapper.active .xterm-rows")
    expect(terminal).to_contain_text("go install golang.org/x/tools/gopls@latest")
    vscode.screenshot("missing-server")


@pytest.mark.slow
def test_the_editor_stands_in_for_a_missing_server(vscode, shared_project):
    style = ":root {\n  --ink: red;\n}\na {\n  colr: var(--ink);\n}\nb {\n  top: 0;\n}\n"
    shared_project.add({"site.css": style, "other.css": "i {\n  left: 0;\n  rihgt: 0;\n}\n"})
    vscode.open_file("site.css")
    expect(vscode.editor.locator(".squiggly-warning")).to_have_count(1)
    vscode.open_panel()
    vscode.ask("/permissions accept-edits")
    place = {"file_path": "site.css", "line": 5, "query": "ink"}
    shared_project.model.will(
        uses("lsp", operation="definition", **place),
        uses("lsp", operation="symbols", file_path="site.css"),
        uses("lsp", operation="hover", file_path="site.css", line=8, query="top"),
        uses("lsp", operation="rename", new_name="--pen", **place),
        edits("site.css", "top: 0", "tpo: 0"),
        edits("other.css", "left: 0", "lfet: 0"),
        says("Over."),
    )
    vscode.ask("go")
    vscode.expect_reply("Over.")
    told = "\n".join(
        str(message["content"]) for message in shared_project.model.requests[-1]["messages"]
    )
    assert "site.css:2:3: --ink: red;" in told
    assert "site.css:7:1: class b" in told
    assert "top margin edge" in told
    assert (shared_project / "site.css").read_text().count("--pen") == 2
    mistakes = [name for name in ("colr", "tpo", "lfet", "rihgt") if f"property: '{name}'" in told]
    assert mistakes == ["tpo", "lfet"]
    expect(vscode.page.locator(".tab.active")).to_contain_text("site.css")
    expect(vscode.page.locator(".tab", has_text="other.css")).to_have_count(0, timeout=30_000)
