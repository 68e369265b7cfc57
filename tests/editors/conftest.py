"""Fixtures that start a browser and VS Code. A start is slow, so tests share one where they can."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.model import check_history
from support.programs import need
from support.project import Project
from support.vscode import OFFLINE, code_server, save_settings

SHARED_SETTINGS = {
    "files.trimTrailingWhitespace": True,
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.environmentChangesRelaunch": False,
}
MODEL_FACTS = {"context_tokens": 100_000, "price": {"input": 10, "output": 1, "cached": 1}}


@pytest.fixture(scope="package")
def browser():
    """Playwright runs an event loop in this thread, so it must end before other tests begin."""
    expect.set_options(timeout=20_000)
    chromium = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def start_vscode(project, browser, request):
    """Return a function that starts a VS Code for this test alone."""
    with ExitStack() as stack:

        def start(settings=None, **options):
            code = stack.enter_context(code_server(project, browser, settings or {}, **options))
            stack.enter_context(_screenshot_on_failure(code, request))
            code.wait_until_ready()
            return code

        yield start


@pytest.fixture(scope="package")
def shared_project(tmp_path_factory, forker):
    """Return the folder and the model of the VS Code that the tests share."""
    project = Project(tmp_path_factory.mktemp("shared"), forker)
    project.configure_user(models={"openai/scripted": MODEL_FACTS})
    yield project
    project.close()


@pytest.fixture(scope="package")
def shared_vscode(shared_project, browser):
    with code_server(shared_project, browser, SHARED_SETTINGS, with_a_model=True) as code:
        code.wait_until_ready()
        yield code


@pytest.fixture
def vscode(shared_vscode, shared_project, request):
    """Return a running VS Code with a new chat, no editors, no files and an empty model script.

    Its folder and model are `shared_project`. The saved chats, the undo journal and the
    remembered permissions carry over from test to test.
    """
    shared_vscode.open_panel()
    shared_vscode.start_new_chat()
    shared_vscode.reset_layout()
    shared_vscode.close_editors()
    _empty_folder(shared_project.root)
    _reset_model(shared_project.model)
    shared_vscode.focus_composer()
    with _screenshot_on_failure(shared_vscode, request):
        yield shared_vscode
    for sent in shared_project.model.requests:
        check_history(sent)


@pytest.fixture
def use_theme(vscode, shared_project):
    """Return a function that changes the colour theme of the shared VS Code for one test."""

    def use(name, css_class):
        save_settings(shared_project, SHARED_SETTINGS | {"workbench.colorTheme": name})
        expect(vscode.page.locator(".monaco-workbench")).to_contain_class(css_class)

    yield use
    use("Default Dark Modern", "vs-dark")


@contextmanager
def _screenshot_on_failure(code, request):
    failures_before = request.session.testsfailed
    yield
    if request.session.testsfailed > failures_before:
        code.screenshot(f"end-of-{request.node.name}")


def _empty_folder(folder):
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _reset_model(model):
    for record in (model.script, model.children, model.requests, model.paths, model.keys):
        record.clear()
