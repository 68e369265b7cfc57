import pytest
from playwright.sync_api import expect

from support.model import edits, says, uses
from support.servers import REPORT, SHAPES

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def test_a_card_warns_while_the_file_is_untouched(project, start_vscode):
    before = project.add({"shapes.py": SHAPES, "report.py": REPORT}).files()
    project.model.will(
        edits("shapes.py", "width * width", "width * hieght"),
        edits("shapes.py", "width: int", "width: int, height: int"),
        says("The caller is next."),
    )
    code = start_vscode()
    code.open_panel()
    code.widen_panel(400)
    code.composer.press_sequentially("add a height in @shp")
    expect(code.panel.get_by_role("option")).to_have_text(["shapes.py"])
    code.screenshot("mention")
    code.composer.press("Enter")
    expect(code.composer).to_have_value("add a height in @shapes.py ")
    code.composer.press("Enter")

    expect(code.card).to_contain_text("1 new problem:")
    expect(code.card).to_contain_text("shapes.py:2 Name `hieght` used when not defined")
    expect(code.card).not_to_contain_text("old_mistake")
    assert project.files() == before
    code.screenshot("check")
    code.button("Send problems back").click()

    expect(code.card).to_contain_text("report.py:3")
    assert "shapes.py:2:20" in project.model.told
    code.button("Accept").click()
    code.expect_reply("The caller is next.")
    expect(code.tile("Diagnostics")).to_contain_text("No argument provided")
    code.button("report.py:3").click()
    expect(code.page.locator(".tab.active")).to_contain_text("report.py")
    code.screenshot("diagnostics")


def test_the_editor_stands_in_for_a_missing_server(project, start_vscode):
    style = ":root {\n  --ink: red;\n}\na {\n  colr: var(--ink);\n}\nb {\n  top: 0;\n}\n"
    project.add({"site.css": style, "other.css": "i {\n  left: 0;\n  rihgt: 0;\n}\n"})
    code = start_vscode()
    code.open_file("site.css")
    expect(code.editor.locator(".squiggly-warning")).to_have_count(1)
    code.open_panel()
    code.ask("/permissions accept-edits")
    place = {"file_path": "site.css", "line": 5, "query": "ink"}
    project.model.will(
        uses("lsp", operation="definition", **place),
        uses("lsp", operation="symbols", file_path="site.css"),
        uses("lsp", operation="hover", file_path="site.css", line=8, query="top"),
        uses("lsp", operation="rename", new_name="--pen", **place),
        edits("site.css", "top: 0", "tpo: 0"),
        edits("other.css", "left: 0", "lfet: 0"),
        says("Over."),
    )
    code.ask("go")
    code.expect_reply("Over.")
    told = "\n".join(str(message["content"]) for message in project.model.requests[-1]["messages"])
    assert "site.css:2:3: --ink: red;" in told
    assert "site.css:7:1: class b" in told
    assert "top margin edge" in told
    assert (project / "site.css").read_text().count("--pen") == 2
    mistakes = [name for name in ("colr", "tpo", "lfet", "rihgt") if f"property: '{name}'" in told]
    assert mistakes == ["tpo", "lfet"]
    expect(code.page.locator(".tab.active")).to_contain_text("site.css")
    expect(code.page.locator(".tab", has_text="other.css")).to_have_count(0, timeout=30_000)
