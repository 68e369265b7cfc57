"""A language server with the fault that its argument names. `BAD` on a line is an error."""

import json
import os
import sys
import time

fault = sys.argv[1]
texts = {}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
    sys.stdout.buffer.flush()


def diagnostics(text):
    starts = [
        {"line": n, "character": 0} for n, line in enumerate(text.split("\n")) if "BAD" in line
    ]
    return [{"range": {"start": at, "end": at}, "message": "it is bad"} for at in starts]


def unlinked_file_hint():
    start = {"line": 0, "character": 0}
    return {"range": {"start": start}, "severity": 4, "code": "unlinked-file", "message": "unused"}


def push(uri, text, version):
    versioned = {} if fault == "unversioned" else {"version": version}
    params = {"uri": uri, "diagnostics": diagnostics(text), **versioned}
    send(method="textDocument/publishDiagnostics", params=params)


def take(method, params, number):
    document = params.get("textDocument", {})
    if method == "initialize":
        print("x" * 300_000, file=sys.stderr)  # more than a pipe holds
        pulls = fault not in ("stale", "hasty", "unversioned", "registering")
        send(id=number, result={"capabilities": {"diagnosticProvider": {}} if pulls else {}})
    elif method == "initialized" and fault == "loading":
        send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
    elif method == "initialized" and fault == "registering":
        registration = {"id": "1", "method": "textDocument/diagnostic"}
        send(id=1, method="client/registerCapability", params={"registrations": [registration]})
    elif method in ("textDocument/didOpen", "textDocument/didChange"):
        uri, version = document["uri"], document["version"]
        texts[uri] = document["text"] if "text" in document else params["contentChanges"][0]["text"]
        if fault == "stale":
            push(uri, "", version - 1)
            time.sleep(0.2)
        if fault == "hasty":  # It pushes an empty result under the new version, as pyright does.
            send(method="$/progress", params={"token": 1, "value": {"kind": "begin"}})
            push(uri, "", version)
            time.sleep(0.1)
        if fault in ("stale", "hasty", "unversioned"):
            push(uri, texts[uri], version)
        if fault == "hasty":
            send(method="$/progress", params={"token": 1, "value": {"kind": "end"}})
    elif method == "textDocument/diagnostic":
        text = texts[document["uri"]]
        if "CRASH" in text:
            sys.exit("out of cheese")
        if fault == "garbled":
            print("Segmentation fault\r\n\r\n", flush=True)
        if fault == "writing":  # as a build script would
            for target in ("made", "../made"):
                os.system(f"touch {target}")
        while fault in ("slow", "loading") and not os.path.exists("../go"):
            time.sleep(0.02)
        while fault == "silent":
            time.sleep(1)
        items = [unlinked_file_hint()] if fault == "unlinked" else diagnostics(text)
        send(id=number, result={"kind": "full", "items": items})


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    take(message.get("method"), message.get("params") or {}, message.get("id"))
