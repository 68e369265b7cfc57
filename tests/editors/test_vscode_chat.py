"""The chat panel: composing, steering, several chats, plans, child agents and models."""

import base64
import json
import threading
from contextlib import suppress

import pytest
from playwright.sync_api import expect

from support.model import DONE, Answer, delta, edits, reads, refuses, runs, says, together, uses
from support.project import PNG, wait_for

pytestmark = [pytest.mark.xdist_group("vscode"), pytest.mark.timeout(300)]

PASTE = """(composer, encoded) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(encoded), (c) => c.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "a.png", { type: "image/png" }));
    composer.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""
USAGE = {"prompt_tokens": 24_000, "prompt_tokens_details": {"cached_tokens": 20_000}}
CALC = {"src/calc.py": "def add(a, b):\n    return a - b\n"}
FAULT = "The fault is in `src/calc.py:2`, not in os.path or [this](gone.py)."


@pytest.fixture(autouse=True)
def calculator(vscode, shared_project):
    """Add src/calc.py, once the `vscode` fixture has emptied the folder."""
    shared_project.add(CALC)


def fail_in_the_terminal(page):
    """A shell that is still starting loses keys, so the command is typed until it has failed."""
    page.keyboard.press("Control+Backquote")
    expect(page.locator(".terminal-command-decoration").first).to_be_attached()
    failure = page.locator(".terminal-command-decoration.error").last

    def type_command():
        page.locator(".xterm-screen").click()
        page.keyboard.press("Control+u")
        page.keyboard.type("sleep 0.5; echo printed-$((6*7)); false\n")
        with suppress(AssertionError):
            expect(failure).to_be_visible(timeout=4000)
            expect(page.locator(".xterm-rows")).to_contain_text("printed-42", timeout=1000)
            return True
        return False

    wait_for(type_command, 40)


def test_a_slash_command_and_its_argument_are_completed(vscode, shared_project):
    vscode.composer.press_sequentially("/eff")
    vscode.composer.press("Tab")
    expect(vscode.panel.get_by_role("option")).to_contain_text(["low", "medium", "high"])
    vscode.composer.press_sequentially("h\n\n", delay=50)
    expect(vscode.button("Effort: high")).to_be_visible()
    vscode.ask("go")
    vscode.expect_reply("Done.")
    assert shared_project.model.requests[-1]["reasoning_effort"] == "high"


@pytest.mark.slow
def test_a_symbol_the_terminal_and_an_image_are_attached_to_a_message(vscode, shared_project):
    fail_in_the_terminal(vscode.page)
    vscode.pick(">View: Toggle Panel Visibility")
    vscode.open_panel()
    vscode.widen_panel(400)
    vscode.composer.press_sequentially("Look at @#add")
    expect(vscode.panel.get_by_role("option")).to_have_text(["add src/calc.py:1"])
    vscode.composer.press_sequentially("\n@term\n", delay=50)
    vscode.composer.evaluate(PASTE, base64.b64encode(PNG).decode())
    expect(vscode.panel.get_by_label("Pasted image")).to_be_visible()
    vscode.screenshot("composer")
    vscode.composer.press("Enter")
    vscode.expect_reply("Done.")
    for attached in ("return a - b", "printed-42", "[exit 1]", "data:image/png"):
        assert attached in shared_project.model.told


def test_a_reply_shows_its_reasoning_and_its_cost(vscode, shared_project):
    pieces = [delta(reasoning_content="It subtracts."), delta(content="Found."), delta("stop")]
    shared_project.model.will(Answer([*pieces, {"choices": [], "usage": USAGE}, DONE]))
    vscode.ask("look")
    vscode.expect_reply("Found.")
    expect(vscode.panel.locator(".meter")).to_have_text("24K of 100K tokens · 20K cached · $0.06")
    expect(vscode.panel.locator(".aside")).to_contain_text("It subtracts.")


def test_only_a_file_that_exists_becomes_a_link(vscode, shared_project):
    shared_project.model.will(says(FAULT))
    vscode.ask("look")
    vscode.expect_reply("The fault is in")
    expect(vscode.panel.get_by_role("link")).to_have_text(["src/calc.py:2"])
    vscode.panel.get_by_role("link").click()
    expect(vscode.page.locator(".statusbar")).to_contain_text("Ln 2, Col 1")


def test_a_retry_is_announced(vscode, shared_project):
    shared_project.model.will(refuses(429, "Slow down", Retry_After="1"))
    vscode.ask("go")
    expect(vscode.panel.locator(".thinking")).to_contain_text("Slow down. Trying again")
    vscode.expect_reply("Done.")


def test_a_message_is_queued_while_the_reply_streams(vscode, shared_project):
    has_typed = threading.Event()
    shared_project.model.will(says("Working on ", has_typed.wait, "it."))
    vscode.ask("mend it")
    expect(vscode.panel.locator(".markdown").last).to_have_text("Working on")
    vscode.ask("b comes first")
    expect(vscode.panel.locator(".queued")).to_contain_text("b comes first")
    vscode.screenshot("steering")
    has_typed.set()
    vscode.expect_reply("Done.")
    expect(vscode.panel.locator(".markdown").first).to_have_text("Working on it.")


def test_resending_an_edited_message_undoes_its_turn(vscode, shared_project):
    shared_project.model.will(
        edits("src/calc.py", "a - b", "b + a"), says("Mended."), says("Explained.")
    )
    vscode.ask("mend it")
    vscode.button("Accept").click()
    vscode.expect_reply("Mended.")
    vscode.button("Edit and resend").click()
    expect(vscode.panel.locator(".prompt")).to_contain_text("and removes its reply.")
    vscode.panel.get_by_label("Edited message").fill("only explain it")
    vscode.screenshot("resend")
    vscode.button("Undo changes and resend").click()
    vscode.expect_reply("Explained.")
    assert "mend it" not in json.dumps(shared_project.model.requests[-1])
    assert "a - b" in (shared_project / "src/calc.py").read_text()


@pytest.fixture
def broken_json(vscode, shared_project):
    """Open a file that has one error."""
    shared_project.add({"data.json": '{"a": 1 "b": 2}\n'})
    vscode.open_file("data.json")
    expect(vscode.editor.locator(".squiggly-error")).to_be_visible()


def test_the_quick_fix_sends_the_problem_and_its_line(vscode, shared_project, broken_json):
    shared_project.model.will(says("A comma is missing."))
    for key in ("F8", "Escape", "Control+."):
        vscode.page.keyboard.press(key)
    action = vscode.page.locator(".action-widget .monaco-list-row.focused")
    expect(action).to_have_text("Fix with Creor")
    vscode.page.keyboard.press("Enter")
    vscode.expect_reply("A comma is missing.")
    assert "line 1: Expected comma" in shared_project.model.told
    assert '"b": 2' in shared_project.model.told


def test_the_problems_mention_sends_the_editors_problems(vscode, shared_project, broken_json):
    shared_project.model.will(says("One problem."))
    vscode.ask("and @problems ?")
    vscode.expect_reply("One problem.")
    assert "data.json:1:9" in shared_project.model.told


def test_the_explain_command_starts_a_turn(vscode, shared_project):
    shared_project.model.will(says("It subtracts."))
    vscode.open_file("calc.py")
    vscode.pick(">Creor: Explain with Creor")
    vscode.expect_reply("It subtracts.")


def start_second_chat(code, prompt):
    code.ask("/new")
    expect(code.panel.locator(".welcome")).to_be_visible()
    expect(code.card).to_have_count(0)
    code.ask(prompt)


@pytest.fixture
def no_saved_chats(shared_project):
    for log in shared_project.state.glob("sessions/*/*.jsonl"):
        log.unlink()


@pytest.fixture
def history(vscode, shared_project, no_saved_chats):
    """Show a history of two chats, "roses" and the newer "daisies", and return its rows."""
    shared_project.model.will(says("They have thorns."), says("They are white."))
    vscode.ask("roses")
    vscode.expect_reply("They have thorns.")
    start_second_chat(vscode, "daisies")
    vscode.expect_reply("They are white.")
    vscode.ask("/history")
    rows = vscode.panel.locator(".history li")
    expect(rows).to_have_count(2)
    return rows


def test_a_renamed_chat_is_exported_under_its_new_title(vscode, history):
    vscode.screenshot("history")
    history.first.get_by_label("Rename").click()
    vscode.panel.get_by_label("Title").fill("Tulips")
    vscode.panel.get_by_label("Title").press("Enter")
    history.filter(has_text="Tulips").get_by_label("Export as Markdown").click()
    expect(vscode.editor).to_contain_text("# Tulips")


@pytest.mark.slow
def test_the_search_finds_a_chat_by_a_word_of_its_reply(vscode, history):
    vscode.panel.get_by_label("Search chats").fill("thorns")
    expect(history).to_have_count(1)
    history.first.get_by_role("button").first.click()
    vscode.expect_reply("They have thorns.")


def test_a_deleted_chat_leaves_the_history(vscode, history):
    history.filter(has_text="roses").get_by_label("Delete").click()
    vscode.button("Delete for good").click()
    expect(history).to_have_count(1)


def test_a_chat_that_was_left_keeps_waiting_for_its_answer(vscode, shared_project):
    shared_project.model.will(runs("touch made"), says("In the second."), says("In the first."))
    vscode.ask("make a file")
    expect(vscode.card).to_be_visible()
    start_second_chat(vscode, "second chat")
    vscode.expect_reply("In the second.")
    vscode.button("Another chat waits for you").click()
    vscode.ask("/history")
    second_chat = vscode.panel.locator(".history li", has_text="second chat")
    second_chat.get_by_role("button").first.dblclick()  # Two switches must not end the turn either.
    vscode.button("Another chat waits for you").click()
    vscode.button("Allow once").click()
    vscode.expect_reply("In the first.")
    assert (shared_project / "made").exists()


def test_compacting_shows_the_summary(vscode, shared_project):
    shared_project.model.will(reads("src/calc.py"), says("It subtracts."), says("my-notes"))
    vscode.ask("look")
    vscode.expect_reply("It subtracts.")
    vscode.ask("/compact")
    expect(vscode.panel.locator(".aside").last).to_contain_text("my-notes")


def test_an_accepted_plan_is_implemented_in_agent_mode(vscode, shared_project):
    plan = "1. Change the **sign** in src/calc.py\n2. Check it"
    shared_project.model.will(
        uses("plan", plan=plan, commands=["make test"]),
        edits("src/calc.py", "a - b", "a + b"),
        says("Implemented."),
    )
    vscode.ask("/mode plan")
    expect(vscode.button("Mode: plan")).to_be_visible()
    vscode.ask("mend add")
    expect(vscode.card.locator("strong")).to_have_text("sign")
    vscode.screenshot("plan")
    vscode.button("Implement").click()
    expect(vscode.button("Mode: agent")).to_be_visible()
    vscode.button("Accept").click()
    vscode.expect_reply("Implemented.")
    assert "a + b" in (shared_project / "src/calc.py").read_text()


def test_the_answers_to_questions_reach_the_model(vscode, shared_project):
    questions = [
        {"question": "Which sign?", "options": ["plus", "times"]},
        {"question": "Also add?", "type": "multiple", "options": ["a test", "docs"]},
        {"question": "How many?", "type": "number"},
    ]
    shared_project.model.will(uses("question", title="Before I start", questions=questions))
    vscode.ask("go")
    for option in ("plus", "docs", "a test"):
        vscode.card.get_by_label(option, exact=True).check()
    vscode.card.get_by_label("How many?").fill("2")
    vscode.screenshot("question")
    vscode.button("Answer").click()
    vscode.expect_reply("Done.")
    assert shared_project.model.told == "Which sign? plus\nAlso add? a test, docs\nHow many? 2"


def test_the_board_shows_the_current_todo(vscode, shared_project):
    todos = [{"content": "Change the sign", "status": "in_progress"}, {"content": "Check it"}]
    shared_project.model.will(
        together(uses("todo", todos=todos), edits("src/calc.py", "a - b", "a + b"))
    )
    vscode.ask("go")
    expect(vscode.panel.get_by_label("Progress")).to_contain_text("Todos 0/2 Change the sign")


def test_a_secret_is_given_on_its_card(vscode, shared_project):
    shared_project.model.will(uses("secret_request", name="TOKEN", reason="To start the server."))
    vscode.ask("serve it")
    vscode.panel.get_by_label("The secret").fill("made-up-secret")
    vscode.button("Give it").click()
    vscode.expect_reply("Done.")
    expect(vscode.panel.locator(".tile.ok")).to_have_count(1)
    assert "made-up-secret" not in json.dumps(shared_project.model.requests)


@pytest.mark.slow
def test_a_child_agent_asks_in_the_panel_and_its_job_can_be_stopped(vscode, shared_project):
    shared_project.add({"shot.png": PNG})
    shared_project.model.child_will(
        "worker-1", reads("shot.png"), runs("sleep 600 > log", background=True), says("It serves.")
    )
    shared_project.model.will(
        uses("task", agent="worker", description="Start the server", prompt="Start it."),
        says("Started."),
    )
    vscode.ask("serve it")
    expect(vscode.card).to_contain_text("worker-1: Run this command?")
    expect(vscode.panel.locator(".nested").get_by_label("An image from Read")).to_be_visible()
    vscode.screenshot("child")
    vscode.button("Allow once").click()
    vscode.expect_reply("Started.")
    vscode.panel.get_by_role("button", name="Jobs: 1 running").click()
    vscode.screenshot("jobs")
    vscode.button("Stop command-1").click()
    expect(vscode.panel.get_by_role("button", name="Jobs:")).to_have_count(0)


def test_a_note_is_removed_from_the_memory(vscode, shared_project):
    shared_project.model.will(uses("memory", action="save", text="The user likes plus."))
    vscode.ask("remember it")
    vscode.expect_reply("Done.")
    vscode.ask("/memory")
    expect(vscode.panel.locator(".entry")).to_contain_text("The user likes plus.")
    vscode.button("Remove").click()
    expect(vscode.panel.locator(".entry")).to_have_count(0)
    vscode.button("Back to the chat").click()
    vscode.expect_reply("Done.")


def choose_model(code, *, current, wanted, provider):
    code.button(current).click()
    rows = code.page.locator(".quick-input-list .monaco-list-row")
    # The list fills after it opens, and then moves to the current model.
    expect(rows.and_(code.page.locator(".focused"))).to_contain_text(current)
    code.screenshot(f"models-{provider}")
    rows.filter(has_text=wanted).filter(has_text=provider).click()
    expect(code.button(wanted)).to_be_visible()


@pytest.fixture
def editors_model(vscode):
    """Choose the model that VS Code offers. The choice outlives a chat, so it is taken back."""
    choose_model(vscode, current="scripted", wanted="echo", provider="vscode")
    yield
    choose_model(vscode, current="echo", wanted="scripted", provider="openai")


def test_a_model_of_the_editor_can_use_tools(vscode, shared_project, editors_model):
    vscode.ask("read src/calc.py")
    vscode.expect_reply("It says: 1 def add(a, b):")
    expect(vscode.panel.locator(".meter")).to_contain_text("of 64K")
    assert shared_project.model.requests == []
