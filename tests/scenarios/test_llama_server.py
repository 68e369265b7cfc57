import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from support.programs import free_port, need, server
from support.tiny_model import tiny_model

pytestmark = [pytest.mark.xdist_group("llama"), pytest.mark.timeout(600)]

INPUT = {"file_path": "note.txt"}
CALL = {"name": "read", "arguments": json.dumps(INPUT)}
SCHEMA = {
    "type": "object",
    "properties": {"file_path": {"type": "string", "enum": ["note.txt"]}},
    "required": ["file_path"],
}
EXAMPLES = {
    "/v1/chat/completions": [
        {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": CALL}]},
        {"role": "tool", "tool_call_id": "a", "content": "Try again."},
    ],
    "/v1/responses": [
        {"type": "function_call", "call_id": "a", **CALL},
        {"type": "function_call_output", "call_id": "a", "output": "Try again."},
    ],
    "/v1/messages": [
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "a", "name": "read", "input": INPUT}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Try again."}],
        },
    ],
}


def steer(path, request):
    """So small a model must be shown and made to call."""
    messages = request.get("messages") or request["input"]
    answering = "tulip" in json.dumps(messages[-1])
    first = path == "/v1/chat/completions"
    messages[first:first] = [messages[first], *EXAMPLES[path]] * 2
    tool = request["tools"][0].get("function", request["tools"][0])
    tool["input_schema" if "input_schema" in tool else "parameters"] = SCHEMA
    choice = "none" if answering else "required"
    if path == "/v1/messages":
        choice = {"type": "none" if answering else "any"}
        request |= {"tools": []} if answering else {}
    limit = "max_output_tokens" if path == "/v1/responses" else "max_tokens"
    more = {"temperature": 0, limit: 16 if answering else 60, "parallel_tool_calls": False}
    return request | more | {"tool_choice": choice}


def steering_proxy(upstream):
    """The server's stream comes back byte for byte."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self._relay(httpx.get(upstream + self.path, trust_env=False))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = steer(self.path, request)
            self._relay(httpx.post(upstream + self.path, json=body, timeout=120, trust_env=False))

        def _relay(self, response):
            self.send_response(response.status_code)
            self.end_headers()
            self.wfile.write(response.content)

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    port, folder = str(free_port()), tmp_path_factory.mktemp("llama")
    command = [need("llama-server"), "-m", tiny_model(), "--jinja", "-c", "4096", "-t", "1"]
    command += ["--host", "127.0.0.1", "--port", port]
    url = f"http://127.0.0.1:{port}"
    with server(command, f"{url}/health", folder / "log", env={"HOME": str(folder)}):
        yield url


def through(project, url, wire_format):
    project.configure_user(
        providers={"llama-server": {"base_url": f"{url}/v1", "format": wire_format}}
    )
    project.forget_model()


@pytest.mark.parametrize("wire_format", ["chat", "responses", "messages"])
@pytest.mark.slow
def test_a_tool_call_and_its_result_pass_through_a_real_server(project, llama, wire_format):
    project.add({"note.txt": "The password is tulip.\n"})
    with steering_proxy(llama) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        through(project, f"http://127.0.0.1:{proxy.server_port}", wire_format)
        flags = ["--enabled-tools", "read", "--effort", "low", "--max-turns", "2"]
        run = project.creor("exec", "--json", *flags, "Read note.txt with the tool.")
        proxy.shutdown()
    assert [(e["tool"], e["output"]) for e in run.of_type("tool_end")] == [
        ("read", "1\tThe password is tulip.")
    ]
    assert run.of_type("message")[-1]["text"].strip() and not run.events[-1]["error"]
    assert run.events[-1]["usage"]["input_tokens"] > 200
    assert "only 4,096 tokens" in run.of_type("notice")[0]["text"]


@pytest.mark.parametrize("wire_format", ["chat", "responses", "messages"])
@pytest.mark.slow
def test_a_real_overflow_is_known_for_one(project, llama, wire_format):
    through(project, llama, wire_format)
    assert "Compaction cannot make room" in project.turn(prompt="word " * 6000, code=1).stderr
