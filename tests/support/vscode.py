"""Runs a real VS Code (code-server) in a real browser."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from support.programs import free_port, need, server
from support.project import CHECKOUT, CREOR

SCREENSHOTS = CHECKOUT / "test-results"
# With these flags, Chromium reaches the test's own servers and nothing else.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SERVER_FLAGS = [
    "--disable-workspace-trust",
    "--disable-proxy",
    "--disable-telemetry",
    "--disable-update-check",
    "--disable-getting-started-override",
]
VIEWPORT = {"width": 1280, "height": 800}
DEFAULT_PANEL_PIXELS = 300
# The walkthrough is a webview too, but only the panel is a view.
PANEL_FRAME = "iframe.webview.ready[src*=webviewView]"
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.tips.enabled": False,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",  # The default of code-server would hide faults with unsaved buffers.
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": False},
    "remote.autoForwardPorts": False,  # VS Code would announce the ports of other tests.
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "typescript.disableAutomaticTypeAcquisition": True,
    "creor.path": CREOR,
}


class VsCode:
    """Drives one window of VS Code as a user would."""

    def __init__(self, page, process=None):
        self.page = page
        self.process = process
        self.panel = page.frame_locator(PANEL_FRAME).frame_locator("#active-frame")
        self.composer = self.panel.get_by_label("Message to Creor")
        self.card = self.panel.locator(".card")
        self.diff = page.locator(".monaco-diff-editor .editor.modified")
        self.editor = page.locator(
            ".editor-group-container.active .editor-instance > .monaco-editor"
        )
        self.status = page.locator(".statusbar-item", has_text="Creor")

    def wait_until_ready(self):
        expect(self.status).to_be_visible(timeout=60_000)

    def reload(self):
        self.page.reload()
        self.wait_until_ready()
        self.open_panel()

    def open_panel(self):
        self.page.keyboard.press("Control+Alt+k")
        expect(self.composer).to_be_visible()

    def focus_composer(self):
        """Wait until the focus has arrived. Text that is typed while it is on its way is lost."""
        # If the composer had the focus already, its arrival would not show.
        self._click_title_bar()
        expect(self.composer).not_to_be_focused()
        self.open_panel()
        expect(self.composer).to_be_focused()

    def _click_title_bar(self):
        self.page.locator(".part.titlebar").click(position={"x": 200, "y": 10})

    def start_new_chat(self):
        """Stop the turn that runs, which would otherwise go on behind the new chat."""
        self.composer.press("Escape")
        expect(self.button("Stop")).to_have_count(0)
        self.page.locator(".part.sidebar").get_by_role("button", name="New Chat").click()
        expect(self.panel.locator(".welcome")).to_be_visible()
        expect(self.button("Mode: agent")).to_be_visible()
        self.composer.fill("")

    def close_editors(self):
        """Close every tab, and drop its unsaved text."""
        tabs = self.page.locator(".tab")
        while count := tabs.count():
            self.pick(">View: Revert and Close Editor")
            expect(tabs).not_to_have_count(count)

    def reset_layout(self):
        """Take back what an earlier test did to the window's size, parts and notifications."""
        if self.page.viewport_size != VIEWPORT:
            self.page.set_viewport_size(VIEWPORT)
        if self.page.locator(".notification-toast").count():
            self.pick(">Notifications: Clear All Notifications")
        bottom_panel = self.page.locator(".part.panel")
        if bottom_panel.is_visible():
            self.pick(">View: Toggle Panel Visibility")
            expect(bottom_panel).to_be_hidden()
        width = self.page.locator(".part.sidebar").bounding_box()["width"]
        if abs(width - DEFAULT_PANEL_PIXELS) > 2:
            self.widen_panel(DEFAULT_PANEL_PIXELS)

    def widen_panel(self, pixels):
        box = self.page.locator(".part.sidebar").bounding_box()
        self.page.mouse.move(box["x"] + box["width"], 400)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + pixels, 400, steps=3)
        self.page.mouse.up()
        self.page.mouse.move(900, 700)

    def ask(self, prompt):
        self.composer.fill(prompt)
        self.composer.press("Enter")

    def button(self, name):
        return self.panel.get_by_role("button", name=name, exact=True)

    def choose_from_menu(self, name):
        """Choose one of the ways to allow a command that the card's menu holds."""
        self.button("More ways to allow").click()
        self.panel.get_by_role("menuitem", name=name).click()

    def tile(self, text):
        return self.panel.locator(".tile", has_text=text)

    def expect_reply(self, text):
        expect(self.panel.locator(".markdown").last).to_contain_text(text)
        expect(self.button("Send")).to_be_visible()

    def pick(self, typed):
        """Choose in Quick Open. `typed` is the name of a file, or `>` and a command."""
        row = self._type_in_quick_open(typed)
        expect(row).to_contain_text(typed.lstrip(">"))
        self.page.keyboard.press("Enter")

    def _type_in_quick_open(self, typed):
        field = self.page.locator(".quick-input-widget input")
        for tries_left in (2, 1, 0):  # A panel that is just taking the focus closes Quick Open.
            self._click_title_bar()
            self.page.keyboard.press("F1")
            try:
                field.fill(typed, timeout=5000)
                break
            except PlaywrightTimeout:
                if not tries_left:
                    raise
        return self.page.locator(".quick-input-list .monaco-list-row.focused")

    def open_file(self, name):
        row = self._type_in_quick_open(name)
        try:
            expect(row).to_contain_text(name, timeout=3000)
        except AssertionError:
            # Quick Open answers from its last list of files, which lacks one that is newer.
            self.page.keyboard.press("Escape")
            self.pick(name)
        else:
            self.page.keyboard.press("Enter")
        expect(self.page.locator(".tab.active", has_text=name)).to_be_visible()
        expect(self.editor.locator(".view-line").first).to_be_visible()

    def lens(self, title):
        return self.diff.locator(".codelens-decoration a:visible", has_text=title)

    def file_lens(self, title):
        return self.editor.locator(".codelens-decoration a:visible", has_text=title)

    def press_after_reading(self, key):
        """Creor ignores a yes that comes too soon for anyone to have read what it is about."""
        self.page.wait_for_timeout(500)
        self.page.keyboard.press(key)

    def screenshot(self, name):
        self.page.wait_for_timeout(300)  # This lets the transitions end.
        self.page.screenshot(path=SCREENSHOTS / f"{name}.png")


