"""The real `creor acp`, driven by the SDK's own client."""

import asyncio
import base64
import json
import sys
import threading
from contextlib import asynccontextmanager

import psutil
import pytest
from acp import RequestError, connect_to_agent, schema

from support.model import DONE, Answer, delta, edits, reads, runs, says, together, uses
from support.project import CHECKOUT, CREOR, PNG


class AcpEditor:
    def __init__(self):
        self.wire = []  # These are the session updates, as they were sent.
        self.asked = []  # These are the tool calls of the permission requests.
        self.answers = []  # Each is an option's kind, None to cancel, or a function that gives one.

    async def session_update(self, **_):
        pass  # The tests read the wire, where no default of the SDK's fills a gap.

    async def request_permission(self, options, **_):
        answer = self.answers.pop(0)
        kind = await answer() if callable(answer) else answer
        if kind is None:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        chosen = next(option.option_id for option in options if option.kind == kind)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )

    def observe(self, event):
        if event.message.get("method") == "session/update":
            self.wire.append(event.message["params"]["update"])
        elif event.message.get("method") == "session/request_permission":
            self.asked.append(event.message["params"]["toolCall"])

    def updates(self, kind):
        return [update for update in self.wire if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    async def begin(self, project, servers=()):
        made = await self.agent.new_session(cwd=str(project.root), mcp_servers=list(servers))
        self.id = made.session_id
        await until(lambda: self.updates("available_commands_update"))

    async def send(self, text, *more):
        blocks = [schema.TextContentBlock(type="text", text=text), *more]
        return (await self.agent.prompt(session_id=self.id, prompt=blocks)).stop_reason


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def opened(project):
    editor = AcpEditor()
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        CREOR, "acp", cwd=project.home, env=project.env, stdin=pipe, stdout=pipe, stderr=pipe
    )
    editor.process = process
    editor.agent = connect_to_agent(
        editor, process.stdin, process.stdout, observers=[editor.observe]
    )
    try:
        assert (await editor.agent.initialize(protocol_version=1)).agent_capabilities.load_session
        yield editor
        process.stdin.close()
        assert await asyncio.wait_for(process.wait(), 20) == 0
        errors = await process.stderr.read()
        assert b"Traceback" not in errors, errors.decode()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
        await editor.agent.close()


def embedded(path, text):
    resource = schema.TextResourceContents(uri=path.as_uri(), text=text)
    return schema.EmbeddedResourceContentBlock(type="resource", resource=resource)


def test_an_edit_is_shown_first_then_undone_and_its_session_loads_again(project):
    project.add({"a.txt": "one\ntwo\n", "linked.txt": "from the link\n", ".env": "A=b\n"})
    file = project / "a.txt"
    cwd = str(project.root)
    project.model.will(
        uses("todo", todos=[{"content": "Count on", "status": "in_progress"}]),
        reads("a.txt"),
        edits("a.txt", "two", "2"),
        edits("a.txt", "two", "three"),
        Answer([delta(reasoning_content="Hm."), *says("It is ", "done.").pieces[:-1], DONE]),
    )

    async def allow_if_untouched():
        return "allow_once" if file.read_text() == "one\ntwo\n" else "reject_once"

    async def scenario():
        async with opened(project) as editor:
            await editor.begin(project)
            [listed] = editor.updates("available_commands_update")
            assert {"undo", "compact"} <= {each["name"] for each in listed["availableCommands"]}
            editor.answers = [None, allow_if_untouched]
            link = (project / "linked.txt").as_uri()
            stop = await editor.send(
                "Count",
                schema.ResourceContentBlock(type="resource_link", name="linked", uri=link),
                embedded(project / "new.txt", "from the buffer"),
                embedded(project / ".env", "not for the model"),
                schema.ImageContentBlock(
                    type="image", mime_type="image/png", data=base64.b64encode(PNG).decode()
                ),
            )
            assert (stop, file.read_text()) == ("end_turn", "one\nthree\n")
            first = json.dumps(project.model.requests[0]["messages"])
            assert all(s in first for s in ("from the link", "from the buffer", "data:image/png"))
            assert "not for the model" not in first
            assert (editor.text(), editor.text("agent_thought_chunk")) == ("It is done.", "Hm.")
            assert editor.updates("plan")[0]["entries"][0]["content"] == "Count on"
            calls = editor.updates("tool_call")
            assert [call["kind"] for call in calls] == ["think", "read", "edit", "edit"]
            assert calls[3]["locations"] == [{"path": str(file)}]
            diff = {
                "type": "diff",
                "path": str(file),
                "oldText": "one\ntwo\n",
                "newText": "one\nthree\n",
            }
            assert editor.asked[1]["toolCallId"] == calls[3]["toolCallId"]
            assert diff in editor.asked[1]["content"]
            ends = {each["toolCallId"]: each for each in editor.updates("tool_call_update")}
            assert [ends[c["toolCallId"]]["status"] for c in calls[2:]] == ["failed", "completed"]
            assert ends[calls[3]["toolCallId"]]["content"] == [diff]

            await editor.send("/undo")
            assert file.read_text() == "one\ntwo\n"
            await editor.agent.set_session_mode(session_id=editor.id, mode_id="ask")
            await editor.agent.close_session(session_id=editor.id)

            editor.wire.clear()
            [stored] = (await editor.agent.list_sessions(cwd=cwd)).sessions
            loaded = await editor.agent.load_session(
                cwd=cwd, session_id=stored.session_id, mcp_servers=[]
            )
            assert loaded.modes.current_mode_id == "ask"
            assert editor.text("user_message_chunk").startswith("Count")
            assert (editor.text(), editor.updates("tool_call")) == ("It is done.", calls)
            project.model.will(uses("question", questions=["Why?"]), edits("a.txt", "two", "four"))
            await editor.send("Again")
            assert "`question` is withheld" in json.dumps(project.model.requests[-1])
            assert "Denied" in project.model.told and file.read_text() == "one\ntwo\n"

            editor.wire.clear()
            steered = threading.Event()
            project.model.will(says("First", lambda: steered.wait(20), "."))
            turn = asyncio.create_task(editor.send("One"))
            await until(editor.text)
            steering = asyncio.create_task(editor.send("Two"))
            await asyncio.sleep(0)  # This lets it be sent before the next request.
            await editor.agent.list_sessions(cwd=cwd)
            steered.set()
            assert [await turn, await steering] == ["end_turn", "end_turn"]
            assert (project.model.told, editor.text()) == ("Two", "First.\n\nDone.")

            for request, cause in [
                (editor.agent.new_session(cwd="project", mcp_servers=[]), "absolute"),
                (editor.agent.new_session(cwd=f"{cwd}/gone", mcp_servers=[]), "no folder"),
                (editor.agent.load_session(cwd=cwd, session_id="x", mcp_servers=[]), "no session"),
                (editor.agent.prompt(session_id="x", prompt=[]), "no open session"),
                (editor.agent.set_session_mode(session_id=editor.id, mode_id="x"), "mode"),
                (editor.send(" "), "empty"),
            ]:
                with pytest.raises(RequestError, match=cause) as raised:
                    await request
                assert raised.value.code == -32602

    asyncio.run(scenario())


