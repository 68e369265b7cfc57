"""First runs in which something is missing. Each step needs the state that the last one left."""

from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from support.model import edits, refuses, runs, says
from support.vscode import save_settings

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]


def is_backend(process):
    try:
        return "serve" in process.cmdline()
    except psutil.Error:  # Another program has just ended.
        return False


@pytest.mark.slow
def test_from_no_model_through_a_bad_key_and_a_crash(project, start_vscode):
    project.forget_model()
    project.model.will(refuses(401, "Incorrect API key provided"), says("OK"))
    project.model.will(says("Hello."), runs("touch x"))
    code = start_vscode()
    code.open_panel()
    alerts = code.panel.get_by_role("alert")
    expect(code.panel.get_by_label("API key")).to_be_visible()
    code.screenshot("first-run")

    code.panel.get_by_label("Provider").select_option("custom")
    code.panel.get_by_label("Name").fill("team")
    code.panel.get_by_label("Base URL").fill(project.nowhere)
    code.panel.get_by_label("API key").fill("sk-made-up-wrong-key")
    code.button("Save").click()
    expect(alerts).to_contain_text("Cannot reach team")
    code.panel.get_by_label("Base URL").fill(project.model.url)
    code.button("Save").click()
    expect(code.button("scripted")).to_be_visible()
    code.ask("hi")
    expect(alerts).to_contain_text("The API key was refused")
    code.screenshot("bad-key")
    code.button("Choose model").click()
    expect(code.panel.get_by_label("Provider")).to_have_value("team")
    expect(code.panel.get_by_label("Base URL")).to_have_value(project.model.url)
    code.panel.get_by_label("API key").fill("sk-made-up-right-key")
    code.button("Test connection").click()
    expect(code.panel.get_by_text("team/scripted is ready.")).to_be_visible()
    code.screenshot("tested-connection")
    code.button("Save").click()
    expect(code.button("Save")).to_have_count(0)
    code.button("Try again").click()
    code.expect_reply("Hello.")
    assert project.model.keys == [
        "Bearer sk-made-up-wrong-key",
        *["Bearer sk-made-up-right-key"] * 2,
    ]
    stored = (path.read_bytes() for path in project.folder.rglob("*") if path.is_file())
    assert not any(b"sk-made-up-right-key" in data for data in stored)

    code.ask("run something")
    expect(code.card).to_be_visible()
    [backend] = filter(is_backend, code.process.children(recursive=True))
    backend.kill()
    expect(code.panel.get_by_role("status").last).to_contain_text("was started again")
    expect(code.card).to_have_count(0)
    code.screenshot("crash")
    expect(code.page.locator(".notification-toast", has_text="Creor")).to_have_count(0)
    code.button("Go on").click()
    code.expect_reply("Done.")
    assert "Hello." in str(project.model.requests[-1])
    assert project.model.keys[-1] == "Bearer sk-made-up-right-key"


@pytest.mark.slow
def test_from_no_backend_to_work_in_two_folders(project, start_vscode):
    project.add({"broken": "#!/bin/sh\necho no python >&2\nexit 1\n"})
    (project / "broken").chmod(0o755)
    for name in ("api", "wéb app"):
        project.add({f"{name}/{name[0]}.txt": "old\n"})
    project.add({"api/creor.json": '{"permissions": {"edit": "allow"}}'})
    project.add({"both.code-workspace": '{"folders": [{"path": "api"}, {"path": "wéb app"}]}'})
    without_python = project.folder / "bin"
    without_python.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith("py"):
            (without_python / program.name).symlink_to(program)
    project.env["PATH"] = str(without_python)
    # VS Code takes its PATH from a login shell.
    (project.home / ".profile").write_text(f"PATH={without_python}\n")
    settings = {"creor.path": str(project / "broken")}
    code = start_vscode(settings, workspace=project / "both.code-workspace")
    code.open_panel()
    expect(code.panel.get_by_role("alert")).to_contain_text("did not start")
    code.ask("my words")
    expect(code.composer).to_have_value("my words")
    expect(code.page.locator(".notification-toast", has_text="Creor")).to_have_count(0)
    save_settings(project, {"creor.path": ""})
    question = code.page.get_by_role("dialog").filter(has_text="needs Python 3.11 or later")
    expect(question.get_by_role("button", name="Download")).to_be_visible()
    question.get_by_role("button", name="Cancel").click()
    expect(code.panel.get_by_role("alert")).to_contain_text("Choose Restart")
    save_settings(project, {})
    in_two_folders(project, code)


def in_two_folders(project, code):
    expect(code.button("Folder: api")).to_be_visible()
    code.ask("/permissions high")
    expect(code.button("Permissions: high")).to_be_visible()
    code.open_file("w.txt")
    expect(code.button("Folder: wéb app")).to_be_visible()
    expect(code.button("Permissions: high")).to_be_visible()
    code.ask("/permissions smart")
    expect(code.button("Permissions: smart")).to_be_visible()
    project.model.will(edits("w.txt", "old", "new"), says("See w.txt."))
    code.ask("change it")
    expect(code.diff).to_contain_text("new")
    code.screenshot("two-folders")
    code.button("Accept").click()
    code.expect_reply("See w.txt.")
    expect(code.panel.get_by_role("link").last).to_have_text("w.txt")

    code.button("Folder: wéb app").click()
    code.page.locator(".quick-input-list .monaco-list-row", has_text="api").first.click()
    expect(code.button("Folder: api")).to_be_visible()
    project.model.will(edits("a.txt", "old", "new"))
    code.ask("and here")
    code.expect_reply("Done.")  # The creor.json of this folder allows edits without a card.
    assert (project / "api/a.txt").read_text() == "new\n"
    assert (project / "wéb app/w.txt").read_text() == "new\n"
