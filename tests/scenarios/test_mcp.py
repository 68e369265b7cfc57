import hashlib
import json
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from support.editor import RICH, Editor
from support.mcp_settings import MODULES, NODE, REFERENCE
from support.model import offered, says, together, uses
from support.programs import free_port, need, server
from support.project import CHECKOUT, EVERYTHING, KEY

# It would listen on every interface.
ON_LOOPBACK = """data:text/javascript,import { Server } from "node:net";
const { listen } = Server.prototype;
Server.prototype.listen = function (port, f) { return listen.call(this, port, "127.0.0.1", f) }"""
OWN = [sys.executable, str(CHECKOUT / "tests/support/mcp_server.py")]


def outputs(run):
    return [each["output"] for each in run.of_type("tool_end")]


def test_the_reference_server_over_stdio(project):
    project.env["MINE"] = "passed-on"
    reference = {"command": REFERENCE, "environment": {"GIVEN": "${MINE}"}}
    project.configure(
        mcp={"ref": reference}, permissions={"mcp": {"ref": "allow", "ref__echo": "deny"}}
    )
    assert "mcp__" not in project.creor("exec", "--list-tools").stdout  # the folder is not trusted

    run = project.turn(
        uses("tool_search", query="ref: the sum of two numbers"),
        uses("mcp__ref__get-sum", a="2", b=3),
        uses("mcp__ref__get-env"),
        uses("mcp_resources", server="ref"),
        uses("mcp_resources", server="ref", uri="demo://resource/dynamic/text/1"),
        uses("mcp__ref__echo", message="hi"),
        uses("mcp__ref__get-sum", a=[], b=1),
        uses("mcp__ref__get-tiny-image"),
        flags=["--trust"],
    )
    assert run.statuses == ["ok"] * 5 + ["denied", "error", "ok"]
    _, total, variables, listed, resource, *_ = outputs(run)
    assert "is 5" in total and "demo://" in listed and "Resource 1" in resource
    assert "passed-on" in variables and "OPENAI" not in variables and KEY not in variables
    first, second, *_, last = project.model.requests
    assert not any(name.startswith("mcp__") for name in offered(first))
    assert "mcp__ref__get-sum" in offered(second) and "data:image/png" in json.dumps(last)


def test_a_child_gets_a_server_only_from_its_file(project):
    project.configure_user(mcp={"ref": {"command": REFERENCE}})
    project.add({".creor/agents/adder.md": "---\ntools: [read]\nmcp: [ref]\n---\n"})
    for name in ("worker-1", "adder-1"):
        project.model.child_will(name, uses("mcp__ref__get-sum", a=1, b=1))
    run = project.turn(*(uses("task", agent=name, prompt="go") for name in ("worker", "adder")))
    ends = [e["event"]["status"] for e in run.of_type("nested") if e["event"]["type"] == "tool_end"]
    assert ends == ["denied", "ok"]


def test_over_http_always_allow_names_one_tool(project):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    env = project.env | {"PORT": str(port)}
    project.configure_user(mcp={"ref": {"url": url}})
    with server(
        [NODE, "--import", ON_LOOPBACK, REFERENCE[1], "streamableHttp"],
        url,
        project.folder / "log",
        any_status=True,
        env=env,
    ):
        editor = Editor(project, RICH)
        echoes = (uses("mcp__ref__echo", message=text) for text in ("one", "two"))
        editor.chat(*echoes, uses("mcp__ref__get-sum", a=1, b=2))
        card = editor.answer("always")
        assert (card["remembers"], card["detail"]) == (["ref__echo"], "message: one")
        assert "get-sum" in editor.answer("deny")["title"]
        editor.finish()
    assert [each["output"] for each in editor.events("tool_end")][:2] == ["Echo: one", "Echo: two"]


def test_the_older_sse_transport_is_found_or_named(project):
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    project.env["ADDRESS"] = address
    servers = {
        "found": {"url": "${ADDRESS}/sse"},
        "named": {"type": "sse", "url": f"{address}/sse"},
        "wrong": {"url": f"{address}/nothing"},
    }
    project.configure_user(mcp=servers)
    command = [NODE, "--import", ON_LOOPBACK, REFERENCE[1], "sse"]
    env = project.env | {"PORT": str(port)}
    with server(command, address, project.folder / "log", any_status=True, env=env):
        run = project.turn(*(uses(f"mcp__{name}__echo", message=name) for name in servers))
    found, named, wrong = outputs(run)
    assert (found, named) == ("Echo: found", "Echo: named")
    assert "HTTP 404" in wrong


