"""Language support in VS Code: completing files, checking edits and standing in for a server."""

import pytest
from playwright.sync_api import expect

from support.model import edits, says, uses
from support.servers import REPORT, SHAPES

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