def test_trust_commands_and_the_editors_servers_ask_and_nothing_outlives_stdin(project):
    project.configure(permissions={"bash": {"make *": "allow"}})
    script = str(CHECKOUT / "tests/support/mcp_server.py")
    servers = [
        schema.McpServerStdio(name="My tools", command=sys.executable, args=[script], env=[]),
        schema.HttpMcpServer(type="http", name="far", url=project.nowhere, headers=[]),
    ]

    async def scenario():
        async with opened(project) as editor:
            await editor.begin(project, servers)
            assert "far is not connected" in editor.text()

            async def stop():
                await editor.agent.cancel(session_id=editor.id)

            project.model.will(
                uses("mcp__My-tools__grow"), runs("touch a"), runs("touch b"), runs("rm a")
            )
            editor.answers = ["reject_once", "allow_once", "allow_always", stop]
            assert await editor.send("Go") == "cancelled"
            trust, tool, touch, _ = map(json.dumps, editor.asked)
            assert "make *" in trust and "is not trusted" in editor.text()
            assert "mcp__My-tools__" in tool
            assert "```\\ntouch a\\n```" in touch and "andbox" in touch
            assert {"a", "b"} <= project.files().keys()
            ends = {e["toolCallId"]: e.get("status") for e in editor.updates("tool_call_update")}
            assert [*ends.values()] == ["failed", "completed", "completed", "completed", "failed"]

            project.model.will(runs("touch begun && sleep 600"))
            editor.answers = ["allow_once"]
            turn = asyncio.create_task(editor.send("Wait"))
            await until((project / "begun").exists)
            children = psutil.Process(editor.process.pid).children(recursive=True)
            assert len(children) >= 2  # These are the MCP server and the command.
        await asyncio.gather(turn, return_exceptions=True)
        await until(lambda: not any(map(is_alive, children)))

    asyncio.run(scenario())


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_after_a_conflict_the_rest_of_the_edit_is_offered(project):
    project.add({"a": "one\n", "b": "one\n"})
    project.model.will(together(edits("a", "one", "two"), edits("b", "one", "two")))

    async def change_a_then_allow():
        project.add({"a": "mine\n"})
        return "allow_once"

    async def scenario():
        async with opened(project) as editor:
            await editor.begin(project)
            editor.answers = [change_a_then_allow, "allow_once"]
            await editor.send("Count")
            assert "a changed in the same lines" in json.dumps(editor.asked[1])

    asyncio.run(scenario())
    assert project.files() == {"a": b"mine\n", "b": b"two\n"}
    assert "This change was left out" in project.model.told


def test_a_draft_is_one_permission_request_at_the_end_of_its_turn(project):
    project.add({"a.txt": "one\n"})
    project.model.will(edits("a.txt", "one", "two"), runs("echo b > b.txt; make --version"))

    async def scenario():
        async with opened(project) as editor:
            await editor.begin(project)
            editor.answers = ["reject_once", "allow_once"]
            assert await editor.send("/draft go") == "end_turn"
            assert project.files() == {"a.txt": b"one\n"}
            [request] = editor.asked
            assert [each["type"] for each in request["content"]].count("diff") == 2
            assert "make --version: exit" in json.dumps(request)
            await editor.send("/drafts review")
            assert "Applied 2 files" in editor.text()

    asyncio.run(scenario())
    assert project.files() == {"a.txt": b"two\n", "b.txt": b"b\n"}
