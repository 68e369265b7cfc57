"""Nothing is agreed to by accident: not by a quick mouse, a stray key or half-typed text."""

import pytest
from playwright.sync_api import expect

from support.model import edits, runs, together, writes
from support.project import wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(240)]

REASON = "Decline, and say what to do instead"
NOTES = "top\n" + "".join(f"line {n}\n" for n in range(8)) + "end\n"


def click_twice(code, target, pause_ms):
    """Click twice at one spot, as two single clicks: whatever is there by then gets the second."""
    expect(target).to_be_enabled()
    code.page.wait_for_timeout(600)
    box = target.bounding_box()
    spot = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    code.page.mouse.click(*spot)
    code.page.wait_for_timeout(pause_ms)
    code.page.mouse.click(*spot)
    code.page.wait_for_timeout(800)
    return spot


def is_under(target, spot):
    box = target.bounding_box()
    return 0 <= spot[0] - box["x"] <= box["width"] and 0 <= spot[1] - box["y"] <= box["height"]


@pytest.mark.parametrize("pause_ms", [150, 300])
def test_a_double_click_allows_only_the_first_command(vscode, shared_project, pause_ms):
    commands = together(runs("touch first"), runs("touch other"), text="Two steps.\n\n" * 30)
    shared_project.model.will(commands)
    vscode.ask("go")
    spot = click_twice(vscode, vscode.button("Allow once"), pause_ms)
    expect(vscode.card).to_contain_text("touch other")
    assert is_under(vscode.button("Allow once"), spot)
    assert shared_project.files().keys() == {"first"}
    vscode.page.mouse.click(*spot)
    wait_for((shared_project / "other").exists)


@pytest.mark.parametrize("verb", ["Accept", "Reject"])
def test_a_double_click_decides_one_file_of_a_review(vscode, shared_project, verb):
    shared_project.model.will(together(*(writes(f"{name}.txt", "new\n") for name in "abcd")))
    vscode.ask("go")
    click_twice(vscode, vscode.button(f"{verb} a.txt"), 200)
    expect(vscode.card).to_contain_text("1 of 4 files")


def test_a_double_click_on_a_lens_decides_one_hunk(vscode, shared_project):
    shared_project.add({"lens.txt": NOTES})
    both_ends = together(edits("lens.txt", "top", "TOP"), edits("lens.txt", "end", "END"))
    shared_project.model.will(both_ends)
    vscode.ask("go")
    click_twice(vscode, vscode.lens("Accept hunk").first, 200)
    expect(vscode.card).to_contain_text("1 of 2 decided")


def test_a_double_click_undoes_one_changed_file(vscode, shared_project):
    shared_project.model.will(together(*(writes(f"{name}.txt", "new\n") for name in "abc")))
    vscode.ask("go")
    vscode.button("Accept all").click()
    vscode.expect_reply("Done.")
    spot = click_twice(vscode, vscode.button("Undo a.txt"), 250)
    assert is_under(vscode.button("Undo b.txt"), spot)
    assert shared_project.files().keys() == {"b.txt", "c.txt"}


@pytest.fixture
def selected_code(vscode, shared_project):
    """The user has selected a whole file, and then gone to the composer."""
    shared_project.add({"code.txt": "precious\n"})
    vscode.open_file("code.txt")
    vscode.page.keyboard.press("Control+a")
    vscode.composer.click()
    return vscode.editor


def close_picker(code, key):
    row = code.page.locator(".quick-input-list .monaco-list-row.focused")
    expect(code.page.locator(".quick-input-title")).to_contain_text("Creor:")
    expect(row).to_be_visible()
    code.page.keyboard.press(key)
    expect(row).to_be_hidden()
    code.page.wait_for_timeout(300)


@pytest.mark.parametrize(
    ("chip", "key"),
    [("scripted", "Enter"), ("Effort: default", "Enter"), ("Mode: agent", "Escape")],
)
def test_the_keyboard_returns_to_the_composer_after_a_picker(vscode, selected_code, chip, key):
    vscode.button(chip).click()
    close_picker(vscode, key)
    vscode.page.keyboard.type("next prompt")
    expect(vscode.composer).to_have_value("next prompt")
    expect(selected_code).to_contain_text("precious")


def choose_mode_by_palette(code):
    code.page.keyboard.press("F1")
    code.page.locator(".quick-input-widget input").fill(">Creor: Choose Mode")
    code.page.locator(".quick-input-list .monaco-list-row", has_text="Choose Mode").filter(
        has_not_text="Model"
    ).click()
    close_picker(code, "Enter")


def test_the_keyboard_returns_to_the_composer_after_the_palette(vscode, selected_code):
    choose_mode_by_palette(vscode)
    vscode.page.keyboard.type("next prompt")
    expect(vscode.composer).to_have_value("next prompt")


def test_a_picker_that_is_opened_from_the_code_leaves_the_keyboard_there(vscode, selected_code):
    selected_code.locator(".view-line").first.click()
    choose_mode_by_palette(vscode)
    vscode.page.keyboard.type(" code")
    expect(selected_code).to_contain_text("precious code")


def test_a_click_that_closes_a_picker_keeps_the_keyboard(vscode, selected_code):
    vscode.button("Mode: agent").click()
    expect(vscode.page.locator(".quick-input-title")).to_contain_text("Creor:")
    vscode.page.mouse.click(900, 600)
    vscode.page.wait_for_timeout(500)
    vscode.page.keyboard.type("more code")
    expect(selected_code).to_contain_text("more code")


@pytest.fixture
def asked(vscode, shared_project):
    shared_project.model.will(runs("touch first"), runs("touch second"))
    vscode.ask("go")
    expect(vscode.card).to_contain_text("touch first")
    return vscode


def test_a_click_on_a_menu_that_has_just_opened_chooses_nothing(asked, shared_project):
    asked.card.evaluate("""card => new MutationObserver((_, observer) => {
        const item = card.querySelector("[role=menuitem]");
        if (!item) return;
        observer.disconnect();
        item.dispatchEvent(new MouseEvent("click", {detail: 1, bubbles: true}));
    }).observe(card, {childList: true, subtree: true})""")
    asked.button("More ways to allow").click()
    expect(asked.panel.get_by_role("menu")).to_be_visible()
    asked.page.keyboard.press("Escape")
    asked.button("Decline").click()
    expect(asked.card).to_contain_text("touch second")
    assert shared_project.files() == {}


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
    for name in ("Allow once", "More ways to allow"):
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
