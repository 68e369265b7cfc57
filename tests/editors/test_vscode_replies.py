"""What can be done with a reply: its code blocks, its links, and reading it while it streams."""

import threading

import pytest
from playwright.sync_api import expect

from support.model import DONE, Answer, call_delta, delta, edits, says, uses

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

LONG_TEXT = "".join(f"Paragraph {number}.\n\n" for number in range(60))
SELECT_ALL_OF = (
    "element => getSelection().setBaseAndExtent(element.firstChild, 0, element.firstChild, 5)"
)


@pytest.fixture
def go_on():
    """A reply that waits for this is released at the end of the test."""
    event = threading.Event()
    yield event
    event.set()


def answer(vscode, project, text):
    project.model.will(says(text))
    vscode.ask("go")
    expect(vscode.button("Copy the answer")).to_be_visible()


@pytest.mark.slow
def test_a_code_block_is_inserted_at_the_cursor_or_applied_for_review(vscode, shared_project):
    shared_project.add({"notes.txt": "old\n"})
    vscode.open_file("notes.txt")
    answer(vscode, shared_project, "- [x] Read it\n- [ ] Fix it\n\n```text\ncosts $1\n```")
    vscode.screenshot("code-block")
    vscode.button("Insert at the cursor").click()
    expect(vscode.editor).to_contain_text("costs $1old")
    shared_project.model.will(edits("notes.txt", "old", "new"))
    vscode.button("Apply as a reviewed edit").click()
    expect(vscode.card).to_contain_text("is always reviewed")
    assert "```text\ncosts $1\n```" in shared_project.model.told


def test_a_script_is_typed_in_the_terminal_and_not_run(vscode, shared_project):
    answer(vscode, shared_project, "```sh\ntouch a\ntouch b\n```")
    vscode.button("Insert in terminal").click()
    terminal = vscode.page.locator(".terminal-wrapper.active .xterm-rows")
    expect(terminal).to_contain_text("touch a && touch b")
    vscode.pick(">Terminal: Kill All Terminals")
    assert shared_project.files() == {}


def test_an_answer_is_copied_and_regenerated(vscode, shared_project):
    vscode.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    answer(vscode, shared_project, "The **first** try.")
    vscode.button("Copy the answer").click()
    vscode.page.wait_for_function(
        "async () => await navigator.clipboard.readText() === 'The **first** try.'"
    )
    vscode.button("Regenerate the answer").click()
    expect(vscode.panel.locator(".markdown")).to_have_text(["Done."])
    assert "first" not in str(shared_project.model.requests[-1]["messages"][1:])


def test_short_and_unusual_names_and_search_results_are_links(vscode, shared_project):
    names = ["Makefile", "app/[id]/page.tsx", "my crème.txt"]
    shared_project.add(dict.fromkeys(names, "") | {"deep/recipes.py": "\n" * 5 + "pie = 1\n"})
    shared_project.model.will(uses("grep", pattern="pie"))
    answer(vscode, shared_project, f"See {', '.join(names)} and recipes.py:3.")
    links = vscode.panel.locator(".markdown").get_by_role("link")
    expect(links).to_have_text([*names, "recipes.py:3"])
    links.last.click()
    expect(vscode.page.locator(".statusbar")).to_contain_text("Ln 3")
    vscode.tile("pie").get_by_role("button").click()
    vscode.button("deep/recipes.py:6").click()
    expect(vscode.page.locator(".statusbar")).to_contain_text("Ln 6")


def test_a_selection_and_a_small_scroll_survive_streaming(vscode, shared_project, go_on):
    shared_project.model.will(
        says(LONG_TEXT, "Still", lambda: go_on.wait(30), " going.\n\n", LONG_TEXT)
    )
    vscode.ask("go")
    last = vscode.panel.locator(".markdown p", has_text="Still")
    expect(last).to_be_in_viewport()
    last.evaluate(SELECT_ALL_OF)
    pane = vscode.panel.locator("main")
    top = pane.evaluate("pane => pane.scrollTop -= 6")
    go_on.set()
    expect(vscode.button("Copy the answer")).to_be_attached()
    assert pane.evaluate("pane => [pane.scrollTop, String(getSelection())]") == [top, "Still"]
    vscode.screenshot("jump")
    vscode.button("Jump to latest").click()
    expect(vscode.button("Copy the answer")).to_be_in_viewport()


def test_a_long_edit_shows_its_file_while_it_is_written(vscode, shared_project, go_on):
    start = call_delta(
        "write", '{"file_path": "src/new.txt", "content": "one\\ntwo', index=0, id="c"
    )
    end = [call_delta("", '"}', index=0), delta("tool_calls"), DONE]
    shared_project.model.will(
        Answer([delta(content="Here it is."), start, lambda: go_on.wait(30), *end])
    )
    vscode.ask("go")
    expect(vscode.tile("new.txt").get_by_label("Output")).to_have_text("one\ntwo")
    vscode.screenshot("writing")
    go_on.set()
    expect(vscode.card).to_be_visible()
    expect(vscode.panel.locator(".tile.writing")).to_have_count(0)


@pytest.mark.slow
def test_a_stopped_plan_is_changed_in_the_editor_and_implemented(vscode, shared_project):
    vscode.ask("/mode plan")
    expect(vscode.button("Mode: plan")).to_be_visible()
    shared_project.model.will(uses("plan", plan="Use a list"))
    vscode.ask("plan it")
    expect(vscode.card).to_contain_text("Use a list")
    vscode.button("Stop").click()
    expect(vscode.card).to_have_count(0)
    vscode.button("Open in editor").click()
    vscode.editor.locator(".view-line", has_text="list").click()
    vscode.page.keyboard.press("End")
    vscode.page.keyboard.type(" of sets")
    expect(vscode.tile("Plan")).to_contain_text("Use a list of sets")
    vscode.screenshot("plan")
    vscode.button("Implement it").click()
    vscode.expect_reply("Done.")
    expect(vscode.button("Mode: agent")).to_be_visible()
    assert "Use a list of sets" in shared_project.model.told