def save_settings(project, settings):
    for scope in ("User", "Machine"):
        folder = project.folder / "vscode/data" / scope
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "settings.json").write_text(json.dumps(SETTINGS | settings))


def _environment(project, program):
    return project.env | {
        "PATH": f"{Path(program).parent}{os.pathsep}{project.env['PATH']}",
        "EXTENSIONS_GALLERY": "{}",
        "NODE_COMPILE_CACHE": str(project.folder.parent / "node-cache"),  # All tests share it.
    }


def _extensions_folder(project, *, packaged, with_a_model):
    """An install takes seconds, so the tests that need only Creor's package share one folder."""
    if packaged and not with_a_model:
        return project.folder.parent / "extensions"
    return project.folder / "vscode/extensions"


@contextmanager
def code_server(project, browser, settings, *, packaged=True, with_a_model=False, workspace=None):
    """Start VS Code on the project's folder, or on a workspace file, and yield its window.

    `packaged` installs dist/creor.vsix. `with_a_model` adds an extension that offers a scripted
    model through VS Code's Language Model API.
    """
    program = need("code-server")
    folder = project.folder / "vscode"
    env = _environment(project, program)
    save_settings(project, settings)
    (folder / "config.yaml").write_text("auth: none\n")

    extensions = _extensions_folder(project, packaged=packaged, with_a_model=with_a_model)
    command = [program, "--config", folder / "config.yaml", "--user-data-dir", folder / "data"]
    command += ["--extensions-dir", extensions]
    if with_a_model:
        source = Path(__file__).with_name("model_extension")
        shutil.copytree(source, extensions / "tests.scripted-model-1.0.0")
    if packaged and not any(extensions.glob("creor.*")):
        install = ["--install-extension", CHECKOUT / "dist/creor.vsix"]
        subprocess.run(command + install, env=env, check=True, capture_output=True)

    address = f"127.0.0.1:{free_port()}"
    command += ["--bind-addr", address, *SERVER_FLAGS]
    headers = {"Accept-Encoding": "identity"}  # Compressing VS Code would take seconds.
    with (
        server(command, f"http://{address}/healthz", folder / "log", env=env) as process,
        browser.new_context(viewport=VIEWPORT, extra_http_headers=headers) as context,
    ):
        page = context.new_page()
        opened = {"workspace": workspace} if workspace else {"folder": project.root}
        page.goto(f"http://{address}/?{urlencode(opened, quote_via=quote)}")
        yield VsCode(page, process)
