"""A model that follows a script, served over real HTTP in the Chat Completions format."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass
class Answer:
    """Pieces go out in order: a dict as an event, bytes as they are. A function is called."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=dict)

    def after(self, action):
        """Does something while the model "thinks"."""
        return Answer([action, *self.pieces], self.status, self.headers)


DONE = b"data: [DONE]\n\n"


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def call_delta(name, arguments, **keys):
    function = {"name": name, "arguments": arguments} if name else {"arguments": arguments}
    return delta(tool_calls=[{"function": function, **keys}])


def says(*parts):
    """A function among the parts holds the stream until it returns."""
    pieces = [part if callable(part) else delta(content=part) for part in parts]
    return Answer([*pieces, delta("stop"), DONE])


def together(*answers, text=None):
    """One reply with the calls of several."""
    fragments = [answer.pieces[0]["choices"][0]["delta"]["tool_calls"][0] for answer in answers]
    calls = [delta(tool_calls=[each | {"index": n}]) for n, each in enumerate(fragments)]
    return Answer([delta(content=text), *calls, delta("tool_calls"), DONE])


def uses(tool, /, **arguments):
    fragment = call_delta(tool, json.dumps(arguments), index=0, id=uuid4().hex[:9])
    return Answer([fragment, delta("tool_calls"), DONE])


def reads(name, **more):
    return uses("read", file_path=name, **more)


def edits(name, old, new, **more):
    return uses("edit", file_path=name, old_string=old, new_string=new, **more)


def writes(name, content):
    return uses("write", file_path=name, content=content)


def runs(command, **more):
    return uses("bash", command=command, **more)


def refuses(status, message, **headers):
    return Answer([json.dumps({"error": {"message": message}}).encode()], status, headers)


def check_history(request):
    """What a real provider insists on."""
    json.dumps(request, ensure_ascii=False).encode()
    owed = []
    for message in request["messages"]:
        if message["role"] == "tool":
            assert owed and message["tool_call_id"] == owed.pop(0), "a result is out of place"
            continue
        assert not owed, "a call has no result"
        owed = [call["id"] for call in message.get("tool_calls", [])]
        assert len(set(owed)) == len(owed)
        for call in message.get("tool_calls", []):
            json.loads(call["function"]["arguments"])
    assert not owed, "a call has no result"


def agent_of(request):
    found = re.search(r"You are (\S+), a child agent", str(request.get("messages", [""])[0]))
    return found[1] if found else "main"


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        listing = {"data": [{"id": name} for name in self.server.names]}
        page = self.server.pages.get(self.path, listing)
        if self.path.endswith("/models") and self.server.listings:
            self._send(self.server.listings.popleft())
        else:
            self._send(Answer([json.dumps(page).encode()]))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        self.server.keys.append(self.headers["Authorization"] or self.headers["x-api-key"])
        self.server.paths.append(self.path)
        self.server.headers.append(self.headers)
        self.server.requests.append(request)
        script = self.server.children.get(agent_of(request), self.server.script)
        answer = script.popleft() if script else says("Done.")
        self._send(answer(request) if callable(answer) else answer)

    def _send(self, answer):
        self.send_response(answer.status)
        for name, value in {"Transfer-Encoding": "chunked", **answer.headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for piece in answer.pieces:
            if callable(piece):
                piece()
                continue
            data = piece if isinstance(piece, bytes) else f"data: {json.dumps(piece)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.headers = []
        self.listings = deque()  # These answer the next requests for the list of models.
        self.script, self.requests, self.keys = deque(), [], []
        self.paths, self.pages, self.children = [], {}, {}
        self.names = ["nomic-embed-text", "scripted"]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def will(self, *answers):
        """A function among them makes its answer from the request."""
        self.script.extend(answers)

    def child_will(self, name, *answers):
        self.children[name] = deque(answers)

    def requests_of(self, name):
        return [request for request in self.requests if agent_of(request) == name]

    @property
    def told(self):
        """What the model was sent after its last reply."""
        messages = self.requests[-1]["messages"]
        start = max((n for n, m in enumerate(messages) if m["role"] == "assistant"), default=0)
        return "\n".join(str(message["content"]) for message in messages[start + 1 :])

    def handle_error(self, *_):
        pass  # a cancelled turn hangs up

    def close(self):
        self.shutdown()
        self.server_close()
