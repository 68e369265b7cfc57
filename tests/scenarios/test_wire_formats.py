import json

import pytest

from support.formats import claude, gpt, gpt_calls, gpt_says
from support.model import DONE, Answer, call_delta, delta, reads, refuses, says
from support.project import KEY, PNG

READ = ("read", '{"file_path": "a.txt"}')


@pytest.fixture
def project(project):
    """Point every provider at the scripted server."""
    names = ("anthropic", "gemini", "openrouter", "deepseek", "mistral", "gpt")
    providers = {name: {"base_url": project.model.url} for name in names}
    providers["gpt"]["format"] = "responses"
    project.configure_user(providers=providers)
    project.env |= {"ANTHROPIC_API_KEY": KEY, "CREOR_MODEL": "anthropic/claude-opus-5-5"}
    return project.add({"a.txt": "tulip\n", "a.png": PNG})


def block_types(request):
    return [[block["type"] for block in message["content"]] for message in request["messages"]]


def test_anthropic_gets_its_thinking_back_and_caches_the_prefix(project):
    usage = {
        "input_tokens": 0,
        "cache_read_input_tokens": 50_000,
        "cache_creation_input_tokens": 1000,
    }
    run = project.turn(
        claude("Looking.", thinking="", call=READ),
        claude(thinking="an image too", call=("read", '{"file_path": "a.png"}')),
        claude("It says tulip.", usage=usage),
        flags=["--effort", "high"],
    )
    assert [event["text"] for event in run.of_type("reasoning")] == ["an image too"]
    last = project.model.requests[-1]
    assert (last["thinking"]["type"], last["output_config"]) == ("adaptive", {"effort": "high"})
    assert block_types(last)[1::2] == [["thinking", "text", "tool_use"], ["thinking", "tool_use"]]
    assert last["messages"][-1]["content"][0]["content"][1]["source"]["media_type"] == "image/png"
    marked = ["cache_control" in m["content"][-1] for m in last["messages"]]
    assert marked == [False, False, True, False, True] and "cache_control" in last["system"][0]
    assert project.model.keys == [KEY] * 3
    meter = run.of_type("usage")[-1]
    assert (meter["context_tokens"], meter["cached_tokens"]) == (52_000, 50_000)
    assert meter["context_limit"] == 1_000_000
    # A million tokens cost $4 as input, $0.20 from the cache, $5 into it and $20 as output.
    assert meter["total"]["cost"] == pytest.approx((20 * 4 + 10_000 + 5000 + 3000 * 20) / 1e6)


def test_a_thought_never_goes_back_under_another_prefix(project):
    project.turn(claude("One.", thinking="first"))
    plan = ["--continue", "--mode", "plan"]
    project.turn(claude(thinking="second", call=READ), claude("Two."), flags=plan)
    assert block_types(project.model.requests[-1])[1::2] == [["text"], ["thinking", "tool_use"]]
    project.turn(claude("Three."), flags=["--continue"])
    assert len(project.model.requests) == 4  # The server rejected none of them.


def test_a_refused_thought_is_left_out_from_then_on(project):
    refusal = refuses(400, "Invalid `signature` in `thinking` block.")
    project.turn(
        claude(thinking="first", call=READ),
        refusal,
        claude(thinking="second", call=("ls", "")),
        claude("Done."),
    )
    assert block_types(project.model.requests[-1])[1::2] == [["tool_use"], ["thinking", "tool_use"]]


def test_an_older_claude_gets_a_budget_in_place_of_adaptive_thinking(project):
    refusal = refuses(400, "adaptive thinking is not supported on this model")
    run = project.turn(refusal, claude(call=READ), claude("Done."), flags=["--effort", "low"])
    budget = {"type": "enabled", "budget_tokens": 1024}
    assert [request["thinking"] for request in project.model.requests[1:]] == [budget] * 2
    assert not run.of_type("notice")


def test_anthropics_stream_can_fail_be_cut_off_or_be_stopped(project):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    write = ("write", '{"file_path": "b", "content": "half"}')
    run = project.turn(
        Answer([error]),
        claude(call=write, stop="max_tokens"),
        claude(call=write, stop="refusal"),
        code=1,
    )
    assert "Overloaded" in run.of_type("retry")[0]["cause"] and "content filter" in run.stderr
    assert run.statuses == ["error"] and not (project / "b").exists()


def test_responses_get_their_items_back_as_they_ended(project):
    summary = [{"type": "summary_text", "text": "Look first."}]
    thought = {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "sealed"}
    items = [
        thought,
        gpt_says("Looking.", phase="commentary"),
        gpt_calls("c1", "read", file_path="a.txt"),
    ]
    half = gpt_calls("c2", "write", file_path="b", content="half")
    run = project.turn(
        refuses(400, "Your organization must be verified to generate reasoning summaries."),
        gpt(*items),
        gpt(cut_off=half),
        gpt(gpt_says("Tulip.")),
        flags=["--model", "gpt/any", "--effort", "medium", "--auto", "low"],
    )
    last = project.model.requests[-1]
    assert last["input"][1:4] == items and last["reasoning"] == {"effort": "medium"}
    assert last["input"][4] == {
        "type": "function_call_output",
        "call_id": "c1",
        "output": "1\ttulip",
    }
    assert (run.statuses, (project / "b").exists()) == (["ok", "error"], False)
    assert run.of_type("reasoning")[0]["text"] == "Look first."
    assert run.events[-1]["usage"]["cached_tokens"] == 60


