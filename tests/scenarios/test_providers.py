import asyncio
import json
import signal
import time

import httpx
import pytest

from creor.providers.base import Endpoint, Unreachable
from creor.providers.http import post_for_events
from support.formats import claude
from support.model import DONE, Answer, call_delta, delta, refuses, says, writes
from support.project import KEY

# These are the arguments of two calls to `write`.
A = json.dumps({"file_path": "a", "content": "a"})
B = json.dumps({"file_path": "b", "content": "b"})
WRITE = {"name": "write"}
END = [delta("tool_calls"), DONE]
STREAMS = {
    "no index": [call_delta("write", A, id="x"), call_delta("write", B, id="y"), *END],
    "no id": [call_delta("write", A, index=0), call_delta("write", B, index=1), *END],
    "neither": [call_delta("write", A), call_delta("write", B), *END],
    "always index 0": [
        call_delta("write", A, index=0, id="x"),
        call_delta("write", B, index=0, id="y"),
        *END,
    ],
    "one id twice": [
        call_delta("write", A, index=0, id="x"),
        call_delta("write", B, index=1, id="x"),
        *END,
    ],
    "interleaved": [
        call_delta("write", A[:9], index=0, id="x"),
        call_delta("write", B[:9], index=1, id="y"),
        call_delta(None, A[9:], index=0),
        call_delta(None, B[9:], index=1),
        *END,
    ],
    "no stream at all": [
        json.dumps(
            {
                "choices": [
                    {
                        "message": {
                            "tool_calls": [{"function": WRITE | {"arguments": x}} for x in (A, B)]
                        },
                        "finish_reason": "tool_calls",
                    }
                ]
            },
            indent=1,
        ).encode()
    ],
    "keep-alives, objects and stop": [
        b": ping\r\n\r\n",
        {"choices": [], "usage": {}},
        call_delta("write", json.loads(A), index=0, id="x"),
        call_delta("write", B, index=1, id="y"),
        delta("stop"),
        {"choices": [], "usage": {"prompt_tokens": 5, "prompt_tokens_details": None}},
    ],
}


@pytest.mark.parametrize("name", STREAMS)
def test_calls_as_real_servers_stream_them(project, name):
    project.turn(Answer(STREAMS[name]))
    assert project.files() == {"a": b"a", "b": b"b"}


def test_text_survives_any_split(project):
    data = json.dumps(delta(content="é\u2028"), ensure_ascii=False)
    event = f"data: {data}\n\n".encode()
    halves = [delta(content="\ud83d"), delta(content="\ude00")]
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}
    run = project.turn(Answer([*(bytes([byte]) for byte in event), *halves, usage, DONE]))
    assert run.of_type("message")[0]["text"] == "é\u2028😀"
    assert run.events[-1]["usage"].items() >= {"input_tokens": 7, "output_tokens": 2}.items()


def test_a_cut_off_call_is_never_run(project):
    run = project.turn(Answer([call_delta("write", A, index=0, id="x"), delta("length"), DONE]))
    assert (run.statuses, project.files()) == (["error"], {})
    assert "length limit" in project.model.told


def test_what_a_provider_needs_back_is_sent_back(project):
    signature = {"google": {"thought_signature": "s"}}
    call = call_delta("ls", "", index=0, id="x", extra_content=signature)
    project.turn(Answer([delta(reasoning_content="thought"), call, *END]))
    reply = project.model.requests[1]["messages"][2]
    assert (reply["reasoning_content"], reply["tool_calls"][0]["extra_content"]) == (
        "thought",
        signature,
    )


@pytest.mark.parametrize(
    "failure",
    [
        Answer([delta(content="I wi")]),
        Answer([delta(content="I wi"), {"error": {"message": "overloaded"}}]),
        Answer([b"data: {oops\n\n"]),
        refuses(429, "slow down", Retry_After="0.1"),
        refuses(503, "busy"),
        Answer([delta(content="I wi"), lambda: time.sleep(1.5), delta("stop")]),
    ],
)
def test_a_temporary_failure_is_tried_again(project, failure):
    project.configure(timeouts={"model_seconds": 1})
    run = project.turn(failure, writes("a", "a"))
    assert (len(run.of_type("retry")), (project / "a").read_text()) == (1, "a")
    assert project.model.requests[0] == project.model.requests[1]


