import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from support.programs import free_port, need, server
from support.tiny_model import tiny_model

CALL = {"name": "read", "arguments": '{"file_path": "note.txt"}'}
EXAMPLE = [
    {"role": "assistant", "tool_calls": [{"id": "shown", "type": "function", "function": CALL}]},
    {"role": "tool", "tool_call_id": "shown", "content": "Try again."},
]


def steering_proxy(upstream):
    """So small a model must be shown and made to call. Its stream comes back byte for byte."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self._relay(httpx.get(upstream + self.path, trust_env=False))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answering = request["messages"][-1]["role"] == "tool"
            request |= {"temperature": 0, "max_tokens": 16 if answering else 60}
            request["tool_choice"] = "none" if answering else "required"
            request["parallel_tool_calls"] = False
            prompt = request["messages"][1]
            request["messages"][1:1] = [prompt, *EXAMPLE] * 2
            parameters = request["tools"][0]["function"]["parameters"]
            parameters["properties"] = {"file_path": {"type": "string", "enum": ["note.txt"]}}
            self._relay(
                httpx.post(upstream + self.path, json=request, timeout=120, trust_env=False)
            )

        def _relay(self, response):
            self.send_response(response.status_code)
            self.end_headers()
            self.wfile.write(response.content)

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


@pytest.mark.timeout(600)
def test_a_tool_call_and_its_result_pass_through_a_real_server(project):
    port = str(free_port())
    command = [
        need("llama-server"),
        "-m",
        tiny_model(),
        "--jinja",
        "--host",
        "127.0.0.1",
        "--port",
        port,
    ]
    url = f"http://127.0.0.1:{port}"
    with (
        server(
            [*command, "-c", "4096", "-t", "1"],
            f"{url}/health",
            project.folder / "log",
            env=project.env,
        ),
        steering_proxy(url) as proxy,
    ):
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        project.add({"note.txt": "The password is tulip.\n"}).forget_model()
        project.env["LLAMA_SERVER_BASE_URL"] = f"http://127.0.0.1:{proxy.server_port}"
        run = project.turn(flags=["--enabled-tools", "read"], prompt="Read note.txt with the tool.")
        proxy.shutdown()
    assert (run.last["tool"], run.last["output"]) == ("read", "1\tThe password is tulip.")
    assert run.of_type("message")[-1]["text"].strip()
    assert run.events[-1]["usage"]["input_tokens"] > 200
