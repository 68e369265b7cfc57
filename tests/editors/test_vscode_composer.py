"""The composer: attachments, unsent text, and messages that wait or fail."""

import threading

import pytest
from playwright.sync_api import expect

from support.model import says
from support.project import PNG

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

DROP = """(composer, uri) => {
    const dataTransfer = new DataTransfer();
    if (uri) dataTransfer.setData("text/uri-list", uri);
    else dataTransfer.items.add(new File(["from outside"], "log.txt", { type: "text/plain" }));
    composer.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_files_are_attached_by_button_and_by_drop(vscode, shared_project):
    shared_project.add({"notes.txt": "from inside", "shot.png": PNG})
    vscode.button("Attach files").click()
    field = vscode.page.locator(".quick-input-widget input")
    expect(vscode.page.locator(".quick-input-list")).to_contain_text("shot.png")
    field.fill(str(shared_project / "shot.png"))
    expect(vscode.page.locator(".quick-input-list .focused")).to_contain_text("shot.png")
    field.press("Enter")
    expect(vscode.panel.locator(".composer .thumbnail")).to_have_count(1)
    vscode.composer.evaluate(DROP, (shared_project / "notes.txt").as_uri())
    expect(vscode.button("notes.txt")).to_be_visible()
    vscode.composer.evaluate(DROP, "")
    expect(vscode.button("Remove log.txt")).to_be_visible()
    vscode.screenshot("attachments")
    vscode.ask("look")
    vscode.expect_reply("Done.")
    assert all(
        part in shared_project.model.told for part in ("from inside", "from outside", "image")
    )
    expect(vscode.panel.get_by_label("Attached image")).to_be_visible()
    vscode.screenshot("attached")
    vscode.panel.get_by_role("link", name="notes.txt").click()
    expect(vscode.editor).to_contain_text("from inside")


def test_enter_sends_a_word_that_only_resembles_a_file(vscode, shared_project):
    shared_project.add({"calc_chef.txt": ""})
    vscode.composer.press_sequentially("why use @cache")
    expect(vscode.panel.get_by_role("option")).to_contain_text("calc_chef.txt")
    vscode.composer.press("Enter")
    expect(vscode.panel.locator(".banner")).to_contain_text("No file or folder matches @cache")


def test_a_selection_in_an_untitled_file_is_sent_until_its_chip_is_off(vscode, shared_project):
    vscode.page.locator(".editor-group-container").dblclick()
    vscode.editor.click()
    vscode.page.keyboard.type("apples\npears")
    vscode.page.keyboard.press("Shift+Home")
    chip = vscode.panel.locator(".composer [aria-pressed]")
    expect(chip).to_contain_text("Untitled-1:2")
    vscode.ask("one")
    vscode.expect_reply("Done.")
    assert "pears" in shared_project.model.told
    chip.click()
    vscode.editor.click()
    vscode.page.keyboard.press("Control+a")
    expect(chip).to_contain_text("Untitled-1:1-2")
    expect(chip).to_have_attribute("aria-pressed", "false")


def test_each_chat_keeps_its_unsent_text_and_up_recalls_a_prompt(vscode):
    vscode.ask("the first prompt")
    vscode.expect_reply("Done.")
    vscode.composer.fill("half a thought")
    vscode.page.locator(".part.sidebar").get_by_role("button", name="New Chat").click()
    expect(vscode.composer).to_have_value("")
    vscode.composer.press("ArrowUp")
    expect(vscode.composer).to_have_value("the first prompt")
    vscode.ask("/history")
    expect(vscode.panel.get_by_label("Search chats")).to_be_focused()
    vscode.page.keyboard.press("Enter")
    expect(vscode.composer).to_have_value("half a thought")


def test_a_queued_message_goes_back_into_the_composer(vscode, shared_project):
    go_on = threading.Event()
    shared_project.model.will(says("Working", lambda: go_on.wait(30), "."))
    vscode.ask("go")
    expect(vscode.panel.locator(".markdown")).to_have_text("Working")
    vscode.ask("a typo")
    vscode.button("Edit the queued message").click()
    expect(vscode.composer).to_have_value("a typo")
    go_on.set()
    vscode.expect_reply("Working.")
    assert len(shared_project.model.requests) == 1


def test_an_unknown_command_comes_back_and_help_lists_the_known_ones(vscode, shared_project):
    vscode.composer.fill("/hlep me")
    vscode.composer.press("Enter")
    expect(vscode.panel.get_by_role("alert")).to_contain_text("Did you mean /help?")
    expect(vscode.composer).to_have_value("/hlep me")
    vscode.ask("/help")
    for name in ("/clear", "/history", "/undo"):
        expect(vscode.panel.get_by_role("term").filter(has_text=name)).to_have_count(1)
    vscode.screenshot("help")
    vscode.page.keyboard.press("Escape")
    expect(vscode.composer).to_be_focused()
    assert not shared_project.model.requests
