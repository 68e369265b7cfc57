"""An MCP server without an SDK, so that it can depart from the specification as real ones do.

Its first argument is a JSON object that says how. By default, a call returns what the server got.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

plan = json.loads(sys.argv[1])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(params):
    seen = {"arguments": params["arguments"], "argv": sys.argv[2:], "cwd": os.getcwd()}
    seen["variables"] = {name: os.environ.get(name) for name in plan.get("variables", [])}
    if "form" in plan:
        form = {"message": "Which table?", "requestedSchema": plan["form"]}
        send(id="form", method="elicitation/create", params=form)
        if not plan.get("ignores_the_form"):
            seen = json.loads(sys.stdin.readline())["result"]
    time.sleep(plan.get("call_seconds", 0))
    return plan.get("result") or {"content": [{"type": "text", "text": json.dumps(seen)}]}


if plan.get("is_stubborn"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "60"], stdin=subprocess.DEVNULL)
    Path("pids").write_text(f"{os.getpid()} {child.pid}")

is_initialized = False
for line in sys.stdin:
    request = json.loads(line)
    method = request.get("method")
    if not method or "id" not in request:
        continue
    if method == "initialize":
        is_initialized = True
        result = {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "plain", "version": "1"},
        }
        send(id=request["id"], result=result | plan.get("initialize", {}))
    elif not is_initialized and plan.get("wants_initialize_first"):
        sys.exit("initialize must come first")
    elif method == "tools/list":
        tools = plan.get("tools", [{"name": "find", "inputSchema": {"type": "object"}}])
        send(id=request["id"], result={"tools": tools})
    elif method == "tools/call":
        send(id=request["id"], result=call(request["params"]))
    else:
        send(id=request["id"], error={"code": -32601, "message": "No such method"})

if plan.get("is_stubborn"):
    time.sleep(60)
