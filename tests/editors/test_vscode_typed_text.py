"""Text that is typed on a card is never dropped, and never lets a yes through."""

import pytest
from playwright.sync_api import expect

from support.model import edits, runs

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

REASON = "Decline, and say what to do instead"


@pytest.fixture
def asked(vscode, shared_project):
    shared_project.model.will(runs("touch first"), runs("touch second"))
    vscode.ask("go")
    expect(vscode.card).to_contain_text("touch first")
    return vscode


def test_a_cleared_command_cannot_be_allowed(asked, shared_project):
    asked.button("Edit the command").click()
    asked.panel.get_by_label("Command", exact=True).fill(" ")
    expect(asked.button("Allow once")).to_be_disabled()
    asked.press_after_reading("Alt+Enter")
    asked.button("Decline").click()
    expect(asked.card).to_contain_text("touch second")
    assert shared_project.files() == {}


def test_a_typed_refusal_turns_every_yes_off_and_reaches_the_model(asked, shared_project):
    asked.panel.get_by_label(REASON).fill("no, use make")
    for name in ("Allow once", "In this session", "In this project"):
        expect(asked.button(name)).to_be_disabled()
    asked.screenshot("typed-refusal")
    asked.press_after_reading("Alt+Enter")
    asked.page.keyboard.press("Enter")
    expect(asked.card).to_contain_text("touch second")
    assert "no, use make" in shared_project.model.told
    assert shared_project.files() == {}
    expect(asked.composer).to_have_value("")


def test_the_key_does_not_allow_from_a_half_written_message(asked, shared_project):
    asked.composer.fill("wait, do not")
    asked.press_after_reading("Alt+Enter")
    expect(asked.card).to_contain_text("Send or clear it first")
    assert shared_project.files() == {}


def test_a_second_press_does_not_allow_the_card_that_just_appeared(asked, shared_project):
    asked.composer.evaluate("""field => new MutationObserver((_, observer) => {
        if (!document.querySelector(".card")?.textContent.includes("touch second")) return;
        observer.disconnect();
        const press = {key: "Enter", altKey: true, bubbles: true};
        field.dispatchEvent(new KeyboardEvent("keydown", press));
    }).observe(document.body, {childList: true, subtree: true})""")
    asked.press_after_reading("Alt+Enter")
    expect(asked.card).to_contain_text("touch second")
    asked.button("Decline").click()
    asked.expect_reply("Done.")
    assert list(shared_project.files()) == ["first"]


def test_a_reason_goes_to_the_composer_when_the_review_ends_elsewhere(vscode, shared_project):
    shared_project.add({"a.txt": "old\n"})
    shared_project.model.will(edits("a.txt", "old", "new"))
    vscode.ask("go")
    vscode.panel.get_by_label(REASON).fill("call it fresh")
    vscode.lens("Reject hunk").click()
    expect(vscode.composer).to_have_value("call it fresh")
