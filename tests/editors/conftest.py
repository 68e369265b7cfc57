"""Fixtures that start a browser and VS Code. A start is slow, so tests share one where they can."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.model import check_history
from support.programs import need
from support.project import Project
from support.vscode import OFFLINE, code_server


@pytest.fixture(scope="module")
def browser():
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


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory, forker):
    """Return the folder and the model of the VS Code that a module's tests share."""
    project = Project(tmp_path_factory.mktemp("shared"), forker)
    yield project
    project.close()


@pytest.fixture(scope="module")
def vscode_options():
    """Return the arguments for `code_server`. A module overrides this to set up its VS Code."""
    return {"settings": {}}


@pytest.fixture(scope="module")
def shared_vscode(shared_project, browser, vscode_options):
    with code_server(shared_project, browser, **vscode_options) as code:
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
    shared_vscode.close_editors()
    _empty_folder(shared_project.root)
    _reset_model(shared_project.model)
    shared_vscode.open_panel()
    with _screenshot_on_failure(shared_vscode, request):
        yield shared_vscode
    for sent in shared_project.model.requests:
        check_history(sent)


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