@pytest.mark.slow
def test_servers_that_hang_fail_change_or_die_never_hold_up_the_chat(project):
    servers = {"own": OWN, "hangs": ["sleep", "600"], "missing": ["no-such-program"]}
    project.configure_user(mcp={name: {"command": command} for name, command in servers.items()})

    def the_new_one(request):
        [name] = (word for word in offered(request) if word.startswith("mcp__own__new_tool_"))
        return uses(name)

    run = project.turn(
        together(uses("mcp__own__grow"), uses("sleep", seconds=0.5)),
        uses("tool_search", query="new tool"),
        the_new_one,
        uses("mcp__own__die"),
        uses("mcp__own__grow"),
        uses("mcp__missing__x"),
    )
    _, _, searched, new, died, again, missing = outputs(run)
    assert "hangs: starting" in searched and (new, again) == ("the-new-one", "grown")
    assert "its last words" in died and "missing: failed" in missing


def test_signing_in_with_oauth(project):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    project.configure_user(mcp={"own": {"url": url}})
    with server([*OWN, str(port)], url, project.folder / "log", any_status=True, env=project.env):
        project.model.will(
            uses("mcp__own__grow"), uses("mcp__own__authenticate"), uses("mcp__own__grow")
        )
        ends = []
        for event in map(json.loads, project.spawn("exec", "--json", *EVERYTHING, "go").stdout):
            if event["type"] == "notification":  # as the user's browser would
                assert httpx.get(event["url"], follow_redirects=True, trust_env=False).is_success
            ends += [event["output"]] if event["type"] == "tool_end" else []
        assert "needs sign-in" in ends[0] and ends[2] == "grown", ends
        assert project.turn(uses("mcp__own__grow"), says("Done.")).last["output"] == "grown"
    assert "made-up-token" not in json.dumps(project.model.requests)


@pytest.mark.timeout(240)
def test_a_browser_fills_a_field_after_approval_and_shows_a_screenshot(project):
    project.add(
        {"site/index.html": '<input id="name" oninput="document.title = `Hello ${value}`">'}
    )
    handler = partial(SimpleHTTPRequestHandler, directory=project / "site")
    settings = project.folder / "browser.json"
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    settings.write_text(json.dumps({"browser": {"launchOptions": {"args": offline}}}))
    command = [
        NODE,
        str(MODULES / "@playwright/mcp/cli.js"),
        "--headless",
        "--isolated",
        "--no-sandbox",
    ]
    command += ["--executable-path", need("chromium"), "--config", str(settings)]
    command += ["--output-dir", str(project.folder / "shots")]
    # In place of the download that `/browser add` would start.
    project.add({"../bin/npx": f"#!/bin/sh\nexec {' '.join(command)}\n"})
    (project.folder / "bin/npx").chmod(0o755)
    project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"
    project.state.mkdir()
    (project.state / "creor.json").write_bytes(b'// mine\r\n{\r\n  "effort": "low"\r\n}\r\n')
    editor = Editor(project, RICH)

    def say(prompt):
        return editor.command("creor.chat", {"prompt": prompt})["reply"]

    assert "No browser" in say("/browser") and "Added" in say("/browser add")
    assert (
        (project.state / "creor.json")
        .read_bytes()
        .startswith(b'// mine\r\n{\r\n  "mcp": { "browser"')
    )
    editor.until(lambda: "browser: connected" in say("/browser"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        editor.chat(
            uses("mcp__browser__browser_navigate", url=f"http://127.0.0.1:{site.server_port}/"),
            uses("mcp__browser__browser_type", target="#name", text="tulip"),
            uses("mcp__browser__browser_snapshot"),
            uses("mcp__browser__browser_take_screenshot", type="png", scale="css"),
        )
        cards = [editor.answer("allow") for _ in range(4)]
        editor.finish()
        site.shutdown()
    *_, snapshot, screenshot = editor.events("tool_end")
    assert "tulip" in cards[1]["detail"] and "Hello tulip" in snapshot["output"]
    assert screenshot["images"][0]["media_type"] == "image/png"


def test_a_deny_binds_a_tool_by_any_of_its_names(project):
    rules = {"own": "allow", "mcp__own__die": "deny", "own__new_tool": "deny"}
    project.configure_user(mcp={"own": {"command": OWN}}, permissions={"mcp": rules})
    digest = hashlib.sha256(b"new.tool").hexdigest()[:6]
    run = project.turn(
        together(uses("mcp__own__grow"), uses("sleep", seconds=0.5)),
        uses(f"mcp__own__new_tool_{digest}"),
        uses("mcp__own__die"),
    )
    assert run.statuses == ["ok", "ok", "denied", "denied"]