def test_one_session_passes_through_every_provider(project):
    def continue_with(model, *answers):
        project.turn(*answers, flags=["--continue", "--model", model])
        return project.model.requests[-len(answers)]

    project.turn(claude(thinking="private-1", call=READ), claude("One."))
    thought = {"type": "reasoning", "summary": [], "encrypted_content": "private-2"}
    continue_with(
        "gpt/any", gpt(thought, gpt_calls("call_" + "x" * 24, "ls")), gpt(gpt_says("Two."))
    )
    odd = call_delta("no such.tool", "{oops", index=0, id="functions.ls:0")
    stream = Answer([delta(reasoning_content="private-3"), odd, delta("tool_calls"), DONE])
    replies = continue_with("deepseek/any", stream, says("Three."))["messages"]
    assert all("reasoning_content" in m for m in replies if m["role"] == "assistant")

    messages = continue_with("gemini/any", says("Four."))["messages"]
    calls = [call for message in messages for call in message.get("tool_calls", [])]
    assert all(call["extra_content"]["google"]["thought_signature"] for call in calls)
    request = continue_with("mistral/any", reads("a.png"), says("Five."))
    ids = [m["tool_call_id"] for m in request["messages"] if m["role"] == "tool"]
    assert len(ids) == 3 and all(len(each) == 9 and each.isalnum() for each in ids)
    roles = [message["role"] for message in project.model.requests[-1]["messages"]]
    assert roles[-3:] == ["tool", "assistant", "user"] and "private" not in json.dumps(request)

    sent = json.dumps(continue_with("anthropic/claude-opus-5-5", claude("Six.")))
    assert all(word in sent for word in ("One.", "Two.", "Three.", "Four.", "Five.", "private-1"))
    assert "private-2" not in sent and "private-3" not in sent


def test_openrouter_gets_its_signed_thoughts_back_whole(project):
    piece = {"type": "reasoning.text", "index": 0}
    pieces = [piece | {"text": "Look "}, piece | {"text": "first."}, piece | {"signature": "s"}]
    stream = [delta(reasoning=each.get("text"), reasoning_details=[each]) for each in pieces]
    paid = {"choices": [], "usage": {"prompt_tokens": 9, "cost": 0.25}}
    run = project.turn(
        Answer([*stream, call_delta("ls", "", index=0, id="x"), delta("tool_calls"), paid, DONE]),
        flags=["--model", "openrouter/anthropic/any", "--effort", "low"],
    )
    request = project.model.requests[-1]
    whole = piece | {"text": "Look first.", "signature": "s"}
    assert request["messages"][2]["reasoning_details"] == [whole]
    assert (request["reasoning"], "cache_control" in request) == ({"effort": "low"}, True)
    assert run.events[-1]["usage"]["cost"] == 0.25


def test_what_a_model_cannot_take_is_left_out_and_the_user_is_told(project):
    run = project.turn(
        refuses(400, "Unsupported parameter: reasoning_effort"),
        reads("a.png"),
        refuses(500, "image input is not supported"),
        Answer([delta(reasoning_content="hm"), *reads("a.txt").pieces]),
        refuses(400, "messages.4: property 'reasoning_content' is unsupported"),
        flags=["--model", "openai/scripted", "--effort", "high"],
    )
    first, second = (notice["text"] for notice in run.of_type("notice"))
    assert "no effort setting" in first and "no images" in second
    sent = json.dumps(project.model.requests[-1])
    assert "reasoning_" not in sent and "image_url" not in sent and "cannot see it" in sent
    assert len(project.model.requests) == 6


@pytest.mark.parametrize(
    ("provider", "path", "answer", "advice"),
    [
        (
            "ollama",
            "/api/ps",
            {"models": [{"name": "m:latest", "context_length": 4096}]},
            "OLLAMA_",
        ),
        (
            "lmstudio",
            "/api/v0/models",
            {"data": [{"id": "m", "loaded_context_length": 4096}]},
            "Load",
        ),
        ("openai", "/v1/models", {"data": [{"id": "m", "max_model_len": 4096}]}, "16,000"),
    ],
)
def test_a_small_context_is_warned_of_once(project, provider, path, answer, advice):
    project.env |= dict.fromkeys(["OLLAMA_HOST", "LMSTUDIO_BASE_URL"], project.model.url)
    reply = reads("a.txt")
    if provider == "openai":
        project.model.pages[path] = answer
    else:  # These servers know the limit only once a request has loaded the model.
        reply = reply.after(lambda: project.model.pages.update({path: answer}))
    run = project.turn(reply, flags=["--model", f"{provider}/m", "--enabled-tools", "read"])
    [notice] = run.of_type("notice")
    assert "only 4,096 tokens" in notice["text"] and advice in notice["text"]
