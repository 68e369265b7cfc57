"""Replies that are not what they seem, and requests that a server cannot take as they are."""

import json
import random

import pytest

from creor.providers.thinking_tags import ThinkingTagSplitter
from support.formats import claude
from support.model import DONE, Answer, delta, reads, refuses, says, together, writes
from support.project import KEY, PNG

CALLS_AS_TEXT = [
    "I will write it.\n<function=write>\n<parameter=file_path>a</parameter>\n</function>",
    '<tool_call>{"name": "write", "arguments": {}}</tool_call>',
    '[TOOL_CALLS]write{"file_path": "a"}',
    '```json\n{"name": "write", "arguments": {"file_path": "a"}}\n```',
]


def texts_of(run, kind):
    return "".join(event["text"] for event in run.of_type(kind))


def use_claude(project):
    project.env |= {
        "ANTHROPIC_BASE_URL": project.model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CREOR_MODEL": "anthropic/claude-opus-5-5",
    }


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("\n<think>a < b</think>\n\nIt is <b>.", "a < b", "It is <b>."),
        ("<thought>One.</thought><think>Two.</think>Yes", "One.Two.", "Yes"),
        ("<think>It never ends</thi", "It never ends</thi", ""),
        (" Use <think>this</think>.", "", " Use <think>this</think>."),
        ("<thin", "", "<thin"),
    ],
)
def test_thinking_tags_are_found_however_the_text_is_split(text, reasoning, answer):
    for seed in range(30):
        cuts = sorted(random.Random(seed).choices(range(len(text)), k=seed))
        thoughts, words = [], []
        splitter = ThinkingTagSplitter(thoughts.append, words.append)
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            splitter.feed(text[start:end])
        splitter.end()
        assert ("".join(thoughts), "".join(words)) == (reasoning, answer)


def test_thinking_in_tags_is_shown_as_reasoning_and_not_sent_back(project):
    run = project.turn(says("<thi", "nk>Two and two.</th", "ink>\n\nFour."))
    assert (texts_of(run, "reasoning"), texts_of(run, "message")) == ("Two and two.", "Four.")
    project.turn(flags=["--continue"])
    assert "Two and two" not in json.dumps(project.model.requests[-1])


@pytest.mark.parametrize("text", [*CALLS_AS_TEXT, "<think>I should write it.</think>"])
def test_a_reply_that_is_no_answer_is_asked_for_again(project, text):
    project.turn(says(text), writes("a", "a"))
    assert project.files() == {"a": b"a"}


def test_a_model_that_keeps_writing_calls_as_text_fails_the_turn(project):
    run = project.turn(*[says(CALLS_AS_TEXT[0])] * 3, code=1)
    assert "writes its tool calls as text" in run.error


def test_an_answer_about_call_markup_is_an_answer(project):
    project.turn(says(f"Qwen writes `<tool_call>`:\n```\n{CALLS_AS_TEXT[0]}\n```\nThat is all."))
    assert len(project.model.requests) == 1


@pytest.mark.parametrize(
    "ending",
    [
        {"finish_reason": "MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "stop", "native_finish_reason": "UNEXPECTED_TOOL_CALL"},
    ],
)
def test_a_finish_reason_that_means_failure_is_retried(project, ending):
    run = project.turn(Answer([delta(content="I will"), {"choices": [ending]}, DONE]))
    assert len(run.of_type("retry")) == 1


def test_an_unknown_finish_reason_is_told(project):
    run = project.turn(Answer([delta(content="I will"), delta("suspended"), DONE]))
    assert "`suspended`" in texts_of(run, "notice")


def test_anthropics_new_blocks_are_skipped_and_its_refusal_is_explained(project):
    use_claude(project)
    start = {"type": "content_block_start", "index": 7, "content_block": {"type": "new_tool_use"}}
    piece = {"type": "input_json_delta", "partial_json": "{}"}
    extension = {"type": "content_block_delta", "index": 7, "delta": piece}

    def with_new_block(request):
        first, *rest = claude("Hello.", thinking="Hm.")(request).pieces
        return Answer([first, start, extension, *rest])

    assert texts_of(project.turn(with_new_block), "message") == "Hello."
    details = {"type": "refusal", "category": "cyber", "explanation": "This looks like malware."}
    refusal = {
        "type": "message_delta",
        "delta": {"stop_reason": "refusal", "stop_details": details},
    }
    run = project.turn(Answer([refusal, {"type": "message_stop"}]), flags=["--continue"], code=1)
    assert "This looks like malware." in run.error
    assert "new_tool_use" not in json.dumps(project.model.requests[-1])


def test_a_request_that_is_too_large_keeps_its_newest_images(project):
    project.add({f"{number}.png": PNG + bytes([number]) for number in range(4)})

    def takes_two_images(request):
        if json.dumps(request).count("data:image") > 2:
            return refuses(413, "Payload Too Large")
        return says("Done.")

    reading = together(*(reads(f"{number}.png") for number in range(4)))
    run = project.turn(reading, takes_two_images, takes_two_images)
    results = [m["content"] for m in project.model.requests[-1]["messages"] if m["role"] == "tool"]
    assert ["too large" in result for result in results] == [True, True, False, False]
    assert "without 2 earlier images" in texts_of(run, "notice")


def test_loading_a_tool_keeps_claudes_prefix_and_thinking(project):
    use_claude(project)
    search = ("tool_search", '{"query": "webfetch read"}')
    project.turn(claude(thinking="I need a tool.", call=search), claude("Done."))
    first, second = project.model.requests
    assert second["tools"][: len(first["tools"])] == first["tools"]
    assert (second["tools"][-1]["name"], second["tools"][-1]["defer_loading"]) == ("webfetch", True)
    assert second["messages"][1]["content"][0]["thinking"] == "I need a tool."
    result, text = second["messages"][2]["content"]
    assert result["content"] == [{"type": "tool_reference", "tool_name": "webfetch"}]
    assert text["text"].startswith("Loaded webfetch")


def test_a_gateway_that_cannot_defer_tools_gets_ordinary_ones(project):
    use_claude(project)
    refusal = refuses(400, "tools.12.custom.defer_loading: Extra inputs are not permitted")
    project.turn(refusal, claude(call=("tool_search", '{"query": "webfetch"}')), claude("Done."))
    last = project.model.requests[-1]
    assert last["tools"][-1]["name"] == "webfetch"
    assert "defer_loading" not in json.dumps(last) and "tool_reference" not in json.dumps(last)


@pytest.mark.parametrize(
    ("model", "has_marks"),
    [("~anthropic/claude-opus-latest", True), ("openrouter/auto", True), ("qwen/qwen3", False)],
)
def test_claude_gets_cache_marks_under_any_name_at_openrouter(project, model, has_marks):
    project.configure_user(providers={"openrouter": {"base_url": project.model.url}})
    project.turn(flags=["--model", f"openrouter/{model}"])
    assert ("cache_control" in project.model.requests[0]) == has_marks