@pytest.mark.parametrize(
    ("answers", "advice"),
    [
        ([refuses(401, f"Incorrect key {KEY}")], "Set OPENAI_API_KEY to a valid key"),
        ([refuses(404, "no such model")], "Check the model's name (scripted)"),
        ([refuses(429, "quota", Retry_After="86400")], "wait 86400 seconds"),
        ([refuses(429, "quota", Retry_After="Fri, 01 Jan 2100 00:00:00 GMT")], "asks to wait"),
        ([refuses(429, "insufficient_quota")], "no credit left"),
        ([refuses(500, "down", Retry_After="0.01")] * 6, "failed 6 times"),
        ([Answer([b"<p>"], headers={"Content-Type": "text/html"})], "web page"),
    ],
)
def test_a_permanent_failure_is_one_message_with_the_next_step(project, answers, advice):
    run = project.turn(*answers, code=1)
    [message] = run.stderr.splitlines()
    assert advice in message and KEY not in message + run.stdout
    assert len(project.model.requests) == len(answers)


def test_an_unreachable_server(project):
    project.env["OPENAI_BASE_URL"] = project.nowhere
    assert "Start the server" in project.turn(code=1).stderr


def test_a_connection_that_times_out_says_so():
    def time_out(request):
        raise httpx.ConnectTimeout("")  # A real timeout has no message either.

    async def send_request():
        endpoint = Endpoint(provider="team", model="any", base_url="http://models.invalid")
        async with httpx.AsyncClient(transport=httpx.MockTransport(time_out)) as client:
            await anext(post_for_events(client=client, endpoint=endpoint, path="/", body=b"{}"))

    with pytest.raises(Unreachable, match=r"at models\.invalid \(timed out\)"):
        asyncio.run(send_request())


def test_a_server_that_goes_away_is_waited_for_until_the_user_stops(project):
    leaving = writes("a", "a").after(project.model.close)
    project.model.will(Answer(leaving.pieces, headers={"Connection": "close"}))
    process = project.spawn("exec", "--json", "--auto", "low", "go")
    events = map(json.loads, process.stdout)
    assert "Cannot reach" in next(e for e in events if e["type"] == "retry")["cause"]
    process.send_signal(signal.SIGINT)
    assert (list(events)[-1]["reason"], process.wait()) == ("cancelled", 130)


def test_a_reply_that_is_cut_off_goes_on_twice(project):
    run = project.turn(*[Answer([delta(content="and"), delta("length"), DONE])] * 3)
    assert "length limit" in project.model.told and len(project.model.requests) == 3
    assert "length limit" in run.of_type("notice")[0]["text"]


def test_with_no_model_it_says_what_to_set(project):
    project.forget_model()
    message = project.turn(code=2).stderr
    assert "ANTHROPIC_API_KEY" in message and "Ollama" in message


@pytest.mark.parametrize("variable", ["OLLAMA_HOST", "LMSTUDIO_BASE_URL", "LLAMA_SERVER_BASE_URL"])
def test_a_local_server_is_found(project, variable):
    project.forget_model()
    project.env[variable] = f"127.0.0.1:{project.model.server_port}"
    project.turn(says("hi"))
    assert (project.model.requests[0]["model"], project.model.keys) == ("scripted", [None])


def test_a_key_in_the_environment_is_enough(project):
    project.forget_model()
    project.model.names = []
    project.env |= {
        "ANTHROPIC_API_KEY": f" {KEY}\n",
        "ANTHROPIC_BASE_URL": project.model.url.removesuffix("/v1"),
    }
    project.turn(claude("hi"))
    assert project.model.requests[0]["model"].startswith("claude-")
    assert project.model.keys == [KEY]


def test_a_projects_provider_needs_trust(project):
    project.forget_model()
    project.env["TEAM_KEY"] = KEY
    project.configure(
        model="team/m",
        providers={"team": {"base_url": project.model.url, "api_key_env": "TEAM_KEY"}},
    )
    project.turn(flags=[], code=2)
    assert project.model.requests == []
    project.turn(flags=["--trust"])
    assert project.model.keys == [f"Bearer {KEY}"]
