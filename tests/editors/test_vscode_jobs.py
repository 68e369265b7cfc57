"""A background command in VS Code: its tile, the board and its terminal."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from support.model import runs
from support.programs import free_port

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

SERVER = """echo starting
until [ -e listen ]; do sleep 0.1; done; echo listening
until [ -e fail ]; do sleep 0.1; done; echo port in use; exit 3
"""


@pytest.fixture
def job_tile(vscode, shared_project):
    """Leave a command running after its turn, and return its tile. Files tell it to go on."""
    shared_project.add({"serve.sh": SERVER})
    shared_project.model.will(runs("sh serve.sh", background=True))
    vscode.ask("serve it")
    vscode.button("Allow once").click()
    vscode.expect_reply("Done.")
    tile = vscode.tile("sh serve.sh")
    yield tile
    shared_project.add({"listen": "", "fail": ""})
    expect(tile).not_to_contain_class("running")


def test_a_running_job_shows_its_log_until_it_is_stopped(vscode, shared_project, job_tile):
    shared_project.add({"listen": ""})
    expect(job_tile.get_by_label("Output")).to_have_text("starting\nlistening")
    expect(job_tile.get_by_role("img", name="running")).to_be_visible()
    vscode.button("Stop job").click()
    expect(job_tile.get_by_role("img", name="stopped")).to_be_visible()


def test_a_terminal_follows_the_log_to_its_end(vscode, shared_project, job_tile):
    terminal = vscode.page.locator(".terminal-wrapper.active .xterm-rows")
    vscode.button("Show in terminal").click()
    expect(terminal).to_contain_text("starting")
    shared_project.add({"listen": "", "fail": ""})
    rows = terminal.locator("> div").filter(has_text=re.compile(r"\S"))
    log = ["$ sh serve.sh", "starting", "listening", "port in use", "[exit 3]"]
    expect(rows).to_have_text(log)
    vscode.pick(">Terminal: Kill All Terminals")


def test_a_failed_job_is_red_and_stays_so_when_its_chat_is_opened_again(
    vscode, shared_project, job_tile
):
    def expect_failure():
        expect(job_tile.get_by_role("img", name="failed")).to_be_visible()
        expect(job_tile.locator(".summary")).to_have_text("exit 3")
        expect(job_tile.get_by_label("Output")).to_contain_text("port in use")
        expect(vscode.panel.get_by_label("Progress")).to_contain_text("sh serve.shexit 3")

    shared_project.add({"listen": "", "fail": ""})
    expect_failure()
    vscode.screenshot("failed-job")
    vscode.start_new_chat()
    vscode.ask("/history")
    vscode.panel.locator(".history li").first.get_by_role("button").first.click()
    expect_failure()


def test_a_server_in_the_sandbox_opens_in_the_browser(vscode, shared_project):
    shared_project.add({"index.html": "<title>my page</title>"})
    port = free_port()
    shared_project.model.will(runs(f"python3 -m http.server {port}", background=True))
    vscode.ask("serve it")
    vscode.button("Allow once").click()
    link = vscode.tile("http.server").get_by_role("button", name=f"Open localhost:{port}")
    expect(link).to_be_visible()
    vscode.screenshot("job-link")
    with vscode.page.context.expect_page() as opened:
        link.click()
    # A remote window forwards the port once more, and gives it an address of its own.
    expect(opened.value).to_have_url(re.compile(f"/proxy/{port}/"))
    assert "my page" in httpx.get(f"http://localhost:{port}/", trust_env=False).text
    opened.value.close()
    vscode.button("Stop job").click()
    expect(link).to_have_count(0)
