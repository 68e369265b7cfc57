"""An LSP client that shares no code with the server."""

import itertools
import json
import queue
import threading
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

# These options make an editor with a plugin. Without them, it speaks only standard LSP.
RICH = {"creor/events": True, "creor/cards": True, "creor/save": True}
# For each position encoding, this gives Python's codec and the bytes in one column.
CODECS = {"utf-16": ("utf-16-le", 2), "utf-8": ("utf-8", 1)}
WARNING = 2


class RequestFailed(Exception):
    pass


class Editor:
    """Starts `creor serve`, and acts as its editor. It handles messages only while it waits."""

    def __init__(
        self, project, options=None, encoding="utf-16", shows_documents=True, folders=(), flags=()
    ):
        self.project = project
        self.buffers = {}  # The keys are URIs.
        self.diagnostics = {}  # The keys are URIs.
        self.received = []  # These are the messages since the last `chat`.
        self.prompts = []  # These are still unanswered, oldest first.
        self.cards = {}  # These approvals wait. The keys are their IDs.
        self.format_on_save = lambda text: text
        # Neovim skips a stale edit, and still says that it has applied it.
        self.skips_edits = False
        self.answers_edits = True
        self.has_prompts = True
        self.python_interpreter = None
        self.session_id = None
        self._codec, self._unit = CODECS[encoding]
        self._numbers = itertools.count(1)  # Request IDs and document versions come from this.
        self._answers = {}
        self._inbox = queue.Queue()
        self.server = project.start("serve", "--stdio", *flags)
        threading.Thread(target=self._read, daemon=True).start()
        capabilities = {
            "general": {"positionEncodings": [encoding]},
            "window": {"workDoneProgress": True, "showDocument": {"support": shows_documents}},
            "workspace": {"applyEdit": True, "workspaceEdit": {"documentChanges": True}},
        }
        self.request(
            "initialize",
            processId=None,
            rootUri=project.root.as_uri(),
            workspaceFolders=[self.folder(name) for name in folders] or None,
            capabilities=capabilities,
            initializationOptions={"trusted": True} | (options or {}),
        )
        self.notify("initialized")

    def uri(self, name):
        return (self.project / name).as_uri()

    def folder(self, name):
        return {"uri": self.uri(name), "name": name}

    def text(self, name):
        return self.buffers[self.uri(name)]

    def open(self, name, text=None):
        text = (self.project / name).read_bytes().decode() if text is None else text
        self.buffers[self.uri(name)] = text
        document = {"uri": self.uri(name), "languageId": "text", "version": 0, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)

    def type(self, name, line, character, text):
        place = {"line": line, "character": character}
        self._change(self.uri(name), [{"range": {"start": place, "end": place}, "newText": text}])

    def retype(self, name, text):
        self._replace(self.uri(name), text)

    def save(self, name):
        self._save(self.uri(name))

    def chat(self, *answers, prompt="go", **more):
        """Start a turn in which the model gives these answers. This does not wait for its end."""
        self.project.model.will(*answers)
        self.received.clear()
        argument = {"prompt": prompt, "sessionId": self.session_id, **more}
        self.session_id = self.command("creor.chat", argument)["sessionId"]

    def command(self, name, *arguments):
        return self.request("workspace/executeCommand", command=name, arguments=list(arguments))

    def sent(self, method):
        """Return the parameters of each message of that method which the server has sent."""
        return [message["params"] for message in self.received if message.get("method") == method]

    def events(self, kind):
        events = [params["event"] for params in self.sent("creor/event")]
        return [event for event in events if event["type"] == kind]

    def finish(self):
        """Wait for the turn's end. Return its event, or in a plain editor its last message."""

        def endings():
            if events := self.events("turn_end"):
                return events
            return [shown for shown in self.sent("window/showMessage") if shown["type"] != WARNING]

        return self.until(endings)[-1]

    def marks(self, name):
        """Wait until the file has diagnostics, and return them."""
        return self.until(lambda: self.diagnostics.get(self.uri(name)))

    def actions(self, name, mark):
        """Return the commands of the code actions at a diagnostic, by their titles."""
        found = self.request(
            "textDocument/codeAction",
            textDocument={"uri": self.uri(name)},
            range=mark["range"],
            context={"diagnostics": [mark]},
        )
        return {action["title"]: action["command"] for action in found}

    def act(self, name, title, index=0):
        """Run the code action with that title, at one of the file's diagnostics."""
        command = self.actions(name, self.marks(name)[index])[title]
        self.command(command["command"], *command["arguments"])

    def choose(self, title):
        """Answer the oldest prompt, and return its text. None dismisses it."""
        prompt = self.until(lambda: self.prompts).pop(0)
        assert title is None or {"title": title} in prompt["params"]["actions"]
        self._write(id=prompt["id"], result=None if title is None else {"title": title})
        return prompt["params"]["message"]

    def card(self):
        """Wait for an approval, and return the oldest one."""
        return next(iter(self.until(lambda: self.cards).values()))

    def answer(self, choice, **more):
        """Answer the oldest approval, wait until it has ended, and return it."""
        card = self.card()
        self.request("creor/answer", approval_id=card["id"], decision={"choice": choice, **more})
        self.until(lambda: card["id"] not in self.cards)
        return card

    def decide(self, path=None, hunk=None, *, accept, **more):
        """Decide on the card. `hunk` counts all the hunks of the file from 0, decided or not."""
        self.request("creor/decide", **self._place(path, hunk), accept=accept, **more)

    def undecide(self, path=None, hunk=None):
        self.request("creor/undecide", **self._place(path, hunk))

    def amend(self, path, text):
        self.request("creor/amend", approval_id=self.card()["id"], path=path, text=text)

    def reviewed(self, path):
        return next(file for file in self.card()["review"] if file["diff"]["path"] == path)

    def _place(self, path, hunk):
        hunk_id = None if hunk is None else self.reviewed(path)["diff"]["hunks"][hunk]["id"]
        return {"approval_id": self.card()["id"], "path": path, "hunk_id": hunk_id}

    def notify(self, method, **params):
        self._write(method=method, params=params)

    def request(self, method, **params):
        return self.result_of(self.start_request(method, **params))

    def start_request(self, method, **params):
        """Send a request without waiting for its answer, and return its ID."""
        request_id = next(self._numbers)
        self._write(id=request_id, method=method, params=params or None)
        return request_id

    def is_answered(self, request_id):
        return request_id in self._answers

    def result_of(self, request_id):
        answer = self.until(lambda: self._answers.get(request_id))
        if "error" in answer:
            raise RequestFailed(answer["error"]["message"])
        return answer["result"]

    def until(self, condition, seconds=20):
        """Handle the server's messages until `condition` gives a true value, and return that."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"it did not happen; last: {self.received[-3:]}"
            try:
                self._take(self._inbox.get(timeout=0.02))
            except queue.Empty:
                continue
        return value

    def _take(self, message):
        self.received.append(message)
        params = message.get("params")
        result = None
        match message.get("method"):
            case None:
                self._answers[message["id"]] = message
                return
            case "window/showMessageRequest" if not self.has_prompts:
                self._write(id=message["id"], error={"code": -32601, "message": "not found"})
                return
            case "window/showMessageRequest":
                self.prompts.append(message)
                return
            case "textDocument/publishDiagnostics":
                self.diagnostics[params["uri"]] = params["diagnostics"]
            case "creor/approval":
                self.cards[params["approval"]["id"]] = params["approval"]
            case "creor/approvalEnd":
                del self.cards[params["approval_id"]]
            case "window/showDocument":
                result = {"success": True}
            case "creor/pythonInterpreter":
                result = self.python_interpreter
            case "creor/save":
                self._replace(params["uri"], self.format_on_save(self.buffers[params["uri"]]))
                self._save(params["uri"])
                result = True
            case "workspace/applyEdit" if not self.answers_edits:
                return
            case "workspace/applyEdit":
                if not self.skips_edits:
                    for change in params["edit"]["documentChanges"]:
                        self._change(change["textDocument"]["uri"], change["edits"])
                result = {"applied": True}
        if "id" in message:
            self._write(id=message["id"], result=result)

    def _change(self, uri, edits):
        changes = []
        for edit in reversed(edits):
            text = self.buffers[uri]
            start = self._offset(text, edit["range"]["start"])
            end = self._offset(text, edit["range"]["end"])
            self.buffers[uri] = text[:start] + edit["newText"] + text[end:]
            changes.append({"range": edit["range"], "text": edit["newText"]})
        self._announce(uri, changes)

    def _replace(self, uri, text):
        self.buffers[uri] = text
        self._announce(uri, [{"text": text}])

    def _announce(self, uri, changes):
        document = {"uri": uri, "version": next(self._numbers)}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)

    def _save(self, uri):
        Path(unquote(urlsplit(uri).path)).write_bytes(self.buffers[uri].encode())
        self.notify("textDocument/didSave", textDocument={"uri": uri})

    def _offset(self, text, position):
        *above, line = text.split("\n")[: position["line"] + 1]
        before = line.encode(self._codec)[: position["character"] * self._unit]
        return sum(len(each) + 1 for each in above) + len(before.decode(self._codec))

    def _write(self, **message):
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self.server.stdin.flush()

    def _read(self):
        stream = self.server.stdout
        while header := stream.readline():
            size = int(header.removeprefix(b"Content-Length:"))
            while stream.readline().strip():
                pass
            self._inbox.put(json.loads(stream.read(size)))
